//! Small objects for the rules' tables of cases. Each is a sound one with a merge patch on it.

use serde_json::{Value, json};

use crate::{
    codec,
    model::{Api, Claim, Class, ClusterIdentity, Kind, Object, Profile, Resource, View},
};

pub const HASH: &str = "karpenter.k8s.aws/ec2nodeclass-hash";
pub const HASH_VERSION: &str = "karpenter.k8s.aws/ec2nodeclass-hash-version";

pub fn cluster_identity() -> ClusterIdentity {
    ClusterIdentity { cluster: "demo".into(), region: "us-west-2".into(), ca_bundle: "b3Vycw==".into() }
}

pub fn patched(mut base: Value, patch: &Value) -> Value {
    json_patch::merge(&mut base, patch);
    base
}

pub fn class(patch: &Value) -> Class {
    let base = json!({
        "metadata": {"name": "default", "uid": "uid-1", "generation": 1},
        "spec": {"role": "node-a", "amiSelectorTerms": [{"alias": "al2023@latest"}]},
    });
    match codec::decode(Resource::new(Kind::EC2NodeClass, Api::V1), &patched(base, patch).to_string()) {
        Object::Class(class) => Class::clone(&class),
        other => panic!("{other:?}"),
    }
}

pub fn claim(patch: &Value) -> Claim {
    let base = json!({
        "metadata": {
            "name": "a", "creationTimestamp": "2026-01-05T09:00:00Z",
            "labels": {"karpenter.sh/nodepool": "default", "kubernetes.io/arch": "amd64"},
        },
        "spec": {"nodeClassRef": {"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": "default"}},
        "status": {"providerID": "aws:///z/i-a", "imageID": "ami-1", "conditions": [{"type": "Launched", "status": "True"}]},
    });
    match codec::decode(Resource::new(Kind::NodeClaim, Api::V1), &patched(base, patch).to_string()) {
        Object::Claim(claim) => Claim::clone(&claim),
        other => panic!("{other:?}"),
    }
}

pub fn marked(reason: &str) -> Value {
    let conditions =
        json!([{"type": "Launched", "status": "True"}, {"type": "Drifted", "status": "True", "reason": reason}]);
    json!({"status": {"conditions": conditions}})
}

/// The managed profile of [`class`].
pub fn profile(patch: &Value) -> Profile {
    let base = json!({
        "name": "demo_1", "path": "/karpenter/us-west-2/demo/uid-1/", "role": "node-a",
        "tags": {"kubernetes.io/cluster/demo": "owned", "karpenter.k8s.aws/ec2nodeclass": "default"},
    });
    serde_json::from_value(patched(base, patch)).unwrap()
}

pub fn view(classes: &[Class], claims: &[Claim]) -> View {
    let classes = classes.iter().map(|class| Object::Class(class.clone().into()));
    classes.chain(claims.iter().map(|claim| Object::Claim(claim.clone().into()))).collect()
}
