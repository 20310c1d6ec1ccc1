//! The ledger: the progress of every rollout, stored as JSON in the ConfigMap `nodeward-rollouts`.
//!
//! ```text
//! Ledger ─┬─ pools ──▶ PoolRecord ─▶ Run ─▶ Attempt ─▶ Soak
//!         └─ classes ▶ ImageHold
//! ```
//!
//! Records are keyed by pool and not by NodeRollout, so replacing or renaming a NodeRollout loses none. A field may be
//! added, but its stored name never changes. Each record keeps the fields that this release does not know.

use std::collections::{BTreeMap, BTreeSet};

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::{BadNode, Ignore, ImageHold};
use crate::model::{Uid, UnknownFields, Verbatim, wire::PodsOf};

/// The text of the ledger, and the `resourceVersion` that it was read at. Both are `None` until the first save.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct StoredLedger {
    pub resource_version: Option<String>,
    pub text: Option<String>,
    /// The rest of the ConfigMap as it was read. A save replaces the whole object, so it writes this back.
    #[serde(skip)]
    pub config_map: serde_json::Value,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ledger {
    version: u32,
    #[serde(default)]
    pub pools: BTreeMap<String, PoolRecord>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub classes: BTreeMap<String, ImageHold>,
    #[serde(flatten)]
    pub unknown: UnknownFields,
}

impl Default for Ledger {
    fn default() -> Self {
        Self {
            version: Self::VERSION,
            pools: BTreeMap::new(),
            classes: BTreeMap::new(),
            unknown: UnknownFields::default(),
        }
    }
}

impl Ledger {
    const VERSION: u32 = 1;

    pub fn read(stored: &StoredLedger) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Header {
            version: u32,
        }

        let Some(text) = &stored.text else { return Ok(Self::default()) };
        match serde_json::from_str(text).map_err(|error| error.to_string())? {
            Header { version: Self::VERSION } => serde_json::from_str(text).map_err(|error| error.to_string()),
            Header { version } => Err(format!("its version is {version}, and this nodeward reads {}", Self::VERSION)),
        }
    }

    /// What to save in place of `stored`.
    pub fn replacing(&self, stored: &StoredLedger) -> StoredLedger {
        StoredLedger { text: Some(serde_json::json!(self).to_string()), ..stored.clone() }
    }

    /// Forgets the pools that are held although this NodeRollout is gone, and returns them.
    pub fn remove_orphans(&mut self, rollout: &str) -> BTreeMap<String, PoolRecord> {
        self.pools.extract_if(.., |_, record| record.rollout == rollout && record.orphaned.is_some()).collect()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct PoolRecord {
    /// The NodeRollout that last named the pool.
    pub rollout: String,
    /// When that NodeRollout was found to be gone, or to name the pool no longer.
    pub orphaned: Option<Timestamp>,
    /// A digest of what the nodes drift towards. Empty until one is known.
    pub target: String,
    /// The `spec.ignore` that `target` was computed with.
    pub ignore: Verbatim<Ignore>,
    pub paused: Option<Timestamp>,
    /// The most recent halts, for this target and earlier ones.
    pub halts: Vec<Halt>,
    /// By claim name. An entry is saved before the claim is annotated, and stays while the claim can cause a launch.
    pub releases: BTreeMap<String, Release>,
    pub run: Option<Run>,
    #[serde(flatten)]
    pub unknown: UnknownFields,
}

impl PoolRecord {
    /// The halt that is in force.
    pub fn halt(&self) -> Option<&Halt> {
        self.halts.iter().find(|halt| halt.target == self.target)
    }

    pub fn is_stopped(&self) -> bool {
        self.paused.is_some() || self.halt().is_some()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Halt {
    pub target: String,
    pub since: Timestamp,
    pub nodes: Vec<Verbatim<BadNode>>,
    #[serde(flatten)]
    pub unknown: UnknownFields,
}

impl Halt {
    pub fn bad_nodes(&self) -> Vec<BadNode> {
        self.nodes.iter().map(Verbatim::to_known).collect()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Release {
    pub uid: Uid,
    pub state: ReleaseState,
    pub since: Timestamp,
    #[serde(flatten)]
    pub unknown: UnknownFields,
}

impl Release {
    pub fn open(uid: Uid, since: Timestamp) -> Self {
        Self { uid, state: ReleaseState::Open, since, unknown: UnknownFields::default() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum ReleaseState {
    Open,
    /// The annotation is to be removed, unless Karpenter has begun to replace the node.
    Withdrawn,
    /// The annotation has been removed, but Karpenter may have chosen the node just before.
    Cooling,
    /// The claim is being deleted, and its pods are moving to other nodes.
    Draining,
}

/// Lasts from a pool's first change until no drifted node is left, across any further changes of target.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Run {
    /// A claim created up to this time was launched before the change.
    pub old_until: Timestamp,
    /// We did not see the change happen, so `old_until` is a guess until Karpenter has marked the drifted claims.
    pub is_undated: bool,
    /// When the change first reached a node.
    pub reached: Option<Timestamp>,
    /// The workloads that were failing before `reached`. Their pods do not make a node bad.
    #[serde(rename = "excused")]
    pub failing_before: BTreeSet<String>,
    /// The claims that were bad under earlier targets and still exist.
    #[serde(rename = "spoilt")]
    pub bad_earlier: BTreeSet<String>,
    pub attempt: Attempt,
    #[serde(flatten)]
    pub unknown: UnknownFields,
}

/// The part of a run that has one target.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Attempt {
    pub since: Timestamp,
    /// A claim created after this may be of this target, and is judged unless it has drifted.
    pub judged_after: Timestamp,
    /// When `total` last grew, while Karpenter was still marking claims as drifted.
    #[serde(rename = "grew")]
    pub total_grew: Timestamp,
    /// A claim created after this is a new node. Set once Karpenter has marked the drifted claims. It is no later than
    /// the newest claim, in case our clock is ahead of the API server's.
    pub new_after: Option<Timestamp>,
    /// How many nodes have drifted, those that have gone included.
    pub total: usize,
    /// Released claims that have gone or are draining.
    pub replaced: usize,
    pub approved: bool,
    /// An index into the steps. One past the last step stands for the remaining nodes.
    pub step: usize,
    /// The step whose `StepStarted` Event has been sent.
    #[serde(rename = "told")]
    pub announced_step: Option<usize>,
    pub soak: Option<Soak>,
    /// Claims created up to this time have been through a soak.
    pub soaked_until: Option<Timestamp>,
    pub bad: Vec<Verbatim<BadNode>>,
    /// New nodes that were removed while they failed, since the last soak.
    pub vanished: usize,
    /// Some of the workloads that were on the released nodes, the latest first.
    pub moved: Vec<Verbatim<PodsOf>>,
    /// Claims that were bad when the rollout was resumed, and no longer halt it.
    pub forgiven: BTreeSet<String>,
    /// Released claims that Karpenter did not begin to replace in time, the latest last.
    pub passed_over: Vec<String>,
    #[serde(flatten)]
    pub unknown: UnknownFields,
}

/// Counts only time in which the new nodes were seen to be healthy.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Soak {
    pub began: Timestamp,
    /// The soak applies to the claims created up to this time.
    pub covers: Timestamp,
    /// How much of the soak had passed at `counted`.
    pub served: SignedDuration,
    pub counted: Timestamp,
    #[serde(flatten)]
    pub unknown: UnknownFields,
}
