//! The first nodes of a change are claims of our own. They boot cordoned, so that only DaemonSets meet the change.
//!
//! ```text
//! Requested ─▶ Booting ─▶ Passed ─ a step needs it ─▶ Uncordoned ─ the first soak ends ─▶ (forgotten)
//!     └───────────┴─────────┴─ it fails, or is no longer needed ─▶ (forgotten, and so deleted)
//! ```

use std::{cmp::Reverse, collections::BTreeSet, sync::Arc, time::Duration};

use serde_json::json;

use super::{LaunchWrite, canary::claim_for, fit::allows, redirected::may_be_from_class};
use crate::{
    api::{BootCheck, Canary, CanaryState, Part, Parts, Signal},
    disruption::limits::limit_passed_by,
    disruption::pace::StaticPool,
    model::{Claim, labels, listed},
    rollout::{
        EventReason, PoolRollout, claims::node_name, digest, judge::bad_node, ownership::is_abandoned, steps::Need,
        trial::TrialNode, wait::Wait,
    },
    time::between,
};

const MAX_BOOTING: usize = 5;
/// How long a canary must be healthy, unless the first soak is shorter.
const HEALTHY_FOR: Duration = Duration::from_mins(1);
/// A claim that our watch has not shown by then was never created, or was deleted at once for a lack of capacity.
const SHOWS_WITHIN: Duration = Duration::from_secs(30);
/// A launch can also hang with no error.
const LAUNCHES_WITHIN: Duration = Duration::from_secs(90);
/// This many canaries that EC2 refuses count as one bad node.
const MAX_REFUSED: usize = 3;
/// After this many that could not launch for other reasons, the first replacement is the canary.
const MAX_UNLAUNCHED: usize = 2;

fn is_booting(canary: &Canary) -> bool {
    matches!(canary.state, CanaryState::Requested | CanaryState::Booting)
}

impl PoolRollout {
    fn boot_check(&self) -> Option<&BootCheck> {
        self.attempt().map(|attempt| &attempt.boot_check)
    }

    pub(in crate::rollout) fn canaries(&self) -> impl Iterator<Item = (&String, &Canary)> {
        self.boot_check().into_iter().flat_map(|check| &check.canaries)
    }

    pub(in crate::rollout) fn canary(&self, claim: &Claim) -> Option<&Canary> {
        self.boot_check()?.canaries.get(claim.meta.name())
    }

    /// Whether a canary has been uncordoned for this node's pods.
    pub(in crate::rollout) fn is_awaited_by_canary(&self, claim: &Claim) -> bool {
        let is_for_it = |it: &Canary| it.replaces.as_deref() == Some(claim.meta.name());
        self.canaries().any(|(_, canary)| canary.state == CanaryState::Uncordoned && is_for_it(canary))
    }

    pub(in crate::rollout) fn needs_boot_check(&self) -> bool {
        !self.launches.unbooted.is_empty() || self.canaries().any(|(_, canary)| is_booting(canary))
    }

    /// Forgets the canaries that do not launch, since each stops Karpenter in every pool. That cannot wait for a target
    /// or a NodeRollout.
    pub(in crate::rollout) fn drop_unlaunched_canaries(&mut self) {
        let Some(mut check) = self.attempt_mut().map(|it| std::mem::take(&mut it.boot_check)) else { return };
        let is_alone = || self.not_deleting().all(|claim| claim.is_canary || claim.launch_error.is_none());
        let mut found = None;
        check.canaries.retain(|name, canary| {
            let claim = self.claim(name).filter(|claim| !claim.meta.deleting);
            let has_waited = |limit| self.clock.is_due(Some(canary.created), limit);
            match claim.map(|claim| (claim, self.lasting_launch_error(claim))) {
                _ if canary.state != CanaryState::Requested => return true,
                Some((claim, Some(error))) if may_be_from_class(error) && is_alone() => {
                    let message =
                        format!("EC2 refused to launch it and {} canaries before it: {}", check.refused, error.reason);
                    check.refused += 1;
                    let bad = (bad_node(claim, Signal::LaunchFailed, message), canary.parts.clone());
                    found = (check.refused >= MAX_REFUSED).then_some(bad);
                }
                Some((_, Some(_))) => check.unlaunched += 1,
                Some((claim, None)) if claim.awaits_launch && has_waited(LAUNCHES_WITHIN) => check.unlaunched += 1,
                None if has_waited(SHOWS_WITHIN) => check.unlaunched += 1,
                _ => return true,
            }
            false
        });
        self.launches.refused = found;
        if let Some(attempt) = self.attempt_mut() {
            attempt.boot_check = check;
        }
    }

    /// Moves each canary on by its health, and finds the parts that still need one.
    pub(in crate::rollout) fn review_canaries(&mut self) {
        let Some(mut check) = self.attempt_mut().map(|it| std::mem::take(&mut it.boot_check)) else { return };
        let is_over = self.record.launches.is_none() || self.record.halt().is_some();
        let mut healthy_since = std::mem::take(&mut self.memory.launches.healthy_since);
        for (name, mut canary) in std::mem::take(&mut check.canaries).into_iter().filter(|_| !is_over) {
            let Some(claim) = self.claim(&name).filter(|claim| !claim.meta.deleting).cloned() else {
                check.canaries.extend((canary.state == CanaryState::Requested).then_some((name, canary)));
                continue;
            };
            if canary.state == CanaryState::Requested && claim.launched.is_some() {
                canary.state = CanaryState::Booting;
            }
            let node = self.trial.iter().find(|node| node.claim.meta.uid == claim.meta.uid);
            let since = node
                .filter(|node| self.is_cordoned_and_healthy(node))
                .map(|_| healthy_since.remove(&name).unwrap_or(self.clock.now));
            if let Some((node, since)) = node.zip(since).filter(|_| canary.state == CanaryState::Booting) {
                let read_at = self.memory.nodes.get(&claim.meta.uid).and_then(|history| history.read_at);
                if read_at.is_some_and(|at| between(since, at) >= HEALTHY_FOR.min(self.policy.soak(0))) {
                    check.passed.extend(canary.parts.union(&node.untried).cloned());
                    (canary.state, self.record.waiting_since) = (CanaryState::Passed, None);
                    self.add_event(EventReason::CanaryPassed, &format!("{} has booted well", node_name(&claim)));
                } else {
                    self.memory.launches.healthy_since.insert(name.clone(), since);
                }
            }
            if !self.is_bad(&claim) && self.is_still_needed(&canary) {
                self.launches.writes.extend(self.write_for(&canary, claim));
                check.canaries.insert(name, canary);
            }
        }
        if let Some(attempt) = self.attempt_mut() {
            attempt.boot_check = check;
        }
        self.launches.unbooted = self.unbooted_parts();
    }

    fn is_cordoned(&self, claim: &Claim) -> bool {
        let reading = self.memory.nodes.get(&claim.meta.uid).and_then(|history| history.reading.as_ref());
        reading.is_some_and(|reading| reading.is_cordoned_canary)
    }

    fn is_cordoned_and_healthy(&self, node: &TrialNode) -> bool {
        node.claim.initialized && node.is_healthy() && self.is_cordoned(&node.claim)
    }

    fn is_still_needed(&self, canary: &Canary) -> bool {
        match canary.state {
            CanaryState::Requested | CanaryState::Booting => true,
            CanaryState::Passed => canary.replaces.is_some() && self.unfinished().is_some() && self.has_drift(),
            CanaryState::Uncordoned => self.unfinished().is_some_and(|attempt| attempt.step == 0),
        }
    }

    fn write_for(&self, canary: &Canary, claim: Arc<Claim>) -> Option<LaunchWrite> {
        match canary.state {
            CanaryState::Uncordoned => claim.is_canary.then_some(LaunchWrite::Uncordon(claim)),
            _ => (claim.node.is_some() && !self.is_cordoned(&claim)).then_some(LaunchWrite::Cordon(claim)),
        }
    }

    /// The nodes that the change will reach: the drifted ones, or else all.
    fn nodes_to_model_on(&self) -> impl Iterator<Item = &Arc<Claim>> {
        let has_drift = self.has_drift();
        self.not_deleting()
            .filter(move |it| it.launched.is_some() && !it.is_canary && (it.mark.is_some() || !has_drift))
    }

    /// The parts that the good copy lacks, that the pool's next nodes would get, and that no node has booted with.
    fn unbooted_parts(&self) -> Parts {
        let attempt = self.settled().filter(|it| !it.going_back && it.boot_check.skipped.is_none());
        let copy = self.good_copy().filter(|_| self.is_protected() && self.record.halt().is_none());
        let Some((attempt, copy)) = attempt.zip(copy) else { return Parts::new() };
        let mut parts = copy.lacks(&(&self.record.parts - &self.record.verdicts.good));
        let is_coming = |part: &Part| self.canaries().any(|(_, canary)| canary.parts.contains(part));
        let is_running = |part: &Part| self.new_nodes().any(|it| it.claim.initialized && it.parts.contains(part));
        let is_known = |part: &Part| attempt.boot_check.passed.contains(part) || attempt.soaked.contains(part);
        parts.retain(|part| !is_known(part) && !is_coming(part) && !is_running(part));
        if parts.is_empty() {
            return parts;
        }
        let (for_nodes, is_empty) =
            (self.untried_parts_for(self.nodes_to_model_on()), self.nodes_to_model_on().next().is_none());
        let requirements = self.pool.as_ref().map(|pool| &pool.spec["template"]["spec"]["requirements"]);
        parts.retain(|part| match self.zone_of(part).zip(requirements) {
            Some((zone, requirements)) => allows(requirements, labels::ZONE, zone),
            None => is_empty || for_nodes.contains(part),
        });
        parts
    }

    fn zone_of(&self, part: &Part) -> Option<&str> {
        let Part::Subnet(id) = part else { return None };
        self.class.as_ref()?.status.subnets.iter().find(|subnet| subnet.id == *id).map(|subnet| subnet.zone.as_str())
    }

    /// For a pool that needs a boot check and may go on.
    pub(in crate::rollout) fn check_boot(&mut self) {
        self.stop_releasing();
        let has_read_models = std::mem::take(&mut self.memory.launches.reads_models) || !self.has_drift();
        if !has_read_models && !self.launches.unbooted.is_empty() {
            (self.memory.launches.reads_models, self.has_more) = (true, true);
        }
        let booting = |pool: &Self| pool.canaries().filter(|(_, canary)| is_booting(canary)).count();
        while has_read_models && !self.launches.unbooted.is_empty() && booting(self) < MAX_BOOTING {
            match self.why_no_canary() {
                // Those that are booting may yet make room, or fail.
                Some(_) if booting(self) > 0 => break,
                Some(why) => self.skip_boot_check(why),
                None => self.request_canary(),
            }
        }
        let names = || listed(self.canaries().filter(|(_, canary)| is_booting(canary)).map(|(name, _)| name));
        let detail = self.trial.iter().filter(|node| node.claim.is_canary).find_map(TrialNode::wait);
        self.wait = Some(Wait::BootCheck(match detail {
            _ if booting(self) == 0 => "a canary to be created".to_owned(),
            Some(wait) => format!("{wait}, in the boot check"),
            None => format!("{} to pass the boot check", names()),
        }));
    }

    /// For a pool that no NodeRollout names. Nothing judges its nodes, so its launches all stay on its good copy.
    pub(in crate::rollout) fn stop_boot_check(&mut self) {
        self.update_allowance(true);
        if let Some(attempt) = self
            .record
            .run
            .as_mut()
            .map(|run| &mut run.attempt)
            .filter(|_| is_abandoned(self.record.orphaned, self.clock.now))
        {
            attempt.boot_check.canaries.clear();
        }
    }

    fn why_no_canary(&self) -> Option<String> {
        let pool = self.pool.as_deref()?;
        let unlaunched = self.canaries().filter(|(_, canary)| canary.state == CanaryState::Requested).count();
        if StaticPool::of(pool).is_some() {
            Some("the pool is static".to_owned())
        } else if self.boot_check()?.unlaunched >= MAX_UNLAUNCHED {
            Some("no canary could be launched, as for a lack of capacity".to_owned())
        } else {
            limit_passed_by(pool, unlaunched + 1).map(|resource| format!("the pool is at its limit of {resource}"))
        }
    }

    fn skip_boot_check(&mut self, why: String) {
        self.add_event(EventReason::BootCheckSkipped, &format!("{why}, so the first new node is the canary"));
        (self.launches.unbooted, self.has_more) = (Parts::new(), true);
        if let Some(attempt) = self.attempt_mut() {
            attempt.boot_check.skipped = Some(why);
        }
    }

    /// Models a canary on the node whose replacement would get the most parts that need one.
    fn request_canary(&mut self) {
        let unbooted = std::mem::take(&mut self.launches.unbooted);
        let Some(known) = self.known_target() else { return };
        let is_free =
            |claim: &&Arc<Claim>| self.canaries().all(|(_, it)| it.replaces.as_deref() != Some(claim.meta.name()));
        let mut shapes = BTreeSet::new();
        let nodes = self.ranked().into_iter().filter(is_free).chain(self.nodes_to_model_on());
        let one_of_each = nodes.filter(|claim| shapes.insert((&claim.image, claim.zone())));
        let with_parts =
            one_of_each.map(|it| (it, self.parts_for(it).filter(|it| unbooted.contains(it)).cloned().collect()));
        let best: Option<(&Arc<Claim>, Parts)> = with_parts
            .min_by_key(|(claim, parts): &(_, Parts)| (parts.is_empty(), self.is_blocked(claim), Reverse(parts.len())));

        let model = best.as_ref().map(|(claim, _)| Arc::clone(claim));
        let own_zone = model
            .as_ref()
            .and_then(|it| it.zone())
            .filter(|zone| self.record.parts.iter().any(|it| self.zone_of(it) == Some(zone)));
        let for_model = best.map(|(_, parts)| parts).filter(|parts| !parts.is_empty());
        let replaces =
            model.as_ref().filter(|it| it.mark.is_some() && for_model.is_some()).map(|it| it.meta.name().to_owned());
        let mut parts = for_model.unwrap_or_else(|| unbooted.clone());
        // A claim can ask for a zone, and Karpenter then chooses among its subnets.
        let zone = parts.iter().find_map(|part| self.zone_of(part)).or(own_zone);
        parts.retain(|part| !part.is_subnet() || self.zone_of(part) == zone);

        let now = self.clock.now;
        let name = format!("{}-{:.5}", self.name, digest(json!([self.name, now, parts])));
        let claim = claim_for(&name, &known, model.as_deref(), zone);
        let like = model.as_ref().map_or("the pool's template", |claim| node_name(claim));
        self.add_event(EventReason::CanaryCreated, &format!("{name} boots cordoned, modelled on {like}"));
        self.launches.writes.push(LaunchWrite::CreateCanary(claim));
        self.launches.unbooted = &unbooted - &parts;
        if let Some(attempt) = self.attempt_mut() {
            attempt.boot_check.canaries.insert(name, Canary { parts, replaces, created: now, ..Canary::default() });
        }
    }

    /// The cordoned canaries that can give the step what it needs.
    pub(super) fn useful_canaries<'a>(&'a self, need: &'a Need) -> impl Iterator<Item = &'a String> {
        let is_useful = move |canary: &Canary| match need {
            Need::Nodes(_) | Need::Rest => true,
            Need::Workload(parts) => {
                self.idle_nodes_with(parts).next().is_none() && (parts.is_empty() || !canary.parts.is_disjoint(parts))
            }
        };
        self.canaries().filter(move |(_, it)| it.state == CanaryState::Passed && is_useful(it)).map(|(name, _)| name)
    }

    /// No node is released for a canary that still has its cordon.
    pub(in crate::rollout) fn wait_for_uncordon(&self) -> Option<Wait> {
        let node = self.new_nodes().find(|node| node.claim.is_canary)?;
        Some(Wait::BootCheck(format!("{} to be uncordoned", node_name(&node.claim))))
    }

    /// Uncordons one canary, if the step can use it in place of a new node. Returns whether it did.
    pub(in crate::rollout) fn uncordon_for(&mut self, need: &Need) -> bool {
        // While no node can be released, it would only wait for the pods of a scale-up.
        let may_release = self.open_problem().is_none() && self.budget_left() > 0;
        let name = self.useful_canaries(need).next().filter(|_| may_release);
        let Some(claim) = name.and_then(|name| self.claim(name)).cloned() else { return false };
        if let Some(canary) = self.attempt_mut().and_then(|it| it.boot_check.canaries.get_mut(claim.meta.name())) {
            canary.state = CanaryState::Uncordoned;
        }
        self.wait = Some(Wait::Workload);
        self.launches.writes.push(LaunchWrite::Uncordon(claim));
        self.has_more = true;
        true
    }
}
