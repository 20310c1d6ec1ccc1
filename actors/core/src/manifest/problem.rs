use std::{fmt, sync::Arc};

use crate::text::printable;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    pub file: Arc<str>,
    /// From 1.
    pub line: usize,
}

impl Location {
    pub fn problem(&self, message: String) -> Problem {
        Problem { at: self.clone(), message }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", printable(&self.file), self.line)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{at}: {}", printable(message))]
pub struct Problem {
    pub at: Location,
    pub message: String,
}

/// All that is wrong with the input, so that one run is enough to fix it. Never empty.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problems(pub Vec<Problem>);

impl Problems {
    const MAX_SHOWN: usize = 20;

    pub(super) fn unless_empty(problems: Vec<Problem>) -> Result<(), Self> {
        if problems.is_empty() { Ok(()) } else { Err(Self(problems)) }
    }
}

impl From<Problem> for Problems {
    fn from(problem: Problem) -> Self {
        Self(vec![problem])
    }
}

impl fmt::Display for Problems {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut lines: Vec<String> = self.0.iter().take(Self::MAX_SHOWN).map(Problem::to_string).collect();
        if self.0.len() > Self::MAX_SHOWN {
            lines.push(format!("and {} more", self.0.len() - Self::MAX_SHOWN));
        }
        f.write_str(&lines.join("\n"))
    }
}

impl std::error::Error for Problems {}
