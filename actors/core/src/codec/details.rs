//! Reads the [`Details`] of a class, claim or pool.

use jiff::Timestamp;
use serde::{Deserialize, de::IgnoredAny};

use super::wire::ClaimCondition;
use crate::model::{Details, Labels, READY, wire::null_as_default};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Wire {
    metadata: Metadata,
    spec: GracePeriod,
    #[serde(deserialize_with = "null_as_default")]
    status: Conditions,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Metadata {
    #[serde(deserialize_with = "null_as_default")]
    labels: Labels,
    #[serde(deserialize_with = "null_as_default")]
    annotations: Annotations,
    deletion_timestamp: Option<Timestamp>,
    #[serde(deserialize_with = "null_as_default")]
    managed_fields: Vec<Manager>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Manager {
    time: Option<Timestamp>,
    fields_v1: ManagedFields,
}

#[derive(Default, Deserialize)]
struct ManagedFields {
    #[serde(rename = "f:spec", default)]
    spec: ManagedSpec,
}

#[derive(Default, Deserialize)]
struct ManagedSpec {
    #[serde(rename = "f:securityGroupSelectorTerms", alias = "f:securityGroupSelector")]
    groups: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
struct Annotations {
    #[serde(rename = "karpenter.sh/nodepool-hash")]
    hash: Option<String>,
    #[serde(rename = "karpenter.sh/nodepool-hash-version")]
    version: Option<String>,
    #[serde(rename = "karpenter.sh/nodeclaim-termination-timestamp")]
    deadline: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct GracePeriod {
    termination_grace_period: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Conditions {
    #[serde(deserialize_with = "null_as_default")]
    conditions: Vec<ClaimCondition>,
}

/// `None` if the object cannot be read.
pub fn details(json: &str) -> Option<Details> {
    let Wire { metadata, spec, status } = serde_json::from_str(json).ok()?;
    let condition = |name: &str| status.conditions.iter().find(|condition| condition.name == name);
    let if_true = |name: &str| condition(name).filter(|condition| condition.is_true());
    let of_groups = metadata.managed_fields.iter().filter(|manager| manager.fields_v1.spec.groups.is_some());
    Some(Details {
        groups_written: of_groups.filter_map(|manager| manager.time).max(),
        labels: metadata.labels,
        pool_hash: metadata.annotations.hash,
        pool_hash_version: metadata.annotations.version,
        deleting_since: metadata.deletion_timestamp,
        termination_grace_period: spec.termination_grace_period,
        termination_deadline: metadata.annotations.deadline.and_then(|deadline| deadline.parse().ok()),
        instance_terminating: if_true("InstanceTerminating").is_some(),
        disruption_reason: if_true("DisruptionReason").map(|condition| condition.reason.clone()),
        not_ready: condition(READY).filter(|ready| !ready.is_true()).map(|ready| ready.reason.clone()),
    })
}
