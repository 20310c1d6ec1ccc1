//! Whether a node differs from its pool and class in more than a NodeRollout ignores, by the specs that it came from.

use std::collections::BTreeMap;

use nodeward_core::{
    hash::pool_hash,
    model::{Class, Key, Object, Pool, listed},
};
use serde_json::Value;

use crate::{fleet::Node, world::WorldState};

/// Each value under `path` that is no map and is not ignored, by its own path.
pub fn leaves(path: &str, value: &Value, ignored: &[String]) -> BTreeMap<String, Value> {
    match value {
        _ if ignored.iter().any(|field| field == path) => BTreeMap::new(),
        Value::Object(fields) => {
            fields.iter().flat_map(|(key, inner)| leaves(&format!("{path}.{key}"), inner, ignored)).collect()
        }
        _ => BTreeMap::from([(path.to_owned(), value.clone())]),
    }
}

/// Selectors and requirements drift a node by what they select, and not by a hash.
pub fn is_hashed(path: &str) -> bool {
    !path.ends_with("SelectorTerms") && !path.ends_with(".requirements")
}

fn differences(path: &str, old: &Value, new: &Value, ignored: &[String]) -> Vec<String> {
    let (old, new) = (leaves(path, old, ignored), leaves(path, new, ignored));
    let gone = old.keys().filter(|path| !new.contains_key(*path));
    new.keys()
        .filter(|path| old.get(*path) != new.get(*path))
        .chain(gone)
        .filter(|path| is_hashed(path))
        .cloned()
        .collect()
}

fn owners<'a>(state: &'a WorldState, node: &Node) -> Option<(&'a Pool, &'a Class)> {
    let pool = state.pool(node.pool())?;
    let Object::Class(class) = state.store.get(pool.class.as_ref()?)? else { return None };
    Some((pool, class))
}

/// A claim that is given a current hash must differ in nothing else. Any other hash leaves it drifted.
pub fn check_adoption(state: &WorldState, key: &Key, patched: &Value, ignored: &[String]) -> Option<String> {
    let (node, stored) = (state.fleet.node(&key.name)?, state.store.json(key)?);
    let (pool, class) = owners(state, node)?;
    let becomes = |annotation: &str, current: Option<String>| {
        let [old, new] = [&stored, patched].map(|claim| claim["metadata"]["annotations"][annotation].as_str());
        old != new && new == current.as_deref()
    };
    let mut real = Vec::new();
    let class_hash = class.stamp.as_ref().filter(|_| class.is_reconciled()).map(|stamp| stamp.hash.to_string());
    if becomes("karpenter.k8s.aws/ec2nodeclass-hash", class_hash) {
        real.extend(differences("spec", &node.origin.class_spec, class.spec.as_value(), ignored));
    }
    if becomes("karpenter.sh/nodepool-hash", pool_hash(&pool.spec).ok().map(|hash| hash.to_string())) {
        real.extend(differences("spec.template", &node.origin.template, &pool.spec["template"], ignored));
    }
    (!real.is_empty()).then(|| format!("{key} was adopted, and differs in {}", listed(real)))
}
