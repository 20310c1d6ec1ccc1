//! What happened in a replay, line by line.

use std::fmt;

use jiff::Timestamp;
use nodeward_core::text::printable;

use nodeward_actors::runtime::journal::Level;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LineKind {
    /// A scenario's `say`.
    Narration,
    /// Something that happened to the world, and not by the controller.
    World,
    /// A write of the controller's that took effect.
    Effect,
    /// A note from the actor of this name.
    Actor(&'static str, Level),
    /// An unmet expectation, or a broken invariant.
    Failure,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    pub at: Timestamp,
    pub kind: LineKind,
    pub text: String,
}

impl Line {
    /// Whether `said` and `notSaid` search this line.
    pub(super) fn is_searched(&self) -> bool {
        !matches!(self.kind, LineKind::Narration | LineKind::Failure)
    }
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let speaker = match self.kind {
            LineKind::Narration => "#",
            LineKind::World => "world",
            LineKind::Effect => "write",
            LineKind::Actor(name, _) => name,
            LineKind::Failure => "FAILED",
        };
        write!(f, "{}  {speaker:<10}  {}", self.at.strftime("%H:%M:%S"), printable(&self.text))
    }
}
