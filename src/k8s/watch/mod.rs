//! Lists and watches every served kind, for as long as anyone listens.
//!
//! kube's watcher holds a whole answer in memory, and this holds one object. Over a list and a relist of
//! 10,000 claims of 9.6 kB from a mock server, decoded to the same slim type, peak memory grew by 23 MiB
//! here. With kube's it grew by 32 MiB in its default pages of 500, and by 193 MiB in one answer, which is
//! how a server's cache gives a list. Pages of 100 brought it to 19 MiB, for 100 live reads in each list.

mod health;

use std::{collections::BTreeMap, pin::pin, sync::Arc, time::Duration};

use futures::{
    StreamExt as _,
    future::{AbortHandle, abortable},
    stream,
    stream::FuturesUnordered,
};
use kube::core::params::{ListParams, WatchParams};
use nodeward_core::{
    backoff::Backoff,
    codec,
    model::{Resource, Role},
    ports::Observed,
};
use serde::Deserialize;
use serde_json::{Value, value::RawValue};
use tokio::{
    sync::{Notify, mpsc},
    time::{Instant, sleep, timeout},
};

pub use self::health::{Silences, WatchHealth};
use super::{
    client::Client,
    discovery::Discovery,
    failure::ApiFailure,
    list,
    request::{Collection, Request},
};

const ANY_VERSION: &str = "0";
const DISCOVERY_INTERVAL: Duration = Duration::from_secs(10);
/// A watch is renewed this often, so that a dead connection shows as silence soon.
const WATCH_SECONDS: u32 = 60;
/// After one that broke: a load balancer may cut an idle connection before a quiet watch can end.
const SHORT_WATCH_SECONDS: u32 = 15;
/// A watch that lasted this long was healthy, however it ended.
const HEALTHY_AFTER: Duration = Duration::from_secs(10);
const RETRY: Backoff = Backoff { first: Duration::from_millis(250), longest: Duration::from_secs(8) };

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

pub struct Watch {
    client: Client,
    discovery: Discovery,
    /// Bounded: while the listener is behind, nothing is read, and the server holds the rest.
    listener: mpsc::Sender<Observed>,
    tap: Option<Tap>,
    health: WatchHealth,
    /// A kind has gone missing, so discovery need not wait for its turn.
    rediscover: Notify,
}

/// Where the watch of one kind stands.
#[derive(Debug)]
enum Position {
    /// Everything up to this `resourceVersion` has been sent.
    At(String),
    /// It needs a list, and one that is not older than this version will do.
    Behind(String),
    /// It needs a live list.
    Lost,
}

impl Position {
    fn fall_behind(&mut self) {
        if let Self::At(version) = self {
            *self = Self::Behind(std::mem::take(version));
        }
    }
}

#[derive(Deserialize)]
struct WatchEvent<'a> {
    r#type: &'a str,
    #[serde(borrow)]
    object: &'a RawValue,
}

impl Watch {
    pub fn new(
        client: Client,
        discovery: Discovery,
        listener: mpsc::Sender<Observed>,
        tap: Option<Tap>,
        health: WatchHealth,
    ) -> Self {
        Self { client, discovery, listener, tap, health, rediscover: Notify::new() }
    }

    /// Never ends.
    pub async fn run(self) {
        let this = &self;
        let mut changes = pin!(stream::unfold(None, |last| async move {
            let served = this.next_change(last).await;
            Some((served.clone(), Some(served)))
        }));
        let mut watches = FuturesUnordered::new();
        let mut handles = BTreeMap::<Resource, AbortHandle>::new();
        loop {
            let served = tokio::select! {
                Some(served) = changes.next() => served,
                Some(_aborted) = watches.next() => continue,
            };
            handles.extract_if(.., |resource, _| !served.contains(resource)).for_each(|(_, handle)| handle.abort());
            for &resource in &served {
                handles.entry(resource).or_insert_with(|| {
                    let (watch, handle) = abortable(self.follow(resource));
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
        let mut failures = 0;
        loop {
            if last.is_some() {
                let _ = timeout(DISCOVERY_INTERVAL, self.rediscover.notified()).await;
            }
            match self.discovery.served().await {
                Ok(served) if last.as_ref() != Some(&served) => return served,
                Ok(_) => failures = 0,
                Err(error) => {
                    tracing::warn!(%error, "cannot tell which kinds are served; trying again");
                    sleep(RETRY.after(failures)).await;
                    failures = failures.saturating_add(1);
                }
            }
        }
    }

    async fn follow(&self, resource: Resource) {
        let mut position = Position::Behind(ANY_VERSION.to_owned());
        let (mut failures, mut seconds) = (0, WATCH_SECONDS);
        loop {
            let outcome = if let Position::At(version) = &position {
                let request = Collection::of(resource).watch(&WatchParams::default().timeout(seconds), version);
                let started = Instant::now();
                let outcome = self.watch(resource, &request, &mut position).await;
                seconds = if outcome.is_ok() { WATCH_SECONDS } else { SHORT_WATCH_SECONDS };
                if started.elapsed() >= HEALTHY_AFTER {
                    failures = 0;
                    // In a quiet cluster, the server's ending it is a watch's only sign of life.
                    if outcome.is_ok() {
                        self.health.beat(resource.kind);
                        continue;
                    }
                }
                outcome
            } else {
                match self.relist(resource, &position).await {
                    Ok(version) => {
                        position = Position::At(version);
                        continue;
                    }
                    Err(failure) => {
                        // The cache will never reach our version, as after etcd was restored.
                        if matches!(failure.code, Some(410 | 504)) {
                            position = Position::Lost;
                        }
                        Err(failure)
                    }
                }
            };
            match outcome {
                Ok(()) => {}
                Err(failure) if failure.code == Some(404) => self.rediscover.notify_one(),
                Err(failure) if failure.code == Some(410) => tracing::info!(kind = %resource.kind, "the watch expired"),
                Err(error) => tracing::warn!(%error, "cannot watch; trying again"),
            }
            sleep(RETRY.after(failures)).await;
            failures = failures.saturating_add(1);
        }
    }

    async fn relist(&self, resource: Resource, position: &Position) -> Result<String, ApiFailure> {
        self.show(Seen::RelistBegun(resource));
        let collection = Collection::of(resource);
        let mut objects = Vec::new();
        let keep = |json: &str| {
            self.show(Seen::Listed(resource, json));
            objects.push(codec::decode(resource, json));
        };
        let version = match position {
            // A stale claim is harmless, as each write names its version. A stale class could condemn
            // new claims, and classes are few.
            Position::Behind(version) if resource.kind.role() == Role::Claim => {
                list::for_each_cached(&self.client, &collection, version, keep).await?
            }
            _ => list::for_each(&self.client, &collection, ListParams::default(), keep).await?,
        };
        tracing::debug!(kind = %resource.kind, objects = objects.len(), "listed");
        self.show(Seen::RelistDone(resource));
        self.send(Observed::Relisted(resource.kind, objects)).await;
        self.health.beat(resource.kind);
        Ok(version)
    }

    /// Follows one watch to its end, and moves `position` along.
    async fn watch(&self, resource: Resource, request: &Request, position: &mut Position) -> Result<(), ApiFailure> {
        let mut response = self.client.send(request).await.inspect_err(|failure| {
            // The version is too old or too new, or the CRD may be another by the time it is back.
            if matches!(failure.code, Some(404 | 410 | 504)) {
                position.fall_behind();
            }
        })?;
        let mut line = Vec::new();
        while let Some(chunk) = response.chunk().await? {
            for piece in chunk.as_ref().split_inclusive(|byte| *byte == b'\n') {
                line.extend_from_slice(piece);
                if line.ends_with(b"\n") {
                    let version = self.deliver(resource, &request.action, &line).await;
                    *position = Position::At(version.inspect_err(|_| position.fall_behind())?);
                    self.health.beat(resource.kind);
                    line.clear();
                }
            }
        }
        Ok(())
    }

    /// Passes one event on, and returns its `resourceVersion`.
    async fn deliver(&self, resource: Resource, action: &str, line: &[u8]) -> Result<String, ApiFailure> {
        let garbled = || ApiFailure::garbled(action);
        let event: WatchEvent = serde_json::from_slice(line).map_err(|_| garbled())?;
        let json = event.object.get();
        let version = match event.r#type {
            "ADDED" | "MODIFIED" | "DELETED" => {
                let object = codec::decode(resource, json);
                let version = object.meta().resource_version.to_string();
                if event.r#type == "DELETED" {
                    self.show(Seen::Deleted(resource, json));
                    self.send(Observed::Deleted(object.meta().key.clone())).await;
                } else {
                    self.show(Seen::Applied(resource, json));
                    self.send(Observed::Applied(object)).await;
                }
                version
            }
            "BOOKMARK" => {
                let bookmark: Value = serde_json::from_str(json).unwrap_or_default();
                bookmark["metadata"]["resourceVersion"].as_str().unwrap_or_default().to_owned()
            }
            "ERROR" => return Err(ApiFailure::refused(action, &serde_json::from_str(json).map_err(|_| garbled())?)),
            _ => return Err(garbled()),
        };
        // A watch from no version would start afresh, and miss deletions.
        if version.is_empty() { Err(garbled()) } else { Ok(version) }
    }

    fn show(&self, seen: Seen<'_>) {
        if let Some(tap) = &self.tap {
            tap(seen);
        }
    }

    async fn send(&self, observed: Observed) {
        // Whoever drops the receiver drops this task with it.
        let _ = self.listener.send(observed).await;
    }
}

#[cfg(test)]
mod tests;
