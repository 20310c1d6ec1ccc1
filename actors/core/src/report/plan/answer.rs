//! What a plan says. Each `Full` type is its released namesake, with what pools and deletions add.

use std::sync::Arc;

use serde::Serialize;

use super::{ClassPlan, Counts, Effect, Finding, PlannedChange, Removed, SelectorCause};
use crate::{
    hash::diff::FieldChange,
    model::{Claim, Key},
    report::{
        Conclusion, Holds, Pace,
        rollout::{Ahead, ImagesAhead},
    },
};

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Plan {
    pub version: u32,
    /// Over the whole fleet, less the claims that are being deleted.
    pub summary: Counts,
    pub classes: Vec<ClassPlan>,
    pub pools: Vec<PoolPlan>,
    /// Those of the planned classes and pools, less the unchanged.
    pub claims: Vec<ClaimPlan>,
    pub notes: Vec<String>,
    /// Why the answer is incomplete, if it is.
    pub incomplete: Vec<String>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PoolPlan {
    pub pool: Key,
    pub class: Option<Key>,
    #[serde(flatten)]
    pub counts: Counts,
    /// The changes to what its nodes are made from.
    pub template_changes: Vec<FieldChange>,
    pub pace: Option<Pace>,
}

#[derive(Debug, Serialize)]
pub struct ClaimPlan {
    pub name: Arc<str>,
    pub node: Option<Box<str>>,
    pub pool: Option<Key>,
    pub effect: Effect,
    /// The reason that its condition would have.
    pub reason: Option<String>,
}

impl Plan {
    pub fn conclusion(&self, max_nodes: usize) -> Conclusion {
        Conclusion::of(self.incomplete.is_empty(), self.summary.newly_drifted > max_nodes)
    }
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct FullPlan {
    pub version: u32,
    pub summary: FullCounts,
    pub classes: Vec<ClassPlan>,
    pub pools: Vec<FullPoolPlan>,
    pub claims: Vec<FullClaimPlan>,
    pub notes: Vec<String>,
    pub incomplete: Vec<String>,
    pub removed: Vec<Removed>,
    /// What would be broken, however few nodes it touches.
    pub findings: Vec<Finding>,
    /// What the facts were too few to tell. This decides no exit code.
    pub not_checked: Vec<String>,
    /// The NodeRollouts that govern the pools with drifted nodes.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rollouts: Vec<Ahead>,
    /// The images that NodeRollouts keep from the classes concerned.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<ImagesAhead>,
}

impl FullPlan {
    pub fn conclusion(&self, max_nodes: usize) -> Conclusion {
        let lost = self.summary.drift.newly_drifted + self.summary.deleted;
        Conclusion::of(self.incomplete.is_empty(), lost > max_nodes || !self.findings.is_empty())
    }
}

/// A deleted node is in no other count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct FullCounts {
    #[serde(flatten)]
    pub drift: Counts,
    pub deleted: usize,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct FullPoolPlan {
    #[serde(flatten)]
    pub base: PoolPlan,
    pub deleted: usize,
    /// Every change to its spec, with requirements by their key. `None` unless its manifest was evaluated.
    pub changes: Option<Vec<PlannedChange>>,
    pub requirement_causes: Vec<SelectorCause>,
    /// Present if its budgets change.
    pub pace_change: Option<PaceChange>,
    /// Whenever there is a `pace`.
    pub holds: Option<Holds>,
}

/// The pace of the same drifted nodes under the old budgets and the new.
#[derive(Debug, Serialize)]
pub struct PaceChange {
    pub old: Pace,
    pub new: Pace,
}

#[derive(Debug, Serialize)]
pub struct FullClaimPlan {
    pub name: Arc<str>,
    pub node: Option<Box<str>>,
    pub pool: Option<Key>,
    pub effect: FullEffect,
    pub reason: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum FullEffect {
    Deleted,
    #[serde(untagged)]
    Kept(Effect),
}

impl FullClaimPlan {
    pub(super) fn of(claim: &Claim, effect: FullEffect, reason: Option<&str>) -> Self {
        Self {
            name: claim.meta.key.name.clone(),
            node: claim.node.clone(),
            pool: claim.pool.clone(),
            effect,
            reason: reason.map(str::to_owned),
        }
    }
}

impl From<FullPlan> for Plan {
    /// Findings have no field of their own here, so they become notes.
    fn from(full: FullPlan) -> Self {
        let kept = |FullClaimPlan { name, node, pool, effect, reason }| match effect {
            FullEffect::Kept(effect) => Some(ClaimPlan { name, node, pool, effect, reason }),
            FullEffect::Deleted => None,
        };
        Self {
            version: full.version,
            summary: full.summary.drift,
            classes: full.classes,
            pools: full.pools.into_iter().map(|pool| pool.base).collect(),
            claims: full.claims.into_iter().filter_map(kept).collect(),
            notes: full.notes.into_iter().chain(full.findings.iter().map(ToString::to_string)).collect(),
            incomplete: full.incomplete,
        }
    }
}
