//! Stands in for PDBs and the eviction API.

use std::fmt;

use jiff::Timestamp;

use super::{Fleet, NAMESPACE, Node, Pod};

/// Why Karpenter would not choose a node. It prints as the message of Karpenter's `DisruptionBlocked` Event.
#[derive(Clone, Copy)]
pub enum Blocker<'a> {
    NodeAnnotation,
    PodAnnotation(&'a Pod),
    Pdb(&'a Pod),
}

impl fmt::Display for Blocker<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let annotation = "\"karpenter.sh/do-not-disrupt\" annotation";
        match self {
            Self::NodeAnnotation => write!(f, "Disruption is blocked through the {annotation}"),
            Self::PodAnnotation(pod) => write!(f, "Pod has {annotation} (Pod={NAMESPACE}/{})", pod.name()),
            Self::Pdb(pod) => {
                write!(f, "Pdb prevents pod evictions (PodDisruptionBudget=[{NAMESPACE}/{}])", pod.workload())
            }
        }
    }
}

impl Fleet {
    /// How many more of a workload's pods its PDB allows to be evicted. It is below 0 when too many are down already.
    pub fn disruptions_allowed(&self, workload: &str, now: Timestamp) -> Option<i64> {
        let spec = &self.workloads.get(workload)?.current.spec;
        let wanted = spec.replicas.saturating_sub(spec.max_unavailable?);
        let ready =
            self.bound_pods().filter(|(node, pod)| pod.workload() == workload && pod.health(node, now).is_ready());
        Some(i64::try_from(ready.count()).ok()? - i64::try_from(wanted).ok()?)
    }

    pub fn blocker<'a>(&self, node: &'a Node, now: Timestamp) -> Option<Blocker<'a>> {
        if node.do_not_disrupt {
            return Some(Blocker::NodeAnnotation);
        }
        let active = || node.pods.iter().filter(|pod| pod.health(node, now).end().is_none());
        let has_no_room = |pod: &&Pod| self.disruptions_allowed(pod.workload(), now).is_some_and(|allowed| allowed < 1);
        let protected = active().find(|pod| pod.spec().do_not_disrupt).map(Blocker::PodAnnotation);
        protected.or_else(|| active().find(has_no_room).map(Blocker::Pdb))
    }

    /// Whether a drain could evict the pod now.
    pub fn may_evict(&self, node: &Node, pod: &Pod, now: Timestamp) -> bool {
        let health = pod.health(node, now);
        let costs = i64::from(health.is_ready());
        health.end().is_some()
            || (!pod.spec().do_not_disrupt
                && self.disruptions_allowed(pod.workload(), now).is_none_or(|allowed| allowed >= costs))
    }

    /// Evicts what may be evicted from the node at this index. A forced drain deletes the other pods too.
    pub fn drain(&mut self, index: usize, is_forced: bool, now: Timestamp) {
        loop {
            let node = &self.nodes[index];
            let may_go = |pod: &Pod| !pod.is_daemon() && (is_forced || self.may_evict(node, pod, now));
            let Some(place) = node.pods.iter().position(may_go) else { return };
            self.nodes[index].remove_pod(place, now);
        }
    }
}
