//! The process's one watch of each of Karpenter's kinds, in whichever version is served.

use std::{collections::BTreeMap, pin::pin, sync::Arc, time::Duration};

use futures::{
    StreamExt as _,
    future::{AbortHandle, abortable, join_all},
    stream,
    stream::FuturesUnordered,
};
use nodeward_core::{
    codec,
    model::{Kind, Object, Resource, Role},
    ports::Observed,
};
use parking_lot::Mutex;
use tokio::{
    sync::{Notify, mpsc},
    time::{sleep, timeout},
};

use super::{
    WatchHealth,
    follow::{Liveness, Metadata, RETRY, Sink, Source, follow},
};
use crate::{
    k8s::{
        api::Api,
        client::Client,
        discovery::{Discovery, REFRESH_INTERVAL},
        request::Collection,
    },
    worker::Task,
};

/// How many decoded events may wait for a listener. While one is behind, the server holds the rest.
const BACKLOG: usize = 256;
/// The discovery documents lag behind a change of a CRD, so they are read again this long after one.
const DISCOVERY_LAG: Duration = Duration::from_secs(10);

/// Sees each object's whole JSON, userData included, on the thread that reads it.
pub type Tap = Arc<dyn Fn(Seen<'_>) + Send + Sync>;

/// Kinds interleave. A list that fails has no `RelistDone`.
#[derive(Clone, Copy, Debug)]
pub enum Seen<'a> {
    Served(&'a [Resource]),
    RelistBegun(Resource),
    Listed(Resource, &'a str),
    RelistDone(Resource),
    Applied(Resource, &'a str),
    Deleted(Resource, &'a str),
}

type Listeners = Vec<mpsc::Sender<Observed>>;

/// Gives every listener the same events, and runs for as long as it has one.
pub struct SharedWatch {
    api: Api,
    discovery: Discovery,
    tap: Option<Tap>,
    pub health: WatchHealth,
    running: Mutex<(Listeners, Option<Task<()>>)>,
}

impl SharedWatch {
    pub fn new(api: Api, discovery: Discovery, tap: Option<Tap>, health: WatchHealth) -> Self {
        Self { api, discovery, tap, health, running: Mutex::default() }
    }

    /// Restarts the watch, because no objects are kept here for a late listener. Earlier listeners see a relist.
    pub fn subscribe(&self) -> mpsc::Receiver<Observed> {
        let (listener, observed) = mpsc::channel(BACKLOG);
        let (listeners, task) = &mut *self.running.lock();
        listeners.retain(|listener| !listener.is_closed());
        listeners.push(listener);
        // Both tasks run on one thread, so the old one sends nothing after the new one has begun.
        *task = None;
        let watch = Watch::new(
            self.api.client.clone(),
            self.discovery.clone(),
            listeners.clone(),
            self.tap.clone(),
            self.health.clone(),
        );
        let fence = self.api.fence.clone();
        *task = Some(self.api.worker.spawn(async move {
            tokio::select! {
                () = watch.run() => {}
                _ = join_all(watch.listeners.iter().map(mpsc::Sender::closed)) => {}
            }
            // A standby needs no watch. A leader does, so its silence goes on counting.
            if !fence.is_open() {
                watch.health.follow(&[]);
            }
        }));
        observed
    }
}

pub(super) struct Watch {
    client: Client,
    discovery: Discovery,
    listeners: Listeners,
    tap: Option<Tap>,
    health: WatchHealth,
    /// Something suggests that other kinds or versions are served now.
    rediscover: Notify,
}

impl Watch {
    pub fn new(
        client: Client,
        discovery: Discovery,
        listeners: Listeners,
        tap: Option<Tap>,
        health: WatchHealth,
    ) -> Self {
        Self { client, discovery, listeners, tap, health, rediscover: Notify::new() }
    }

    /// Never ends.
    pub async fn run(&self) {
        let mut changes = pin!(stream::unfold(None, |last| async move {
            let served = self.next_change(last).await;
            Some((served.clone(), Some(served)))
        }));
        let mut watches = FuturesUnordered::new();
        let mut handles = BTreeMap::<(Kind, Option<Resource>), AbortHandle>::new();
        loop {
            let served = tokio::select! {
                Some(served) = changes.next() => served,
                Some(_aborted) = watches.next() => continue,
            };
            let wanted = Kind::ALL.map(|kind| (kind, served.iter().copied().find(|resource| resource.kind == kind)));
            handles.extract_if(.., |target, _| !wanted.contains(target)).for_each(|(_, handle)| handle.abort());
            for (kind, resource) in wanted {
                handles.entry((kind, resource)).or_insert_with(|| {
                    let (watch, handle) = abortable(self.follow_kind(kind, resource));
                    watches.push(watch);
                    handle
                });
            }
            let kinds: Vec<String> = served.iter().map(|it| format!("{}/{}", it.kind, it.version())).collect();
            tracing::info!(kinds = kinds.join(", "), "watching");
            self.health.follow(&served);
            self.show(Seen::Served(&served));
            self.send(Observed::Served(served)).await;
        }
    }

    async fn next_change(&self, last: Option<Vec<Resource>>) -> Vec<Resource> {
        let (mut failures, mut may_lag) = (0, true);
        loop {
            if last.is_some() {
                let wait = if may_lag { DISCOVERY_LAG } else { REFRESH_INTERVAL };
                may_lag = timeout(wait, self.rediscover.notified()).await.is_ok();
            }
            match self.discovery.served().await {
                Ok(served) if last.as_ref() != Some(&served) => return served,
                Ok(_) => failures = 0,
                Err(error) => {
                    tracing::warn!(%error, "cannot tell which kinds are served; trying again");
                    sleep(RETRY.after(failures)).await;
                    (failures, may_lag) = (failures.saturating_add(1), true);
                }
            }
        }
    }

    /// Watches the kind's objects if it is served, and otherwise waits for its CRD.
    async fn follow_kind(&self, kind: Kind, served: Option<Resource>) {
        let Some(resource) = served else {
            let crd = Source::optional(Collection::crds(), Some(format!("{}.{}", kind.plural(), kind.group())));
            return follow(&self.client, &crd, CrdSink(&self.rediscover)).await;
        };
        // A stale claim is harmless, as each write names its version. A stale class could make new claims look
        // drifted, and classes are few.
        let may_list_stale = kind.role() == Role::Claim;
        let source = Source { collection: Collection::of(resource), name: None, may_list_stale, is_optional: false };
        follow(&self.client, &source, KindSink { watch: self, resource, listed: Vec::new() }).await;
    }

    fn show(&self, seen: Seen<'_>) {
        if let Some(tap) = &self.tap {
            tap(seen);
        }
    }

    async fn send(&self, observed: Observed) {
        for listener in &self.listeners {
            // A listener that has gone needs nothing.
            let _ = listener.send(observed.clone()).await;
        }
    }
}

struct KindSink<'a> {
    watch: &'a Watch,
    resource: Resource,
    listed: Vec<Object>,
}

impl Sink for KindSink<'_> {
    fn list_begins(&mut self) {
        self.watch.show(Seen::RelistBegun(self.resource));
        self.listed = Vec::new();
    }

    fn listed(&mut self, json: &str) {
        self.watch.show(Seen::Listed(self.resource, json));
        self.listed.push(codec::decode(self.resource, json));
    }

    async fn list_done(&mut self) {
        tracing::debug!(kind = %self.resource.kind, objects = self.listed.len(), "listed");
        self.watch.show(Seen::RelistDone(self.resource));
        self.watch.send(Observed::Relisted(self.resource.kind, std::mem::take(&mut self.listed))).await;
    }

    async fn changed(&mut self, json: &str, is_deleted: bool) -> String {
        let object = codec::decode(self.resource, json);
        let version = object.meta().resource_version.to_string();
        if is_deleted {
            self.watch.show(Seen::Deleted(self.resource, json));
            self.watch.send(Observed::Deleted(object.meta().key.clone())).await;
        } else {
            self.watch.show(Seen::Applied(self.resource, json));
            self.watch.send(Observed::Applied(object)).await;
        }
        version
    }

    fn liveness(&mut self, liveness: Liveness) {
        match liveness {
            Liveness::Opened => {}
            Liveness::Alive => self.watch.health.beat(self.resource.kind),
            Liveness::Interrupted => {
                self.watch.discovery.forget_version();
                self.watch.rediscover.notify_one();
            }
        }
    }
}

/// Asks for discovery when a CRD appears or changes. While this watch fails, each retry asks too, which is a poll.
struct CrdSink<'a>(&'a Notify);

impl Sink for CrdSink<'_> {
    fn list_begins(&mut self) {}

    fn listed(&mut self, _: &str) {
        self.0.notify_one();
    }

    async fn list_done(&mut self) {}

    async fn changed(&mut self, json: &str, _: bool) -> String {
        self.0.notify_one();
        Metadata::of(json).resource_version
    }

    fn liveness(&mut self, liveness: Liveness) {
        if liveness == Liveness::Interrupted {
            self.0.notify_one();
        }
    }
}
