//! The image holds that a replica's webhook enforces. The simulator's webhook follows the same rule.

use std::{sync::Arc, time::Duration};

use nodeward_core::rollout::images::Holds;
use tokio::time::Instant;

/// After the ledger has been unreadable for this long nothing is held, since the leader could not end a hold.
const MAX_FAILURE: Duration = Duration::from_mins(1);

#[derive(Debug, Default)]
pub struct HeldImages {
    /// `None` until the first read of the ledger has ended, well or not.
    holds: Option<Arc<Holds>>,
    failing_since: Option<Instant>,
}

impl HeldImages {
    /// Takes `None` for a failed read of the ledger.
    pub fn update(&mut self, read: Option<Holds>) {
        self.failing_since = read.is_none().then(|| self.failing_since.unwrap_or_else(Instant::now));
        self.holds = Some(read.map(Arc::new).or(self.holds.take()).unwrap_or_default());
    }

    pub fn current(&self) -> Option<Arc<Holds>> {
        let has_expired = self.failing_since.is_some_and(|since| since.elapsed() >= MAX_FAILURE);
        if has_expired { Some(Arc::default()) } else { self.holds.clone() }
    }
}

#[cfg(test)]
mod tests {
    use nodeward_core::api::ImageHold;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn holds_outlast_failed_reads_for_a_minute_and_return_with_a_good_one() {
        let mut images = HeldImages::default();
        assert!(images.current().is_none());
        let mut held_after = async |is_read: bool, seconds| {
            images.update(is_read.then(|| Holds::from([("default".to_owned(), ImageHold::default())])));
            tokio::time::advance(Duration::from_secs(seconds)).await;
            images.current().unwrap().len()
        };
        assert_eq!(held_after(false, 1).await, 0);
        assert_eq!(held_after(true, 600).await, 1);
        assert_eq!(held_after(false, 59).await, 1);
        assert_eq!(held_after(false, 1).await, 0);
        assert_eq!(held_after(true, 1).await, 1);
        assert_eq!(held_after(false, 59).await, 1);
    }
}
