//! Every field of a class's spec and of a pool's template: its type, the APIs that have it and the
//! versions that hash it.
//!
//! Record names, hashed names and the order of the hashed fields are all inputs to the hash.

use super::{
    HashVersion,
    HashVersion::{Template, V1, V2, V3, V4, V5, V6},
};

#[derive(Clone, Copy)]
pub(crate) enum Type {
    Str,
    Bool,
    I32,
    I64,
    Size,
    Duration,
    /// A duration that counts even at zero, or `Never`, which is skipped.
    Expiry,
    Time,
    UserData,
    List(&'static Type),
    Map(&'static Type),
    Record(&'static Record),
    /// A record whose keys sit in the enclosing JSON object.
    Inline(&'static Record),
    /// [`KUBELET`] up to v5, and free-form from v6.
    Kubelet,
    /// A list that the hash does not look into.
    Opaque,
}

use Type::{Bool, I32, I64, Inline, List, Map, Str};

impl Type {
    /// Completes "must be ...".
    pub(crate) fn expected(self) -> &'static str {
        match self {
            Str | Self::UserData => "a string",
            Bool => "true or false",
            I32 => "a whole number of at most 32 bits",
            I64 => "a whole number",
            Self::Size => "a size such as 100Gi",
            Self::Duration => "a duration such as 1m30s",
            Self::Expiry => "a duration such as 720h, or Never",
            Self::Time => "a time such as 2026-01-31T12:00:00Z",
            List(_) | Self::Opaque => "a list",
            Map(_) | Self::Record(_) | Inline(_) | Self::Kubelet => "a map",
        }
    }
}

pub(crate) struct Record {
    pub name: &'static str,
    pub fields: &'static [Field],
}

impl Record {
    /// The record at the top of a spec.
    pub(crate) fn of_spec(version: HashVersion) -> &'static Self {
        if version == Template { &TEMPLATE } else { &CLASS }
    }

    /// The fields of this record's JSON object, those of inline records included.
    pub(crate) fn flat_fields(&self) -> Vec<&'static Field> {
        let flatten = |field: &'static Field| match field.kind {
            Inline(record) => record.flat_fields(),
            _ => vec![field],
        };
        self.fields.iter().flat_map(flatten).collect()
    }
}

pub(crate) struct Field {
    pub key: &'static str,
    pub kind: Type,
    /// The first version whose API has the field.
    pub since: HashVersion,
    /// Whether `false`, `0`, `""` and a record with no fields count as absent.
    pub skips_zero: bool,
    hashed_name: Option<&'static str>,
    hashed_in: (HashVersion, HashVersion),
}

impl Field {
    /// The name under which `version` hashes the field, if it does.
    pub(crate) fn hashed_name(&self, version: HashVersion) -> Option<&'static str> {
        let (first, last) = self.hashed_in;
        self.hashed_name.filter(|_| version >= self.since && (first..=last).contains(&version))
    }

    const fn since(self, since: HashVersion) -> Self {
        Self { since, ..self }
    }

    const fn hashed_in(self, first: HashVersion, last: HashVersion) -> Self {
        Self { hashed_in: (first, last), ..self }
    }

    const fn skips_zero(self) -> Self {
        Self { skips_zero: true, ..self }
    }
}

pub(crate) const fn unhashed(key: &'static str, kind: Type) -> Field {
    Field { key, kind, since: Template, skips_zero: false, hashed_name: None, hashed_in: (Template, V6) }
}

const fn field(key: &'static str, hashed_name: &'static str, kind: Type) -> Field {
    Field { hashed_name: Some(hashed_name), ..unhashed(key, kind) }
}

/// The image family of an alias such as `al2023@latest`.
pub(crate) fn alias_family(alias: &str) -> Option<&'static str> {
    let (name, _) = alias.split_once('@').filter(|(_, version)| !version.contains('@'))?;
    match name {
        "al2" => Some("AL2"),
        "al2023" => Some("AL2023"),
        "bottlerocket" => Some("Bottlerocket"),
        "windows2019" => Some("Windows2019"),
        "windows2022" => Some("Windows2022"),
        "windows2025" => Some("Windows2025"),
        _ => None,
    }
}

const STRINGS: Type = Map(&Str);
const BLOCK_DEVICE_MAPPINGS: Type = List(&Type::Record(&BLOCK_DEVICE_MAPPING));

#[rustfmt::skip]
const CLASS: Record = Record { name: "EC2NodeClassSpec", fields: &[
    unhashed("subnetSelectorTerms", List(&Type::Record(&SUBNET_TERM))),
    unhashed("securityGroupSelectorTerms", List(&Type::Record(&SECURITY_GROUP_TERM))),
    unhashed("amiSelectorTerms", List(&Type::Record(&AMI_TERM))),
    unhashed("capacityReservationSelectorTerms", List(&Type::Record(&RESERVATION_TERM))).since(V4),
    unhashed("ipPrefixCount", I32).since(V4),
    field("placementGroupSelector", "PlacementGroupSelector", Type::Record(&PLACEMENT_GROUP)).since(V4),
    field("associatePublicIPAddress", "AssociatePublicIPAddress", Bool),
    field("amiFamily", "AMIFamily", Str).hashed_in(V1, V2),
    field("userData", "UserData", Type::UserData),
    field("role", "Role", Str).skips_zero(),
    field("instanceProfile", "InstanceProfile", Str),
    field("tags", "Tags", STRINGS),
    field("kubelet", "Kubelet", Type::Kubelet).since(V3).hashed_in(V4, V5),
    field("blockDeviceMappings", "BlockDeviceMappings", BLOCK_DEVICE_MAPPINGS),
    field("instanceStorePolicy", "InstanceStorePolicy", Str),
    field("networkInterfaces", "NetworkInterfaces", List(&Type::Record(&NETWORK_INTERFACE))).since(V4),
    field("detailedMonitoring", "DetailedMonitoring", Bool),
    field("metadataOptions", "MetadataOptions", Type::Record(&METADATA_OPTIONS)),
    field("connectionTracking", "ConnectionTracking", Type::Record(&CONNECTION_TRACKING)).since(V5),
    field("context", "Context", Str),
    field("cpuOptions", "CPUOptions", Type::Record(&CPU_OPTIONS)).since(V5),
    field("enclaveOptions", "EnclaveOptions", Type::Record(&ENCLAVE_OPTIONS)).since(V6),
]};

#[rustfmt::skip]
const SUBNET_TERM: Record = Record { name: "SubnetSelectorTerm", fields: &[
    unhashed("id", Str),
    unhashed("tags", STRINGS),
]};

#[rustfmt::skip]
const SECURITY_GROUP_TERM: Record = Record { name: "SecurityGroupSelectorTerm", fields: &[
    unhashed("id", Str),
    unhashed("name", Str),
    unhashed("tags", STRINGS),
]};

#[rustfmt::skip]
const AMI_TERM: Record = Record { name: "AMISelectorTerm", fields: &[
    unhashed("alias", Str).since(V3),
    unhashed("id", Str),
    unhashed("name", Str),
    unhashed("owner", Str),
    unhashed("ssmParameter", Str).since(V4),
    unhashed("tags", STRINGS),
]};

#[rustfmt::skip]
const RESERVATION_TERM: Record = Record { name: "CapacityReservationSelectorTerm", fields: &[
    unhashed("id", Str),
    unhashed("instanceMatchCriteria", Str),
    unhashed("ownerID", Str),
    unhashed("tags", STRINGS),
]};

#[rustfmt::skip]
const PLACEMENT_GROUP: Record = Record { name: "PlacementGroupSelector", fields: &[
    field("name", "Name", Str),
    field("id", "ID", Str),
]};

#[rustfmt::skip]
const METADATA_OPTIONS: Record = Record { name: "MetadataOptions", fields: &[
    field("httpEndpoint", "HTTPEndpoint", Str),
    field("httpProtocolIPv6", "HTTPProtocolIPv6", Str),
    field("httpPutResponseHopLimit", "HTTPPutResponseHopLimit", I64),
    field("httpTokens", "HTTPTokens", Str),
]};

#[rustfmt::skip]
const BLOCK_DEVICE_MAPPING: Record = Record { name: "BlockDeviceMapping", fields: &[
    field("deviceName", "DeviceName", Str),
    field("ebs", "EBS", Type::Record(&BLOCK_DEVICE)),
    field("rootVolume", "RootVolume", Bool).since(V1).skips_zero(),
]};

#[rustfmt::skip]
const BLOCK_DEVICE: Record = Record { name: "BlockDevice", fields: &[
    field("deleteOnTermination", "DeleteOnTermination", Bool),
    field("encrypted", "Encrypted", Bool),
    field("iops", "IOPS", I64),
    field("kmsKeyID", "KMSKeyID", Str),
    field("snapshotID", "SnapshotID", Str),
    field("throughput", "Throughput", I64),
    field("volumeInitializationRate", "VolumeInitializationRate", I32).since(V4),
    field("volumeSize", "VolumeSize", Type::Size),
    field("volumeType", "VolumeType", Str),
]};

#[rustfmt::skip]
pub(crate) const KUBELET: Record = Record { name: "KubeletConfiguration", fields: &[
    field("clusterDNS", "ClusterDNS", List(&Str)),
    field("maxPods", "MaxPods", I32),
    field("podsPerCore", "PodsPerCore", I32),
    field("systemReserved", "SystemReserved", STRINGS),
    field("kubeReserved", "KubeReserved", STRINGS),
    field("evictionHard", "EvictionHard", STRINGS),
    field("evictionSoft", "EvictionSoft", STRINGS),
    field("evictionSoftGracePeriod", "EvictionSoftGracePeriod", Map(&Type::Duration)),
    field("evictionMaxPodGracePeriod", "EvictionMaxPodGracePeriod", I32),
    field("imageGCHighThresholdPercent", "ImageGCHighThresholdPercent", I32),
    field("imageGCLowThresholdPercent", "ImageGCLowThresholdPercent", I32),
    field("cpuCFSQuota", "CPUCFSQuota", Bool),
]};

#[rustfmt::skip]
const NETWORK_INTERFACE: Record = Record { name: "NetworkInterface", fields: &[
    field("networkCardIndex", "NetworkCardIndex", I32).skips_zero(),
    field("deviceIndex", "DeviceIndex", I32).skips_zero(),
    field("interfaceType", "InterfaceType", Str).skips_zero(),
]};

#[rustfmt::skip]
const CONNECTION_TRACKING: Record = Record { name: "ConnectionTracking", fields: &[
    field("tcpEstablishedTimeout", "TCPEstablishedTimeout", I32),
    field("udpStreamTimeout", "UDPStreamTimeout", I32),
    field("udpTimeout", "UDPTimeout", I32),
]};

#[rustfmt::skip]
const CPU_OPTIONS: Record = Record { name: "CPUOptions", fields: &[
    field("nestedVirtualization", "NestedVirtualization", Str),
]};

#[rustfmt::skip]
const ENCLAVE_OPTIONS: Record = Record { name: "EnclaveOptions", fields: &[
    field("enabled", "Enabled", Bool).skips_zero(),
]};

#[rustfmt::skip]
const TEMPLATE: Record = Record { name: "AWSNodeTemplateSpec", fields: &[
    unhashed("amiSelector", STRINGS),
    field("userData", "UserData", Type::UserData),
    field("", "AWS", Inline(&TEMPLATE_AWS)),
    field("detailedMonitoring", "DetailedMonitoring", Bool),
]};

#[rustfmt::skip]
const TEMPLATE_AWS: Record = Record { name: "AWS", fields: &[
    unhashed("apiVersion", Str).skips_zero(),
    unhashed("kind", Str).skips_zero(),
    unhashed("subnetSelector", STRINGS),
    unhashed("securityGroupSelector", STRINGS),
    field("amiFamily", "AMIFamily", Str),
    field("context", "Context", Str),
    field("instanceProfile", "InstanceProfile", Str),
    field("tags", "Tags", STRINGS),
    field("", "LaunchTemplate", Inline(&TEMPLATE_LAUNCH)),
]};

#[rustfmt::skip]
const TEMPLATE_LAUNCH: Record = Record { name: "LaunchTemplate", fields: &[
    unhashed("launchTemplate", Str),
    field("metadataOptions", "MetadataOptions", Type::Record(&METADATA_OPTIONS)),
    field("blockDeviceMappings", "BlockDeviceMappings", BLOCK_DEVICE_MAPPINGS),
]};

/// A NodePool's `spec.template`. It has had one hash version throughout the v1 API.
#[rustfmt::skip]
pub(crate) const POOL_TEMPLATE: Record = Record { name: "NodeClaimTemplate", fields: &[
    field("metadata", "ObjectMeta", Type::Record(&POOL_METADATA)).skips_zero(),
    field("spec", "Spec", Type::Record(&POOL_NODE)),
]};

#[rustfmt::skip]
const POOL_METADATA: Record = Record { name: "ObjectMeta", fields: &[
    field("labels", "Labels", STRINGS),
    field("annotations", "Annotations", STRINGS),
]};

#[rustfmt::skip]
const POOL_NODE: Record = Record { name: "NodeClaimTemplateSpec", fields: &[
    field("taints", "Taints", List(&Type::Record(&TAINT))),
    field("startupTaints", "StartupTaints", List(&Type::Record(&TAINT))),
    unhashed("requirements", Type::Opaque),
    field("nodeClassRef", "NodeClassRef", Type::Record(&CLASS_REFERENCE)),
    field("terminationGracePeriod", "TerminationGracePeriod", Type::Duration),
    field("expireAfter", "ExpireAfter", Type::Expiry),
]};

#[rustfmt::skip]
const CLASS_REFERENCE: Record = Record { name: "NodeClassReference", fields: &[
    field("kind", "Kind", Str).skips_zero(),
    field("name", "Name", Str).skips_zero(),
    field("group", "Group", Str).skips_zero(),
]};

#[rustfmt::skip]
const TAINT: Record = Record { name: "Taint", fields: &[
    field("key", "Key", Str).skips_zero(),
    field("value", "Value", Str).skips_zero(),
    field("effect", "Effect", Str).skips_zero(),
    field("timeAdded", "TimeAdded", Type::Time),
]};
