//! In `observe` mode nothing new is held. But a switch to it, as by `helm rollback`, must not free a change that was
//! stopped. The pools of such a NodeRollout stay held as orphans, just as if it had been deleted.

use std::collections::BTreeSet;

use super::{EventReason, Plan, Unready, launches::LaunchWrite};
use crate::{
    api::{Gate, Ledger, PoolRecord},
    model::{READY, listed},
};

/// The part of a ledger that stays in force.
pub fn kept_while_observing(mut ledger: Ledger, gate: Option<&Gate>) -> Ledger {
    let is_gated = |pool: &String| gate.is_some_and(|gate| !gate.released_all && gate.entries.pools.contains(pool));
    let stopped = ledger.pools.values().filter(|record| record.stopped().is_some());
    let stopped: BTreeSet<String> = stopped.map(|record| record.rollout.clone()).collect();
    ledger.pools.retain(|pool, record| is_gated(pool) && stopped.contains(&record.rollout));
    ledger.classes.clear();
    ledger
}

impl Plan {
    /// Joins a plan that holds nothing with that of the pools that stay held, if there are any.
    #[must_use]
    pub fn while_observing(mut self, kept: Option<(Plan, &Gate)>) -> Self {
        if let Some((kept, gate)) = kept {
            self.entries = kept.entries.within(&gate.entries);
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
