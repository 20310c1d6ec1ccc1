//! Whether a claim registers and initializes in time.

use std::time::Duration;

use jiff::Timestamp;

use super::{Evidence, Health, Reading};
use crate::{
    api::Signal,
    model::Claim,
    rollout::{Clock, wait::Wait},
    time::{before, between, spoken},
};

/// Karpenter deletes an unregistered claim at 15 minutes, and tries again as if nothing had happened.
const REGISTRATION_LIMIT: Duration = Duration::from_mins(14);
/// Karpenter renews its Lease every 2 seconds, and loses it after this long.
const SILENCE: Duration = Duration::from_secs(15);
/// How long Karpenter gets to catch up after an outage.
const CATCH_UP: Duration = Duration::from_mins(1);

fn deadline(claim: &Claim, timeout: Duration) -> Duration {
    if claim.node.is_none() { timeout.min(REGISTRATION_LIMIT) } else { timeout }
}

/// A claim that was never launched lacks capacity, which is no fault of the change.
pub fn is_overdue(claim: &Claim, timeout: Duration, clock: Clock) -> bool {
    !claim.initialized && claim.launched.is_some_and(|at| clock.lasted(at, clock.now) >= deadline(claim, timeout))
}

/// Whether Karpenter has stopped since it made the claim. An older Lease is from an installation that is gone.
pub(super) fn has_stopped(claim: &Claim, renewed: Option<Timestamp>, now: Timestamp) -> bool {
    renewed.is_some_and(|renewed| renewed >= before(claim.meta.created, CATCH_UP) && between(renewed, now) >= SILENCE)
}

pub(super) fn pending(evidence: &Evidence<'_>) -> Health {
    match evidence.claim {
        Claim { launched: None, launch_error: None, meta, .. } => {
            Health::Pending(Timestamp::MIN, Wait::NodeStarting(format!("Karpenter to launch {}", meta.name())))
        }
        Claim { launched: None, meta, .. } => {
            Health::Pending(Timestamp::MIN, Wait::Capacity(format!("EC2 to launch {}", meta.name())))
        }
        Claim { node: None, .. } => evidence.pending("register"),
        _ => evidence.pending("initialize"),
    }
}

/// For a claim that is overdue.
pub(super) fn check(evidence: &Evidence<'_>, reading: &Reading) -> Health {
    let (claim, limit) = (evidence.claim, spoken(deadline(evidence.claim, evidence.timeout)));
    let is_silent = !evidence.clock.is_due(evidence.history.karpenter_silent, CATCH_UP);
    // Only Karpenter notes on a claim that its Node has come.
    if is_silent || (reading.has_node && claim.node.is_none()) {
        let name = claim.meta.name();
        return Health::Unknown(Wait::NodeStarting(format!("Karpenter, which seems to be down, to update {name}")));
    }
    match (reading.has_node, reading.not_ready_since) {
        (false, _) if claim.node.is_none() => {
            Health::Failed(Signal::NotRegistered, format!("it did not register within {limit}"))
        }
        (true, Some(_)) => Health::Failed(Signal::NotReady, format!("it has not been Ready for {limit}")),
        _ => Health::Failed(Signal::NotInitialized, format!("it did not initialize within {limit}")),
    }
}
