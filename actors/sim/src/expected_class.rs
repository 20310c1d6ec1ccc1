//! What a class selects, computed from the simulated account without nodeward's resolver.
//!
//! It reads the selectors that random scenarios use: ids, exact tags and `al2023@latest`.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use nodeward_core::model::{Identified, Image, Instance, Key, Tags};
use serde_json::Value;

use crate::world::WorldState;

#[derive(Clone, Debug, PartialEq)]
pub struct ExpectedClass {
    /// The spec without its selectors.
    pub fixed: Value,
    /// By the architecture as EC2 spells it.
    pub images: BTreeMap<String, String>,
    pub groups: BTreeSet<String>,
    pub subnets: BTreeSet<String>,
    /// The active reservations that the class selects, and those that it does not.
    pub reservations: BTreeSet<String>,
    pub unselected_reservations: BTreeSet<String>,
}

impl ExpectedClass {
    pub fn of(state: &WorldState, class: &Key, now: Timestamp) -> Option<Self> {
        let mut fixed = state.store.json(class)?.get("spec")?.clone();
        let mut terms = |field: &str| fixed.as_object_mut()?.remove(field)?.as_array().cloned();
        let [image_terms, group_terms, subnet_terms, reservation_terms] =
            ["ami", "securityGroup", "subnet", "capacityReservation"]
                .map(|what| terms(&format!("{what}SelectorTerms")).unwrap_or_default());

        let cloud = &state.cloud;
        let is_alias = image_terms.iter().any(|term| term.get("alias").is_some());
        fixed.as_object_mut()?.insert("family".to_owned(), is_alias.into());
        let version = format!("/{}/", state.kubernetes);
        let is_published =
            |id: &str| is_alias && cloud.parameters.values().any(|it| it.value == id && it.name.contains(&version));
        let is_selected = |image: &&Image| is_published(image.id()) || selects(&image_terms, image.id(), &image.tags);
        let mut images: Vec<&Image> = cloud.images.values().filter(is_selected).collect();
        // The last of each architecture wins.
        images.sort_by_key(|image| image.created);
        let groups = cloud.security_groups.values().filter(|group| selects(&group_terms, group.id(), &group.tags));
        let subnets = cloud.subnets.values().filter(|subnet| selects(&subnet_terms, subnet.id(), &subnet.tags));
        let active = (cloud.reservations.values())
            .filter(|reservation| ["active", ""].contains(&reservation.state.as_str()) && reservation.end > Some(now));
        let (selected, unselected): (Vec<_>, Vec<_>) =
            active.partition(|reservation| selects(&reservation_terms, reservation.id(), &reservation.tags));
        Some(Self {
            fixed,
            images: images.into_iter().map(|image| (architecture(image).to_owned(), image.id().to_owned())).collect(),
            groups: groups.map(|group| group.id().to_owned()).collect(),
            subnets: subnets.map(|subnet| subnet.id().to_owned()).collect(),
            reservations: selected.into_iter().map(|reservation| reservation.id().to_owned()).collect(),
            unselected_reservations: unselected.into_iter().map(|reservation| reservation.id().to_owned()).collect(),
        })
    }

    /// The drift reasons that are true of a node, in Karpenter's order. A selector that finds nothing drifts no node.
    pub fn drift_reasons(&self, state: &WorldState, launched_from: &Value, instance: &Instance) -> Vec<&'static str> {
        let architecture = state.cloud.images.get(instance.image.as_str()).map(architecture);
        let image = architecture.and_then(|architecture| self.images.get(architecture));
        let groups: BTreeSet<String> = instance.groups.iter().map(|group| group.id.to_string()).collect();
        let reservation = instance.reservation.as_ref().filter(|_| instance.reservations_only);
        let checks = [
            ("NodeClassDrift", self.fixed != *launched_from),
            ("AMIDrift", !self.images.is_empty() && image.is_none_or(|id| id != instance.image.as_str())),
            ("SecurityGroupDrift", !self.groups.is_empty() && groups != self.groups),
            ("SubnetDrift", !self.subnets.is_empty() && !self.subnets.contains(instance.subnet.as_str())),
            (
                "CapacityReservationDrift",
                reservation.is_some_and(|id| self.unselected_reservations.contains(id.as_str())),
            ),
        ];
        checks.into_iter().filter(|(_, holds)| *holds).map(|(reason, _)| reason).collect()
    }

    pub fn is_launchable(&self) -> bool {
        !self.images.is_empty() && !self.groups.is_empty() && !self.subnets.is_empty()
    }
}

/// Taken from the image's name while EC2 reports an unknown architecture, since the image itself has not changed.
fn architecture(image: &Image) -> &str {
    match image.architecture.as_str() {
        known @ ("x86_64" | "arm64") => known,
        _ if image.name.contains("arm") => "arm64",
        _ => "x86_64",
    }
}

fn selects(terms: &[Value], id: &str, tags: &Tags) -> bool {
    let has_all = |wanted: &serde_json::Map<String, Value>| {
        wanted.iter().all(|(key, value)| tags.get(key).map(String::as_str) == value.as_str())
    };
    terms.iter().any(|term| term["id"] == id || term["tags"].as_object().is_some_and(has_all))
}
