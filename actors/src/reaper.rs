//! Warns of a capacity block's end, then deletes its claims so that they drain before EC2 takes them.

use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
    sync::Arc,
};

use actix::prelude::*;
use futures::future::join_all;
use tokio::{sync::Semaphore, time::Instant};

use crate::{
    backoff::Backoff,
    board::BlockFigures,
    env::{Env, Remark},
    lookup::{
        Cache,
        blocks::{self, Timing},
    },
    messages::{ClusterChanged, Wake},
    model::{Claim, Key, Query, ReservationId, View, changes},
    ports::{Cloud, ErrorKind, PortResult, unless},
    rules::expiry::Schedule,
    time::{between, spoken},
    worker::{Alarm, Worker, supervised},
};

const DELETES_AT_ONCE: usize = 10;
/// After this many the reservation is read again, in case it has been extended meanwhile.
const DELETES_PER_READ: usize = 100;

pub struct ReservationReaper {
    env: Rc<Env>,
    /// Only for the kind of a block, which never changes. Ends are always read live.
    kinds: Rc<Cache>,
    deletes: Rc<Semaphore>,
    view: View,
    reservations: BTreeMap<ReservationId, Tracked>,
    next_heartbeat: Instant,
    alarm: Alarm,
}

/// A reservation that claims name.
#[derive(Default)]
struct Tracked {
    /// The claims not yet deleted, with how often deleting each has failed.
    claims: BTreeMap<Key, u32>,
    schedule: Option<Schedule>,
    /// `None` while a visit runs, and for good once it is known to be no block.
    next_visit: Option<Instant>,
    failures: u32,
    told: BTreeSet<Remark>,
}

enum Visit {
    NotFound,
    NotABlock,
    Block { timing: Timing, deletes: Vec<(Arc<Claim>, PortResult<()>)> },
}

supervised!(ReservationReaper);

impl Actor for ReservationReaper {
    type Context = Context<Self>;
}

impl Handler<ClusterChanged> for ReservationReaper {
    type Result = ();

    fn handle(&mut self, ClusterChanged { view, .. }: ClusterChanged, ctx: &mut Context<Self>) {
        fn place(claim: Option<&Arc<Claim>>) -> Option<(&ReservationId, &Claim)> {
            let claim = claim.filter(|claim| claim.class.is_some() && !claim.meta.deleting)?;
            Some((claim.reservation.as_ref()?, claim))
        }
        let old = std::mem::replace(&mut self.view, view.clone());
        let mut touched = BTreeSet::new();
        for change in changes(&old.claims, &view.claims) {
            let [before, after] = [change.old, change.new].map(place);
            if before.map(|(id, claim)| (id, &claim.meta.uid)) == after.map(|(id, claim)| (id, &claim.meta.uid)) {
                continue;
            }
            if let Some(tracked) = before.and_then(|(id, _)| self.reservations.get_mut(id)) {
                tracked.claims.remove(change.key);
            }
            if let Some((id, claim)) = after {
                self.track(id, claim);
            }
            touched.extend(before.into_iter().chain(after).map(|(id, _)| id));
        }
        for id in touched {
            self.publish(id);
        }
        self.advance(ctx);
    }
}

impl Handler<Wake> for ReservationReaper {
    type Result = ();

    fn handle(&mut self, _: Wake, ctx: &mut Context<Self>) {
        for next_visit in self.reservations.values_mut().filter_map(|tracked| tracked.next_visit.as_mut()) {
            *next_visit = Instant::now();
        }
        self.advance(ctx);
    }
}

impl ReservationReaper {
    pub fn new(env: Rc<Env>) -> Self {
        Self {
            kinds: Rc::new(Cache::new(env.clone(), env.settings().resolver.alias_interval.get(), env.now())),
            env,
            deletes: Rc::new(Semaphore::new(DELETES_AT_ONCE)),
            view: View::default(),
            reservations: BTreeMap::new(),
            next_heartbeat: Instant::now(),
            alarm: Alarm::default(),
        }
    }

    fn track(&mut self, id: &ReservationId, claim: &Claim) {
        let new = || Tracked { next_visit: Some(Instant::now()), ..Tracked::default() };
        let tracked = self.reservations.entry(id.clone()).or_insert_with(new);
        tracked.claims.insert(claim.meta.key.clone(), 0);
        if let Some((schedule, next_visit)) = tracked.schedule.zip(tracked.next_visit.as_mut()) {
            let wait = between(self.env.now(), schedule.due(claim.meta.created));
            *next_visit = (*next_visit).min(Instant::now() + wait.min(self.env.settings().reaper.interval.get()));
        }
    }

    /// Updates the board, and forgets a reservation that has no claims left.
    fn publish(&mut self, id: &ReservationId) {
        let Some(tracked) = self.reservations.get(id) else { return };
        let mut figures = self.env.board().figures();
        figures.blocks.remove(id);
        if tracked.claims.is_empty() {
            self.reservations.remove(id);
        } else if let Some(Schedule { end, .. }) = tracked.schedule {
            figures.blocks.insert(id.clone(), BlockFigures { end, claims: tracked.claims.len() as u64 });
        }
    }

    fn advance(&mut self, ctx: &mut Context<Self>) {
        let now = Instant::now();
        if now >= self.next_heartbeat {
            self.next_heartbeat = now + self.env.settings().reaper.interval.get();
            self.kinds.expire(self.env.now());
            self.env.board().figures().blocks.retain(|id, _| self.reservations.contains_key(id));
            self.env.pass_finished(self.reservations.values().all(|tracked| tracked.failures == 0));
        }
        let is_due = |tracked: &mut Tracked| tracked.next_visit.take_if(|at| *at <= now).is_some();
        let due: Vec<_> =
            self.reservations.iter_mut().filter_map(|(id, tracked)| is_due(tracked).then(|| id.clone())).collect();
        for id in due {
            let visit =
                visit(self.env.clone(), self.kinds.clone(), self.deletes.clone(), id.clone(), self.claims_in(&id));
            self.start_task(ctx, visit, move |this, visit, ctx| {
                this.finish_visit(&id, visit);
                this.publish(&id);
                this.advance(ctx);
            });
        }
        let visits = self.reservations.values().filter_map(|tracked| tracked.next_visit);
        self.alarm.set(ctx, visits.fold(self.next_heartbeat, Instant::min), Self::advance);
    }

    /// Those whose delete has failed come last, so that they cannot hold up the rest.
    fn claims_in(&self, id: &ReservationId) -> Vec<Arc<Claim>> {
        let mut keys: Vec<_> = self.reservations.get(id).into_iter().flat_map(|tracked| &tracked.claims).collect();
        keys.sort_by_key(|(_, failures)| **failures);
        keys.into_iter().filter_map(|(key, _)| self.view.claims.get(key).cloned()).collect()
    }

    fn finish_visit(&mut self, id: &ReservationId, visit: PortResult<Visit>) {
        let env = self.env.clone();
        let Some(tracked) = self.reservations.get_mut(id) else { return };
        let mut wait = env.settings().reaper.interval.get();
        let (mut remarks, mut failed) = (BTreeSet::new(), false);
        match visit {
            Ok(Visit::NotABlock) => return (tracked.schedule, tracked.failures) = (None, 0),
            Ok(Visit::NotFound) => {
                remarks.insert(Remark::warning("ReservationNotFound", format!("EC2 does not say when {id} ends")));
            }
            Err(error) => {
                failed = true;
                remarks.clone_from(&tracked.told);
                remarks.insert(
                    Remark::warning("ReservationUnknown", format!("cannot tell when {id} ends: {error}")).with_event(),
                );
            }
            Ok(Visit::Block { timing, deletes }) => {
                let Timing { schedule, guessed } = &timing;
                tracked.schedule = Some(*schedule);
                for (claim, result) in deletes {
                    failed |= result.is_err();
                    tracked.settle(&env, id, &claim, result);
                }
                let is_overdue = |(key, failures): (&Key, &u32)| {
                    *failures == 0
                        && self.view.claims.get(key).is_some_and(|claim| schedule.due(claim.meta.created) <= env.now())
                };
                let next = if env.manages() && tracked.claims.iter().any(is_overdue) {
                    failed = false;
                    Some(env.now())
                } else {
                    schedule.next_moment(&env.settings().reaper.warn_before, env.now())
                };
                wait = next.map_or(wait, |next| wait.min(between(env.now(), next)));
                failed |= guessed.as_ref().is_some_and(|error| error.kind != ErrorKind::Denied);
                remarks.extend(warnings(&env, id, &timing));
            }
        }
        if failed {
            wait = wait.min(Backoff::RETRY.after(tracked.failures));
        }
        tracked.failures = if failed { tracked.failures.saturating_add(1) } else { 0 };
        tracked.next_visit = Some(Instant::now() + wait);

        let class =
            tracked.claims.keys().find_map(|key| self.view.classes.get(self.view.claims.get(key)?.class.as_ref()?));
        for remark in remarks.difference(&tracked.told).cloned() {
            match class {
                Some(class) => env.tell(&class.meta, remark),
                None => env.say(remark),
            }
        }
        tracked.told = remarks;
    }
}

impl Tracked {
    fn settle(&mut self, env: &Env, id: &ReservationId, claim: &Claim, result: PortResult<()>) {
        let key = &claim.meta.key;
        match (result, self.claims.get_mut(key)) {
            (Ok(()), _) => {
                self.claims.remove(key);
                env.tell(
                    &claim.meta,
                    Remark::info("ClaimDeleted", format!("deleted, because block {id} is ending")).with_event(),
                );
            }
            (Err(error), Some(failures)) => {
                if *failures == 0 {
                    env.tell(
                        &claim.meta,
                        Remark::warning("ClaimNotDeleted", format!("block {id} is ending, but {error}")).with_event(),
                    );
                }
                *failures = failures.saturating_add(1);
            }
            (Err(_), None) => {}
        }
    }
}

/// What there is to say about a block now. Each is said once, when it first holds.
fn warnings(env: &Env, id: &ReservationId, Timing { schedule, guessed }: &Timing) -> Vec<Remark> {
    let (end, lead) = (schedule.end, spoken(schedule.lead));
    let mut remarks = Vec::new();
    if let Some(error) = guessed {
        let message = format!(
            "cannot tell whether {id} is an UltraServer block, so the lead is {lead}: {} {}",
            error.action, error.kind
        );
        remarks.push(Remark::warning("BlockKindUnknown", message));
    }
    if schedule.deadline() > env.now() {
        let warning = schedule.warning(&env.settings().reaper.warn_before, env.now());
        let message = |within| format!("block {id} ends within {within}, at {end}; its nodes must go {lead} before");
        remarks.extend(warning.map(|within| Remark::warning("CapacityBlockEnding", message(within))));
    } else if !env.manages() {
        remarks.push(Remark::warning(
            "CapacityBlockDue",
            format!("block {id} ends at {end}; we would delete its claims now if we managed"),
        ));
    }
    remarks.into_iter().map(Remark::with_event).collect()
}

/// Reads the reservation live, and deletes the claims that it makes due.
async fn visit(
    env: Rc<Env>,
    kinds: Rc<Cache>,
    permits: Rc<Semaphore>,
    id: ReservationId,
    claims: Vec<Arc<Claim>>,
) -> PortResult<Visit> {
    let found = env.read(&Query::Reservation(id.clone())).await?;
    let Some(reservation) = found.reservations.get(id.as_str()) else { return Ok(Visit::NotFound) };
    // Taken now, so that a claim is never deleted on an answer from before it was due.
    let read_at = env.now();
    let Some(timing) = blocks::timing(reservation, &kinds, &env.settings().reaper).await else {
        return Ok(if reservation.kind == crate::model::Reservation::BLOCK {
            Visit::NotFound
        } else {
            Visit::NotABlock
        });
    };

    let due = claims.into_iter().filter(|claim| env.manages() && timing.schedule.due(claim.meta.created) <= read_at);
    let deletes = due.take(DELETES_PER_READ).map(async |claim| {
        let _permit = permits.acquire().await;
        // A conflict is a new claim under the old name.
        let result = unless(ErrorKind::Conflict, unless(ErrorKind::NotFound, env.delete(&claim.meta).await));
        (claim, result)
    });
    let deletes = join_all(deletes).await;
    Ok(Visit::Block { timing, deletes })
}
