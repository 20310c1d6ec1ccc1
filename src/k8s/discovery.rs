//! Which of Karpenter's kinds the cluster serves, and in which version.
//!
//! Every signed-in client may read the discovery documents, so this needs no access to CRDs, and it
//! never asks for a version that the group does not list.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use k8s_openapi::apimachinery::pkg::{
    apis::meta::v1::{APIGroup, APIResourceList},
    version::Info,
};
use kube::core::params::ListParams;
use nodeward_core::{
    model::{Kind, KubernetesVersion, Resource},
    ports::ErrorKind,
};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use tokio::time::Instant;

use super::{
    client::Client,
    failure::ApiFailure,
    request::{Collection, HttpRequest},
};

/// How long the served kinds and the version are believed while no watch is interrupted.
pub const REFRESH_INTERVAL: Duration = Duration::from_mins(15);

/// Clones share the latest answers.
#[derive(Clone)]
pub struct Discovery {
    client: Client,
    known: Arc<Mutex<Vec<Resource>>>,
    version: Arc<Mutex<Option<(KubernetesVersion, Instant)>>>,
}

impl Discovery {
    pub fn new(client: Client) -> Self {
        Self { client, known: Arc::default(), version: Arc::default() }
    }

    /// Each kind that is served now, once, in its newest version.
    pub async fn served(&self) -> Result<Vec<Resource>, ApiFailure> {
        let earlier = self.known.lock().clone();
        let served = served(&self.client, &earlier).await?;
        self.known.lock().clone_from(&served);
        Ok(served)
    }

    pub async fn version(&self) -> Result<KubernetesVersion, ApiFailure> {
        let cached = *self.version.lock();
        if let Some((version, _)) = cached.filter(|(_, read)| read.elapsed() < REFRESH_INTERVAL) {
            return Ok(version);
        }
        let version = version(&self.client).await?;
        *self.version.lock() = Some((version, Instant::now()));
        Ok(version)
    }

    /// An API server cannot be upgraded without ending the watches that it serves.
    pub fn forget_version(&self) {
        *self.version.lock() = None;
    }
}

pub async fn version(client: &Client) -> Result<KubernetesVersion, ApiFailure> {
    let request = HttpRequest::document("get version", "/version");
    let info: Info = client.read(&request).await?.json().await?;
    let version = format!("{}.{}", info.major, info.minor).parse().or_else(|_| info.git_version.parse());
    version.map_err(|problem: String| ApiFailure::new(ErrorKind::Unavailable, &request.action, problem))
}

async fn served(client: &Client, known: &[Resource]) -> Result<Vec<Resource>, ApiFailure> {
    let mut offered = documented(client).await?;
    // A server that has just started serves objects before it has written its documents.
    for &resource in known {
        let is_covered = offered.iter().any(|other| other.kind == resource.kind && other.api <= resource.api);
        if !is_covered {
            let probe = Collection::of(resource).list(&ListParams::default().limit(1));
            offered.extend(unless_absent(client.read(&probe).await)?.map(|_| resource));
        }
    }
    let newest = |kind| offered.iter().copied().filter(|resource| resource.kind == kind).min();
    Ok(Kind::ALL.into_iter().filter_map(newest).collect())
}

async fn documented(client: &Client) -> Result<Vec<Resource>, ApiFailure> {
    let mut offered = Vec::new();
    for group in BTreeSet::from(Kind::ALL.map(Kind::group)) {
        let versions = document::<APIGroup>(client, group).await?.map(|group| group.versions);
        for version in versions.unwrap_or_default() {
            let api_version = version.group_version;
            if Resource::ALL.iter().any(|resource| resource.api_version() == api_version) {
                let listed = document::<APIResourceList>(client, &api_version).await?.map(|list| list.resources);
                let whole_objects = listed.iter().flatten().filter(|entry| !entry.name.contains('/'));
                offered.extend(whole_objects.filter_map(|entry| Resource::find(&api_version, &entry.kind)));
            }
        }
    }
    Ok(offered)
}

async fn document<T: DeserializeOwned>(client: &Client, name: &str) -> Result<Option<T>, ApiFailure> {
    let request = HttpRequest::document(format!("discover {name}"), &format!("/apis/{name}"));
    match unless_absent(client.read(&request).await)? {
        Some(response) => response.json().await.map(Some),
        None => Ok(None),
    }
}

/// Only the server's own "not found" means that something is not served.
fn unless_absent<T>(answer: Result<T, ApiFailure>) -> Result<Option<T>, ApiFailure> {
    match answer {
        Err(failure) if failure.code == Some(404) => Ok(None),
        answer => answer.map(Some),
    }
}

#[cfg(test)]
pub mod tests {
    use nodeward_core::model::Api;
    use serde_json::json;

    use super::*;
    use crate::k8s::client::tests::{scripted, status};

    pub const CLAIMS: Resource = Resource::new(Kind::NodeClaim, Api::V1);
    const OLD_CLAIMS: Resource = Resource::new(Kind::NodeClaim, Api::V1Beta1);
    const MACHINES: Resource = Resource::new(Kind::Machine, Api::V1Alpha);

    /// What a server with these resources answers to a discovery request.
    pub fn documents(resources: &[Resource], line: &str) -> (http::StatusCode, String) {
        let name = line.trim_start_matches("GET /apis/");
        let in_group = resources.iter().filter(|resource| resource.kind.group() == name);
        let versions: Vec<_> =
            in_group.map(|it| json!({"groupVersion": it.api_version(), "version": it.version()})).collect();
        let in_version = resources.iter().filter(|resource| resource.api_version() == name);
        let entries: Vec<_> = in_version.map(|it| json!({"name": it.kind.plural(), "kind": it.kind.name()})).collect();
        let code = if versions.is_empty() && entries.is_empty() { 404 } else { 200 };
        status(code, &json!({"versions": versions, "resources": entries}).to_string())
    }

    #[tokio::test]
    async fn a_kind_in_two_versions_is_served_once_in_the_newer() {
        let (client, _) = scripted(|line, _| documents(&[OLD_CLAIMS, MACHINES, CLAIMS], line));
        assert_eq!(served(&client, &[OLD_CLAIMS]).await.unwrap(), [CLAIMS, MACHINES]);
    }

    #[tokio::test]
    async fn old_versions_are_not_asked_for_unless_they_are_listed() {
        let (client, received) = scripted(|line, _| documents(&[CLAIMS], line));
        assert_eq!(served(&client, &[CLAIMS]).await.unwrap(), [CLAIMS]);
        let expected = ["GET /apis/karpenter.k8s.aws", "GET /apis/karpenter.sh", "GET /apis/karpenter.sh/v1"];
        assert_eq!(*received.lock().unwrap(), expected);
    }

    #[tokio::test]
    async fn a_failure_is_not_an_absence() {
        let (client, _) =
            scripted(|line, _| if line.ends_with("/v1") { status(503, "") } else { documents(&[CLAIMS], line) });
        assert!(served(&client, &[]).await.is_err());
    }

    #[tokio::test]
    async fn a_known_kind_goes_only_when_its_objects_are_no_longer_served() {
        let (client, _) = scripted(|line, _| status(if line.contains("nodeclaims") { 200 } else { 404 }, ""));
        assert_eq!(served(&client, &[CLAIMS, MACHINES]).await.unwrap(), [CLAIMS]);
    }
}
