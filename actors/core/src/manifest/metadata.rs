//! An object's `metadata`.

use serde_json::{Value, json};

use super::{admission, admission::metadata::METADATA, convert::Converter, node::Node, typed};
use crate::{
    hash::schema::Type,
    model::{HashVersion, Kind},
};

#[rustfmt::skip]
const KEYS: &[&str] = &[
    "name", "labels", "annotations", "namespace", "generateName", "finalizers", "ownerReferences", "managedFields", "uid",
    "resourceVersion", "generation", "selfLink", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds",
];

/// The name, the labels, and the annotations in which `kubectl get` output tells the hash version.
pub fn read(object: &Node, kind: impl std::fmt::Display, converter: &mut Converter) -> Option<Value> {
    let metadata = object.get("metadata");
    let entries = metadata.map(|metadata| converter.known_entries(metadata, "metadata", KEYS)).unwrap_or_default();
    let given = |key: &str| entries.iter().find(|entry| entry.key == key && !entry.value.is_null());
    let Some(name) = given("name") else {
        converter.refuse(metadata.unwrap_or(object).line, format!("this {kind} has no metadata.name"));
        return None;
    };
    converter.note_line("metadata.name", name.line);
    let text = converter.string(&name.value, "metadata.name", name.line)?;
    converter.refuse_placeholder(text, "metadata.name", name.line);

    let mut kept = json!({"name": text, "labels": {}, "annotations": {}});
    for entry in ["labels", "annotations"].into_iter().filter_map(given) {
        let path = format!("metadata.{}", entry.key);
        kept[&entry.key] = typed::convert(entry, Type::Map(&Type::Str), &path, HashVersion::V6, converter);
    }
    if converter.problems.is_empty() {
        admission::check(METADATA, &kept, "metadata", converter);
    }
    // Other annotations may hold a copy of userData.
    if let Some(annotations) = kept["annotations"].as_object_mut() {
        annotations.retain(|key, _| key.starts_with(Kind::EC2NodeClass.group()));
    }
    Some(kept)
}
