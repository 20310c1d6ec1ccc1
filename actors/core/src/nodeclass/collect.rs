//! Whether a profile may be deleted. Removing the role from one in use takes the credentials from running nodes.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use jiff::Timestamp;

use super::profile;
use crate::model::{ClusterIdentity, InstanceId, Key, Profile, ProfileName, ProfileSource, View};

/// Why a profile must not be deleted.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Spared {
    #[error("its path and tags do not prove it ours")]
    NotOurs,
    #[error("{0} uses it")]
    UsedBy(Key),
    #[error("it is younger than the protection period")]
    TooYoung,
    #[error("instance {0} has it")]
    OnInstance(InstanceId),
}

/// Which classes and claims refer to which profiles.
pub struct References {
    users: BTreeMap<ProfileName, Key>,
    legacy_names: BTreeSet<ProfileName>,
}

impl References {
    /// Objects that are being deleted count. `leaving` is a class whose own references don't.
    pub fn of(view: &View, cluster_identity: &ClusterIdentity, leaving: Option<&Key>) -> Self {
        let mut users = BTreeMap::new();
        for claim in view.claims.values() {
            users.extend(claim.profile.iter().map(|name| (name.folded(), claim.meta.key.clone())));
        }
        let mut legacy_names = BTreeSet::new();
        for class in view.classes.values().filter(|class| class.features.finalizer) {
            let legacy_name = profile::legacy_name(cluster_identity, class.meta.name());
            let is_fixed =
                !class.features.rotating_profiles && matches!(class.selectors.profile, ProfileSource::Role(_));
            if is_fixed && leaving != Some(&class.meta.key) {
                users.insert(legacy_name.folded(), class.meta.key.clone());
            }
            legacy_names.insert(legacy_name);
        }
        for class in view.classes.values().filter(|class| leaving != Some(&class.meta.key)) {
            users.extend(class.profiles().map(|name| (name.folded(), class.meta.key.clone())));
        }
        Self { users, legacy_names }
    }

    pub fn user_of(&self, name: &ProfileName) -> Option<&Key> {
        self.users.get(&name.folded())
    }

    /// Whether the path, or at `/` the name, marks it as this cluster's. A listing has enough for this.
    pub fn could_own(&self, cluster_identity: &ClusterIdentity, profile: &Profile) -> bool {
        profile::has_cluster_path(cluster_identity, profile)
            || (profile.path == "/" && self.legacy_names.contains(&profile.name))
    }

    /// Checks that the profile is ours and that no class or claim uses it. It must have been read with its tags.
    pub fn clear(&self, cluster_identity: &ClusterIdentity, profile: &Profile) -> Result<(), Spared> {
        let names_its_class =
            |class: &str| profile.path != "/" || profile.name == profile::legacy_name(cluster_identity, class);
        if !self.could_own(cluster_identity, profile)
            || !profile::tagged_class(cluster_identity, profile).is_some_and(names_its_class)
        {
            return Err(Spared::NotOurs);
        }
        self.user_of(&profile.name).map_or(Ok(()), |user| Err(Spared::UsedBy(user.clone())))
    }
}

pub fn is_old_enough(profile: &Profile, protection: Duration, now: Timestamp) -> bool {
    crate::time::between(profile.created, now) >= protection
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::samples::{claim, class, cluster_identity, profile, view};

    #[test]
    fn only_what_path_and_tags_prove_ours_is_cleared() {
        let references = References::of(&view(&[class(&json!({}))], &[]), &cluster_identity(), None);
        let legacy = |class: &str| profile::legacy_name(&cluster_identity(), class);
        for (about, patch, is_ours) in [
            ("managed", json!({}), true),
            ("a legacy name", json!({"path": "/", "name": legacy("default")}), true),
            ("the legacy name of no class", json!({"path": "/", "name": legacy("gone")}), false),
            ("any other name at the root", json!({"path": "/"}), false),
            ("a cluster whose name begins alike", json!({"path": "/karpenter/us-west-2/demo-two/uid-1/"}), false),
            ("another region", json!({"path": "/karpenter/eu-west-1/demo/uid-1/"}), false),
            ("a deeper path", json!({"path": "/karpenter/us-west-2/demo/uid-1/more/"}), false),
            ("shared, not owned", json!({"tags": {"kubernetes.io/cluster/demo": "shared"}}), false),
            ("no class tag", json!({"tags": {"karpenter.k8s.aws/ec2nodeclass": null}}), false),
            ("another cluster's tag too", json!({"tags": {"eks:eks-cluster-name": "prod"}}), false),
        ] {
            let expected = if is_ours { Ok(()) } else { Err(Spared::NotOurs) };
            assert_eq!(references.clear(&cluster_identity(), &profile(&patch)), expected, "{about}");
        }
    }

    #[test]
    fn whatever_names_a_profile_spares_it() {
        let in_status = || class(&json!({"status": {"instanceProfile": "demo_1"}}));
        let in_spec = class(&json!({"spec": {"role": null, "instanceProfile": "DEMO_1"}}));
        let annotations = json!({"karpenter.k8s.aws/instance-profile-name": "demo_1"});
        let draining =
            claim(&json!({"metadata": {"annotations": annotations, "deletionTimestamp": "2026-01-05T10:00:00Z"}}));
        let (default, node) = (in_status().meta.key, draining.meta.key.clone());
        for (about, view, leaving, user) in [
            ("a class's status", view(&[in_status()], &[]), None, Some(&default)),
            ("a spec, in another case", view(&[in_spec], &[]), None, Some(&default)),
            ("only the class that is leaving", view(&[in_status()], &[]), Some(&default), None),
            ("its draining claim", view(&[in_status()], &[draining]), Some(&default), Some(&node)),
            ("nothing", view(&[class(&json!({}))], &[claim(&json!({}))]), None, None),
        ] {
            let outcome =
                References::of(&view, &cluster_identity(), leaving).clear(&cluster_identity(), &profile(&json!({})));
            assert_eq!(outcome.err(), user.cloned().map(Spared::UsedBy), "{about}");
        }
    }

    #[test]
    fn a_profile_from_the_future_is_not_old() {
        let (made, at) =
            (profile(&json!({"created": "1970-01-01T01:00:00Z"})), |seconds| Timestamp::constant(seconds, 0));
        let is_old = [0, 7199, 7200].map(|seconds| is_old_enough(&made, Duration::from_hours(1), at(seconds)));
        assert_eq!(is_old, [false, false, true]);
    }
}
