//! What the actors say to each other. Messages carry state, not deltas, so start-up, restart and
//! steady state are one path.

use std::{sync::Arc, time::Duration};

use imbl::OrdMap;
use nodeward_core::{
    history::HistoryEvent,
    model::{Key, ProfileName, View},
    nodeclass::resolution::Resolution,
    settings::Job,
};
use serde::{Deserialize, Serialize};
use strum::{Display, IntoStaticStr, VariantArray};

macro_rules! replies {
    ($($message:ty => $reply:ty,)*) => {$(
        impl actix::Message for $message {
            type Result = $reply;
        }
    )*};
}

replies! {
    ViewChanged => (),
    Resolved => (),
    ClusterChanged => (),
    Protect => Protection,
    Condemn => Result<(), Refusal>,
    Settled => (),
    RecordHistory => (),
    Flush => (),
    Probe => Duration,
    Shutdown => (),
    InjectFault => (),
    ActorFault => (),
    Kill => (),
    Wake => (),
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, Display, IntoStaticStr, VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum ActorName {
    Watcher,
    Resolver,
    Guard,
    Collector,
    Drift,
    Reaper,
    Rollout,
    History,
}

impl ActorName {
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// The watcher and the guard only serve the others, and write nothing.
    pub fn job(self) -> Option<Job> {
        match self {
            Self::Watcher | Self::Guard => None,
            Self::Resolver => Some(Job::Resolver),
            Self::Collector => Some(Job::Collector),
            Self::Drift => Some(Job::Drift),
            Self::Reaper => Some(Job::Reaper),
            Self::Rollout => Some(Job::Rollout),
            Self::History => Some(Job::History),
        }
    }
}

/// Watcher to supervisor.
pub struct ViewChanged {
    pub view: View,
    /// Karpenter is at work, or we cannot tell.
    pub yielding: bool,
}

/// Resolver to supervisor, for a class whose status does not hold all that drift is judged by.
pub struct Resolved(pub Key, pub Arc<Resolution>);

/// Supervisor to the workers: all that is known.
#[derive(Clone, Default)]
pub struct ClusterChanged {
    pub view: View,
    pub yielding: bool,
    pub resolutions: OrdMap<Key, Arc<Resolution>>,
}

/// Resolver to guard: keep these from the collector for one protection period.
pub struct Protect(pub Vec<ProfileName>);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Protection {
    Done,
    /// It is being deleted at this moment.
    Condemned(ProfileName),
    /// The guard is being restarted.
    Unavailable,
}

/// Collector to guard: check that this may be deleted, and if so let no class start to use it.
pub struct Condemn(pub ProfileName);

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("the guard has not yet run for one protection period")]
    WarmingUp,
    #[error("it was in use less than one protection period ago")]
    Protected,
    #[error("{0} uses it")]
    UsedBy(Key),
    #[error("{0} cannot be read, and may use it")]
    Unreadable(Key),
    #[error("the guard did not answer")]
    Unavailable,
}

/// Collector to guard: the delete is known to be over.
pub struct Settled(pub ProfileName);

/// Any actor to the history recorder, by way of the supervisor, so that it keeps its place among the views.
pub struct RecordHistory(pub HistoryEvent);

/// Supervisor to history recorder: the process is stopping, so write what is left.
pub struct Flush;

/// Supervisor to each actor. The reply is how long it has been busy with no call returning.
pub struct Probe;

/// To the supervisor: allow no more writes, wait briefly for those in flight, and stop every actor.
pub struct Shutdown;

/// To the supervisor: stop at once, as a killed process does.
pub struct Kill;

/// From a recording, to a job: begin a pass now, as the recorded actor did. Nothing else sends it.
pub struct Wake(pub ActorName);

/// From a scenario, to show that supervision works. Nothing else sends it.
pub struct InjectFault(pub ActorName, pub ActorFault);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ActorFault {
    Panic,
    Stop,
    /// The mailbox is no longer read.
    Hang,
    /// The mailbox is read, but no call ever returns.
    Stall,
}
