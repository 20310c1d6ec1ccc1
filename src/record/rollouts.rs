//! The port of rollouts, with each call and its outcome told to the recorder.

use async_trait::async_trait;
use nodeward_core::{
    api::{Gate, NodeRollout, RolloutStatus, StoredLedger, WebhookScope},
    model::{
        Object,
        wire::{Node, Pdb, Pod, PodsOf},
    },
    ports::{Patch, PortResult, Rollouts},
};

use super::ports::Recorded;

#[async_trait(?Send)]
impl Rollouts for Recorded<dyn Rollouts> {
    async fn rollouts(&self) -> PortResult<Vec<NodeRollout>> {
        self.call(self.sink.now(), self.port.rollouts(), &|recorder, answer, call| recorder.rollouts(answer, call))
            .await
    }

    async fn write_status(&self, rollout: &NodeRollout, status: &RolloutStatus) -> PortResult<()> {
        let write = self.port.write_status(rollout, status);
        self.call(self.sink.now(), write, &|recorder, result, call| {
            recorder.status_written(rollout, status, result, call)
        })
        .await
    }

    fn publish(&self, about: &NodeRollout, warning: bool, reason: &'static str, message: String) {
        self.port.publish(about, warning, reason, message);
    }

    async fn ledger(&self) -> PortResult<StoredLedger> {
        self.call(self.sink.now(), self.port.ledger(), &|recorder, answer, call| recorder.ledger(answer, call)).await
    }

    async fn save_ledger(&self, ledger: &StoredLedger) -> PortResult<()> {
        let save = self.port.save_ledger(ledger);
        self.call(self.sink.now(), save, &|recorder, result, call| recorder.ledger_saved(ledger, result, call)).await
    }

    async fn gate(&self) -> PortResult<Option<Gate>> {
        self.call(self.sink.now(), self.port.gate(), &|recorder, answer, call| recorder.gate(answer, call)).await
    }

    async fn set_gate(&self, seen: &Gate, entries: &WebhookScope) -> PortResult<()> {
        let set = self.port.set_gate(seen, entries);
        self.call(self.sink.now(), set, &|recorder, result, call| recorder.gate_set(entries, result, call)).await
    }

    async fn try_patch(&self, patch: &Patch) -> PortResult<Object> {
        let dry_run = self.port.try_patch(patch);
        self.call(self.sink.now(), dry_run, &|recorder, answer, call| recorder.tried(patch, answer, call)).await
    }

    async fn node(&self, name: &str) -> PortResult<Option<Node>> {
        let get = self.port.node(name);
        self.call(self.sink.now(), get, &|recorder, answer, call| recorder.node(name, answer, call)).await
    }

    async fn pods(&self, of: &PodsOf) -> PortResult<Vec<Pod>> {
        self.call(self.sink.now(), self.port.pods(of), &|recorder, answer, call| recorder.pods(of, answer, call)).await
    }

    async fn pdbs(&self, namespace: &str) -> PortResult<Vec<Pdb>> {
        let list = self.port.pdbs(namespace);
        self.call(self.sink.now(), list, &|recorder, answer, call| recorder.pdbs(namespace, answer, call)).await
    }
}
