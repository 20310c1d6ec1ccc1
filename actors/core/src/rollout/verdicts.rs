//! Which parts are good in a pool, and which targets it can go back to.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;

use super::{PoolRollout, RolloutSet};
use crate::{
    api::{GoodTarget, LaunchRecord, Part, Parts},
    model::{Claim, Key},
    time::between,
};

/// For how long going back to the target before the last good one stays fast.
pub(super) const PREVIOUS_LASTS: Duration = Duration::from_hours(7 * 24);

impl RolloutSet {
    /// Gives their first verdicts to the pools that have just opted in, or whose record has none.
    pub(super) fn opt_in(&mut self) {
        let is_new = |pool: &&mut PoolRollout| pool.record.verdicts.good.is_empty() && !pool.record.parts.is_empty();
        self.pools_mut().filter(is_new).for_each(PoolRollout::trust_old_nodes);

        // A pool with no old node cannot show that a change is under way, but another pool of its class can.
        let with_verdicts = self.pools().filter(|pool| !pool.record.verdicts.good.is_empty());
        let others: Vec<(Key, Parts, Parts)> = with_verdicts
            .filter(|pool| pool.has_drift())
            .filter_map(|pool| {
                let good = &pool.record.verdicts.good;
                Some((pool.class.as_ref()?.meta.key.clone(), good.clone(), &pool.record.parts - good))
            })
            .collect();
        for pool in self.pools_mut().filter(is_new) {
            let mut good = pool.record.parts.clone();
            let class = pool.class.as_ref().map(|class| &class.meta.key);
            if let Some((_, good_there, untried_there)) = others.iter().find(|(other, ..)| Some(other) == class) {
                good.retain(|part| matches!(part, Part::Template(_)) || !untried_there.contains(part));
                good.extend(good_there.iter().filter(|part| part.image().is_some()).cloned());
            }
            pool.trust(good);
        }
    }
}

impl PoolRollout {
    /// If a change is under way, what the nodes from before it have is good.
    fn trust_old_nodes(&mut self) {
        let old_until = self.unfinished().and_then(|attempt| attempt.new_after).and(self.run()).map(|it| it.old_until);
        let running = || self.claims.iter().filter(|claim| claim.initialized && !self.is_bad(claim));
        let is_outdated =
            |claim: &&Arc<Claim>| claim.mark.is_some() || !self.claim_parts(claim).is_subset(&self.record.parts);
        if old_until.is_some() || running().any(|claim| is_outdated(&claim)) {
            // A part that no replacement will get, such as the image of another architecture, is not the change.
            let changed = self.untried_parts_for(running().filter(is_outdated));
            let old_parts = |claim: &Arc<Claim>| match self.claim_parts(claim) {
                parts if is_outdated(&claim) => parts,
                parts => &parts - &changed,
            };
            let is_old = |claim: &&Arc<Claim>| old_until.is_none_or(|until| claim.meta.created <= until);
            let mut good: Parts = running().filter(is_old).flat_map(old_parts).collect();
            // Which subnets and groups the old nodes have was never read. If those changed, steps count by date.
            good.extend(self.record.parts.iter().filter(|part| part.is_network()).cloned());
            self.trust(good);
        }
    }

    fn trust(&mut self, good: Parts) {
        let launched = self.claims.iter().filter(|claim| claim.mark.is_none());
        let launched: Parts = launched.flat_map(|claim| self.claim_parts(claim)).collect();
        let record = &mut self.record;
        let untried = &record.parts - &good;
        let suspects = Some(&untried & &launched).filter(|parts| !parts.is_empty()).unwrap_or(untried);
        // A record with no verdicts has halts with no parts.
        for halt in record.halts.iter_mut().filter(|halt| halt.target == record.target) {
            (halt.spec, halt.parts) = (record.spec.clone(), suspects.clone());
        }
        if let Some(attempt) = record.run.as_mut().map(|run| &mut run.attempt).filter(|attempt| attempt.step > 0) {
            attempt.soaked = &launched - &good;
        }
        let (requirements, assumed) = (record.requirements.clone(), Some(self.clock.now));
        record.verdicts.last_good = GoodTarget { parts: good.clone(), requirements, assumed, ..GoodTarget::default() };
        record.verdicts.good = good;
    }

    /// Whether nodes of the good target would not drift under the present one, their images aside.
    fn keeps_nodes_of(&self, good: &GoodTarget) -> bool {
        let parts = &self.record.parts;
        let is_single = |part: &&Part| matches!(part, Part::Template(_) | Part::Groups(_));
        good.requirements == self.record.requirements
            && parts.iter().filter(is_single).all(|part| good.parts.contains(part))
            && good.parts.iter().filter(|part| part.is_subnet()).all(|part| parts.contains(part))
    }

    /// Whether moving on from the stored target to these parts undoes something that the last good target lacks.
    pub(super) fn undoes_a_change(&self, parts: &Parts) -> bool {
        let last_good = &self.record.verdicts.last_good;
        !self.keeps_nodes_of(last_good)
            || self.record.parts.difference(parts).any(|part| !last_good.parts.contains(part))
    }

    /// Whether the target is this good one, for every node that has drifted. The change began after `old_until`.
    fn is_back_at(&self, good: &GoodTarget, old_until: Timestamp) -> bool {
        let is_known =
            |part: &Part| part.is_subnet() || (good.parts.contains(part) && self.record.verdicts.good.contains(part));
        // Nodes that had this target before the change would not drift under it, so it differs in a way that we never read.
        let old_until = good.assumed.map_or(old_until, |assumed| assumed.max(old_until));
        let had_it =
            |claim: &&Arc<Claim>| claim.meta.created <= old_until && self.claim_parts(claim).is_subset(&good.parts);
        self.keeps_nodes_of(good)
            && self.drifted().filter(had_it).count() * 2 <= self.drifted().count()
            && self.record.parts.iter().any(|part| part.image().is_some() && is_known(part))
            && self.drifted().all(|claim| self.parts_for(claim).all(is_known))
    }

    pub(super) fn is_back_at_last_good(&self, old_until: Timestamp) -> bool {
        self.is_back_at(&self.record.verdicts.last_good, old_until)
    }

    pub(super) fn is_back_at_previous(&self, old_until: Timestamp) -> bool {
        !self.is_back_at_last_good(old_until)
            && self.record.verdicts.previous.as_ref().is_some_and(|it| self.is_back_at(it, old_until))
    }

    /// The last good target has been reverted or has failed, so it has to prove itself again. The one before it takes
    /// its place.
    pub(super) fn give_up_last_good(&mut self) {
        let verdicts = &mut self.record.verdicts;
        let Some(previous) = verdicts.previous.take() else { return };
        let given_up = std::mem::replace(&mut verdicts.last_good, GoodTarget { until: None, ..previous });
        verdicts.good.retain(|part| !given_up.parts.contains(part) || verdicts.last_good.parts.contains(part));
    }

    /// For a pool whose rollout has ended. Its target becomes the last good one once nodes have proved it.
    pub(super) fn update_last_good(&mut self) {
        let (record, now) = (&self.record, self.clock.now);
        let is_good = |part: &Part| record.verdicts.good.contains(part);
        let is_proved = record.parts.iter().any(|part| part.image().is_some() && is_good(part))
            && record.parts.iter().filter(|part| matches!(part, Part::Template(_) | Part::Groups(_))).all(is_good);
        let has_new_good_image = record
            .parts
            .iter()
            .any(|part| part.image().is_some() && is_good(part) && !record.verdicts.last_good.parts.contains(part));
        let is_another = has_new_good_image || !self.keeps_nodes_of(&record.verdicts.last_good);
        if is_proved && is_another {
            let parts = record.parts.clone();
            let target = GoodTarget { parts, requirements: record.requirements.clone(), ..GoodTarget::default() };
            let verdicts = &mut self.record.verdicts;
            let previous = std::mem::replace(&mut verdicts.last_good, target);
            verdicts.previous = Some(GoodTarget { until: Some(now), ..previous });
        } else if is_proved {
            let proved = &record.parts & &record.verdicts.good;
            self.record.verdicts.last_good.parts.extend(proved);
        }
    }

    /// Forgets the good parts that no target and no node has any longer. `on_nodes` are those that nodes have.
    pub(super) fn forget_old_verdicts(&mut self, on_nodes: &Parts) {
        let (verdicts, now) = (&mut self.record.verdicts, self.clock.now);
        verdicts.previous.take_if(|it| it.until.is_none_or(|until| between(until, now) >= PREVIOUS_LASTS));
        let previous = verdicts.previous.as_ref().map(|previous| &previous.parts);
        let in_use = [Some(on_nodes), Some(&self.record.parts), Some(&verdicts.last_good.parts), previous];
        let of_copies = || self.record.launches.iter().flat_map(LaunchRecord::used).map(|copy| &copy.parts);
        verdicts
            .good
            .retain(|part| in_use.iter().flatten().copied().chain(of_copies()).any(|parts| parts.contains(part)));
    }
}
