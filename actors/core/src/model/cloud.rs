//! AWS resources, cut down to what the rules read.
//!
//! Scenarios and snapshots store these, so a field may be added but never renamed.

use std::{collections::BTreeMap, sync::Arc};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{GroupId, ImageId, InstanceId, PlacementGroupId, ProfileName, ReservationId, SubnetId};

pub type Tags = BTreeMap<String, String>;

/// The cluster and region that we serve.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ClusterIdentity {
    pub cluster: String,
    pub region: String,
    /// The base64 text that the hash covers from v5 on.
    pub ca_bundle: String,
}

impl ClusterIdentity {
    /// Enough to tell one CA bundle from another in an annotation.
    pub fn ca_bundle_digest(&self) -> String {
        let digest = Sha256::digest(self.ca_bundle.as_bytes());
        format!("{:032x}", digest.iter().take(16).fold(0_u128, |number, byte| number << 8 | u128::from(*byte)))
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub struct Subnet {
    pub id: SubnetId,
    pub vpc: String,
    pub zone: String,
    pub zone_id: String,
    pub free_addresses: i64,
    pub tags: Tags,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub struct SecurityGroup {
    pub id: GroupId,
    pub name: String,
    pub vpc: String,
    pub tags: Tags,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub struct Image {
    pub id: ImageId,
    pub name: String,
    /// As EC2 spells it: `x86_64`, `arm64`.
    pub architecture: String,
    /// The names that an `Owners` parameter finds it by: its account, and `amazon` or `self`.
    pub owners: Vec<String>,
    pub created: Timestamp,
    #[serde(skip_serializing_if = "is_default")]
    pub deprecated_at: Option<Timestamp>,
    /// Its state is other than `available`.
    #[serde(skip_serializing_if = "is_default")]
    pub unavailable: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub tags: Tags,
}

impl Image {
    pub fn is_deprecated(&self, now: Timestamp) -> bool {
        self.deprecated_at.is_some_and(|at| at <= now)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Parameter {
    /// The name or ARN that it was asked for by.
    pub name: String,
    pub value: String,
}

/// A capacity reservation. A field that EC2 left out is empty; the rules decide whether that matters.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub struct Reservation {
    pub id: ReservationId,
    pub zone: String,
    pub instance_type: String,
    pub match_criteria: String,
    pub owner: String,
    /// `default` or `capacity-block`; empty means `default`.
    #[serde(rename = "type")]
    pub kind: String,
    pub state: String,
    pub interruptible: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub end: Option<Timestamp>,
    /// Leads to the [`CapacityBlock`].
    #[serde(skip_serializing_if = "is_default")]
    pub block_id: Option<String>,
    pub total_instances: i64,
    pub free_instances: i64,
    #[serde(skip_serializing_if = "is_default")]
    pub tags: Tags,
}

impl Reservation {
    pub const BLOCK: &str = "capacity-block";
    pub const ORDINARY: &str = "default";

    /// When it ends, if it is a capacity block.
    pub fn block_end(&self) -> Option<Timestamp> {
        self.end.filter(|_| self.kind == Self::BLOCK)
    }

    /// EC2 can call a reservation active for an hour past its end.
    pub fn is_in_force(&self, now: Timestamp) -> bool {
        self.state == "active" && self.end.is_none_or(|end| end > now)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CapacityBlock {
    pub id: String,
    pub ultraserver: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PlacementGroup {
    pub id: PlacementGroupId,
    pub name: String,
}

/// An instance that is not terminated.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub struct Instance {
    pub id: InstanceId,
    /// From its `kubernetes.io/cluster/<name>` tag.
    #[serde(skip_serializing_if = "is_default")]
    pub cluster: Option<Arc<str>>,
    pub image: ImageId,
    pub subnet: SubnetId,
    pub groups: Vec<AttachedGroup>,
    /// The last segment of its instance profile's ARN.
    #[serde(skip_serializing_if = "is_default")]
    pub profile: Option<ProfileName>,
    #[serde(skip_serializing_if = "is_default")]
    pub reservation: Option<ReservationId>,
    /// It is not spot, and its preference is `capacity-reservations-only`. An on-demand instance
    /// that EC2 put into an open reservation has a reservation but not this.
    #[serde(skip_serializing_if = "is_default")]
    pub reservations_only: bool,
}

impl Instance {
    /// The reservation that Karpenter launched it into on purpose.
    pub fn reserved_in(&self) -> Option<&ReservationId> {
        self.reservation.as_ref().filter(|_| self.reservations_only)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AttachedGroup {
    pub id: GroupId,
    pub name: Arc<str>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LaunchTemplate {
    pub id: String,
    pub tags: Tags,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Profile {
    pub name: ProfileName,
    pub path: String,
    pub arn: String,
    pub created: Timestamp,
    /// The role's name, without its path.
    #[serde(skip_serializing_if = "is_default")]
    pub role: Option<String>,
    /// Empty in a listing: IAM gives tags only for a profile that is asked for by name.
    #[serde(skip_serializing_if = "is_default")]
    pub tags: Tags,
}
