//! Pools that cannot be judged: those of the older APIs.

use serde_json::Value;

use crate::{
    hash::{diff, diff::FieldChange, duration},
    model::Pool,
};

/// The keys of a NodePool's or Provisioner's spec that no node is made from.
const NOT_TEMPLATE: [&str; 7] =
    ["disruption", "limits", "replicas", "weight", "consolidation", "ttlSecondsAfterEmpty", "ttlSecondsUntilExpired"];
const DURATIONS: [&str; 2] = ["expireAfter", "terminationGracePeriod"];

/// The changes to the template, and why they leave the answer incomplete.
pub fn compare(live: &Pool, new: &Pool) -> (Vec<FieldChange>, Option<String>) {
    let changes = diff::values(&template(&live.spec), &template(&new.spec));
    let why = if live.meta.api != new.meta.api {
        Some("its manifest is of another API version than the cluster's")
    } else if !changes.is_empty() {
        Some("its template changes, which may drift every node in it")
    } else {
        new.spec.get("provider").map(|_| "it has an inline provider, which nodeward does not compare")
    };
    (changes, why.map(|why| format!("{} is not evaluated: {why}", live.meta.key)))
}

fn template(spec: &Value) -> Value {
    let mut template = spec.clone();
    if let Value::Object(fields) = &mut template {
        fields.retain(|key, _| !NOT_TEMPLATE.contains(&key.as_str()));
    }
    normalize(&mut template);
    template
}

/// Karpenter rewrites the pools it stores: `720h` as `720h0m0s`, and with empty maps added.
fn normalize(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(normalize),
        Value::Object(fields) => fields.retain(|key, value| {
            normalize(value);
            if let Some(length) =
                value.as_str().filter(|_| DURATIONS.contains(&key.as_str())).and_then(duration::nanoseconds)
            {
                *value = format!("{:#}", jiff::SignedDuration::from_nanos(length)).into();
            }
            !value.as_object().is_some_and(serde_json::Map::is_empty) && !value.as_array().is_some_and(Vec::is_empty)
        }),
        _ => {}
    }
}
