//! Reads a NodeRollout.

use serde_json::json;

use super::{convert::Converter, metadata, node::Node};
use crate::{
    api::{API_VERSION, GROUP, KIND, NodeRollout},
    rollout::policy_of,
};

const SPEC_KEYS: &[&str] = &["pools", "approval", "steps", "halt", "images", "ignore", "edits"];
const INNER_KEYS: [(&str, &[&str]); 5] = [
    ("approval", &["above"]),
    ("halt", &["initializeWithin", "badNodes"]),
    ("images", &["classes", "minimumAge", "deny"]),
    ("ignore", &["fields", "securityGroups"]),
    ("edits", &["denyAbove"]),
];

/// A near miss counts, since passing over a misspelt one would show its pools as they are not going to be.
pub fn is_meant(object: &Node) -> bool {
    let group = object.text_at("apiVersion").and_then(|version| version.split('/').next());
    group == Some(GROUP) || (object.text_at("kind") == Some(KIND) && group.is_none_or(|group| !group.contains('.')))
}

/// With its labels.
pub fn read(object: &Node, converter: &mut Converter) -> Option<(NodeRollout, serde_json::Value)> {
    if (object.text_at("apiVersion"), object.text_at("kind")) != (Some(API_VERSION), Some(KIND)) {
        converter.refuse(object.line, format!("the only object of nodeward's is the kind {KIND} of {API_VERSION}"));
        return None;
    }
    converter.known_entries(object, "", &["apiVersion", "kind", "metadata", "spec", "status"]);
    let mut metadata = metadata::read(object, KIND, converter)?;
    let Some(spec) = object.get("spec").filter(|spec| spec.is_map()) else {
        converter.refuse(object.line, format!("this {KIND} has no spec"));
        return None;
    };
    converter.known_entries(spec, "spec", SPEC_KEYS);
    for (key, known) in INNER_KEYS {
        spec.get(key).map(|inner| converter.known_entries(inner, &format!("spec.{key}"), known));
    }
    if !converter.problems.is_empty() {
        return None;
    }

    let mut written = converter.free_form(spec, "spec");
    drop_nulls(&mut written);
    let rollout: NodeRollout =
        serde_json::from_value(json!({"metadata": {"name": metadata["name"]}, "spec": written})).ok()?;
    let listed = rollout.spec["pools"].as_array().map_or(0, Vec::len);
    if listed == 0 || listed != rollout.pools().len() {
        let line = spec.entry("pools").map_or(spec.line, |pools| pools.line);
        converter.refuse(line, "spec.pools must be a list of names, each given once".to_owned());
    }
    if let Err(why) = policy_of(&rollout) {
        let key = why.split(['.', '[', ':']).nth(1).unwrap_or_default();
        converter.refuse(spec.entry(key).map_or(spec.line, |entry| entry.line), why);
    }
    converter.problems.is_empty().then(|| (rollout, metadata["labels"].take()))
}

/// As the API server does with a key that has nothing after it.
fn drop_nulls(value: &mut serde_json::Value) {
    if let Some(fields) = value.as_object_mut() {
        fields.retain(|_, field| !field.is_null());
        fields.values_mut().for_each(drop_nulls);
    }
}
