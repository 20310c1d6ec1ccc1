mod edits;
mod page_writer;
mod pending;
mod reasons;

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{Findings, PendingRecords};
use crate::{
    codec,
    model::{Claim, ClusterIdentity, Object, View, history::Entry},
    time::after,
};

/// Seconds after noon, when the claims are deleted. They were made at ten.
fn at(seconds: u64) -> Timestamp {
    after("2026-01-05T12:00:00Z".parse().unwrap(), Duration::from_secs(seconds))
}

fn object(mut base: Value, patch: &Value) -> Object {
    json_patch::merge(&mut base, patch);
    let object = codec::decode(codec::resource_of(&base).unwrap(), &base.to_string());
    assert!(!matches!(object, Object::Unreadable(_)), "{object:?}");
    object
}

fn class_reference() -> Value {
    json!({"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": "c"})
}

fn pool(patch: &Value) -> Object {
    let spec = json!({"template": {"spec": {"nodeClassRef": class_reference(), "requirements": []}}});
    let metadata = json!({"name": "p", "uid": "pool-1", "generation": 2});
    object(json!({"apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": metadata, "spec": spec}), patch)
}

fn class(patch: &Value) -> Object {
    let spec = json!({"role": "r", "amiSelectorTerms": [{"alias": "al2023@latest"}], "tags": {"a.b": "1"}});
    let metadata = json!({"name": "c", "uid": "class-1", "generation": 2});
    object(
        json!({"apiVersion": "karpenter.k8s.aws/v1", "kind": "EC2NodeClass", "metadata": metadata, "spec": spec}),
        patch,
    )
}

/// Each is `Type=Reason`, and True.
fn conditions(more: &[&str]) -> Value {
    let condition = |text: &&str| {
        let (name, reason) = text.split_once('=').unwrap_or((text, text));
        json!({"type": name, "status": "True", "reason": reason, "lastTransitionTime": at(7)})
    };
    let conditions: Value = ["Launched"].iter().chain(more).map(condition).collect();
    json!({"status": {"conditions": conditions}})
}

/// One that has been deleted and drained, with no other trace.
fn claim(patch: &Value) -> Arc<Claim> {
    let mut base = json!({
        "apiVersion": "karpenter.sh/v1",
        "kind": "NodeClaim",
        "metadata": {
            "name": "a",
            "uid": "claim-1",
            "creationTimestamp": "2026-01-05T10:00:00Z",
            "deletionTimestamp": at(0),
            "labels": {"karpenter.sh/nodepool": "p", "size": "large"},
            "ownerReferences": [{"kind": "NodePool", "uid": "pool-1"}],
        },
        "spec": {"nodeClassRef": class_reference(), "expireAfter": "720h"},
        "status": {"providerID": "aws:///z/i-1", "nodeName": "n"},
    });
    json_patch::merge(&mut base, &conditions(&["Drained"]));
    let Object::Claim(claim) = object(base, patch) else { unreachable!() };
    claim
}

fn view(claims: &[&Arc<Claim>]) -> View {
    let claims = claims.iter().map(|claim| Object::Claim(Arc::clone(claim)));
    claims.chain([pool(&json!({})), class(&json!({}))]).collect()
}

fn show(pending_records: &mut PendingRecords, view: &View, second: u64) {
    pending_records.follow(view, &imbl::OrdMap::new(), at(second));
}

fn pass(pending_records: &mut PendingRecords, findings: &Findings, second: u64) -> Vec<Entry> {
    let cluster_identity =
        ClusterIdentity { cluster: "demo".to_owned(), region: "us-west-2".to_owned(), ca_bundle: String::new() };
    pending_records.keep_watch(Duration::ZERO, at(second));
    let reads = pending_records.reads_needed(false, at(second));
    pending_records.close(reads, findings, &cluster_identity, &[], at(second)).entries
}
