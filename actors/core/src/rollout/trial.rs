//! Which nodes are judged, and what each of them counts for.

use std::{collections::BTreeMap, rc::Rc, sync::Arc};

use jiff::Timestamp;

use super::{
    PoolRollout,
    attempt::SETTLE,
    health::{Assessment, Health, Load},
    wait::Wait,
};
use crate::{
    api::{CanaryState, Part, Parts, Run},
    model::{Claim, Key, Kind, View},
    time::after,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// It was launched from the target. It fills the step, and its failure halts the rollout.
    New,
    /// It has the target's untried parts, so its failure halts the rollout. But it fills no step, because it is bad
    /// already or has other subnets or groups than the target.
    Related,
    /// It is cordoned for the boot check. Its failure halts the rollout, and it fills no step yet.
    Canary,
    /// A replacement in another pool, with none of the untried parts. It fills the step, and its failure stops
    /// releases, but the change cannot explain that.
    Unrelated,
    /// It was bad when the rollout was resumed. It fills the step and is not judged again.
    Forgiven,
    /// It was launched from an earlier target. If it fails, it is the first to go.
    Earlier,
    /// It comes from a copy and has yet to initialize. Its failure counts against that copy.
    Redirected,
    /// Its rollout has ended, and it is read now and then.
    Sample,
}

impl Role {
    pub fn fills_step(self) -> bool {
        matches!(self, Self::New | Self::Unrelated | Self::Forgiven)
    }

    pub fn can_halt(self) -> bool {
        matches!(self, Self::New | Self::Related | Self::Canary)
    }
}

#[derive(Debug)]
pub(super) struct TrialNode {
    pub claim: Arc<Claim>,
    pub role: Role,
    pub parts: Rc<Parts>,
    /// Those of its parts that are not good.
    pub untried: Rc<Parts>,
    pub seen: Assessment,
}

impl TrialNode {
    pub fn is_healthy(&self) -> bool {
        self.seen.health == Health::Healthy
    }

    pub fn is_idle(&self) -> bool {
        self.seen.load == Load::Idle
    }

    /// Why it is not healthy, short of a verdict.
    pub fn wait(&self) -> Option<Wait> {
        match &self.seen.health {
            Health::Pending(_, wait) | Health::Unknown(wait) | Health::Failing(wait) => Some(wait.clone()),
            Health::Healthy | Health::Failed(..) => None,
        }
    }

    /// Whether it is healthy but for pods created after this time. A busy node always has some that are starting.
    pub fn is_healthy_since(&self, time: Timestamp) -> bool {
        self.is_healthy() || matches!(self.seen.health, Health::Pending(created, _) if created > time)
    }

    pub fn image(&self) -> Option<&Part> {
        self.parts.iter().find(|part| part.image().is_some())
    }
}

impl PoolRollout {
    /// Finds the nodes to judge. Returns the parts that any of the pool's nodes has.
    pub(super) fn find_trial_nodes(&mut self, view: &View) -> Parts {
        let (good, mut trial) = (&self.record.verdicts.good, Vec::new());
        let split = |parts: Parts| (Rc::new(&parts - good), Rc::new(parts));
        let mut by_shape = BTreeMap::new();
        for claim in self.not_deleting() {
            let hashes = [&claim.stamp, &claim.pool_stamp].map(|stamp| stamp.as_ref().map(|stamp| &stamp.hash));
            let shape = (hashes, &claim.image, self.network_parts(claim));
            let (untried, parts) =
                by_shape.entry(shape).or_insert_with_key(|(.., network)| split(&self.claim_parts(claim) | network));
            if let Some(role) = self.run().and_then(|run| self.role_of(run, claim, parts, untried)) {
                let (parts, untried) = (parts.clone(), untried.clone());
                trial.push(TrialNode { claim: claim.clone(), role, parts, untried, seen: Assessment::default() });
            }
        }
        let on_nodes = by_shape.into_values().flat_map(|(_, parts)| Rc::unwrap_or_clone(parts)).collect();

        let replacements = self.unfinished().into_iter().flat_map(|attempt| &attempt.in_other_pools);
        let bad = self.run().into_iter().flat_map(|run| &run.bad_earlier).filter(|name| self.claim(name).is_none());
        for (name, is_earlier) in replacements.map(|name| (name, false)).chain(bad.map(|name| (name, true))) {
            let claim = view.claims.get(&Key::new(Kind::NodeClaim, name)).filter(|claim| !claim.meta.deleting);
            let Some(claim) = claim else { continue };
            let (untried, parts) = split(&(&self.claim_parts(claim) | &self.network_parts(claim)) & &self.record.parts);
            let role = if untried.is_empty() { Role::Unrelated } else { Role::New };
            let role = if is_earlier { Role::Earlier } else { self.role_after_verdict(claim).unwrap_or(role) };
            trial.push(TrialNode { claim: claim.clone(), role, parts, untried, seen: Assessment::default() });
        }
        self.trial = trial;
        self.thin_out_samples();
        on_nodes
    }

    fn role_of(&self, run: &Run, claim: &Claim, parts: &Parts, untried: &Parts) -> Option<Role> {
        let (attempt, created, target) = (&run.attempt, claim.meta.created, &self.record.parts);
        if claim.is_canary && self.canary(claim)?.state != CanaryState::Uncordoned {
            return Some(self.role_after_verdict(claim).unwrap_or(Role::Canary));
        }
        let is_later = attempt.new_after.is_some_and(|time| created > time);
        // A copy can be of the present target, as after a revert and then an abort.
        let is_from_other_copy = self.is_redirected(claim) && untried.iter().all(|it| matches!(it, Part::Template(_)));
        let has_spec = !is_from_other_copy
            && untried.is_subset(target)
            && parts.iter().all(|part| part.is_network() || target.contains(part));
        // A node that was launched well after the change is new even if it drifts at once. Otherwise each of its
        // replacements would be released in turn, without end.
        let is_current = parts.is_subset(target) && (claim.mark.is_none() || created > after(attempt.since, SETTLE));
        // A claim that has not launched may yet get an untried part.
        let counts_anyway = match attempt.ended {
            None => is_later && (attempt.counts_by_date || claim.launched.is_none()),
            // The workloads of a node that was blocked have not been tried on the target.
            Some(_) => attempt.unblocked.is_some_and(|time| created >= time),
        };
        let was_bad = run.bad_earlier.contains(claim.meta.name());

        if has_spec && (!untried.is_empty() || counts_anyway) && (claim.initialized || !was_bad) {
            // A person's edit may be the fix for a node that has drifted since.
            let role = if is_current { Some(Role::New) } else { (created >= run.edited).then_some(Role::Related) };
            if let Some(role) = role {
                return Some(self.role_after_verdict(claim).unwrap_or(role));
            }
        }
        let is_of_earlier_target = claim.mark.is_some()
            && (!untried.is_empty() || self.was_on_trial(claim) || (!claim.initialized && !self.is_redirected(claim)));
        if is_of_earlier_target || self.is_bad(claim) {
            return Some(Role::Earlier);
        }
        if !claim.initialized && self.is_redirected(claim) {
            return Some(Role::Redirected);
        }
        (claim.initialized && claim.mark.is_none() && created > run.old_until && self.is_sample_due())
            .then_some(Role::Sample)
    }

    /// A forgiven claim that never initialized can take no pods, so it fills no step.
    fn role_after_verdict(&self, claim: &Claim) -> Option<Role> {
        let (attempt, name) = (self.attempt()?, claim.meta.name());
        if attempt.forgiven.contains(name) {
            return Some(if claim.initialized { Role::Forgiven } else { Role::Earlier });
        }
        attempt.bad.iter().any(|bad| bad.claim == name).then_some(Role::Related)
    }

    pub(super) fn was_on_trial(&self, claim: &Claim) -> bool {
        self.run().and_then(|run| run.on_trial_after).is_some_and(|time| claim.meta.created > time)
            && !self.is_redirected(claim)
    }

    /// The nodes that count towards a step.
    pub(super) fn new_nodes(&self) -> impl Iterator<Item = &TrialNode> {
        self.trial.iter().filter(|node| node.role.fills_step())
    }

    /// Whether a node shows how workloads do without the change. That can be a node of another pool, or one that
    /// Karpenter does not manage.
    pub(super) fn is_old_node(&self, claim: Option<&Claim>) -> bool {
        let Some((claim, run)) = claim.zip(self.run()) else { return true };
        let (good, parts) = (&self.record.verdicts.good, self.claim_parts(claim));
        if self.claim(claim.meta.name()).is_none() {
            let has_change = parts.iter().any(|part| self.record.parts.contains(part) && !good.contains(part));
            return !has_change && claim.meta.created <= run.old_until;
        }
        let is_later = self.was_on_trial(claim) || (claim.mark.is_none() && claim.meta.created > run.old_until);
        parts.is_subset(good) && self.network_parts(claim).is_subset(good) && !is_later && !self.is_bad(claim)
    }
}
