//! What rollouts need of the API server, beyond Karpenter's objects. Every read is live.

use async_trait::async_trait;

use super::{Patch, PortResult};
use crate::{
    api::{Gate, NodeRollout, RolloutStatus, StoredLedger, WebhookScope},
    model::{
        Object,
        wire::{Node, Pdb, Pod, PodsOf},
    },
};

#[async_trait(?Send)]
pub trait Rollouts {
    /// Fails with `NotFound` if the CRD is not installed.
    async fn rollouts(&self) -> PortResult<Vec<NodeRollout>>;

    /// Replaces the whole status, if the object still has this `resourceVersion`.
    async fn write_status(&self, rollout: &NodeRollout, status: &RolloutStatus) -> PortResult<()>;

    /// Sends an Event in the background, or drops it. The caller has bounded its size and rate.
    fn publish(&self, about: &NodeRollout, warning: bool, reason: &'static str, message: String);

    async fn ledger(&self) -> PortResult<StoredLedger>;

    /// Fails if the ledger has been made or changed since it was read.
    async fn save_ledger(&self, ledger: &StoredLedger) -> PortResult<()>;

    /// `None` if the webhook configuration does not exist.
    async fn gate(&self) -> PortResult<Option<Gate>>;

    /// Fails if the configuration has changed since it was `seen`.
    async fn set_gate(&self, seen: &Gate, entries: &WebhookScope) -> PortResult<()>;

    /// A dry run: the object as the patch would leave it, webhooks included.
    async fn try_patch(&self, patch: &Patch) -> PortResult<Object>;

    async fn node(&self, name: &str) -> PortResult<Option<Node>>;

    async fn pods(&self, of: &PodsOf) -> PortResult<Vec<Pod>>;

    async fn pdbs(&self, namespace: &str) -> PortResult<Vec<Pdb>>;
}
