//! Whether a node that has initialized stays Ready. The times for which it was not add up.

use std::time::Duration;

use super::{Evidence, Health, Reading};
use crate::{api::Signal, rollout::wait::Wait, time::spoken};

/// A node that has been NotReady this often is bad, however briefly.
const MAX_SPELLS: usize = 3;

pub(super) fn check(evidence: &Evidence<'_>, reading: &Reading) -> Health {
    let present = reading.not_ready_since.map(|since| (since, reading.at));
    let spells = || evidence.history.spells.iter().copied().chain(present);
    let total: Duration = spells().map(|(began, ended)| evidence.clock.lasted(began, ended)).sum();
    let (count, limit) = (spells().count(), spoken(evidence.timeout));
    if count >= MAX_SPELLS {
        Health::Failed(Signal::NotReady, format!("it has been NotReady {count} times"))
    } else if total >= evidence.timeout {
        let in_all = if count > 1 { " in all" } else { "" };
        Health::Failed(Signal::NotReady, format!("it has not been Ready for {limit}{in_all}"))
    } else if present.is_some() {
        Health::Failing(Wait::NodeUnhealthy(format!("{} to be Ready", evidence.node())))
    } else {
        Health::Healthy
    }
}
