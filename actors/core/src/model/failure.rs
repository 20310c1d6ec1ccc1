//! Why a class could not be given what it asks for.

use serde::Serialize;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    /// A condition's reason.
    pub reason: &'static str,
    pub message: String,
    /// Someone must act before a retry can succeed.
    pub lasting: bool,
}

/// What callers tell failures apart by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailureKind {
    /// A retry may succeed.
    Passing,
    Denied,
    SelectorTooBroad,
    /// We looked, and what we saw needs a person.
    Faulty,
}

const ACCESS_DENIED: &str = "AccessDenied";
pub(crate) const SELECTOR_TOO_BROAD: &str = "SelectorTooBroad";

impl Failure {
    /// AWS's own text names the session, which differs by pod and would rewrite status.
    pub(crate) fn denied(action: &str) -> Self {
        Self::lasting(ACCESS_DENIED, format!("not allowed to call {action}"))
    }

    pub fn kind(&self) -> FailureKind {
        match (self.lasting, self.reason) {
            (false, _) => FailureKind::Passing,
            (true, ACCESS_DENIED) => FailureKind::Denied,
            (true, SELECTOR_TOO_BROAD) => FailureKind::SelectorTooBroad,
            (true, _) => FailureKind::Faulty,
        }
    }

    pub fn lasting(reason: &'static str, message: impl Into<String>) -> Self {
        Self { reason, message: message.into(), lasting: true }
    }

    pub fn passing(reason: &'static str, message: impl Into<String>) -> Self {
        Self { reason, message: message.into(), lasting: false }
    }
}
