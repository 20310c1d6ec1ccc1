//! Logs a message, and publishes it as an Event too if it matters to the object's owner.

use nodeward_core::{
    backoff::RateLimit,
    model::{Failure, Meta},
    ports::Event,
    text::printable,
};

use super::{Env, SharedState};
use crate::runtime::journal::{Level, LogRecord};

/// The API server refuses a longer note.
const MAX_EVENT_LENGTH: usize = 1000;

/// A message that does not yet name its actor or its object.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct LogMessage {
    level: Level,
    reason: &'static str,
    message: String,
    event: bool,
}

impl LogMessage {
    pub fn debug(reason: &'static str, message: impl Into<String>) -> Self {
        Self { level: Level::Debug, reason, message: message.into(), event: false }
    }

    pub fn info(reason: &'static str, message: impl Into<String>) -> Self {
        Self { level: Level::Info, ..Self::debug(reason, message) }
    }

    pub fn warning(reason: &'static str, message: impl Into<String>) -> Self {
        Self { level: Level::Warning, ..Self::debug(reason, message) }
    }

    #[must_use]
    pub fn with_event(self) -> Self {
        Self { event: true, ..self }
    }
}

impl From<&Failure> for LogMessage {
    fn from(failure: &Failure) -> Self {
        Self { event: failure.is_lasting(), ..Self::warning(failure.reason.name(), &failure.message) }
    }
}

impl SharedState {
    pub fn log_about(&self, actor: &'static str, about: Option<&Meta>, log_message: LogMessage) {
        let LogMessage { level, reason, message, event } = log_message;
        if let Some(about) = about.filter(|_| event) {
            self.publish(Event {
                about: about.into(),
                warning: level == Level::Warning,
                reason,
                message: message.clone(),
            });
        }
        self.journal.write(&LogRecord { actor, level, reason, subject: about.map(|meta| meta.key.clone()), message });
    }

    /// Bounds the Event's size, and drops it if too many have had its reason.
    pub(super) fn publish(&self, event: Event) {
        if self.event_limits.borrow_mut().entry(event.reason).or_insert_with(|| RateLimit::new(1, 25)).try_take() {
            let mut message = printable(&event.message);
            message.truncate(message.floor_char_boundary(MAX_EVENT_LENGTH));
            self.cluster.publish(Event { message, ..event });
        }
    }
}

impl Env {
    pub fn log_about(&self, about: &Meta, log_message: LogMessage) {
        self.shared.log_about(self.actor.name(), Some(about), log_message);
    }

    pub fn log(&self, log_message: LogMessage) {
        self.shared.log_about(self.actor.name(), None, log_message);
    }
}
