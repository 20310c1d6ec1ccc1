//! The role or the instance profile that a class names, which someone else must have made.

use std::fmt;

use serde::{Deserialize, Serialize};

/// By its name in IAM, which has no path.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Identity {
    Role(String),
    InstanceProfile(String),
}

impl Identity {
    pub fn name(&self) -> &str {
        let (Self::Role(name) | Self::InstanceProfile(name)) = self;
        name
    }

    pub fn is_role(&self) -> bool {
        matches!(self, Self::Role(_))
    }

    /// The IAM action that shows whether it exists.
    pub fn action(&self) -> &'static str {
        if self.is_role() { "iam:GetRole" } else { "iam:GetInstanceProfile" }
    }
}

impl fmt::Display for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} named {}", if self.is_role() { "role" } else { "instance profile" }, self.name())
    }
}
