//! What `explain` answers.

use std::{collections::BTreeSet, sync::Arc};

use serde::Serialize;

use super::{
    draining::Draining,
    launches::LaunchFacts,
    waiting::{PoolRate, Waiting},
};
use crate::{
    api::BadNode,
    drift::{class::Cause, pool::PoolCause},
    hash::diff::FieldChange,
    model::{InstanceId, Key},
    report::{
        Conclusion,
        rollout::{PendingImages, RemainingSteps},
    },
};

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Explanation {
    pub version: u32,
    /// What was asked about, unless it was the fleet.
    pub name: Option<String>,
    pub summary: Summary,
    /// A node with several causes is in several groups.
    pub groups: Vec<Group>,
    pub pools: Vec<PoolRate>,
    /// The claim that was asked for, or all that are not current.
    pub claims: Vec<ClaimReport>,
    /// Where Karpenter's verdict is not ours.
    pub disagreements: Vec<String>,
    pub notes: Vec<String>,
    /// Why the answer is incomplete, if it is.
    pub incomplete: Vec<String>,
    /// The longest draining first. The fleet's other fields leave these claims out.
    pub draining: Vec<Draining>,
    /// What cannot be told, though the answer is complete without it.
    pub not_checked: Vec<String>,
    /// The NodeRollouts that govern the pools with drifted nodes.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rollouts: Vec<RemainingSteps>,
    /// The images that NodeRollouts keep from the classes concerned.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<PendingImages>,
    /// Those of the nodes concerned that a NodeRollout has found bad.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub bad_nodes: Vec<BadNodeReport>,
}

#[derive(Debug, Serialize)]
pub struct BadNodeReport {
    pub rollout: String,
    #[serde(flatten)]
    pub node: BadNode,
}

#[derive(Debug, Default, PartialEq, Eq, Serialize)]
pub struct Summary {
    pub drifted: usize,
    pub current: usize,
    pub unknown: usize,
}

#[derive(Debug, Serialize)]
pub struct Group {
    pub reason: String,
    pub details: Vec<String>,
    pub pool: Option<Key>,
    pub nodes: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum State {
    Drifted,
    Current,
    Unknown,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ClaimReport {
    pub name: Arc<str>,
    pub node: Option<Box<str>>,
    pub instance: Option<InstanceId>,
    pub pool: Option<Key>,
    pub class: Option<Key>,
    pub verdict: State,
    /// The reason of the claim's drift condition, if it has one.
    pub marked: Option<Box<str>>,
    pub causes: Vec<CauseReport>,
    pub disagreement: Option<String>,
    /// Why some check could not be made.
    pub gaps: BTreeSet<Arc<str>>,
    /// The data behind those of `causes` that we found in the pool.
    pub pool_causes: Vec<PoolCause>,
    #[serde(flatten)]
    pub waiting: Waiting,
    #[serde(flatten)]
    pub launch: LaunchFacts,
}

#[derive(Debug, Serialize)]
pub struct CauseReport {
    pub reason: String,
    /// In words, one line for each difference.
    pub details: Vec<String>,
    /// `None` for a reason that comes from the pool.
    #[serde(flatten)]
    pub cause: Option<Cause>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub fields: Vec<FieldChange>,
}

impl Explanation {
    pub fn conclusion(&self) -> Conclusion {
        // Karpenter replaces a claim that has the `Drifted` condition, whatever our verdict is.
        let is_found = self.summary.drifted > 0 || self.claims.iter().any(|claim| claim.marked.is_some());
        Conclusion::of(self.incomplete.is_empty(), is_found)
    }
}
