//! What release b73a497 wrote. The files in `tests/stored/b73a497` came from it: never edit them.
//!
//! `tests/e2e/test_upgrade.py` has the tests of these files that need an API server.

mod decisions;
mod formats;
mod reports;

use std::fs;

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
