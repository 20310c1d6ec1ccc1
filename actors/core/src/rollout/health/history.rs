//! What has been read of one node, now and earlier.

use std::sync::Arc;

use jiff::Timestamp;

use super::{
    conditions::broken_conditions,
    workload::{Problem, Trouble, is_working, ready},
};
use crate::{
    api::Parts,
    model::{
        Claim,
        wire::{Node, Pod},
    },
    rollout::launches::patch::is_cordoned_canary,
};

/// More would change no verdict.
const MAX_REMEMBERED: usize = 20;

/// A node and its pods, read live.
#[derive(Debug, Default)]
pub struct NodeRead {
    /// For a claim that names no Node, the one that has its instance, if there is one.
    pub node: Option<Node>,
    pub pods: Vec<Pod>,
    /// When Karpenter last renewed its Lease. It is read only for a claim that is late to initialize.
    pub karpenter_renewed: Option<Timestamp>,
    /// When it took that Lease. An outage may have ended just before this read.
    pub karpenter_started: Option<Timestamp>,
}

/// What the last good read showed.
#[derive(Debug)]
#[expect(clippy::struct_excessive_bools, reason = "they are independent of each other")]
pub struct Reading {
    pub at: Timestamp,
    pub was_initialized: bool,
    pub has_node: bool,
    pub is_cordoned_canary: bool,
    pub not_ready_since: Option<Timestamp>,
    pub broken_conditions: Vec<(String, Timestamp)>,
    pub troubles: Vec<Trouble>,
    /// A pod that is not a DaemonSet's runs well on it.
    pub is_working: bool,
}

#[derive(Debug, Default)]
pub struct NodeHistory {
    pub read_at: Option<Timestamp>,
    /// Why the last read failed, if it did.
    pub failure: Option<String>,
    pub reading: Option<Reading>,
    /// When it was last read and found healthy.
    pub healthy_at: Option<Timestamp>,
    /// When its `Ready` condition last changed.
    ready_changed: Option<Timestamp>,
    /// The times for which it has been NotReady since it initialized.
    pub spells: Vec<(Timestamp, Timestamp)>,
    /// The latest pods that have failed on it. Their controllers may have deleted them since.
    pub failed_pods: Vec<Trouble>,
    /// Whether it has run a workload of the released nodes. `None` until it has run any.
    pub runs_moved_pods: Option<bool>,
    /// When Karpenter was last seen not to be running.
    pub karpenter_silent: Option<Timestamp>,
    /// Set while its failure would halt the rollout, so that it still counts if it is removed before its verdict.
    pub last_judged: Option<LastJudged>,
}

#[derive(Debug)]
pub struct LastJudged {
    pub claim: Arc<Claim>,
    pub parts: Parts,
    pub was_failing: bool,
}

impl NodeHistory {
    pub fn record(&mut self, claim: &Claim, read: Result<NodeRead, String>, now: Timestamp) {
        self.read_at = Some(now);
        self.failure = self.try_record(claim, read, now).err();
        if claim.is_rebooting {
            // So that the time it takes is no spell of NotReady.
            self.reading = None;
        }
    }

    fn try_record(&mut self, claim: &Claim, read: Result<NodeRead, String>, now: Timestamp) -> Result<(), String> {
        let NodeRead { node, pods, karpenter_renewed, karpenter_started } = read?;
        self.karpenter_silent = self.karpenter_silent.max(karpenter_started.filter(|at| *at > claim.meta.created));
        if super::startup::has_stopped(claim, karpenter_renewed, now) {
            self.karpenter_silent = Some(now);
        }
        let condition = node.as_ref().and_then(|node| ready(&node.status.conditions));
        let (is_ready, changed) = condition.map_or((false, None), |it| (it.status == "True", it.last_transition_time));
        if claim.initialized && !is_ready && changed.is_none() {
            return Err(
                if node.is_some() { "it does not say whether it is Ready" } else { "its Node is gone" }.to_owned()
            );
        }
        if claim.initialized && is_ready {
            self.record_return(changed);
        }
        self.ready_changed = changed;

        let is_over = |trouble: &Trouble| matches!(trouble.problem, Problem::Refused | Problem::Exited);
        let (failed, troubles): (Vec<_>, Vec<_>) = pods.iter().flat_map(Trouble::of).partition(is_over);
        for pod in failed {
            if self.failed_pods.iter().all(|known| (&known.pod, known.created) != (&pod.pod, pod.created)) {
                self.failed_pods.push(pod);
            }
        }
        self.failed_pods.sort_by_key(|pod| pod.since);
        self.failed_pods.drain(..self.failed_pods.len().saturating_sub(MAX_REMEMBERED));
        self.reading = Some(Reading {
            at: now,
            was_initialized: claim.initialized,
            has_node: node.is_some(),
            is_cordoned_canary: claim.is_canary && node.as_ref().is_some_and(is_cordoned_canary),
            not_ready_since: (!is_ready).then(|| changed.unwrap_or(now)),
            broken_conditions: node.iter().flat_map(broken_conditions).collect(),
            troubles,
            is_working: pods.iter().any(is_working),
        });
        Ok(())
    }

    /// A node that is Ready since a later time than before was NotReady in between, even if no read saw that.
    fn record_return(&mut self, ready_since: Option<Timestamp>) {
        let Some(last) = self.reading.as_ref().filter(|last| last.was_initialized) else { return };
        if let Some(ended) = ready_since.filter(|_| ready_since != self.ready_changed)
            && self.spells.len() < MAX_REMEMBERED
        {
            self.spells.push((last.not_ready_since.unwrap_or(ended), ended));
        }
    }

    /// All its pods' problems.
    pub fn troubles(&self) -> impl Iterator<Item = &Trouble> {
        self.reading.iter().flat_map(|reading| &reading.troubles).chain(&self.failed_pods)
    }
}

/// A Node that does not say counts as Ready.
pub fn is_ready(node: &Node) -> bool {
    ready(&node.status.conditions).is_none_or(|ready| ready.status == "True")
}
