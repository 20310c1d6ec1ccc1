//! The drift that a NodeRollout would ignore, by the rules that the controller uses.

use std::collections::{BTreeMap, BTreeSet};

use super::Facts;
use crate::{
    api::Ignore,
    drift::{class::Cause, fleet::Judged, pool::PoolReason},
    model::{HashAnnotation, Key, View},
    rollout::{Adopter, policy_of},
};

/// The claims that have drifted and would not be replaced for it. `view` is the one that they were judged in.
pub(super) fn ignored<'a>(judged: impl Iterator<Item = &'a Judged>, view: &View, facts: &Facts) -> BTreeSet<&'a Key> {
    let history = facts.cluster.revisions.as_deref().unwrap_or_default();
    let (mut ignores, mut adopters) = (BTreeMap::<&Key, Ignore>::new(), BTreeMap::new());
    let mut is_ignored = |Judged { claim, class, pool: of_pool, verdict, .. }: &'a Judged| {
        let (key, class) = claim.pool.as_ref().zip(class.as_ref())?;
        let of_rollout =
            || facts.rollout_of(&key.name).and_then(|rollout| policy_of(rollout).ok()).unwrap_or_default().ignore;
        let ignore = ignores.entry(key).or_insert_with(of_rollout);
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

/// What a report must say it has not checked, if a NodeRollout ignores fields and there is no history to go by.
pub(super) fn unproven(facts: &Facts) -> Option<String> {
    let error = facts.cluster.revisions.as_ref().err()?;
    let mut policies = facts.known_rollouts().iter().filter_map(|rollout| rollout.policy().ok());
    policies
        .any(|policy| !policy.ignore.fields.is_empty())
        .then(|| format!("which nodes differ only in ignored fields: {} {}", error.action, error.kind))
}
