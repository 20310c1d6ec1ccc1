//! Whether `rollout wait` may return. A status counts only if it is about the pools and classes as they are now.

use serde::Serialize;

use super::{RolloutReport, is_resuming, lag, unready};
use crate::{
    api::{NodeRollout, Phase},
    model::View,
    report::{Conclusion, FORMAT_VERSION},
    rollout::target,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Outcome {
    Finished,
    Halted,
    Unfinished,
}

#[derive(Debug, Serialize)]
pub struct Waited {
    pub version: u32,
    pub outcome: Outcome,
    /// Why it is unfinished.
    pub reason: Option<String>,
    pub rollout: RolloutReport,
}

impl Waited {
    /// Whether [`Self::of`] will look at pools and classes.
    pub fn needs_view(rollout: &NodeRollout) -> bool {
        by_status(rollout).is_ok()
    }

    /// `view` must have been read after the wait began.
    pub fn of(rollout: &NodeRollout, view: &View) -> Self {
        let (outcome, reason) = match judge(rollout, view) {
            Ok(outcome) => (outcome, None),
            Err(reason) => (Outcome::Unfinished, Some(reason)),
        };
        Self { version: FORMAT_VERSION, outcome, reason, rollout: RolloutReport::of(rollout) }
    }

    pub fn conclusion(&self) -> Conclusion {
        Conclusion::of(self.outcome != Outcome::Unfinished, self.outcome == Outcome::Halted)
    }
}

fn judge(rollout: &NodeRollout, view: &View) -> Result<Outcome, String> {
    let outcome = by_status(rollout)?;
    let (status, mut pools) = (&rollout.status, rollout.pools());
    // A halt stands until its own pool changes, whatever the others do.
    if outcome == Outcome::Halted && pools.contains(&status.pool.as_str()) {
        pools = vec![&status.pool];
    }
    let ignore = rollout.policy().map_err(|error| error.to_string())?.ignore;
    for pool in pools {
        let live = target(pool, view, &ignore).map_err(|why| why.to_string())?;
        if !status.pools.iter().any(|seen| seen.name == pool && seen.target == live) {
            return Err(format!(
                "the controller has yet to see the last change to pool {pool} or its class (target {live})"
            ));
        }
    }
    Ok(outcome)
}

fn by_status(rollout: &NodeRollout) -> Result<Outcome, String> {
    let status = &rollout.status;
    if let Some(why) = lag(rollout) {
        // A controller in trouble updates only the condition.
        let trouble = status.ready().and(unready(rollout));
        return Err(trouble.map_or_else(|| why.to_owned(), |trouble| format!("{why}; {trouble}")));
    }
    match (status.phase, unready(rollout)) {
        (Phase::Halted, _) if is_resuming(rollout) => Err("the controller has yet to see the resume".to_owned()),
        (Phase::Halted, _) => Ok(Outcome::Halted),
        (_, Some(why)) => Err(format!("it is not ready: {why}")),
        (Phase::Idle, None) => Ok(Outcome::Finished),
        (phase, None) if status.waiting_for.is_empty() => Err(format!("it is {}", phase.name())),
        (phase, None) => Err(format!("it is {}, and waits for {}", phase.name(), status.waiting_for)),
    }
}
