//! The fields in which two specs differ, and which of them change the hash.
//!
//! No list of "fields that drift" is kept here. Each change is tested by hashing it.

use std::{collections::BTreeSet, fmt};

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::{HashError, HashVersion, Spec, family, hash, pool_hash};

/// From v3 these two count only through the image family, which they decide together.
const FAMILY_KEYS: [&str; 2] = ["amiFamily", "amiSelectorTerms"];

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct FieldChange {
    /// Such as `spec.blockDeviceMappings[0].ebs.volumeSize`.
    pub path: String,
    /// `None` when the field is absent.
    pub old: Option<Value>,
    pub new: Option<Value>,
    pub changes_hash: bool,
}

impl FieldChange {
    /// The key directly under `spec`.
    pub fn top_key(&self) -> &str {
        self.path.split(['.', '[']).nth(1).unwrap_or_default()
    }
}

impl fmt::Display for FieldChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = |value: &Option<Value>| match value {
            None => "(unset)".to_owned(),
            Some(Value::String(text)) if !text.is_empty() && text.trim() == text => text.clone(),
            Some(value) => value.to_string(),
        };
        write!(f, "{}: {} -> {}", self.path, shown(&self.old), shown(&self.new))
    }
}

/// Every change from `old` to `new`. None is marked unless the two hashes differ.
pub fn specs(old: &Spec, new: &Spec, version: HashVersion) -> Result<Vec<FieldChange>, HashError> {
    // The CA bundle is the same on both sides, so any will do.
    let old_hash = hash(old, version, "")?;
    let hashes_differ = old_hash != hash(new, version, "")?;
    let hash_of = |spec| hash(&Spec::new(spec), version, "");
    let (old, new) = (old.as_value(), new.as_value());

    let mut walk = Walk::new(Some(Hasher::Class(version)));
    for key in keys(Some(old), Some(new)) {
        let mut edited = old.clone();
        for key in if FAMILY_KEYS.contains(&key) { FAMILY_KEYS.to_vec() } else { vec![key] } {
            edited[key] = new[key].clone();
        }
        edited.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
        let counts = hashes_differ && hash_of(edited) != Ok(old_hash);
        walk.visit(Step::Key(key), present(old.get(key)), present(new.get(key)), counts);
    }
    Ok(walk.changes)
}

/// Every change between two specs of a v1 NodePool.
pub fn pools(old: &Value, new: &Value) -> Result<Vec<FieldChange>, HashError> {
    let hashes_differ = pool_hash(old)? != pool_hash(new)?;
    let mut walk = Walk::new(Some(Hasher::Pool));
    for key in keys(Some(old), Some(new)) {
        walk.visit(Step::Key(key), present(old.get(key)), present(new.get(key)), hashes_differ && key == "template");
    }
    Ok(walk.changes)
}

/// The changes that have given a class another hash, or why they cannot be named.
pub(crate) fn behind_class_hash(old: &Spec, new: &Spec, version: HashVersion) -> Result<Vec<FieldChange>, String> {
    let mut changes = specs(old, new, version).map_err(|error| error.to_string())?;
    changes.retain(|change| change.changes_hash);
    // Specs with other image selectors share a hash, and only one of them is stored. The hash shows only the family.
    let is_of_family = |change: &FieldChange| FAMILY_KEYS.contains(&change.top_key());
    if let Some(index) = changes.iter().position(is_of_family).filter(|_| version >= HashVersion::V3) {
        let [old, new] = [old, new].map(|spec| family(spec.as_value()).ok().map(Value::from));
        changes.retain(|change| !is_of_family(change));
        changes.insert(index, FieldChange { path: "spec.amiFamily".to_owned(), old, new, changes_hash: true });
    }
    if changes.is_empty() {
        return Err("no hashed field differs, so the cluster's CA bundle or the hash version has changed".to_owned());
    }
    Ok(changes)
}

/// The changes that have given a pool another hash, or why they cannot be named.
pub(crate) fn behind_pool_hash(old: &Value, new: &Value) -> Result<Vec<FieldChange>, String> {
    let mut changes = pools(old, new).map_err(|error| error.to_string())?;
    changes.retain(|change| change.changes_hash);
    Ok(changes)
}

/// Every change between two specs that have no hash of ours, such as two Provisioners'.
pub fn values(old: &Value, new: &Value) -> Vec<FieldChange> {
    let mut walk = Walk::new(None);
    walk.visit_children(Some(old), Some(new), false);
    walk.changes
}

#[derive(Clone, Copy, PartialEq)]
enum Step<'a> {
    Key(&'a str),
    Index(usize),
}

#[derive(Clone, Copy)]
enum Hasher {
    Class(HashVersion),
    Pool,
}

struct Walk<'a> {
    hasher: Option<Hasher>,
    steps: Vec<Step<'a>>,
    changes: Vec<FieldChange>,
}

impl<'a> Walk<'a> {
    fn new(hasher: Option<Hasher>) -> Self {
        Self { hasher, steps: Vec::new(), changes: Vec::new() }
    }

    /// `parent_counts` is whether the enclosing change alters the hash. If not, no part of it does.
    fn visit(&mut self, step: Step<'a>, old: Option<&'a Value>, new: Option<&'a Value>, parent_counts: bool) {
        if old == new {
            return;
        }
        self.steps.push(step);
        let counts = parent_counts && (self.steps.len() == 1 || self.hash_alone(old) != self.hash_alone(new));
        let first = self.changes.len();
        // userData is hidden at any depth, because a wrong indentation can put it under `tags`.
        if step == Step::Key("userData") {
            let new_text = if old.is_some() { "(hidden, changed)" } else { "(hidden)" };
            self.record(old.map(|_| "(hidden)".into()), new.map(|_| new_text.into()), counts);
        } else {
            self.visit_children(old, new, counts);
        }

        let parts = &mut self.changes[first..];
        if parts.is_empty() {
            self.record(old.map(hidden), new.map(hidden), counts);
        } else if counts && parts.iter().all(|part| !part.changes_hash) {
            // No part changes the hash alone, so it is the parent's presence or order. Mark all the parts.
            for part in parts {
                part.changes_hash = true;
            }
        }
        self.steps.pop();
    }

    fn visit_children(&mut self, old: Option<&'a Value>, new: Option<&'a Value>, counts: bool) {
        match (old, new) {
            (None | Some(Value::Object(_)), None | Some(Value::Object(_))) => {
                for key in keys(old, new) {
                    let child = |parent: Option<&'a Value>| present(parent?.get(key));
                    self.visit(Step::Key(key), child(old), child(new), counts);
                }
            }
            (None | Some(Value::Array(_)), None | Some(Value::Array(_))) => {
                for (index, old, new) in unmatched_items(items(old), items(new)) {
                    self.visit(Step::Index(index), old, new, counts);
                }
            }
            _ => {}
        }
    }

    /// The hash of a spec that holds nothing but `value`, at the current path.
    fn hash_alone(&self, value: Option<&Value>) -> Option<u64> {
        let wrap = |inner: Option<Value>, step: &Step<'_>| match step {
            Step::Key(key) => Some(Map::from_iter(inner.map(|inner| ((*key).to_owned(), inner))).into()),
            Step::Index(_) => Some(json!(Vec::from_iter(inner))),
        };
        let spec = self.steps.iter().rev().fold(value.cloned(), wrap)?;
        match self.hasher? {
            Hasher::Class(version) => hash(&Spec::new(spec), version, "").ok(),
            Hasher::Pool => pool_hash(&spec).ok(),
        }
    }

    fn record(&mut self, old: Option<Value>, new: Option<Value>, changes_hash: bool) {
        let path = self.steps.iter().fold("spec".to_owned(), |path, step| match step {
            Step::Key(key) => format!("{path}.{key}"),
            Step::Index(index) => format!("{path}[{index}]"),
        });
        self.changes.push(FieldChange { path, old, new, changes_hash });
    }
}

/// The value without any userData inside it.
fn hidden(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(hidden).collect(),
        Value::Object(fields) => {
            let shown = |key: &str, value| if key == "userData" { "(hidden)".into() } else { hidden(value) };
            fields.iter().map(|(key, value)| (key.clone(), shown(key, value))).collect()
        }
        _ => value.clone(),
    }
}

fn present(value: Option<&Value>) -> Option<&Value> {
    value.filter(|value| !value.is_null())
}

fn keys<'a>(old: Option<&'a Value>, new: Option<&'a Value>) -> BTreeSet<&'a str> {
    let objects = old.into_iter().chain(new).filter_map(Value::as_object);
    objects.flat_map(Map::keys).map(String::as_str).collect()
}

fn items(list: Option<&Value>) -> &[Value] {
    list.and_then(Value::as_array).map_or(&[], Vec::as_slice)
}

/// Pairs off, in order, the items that are in one list only, so that an insertion is one change.
/// The index is the new list's, unless the item was removed.
fn unmatched_items<'a>(old: &'a [Value], new: &'a [Value]) -> Vec<(usize, Option<&'a Value>, Option<&'a Value>)> {
    let mut gone: Vec<(usize, &Value)> = old.iter().enumerate().collect();
    let mut added = Vec::new();
    for (index, item) in new.iter().enumerate() {
        match gone.iter().position(|(_, old)| *old == item) {
            Some(position) => drop(gone.remove(position)),
            None => added.push((index, item)),
        }
    }
    let mut gone = gone.into_iter();
    let mut pairs: Vec<_> =
        added.into_iter().map(|(index, new)| (index, gone.next().map(|(_, old)| old), Some(new))).collect();
    pairs.extend(gone.map(|(index, old)| (index, Some(old), None)));
    pairs
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, sample::select};

    use super::*;
    use crate::hash::{
        HashVersion::{Template, V1, V3, V4, V5, V6},
        samples,
    };

    /// A `!` marks a change to the hash.
    fn lines(old: Value, new: Value, version: HashVersion) -> String {
        let changes = specs(&Spec::new(old), &Spec::new(new), version).unwrap();
        let line = |change: &FieldChange| format!("{}{change}", if change.changes_hash { "!" } else { "" });
        changes.iter().map(line).collect::<Vec<_>>().join("\n")
    }

    #[test]
    fn each_change_says_whether_it_counts() {
        let volumes = |sizes: &[&str]| json!({"blockDeviceMappings": sizes.iter().map(|size| json!({"ebs": {"volumeSize": size}})).collect::<Value>()});
        let size = "spec.blockDeviceMappings[0].ebs.volumeSize";
        for (old, new, version, expected) in [
            (json!({"tags": {"Name": "a"}}), json!({"tags": {"Name": "b"}}), V5, "!spec.tags.Name: a -> b".to_owned()),
            (json!({}), json!({"tags": {}}), V5, "!spec.tags: (unset) -> {}".to_owned()),
            (json!({}), json!({"kubelet": {"maxPods": 5}}), V3, "spec.kubelet.maxPods: (unset) -> 5".to_owned()),
            (
                json!({"userData": "a"}),
                json!({"userData": "b"}),
                V5,
                "!spec.userData: (hidden) -> (hidden, changed)".to_owned(),
            ),
            (
                json!({"tags": {}}),
                json!({"tags": {}, "launchTemplate": "a"}),
                Template,
                "!spec.launchTemplate: (unset) -> a".to_owned(),
            ),
            (volumes(&["1024Gi"]), volumes(&["1Ti"]), V5, format!("{size}: 1024Gi -> 1Ti")),
            (volumes(&["1Gi"]), volumes(&["2Gi"]), V1, format!("{size}: 1Gi -> 2Gi")),
            (volumes(&["1Gi"]), volumes(&["2Gi", "1Gi"]), V5, format!("!{size}: (unset) -> 2Gi")),
        ] {
            assert_eq!(lines(old, new, version), expected);
        }
    }

    #[test]
    fn misplaced_user_data_is_hidden_too() {
        for old in [json!({}), json!({"tags": "not a map"})] {
            let changes = values(&old, &json!({"tags": {"userData": "hunter2"}}));
            assert!(changes.len() == 1 && !changes[0].to_string().contains("hunter2"), "{changes:?}");
        }
    }

    #[test]
    fn a_harmless_change_is_not_blamed_beside_a_harmful_one() {
        let old = json!({"role": "a", "amiSelectorTerms": [{"alias": "al2023@v1"}]});
        let new = json!({"role": "b", "amiSelectorTerms": [{"id": "ami-1"}], "amiFamily": "AL2023"});
        let blamed: Vec<_> =
            lines(old, new, V5).lines().filter(|line| line.starts_with('!')).map(str::to_owned).collect();
        assert_eq!(blamed, ["!spec.role: a -> b"]);
    }

    proptest! {
        #![proptest_config(samples::config())]

        #[test]
        fn a_change_is_marked_exactly_when_the_hashes_differ(
            old in samples::spec(),
            other in samples::spec(),
            keys in select(vec![["tags", "role"], ["kubelet", "userData"], ["blockDeviceMappings", "subnetSelectorTerms"], FAMILY_KEYS]),
            version in select(&[V3, V4, V5, V6][..]),
        ) {
            let mut new = old.clone();
            for key in keys {
                new[key] = other[key].clone();
            }
            new.as_object_mut().unwrap().retain(|_, value| !value.is_null());
            let (old, new) = (Spec::new(old), Spec::new(new));
            let changes = specs(&old, &new, version).unwrap();

            prop_assert_eq!(changes.is_empty(), old == new);
            prop_assert_eq!(changes.iter().any(|change| change.changes_hash), hash(&old, version, "") != hash(&new, version, ""));
            prop_assert!(changes.iter().all(|change| change.old != change.new && keys.contains(&change.top_key())));
        }

        #[test]
        fn undoing_the_marked_fields_restores_the_hash(old in samples::spec(), new in samples::spec()) {
            let mut undone = new.clone();
            for change in specs(&Spec::new(old.clone()), &Spec::new(new), V5).unwrap() {
                let key = [change.top_key()];
                let keys = if FAMILY_KEYS.contains(&key[0]) { &FAMILY_KEYS[..] } else { &key };
                for key in keys.iter().filter(|_| change.changes_hash) {
                    undone[key] = old[key].clone();
                }
            }
            prop_assert_eq!(hash(&Spec::new(undone), V5, ""), hash(&Spec::new(old), V5, ""));
        }
    }
}
