//! The world as the port of rollouts.

use async_trait::async_trait;
use nodeward_core::{
    api::{Gate, NodeRollout, RolloutStatus, StoredLedger, WebhookScope},
    codec,
    model::{
        Object,
        wire::{Node, Pdb, Pod, PodsOf},
    },
    ports::{ErrorKind, Patch, PortResult, Rollouts},
};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{
    effects,
    faults::About,
    scenario::rollouts::GateChange,
    subject::name_of_pods,
    transcript::Voice,
    world::{World, WorldState},
};

#[async_trait(?Send)]
impl Rollouts for World {
    async fn rollouts(&self) -> PortResult<Vec<NodeRollout>> {
        let list = |state: &mut WorldState, now| {
            state.watch_rollouts(now, |invariants, state| invariants.see_pass(state, now));
            Ok(state.rollouts.all())
        };
        self.call("list noderollouts", About::Nothing, list).await
    }

    async fn write_status(&self, rollout: &NodeRollout, status: &RolloutStatus) -> PortResult<()> {
        let write = |state: &mut WorldState, now| {
            let mut stored = state.rollouts.by_name.get(rollout.name()).ok_or(ErrorKind::NotFound)?.clone();
            if stored.metadata.resource_version != rollout.metadata.resource_version {
                return Err(ErrorKind::Conflict);
            }
            if let Some(effect) = effects::of_status(&stored, status) {
                state.log(now, Voice::Effect, effect);
            }
            stored.status = status.clone();
            state.rollouts.save(stored);
            state.watch_rollouts(now, |invariants, _| invariants.see_status(status, now));
            Ok(())
        };
        self.call("patch noderollouts", About::Name(rollout.name()), write).await
    }

    fn publish(&self, _: &NodeRollout, _: bool, _: &'static str, _: String) {
        self.state().count("create events", 1);
    }

    async fn ledger(&self) -> PortResult<StoredLedger> {
        self.call("get configmaps", About::Nothing, |state, _| Ok(state.rollouts.ledger.clone())).await
    }

    async fn save_ledger(&self, ledger: &StoredLedger) -> PortResult<()> {
        let save = |state: &mut WorldState, _| {
            if ledger.resource_version != state.rollouts.ledger.resource_version {
                return Err(ErrorKind::Conflict);
            }
            state.rollouts.save_ledger(ledger.text.clone());
            Ok(())
        };
        self.call("update configmaps", About::Nothing, save).await
    }

    async fn gate(&self) -> PortResult<Option<Gate>> {
        let get = |state: &mut WorldState, _| Ok(state.rollouts.webhooks.configuration.clone());
        self.call("get mutatingwebhookconfigurations", About::Nothing, get).await
    }

    async fn set_gate(&self, seen: &Gate, entries: &WebhookScope) -> PortResult<()> {
        let set = |state: &mut WorldState, now| {
            let stored = state.rollouts.webhooks.configuration.as_ref().ok_or(ErrorKind::NotFound)?;
            match stored {
                Gate { fixed: true, .. } => return Err(ErrorKind::Denied),
                _ if stored.resource_version != seen.resource_version => return Err(ErrorKind::Conflict),
                _ => state.log(now, Voice::Effect, effects::of_entries(entries)),
            }
            state.watch_rollouts(now, |invariants, state| invariants.judge_entries(state, entries, now));
            let change = GateChange { entries: Some(entries.clone()), outdated: Some(false), ..GateChange::default() };
            state.change_gate(&change, now);
            Ok(())
        };
        self.call("update mutatingwebhookconfigurations", About::Nothing, set).await
    }

    async fn try_patch(&self, patch: &Patch) -> PortResult<Object> {
        let dry_run =
            |state: &mut WorldState, now| Ok(codec::decode(patch.resource, &state.patched(patch, now)?.1.to_string()));
        self.call(&format!("try {}", patch.resource.kind.plural()), About::Patch(patch), dry_run).await
    }

    async fn node(&self, name: &str) -> PortResult<Option<Node>> {
        let get = |state: &mut WorldState, now| {
            state.watch_rollouts(now, |invariants, _| invariants.see_evidence(now));
            state.answer_about(state.rollouts.recorded.nodes.get(name), || state.fleet.show_node(name, now).into())
        };
        self.call("get nodes", About::Name(name), get).await
    }

    async fn pods(&self, of: &PodsOf) -> PortResult<Vec<Pod>> {
        let list = |state: &mut WorldState, now| {
            state.answer_about(state.rollouts.recorded.pods.get(of), || state.fleet.show_pods(of, now).into())
        };
        self.call("list pods", About::Name(&name_of_pods(of)), list).await
    }

    async fn pdbs(&self, namespace: &str) -> PortResult<Vec<Pdb>> {
        let list = |state: &mut WorldState, now| {
            state.answer_about(state.rollouts.recorded.pdbs.get(namespace), || {
                state.fleet.show_pdbs(namespace, now).into()
            })
        };
        self.call("list poddisruptionbudgets", About::Name(namespace), list).await
    }
}

impl WorldState {
    /// What a recorded controller never asked for is not known, which is not to say that there is none.
    fn answer_about<T: Clone + DeserializeOwned>(
        &self,
        recorded: Option<&T>,
        of_the_fleet: impl FnOnce() -> Value,
    ) -> Result<T, ErrorKind> {
        match recorded {
            Some(answer) => Ok(answer.clone()),
            None if self.is_recorded => Err(ErrorKind::Unavailable),
            None => serde_json::from_value(of_the_fleet()).map_err(|_| ErrorKind::Unavailable),
        }
    }
}
