//! What was read about a node that may be released or deleted next.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::{
    PoolRollout,
    excuses::condition_key,
    health::{
        broken_conditions, is_ready,
        workload::{is_working, is_workload, siblings_of, workload_of},
    },
};
use crate::{
    disruption::blockers::{Blocker, Member, Stage, pods},
    model::{
        Claim, NodePods, View,
        wire::{Node, Pod, PodsOf},
    },
};

/// How many of a node's workloads are followed when they move.
pub(super) const MAX_FOLLOWED: usize = 10;

#[derive(Debug, Default)]
#[expect(clippy::struct_excessive_bools, reason = "they are independent of each other")]
pub(super) struct Candidate {
    pub at: Timestamp,
    /// Why Karpenter would not replace it, or cannot drain it.
    pub blockers: Vec<String>,
    /// A user has put `do-not-disrupt` on it or on one of its pods.
    pub is_protected: bool,
    pub is_ready: bool,
    pub has_workload: bool,
    /// It runs a workload that would show something about a new node.
    pub can_test: bool,
    /// It runs a workload that was failing before the change. The new node may get only that one.
    pub has_excused_workload: bool,
    pub has_healthy_workload: bool,
    /// A PDB forbids the eviction of a pod on it that is failing, or of one that is not.
    pub pdb_holds_failing_pod: bool,
    pub pdb_holds_healthy_pod: bool,
    pub workloads: Vec<PodsOf>,
    /// The ledger's names for what fails on it, if it is an old node.
    pub failing: BTreeSet<String>,
}

impl PoolRollout {
    /// `pods` are those on the node. `summary` has those of them that can block its drain, with their PDBs.
    pub fn record_candidate(
        &mut self,
        claim: &Claim,
        node: Option<&Node>,
        pods: &[Pod],
        summary: &NodePods,
        view: &View,
    ) {
        let now = self.clock.now;
        let has_annotation = node.is_some_and(|it| it.metadata.annotations.do_not_disrupt.as_deref() == Some("true"));
        let member = Member {
            claim: &claim.meta.key,
            stage: Stage::Running,
            is_drifted: true,
            has_node: node.is_some(),
            is_initialized: claim.initialized,
            is_ready: true,
            do_not_disrupt: has_annotation || claim.do_not_disrupt,
            has_grace_period: claim.grace_period.is_some(),
            pods: summary,
        };
        let held = member.held(now);
        let pdb_holds = |is_unready: bool| {
            let pods = summary.notable.iter().filter(|pod| pod.unready == is_unready);
            pods::blockers(pods, now).iter().any(|blocker| !blocker.is_do_not_disrupt())
        };
        let mut failing = self.failing_on_old_nodes(pods, view);
        if self.is_old_node(Some(claim)) {
            failing.extend(node.into_iter().flat_map(broken_conditions).map(|(name, _)| condition_key(&name)));
            self.record_running_well(pods);
        }
        let workloads = || pods.iter().filter(|pod| is_workload(pod));
        let was_failing = |pod: &Pod| self.run().is_some_and(|run| run.failing_before.contains(&workload_of(pod)));
        let candidate = Candidate {
            at: now,
            blockers: held.blockers.iter().map(ToString::to_string).collect(),
            is_protected: held.blockers.iter().chain(&held.waived).any(Blocker::is_do_not_disrupt),
            is_ready: node.is_some_and(is_ready),
            has_workload: workloads().next().is_some(),
            can_test: workloads().any(|pod| is_working(pod) || !was_failing(pod)),
            has_excused_workload: workloads().any(|pod| !is_working(pod) && was_failing(pod)),
            has_healthy_workload: pods.iter().any(is_working),
            pdb_holds_failing_pod: pdb_holds(true),
            pdb_holds_healthy_pod: pdb_holds(false),
            workloads: workloads().filter_map(siblings_of).take(MAX_FOLLOWED).collect(),
            failing,
        };
        self.memory.candidates.insert(claim.meta.uid.clone(), candidate);
    }

    pub fn record_failed_candidate_read(&mut self, why: String) {
        self.candidate_failure = Some(why);
    }

    pub(super) fn candidate(&self, claim: &Claim) -> Option<&Candidate> {
        self.memory.candidates.get(&claim.meta.uid)
    }

    /// Only a read from this very pass lets a node go.
    pub(super) fn fresh_candidate(&self, claim: &Claim) -> Option<&Candidate> {
        self.candidate(claim).filter(|candidate| candidate.at == self.clock.now)
    }

    pub(super) fn is_blocked(&self, claim: &Claim) -> bool {
        self.candidate(claim).is_some_and(|candidate| !candidate.blockers.is_empty())
    }

    /// Whether releasing it could put a workload on a new node, as far as is known.
    pub(super) fn can_test(&self, claim: &Claim) -> bool {
        self.candidate(claim).is_none_or(|candidate| candidate.can_test)
    }
}
