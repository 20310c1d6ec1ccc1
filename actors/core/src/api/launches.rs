//! What `launches: LastGood` stores in the ledger, shows in the status, and puts on Karpenter's objects.
//!
//! A field may be added, but its stored name never changes.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Not,
};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Parts;
use crate::model::{ImageEntry, UnknownFields};

/// On a claim and its Node, with the value `true`, until the canary has passed the boot check. It is also the key of
/// the taint that a canary has until it is cordoned.
pub const CANARY_LABEL: &str = "nodeward.io/canary";
/// On a claim and its Node: their `karpenter.sh/do-not-disrupt` is ours. The value is the version of this format.
pub const PROTECTED_ANNOTATION: &str = "nodeward.io/protected";
/// The condition of a NodeRollout that has a pool whose launches cannot be kept on the last good class. It is present
/// only while it is False.
pub const LAUNCHES_PROTECTED: &str = "LaunchesProtected";

/// One copy of a class. Pools that share a class and a state share the copy.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct CopyRecord {
    /// The name of the class.
    pub of: String,
    /// A digest of the class's whole spec, and of the images, subnets and groups that it had.
    pub state: String,
    pub images: Vec<ImageEntry>,
    /// A digest of its image selectors, if they are an alias. Only a webhook keeps such a copy's images as they were.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub held_selectors: Option<String>,
    #[serde(flatten)]
    pub unknown: UnknownFields,
}

/// What one pool's new claims are launched from.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct LaunchRecord {
    /// Claims are redirected to this copy while the pool's class differs from it.
    pub good: Option<PoolCopy>,
    /// The copy that was good before it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub previous: Option<PoolCopy>,
    /// The name of the copy of the target, until that has proved itself.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trial: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allowance: Option<Allowance>,
    /// The redirected claims that have failed to launch or come up, since the last that did.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub failed: BTreeSet<String>,
    /// When EC2 last refused one of those. Claims that it refuses together count once.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_refused: Option<Timestamp>,
    /// A DaemonSet that selects nodes by the name of the pool's class.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub daemon_set: Option<String>,
    /// An image of the good copy that a NodeRollout denies.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub denied_image: Option<String>,
    #[serde(flatten)]
    pub unknown: UnknownFields,
}

/// A copy, with the target that a pool had while it ran from that state.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct PoolCopy {
    pub name: String,
    pub parts: Parts,
    /// Karpenter's hash of the pool's template.
    pub pool_hash: Option<String>,
    /// When another copy took its place as the good one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub until: Option<Timestamp>,
    #[serde(flatten)]
    pub unknown: UnknownFields,
}

/// The claims that may launch from the pool's class although it differs from the good copy.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Allowance {
    /// A digest of the class as the leader saw it, so that the next edit ends the allowance with no leader.
    pub class: String,
    /// How many each replica lets through. `None` for all.
    pub claims: Option<usize>,
    pub since: Timestamp,
    #[serde(flatten)]
    pub unknown: UnknownFields,
}

/// The canaries of one attempt.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct BootCheck {
    /// The parts that a canary has booted with.
    pub passed: Parts,
    /// By the name of the claim. An entry is saved before the claim is created, and a canary with none is deleted.
    pub canaries: BTreeMap<String, Canary>,
    /// How many canaries EC2 has refused, for a reason that the change may explain.
    pub refused: usize,
    /// How many never launched for any other reason.
    pub unlaunched: usize,
    /// Why there are no more canaries.
    pub skipped: Option<String>,
    #[serde(flatten)]
    pub unknown: UnknownFields,
}

impl BootCheck {
    pub(super) fn is_unused(&self) -> bool {
        *self == Self::default()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Canary {
    pub state: CanaryState,
    /// The untried parts that it is expected to get.
    pub parts: Parts,
    /// The drifted claim whose pods are to move to it.
    pub replaces: Option<String>,
    pub created: Timestamp,
    #[serde(flatten)]
    pub unknown: UnknownFields,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum CanaryState {
    #[default]
    Requested,
    Booting,
    /// It stays cordoned until a step needs it.
    Passed,
    Uncordoned,
}

/// What a pool's status shows of its launches.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct LaunchStatus {
    /// The last good copy of the pool's class.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub copy: String,
    /// New claims are launched from that copy, but for those that a step needs.
    #[serde(skip_serializing_if = "Not::not")]
    pub redirected: bool,
    /// Why every launch uses the class as it is, as with `launches: Latest`.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub problem: String,
    /// The claims that are cordoned for the boot check.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub canaries: Vec<String>,
    /// How many nodes with the halted change are yet to be replaced from the copy.
    pub rolling_back: usize,
    /// Why the boot check was skipped, or why the rollback does not go on.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub note: String,
}
