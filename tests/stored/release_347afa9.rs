//! What release 347afa9 wrote opens whole. The files in `tests/stored/347afa9` came from it: never edit them.

use std::fs;

use nodeward_core::{
    codec,
    hash::hash,
    model::{Object, Revision},
    report::snapshot::Snapshot,
    settings::Settings,
};
use nodeward_sim::{LineKind, Scenario};
use serde_json::{Value, json};

use crate::{assert_kept, nodeward};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stored/347afa9");

fn text(name: &str) -> String {
    fs::read_to_string(format!("{FOLDER}/{name}")).unwrap()
}

fn stored(name: &str) -> Value {
    serde_json::from_str(&text(name)).unwrap()
}

#[test]
fn a_config_keeps_every_key() {
    let settings: Settings = toml::from_str(&text("config.toml")).unwrap();
    settings.check().unwrap();
    assert_kept(&toml::from_str(&text("config.toml")).unwrap(), &json!(settings), "config");
}

#[test]
fn a_snapshot_keeps_every_fact() {
    let mut old = stored("snapshot.json");
    // Version 2 lists the pods themselves. No node of this snapshot is held by one.
    assert_eq!(old["nodes"].as_object_mut().unwrap().remove("heldByPods"), Some(json!({"Ok": []})));
    old["version"] = 2.into();
    assert_kept(&old, &json!(Snapshot::parse(&text("snapshot.json")).unwrap()), "snapshot");
}

/// The snapshot has no labels, pool hashes, pods or PDBs, so what depends on those is now unknown.
#[test]
fn a_snapshot_gives_the_same_answers_as_far_as_it_has_the_facts() {
    for (command, report, code, kept) in [
        ("explain", "explain.json", 3, &["/summary/drifted", "/groups", "/disagreements"][..]),
        ("audit", "audit.json", 3, &[]),
        ("plan -f edit.yaml", "plan.json", 2, &["/summary", "/classes", "/claims", "/notes", "/incomplete"]),
    ] {
        let output = nodeward(FOLDER, &format!("{command} -o json --snapshot snapshot.json"));
        assert_eq!(output.status.code(), Some(code), "{command}");
        let (old, new): (Value, Value) = (stored(report), serde_json::from_slice(&output.stdout).unwrap());
        for part in kept {
            assert_kept(old.pointer(part).unwrap(), new.pointer(part).unwrap(), part);
        }
        for finding in old["findings"].as_array().into_iter().flatten() {
            let is_found = new["findings"].as_array().unwrap().contains(finding);
            assert!(is_found || new["notRun"][0]["id"] == finding["id"], "{finding}");
        }
    }
}

#[test]
fn a_recording_replays_to_the_same_writes_and_faults() {
    let scenario = Scenario::read(text("recording.yaml").as_bytes()).unwrap();
    let transcript = nodeward_sim::play(&scenario).unwrap().transcript;
    let writes: Vec<String> =
        transcript.iter().filter(|line| line.kind == LineKind::Effect).map(ToString::to_string).collect();
    assert_eq!(writes, text("replayed-writes.txt").lines().collect::<Vec<_>>());
    for action in ["ec2:DescribeSubnets", "iam:CreateInstanceProfile"] {
        assert!(
            transcript.iter().any(|line| line.text.ends_with(&format!("not allowed to call {action}"))),
            "{action}"
        );
    }
}

#[test]
fn a_history_revision_keeps_its_name_its_spec_and_its_hash() {
    let object = stored("history-revision.json");
    let revision: Revision = serde_json::from_value(object["data"].clone()).unwrap();
    assert_eq!((json!(revision), json!(revision.name())), (object["data"].clone(), object["metadata"]["name"].clone()));
    let recorded = Scenario::read(text("recording.yaml").as_bytes()).unwrap().config.given.cluster_ca_bundle;
    assert_eq!(
        hash(&revision.spec, revision.hash_version.parse().unwrap(), &recorded).unwrap().to_string(),
        revision.hash
    );
}

#[test]
fn a_hash_basis_keeps_every_field() {
    let object = stored("class-with-hash-basis.json");
    let Object::Class(class) = codec::decode(codec::resource_of(&object).unwrap(), &object.to_string()) else {
        panic!("the class cannot be read");
    };
    let written = object["metadata"]["annotations"]["nodeward.io/hash-basis"].as_str().unwrap();
    assert_eq!(json!(class.basis), serde_json::from_str::<Value>(written).unwrap());
}
