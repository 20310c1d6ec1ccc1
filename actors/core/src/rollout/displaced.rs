//! Whether the pods of the nodes that have gone found a place. A node that no pod can use looks well, and is not.

use std::sync::Arc;

use super::{PoolRollout, health::Sight};
use crate::model::{
    Claim, Verbatim,
    wire::{Pod, PodsOf},
};

impl PoolRollout {
    pub(super) fn runs_no_pod(&self, claim: &Arc<Claim>) -> bool {
        let sight = self.memory.looks.get(&claim.meta.uid).map(|look| &look.sight);
        matches!(sight, Some(Sight::Ready { runs_pods: false, .. }))
    }

    /// The workloads of the nodes that were released, as long as no new node runs a pod.
    pub fn to_follow(&self) -> Vec<PodsOf> {
        let is_in_doubt = self.drifted().next().is_some() && self.new_nodes().all(|claim| self.runs_no_pod(claim));
        self.settled()
            .filter(|attempt| attempt.replaced > 0 && is_in_doubt)
            .map(|it| it.moved.iter().map(Verbatim::to_known).collect())
            .unwrap_or_default()
    }

    pub fn note_followed(&mut self, pods: Result<&[Pod], String>) {
        let since = self.attempt().map(|attempt| attempt.since);
        let is_homeless = |pod: &&Pod| {
            pod.spec.node_name.is_empty() && pod.status.phase == "Pending" && pod.metadata.creation_timestamp >= since
        };
        let found = match pods {
            Ok(pods) => pods
                .iter()
                .find(is_homeless)
                .map(|pod| format!("pod {}/{} to find a node", pod.namespace(), pod.metadata.name)),
            Err(why) => Some(format!("word of the pods that were moved: {why}")),
        };
        self.homeless = self.homeless.take().or(found);
    }
}
