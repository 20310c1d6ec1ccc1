//! The progress of every rollout, as it is stored. A field may be added but never renamed.
//!
//! It is kept by pool and not by NodeRollout, so that it outlives a NodeRollout's being replaced or renamed.

use std::collections::{BTreeMap, BTreeSet};

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::{BadNode, Ignore, ImageHold};
use crate::model::{Uid, wire::PodsOf};

/// The text of the ledger, and the `resourceVersion` that it was read at. Both are `None` until the first save.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct StoredLedger {
    pub resource_version: Option<String>,
    pub text: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ledger {
    version: u32,
    #[serde(default)]
    pub pools: BTreeMap<String, PoolRecord>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub classes: BTreeMap<String, ImageHold>,
}

impl Default for Ledger {
    fn default() -> Self {
        Self { version: Self::VERSION, pools: BTreeMap::new(), classes: BTreeMap::new() }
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
    pub fn let_go(&mut self, rollout: &str) -> BTreeMap<String, PoolRecord> {
        self.pools.extract_if(.., |_, record| record.rollout == rollout && record.orphaned.is_some()).collect()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct PoolRecord {
    /// The NodeRollout that last had it.
    pub rollout: String,
    /// Since when that has been gone.
    pub orphaned: Option<Timestamp>,
    /// Empty until one is known.
    pub target: String,
    /// What `target` leaves out.
    pub ignore: Ignore,
    pub paused: Option<Timestamp>,
    /// The latest, for this target and earlier ones.
    pub halts: Vec<Halt>,
    /// A claim is entered here before it is released, and until it can bring no further node.
    pub releases: BTreeMap<String, Release>,
    pub run: Option<Run>,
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
    pub nodes: Vec<BadNode>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Release {
    pub uid: Uid,
    pub state: ReleaseState,
    pub since: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum ReleaseState {
    Open,
    /// It is to be taken back, unless Karpenter has begun.
    Withdrawn,
    /// It has been taken back, but Karpenter may have chosen the node just before.
    Cooling,
    /// Its pods are on their way to other nodes.
    Draining,
}

/// From a pool's first change until nothing is left to roll, through any further changes of target.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Run {
    /// A claim made up to this time owes nothing to the change.
    pub old_until: Timestamp,
    /// We did not see the change happen, so that time is a guess until the marks have caught up.
    pub is_undated: bool,
    /// When the change first reached a node.
    pub reached: Option<Timestamp>,
    /// The workloads that were failing before that.
    pub excused: BTreeSet<String>,
    /// The claims that were bad under earlier targets, while they last.
    pub spoilt: BTreeSet<String>,
    pub attempt: Attempt,
}

/// The part of a run that has one target.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Attempt {
    pub since: Timestamp,
    /// A claim made after this may be of this target, and is judged unless it has drifted.
    pub judged_after: Timestamp,
    /// When `total` last grew, while the marks were catching up.
    pub grew: Timestamp,
    /// Set once the marks have caught up with the target: a claim made after this is new. It is no later than
    /// the latest claim, in case our clock is ahead of the API server's.
    pub new_after: Option<Timestamp>,
    pub total: usize,
    /// Released claims that have gone or are draining.
    pub replaced: usize,
    pub approved: bool,
    /// An index into the steps. One past them is the rest.
    pub step: usize,
    /// The step whose beginning has been told.
    pub told: Option<usize>,
    pub soak: Option<Soak>,
    /// Claims made up to this time have been through a soak.
    pub soaked_until: Option<Timestamp>,
    pub bad: Vec<BadNode>,
    /// New nodes that were removed while they failed, since the last soak.
    pub vanished: usize,
    /// Some of the workloads that were on the released nodes, the latest first.
    pub moved: Vec<PodsOf>,
    pub forgiven: BTreeSet<String>,
    /// Claims that did not go when they were released, the latest last.
    pub passed_over: Vec<String>,
}

/// Counts only time in which the new nodes were seen to be well.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Soak {
    pub began: Timestamp,
    /// It is about the claims made up to this time.
    pub covers: Timestamp,
    /// How much had been served at `counted`.
    pub served: SignedDuration,
    pub counted: Timestamp,
}
