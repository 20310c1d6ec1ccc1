//! The time of a pass.

use std::time::Duration;

use jiff::Timestamp;

use crate::time::between;

#[derive(Clone, Copy, Debug)]
pub struct Clock {
    pub now: Timestamp,
    /// When the wall clock last jumped. No deadline counts the time before that.
    pub jumped: Option<Timestamp>,
    /// The time between two passes.
    pub interval: Duration,
}

impl Clock {
    /// How long something has lasted, as far as we can trust that.
    pub(super) fn lasted(self, since: Timestamp, until: Timestamp) -> Duration {
        between(self.jumped.map_or(since, |jumped| since.max(jumped)), until)
    }

    /// Whether something has never been done, or not for this long.
    pub(super) fn is_due(self, last: Option<Timestamp>, period: Duration) -> bool {
        last.is_none_or(|last| last > self.now || between(last, self.now) >= period)
    }
}
