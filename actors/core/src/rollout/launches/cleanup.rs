//! Removes what we have made or changed and no longer need. It goes by the objects and not by the ledger, so a crash, a
//! lost ledger or a pool that leaves strands nothing.

use std::{collections::BTreeSet, sync::Arc};

use super::{LaunchWrite, copy::MAX_FAILURES};
use crate::{
    api::{Ledger, PoolRecord},
    model::{Claim, Key, View},
    rollout::claims::{has_begun, pool_of},
};

/// The next write that undoes what we did to a claim, if its pool has no use for that. `record` is the pool's.
pub fn leftover(claim: &Arc<Claim>, record: Option<&PoolRecord>) -> Option<LaunchWrite> {
    if claim.meta.deleting {
        return None;
    }
    let record = record.filter(|record| record.launches.is_some());
    let run = record.and_then(|record| record.run.as_ref());
    let is_listed = || run.is_some_and(|run| run.attempt.boot_check.canaries.contains_key(claim.meta.name()));
    if claim.is_canary && !is_listed() {
        Some(LaunchWrite::DeleteCanary(claim.clone()))
    } else if claim.is_protected_by_us && !is_listed() {
        Some(LaunchWrite::Unprotect(claim.clone()))
    } else {
        // Karpenter tries a failed replacement again sooner than a release can be taken back, unless the drift has gone.
        let copy_works =
            |record: &&PoolRecord| record.launches.as_ref().is_some_and(|it| it.failed.len() < MAX_FAILURES);
        let is_wanted = || record.filter(copy_works).is_some_and(|record| record.halt().is_some() || has_begun(claim));
        (claim.is_rolled_back() && !is_wanted()).then(|| LaunchWrite::RestoreHash(claim.clone()))
    }
}

/// The writes for all claims, and for the copies that no pool keeps and no claim names.
pub fn clean_up(ledger: &Ledger, view: &View) -> Vec<LaunchWrite> {
    let touched = view.claims.values().filter(|it| it.is_canary || it.is_protected_by_us || it.is_rolled_back());
    let mut writes: Vec<LaunchWrite> =
        touched.filter_map(|claim| leftover(claim, pool_of(claim).and_then(|pool| ledger.pools.get(pool)))).collect();

    // It stops Karpenter in every pool, and its own pool is no longer followed.
    let names_copy = |claim: &Claim| {
        claim.class.as_ref().and_then(|key| view.classes.get(key)).is_some_and(|class| class.copy_of().is_some())
    };
    let has_left = |claim: &Claim| pool_of(claim).is_none_or(|pool| !ledger.pools.contains_key(pool));
    let unlaunched = view.claims.values().filter(|it| it.launch_error.is_some() && !it.meta.deleting);
    writes.extend(unlaunched.filter(|it| names_copy(it) && has_left(it)).cloned().map(LaunchWrite::DeleteFailed));

    let copies = view.classes.values().filter(|class| class.copy_of().is_some() && !class.meta.deleting);
    let unused: Vec<_> = copies.filter(|copy| !ledger.copies.contains_key(copy.meta.name())).collect();
    if !unused.is_empty() && view.unreadable.is_empty() {
        let of_pools = view.pools.values().filter_map(|pool| pool.class.as_ref());
        let named: BTreeSet<&Key> =
            view.claims.values().filter_map(|claim| claim.class.as_ref()).chain(of_pools).collect();
        let unnamed = unused.into_iter().filter(|copy| !named.contains(&copy.meta.key));
        writes.extend(unnamed.cloned().map(LaunchWrite::DeleteCopy));
    }
    writes
}
