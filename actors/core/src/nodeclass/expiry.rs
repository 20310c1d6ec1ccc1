//! When the claims in a capacity block must be deleted.

use std::time::Duration;

use jiff::Timestamp;

use crate::{model::Reservation, period::Period, settings::ReaperSettings, time::before};

/// Stock Karpenter launches into a block until this long before its end.
pub(crate) const LAUNCHER_LEAD: Duration = Duration::from_mins(40);

/// The lead time from the settings, if it applies whether or not this is an UltraServer block.
pub fn overriding_lead(reservation: &Reservation, settings: &ReaperSettings) -> Option<Duration> {
    settings.lead_by_instance_type.get(&reservation.instance_type).map(|lead| lead.get())
}

/// A block's end, and how long before it we drain.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Schedule {
    pub end: Timestamp,
    pub lead: Duration,
}

impl Schedule {
    pub fn deadline(self) -> Timestamp {
        before(self.end, self.lead)
    }

    /// When Karpenter has stopped launching into the block, and every claim is due for deletion.
    pub fn launches_stop_at(self) -> Timestamp {
        before(self.end, self.lead.min(LAUNCHER_LEAD))
    }

    /// When to delete a claim. One created after our deadline would only be launched again, so it waits until
    /// Karpenter stops launching.
    pub fn due(self, claim_created: Timestamp) -> Timestamp {
        if claim_created > self.deadline() { self.launches_stop_at() } else { self.deadline() }
    }

    /// The nearest warning whose time has come.
    pub fn warning(self, warn_before: &[Period], now: Timestamp) -> Option<Period> {
        warn_before.iter().copied().filter(|period| before(self.end, period.get()) <= now).min()
    }

    /// The next time at which there is something to do.
    pub fn next_moment(self, warn_before: &[Period], now: Timestamp) -> Option<Timestamp> {
        let warnings = warn_before.iter().map(|period| before(self.end, period.get()));
        warnings.chain([self.deadline(), self.launches_stop_at()]).filter(|moment| *moment > now).min()
    }
}
