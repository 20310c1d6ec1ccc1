//! The claim that we create for a boot check, as Karpenter would make it from the pool's template.

use serde_json::{Map, Value, json};

use super::fit::allows;
use crate::{
    api::{CANARY_LABEL, PROTECTED_ANNOTATION},
    codec::{DO_NOT_DISRUPT_ANNOTATION, POOL_HASH_ANNOTATION, POOL_VERSION_ANNOTATION},
    model::{Claim, Kind, POOL_HASH_VERSION, labels},
    rollout::parts::KnownTarget,
};

/// With no node to go by, the cheapest instance type could be too small for the DaemonSets.
const MINIMUM_MEMORY: &str = "2Gi";
/// The labels that come from the instance. A claim must name the value of any other that its pool requires.
const FROM_THE_INSTANCE: [&str; 8] = [
    "karpenter.sh/",
    "karpenter.k8s.aws/",
    "kubernetes.io/",
    "beta.kubernetes.io/",
    "failure-domain.beta.kubernetes.io/",
    "topology.",
    labels::INSTANCE_TYPE,
    labels::WINDOWS_BUILD,
];

/// `model` is the node whose kind of machine it gets.
pub(super) fn claim_for(name: &str, target: &KnownTarget, model: Option<&Claim>, zone: Option<&str>) -> Value {
    let (pool, template) = (&target.pool, &target.pool.spec["template"]);
    // An edit of the requirements may rule that machine out.
    let is_allowed = |key: &str, value: &str| allows(&template["spec"]["requirements"], key, value);
    let model = model.filter(|model| model.labels.iter().all(|(key, value)| is_allowed(key, value)));
    let zone = zone.filter(|zone| is_allowed(labels::ZONE, zone));
    let map = |field: &Value| field.as_object().cloned().unwrap_or_default();
    let list = |field: &str| template["spec"][field].as_array().cloned().unwrap_or_default();

    let (mut claim_labels, mut requirements) = (map(&template["metadata"]["labels"]), list("requirements"));
    claim_labels.extend(requirements.iter().filter_map(|requirement| required_label(requirement, model)));
    claim_labels.insert(labels::NODE_POOL.to_owned(), pool.meta.name().into());
    claim_labels.insert(labels::NODE_CLASS.to_owned(), target.class.meta.name().into());
    claim_labels.insert(CANARY_LABEL.to_owned(), "true".into());

    // One instance type cannot meet a demand for several.
    requirements.iter_mut().filter_map(Value::as_object_mut).for_each(|it| drop(it.remove("minValues")));
    let of_model = |key: &'static str| Some((key, model?.labels.get(key).filter(|it| *it != "reserved")?));
    let machine = [labels::ARCH, labels::INSTANCE_TYPE, labels::CAPACITY_TYPE].into_iter().filter_map(of_model);
    let exact = machine.chain(zone.map(|zone| (labels::ZONE, zone)));
    requirements.extend(exact.map(|(key, value)| json!({"key": key, "operator": "In", "values": [value]})));

    let mut annotations = map(&template["metadata"]["annotations"]);
    let version = pool.stamp.as_ref().map_or(POOL_HASH_VERSION, |stamp| &stamp.version);
    if let Some(hash) = &target.pool_hash {
        annotations.insert(POOL_HASH_ANNOTATION.to_owned(), hash.as_str().into());
        annotations.insert(POOL_VERSION_ANNOTATION.to_owned(), version.into());
    }
    if !annotations.contains_key(DO_NOT_DISRUPT_ANNOTATION) {
        annotations.insert(DO_NOT_DISRUPT_ANNOTATION.to_owned(), "true".into());
        annotations.insert(PROTECTED_ANNOTATION.to_owned(), "1".into());
    }

    // Until the Node is cordoned, the taint keeps pods off it, and keeps Karpenter from counting on it for them.
    let mut taints = list("taints");
    taints.push(json!({"key": CANARY_LABEL, "effect": "NoSchedule"}));
    let mut spec: Map<String, Value> = map(&template["spec"]);
    spec.extend([("requirements".to_owned(), requirements.into()), ("taints".to_owned(), taints.into())]);
    if model.is_none() {
        spec.insert("resources".to_owned(), json!({"requests": {"memory": MINIMUM_MEMORY}}));
    }

    let api_version = pool.meta.resource().api_version();
    let owner =
        json!({"apiVersion": api_version, "kind": Kind::NodePool, "name": pool.meta.name(), "uid": pool.meta.uid});
    let metadata =
        json!({"name": name, "labels": claim_labels, "annotations": annotations, "ownerReferences": [owner]});
    json!({"apiVersion": api_version, "kind": Kind::NodeClaim, "metadata": metadata, "spec": spec})
}

fn required_label(requirement: &Value, model: Option<&Claim>) -> Option<(String, Value)> {
    let key = requirement["key"].as_str().filter(|key| !FROM_THE_INSTANCE.iter().any(|it| key.starts_with(it)))?;
    let own = model.and_then(|model| model.labels.get(key));
    let is_listed = |value: &&str| requirement["values"].as_array().is_some_and(|it| it.iter().any(|it| it == value));
    let value = match requirement["operator"].as_str()? {
        "In" => own.filter(is_listed).or(requirement["values"][0].as_str())?,
        "NotIn" => own.filter(|value| !is_listed(value))?,
        "DoesNotExist" => return None,
        _ => own.unwrap_or("1"),
    };
    Some((key.to_owned(), value.into()))
}
