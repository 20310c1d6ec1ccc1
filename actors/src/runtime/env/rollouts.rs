//! The port of rollouts, with timeouts. An observing manager may write too: its own objects, and to undo a hold.

use async_trait::async_trait;
use nodeward_core::{
    api::{Gate, NodeRollout, RolloutStatus, StoredLedger, WebhookScope},
    model::{
        Object,
        wire::{Node, Pdb, Pod, PodsOf},
    },
    ports::{ErrorKind, Patch, PortError, PortResult, Rollouts},
    settings::Mode,
};

use super::{CALL_TIMEOUT, Env, notes::event_text};
use crate::runtime::messages::Staff;

impl Env {
    fn port(&self) -> PortResult<&dyn Rollouts> {
        let port = self.shared.extras.rollouts.as_ref().map(|(_, port)| &**port);
        port.ok_or_else(|| PortError::new(ErrorKind::Withheld, "list noderollouts", "rollouts are off"))
    }

    /// Whether a class's images may be held, by whichever job asks.
    pub fn may_hold_images(&self) -> bool {
        self.shared.mode(Staff::Rollout) == Mode::Manage
    }

    /// A patch that only gives a claim back to Karpenter.
    pub async fn restore(&self, patch: &Patch) -> PortResult<Object> {
        self.gated("patch nodeclaims", true, self.shared.cluster.patch(patch)).await
    }
}

#[async_trait(?Send)]
impl Rollouts for Env {
    async fn rollouts(&self) -> PortResult<Vec<NodeRollout>> {
        self.timed("list noderollouts", CALL_TIMEOUT, self.port()?.rollouts()).await
    }

    async fn write_status(&self, rollout: &NodeRollout, status: &RolloutStatus) -> PortResult<()> {
        self.gated("patch noderollouts", true, self.port()?.write_status(rollout, status)).await
    }

    fn publish(&self, about: &NodeRollout, warning: bool, reason: &'static str, message: String) {
        if let Some(port) = self.port().ok().filter(|_| self.shared.may_publish(reason)) {
            port.publish(about, warning, reason, event_text(&message));
        }
    }

    async fn ledger(&self) -> PortResult<StoredLedger> {
        self.timed("get configmaps", CALL_TIMEOUT, self.port()?.ledger()).await
    }

    async fn save_ledger(&self, ledger: &StoredLedger) -> PortResult<()> {
        self.gated("update configmaps", true, self.port()?.save_ledger(ledger)).await
    }

    async fn gate(&self) -> PortResult<Option<Gate>> {
        self.timed("get mutatingwebhookconfigurations", CALL_TIMEOUT, self.port()?.gate()).await
    }

    async fn set_gate(&self, seen: &Gate, entries: &WebhookScope) -> PortResult<()> {
        let allowed = self.manages() || *entries == WebhookScope::default();
        self.gated("update mutatingwebhookconfigurations", allowed, self.port()?.set_gate(seen, entries)).await
    }

    async fn try_patch(&self, patch: &Patch) -> PortResult<Object> {
        self.timed(&format!("patch {}", patch.resource.kind.plural()), CALL_TIMEOUT, self.port()?.try_patch(patch))
            .await
    }

    async fn node(&self, name: &str) -> PortResult<Option<Node>> {
        self.timed("get nodes", CALL_TIMEOUT, self.port()?.node(name)).await
    }

    async fn pods(&self, of: &PodsOf) -> PortResult<Vec<Pod>> {
        self.timed("list pods", CALL_TIMEOUT, self.port()?.pods(of)).await
    }

    async fn pdbs(&self, namespace: &str) -> PortResult<Vec<Pdb>> {
        self.timed("list poddisruptionbudgets", CALL_TIMEOUT, self.port()?.pdbs(namespace)).await
    }
}
