//! Pools that cannot launch, cannot roll, or could lose nodes all at once or during a freeze.

use std::{collections::BTreeMap, time::Duration};

use jiff::Timestamp;

use super::{Audit, Check, Severity};
use crate::{
    disruption::{
        budget::{Budgets, Unlimited},
        pace,
        pace::PermanentBlocker,
    },
    model::{Class, ImageSource, Key, Object, Pool},
    report::{Facts, counted, rollout::holds_drift},
    time::after,
};

/// How far ahead an expiry is worth a warning.
const EXPIRY_HORIZON: Duration = Duration::from_hours(7 * 24);

pub fn check(facts: &Facts, audit: &mut Audit) {
    let expiries = expiries_by_pool(facts);
    for pool in facts.view.pools.values().filter(|pool| !pool.meta.deleting) {
        // Another provider's pool is not ours to judge.
        let Some(class) = &pool.class else { continue };
        check_can_roll(pool, facts, audit);
        check_expiry(pool, expiries.get(&pool.meta.key).map_or(&[], Vec::as_slice), audit);
        match facts.view.get(class) {
            None => report_missing(pool, class, "does not exist", audit),
            Some(Object::Class(found)) if found.meta.deleting => report_missing(pool, class, "is being deleted", audit),
            Some(Object::Class(found)) => check_pace(pool, &found, facts, audit),
            Some(_) => {}
        }
    }
}

fn report_missing(pool: &Pool, class: &Key, state: &str, audit: &mut Audit) {
    let detail = format!("it names {class}, which {state}");
    let fix = "Create the class, or point the pool at another; until then it launches no node.";
    audit.report(Check::MissingClass, Severity::Critical, &pool.meta.key, detail, fix);
}

fn check_can_roll(pool: &Pool, facts: &Facts, audit: &mut Audit) {
    let key = &pool.meta.key;
    let found = pace::permanent_blockers(pool, facts.cluster.taken).map_err(|why| format!("{key}: {why}"));
    for standstill in audit.need(&[Check::FrozenPool], found).unwrap_or_default() {
        let fix = match standstill {
            PermanentBlocker::RefusedSchedule(_) => {
                "Correct the schedule; until then Karpenter disrupts no node for any reason."
            }
            PermanentBlocker::NoAllowance { .. } => {
                "Give the budget a window that ends, or reasons that leave out Drifted."
            }
            PermanentBlocker::NodeLimit { .. } => "Raise limits.nodes above replicas.",
        };
        audit.report(Check::FrozenPool, Severity::Warning, key, standstill.to_string(), fix);
    }
}

fn expiries_by_pool(facts: &Facts) -> BTreeMap<&Key, Vec<Timestamp>> {
    let (now, mut expiries) = (facts.cluster.taken, BTreeMap::<&Key, Vec<Timestamp>>::new());
    for claim in facts.view.claims.values().filter(|claim| !claim.meta.deleting) {
        let end = claim.lifetime_seconds.map(|it| after(claim.meta.created, Duration::from_secs(it.get().into())));
        if let Some((pool, end)) = claim.pool.as_ref().zip(end.filter(|at| *at <= after(now, EXPIRY_HORIZON))) {
            expiries.entry(pool).or_default().push(end.max(now));
        }
    }
    expiries
}

/// Expiry keeps to no budget. Budgets that cannot be read are reported by another check.
fn check_expiry(pool: &Pool, expiries: &[Timestamp], audit: &mut Audit) {
    let Ok(budgets) = Budgets::of(pool) else { return };
    // Of one node, only a budget of zero allows none.
    let freeze_at = |at: &Timestamp| Some((*at, budgets.in_force(*at, 1).filter(|(_, allowed)| *allowed == 0)?.0));
    let frozen: Vec<_> = expiries.iter().filter_map(freeze_at).collect();
    if let Some((first, budget)) = frozen.iter().min_by_key(|(at, _)| *at) {
        let (nodes, first) = (counted(frozen.len(), "node"), first.strftime("%a %F %R UTC"));
        let detail = format!("{nodes} will expire while {budget} allows no disruption, the first on {first}");
        let fix = "Expiry ignores budgets, and a new expireAfter reaches only new nodes: replace these before then.";
        audit.report(Check::ExpiryInFreeze, Severity::Warning, &pool.meta.key, detail, fix);
    }
}

fn check_pace(pool: &Pool, class: &Class, facts: &Facts, audit: &mut Audit) {
    let ImageSource::Published(catalog) = &class.selectors.images else { return };
    let is_gated = facts.rollout_of(pool.meta.name()).is_some_and(holds_drift);
    if is_gated || !catalog.name.ends_with("@latest") {
        return;
    }
    let key = &pool.meta.key;
    let found = pace::unlimited(pool, facts.cluster.taken).map_err(|why| format!("{key}: {why}"));
    if let Some(unlimited) = audit.need(&[Check::UnpacedLatest], found).flatten() {
        let when = if unlimited == Unlimited::Always { "" } else { " between its budgets' windows" };
        let detail =
            format!("each release of {} drifts all its nodes, and nothing limits the pace{when}", catalog.name);
        let fix = "Pin the alias to a version, or add a budget below 100% that has no schedule and covers Drifted.";
        audit.report(Check::UnpacedLatest, Severity::Warning, key, detail, fix);
    }
}
