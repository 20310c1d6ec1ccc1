//! What release b73a497 wrote. The files in `tests/stored/b73a497` came from it: never edit them.
//!
//! `tests/e2e/test_upgrade.py` has the tests of these files that need an API server.

#![cfg(test)]

mod decisions;
mod formats;
mod reports;

use std::{
    fs,
    path::Path,
    process::{Command, Output},
};

use serde_json::Value;

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stored/b73a497");

fn text(name: &str) -> String {
    fs::read_to_string(format!("{FOLDER}/{name}")).unwrap()
}

fn stored(name: &str) -> Value {
    serde_json::from_str(&text(name)).unwrap()
}

/// The items of a list in `cluster/`.
fn list(name: &str) -> Vec<Value> {
    serde_json::from_str(&text(&format!("cluster/{name}.json"))).unwrap()
}

fn object(list_name: &str, name: &str) -> Value {
    list(list_name).into_iter().find(|item| item["metadata"]["name"] == name).unwrap()
}

/// The JSON in one of our annotations.
fn annotation(object: &Value, name: &str) -> Value {
    parsed(&object["metadata"]["annotations"][format!("nodeward.io/{name}")])
}

fn ledger() -> Value {
    parsed(&stored("cluster/ledger.json")["data"]["ledger.json"])
}

fn parsed(text: &Value) -> Value {
    serde_json::from_str(text.as_str().unwrap()).unwrap()
}

/// The JSON pointer of every value in `value`, itself included.
fn pointers(value: &Value) -> Vec<String> {
    let children: Vec<(String, &Value)> = match value {
        Value::Object(fields) => fields.iter().map(|(key, child)| (key.clone(), child)).collect(),
        Value::Array(items) => items.iter().enumerate().map(|(index, child)| (index.to_string(), child)).collect(),
        _ => Vec::new(),
    };
    let mut all = vec![String::new()];
    for (key, child) in children {
        all.extend(pointers(child).into_iter().map(|rest| format!("/{key}{rest}")));
    }
    all
}

/// Adds a field that this release does not know to every record, at every level.
fn with_unknown_fields(mut value: Value) -> Value {
    // The keys of these are names, not fields.
    const MAPS: [&str; 5] = ["/pools", "/classes", "/releases", "/variants", "/atRest"];
    for pointer in pointers(&value).iter().filter(|pointer| !MAPS.iter().any(|map| pointer.ends_with(map))) {
        if let Some(Value::Object(record)) = value.pointer_mut(pointer) {
            record.insert("fromALaterRelease".to_owned(), serde_json::json!({"at": [pointer]}));
        }
    }
    value
}

/// Runs the binary with no cluster and no AWS account.
fn nodeward(folder: impl AsRef<Path>, args: &str) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_nodeward"));
    command.args(args.split(' ')).current_dir(folder).env_clear().envs([
        ("KUBECONFIG", "/dev/null"),
        ("AWS_ENDPOINT_URL", "http://127.0.0.1:9"),
        ("AWS_EC2_METADATA_DISABLED", "true"),
        ("AWS_ACCESS_KEY_ID", "none"),
        ("AWS_SECRET_ACCESS_KEY", "none"),
    ]);
    command.output().unwrap()
}

/// The order of resources means nothing.
fn by_id(items: &[Value]) -> Vec<&Value> {
    let mut items = Vec::from_iter(items);
    items.sort_by_key(|item| item["id"].as_str().or(item["name"].as_str()));
    items
}

/// Everything in `old` is in `new`, which may have more fields, and more `notes`.
#[track_caller]
fn assert_kept(old: &Value, new: &Value, path: &str) {
    match (old, new) {
        (Value::Object(old), _) => {
            for (key, old) in old {
                assert!(new.get(key).is_some(), "{path}/{key} is missing");
                assert_kept(old, &new[key], &format!("{path}/{key}"));
            }
        }
        (Value::Array(old), Value::Array(new)) if path.ends_with("/notes") => {
            assert!(old.iter().all(|note| new.contains(note)), "{path}");
        }
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
            by_id(old).into_iter().zip(by_id(new)).for_each(|(old, new)| assert_kept(old, new, path));
        }
        _ => assert_eq!(old, new, "{path}"),
    }
}
