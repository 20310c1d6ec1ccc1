//! Why a plan cannot tell what becomes of some nodes.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    drift::{class::Gap, fleet::Judged, pool::PoolReason},
    impact::{AwsFacts, Effect, Impact, UnknownHash},
    model::{DriftReason, Key},
    nodeclass::resolution::Resolution,
    report::{
        evaluator::{Evaluator, is_failed_read},
        per_node,
    },
};

/// What is wrong with each edited class, then with each edited pool.
pub fn of_objects(
    impact: &Impact<'_>,
    resolved: &BTreeMap<&Key, &Resolution>,
    evaluator: &Evaluator<'_>,
) -> Vec<String> {
    let mut reasons = Vec::new();
    for class in &impact.edit.classes {
        let key = class.key();
        for failure in resolved.get(key).into_iter().flat_map(|found| evaluator.failures(&class.new, found)) {
            let state = if is_failed_read(&failure) { "cannot be resolved" } else { "would not be ready" };
            reasons.push(format!("{key} {state}: {failure}"));
        }
        reasons.extend(impact.unknown_hashes.get(key).map(|why| with_advice(why, evaluator)));
    }
    reasons.extend(impact.edit.pools.values().filter_map(|pool| pool.why_unknown.clone()));
    reasons
}

fn with_advice(why: &UnknownHash, evaluator: &Evaluator<'_>) -> String {
    match why {
        UnknownHash::Differs { covers_ca_bundle: true, .. } => format!(
            "{why}. No CA bundle fits (tried {}); set CLUSTER_CA_BUNDLE to the one that Karpenter uses, or wait if it has yet to see the last edit",
            evaluator.ca_bundle_sources()
        ),
        UnknownHash::Differs { .. } => format!("{why}. Karpenter may not have seen the last edit yet"),
        _ => why.to_string(),
    }
}

/// The gaps of the unknown claims. Those that follow from a class, a pool or a failed read that the plan names anyway
/// are left out.
pub fn of_claims(impact: &Impact<'_>, aws: &AwsFacts<'_>) -> Vec<String> {
    let unknown = impact.claims.iter().filter(|claim| claim.effect == Effect::Unknown).map(|claim| &claim.after);
    let gaps = unknown.flat_map(|judged| {
        let doubted = impact.edit.pool_of(&judged.claim).filter(|pool| pool.why_unknown.is_some());
        let is_named = |check| doubted.is_some_and(|pool| check == PoolReason::Hash || !pool.is_evaluated);
        let of_pool = judged.pool.gaps.iter().filter(|gap| !is_named(gap.check)).map(|gap| &gap.why);
        let of_class = judged.verdict.gaps.iter().filter(|gap| !has_named_cause(gap, judged, impact, aws));
        of_pool.chain(of_class.map(|gap| &gap.why)).collect::<BTreeSet<_>>()
    });
    per_node(gaps).collect()
}

fn has_named_cause(gap: &Gap, judged: &Judged, impact: &Impact<'_>, aws: &AwsFacts<'_>) -> bool {
    let Some((check, class)) = gap.check.zip(judged.class.as_ref().map(|class| &class.meta.key)) else {
        let (view, pool) = (&impact.edit.after, judged.claim.pool.as_ref());
        let class = pool.and_then(|pool| view.pools.get(pool)?.class.as_ref());
        return pool.into_iter().chain(class).any(|key| view.unreadable.contains_key(key));
    };
    if impact.knows_expectation(class, check) {
        return !aws.has_all_instances && check.rests_on_instance();
    }
    aws.edited.get(class).is_some_and(|found| match check {
        DriftReason::Hash => impact.unknown_hashes.contains_key(class),
        DriftReason::Image => found.images.is_err(),
        DriftReason::SecurityGroups => found.security_groups.is_err(),
        DriftReason::Subnet => found.subnets.is_err(),
        DriftReason::Reservation => found.reservations.is_err(),
        DriftReason::PlacementGroup => found.placement_group.is_err(),
    })
}
