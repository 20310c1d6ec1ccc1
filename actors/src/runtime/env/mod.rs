//! An actor's only access to the cluster and AWS. Every call through it has a timeout, and every write is
//! refused unless the actor's job manages at that very moment.

mod calls;
mod cluster_check;
mod logging;
mod recipients;

use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
    ops::Deref,
    rc::Rc,
    time::Duration,
};

use jiff::Timestamp;
use nodeward_core::{backoff::RateLimit, history::HistoryEvent, modes, settings::Mode};
use tokio::time::Instant;

use crate::runtime::{
    Dependencies,
    messages::{ActorName, RecordHistory},
    progress::ActiveWork,
};

pub use logging::LogMessage;
pub use recipients::Recipients;

/// What all actors share, and what outlives their restarts.
pub struct SharedState {
    dependencies: Dependencies,
    pub yielding: Cell<bool>,
    pub closing: Cell<bool>,
    pub writes_in_flight: Count,
    /// By reason, so that a flood of one kind cannot crowd out a rare warning.
    event_limits: RefCell<BTreeMap<&'static str, RateLimit>>,
}

impl SharedState {
    pub fn new(dependencies: Dependencies) -> Self {
        Self {
            yielding: Cell::new(modes::could_yield(&dependencies.settings)),
            dependencies,
            closing: Cell::new(false),
            writes_in_flight: Count::default(),
            event_limits: RefCell::default(),
        }
    }

    pub fn now(&self) -> Timestamp {
        self.clock.now()
    }

    /// The mode that is in effect. The watcher and the guard only ever observe.
    pub fn mode(&self, actor: ActorName) -> Mode {
        actor.job().map_or(Mode::Observe, |job| modes::effective(job, &self.settings, self.yielding.get()))
    }

    /// `None` for an actor that makes no regular passes.
    fn interval(&self, actor: ActorName) -> Option<Duration> {
        actor.job().map(|job| self.settings.interval_of(job))
    }
}

impl Deref for SharedState {
    type Target = Dependencies;

    fn deref(&self) -> &Dependencies {
        &self.dependencies
    }
}

/// Counts things in progress, each for as long as its [`Counted`] lives.
#[derive(Default)]
pub struct Count(Rc<()>);

pub struct Counted {
    _share: Rc<()>,
}

impl Count {
    pub fn one_more(&self) -> Counted {
        Counted { _share: self.0.clone() }
    }

    pub fn is_zero(&self) -> bool {
        Rc::strong_count(&self.0) == 1
    }
}

/// Each start of an actor gets a new one.
pub struct Env {
    actor: ActorName,
    shared: Rc<SharedState>,
    pub to: Recipients,
    tasks: Count,
    last_progress: Cell<Instant>,
    /// Set by a scenario: no call returns.
    pub is_stalled: Cell<bool>,
}

impl Env {
    pub fn new(actor: ActorName, shared: Rc<SharedState>, to: Recipients) -> Self {
        if shared.interval(actor).is_some() {
            shared.metrics.values().progress.mark_pass_due(actor);
        }
        let (tasks, last_progress) = (Count::default(), Cell::new(Instant::now()));
        Self { actor, shared, to, tasks, last_progress, is_stalled: Cell::new(false) }
    }

    pub fn settings(&self) -> &nodeward_core::settings::Settings {
        &self.shared.settings
    }

    pub fn rollouts_manage(&self) -> bool {
        self.shared.mode(ActorName::Rollout) == Mode::Manage
    }

    pub fn record_history(&self, event: HistoryEvent) {
        if self.shared.mode(ActorName::History) != Mode::Off {
            self.to.record_history.do_send(RecordHistory(event));
        }
    }

    pub fn cluster_identity(&self) -> &nodeward_core::model::ClusterIdentity {
        &self.shared.cluster_identity
    }

    pub fn metrics(&self) -> &crate::runtime::metrics::Metrics {
        &self.shared.metrics
    }

    pub fn now(&self) -> Timestamp {
        self.shared.now()
    }

    pub fn manages(&self) -> bool {
        self.shared.mode(self.actor) == Mode::Manage
    }

    /// The time between this actor's passes.
    pub fn interval(&self) -> Duration {
        self.shared.interval(self.actor).unwrap_or_default()
    }

    /// Stops the writes of the jobs that yield, at once. Only the supervisor allows them again.
    pub fn yield_to_karpenter(&self) {
        self.shared.yielding.set(true);
    }

    /// Counts the actor as busy until the result is dropped.
    pub fn begin_task(&self) -> (Counted, ActiveWork) {
        if self.tasks.is_zero() {
            self.last_progress.set(Instant::now());
        }
        (self.tasks.one_more(), self.metrics().values().progress.begin_work(self.actor))
    }

    /// How long the actor has been busy with no call returning.
    pub fn stalled_for(&self) -> Duration {
        if self.tasks.is_zero() { Duration::ZERO } else { self.last_progress.get().elapsed() }
    }

    pub fn pass_finished(&self, ok: bool) {
        let mut values = self.metrics().values();
        if let Some(interval) = self.shared.interval(self.actor) {
            values.progress.pass_finished(self.actor, ok, interval);
        }
        let counts = values.actors.entry(self.actor).or_default();
        if ok {
            counts.passes_ok += 1;
            counts.last_success = Some(self.now());
        } else {
            counts.passes_failed += 1;
        }
    }
}
