//! Snapshots of format version 1. What one lacks is not known: it is neither an all-clear nor a finding.

use std::{fs, path::Path};

use serde_json::{Value, json};

use crate::{ROOT, run};

/// It has no labels, pool hashes, pods or PDBs.
const FIRST_RELEASE: &str = "tests/stored/347afa9/snapshot.json";
/// It has those in tables beside the objects.
const WITH_TABLES: &str = "config/snapshot.json";
const TOO_OLD: &str = "the older nodeward that took this snapshot";

/// The exit code and the report of a command, on a snapshot with an edit.
fn report(command: &str, snapshot: &str, edit: impl FnOnce(&mut Value)) -> (i32, Value) {
    let mut snapshot = serde_json::from_slice(&fs::read(Path::new(ROOT).join(snapshot)).unwrap()).unwrap();
    edit(&mut snapshot);
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, snapshot.to_string()).unwrap();
    let ran = run(&format!("{command} -o json --snapshot {}", file.path().display()));
    (ran.code, serde_json::from_str(&ran.stdout).expect(&ran.stderr))
}

fn object<'a>(snapshot: &'a mut Value, kind: &str, name: &str) -> &'a mut Value {
    let objects = snapshot["objects"].as_array_mut().unwrap();
    objects.iter_mut().find(|object| object["kind"] == kind && object["metadata"]["name"] == name).unwrap()
}

#[test]
fn labels_that_were_not_saved_neither_select_nor_fail_a_requirement() {
    for command in [
        "plan -f /dev/null --prune -l team=ml",
        "plan -f /dev/null --prune -l !team",
        "plan -f config/edits/x86-only.yaml",
    ] {
        let (code, plan) = report(command, FIRST_RELEASE, |_| {});
        assert_eq!((code, &plan["summary"]["deleted"], &plan["summary"]["newlyDrifted"]), (3, &json!(0), &json!(0)));
        assert!(plan["incomplete"].to_string().contains(TOO_OLD), "{plan}");
    }
    let (code, explained) = report("explain", FIRST_RELEASE, |_| {});
    assert_eq!((code, &explained["summary"]["current"]), (3, &json!(0)));
}

#[test]
fn a_group_is_not_called_foreign_if_an_edit_may_have_taken_it_out() {
    // The class of the node that has the group is at its second generation.
    let (code, audit) = report("audit", FIRST_RELEASE, |_| {});
    assert_eq!((code, &audit["notRun"][0]["id"]), (3, &json!("foreign-security-group")));
    assert!(audit["notRun"].to_string().contains(TOO_OLD) && !audit["findings"].to_string().contains("foreign"));

    let unedited = |snapshot: &mut Value| {
        let class = object(snapshot, "EC2NodeClass", "gpu");
        class["metadata"]["generation"] = 1.into();
        for condition in class["status"]["conditions"].as_array_mut().unwrap() {
            condition["observedGeneration"] = 1.into();
        }
    };
    let (code, audit) = report("audit", FIRST_RELEASE, unedited);
    assert_eq!((code, &audit["findings"][0]["id"]), (2, &json!("foreign-security-group")));
}

#[test]
fn an_audit_that_lacks_an_answer_asks_for_a_new_snapshot() {
    let (_, audit) = report("audit", WITH_TABLES, |snapshot| snapshot["answers"] = json!([]));
    assert!(audit.to_string().contains("is not in the snapshot; take a new one"), "{audit}");
}

#[test]
fn the_tables_are_merged_into_the_objects() {
    let (_, explained) = report("explain batch-1", WITH_TABLES, |snapshot| {
        object(snapshot, "NodeClaim", "batch-1")["metadata"]["deletionTimestamp"] = "2027-01-01T00:00:00Z".into();
        let details = &mut snapshot["details"]["NodeClaim/batch-1"];
        details["terminationGracePeriod"] = "1h".into();
        details["terminationDeadline"] = "2027-01-01T00:10:00Z".into();
        details["poolHash"] = "1".into();
    });
    let claim = &explained["claims"][0];
    assert_eq!((&claim["terminationGracePeriod"], &claim["poolCauses"][0]["old"]), (&json!("1h"), &json!("1")));
    assert_eq!(explained["draining"][0]["deadline"], "2027-01-01T00:10:00Z");

    let unready = |snapshot: &mut Value| snapshot["details"]["NodePool/web"]["notReady"] = "Broken".into();
    let (_, plan) = report("plan -f config/edits/x86-only.yaml", WITH_TABLES, unready);
    assert!(plan["pools"].to_string().contains("the pool is not ready (Broken)"), "{plan}");
}
