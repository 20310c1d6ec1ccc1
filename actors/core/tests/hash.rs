//! The hashes and a pool's requirements against Karpenter's own answers, and the specs that have no hash.

#![cfg(test)]

use nodeward_core::{
    drift::pool::Requirements,
    hash::{HashError, POOL_HASH_VERSION, diff, hash, legacy_profile_name, pool_hash},
    model::{HashVersion, Spec},
};
use serde_json::{Value, json};

fn vectors(file: &str) -> Vec<Value> {
    let path = format!("{}/tests/vectors/{file}.jsonl", env!("CARGO_MANIFEST_DIR"));
    let text = std::fs::read_to_string(path).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn refusal(spec: Value) -> HashError {
    hash(&Spec::new(spec), HashVersion::V5, "").unwrap_err()
}

#[test]
fn every_vector_matches_before_and_after_storage() {
    for (file, count) in [
        ("awsnodetemplate", 16),
        ("ec2nodeclass-v1beta1", 16),
        ("ec2nodeclass-v3", 61),
        ("ec2nodeclass-v4", 70),
        ("ec2nodeclass-v5", 74),
        ("ec2nodeclass-v6", 79),
    ] {
        let vectors = vectors(file);
        assert_eq!(vectors.len(), count, "{file}");
        for vector in vectors {
            let version = vector["hashVersion"].as_str().unwrap_or("template").parse().unwrap();
            let ca_bundle = vector["caBundle"].as_str().unwrap_or_default();
            let spec = Spec::new(vector["spec"].clone());
            let stored: Spec = serde_json::from_value(json!(spec)).unwrap();
            assert_eq!(stored, spec);
            let computed = hash(&stored, version, ca_bundle).map(|hash| json!(hash.to_string()));
            assert_eq!(computed.as_ref(), Ok(&vector["hash"]), "{file}: {}", vector["name"]);
        }
    }
}

#[test]
fn every_pool_vector_matches() {
    let vectors = vectors("nodepool");
    assert_eq!(vectors.len(), 82);
    for vector in vectors {
        let computed = pool_hash(&vector["spec"]).map(|hash| json!(hash.to_string()));
        assert_eq!(computed.as_ref(), Ok(&vector["hash"]), "{}", vector["name"]);
        assert_eq!(vector["hashVersion"], POOL_HASH_VERSION);
    }
}

#[test]
fn every_requirements_vector_matches() {
    let vectors = vectors("requirements-drift");
    assert_eq!(vectors.len(), 102);
    for vector in vectors {
        let labels = serde_json::from_value(vector["labels"].clone()).unwrap();
        let unmet = Requirements::of(&vector["requirements"]).unwrap().unmet_by(&labels).count();
        assert_eq!(unmet > 0, vector["drifted"], "{}", vector["name"]);
    }
}

#[test]
fn a_pools_change_is_marked_exactly_when_karpenters_hashes_differ() {
    for pair in vectors("nodepool").windows(2) {
        let mut changes = diff::pools(&pair[0]["spec"], &pair[1]["spec"]).unwrap();
        changes.retain(|change| change.changes_hash);
        assert_eq!(changes.is_empty(), pair[0]["hash"] == pair[1]["hash"], "{}", pair[1]["name"]);
        let is_hashed = |path: &str| path.starts_with("spec.template.") && !path.contains(".requirements");
        assert!(changes.iter().all(|change| is_hashed(&change.path)), "{changes:?}");
    }
}

#[test]
fn a_pool_is_not_hashed_past_what_we_cannot_read() {
    for (template, message) in [
        (json!({"spec": {"kubelet": {}}}), "spec.template.spec.kubelet is not a field"),
        (json!({"metadata": {"name": "a"}}), "spec.template.metadata.name is not a field"),
        (json!({"spec": {"taints": [{"operator": "a"}]}}), "spec.template.spec.taints[0].operator is not a field"),
        (json!({"spec": {"expireAfter": "3000000h"}}), "spec.template.spec.expireAfter is \"3000000h\""),
        (json!({"spec": {"taints": [{"timeAdded": "noon"}]}}), "spec.template.spec.taints[0].timeAdded is \"noon\""),
        (json!(null), "spec.template must be a map"),
    ] {
        let refusal = pool_hash(&json!({"template": template})).unwrap_err().to_string();
        assert!(refusal.starts_with(message), "{refusal}");
    }
}

#[test]
fn a_requirement_that_we_cannot_read_is_refused() {
    for (requirement, message) in [
        (json!({"key": "a", "operator": "Like"}), "[0].operator: unknown value `Like`"),
        (json!({"key": "a", "operator": "Gt", "values": ["x"]}), "a Gt x needs a whole number"),
        (json!({"key": "a", "operator": "Exists", "maxValues": 1}), "unknown field `maxValues`"),
    ] {
        let refusal = Requirements::of(&json!([requirement])).unwrap_err();
        assert!(refusal.contains(message), "{refusal}");
    }
}

#[test]
fn every_legacy_profile_name_matches() {
    let vectors = vectors("instance-profile-name");
    assert_eq!(vectors.len(), 7);
    for vector in vectors {
        let text = |key: &str| vector[key].as_str().unwrap();
        assert_eq!(legacy_profile_name(text("cluster"), text("region"), text("nodeClass")), text("name"));
    }
}

#[test]
fn a_refusal_names_the_path() {
    for (spec, message) in [
        (json!({"enclave": true}), "spec.enclave is not a field"),
        (json!({"subnetSelectorTerms": [{"cidr": "x"}]}), "spec.subnetSelectorTerms[0].cidr is not a field"),
        (json!({"kubelet": {"logging": {}}}), "spec.kubelet.logging is not a field"),
        (json!({"kubelet": {"maxPods": 1_u64 << 31}}), "spec.kubelet.maxPods must be a whole number"),
        (json!({"role": false}), "spec.role must be a string"),
        (json!({"tags": {"a": 1}}), "spec.tags.a must be a string"),
        (json!([]), "spec must be a map"),
        (
            json!({"blockDeviceMappings": [{"ebs": {"volumeSize": "20GB"}}]}),
            "spec.blockDeviceMappings[0].ebs.volumeSize is \"20GB\"",
        ),
        (
            json!({"kubelet": {"evictionSoftGracePeriod": {"a": "1d"}}}),
            "spec.kubelet.evictionSoftGracePeriod.a is \"1d\"",
        ),
        (json!({"amiSelectorTerms": [{"alias": "al2023@a@b"}]}), "spec.amiSelectorTerms[0].alias is"),
        (json!({"amiSelectorTerms": [{"alias": "plan9@latest"}]}), "spec.amiSelectorTerms[0].alias is"),
    ] {
        let refusal = refusal(spec).to_string();
        assert!(refusal.starts_with(message), "{refusal}");
    }
}

#[test]
fn no_shape_of_user_data_survives_in_a_spec() {
    let text = Spec::new(json!({"userData": "hunter2"}));
    assert!(!format!("{text:?}").contains("hunter2"));
    for shape in [json!(["hunter2"]), json!({"fnv": "hunter2"}), json!({"fnv": "1", "hunter2": 1})] {
        let spec = Spec::new(json!({ "userData": shape }));
        assert!(!format!("{spec:?}").contains("hunter2"));
        assert_eq!(refusal(spec.as_value().clone()).to_string(), "spec.userData must be a string");
    }
}

#[test]
fn a_version_has_one_spelling() {
    for name in ["template", "v1", "v2", "v3", "v4", "v5", "v6"] {
        let version: HashVersion = name.parse().unwrap();
        assert_eq!((version.to_string(), json!(version)), (name.to_owned(), json!(name)));
    }
    assert!("v7".parse::<HashVersion>().is_err());
}
