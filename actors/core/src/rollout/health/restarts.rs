//! Whether containers keep restarting on a node. The kubelet forgets its back-off after 10 minutes, so a container that
//! is OOM-killed less often than that never shows `CrashLoopBackOff`.

use std::time::Duration;

use super::{
    Evidence, Health, Reading,
    workload::{MAX_RESTARTS, Problem, Trouble},
};
use crate::{api::Signal, time::between};

/// Restarts that end this soon after a pod was created can be caused by a dependency that is slow to start.
const START_UP: Duration = Duration::from_mins(5);

pub(super) fn check(evidence: &Evidence<'_>, reading: &Reading) -> Health {
    let keeps_restarting = |trouble: &&Trouble| {
        trouble.problem == Problem::Restarted
            && trouble.restarts >= MAX_RESTARTS
            && between(trouble.created, trouble.since) >= START_UP
            && trouble.is_recent(reading.at)
    };
    Health::worst(reading.troubles.iter().filter(keeps_restarting).map(|trouble| {
        let why = trouble.reason.as_ref().map_or(String::new(), |reason| format!(" ({reason})"));
        let message = format!("pod {} has restarted {} times{why}", trouble.pod, trouble.restarts);
        evidence.by_blame(reading, trouble, "stop restarting", Some((Signal::PodRestarting, message)))
    }))
}
