//! Whether the pods on a node become Ready.

use std::time::Duration;

use super::{
    Evidence, Health, Reading,
    workload::{MAX_RESTARTS, Problem, Trouble},
};
use crate::{api::Signal, rollout::wait::Wait, time::spoken};

pub(super) fn check(evidence: &Evidence<'_>, reading: &Reading) -> Health {
    let unready = reading.troubles.iter().filter(|trouble| trouble.problem == Problem::Unready);
    Health::worst(unready.map(|trouble| {
        let lasted = evidence.clock.lasted(trouble.since, reading.at);
        let verdict = verdict(trouble, lasted, evidence.timeout);
        if verdict.is_some() || !trouble.is_starting(reading.at) || evidence.is_excused(trouble) {
            return evidence.by_blame(reading, trouble, "be Ready", verdict);
        }
        let awaited = format!("pod {} on {} to be Ready", trouble.pod, evidence.node());
        Health::Pending(trouble.created, Wait::NodeStarting(awaited))
    }))
}

fn verdict(trouble: &Trouble, lasted: Duration, timeout: Duration) -> Option<(Signal, String)> {
    let pod = &trouble.pod;
    if trouble.is_crashing() && trouble.restarts >= MAX_RESTARTS {
        return Some((Signal::PodCrashLooping, format!("pod {pod} is in CrashLoopBackOff")));
    }
    let why = trouble.reason.as_ref().map_or(String::new(), |reason| format!(" ({reason})"));
    (lasted >= timeout)
        .then(|| (Signal::PodNotReady, format!("pod {pod} has not been Ready for {}{why}", spoken(timeout))))
}
