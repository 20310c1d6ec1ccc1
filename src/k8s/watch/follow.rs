//! Lists one collection and then watches it, recovering from every error.
//!
//! kube's watcher holds a whole answer in memory, and this holds one object. Over a list and a relist of
//! 10,000 claims of 9.6 kB from a mock server, decoded to the same slim type, peak memory grew by 23 MiB
//! here. With kube's it grew by 32 MiB in its default pages of 500, and by 193 MiB in one answer, which is
//! how a server's cache gives a list. Pages of 100 brought it to 19 MiB, for 100 live reads in each list.

use std::time::Duration;

use kube::core::params::{ListParams, WatchParams};
use nodeward_core::{backoff::Backoff, ports::ErrorKind};
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::time::{Instant, sleep};

use crate::k8s::{
    client::Client,
    failure::ApiFailure,
    list,
    request::{Collection, HttpRequest, named},
};

const ANY_VERSION: &str = "0";
/// A watch is renewed this often, so that a dead connection soon shows as silence.
const WATCH_SECONDS: u32 = 60;
/// Used after a watch broke: a load balancer may cut an idle connection before a quiet watch can end.
const SHORT_WATCH_SECONDS: u32 = 15;
/// A watch that lasted this long was healthy, however it ended.
const HEALTHY_AFTER: Duration = Duration::from_secs(10);
pub const RETRY: Backoff = Backoff { first: Duration::from_millis(250), longest: Duration::from_secs(8) };
/// An API server that is starting denies requests for a moment. This many denials in a row come from RBAC.
const LASTING_DENIAL: u32 = 4;
/// The wait after RBAC has denied a watch that nodeward can do without.
const DENIED_RETRY: Duration = Duration::from_secs(30);

/// What to watch.
#[derive(Clone)]
pub struct Source {
    pub collection: Collection,
    /// `None` for every object.
    pub name: Option<String>,
    /// Whether a list may come from the API server's cache, which is faster and may lag.
    pub may_list_stale: bool,
    /// Whether nodeward polls while this watch fails, so that a denial is only worth one warning.
    pub is_optional: bool,
}

impl Source {
    pub fn optional(collection: Collection, name: Option<String>) -> Self {
        Self { collection, name, may_list_stale: false, is_optional: true }
    }

    fn list_params(&self) -> ListParams {
        self.name.as_deref().map(named).unwrap_or_default()
    }
}

/// How a watch is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Liveness {
    /// The server has accepted the watch.
    Opened,
    /// A list or an event has arrived, or the server has ended a healthy watch.
    Alive,
    /// A list or watch failed, or a watch ended early. The server does that when it stops, or when a CRD changes.
    Interrupted,
}

/// Takes what a watch finds. Nothing more is read from the server until a method returns.
pub trait Sink {
    /// A list that fails never gets its [`Self::list_done`].
    fn list_begins(&mut self);
    fn listed(&mut self, json: &str);
    async fn list_done(&mut self);
    /// Returns the object's `resourceVersion`.
    async fn changed(&mut self, json: &str, is_deleted: bool) -> String;
    fn liveness(&mut self, liveness: Liveness);
}

/// Where the watch stands.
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

/// Never ends.
pub async fn follow(client: &Client, source: &Source, mut sink: impl Sink) {
    let mut position = Position::Behind(ANY_VERSION.to_owned());
    let (mut failures, mut denials, mut seconds) = (0, 0_u32, WATCH_SECONDS);
    loop {
        let outcome = if let Position::At(version) = &position {
            let params = WatchParams { field_selector: source.list_params().field_selector, ..WatchParams::default() };
            let request = source.collection.watch(&params.timeout(seconds), version);
            let started = Instant::now();
            let outcome = watch(client, &request, &mut position, &mut sink).await;
            if outcome.is_err() || started.elapsed().as_secs() + 1 < seconds.into() {
                sink.liveness(Liveness::Interrupted);
                // After etcd is restored from a backup, the server accepts a watch from our version, which is now in
                // the future, and sends nothing. These lists are small, so take the version from a new one.
                if source.is_optional {
                    position = Position::Lost;
                }
            }
            seconds = if outcome.is_ok() { WATCH_SECONDS } else { SHORT_WATCH_SECONDS };
            if started.elapsed() >= HEALTHY_AFTER {
                (failures, denials) = (0, 0);
                // In a quiet cluster, the server's ending it is a watch's only sign of life.
                if outcome.is_ok() {
                    sink.liveness(Liveness::Alive);
                    continue;
                }
            }
            outcome
        } else {
            match relist(client, source, &position, &mut sink).await {
                Ok(version) => {
                    position = Position::At(version);
                    continue;
                }
                Err(failure) => {
                    // The server's cache will never reach our version, as after etcd was restored.
                    if matches!(failure.code, Some(410 | 504)) {
                        position = Position::Lost;
                    }
                    sink.liveness(Liveness::Interrupted);
                    Err(failure)
                }
            }
        };
        let mut wait = RETRY.after(failures);
        match outcome {
            // Whoever reads the kind finds that its CRD has gone.
            Ok(()) | Err(ApiFailure { code: Some(404), .. }) => {}
            Err(ApiFailure { code: Some(410), error, .. }) => {
                tracing::info!(action = error.action, "the watch expired");
            }
            Err(error) if source.is_optional && error.error.kind == ErrorKind::Denied => {
                denials = denials.saturating_add(1);
                if denials == LASTING_DENIAL {
                    let (needs, name) = (source.collection.action("list and watch"), source.name.as_deref());
                    tracing::warn!(%error, name, "polling until RBAC allows nodeward to {needs}");
                }
                if denials >= LASTING_DENIAL {
                    wait = DENIED_RETRY;
                }
            }
            Err(error) => tracing::warn!(%error, "cannot watch; trying again"),
        }
        sleep(wait).await;
        failures = failures.saturating_add(1);
    }
}

/// Returns the list's `resourceVersion`.
async fn relist(
    client: &Client,
    source: &Source,
    position: &Position,
    sink: &mut impl Sink,
) -> Result<String, ApiFailure> {
    sink.list_begins();
    let each = |json: &str| sink.listed(json);
    let version = match position {
        Position::Behind(version) if source.may_list_stale => {
            list::for_each_cached(client, &source.collection, version, each).await?
        }
        _ => list::for_each(client, &source.collection, source.list_params(), each).await?,
    };
    sink.list_done().await;
    sink.liveness(Liveness::Alive);
    Ok(version)
}

/// Follows one watch to its end, and moves `position` along.
async fn watch(
    client: &Client,
    request: &HttpRequest,
    position: &mut Position,
    sink: &mut impl Sink,
) -> Result<(), ApiFailure> {
    let mut response = client.send(request).await.inspect_err(|failure| {
        // The version is too old or too new, or the CRD may be another by the time it is back.
        if matches!(failure.code, Some(404 | 410 | 504)) {
            position.fall_behind();
        }
    })?;
    sink.liveness(Liveness::Opened);
    let mut line = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        for piece in chunk.as_ref().split_inclusive(|byte| *byte == b'\n') {
            line.extend_from_slice(piece);
            if line.ends_with(b"\n") {
                let version = deliver(&request.action, &line, sink).await;
                *position = Position::At(version.inspect_err(|_| position.fall_behind())?);
                sink.liveness(Liveness::Alive);
                line.clear();
            }
        }
    }
    Ok(())
}

/// Passes one event on, and returns its `resourceVersion`.
async fn deliver(action: &str, line: &[u8], sink: &mut impl Sink) -> Result<String, ApiFailure> {
    let malformed = || ApiFailure::malformed(action);
    let event: WatchEvent = serde_json::from_slice(line).map_err(|_| malformed())?;
    let json = event.object.get();
    let version = match event.r#type {
        "ADDED" | "MODIFIED" | "DELETED" => sink.changed(json, event.r#type == "DELETED").await,
        "BOOKMARK" => Metadata::of(json).resource_version,
        "ERROR" => return Err(ApiFailure::refused(action, &serde_json::from_str(json).map_err(|_| malformed())?)),
        _ => return Err(malformed()),
    };
    // A watch from no version would start afresh, and miss deletions.
    if version.is_empty() { Err(malformed()) } else { Ok(version) }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Metadata {
    pub name: String,
    pub resource_version: String,
}

impl Metadata {
    /// Empty if the object has none.
    pub fn of(json: &str) -> Self {
        #[derive(Deserialize)]
        struct Object {
            metadata: Metadata,
        }
        serde_json::from_str::<Object>(json).map(|object| object.metadata).unwrap_or_default()
    }
}
