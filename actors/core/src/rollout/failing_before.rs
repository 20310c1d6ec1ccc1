//! The workloads that were failing before the change, and so say nothing of a new node.

use std::{collections::BTreeMap, time::Duration};

use super::{
    EventReason, PoolRollout,
    health::{NodeObservation, UnreadyPod, is_steady, workload_of},
};
use crate::{
    model::{
        Claim, View,
        wire::{Pod, PodsOf},
    },
    time::between,
};

const WORKLOADS_PER_PASS: usize = 10;
pub(super) const WORKLOAD_READ_LIFETIME: Duration = Duration::from_mins(1);
/// The ledger is one ConfigMap.
const MAX_EXCUSED: usize = 500;

/// One workload's pods on old nodes.
#[derive(Clone, Copy, Default)]
struct PodCounts {
    pods: usize,
    failed_before: usize,
    steady: usize,
}

impl PoolRollout {
    /// The workloads that fail on new nodes, and how to list their pods on old ones. Excused ones are checked again.
    pub fn workloads_to_read(&self) -> Vec<(String, PodsOf)> {
        let mut wanted = BTreeMap::new();
        for pod in
            self.memory.observations.values().filter(|seen| seen.at == self.now).flat_map(NodeObservation::unready_pods)
        {
            let makes_node_bad =
                !self.is_excused(pod) && pod.verdict(self.now, self.policy.halt.initialize_within.get()).is_some();
            let asked = self.memory.workloads_read.get(&pod.workload);
            let is_due =
                pod.is_failing(self.now) && asked.is_none_or(|at| between(*at, self.now) >= WORKLOAD_READ_LIFETIME);
            if let Some(siblings) = pod.siblings.as_ref().filter(|_| makes_node_bad || is_due) {
                wanted.insert((!makes_node_bad, &pod.workload), siblings);
            }
        }
        let wanted = wanted.into_iter().take(WORKLOADS_PER_PASS);
        wanted.map(|((_, workload), siblings)| (workload.clone(), siblings.clone())).collect()
    }

    /// A workload that is healthy on most old nodes counts against a new node again, even if it failed earlier.
    pub fn record_workload(&mut self, workload: String, pods: &[Pod], view: &View) {
        let is_healthy =
            self.count_on_old_nodes(pods, view).get(&workload).is_some_and(|counts| counts.steady * 2 > counts.pods);
        if let Some(run) = self.record.run.as_mut().filter(|_| is_healthy) {
            run.failing_before.remove(&workload);
        }
        self.memory.workloads_read.insert(workload, self.now);
    }

    /// Takes the pods of the nodes that may go next. Once a node has gone, nothing would show that its pod was failing.
    pub fn record_old_pods(&mut self, pods: &[Pod], view: &View) {
        self.count_on_old_nodes(pods, view);
    }

    /// Counts each workload's pods on old nodes. A workload is excused if at least as many of them were failing before
    /// the change reached a node as are healthy now.
    fn count_on_old_nodes(&mut self, pods: &[Pod], view: &View) -> BTreeMap<String, PodCounts> {
        let Some(run) = &self.record.run else { return BTreeMap::new() };
        let (now, timeout) = (self.now, self.policy.halt.initialize_within.get());
        let bound = || pods.iter().filter(|pod| !pod.spec.node_name.is_empty());
        let mut hosts: BTreeMap<&str, Option<&Claim>> =
            bound().map(|pod| (pod.spec.node_name.as_str(), None)).collect();
        for claim in view.claims.values() {
            if let Some(host) = claim.node.as_deref().and_then(|node| hosts.get_mut(node)) {
                *host = Some(claim);
            }
        }

        let (mut here, mut elsewhere) = (BTreeMap::<String, PodCounts>::new(), BTreeMap::<String, PodCounts>::new());
        let mut members = Vec::new();
        for wire in bound() {
            let host = hosts.get(wire.spec.node_name.as_str()).copied().flatten();
            let (unready, steady) = (UnreadyPod::of(wire), is_steady(wire, now));
            if host.is_some_and(|claim| claim.meta.created > run.old_until) || (unready.is_none() && !steady) {
                continue;
            }
            let failed = unready.filter(|pod| {
                pod.has_failed(now, timeout) && run.reached.is_none_or(|reached| pod.failing_since(now) < reached)
            });
            let is_here = host.is_some_and(|claim| self.claim(claim.meta.name()).is_some());
            let counts = (if is_here { &mut here } else { &mut elsewhere }).entry(workload_of(wire)).or_default();
            counts.pods += 1;
            counts.steady += usize::from(steady);
            counts.failed_before += usize::from(failed.is_some());
            // It keeps its name and its volume when it moves, so its fault may be its own.
            members.extend(failed.filter(|pod| is_here && pod.workload.contains("/StatefulSet/")).map(|pod| pod.pod));
        }
        // Another pool's old node may have had the same change earlier, so this pool's own counts come first.
        let mut counts = elsewhere;
        counts.extend(here);

        let failing = counts.iter().filter(|(_, counts)| counts.failed_before >= counts.steady.max(1));
        for name in failing.map(|(workload, _)| workload.clone()).chain(members) {
            let run = self.record.run.as_mut().filter(|run| run.failing_before.len() < MAX_EXCUSED);
            if run.is_some_and(|run| run.failing_before.insert(name.clone())) {
                self.add_event(
                    EventReason::Excused,
                    &format!("{name} was failing before the change, and counts against no node"),
                );
            }
        }
        counts
    }

    pub(super) fn is_excused(&self, pod: &UnreadyPod) -> bool {
        self.record
            .run
            .as_ref()
            .is_some_and(|run| run.failing_before.contains(&pod.workload) || run.failing_before.contains(&pod.pod))
    }
}
