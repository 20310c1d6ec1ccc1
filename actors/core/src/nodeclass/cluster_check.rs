//! Whether the account, region and cluster name that we were given are this cluster's.
//!
//! Classes and claims refer to instances, profiles and subnets. We look those up with our credentials and compare.

use crate::{
    hash::legacy_profile_name,
    model::{Class, ClusterIdentity, Instance, InstanceId, Profile, ProfileSource, SubnetEntry, View},
    nodeclass::profile::is_placed_for,
};

const INSTANCES_ASKED: usize = 20;
const PROFILES_ASKED: usize = 3;
const SUBNETS_ASKED: usize = 20;
/// Fewer missing instances than this prove nothing: they may all have just been terminated.
const MIN_MISSING_INSTANCES: usize = 3;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Mismatch {
    #[error("the cluster name {given} is not this cluster's: {resource} belongs to {found}")]
    Cluster { given: String, found: String, resource: String },
    #[error("the region {given} is not this cluster's: {resource} is in {found}")]
    Region { given: String, found: String, resource: String },
    #[error("the AWS account is not this cluster's: it lacks what the classes and claims name, such as {resource}")]
    Account { resource: String },
    #[error(
        "the cluster name {given} may be another cluster's: we have no node, and {resource} runs with a profile made under it"
    )]
    SharedName { given: String, resource: InstanceId },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ClusterCheck {
    Confirmed,
    /// As in a cluster that has neither nodes nor a resolved class yet.
    NoEvidence,
    Wrong(Mismatch),
}

/// A sample of the AWS resources that the cluster's classes and claims refer to.
pub struct Sample<'a> {
    pub instances: Vec<InstanceId>,
    /// Classes that have a managed profile for their role.
    pub classes: Vec<&'a Class>,
    pub subnets: Vec<&'a SubnetEntry>,
}

/// For each kind of resource in the sample, whether AWS has any. `None` if the sample has none or the read failed.
#[derive(Clone, Copy, Debug, Default)]
pub struct Existence {
    pub instances: Option<bool>,
    pub profiles: Option<bool>,
    pub subnets: Option<bool>,
}

impl<'a> Sample<'a> {
    pub fn of(view: &'a View) -> Self {
        let running = view.claims.values().filter(|claim| claim.class.is_some() && !claim.meta.deleting);
        let classes = || view.classes.values().map(|class| &**class);
        let has_profile = |class: &&Class| {
            matches!(class.selectors.profile, ProfileSource::Role(_)) && class.status.instance_profile.is_some()
        };
        Self {
            instances: running.filter_map(|claim| claim.instance.clone()).take(INSTANCES_ASKED).collect(),
            classes: classes().filter(has_profile).take(PROFILES_ASKED).collect(),
            subnets: classes().flat_map(|class| &class.status.subnets).take(SUBNETS_ASKED).collect(),
        }
    }

    /// One kind of resource can be missing in the right account too. Two kinds cannot, nor can all the instances.
    pub fn by_absence(&self, existence: Existence, cluster_identity: &ClusterIdentity) -> ClusterCheck {
        let Existence { instances, profiles, subnets } = existence;
        let lacks = |exists: Option<bool>| exists == Some(false);
        let elsewhere = self
            .subnets
            .iter()
            .find(|subnet| !subnet.zone.is_empty() && !subnet.zone.starts_with(&cluster_identity.region));
        if instances == Some(true) {
            return ClusterCheck::NoEvidence;
        }
        if let Some(SubnetEntry { id, zone, .. }) = elsewhere.filter(|_| lacks(subnets)) {
            return ClusterCheck::Wrong(Mismatch::Region {
                given: cluster_identity.region.clone(),
                found: zone.clone(),
                resource: id.to_string(),
            });
        }
        let resource = if profiles == Some(true) {
            None
        } else if lacks(subnets) && (lacks(instances) || lacks(profiles)) {
            self.subnets.first().map(|subnet| subnet.id.to_string())
        } else {
            // Subnets are often shared between accounts.
            let is_conclusive = lacks(instances) && (lacks(profiles) || self.instances.len() >= MIN_MISSING_INSTANCES);
            self.instances.first().filter(|_| is_conclusive).map(ToString::to_string)
        };
        resource.map_or(ClusterCheck::NoEvidence, |resource| ClusterCheck::Wrong(Mismatch::Account { resource }))
    }
}

/// Karpenter tags each instance with the cluster's true name.
pub fn by_instances<'a>(
    instances: impl Iterator<Item = &'a Instance>,
    cluster_identity: &ClusterIdentity,
) -> ClusterCheck {
    let mut cluster_check = ClusterCheck::NoEvidence;
    for (id, tagged) in instances.filter_map(|instance| Some((&instance.id, instance.cluster.as_deref()?))) {
        match other_cluster(tagged, cluster_identity, &format!("our node {id}")) {
            Some(wrong) if cluster_check == ClusterCheck::NoEvidence => cluster_check = wrong,
            Some(_) => {}
            None => return ClusterCheck::Confirmed,
        }
    }
    cluster_check
}

/// A managed profile's path holds the region, the cluster's name and its class's UID.
pub fn by_profile(class: &Class, profile: &Profile, cluster_identity: &ClusterIdentity) -> ClusterCheck {
    let resource = format!("{}, the profile of {},", profile.name, class.meta.key);
    match profile.path.split('/').collect::<Vec<_>>()[..] {
        ["", "karpenter", region, _, uid, ""]
            if uid == class.meta.uid.as_str() && region != cluster_identity.region =>
        {
            ClusterCheck::Wrong(Mismatch::Region {
                given: cluster_identity.region.clone(),
                found: region.to_owned(),
                resource,
            })
        }
        ["", "karpenter", _, cluster, uid, ""] if uid == class.meta.uid.as_str() => {
            other_cluster(cluster, cluster_identity, &resource).unwrap_or(ClusterCheck::Confirmed)
        }
        _ => match profile.name.as_str().rsplit_once('_') {
            Some((cluster, _))
                if profile.name.as_str()
                    == legacy_profile_name(cluster, &cluster_identity.region, class.meta.name()) =>
            {
                other_cluster(cluster, cluster_identity, &resource).unwrap_or(ClusterCheck::Confirmed)
            }
            _ => ClusterCheck::NoEvidence,
        },
    }
}

/// In a cluster with no node, a profile of ours proves only what we were told when we made it. A node that
/// runs with the managed profile of a class that we lack is then most likely a neighbour's.
pub fn by_foreign_node(
    view: &View,
    profile: &Profile,
    instance: &InstanceId,
    cluster_identity: &ClusterIdentity,
) -> Option<Mismatch> {
    let is_of_ours = view.classes.values().any(|class| is_placed_for(cluster_identity, class, profile));
    let has_nodes = view.claims.values().any(|claim| claim.instance.is_some());
    (!has_nodes && !is_of_ours)
        .then(|| Mismatch::SharedName { given: cluster_identity.cluster.clone(), resource: instance.clone() })
}

/// A report may run without a cluster name, and then no name is a mismatch.
fn other_cluster(found: &str, cluster_identity: &ClusterIdentity, resource: &str) -> Option<ClusterCheck> {
    (!cluster_identity.cluster.is_empty() && found != cluster_identity.cluster).then(|| {
        ClusterCheck::Wrong(Mismatch::Cluster {
            given: cluster_identity.cluster.clone(),
            found: found.to_owned(),
            resource: resource.to_owned(),
        })
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::samples::{claim, class, cluster_identity, profile, view};

    fn word(cluster_check: &ClusterCheck) -> &'static str {
        match cluster_check {
            ClusterCheck::Confirmed => "confirmed",
            ClusterCheck::NoEvidence => "no evidence",
            ClusterCheck::Wrong(Mismatch::Cluster { .. } | Mismatch::SharedName { .. }) => "cluster",
            ClusterCheck::Wrong(Mismatch::Region { .. }) => "region",
            ClusterCheck::Wrong(Mismatch::Account { .. }) => "account",
        }
    }

    #[test]
    fn a_profile_is_evidence_only_if_it_was_made_for_this_class() {
        let legacy = |cluster| json!({"path": "/", "name": legacy_profile_name(cluster, "us-west-2", "default")});
        for (patch, expected) in [
            (json!({}), "confirmed"),
            (json!({"path": "/karpenter/us-west-2/prod/uid-1/"}), "cluster"),
            (json!({"path": "/karpenter/eu-west-1/demo/uid-1/"}), "region"),
            (json!({"path": "/karpenter/eu-west-1/prod/uid-restored-from/"}), "no evidence"),
            (json!({"path": "/", "name": "static_1"}), "no evidence"),
            (legacy("demo"), "confirmed"),
            (legacy("my_prod"), "cluster"),
        ] {
            assert_eq!(
                word(&by_profile(&class(&json!({})), &profile(&patch), &cluster_identity())),
                expected,
                "{patch}"
            );
        }
    }

    #[test]
    fn one_kind_of_missing_thing_proves_nothing() {
        let (there, missing) = (Some(true), Some(false));
        for (zone, nodes, (instances, profiles, subnets), expected) in [
            ("us-west-2a", 2, (missing, None, there), "no evidence"),
            ("us-west-2a", 3, (missing, None, there), "account"),
            ("us-west-2a", 0, (None, None, missing), "no evidence"),
            ("us-west-2a", 5, (missing, there, missing), "no evidence"),
            ("us-west-2a", 1, (missing, missing, there), "account"),
            ("us-west-2a", 1, (missing, None, missing), "account"),
            ("us-west-2a", 0, (None, missing, missing), "account"),
            ("eu-west-1a", 0, (None, None, missing), "region"),
            ("eu-west-1a", 0, (None, None, there), "no evidence"),
        ] {
            let claims: Vec<_> =
                (0..nodes).map(|number| claim(&json!({"metadata": {"name": number.to_string()}}))).collect();
            let view = view(&[class(&json!({"status": {"subnets": [{"id": "subnet-a", "zone": zone}]}}))], &claims);
            let existence = Existence { instances, profiles, subnets };
            assert_eq!(
                word(&Sample::of(&view).by_absence(existence, &cluster_identity())),
                expected,
                "{zone} {nodes} {existence:?}"
            );
        }
    }
}
