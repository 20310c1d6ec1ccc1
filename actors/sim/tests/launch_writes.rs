//! A write that deletes a claim was planned from a watch, which may lag. It must not take a node that has come into use.

#![allow(clippy::unwrap_used, clippy::panic, reason = "a test's helpers may panic as the test may")]

use std::sync::Arc;

use nodeward_core::{
    api::CANARY_LABEL,
    model::{Claim, Object, Role},
    ports::{ClusterExt as _, Patch},
    rollout::launches::{LaunchWrite, Written, send},
};
use nodeward_sim::{Scenario, World};
use serde_json::{Value, json};

/// Calls `then` with the claim of a node that runs a pod. nodeward itself writes nothing.
fn with_a_node<T>(then: impl AsyncFnOnce(&World, Claim) -> T) -> T {
    let classes = json!({"default": {"amiSelectorTerms": [{"id": "ami-x86-1"}]}});
    let steps =
        json!([{"classes": classes, "pools": {"default": {}}, "workloads": {"web": {"replicas": 1}}}, {"at": "3m"}]);
    let scenario = json!({"version": 1, "starter": true, "config": {"mode": "off"}, "stock": {}, "steps": steps});
    let scenario: Scenario = serde_json::from_value(scenario).unwrap();
    nodeward_sim::play_then(&scenario, async |world| then(world, only_claim(world).await).await).unwrap().1
}

async fn only_claim(world: &World) -> Claim {
    match &world.list(Role::Claim).await.unwrap()[..] {
        [Object::Claim(claim)] => Claim::clone(claim),
        other => panic!("{other:?}"),
    }
}

async fn patch(world: &World, claim: &Claim, status: bool, body: Value) {
    let (resource, name) = (claim.meta.resource(), claim.meta.name().to_owned());
    world.patch(&Patch { resource, name, status, body }).await.unwrap();
}

#[test]
fn a_canary_is_deleted_only_while_it_is_one_and_is_closed_to_pods() {
    for (is_canary, is_cordoned, expected) in
        [(true, true, Written::Deleted), (false, true, Written::Nothing), (true, false, Written::Changed)]
    {
        let written = with_a_node(async |world, claim| {
            let labels = json!({CANARY_LABEL: is_canary.then_some("true")});
            patch(world, &claim, false, json!({"metadata": {"labels": labels}})).await;
            let cordon = json!({"spec": {"unschedulable": is_cordoned}});
            world.patch_node(claim.node.as_deref().unwrap(), &cordon).await.unwrap();
            send(world, &LaunchWrite::DeleteCanary(only_claim(world).await.into())).await.unwrap()
        });
        assert_eq!(written, expected, "canary: {is_canary}, cordoned: {is_cordoned}");
    }
}

#[test]
fn a_failed_claim_is_deleted_only_if_it_is_still_as_it_was_seen() {
    type Difference = fn(&mut Claim);
    let cases: [(bool, bool, Difference, Written); 5] = [
        (false, false, |_| (), Written::Deleted),
        (true, false, |_| (), Written::Nothing),
        (false, true, |_| (), Written::Nothing),
        (false, false, |seen| seen.launched = None, Written::Nothing),
        (false, false, |seen| seen.meta.uid = "another".into(), Written::Nothing),
    ];
    for (index, (has_node, is_protected, differ, expected)) in cases.into_iter().enumerate() {
        let written = with_a_node(async |world, mut seen| {
            if !has_node {
                patch(world, &seen, true, json!({"status": {"nodeName": null}})).await;
            }
            let annotations = json!({"karpenter.sh/do-not-disrupt": is_protected.then_some("true")});
            patch(world, &seen, false, json!({"metadata": {"annotations": annotations}})).await;
            differ(&mut seen);
            send(world, &LaunchWrite::DeleteFailed(Arc::new(seen))).await.unwrap()
        });
        assert_eq!(written, expected, "{index}");
    }
}
