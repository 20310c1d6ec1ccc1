//! What `plan` says of an edit to a NodeRollout is what then happens. Each edit is planned, made, and given an hour.

use std::{cell::RefCell, collections::BTreeMap};

use nodeward_core::{
    report::plan::{Removal, plan},
    settings::Settings,
};
use nodeward_sim::{Scenario, World, play_then, play_watched};
use serde_json::{Value, json};

use crate::manifests;

/// How many nodes drift anew, stay held, and go although they were held.
type Outcome = [usize; 3];

/// The pool `web` has 3 nodes and `batch` has 2, both of the class `default`, which selects `ami-b` by its tag.
/// `rollout` is merged into the NodeRollout, and `steps` take place from the third minute on.
fn cluster(rollout: &Value, steps: &Value) -> Vec<Value> {
    let image = |name: &str, created: &str, channel: &str| {
        let (id, created) = (format!("ami-{name}"), format!("{created}T00:00:00Z"));
        json!({"id": id, "name": format!("node-{name}"), "architecture": "x86_64", "created": created, "tags": {"channel": channel}})
    };
    let mut spec = json!({"pools": ["web", "batch"], "steps": [{"nodes": 1, "soak": "1m"}]});
    json_patch::merge(&mut spec, rollout);
    let pool = json!({"disruption": {"budgets": [{"nodes": "100%"}]}});
    let first = json!({
        "cloud": {"images": [image("a", "2025-11-01", "stable"), image("b", "2025-12-01", "stable"), image("c", "2026-01-04", "next")]},
        "images": {"ami-bad": {"defect": "podsCrashLoop"}},
        "classes": {"default": {"amiFamily": "AL2023", "amiSelectorTerms": [{"tags": {"channel": "stable"}}]}},
        "pools": {"web": pool, "batch": pool},
        "workloads": {"web": {"pool": "web", "replicas": 3}, "batch": {"pool": "batch", "replicas": 2}},
        "rollouts": {"prod": spec},
    });
    [first, json!({"at": "3m"})].into_iter().chain(steps.as_array().unwrap().iter().cloned()).collect()
}

fn scenario(steps: &[Value]) -> Scenario {
    let config = json!({"mode": "observe", "rollout": {"mode": "manage"}});
    let text = json!({"version": 1, "starter": true, "config": config, "stock": {}, "steps": steps}).to_string();
    Scenario::read(text.as_bytes()).unwrap()
}

/// By claim, whether it has a `Drifted` condition that is True or held.
async fn marks(world: &World) -> BTreeMap<String, bool> {
    world.facts().await.view.claims.values().map(|claim| (claim.meta.name().to_owned(), claim.mark.is_some())).collect()
}

/// A null `patch` removes the NodeRollout.
async fn planned(world: &World, patch: &Value, annotations: &Value) -> Outcome {
    let facts = world.facts().await;
    let mut spec = json!(facts.rollouts.as_ref().unwrap()[0].spec);
    let manifest = |spec: &Value| json!({"apiVersion": "nodeward.io/v1alpha1", "kind": "NodeRollout", "metadata": {"name": "prod", "annotations": annotations}, "spec": spec});
    let class =
        world.objects().into_iter().find(|it| it["kind"] == "EC2NodeClass" && it["metadata"]["name"] == "default");
    let mut objects = vec![class.unwrap(), manifest(&spec)];
    let base = manifests(&objects);
    json_patch::merge(&mut spec, patch);
    objects.splice(1.., (!patch.is_null()).then(|| manifest(&spec)));
    let plan = plan(&facts, &Settings::default(), &manifests(&objects), None, Removal::Base(&base)).await.unwrap();
    assert_eq!((plan.incomplete.as_slice(), plan.summary.drift.unknown), (&[][..], 0), "{patch}");
    [plan.summary.drift.newly_drifted, plan.summary.drift.already_drifted - plan.summary.freed, plan.summary.freed]
}

#[track_caller]
fn assert_planned(cluster: &[Value], patch: &Value, expected: Outcome) {
    let edit = [json!({"at": "25m", "say": "edit", "rollouts": {"prod": patch}}), json!({"at": "85m"})];
    let scenario = scenario(&[cluster, &edit].concat());
    let before = RefCell::new(None);
    let (played, after) = play_watched(
        &scenario,
        async |step, world| {
            if step.say == "edit" {
                before.replace(Some((marks(world).await, planned(world, patch, &json!({})).await)));
            }
        },
        async |world| marks(world).await,
    )
    .unwrap();
    let transcript = played.transcript.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n");
    assert_eq!(played.failures().count(), 0, "{transcript}");

    let (before, planned) = before.into_inner().unwrap();
    let count = |was_marked: bool, now: &[Option<bool>]| {
        before.iter().filter(|(name, it)| **it == was_marked && now.contains(&after.get(*name).copied())).count()
    };
    let happened = [count(false, &[Some(true), None]), count(true, &[Some(true)]), count(true, &[None])];
    assert_eq!((planned, happened), (expected, expected), "planned and happened, for {patch}\n{transcript}");
}

fn tagged() -> Value {
    json!([{"classes": {"default": {"tags": {"team": "a"}}}}])
}

#[test]
fn edits_to_the_images() {
    let holding = json!({"images": {"classes": ["default"], "minimumAge": "72h"}});
    let at_rest = cluster(&holding, &json!([]));
    assert_planned(&at_rest, &json!({"images": {"deny": ["ami-b"]}}), [5, 0, 0]);
    assert_planned(&at_rest, &json!({"images": {"deny": ["node-b*"]}}), [5, 0, 0]);
    assert_planned(&at_rest, &json!({"images": {"deny": ["ami-a"]}}), [0, 0, 0]);
    assert_planned(&at_rest, &json!({"images": null}), [0, 0, 0]);
}

#[test]
fn edits_while_an_image_is_held_back() {
    let holding = json!({"images": {"classes": ["default"], "minimumAge": "72h"}});
    let waiting = cluster(&holding, &json!([{"alter": {"ami-c": {"tags": {"channel": "stable"}}}}]));
    assert_planned(&waiting, &json!({"images": {"minimumAge": "10m"}}), [5, 0, 0]);
    assert_planned(&waiting, &json!({"images": {"minimumAge": "48h"}}), [0, 0, 0]);
    assert_planned(&waiting, &json!({"images": {"minimumAge": "10m", "deny": ["ami-c"]}}), [0, 0, 0]);
    assert_planned(&waiting, &json!({"images": null}), [5, 0, 0]);
    assert_planned(&waiting, &Value::Null, [5, 0, 0]);
}

#[test]
fn edits_during_a_long_soak() {
    let soaking = cluster(&json!({"steps": [{"nodes": 1, "soak": "24h"}]}), &tagged());
    assert_planned(&soaking, &json!({"pools": ["web"]}), [0, 2, 2]);
    assert_planned(&soaking, &json!({"progressDeadline": "48h"}), [0, 4, 0]);
    assert_planned(&soaking, &json!({"pools": ["web", "batch", "missing"]}), [0, 4, 0]);
    assert_planned(&soaking, &json!({"steps": [{"nodes": "100%", "soak": "1s"}]}), [0, 0, 4]);
    assert_planned(&soaking, &json!({"steps": [{"nodes": 1, "soak": "48h"}]}), [0, 4, 0]);
    assert_planned(&soaking, &Value::Null, [0, 0, 4]);
}

#[test]
fn edits_while_halted_or_paused() {
    let halted = cluster(&json!({}), &json!([{"classes": {"default": {"amiSelectorTerms": [{"id": "ami-bad"}]}}}]));
    assert_planned(&halted, &json!({"pools": ["batch"]}), [0, 5, 0]);
    assert_planned(&halted, &Value::Null, [0, 5, 0]);
    let paused = cluster(&json!({}), &json!([{"pause": ["prod"]}, {"at": "4m"}, tagged()[0]]));
    assert_planned(&paused, &json!({"pools": ["web"]}), [0, 5, 0]);
    assert_planned(&paused, &Value::Null, [0, 5, 0]);
}

#[test]
fn edits_that_give_a_waiting_pool_its_turn() {
    let own_class = json!({"classes": {"other": {}}, "pools": {"batch": {"template": {"spec": {"nodeClassRef": {"name": "other"}}}}}});
    let bad = json!({"classes": {"default": {"amiSelectorTerms": [{"id": "ami-bad"}]}}});
    let mut halted = cluster(&json!({}), &json!([bad, {"at": "15m", "classes": {"other": {"tags": {"team": "a"}}}}]));
    json_patch::merge(&mut halted[0], &own_class);
    assert_planned(&halted, &json!({"pools": ["batch"]}), [0, 3, 2]);
    assert_planned(&halted, &json!({"pools": ["batch", "web"]}), [0, 5, 0]);
}

#[test]
fn a_manifest_can_approve_or_resume() {
    let approval = cluster(&json!({"approval": {"above": 1}}), &tagged());
    let pause = cluster(&json!({}), &json!([{"pause": ["prod"]}, {"at": "4m"}, tagged()[0]]));
    for (mut steps, request) in [(approval, "approve"), (pause, "resume")] {
        steps.push(json!({"at": "10m"}));
        let check = async |world: &World| {
            let live = world.facts().await.rollouts.unwrap().remove(0);
            let token = if request == "approve" { &live.status.target } else { &live.status.stop };
            for (value, expected) in [(token.as_str(), [0, 0, 5]), ("earlier", [0, 5, 0])] {
                let annotations = json!({format!("nodeward.io/{request}"): value});
                assert_eq!(planned(world, &json!({}), &annotations).await, expected, "{annotations}");
            }
        };
        play_then(&scenario(&steps), check).unwrap();
    }
}

#[test]
fn edits_while_an_approval_is_awaited() {
    let waiting = cluster(&json!({"approval": {"above": 1}}), &tagged());
    assert_planned(&waiting, &json!({"approval": null}), [0, 0, 5]);
    assert_planned(&waiting, &json!({"approval": {"above": 10}}), [0, 0, 5]);
    assert_planned(&waiting, &json!({"approval": {"above": 0}}), [0, 5, 0]);
    assert_planned(&waiting, &Value::Null, [0, 5, 0]);
}

#[test]
fn edits_to_what_is_ignored() {
    let groups = json!({"groups": [{"id": "sg-nodes", "name": "nodes"}, {"id": "sg-0f", "name": "scanner-agent"}]});
    let attach = json!([{"alter": {"i-web-1": groups, "i-web-2": groups}}]);
    let scanned = cluster(&json!({"ignore": {"securityGroups": ["scanner-*"]}}), &attach);
    assert_planned(&scanned, &json!({"ignore": null}), [0, 0, 2]);
    assert_planned(&scanned, &json!({"ignore": {"securityGroups": ["sg-0f"]}}), [0, 2, 0]);
    assert_planned(&scanned, &json!({"pools": ["batch"]}), [0, 0, 2]);
}
