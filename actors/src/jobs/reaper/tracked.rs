//! What the reaper keeps of one reservation between visits: its claims, what has been said, and when to look again.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use nodeward_core::{
    backoff::Backoff,
    model::{Claim, Key, ReservationId, View},
    nodeclass::{expiry::Schedule, lookup::blocks::Timing},
    ports::{ErrorKind, PortResult},
    time::{between, spoken},
};
use tokio::time::Instant;

use super::visit::Visit;
use crate::runtime::env::{Env, Remark};

#[derive(Default)]
pub struct Tracked {
    /// The claims not yet deleted, with how often deleting each has failed.
    pub claims: BTreeMap<Key, u32>,
    pub schedule: Option<Schedule>,
    /// `None` while a visit runs, and for good once it is known to be no block.
    pub next_visit: Option<Instant>,
    /// Visits in a row in which something failed.
    pub failures: u32,
    pub told: BTreeSet<Remark>,
}

impl Tracked {
    pub fn follow_up(&mut self, env: &Env, view: &View, id: &ReservationId, visit: PortResult<Visit>) {
        let mut wait = env.settings().reaper.interval.get();
        let (remarks, failed) = match visit {
            Ok(Visit::NotABlock) => {
                (self.schedule, self.failures) = (None, 0);
                return;
            }
            Ok(Visit::Untyped) => (BTreeSet::new(), false),
            Ok(Visit::NoEnd) => {
                let remark = Remark::warning("ReservationNotFound", format!("EC2 does not say when {id} ends"));
                (BTreeSet::from([remark]), false)
            }
            Err(error) => {
                let remark = Remark::warning("ReservationUnknown", format!("cannot tell when {id} ends: {error}"));
                (self.told.iter().cloned().chain([remark.with_event()]).collect(), true)
            }
            Ok(Visit::Block { timing, deletes }) => {
                let failed = deletes.iter().any(|(_, result)| result.is_err())
                    || timing.guessed.as_ref().is_some_and(|error| error.kind != ErrorKind::Denied);
                // What became of a claim says nothing of a later one under its name.
                let is_current =
                    |claim: &Claim| view.claims.get(&claim.meta.key).is_none_or(|now| now.meta.uid == claim.meta.uid);
                for (claim, result) in deletes.into_iter().filter(|(claim, _)| is_current(claim)) {
                    self.settle(env, id, &claim, result);
                }
                self.schedule = Some(timing.schedule);
                wait = self.until_next_work(env, view, timing.schedule).map_or(wait, |until| until.min(wait));
                (warnings(env, id, &timing), failed)
            }
        };
        if failed {
            wait = wait.min(Backoff::RETRY.after(self.failures));
        }
        self.failures = if failed { self.failures.saturating_add(1) } else { 0 };
        self.next_visit = Some(Instant::now() + wait);
        self.tell_news(env, view, remarks);
    }

    fn settle(&mut self, env: &Env, id: &ReservationId, claim: &Claim, result: PortResult<()>) {
        let Err(error) = result else {
            self.claims.remove(&claim.meta.key);
            return;
        };
        let Some(failures) = self.claims.get_mut(&claim.meta.key) else { return };
        if *failures == 0 {
            let message = format!("block {id} is ending, but {error}");
            env.tell(&claim.meta, Remark::warning("ClaimNotDeleted", message).with_event());
        }
        *failures = failures.saturating_add(1);
    }

    /// No time at all while a claim is due that has not been tried.
    fn until_next_work(&self, env: &Env, view: &View, schedule: Schedule) -> Option<Duration> {
        let now = env.now();
        let mut untried =
            self.claims.iter().filter(|(_, failures)| **failures == 0).filter_map(|(key, _)| view.claims.get(key));
        if env.manages() && untried.any(|claim| schedule.due(claim.meta.created) <= now) {
            return Some(Duration::ZERO);
        }
        schedule.next_moment(&env.settings().reaper.warn_before, now).map(|moment| between(now, moment))
    }

    /// Each remark is said once, when it first holds, and on the class: its claims may be hundreds.
    fn tell_news(&mut self, env: &Env, view: &View, remarks: BTreeSet<Remark>) {
        let class = self.claims.keys().find_map(|key| view.classes.get(view.claims.get(key)?.class.as_ref()?));
        for remark in remarks.difference(&self.told).cloned() {
            match class {
                Some(class) => env.tell(&class.meta, remark),
                None => env.say(remark),
            }
        }
        self.told = remarks;
    }
}

fn warnings(env: &Env, id: &ReservationId, Timing { schedule, guessed }: &Timing) -> BTreeSet<Remark> {
    let (end, lead) = (schedule.end, spoken(schedule.lead));
    let mut remarks = Vec::new();
    if let Some(error) = guessed {
        let why = format!("{} {}", error.action, error.kind);
        let message = format!("cannot tell whether {id} is an UltraServer block, so the lead is {lead}: {why}");
        remarks.push(Remark::warning("BlockKindUnknown", message));
    }
    if schedule.deadline() > env.now() {
        let warning = schedule.warning(&env.settings().reaper.warn_before, env.now());
        let message = |within| format!("block {id} ends within {within}, at {end}; its nodes must go {lead} before");
        remarks.extend(warning.map(|within| Remark::warning("CapacityBlockEnding", message(within))));
    } else if !env.manages() {
        let message = format!("block {id} ends at {end}; we would delete its claims now if we managed");
        remarks.push(Remark::warning("CapacityBlockDue", message));
    }
    remarks.into_iter().map(Remark::with_event).collect()
}
