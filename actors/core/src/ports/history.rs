//! What the historian needs of the API server, beyond the watch.

use std::time::Duration;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use super::PortResult;
use crate::model::{
    Meta,
    history::{Authors, Page, PageMeta, Span, Warning},
};

#[async_trait(?Send)]
pub trait HistoryStore {
    /// The stored pages, of whichever format.
    async fn page_metas(&self) -> PortResult<Vec<PageMeta>>;

    async fn save_page(&self, page: &Page) -> PortResult<()>;

    async fn delete_page(&self, page_meta: &PageMeta) -> PortResult<()>;

    async fn warnings(&self) -> PortResult<Vec<Warning>>;

    /// Of the object that now has this name.
    async fn authors(&self, object: &Meta) -> PortResult<Authors>;

    /// How long the watch has gone without a sign of life.
    fn silence(&self) -> Duration;
}

/// All that is stored, for a reader.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Records {
    pub pages: Vec<Page>,
    /// How many pages are damaged, or of a later format.
    pub unreadable: usize,
    /// From the Lease: the time since the last page in which nothing happened.
    pub quiet: PortResult<Vec<Span>>,
}

impl Records {
    pub fn new(quiet: PortResult<Vec<Span>>) -> Self {
        Self { pages: Vec::new(), unreadable: 0, quiet }
    }

    /// Takes `None` for a page that does not parse.
    pub fn add(&mut self, page: Option<Page>) {
        let is_whole = |page: &Page| page.departures.iter().all(|(place, _)| *place < page.whys.len());
        match page.filter(|page| page.version == Page::VERSION && is_whole(page)) {
            Some(page) => self.pages.push(page),
            None => self.unreadable += 1,
        }
    }
}
