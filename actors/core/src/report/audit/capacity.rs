//! Reserved capacity that is paid for and unused, or about to be taken away.

use std::collections::BTreeMap;

use super::{Audit, Check, Severity};
use crate::{
    model::{Query, Reservation, ReservationId, Table},
    nodeclass::{expiry::Schedule, lookup::blocks, selectors},
    report::{counted, evaluator::Evaluator, tally},
    time,
};

pub async fn check(evaluator: &Evaluator<'_>, audit: &mut Audit) {
    const CHECKS: &[Check] = &[Check::IdleReservation, Check::EndingBlock];
    let view = &evaluator.facts.view;
    let claims: BTreeMap<&ReservationId, usize> =
        tally(view.claims.values().filter_map(|claim| claim.reservation.as_ref())).into_iter().collect();
    let mut queries: Vec<Query> = claims.keys().map(|id| Query::Reservation((*id).clone())).collect();
    for class in evaluator.facts.users_classes() {
        queries.extend(audit.need(CHECKS, selectors::reservations(&class.selectors.reservations)).unwrap_or_default());
    }
    let mut reservations = Table::default();
    for query in queries {
        reservations.extend(
            audit.need(CHECKS, evaluator.cache.union(&[query]).await).unwrap_or_default().reservations.into_values(),
        );
    }

    for reservation in reservations.values() {
        let claims = claims.get(&reservation.id).copied().unwrap_or_default();
        check_use(reservation, evaluator, audit);
        check_end(reservation, claims, evaluator, audit).await;
    }
}

fn check_use(reservation: &Reservation, evaluator: &Evaluator<'_>, audit: &mut Audit) {
    let Reservation { id, free_instances: free, total_instances: total, instance_type, zone, .. } = reservation;
    if reservation.is_in_force(evaluator.facts.cluster.taken) && *free > 0 {
        let severity = if free >= total { Severity::Warning } else { Severity::Info };
        let detail = format!("{free} of {total} {instance_type} in {zone} unused, and billed");
        let fix = "Let a pool launch that type in that zone as `reserved`, or shrink the reservation.";
        audit.report(Check::IdleReservation, severity, id, detail, fix);
    }
}

async fn check_end(reservation: &Reservation, claims: usize, evaluator: &Evaluator<'_>, audit: &mut Audit) {
    let (now, reaper) = (evaluator.facts.cluster.taken, &evaluator.settings.reaper);
    let Some(timing) = blocks::timing(reservation, &evaluator.cache, reaper).await else { return };
    let schedule = timing.schedule;
    let is_near = schedule.deadline() <= now || schedule.warning(&reaper.warn_before, now).is_some();
    let if_ultraserver = Schedule { lead: reaper.ultraserver_lead.get(), ..schedule };
    if let Some(error) = timing.guessed.as_ref().filter(|_| !is_near && claims > 0 && if_ultraserver.deadline() <= now)
    {
        return audit.skip(&[Check::EndingBlock], error);
    }
    if !is_near || (claims == 0 && !reservation.is_in_force(now)) {
        return;
    }
    let guess = if timing.guessed.is_some() { ", or earlier if it is an UltraServer block" } else { "" };
    let detail = format!(
        "the capacity block ends at {}; {} in it must be drained from {}{guess}",
        time::whole_seconds(schedule.end),
        counted(claims, "node"),
        time::whole_seconds(schedule.deadline()),
    );
    let severity = if claims > 0 { Severity::Critical } else { Severity::Info };
    audit.report(
        Check::EndingBlock,
        severity,
        &reservation.id,
        detail,
        "Extend the block, or move its work before then.",
    );
}
