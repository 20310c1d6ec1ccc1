//! The rules that need no pass. The stories are in `tests/replay/last_good_*`.

mod objects;
mod redirect;

use serde_json::{Value, json};

use crate::{
    codec,
    model::{Api, Class, Kind, Object, Pool, Resource, labels},
    samples,
};

fn image(id: &str, arch: &str) -> Value {
    json!({"id": id, "requirements": [{"key": labels::ARCH, "operator": "In", "values": [arch]}]})
}

/// A class that is Ready, with one image, one subnet and one group.
fn class(patch: &Value) -> Class {
    let ready = json!({"type": "Ready", "status": "True", "observedGeneration": 1, "lastTransitionTime": "2026-01-05T09:00:00Z"});
    let status = json!({
        "amis": [image("ami-1", "amd64")], "subnets": [{"id": "subnet-a", "zone": "a"}],
        "securityGroups": [{"id": "sg-1"}], "conditions": [ready],
    });
    samples::class(&samples::patched(json!({"status": status}), patch))
}

fn pool(patch: &Value) -> Pool {
    let reference = json!({"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": "default"});
    let base = json!({"metadata": {"name": "web", "uid": "uid-2"}, "spec": {"template": {"spec": {"nodeClassRef": reference}}}});
    match codec::decode(Resource::new(Kind::NodePool, Api::V1), &samples::patched(base, patch).to_string()) {
        Object::Pool(pool) => Pool::clone(&pool),
        other => panic!("{other:?}"),
    }
}

fn one_of(key: &str, values: &[&str]) -> Value {
    json!({"key": key, "operator": "In", "values": values})
}
