//! The steps and times of a random scenario.

use std::time::Duration;

use fastrand::Rng;
use nodeward_core::time::after;
use serde_json::{Value, json};

use crate::scenario::Scenario;

/// Steps, each with the seconds until it happens.
pub(super) type Events = Vec<(u64, Value)>;

pub(super) fn dated(mut steps: Vec<(u64, Value)>) -> Vec<Value> {
    steps.sort_by_key(|(at, _)| *at);
    let date = |(at, mut step): (u64, Value)| {
        step["at"] = seconds(at);
        step
    };
    steps.into_iter().map(date).collect()
}

pub(super) fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

pub(super) fn seconds(seconds: u64) -> Value {
    format!("{seconds}s").into()
}

pub(super) fn time_of_day(seconds: u64) -> Value {
    json!(after(Scenario::START, Duration::from_secs(seconds)))
}
