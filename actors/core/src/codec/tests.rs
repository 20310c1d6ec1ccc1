use serde_json::{Value, json};

use super::{decode, patch, resource_of, slim};
use crate::model::{Class, ClassStatus, Object};

fn read(object: &Value) -> Object {
    decode(resource_of(object).unwrap(), &object.to_string())
}

fn class(version: &str, patch: &Value) -> Value {
    let mut class = json!({
        "apiVersion": format!("karpenter.k8s.aws/{version}"),
        "kind": "EC2NodeClass",
        "metadata": {"name": "default", "uid": "u", "resourceVersion": "1", "generation": 3},
        "spec": {"role": "node", "amiFamily": "AL2"},
    });
    json_patch::merge(&mut class, patch);
    class
}

fn read_class(object: &Value) -> Class {
    let Object::Class(class) = read(object) else { panic!("{object} is unreadable") };
    Class::clone(&class)
}

#[test]
fn user_data_survives_neither_decoding_nor_slimming() {
    let applied = json!({"annotations": {"kubectl.kubernetes.io/last-applied-configuration": "hunter2"}});
    for spec in
        [json!({"userData": "hunter2"}), json!({"userData": ["hunter2"]}), json!({"tags": "hunter2"}), json!("hunter2")]
    {
        let object = class("v1", &json!({"metadata": applied, "spec": spec}));
        assert!(!format!("{:?}", read(&object)).contains("hunter2"), "{spec}");
        if spec.get("tags").is_none() {
            assert!(
                !slim(resource_of(&object).unwrap(), &object.to_string()).to_string().contains("hunter2"),
                "{spec}"
            );
        }
    }
}

#[test]
fn a_slimmed_object_reads_as_the_whole_one_does() {
    let claim = json!({
        "apiVersion": "karpenter.sh/v1",
        "kind": "NodeClaim",
        "metadata": {"name": "a", "labels": {"karpenter.sh/nodepool": "p", "kubernetes.io/arch": "arm64", "team": "x"}},
        "spec": {"nodeClassRef": {"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": "default"}},
        "status": {"providerID": "aws:///z/i-1", "conditions": [{"type": "Ready"}, {"type": "Drifted", "status": "True", "reason": "AMIDrift"}]},
    });
    for object in [claim, class("v1", &json!({"spec": {"userData": "text"}}))] {
        assert!(!matches!(read(&object), Object::Unreadable(_)));
        assert_eq!(read(&slim(resource_of(&object).unwrap(), &object.to_string())), read(&object));
    }
}

#[test]
fn an_unreadable_object_keeps_its_name_and_says_where_it_is_wrong() {
    let Object::Unreadable(object) = read(&class("v1", &json!({"spec": {"subnetSelectorTerms": [{"id": 7}]}}))) else {
        panic!("it was read");
    };
    assert_eq!(
        (object.meta.name(), object.error.as_str()),
        ("default", "spec.subnetSelectorTerms[0].id: expected a string")
    );
}

/// Clusters hold this annotation, so this text must stay readable.
#[test]
fn a_hash_basis_of_format_1_counts_only_for_its_own_class_and_hash() {
    let basis =
        r#"{"version":1,"uid":"u","hash":"7","generation":3,"caBundleDigest":"d","since":"2026-01-05T09:00:00Z"}"#;
    let with = |uid: &str, hash: &str| {
        let annotations = json!({"nodeward.io/hash-basis": basis, "karpenter.k8s.aws/ec2nodeclass-hash": hash});
        read_class(&class("v1", &json!({"metadata": {"uid": uid, "annotations": annotations}}))).basis
    };
    assert_eq!(serde_json::to_string(&with("u", "7")).unwrap(), basis);
    assert_eq!((with("copy", "7"), with("u", "8")), (None, None));
}

#[test]
fn what_a_v1beta1_crd_prunes_is_not_written_again() {
    let ready = json!({"type": "Ready", "status": "True", "observedGeneration": 3});
    let found = json!({"subnets": [{"id": "s", "zone": "z", "zoneID": "z1"}], "conditions": [ready]});
    let found: ClassStatus = serde_json::from_value(found).unwrap();

    let first = patch::status(&read_class(&class("v1beta1", &json!({}))), found.clone()).unwrap();
    assert_eq!(first.body["status"]["conditions"][0]["type"], "Ready");
    let kept_by_v0_37 = class("v1beta1", &first.body);
    let pruned_by_v0_36 = class("v1beta1", &json!({"status": {"subnets": [{"id": "s", "zone": "z"}]}}));
    for stored in [kept_by_v0_37, pruned_by_v0_36] {
        assert_eq!(patch::status(&read_class(&stored), found.clone()), None);
    }
}

#[test]
fn a_slimmed_claim_keeps_its_disruption_reason_and_do_not_disrupt_but_no_message() {
    for (reason, message) in [("Drifted", "any words"), ("DisruptionReason", "Drifted")] {
        let claim = json!({
            "apiVersion": "karpenter.sh/v1",
            "kind": "NodeClaim",
            "metadata": {"name": "a", "annotations": {"karpenter.sh/do-not-disrupt": "true"}},
            "status": {"conditions": [
                {"type": "Launched", "status": "Unknown", "reason": "LaunchFailed", "message": "hunter2"},
                {"type": "DisruptionReason", "status": "True", "reason": reason, "message": message},
            ]},
        });
        let slimmed = slim(resource_of(&claim).unwrap(), &claim.to_string());
        assert!(!slimmed.to_string().contains("hunter2"));
        for object in [claim, slimmed] {
            let Object::Claim(claim) = read(&object) else { panic!("{object} is unreadable") };
            assert_eq!((claim.disruption.as_deref(), claim.do_not_disrupt), (Some("Drifted"), true), "{object}");
        }
    }
}
