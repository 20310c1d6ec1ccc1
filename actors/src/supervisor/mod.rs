//! Hands the cluster's state to the workers, and rebuilds any actor that panics, stops or hangs.

mod child;
mod controller;

use std::{collections::BTreeMap, rc::Rc, time::Duration};

use actix::{ActorFutureExt, fut::wrap_future, prelude::*};
use futures::{channel::oneshot, future::OptionFuture};
use nodeward_core::{
    model::{Meta, listed},
    modes,
    settings::{Job, Mode},
};
use strum::VariantArray as _;
use tokio::time::{Instant, sleep, timeout};

use self::child::{Child, Exit, RunningActor};
pub use self::controller::{Controller, GaveUp};
use crate::runtime::{
    Dependencies,
    env::{Env, LogMessage, Recipients, SharedState},
    messages::{
        ActorName, ClusterChanged, Condemn, Flush, InjectFault, Kill, Probe, Protect, Protection, RecordHistory,
        Refusal, Resolved, Settled, Shutdown, ViewChanged, Wake,
    },
    worker::Timer,
};

const PROBE_INTERVAL: Duration = Duration::from_secs(5);
const REPLY_TIMEOUT: Duration = Duration::from_secs(20);
/// Longer than any call's timeout, so that a slow server is never taken for a stalled actor.
const STALL_LIMIT: Duration = Duration::from_mins(5);
const SHUTDOWN_GRACE: Duration = Duration::from_secs(3);

struct Supervisor {
    shared: Rc<SharedState>,
    children: BTreeMap<ActorName, Child>,
    /// What a rebuilt worker is given. `None` until every kind has been listed.
    state: Option<ClusterChanged>,
    give_up: Option<oneshot::Sender<ActorName>>,
    timer: Timer,
}

impl Supervisor {
    pub fn new(dependencies: Dependencies, give_up: oneshot::Sender<ActorName>) -> Self {
        let shared = Rc::new(SharedState::new(dependencies));
        let running = ActorName::VARIANTS.iter().copied().filter(|actor| shared.mode(*actor) != Mode::Off);
        let children = running.map(|actor| (actor, Child::default())).collect();
        Self { shared, children, state: None, give_up: Some(give_up), timer: Timer::default() }
    }

    fn log_about(&self, about: Option<&Meta>, log_message: LogMessage) {
        self.shared.log_about("supervisor", about, log_message);
    }

    fn running(&self, actor: ActorName) -> Option<&RunningActor> {
        self.children.get(&actor)?.running.as_ref()
    }

    fn build(&mut self, actor: ActorName, ctx: &mut Context<Self>) {
        let Some(child) = self.children.get_mut(&actor).filter(|child| child.running.is_none()) else { return };
        self.shared.metrics.values().actors.entry(actor).or_default();
        let env = Rc::new(Env::new(actor, self.shared.clone(), Recipients::at(&ctx.address())));
        let (running, exit) = child.build(actor, env);
        let number = running.number;
        if let Some(state) = &self.state {
            running.send_state(state);
        }
        ctx.spawn(wrap_future::<_, Self>(exit).map(move |exit, this, ctx| this.exited(actor, number, exit, ctx)));
    }

    fn exited(&mut self, actor: ActorName, number: u64, exit: Exit, ctx: &mut Context<Self>) {
        let is_current = |child: &&mut Child| child.running.as_ref().is_some_and(|running| running.number == number);
        let Some(child) = self.children.get_mut(&actor).filter(is_current) else { return };
        let Some(wait) = child.record_failure() else {
            self.log_about(
                None,
                LogMessage::warning("GaveUp", format!("the {actor} {exit}, and has failed too often")),
            );
            self.give_up.take().map(|give_up| give_up.send(actor));
            return;
        };
        self.log_about(
            None,
            LogMessage::warning(
                "ActorFailed",
                format!("the {actor} {exit}; restarting it in {}", humantime::format_duration(wait)),
            ),
        );

        // The collector may have leave to delete a profile, which the new guard would not know.
        let collector = self.children.get_mut(&ActorName::Collector).filter(|_| actor == ActorName::Guard);
        let with_collector = collector.and_then(|collector| collector.running.take()).is_some();
        ctx.run_later(wait, move |this, ctx| {
            for actor in [actor].into_iter().chain(with_collector.then_some(ActorName::Collector)) {
                this.shared.metrics.values().actors.entry(actor).or_default().restarts += 1;
                this.log_about(None, LogMessage::info("ActorRestarted", format!("the {actor} is back")));
                this.build(actor, ctx);
            }
        });
    }

    fn probe_all(&mut self, ctx: &mut Context<Self>) {
        self.shared.metrics.values().supervisor_seen = Some(Instant::now());
        for (&actor, child) in &self.children {
            let Some(running) = &child.running else { continue };
            let (number, reply) = (running.number, timeout(REPLY_TIMEOUT, running.probe.send(Probe)));
            ctx.spawn(wrap_future::<_, Self>(reply).map(move |reply, this, ctx| match reply {
                Err(_) => this.exited(actor, number, Exit::Hung, ctx),
                Ok(Ok(stalled)) if stalled > STALL_LIMIT => this.exited(actor, number, Exit::Stalled, ctx),
                // A closed mailbox means that it has ended, which its task reports.
                Ok(_) => {}
            }));
        }
        self.timer.set(ctx, Instant::now() + PROBE_INTERVAL, Self::probe_all);
    }

    fn broadcast(&self) {
        let Some(state) = &self.state else { return };
        for running in self.children.values().filter_map(|child| child.running.as_ref()) {
            running.send_state(state);
        }
    }

    /// History has nothing to manage, and rollouts are reported only where they are on.
    fn publish_modes(&self, yielding: bool) {
        let modes = Job::VARIANTS.iter().map(|&job| (job, modes::effective(job, &self.shared.settings, yielding)));
        let mut values = self.shared.metrics.values();
        values.yielding = yielding;
        values.modes = modes.filter(|mode| !matches!(mode, (Job::History, _) | (Job::Rollout, Mode::Off))).collect();
    }

    fn announce_modes(&self, state: &ClusterChanged, was_yielding: bool) {
        let describe = |job: Job| {
            format!("{} {}", job.name(), modes::effective(job, &self.shared.settings, state.yielding).name())
        };
        let modes = listed([Job::Resolver, Job::Collector, Job::Drift, Job::Reaper].map(describe));
        let log_message = match (was_yielding, state.yielding) {
            (_, true) => LogMessage::warning(
                "YieldingToKarpenter",
                format!("Karpenter may be running, so the modes are: {modes}"),
            )
            .with_event(),
            (true, false) => {
                LogMessage::info("Managing", format!("Karpenter is not running, so the modes are: {modes}"))
                    .with_event()
            }
            (false, false) => LogMessage::info("Started", format!("the modes are: {modes}")),
        };
        // An Event must be about an object, so it goes on the first class.
        let about = state.view.classes.values().next().filter(|_| was_yielding || state.yielding);
        self.log_about(about.map(|class| &class.meta), log_message);
    }
}

impl Actor for Supervisor {
    type Context = Context<Self>;

    fn started(&mut self, ctx: &mut Context<Self>) {
        self.publish_modes(self.shared.yielding.get());
        for &actor in ActorName::VARIANTS {
            self.build(actor, ctx);
        }
        self.probe_all(ctx);
    }
}

impl Handler<ViewChanged> for Supervisor {
    type Result = ();

    fn handle(&mut self, ViewChanged { view, yielding }: ViewChanged, _: &mut Context<Self>) {
        self.shared.yielding.set(yielding);
        let old = self.state.take();
        let was_yielding = old.as_ref().map(|old| old.yielding);
        let mut resolutions = old.map(|old| old.resolutions).unwrap_or_default();
        for gone in resolutions.keys().filter(|key| !view.classes.contains_key(*key)).cloned().collect::<Vec<_>>() {
            resolutions.remove(&gone);
        }

        let state = ClusterChanged { view, yielding, resolutions };
        if was_yielding != Some(yielding) {
            self.publish_modes(yielding);
            self.announce_modes(&state, was_yielding == Some(true));
            self.shared.metrics.values().synced = true;
        }
        self.state = Some(state);
        self.broadcast();
    }
}

impl Handler<Resolved> for Supervisor {
    type Result = ();

    fn handle(&mut self, Resolved(class, resolution): Resolved, _: &mut Context<Self>) {
        if let Some(state) = &mut self.state {
            state.resolutions.insert(class, resolution);
        }
        self.broadcast();
    }
}

impl Supervisor {
    /// Passes a request to whichever guard is alive now. `None` when none answers.
    fn ask_guard<M>(&self, message: M) -> impl Future<Output = Option<M::Result>> + use<M>
    where
        M: Message<Result: Send> + Send + 'static,
        crate::jobs::guard::ProfileGuard: Handler<M>,
    {
        let request =
            self.running(ActorName::Guard).and_then(|running| running.guard.as_ref()).map(|guard| guard.send(message));
        async move { request?.timeout(REPLY_TIMEOUT).await.ok() }
    }
}

impl Handler<Protect> for Supervisor {
    type Result = ResponseActFuture<Self, Protection>;

    fn handle(&mut self, protect: Protect, _: &mut Context<Self>) -> Self::Result {
        Box::pin(
            wrap_future::<_, Self>(self.ask_guard(protect)).map(|reply, _, _| reply.unwrap_or(Protection::Unavailable)),
        )
    }
}

impl Handler<Condemn> for Supervisor {
    type Result = ResponseActFuture<Self, Result<(), Refusal>>;

    fn handle(&mut self, condemn: Condemn, _: &mut Context<Self>) -> Self::Result {
        Box::pin(
            wrap_future::<_, Self>(self.ask_guard(condemn))
                .map(|reply, _, _| reply.unwrap_or(Err(Refusal::Unavailable))),
        )
    }
}

impl Handler<Settled> for Supervisor {
    type Result = ();

    fn handle(&mut self, settled: Settled, _: &mut Context<Self>) {
        if let Some(guard) = self.running(ActorName::Guard).and_then(|running| running.guard.as_ref()) {
            guard.do_send(settled);
        }
    }
}

impl Handler<RecordHistory> for Supervisor {
    type Result = ();

    fn handle(&mut self, record_history: RecordHistory, _: &mut Context<Self>) {
        if let Some(history_recorder) =
            self.running(ActorName::History).and_then(|running| running.history_recorder.as_ref())
        {
            history_recorder.do_send(record_history);
        }
    }
}

impl Handler<InjectFault> for Supervisor {
    type Result = ();

    fn handle(&mut self, InjectFault(actor, fault): InjectFault, _: &mut Context<Self>) {
        if let Some(running) = self.running(actor) {
            running.faults.do_send(fault);
        }
    }
}

impl Handler<Wake> for Supervisor {
    type Result = ();

    fn handle(&mut self, wake: Wake, _: &mut Context<Self>) {
        if let Some(job) = self.running(wake.0).and_then(|running| running.wake.as_ref()) {
            job.do_send(wake);
        }
    }
}

impl Handler<Shutdown> for Supervisor {
    type Result = ResponseActFuture<Self, ()>;

    fn handle(&mut self, _: Shutdown, _: &mut Context<Self>) -> Self::Result {
        let shared = self.shared.clone();
        shared.closing.set(true);
        let flushed = self
            .running(ActorName::History)
            .and_then(|running| running.history_recorder.as_ref())
            .map(|it| it.send(Flush));
        let drained = timeout(SHUTDOWN_GRACE, async move {
            OptionFuture::from(flushed).await;
            while !shared.writes_in_flight.is_zero() {
                sleep(Duration::from_millis(10)).await;
            }
        });
        Box::pin(wrap_future::<_, Self>(drained).map(|_, this, ctx| this.handle(Kill, ctx)))
    }
}

impl Handler<Kill> for Supervisor {
    type Result = ();

    fn handle(&mut self, _: Kill, ctx: &mut Context<Self>) {
        self.shared.closing.set(true);
        self.children.clear();
        ctx.stop();
    }
}
