//! A page of history, as stored in a ControllerRevision. A field may be added, but its stored name never changes.
//!
//! Each leader starts a page of its own and never rewrites one that it has read, so no unknown field can be lost.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{DeletionCause, Departure, Edit, Ending, Milestone, Span};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Entry {
    /// All that happened in this time is in this page or a later one.
    Watched(Span),
    Departure(Departure, DeletionCause),
    Ending(Ending),
    Edit(Edit),
    Milestone(Milestone),
}

/// The data of a ControllerRevision is immutable, so a page grows by editions: each is a new object, and replaces
/// the one before.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Page {
    /// The format of this record.
    pub version: u32,
    /// The millisecond in which it was begun.
    pub number: i64,
    pub edition: u32,
    pub written: Timestamp,
    #[serde(default)]
    pub watched: Vec<Span>,
    #[serde(default)]
    pub whys: Vec<DeletionCause>,
    /// Each with the index of its cause in `whys`.
    #[serde(default)]
    pub departures: Vec<(usize, Departure)>,
    #[serde(default)]
    pub endings: Vec<Ending>,
    #[serde(default)]
    pub edits: Vec<Edit>,
    #[serde(default)]
    pub milestones: Vec<Milestone>,
}

/// What the writer needs to know about a stored page in order to prune it. Every format has these fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
pub struct PageMeta {
    pub number: i64,
    pub edition: u32,
    pub written: Timestamp,
    /// The size of the whole ControllerRevision.
    #[serde(skip)]
    pub bytes: usize,
}

impl PageMeta {
    pub fn name(&self) -> String {
        format!("chronicle-{}-{}", self.number, self.edition)
    }
}

impl Page {
    pub const VERSION: u32 = 1;
    /// More than the API server adds to an object.
    const ENVELOPE: usize = 1024;

    pub fn page_meta(&self) -> PageMeta {
        PageMeta {
            number: self.number,
            edition: self.edition,
            written: self.written,
            bytes: size(self) + Self::ENVELOPE,
        }
    }

    /// Returns about how many bytes it has grown by.
    pub(crate) fn add(&mut self, entry: Entry) -> usize {
        fn push<T: Serialize>(list: &mut Vec<T>, item: T) -> usize {
            let bytes = size(&item) + 1;
            list.push(item);
            bytes
        }
        match entry {
            Entry::Watched(span) => match self.watched.last_mut().filter(|last| last.to == span.from) {
                Some(last) => {
                    last.to = span.to;
                    0
                }
                None => push(&mut self.watched, span),
            },
            Entry::Departure(departure, why) => {
                let known = self.whys.iter().position(|known| *known == why);
                let index = known.unwrap_or(self.whys.len());
                let shared = if known.is_none() { push(&mut self.whys, why) } else { 0 };
                shared + push(&mut self.departures, (index, departure))
            }
            Entry::Ending(ending) => push(&mut self.endings, ending),
            Entry::Edit(edit) => push(&mut self.edits, edit),
            Entry::Milestone(milestone) => push(&mut self.milestones, milestone),
        }
    }
}

fn size(item: &impl Serialize) -> usize {
    serde_json::to_vec(item).map_or(0, |json| json.len())
}
