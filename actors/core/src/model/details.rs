//! What the reports read of an object, beyond what the controller keeps in memory.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Key, Labels};

/// Snapshots store this, so a field may be added but never renamed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Details {
    #[serde(skip_serializing_if = "Labels::is_empty")]
    pub labels: Labels,
    /// The `karpenter.sh/nodepool-hash` annotation of a pool or claim, and its version.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pool_hash: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pool_hash_version: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deleting_since: Option<Timestamp>,
    /// When a class's security group selector was last written, or something else by the same client.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub groups_written: Option<Timestamp>,
    /// A claim's own `terminationGracePeriod`, as written.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub termination_grace_period: Option<String>,
    /// When the pods of a draining claim are deleted whatever holds them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub termination_deadline: Option<Timestamp>,
    /// A claim's `InstanceTerminating` is True.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub instance_terminating: bool,
    /// Why Karpenter has begun to replace a claim, if it has.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub disruption_reason: Option<String>,
    /// The reason of a `Ready` that is there and is not True.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub not_ready: Option<String>,
}

pub type DetailsByKey = BTreeMap<Key, Details>;
