//! Staged rollouts: what the user asks for, how far it has come, and what is shown of that.

mod class_copy;
mod crd;
mod gate;
mod images;
mod launches;
mod ledger;
mod parts;
mod schema;
mod spec;
mod status;
mod validation;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::{
    class_copy::*,
    crd::crd,
    gate::*,
    images::*,
    launches::*,
    ledger::*,
    parts::*,
    spec::*,
    status::*,
    validation::{SpecError, validate},
};
use crate::model::{Labels, Uid};

pub const GROUP: &str = "nodeward.io";
const VERSION: &str = "v1alpha1";
pub const API_VERSION: &str = "nodeward.io/v1alpha1";
pub const KIND: &str = "NodeRollout";
pub const PLURAL: &str = "noderollouts";

/// On a claim: the gate lets its drift through. The value is the pool's target.
pub const RELEASE_ANNOTATION: &str = "nodeward.io/release";
/// On a claim that was adopted: its [`crate::model::Launch`].
pub const LAUNCH_ANNOTATION: &str = "nodeward.io/launched-with";
/// On a NodeRollout: the `status.target` that is approved.
pub const APPROVE_ANNOTATION: &str = "nodeward.io/approve";
/// On a NodeRollout, with any value. Taking it off resumes nothing, since `kubectl replace` does that too.
pub const PAUSE_ANNOTATION: &str = "nodeward.io/pause";
/// On a NodeRollout: the `status.stop` that is to end.
pub const RESUME_ANNOTATION: &str = "nodeward.io/resume";
/// On a NodeRollout: the `status.target` whose change is bad.
pub const ABORT_ANNOTATION: &str = "nodeward.io/abort";
/// On a NodeRollout: why it is aborted, in a person's words.
pub const REASON_ANNOTATION: &str = "nodeward.io/reason";
/// On a class or pool: the one spec, or the deletion, that may pass `edits.denyAbove`.
pub const ALLOW_ANNOTATION: &str = "nodeward.io/allow";

/// As the API server spells it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct NodeRollout {
    pub metadata: RolloutMeta,
    /// Read by [`Self::policy`], so that one bad spec harms no other.
    pub spec: Value,
    #[serde(deserialize_with = "or_default")]
    pub status: RolloutStatus,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct RolloutMeta {
    pub name: String,
    pub uid: Uid,
    pub resource_version: String,
    pub generation: i64,
    pub creation_timestamp: Option<Timestamp>,
    #[serde(deserialize_with = "or_default", skip_serializing_if = "Labels::is_empty")]
    pub labels: Labels,
    #[serde(deserialize_with = "or_default")]
    pub annotations: Requests,
}

/// What people have asked for. Approving, aborting and resuming name what they apply to, so one that is left behind, or that
/// comes back with a backup, does nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Requests {
    #[serde(rename = "nodeward.io/approve", skip_serializing_if = "Option::is_none")]
    pub approve: Option<String>,
    #[serde(rename = "nodeward.io/pause", skip_serializing_if = "Option::is_none")]
    pub pause: Option<String>,
    #[serde(rename = "nodeward.io/resume", skip_serializing_if = "Option::is_none")]
    pub resume: Option<String>,
    #[serde(rename = "nodeward.io/abort", skip_serializing_if = "Option::is_none")]
    pub abort: Option<String>,
    #[serde(rename = "nodeward.io/reason", skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

impl NodeRollout {
    pub fn name(&self) -> &str {
        &self.metadata.name
    }

    /// With this value of `launches`, unless its spec has one.
    #[must_use]
    pub fn with_launches(mut self, launches: Launches) -> Self {
        if let Some(spec) = self.spec.as_object_mut() {
            spec.entry("launches").or_insert_with(|| serde_json::json!(launches));
        }
        self
    }

    /// In order, each once. They are held even if the rest of the spec cannot be read.
    pub fn pools(&self) -> Vec<&str> {
        names(&self.spec["pools"])
    }

    /// The same for the classes whose images are held.
    pub fn image_classes(&self) -> Vec<&str> {
        names(&self.spec["images"]["classes"])
    }

    /// The fields that this version knows, not validated. That is enough to read a limit or what is ignored. Anything
    /// that releases a node uses [`crate::rollout::policy_of`].
    pub fn policy(&self) -> Result<Policy, SpecError> {
        serde_path_to_error::deserialize(&self.spec).map_err(|error| SpecError::Invalid {
            path: format!("spec.{}", error.path()),
            problem: crate::text::in_plain_words(&error.inner().to_string()),
        })
    }
}

/// The NodeRollout that governs a pool: the oldest that names it.
pub fn owner_of<'a>(pool: &str, rollouts: &'a [NodeRollout]) -> Option<&'a NodeRollout> {
    oldest(rollouts.iter().filter(|rollout| rollout.pools().contains(&pool)))
}

/// The same for a class's images.
pub fn holder_of<'a>(class: &str, rollouts: &'a [NodeRollout]) -> Option<&'a NodeRollout> {
    oldest(rollouts.iter().filter(|rollout| rollout.image_classes().contains(&class)))
}

fn oldest<'a>(rollouts: impl Iterator<Item = &'a NodeRollout>) -> Option<&'a NodeRollout> {
    rollouts.min_by_key(|rollout| (rollout.metadata.creation_timestamp, rollout.name()))
}

fn names(list: &Value) -> Vec<&str> {
    let mut names = Vec::new();
    for name in list.as_array().into_iter().flatten().filter_map(Value::as_str) {
        if !names.contains(&name) {
            names.push(name);
        }
    }
    names
}

fn or_default<'de, D: serde::Deserializer<'de>, T: Default + serde::de::DeserializeOwned>(
    deserializer: D,
) -> Result<T, D::Error> {
    Ok(serde_json::from_value(Value::deserialize(deserializer)?).unwrap_or_default())
}
