//! A past spec of a class or pool. A claim holds only a hash; this turns the hash back into fields.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{HashAnnotation, Key, Role, Spec, fnv};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Revision {
    /// The format of this record.
    pub version: u32,
    /// In the format of [`Self::POOL_VERSION`], a pool.
    pub class: Key,
    pub generation: i64,
    pub hash: String,
    pub hash_version: String,
    pub ca_bundle_digest: String,
    pub saved: Timestamp,
    pub spec: Spec,
}

impl Revision {
    pub const VERSION: u32 = 1;

    /// A pool's template. Releases that know only version 1 pass these over, and so do not prune
    /// them as the remains of a class that is gone.
    pub const POOL_VERSION: u32 = 2;

    pub fn is_of_pool(&self) -> bool {
        self.class.kind.role() == Role::Pool
    }

    /// Whether this release reads its format.
    pub fn is_readable(&self) -> bool {
        self.version == if self.is_of_pool() { Self::POOL_VERSION } else { Self::VERSION }
    }

    /// `class` or `pool`.
    pub fn subject(&self) -> &'static str {
        if self.is_of_pool() { "pool" } else { "class" }
    }

    /// The name of the object that stores it. A class's own name could be too long to extend.
    pub fn name(&self) -> String {
        let key = fnv(self.class.to_string().as_bytes());
        format!("{}-{key:016x}-{}-{}", self.subject(), self.hash_version, self.hash)
    }

    pub fn matches(&self, stamp: &HashAnnotation) -> bool {
        self.hash == *stamp.hash && self.hash_version == *stamp.version
    }
}
