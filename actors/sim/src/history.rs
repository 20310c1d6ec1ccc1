//! The stored history of nodes, and the evidence that Karpenter leaves for it.

use std::collections::BTreeMap;

use jiff::Timestamp;
use nodeward_core::{
    model::{
        Key,
        history::{Authors, Page, PageMeta, Warning},
    },
    ports::{ErrorKind, Records},
};
use serde_json::json;

use crate::world::{World, WorldState};
use nodeward_actors::runtime::metrics::Metrics;

#[derive(Default)]
pub struct Archive {
    /// Evidence is left only then, since each write to a claim moves the versions that a transcript shows.
    pub is_wanted: bool,
    /// That of the latest process. Its quiet time stands for the Lease's.
    pub metrics: Metrics,
    pub pages: BTreeMap<String, (PageMeta, Page)>,
    pub warnings: Vec<Warning>,
}

impl World {
    /// What `nodeward history` would read.
    pub fn history(&self) -> Records {
        self.state().records()
    }
}

impl WorldState {
    pub fn records(&self) -> Records {
        let mut records = Records::new(Ok(Vec::from_iter(self.archive.metrics.values().history.quiet)));
        self.archive.pages.values().for_each(|(_, page)| records.add(Some(page.clone())));
        records
    }

    pub fn show_drained(&mut self, claim: &Key, now: Timestamp) {
        if self.archive.is_wanted {
            // The gate lets a claim that is being deleted pass, and one that is gone needs no condition.
            let _ = self.set_condition(claim, "Drained", Some("Drained"), now);
        }
    }

    pub fn show_interrupted(&mut self, claim: &Key) {
        let Some(uid) = self.store.get(claim).map(|claim| claim.meta().uid.clone()) else { return };
        let events = ["SpotInterrupted", "TerminatingOnInterruption"];
        self.archive.warnings.extend(events.map(|reason| Warning::new(uid.clone(), reason.to_owned())));
    }

    /// Every edit of a scenario is kubectl's.
    pub fn authors(&self, object: &Key) -> Result<Authors, ErrorKind> {
        let mut metadata = self.store.json(object).ok_or(ErrorKind::NotFound)?["metadata"].take();
        metadata["managedFields"] = json!([{"manager": "kubectl", "fieldsV1": {"f:spec": {}}}]);
        serde_json::from_value(metadata).map_err(|_| ErrorKind::Unavailable)
    }
}
