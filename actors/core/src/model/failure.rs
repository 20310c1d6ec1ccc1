//! Why a class could not be given what it asks for.

use strum::{IntoStaticStr, VariantArray};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    pub reason: FailureReason,
    pub message: String,
}

/// The reason of a condition or an Event. People alert on these names, so they never change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, IntoStaticStr, VariantArray)]
pub enum FailureReason {
    AccessDenied,
    QuotaExceeded,
    RequestRejected,
    Retrying,
    InvalidAlias,
    UnsupportedAlias,
    AliasNotFound,
    #[strum(serialize = "AMINotFound")]
    AmiNotFound,
    #[strum(serialize = "AMINotVisible")]
    AmiNotVisible,
    SubnetsNotFound,
    SecurityGroupsNotFound,
    PlacementGroupNotFound,
    SelectorTooBroad,
    TagValidationFailed,
    RoleNotFound,
    InvalidRoleName,
    InvalidInstanceProfileName,
    InstanceProfileConflict,
    WrongPlace,
    Unreadable,
}

impl FailureReason {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

impl Failure {
    pub fn new(reason: FailureReason, message: impl Into<String>) -> Self {
        Self { reason, message: message.into() }
    }

    /// Whether someone must act before a retry can succeed.
    pub fn is_lasting(&self) -> bool {
        !matches!(self.reason, FailureReason::Retrying | FailureReason::AmiNotVisible)
    }
}
