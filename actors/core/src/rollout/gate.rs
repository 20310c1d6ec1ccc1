//! What the webhooks do to a write. Each takes the stored object and the one proposed, and changes the latter.

use serde_json::Value;

use crate::api::RELEASE_ANNOTATION;

const CONDITIONS: &str = "/status/conditions";

/// Turns a claim's `Drifted` from True to Unknown, unless the claim is released or on its way out.
///
/// The condition keeps its time and its place in the list. Karpenter writes it again at every reconcile, and each of
/// those writes then changes nothing, so it wakes nobody.
pub fn hold_drift(old: &Value, new: &mut Value) {
    // A write to status cannot change metadata, so read that from the stored object.
    let metadata = &old["metadata"];
    if metadata["annotations"].get(RELEASE_ANNOTATION).is_some() || !metadata["deletionTimestamp"].is_null() {
        return;
    }
    let Some(conditions) = new.pointer_mut(CONDITIONS).and_then(Value::as_array_mut) else { return };
    let is_drift = |condition: &Value| condition["type"] == "Drifted";
    let Some(mark) = conditions.iter_mut().find(|found| is_drift(found) && found["status"] == "True") else { return };
    mark["status"] = "Unknown".into();

    let stored = old.pointer(CONDITIONS).and_then(Value::as_array).map_or(&[][..], Vec::as_slice);
    let Some(earlier) = stored.iter().find(|found| is_drift(found)) else { return };
    if let Some(since) = earlier.get("lastTransitionTime") {
        mark["lastTransitionTime"] = since.clone();
    }
    let index = |condition: &Value| stored.iter().position(|found| found["type"] == condition["type"]);
    conditions.sort_by_key(|condition| index(condition).unwrap_or(usize::MAX));
}

/// Freezes the counters in the status of a pool or class, since each write to one makes Karpenter patch all its held
/// claims. They are found by their shape, so that those of a later Karpenter stand still too, and agree with the rest.
pub fn keep_counters(old: &Value, new: &mut Value) {
    // A static pool's scale subresource reads them.
    if !old["spec"]["replicas"].is_null() {
        return;
    }
    let Some(status) = new.get_mut("status").and_then(Value::as_object_mut) else { return };
    for (name, kept) in old["status"].as_object().into_iter().flatten() {
        let proposed = status.get(name).unwrap_or(&Value::Null);
        if name == "resources" || is_counter(name, kept, proposed) {
            status.insert(name.clone(), kept.clone());
        }
    }
}

/// A number, or a map of them. A generation is none, and the counts beside one that changes are about another spec.
fn is_counter(name: &str, old: &Value, new: &Value) -> bool {
    match old {
        Value::Number(_) => !name.ends_with("Generation") || old == new,
        Value::Object(fields) => fields.iter().all(|(name, old)| is_counter(name, old, &new[name])),
        _ => false,
    }
}

/// Keeps the order of a class's subnets while they are the same ones. Karpenter sorts them by free addresses, so
/// every launch would otherwise be a write to the class.
pub fn keep_subnet_order(old: &Value, new: &mut Value) {
    let Some(stored) = old["status"]["subnets"].as_array() else { return };
    let Some(subnets) = new.pointer_mut("/status/subnets").and_then(Value::as_array_mut) else { return };
    if subnets.len() == stored.len() && stored.iter().all(|subnet| subnets.contains(subnet)) {
        subnets.clone_from(stored);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn condition(name: &str, status: &str, since: &str) -> Value {
        json!({"type": name, "status": status, "reason": "Why", "lastTransitionTime": since})
    }

    fn claim(conditions: &[Value]) -> Value {
        json!({"metadata": {}, "status": {"conditions": conditions}})
    }

    fn after(rule: fn(&Value, &mut Value), old: &Value, mut new: Value) -> Value {
        rule(old, &mut new);
        new
    }

    #[test]
    fn a_first_mark_is_held_with_its_reason_and_time() {
        let marked = claim(&[condition("Drifted", "True", "1")]);
        assert_eq!(after(hold_drift, &claim(&[]), marked), claim(&[condition("Drifted", "Unknown", "1")]));
    }

    #[test]
    fn a_repeated_mark_changes_nothing() {
        let (ready, launched) = (condition("Ready", "True", "2"), condition("Launched", "True", "0"));
        let stored = claim(&[launched.clone(), condition("Drifted", "Unknown", "1"), ready.clone()]);
        assert_eq!(after(hold_drift, &stored, claim(&[ready, launched, condition("Drifted", "True", "9")])), stored);
    }

    #[test]
    fn only_the_stored_claim_can_show_a_release_or_a_deletion() {
        for metadata in [json!({"annotations": {RELEASE_ANNOTATION: "t"}}), json!({"deletionTimestamp": "1"})] {
            let mut marked = claim(&[condition("Drifted", "True", "1")]);
            marked["metadata"] = metadata;
            assert_eq!(after(hold_drift, &marked, marked.clone()), marked);
            assert_eq!(after(hold_drift, &claim(&[]), marked)["status"]["conditions"][0]["status"], "Unknown");
        }
    }

    #[test]
    fn a_mark_can_be_cleared_and_odd_shapes_pass() {
        let held = claim(&[condition("Drifted", "Unknown", "1")]);
        for new in [claim(&[]), claim(&[json!(7)]), json!({"status": []}), json!("text"), Value::Null] {
            for rule in [hold_drift, keep_counters, keep_subnet_order] {
                assert_eq!(after(rule, &held, new.clone()), new);
                assert_eq!(after(rule, &new, held.clone()), held);
            }
        }
    }

    #[test]
    fn counters_are_kept_but_not_conditions_nor_in_a_static_pool() {
        let pool =
            |nodes, ready| json!({"status": {"nodes": nodes, "resources": {"cpu": nodes}, "conditions": [ready]}});
        let mut old = pool(1, "no");
        assert_eq!(after(keep_counters, &old, pool(2, "yes")), pool(1, "yes"));
        old["spec"] = json!({"replicas": 2});
        assert_eq!(after(keep_counters, &old, pool(2, "yes")), pool(2, "yes"));
    }

    #[test]
    fn counters_that_we_do_not_know_are_kept_too_unless_their_generation_changes() {
        let status = |count: u32, generation: u32| {
            let rollout = json!({"upToDate": count, "observedGeneration": generation});
            json!({"status": {"drifted": count, "rollout": rollout, "nodeClassObservedGeneration": generation}})
        };
        assert_eq!(after(keep_counters, &status(1, 1), status(2, 1)), status(1, 1));
        let mut edited = status(2, 2);
        edited["status"]["drifted"] = 1.into();
        assert_eq!(after(keep_counters, &status(1, 1), status(2, 2)), edited);
    }

    #[test]
    fn subnets_keep_their_order_until_one_changes() {
        let class = |ids: &[&str]| json!({"status": {"subnets": ids}});
        assert_eq!(after(keep_subnet_order, &class(&["a", "b"]), class(&["b", "a"])), class(&["a", "b"]));
        for changed in [&["b", "c"][..], &["b"], &["b", "a", "c"]] {
            assert_eq!(after(keep_subnet_order, &class(&["a", "b"]), class(changed)), class(changed));
        }
    }
}
