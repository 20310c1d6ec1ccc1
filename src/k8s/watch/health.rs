//! When each watched kind was last known to be up to date.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use nodeward_core::model::{Kind, Resource};
use parking_lot::Mutex;
use tokio::time::Instant;

/// A sound watch gives a sign of life every minute, and one dead connection is replaced within 90 s.
const STALE_AFTER: Duration = Duration::from_mins(2);

/// Clones share it, and it outlives a watch that is started afresh.
#[derive(Clone, Debug, Default)]
pub struct WatchHealth(Arc<Mutex<BTreeMap<Kind, Instant>>>);

/// How long each kind has gone without a sign of life.
#[derive(Clone, Debug, Default)]
pub struct Silences(pub BTreeMap<Kind, Duration>);

impl WatchHealth {
    pub fn silences(&self) -> Silences {
        Silences(self.0.lock().iter().map(|(kind, beat)| (*kind, beat.elapsed())).collect())
    }

    /// A kind's silence counts from when it is first served.
    pub fn follow(&self, served: &[Resource]) {
        let mut beats = self.0.lock();
        *beats = served.iter().map(|it| (it.kind, beats.get(&it.kind).copied().unwrap_or_else(Instant::now))).collect();
    }

    pub(super) fn beat(&self, kind: Kind) {
        self.0.lock().insert(kind, Instant::now());
    }
}

impl Silences {
    /// Whether the view of the cluster can no longer be taken for current.
    pub fn is_stale(&self) -> bool {
        self.0.values().any(|silence| *silence > STALE_AFTER)
    }
}
