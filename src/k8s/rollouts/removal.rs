//! The writes that `rollout release-all` needs beyond the ports.

use jiff::Timestamp;
use k8s_openapi::api::core::v1::Node;
use kube::core::params::ListParams;
use nodeward_core::{api::RELEASE_ANNOTATION, ports::PortResult, time::whole_seconds};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{Phase, RELEASED_ALL_ANNOTATION, RolloutObjects};
use crate::k8s::{client::found, list, request::Collection};

#[derive(Deserialize)]
struct Annotated {
    metadata: Metadata,
}

#[derive(Deserialize)]
struct Metadata {
    name: String,
    #[serde(default)]
    annotations: Map<String, Value>,
}

impl RolloutObjects {
    /// Empties a webhook configuration, and stops a running controller from filling it. False if there is none.
    pub async fn remove_entries(&self, phase: Phase, now: Timestamp) -> PortResult<bool> {
        let patch =
            json!({"metadata": {"annotations": {RELEASED_ALL_ANNOTATION: whole_seconds(now)}}, "webhooks": null});
        Ok(found(self.patch_configuration(phase, &patch).await)?.is_some())
    }

    /// Karpenter copies a claim's annotations to its node as that registers. Returns how many had a release.
    pub async fn clean_nodes(&self) -> PortResult<usize> {
        let (nodes, mut released) = (Collection::builtin::<Node>(None), Vec::new());
        let note = |Annotated { metadata }| {
            released.extend(metadata.annotations.contains_key(RELEASE_ANNOTATION).then_some(metadata.name));
        };
        list::for_each_as(&self.api.client, &nodes, ListParams::default(), note).await?;
        let patch = json!({"metadata": {"annotations": {RELEASE_ANNOTATION: null}}});
        for name in &released {
            found(self.api.write(nodes.patch(name, &patch)).await)?;
        }
        Ok(released.len())
    }
}
