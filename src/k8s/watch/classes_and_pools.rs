//! A view of the classes and pools, for the webhook that redirects new claims.
//!
//! It has a watch of its own. The shared one would have a standby watch every claim, and it waits for its slowest
//! listener, whereas an edit of a class must be seen before the first claim that follows it.

use std::{collections::BTreeSet, sync::Arc};

use futures::future::join_all;
use nodeward_core::{
    codec,
    model::{Api::V1, Kind, Object, Resource, View},
};
use parking_lot::Mutex;

use super::{
    WatchHealth,
    follow::{Liveness, Sink, Source, follow},
};
use crate::{
    k8s::{api::Api, client::Client, request::Collection},
    worker::Task,
};

const KINDS: [Kind; 2] = [Kind::EC2NodeClass, Kind::NodePool];

/// Watches until it is dropped.
pub struct ClassesAndPools {
    store: Arc<Store>,
    _task: Task<()>,
}

#[derive(Default)]
struct Store {
    state: Mutex<State>,
    health: WatchHealth,
}

#[derive(Default)]
struct State {
    /// Decoding has dropped the userData.
    view: View,
    listed: BTreeSet<Kind>,
}

impl ClassesAndPools {
    pub fn start(api: &Api) -> Self {
        let (store, client) = (Arc::<Store>::default(), api.client.clone());
        let sinks = KINDS.map(|kind| ViewSink::new(&store, kind));
        let task = api.worker.spawn(async move {
            join_all(sinks.map(|sink| sink.fill(&client))).await;
        });
        Self { store, _task: task }
    }

    /// `None` until both kinds are listed, and while the watch of either has gone silent.
    pub fn current(&self) -> Option<View> {
        self.store.current()
    }
}

impl Store {
    fn current(&self) -> Option<View> {
        let state = self.state.lock();
        (state.listed.len() == KINDS.len() && !self.health.silences().is_stale()).then(|| state.view.clone())
    }
}

struct ViewSink {
    store: Arc<Store>,
    resource: Resource,
    listed: Vec<Object>,
}

impl ViewSink {
    fn new(store: &Arc<Store>, kind: Kind) -> Self {
        Self { store: store.clone(), resource: Resource::new(kind, V1), listed: Vec::new() }
    }

    /// Never ends.
    async fn fill(self, client: &Client) {
        let collection = Collection::of(self.resource);
        follow(client, &Source { collection, name: None, may_list_stale: false, is_optional: false }, self).await;
    }
}

impl Sink for ViewSink {
    fn list_begins(&mut self) {
        self.listed.clear();
    }

    fn listed(&mut self, json: &str) {
        self.listed.push(codec::decode(self.resource, json));
    }

    async fn list_done(&mut self) {
        let mut state = self.store.state.lock();
        state.view.replace(self.resource.kind, std::mem::take(&mut self.listed));
        state.listed.insert(self.resource.kind);
    }

    async fn changed(&mut self, json: &str, is_deleted: bool) -> String {
        let object = codec::decode(self.resource, json);
        let (version, view) = (object.meta().resource_version.to_string(), &mut self.store.state.lock().view);
        if is_deleted {
            view.remove(&object.meta().key);
        } else {
            view.put(object);
        }
        version
    }

    fn liveness(&mut self, liveness: Liveness) {
        if liveness == Liveness::Alive {
            self.store.health.beat(self.resource.kind);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn there_is_a_view_only_while_both_kinds_are_listed_and_heard_from() {
        let store = Arc::<Store>::default();
        let mut sinks = KINDS.map(|kind| ViewSink::new(&store, kind));
        for sink in &mut sinks {
            assert!(store.current().is_none());
            sink.list_done().await;
            sink.liveness(Liveness::Alive);
        }
        assert!(store.current().is_some());
        tokio::time::advance(Duration::from_mins(3)).await;
        for sink in &mut sinks {
            assert!(store.current().is_none());
            sink.liveness(Liveness::Alive);
        }
        assert!(store.current().is_some());
    }
}
