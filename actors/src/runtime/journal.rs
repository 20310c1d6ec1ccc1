//! Where the actors log to: `tracing` in production, the transcript in a replay.

use nodeward_core::{model::Key, text::printable};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Debug,
    Info,
    Warning,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LogRecord {
    /// An actor's name, or `supervisor`.
    pub actor: &'static str,
    pub level: Level,
    /// One word to search by. It is also the reason of the Event, if there is one.
    pub reason: &'static str,
    pub subject: Option<Key>,
    pub message: String,
}

pub trait Journal {
    fn write(&self, record: &LogRecord);
}

/// Writes to `tracing`.
pub struct Log;

impl Journal for Log {
    fn write(&self, record: &LogRecord) {
        let (actor, reason) = (record.actor, record.reason);
        let object = record.subject.as_ref().map(|key| printable(&key.to_string()));
        let message = printable(&record.message);
        match record.level {
            Level::Debug => tracing::debug!(actor, reason, object, "{message}"),
            Level::Info => tracing::info!(actor, reason, object, "{message}"),
            Level::Warning => tracing::warn!(actor, reason, object, "{message}"),
        }
    }
}
