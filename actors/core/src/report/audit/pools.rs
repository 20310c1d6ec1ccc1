//! Pools that cannot launch, cannot roll, or could roll all at once.

use super::{Audit, Check, Severity};
use crate::{
    disruption::{budget::Unlimited, pace, pace::PermanentBlocker},
    model::{Class, ImageSource, Key, Object, Pool},
    report::{Facts, rollout::unready},
};

pub fn check(facts: &Facts, audit: &mut Audit) {
    for pool in facts.view.pools.values().filter(|pool| !pool.meta.deleting) {
        // Another provider's pool is not ours to judge.
        let Some(class) = &pool.class else { continue };
        check_can_roll(pool, facts, audit);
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

fn check_pace(pool: &Pool, class: &Class, facts: &Facts, audit: &mut Audit) {
    let ImageSource::Published(catalog) = &class.selectors.images else { return };
    let is_gated = facts.rollout_of(pool.meta.name()).is_some_and(|rollout| unready(rollout).is_none());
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
