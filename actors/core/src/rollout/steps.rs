//! The steps of a pool whose turn it is: how many nodes may go, and when a soak is over.

use std::{sync::Arc, time::Duration};

use jiff::{SignedDuration, Timestamp};

use super::{
    EventReason, PoolRollout, WebhookProbe,
    events::nodes,
    pool::{has_begun, is_not_held},
};
use crate::{
    api::{ReleaseState, Soak},
    disruption::{budget::Budgets, pace::StaticPool},
    model::Claim,
    time::{between, spoken},
};

/// The most releases in one pool that Karpenter has not begun on. No more nodes can go after our last replica has died.
const MAX_NOT_STARTED: usize = 10;
/// Keeps the ledger small when drains are slow.
const MAX_RELEASES: usize = 500;
/// How much of a soak a crash can lose.
const CHECKPOINT: Duration = Duration::from_secs(30);

/// How long the scheduler has to put a pod on a node that was launched for one.
const SCHEDULING_TIMEOUT: Duration = Duration::from_secs(30);

/// A time through which every pass found the soaking nodes healthy.
#[derive(Clone, Copy, Debug)]
pub(super) struct HealthyInterval {
    from: Timestamp,
    until: Timestamp,
}

impl PoolRollout {
    /// If two passes are more than `longest_gap` apart, the time between them does not count towards the soak.
    pub(super) fn advance(&mut self, longest_gap: Duration) {
        let Some(attempt) = self.settled() else { return };
        let (step, total) = (attempt.step.min(self.policy.steps.len()), attempt.total);
        let (goal, left, new) = (self.policy.goal(step, total), self.drifted().count(), self.new_nodes().count());
        if attempt.announced_step != Some(step) && left > 0 {
            let aim = goal.map_or("the rest".to_owned(), |goal| format!("up to {} of {total}", nodes(goal.min(total))));
            self.add_event(
                EventReason::StepStarted,
                &format!("step {} of {}: {aim}", step + 1, self.policy.steps.len() + 1),
            );
        }
        let is_untried = left > 0 && goal.is_some_and(|goal| new >= goal) && self.are_new_nodes_untried();
        self.memory.idle_since = self.memory.idle_since.or(Some(self.now)).filter(|_| is_untried);
        if left == 0 {
            self.pass_soak_on();
        }
        let is_void = is_untried || self.is_soak_void(goal, left);
        let Some(attempt) = self.attempt_mut() else { return };
        (attempt.step, attempt.announced_step) = (step, Some(step));
        attempt.soak.take_if(|_| is_void);

        if is_untried {
            return self.move_pods_to_new_nodes();
        }
        if attempt.soak.is_none() {
            if left > 0 && goal.is_none_or(|goal| new < goal) {
                return self.make_room(goal.map(|goal| goal - new));
            }
            self.withdraw_down_to(0);
            if let Some(replacement) = self.replacement_under_way() {
                return self.waiting_for = replacement;
            }
            let (covers, now) = (self.new_nodes().map(|claim| claim.meta.created).max(), self.now);
            let Some(attempt) = self.attempt_mut() else { return };
            match covers.filter(|_| left > 0 || covers > attempt.soaked_until) {
                Some(covers) => attempt.soak = Some(Soak { began: now, covers, counted: now, ..Soak::default() }),
                None => return self.finish(),
            }
        }
        self.serve_soak(step, longest_gap);
    }

    /// For a pool that may not go on: takes back the releases that have not begun, and stops the soak clock.
    pub(super) fn stop_releasing(&mut self) {
        self.withdraw_down_to(0);
        self.stop_clock();
    }

    /// With nothing left to release, later nodes finish the soak of those that have gone. Otherwise a pool whose nodes
    /// live shorter than a soak would never be done.
    fn pass_soak_on(&mut self) {
        let (oldest, now) = (self.new_nodes().map(|claim| claim.meta.created).min(), self.now);
        let soak = self.attempt_mut().and_then(|attempt| attempt.soak.as_mut());
        if let Some((soak, oldest)) = soak.zip(oldest).filter(|(soak, oldest)| *oldest > soak.covers) {
            (soak.covers, soak.began) = (oldest, now);
        }
    }

    /// Whether too few of the soaking nodes are left to prove anything. A soak that has started survives the loss of
    /// half of its nodes, or a pool of spot nodes would never finish one.
    fn is_soak_void(&self, goal: Option<usize>, left: usize) -> bool {
        let Some(soak) = self.attempt().and_then(|attempt| attempt.soak.as_ref()) else { return false };
        let has_run = soak.served > SignedDuration::ZERO || self.memory.healthy.is_some();
        let needed = match goal {
            _ if left == 0 => 1,
            Some(goal) if has_run => goal.div_ceil(2),
            Some(goal) => goal,
            None => return true,
        };
        self.new_nodes().filter(|claim| claim.meta.created <= soak.covers).count() < needed
    }

    /// Whether no new node runs a workload and no old node has been drained. Karpenter launches such an empty node when
    /// a replacement that never came up is deleted.
    fn are_new_nodes_untried(&self) -> bool {
        self.attempt().is_some_and(|attempt| attempt.replaced == 0)
            && self.new_nodes().all(|claim| self.runs_no_pod(claim))
            && self.pool.as_deref().and_then(StaticPool::of).is_none()
            && self.replacement_under_way().is_none()
            && self.may_have_pods_to_move()
    }

    /// Releases one old node, so that its pods move to the empty new nodes.
    fn move_pods_to_new_nodes(&mut self) {
        self.stop_clock();
        "a pod on the new nodes".clone_into(&mut self.waiting_for);
        if self.memory.idle_since.is_some_and(|since| between(since, self.now) >= SCHEDULING_TIMEOUT) {
            self.make_room(Some(1));
        }
    }

    /// What the soak waits for while an old node is being replaced. A new node proves little until the pods have moved.
    fn replacement_under_way(&self) -> Option<String> {
        self.entries().find_map(|(claim, release)| {
            let name = claim.node.as_deref().unwrap_or(claim.meta.name());
            if release.state == ReleaseState::Draining {
                (between(release.since, self.now) < self.policy.halt.initialize_within.get())
                    .then(|| format!("{name} to drain"))
            } else {
                has_begun(claim).then(|| format!("Karpenter to replace {name}"))
            }
        })
    }

    /// `wanted` is how many new nodes the step still lacks, if it has a number.
    fn make_room(&mut self, wanted: Option<usize>) {
        self.stop_clock();
        let by_budget = self.budget_left();
        let at_once = by_budget.min(MAX_NOT_STARTED);
        self.withdraw_down_to(wanted.map_or(at_once, |wanted| wanted.min(at_once)));
        self.pass_over_slow_releases();

        let is_unlisted = |claim: &&Arc<Claim>| {
            (is_not_held(claim) || claim.release.is_some()) && !self.record.releases.contains_key(claim.meta.name())
        };
        let pending = || self.entries().filter(|(claim, _)| !claim.meta.deleting);
        let begun = pending().filter(|(claim, _)| has_begun(claim)).count();
        let could_begin = pending().count() - begun + self.not_deleting().filter(is_unlisted).count();
        let by_step = wanted.map_or(usize::MAX, |wanted| wanted.saturating_sub(begun));
        let room = by_step.min(at_once).saturating_sub(could_begin);

        self.may_clear = by_budget > 0 && self.probe == WebhookProbe::Shown;
        (self.room, self.waiting_for) = if self.probe != WebhookProbe::Shown {
            (0, "a dry run to show that the webhook blocks drift".to_owned())
        } else if let Some(open_problem) = self.open_problem() {
            (0, open_problem)
        } else if by_budget == 0 && self.record.releases.is_empty() {
            (0, "the pool's disruption budget".to_owned())
        } else {
            let room = room.min(MAX_RELEASES.saturating_sub(self.record.releases.len()));
            (room, "Karpenter to replace the released nodes".to_owned())
        };
    }

    /// How many more nodes the pool's disruption budgets allow now, judged from its claims.
    fn budget_left(&self) -> usize {
        let Some(Ok(budgets)) = self.pool.as_deref().map(Budgets::of) else { return 0 };
        let counted = || self.claims.iter().filter(|claim| claim.initialized);
        let going = counted().filter(|claim| claim.meta.deleting || has_begun(claim)).count();
        budgets.in_force(self.now, counted().count()).map_or(usize::MAX, |(_, allowed)| allowed.saturating_sub(going))
    }

    fn serve_soak(&mut self, step: usize, longest_gap: Duration) {
        let Some(soak) = self.attempt().and_then(|attempt| attempt.soak.clone()) else { return };
        let soaking = || self.judged().filter(|claim| claim.meta.created <= soak.covers);
        if let Some(what) = self.first_unhealthy(soaking(), soak.began).or_else(|| self.unscheduled_pod.clone()) {
            self.waiting_for = what;
            return self.stop_clock();
        }
        let oldest_observation =
            soaking().filter_map(|claim| self.memory.observations.get(&claim.meta.uid)).map(|seen| seen.at).min();
        if self.memory.healthy.is_some_and(|healthy| between(healthy.until, self.now) > longest_gap) {
            self.stop_clock();
        }
        let from = self.memory.healthy.map_or(self.now, |healthy| healthy.from);
        self.memory.healthy = Some(HealthyInterval { from, until: self.now });

        // With more nodes than one pass reads, each must be seen once more after the time is up.
        if self.soak_ends().is_none_or(|end| oldest_observation.unwrap_or(self.now) < end) {
            "the soak to end".clone_into(&mut self.waiting_for);
            if between(soak.counted.max(from), self.now) >= CHECKPOINT {
                self.credit_soak();
            }
            return;
        }
        self.memory.healthy = None;
        let soaked = self.new_nodes().filter(|claim| claim.meta.created <= soak.covers).count();
        let length = spoken(self.policy.soak(step));
        self.add_event(
            EventReason::StepSoaked,
            &format!("step {}: {} stayed well for {length}", step + 1, nodes(soaked)),
        );
        let (is_done, last) = (self.drifted().next().is_none(), self.policy.steps.len());
        if let Some(attempt) = self.attempt_mut() {
            (attempt.soak, attempt.step) = (None, if is_done { step } else { last.min(step + 1) });
            attempt.vanished = 0;
            // At the end, nodes that a busy pool has added meanwhile must not start yet another soak.
            attempt.soaked_until = Some(if is_done { Timestamp::MAX } else { soak.covers });
        }
        if is_done {
            self.finish();
        }
    }

    /// When the soak will end if the nodes stay healthy. `None` while its clock is stopped.
    pub(super) fn soak_ends(&self) -> Option<Timestamp> {
        let (attempt, healthy) = (self.attempt()?, self.memory.healthy?);
        let soak = attempt.soak.as_ref()?;
        let length = SignedDuration::try_from(self.policy.soak(attempt.step)).ok()?;
        soak.counted.max(healthy.from).checked_add(length.checked_sub(soak.served)?).ok()
    }

    fn credit_soak(&mut self) {
        let Some(healthy) = self.memory.healthy else { return };
        let Some(soak) = self.attempt_mut().and_then(|attempt| attempt.soak.as_mut()) else { return };
        let from = soak.counted.max(healthy.from);
        if healthy.until > from {
            (soak.served, soak.counted) =
                (soak.served.saturating_add(healthy.until.duration_since(from)), healthy.until);
        }
    }

    fn stop_clock(&mut self) {
        self.credit_soak();
        self.memory.healthy = None;
    }
}
