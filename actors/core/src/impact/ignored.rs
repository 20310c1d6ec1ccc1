//! The drift that a NodeRollout would ignore, by the rules that the controller uses.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    api::Ignore,
    drift::{class::Cause, fleet::Judged, pool::PoolReason},
    model::{HashAnnotation, Key, Revision, View},
    rollout::Adopter,
};

/// The claims that have drifted and that their NodeRollout would not replace for it.
///
/// `view` is the one that they were judged in, `history` the past specs that are known, and `ignore_of` gives a pool's
/// `ignore`.
pub fn ignored_claims<'a>(
    judged: impl Iterator<Item = &'a Judged>,
    view: &View,
    history: &[Revision],
    ignore_of: impl Fn(&Key) -> Ignore,
) -> BTreeSet<&'a Key> {
    let (mut ignores, mut adopters) = (BTreeMap::<&Key, Ignore>::new(), BTreeMap::new());
    let mut is_ignored = |Judged { claim, class, pool: of_pool, verdict, .. }: &'a Judged| {
        let (key, class) = claim.pool.as_ref().zip(class.as_ref())?;
        let ignore = ignores.entry(key).or_insert_with(|| ignore_of(key));
        let mut new_hash = None;
        for cause in &verdict.causes {
            match cause {
                Cause::Hash { new, .. } => new_hash = Some(new.clone()),
                _ if ignore.excuses(cause, class) => {}
                _ => return None,
            }
        }
        if *ignore == Ignore::default() || of_pool.causes.iter().any(|cause| cause.reason() != PoolReason::Hash) {
            return None;
        }
        if new_hash.is_none() && of_pool.causes.is_empty() {
            return Some(true);
        }
        let stamp =
            claim.stamp.clone().map(|own| HashAnnotation { hash: new_hash.unwrap_or(own.hash), version: own.version });
        let pool = view.pools.get(key)?;
        let adopter = adopters.entry((key, stamp.as_ref().map(|stamp| stamp.hash.clone())));
        Some(
            adopter
                .or_insert_with(|| Adopter::new(ignore, pool, class, stamp.as_ref(), history))
                .adoption(claim)
                .is_some(),
        )
    };
    judged
        .filter(|judged| judged.is_drifted() && is_ignored(judged) == Some(true))
        .map(|judged| &judged.claim.meta.key)
        .collect()
}
