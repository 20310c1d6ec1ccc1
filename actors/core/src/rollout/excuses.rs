//! Blames only what the change explains. A workload that was failing when the change came, or that fails on old nodes
//! too, says nothing of a new node.

use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
    time::Duration,
};

use jiff::Timestamp;

use super::{
    EventReason, Memory, PoolRollout,
    group::Group,
    health::{
        Blame, NodeHistory,
        workload::{Problem, Trouble, has_run_well, is_steady, siblings_of},
    },
    trial::{Role, TrialNode},
};
use crate::{
    api::Part,
    model::{Claim, View, listed, wire::Pod},
    time::between,
};

const COMPARISON_LIFETIME: Duration = Duration::from_mins(10);
const MAX_RAN_WELL: usize = 2000;

/// One workload's pods on old nodes.
#[derive(Debug, Default)]
pub(super) struct Comparison {
    pub at: Timestamp,
    /// For each problem, the pods that have it and the pods that run without it.
    counts: BTreeMap<Problem, (usize, usize)>,
}

impl Comparison {
    fn of<'a>(pods: impl Iterator<Item = &'a Pod>, now: Timestamp, timeout: Duration) -> Self {
        let mut counts = BTreeMap::<_, (usize, usize)>::new();
        for pod in pods {
            let troubles = Trouble::of(pod);
            for problem in Problem::ALL {
                let (with, without) = counts.entry(problem).or_default();
                if troubles.iter().any(|trouble| trouble.problem == problem && trouble.is_lasting(now, timeout)) {
                    *with += 1;
                } else if is_steady(pod, now) || (problem == Problem::Exited && pod.status.phase == "Succeeded") {
                    *without += 1;
                }
            }
        }
        Self { at: now, counts }
    }

    /// Whether at least half of the pods have the problem. `None` if no pod shows either way.
    fn has(&self, problem: Problem) -> Option<bool> {
        self.counts.get(&problem).filter(|counts| **counts != (0, 0)).map(|(with, without)| with >= without)
    }
}

/// The ledger's names for the problems that a list of all pods has shown.
#[derive(Debug)]
pub(super) struct Baseline {
    pub on_old_nodes: BTreeSet<String>,
    /// Every problem of a workload that has any, even one that has only just begun.
    pub anywhere: BTreeSet<String>,
}

impl Group {
    /// A workload that was excused earlier, in any of the pools, stays excused while it still fails. No old node may be
    /// left to show that.
    pub(super) fn share_excuses(&mut self) {
        let runs = || self.pools.iter().filter_map(PoolRollout::run);
        let before: BTreeSet<&String> = runs().flat_map(|run| &run.failing_before).collect();
        let before: Rc<BTreeSet<String>> = Rc::new(before.into_iter().cloned().collect());
        let since: BTreeSet<String> = runs().flat_map(|run| &run.failing_on_old_nodes).cloned().collect();
        for pool in &mut self.pools {
            let has_nodes = pool.not_deleting().any(|claim| claim.initialized);
            if let Some(Baseline { on_old_nodes, anywhere }) = &mut pool.baseline {
                let may_fail = |key: &&String| !has_nodes || anywhere.contains(*key);
                on_old_nodes.extend(before.iter().chain(&since).filter(may_fail).cloned());
            }
            pool.failing_in_any_pool.clone_from(&before);
        }
    }
}

/// How the ledger names a broken condition that old nodes have.
pub(super) fn condition_key(name: &str) -> String {
    format!("Node/{name}")
}

impl PoolRollout {
    /// The pods that are on old nodes, each with whether that is a node of this pool.
    fn on_old_nodes<'a>(&self, pods: &'a [Pod], view: &View) -> Vec<(&'a Pod, bool)> {
        let bound = || pods.iter().filter(|pod| !pod.spec.node_name.is_empty());
        let mut hosts: BTreeMap<&str, Option<&Claim>> = bound().map(|pod| (&*pod.spec.node_name, None)).collect();
        for claim in view.claims.values() {
            if let Some(host) = claim.node.as_deref().and_then(|node| hosts.get_mut(node)) {
                *host = Some(claim);
            }
        }
        hosts.retain(|_, host| self.is_old_node(*host));
        let is_here = |host: Option<&Claim>| host.is_some_and(|claim| self.claim(claim.meta.name()).is_some());
        bound().filter_map(|pod| Some((pod, is_here(*hosts.get(&*pod.spec.node_name)?)))).collect()
    }

    /// The ledger's names for the problems that these pods have on old nodes.
    pub(super) fn failing_on_old_nodes(&self, pods: &[Pod], view: &View) -> BTreeSet<String> {
        let (now, timeout) = (self.clock.now, self.policy.halt.initialize_within.get());
        let mut keys = BTreeSet::new();
        for trouble in self.on_old_nodes(pods, view).into_iter().flat_map(|(pod, _)| Trouble::of(pod)) {
            if trouble.is_lasting(now, timeout) {
                keys.insert(trouble.problem.key(&trouble.workload));
                // It keeps its name and its volume when it moves, so its fault may be its own.
                keys.extend(trouble.workload.contains("/StatefulSet/").then(|| trouble.problem.key(&trouble.pod)));
            }
        }
        keys
    }

    /// Takes the pods of one revision of a workload that has a problem on a new node.
    pub fn record_workload(&mut self, workload: String, pods: &[Pod], view: &View) {
        let old = self.on_old_nodes(pods, view);
        // Another pool's old node may have had a like change earlier, so this pool's own nodes come first.
        let has_own = old.iter().any(|(_, is_here)| *is_here);
        let counted = old.into_iter().filter(|(_, is_here)| *is_here == has_own).map(|(pod, _)| pod);
        let comparison = Comparison::of(counted, self.clock.now, self.policy.halt.initialize_within.get());
        self.memory.comparisons.insert(workload, comparison);
        self.record_running_well(pods);
    }

    pub(super) fn record_running_well(&mut self, pods: &[Pod]) {
        let room = MAX_RAN_WELL.saturating_sub(self.memory.ran_well.len());
        let well = pods.iter().filter(|pod| has_run_well(pod, self.clock.now));
        self.memory.ran_well.extend(well.filter_map(siblings_of).take(room));
    }

    /// Stores what this pass's reads of old nodes have shown. Once those nodes have gone, nothing else would show it.
    pub(super) fn update_excuses(&mut self) {
        let (now, max) = (self.clock.now, self.max_excuses);
        let Some(run) = self.record.run.as_mut().filter(|run| run.next_old_until.is_none()) else { return };
        let on_candidates = self.memory.candidates.values().filter(|it| it.at == now).flat_map(|it| &it.failing);
        let (before, since) = (&mut run.failing_before, &mut run.failing_on_old_nodes);
        let mut news = Vec::new();
        let mut add = |to: &mut BTreeSet<String>, key: &String, why| {
            if to.len() < max && to.insert(key.clone()) {
                news.push(format!("{key} {why}, and counts against no node"));
            }
        };
        if let Some(baseline) = &self.baseline {
            *before = baseline.on_old_nodes.iter().take(max).cloned().collect();
            since.clear();
        }
        for key in on_candidates {
            if run.attempt.replaced == 0 {
                before.extend((before.len() < max).then(|| key.clone()));
            } else if !before.contains(key) {
                add(since, key, "fails on old nodes");
            }
        }
        for (workload, comparison) in self.memory.comparisons.iter().filter(|(_, comparison)| comparison.at == now) {
            for problem in Problem::ALL {
                let key = problem.key(workload);
                match comparison.has(problem) {
                    Some(true) if !before.contains(&key) => add(since, &key, "fails on old nodes"),
                    Some(false) => drop((before.remove(&key), since.remove(&key))),
                    _ => {}
                }
            }
        }
        if self.baseline.is_some() {
            run.baseline_taken = Some(now);
            let workloads: BTreeSet<&str> = run.failing_before.iter().filter_map(|key| key.split(' ').next()).collect();
            let names = listed(workloads.iter().take(3));
            let more = if workloads.len() > 3 { format!(" and {} more", workloads.len() - 3) } else { String::new() };
            let message = format!(
                "these were failing in the cluster before the change, and count against no node: {names}{more}"
            );
            news.extend((!workloads.is_empty()).then_some(message));
        }
        self.memory.comparisons.retain(|_, comparison| between(comparison.at, now) < COMPARISON_LIFETIME);
        for message in news {
            self.add_event(EventReason::Excused, &message);
        }
    }

    pub(super) fn remember_earlier_failures(&mut self) {
        let (now, timeout) = (self.clock.now, self.policy.halt.initialize_within.get());
        let Memory { nodes, failed_earlier, .. } = &mut self.memory;
        for node in self.trial.iter().filter(|node| node.role == Role::Earlier) {
            let troubles = nodes.get(&node.claim.meta.uid).into_iter().flat_map(NodeHistory::troubles);
            for trouble in troubles.filter(|trouble| trouble.is_lasting(now, timeout)) {
                if failed_earlier.len() < self.max_excuses {
                    failed_earlier
                        .entry(trouble.problem.key(&trouble.workload))
                        .or_insert_with(|| node.untried.clone());
                }
            }
        }
    }

    /// Whether the problem was there before, on a node with none of this node's untried parts.
    fn failed_without_parts_of(&self, node: &TrialNode, key: &str) -> bool {
        node.role.can_halt()
            && !node.untried.is_empty()
            && self.memory.failed_earlier.get(key).is_some_and(|parts| parts.is_disjoint(&node.untried))
    }

    /// Whether the ledger says that old nodes have this problem, or had it when the change came.
    pub(super) fn is_excused(&self, key: &str) -> bool {
        self.run().is_some_and(|run| run.failing_before.contains(key) || run.failing_on_old_nodes.contains(key))
    }

    pub(super) fn blame(&self, node: &TrialNode, trouble: &Trouble) -> Blame {
        let Some(run) = self.run() else { return Blame::NotCompared };
        // A bad node that has drifted stays bad until it is replaced, whatever has happened on old nodes since.
        if node.claim.mark.is_some() && self.is_bad(&node.claim) {
            return Blame::Change;
        }
        let key = trouble.problem.key(&trouble.workload);
        if run.failing_before.contains(&key) || run.failing_before.contains(&trouble.problem.key(&trouble.pod)) {
            return Blame::FailedBefore;
        }
        // Going back must not wait for a workload that the pool's last good target cannot mend.
        let is_back = run.attempt.going_back && node.role.fills_step();
        if run.failing_on_old_nodes.contains(&key) {
            return if is_back { Blame::FailedBefore } else { Blame::FailsOnOldNodes };
        }
        let read_at = self.memory.nodes.get(&node.claim.meta.uid).and_then(|history| history.read_at);
        let comparison = self.memory.comparisons.get(&trouble.workload).filter(|it| Some(it.at) >= read_at);
        let has_run_elsewhere = match (&trouble.siblings, comparison) {
            (None, _) => false,
            (Some(_), None) => return Blame::NotCompared,
            (Some(siblings), Some(comparison)) => {
                comparison.has(trouble.problem).is_some() || self.memory.ran_well.contains(siblings)
            }
        };
        // A refusal is the kubelet's doing, whatever the pod. And a node that was bad needs no new proof.
        let is_clear = has_run_elsewhere || trouble.problem == Problem::Refused || self.is_bad(&node.claim);
        match self.runs_other_workloads(node) {
            _ if is_clear => Blame::Change,
            false if self.failed_without_parts_of(node, &key) => Blame::Unclear,
            // In an empty pool a DaemonSet that has always been broken first shows on the canary.
            false if node.role == Role::Canary && trouble.siblings.is_some() && !self.has_old_nodes() => Blame::Unclear,
            false => Blame::Change,
            true if self.failing_in_any_pool.contains(&key) => Blame::FailedBefore,
            // No old node may be left to compare with, but the pool has run this target well.
            true if is_back => Blame::FailedBefore,
            true => Blame::Unclear,
        }
    }

    fn has_old_nodes(&self) -> bool {
        self.not_deleting().any(|claim| claim.initialized && !claim.is_canary && self.is_old_node(Some(claim)))
    }

    /// Whether some workload runs well, or has run well, on this node's image.
    fn runs_other_workloads(&self, node: &TrialNode) -> bool {
        let is_working =
            |image: &Part| self.working_images.contains(image) || self.own_working_images().any(|it| it == image);
        node.role != Role::Sample && node.image().is_some_and(is_working)
    }

    pub(super) fn own_working_images(&self) -> impl Iterator<Item = &Part> {
        let is_working = |node: &&TrialNode| {
            let reading = self.memory.nodes.get(&node.claim.meta.uid).and_then(|history| history.reading.as_ref());
            node.role.can_halt() && reading.is_some_and(|reading| reading.is_working)
        };
        let soaked = self.attempt().into_iter().flat_map(|attempt| &attempt.soaked);
        let on_trial = self.trial.iter().filter(is_working).filter_map(TrialNode::image);
        self.record.verdicts.good.iter().chain(soaked).chain(on_trial)
    }
}
