//! Which new nodes are bad, and when that halts the rollout.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use jiff::Timestamp;

use super::{
    EventReason, NodeReading, PoolRollout,
    failing_before::WORKLOAD_READ_LIFETIME,
    health::{NodeHealth, NodeObservation, UnreadyPod},
};
use crate::{
    api::{BadNode, Halt, Signal},
    model::{Claim, Verbatim, listed},
    time::{between, spoken},
};

const NODES_PER_PASS: usize = 50;
/// This many failing nodes that are removed count as one bad node. Fewer may be spot interruptions.
const MAX_VANISHED: usize = 3;
/// Karpenter deletes an unregistered claim at 15 minutes, and tries again as if nothing had happened.
const REGISTRATION_LIMIT: Duration = Duration::from_mins(14);
// The ledger is one ConfigMap, so nothing in it may grow without bound.
const MAX_BAD_NODES: usize = 100;
const MAX_HALTS: usize = 20;
const NODES_KEPT_WITH_A_HALT: usize = 10;

enum Health {
    Healthy,
    /// The node, or a pod on it that was created at this time, is still starting.
    Starting(Timestamp, String),
    /// The node shows a problem that may pass, or cannot be read.
    Suspect(String),
    Bad(Signal, String),
}

impl PoolRollout {
    /// The nodes of the present target that have had no verdict. A node of an earlier target is never blamed.
    pub(super) fn judged(&self) -> impl Iterator<Item = &Arc<Claim>> {
        self.not_deleting().filter(|claim| {
            let Some((run, attempt)) = self.record.run.as_ref().zip(self.settled()) else { return false };
            let name = claim.meta.name();
            let is_recent = if run.bad_earlier.contains(name) {
                claim.initialized
            } else {
                claim.meta.created > attempt.judged_after
            };
            let is_of_target = attempt.finds_new(claim) || (claim.mark.is_none() && is_recent);
            is_of_target && !attempt.finds_bad(claim) && !attempt.forgiven.contains(name)
        })
    }

    pub(super) fn deadline(&self, claim: &Claim) -> Duration {
        let limit = self.policy.halt.initialize_within.get();
        if claim.node.is_none() { limit.min(REGISTRATION_LIMIT) } else { limit }
    }

    /// A claim that was never launched lacks capacity, which is no fault of the change.
    pub(super) fn is_overdue(&self, claim: &Claim) -> bool {
        !claim.initialized && claim.launched.is_some_and(|launched| between(launched, self.now) >= self.deadline(claim))
    }

    /// The nodes to read in this pass, at most [`NODES_PER_PASS`]. Those that are not known to be healthy get at least
    /// half of the reads, and the healthy ones take turns.
    pub fn nodes_to_read(&self) -> Vec<Arc<Claim>> {
        let mut claims: Vec<_> = self.judged().filter(|claim| claim.initialized || self.is_overdue(claim)).collect();
        claims.sort_by_key(|claim| self.memory.observations.get(&claim.meta.uid).map(|seen| seen.at));
        let (mut doubtful, healthy): (Vec<_>, Vec<_>) =
            claims.into_iter().partition(|claim| !matches!(self.health(claim), Health::Healthy));
        doubtful.truncate(NODES_PER_PASS - healthy.len().min(NODES_PER_PASS / 2));
        let uninitialized = self.not_deleting().filter(|claim| self.failed_to_initialize(claim));
        doubtful.into_iter().chain(healthy).chain(uninitialized).take(NODES_PER_PASS).cloned().collect()
    }

    pub fn record_node(&mut self, claim: &Claim, NodeReading(node_health): NodeReading) {
        self.memory.observations.insert(
            claim.meta.uid.clone(),
            NodeObservation {
                at: self.now,
                claim: claim.meta.key.name.clone(),
                was_judged: claim.initialized,
                node_health,
            },
        );
    }

    fn unexcused<'a>(&'a self, seen: &'a NodeObservation) -> impl Iterator<Item = &'a UnreadyPod> {
        seen.unready_pods().iter().filter(|pod| !self.is_excused(pod))
    }

    fn health(&self, claim: &Claim) -> Health {
        let name = claim.node.as_deref().unwrap_or(claim.meta.name());
        let starting = |what: &str| Health::Starting(Timestamp::MIN, format!("{name} to {what}"));
        if !claim.initialized && !self.is_overdue(claim) {
            return starting(if claim.node.is_none() { "register" } else { "initialize" });
        }
        let Some(seen) = self.memory.observations.get(&claim.meta.uid) else { return starting("be checked") };
        let deadline = self.deadline(claim);
        match &seen.node_health {
            NodeHealth::Unknown(why) => Health::Suspect(format!("a successful read of {name}: {why}")),
            NodeHealth::Uninitialized if claim.initialized => starting("be checked"),
            NodeHealth::Uninitialized if claim.node.is_none() => {
                Health::Bad(Signal::NotRegistered, format!("it did not register within {}", spoken(deadline)))
            }
            NodeHealth::Uninitialized => {
                Health::Bad(Signal::NotInitialized, format!("it did not initialize within {}", spoken(deadline)))
            }
            NodeHealth::NotReady { since } if !claim.initialized || between(*since, seen.at) >= deadline => {
                Health::Bad(Signal::NotReady, format!("it has not been Ready for {}", spoken(deadline)))
            }
            NodeHealth::NotReady { .. } => Health::Suspect(format!("{name} to be Ready")),
            NodeHealth::Ready { .. } if !claim.initialized => starting("be checked"),
            NodeHealth::Ready { .. } => self.health_by_pods(name, seen),
        }
    }

    fn health_by_pods(&self, node: &str, seen: &NodeObservation) -> Health {
        // No node is blamed for a failing pod until we have read how its workload does on the old nodes.
        let was_compared = |pod: &&UnreadyPod| {
            pod.siblings.is_none() || self.memory.workloads_read.get(&pod.workload).is_some_and(|at| *at >= seen.at)
        };
        let verdict = |pod: &UnreadyPod| pod.verdict(seen.at, self.policy.halt.initialize_within.get());
        let awaited = |pod: &UnreadyPod| format!("pod {} on {node} to be Ready", pod.pod);
        if let Some((signal, message)) = self.unexcused(seen).filter(was_compared).find_map(verdict) {
            Health::Bad(signal, message)
        } else if let Some(pod) = self.unexcused(seen).find(|pod| pod.is_failing(seen.at) || verdict(pod).is_some()) {
            Health::Suspect(awaited(pod))
        } else {
            let oldest = self.unexcused(seen).min_by_key(|pod| pod.created);
            oldest.map_or(Health::Healthy, |pod| Health::Starting(pod.created, awaited(pod)))
        }
    }

    /// A problem on a new node that must pass before another node is released.
    pub(super) fn open_problem(&self) -> Option<String> {
        self.judged()
            .find_map(|claim| if let Health::Suspect(what) = self.health(claim) { Some(what) } else { None })
            .or_else(|| self.unscheduled_pod.clone())
    }

    /// The first reason why one of these nodes is not healthy yet. Pods created after `pods_until` may still be
    /// starting, or a busy node would never count as healthy.
    pub(super) fn first_unhealthy<'a>(
        &self,
        mut claims: impl Iterator<Item = &'a Arc<Claim>>,
        pods_until: Timestamp,
    ) -> Option<String> {
        claims.find_map(|claim| match self.health(claim) {
            Health::Healthy => None,
            Health::Starting(since, what) => (since <= pods_until).then_some(what),
            Health::Suspect(what) | Health::Bad(_, what) => Some(what),
        })
    }

    /// A node that is removed while it fails gets no verdict. After too many of those, the last one counts as bad.
    fn count_vanished(&mut self) -> Option<BadNode> {
        let attempt = self.settled()?;
        let vanished = self.memory.observations.values().filter(|seen| {
            let was_failing = matches!(seen.node_health, NodeHealth::NotReady { .. })
                || self.unexcused(seen).any(|pod| pod.is_failing(seen.at));
            let was_judged = seen.was_judged && attempt.bad.iter().all(|bad| bad.claim != *seen.claim);
            was_failing && was_judged && self.claim(&seen.claim).is_none_or(|claim| claim.meta.deleting)
        });
        let names: Vec<String> = vanished.map(|seen| seen.claim.to_string()).collect();
        let (count, left) = (attempt.vanished + names.len(), self.new_nodes().count());
        self.attempt_mut()?.vanished = count;
        let claim = names.into_iter().next_back().filter(|_| count >= MAX_VANISHED && count > left)?;
        let message = format!("it and {} other new nodes were removed while they failed", count - 1);
        Some(BadNode { claim, node: String::new(), signal: Signal::NotReady, message })
    }

    /// Records the bad nodes, and halts once there are enough.
    pub(super) fn judge(&mut self) {
        let mut kept = BTreeMap::new();
        let mut found = Vec::from_iter(self.count_vanished());
        for claim in self.judged().cloned().collect::<Vec<_>>() {
            if let Health::Bad(signal, message) = self.health(&claim) {
                let node = claim.node.as_deref().unwrap_or_default().to_owned();
                found.push(BadNode { claim: claim.meta.name().to_owned(), node, signal, message });
            }
            kept.extend(self.memory.observations.remove_entry(&claim.meta.uid));
        }
        let now = self.now;
        self.memory.observations.retain(|_, seen| seen.at == now);
        self.memory.observations.extend(kept);
        self.memory.workloads_read.retain(|_, at| between(*at, now) < WORKLOAD_READ_LIFETIME);

        let Some(mut bad) = self.settled().map(|attempt| attempt.bad.clone()) else { return };
        for node in found.into_iter().take(MAX_BAD_NODES.saturating_sub(bad.len())) {
            self.add_event(EventReason::BadNode, &node.to_string());
            bad.push(node.into());
        }
        if bad.len() >= self.policy.halt.bad_nodes.clamp(1, MAX_BAD_NODES) {
            self.halt(&bad[..bad.len().min(NODES_KEPT_WITH_A_HALT)]);
        }
        if let Some(attempt) = self.attempt_mut() {
            attempt.bad = bad;
        }
    }

    fn halt(&mut self, nodes: &[Verbatim<BadNode>]) {
        let record = &mut self.record;
        if let Some(halt) = record.halts.iter_mut().find(|halt| halt.target == record.target) {
            return halt.nodes = nodes.to_vec();
        }
        if record.halts.len() >= MAX_HALTS {
            record.halts.remove(0);
        }
        let halt = Halt { target: record.target.clone(), since: self.now, nodes: nodes.to_vec(), ..Halt::default() };
        let message = listed(halt.bad_nodes());
        record.halts.push(halt);
        self.add_event(EventReason::Halted, &message);
    }

    /// Ends a halt, and returns the claims that no longer count as bad.
    pub(super) fn forgive(&mut self) -> Vec<String> {
        let record = &mut self.record;
        let Some(halt) = record.halts.extract_if(.., |halt| halt.target == record.target).next() else {
            return Vec::new();
        };
        let mut claims: Vec<String> = halt.nodes.iter().map(|bad| bad.claim.clone()).collect();
        if let Some(run) = &mut record.run {
            claims.extend(run.attempt.bad.drain(..).map(|bad| bad.claim.clone()));
            run.bad_earlier.retain(|claim| !claims.contains(claim));
            run.attempt.forgiven.retain(|name| self.claims.iter().any(|claim| claim.meta.name() == name));
            run.attempt.forgiven.extend(claims.iter().cloned());
        }
        claims.sort();
        claims.dedup();
        claims
    }
}
