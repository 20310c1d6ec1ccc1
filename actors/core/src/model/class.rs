//! An EC2NodeClass or AWSNodeTemplate.

use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{ClassStatus, HashVersion, Labels, Meta, ProfileName, ProfileSource, Selectors, Spec, Uid, UnknownFields};

/// The finalizer that Karpenter puts on a class.
pub const FINALIZER: &str = "karpenter.k8s.aws/termination";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Class {
    pub meta: Meta,
    pub labels: Labels,
    pub finalizers: Vec<String>,
    pub deleting_since: Option<Timestamp>,
    /// When its security group selector was last written, or something else by the same client.
    pub groups_written: Option<Timestamp>,
    /// As stored, for hashing and for diffs. It holds no userData text.
    pub spec: Spec,
    pub selectors: Selectors,
    pub stamp: Option<HashAnnotation>,
    pub basis: Option<HashBasis>,
    pub status: ClassStatus,
    pub features: ApiFeatures,
}

impl Class {
    /// The name of the user's class, if this is one of our copies.
    pub fn copy_of(&self) -> Option<&str> {
        self.labels.get(super::labels::COPY_OF)
    }

    pub fn has_finalizer(&self) -> bool {
        self.finalizers.iter().any(|finalizer| finalizer == FINALIZER)
    }

    /// The profiles that this class refers to, in status or in spec.
    pub fn profiles(&self) -> impl Iterator<Item = &ProfileName> {
        let named = match &self.selectors.profile {
            ProfileSource::Named(name) => Some(name),
            ProfileSource::Role(_) | ProfileSource::None => None,
        };
        self.status.instance_profile.iter().chain(named)
    }

    /// Whether a controller has been over the spec as it now is.
    pub fn is_reconciled(&self) -> bool {
        self.status.condition(super::READY).is_some_and(|ready| ready.is_from(self.meta.generation))
    }
}

/// What a class's API can express. The rules ask this, never the API version.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(clippy::struct_excessive_bools, reason = "they are independent of each other")]
pub struct ApiFeatures {
    /// Conditions say which generation the status describes.
    pub dated_status: bool,
    pub finalizer: bool,
    /// Without reservation selectors, a node's reservation is no business of its class.
    pub selects_reservations: bool,
    /// A role change makes a new profile. Otherwise the class has one fixed name, at path `/`.
    pub rotating_profiles: bool,
    /// The tags that hold the cluster's name on a profile and on a launch template.
    pub cluster_tag: &'static str,
    pub template_cluster_tag: &'static str,
    pub hash_versions: &'static [HashVersion],
    pub default_hash_version: HashVersion,
}

/// The hash annotations of a class or claim. They are text, as Karpenter compares them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HashAnnotation {
    pub hash: Arc<str>,
    /// Empty when the annotation is missing.
    pub version: Arc<str>,
}

impl HashAnnotation {
    pub fn new(hash: u64, version: HashVersion) -> Self {
        Self { hash: hash.to_string().into(), version: version.to_string().into() }
    }

    pub fn is_comparable_with(&self, other: &Self) -> bool {
        !self.version.is_empty() && self.version == other.version
    }
}

/// What we knew when we last wrote or checked a class's hash. Stored as JSON in one annotation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HashBasis {
    /// The format of this record.
    pub version: u32,
    /// The class and the annotation that this describes. It is void on a copy of the class, and
    /// once another controller has changed the hash.
    pub uid: Uid,
    pub hash: String,
    pub generation: i64,
    pub ca_bundle_digest: String,
    /// When the hash took this value, or when we first saw it.
    pub since: Timestamp,
    /// We could not reproduce the hash, so ours must not replace it after a later edit either.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub disputed: bool,
    #[serde(flatten)]
    pub unknown: UnknownFields,
}

impl HashBasis {
    pub const VERSION: u32 = 1;
}
