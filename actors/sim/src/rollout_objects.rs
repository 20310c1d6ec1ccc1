//! The objects that rollouts add to the cluster: NodeRollouts, the ledger and the webhook configuration.

use std::collections::BTreeMap;

use jiff::Timestamp;
use nodeward_core::{
    api::{Gate, NodeRollout, StoredLedger, WebhookScope},
    model::wire::{Node, Pdb, Pod, PodsOf},
    rollout::images::Holds,
};

use crate::scenario::rollouts::Answers;

#[derive(Default)]
pub struct RolloutObjects {
    pub by_name: BTreeMap<String, NodeRollout>,
    pub ledger: StoredLedger,
    pub webhooks: Webhooks,
    pub recorded: Recorded,
    version: u64,
}

/// In a replay, these stand in for the fleet.
#[derive(Default)]
pub struct Recorded {
    pub nodes: BTreeMap<String, Option<Node>>,
    pub pods: BTreeMap<PodsOf, Vec<Pod>>,
    pub pdbs: BTreeMap<String, Vec<Pdb>>,
}

impl RolloutObjects {
    pub fn next_version(&mut self) -> String {
        self.version += 1;
        self.version.to_string()
    }

    pub fn save(&mut self, mut rollout: NodeRollout) {
        rollout.metadata.resource_version = self.next_version();
        self.by_name.insert(rollout.name().to_owned(), rollout);
    }

    pub fn save_ledger(&mut self, text: Option<String>) {
        self.ledger.resource_version = text.is_some().then(|| self.next_version());
        self.ledger.text = text;
    }

    pub fn all(&self) -> Vec<NodeRollout> {
        self.by_name.values().cloned().collect()
    }
}

pub struct Webhooks {
    pub configuration: Option<Gate>,
    /// The entries that the API server goes by until this time.
    pub former: (WebhookScope, Timestamp),
    /// The holds that the replicas go by until this time.
    pub polled: (Holds, Timestamp),
    pub answers: Answers,
    /// The process runs, with rollouts on.
    pub is_served: bool,
}

impl Default for Webhooks {
    fn default() -> Self {
        let former = (WebhookScope::default(), Timestamp::MIN);
        Self {
            configuration: Some(Gate::default()),
            former,
            polled: (Holds::new(), Timestamp::MIN),
            answers: Answers::default(),
            is_served: false,
        }
    }
}

impl Webhooks {
    /// Those that the configuration names.
    pub fn pools(&self) -> impl Iterator<Item = &String> {
        self.configuration.iter().flat_map(|gate| &gate.entries.pools)
    }

    /// Those that the API server goes by.
    pub fn entries(&self, now: Timestamp) -> Option<&WebhookScope> {
        let (former, until) = &self.former;
        let entries = if now < *until { former } else { &self.configuration.as_ref()?.entries };
        (self.answers != Answers::Unasked).then_some(entries)
    }

    pub fn is_down(&self) -> bool {
        self.answers == Answers::Never || (self.answers == Answers::WithTheProcess && !self.is_served)
    }
}
