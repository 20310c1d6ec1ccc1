//! A few small objects, read from a watch when that is safe and from the API server otherwise.
//!
//! The watch's copy answers a read only while it is *confirmed*: the watch is open, and a live read has found the same
//! `resourceVersion`s since our last write and since the watch was last interrupted. So an answer is never older than
//! our own writes or an earlier answer, and a watch that fails, is denied or has not listed costs only a poll.

use std::{collections::BTreeMap, sync::Arc};

use kube::core::params::ListParams;
use nodeward_core::ports::{CALL_TIMEOUT, ErrorKind};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use tokio::{sync::watch, time::timeout};

use super::follow::{Liveness, Metadata, Sink, Source, follow};
use crate::{
    k8s::{
        api::Api,
        client::found,
        failure::ApiFailure,
        request::{Collection, HttpRequest},
    },
    worker::Task,
};

/// By name, the `resourceVersion` and JSON of each object.
type Objects = BTreeMap<String, (String, Arc<str>)>;

fn entry(json: &str) -> (String, (String, Arc<str>)) {
    let Metadata { name, resource_version } = Metadata::of(json);
    (name, (resource_version, json.into()))
}

pub struct Cache {
    api: Api,
    source: Source,
    /// A command reads live, and starts no watch.
    may_watch: bool,
    store: Arc<Store>,
    task: Mutex<Option<Task<()>>>,
}

#[derive(Default)]
struct Store {
    state: Mutex<State>,
    changes: watch::Sender<()>,
}

#[derive(Default)]
struct State {
    objects: Objects,
    is_open: bool,
    is_confirmed: bool,
    /// Counts the invalidations. A live read that began before the last one confirms nothing.
    epoch: u64,
}

impl State {
    fn invalidate(&mut self) {
        self.is_confirmed = false;
        self.epoch += 1;
    }

    fn compare(&mut self, live: &Objects, read_in: u64) {
        let is_same = |name: &String, version: &String| self.objects.get(name).is_some_and(|(ours, _)| ours == version);
        if live.len() != self.objects.len() || !live.iter().all(|(name, (version, _))| is_same(name, version)) {
            self.invalidate();
        } else if self.is_open && self.epoch == read_in {
            self.is_confirmed = true;
        }
    }
}

impl Cache {
    /// Of the one object with this name, or else of the whole collection.
    pub fn new(api: &Api, collection: Collection, name: Option<&str>, may_watch: bool) -> Self {
        let source = Source::optional(collection, name.map(str::to_owned));
        Self { api: api.clone(), source, may_watch, store: Arc::default(), task: Mutex::default() }
    }

    pub fn collection(&self) -> &Collection {
        &self.source.collection
    }

    /// The first read starts the watch, so a replica watches only what it uses.
    pub async fn read<T: DeserializeOwned>(&self) -> Result<Vec<T>, ApiFailure> {
        if self.may_watch {
            self.task.lock().get_or_insert_with(|| {
                let (client, source) = (self.api.client.clone(), self.source.clone());
                let sink = CacheSink { store: self.store.clone(), listed: Objects::new() };
                self.api.worker.spawn(async move { follow(&client, &source, sink).await })
            });
        }
        match self.confirmed() {
            Some(objects) => self.decode(&objects),
            None => self.read_live().await,
        }
    }

    pub async fn read_live<T: DeserializeOwned>(&self) -> Result<Vec<T>, ApiFailure> {
        let (collection, epoch) = (self.collection(), self.store.state.lock().epoch);
        let read = async {
            Ok::<Vec<Box<RawValue>>, _>(match &self.source.name {
                Some(name) => Vec::from_iter(found(self.api.get(collection.get(name)).await)?),
                None => self.api.list(collection.clone(), ListParams::default()).await?,
            })
        };
        let live = bounded(&self.read_action(), read).await?.iter().map(|json| entry(json.get())).collect();
        self.store.state.lock().compare(&live, epoch);
        self.decode(&live)
    }

    /// However the write ends, and even if its caller gives up, the next read is live.
    pub async fn write(&self, request: HttpRequest) -> Result<Vec<u8>, ApiFailure> {
        struct InvalidateOnDrop<'a>(&'a Cache);
        impl Drop for InvalidateOnDrop<'_> {
            fn drop(&mut self) {
                self.0.invalidate();
            }
        }
        let _guard = InvalidateOnDrop(self);
        bounded(&request.action.clone(), self.api.write(request)).await
    }

    pub fn invalidate(&self) {
        self.store.state.lock().invalidate();
    }

    pub fn is_confirmed_empty(&self) -> bool {
        self.confirmed().is_some_and(|objects| objects.is_empty())
    }

    /// The next [`Self::read`] starts it again.
    pub fn stop_watching(&self) {
        *self.task.lock() = None;
        let mut state = self.store.state.lock();
        state.is_open = false;
        state.invalidate();
    }

    /// Wakes its holder at each event of the watch.
    pub fn changes(&self) -> watch::Receiver<()> {
        self.store.changes.subscribe()
    }

    fn confirmed(&self) -> Option<Objects> {
        let state = self.store.state.lock();
        state.is_confirmed.then(|| state.objects.clone())
    }

    fn decode<T: DeserializeOwned>(&self, objects: &Objects) -> Result<Vec<T>, ApiFailure> {
        let decoded = objects.values().map(|(_, json)| serde_json::from_str(json));
        decoded.collect::<Result<_, _>>().map_err(|_| ApiFailure::malformed(&self.read_action()))
    }

    fn read_action(&self) -> String {
        self.collection().action(if self.source.name.is_some() { "get" } else { "list" })
    }
}

/// The commands and the webhooks' loops call a cache directly, and have no `Env` to time their calls.
async fn bounded<T>(action: &str, call: impl Future<Output = Result<T, ApiFailure>>) -> Result<T, ApiFailure> {
    timeout(CALL_TIMEOUT, call).await.unwrap_or_else(|_| Err(ApiFailure::new(ErrorKind::Timeout, action, "")))
}

struct CacheSink {
    store: Arc<Store>,
    listed: Objects,
}

impl Sink for CacheSink {
    fn list_begins(&mut self) {
        self.listed.clear();
    }

    fn listed(&mut self, json: &str) {
        self.listed.extend([entry(json)]);
    }

    async fn list_done(&mut self) {
        self.store.state.lock().objects = std::mem::take(&mut self.listed);
    }

    async fn changed(&mut self, json: &str, is_deleted: bool) -> String {
        let (name, (version, json)) = entry(json);
        let objects = &mut self.store.state.lock().objects;
        if is_deleted {
            objects.remove(&name);
        } else {
            objects.insert(name, (version.clone(), json));
        }
        self.store.changes.send_replace(());
        version
    }

    fn liveness(&mut self, liveness: Liveness) {
        let mut state = self.store.state.lock();
        match liveness {
            Liveness::Opened => state.is_open = true,
            Liveness::Alive => {}
            Liveness::Interrupted => {
                state.is_open = false;
                state.invalidate();
            }
        }
    }
}

#[cfg(test)]
mod tests;
