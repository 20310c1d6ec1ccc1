//! The claims that we delete ourselves, because Karpenter would neither replace them nor get past them.

use std::sync::Arc;

use super::{PoolRollout, choice::PATIENCE, health::Sight, pool::has_begun};
use crate::{model::Claim, time::between};

impl PoolRollout {
    /// It has drifted and is long past its time to initialize, whichever change it came with.
    pub(super) fn is_stranded(&self, claim: &Claim) -> bool {
        claim.mark.is_some()
            && self.is_overdue(claim)
            && self.settled().is_some_and(|attempt| !attempt.finds_new(claim))
    }

    /// A node that has been Ready may run pods for years without being initialized, and is not ours to delete.
    fn never_came_up(&self, claim: &Claim) -> bool {
        match self.memory.looks.get(&claim.meta.uid).filter(|look| look.at == self.now).map(|look| &look.sight) {
            Some(Sight::Uninitialized) => claim.node.is_none(),
            Some(Sight::NotReady { since }) => between(claim.meta.created, *since) < self.deadline(claim),
            _ => false,
        }
    }

    /// The claims that did not initialize, and either were found bad or have drifted without ever coming up.
    pub(super) fn doomed(&self) -> impl Iterator<Item = &Arc<Claim>> {
        self.staying().filter(|claim| !claim.initialized).filter(|claim| {
            let Some((run, attempt)) = self.record.run.as_ref().zip(self.settled()) else { return false };
            run.bad_earlier.contains(claim.meta.name())
                || attempt.finds_bad(claim)
                || (self.is_stranded(claim) && self.never_came_up(claim))
        })
    }

    /// The bad nodes of earlier targets that are still here, although Karpenter has had time to replace them.
    pub(super) fn lingering(&self) -> impl Iterator<Item = &Arc<Claim>> {
        let run =
            self.record.run.as_ref().filter(|run| self.may_clear && between(run.attempt.since, self.now) >= PATIENCE);
        let spoilt = run.into_iter().flat_map(|run| &run.bad_earlier).filter_map(|name| self.claim(name));
        spoilt.filter(|claim| claim.initialized && claim.mark.is_some() && !claim.meta.deleting && !has_begun(claim))
    }

    /// One of those whose own fault keeps it here: its failing pod uses up a PDB, or its being NotReady the pool's
    /// budget. A drain keeps to PDBs, and lets an unready pod go.
    pub(super) fn self_blocked(&self) -> Option<&Arc<Claim>> {
        let is_quiet = self.claims.iter().all(|claim| !claim.meta.deleting && !has_begun(claim));
        self.lingering().find(|claim| {
            let prospect = self.memory.prospects.get(&claim.meta.uid);
            is_quiet && prospect.is_some_and(|prospect| prospect.at == self.now && prospect.blocks_itself)
        })
    }
}
