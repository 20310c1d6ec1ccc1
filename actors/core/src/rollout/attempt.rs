//! How a pool's run begins, starts again at a new target, and ends.

use std::time::Duration;

use jiff::Timestamp;

use super::{
    EventReason, NoTarget, PoolRollout,
    events::nodes,
    marks::{ExpectedDrift, is_of_another_target},
    target,
};
use crate::{
    api::{Attempt, Run},
    model::{Claim, ClusterIdentity, View},
    time::{after, before, between, whole_seconds},
};

/// Karpenter marks a claim as drifted within seconds of a change. We trust the number of drifted claims only once it
/// has not grown for this long. Before that an unmarked node may be old, and `approval.above` may yet be passed.
pub(super) const SETTLE: Duration = Duration::from_secs(10);
/// Karpenter reconciles every claim each five minutes. A `Drifted` condition that is later than this is not coming.
pub(super) const MAX_SETTLE: Duration = Duration::from_mins(6);
/// How far back nodes are judged when we did not see the change happen.
const LOOKBACK: Duration = Duration::from_hours(1);
/// Karpenter reads a claim's class at its launch, so one that is this much older than a change may still get it.
const IN_FLIGHT: Duration = Duration::from_secs(10);
/// The API server drops the fraction of a claim's time.
const ROUNDING: Duration = Duration::from_secs(1);

impl PoolRollout {
    /// Starts an attempt if the target has changed, or if nodes have drifted by themselves.
    pub(super) fn follow_target(&mut self, view: &View, cluster_identity: &ClusterIdentity) {
        let target = match &self.target {
            Ok(target) => target.clone(),
            Err(NoTarget::PoolMissing(_)) => return self.record.run = None,
            Err(_) => return,
        };
        self.follow_ignore(&target, view);
        let has_drift = self.drifted().next().is_some();
        if target == self.record.target {
            self.memory.target_seen = Some(self.now);
            if has_drift && self.record.run.is_none() {
                self.begin_attempt();
            }
            return;
        }
        let (was_halted, was_known) = (self.record.halt().is_some(), !self.record.target.is_empty());
        self.record.target = target;
        self.memory.target_seen.take_if(|_| !was_known);
        if was_known || has_drift || self.has_late_marks(view, cluster_identity) {
            self.begin_attempt();
        }
        if self.record.halt().is_some() {
            self.add_event(EventReason::Halted, "it is back at a target that was halted");
        } else if was_halted {
            self.add_event(EventReason::HaltLifted, "the target has changed");
        }
    }

    /// An edit of `ignore` changes the target's digest although the pool and class are the same. That must not lift a
    /// halt or lose a step.
    fn follow_ignore(&mut self, renamed: &str, view: &View) {
        let record = &mut self.record;
        if *record.ignore == self.policy.ignore {
            return;
        }
        if target(&self.name, view, &record.ignore).is_ok_and(|target| target == record.target) {
            for halt in record.halts.iter_mut().filter(|halt| halt.target == record.target) {
                renamed.clone_into(&mut halt.target);
            }
            renamed.clone_into(&mut record.target);
        }
        record.ignore = self.policy.ignore.clone().into();
    }

    fn begin_attempt(&mut self) {
        self.record_first_new_claim();
        let unchanged_at = self.memory.target_seen.unwrap_or(before(self.now, LOOKBACK));
        let judged_after = before(whole_seconds(unchanged_at), IN_FLIGHT);
        let is_undated = self.memory.target_seen.is_none();
        let run = self.record.run.get_or_insert_with(|| Run { old_until: judged_after, is_undated, ..Run::default() });
        let judged_after = judged_after.max(run.old_until);
        let attempt = Attempt { since: self.now, judged_after, total_grew: self.now, ..Attempt::default() };
        let earlier = std::mem::replace(&mut run.attempt, attempt);
        run.bad_earlier.extend(earlier.bad.iter().map(|bad| bad.claim.clone()));
        self.memory.observations.clear();
        (self.memory.healthy, self.memory.idle_since) = (None, None);
    }

    /// Starts a new attempt if a node was launched from a target that came and went between two passes. That node
    /// would otherwise count as new.
    pub(super) fn notice_missed_target(&mut self, view: &View) {
        let Some((attempt, pool)) = self.settled().zip(self.pool.as_ref()) else { return };
        let Some(class) = pool.class.as_ref().and_then(|class| view.classes.get(class)) else { return };
        if self.drifted().any(|claim| attempt.finds_new(claim) && is_of_another_target(claim, pool, class)) {
            self.begin_attempt();
        }
    }

    /// Counts the drifted nodes, and lets the attempt get under way once the count can be trusted.
    pub(super) fn settle(&mut self, view: &View, cluster_identity: &ClusterIdentity) {
        let Some(mut run) = self.record.run.take_if(|_| self.target.is_ok()) else { return };
        run.bad_earlier.retain(|name| self.claim(name).is_some());
        let marked = || self.claims.iter().filter(|claim| claim.mark.is_some());
        let count = self.drifted().count();
        if run.attempt.new_after.is_some() {
            run.attempt.total = run.attempt.total.max(count + run.attempt.replaced);
        } else if count > run.attempt.total && between(run.attempt.since, self.now) < MAX_SETTLE {
            (run.attempt.total, run.attempt.total_grew) = (count, self.now);
        } else if between(run.attempt.total_grew, self.now) >= SETTLE
            && !self.expects_marks(&run, view, cluster_identity)
        {
            let attempt = &mut run.attempt;
            attempt.total = count;
            let newest = self.claims.iter().map(|claim| claim.meta.created).max().unwrap_or(Timestamp::UNIX_EPOCH);
            let changed = before(whole_seconds(attempt.since), ROUNDING);
            attempt.new_after = Some(newest.min(changed));
            // Whatever is older than a drifted node was launched before the change.
            let newest_drifted = marked().map(|claim| claim.meta.created.min(changed)).max();
            let judged_after = newest_drifted.map_or(attempt.judged_after, |time| time.max(attempt.judged_after));
            if std::mem::take(&mut run.is_undated) {
                // With no drifted node, nothing shows that the change happened before we first saw it.
                (run.old_until, run.reached) = (newest_drifted.unwrap_or(changed), None);
            } else if run.old_until == attempt.judged_after {
                run.old_until = judged_after;
            }
            attempt.judged_after = judged_after.max(run.old_until);
            if self.drifted().next().is_some() {
                self.add_event(EventReason::Started, &format!("{} drifted: {}", nodes(count), self.cause()));
            }
        }
        self.record.run = Some(run);
        if self.settled().is_some() {
            self.record_first_new_claim();
        }
    }

    fn expects_marks(&self, run: &Run, view: &View, cluster_identity: &ClusterIdentity) -> bool {
        if between(run.attempt.since, self.now) >= MAX_SETTLE {
            return false;
        }
        // A bad node of an earlier target that is not marked as drifted would halt this target too. So wait for its
        // `Drifted` condition for as long as one can take.
        let awaits_fix =
            |claim: &Claim| claim.initialized && claim.mark.is_none() && run.bad_earlier.contains(claim.meta.name());
        self.has_late_marks(view, cluster_identity) || self.not_deleting().any(|claim| awaits_fix(claim))
    }

    fn has_late_marks(&self, view: &View, cluster_identity: &ClusterIdentity) -> bool {
        let Some((pool, class)) = self.pool.as_ref().zip(self.class(view)) else { return false };
        let expected_drift = ExpectedDrift::of(pool, class, cluster_identity);
        self.not_deleting().any(|claim| expected_drift.finds_mark_late(claim))
    }

    /// The change has reached a node once any claim is younger than it.
    fn record_first_new_claim(&mut self) {
        let Some(run) = &mut self.record.run else { return };
        let young = self.claims.iter().map(|claim| claim.meta.created).filter(|created| *created > run.old_until);
        run.reached = young.chain(run.reached).min();
    }

    /// Ends the run, unless a node that was launched together with the change is not yet known to be healthy.
    pub(super) fn finish(&mut self) {
        let Some(attempt) = self.settled() else { return };
        let (total, with_the_change) = (attempt.total, after(attempt.since, SETTLE));
        let to_delete = self.to_delete().next().map(|claim| format!("{} to be deleted", claim.meta.name()));
        let unproven = self.judged().filter(|claim| claim.meta.created <= with_the_change);
        if let Some(reason) =
            to_delete.or_else(|| self.open_problem()).or_else(|| self.first_unhealthy(unproven, self.now))
        {
            return self.waiting_for = reason;
        }
        if total > 0 {
            self.add_event(EventReason::Finished, "no drifted node is left");
        }
        self.record.run = None;
        self.memory =
            super::Memory { target_seen: Some(self.now), proven: self.memory.proven.take(), ..Default::default() };
    }
}
