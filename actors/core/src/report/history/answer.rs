//! What `history` answers.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Serialize;

use crate::{
    model::{
        InstanceId, Key,
        history::{DeletionCause, Departure, Edit, Milestone, Reason, Span},
    },
    report::Conclusion,
};

#[derive(Debug, Serialize)]
pub struct History {
    pub version: u32,
    /// What was asked about.
    pub name: Option<String>,
    pub pool: Option<String>,
    pub from: Timestamp,
    /// Now, or up to two minutes before if the controller has yet to write the rest.
    pub to: Timestamp,
    pub groups: Vec<Group>,
    #[serde(skip)]
    pub timeline: Timeline,
    /// In the order of their deletion.
    pub nodes: Vec<DeletedNode>,
    pub rollouts: Vec<Milestone>,
    /// The times that are not on record. Nodes may have gone in them.
    pub gaps: Vec<Span>,
    pub notes: Vec<String>,
    pub incomplete: Vec<String>,
}

impl History {
    /// A gap does not make the answer about one recorded node incomplete.
    pub fn conclusion(&self) -> Conclusion {
        let is_complete = self.name.is_some() || (self.gaps.is_empty() && self.incomplete.is_empty());
        Conclusion::of(is_complete, !self.nodes.is_empty())
    }
}

#[derive(Debug, Serialize)]
pub struct Group {
    #[serde(flatten)]
    pub why: DeletionCause,
    pub pool: Option<Key>,
    pub edits: Vec<Edit>,
    pub nodes: usize,
    pub first: Timestamp,
    pub last: Timestamp,
}

/// The time that was asked for, in equal slots.
#[derive(Debug)]
pub struct Timeline {
    pub nodes: BTreeMap<Reason, Vec<usize>>,
    pub has_gap: Vec<bool>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct DeletedNode {
    #[serde(flatten)]
    pub departure: Departure,
    /// `None` if it is still draining, or ended in a gap.
    pub gone: Option<Timestamp>,
    /// From the claim's deletion until its last pod had left, if the claim said.
    pub drain_seconds: Option<u64>,
    #[serde(flatten)]
    pub why: DeletionCause,
    /// The edits that caused its drift, oldest first.
    pub edits: Vec<Edit>,
}

impl DeletedNode {
    pub fn pool_name(&self) -> Option<&str> {
        self.departure.pool.as_ref().map(|pool| &*pool.name)
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        let Departure { claim, node, instance, .. } = &self.departure;
        [Some(&**claim), node.as_deref(), instance.as_ref().map(InstanceId::as_str)].into_iter().flatten()
    }
}
