//! This release takes over the stored cluster in the embedded world, and carries on as b73a497 would have.
//!
//! Each pool has a class and a NodeRollout of the same name, which says what state b73a497 left it in.

use std::fs;

use serde_json::{Map, Value, json};

use super::{annotation, ledger, list, object, with_unknown_fields};
use crate::nodeward;

/// When the controller that wrote the files had stopped.
const START: &str = "2027-01-02T09:11:26Z";

/// The cluster as it was stored, with this ledger. `reads.json` has what AWS said, and the new nodes' pods.
fn stored_cluster(ledger: &Value) -> Vec<Value> {
    let objects = [list("nodeclasses"), list("nodepools"), list("nodeclaims")].concat();
    let mut steps =
        vec![json!({"stop": true}), json!({"apply": objects}), json!({"ledger": {"text": ledger.to_string()}})];
    // As after `kubectl replace`, the NodeRollouts have no status and no annotations: only the ledger knows their state.
    for mut rollout in list("noderollouts") {
        rollout["status"] = json!({});
        // An upgrade gives them the new default, whereas a recording would keep the old one.
        rollout["spec"]["launches"] = json!("LastGood");
        rollout["metadata"]["annotations"] = json!({});
        let name = rollout["metadata"]["name"].as_str().unwrap().to_owned();
        steps.push(json!({"seen": {"rollouts": {name: rollout}}}));
    }
    // A node that cannot be read is never released, which would hide a release that is wrong.
    steps.extend(list("nodeclaims").iter().map(|claim| ready_node(claim["status"]["nodeName"].as_str().unwrap())));
    steps.extend(list("reads"));
    steps.push(json!({"start": {}}));
    for step in &mut steps {
        step["at"] = json!("0s");
    }
    steps
}

fn ready_node(name: &str) -> Value {
    let node = json!({"metadata": {"name": name}, "status": {"conditions": [{"type": "Ready", "status": "True"}]}});
    json!({"seen": {"nodes": {name: node}, "pods": [[{"node": name}, []]]}})
}

/// Plays these steps after the takeover, and returns the transcript. Unknown fields in the ledger must not change it.
#[track_caller]
fn after_takeover(mode: &str, steps: &Value) -> Vec<String> {
    let [plain, with_unknown] = [ledger(), with_unknown_fields(ledger())].map(|ledger| {
        let config = json!({
            "cluster_name": "demo", "cluster_ca_bundle": "ZXhhbXBsZQo=", "mode": mode, "rollout": {"mode": "manage"},
        });
        let steps = [stored_cluster(&ledger), steps.as_array().unwrap().clone()].concat();
        let scenario = json!({"version": 1, "recording": true, "start": START, "config": config, "steps": steps});
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("takeover.yaml"), scenario.to_string()).unwrap();
        let output = nodeward(folder.path(), "replay takeover.yaml");
        let transcript = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(output.status.success() && !transcript.contains("WARNING"), "{transcript}");
        // The other lines quote the ledger.
        transcript.lines().filter(|line| !line.contains(" world ")).map(str::to_owned).collect::<Vec<_>>()
    });
    assert_eq!(plain, with_unknown);
    plain
}

fn writes_to_claims<'a>(transcript: &'a [String], pool: &str) -> Vec<&'a str> {
    let writes = transcript.iter().filter_map(|line| Some(line.split_once(" patch NodeClaim/")?.1));
    writes.filter(|write| write.starts_with(pool)).collect()
}

/// A step that sets an annotation to the value that b73a497 showed in a field of the NodeRollout's status.
fn quoting_status(at: &str, rollout: &str, annotation: &str, field: &str) -> Value {
    let value = &object("noderollouts", rollout)["status"][field];
    json!({"at": at, "annotate": {rollout: {annotation: value}}})
}

/// The claim's `nodeward.io/release` annotation is the target that b73a497 stored for its pool.
fn release_of(claim: &str, pool: &str) -> Value {
    let annotation = json!({"/metadata/annotations/nodeward.io~1release": ledger()["pools"][pool]["target"]});
    json!({format!("NodeClaim/{claim}"): annotation})
}

#[test]
fn a_halted_rollout_stays_halted_until_its_stored_halt_is_resumed() {
    let halted = json!({"phase": "Halted", "bad": {"halted-00003": "PodCrashLooping"}, "held": 1});
    let steps = json!([
        {"at": "15m", "expect": {"rollouts": {"halted": halted}}},
        quoting_status("15m", "halted", "nodeward.io/resume", "stop"),
        {"at": "16m", "expect": {"rollouts": {"halted": {"phase": "Progressing"}}}},
    ]);
    let transcript = after_takeover("off", &steps);
    assert_eq!(writes_to_claims(&transcript, "halted"), [""; 0]);
}

#[test]
fn a_paused_rollout_stays_paused_until_its_stored_pause_is_resumed() {
    let steps = json!([
        {"at": "5m", "expect": {"rollouts": {"paused": {"phase": "Paused", "held": 1, "released": 0}}}},
        quoting_status("5m", "paused", "nodeward.io/resume", "stop"),
        {"at": "6m", "expect": {"fields": release_of("paused-00007", "paused")}},
    ]);
    after_takeover("off", &steps);
}

#[test]
fn a_paused_pool_whose_noderollout_was_deleted_stays_held() {
    after_takeover("off", &json!([{"at": "5m", "expect": {"orphans": ["orphaned"], "held": {"orphaned": 1}}}]));
}

#[test]
fn an_approved_rollout_needs_no_new_approval() {
    // Its budget of 0 had kept it from releasing a node.
    let budget = json!({"spec": {"disruption": {"budgets": [{"nodes": "100%"}]}}});
    let steps = json!([
        {"at": "1m", "patch": {"NodePool/approved": budget}},
        {"at": "2m", "expect": {"fields": release_of("approved-00008", "approved")}},
    ]);
    after_takeover("off", &steps);
}

#[test]
fn an_unapproved_rollout_waits_until_its_stored_target_is_approved() {
    let steps = json!([
        {"at": "5m", "expect": {"rollouts": {"unapproved": {"phase": "AwaitingApproval", "held": 1}}}},
        quoting_status("5m", "unapproved", "nodeward.io/approve", "target"),
        {"at": "6m", "expect": {"fields": release_of("unapproved-00012", "unapproved")}},
    ]);
    after_takeover("off", &steps);
}

#[test]
fn a_soak_runs_for_its_remaining_time_and_then_releases_one_node() {
    // 1m 33s of its 10m had passed, so 8m 27s are left.
    let soaking = json!({"step": 1, "soaking": true, "total": 3, "new": 1, "held": 2});
    let steps = json!([
        {"at": "8m20s", "expect": {"rollouts": {"soaking": soaking}}},
        {"at": "8m50s", "expect": {"rollouts": {"soaking": {"step": 2, "held": 1, "released": 1}}}},
    ]);
    let transcript = after_takeover("off", &steps);
    assert_eq!(writes_to_claims(&transcript, "soaking"), ["soaking-00006 release"]);
}

#[test]
fn an_outstanding_release_stays_and_still_fills_its_step() {
    let expect = json!({
        "fields": release_of("released-00009", "released"),
        "rollouts": {"released": {"step": 1, "held": 1, "released": 1}},
    });
    let transcript = after_takeover("off", &json!([{"at": "1m", "expect": expect}]));
    assert_eq!(writes_to_claims(&transcript, "released"), [""; 0]);
}

#[test]
fn held_classes_keep_their_images_though_the_resolver_finds_newer_ones() {
    let mut fields = Map::new();
    for (class, image) in [("young-image", "ami-00000000000000009"), ("bad-image", "ami-0000000000000000a")] {
        fields.insert(format!("EC2NodeClass/{class}"), json!({"/status/amis": [image]}));
    }
    let rollouts = json!({
        "young-image": {"phase": "Idle", "waiting": {"ami-00000000000000026": 1}},
        // This one is old enough. Only the ledger knows that it halted a rollout.
        "bad-image": {"phase": "Idle", "keptOut": ["ami-00000000000000025"]},
    });
    after_takeover("manage", &json!([{"at": "5m", "expect": {"fields": fields, "rollouts": rollouts}}]));
}

#[test]
fn an_adopted_claim_stays_adopted() {
    let launch = &object("nodeclaims", "adopted-00013")["metadata"]["annotations"]["nodeward.io/launched-with"];
    let expect = json!({
        "fields": {"NodeClaim/adopted-00013": {"/metadata/annotations/nodeward.io~1launched-with": launch}},
        "rollouts": {"adopted": {"phase": "Idle", "drifted": 0}},
    });
    after_takeover("manage", &json!([{"at": "5m", "expect": expect}]));
}

#[test]
fn a_hash_basis_keeps_its_date_and_its_unknown_fields_when_it_is_rewritten() {
    let mut basis = with_unknown_fields(annotation(&object("nodeclasses", "guarded"), "hash-basis"));
    let metadata = json!({"generation": 2, "annotations": {"nodeward.io/hash-basis": basis.to_string()}});
    let unhashed_edit = json!({"amiSelectorTerms": [{"id": "ami-00000000000000006"}]});
    basis["generation"] = json!(2);
    let rewritten = json!({"/metadata/annotations/nodeward.io~1hash-basis": basis.to_string()});
    let steps = json!([
        {"at": "1m", "patch": {"EC2NodeClass/guarded": {"metadata": metadata, "spec": unhashed_edit}}},
        {"at": "2m", "expect": {"fields": {"EC2NodeClass/guarded": rewritten}}},
    ]);
    after_takeover("manage", &steps);
}
