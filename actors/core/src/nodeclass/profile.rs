//! Instance profiles: their names, what proves one ours, and what a class's profile needs next.

use sha2::{Digest, Sha256};

use crate::{
    hash,
    model::{Class, ClusterIdentity, Failure, FailureReason, Profile, ProfileName, Tags},
};

pub const CLASS_TAG: &str = "karpenter.k8s.aws/ec2nodeclass";
const REGION_TAG: &str = "topology.kubernetes.io/region";
const CLUSTER_NAME_TAGS: [&str; 2] = ["eks:eks-cluster-name", "karpenter.sh/managed-by"];

/// Every managed profile of the cluster is one level below this, those with a legacy name aside.
pub fn cluster_path(cluster_identity: &ClusterIdentity) -> String {
    format!("/karpenter/{}/{}/", cluster_identity.region, cluster_identity.cluster)
}

pub fn path(cluster_identity: &ClusterIdentity, class: &Class) -> String {
    if class.features.rotating_profiles {
        format!("{}{}/", cluster_path(cluster_identity), class.meta.uid)
    } else {
        "/".to_owned()
    }
}

pub fn tags(cluster_identity: &ClusterIdentity, class: &Class) -> Tags {
    let mut tags = class.selectors.tags.clone();
    tags.insert(owned_tag(cluster_identity), "owned".to_owned());
    tags.insert(class.features.cluster_tag.to_owned(), cluster_identity.cluster.clone());
    tags.insert(CLASS_TAG.to_owned(), class.meta.name().to_owned());
    tags.insert(REGION_TAG.to_owned(), cluster_identity.region.clone());
    tags
}

fn owned_tag(cluster_identity: &ClusterIdentity) -> String {
    format!("kubernetes.io/cluster/{}", cluster_identity.cluster)
}

/// The one name that Karpenter gave a class's profile before v1.7.
pub fn legacy_name(cluster_identity: &ClusterIdentity, class: &str) -> ProfileName {
    hash::legacy_profile_name(&cluster_identity.cluster, &cluster_identity.region, class).into()
}

/// The name of the profile that takes over from `replaced`. It is the same on every try and for
/// every leader, so failed attempts cannot pile profiles up.
pub fn successor(
    cluster_identity: &ClusterIdentity,
    class: &Class,
    role: &str,
    replaced: Option<&ProfileName>,
) -> ProfileName {
    let parts = [class.meta.uid.as_str(), &role.to_ascii_lowercase(), replaced.map_or("", ProfileName::as_str)];
    let digest = Sha256::digest(parts.join("\n"));
    let number = digest.iter().take(8).fold(0_u64, |number, byte| number << 8 | u64::from(*byte));
    format!("{}{number}", name_prefix(cluster_identity)).into()
}

fn name_prefix(cluster_identity: &ClusterIdentity) -> String {
    format!("{}_", cluster_identity.cluster.replace(|c| !is_legal(c), "-"))
}

/// Whether the name is of the kind that we and Karpenter make. It proves nothing about the owner.
pub fn looks_managed(cluster_identity: &ClusterIdentity, name: &ProfileName) -> bool {
    name.as_str().strip_prefix(&name_prefix(cluster_identity)).is_some_and(|number| number.parse::<u64>().is_ok())
}

fn is_legal(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_+=,.@-".contains(c)
}

pub fn is_legal_name(name: &str, longest: usize) -> bool {
    (1..=longest).contains(&name.len()) && name.chars().all(is_legal)
}

/// The name that IAM knows a role by, which has no path.
pub fn role_name(written: &str) -> Result<&str, Failure> {
    let name = written.rsplit('/').next().unwrap_or_default();
    let message = || format!("role {written:?} is not an IAM role name: 1 to 64 letters, digits and _+=,.@-");
    if is_legal_name(name, 64) { Ok(name) } else { Err(Failure::new(FailureReason::InvalidRoleName, message())) }
}

/// Checks a `spec.instanceProfile`.
pub fn named(name: &ProfileName) -> Result<ProfileName, Failure> {
    if is_legal_name(name.as_str(), 128) {
        return Ok(name.clone());
    }
    let advice = match name.as_str().rsplit_once('/') {
        Some((_, bare)) => format!("a name is wanted, not an ARN or a path: write {bare:?}"),
        None => "a name is wanted, of 1 to 128 letters, digits and _+=,.@-".to_owned(),
    };
    Err(Failure::new(
        FailureReason::InvalidInstanceProfileName,
        format!("instanceProfile is {:?}, but {advice}", name.as_str()),
    ))
}

/// Whether the path is exactly a class's path in this cluster. A server's prefix filter is not trusted.
pub fn has_cluster_path(cluster_identity: &ClusterIdentity, profile: &Profile) -> bool {
    let rest = profile.path.strip_prefix(&cluster_path(cluster_identity)).and_then(|rest| rest.strip_suffix('/'));
    rest.is_some_and(|uid| !uid.is_empty() && !uid.contains('/'))
}

/// The class that the tags name, if they also say that this cluster owns the profile.
pub fn tagged_class<'a>(cluster_identity: &ClusterIdentity, profile: &'a Profile) -> Option<&'a str> {
    let agrees = |key: &str, value: &str| profile.tags.get(key).is_none_or(|tagged| tagged == value);
    let owned = profile.tags.get(&owned_tag(cluster_identity)).is_some_and(|value| value == "owned")
        && agrees(REGION_TAG, &cluster_identity.region)
        && CLUSTER_NAME_TAGS.iter().all(|key| agrees(key, &cluster_identity.cluster));
    profile.tags.get(CLASS_TAG).map(String::as_str).filter(|_| owned)
}

/// Whether it is where a profile of this class would be. Only [`belongs_to`] is proof.
pub fn is_placed_for(cluster_identity: &ClusterIdentity, class: &Class, profile: &Profile) -> bool {
    if profile.path == "/" {
        profile.name == legacy_name(cluster_identity, class.meta.name())
    } else {
        profile.path == path(cluster_identity, class)
    }
}

pub fn belongs_to(cluster_identity: &ClusterIdentity, class: &Class, profile: &Profile) -> bool {
    is_placed_for(cluster_identity, class, profile)
        && tagged_class(cluster_identity, profile) == Some(class.meta.name())
}

pub fn has_role(profile: &Profile, role: &str) -> bool {
    profile.role.as_deref().is_some_and(|attached| attached.eq_ignore_ascii_case(role))
}

/// What it takes for the profile of a given name to serve a class.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProfileStep {
    Keep,
    /// It is ours and has no role: its creation was interrupted, or someone removed the role.
    Attach,
    /// It does not exist. Retries use the same name, so a stale read of IAM cannot cause a second profile.
    Create,
    /// It is someone else's, or has another role. Running nodes may use it, so it is left as it is.
    PassOver,
}

pub fn step(
    cluster_identity: &ClusterIdentity,
    class: &Class,
    role: &str,
    name: &ProfileName,
    found: Option<&Profile>,
) -> ProfileStep {
    match found {
        None if looks_managed(cluster_identity, name) => ProfileStep::Create,
        Some(profile) if belongs_to(cluster_identity, class, profile) && has_role(profile, role) => ProfileStep::Keep,
        Some(profile) if belongs_to(cluster_identity, class, profile) && profile.role.is_none() => ProfileStep::Attach,
        _ => ProfileStep::PassOver,
    }
}

/// The names to try, in order, until one is usable.
pub fn names_to_try(cluster_identity: &ClusterIdentity, class: &Class, role: &str) -> Vec<ProfileName> {
    if !class.features.rotating_profiles {
        return vec![legacy_name(cluster_identity, class.meta.name())];
    }
    let mut names = Vec::from_iter(class.status.instance_profile.clone());
    // A second successor, for when someone has tampered with the first.
    for _ in 0..2 {
        names.push(successor(cluster_identity, class, role, names.last()));
    }
    names
}

/// The newest profile of a listing that the class once had for this role. Its tags are yet to be checked.
pub fn earlier<'a>(
    cluster_identity: &ClusterIdentity,
    class: &Class,
    role: &str,
    listing: &'a [Profile],
) -> Option<&'a Profile> {
    let fitting =
        listing.iter().filter(|profile| profile.path == path(cluster_identity, class) && has_role(profile, role));
    fitting.max_by_key(|profile| profile.created)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{ProfileStep::*, *};
    use crate::samples::{class, cluster_identity, profile};

    #[test]
    fn only_a_profile_that_is_provably_the_classs_is_kept_or_finished() {
        let class = class(&json!({}));
        for (about, patch, expected) in [
            ("as it should be", json!({}), Keep),
            ("the role in another case", json!({"role": "NODE-A"}), Keep),
            ("a legacy name", json!({"path": "/", "name": legacy_name(&cluster_identity(), "default")}), Keep),
            ("half made", json!({"role": null}), Attach),
            ("another role", json!({"role": "node-b"}), PassOver),
            ("an earlier class of this name", json!({"path": "/karpenter/us-west-2/demo/uid-0/"}), PassOver),
            ("the right role and no tags", json!({"tags": null}), PassOver),
            ("no role and no tags", json!({"role": null, "tags": null}), PassOver),
        ] {
            let found = profile(&patch);
            assert_eq!(step(&cluster_identity(), &class, "node-a", &found.name, Some(&found)), expected, "{about}");
        }
        let if_absent = |name: &str| step(&cluster_identity(), &class, "node-a", &name.into(), None);
        assert_eq!(["demo_1", "static", "prod_1"].map(if_absent), [Create, PassOver, PassOver]);
    }

    #[test]
    fn a_new_name_follows_from_the_uid_the_role_and_the_old_name() {
        let name = |uid: &str, role: &str, old: &str| {
            successor(&cluster_identity(), &class(&json!({"metadata": {"uid": uid}})), role, Some(&old.into()))
        };
        let first = name("u", "a", "demo_1");
        assert!(looks_managed(&cluster_identity(), &first));
        assert_eq!(name("u", "A", "demo_1"), first);
        assert!(![name("v", "a", "demo_1"), name("u", "b", "demo_1"), name("u", "a", "demo_2")].contains(&first));
    }

    #[test]
    fn an_earlier_profile_has_the_role_and_the_classs_own_path() {
        let listing =
            [json!({"name": "demo_2", "role": "node-b"}), json!({"name": "demo_3", "role": "node-c", "path": "/"})];
        let listing = listing.map(|patch| profile(&patch));
        let found = |role| {
            earlier(&cluster_identity(), &class(&json!({})), role, &listing).map(|profile| profile.name.as_str())
        };
        assert_eq!(["node-b", "node-c"].map(found), [Some("demo_2"), None]);
    }

    #[test]
    fn a_role_is_known_without_its_path() {
        let names = ["a", "team/a", "arn:aws:iam::1:role/a", "a b", "a/"].map(|written| role_name(written).ok());
        assert_eq!(names, [Some("a"), Some("a"), Some("a"), None, None]);
    }
}
