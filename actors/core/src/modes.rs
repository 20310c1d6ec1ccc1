//! The mode that each job runs in, given whether Karpenter is running.

use jiff::Timestamp;
use strum::VariantArray as _;

use crate::{
    ports::{Lease, PortResult},
    settings::{Job, Mode, Settings},
    time::between,
};

/// Whether a Karpenter that runs these jobs itself is alive.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum KarpenterPresence {
    Absent,
    Live {
        namespace: String,
    },
    /// Treated as live.
    CannotTell {
        why: String,
    },
}

impl KarpenterPresence {
    pub fn from_leases(leases: PortResult<Vec<Lease>>, settings: &Settings, now: Timestamp) -> Self {
        let is_recent = |renewed| between(renewed, now) <= settings.karpenter.yield_for.get();
        match leases.map(|leases| leases.into_iter().find(|lease| lease.renewed.is_some_and(is_recent))) {
            Ok(None) => Self::Absent,
            Ok(Some(lease)) => Self::Live { namespace: lease.namespace },
            Err(error) => Self::CannotTell { why: format!("{} {}", error.action, error.kind) },
        }
    }
}

/// Whether any job would have to yield to a running Karpenter, so that its Lease is worth reading.
pub fn could_yield(settings: &Settings) -> bool {
    !settings.karpenter.jobs_removed
        && Job::VARIANTS.iter().any(|&job| job.yields() && settings.mode_of(job) == Mode::Manage)
}

pub fn effective(job: Job, settings: &Settings, yielding: bool) -> Mode {
    let asked = settings.mode_of(job);
    if yielding && job.yields() { asked.min(Mode::Observe) } else { asked }
}
