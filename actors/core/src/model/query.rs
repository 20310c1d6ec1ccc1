//! Everything that we ask of AWS, as data: so one piece of code can cache, time, count or record any of it.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Identity, InstanceId, ProfileName, ReservationId, Tags};

/// An EC2 filter. A resource must pass every filter, by any of its values, which may hold wildcards.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Filter {
    pub name: String,
    pub values: Vec<String>,
}

impl Filter {
    /// Sorts the values, so that two spellings of a selector share one answer.
    pub fn new<T: Into<String>>(name: impl Into<String>, values: impl IntoIterator<Item = T>) -> Self {
        let mut values: Vec<String> = values.into_iter().map(Into::into).collect();
        values.sort();
        values.dedup();
        Self { name: name.into(), values }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum PlacementSelector {
    Id(String),
    Name(String),
}

impl fmt::Display for PlacementSelector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Id(text) | Self::Name(text)) = self;
        f.write_str(text)
    }
}

/// A read. Its answer is whole, over every page, or an error. A thing that does not exist is an
/// empty answer and never an error.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Query {
    Subnets(Vec<Filter>),
    SecurityGroups(Vec<Filter>),
    Images {
        filters: Vec<Filter>,
        owners: Vec<String>,
        include_deprecated: bool,
    },
    Parameter(String),
    Reservations(Vec<Filter>),
    /// In any state.
    Reservation(ReservationId),
    CapacityBlock(String),
    /// Only if it is available.
    PlacementGroup(PlacementSelector),
    /// Those with the tag key `kubernetes.io/cluster/<name>`.
    ClusterInstances(String),
    Instances(Vec<InstanceId>),
    InstancesWithProfile {
        arn: String,
    },
    LaunchTemplates(Vec<Filter>),
    /// Without their tags.
    Profiles {
        path_prefix: String,
    },
    Profile(ProfileName),
    /// Whether IAM has this role or instance profile.
    Identity(Identity),
}

impl Query {
    /// The IAM action that allows it.
    pub fn action(&self) -> &'static str {
        match self {
            Self::Subnets(_) => "ec2:DescribeSubnets",
            Self::SecurityGroups(_) => "ec2:DescribeSecurityGroups",
            Self::Images { .. } => "ec2:DescribeImages",
            Self::Parameter(_) => "ssm:GetParameter",
            Self::Reservations(_) | Self::Reservation(_) => "ec2:DescribeCapacityReservations",
            Self::CapacityBlock(_) => "ec2:DescribeCapacityBlocks",
            Self::PlacementGroup(_) => "ec2:DescribePlacementGroups",
            Self::ClusterInstances(_) | Self::Instances(_) | Self::InstancesWithProfile { .. } => {
                "ec2:DescribeInstances"
            }
            Self::LaunchTemplates(_) => "ec2:DescribeLaunchTemplates",
            Self::Profiles { .. } => "iam:ListInstanceProfiles",
            Self::Profile(_) => "iam:GetInstanceProfile",
            Self::Identity(identity) => identity.action(),
        }
    }
}

/// A write.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    CreateProfile { name: ProfileName, path: String, tags: Tags },
    AddRole { profile: ProfileName, role: String },
    RemoveRole { profile: ProfileName, role: String },
    DeleteProfile(ProfileName),
    DeleteLaunchTemplate(String),
}

impl Change {
    /// The IAM action that allows it.
    pub fn action(&self) -> &'static str {
        match self {
            Self::CreateProfile { .. } => "iam:CreateInstanceProfile",
            Self::AddRole { .. } => "iam:AddRoleToInstanceProfile",
            Self::RemoveRole { .. } => "iam:RemoveRoleFromInstanceProfile",
            Self::DeleteProfile(_) => "iam:DeleteInstanceProfile",
            Self::DeleteLaunchTemplate(_) => "ec2:DeleteLaunchTemplate",
        }
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let action = self.action();
        match self {
            Self::CreateProfile { name, .. } | Self::DeleteProfile(name) => write!(f, "{action} {name}"),
            Self::AddRole { profile, role } | Self::RemoveRole { profile, role } => {
                write!(f, "{action} {profile} {role}")
            }
            Self::DeleteLaunchTemplate(id) => write!(f, "{action} {id}"),
        }
    }
}
