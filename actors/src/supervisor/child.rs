//! One supervised actor, across its restarts.
//!
//! `actix::Supervisor` does not restart an actor that panics, so each runs as a task that we hold.

use std::{rc::Rc, time::Duration};

use actix::{Actor, Addr, Context, Handler, Recipient};
use nodeward_core::backoff::Backoff;
use tokio::{
    task::{AbortHandle, JoinHandle},
    time::Instant,
};

use crate::{
    jobs::{
        collector::ProfileCollector, drift_checker::DriftChecker, guard::ProfileGuard,
        history_recorder::HistoryRecorder, reaper::ReservationReaper, resolver::NodeClassResolver,
        rollout_manager::RolloutManager, watcher::Watcher,
    },
    runtime::{
        env::Env,
        messages::{ActorFault, ActorName, ClusterChanged, Probe, Wake},
    },
};

const RESTART: Backoff = Backoff { first: Duration::from_millis(100), longest: Duration::from_secs(30) };
/// More failures than this within the window end the process, so that a standby takes over.
const RESTART_BUDGET: u32 = 10;
const BUDGET_WINDOW: Duration = Duration::from_mins(10);

#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum Exit {
    #[error("panicked")]
    Panicked,
    /// It ended by itself, which no actor is meant to do.
    #[error("stopped")]
    Stopped,
    #[error("did not answer a probe")]
    Hung,
    #[error("made no progress with its work")]
    Stalled,
}

#[derive(Default)]
pub struct Child {
    pub running: Option<RunningActor>,
    starts: u64,
    recent_failures: Vec<Instant>,
}

/// A running actor. Dropping this ends it, and cancels all its tasks.
pub struct RunningActor {
    /// Which start of the actor this is, so that a late report about an earlier one is ignored.
    pub number: u64,
    pub probe: Recipient<Probe>,
    pub faults: Recipient<ActorFault>,
    pub wake: Option<Recipient<Wake>>,
    pub guard: Option<Addr<ProfileGuard>>,
    pub history_recorder: Option<Addr<HistoryRecorder>>,
    inbox: Option<Recipient<ClusterChanged>>,
    task: AbortHandle,
}

impl RunningActor {
    pub fn send_state(&self, state: &ClusterChanged) {
        if let Some(inbox) = &self.inbox {
            inbox.do_send(state.clone());
        }
    }

    fn start<A>(actor: A) -> (Self, Addr<A>, JoinHandle<()>)
    where
        A: Actor<Context = Context<A>> + Handler<Probe> + Handler<ActorFault>,
    {
        let running = Context::new().into_future(actor);
        let address = running.address();
        let task = actix::spawn(running);
        let (probe, faults) = (address.clone().recipient(), address.clone().recipient());
        (
            Self {
                number: 0,
                probe,
                faults,
                wake: None,
                guard: None,
                history_recorder: None,
                inbox: None,
                task: task.abort_handle(),
            },
            address,
            task,
        )
    }

    fn start_worker<A>(actor: A) -> (Self, Addr<A>, JoinHandle<()>)
    where
        A: Actor<Context = Context<A>> + Handler<Probe> + Handler<ActorFault> + Handler<ClusterChanged>,
    {
        let (mut running, address, task) = Self::start(actor);
        running.inbox = Some(address.clone().recipient());
        (running, address, task)
    }

    fn start_job<A>(actor: A) -> (Self, JoinHandle<()>)
    where
        A: Actor<Context = Context<A>> + Handler<Probe> + Handler<ActorFault> + Handler<ClusterChanged> + Handler<Wake>,
    {
        let (mut running, address, task) = Self::start_worker(actor);
        running.wake = Some(address.recipient());
        (running, task)
    }
}

impl Drop for RunningActor {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl Child {
    /// Starts the actor, and returns a future that resolves when it ends.
    pub fn build(&mut self, actor: ActorName, env: Rc<Env>) -> (&RunningActor, impl Future<Output = Exit> + use<>) {
        let (mut running, task) = match actor {
            ActorName::Watcher => {
                let (running, _, task) = RunningActor::start(Watcher::new(env));
                (running, task)
            }
            ActorName::Resolver => RunningActor::start_job(NodeClassResolver::new(env)),
            ActorName::Collector => RunningActor::start_job(ProfileCollector::new(env)),
            ActorName::Drift => RunningActor::start_job(DriftChecker::new(env)),
            ActorName::Reaper => RunningActor::start_job(ReservationReaper::new(env)),
            ActorName::Guard => {
                let (mut running, address, task) = RunningActor::start_worker(ProfileGuard::new(env));
                running.guard = Some(address);
                (running, task)
            }
            ActorName::Rollout => RunningActor::start_job(RolloutManager::new(env)),
            ActorName::History => {
                let (mut running, address, task) = RunningActor::start_worker(HistoryRecorder::new(env));
                running.history_recorder = Some(address);
                (running, task)
            }
        };
        self.starts += 1;
        running.number = self.starts;
        let exit =
            async { if task.await.is_err_and(|error| error.is_panic()) { Exit::Panicked } else { Exit::Stopped } };
        (self.running.insert(running), exit)
    }

    /// Stops the actor. Returns the wait before its restart, or `None` when the budget is spent.
    pub fn record_failure(&mut self) -> Option<Duration> {
        self.running = None;
        self.recent_failures.retain(|failure| failure.elapsed() < BUDGET_WINDOW);
        let earlier = u32::try_from(self.recent_failures.len()).unwrap_or(u32::MAX);
        self.recent_failures.push(Instant::now());
        (earlier < RESTART_BUDGET).then(|| RESTART.after(earlier))
    }
}
