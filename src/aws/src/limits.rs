//! How long a read may take: each request, and all of them together. Time in the queue counts towards neither.

use std::{cell::Cell, time::Duration};

use nodeward_core::model::Query;
use tokio::time::Instant;

pub const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
pub const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);
/// A search by name goes through every public image.
const IMAGE_SEARCH_TIMEOUT: Duration = Duration::from_secs(20);
/// A page of instances is about 10 MB.
pub const INSTANCE_PAGE_TIMEOUT: Duration = Duration::from_mins(1);

/// EC2 pages before it filters, so a search for one image can take some 80 pages.
const MAX_PAGES: u32 = 2000;
const MAX_MINUTES: u64 = 15;
/// How old the first page may be in a read that confirms something just before a write.
const MAX_AGE_BEFORE_WRITE: Duration = Duration::from_mins(1);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum LimitExceeded {
    #[error("the answer goes on past {MAX_PAGES} pages; narrow the search, for instance by owner")]
    Pages,
    #[error("the answer goes on past {MAX_MINUTES} minutes; narrow the search, for instance by owner")]
    Time,
    #[error("the answer took so many pages that the first is too old to act on")]
    Stale,
}

/// Counts the pages and the time of one read.
pub struct ReadLimits {
    pub per_request: Duration,
    precedes_write: bool,
    pages: Cell<u32>,
    spent: Cell<Duration>,
    first_page: Cell<Option<Instant>>,
}

impl ReadLimits {
    pub fn with(query: &Query) -> Self {
        let per_request = match query {
            Query::Images { .. } => IMAGE_SEARCH_TIMEOUT,
            Query::ClusterInstances(_) => INSTANCE_PAGE_TIMEOUT,
            _ => REQUEST_TIMEOUT,
        };
        let precedes_write = matches!(query, Query::Instances(_) | Query::Reservation(_));
        Self {
            per_request,
            precedes_write,
            pages: Cell::default(),
            spent: Cell::default(),
            first_page: Cell::default(),
        }
    }

    pub fn allows_more(&self) -> Result<(), LimitExceeded> {
        if self.pages.get() >= MAX_PAGES {
            Err(LimitExceeded::Pages)
        } else if self.spent.get() >= Duration::from_mins(MAX_MINUTES) {
            Err(LimitExceeded::Time)
        } else {
            Ok(())
        }
    }

    /// Counts a request that has just ended.
    pub fn count(&self, sent: Instant, answered: bool) -> Result<(), LimitExceeded> {
        self.spent.set(self.spent.get() + sent.elapsed());
        if answered {
            self.pages.set(self.pages.get() + 1);
            self.first_page.set(self.first_page.get().or(Some(sent)));
        }
        let is_stale =
            self.precedes_write && self.first_page.get().is_some_and(|first| first.elapsed() > MAX_AGE_BEFORE_WRITE);
        if is_stale { Err(LimitExceeded::Stale) } else { Ok(()) }
    }
}
