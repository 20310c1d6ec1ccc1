//! What a call is about, for a fault to pick it by.

use nodeward_core::model::{Change, Filter, PlacementSelector, Query};
use serde::{Deserialize, Serialize};
use serde_json::json;

/// A recording stores this as JSON in a fault's `about`, and the fault then strikes only an equal subject.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub enum Subject {
    Query(Query),
    /// Whichever ids: no list of them is asked for twice, so a fault that named them would never end.
    InstancesById,
    /// An object, a profile or a launch template.
    Name(String),
    RoleOfProfile {
        role: String,
        profile: String,
    },
}

impl Subject {
    pub fn to_about(&self) -> String {
        json!(self).to_string()
    }

    /// `None` for text that is to be searched for.
    pub fn from_about(about: &str) -> Option<Self> {
        serde_json::from_str(about).ok()
    }

    pub fn name(name: &str) -> Self {
        Self::Name(name.to_owned())
    }
}

impl From<&Query> for Subject {
    fn from(query: &Query) -> Self {
        if matches!(query, Query::Instances(_)) { Self::InstancesById } else { Self::Query(query.clone()) }
    }
}

impl From<&Change> for Subject {
    fn from(change: &Change) -> Self {
        match change {
            Change::CreateProfile { name, .. } | Change::DeleteProfile(name) => Self::name(name.as_str()),
            Change::AddRole { profile, role } | Change::RemoveRole { profile, role } => {
                Self::RoleOfProfile { role: role.clone(), profile: profile.to_string() }
            }
            Change::DeleteLaunchTemplate(id) => Self::name(id),
        }
    }
}

/// The text that any other `about` is searched in. Users' files hold parts of it, so it must never change.
pub fn searchable(query: &Query) -> String {
    let list = |items: Vec<String>| format!("[{}]", items.join(", "));
    let filter = |Filter { name, values }: &Filter| format!("Filter {{ name: {name:?}, values: {values:?} }}");
    let filters = |filters: &[Filter]| list(filters.iter().map(filter).collect());
    match query {
        Query::Subnets(all) => format!("Subnets({})", filters(all)),
        Query::SecurityGroups(all) => format!("SecurityGroups({})", filters(all)),
        Query::Images { filters: all, owners, include_deprecated } => {
            format!(
                "Images {{ filters: {}, owners: {owners:?}, include_deprecated: {include_deprecated} }}",
                filters(all)
            )
        }
        Query::Parameter(name) => format!("Parameter({name:?})"),
        Query::Reservations(all) => format!("Reservations({})", filters(all)),
        Query::Reservation(id) => format!("Reservation(ReservationId({:?}))", id.as_str()),
        Query::CapacityBlock(id) => format!("CapacityBlock({id:?})"),
        Query::PlacementGroup(PlacementSelector::Id(id)) => format!("PlacementGroup(Id({id:?}))"),
        Query::PlacementGroup(PlacementSelector::Name(name)) => format!("PlacementGroup(Name({name:?}))"),
        Query::ClusterInstances(cluster) => format!("ClusterInstances({cluster:?})"),
        Query::Instances(ids) => {
            format!("Instances({})", list(ids.iter().map(|id| format!("InstanceId({:?})", id.as_str())).collect()))
        }
        Query::InstancesWithProfile { arn } => format!("InstancesWithProfile {{ arn: {arn:?} }}"),
        Query::LaunchTemplates(all) => format!("LaunchTemplates({})", filters(all)),
        Query::Profiles { path_prefix } => format!("Profiles {{ path_prefix: {path_prefix:?} }}"),
        Query::Profile(name) => format!("Profile(ProfileName({:?}))", name.as_str()),
        Query::Identity(identity) => identity.name().to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn queries_read_as_the_first_release_wrote_them() {
        for (query, text) in [
            (
                json!({"subnets": [{"name": "tag:a", "values": ["b", "c"]}]}),
                r#"Subnets([Filter { name: "tag:a", values: ["b", "c"] }])"#,
            ),
            (json!({"securityGroups": []}), "SecurityGroups([])"),
            (
                json!({"images": {"filters": [], "owners": ["self"], "includeDeprecated": true}}),
                r#"Images { filters: [], owners: ["self"], include_deprecated: true }"#,
            ),
            (json!({"parameter": "/p"}), r#"Parameter("/p")"#),
            (json!({"reservations": []}), "Reservations([])"),
            (json!({"reservation": "cr-a"}), r#"Reservation(ReservationId("cr-a"))"#),
            (json!({"capacityBlock": "cb-a"}), r#"CapacityBlock("cb-a")"#),
            (json!({"placementGroup": {"id": "pg-a"}}), r#"PlacementGroup(Id("pg-a"))"#),
            (json!({"placementGroup": {"name": "a"}}), r#"PlacementGroup(Name("a"))"#),
            (json!({"clusterInstances": "demo"}), r#"ClusterInstances("demo")"#),
            (json!({"instances": ["i-a", "i-b"]}), r#"Instances([InstanceId("i-a"), InstanceId("i-b")])"#),
            (json!({"instancesWithProfile": {"arn": "a"}}), r#"InstancesWithProfile { arn: "a" }"#),
            (json!({"launchTemplates": []}), "LaunchTemplates([])"),
            (json!({"profiles": {"pathPrefix": "/"}}), r#"Profiles { path_prefix: "/" }"#),
            (json!({"profile": "p"}), r#"Profile(ProfileName("p"))"#),
        ] {
            assert_eq!(searchable(&serde_json::from_value(query).unwrap()), text);
        }
    }
}
