//! Whether the pods of the replaced nodes were scheduled again. A new node that no pod can use would otherwise count
//! as healthy.

use std::sync::Arc;

use super::{PoolRollout, health::NodeHealth};
use crate::model::{
    Claim, Verbatim,
    wire::{Pod, PodsOf},
};

impl PoolRollout {
    pub(super) fn runs_no_pod(&self, claim: &Arc<Claim>) -> bool {
        let node_health = self.memory.observations.get(&claim.meta.uid).map(|seen| &seen.node_health);
        matches!(node_health, Some(NodeHealth::Ready { runs_pods: false, .. }))
    }

    /// The workloads of the nodes that were released, as long as no new node runs a pod.
    pub fn moved_workloads_to_read(&self) -> Vec<PodsOf> {
        let is_in_doubt = self.drifted().next().is_some() && self.new_nodes().all(|claim| self.runs_no_pod(claim));
        self.settled()
            .filter(|attempt| attempt.replaced > 0 && is_in_doubt)
            .map(|it| it.moved.iter().map(Verbatim::to_known).collect())
            .unwrap_or_default()
    }

    pub fn record_moved_pods(&mut self, pods: Result<&[Pod], String>) {
        let since = self.attempt().map(|attempt| attempt.since);
        let is_unscheduled = |pod: &&Pod| {
            pod.spec.node_name.is_empty() && pod.status.phase == "Pending" && pod.metadata.creation_timestamp >= since
        };
        let found = match pods {
            Ok(pods) => pods
                .iter()
                .find(is_unscheduled)
                .map(|pod| format!("pod {}/{} to find a node", pod.namespace(), pod.metadata.name)),
            Err(why) => Some(format!("a successful read of the pods that were moved: {why}")),
        };
        self.unscheduled_pod = self.unscheduled_pod.take().or(found);
    }
}
