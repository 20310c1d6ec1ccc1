//! What nodes are launched from, and which of it a pool has run well, as the ledger stores them.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::model::{ImageId, SubnetId, UnknownFields};

/// One thing that a node is launched from. A spec or a set of groups is named by its digest.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Part {
    /// A class's spec together with an image, since either can break the other.
    Image(String, ImageId),
    Template(String),
    Subnet(SubnetId),
    Groups(String),
}

impl Part {
    pub fn is_subnet(&self) -> bool {
        matches!(self, Self::Subnet(_))
    }

    /// Only the instance shows such a part. The claim shows the others.
    pub fn is_network(&self) -> bool {
        matches!(self, Self::Subnet(_) | Self::Groups(_))
    }

    pub fn image(&self) -> Option<&ImageId> {
        if let Self::Image(_, image) = self { Some(image) } else { None }
    }
}

pub type Parts = BTreeSet<Part>;

/// Which parts are good in one pool. The bad ones are in its halts, and all others are untried.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Verdicts {
    /// Empty until the pool's first target is known.
    pub good: Parts,
    pub last_good: GoodTarget,
    /// The target before the last good one, while going back to it is still fast.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub previous: Option<GoodTarget>,
    /// The digest of the spec that each of Karpenter's hashes stands for. A digest leaves out the ignored fields, and
    /// stays the same when Karpenter changes its hash version.
    pub specs: BTreeMap<String, String>,
    /// The digests for which the parts use an earlier name, as after an edit of `ignore`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub renamed: BTreeMap<String, String>,
    /// A claim created after this may have an untried subnet or set of groups.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub network_changed: Option<Timestamp>,
    #[serde(flatten)]
    pub unknown: UnknownFields,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct GoodTarget {
    pub parts: Parts,
    /// A digest of the pool's requirements.
    pub requirements: String,
    /// When the pool opted in, if this is the target that it was taken to have then.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub assumed: Option<Timestamp>,
    /// When another target took its place as the last good one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub until: Option<Timestamp>,
    #[serde(flatten)]
    pub unknown: UnknownFields,
}
