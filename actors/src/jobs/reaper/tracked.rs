//! What the reaper keeps of one reservation between visits: its claims, what has been logged, and when to read it again.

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
use crate::runtime::env::{Env, LogMessage};

#[derive(Default)]
pub struct Tracked {
    /// The claims not yet deleted, with how often deleting each has failed.
    pub claims: BTreeMap<Key, u32>,
    pub schedule: Option<Schedule>,
    /// `None` while a visit runs, and for good once it is known to be no block.
    pub next_visit: Option<Instant>,
    /// Visits in a row in which something failed.
    pub failures: u32,
    pub logged: BTreeSet<LogMessage>,
}

impl Tracked {
    pub fn follow_up(&mut self, env: &Env, view: &View, id: &ReservationId, visit: PortResult<Visit>) {
        let mut wait = env.settings().reaper.interval.get();
        let (log_messages, failed) = match visit {
            Ok(Visit::NotABlock) => {
                (self.schedule, self.failures) = (None, 0);
                return;
            }
            Ok(Visit::Untyped) => (BTreeSet::new(), false),
            Ok(Visit::NoEnd) => {
                let log_message =
                    LogMessage::warning("ReservationNotFound", format!("EC2 does not say when {id} ends"));
                (BTreeSet::from([log_message]), false)
            }
            Err(error) => {
                let log_message =
                    LogMessage::warning("ReservationUnknown", format!("cannot tell when {id} ends: {error}"));
                (self.logged.iter().cloned().chain([log_message.with_event()]).collect(), true)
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
        self.tell_news(env, view, log_messages);
    }

    fn settle(&mut self, env: &Env, id: &ReservationId, claim: &Claim, result: PortResult<()>) {
        let Err(error) = result else {
            self.claims.remove(&claim.meta.key);
            return;
        };
        let Some(failures) = self.claims.get_mut(&claim.meta.key) else { return };
        if *failures == 0 {
            let message = format!("block {id} is ending, but {error}");
            env.log_about(&claim.meta, LogMessage::warning("ClaimNotDeleted", message).with_event());
        }
        *failures = failures.saturating_add(1);
    }

    /// Zero while a claim is due that has not been tried.
    fn until_next_work(&self, env: &Env, view: &View, schedule: Schedule) -> Option<Duration> {
        let now = env.now();
        let mut untried =
            self.claims.iter().filter(|(_, failures)| **failures == 0).filter_map(|(key, _)| view.claims.get(key));
        if env.manages() && untried.any(|claim| schedule.due(claim.meta.created) <= now) {
            return Some(Duration::ZERO);
        }
        schedule.next_moment(&env.settings().reaper.warn_before, now).map(|moment| between(now, moment))
    }

    /// Each message is logged once, when it first applies, and on the class: its claims may be hundreds.
    fn tell_news(&mut self, env: &Env, view: &View, log_messages: BTreeSet<LogMessage>) {
        let class = self.claims.keys().find_map(|key| view.classes.get(view.claims.get(key)?.class.as_ref()?));
        for log_message in log_messages.difference(&self.logged).cloned() {
            match class {
                Some(class) => env.log_about(&class.meta, log_message),
                None => env.log(log_message),
            }
        }
        self.logged = log_messages;
    }
}

fn warnings(env: &Env, id: &ReservationId, Timing { schedule, guessed }: &Timing) -> BTreeSet<LogMessage> {
    let (end, lead) = (schedule.end, spoken(schedule.lead));
    let mut log_messages = Vec::new();
    if let Some(error) = guessed {
        let why = format!("{} {}", error.action, error.kind);
        let message = format!("cannot tell whether {id} is an UltraServer block, so the lead is {lead}: {why}");
        log_messages.push(LogMessage::warning("BlockKindUnknown", message));
    }
    if schedule.deadline() > env.now() {
        let warning = schedule.warning(&env.settings().reaper.warn_before, env.now());
        let message = |within| format!("block {id} ends within {within}, at {end}; its nodes must go {lead} before");
        log_messages.extend(warning.map(|within| LogMessage::warning("CapacityBlockEnding", message(within))));
    } else if !env.manages() {
        let message = format!("block {id} ends at {end}; we would delete its claims now if we managed");
        log_messages.push(LogMessage::warning("CapacityBlockDue", message));
    }
    log_messages.into_iter().map(LogMessage::with_event).collect()
}
