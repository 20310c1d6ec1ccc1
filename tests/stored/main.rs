//! What earlier releases stored still loads, and means the same. Each folder here was written by one release.

#![cfg(test)]

mod release_347afa9;
mod release_b73a497;

use std::{
    path::Path,
    process::{Command, Output},
};

use serde_json::Value;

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
