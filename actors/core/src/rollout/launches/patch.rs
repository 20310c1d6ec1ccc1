//! The patches to canaries, to their Nodes, and to the claims that are rolled back.

use serde_json::{Value, json};

use crate::{
    api::{CANARY_LABEL, PROTECTED_ANNOTATION},
    codec::{
        DO_NOT_DISRUPT_ANNOTATION,
        patch::{hash, merge},
    },
    model::{Claim, HashAnnotation, ROLLBACK_PREFIX, wire::Node},
    ports::Patch,
};

fn taint_index(node: &Node) -> Option<usize> {
    node.spec.taints.iter().position(|taint| taint.key == CANARY_LABEL)
}

/// Whether the Node is cordoned and has lost our taint, so that every DaemonSet can run on it.
pub fn is_cordoned_canary(node: &Node) -> bool {
    node.spec.unschedulable && taint_index(node).is_none()
}

/// Whether ordinary pods have been kept off the Node.
pub fn is_closed_to_pods(node: &Node) -> bool {
    node.spec.unschedulable || taint_index(node).is_some()
}

/// One write, so that the Node is never open to pods in between. `None` if it is done.
pub fn cordon(node: &Node) -> Option<Value> {
    let mut operations = vec![json!({"op": "add", "path": "/spec/unschedulable", "value": true})];
    if let Some(index) = taint_index(node) {
        operations.push(json!({"op": "test", "path": format!("/spec/taints/{index}/key"), "value": CANARY_LABEL}));
        operations.push(json!({"op": "remove", "path": format!("/spec/taints/{index}")}));
    }
    (!is_cordoned_canary(node)).then(|| operations.into())
}

/// For the Node, and then for the claim.
pub fn uncordon(claim: &Claim) -> (Value, Patch) {
    let metadata = json!({"labels": {CANARY_LABEL: null}});
    (json!({"metadata": metadata, "spec": {"unschedulable": null}}), take_off(claim, &metadata))
}

/// For the Node, and then for the claim.
pub fn unprotect(claim: &Claim) -> (Value, Patch) {
    let metadata = json!({"annotations": {DO_NOT_DISRUPT_ANNOTATION: null, PROTECTED_ANNOTATION: null}});
    (json!({"metadata": metadata}), take_off(claim, &metadata))
}

/// It only takes off what is ours, so it needs no `resourceVersion`, and does not conflict with the pass's other writes.
fn take_off(claim: &Claim, metadata: &Value) -> Patch {
    Patch { body: json!({"metadata": metadata}), ..merge(&claim.meta, json!({})) }
}

pub fn mark_for_rollback(claim: &Claim) -> Option<Patch> {
    with_hash(claim, &format!("{ROLLBACK_PREFIX}{}", claim.stamp.as_ref()?.hash))
}

pub fn restore_hash(claim: &Claim) -> Option<Patch> {
    with_hash(claim, claim.hash_before_rollback()?)
}

fn with_hash(claim: &Claim, new: &str) -> Option<Patch> {
    let version = claim.stamp.as_ref()?.version.clone();
    Some(hash(&claim.meta, &HashAnnotation { hash: new.into(), version }, None))
}
