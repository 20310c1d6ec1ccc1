//! The stored history of nodes, as a command reads it.

use serde::{Deserialize, Serialize};

use super::PortResult;
use crate::model::history::{Page, Span};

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
        let is_whole = |page: &Page| page.departures.iter().all(|(index, _)| *index < page.whys.len());
        match page.filter(|page| page.version == Page::VERSION && is_whole(page)) {
            Some(page) => self.pages.push(page),
            None => self.unreadable += 1,
        }
    }
}
