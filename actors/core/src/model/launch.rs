//! The `nodeward.io/launched-with` annotation.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::UnknownFields;

/// The hashes that an adopted claim was launched with, where it now has others. Stored as JSON in one annotation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Launch {
    pub version: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub class_hash: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pool_hash: Option<String>,
    /// When it was last adopted.
    pub adopted: Timestamp,
    #[serde(flatten)]
    pub unknown: UnknownFields,
}

impl Default for Launch {
    fn default() -> Self {
        Self {
            version: Self::VERSION,
            class_hash: None,
            pool_hash: None,
            adopted: Timestamp::UNIX_EPOCH,
            unknown: UnknownFields::default(),
        }
    }
}

impl Launch {
    const VERSION: u32 = 1;

    /// Text that is not a record gives one that is not readable, so that the claim is not taken for unadopted.
    pub(crate) fn read(text: &str) -> Self {
        serde_json::from_str(text).unwrap_or(Self { version: 0, ..Self::default() })
    }

    pub fn is_readable(&self) -> bool {
        self.version == Self::VERSION
    }
}
