//! The port through which the Kubernetes API server is watched, read and changed.

use std::{collections::BTreeSet, time::Duration};

use async_trait::async_trait;
use futures::stream::LocalBoxStream;
use jiff::Timestamp;
use serde_json::Value;

use super::{PortResult, Request, Response};
use crate::{
    api,
    api::NodeRollout,
    model::{Key, Kind, Meta, Object, Resource, Uid},
};

#[async_trait(?Send)]
pub trait Cluster {
    /// Follows Karpenter's kinds from a fresh list. The stream opens with [`Observed::Served`], recovers from errors
    /// by itself, and never ends.
    fn watch(&self) -> LocalBoxStream<'static, Observed>;

    /// How long the watch has gone without a sign of life.
    fn watch_silence(&self) -> Duration;

    /// Callers use the typed methods of [`super::ClusterExt`]. An error does not prove that a write did not happen.
    async fn send(&self, request: Request<'_>) -> PortResult<Response>;

    /// Sends an Event in the background, or drops it.
    fn publish(&self, event: Event);
}

#[derive(Clone, Debug)]
pub enum Observed {
    /// The resources now being watched, one version of each kind. Sent again when that changes;
    /// a `Relisted` follows for each that is new.
    Served(Vec<Resource>),
    /// Every object of the kind.
    Relisted(Kind, Vec<Object>),
    Applied(Object),
    Deleted(Key),
}

/// Which of the served kinds a watch has listed so far.
#[derive(Debug, Default)]
pub struct ListedKinds {
    /// `None` until the watch has said what is served.
    served: Option<BTreeSet<Kind>>,
    listed: BTreeSet<Kind>,
}

impl ListedKinds {
    /// Returns the kinds that are no longer served. The caller must forget their objects.
    pub fn observe(&mut self, observed: &Observed) -> Vec<Kind> {
        match observed {
            Observed::Served(resources) => {
                let served = self.served.insert(resources.iter().map(|resource| resource.kind).collect());
                return self.listed.extract_if(.., |kind| !served.contains(kind)).collect();
            }
            Observed::Relisted(kind, _) => drop(self.listed.insert(*kind)),
            Observed::Applied(_) | Observed::Deleted(_) => {}
        }
        Vec::new()
    }

    /// Until then, the kinds that are still missing would look as if all their objects had been deleted.
    pub fn is_complete(&self) -> bool {
        self.served.as_ref().is_some_and(|served| served.is_subset(&self.listed))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Patch {
    pub resource: Resource,
    pub name: String,
    /// Sent to the `status` subresource.
    pub status: bool,
    /// An object is a merge patch and an array a JSON patch. Both carry the `resourceVersion`.
    pub body: Value,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lease {
    pub namespace: String,
    pub renewed: Option<Timestamp>,
    /// When its present holder took it.
    pub acquired: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Event {
    pub about: ObjectReference,
    pub warning: bool,
    pub reason: &'static str,
    pub message: String,
}

/// A cluster-scoped object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ObjectReference {
    pub api_version: String,
    pub kind: &'static str,
    pub name: String,
    pub uid: Uid,
}

impl From<&Meta> for ObjectReference {
    fn from(object: &Meta) -> Self {
        let (api_version, kind) = (object.resource().api_version(), object.key.kind.name());
        Self { api_version, kind, name: object.name().to_owned(), uid: object.uid.clone() }
    }
}

impl From<&NodeRollout> for ObjectReference {
    fn from(rollout: &NodeRollout) -> Self {
        let (name, uid) = (rollout.name().to_owned(), rollout.metadata.uid.clone());
        Self { api_version: api::API_VERSION.to_owned(), kind: api::KIND, name, uid }
    }
}
