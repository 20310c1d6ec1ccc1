//! What a plan remarks on about its pools, beyond their drift.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    impact::{Edit, PoolEdit},
    manifest::PoolManifest,
    model::{Key, listed},
    report::{
        counted,
        evaluator::{Evaluator, ResolvedClass},
    },
};

pub fn of_pools(
    manifests: &[PoolManifest],
    edit: &Edit,
    live: &BTreeMap<Key, ResolvedClass>,
    evaluator: &Evaluator<'_>,
) -> Vec<String> {
    let pools = manifests.iter().map(|manifest| &manifest.pool);
    let unevaluated = pools.filter(|pool| edit.pools.get(&pool.meta.key).is_none_or(|pool| !pool.is_evaluated));
    let named: BTreeSet<&Key> = unevaluated.filter_map(|pool| pool.class.as_ref()).collect();
    let unplanned = named.into_iter().filter(|class| edit.class(class).is_none());
    let mut notes: Vec<String> =
        unplanned.map(|class| format!("{class} is named by a pool, but is not in the input")).collect();

    for pool in edit.pools.values().filter(|pool| pool.is_evaluated) {
        let fewer = Some(scale_down(pool)).filter(|fewer| *fewer > 0).map(|fewer| counted(fewer, "node"));
        let key = &pool.new.meta.key;
        notes.extend(fewer.map(|fewer| format!("{key} would be scaled down by {fewer}, whatever its budgets say")));
        // The failures of a planned class are reported as its own.
        let new_class = pool.new.class.as_ref().filter(|class| pool.moves_class() && edit.class(class).is_none());
        if let Some((key, ResolvedClass { class, found })) = new_class.and_then(|class| live.get_key_value(class))
            && let Some(failure) = evaluator.failures(class, found).first()
        {
            notes.push(format!(
                "{} would use {key}, which may not be able to launch nodes: {failure}",
                pool.new.meta.key
            ));
        }
    }
    let new: Vec<&Key> = edit.pools.iter().filter(|(_, pool)| pool.live.is_none()).map(|(key, _)| key).collect();
    notes.extend((!new.is_empty()).then(|| format!("Not in the cluster yet: {}", listed(new))));
    notes
}

/// How many nodes a static pool would lose by having fewer replicas.
pub(super) fn scale_down(edit: &PoolEdit) -> usize {
    let old = edit.live.as_ref().and_then(|live| live.spec["replicas"].as_u64());
    let fewer = old.zip(edit.new.spec["replicas"].as_u64()).map_or(0, |(old, new)| old.saturating_sub(new));
    usize::try_from(fewer).unwrap_or(usize::MAX)
}
