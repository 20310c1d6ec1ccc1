//! How a call fails.

use serde::{Deserialize, Serialize};

use crate::model::{Failure, FailureReason};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "camelCase")]
pub enum ErrorKind {
    /// A policy forbids it. Missing or expired credentials are `Unavailable` instead.
    #[error("was denied")]
    Denied,
    #[error("was throttled")]
    Throttled,
    #[error("timed out")]
    Timeout,
    /// The network, a server error, an answer that makes no sense, or any cause not listed here.
    #[error("failed")]
    Unavailable,
    /// A write named something that does not exist.
    #[error("found nothing to act on")]
    NotFound,
    #[error("found it already there")]
    AlreadyExists,
    /// A precondition failed, or another writer got there first.
    #[error("met a conflict")]
    Conflict,
    #[error("hit a quota")]
    Quota,
    /// The server will never accept the request as it is.
    #[error("was rejected")]
    Invalid,
    /// We did not send it: the job only observes, or we are stopping, or no longer lead.
    #[error("was withheld")]
    Withheld,
    #[error(
        "is not in the snapshot; take a new one (for a plan, give `snapshot` the same -f and --kubernetes-version)"
    )]
    NotSaved,
    #[error("was not saved by the older nodeward that took this snapshot; take a new one")]
    SnapshotTooOld,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{action} {kind}{}{message}", if message.is_empty() { "" } else { ": " })]
pub struct PortError {
    pub kind: ErrorKind,
    /// An IAM action such as `iam:PassRole`, or a verb and resource such as `list nodeclaims`.
    pub action: String,
    /// The server's words, without a request id: they may end up in a condition.
    pub message: String,
}

impl PortError {
    pub fn new(kind: ErrorKind, action: impl Into<String>, message: impl Into<String>) -> Self {
        Self { kind, action: action.into(), message: message.into() }
    }
}

impl From<PortError> for Failure {
    fn from(error: PortError) -> Self {
        match error.kind {
            // AWS's own text names the session, which differs by pod and would rewrite status.
            ErrorKind::Denied => {
                Self::new(FailureReason::AccessDenied, format!("not allowed to call {}", error.action))
            }
            ErrorKind::Quota => Self::new(FailureReason::QuotaExceeded, error.to_string()),
            ErrorKind::Invalid => Self::new(FailureReason::RequestRejected, error.to_string()),
            _ => Self::new(FailureReason::Retrying, format!("{} {}", error.action, error.kind)),
        }
    }
}

pub type PortResult<T> = Result<T, PortError>;

/// Treats one kind of failure as success, as "not found" is for a delete.
pub fn unless(kind: ErrorKind, result: PortResult<()>) -> PortResult<()> {
    result.or_else(|error| if error.kind == kind { Ok(()) } else { Err(error) })
}
