//! Times in a recording, which count from its start.

use std::time::Duration;

use crate::scenario::{ScenarioPeriod, Step};

/// The finest that a replay's clock can tell apart.
const TICK: Duration = Duration::from_millis(1);

#[derive(Clone, Copy, Debug)]
pub struct Call {
    pub began: Duration,
    pub ended: Duration,
}

pub fn step_at(at: Duration) -> Step {
    Step { at: Some(ScenarioPeriod::in_milliseconds(at)), ..Step::default() }
}

/// The earliest date for something that was last seen to be otherwise at this time, or never.
pub fn just_after(contrary: Option<Duration>) -> Duration {
    contrary.map_or(Duration::ZERO, |at| at + TICK)
}
