//! What a NodeRollout shows of its pools' launches.

use jiff::Timestamp;

use crate::{
    api::{CanaryState, LAUNCHES_PROTECTED, LaunchStatus},
    model::{Condition, Truth},
    rollout::{PoolRollout, group::Group, unready::condition},
};

impl PoolRollout {
    pub(in crate::rollout) fn launch_status(&self) -> Option<LaunchStatus> {
        let launches = self.record.launches.as_ref()?;
        let copy = launches.good.as_ref();
        let differs = copy.is_some_and(|it| {
            !it.lacks(&self.record.parts).is_empty() || self.launches.current.as_ref() != Some(&it.name)
        });
        let lets_all_through = launches.allowance.as_ref().is_some_and(|allowance| allowance.claims.is_none());
        let cordoned = self.canaries().filter(|(_, canary)| canary.state != CanaryState::Uncordoned);
        let skipped = self.unfinished().and_then(|attempt| attempt.boot_check.skipped.as_ref());
        let skipped = skipped.map(|why| format!("there was no boot check, since {why}"));
        Some(LaunchStatus {
            copy: copy.map(|copy| copy.name.clone()).unwrap_or_default(),
            redirected: self.is_protected() && differs && !lets_all_through,
            problem: self.launches.unusable.as_ref().map(ToString::to_string).unwrap_or_default(),
            canaries: cordoned.map(|(name, _)| name.clone()).collect(),
            rolling_back: self.rolled_back().count(),
            note: self.launches.rollback_note.clone().or(skipped).unwrap_or_default(),
        })
    }
}

impl Group {
    /// The condition `LaunchesProtected`, if it is False.
    pub(in crate::rollout) fn unprotected(&self, now: Timestamp) -> Option<Condition> {
        let (pool, why) = self.pools.iter().find_map(|pool| Some((&pool.name, pool.launches.unusable.as_ref()?)))?;
        let message = format!("launches in {pool} use its class as it is, with no boot check and no rollback: {why}");
        Some(condition(&self.rollout, (LAUNCHES_PROTECTED, Truth::False), why.into(), message, now))
    }
}
