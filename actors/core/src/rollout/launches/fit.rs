//! Whether a copy can give a claim what it asks for.
//!
//! Karpenter sizes a claim by the pool's class, and launches it by the claim's. If the copy cannot meet the claim, that
//! looks like a lack of capacity, and Karpenter asks for the same again without end.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::{
    codec::{RESERVATION_LABEL, quantity_text},
    hash::size::whole_units,
    model::{Class, labels},
};

const ZONE_ID: &str = "topology.k8s.aws/zone-id";
const GIB: usize = 1 << 30;
/// Of the disk that pods use, in every family that Karpenter has a default for.
const DEFAULT_DISK: usize = 20 * GIB;

/// `class` is the one that Karpenter made the claim for.
pub(super) fn can_launch(copy: &Class, class: &Class, claim: &Value) -> bool {
    let requirements = &claim["spec"]["requirements"];
    let allows = |key: &str, value: &str| allows(requirements, key, value);
    let has_zone = copy.status.subnets.iter().any(|subnet| {
        allows(labels::ZONE, &subnet.zone) && (subnet.zone_id.is_empty() || allows(ZONE_ID, &subnet.zone_id))
    });

    // Karpenter does not narrow a claim's architecture. Its instance types may all be of the one that the copy lacks.
    let (own, wanted) = (architectures(copy), architectures(class));
    let listed = named(requirements, labels::INSTANCE_TYPE).filter(|it| it["operator"] == "In");
    let mut instance_types =
        listed.flat_map(|it| it["values"].as_array().into_iter().flatten()).filter_map(Value::as_str);
    let has_architecture = own.iter().any(|it| allows(labels::ARCH, it))
        && (!wanted.difference(&own).any(|it| allows(labels::ARCH, it))
            || instance_types.any(|it| own.contains(architecture_of(it))));

    let needs_reservation = !allows(labels::CAPACITY_TYPE, "on-demand") && !allows(labels::CAPACITY_TYPE, "spot")
        || named(requirements, RESERVATION_LABEL).any(|it| it["operator"] == "In");
    let has_reservation = copy.status.capacity_reservations.iter().any(|it| allows(RESERVATION_LABEL, it.id.as_str()));

    has_zone && has_architecture && (has_reservation || !needs_reservation) && has_room(copy, class, claim)
}

fn named<'a>(requirements: &'a Value, key: &'a str) -> impl Iterator<Item = &'a Value> {
    requirements.as_array().into_iter().flatten().filter(move |requirement| requirement["key"] == key)
}

/// Whether a node may have this value of the label, by the requirements of a claim or a pool.
pub(super) fn allows(requirements: &Value, key: &str, value: &str) -> bool {
    named(requirements, key).all(|requirement| {
        let is_listed = requirement["values"].as_array().is_some_and(|values| values.iter().any(|it| it == value));
        match requirement["operator"].as_str() {
            Some("In") => is_listed,
            Some("NotIn") => !is_listed,
            Some("DoesNotExist") => false,
            _ => true,
        }
    })
}

fn architectures(class: &Class) -> BTreeSet<&str> {
    let requirements = class.status.amis.iter().flat_map(|image| &image.requirements);
    requirements.filter(|it| it.key == labels::ARCH).flat_map(|it| &it.values).map(String::as_str).collect()
}

/// By AWS's names for instance types: a `g` after the generation stands for Graviton, as in `m7g` and `im4gn`.
fn architecture_of(instance_type: &str) -> &'static str {
    let family = instance_type.split('.').next().unwrap_or_default();
    let options =
        family.trim_start_matches(|c: char| !c.is_ascii_digit()).trim_start_matches(|c: char| c.is_ascii_digit());
    if options.starts_with('g') || family == "a1" || family.contains("-gb") { "arm64" } else { "amd64" }
}

pub(super) fn amount(quantity: &Value) -> Option<usize> {
    whole_units(&quantity_text(quantity))
}

fn has_room(copy: &Class, class: &Class, claim: &Value) -> bool {
    let (own, other) = (copy.spec.as_value(), class.spec.as_value());
    let requested = |resource: &str| amount(&claim["spec"]["resources"]["requests"][resource]).unwrap_or(0);
    let has_same_disk = ["blockDeviceMappings", "instanceStorePolicy"].iter().all(|field| own[field] == other[field]);
    // The kubelet keeps a tenth of the disk free, and reserves a GiB.
    let usable_disk = (disk_size(own) / 10 * 9).saturating_sub(GIB);
    (has_same_disk || requested("ephemeral-storage") <= usable_disk)
        && amount(&own["kubelet"]["maxPods"]).is_none_or(|most| requested("pods") <= most)
}

/// The size of the disk that pods use. Where the spec does not say which that is, it is taken to be the smallest.
fn disk_size(spec: &Value) -> usize {
    let mappings = || spec["blockDeviceMappings"].as_array().into_iter().flatten();
    let size = |mapping: &Value| amount(&mapping["ebs"]["volumeSize"]);
    let root = mappings().find(|mapping| mapping["rootVolume"] == true).and_then(size);
    root.or_else(|| mappings().filter_map(size).min()).unwrap_or(DEFAULT_DISK)
}
