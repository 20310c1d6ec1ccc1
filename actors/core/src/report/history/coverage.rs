//! Which of the time that was asked for is on record.

use std::time::Duration;

use jiff::Timestamp;

use crate::{model::history::Span, ports::Records, time::between};

/// How far a controller that is at work may be behind with its writing.
const WRITING_LAG: Duration = Duration::from_mins(2);

pub struct Coverage {
    pub gaps: Vec<Span>,
    /// Where the record ends, unless that is so long ago that the rest is a gap.
    pub until: Option<Timestamp>,
}

impl Coverage {
    pub fn of(records: &Records, window: Span) -> Self {
        let stored = records.pages.iter().flat_map(|page| &page.watched);
        let mut watched: Vec<&Span> = stored.chain(records.quiet.iter().flatten()).collect();
        watched.retain(|span| span.to >= window.from && span.from <= window.to);
        watched.sort();

        let (mut gaps, mut reached) = (Vec::new(), window.from);
        for span in &watched {
            if span.from > reached {
                gaps.push(Span::new(reached, span.from));
            }
            reached = reached.max(span.to);
        }
        let is_current = !watched.is_empty() && between(reached, window.to) <= WRITING_LAG;
        gaps.extend((!is_current).then(|| Span::new(reached, window.to)));
        Self { gaps, until: is_current.then(|| reached.min(window.to)) }
    }
}
