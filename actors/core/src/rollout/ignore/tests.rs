use jiff::Timestamp;
use serde_json::json;

use super::*;
use crate::{
    hash::{hash, pool_hash},
    model::{Api, AttachedGroup, HashAnnotation, HashVersion, Key, Kind, Launch, Meta, Pool, Revision, Spec},
    samples::{HASH, HASH_VERSION, claim, class, cluster_identity, patched},
};

fn ignoring(fields: &[&str]) -> Ignore {
    Ignore { fields: fields.iter().map(ToString::to_string).collect(), security_groups: vec!["scanner-*".into()] }
}

fn stamp(spec: &Value, ca_bundle: &str) -> HashAnnotation {
    HashAnnotation::new(hash(&class(&json!({"spec": spec})).spec, HashVersion::V5, ca_bundle).unwrap(), HashVersion::V5)
}

fn ours(spec: &Value) -> String {
    stamp(spec, &cluster_identity().ca_bundle).hash.to_string()
}

fn pool(template: &Value) -> Pool {
    let meta = Meta { key: Key::new(Kind::NodePool, "default"), api: Api::V1, ..class(&json!({})).meta };
    Pool::new(meta, None, json!({"template": patched(json!({"spec": {"expireAfter": "1h"}}), template)}))
}

fn revision(of: Key, hash: String, spec: Spec) -> Revision {
    let (hash_version, ca_bundle_digest) = ("v5".to_owned(), String::new());
    Revision { version: 1, class: of, generation: 1, hash, hash_version, ca_bundle_digest, saved: Timestamp::MIN, spec }
}

fn stored(spec: &Value) -> Revision {
    let class = class(&json!({"spec": spec}));
    revision(class.meta.key, ours(spec), class.spec)
}

/// The outcome for a claim with these annotations, once the class has the spec `now`.
fn adoption(fields: &[&str], annotations: &Value, now: &Value, history: &[Revision]) -> Option<Adoption> {
    let (class, stamp) = (class(&json!({"spec": now})), stamp(now, &cluster_identity().ca_bundle));
    let claim = claim(&json!({"metadata": {"annotations": annotations}}));
    Adopter::new(&ignoring(fields), &pool(&json!({})), &class, Some(&stamp), history).adoption(&claim)
}

fn launched_from(spec: &Value) -> Value {
    json!({HASH: ours(spec), HASH_VERSION: "v5"})
}

#[test]
fn a_claim_is_adopted_only_if_every_hashed_difference_is_ignored() {
    let disk =
        |size, throughput| json!({"blockDeviceMappings": [{"ebs": {"volumeSize": size, "throughput": throughput}}]});
    let throughput = "spec.blockDeviceMappings.ebs.throughput";
    for (field, old, new, is_adopted) in [
        ("spec.tags", json!({}), json!({"tags": {"team": "a"}}), true),
        ("spec.tags.team", json!({}), json!({"tags": {"team": "a"}}), true),
        ("spec.tags.corp.io/team", json!({"tags": {"corp.io/team": "a"}}), json!({}), true),
        ("spec.tags.team", json!({}), json!({"tags": {"team": "a", "teams": "b"}}), false),
        ("spec.tags", json!({}), json!({"tags": {"team": "a"}, "userData": "x"}), false),
        ("spec.tags", json!({}), json!({"tags": {"team": "a"}, "amiFamily": "Custom"}), false),
        ("spec.tags", json!({}), json!({"tags": {"team": "a"}, "ipPrefixCount": 1}), true),
        (throughput, disk("1Gi", 125), disk("1Gi", 250), true),
        (throughput, disk("1Gi", 125), disk("2Gi", 250), false),
    ] {
        let found = adoption(&[field], &launched_from(&old), &new, &[stored(&old)]);
        let expected = is_adopted.then(|| Adoption {
            class: Some(stamp(&new, &cluster_identity().ca_bundle)),
            pool: None,
            launch: Launch { class_hash: Some(ours(&old)), ..Launch::default() },
        });
        assert_eq!(found, expected, "{field}: {old} to {new}");
    }
}

#[test]
fn without_its_spec_in_history_or_under_another_ca_bundle_it_is_not() {
    let (old, new) = (json!({}), json!({"tags": {"team": "a"}}));
    assert_eq!(adoption(&["spec.tags"], &launched_from(&old), &new, &[stored(&new)]), None);

    let hash = stamp(&old, "b3RoZXI=").hash.to_string();
    let annotations = json!({HASH: hash, HASH_VERSION: "v5"});
    assert_eq!(adoption(&["spec.tags"], &annotations, &new, &[Revision { hash, ..stored(&old) }]), None);
}

#[test]
fn an_adopted_claim_is_judged_from_its_launch() {
    let (first, second) = (json!({}), json!({"tags": {"team": "a"}}));
    let third = json!({"tags": {"team": "a"}, "detailedMonitoring": true});
    let history = [stored(&first), stored(&second)];
    let adopted = |version| {
        let launch = json!({"version": version, "classHash": ours(&first), "adopted": "2026-01-01T00:00:00Z"});
        json!({HASH: ours(&second), HASH_VERSION: "v5", "nodeward.io/launched-with": launch.to_string()})
    };
    let launch_after =
        |fields: &[&str], now| adoption(fields, &adopted(1), now, &history).map(|it| it.launch.class_hash);

    let both = ["spec.tags", "spec.detailedMonitoring"];
    assert_eq!(launch_after(&both, &third), Some(Some(ours(&first))));
    assert_eq!(launch_after(&["spec.detailedMonitoring"], &third), None, "its tags are a real difference now");
    assert_eq!(launch_after(&[], &first), Some(None), "a revert makes it what it was launched as");
    assert_eq!(launch_after(&both, &second), None, "it is current");
    assert_eq!(adoption(&both, &adopted(2), &third, &history), None, "the record is of a later format");
}

#[test]
fn a_pool_is_judged_with_its_class() {
    let (old, new) = (pool(&json!({})), pool(&json!({"metadata": {"labels": {"team": "a"}}})));
    let hash_of = |pool: &Pool| pool_hash(&pool.spec).unwrap().to_string();
    let history = [revision(old.meta.key.clone(), hash_of(&old), Spec::new(old.spec.clone())), stored(&json!({}))];
    let mut annotations = launched_from(&json!({}));
    annotations["karpenter.sh/nodepool-hash"] = hash_of(&old).into();
    annotations["karpenter.sh/nodepool-hash-version"] = "v3".into();
    let claim = claim(&json!({"metadata": {"annotations": annotations}}));

    for (field, spec, is_adopted) in [
        ("spec.template.metadata.labels.team", json!({}), true),
        ("spec.template.metadata.annotations", json!({}), false),
        ("spec.template.metadata.labels.team", json!({"userData": "x"}), false),
    ] {
        let (class, stamp) = (class(&json!({"spec": spec})), stamp(&spec, &cluster_identity().ca_bundle));
        let found = Adopter::new(&ignoring(&[field]), &new, &class, Some(&stamp), &history).adoption(&claim);
        let found = found.map(|it| (it.class, it.pool.unwrap().to_string(), it.launch.pool_hash));
        assert_eq!(found, is_adopted.then(|| (None, hash_of(&new), Some(hash_of(&old)))), "{field} {spec}");
    }
}

#[test]
fn a_path_that_no_hash_covers_is_refused_with_the_nearest() {
    for (path, nearest) in [
        ("spec.tgas", "spec.tags"),
        ("tags", "spec.tags"),
        ("spec.tags.", "spec.tags"),
        ("spec.kubelet.maxPod", "spec.kubelet.maxPods"),
        ("spec.blockDeviceMappings[0].ebs.iops", "spec.blockDeviceMappings.ebs.iops"),
        ("spec.template.spec.expiresAfter", "spec.template.spec.expireAfter"),
    ] {
        let rollout = NodeRollout {
            spec: json!({"pools": ["a"], "ignore": {"fields": ["spec.role", path]}}),
            ..NodeRollout::default()
        };
        let why = policy_of(&rollout).unwrap_err().to_string();
        assert!(
            why.starts_with(&format!("spec.ignore.fields[1]: {path} ")) && why.ends_with(&format!(" {nearest}")),
            "{why}"
        );
    }
    for path in ["", "spec", "spec.template", "spec.template.spec.requirements", "spec.amiSelectorTerms", "spec.role.x"]
    {
        assert!(FieldPath::parse(path).is_err(), "{path}");
    }
}

#[test]
fn a_cause_is_excused_only_if_all_its_groups_are_ignored() {
    let class = class(
        &json!({"status": {"securityGroups": [{"id": "sg-1", "name": "nodes"}, {"id": "sg-2", "name": "scanner-b"}]}}),
    );
    let cause = |extra: &[&str], missing: &[&str]| Cause::SecurityGroups {
        extra: extra.iter().map(|name| AttachedGroup { id: "sg-9".into(), name: (*name).into() }).collect(),
        missing: missing.iter().map(|id| (*id).into()).collect(),
    };
    for (cause, is_excused) in [
        (cause(&["scanner-a"], &[]), true),
        (cause(&["scanner-a"], &["sg-2"]), true),
        (cause(&["scanner-a", "other"], &[]), false),
        (cause(&["scanner-a"], &["sg-1"]), false),
        (Cause::Subnet { old: "subnet-1".into(), new: Vec::new() }, false),
    ] {
        assert_eq!(ignoring(&[]).excuses(&cause, &class), is_excused, "{cause}");
    }
}

#[test]
fn adopting_a_claim_again_keeps_the_unknown_fields_of_its_launch_annotation() {
    let (first, second, third) = (json!({}), json!({"tags": {"team": "a"}}), json!({"tags": {"team": "b"}}));
    let launch = json!({"version": 1, "classHash": ours(&first), "adopted": "2026-01-01T00:00:00Z", "later": [1]});
    let annotations = json!({HASH: ours(&second), HASH_VERSION: "v5", "nodeward.io/launched-with": launch.to_string()});
    let again = adoption(&["spec.tags"], &annotations, &third, &[stored(&first), stored(&second)]).unwrap();
    assert_eq!(json!(again.launch)["later"], json!([1]));
}

#[test]
fn an_empty_list_of_pools_is_accepted_and_hides_no_other_error() {
    let policy = |spec| policy_of(&NodeRollout { spec, ..NodeRollout::default() });
    assert!(policy(json!({"pools": []})).is_ok());
    assert_eq!(policy(json!({"pools": [], "halt": {"badNodes": 0}})).unwrap_err().path(), "spec.halt.badNodes");
}
