//! The world as the historian's port, and the evidence that Karpenter leaves for it.

use std::{collections::BTreeMap, time::Duration};

use async_trait::async_trait;
use jiff::Timestamp;
use nodeward_core::{
    model::{
        Key, Meta,
        history::{Authors, Page, PageMeta, Warning},
    },
    ports::{ErrorKind, HistoryStore, PortResult, Records},
};
use serde_json::json;

use crate::{
    faults::About,
    world::{World, WorldState},
};
use nodeward_actors::runtime::metrics::Metrics;

#[derive(Default)]
pub struct Archive {
    /// Evidence is left only then, since each write to a claim moves the versions that a transcript shows.
    pub is_wanted: bool,
    /// That of the latest process. Its quiet time stands for the Lease's.
    pub metrics: Metrics,
    pages: BTreeMap<String, (PageMeta, Page)>,
    warnings: Vec<Warning>,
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
}

#[async_trait(?Send)]
impl HistoryStore for World {
    async fn page_metas(&self) -> PortResult<Vec<PageMeta>> {
        let list =
            |state: &mut WorldState, _| Ok(state.archive.pages.values().map(|(page_meta, _)| *page_meta).collect());
        self.call("list controllerrevisions", About::Name("chronicle"), list).await
    }

    async fn save_page(&self, page: &Page) -> PortResult<()> {
        let (page_meta, name) = (page.page_meta(), page.page_meta().name());
        let save = |state: &mut WorldState, _| {
            if state.archive.pages.contains_key(&name) {
                return Err(ErrorKind::AlreadyExists);
            }
            state.archive.pages.insert(name.clone(), (page_meta, page.clone()));
            Ok(())
        };
        self.call("create controllerrevisions", About::Name(&name), save).await
    }

    async fn delete_page(&self, page_meta: &PageMeta) -> PortResult<()> {
        let name = page_meta.name();
        let delete = |state: &mut WorldState, _| state.archive.pages.remove(&name).map(drop).ok_or(ErrorKind::NotFound);
        self.call("delete controllerrevisions", About::Name(&name), delete).await
    }

    async fn warnings(&self) -> PortResult<Vec<Warning>> {
        self.call("list events", About::Nothing, |state, _| Ok(state.archive.warnings.clone())).await
    }

    /// Every edit of a scenario is kubectl's.
    async fn authors(&self, object: &Meta) -> PortResult<Authors> {
        let read = |state: &mut WorldState, _| {
            let mut metadata = state.store.json(&object.key).ok_or(ErrorKind::NotFound)?["metadata"].take();
            metadata["managedFields"] = json!([{"manager": "kubectl", "fieldsV1": {"f:spec": {}}}]);
            serde_json::from_value(metadata).map_err(|_| ErrorKind::Unavailable)
        };
        self.call(&format!("get {}", object.key.kind.plural()), About::Name(object.name()), read).await
    }

    fn silence(&self) -> Duration {
        Duration::ZERO
    }
}
