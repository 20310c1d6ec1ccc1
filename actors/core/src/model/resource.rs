//! Karpenter's kinds and the API versions that serve them.

use std::{fmt, str::FromStr, sync::Arc};

use serde::{Deserialize, Serialize};

use super::interned;

/// What an object is to us, whichever API it came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Class,
    Claim,
    Pool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::IntoStaticStr)]
pub enum Kind {
    EC2NodeClass,
    NodeClaim,
    NodePool,
    AWSNodeTemplate,
    Machine,
    Provisioner,
}

impl Kind {
    pub const ALL: [Self; 6] =
        [Self::EC2NodeClass, Self::NodeClaim, Self::NodePool, Self::AWSNodeTemplate, Self::Machine, Self::Provisioner];

    pub fn role(self) -> Role {
        match self {
            Self::EC2NodeClass | Self::AWSNodeTemplate => Role::Class,
            Self::NodeClaim | Self::Machine => Role::Claim,
            Self::NodePool | Self::Provisioner => Role::Pool,
        }
    }

    pub fn group(self) -> &'static str {
        match self.role() {
            Role::Class => "karpenter.k8s.aws",
            Role::Claim | Role::Pool => "karpenter.sh",
        }
    }

    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn plural(self) -> &'static str {
        match self {
            Self::EC2NodeClass => "ec2nodeclasses",
            Self::NodeClaim => "nodeclaims",
            Self::NodePool => "nodepools",
            Self::AWSNodeTemplate => "awsnodetemplates",
            Self::Machine => "machines",
            Self::Provisioner => "provisioners",
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// A generation of Karpenter's API, newest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Api {
    V1,
    V1Beta1,
    V1Alpha,
}

/// A kind in one API version.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Resource {
    pub kind: Kind,
    pub api: Api,
}

impl Resource {
    /// Every resource we can read. For a kind served in two versions, the first listed is used.
    pub const ALL: [Self; 9] = [
        Self::new(Kind::EC2NodeClass, Api::V1),
        Self::new(Kind::NodeClaim, Api::V1),
        Self::new(Kind::NodePool, Api::V1),
        Self::new(Kind::EC2NodeClass, Api::V1Beta1),
        Self::new(Kind::NodeClaim, Api::V1Beta1),
        Self::new(Kind::NodePool, Api::V1Beta1),
        Self::new(Kind::AWSNodeTemplate, Api::V1Alpha),
        Self::new(Kind::Machine, Api::V1Alpha),
        Self::new(Kind::Provisioner, Api::V1Alpha),
    ];

    pub const fn new(kind: Kind, api: Api) -> Self {
        Self { kind, api }
    }

    /// The resource that a manifest's `apiVersion` and `kind` name.
    pub fn find(api_version: &str, kind: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|resource| resource.kind.name() == kind && resource.api_version() == api_version)
    }

    pub fn version(self) -> &'static str {
        match (self.api, self.kind.role()) {
            (Api::V1, _) => "v1",
            (Api::V1Beta1, _) => "v1beta1",
            (Api::V1Alpha, Role::Class) => "v1alpha1",
            (Api::V1Alpha, Role::Claim | Role::Pool) => "v1alpha5",
        }
    }

    pub fn api_version(self) -> String {
        format!("{}/{}", self.kind.group(), self.version())
    }
}

/// Names one object. A template and a class may share a name, so the kind is part of it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Key {
    pub kind: Kind,
    pub name: Arc<str>,
}

impl Key {
    pub fn new(kind: Kind, name: &str) -> Self {
        // Every claim names a class and a pool, and nothing names a claim.
        Self { kind, name: if kind.role() == Role::Claim { name.into() } else { interned(name) } }
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.kind, self.name)
    }
}

impl FromStr for Key {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (kind, name) = text.split_once('/').unwrap_or_default();
        let kind = Kind::ALL.into_iter().find(|known| known.name().eq_ignore_ascii_case(kind));
        kind.map(|kind| Self::new(kind, name))
            .ok_or_else(|| format!("{text:?} is not KIND/NAME, such as EC2NodeClass/default"))
    }
}

impl TryFrom<String> for Key {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Key> for String {
    fn from(key: Key) -> Self {
        key.to_string()
    }
}

/// The minor release of the cluster, which picks the images of an alias.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct KubernetesVersion {
    pub major: u32,
    pub minor: u32,
}

impl fmt::Display for KubernetesVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

impl FromStr for KubernetesVersion {
    type Err = String;

    /// Takes `1.34`, EKS's `1.34+` and `v1.34.3`.
    fn from_str(text: &str) -> Result<Self, String> {
        let mut numbers = text.trim_start_matches('v').split('.').map(|part| part.trim_end_matches('+').parse());
        match (numbers.next(), numbers.next()) {
            (Some(Ok(major)), Some(Ok(minor))) => Ok(Self { major, minor }),
            _ => Err(format!("{text:?} is not a Kubernetes version such as 1.34")),
        }
    }
}

impl TryFrom<String> for KubernetesVersion {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<KubernetesVersion> for String {
    fn from(version: KubernetesVersion) -> Self {
        version.to_string()
    }
}
