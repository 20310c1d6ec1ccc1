//! Which of a pool's claims the rollout gate holds, and on whose behalf.

use super::{Facts, rollout::holds_drift};
use crate::{api::NodeRollout, disruption::blockers::Blocker, model::Claim};

/// Why the gate holds the drifted claims of one pool.
pub(super) struct HeldBy {
    pub blocker: Blocker,
}

impl HeldBy {
    /// `None` unless a held claim, or the status of the pool's NodeRollout, shows that the gate is working.
    pub fn of(pool: &str, claims: &[&Claim], facts: &Facts) -> Option<Self> {
        let owner = facts.rollout_of(pool);
        if !claims.iter().any(|claim| is_held(claim)) && !owner.is_some_and(holds_drift) {
            return None;
        }
        let blocker = match owner {
            Some(owner) => blocker_for(owner, pool),
            None if facts.rollouts.is_err() => Blocker::RolloutUnknown,
            None => Blocker::RolloutGone,
        };
        Some(Self { blocker })
    }

    /// A claim that has no `Drifted` condition yet will be held when it gets one. One whose condition is True is past
    /// the gate.
    pub fn blocker_of(&self, claim: &Claim) -> Option<&Blocker> {
        (claim.release.is_none() && (claim.held || claim.mark.is_none())).then_some(&self.blocker)
    }
}

pub(super) fn is_held(claim: &Claim) -> bool {
    claim.held && claim.release.is_none() && !claim.meta.deleting
}

/// What a report must say it has not checked, if it shows a hold and cannot name its NodeRollout.
pub(super) fn unknown_rollouts(facts: &Facts) -> Option<String> {
    let error = facts.rollouts.as_ref().err().filter(|_| facts.view.claims.values().any(|claim| is_held(claim)))?;
    Some(format!("which NodeRollout holds the held nodes: {} {}", error.action, error.kind))
}

fn blocker_for(owner: &NodeRollout, pool: &str) -> Blocker {
    let status = &owner.status;
    Blocker::Rollout {
        rollout: owner.name().to_owned(),
        phase: status.phase,
        pool: Some(status.pool.clone()).filter(|current| !current.is_empty() && current != pool),
        step: status.step,
        steps: status.steps,
    }
}
