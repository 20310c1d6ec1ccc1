//! In `observe` mode nothing new is held. But a switch to it, as by `helm rollback`, must not free a change that was
//! stopped. The pools of such a NodeRollout stay held as orphans, just as if it had been deleted.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::{EventReason, Plan, Unready, launches::LaunchWrite};
use crate::{
    api::{Gate, Ledger, NodeRollout, PoolRecord},
    model::{READY, listed},
};

/// The part of a ledger that stays in force. The holds on images go by themselves, once no kept pool uses their class.
pub fn kept_while_observing(
    mut ledger: Ledger,
    rollouts: &[NodeRollout],
    gate: Option<&Gate>,
    now: Timestamp,
) -> Ledger {
    // It may have been paused while no controller ran.
    let is_paused = |name: &str| rollouts.iter().any(|it| it.name() == name && it.metadata.annotations.pause.is_some());
    for record in ledger.pools.values_mut().filter(|record| record.orphaned.is_none() && is_paused(&record.rollout)) {
        record.paused.get_or_insert(now);
    }
    let stopped = ledger.pools.values().filter(|record| record.stopped().is_some());
    let stopped: BTreeSet<String> = stopped.map(|record| record.rollout.clone()).collect();
    let is_released = gate.is_some_and(|gate| gate.released_all);
    ledger.pools.retain(|_, record| !is_released && stopped.contains(&record.rollout));
    ledger
}

impl Plan {
    /// Joins a plan that holds nothing with that of the pools that stay held, if there are any.
    #[must_use]
    pub fn while_observing(mut self, kept: Option<Plan>) -> Self {
        if let Some(kept) = kept {
            self.entries = kept.entries;
            for request in kept.image_requests {
                match self.image_requests.iter_mut().find(|it| it.class.meta.key == request.class.meta.key) {
                    Some(same) => same.ids.extend(request.ids),
                    None => self.image_requests.push(request),
                }
            }
            (self.ledger, self.writes, self.launch_writes) = (kept.ledger, kept.writes, kept.launch_writes);
            (self.orphans, self.memories, self.has_more) = (kept.orphans, kept.memories, kept.has_more);
            self.held_objects.extend(kept.held_objects);
            self.report_kept_pools();
        }
        // The copies are classes, which an observing controller may not write.
        self.launch_writes.retain(|write| {
            !matches!(write, LaunchWrite::CreateCopy(_) | LaunchWrite::RestoreImages(..) | LaunchWrite::DeleteCopy(_))
        });
        self
    }

    fn report_kept_pools(&mut self) {
        for report in &mut self.reports {
            let rollout = report.rollout.name().to_owned();
            let is_its_own = |(_, record): &(&String, &PoolRecord)| record.rollout == rollout;
            let pools: Vec<&String> = self.ledger.pools.iter().filter(is_its_own).map(|(pool, _)| pool).collect();
            if pools.is_empty() {
                continue;
            }
            for shown in &mut report.status.pools {
                shown.stopped = pools.contains(&&shown.name);
            }
            let why = Unready::ObservingAndHolding { pools: listed(pools), rollout };
            if report.rollout.status.ready().is_none_or(|shown| shown.message != why.to_string()) {
                report.events.push(EventReason::HeldWhileObserving.saying(why.to_string()));
            }
            report.status.waiting_for.clear();
            for ready in report.status.conditions.iter_mut().filter(|condition| condition.name == READY) {
                ready.message = why.to_string();
            }
        }
    }
}
