//! Finds the claims whose drift `ignore` covers, so that the steps neither count nor release them.

use std::{collections::BTreeSet, sync::Arc};

use super::{Adopter, Adoption, PoolRollout, attempt::MAX_SETTLE, claims::has_begun, marks::ExpectedDrift};
use crate::{
    drift::{class::Verdict, pool::PoolReason},
    model::{Claim, ClusterIdentity, DriftReason, Launch, Revision, interned},
    time::{between, whole_seconds},
};

impl PoolRollout {
    /// The hashes whose stored specs are needed to tell which fields the drifted claims differ in.
    pub fn to_look_up(&self) -> BTreeSet<Arc<str>> {
        let claims = self.drifted().filter(|claim| self.may_adopt(claim));
        let of_class = self.class.as_ref().and_then(|class| class.stamp.as_ref()).map(|it| &*it.hash);
        let hashes = claims.flat_map(|claim| [claim.stamp.as_ref().map(|it| &*it.hash), claim.pool_hash(), of_class]);
        hashes.flatten().map(interned).collect()
    }

    /// Without `ignore.fields`, a class's hash can still differ for no field at all, after a change of hash version.
    fn may_adopt(&self, claim: &Claim) -> bool {
        let by_ignore = (self.ignores_fields() || claim.launch.is_some()) && is_marked_for_a_hash(claim);
        by_ignore || claim.marked_for() == Some(DriftReason::Hash)
    }

    pub fn ignores_fields(&self) -> bool {
        !self.policy.ignore.fields.is_empty()
    }

    /// The claims that may have drifted by ignored security groups alone. Only their instances can show that.
    pub fn to_inspect(&self) -> impl Iterator<Item = &Arc<Claim>> {
        let ignores_groups = !self.policy.ignore.security_groups.is_empty();
        self.drifted().filter(move |claim| ignores_groups && claim.marked_for() == Some(DriftReason::SecurityGroups))
    }

    /// `verdicts` are those on the claims of [`Self::to_inspect`], in their order.
    pub fn exclude_ignored(&mut self, history: &[Revision], verdicts: &[Verdict], cluster_identity: &ClusterIdentity) {
        let Some((pool, class)) = self.pool.clone().zip(self.class.clone()) else { return };
        let class = &*class;
        let ignore = &self.policy.ignore;
        let is_excused = |verdict: &Verdict| {
            let was_read = verdict.gaps.iter().all(|gap| gap.check != Some(DriftReason::SecurityGroups));
            was_read && verdict.causes.iter().all(|cause| ignore.excuses(cause, class))
        };
        let inspected = self.to_inspect().zip(verdicts);
        let mut harmless: Vec<Arc<Claim>> =
            inspected.filter(|(_, it)| is_excused(it)).map(|(claim, _)| claim.clone()).collect();
        self.ignored = harmless.len();

        let by_hash = self.drifted().filter(|claim| self.may_adopt(claim) && !has_begun(claim));
        let by_hash: Vec<Arc<Claim>> = by_hash.cloned().collect();
        if !by_hash.is_empty() {
            let adopter = Adopter::new(ignore, &pool, class, class.stamp.as_ref(), history);
            let expected_drift = ExpectedDrift::of(&pool, class, cluster_identity);
            for claim in by_hash {
                let was_just_adopted =
                    claim.launch.as_ref().is_some_and(|launch| between(launch.adopted, self.clock.now) < MAX_SETTLE);
                if let Some(adoption) =
                    adopter.adoption(&claim).filter(|_| !expected_drift.finds_more_than_hashes(&claim))
                {
                    let launch = Launch { adopted: whole_seconds(self.clock.now), ..adoption.launch };
                    // Until it has registered, Karpenter would copy our annotation to its Node.
                    self.adoptions
                        .extend(claim.node.is_some().then(|| (claim.clone(), Adoption { launch, ..adoption })));
                    harmless.push(claim);
                } else if was_just_adopted && expected_drift.finds_mark_late(&claim) {
                    harmless.push(claim);
                }
            }
        }
        for claim in &harmless {
            self.set_aside(claim);
        }
    }

    /// Treats the claim as not drifted. While its `Drifted` condition is True it still counts, so that it gets held.
    pub(super) fn set_aside(&mut self, claim: &Claim) {
        self.harmless.insert(claim.meta.uid.clone());
        if let Some(index) = self.index_of(claim.meta.name()).filter(|_| claim.held) {
            self.claims[index] = Arc::new(Claim { mark: None, ..claim.clone() });
        }
    }
}

/// Karpenter checks the hashes first, so a claim with another reason has the current ones.
fn is_marked_for_a_hash(claim: &Claim) -> bool {
    claim.marked_for() == Some(DriftReason::Hash) || PoolReason::marked_on(claim) == Some(PoolReason::Hash)
}
