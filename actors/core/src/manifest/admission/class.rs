//! The rules of the `EC2NodeClass` CRDs.

use serde_json::Value;

use super::{
    Rule::{AtLeast, AtMost, Between, EachKey, Holds, Matches, Needs, NeedsAny, NotEmpty, OneOf},
    Rules, are_distinct, has, is_quantity, items, keys, matches, text,
};
use crate::{hash::schema::alias_family, manifest::convert::Converter};

const SWITCH: &[&str] = &["enabled", "disabled"];

#[rustfmt::skip]
pub const SINCE_V1BETA1: Rules = &[
    ("", Needs(&["subnetSelectorTerms", "securityGroupSelectorTerms"])),
    ("", Holds(|spec| has(spec, "role") != has(spec, "instanceProfile"), "have exactly one of role and instanceProfile")),
    ("role|instanceProfile|subnetSelectorTerms|securityGroupSelectorTerms", NotEmpty),
    ("instanceStorePolicy", OneOf(&["RAID0"])),
    ("metadataOptions.httpEndpoint|httpProtocolIPv6", OneOf(SWITCH)),
    ("metadataOptions.httpTokens", OneOf(&["required", "optional"])),
    ("metadataOptions.httpPutResponseHopLimit", Between(1, 64)),
    ("blockDeviceMappings[].ebs.volumeType", OneOf(&["standard", "io1", "io2", "io2a", "gp2", "gp3", "sc1", "st1"])),
];

#[rustfmt::skip]
pub const V1BETA1: Rules = &[
    ("", Needs(&["amiFamily"])),
    ("amiFamily", OneOf(&["AL2", "AL2023", "Bottlerocket", "Custom", "Ubuntu", "Windows2019", "Windows2022"])),
];

#[rustfmt::skip]
pub const V1: Rules = &[
    ("subnetSelectorTerms|securityGroupSelectorTerms|amiSelectorTerms|capacityReservationSelectorTerms", AtMost(30)),
    ("subnetSelectorTerms|securityGroupSelectorTerms|amiSelectorTerms|capacityReservationSelectorTerms[].tags", AtMost(20)),
    ("subnetSelectorTerms|securityGroupSelectorTerms|amiSelectorTerms|capacityReservationSelectorTerms[].tags", EachKey(|key| !key.is_empty(), "have no empty key")),
    ("subnetSelectorTerms|securityGroupSelectorTerms|amiSelectorTerms|capacityReservationSelectorTerms[].tags.*", NotEmpty),

    ("subnetSelectorTerms", Holds(|terms| !all_mix(terms, "id"), "not have an id beside tags")),
    ("subnetSelectorTerms[]", NeedsAny(&["tags", "id"])),
    ("subnetSelectorTerms[].id", Matches(r"subnet-[a-z\d]", "be an id such as subnet-0a1b")),

    ("securityGroupSelectorTerms", Holds(|terms| !all_mix(terms, "id") && !all_mix(terms, "name"), "have only one of tags, id and name in a term")),
    ("securityGroupSelectorTerms[]", NeedsAny(&["tags", "id", "name"])),
    ("securityGroupSelectorTerms[].id", Matches(r"sg-[a-z\d]", "be an id such as sg-0a1b")),

    ("", Needs(&["amiSelectorTerms"])),
    ("amiFamily", OneOf(&["AL2", "AL2023", "Bottlerocket", "Custom", "Windows2019", "Windows2022", "Windows2025"])),
    ("amiSelectorTerms", NotEmpty),
    ("amiSelectorTerms[]", NeedsAny(&["alias", "tags", "id", "name", "ssmParameter"])),
    ("amiSelectorTerms[]", Holds(|term| !mixes(term, "id") && !mixes(term, "alias"), "have nothing else beside an id or an alias")),
    ("amiSelectorTerms[].id", Matches(r"ami-[a-z\d]", "be an id such as ami-0a1b")),
    ("amiSelectorTerms[].alias", AtMost(30)),
    ("amiSelectorTerms[].alias", Matches(r"^((al2|al2023|bottlerocket)@.+|windows20(19|22|25)@latest)$", "be al2, al2023 or bottlerocket with @VERSION, or windows2019, windows2022 or windows2025 with @latest")),

    ("capacityReservationSelectorTerms", NotEmpty),
    ("capacityReservationSelectorTerms", Holds(|terms| !all_mix(terms, "id"), "have nothing else beside an id")),
    ("capacityReservationSelectorTerms[]", NeedsAny(&["tags", "id", "instanceMatchCriteria"])),
    ("capacityReservationSelectorTerms[].id", Matches(r"^cr-[a-z\d]+$", "be an id such as cr-0a1b")),
    ("capacityReservationSelectorTerms[].ownerID", Matches(r"^\d{12}$", "be an account's 12 digits")),
    ("capacityReservationSelectorTerms[].instanceMatchCriteria", OneOf(&["open", "targeted"])),

    ("placementGroupSelector", Holds(|group| has(group, "name") != has(group, "id"), "have exactly one of name and id")),
    ("placementGroupSelector.name", NotEmpty),
    ("placementGroupSelector.id", Matches(r"^pg-[a-z\d]+$", "be an id such as pg-0a1b")),

    ("blockDeviceMappings", AtMost(50)),
    ("blockDeviceMappings", Holds(|all| items(all).iter().filter(|one| one["rootVolume"] == true).count() <= 1, "have at most one rootVolume")),
    ("blockDeviceMappings[].ebs", NeedsAny(&["volumeSize", "snapshotID"])),
    ("blockDeviceMappings[].ebs", Holds(|ebs| !has(ebs, "volumeInitializationRate") || !text(&ebs["snapshotID"]).is_empty(), "have a snapshotID for its volumeInitializationRate")),
    ("blockDeviceMappings[].ebs.volumeInitializationRate", Between(100, 300)),
    ("blockDeviceMappings[].ebs.volumeSize", Holds(is_volume_size, "be a whole number of Gi, G, Ti or T, up to 59000Gi, 64000G, 58Ti or 64T; in Ti, none of 18, 19, 28, 29, 38, 39, 48 and 49")),

    ("networkInterfaces", AtMost(150)),
    ("networkInterfaces", Holds(has_primary_interface, "have one of type interface as device 0 of card 0")),
    ("networkInterfaces", Holds(has_distinct_interfaces, "have no device twice, and at most one efa-only on a card")),
    ("networkInterfaces[]", Needs(&["networkCardIndex", "deviceIndex", "interfaceType"])),
    ("networkInterfaces[].networkCardIndex|deviceIndex", AtLeast(0)),
    ("networkInterfaces[].interfaceType", OneOf(&["interface", "efa-only"])),

    ("connectionTracking", NeedsAny(&["tcpEstablishedTimeout", "udpStreamTimeout", "udpTimeout"])),
    ("connectionTracking.tcpEstablishedTimeout", Between(60, 432_000)),
    ("connectionTracking.udpStreamTimeout", Between(60, 180)),
    ("connectionTracking.udpTimeout", Between(30, 60)),

    ("cpuOptions.nestedVirtualization", OneOf(SWITCH)),
    ("ipPrefixCount", AtLeast(0)),
    ("tags", EachKey(is_free_tag, "have no empty key, and none that Karpenter sets itself")),
];

const SIGNALS: &[&str] = &[
    "memory.available",
    "nodefs.available",
    "nodefs.inodesFree",
    "imagefs.available",
    "imagefs.inodesFree",
    "pid.available",
];

/// Until hash v6, from which `kubelet` is free-form.
#[rustfmt::skip]
pub const KUBELET: Rules = &[
    ("", Holds(|kubelet| keys(&kubelet["evictionSoft"]).eq(keys(&kubelet["evictionSoftGracePeriod"])), "have the same signals in evictionSoft and evictionSoftGracePeriod")),
    ("", Holds(has_ordered_thresholds, "have imageGCHighThresholdPercent above imageGCLowThresholdPercent")),
    ("maxPods|podsPerCore", AtLeast(0)),
    ("imageGCHighThresholdPercent|imageGCLowThresholdPercent", Between(0, 100)),
    ("evictionHard|evictionSoft|evictionSoftGracePeriod", EachKey(|key| SIGNALS.contains(&key), "name an eviction signal such as memory.available")),
    ("evictionHard|evictionSoft.*", Holds(|value| matches(r"^((\d\d?(\.\d\d?)?|100(\.00?)?)%)?$", text(value)) || is_quantity(text(value)), "be a percentage or a quantity")),
    ("kubeReserved|systemReserved", EachKey(|key| ["cpu", "memory", "ephemeral-storage", "pid"].contains(&key), "reserve only cpu, memory, ephemeral-storage and pid")),
    ("kubeReserved|systemReserved.*", Holds(|value| is_quantity(text(value)) && !text(value).starts_with('-'), "be a quantity that is not negative")),
];

/// How a v1 class's image terms and its family must agree.
pub fn check_family(spec: &Value, converter: &mut Converter) {
    let terms = items(&spec["amiSelectorTerms"]);
    let family = spec["amiFamily"].as_str();
    let problem = match terms.iter().find_map(|term| term["alias"].as_str()) {
        None if family.is_none() && !terms.is_empty() => "has no alias, so spec.amiFamily is required".to_owned(),
        Some(_) if terms.len() > 1 => "has an alias, which must be the only term".to_owned(),
        Some(alias) => match family.zip(alias_family(alias)) {
            Some((given, implied)) if given != implied && given != "Custom" => {
                format!("has the alias {alias}, so spec.amiFamily must be {implied} or Custom")
            }
            _ => return,
        },
        None => return,
    };
    converter.refuse_at("spec.amiSelectorTerms", format!("spec.amiSelectorTerms {problem}"));
}

/// The CRD lets `ssmParameter` stand beside anything.
fn mixes(term: &Value, key: &str) -> bool {
    has(term, key) && keys(term).any(|other| other != key && other != "ssmParameter")
}

/// The CRD refuses such a term only when every term of the list is one.
fn all_mix(terms: &Value, key: &str) -> bool {
    !items(terms).is_empty() && items(terms).iter().all(|term| mixes(term, key))
}

fn is_volume_size(size: &Value) -> bool {
    let unit = text(size).trim_start_matches(|c: char| c.is_ascii_digit());
    let digits = text(size).strip_suffix(unit).filter(|digits| !digits.starts_with('0'));
    match (digits.and_then(|digits| digits.parse::<u32>().ok()), unit) {
        (Some(..=59_000), "Gi") | (Some(..=64_000), "G") | (Some(..=64), "T") | (Some(..=9 | 58), "Ti") => true,
        // A gap in the CRD's pattern.
        (Some(number @ ..=57), "Ti") => number % 10 <= 7,
        _ => false,
    }
}

fn has_primary_interface(interfaces: &Value) -> bool {
    let is_primary =
        |one: &Value| one["networkCardIndex"] == 0 && one["deviceIndex"] == 0 && one["interfaceType"] == "interface";
    items(interfaces).is_empty() || items(interfaces).iter().any(is_primary)
}

fn has_distinct_interfaces(interfaces: &Value) -> bool {
    let efa_only = items(interfaces).iter().filter(|one| one["interfaceType"] == "efa-only");
    are_distinct(items(interfaces), |one| format!("{} {}", one["networkCardIndex"], one["deviceIndex"]))
        && are_distinct(efa_only, |one| one["networkCardIndex"].to_string())
}

fn is_free_tag(key: &str) -> bool {
    let reserved = [
        "",
        "eks:eks-cluster-name",
        "karpenter.sh/nodepool",
        "karpenter.sh/nodeclaim",
        "karpenter.k8s.aws/ec2nodeclass",
    ];
    !reserved.contains(&key) && !key.starts_with("kubernetes.io/cluster")
}

fn has_ordered_thresholds(kubelet: &Value) -> bool {
    let (high, low) = (&kubelet["imageGCHighThresholdPercent"], &kubelet["imageGCLowThresholdPercent"]);
    high.as_i64().zip(low.as_i64()).is_none_or(|(high, low)| high > low)
}
