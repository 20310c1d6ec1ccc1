//! Failed calls as faults. A fault lasts from the call's last success to its next.

use std::{collections::BTreeMap, time::Duration};

use nodeward_core::ports::ErrorKind;

use super::dating::{Call, just_after, step_at};
use crate::{
    scenario::{Fault, Step},
    subject::Subject,
};
use nodeward_actors::runtime::messages::ActorName;

pub struct FaultRecorder {
    memory: Duration,
    forgotten_before: Duration,
    /// By action and argument: how the last such call ended, and when it began.
    outcomes: BTreeMap<(String, Option<Subject>), (Option<ErrorKind>, Duration)>,
}

impl FaultRecorder {
    pub fn new(memory: Duration) -> Self {
        Self { memory, forgotten_before: Duration::ZERO, outcomes: BTreeMap::new() }
    }

    /// `callers` are woken when the outcome changes, to meet it as early as they did.
    pub fn note(
        &mut self,
        action: &str,
        about: Option<Subject>,
        error: Option<ErrorKind>,
        call: Call,
        callers: &[ActorName],
    ) -> Vec<Step> {
        let error = match error {
            Some(ErrorKind::Withheld) => return Vec::new(),
            // These follow from the state of things, which the replay has.
            Some(ErrorKind::NotFound | ErrorKind::AlreadyExists | ErrorKind::Conflict) => None,
            error => error,
        };
        self.note_outcome(action, about, error, call, callers)
    }

    /// Takes any error for a fault.
    pub fn note_outcome(
        &mut self,
        action: &str,
        about: Option<Subject>,
        error: Option<ErrorKind>,
        call: Call,
        callers: &[ActorName],
    ) -> Vec<Step> {
        if call.began > self.forgotten_before + self.memory * 2 {
            self.forgotten_before = call.began.saturating_sub(self.memory);
            self.outcomes.retain(|_, (error, at)| error.is_some() || *at >= self.forgotten_before);
        }

        let key = (action.to_owned(), about);
        let about = key.1.as_ref().map(Subject::to_about).unwrap_or_default();
        let (old, last) = self.outcomes.get(&key).copied().unzip();
        let (old, now) = (old.flatten(), call.began.max(last.unwrap_or_default()));
        self.outcomes.insert(key, (error, now));
        if old == error {
            return Vec::new();
        }
        let fault = |error| Fault {
            action: action.to_owned(),
            about: about.clone(),
            error,
            lasts: None,
            percent: None,
            lands: false,
        };
        let date = if old.is_some() { now } else { just_after(last).clamp(self.forgotten_before.min(now), now) };
        let change = Step {
            mend: old.map(fault).into_iter().collect(),
            faults: error.map(fault).into_iter().collect(),
            ..step_at(date)
        };
        let wake = (!callers.is_empty()).then(|| Step { wake: callers.to_vec(), ..step_at(now) });
        [change].into_iter().chain(wake).collect()
    }
}
