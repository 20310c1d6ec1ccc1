//! What a pass must read about one pool before it plans. The answers go into the pool's memory, and decide nothing.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use super::{
    NodeRead, PoolRollout,
    excuses::Baseline,
    health::{
        Health, NodeHistory, is_overdue,
        workload::{Problem, Trouble},
    },
    trial::{Role, TrialNode},
    wait::Wait,
};
use crate::{
    model::{
        Claim, Instance, InstanceId, Verbatim, View,
        wire::{ClaimEvent, Pod, PodsOf},
    },
    time::between,
};

pub const DISRUPTION_BLOCKED_EVENT: &str = "DisruptionBlocked";
pub const CAPACITY_EVENT: &str = "InsufficientCapacityError";

const NODES_PER_PASS: usize = 50;
const WORKLOADS_PER_PASS: usize = 10;
/// How many more nodes are read about than can be released.
const SPARE_CANDIDATES: usize = 10;
/// How often something is read again that no decision of this pass rests on.
const REREAD: Duration = Duration::from_secs(30);
/// The same for Karpenter's Events, missing instances, and nodes that are still blocked after their rollout has ended.
const SLOW_REREAD: Duration = Duration::from_mins(1);

impl PoolRollout {
    /// Whether this pass may decide something. The pool and class are then read live, since the watch may lag.
    pub fn needs_live_read(&self) -> bool {
        self.unfinished().is_some()
            || self.target.as_ref().is_ok_and(|target| *target != self.record.target)
            || self.has_drift()
            || self.record.halt().is_some()
    }

    /// The instances of the nodes that may have an untried subnet or set of groups.
    pub fn instances_to_read(&mut self, view: &View) -> Vec<InstanceId> {
        let Some(changed) = self.record.verdicts.network_changed else {
            self.memory.instances.clear();
            return Vec::new();
        };
        if !self.clock.is_due(self.memory.instances_missed, SLOW_REREAD) {
            return Vec::new();
        }
        self.find_trial_nodes(view);
        let later = self.not_deleting().filter(|claim| claim.meta.created > changed);
        let claims = later.chain(self.trial.iter().map(|node| &node.claim));
        let mut wanted: BTreeMap<_, _> =
            claims.filter_map(|it| Some((it.meta.uid.clone(), it.instance.clone()?))).collect();
        self.memory.instances.retain(|uid, _| wanted.remove(uid).is_some());
        wanted.into_values().collect()
    }

    /// `found` gives an instance of [`Self::instances_to_read`], unless its read failed.
    pub fn record_instances(&mut self, asked: &[InstanceId], found: impl Fn(&Claim) -> Option<Instance>) {
        let claims = self.claims.iter().chain(self.trial.iter().map(|node| &node.claim));
        for claim in claims.filter(|claim| claim.instance.as_ref().is_some_and(|id| asked.contains(id))) {
            match found(claim) {
                Some(instance) => drop(self.memory.instances.insert(claim.meta.uid.clone(), instance)),
                None => self.memory.instances_missed = Some(self.clock.now),
            }
        }
    }

    /// Whether all pods are to be listed, to learn which were failing before the change.
    pub fn needs_baseline(&self) -> bool {
        self.run().is_some_and(|run| run.baseline_taken.is_none() && run.next_old_until.is_none())
            && (self.unfinished().is_some() || self.new_nodes().next().is_some() || self.canaries().next().is_some())
    }

    pub fn record_baseline(&mut self, unhealthy_pods: &[Pod], view: &View) {
        let on_old_nodes = self.failing_on_old_nodes(unhealthy_pods, view);
        let troubles = unhealthy_pods.iter().flat_map(Trouble::of);
        let names = troubles.flat_map(|trouble| [trouble.workload, trouble.pod]);
        // One problem can hide another, as when a node refuses a pod that would never be Ready.
        let anywhere = names.flat_map(|name| Problem::ALL.map(|problem| problem.key(&name))).collect();
        self.baseline = Some(Baseline { on_old_nodes, anywhere });
    }

    /// At most [`NODES_PER_PASS`]. Those that are not known to be healthy get at least half of the reads, and the
    /// healthy ones take turns.
    pub fn nodes_to_read(&mut self, view: &View) -> Vec<Arc<Claim>> {
        self.find_trial_nodes(view);
        self.assess_nodes();
        let read_at = |node: &TrialNode| self.memory.nodes.get(&node.claim.meta.uid).and_then(|it| it.read_at);
        let is_moving = self.record.waiting_since.is_some() || self.memory.healthy.is_some();
        let is_wanted = |node: &&TrialNode| match node.seen.health {
            _ if node.role == Role::Forgiven => false,
            _ if !node.claim.initialized => {
                is_overdue(&node.claim, self.policy.halt.initialize_within.get(), self.clock)
            }
            Health::Healthy if is_moving && (node.role.fills_step() || node.role == Role::Canary) => true,
            Health::Healthy => self.clock.is_due(read_at(node), REREAD),
            Health::Failed(..) if self.is_bad(&node.claim) => self.clock.is_due(read_at(node), REREAD),
            _ => true,
        };
        let mut nodes: Vec<&TrialNode> = self.trial.iter().filter(is_wanted).collect();
        nodes.sort_by_key(|node| read_at(node));
        let (healthy, mut doubtful): (Vec<_>, Vec<_>) = nodes.into_iter().partition(|node| node.is_healthy());
        doubtful.truncate(NODES_PER_PASS - healthy.len().min(NODES_PER_PASS / 2));
        doubtful.into_iter().chain(healthy).take(NODES_PER_PASS).map(|node| node.claim.clone()).collect()
    }

    pub fn record_node(&mut self, claim: &Claim, read: Result<NodeRead, String>) {
        let pods = read.as_ref().map_or(&[][..], |read| &read.pods);
        self.record_running_well(pods);
        let runs_moved_pods = self.runs_moved_pods(pods);
        let history = self.memory.nodes.entry(claim.meta.uid.clone()).or_default();
        history.runs_moved_pods = history.runs_moved_pods.max(runs_moved_pods);
        history.record(claim, read, self.clock.now);
    }

    /// The workloads that have a problem on the nodes just read, and how to list their pods on old nodes.
    pub fn workloads_to_read(&mut self) -> Vec<(String, PodsOf)> {
        self.assess_nodes();
        let (now, mut wanted) = (self.clock.now, BTreeMap::new());
        for node in &self.trial {
            let history = self.memory.nodes.get(&node.claim.meta.uid).filter(|history| history.read_at == Some(now));
            for trouble in history.into_iter().flat_map(NodeHistory::troubles) {
                let compared = self.memory.comparisons.get(&trouble.workload).map(|comparison| comparison.at);
                let is_failing = matches!(node.seen.health, Health::Failing(_));
                let needs_verdict = is_failing && !self.is_excused(&trouble.problem.key(&trouble.workload));
                let is_due = needs_verdict || (!trouble.is_starting(now) && self.clock.is_due(compared, SLOW_REREAD));
                if let Some(siblings) = trouble.siblings.as_ref().filter(|_| is_due) {
                    wanted.insert((compared, &trouble.workload), siblings);
                }
            }
        }
        let wanted = wanted.into_iter().take(WORKLOADS_PER_PASS);
        wanted.map(|((_, workload), siblings)| (workload.clone(), siblings.clone())).collect()
    }

    /// The workloads of the released nodes, as long as no new node runs a pod. A change that leaves them no place
    /// would otherwise look healthy.
    pub fn moved_workloads_to_read(&self) -> Vec<PodsOf> {
        let is_in_doubt = self.has_drift() && self.new_nodes().all(TrialNode::is_idle);
        let attempt = self.unfinished().filter(|attempt| attempt.replaced > 0 && is_in_doubt);
        attempt.into_iter().flat_map(|attempt| &attempt.moved).map(Verbatim::to_known).collect()
    }

    pub fn record_moved_pods(&mut self, pods: Result<Vec<Pod>, String>) {
        let since = self.attempt().map(|attempt| attempt.since);
        let is_unscheduled = |pod: &&Pod| {
            pod.spec.node_name.is_empty() && pod.status.phase == "Pending" && pod.metadata.creation_timestamp >= since
        };
        let name = |pod: &Pod| format!("{}/{}", pod.namespace(), pod.metadata.name);
        let moved = pods.iter().flatten().filter(|pod| pod.metadata.creation_timestamp >= since);
        self.hosts_of_moved_pods.extend(moved.map(|pod| pod.spec.node_name.clone()));
        let found = match pods {
            Ok(pods) => pods.iter().find(is_unscheduled).map(name).map(Wait::PodPending),
            Err(why) => Some(Wait::ReadFailed(format!("the pods that were moved: {why}"))),
        };
        self.unscheduled_pod = self.unscheduled_pod.take().or(found);
    }

    /// The nodes whose blockers are to be read: the likely next ones, the released ones that are still here, slow
    /// drains, and the bad ones that we may have to delete.
    pub fn candidates_to_read(&self) -> Vec<Arc<Claim>> {
        let period = if self.unfinished().is_some() || self.record.halt().is_some() { REREAD } else { SLOW_REREAD };
        let is_stale = |claim: &&Arc<Claim>| self.clock.is_due(self.candidate(claim).map(|it| it.at), period);
        let room = self.memory.unused_room.max(usize::from(self.memory.launches.reads_models));
        let ranked = if room > 0 || self.memory.blocked_since.is_some() { self.ranked() } else { Vec::new() };
        let next = ranked.into_iter().filter(|claim| room > 0 || is_stale(claim));
        let not_ready = self.drifted().filter(|claim| self.candidate(claim).is_some_and(|it| !it.is_ready));
        let waiting =
            self.not_started().map(|(claim, _)| claim).chain(self.slow_drains()).chain(not_ready).filter(is_stale);
        let failed = self.trial.iter().filter(|node| self.may_need_removal(node)).map(|node| &node.claim);
        let failed: Vec<_> = failed.filter(is_stale).take(NODES_PER_PASS).collect();
        // Whether a failed node is deleted depends on how many nodes are NotReady now.
        let using_budget = self.not_ready_nodes().take(if failed.is_empty() { 0 } else { NODES_PER_PASS });
        let bounded = waiting.take(NODES_PER_PASS).chain(failed).chain(using_budget).chain(self.empty_nodes_to_read());
        let all = next.take(room + SPARE_CANDIDATES).chain(bounded);
        all.map(|claim| (claim.meta.name(), claim.clone())).collect::<BTreeMap<_, _>>().into_values().collect()
    }

    /// Empty new nodes may serve a soak because no drifted node ran a workload. Pods may have come to those since.
    fn empty_nodes_to_read(&self) -> Vec<&Arc<Claim>> {
        let is_relied_on = self.unfinished().is_some_and(|attempt| !attempt.going_back)
            && self.record.stopped().is_none()
            && self.new_nodes().map(TrialNode::is_idle).min() == Some(true)
            && !self.has_workloads_to_move();
        let mut empty: Vec<_> = self.drifted().filter(|_| is_relied_on).collect();
        empty.sort_by_key(|claim| self.candidate(claim).map(|candidate| candidate.at));
        empty.truncate(SPARE_CANDIDATES);
        empty
    }

    /// Whether Karpenter's Events are to be read, since it is slow to replace the released nodes.
    pub fn needs_events(&self) -> bool {
        self.not_started().next().is_some()
            && self.record.waiting_since.is_some_and(|since| between(since, self.clock.now) >= SLOW_REREAD)
            && self.clock.is_due(self.memory.events_read, SLOW_REREAD)
    }

    /// Takes the Events of all claims. One that could not be read is passed as an empty list, and costs only detail.
    pub fn record_events(&mut self, capacity: &[ClaimEvent], blocked: &[ClaimEvent]) {
        // Karpenter names a claim after its pool, and deletes it at once if there is no capacity.
        let is_own = |event: &&ClaimEvent| event.claim.rsplit_once('-').is_some_and(|(pool, _)| pool == self.name);
        self.memory.capacity_events = Vec::from_iter(capacity.iter().filter(is_own).max_by_key(|it| it.at).cloned());
        let is_released = |event: &&ClaimEvent| self.record.releases.contains_key(&event.claim);
        self.memory.blocked_events = blocked.iter().filter(is_released).cloned().collect();
        self.memory.events_read = Some(self.clock.now);
    }
}
