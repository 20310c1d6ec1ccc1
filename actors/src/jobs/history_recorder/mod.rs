//! Records each node that goes and why, the edits that can drift nodes, and what happens in rollouts.
//!
//! Records that are not yet stored are lost if the actor restarts, and that time shows as a gap.

mod pass;

use std::{rc::Rc, time::Duration};

use actix::{fut::wrap_future, prelude::*};
use nodeward_core::{model::changes, ports::Cluster as _};
use tokio::time::Instant;

use self::pass::HistoryWriter;
use crate::runtime::{
    env::Env,
    messages::{ClusterChanged, Flush, RecordHistory},
    worker::{Timer, Worker, supervised},
};

const TICK: Duration = Duration::from_secs(5);

pub struct HistoryRecorder {
    env: Rc<Env>,
    history: Rc<HistoryWriter>,
    next_pass: Instant,
    timer: Timer,
}

supervised!(HistoryRecorder);

impl Actor for HistoryRecorder {
    type Context = Context<Self>;

    fn started(&mut self, ctx: &mut Context<Self>) {
        self.set_timer(ctx);
    }
}

impl Handler<ClusterChanged> for HistoryRecorder {
    type Result = ();

    fn handle(&mut self, ClusterChanged { view, resolutions, .. }: ClusterChanged, _: &mut Context<Self>) {
        let mut pending_records = self.history.pending_records.borrow_mut();
        for pool in changes(&pending_records.view().pools, &view.pools) {
            self.env.metrics().values().history.see_pool(&pool.key.name, pool.new.is_some());
        }
        pending_records.follow(&view, &resolutions, self.env.now());
    }
}

impl Handler<RecordHistory> for HistoryRecorder {
    type Result = ();

    fn handle(&mut self, RecordHistory(event): RecordHistory, _: &mut Context<Self>) {
        self.history.pending_records.borrow_mut().hear(event, self.env.now());
    }
}

impl Handler<Flush> for HistoryRecorder {
    type Result = ResponseActFuture<Self, ()>;

    fn handle(&mut self, _: Flush, ctx: &mut Context<Self>) -> Self::Result {
        self.timer.set(ctx, Instant::now() + Duration::from_hours(1), |_, _| {});
        self.history.pending_records.borrow_mut().keep_watch(self.env.watch_silence(), self.env.now());
        Box::pin(wrap_future::<_, Self>(self.history.clone().pass(true)))
    }
}

impl HistoryRecorder {
    pub fn new(env: Rc<Env>) -> Self {
        let history = Rc::new(HistoryWriter::new(env.clone()));
        Self { env, history, next_pass: Instant::now(), timer: Timer::default() }
    }

    fn set_timer(&mut self, ctx: &mut Context<Self>) {
        self.timer.set(ctx, Instant::now() + TICK.min(self.env.interval()), Self::tick);
    }

    fn tick(&mut self, ctx: &mut Context<Self>) {
        self.set_timer(ctx);
        self.history.pending_records.borrow_mut().keep_watch(self.env.watch_silence(), self.env.now());
        let Some(is_stored) = self.history.is_stored() else { return };
        if is_stored && !self.history.pending_records.borrow().has_news() {
            if let Some(quiet) = self.history.pending_records.borrow().quiet() {
                self.env.metrics().values().history.quiet = Some(quiet);
            }
            self.env.pass_finished(true);
        } else if Instant::now() >= self.next_pass
            && (!is_stored || self.history.pending_records.borrow().is_ripe(self.env.now()))
        {
            self.next_pass = Instant::now() + self.env.interval();
            self.start_task(ctx, self.history.clone().pass(false), |_, (), _| {});
        }
    }
}
