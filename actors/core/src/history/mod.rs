//! Says why each node went, and keeps the answers within bounds.
//!
//! ```text
//! View, HistoryEvent ─▶ PendingRecords ─▶ reason, causes, edit ─▶ entries ─▶ PageWriter ─▶ pages
//! ```
//!
//! A span of time counts as watched only once all that happened in it is stored. So whatever is lost shows as a gap.

mod causes;
mod deletion;
mod edit;
mod page_writer;
mod pending;
mod reason;
#[cfg(test)]
mod tests;

use std::time::Duration;

pub use self::{
    page_writer::{KEPT_FOR, PageWriter, surplus},
    pending::{Closed, Findings, HistoryEvent, PendingReads, PendingRecords},
};

/// How far the API server's clock may be from Karpenter's or ours.
const SKEW: Duration = Duration::from_secs(5);

const MAX_LINES: usize = 12;
const MAX_LINE_LENGTH: usize = 300;

/// One huge value must not push a night's nodes out of the store.
fn bounded(lines: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut lines: Vec<String> = lines.into_iter().map(clipped).collect();
    if lines.len() > MAX_LINES {
        let more = lines.split_off(MAX_LINES - 1).len();
        lines.push(format!("and {more} more"));
    }
    lines
}

fn clipped(line: String) -> String {
    if line.len() > MAX_LINE_LENGTH {
        format!("{}...", &line[..line.floor_char_boundary(MAX_LINE_LENGTH)])
    } else {
        line
    }
}
