//! Warns of a capacity block's end, then deletes its claims so that they drain before EC2 takes them.

mod tracked;
mod visit;

use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
    sync::Arc,
};

use actix::prelude::*;
use nodeward_core::{
    model::{Claim, ReservationId, View, changes},
    nodeclass::{expiry::Schedule, lookup::Cache},
    time::between,
};
use tokio::{sync::Semaphore, time::Instant};

use self::{tracked::Tracked, visit::visit};
use crate::runtime::{
    env::Env,
    messages::{ClusterChanged, Wake},
    metrics::BlockMetrics,
    worker::{Timer, Worker, supervised},
};

const DELETES_AT_ONCE: usize = 10;

pub struct ReservationReaper {
    env: Rc<Env>,
    /// Only for what never changes about a block. Ends are always read live.
    kinds: Rc<Cache>,
    deletes: Rc<Semaphore>,
    view: View,
    reservations: BTreeMap<ReservationId, Tracked>,
    next_heartbeat: Instant,
    timer: Timer,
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
            timer: Timer::default(),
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

    /// Updates the metrics, and forgets a reservation that has no claims left.
    fn publish(&mut self, id: &ReservationId) {
        let Some(tracked) = self.reservations.get(id) else { return };
        let mut values = self.env.metrics().values();
        values.blocks.remove(id);
        if tracked.claims.is_empty() {
            self.reservations.remove(id);
        } else if let Some(Schedule { end, .. }) = tracked.schedule {
            values.blocks.insert(id.clone(), BlockMetrics { end, claims: tracked.claims.len() as u64 });
        }
    }

    fn advance(&mut self, ctx: &mut Context<Self>) {
        let now = Instant::now();
        if now >= self.next_heartbeat {
            self.next_heartbeat = now + self.env.settings().reaper.interval.get();
            self.kinds.expire(self.env.now());
            self.env.metrics().values().blocks.retain(|id, _| self.reservations.contains_key(id));
            self.env.pass_finished(self.reservations.values().all(|tracked| tracked.failures == 0));
        }
        let is_due = |tracked: &mut Tracked| tracked.next_visit.take_if(|at| *at <= now).is_some();
        let due: Vec<_> =
            self.reservations.iter_mut().filter_map(|(id, tracked)| is_due(tracked).then(|| id.clone())).collect();
        for id in due {
            let claims = self.claims_in(&id);
            let class = claims.first().and_then(|claim| self.view.classes.get(claim.class.as_ref()?));
            let published =
                class.and_then(|class| class.status.capacity_reservations.iter().find(|entry| entry.id == id));
            let (kinds, deletes) = (self.kinds.clone(), self.deletes.clone());
            let visit = visit(self.env.clone(), kinds, deletes, id.clone(), claims, published.cloned());
            self.start_task(ctx, visit, move |this, visit, ctx| {
                if let Some(tracked) = this.reservations.get_mut(&id) {
                    tracked.follow_up(&this.env, &this.view, &id, visit);
                }
                this.publish(&id);
                this.advance(ctx);
            });
        }
        let visits = self.reservations.values().filter_map(|tracked| tracked.next_visit);
        self.timer.set(ctx, visits.fold(self.next_heartbeat, Instant::min), Self::advance);
    }

    /// Those whose delete has failed come last, so that they cannot hold up the rest.
    fn claims_in(&self, id: &ReservationId) -> Vec<Arc<Claim>> {
        let mut keys: Vec<_> = self.reservations.get(id).into_iter().flat_map(|tracked| &tracked.claims).collect();
        keys.sort_by_key(|(_, failures)| **failures);
        keys.into_iter().filter_map(|(key, _)| self.view.claims.get(key).cloned()).collect()
    }
}
