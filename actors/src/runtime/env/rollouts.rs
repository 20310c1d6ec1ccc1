//! The port of rollouts, with timeouts. An observing manager may write too: its own objects, and to undo a hold.

use async_trait::async_trait;
use nodeward_core::{
    api::{Gate, NodeRollout, RolloutStatus, StoredLedger, WebhookScope},
    model::{
        Object,
        wire::{Node, Pdb, Pod, PodsOf},
    },
    ports::{Patch, PortResult, Rollouts},
};

use super::{CALL_TIMEOUT, Env, notes::event_text};

impl Env {
    /// A patch that only gives a claim back to Karpenter.
    pub async fn restore(&self, patch: &Patch) -> PortResult<Object> {
        self.gated("patch nodeclaims", true, self.shared.cluster.patch(patch)).await
    }
}

#[async_trait(?Send)]
impl Rollouts for Env {
    async fn rollouts(&self) -> PortResult<Vec<NodeRollout>> {
        self.timed("list noderollouts", CALL_TIMEOUT, self.shared.rollouts.rollouts()).await
    }

    async fn write_status(&self, rollout: &NodeRollout, status: &RolloutStatus) -> PortResult<()> {
        self.gated("patch noderollouts", true, self.shared.rollouts.write_status(rollout, status)).await
    }

    fn publish(&self, about: &NodeRollout, warning: bool, reason: &'static str, message: String) {
        if self.shared.may_publish(reason) {
            self.shared.rollouts.publish(about, warning, reason, event_text(&message));
        }
    }

    async fn ledger(&self) -> PortResult<StoredLedger> {
        self.timed("get configmaps", CALL_TIMEOUT, self.shared.rollouts.ledger()).await
    }

    async fn save_ledger(&self, ledger: &StoredLedger) -> PortResult<()> {
        self.gated("update configmaps", true, self.shared.rollouts.save_ledger(ledger)).await
    }

    async fn gate(&self) -> PortResult<Option<Gate>> {
        self.timed("get mutatingwebhookconfigurations", CALL_TIMEOUT, self.shared.rollouts.gate()).await
    }

    async fn set_gate(&self, seen: &Gate, entries: &WebhookScope) -> PortResult<()> {
        let allowed = self.manages() || *entries == WebhookScope::default();
        self.gated("update mutatingwebhookconfigurations", allowed, self.shared.rollouts.set_gate(seen, entries)).await
    }

    async fn try_patch(&self, patch: &Patch) -> PortResult<Object> {
        self.timed(
            &format!("patch {}", patch.resource.kind.plural()),
            CALL_TIMEOUT,
            self.shared.rollouts.try_patch(patch),
        )
        .await
    }

    async fn node(&self, name: &str) -> PortResult<Option<Node>> {
        self.timed("get nodes", CALL_TIMEOUT, self.shared.rollouts.node(name)).await
    }

    async fn pods(&self, of: &PodsOf) -> PortResult<Vec<Pod>> {
        self.timed("list pods", CALL_TIMEOUT, self.shared.rollouts.pods(of)).await
    }

    async fn pdbs(&self, namespace: &str) -> PortResult<Vec<Pdb>> {
        self.timed("list poddisruptionbudgets", CALL_TIMEOUT, self.shared.rollouts.pdbs(namespace)).await
    }
}
