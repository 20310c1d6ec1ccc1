//! Whether a node's kubelet keeps refusing or evicting pods.

use super::{
    Evidence, Health, Reading,
    workload::{Problem, Trouble},
};
use crate::api::Signal;

/// Fewer can be a pod that exceeds its limits, or that races with a new node's DaemonSets.
const MAX_REFUSED: usize = 3;

pub(super) fn check(evidence: &Evidence<'_>, reading: &Reading) -> Health {
    let refused: Vec<&Trouble> = evidence.failed_pods(Problem::Refused).collect();
    let Some(last) = refused.last().filter(|_| refused.len() >= MAX_REFUSED) else { return Health::Healthy };
    let reason = last.reason.as_deref().unwrap_or_default();
    let message =
        format!("its kubelet has refused or evicted {} pods, the last {} ({reason})", refused.len(), last.pod);
    evidence.by_blame(reading, last, "be admitted", Some((Signal::PodRefused, message)))
}
