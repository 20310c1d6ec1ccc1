//! How many new claims may launch from the class as it is, while the others are redirected.

use std::time::Duration;

use crate::{
    api::{Allowance, Parts},
    model::Claim,
    rollout::{PoolRollout, pool::Stage, steps::Need, trial::TrialNode},
    time::{between, whole_seconds},
};

/// A claim that EC2 has no capacity for uses an allowance up and is gone before we see it. So while a released node
/// waits for its replacement, the allowance is given again this often.
const RENEW_AFTER: Duration = Duration::from_secs(20);

impl PoolRollout {
    /// Notes what the step needs from Karpenter. Where a new node is waiting for a workload, it needs no other.
    pub(in crate::rollout) fn want_claims_for(&mut self, need: &Need) {
        self.launches.wanted = match need {
            _ if self.open_problem().is_some() || self.useful_canaries(need).next().is_some() => 0,
            Need::Nodes(count) => *count,
            Need::Rest => usize::MAX,
            // The pods of an earlier release may not have fitted on it.
            Need::Workload(parts) => usize::from(
                self.idle_nodes_with(parts).next().is_none()
                    || self.attempt().is_some_and(|it| it.without_new_node > 0),
            ),
        };
    }

    /// The new nodes with no workload that have one of these parts, or any such node if there are none.
    pub(in crate::rollout) fn idle_nodes_with<'a>(&'a self, parts: &'a Parts) -> impl Iterator<Item = &'a TrialNode> {
        self.new_nodes().filter(|node| node.is_idle() && (parts.is_empty() || !node.parts.is_disjoint(parts)))
    }

    /// `is_halted` is whether any pool of the NodeRollout is.
    pub(in crate::rollout) fn update_allowance(&mut self, is_halted: bool) {
        let has_proved_itself = self.settled().is_some_and(|attempt| {
            attempt.ended.is_none() && (attempt.going_back || attempt.step >= self.policy.steps.len())
        });
        let wanted = match self.stage {
            _ if is_halted => 0,
            Stage::BootCheck => 0,
            _ if has_proved_itself => usize::MAX,
            // Every old node is blocked, so only a scale-up can bring a workload to the change.
            Stage::Proving | Stage::BlockedLeft if !self.is_proved(&self.record.parts) => {
                usize::from(self.has_drift() && self.new_nodes().next().is_none())
            }
            _ => self.launches.wanted,
        };
        let class = self.known_target().filter(|_| wanted > 0).map(|known| known.state.launched.clone());
        let (claims, since) = (Some(wanted).filter(|wanted| *wanted < usize::MAX), self.clock.now);
        let present = self.record.launches.as_ref().and_then(|launches| launches.allowance.as_ref());
        if present.is_some_and(|it| Some(&it.class) == class.as_ref() && self.still_serves(it, claims)) {
            return;
        }
        if let Some(launches) = &mut self.record.launches {
            launches.allowance = class.map(|class| Allowance { class, claims, since, ..Allowance::default() });
        }
    }

    /// A new allowance starts each replica's count again, so it stays the same while its claims are coming.
    fn still_serves(&self, allowance: &Allowance, wanted: Option<usize>) -> bool {
        let Some((claims, wanted)) = allowance.claims.zip(wanted) else { return allowance.claims == wanted };
        let came_through = |claim: &Claim| {
            claim.meta.created >= whole_seconds(allowance.since) && !claim.is_canary && !self.is_redirected(claim)
        };
        let left = claims.saturating_sub(self.claims.iter().filter(|claim| came_through(claim)).count());
        let is_old = between(allowance.since, self.clock.now) >= RENEW_AFTER;
        left == wanted && !(is_old && self.not_started().next().is_some())
    }
}
