//! Held nodes that need a person, NodeRollouts that are not Ready, and pools that have no last good copy to launch from.

use std::time::Duration;

use super::{Audit, Check, Severity};
use crate::{
    api::{Phase, PoolStatus},
    disruption::blockers::Blocker,
    model::{Claim, Key, Kind},
    report::{
        Facts, counted,
        held::{HeldBy, is_held, unknown_rollouts},
        rollout::{is_observing, stalled, unready},
    },
    time,
};

const LONG_HOLD: Duration = Duration::from_hours(7 * 24);

pub fn check(facts: &Facts, audit: &mut Audit) {
    let mut held: Vec<&Claim> = facts.view.claims.values().map(AsRef::as_ref).filter(|claim| is_held(claim)).collect();
    held.sort_by_key(|claim| &claim.pool);
    for claims in held.chunk_by(|a, b| a.pool == b.pool) {
        if let Some(pool) = &claims[0].pool {
            check_hold(pool, claims, facts, audit);
        }
    }
    if let Some(why) = unknown_rollouts(facts) {
        audit.skip(&Check::OF_ROLLOUTS, &why);
    }
    for rollout in facts.known_rollouts() {
        let is_meant = is_observing(rollout);
        if let Some(why) = unready(rollout).filter(|_| !is_meant) {
            let fix = "Mend what its Ready condition names; until then its pools may roll unchecked, or not at all.";
            let resource = format!("NodeRollout/{}", rollout.name());
            audit.report(Check::UnreadyRollout, Severity::Warning, &resource, why, fix);
        }
        rollout.status.pools.iter().filter(|_| !is_meant).for_each(|pool| check_launches(pool, audit));
    }
}

/// The condition `LaunchesProtected` names only the first such pool.
fn check_launches(pool: &PoolStatus, audit: &mut Audit) {
    let Some(launches) = pool.launches.as_ref().filter(|launches| !launches.problem.is_empty()) else { return };
    let detail = format!("a bad change would reach its new nodes, and would not be rolled back: {}", launches.problem);
    let fix = "Mend what keeps it from using a copy of its class, or set `launches: Latest` in its NodeRollout.";
    audit.report(Check::UnprotectedLaunches, Severity::Warning, &Key::new(Kind::NodePool, &pool.name), detail, fix);
}

fn check_hold(pool: &Key, held: &[&Claim], facts: &Facts, audit: &mut Audit) {
    let Some(HeldBy { blocker }) = HeldBy::of(&pool.name, held, facts) else { return };
    let oldest = held.iter().filter_map(|claim| claim.mark.as_ref()?.since).min();
    let is_long = oldest.is_some_and(|since| time::between(since, facts.cluster.taken) > LONG_HOLD);
    let how_long = if is_long { ", some for over a week" } else { "" };
    let detail = format!("{} held{how_long}: {blocker}", counted(held.len(), "drifted node"));
    let is_stalled = facts.rollout_of(&pool.name).and_then(stalled).is_some();
    let fix = match blocker {
        Blocker::Rollout { phase: Phase::Halted, .. } => "Push a fix or a revert, or override with `rollout resume`.",
        Blocker::RolloutGone => "Free them with `rollout resume`, or with `rollout release-all` if no controller runs.",
        _ if is_long || is_stalled => "See what `rollout status` says it waits for.",
        _ => return audit.notes.push(format!("{pool}: {detail}")),
    };
    audit.report(Check::StalledRollout, Severity::Warning, pool, detail, fix);
}
