//! What the probes and the metrics report.

use std::sync::Arc;

use nodeward_actors::runtime::metrics::Metrics;
use nodeward_core::ports::CallMetrics;
use parking_lot::Mutex;
use tokio::time::Instant;

use super::admission;
use crate::k8s::WatchHealth;

/// This replica's state in the leader election.
#[derive(Clone, Copy, Debug, Default)]
pub enum Leadership {
    /// It has not yet learnt who leads.
    #[default]
    Candidate,
    Standby,
    LeaderSince(Instant),
}

/// All that the endpoints report. Clones share it.
#[derive(Clone, Debug, Default)]
pub struct ServerState {
    pub metrics: Metrics,
    pub aws: CallMetrics,
    pub watches: WatchHealth,
    pub admission: admission::Status,
    leadership: Arc<Mutex<Leadership>>,
}

impl ServerState {
    pub fn set_leadership(&self, leadership: Leadership) {
        *self.leadership.lock() = leadership;
    }

    pub(super) fn leadership(&self) -> Leadership {
        *self.leadership.lock()
    }
}
