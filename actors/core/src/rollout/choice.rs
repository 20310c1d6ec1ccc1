//! Which nodes to release: bad ones, then those that can go now and run pods, spread over zones, the oldest first.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use jiff::Timestamp;

use super::{
    PoolRollout,
    health::{is_ready, is_workload, siblings_of},
    pool::has_begun,
};
use crate::{
    api::{BlockedNode, Release},
    disruption::blockers::{Blocker, Member, Stage},
    model::{
        Claim, NodePods,
        wire::{Node, Pod, PodsOf},
    },
    time::between,
};

/// How long Karpenter has to begin on a released node before another gets its place.
pub(super) const START_TIMEOUT: Duration = Duration::from_mins(2);
/// How often the blockers of a released node are read again.
const CANDIDATE_READ_LIFETIME: Duration = Duration::from_secs(30);
/// How many more nodes are read about than can be released.
const SPARE_CANDIDATES: usize = 10;
const MAX_PASSED_OVER: usize = 100;
const MAX_FOLLOWED: usize = 10;

/// What was read about an old node that may be released next.
#[derive(Debug)]
pub(super) struct Candidate {
    pub at: Timestamp,
    /// It is NotReady or has a failing pod under a PDB, and neither it nor its pods have `do-not-disrupt`.
    pub blocks_itself: bool,
    blockers: Vec<String>,
    runs_pods: bool,
    workloads: Vec<PodsOf>,
}

impl PoolRollout {
    fn candidates(&self) -> impl Iterator<Item = &Arc<Claim>> {
        let to_delete: Vec<_> = self.to_delete().collect();
        self.drifted().filter(move |claim| {
            let is_at_rest = claim.held && claim.release.is_none() && !has_begun(claim);
            // Until it has registered it cannot go, and Karpenter would copy the release to its Node.
            is_at_rest
                && claim.node.is_some()
                && !self.record.releases.contains_key(claim.meta.name())
                && !to_delete.contains(claim)
        })
    }

    /// The candidates, the best first, by what is known of them. Of the blocked, the one read longest ago is first.
    fn ranked(&self) -> Vec<&Arc<Claim>> {
        let Some(run) = &self.record.run else { return Vec::new() };
        let standing = |claim: &Claim| {
            let (name, candidate) = (claim.meta.name(), self.memory.candidate_reads.get(&claim.meta.uid));
            (
                candidate.filter(|candidate| !candidate.blockers.is_empty()).map(|candidate| candidate.at),
                run.attempt.passed_over.iter().position(|passed| passed == name),
                !run.bad_earlier.contains(name),
                candidate.is_some_and(|candidate| !candidate.runs_pods),
            )
        };
        let mut ranked: Vec<_> = self.candidates().map(|claim| (standing(claim), 0, claim)).collect();
        ranked.sort_by_key(|(standing, _, claim)| (*standing, claim.meta.created));

        let mut taken = BTreeMap::<_, usize>::new();
        for claim in self.new_nodes().chain(self.not_started().map(|(claim, _)| claim)) {
            *taken.entry(claim.zone()).or_default() += 1;
        }
        for (_, round, claim) in &mut ranked {
            let in_zone = taken.entry(claim.zone()).or_default();
            (*round, *in_zone) = (*in_zone, *in_zone + 1);
        }
        ranked.sort_by_key(|(standing, round, _)| (*standing, *round));
        ranked.into_iter().map(|(_, _, claim)| claim).collect()
    }

    /// The nodes whose blockers are to be read: the likely next ones, and the released ones that are still here.
    pub fn blockers_to_read(&self) -> Vec<Arc<Claim>> {
        let is_stale = |claim: &&Arc<Claim>| {
            let candidate = self.memory.candidate_reads.get(&claim.meta.uid);
            candidate.is_none_or(|candidate| between(candidate.at, self.now) >= CANDIDATE_READ_LIFETIME)
        };
        let next = if self.room > 0 { self.ranked() } else { Vec::new() };
        let waiting = self.not_started().map(|(claim, _)| claim).chain(self.earlier_bad_nodes()).filter(is_stale);
        next.into_iter().take(self.room + SPARE_CANDIDATES).chain(waiting).cloned().collect()
    }

    /// `pods` are those on the node. `summary` has those of them that can block its drain, with their PDBs.
    pub fn record_blockers(&mut self, claim: &Claim, node: Option<&Node>, pods: &[Pod], summary: &NodePods) {
        let member = Member {
            claim: &claim.meta.key,
            stage: Stage::Running,
            is_drifted: true,
            has_node: node.is_some(),
            is_initialized: claim.initialized,
            is_ready: true,
            do_not_disrupt: node
                .is_some_and(|node| node.metadata.annotations.do_not_disrupt.as_deref() == Some("true")),
            has_grace_period: claim.grace_period.is_some(),
            pods: summary,
        };
        let held = member.held(self.now);
        let is_failing = node.is_some_and(|node| !is_ready(node))
            || summary.notable.iter().any(|pod| pod.unready && !pod.pdbs.is_empty());
        let candidate = Candidate {
            at: self.now,
            blocks_itself: is_failing && !held.blockers.iter().chain(&held.waived).any(Blocker::is_do_not_disrupt),
            blockers: held.blockers.iter().map(ToString::to_string).collect(),
            runs_pods: summary.movable > 0,
            workloads: pods.iter().filter(|pod| is_workload(pod)).filter_map(siblings_of).take(MAX_FOLLOWED).collect(),
        };
        self.memory.candidate_reads.insert(claim.meta.uid.clone(), candidate);
    }

    pub fn record_failed_blocker_read(&mut self, why: &str) {
        self.waiting_for = format!("a successful read of the nodes to release: {why}");
    }

    /// Releases as many nodes as there is room for, of those whose blockers were read in this pass.
    pub(super) fn choose(&mut self) {
        // The pods of a node that is being deleted bring a new one by themselves.
        if self.room == 0 || self.self_blocked().is_some() {
            return;
        }
        let (ranked, candidate_reads) = (self.ranked(), &self.memory.candidate_reads);
        // A blocked node is released too, since the block may lift, but only once every other node has been read.
        let all_were_read = ranked.iter().all(|claim| candidate_reads.contains_key(&claim.meta.uid));
        let is_fit = |claim: &&Arc<Claim>| {
            let candidate = candidate_reads.get(&claim.meta.uid).filter(|candidate| candidate.at == self.now);
            let candidate = candidate.filter(|candidate| candidate.runs_pods || self.memory.idle_since.is_none());
            candidate.is_some_and(|candidate| candidate.blockers.is_empty() || all_were_read)
        };
        let chosen: Vec<Arc<Claim>> = ranked.into_iter().filter(is_fit).take(self.room).cloned().collect();
        for claim in chosen {
            let release = Release::open(claim.meta.uid.clone(), self.now);
            self.record.releases.insert(claim.meta.name().to_owned(), release);
            if let Some(run) = &mut self.record.run {
                run.reached.get_or_insert(self.now);
                let moved = &mut run.attempt.moved;
                for workload in
                    self.memory.candidate_reads.get(&claim.meta.uid).into_iter().flat_map(|it| &it.workloads)
                {
                    moved.retain(|other| **other != *workload);
                    moved.insert(0, workload.clone().into());
                }
                moved.truncate(MAX_FOLLOWED);
            }
        }
    }

    /// False only if some drifted nodes have been read and none of them runs a workload.
    pub(super) fn may_have_pods_to_move(&self) -> bool {
        let mut read = self.drifted().filter_map(|claim| self.memory.candidate_reads.get(&claim.meta.uid)).peekable();
        read.peek().is_none() || read.any(|candidate| candidate.runs_pods)
    }

    /// Takes back the releases that Karpenter has not begun on in time, as long as there are other nodes to try.
    pub(super) fn pass_over_slow_releases(&mut self) {
        let slow = self.not_started().filter(|(_, release)| between(release.since, self.now) >= START_TIMEOUT);
        let swapped: Vec<Arc<Claim>> = slow.zip(self.candidates()).map(|((claim, _), _)| claim.clone()).collect();
        for claim in swapped {
            self.withdraw(&claim);
            let Some(attempt) = self.attempt_mut() else { return };
            attempt.passed_over.retain(|name| name != claim.meta.name());
            attempt.passed_over.push(claim.meta.name().to_owned());
            if attempt.passed_over.len() > MAX_PASSED_OVER {
                attempt.passed_over.remove(0);
            }
        }
    }

    pub(super) fn blocked(&self) -> impl Iterator<Item = BlockedNode> {
        self.not_started().filter_map(|(claim, _)| {
            let blockers = &self.memory.candidate_reads.get(&claim.meta.uid)?.blockers;
            let (name, node) = (claim.meta.name().to_owned(), claim.node.as_deref().unwrap_or_default().to_owned());
            (!blockers.is_empty()).then(|| BlockedNode { claim: name, node, blockers: blockers.clone() })
        })
    }
}
