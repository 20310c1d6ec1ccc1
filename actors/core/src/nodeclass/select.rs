//! Answers a query from a set of facts, as AWS would.

use crate::{
    model::{Filter, Identified, Inventory, PlacementSelector, Profile, Query, Table, Tags},
    nodeclass::wildcard,
};

impl Inventory {
    /// Deprecated images are always shown: hiding them needs a clock.
    #[must_use]
    pub fn select(&self, query: &Query) -> Self {
        let mut found = Self::default();
        match query {
            Query::Subnets(filters) => {
                found.subnets =
                    those(&self.subnets, |subnet| passes(filters, &subnet.tags, &[("subnet-id", subnet.id())]));
            }
            Query::SecurityGroups(filters) => {
                found.security_groups = those(&self.security_groups, |group| {
                    passes(filters, &group.tags, &[("group-id", group.id()), ("group-name", &group.name)])
                });
            }
            Query::Images { filters, owners, .. } => {
                found.images = those(&self.images, |image| {
                    let state = if image.unavailable { "pending" } else { "available" };
                    (owners.is_empty() || owners.iter().any(|owner| image.owners.contains(owner)))
                        && passes(
                            filters,
                            &image.tags,
                            &[("image-id", image.id()), ("name", &image.name), ("state", state)],
                        )
                });
            }
            Query::Parameter(name) => found.parameters = by_id(&self.parameters, [name.as_str()]),
            Query::Reservations(filters) => {
                found.reservations = those(&self.reservations, |reservation| {
                    let fields = [
                        ("state", reservation.state.as_str()),
                        ("owner-id", &reservation.owner),
                        ("instance-match-criteria", &reservation.match_criteria),
                    ];
                    passes(filters, &reservation.tags, &fields)
                });
            }
            Query::Reservation(id) => found.reservations = by_id(&self.reservations, [id.as_str()]),
            Query::CapacityBlock(id) => found.capacity_blocks = by_id(&self.capacity_blocks, [id.as_str()]),
            Query::PlacementGroup(selector) => {
                found.placement_groups = those(&self.placement_groups, |group| match selector {
                    PlacementSelector::Id(id) => group.id() == id,
                    PlacementSelector::Name(name) => group.name == *name,
                });
            }
            Query::ClusterInstances(cluster) => {
                found.instances = those(&self.instances, |instance| instance.cluster.as_deref() == Some(cluster));
            }
            Query::Instances(ids) => {
                found.instances = by_id(&self.instances, ids.iter().map(crate::model::InstanceId::as_str));
            }
            Query::InstancesWithProfile { arn } => {
                let name = arn.rsplit('/').next();
                found.instances = those(&self.instances, |instance| {
                    instance.profile.as_ref().map(crate::model::ProfileName::as_str) == name
                });
            }
            Query::LaunchTemplates(filters) => {
                found.launch_templates = those(&self.launch_templates, |template| passes(filters, &template.tags, &[]));
            }
            Query::Profiles { path_prefix } => {
                let listed = self.profiles.values().filter(|profile| profile.path.starts_with(path_prefix));
                found.profiles = listed.map(|profile| Profile { tags: Tags::new(), ..profile.clone() }).collect();
            }
            Query::Profile(name) => found.profiles = by_id(&self.profiles, [name.as_str()]),
            Query::Identity(identity) => found.identities = by_id(&self.identities, [identity.name()]),
        }
        found
    }
}

fn those<T: Identified + Clone>(table: &Table<T>, wanted: impl Fn(&T) -> bool) -> Table<T> {
    table.values().filter(|item| wanted(item)).cloned().collect()
}

fn by_id<'a, T: Identified + Clone>(table: &Table<T>, ids: impl IntoIterator<Item = &'a str>) -> Table<T> {
    ids.into_iter().filter_map(|id| table.get(id)).cloned().collect()
}

fn passes(filters: &[Filter], tags: &Tags, fields: &[(&str, &str)]) -> bool {
    filters.iter().all(|filter| {
        let fits = |text: &str| filter.values.iter().any(|pattern| wildcard::matches(pattern, text));
        match filter.name.strip_prefix("tag:") {
            Some(key) => tags.get(key).is_some_and(|value| fits(value)),
            None if filter.name == "tag-key" => tags.keys().any(|key| fits(key)),
            None => fields.iter().any(|(name, value)| *name == filter.name && fits(value)),
        }
    })
}
