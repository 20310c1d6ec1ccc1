//! The pages that are being written, and which stored ones must go.

use std::{collections::VecDeque, time::Duration};

use jiff::Timestamp;

use crate::{
    model::history::{Entry, Page, PageMeta},
    time::{between, whole_seconds},
};

pub const KEPT_FOR: Duration = Duration::from_hours(14 * 24);
pub(super) const MAX_STORED: usize = 8 << 20;
/// What waits in memory while the store cannot be written.
const MAX_UNSAVED: usize = 4 << 20;
/// The open page is written whole each time, and pages are dropped whole.
const FULL_PAGE: usize = 128 << 10;
const OPEN_FOR: Duration = Duration::from_hours(12);

/// The open page, after any that are full and not yet stored.
#[derive(Default)]
pub struct PageWriter(VecDeque<Draft>);

struct Draft {
    page: Page,
    begun: Timestamp,
    bytes: usize,
    is_stored: bool,
}

impl PageWriter {
    pub fn write(&mut self, entries: Vec<Entry>, now: Timestamp) {
        for entry in entries {
            if self.0.back().is_none_or(|open| open.bytes >= FULL_PAGE || between(open.begun, now) >= OPEN_FOR) {
                self.begin_page(now);
            }
            if let Some(open) = self.0.back_mut() {
                open.bytes += open.page.add(entry);
                open.is_stored = false;
            }
        }
    }

    fn begin_page(&mut self, now: Timestamp) {
        let number = self.0.back().map_or(0, |last| last.page.number + 1).max(now.as_millisecond());
        self.0.retain(|draft| !draft.is_stored);
        while self.0.iter().map(|draft| draft.bytes).sum::<usize>() > MAX_UNSAVED {
            self.0.pop_front();
        }
        let page = Page { version: Page::VERSION, number, ..Page::default() };
        self.0.push_back(Draft { page, begun: now, bytes: 0, is_stored: false });
    }

    pub fn is_stored(&self) -> bool {
        self.0.iter().all(|draft| draft.is_stored)
    }

    /// The newest first, because a page says that the time of those after it was watched. Each call makes a new edition:
    /// a write that failed may have taken effect.
    pub fn next_to_store(&mut self, now: Timestamp) -> Option<&Page> {
        let page = &mut self.0.iter_mut().rfind(|draft| !draft.is_stored)?.page;
        (page.edition, page.written) = (page.edition + 1, whole_seconds(now));
        Some(page)
    }

    pub fn stored(&mut self, page_meta: &PageMeta) {
        let open = self.0.back().map(|open| open.page.number);
        self.0.retain_mut(|draft| {
            draft.is_stored |= draft.page.number == page_meta.number;
            !draft.is_stored || Some(draft.page.number) == open
        });
    }
}

/// The stored pages to delete, in that order, so that `incoming` more bytes fit.
pub fn surplus(stored: &[PageMeta], incoming: usize, now: Timestamp) -> Vec<PageMeta> {
    let mut newest_first = stored.to_vec();
    newest_first.sort_by(|a, b| b.cmp(a));
    let (mut replaced, mut dropped, mut bytes) = (Vec::new(), Vec::new(), incoming);
    for editions in newest_first.chunk_by(|a, b| a.number == b.number) {
        let Some((latest, earlier)) = editions.split_first() else { continue };
        replaced.extend(earlier);
        bytes += latest.bytes;
        if bytes > MAX_STORED || between(latest.written, now) > KEPT_FOR {
            dropped.push(*latest);
        }
    }
    replaced.extend(dropped.into_iter().rev());
    replaced
}
