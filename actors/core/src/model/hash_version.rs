//! The versions of a class's hash.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};

/// One of Karpenter's hash algorithms, oldest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, Display, EnumString)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", parse_err_ty = UnknownVersion, parse_err_fn = unknown)]
pub enum HashVersion {
    /// An AWSNodeTemplate's hash, which carries no version.
    Template,
    /// Karpenter v0.32 to v0.35.
    V1,
    /// Karpenter v0.36 and v0.37.
    V2,
    /// Karpenter v1.0.
    V3,
    /// Karpenter v1.1 to v1.11.
    V4,
    /// Karpenter v1.12 to v1.14.
    V5,
    /// From Karpenter v1.15.
    V6,
}

impl HashVersion {
    /// Whether the cluster's CA bundle is an input.
    pub fn uses_ca_bundle(self) -> bool {
        self >= Self::V5
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("unknown hash version {0:?}; nodeward knows template and v1 to v6")]
pub struct UnknownVersion(String);

fn unknown(text: &str) -> UnknownVersion {
    UnknownVersion(text.to_owned())
}
