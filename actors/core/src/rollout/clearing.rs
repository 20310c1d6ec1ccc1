//! The claims that we delete ourselves, because Karpenter would neither replace them nor get past them.

use std::sync::Arc;

use super::{PoolRollout, choice::START_TIMEOUT, health::NodeHealth, pool::has_begun};
use crate::{model::Claim, time::between};

impl PoolRollout {
    /// The claim has drifted and did not initialize in time, whichever change it was launched from.
    pub(super) fn failed_to_initialize(&self, claim: &Claim) -> bool {
        claim.mark.is_some()
            && self.is_overdue(claim)
            && self.settled().is_some_and(|attempt| !attempt.finds_new(claim))
    }

    /// A node that has been Ready may run pods for years without being initialized, and is not ours to delete.
    fn never_came_up(&self, claim: &Claim) -> bool {
        match self
            .memory
            .observations
            .get(&claim.meta.uid)
            .filter(|seen| seen.at == self.now)
            .map(|seen| &seen.node_health)
        {
            Some(NodeHealth::Uninitialized) => claim.node.is_none(),
            Some(NodeHealth::NotReady { since }) => between(claim.meta.created, *since) < self.deadline(claim),
            _ => false,
        }
    }

    /// The claims that did not initialize, and either were found bad or have drifted without ever coming up.
    pub(super) fn to_delete(&self) -> impl Iterator<Item = &Arc<Claim>> {
        self.not_deleting().filter(|claim| !claim.initialized).filter(|claim| {
            let Some((run, attempt)) = self.record.run.as_ref().zip(self.settled()) else { return false };
            run.bad_earlier.contains(claim.meta.name())
                || attempt.finds_bad(claim)
                || (self.failed_to_initialize(claim) && self.never_came_up(claim))
        })
    }

    /// The bad nodes of earlier targets that are still here, although Karpenter has had time to replace them.
    pub(super) fn earlier_bad_nodes(&self) -> impl Iterator<Item = &Arc<Claim>> {
        let run = self
            .record
            .run
            .as_ref()
            .filter(|run| self.may_clear && between(run.attempt.since, self.now) >= START_TIMEOUT);
        let bad_earlier = run.into_iter().flat_map(|run| &run.bad_earlier).filter_map(|name| self.claim(name));
        bad_earlier
            .filter(|claim| claim.initialized && claim.mark.is_some() && !claim.meta.deleting && !has_begun(claim))
    }

    /// One such node whose own failure blocks its replacement: its failing pod uses up a PDB, or it is NotReady and
    /// uses up the pool's budget. Deleting it is safe, since the drain keeps to PDBs and can evict an unready pod.
    pub(super) fn self_blocked(&self) -> Option<&Arc<Claim>> {
        let is_quiet = self.claims.iter().all(|claim| !claim.meta.deleting && !has_begun(claim));
        self.earlier_bad_nodes().find(|claim| {
            let candidate = self.memory.candidate_reads.get(&claim.meta.uid);
            is_quiet && candidate.is_some_and(|candidate| candidate.at == self.now && candidate.blocks_itself)
        })
    }
}
