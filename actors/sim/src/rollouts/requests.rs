//! What the API server does with the controller's requests for NodeRollouts, the ledger and the webhook configuration.

use jiff::Timestamp;
use nodeward_core::{
    api::{Gate, NodeRollout, RolloutStatus, StoredLedger, WebhookScope},
    ports::ErrorKind,
};

use crate::{effects, scenario::rollouts::GateChange, transcript::LineKind, world::WorldState};

impl WorldState {
    /// While a fault names `watch noderollouts`, the watch has stopped unnoticed and its cache is frozen.
    pub fn watched_rollouts(&mut self, now: Timestamp) -> Vec<NodeRollout> {
        self.with_rollout_invariants(now, |invariants, state| invariants.record_pass(state, now));
        if !self.faults.names("watch noderollouts") {
            self.rollouts.cached = Some(self.rollouts.all());
        }
        self.rollouts.cached.clone().unwrap_or_else(|| self.rollouts.all())
    }

    pub fn live_rollouts(&mut self) -> Vec<NodeRollout> {
        let live = self.rollouts.all();
        self.rollouts.cached.take_if(|cached| *cached != live);
        live
    }

    pub fn write_status(
        &mut self,
        rollout: &NodeRollout,
        status: &RolloutStatus,
        now: Timestamp,
    ) -> Result<(), ErrorKind> {
        self.rollouts.cached = None;
        let mut stored = self.rollouts.by_name.get(rollout.name()).ok_or(ErrorKind::NotFound)?.clone();
        if stored.metadata.resource_version != rollout.metadata.resource_version {
            return Err(ErrorKind::Conflict);
        }
        if let Some(effect) = effects::of_status(&stored, status) {
            self.log(now, LineKind::Effect, effect);
        }
        stored.status = status.clone();
        self.rollouts.save(stored);
        self.with_rollout_invariants(now, |invariants, state| {
            invariants.check_status(state, rollout.name(), status, now)
        });
        Ok(())
    }

    pub fn replace_ledger(&mut self, ledger: &StoredLedger) -> Result<(), ErrorKind> {
        if ledger.resource_version != self.rollouts.ledger.resource_version {
            return Err(ErrorKind::Conflict);
        }
        self.rollouts.save_ledger(ledger.text.clone());
        Ok(())
    }

    pub fn set_gate(&mut self, seen: &Gate, entries: &WebhookScope, now: Timestamp) -> Result<(), ErrorKind> {
        match self.rollouts.webhooks.configuration.as_ref().ok_or(ErrorKind::NotFound)? {
            Gate { fixed: true, .. } => return Err(ErrorKind::Denied),
            stored if stored.resource_version != seen.resource_version => return Err(ErrorKind::Conflict),
            _ => self.log(now, LineKind::Effect, effects::of_entries(entries)),
        }
        self.with_rollout_invariants(now, |invariants, state| invariants.check_entries(state, entries, now));
        let change = GateChange { entries: Some(entries.clone()), outdated: Some(false), ..GateChange::default() };
        self.change_gate(&change, now);
        Ok(())
    }
}
