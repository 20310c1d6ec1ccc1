//! The health of a node on trial.
//!
//! ```text
//! NodeRead ─▶ NodeHistory ─▶ Evidence ─┬─ startup ────┬─▶ the worst answer is the node's Health
//!                                      ├─ readiness   │
//!                                      ├─ conditions  │
//!                                      ├─ pods        │
//!                                      ├─ restarts    │
//!                                      ├─ exits       │
//!                                      └─ refusals ───┘
//! ```
//!
//! Each source has a `check`. To add one, write its module and list it in [`assess`].

mod conditions;
mod exits;
mod history;
mod pods;
mod readiness;
mod refusals;
mod restarts;
mod startup;
pub(super) mod workload;

use std::time::Duration;

use jiff::Timestamp;

pub use self::history::NodeRead;
pub(super) use self::{
    conditions::broken_conditions,
    history::{LastJudged, NodeHistory, is_ready},
    startup::is_overdue,
};
use self::{
    history::Reading,
    workload::{Problem, Trouble},
};
use super::{Clock, claims::node_name, wait::Wait};
use crate::{api::Signal, model::Claim};

/// From the best to the worst.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) enum Health {
    #[default]
    Healthy,
    /// The node, or a pod on it that was created at this time, is still starting.
    Pending(Timestamp, Wait),
    /// It cannot be read, or shows a problem that the change may not explain. That never halts a rollout.
    Unknown(Wait),
    /// It shows a problem that has not lasted long enough for a verdict.
    Failing(Wait),
    Failed(Signal, String),
}

impl Health {
    fn worst(all: impl IntoIterator<Item = Self>) -> Self {
        let rank = |health: &Self| match health {
            Self::Failed(..) => (0, None),
            Self::Failing(_) => (1, None),
            Self::Unknown(_) => (2, None),
            Self::Pending(since, _) => (3, Some(*since)),
            Self::Healthy => (4, None),
        };
        all.into_iter().min_by_key(rank).unwrap_or_default()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Load {
    /// It has not been read, or its workloads are starting or failing.
    #[default]
    Undecided,
    /// It runs only DaemonSets, and workloads that were failing before the change.
    Idle,
    Working,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Assessment {
    pub health: Health,
    pub load: Load,
    /// When a container last restarted, a pod was refused or the node came back, where the change may explain that.
    pub last_failure: Option<Timestamp>,
}

/// Whether the change explains a pod's problem.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Blame {
    Change,
    /// Its workload has not been read on old nodes since.
    NotCompared,
    /// Its revision has not run anywhere else, so the fault may be its own.
    Unclear,
    FailsOnOldNodes,
    FailedBefore,
}

pub(super) struct Evidence<'a> {
    pub claim: &'a Claim,
    pub history: &'a NodeHistory,
    /// `halt.initializeWithin`.
    pub timeout: Duration,
    pub clock: Clock,
    pub blame: &'a dyn Fn(&Trouble) -> Blame,
    /// Whether old nodes have this broken condition too.
    pub is_usual: &'a dyn Fn(&str) -> bool,
}

impl Evidence<'_> {
    fn node(&self) -> &str {
        node_name(self.claim)
    }

    fn pending(&self, what: &str) -> Health {
        Health::Pending(Timestamp::MIN, Wait::NodeStarting(format!("{} to {what}", self.node())))
    }

    /// The health of a node that has this troubled pod. `awaited` is what the pod must do, and `verdict` is set once
    /// its problem has lasted.
    fn by_blame(
        &self,
        reading: &Reading,
        trouble: &Trouble,
        awaited: &str,
        verdict: Option<(Signal, String)>,
    ) -> Health {
        let wait =
            |note: &str| Wait::NodeUnhealthy(format!("pod {} on {} to {awaited}{note}", trouble.pod, self.node()));
        // A canary runs no workload until a node is released for it.
        let is_on_canary = !trouble.is_workload && (self.claim.is_canary || self.claim.is_protected_by_us);
        match ((self.blame)(trouble), verdict) {
            (Blame::FailedBefore, _) => Health::Healthy,
            (Blame::FailsOnOldNodes, _) if reading.is_working || is_on_canary => Health::Healthy,
            (Blame::FailsOnOldNodes, _) => Health::Unknown(wait("; it fails on old nodes too")),
            (Blame::Unclear, Some(_)) => {
                Health::Unknown(wait("; it has not run on an old node, so the fault may be its own"))
            }
            (Blame::Change, Some((signal, message))) => Health::Failed(signal, message),
            _ => Health::Failing(wait("")),
        }
    }

    /// Those that the change may explain, the latest last.
    fn failed_pods(&self, problem: Problem) -> impl Iterator<Item = &Trouble> {
        self.history.failed_pods.iter().filter(move |pod| pod.problem == problem && !self.is_excused(pod))
    }

    fn is_excused(&self, trouble: &Trouble) -> bool {
        matches!((self.blame)(trouble), Blame::FailedBefore | Blame::FailsOnOldNodes)
    }
}

pub(super) fn assess(evidence: &Evidence<'_>) -> Assessment {
    let only = |health| Assessment { health, ..Assessment::default() };
    let (history, is_initialized) = (evidence.history, evidence.claim.initialized);
    if evidence.claim.is_rebooting {
        return only(evidence.pending("finish its reboot"));
    }
    if !is_initialized && !is_overdue(evidence.claim, evidence.timeout, evidence.clock) {
        return only(startup::pending(evidence));
    }
    let unread = |why| Health::Unknown(Wait::ReadFailed(format!("{}: {why}", evidence.node())));
    let Some(reading) = history.reading.as_ref().filter(|reading| reading.was_initialized == is_initialized) else {
        return only(history.failure.as_ref().map_or_else(|| evidence.pending("be checked"), unread));
    };
    let health = if let Some(why) = &history.failure {
        unread(why)
    } else if !is_initialized {
        startup::check(evidence, reading)
    } else if reading.not_ready_since.is_some() {
        // Every pod of such a node is unready, which says no more.
        readiness::check(evidence, reading)
    } else {
        let sources =
            [readiness::check, conditions::check, pods::check, restarts::check, exits::check, refusals::check];
        Health::worst(sources.map(|check| check(evidence, reading)))
    };

    let counts = |trouble: &&Trouble| trouble.is_workload && (evidence.blame)(trouble) != Blame::FailedBefore;
    let load = if reading.is_working {
        Load::Working
    } else if reading.troubles.iter().filter(counts).any(|trouble| trouble.problem == Problem::Unready) {
        Load::Undecided
    } else {
        Load::Idle
    };
    let passing = history.troubles().filter(|trouble| matches!(trouble.problem, Problem::Restarted | Problem::Refused));
    let last_failure = passing.filter(|trouble| !evidence.is_excused(trouble)).map(|trouble| trouble.since).max();
    Assessment { health, load, last_failure: last_failure.max(history.spells.last().map(|(_, ended)| *ended)) }
}
