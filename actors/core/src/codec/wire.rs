//! The fields of each kind that we read, as the API server spells them.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};

use super::{BASIS_ANNOTATION, Dialect};
use crate::{
    api::{LAUNCH_ANNOTATION, PROTECTED_ANNOTATION, RELEASE_ANNOTATION},
    model::{
        ClassStatus, HashAnnotation, Key, Kind, Labels, Meta, READY, Resource, Spec, Uid, interned,
        wire::null_as_default,
    },
};

pub const PROFILE_ANNOTATION: &str = "karpenter.k8s.aws/instance-profile-name";
pub const POOL_HASH_ANNOTATION: &str = "karpenter.sh/nodepool-hash";
pub const POOL_VERSION_ANNOTATION: &str = "karpenter.sh/nodepool-hash-version";
pub const DEADLINE_ANNOTATION: &str = "karpenter.sh/nodeclaim-termination-timestamp";
pub const DO_NOT_DISRUPT_ANNOTATION: &str = "karpenter.sh/do-not-disrupt";
pub const DISRUPTION_REASON: &str = "DisruptionReason";
pub const RESERVATION_LABEL: &str = "karpenter.k8s.aws/capacity-reservation-id";
pub const PLACEMENT_GROUP_LABEL: &str = "karpenter.k8s.aws/placement-group-id";

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct WireMeta {
    pub name: String,
    uid: String,
    resource_version: String,
    generation: i64,
    creation_timestamp: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deletion_timestamp: Option<Timestamp>,
    #[serde(skip_serializing_if = "Vec::is_empty", deserialize_with = "null_as_default")]
    pub finalizers: Vec<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty", deserialize_with = "null_as_default")]
    labels: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty", deserialize_with = "null_as_default")]
    annotations: BTreeMap<String, String>,
    /// Left out of snapshots and recordings: only the history recorder reads it.
    #[serde(skip_serializing, deserialize_with = "null_as_default")]
    owner_references: Vec<Owner>,
    #[serde(skip_serializing_if = "Vec::is_empty", deserialize_with = "null_as_default")]
    managed_fields: Vec<FieldManager>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Owner {
    kind: String,
    uid: Uid,
}

/// An entry of `managedFields`, as far as it says whether the client wrote a security group selector.
#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct FieldManager {
    time: Option<Timestamp>,
    fields_v1: ManagedFields,
}

#[derive(Default, Serialize, Deserialize)]
struct ManagedFields {
    #[serde(rename = "f:spec", default)]
    spec: ManagedSpec,
}

#[derive(Default, Serialize, Deserialize)]
struct ManagedSpec {
    #[serde(rename = "f:securityGroupSelectorTerms", alias = "f:securityGroupSelector")]
    groups: Option<Present>,
}

/// An object whose content does not matter.
#[derive(Serialize, Deserialize)]
struct Present {}

impl FieldManager {
    fn wrote_groups(&self) -> bool {
        self.fields_v1.spec.groups.is_some()
    }
}

impl WireMeta {
    pub fn to_meta(&self, resource: Resource) -> Meta {
        Meta {
            key: Key::new(resource.kind, &self.name),
            api: resource.api,
            uid: self.uid.as_str().into(),
            resource_version: self.resource_version.as_str().into(),
            generation: self.generation,
            created: self.creation_timestamp.unwrap_or_default(),
            deleting: self.deletion_timestamp.is_some(),
        }
    }

    pub fn label(&self, key: &str) -> Option<&str> {
        self.labels.get(key).map(String::as_str)
    }

    pub fn labels(&self) -> Labels {
        Labels::from(&self.labels)
    }

    pub fn owning_pool(&self) -> Option<Uid> {
        let is_pool = |owner: &&Owner| [Kind::NodePool.name(), Kind::Provisioner.name()].contains(&owner.kind.as_str());
        self.owner_references.iter().find(is_pool).map(|owner| owner.uid.clone())
    }

    pub fn groups_written(&self) -> Option<Timestamp> {
        self.managed_fields.iter().filter(|manager| manager.wrote_groups()).filter_map(|manager| manager.time).max()
    }

    pub fn pool_stamp(&self) -> Option<HashAnnotation> {
        Some(HashAnnotation {
            hash: interned(self.annotation(POOL_HASH_ANNOTATION)?),
            version: interned(self.annotation(POOL_VERSION_ANNOTATION)?),
        })
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.annotation_or_empty(key).filter(|value| !value.is_empty())
    }

    pub fn annotation_or_empty(&self, key: &str) -> Option<&str> {
        self.annotations.get(key).map(String::as_str)
    }

    pub fn stamp(&self, dialect: &Dialect) -> Option<HashAnnotation> {
        let version = dialect.version_annotation.and_then(|key| self.annotation(key));
        Some(HashAnnotation {
            hash: interned(self.annotation(dialect.hash_annotation)?),
            version: interned(version.unwrap_or(dialect.unlabelled_version)),
        })
    }

    fn slim(&mut self, dialect: &Dialect) {
        self.managed_fields.retain(FieldManager::wrote_groups);
        let annotations = [
            dialect.hash_annotation,
            BASIS_ANNOTATION,
            PROFILE_ANNOTATION,
            POOL_HASH_ANNOTATION,
            POOL_VERSION_ANNOTATION,
            RELEASE_ANNOTATION,
            LAUNCH_ANNOTATION,
            PROTECTED_ANNOTATION,
            DEADLINE_ANNOTATION,
            DO_NOT_DISRUPT_ANNOTATION,
        ];
        self.annotations.retain(|key, _| annotations.iter().chain(&dialect.version_annotation).any(|kept| kept == key));
    }
}

/// The metadata that can still be read from an object that does not decode.
pub fn salvage_meta(json: &str) -> WireMeta {
    let object: Value = serde_json::from_str(json).unwrap_or_default();
    let text = |field: &str| object["metadata"][field].as_str().unwrap_or_default().to_owned();
    WireMeta { name: text("name"), uid: text("uid"), resource_version: text("resourceVersion"), ..WireMeta::default() }
}

#[derive(Serialize, Deserialize)]
pub struct WireClass {
    pub metadata: WireMeta,
    #[serde(deserialize_with = "spec_object")]
    pub spec: Spec,
    #[serde(default, deserialize_with = "null_as_default")]
    pub status: ClassStatus,
}

fn spec_object<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Spec, D::Error> {
    Ok(Spec::new(Value::Object(Map::deserialize(deserializer)?)))
}

impl WireClass {
    pub fn slim(mut self, dialect: &Dialect) -> Self {
        self.metadata.slim(dialect);
        self
    }
}

#[derive(Serialize, Deserialize)]
pub struct WirePool {
    pub metadata: WireMeta,
    #[serde(default)]
    pub spec: Map<String, Value>,
    #[serde(default, deserialize_with = "null_as_default", skip_serializing_if = "PoolStatus::is_empty")]
    pub status: PoolStatus,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct PoolStatus {
    #[serde(deserialize_with = "null_as_default")]
    pub conditions: Vec<ClaimCondition>,
    /// A quantity can be a number or text.
    #[serde(deserialize_with = "null_as_default", skip_serializing_if = "Map::is_empty")]
    pub resources: Map<String, Value>,
}

impl PoolStatus {
    fn is_empty(&self) -> bool {
        self.conditions.is_empty() && self.resources.is_empty()
    }
}

impl WirePool {
    pub fn slim(mut self, dialect: &Dialect) -> Self {
        self.metadata.slim(dialect);
        self.status.conditions.retain(|condition| condition.name == READY && !condition.is_true());
        let limits = self.spec.get("limits").and_then(Value::as_object).filter(|limits| !limits.is_empty());
        self.status.resources.retain(|name, _| limits.is_some_and(|it| it.contains_key(name) || name == "nodes"));
        // An inline provider is free-form, so it could hold anything. Only its presence matters.
        if let Some(provider) = self.spec.get_mut("provider") {
            *provider = Map::new().into();
        }
        self
    }
}

#[derive(Serialize, Deserialize)]
pub struct WireClaim {
    pub metadata: WireMeta,
    #[serde(default)]
    pub spec: ClaimSpec,
    #[serde(default, deserialize_with = "null_as_default")]
    pub status: ClaimStatus,
}

impl WireClaim {
    pub fn slim(mut self, dialect: &Dialect) -> Self {
        self.metadata.slim(dialect);
        self
    }
}

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ClaimSpec {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node_class_ref: Option<ClassRef>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub machine_template_ref: Option<ClassRef>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub termination_grace_period: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expire_after: Option<String>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ClassRef {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub group: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub kind: String,
    pub name: String,
}

impl ClassRef {
    pub fn at(spec: &Value, pointer: &str) -> Option<Self> {
        Self::deserialize(spec.pointer(pointer)?).ok()
    }
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ClaimStatus {
    #[serde(rename = "providerID", skip_serializing_if = "String::is_empty")]
    pub provider_id: String,
    #[serde(rename = "imageID", skip_serializing_if = "String::is_empty")]
    pub image_id: String,
    #[serde(rename = "nodeName", skip_serializing_if = "String::is_empty")]
    pub node_name: String,
    #[serde(skip_serializing_if = "Vec::is_empty", deserialize_with = "null_as_default")]
    pub conditions: Vec<ClaimCondition>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase", from = "ConditionWithMessage")]
pub struct ClaimCondition {
    #[serde(rename = "type")]
    pub name: String,
    pub status: String,
    pub reason: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_transition_time: Option<Timestamp>,
}

/// A message can quote an error from AWS, so none is kept.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct ConditionWithMessage {
    r#type: String,
    status: String,
    reason: String,
    message: Option<String>,
    last_transition_time: Option<Timestamp>,
}

impl From<ConditionWithMessage> for ClaimCondition {
    fn from(written: ConditionWithMessage) -> Self {
        let ConditionWithMessage { r#type: name, status, reason, message, last_transition_time } = written;
        // Karpenter v1.2.x and v1.3.0 repeat this condition's type as its reason, and put the real one in the message.
        let real_reason = message.filter(|message| reason == DISRUPTION_REASON && !message.is_empty());
        Self { name, status, reason: real_reason.unwrap_or(reason), last_transition_time }
    }
}

impl ClaimCondition {
    pub fn is_true(&self) -> bool {
        self.status == "True"
    }

    /// Whether it is Unknown for another reason than that Karpenter has yet to look at it. A `Drifted` condition that the
    /// gate holds is, and so is `Launched` after an error.
    pub fn has_own_reason(&self) -> bool {
        self.status == "Unknown" && !matches!(self.reason.as_str(), "" | "AwaitingReconciliation")
    }
}
