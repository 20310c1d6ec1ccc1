//! The image holds that a replica's webhook enforces. The simulator's webhook follows the same rule.

use std::{sync::Arc, time::Duration};

use nodeward_core::{
    api::Ledger,
    rollout::{
        images::{Holds, KnownHolds},
        launches::holds_in,
    },
};
use tokio::time::Instant;

/// After the ledger could not be fetched for this long nothing is held, since the leader could not end a hold.
const MAX_FAILURE: Duration = Duration::from_mins(1);

/// How one read of the ledger ended.
#[derive(Debug)]
pub enum LedgerRead {
    Parsed(Holds),
    /// This has no time limit. The leader can still end a class's hold, by removing its webhook entry.
    Unparsable,
    NotFetched,
}

impl From<Result<Ledger, String>> for LedgerRead {
    fn from(parsed: Result<Ledger, String>) -> Self {
        parsed.map_or(Self::Unparsable, |ledger| Self::Parsed(holds_in(&ledger)))
    }
}

#[derive(Debug, Default)]
pub struct HeldImages {
    /// `None` until the first read of the ledger has ended, well or not.
    known: Option<Arc<KnownHolds>>,
    failing_since: Option<Instant>,
}

impl HeldImages {
    pub fn update(&mut self, read: LedgerRead) {
        let has_failed = matches!(read, LedgerRead::NotFetched);
        self.failing_since = has_failed.then(|| self.failing_since.unwrap_or_else(Instant::now));
        let known = self.known.get_or_insert_default();
        match read {
            LedgerRead::Parsed(holds) => *known = Arc::new(KnownHolds { holds, is_frozen: false }),
            LedgerRead::Unparsable => Arc::make_mut(known).is_frozen = true,
            LedgerRead::NotFetched => {}
        }
    }

    pub fn current(&self) -> Option<Arc<KnownHolds>> {
        if self.has_expired() { Some(Arc::default()) } else { self.known.clone() }
    }

    pub fn has_expired(&self) -> bool {
        self.failing_since.is_some_and(|since| since.elapsed() >= MAX_FAILURE)
    }
}

#[cfg(test)]
mod tests {
    use nodeward_core::api::ImageHold;

    use super::{LedgerRead::*, *};

    fn one_hold() -> LedgerRead {
        Parsed(Holds::from([("default".to_owned(), ImageHold::default())]))
    }

    /// How many classes are held, and whether the images are frozen.
    async fn known_after(images: &mut HeldImages, read: LedgerRead, seconds: u64) -> (usize, bool) {
        images.update(read);
        tokio::time::advance(Duration::from_secs(seconds)).await;
        let known = images.current().unwrap();
        (known.holds.len(), known.is_frozen)
    }

    #[tokio::test(start_paused = true)]
    async fn holds_outlast_failed_reads_for_a_minute_and_return_with_a_good_one() {
        let images = &mut HeldImages::default();
        assert!(images.current().is_none());
        assert_eq!(known_after(images, NotFetched, 1).await, (0, false));
        assert_eq!(known_after(images, one_hold(), 600).await, (1, false));
        assert_eq!(known_after(images, NotFetched, 59).await, (1, false));
        assert_eq!(known_after(images, NotFetched, 1).await, (0, false));
        assert_eq!(known_after(images, one_hold(), 1).await, (1, false));
        assert_eq!(known_after(images, NotFetched, 59).await, (1, false));
    }

    #[tokio::test(start_paused = true)]
    async fn a_ledger_that_cannot_be_parsed_freezes_the_images_even_in_a_new_replica() {
        let images = &mut HeldImages::default();
        assert_eq!(known_after(images, Unparsable, 600).await, (0, true));
        assert_eq!(known_after(images, one_hold(), 1).await, (1, false));
        assert_eq!(known_after(images, Unparsable, 600).await, (1, true));
        assert_eq!(known_after(images, NotFetched, 59).await, (1, true));
        assert_eq!(known_after(images, NotFetched, 1).await, (0, false));
    }
}
