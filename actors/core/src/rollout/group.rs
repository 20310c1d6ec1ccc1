//! One NodeRollout during one pass: what people have asked of it, and which of its pools may go on.

use std::time::Duration;

use serde_json::json;

use super::{EventReason, NoTarget, PoolRollout, RolloutEvent, events::nodes, target::digest};
use crate::{
    api::{NodeRollout, Phase, Policy, SpecError},
    model::listed,
};

pub struct Group {
    pub rollout: NodeRollout,
    pub(super) policy: Result<Policy, SpecError>,
    /// In the order of the spec.
    pub(super) pools: Vec<PoolRollout>,
    /// The pools that belong to an older NodeRollout, each with that NodeRollout's name.
    pub(super) taken: Vec<(String, String)>,
    pub(super) events: Vec<RolloutEvent>,
}

impl Group {
    pub fn pool_rollouts(&self) -> &[PoolRollout] {
        &self.pools
    }

    /// `status.target`: a digest of the attempts under way, so that an approval ends when any of them starts again.
    pub(super) fn target_token(&self) -> String {
        let attempts =
            self.pools.iter().map(|pool| (&pool.name, &pool.record.target, pool.attempt().map(|it| it.since)));
        digest(json!(attempts.collect::<Vec<_>>()))
    }

    /// `status.stop`: a digest of the pause and the halts that are in force, if there are any.
    pub(super) fn stop_token(&self) -> Option<String> {
        let stops = self
            .pools
            .iter()
            .map(|pool| (pool.record.paused, pool.record.halt().map(|halt| (&halt.target, halt.since))));
        let stops: Vec<_> = stops.filter(|stop| *stop != (None, None)).collect();
        (!stops.is_empty()).then(|| digest(json!(stops)))
    }

    pub(super) fn is_paused(&self) -> bool {
        self.pools.iter().any(|pool| pool.record.paused.is_some())
    }

    pub(super) fn halted(&self) -> Option<&PoolRollout> {
        self.pools.iter().find(|pool| pool.record.halt().is_some())
    }

    pub(super) fn total(&self) -> usize {
        self.pools.iter().filter_map(PoolRollout::attempt).map(|attempt| attempt.total).sum()
    }

    fn approval_threshold(&self) -> Option<usize> {
        Some(self.policy.as_ref().ok()?.approval?.above)
    }

    pub(super) fn awaits_approval(&self) -> bool {
        let lacks_it =
            |pool: &PoolRollout| pool.settled().is_some_and(|it| !it.approved) && pool.drifted().next().is_some();
        self.approval_threshold().is_some_and(|above| self.total() > above) && self.pools.iter().any(lacks_it)
    }

    pub(super) fn phase(&self) -> Phase {
        if self.halted().is_some() {
            Phase::Halted
        } else if self.is_paused() {
            Phase::Paused
        } else if self.awaits_approval() {
            Phase::AwaitingApproval
        } else if self.pools.iter().any(|pool| pool.record.run.is_some()) {
            Phase::Progressing
        } else {
            Phase::Idle
        }
    }

    /// The first pool that has something to roll, or may turn out to.
    pub(super) fn turn(&self) -> Option<usize> {
        self.pools.iter().position(|pool| match &pool.target {
            _ if pool.record.run.is_some() => true,
            Ok(_) | Err(NoTarget::PoolMissing(_) | NoTarget::Unsupported(_)) => false,
            Err(_) => !pool.claims.is_empty(),
        })
    }

    /// Copies the annotations' requests into the ledger, where they outlive the NodeRollout's being replaced.
    pub(super) fn take_requests(&mut self) {
        let requests = self.rollout.metadata.annotations.clone();
        if requests.pause.is_some() {
            if !self.is_paused() && !self.pools.is_empty() {
                self.events.push(EventReason::Paused.saying("no further node is released until it is resumed"));
            }
            for pool in &mut self.pools {
                pool.record.paused.get_or_insert(pool.now);
            }
        } else if requests.resume.is_some() && requests.resume == self.stop_token() {
            let mut forgiven = Vec::new();
            for pool in &mut self.pools {
                pool.record.paused = None;
                forgiven.extend(pool.forgive());
            }
            let whom = if forgiven.is_empty() { String::new() } else { format!(", forgiving {}", listed(forgiven)) };
            self.events.push(EventReason::Resumed.saying(format!("resumed{whom}")));
        }

        let token = self.target_token();
        if requests.approve.as_ref() == Some(&token) {
            let attempts = self.pools.iter_mut().filter_map(PoolRollout::attempt_mut);
            let newly = attempts.map(|attempt| std::mem::replace(&mut attempt.approved, true)).filter(|was| !was);
            if newly.count() > 0 {
                self.events.push(EventReason::Approved.saying(format!("target {token} is approved")));
            }
        }
    }

    /// Whether its new nodes are read and judged. They are not while it awaits approval.
    pub(super) fn is_judging(&self) -> bool {
        self.policy.is_ok() && !self.awaits_approval()
    }

    pub(super) fn advance(&mut self, longest_gap: Duration) {
        if self.is_judging() {
            self.pools.iter_mut().for_each(PoolRollout::judge);
        }
        for pool in self.pools.iter_mut().filter(|pool| pool.record.halt().is_none()) {
            if pool.settled().is_some_and(|attempt| attempt.total == 0) {
                pool.finish();
            }
        }
        // A pool that is still being counted may yet bring the total over the threshold.
        let is_counting = |pool: &PoolRollout| match pool.attempt() {
            Some(attempt) => attempt.new_after.is_none(),
            None => {
                matches!(pool.target, Err(NoTarget::Unresolved(_) | NoTarget::ImagesDiffer(_))) && !self.is_approved()
            }
        };
        let is_counted = self.approval_threshold().is_none() || !self.pools.iter().any(is_counting);
        let may_go = self.policy.is_ok() && is_counted && self.phase() == Phase::Progressing;
        let turn = self.turn().filter(|_| may_go);
        for (index, pool) in self.pools.iter_mut().enumerate() {
            if turn == Some(index) && pool.settled().is_some() {
                pool.advance(longest_gap);
            } else {
                pool.stop_releasing();
            }
        }
        self.ask_for_approval();
    }

    fn is_approved(&self) -> bool {
        self.pools.iter().filter_map(PoolRollout::attempt).all(|attempt| attempt.approved)
    }

    fn ask_for_approval(&mut self) {
        let (shown, token) = (&self.rollout.status, self.target_token());
        if self.phase() == Phase::AwaitingApproval && (shown.phase != Phase::AwaitingApproval || shown.target != token)
        {
            let message = format!("{} drifted, towards target {token}", nodes(self.total()));
            self.events.push(EventReason::AwaitingApproval.saying(message));
        }
    }

    /// The Events to send, once the ledger has been saved.
    pub fn events(&self) -> impl Iterator<Item = &RolloutEvent> {
        let asks = |rollout_event: &&RolloutEvent| rollout_event.event_reason == EventReason::AwaitingApproval;
        let of_pools = self.pools.iter().flat_map(|pool| &pool.events);
        self.events
            .iter()
            .filter(move |rollout_event| !asks(rollout_event))
            .chain(of_pools)
            .chain(self.events.iter().filter(asks))
    }
}
