//! Telling people: always in the journal, and as an Event on the object when it matters to its owner.

use nodeward_core::{
    backoff::RateLimit,
    model::{Failure, Meta},
    ports::Event,
    text::printable,
};

use super::{Env, SharedState};
use crate::runtime::journal::{Level, Note};

/// The API server refuses a longer note.
const MAX_EVENT_LENGTH: usize = 1000;

/// Something to say, before it is known who says it of what.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Remark {
    level: Level,
    reason: &'static str,
    message: String,
    event: bool,
}

impl Remark {
    pub fn debug(reason: &'static str, message: impl Into<String>) -> Self {
        Self { level: Level::Debug, reason, message: message.into(), event: false }
    }

    pub fn info(reason: &'static str, message: impl Into<String>) -> Self {
        Self { level: Level::Info, ..Self::debug(reason, message) }
    }

    pub fn warning(reason: &'static str, message: impl Into<String>) -> Self {
        Self { level: Level::Warning, ..Self::debug(reason, message) }
    }

    pub fn with_event(self) -> Self {
        Self { event: true, ..self }
    }
}

impl From<&Failure> for Remark {
    fn from(failure: &Failure) -> Self {
        Self { event: failure.lasting, ..Self::warning(failure.reason, &failure.message) }
    }
}

impl SharedState {
    pub fn tell(&self, speaker: &'static str, about: Option<&Meta>, remark: Remark) {
        let Remark { level, reason, message, event } = remark;
        if let Some(about) = about.filter(|_| event) {
            self.publish(Event {
                about: about.into(),
                warning: level == Level::Warning,
                reason,
                message: message.clone(),
            });
        }
        self.journal.write(&Note { speaker, level, reason, subject: about.map(|meta| meta.key.clone()), message });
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
    pub fn tell(&self, about: &Meta, remark: Remark) {
        self.shared.tell(self.actor.name(), Some(about), remark);
    }

    pub fn say(&self, remark: Remark) {
        self.shared.tell(self.actor.name(), None, remark);
    }
}
