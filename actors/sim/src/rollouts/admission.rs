//! The API server's calls to the gate and to the hold on images, which are the real rules.

use std::time::Duration;

use jiff::Timestamp;
use nodeward_core::{
    api::Ledger,
    model::{Key, Kind, Object},
    ports::ErrorKind,
    rollout::{gate::hold_drift, images::keep_images},
    time::after,
};
use serde_json::Value;

use crate::{scenario::rollouts::GateChange, world::WorldState};

/// The API server takes a moment to act on a change of the configuration.
const REGISTRATION: Duration = Duration::from_secs(1);
/// How long a replica goes by its copy of the ledger.
const POLL: Duration = Duration::from_secs(5);

impl WorldState {
    /// For a write to a status. The gate is asked only about a write that it would change, and then fails closed.
    pub fn admit(&mut self, old: &Value, new: &mut Value, now: Timestamp) -> Result<(), ErrorKind> {
        if old["kind"] == "EC2NodeClass" {
            self.admit_images(old, new, now);
        }
        let pool = old["metadata"]["labels"]["karpenter.sh/nodepool"].as_str().unwrap_or_default();
        if old["kind"] != "NodeClaim" || !self.rollouts.webhooks.entries(now).is_some_and(|it| it.pools.contains(pool))
        {
            return Ok(());
        }
        let proposed = new["status"].clone();
        hold_drift(old, new);
        if new["status"] != proposed && self.rollouts.webhooks.is_down() { Err(ErrorKind::Unavailable) } else { Ok(()) }
    }

    /// It fails open.
    fn admit_images(&mut self, old: &Value, new: &mut Value, now: Timestamp) {
        let (webhooks, class) = (&mut self.rollouts.webhooks, old["metadata"]["name"].as_str().unwrap_or_default());
        let Some(Object::Class(class)) = self.store.get(&Key::new(Kind::EC2NodeClass, class)) else { return };
        if webhooks.is_down() || !webhooks.entries(now).is_some_and(|entries| entries.holds_images_of(class)) {
            return;
        }
        if now >= webhooks.polled.1 {
            webhooks.polled.0.update(Ledger::read(&self.rollouts.ledger).into());
            webhooks.polled.1 = after(now, POLL);
        }
        keep_images(&webhooks.polled.0.current().unwrap_or_default(), old, new);
    }

    pub fn change_gate(&mut self, change: &GateChange, now: Timestamp) {
        let version = self.rollouts.next_version();
        let webhooks = &mut self.rollouts.webhooks;
        webhooks.answers = change.answers.unwrap_or(webhooks.answers);
        if *change == (GateChange { answers: change.answers, ..GateChange::default() }) {
            return;
        }
        let old = webhooks.configuration.take();
        // A recording has what the API server did, and when.
        if now >= webhooks.former.1 && !self.is_recorded {
            webhooks.former = (old.clone().unwrap_or_default().entries, after(now, REGISTRATION));
        }
        if change.installed.unwrap_or(old.is_some()) {
            let gate = webhooks.configuration.insert(old.unwrap_or_default());
            gate.resource_version = version;
            gate.fixed = change.fixed.unwrap_or(gate.fixed);
            gate.outdated = change.outdated.unwrap_or(gate.outdated);
            gate.released_all = change.let_go.unwrap_or(gate.released_all);
            if let Some(entries) = &change.entries {
                gate.entries.clone_from(entries);
            }
        }
    }
}
