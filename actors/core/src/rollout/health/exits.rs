//! Whether pods that are never restarted keep exiting with an error on a node. Their controller makes a new pod for each
//! try, so no restart count shows that.

use super::{
    Evidence, Health, Reading,
    workload::{MAX_RESTARTS, Problem, Trouble},
};
use crate::api::Signal;

pub(super) fn check(evidence: &Evidence<'_>, reading: &Reading) -> Health {
    let failed: Vec<&Trouble> = evidence.failed_pods(Problem::Exited).filter(|pod| pod.is_recent(reading.at)).collect();
    let count = |pod: &Trouble| failed.iter().filter(|other| other.workload == pod.workload).count();
    let Some(last) = failed.iter().rfind(|pod| count(pod) >= MAX_RESTARTS as usize) else { return Health::Healthy };
    let message = format!("{} pods of {} have exited with an error", count(last), last.workload);
    evidence.by_blame(reading, last, "stop exiting with an error", Some((Signal::PodRestarting, message)))
}
