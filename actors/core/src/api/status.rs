//! A NodeRollout's status. It only shows progress: no decision reads it.

use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::ImageStatus;
use crate::model::{Condition, READY};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Phase {
    #[default]
    Idle,
    AwaitingApproval,
    Progressing,
    Paused,
    Halted,
}

impl Phase {
    pub const ALL: [Self; 5] = [Self::Idle, Self::AwaitingApproval, Self::Progressing, Self::Paused, Self::Halted];

    pub fn name(self) -> &'static str {
        match self {
            Self::Idle => "Idle",
            Self::AwaitingApproval => "AwaitingApproval",
            Self::Progressing => "Progressing",
            Self::Paused => "Paused",
            Self::Halted => "Halted",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct RolloutStatus {
    pub observed_generation: i64,
    pub phase: Phase,
    /// Names what all its pools are drifting towards this time. An approval quotes it.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub target: String,
    /// Names the present pause or halt. A resume quotes it.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub stop: String,
    /// The pool that has halted, or else the one whose turn it is.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub pool: String,
    /// That pool's step, from 1, and how many it has. The last is the rest of the nodes.
    pub step: usize,
    pub steps: usize,
    /// Over all its pools.
    #[serde(flatten)]
    pub counts: Counts,
    /// Nodes gone, of those that drifted, as `3/10`.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub progress: String,
    /// If nothing stops the clock.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub soak_ends: Option<Timestamp>,
    /// Why it has halted, or else why nodes have drifted.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub cause: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub waiting_for: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub bad_nodes: Vec<BadNode>,
    /// Released nodes that Karpenter cannot replace.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub blocked: Vec<BlockedNode>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub pools: Vec<PoolStatus>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<ImageStatus>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
}

impl RolloutStatus {
    pub fn ready(&self) -> Option<&Condition> {
        self.conditions.iter().find(|condition| condition.name == READY)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Counts {
    /// Those that have drifted since the target last changed, gone or not.
    pub total: usize,
    /// Those of them that are still here and not draining: the held, and the released.
    pub drifted: usize,
    pub held: usize,
    pub released: usize,
    /// Launched since.
    pub new: usize,
    /// Held for good, for security groups that are ignored. No other count has these.
    pub ignored: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct PoolStatus {
    pub name: String,
    /// The pool's own target, as the controller last saw it.
    pub target: String,
    /// From 1. It is 0 while the pool has nothing to roll.
    pub step: usize,
    #[serde(flatten)]
    pub counts: Counts,
    /// When the node that has been held longest drifted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub held_since: Option<Timestamp>,
}

/// The ledger stores this too, so a field may be added but never renamed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct BadNode {
    pub claim: String,
    /// Empty if it never registered.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub node: String,
    pub signal: Signal,
    pub message: String,
}

impl fmt::Display for BadNode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} is bad: {}", if self.node.is_empty() { &self.claim } else { &self.node }, self.message)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Signal {
    #[default]
    NotRegistered,
    NotInitialized,
    NotReady,
    PodCrashLooping,
    PodNotReady,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct BlockedNode {
    pub claim: String,
    pub node: String,
    pub blockers: Vec<String>,
}
