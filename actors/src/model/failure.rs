//! Why a class could not be given what it asks for.

use serde::Serialize;

use crate::ports::{ErrorKind, PortError};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    /// A condition's reason.
    pub reason: &'static str,
    pub message: String,
    /// Someone must act before a retry can succeed.
    pub lasting: bool,
}

impl Failure {
    pub fn lasting(reason: &'static str, message: impl Into<String>) -> Self {
        Self { reason, message: message.into(), lasting: true }
    }

    pub fn passing(reason: &'static str, message: impl Into<String>) -> Self {
        Self { reason, message: message.into(), lasting: false }
    }
}

impl From<PortError> for Failure {
    fn from(error: PortError) -> Self {
        match error.kind {
            // AWS's own text names the session, which differs by pod and would rewrite status.
            ErrorKind::Denied => Self::lasting("AccessDenied", format!("not allowed to call {}", error.action)),
            ErrorKind::Quota => Self::lasting("QuotaExceeded", error.to_string()),
            ErrorKind::Invalid => Self::lasting("RequestRejected", error.to_string()),
            _ => Self::passing("Retrying", format!("{} {}", error.action, error.kind)),
        }
    }
}
