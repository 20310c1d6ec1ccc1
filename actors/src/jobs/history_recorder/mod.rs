//! Records each node that goes and why, the edits that can drift nodes, and the turns of rollouts.
//!
//! What a life leaves unwritten is lost with it, and shows as a gap.

mod pass;

use std::{rc::Rc, time::Duration};

use actix::{fut::wrap_future, prelude::*};
use nodeward_core::{model::changes, ports::Cluster as _};
use tokio::time::Instant;

use self::pass::Desk;
use crate::runtime::{
    env::Env,
    messages::{ClusterChanged, Flush, RecordHistory},
    worker::{Alarm, Worker, supervised},
};

const TICK: Duration = Duration::from_secs(5);

pub struct HistoryRecorder {
    env: Rc<Env>,
    desk: Rc<Desk>,
    next_pass: Instant,
    alarm: Alarm,
}

supervised!(HistoryRecorder);

impl Actor for HistoryRecorder {
    type Context = Context<Self>;

    fn started(&mut self, ctx: &mut Context<Self>) {
        self.set_alarm(ctx);
    }
}

impl Handler<ClusterChanged> for HistoryRecorder {
    type Result = ();

    fn handle(&mut self, ClusterChanged { view, resolutions, .. }: ClusterChanged, _: &mut Context<Self>) {
        let mut pending_records = self.desk.pending_records.borrow_mut();
        for pool in changes(&pending_records.view().pools, &view.pools) {
            self.env.metrics().values().history.see_pool(&pool.key.name, pool.new.is_some());
        }
        pending_records.follow(&view, &resolutions, self.env.now());
    }
}

impl Handler<RecordHistory> for HistoryRecorder {
    type Result = ();

    fn handle(&mut self, RecordHistory(testimony): RecordHistory, _: &mut Context<Self>) {
        self.desk.pending_records.borrow_mut().hear(testimony, self.env.now());
    }
}

impl Handler<Flush> for HistoryRecorder {
    type Result = ResponseActFuture<Self, ()>;

    fn handle(&mut self, _: Flush, ctx: &mut Context<Self>) -> Self::Result {
        self.alarm.set(ctx, Instant::now() + Duration::from_hours(1), |_, _| {});
        self.desk.pending_records.borrow_mut().keep_watch(self.env.watch_silence(), self.env.now());
        Box::pin(wrap_future::<_, Self>(self.desk.clone().pass(true)))
    }
}

impl HistoryRecorder {
    pub fn new(env: Rc<Env>) -> Self {
        let desk = Rc::new(Desk::new(env.clone()));
        Self { env, desk, next_pass: Instant::now(), alarm: Alarm::default() }
    }

    fn set_alarm(&mut self, ctx: &mut Context<Self>) {
        self.alarm.set(ctx, Instant::now() + TICK.min(self.env.interval()), Self::tick);
    }

    fn tick(&mut self, ctx: &mut Context<Self>) {
        self.set_alarm(ctx);
        self.desk.pending_records.borrow_mut().keep_watch(self.env.watch_silence(), self.env.now());
        let Some(is_stored) = self.desk.is_stored() else { return };
        if is_stored && !self.desk.pending_records.borrow().has_news() {
            if let Some(quiet) = self.desk.pending_records.borrow().quiet() {
                self.env.metrics().values().history.quiet = Some(quiet);
            }
            self.env.pass_finished(true);
        } else if Instant::now() >= self.next_pass
            && (!is_stored || self.desk.pending_records.borrow().is_ripe(self.env.now()))
        {
            self.next_pass = Instant::now() + self.env.interval();
            self.start_task(ctx, self.desk.clone().pass(false), |_, (), _| {});
        }
    }
}
