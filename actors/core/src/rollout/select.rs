//! Which nodes to release: failing ones, then those that can go now and whose replacement would show the most, spread
//! over zones, the oldest first.

use std::{cmp::Reverse, collections::BTreeMap, sync::Arc, time::Duration};

use super::{
    PoolRollout, candidate::MAX_FOLLOWED, claims::has_begun, health::Health, releases::release_of, trial::Role,
    wait::Wait,
};
use crate::{
    api::{BlockedNode, Part, Release},
    model::Claim,
    time::between,
};

/// How long Karpenter has to begin on a released node before another gets its place.
pub(super) const START_TIMEOUT: Duration = Duration::from_mins(2);
const MAX_PASSED_OVER: usize = 100;
const MAX_BLOCKED_SHOWN: usize = 20;

impl PoolRollout {
    fn releasable(&self) -> impl Iterator<Item = &Arc<Claim>> {
        let is_wanted = move |claim: &Claim| match &self.memory.wanted_parts {
            Some(parts) => {
                self.can_test(claim) && (parts.is_empty() || self.parts_for(claim).any(|it| parts.contains(it)))
            }
            None => true,
        };
        let is_halted = self.record.halt().is_some();
        let drifted = self.drifted().filter(move |claim| !is_halted && is_wanted(claim));
        drifted.chain(self.rolled_back().filter(move |_| is_halted)).filter(move |claim| {
            let is_at_rest = claim.held && claim.release.is_none() && !has_begun(claim);
            // Until it has registered it cannot go, and Karpenter would copy the release to its Node.
            is_at_rest && claim.node.is_some() && !self.record.releases.contains_key(claim.meta.name())
        })
    }

    /// The nodes that may go, the best first, by what is known of them. Of the blocked, the one read longest ago is first.
    pub(super) fn ranked(&self) -> Vec<&Arc<Claim>> {
        let Some(attempt) = self.attempt() else { return Vec::new() };
        let earlier = self.trial.iter().filter(|node| matches!(node.role, Role::Earlier | Role::Related));
        let is_failing =
            earlier.map(|it| (it.claim.meta.name(), matches!(it.seen.health, Health::Failing(_) | Health::Failed(..))));
        let is_failing: BTreeMap<&str, bool> = is_failing.collect();
        let is_first_step = attempt.step == 0 && !attempt.going_back;
        // Nodes with one image get the same image in its place.
        let mut untried_by_image = BTreeMap::new();
        let mut standing = |claim: &Claim| {
            let name = claim.meta.name();
            let is_untried = |part: &&Part| !part.is_subnet() && !self.record.verdicts.good.contains(part);
            let untried = *untried_by_image
                .entry(claim.image.clone())
                .or_insert_with(|| self.parts_for(claim).filter(is_untried).count());
            (
                self.candidate(claim).filter(|_| self.is_blocked(claim)).map(|candidate| candidate.at),
                attempt.passed_over.iter().position(|passed| passed == name),
                !self.is_bad(claim) && is_failing.get(name) != Some(&true),
                // What an earlier target launched has not proved itself either.
                !is_failing.contains_key(name),
                !self.can_test(claim),
                !self.is_awaited_by_canary(claim),
                // The first step should need no second node.
                is_first_step
                    .then(|| (Reverse(untried), self.candidate(claim).is_some_and(|it| it.has_excused_workload))),
            )
        };
        let mut ranked: Vec<_> = self.releasable().map(|claim| (standing(claim), 0, claim)).collect();
        ranked.sort_by_key(|(standing, _, claim)| (*standing, claim.meta.created));

        let mut taken = BTreeMap::<_, usize>::new();
        for claim in self.new_nodes().map(|node| &node.claim).chain(self.not_started().map(|(claim, _)| claim)) {
            *taken.entry(claim.zone()).or_default() += 1;
        }
        for (_, round, claim) in &mut ranked {
            let in_zone = taken.entry(claim.zone()).or_default();
            (*round, *in_zone) = (*in_zone, *in_zone + 1);
        }
        ranked.sort_by_key(|(standing, round, _)| (*standing, *round));
        ranked.into_iter().map(|(_, _, claim)| claim).collect()
    }

    /// Releases as many nodes as there is room for, of those whose blockers were read in this pass.
    pub(super) fn select(&mut self) {
        let ranked = if self.room > 0 { self.ranked() } else { Vec::new() };
        // A blocked node is released too, since the block may lift, but only once every other node has been read.
        let all_are_blocked = ranked.iter().all(|claim| self.is_blocked(claim));
        let is_fit = |claim: &&&Arc<Claim>| {
            self.fresh_candidate(claim).is_some() && (all_are_blocked || !self.is_blocked(claim))
        };
        // Otherwise the nodes that were read in this pass are not the best ones.
        let was_asked_for = self.memory.unused_room > 0;
        let chosen: Vec<Arc<Claim>> = ranked
            .iter()
            .filter(is_fit)
            .take(if was_asked_for { self.room } else { 0 })
            .map(|claim| Arc::clone(claim))
            .collect();
        let unused_room = self.room.min(ranked.len()) - chosen.len();
        self.is_about_to_release = unused_room > 0 && !was_asked_for;
        self.memory.unused_room = unused_room;
        for claim in &chosen {
            self.release(claim);
        }
        if let Some(why) = self.candidate_failure.take().filter(|_| unused_room > 0) {
            self.wait = Some(Wait::ReadFailed(format!("the nodes to release: {why}")));
        }
    }

    fn release(&mut self, claim: &Claim) {
        let (now, candidate) = (self.clock.now, self.memory.candidates.get(&claim.meta.uid));
        let (Some(candidate), Some(run)) = (candidate, &mut self.record.run) else { return };
        let wanted = self.memory.wanted_parts.clone().unwrap_or_default();
        let release = Release { is_empty: !candidate.has_workload, wanted, ..release_of(claim, now) };
        self.record.releases.insert(claim.meta.name().to_owned(), release);
        run.baseline_taken.get_or_insert(now);
        let moved = &mut run.attempt.moved;
        moved.retain(|other| !candidate.workloads.contains(other));
        moved.splice(..0, candidate.workloads.iter().cloned().map(Into::into));
        moved.truncate(MAX_FOLLOWED);
    }

    /// Takes back the releases that Karpenter has not begun on in time, as long as there are better nodes to try.
    pub(super) fn pass_over_slow_releases(&mut self) {
        let slow = self.not_started().filter(|(_, release)| between(release.since, self.clock.now) >= START_TIMEOUT);
        let others = self.releasable().filter(|claim| !self.is_blocked(claim));
        let swapped: Vec<Arc<Claim>> = slow.zip(others).map(|((claim, _), _)| claim.clone()).collect();
        for claim in swapped {
            self.withdraw(&claim);
            let Some(passed_over) = self.attempt_mut().map(|attempt| &mut attempt.passed_over) else { return };
            passed_over.retain(|name| name != claim.meta.name());
            passed_over.push(claim.meta.name().to_owned());
            passed_over.drain(..passed_over.len().saturating_sub(MAX_PASSED_OVER));
        }
    }

    /// The blocked nodes that are released or bad, or all of them once no other is left.
    pub(super) fn blocked(&self) -> impl Iterator<Item = BlockedNode> {
        let is_shown = |claim: &&Arc<Claim>| {
            let is_released = self.record.releases.get(claim.meta.name()).is_some_and(|it| !it.is_being_taken_back());
            !has_begun(claim) && (is_released || self.is_bad(claim) || self.only_blocked_left())
        };
        let blocked = self.drifted().chain(self.rolled_back()).filter(|claim| self.is_blocked(claim)).filter(is_shown);
        blocked.take(MAX_BLOCKED_SHOWN).map(|claim| BlockedNode {
            claim: claim.meta.name().to_owned(),
            node: claim.node.as_deref().unwrap_or_default().to_owned(),
            blockers: self.candidate(claim).map(|candidate| candidate.blockers.clone()).unwrap_or_default(),
        })
    }
}
