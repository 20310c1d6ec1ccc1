//! The figures that the actors publish, for metrics, probes and a scenario's expectations.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use jiff::Timestamp;
use nodeward_core::{
    api::RolloutStatus,
    model::{
        Identity, Key, ReservationId,
        history::{Reason, Span},
    },
    nodeclass::lookup::identity::Presence,
    settings::{Job, Mode},
};
use tokio::time::Instant;

use crate::runtime::{
    messages::{ActorName, Staff},
    progress::Progress,
};

/// Shared with the thread that serves HTTP.
#[derive(Clone, Debug, Default)]
pub struct Metrics {
    values: Arc<Mutex<MetricValues>>,
    oldest_drift: Arc<Mutex<BTreeMap<Arc<str>, Timestamp>>>,
    identities: Arc<Mutex<BTreeMap<Key, (Identity, Presence)>>>,
    later_actors: Arc<Mutex<BTreeMap<Staff, ActorMetrics>>>,
    rollouts: Arc<Mutex<RolloutMetrics>>,
    history: Arc<Mutex<HistoryMetrics>>,
    pub(crate) progress: Progress,
}

impl Metrics {
    /// An actor that panics while it holds the lock leaves figures that are at worst stale.
    pub fn values(&self) -> MutexGuard<'_, MetricValues> {
        self.values.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// For each pool that has drifted claims, when the first of them drifted.
    pub fn oldest_drift(&self) -> MutexGuard<'_, BTreeMap<Arc<str>, Timestamp>> {
        self.oldest_drift.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The classes whose role or named profile is not known to exist.
    pub fn identities(&self) -> MutexGuard<'_, BTreeMap<Key, (Identity, Presence)>> {
        self.identities.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// How far behind each job that runs is.
    pub fn overdue(&self) -> BTreeMap<Staff, Duration> {
        self.progress.overdue()
    }

    /// Those in [`MetricValues::actors`], and any other actor that runs.
    pub fn actors(&self) -> BTreeMap<Staff, ActorMetrics> {
        let mut all = self.later_actors.lock().unwrap_or_else(PoisonError::into_inner).clone();
        all.extend(self.values().actors.iter().map(|(actor, values)| (Staff::from(*actor), *values)));
        all
    }

    pub(crate) fn count(&self, actor: Staff, change: impl FnOnce(&mut ActorMetrics)) {
        match actor {
            Staff::Founding(actor) => change(self.values().actors.entry(actor).or_default()),
            _ => change(self.later_actors.lock().unwrap_or_else(PoisonError::into_inner).entry(actor).or_default()),
        }
    }

    pub fn rollouts(&self) -> MutexGuard<'_, RolloutMetrics> {
        self.rollouts.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn history(&self) -> MutexGuard<'_, HistoryMetrics> {
        self.history.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[derive(Clone, Debug, Default)]
pub struct HistoryMetrics {
    /// The time since the last stored page, in which nothing has happened. It rides on the Lease, which is written
    /// anyway, and so reaches the next leader and the commands with no write at rest.
    pub quiet: Option<Span>,
    /// The nodes that have ended, by pool. A pool is here from the moment that it exists.
    pub ended: BTreeMap<String, BTreeMap<Reason, u64>>,
}

impl HistoryMetrics {
    pub(crate) fn see_pool(&mut self, pool: &str, exists: bool) {
        if self.ended.entry(pool.to_owned()).or_default().is_empty() && !exists {
            self.ended.remove(pool);
        }
    }

    pub(crate) fn count(&mut self, pool: &str, reason: Reason) {
        *self.ended.entry(pool.to_owned()).or_default().entry(reason).or_default() += 1;
    }
}

#[derive(Clone, Debug, Default)]
pub struct RolloutMetrics {
    /// `None` unless the manager runs.
    pub mode: Option<Mode>,
    /// By the name of the NodeRollout.
    pub statuses: BTreeMap<String, RolloutStatus>,
    /// The pools that stay held although their NodeRollout is gone, each with its name.
    pub orphans: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default)]
pub struct MetricValues {
    /// When the supervisor last did its round, which it does every few seconds. `None` until it starts.
    pub supervisor_seen: Option<Instant>,
    /// Every kind has been listed once.
    pub synced: bool,
    /// The effective modes.
    pub modes: BTreeMap<Job, Mode>,
    /// A job that is set to manage is held back.
    pub yielding: bool,
    pub actors: BTreeMap<ActorName, ActorMetrics>,
    pub classes: BTreeMap<Key, ClassMetrics>,
    pub drift: DriftMetrics,
    /// Empty until a sweep has finished, and after one that could not list.
    pub profiles: BTreeMap<ProfileState, u64>,
    pub blocks: BTreeMap<ReservationId, BlockMetrics>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct ActorMetrics {
    pub passes_ok: u64,
    pub passes_failed: u64,
    pub restarts: u64,
    pub last_success: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct ClassMetrics {
    /// Our last pass found nothing lastingly wrong, and the class has been resolved.
    pub ready: bool,
    pub hash_mismatch: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DriftMetrics {
    pub current: u64,
    pub unknown: u64,
    pub drifted: BTreeMap<DriftGroup, u64>,
    /// Claims whose condition is not what our verdict calls for.
    pub disagreements: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct DriftGroup {
    pub class: Arc<str>,
    pub pool: Arc<str>,
    pub reason: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ProfileState {
    InUse,
    /// Unused, but too young or held by the guard.
    Protected,
    /// Could be deleted and is still there.
    Orphaned,
    /// Under our path, without our tags.
    Foreign,
    /// A read failed.
    Unknown,
}

impl ProfileState {
    pub const ALL: [Self; 5] = [Self::InUse, Self::Protected, Self::Orphaned, Self::Foreign, Self::Unknown];

    pub fn name(self) -> &'static str {
        match self {
            Self::InUse => "in_use",
            Self::Protected => "protected",
            Self::Orphaned => "orphaned",
            Self::Foreign => "foreign",
            Self::Unknown => "unknown",
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct BlockMetrics {
    pub end: Timestamp,
    /// Those not yet being deleted.
    pub claims: u64,
}
