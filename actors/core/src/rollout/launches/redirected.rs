//! The claims that were redirected. They can fail, since the old spec can go stale, as when a token in its userData has been rotated.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use super::{LaunchWrite, copy::MAX_FAILURES};
use crate::{
    model::{Claim, ClusterIdentity, LaunchError},
    rollout::{EventReason, PoolRollout, marks::ExpectedDrift},
    time::whole_seconds,
};

/// One claim that has not launched stops Karpenter's provisioning in every pool, so ours get only this long.
const LAUNCH_ERROR_LIMIT: Duration = Duration::from_secs(30);
/// Karpenter's reasons for the launch errors that say nothing of a class: throttling, quotas and AWS's own faults.
const NO_FAULT_OF_THE_CLASS: [&str; 7] = [
    "AccountPendingVerification",
    "FleetQuotaExceeded",
    "InternalError",
    "NodeClassReadinessUnknown",
    "RequestLimitExceeded",
    "SpotQuotaExceeded",
    "VCPULimitExceeded",
];

pub(super) fn may_be_from_class(error: &LaunchError) -> bool {
    !NO_FAULT_OF_THE_CLASS.contains(&&*error.reason)
}

impl PoolRollout {
    pub(super) fn lasting_launch_error<'a>(&self, claim: &'a Claim) -> Option<&'a LaunchError> {
        claim.launch_error.as_deref().filter(|it| self.clock.lasted(it.since, self.clock.now) >= LAUNCH_ERROR_LIMIT)
    }

    /// Whether nodes have drifted, or are about to because they are being launched from a copy.
    pub(in crate::rollout) fn has_or_expects_drift(&self) -> bool {
        let is_of_target = |claim: &Claim| claim.class.as_ref().map(|it| &*it.name) == self.launches.current.as_deref();
        self.has_drift() || self.not_deleting().any(|it| !it.initialized && self.is_redirected(it) && !is_of_target(it))
    }

    /// An edit of a class makes Karpenter look at the claims that name it. One that names a copy keeps its `Drifted`
    /// condition for up to five minutes after a revert.
    pub(in crate::rollout) fn set_stale_marks_aside(&mut self, cluster_identity: &ClusterIdentity) {
        let marked: Vec<Arc<Claim>> = self.drifted().filter(|claim| self.is_redirected(claim)).cloned().collect();
        let Some(known) = self.known_target().filter(|_| !marked.is_empty()) else { return };
        let expected_drift = ExpectedDrift::of(&known.pool, &known.class, cluster_identity);
        for claim in marked.iter().filter(|claim| expected_drift.finds_mark_late(claim)) {
            self.set_aside(claim);
        }
    }

    /// Counts the redirected claims that fail in a row, and deletes those that Karpenter would go on waiting for.
    pub(in crate::rollout) fn review_redirected_claims(&mut self) {
        let was_starting = std::mem::take(&mut self.memory.launches.starting);
        let is_up = |name: &String| self.claim(name).is_some_and(|claim| claim.initialized);
        let is_gone = |name: &&String| self.claim(name).is_none_or(|it| it.meta.deleting && !it.initialized);
        let has_one_come_up = was_starting.iter().any(is_up);
        let mut failed: Vec<String> = was_starting.iter().filter(is_gone).cloned().collect();

        let coming = self.not_deleting().filter(|claim| !claim.initialized && self.is_redirected(claim));
        let mut last_refused = self.record.launches.as_ref().and_then(|launches| launches.last_refused);
        let (mut starting, mut writes) = (BTreeSet::new(), Vec::new());
        for claim in coming {
            let (name, error) = (claim.meta.name().to_owned(), self.lasting_launch_error(claim));
            let is_late =
                self.trial.iter().any(|node| node.claim.meta.uid == claim.meta.uid && node.verdict().is_some());
            let is_refused = error.is_some_and(may_be_from_class) && Some(claim.meta.created) >= last_refused;
            if is_late || is_refused {
                last_refused = last_refused.max(is_refused.then_some(whole_seconds(self.clock.now)));
                failed.push(name);
            } else if claim.launched.is_some() {
                starting.insert(name);
            }
            if (is_late || error.is_some()) && claim.node.is_none() && !claim.do_not_disrupt {
                writes.push(LaunchWrite::DeleteFailed(Arc::clone(claim)));
            }
        }
        self.memory.launches.starting = starting;
        self.launches.writes.extend(writes);

        let Some(launches) = &mut self.record.launches else { return };
        launches.last_refused = last_refused;
        let room = MAX_FAILURES.saturating_sub(launches.failed.len());
        failed.retain(|name| !launches.failed.contains(name));
        launches.failed.extend(failed.iter().take(room).cloned());
        if has_one_come_up {
            launches.failed.clear();
        } else if room > 0 && failed.len() >= room {
            let outcome = if self.record.halt().is_some() {
                "launches stay on it, since the class itself is bad"
            } else {
                "launches use the class as it is"
            };
            let message =
                format!("three claims in a row from the last good copy failed to launch or come up; {outcome}");
            self.add_event(EventReason::CopyFails, &message);
        }
    }
}
