//! The durations of a scenario file that may not be what its writer meant.

use nodeward_core::{months, months::Doubt, text};

use crate::scenario::{Scenario, parse};

/// For a file that [`Scenario::read`] has accepted.
pub fn doubts(bytes: &[u8]) -> Vec<Doubt> {
    let Some(text) = text::decode(bytes).ok().filter(|text| months::are_in(text)) else { return Vec::new() };
    // Not `read`, which puts a recording's steps in another order.
    let parsed = parse::<Scenario>(&text).ok().and_then(|scenario| serde_json::to_value(scenario).ok());
    parse(&text).ok().zip(parsed).map(|(written, parsed)| months::doubts(&written, &parsed)).unwrap_or_default()
}
