//! The rules of the `NodePool` CRDs.

use serde_json::Value;

use super::{
    Rule,
    Rule::{AtLeast, AtMost, Between, EachKey, Holds, Matches, Needs, NotEmpty, OneOf},
    Rules, are_distinct, has, is_quantity, items, keys,
    metadata::{KEY_WORDS, LABEL_VALUE, is_qualified_name},
    text,
};

const QUALIFIED_NAME: Rule = Holds(|value| is_qualified_name(text(value)), KEY_WORDS);
const UNRESERVED: &str = "not use a label that Karpenter keeps for itself, or one in its domains that it does not have";

#[rustfmt::skip]
pub const SINCE_V1BETA1: Rules = &[
    ("", Needs(&["template"])),
    ("weight", Between(1, 100)),
    ("limits.*", Holds(|limit| limit.is_i64() || is_quantity(text(limit)), "be a whole number, or a quantity in a string such as 100Gi")),

    ("disruption.budgets", AtMost(50)),
    ("disruption.budgets[]", Holds(|budget| has(budget, "schedule") == has(budget, "duration"), "have both schedule and duration, or neither")),
    ("disruption.budgets[].nodes", Matches(r"^(\d+|\d\d?%|100%)$", "be a count, or a percentage up to 100%")),
    ("disruption.budgets[].duration", Matches(r"^(\d+h|\d+m|\d+h\d+m)(0s)?$", "be hours and minutes, such as 1h30m")),
    // The CRD's pattern accepts far more than Karpenter's cron parser does.
    ("disruption.budgets[].schedule", Matches(r"^@(yearly|annually|monthly|weekly|daily|midnight|hourly)|(.+\s){4}.+$", "be five cron fields, or a word such as @daily")),

    ("template", Needs(&["spec"])),
    ("template.metadata.labels", AtMost(100)),
    ("template.metadata.labels.*", LABEL_VALUE),
    ("template.spec", Needs(&["nodeClassRef", "requirements"])),
    ("template.spec.nodeClassRef", Needs(&["name"])),

    ("template.spec.requirements", AtMost(100)),
    ("template.spec.requirements[]", Needs(&["key", "operator"])),
    ("template.spec.requirements[]", Holds(has_enough_values, "have a value for In, and at least minValues of them")),
    ("template.spec.requirements[]", Holds(has_one_bound, "have one value to compare with, a whole number of at least 0")),
    ("template.spec.requirements[].key", QUALIFIED_NAME),
    ("template.spec.requirements[].key", AtMost(316)),
    ("template.spec.requirements[].operator", OneOf(&["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Gte", "Lt", "Lte"])),
    ("template.spec.requirements[].minValues", Between(1, 50)),

    ("template.spec.taints|startupTaints[]", Needs(&["key", "effect"])),
    ("template.spec.taints|startupTaints[].key|value", QUALIFIED_NAME),
    ("template.spec.taints|startupTaints[].effect", OneOf(&["NoSchedule", "PreferNoSchedule", "NoExecute"])),
    ("template.spec.taints|startupTaints[].timeAdded", Holds(is_time, "be a time such as 2026-01-05T09:00:00Z")),
];

const DURATION_OR_NEVER: Rule = Matches(r"^((\d+[hms])+|Never)$", "be whole h, m and s such as 1h30m, or Never");

#[rustfmt::skip]
pub const V1: Rules = &[
    ("", Holds(|spec| !(has(spec, "replicas") && has(spec, "weight")), "not have both replicas and weight")),
    ("", Holds(|spec| !has(spec, "replicas") || keys(&spec["limits"]).all(|key| key == "nodes"), "limit only nodes when it has replicas")),
    ("replicas", AtLeast(0)),

    ("disruption", Needs(&["consolidateAfter"])),
    ("disruption.consolidateAfter", DURATION_OR_NEVER),
    ("disruption.consolidationPolicy", OneOf(&["WhenEmpty", "WhenEmptyOrUnderutilized", "Balanced"])),
    ("disruption.budgets[].reasons", Holds(|reasons| are_distinct(items(reasons), Value::to_string), "not repeat a reason")),
    ("disruption.budgets[].reasons[]", OneOf(&["Drifted", "Empty", "Underutilized", "Unhealthy"])),

    ("template.metadata.labels", EachKey(is_unreserved, UNRESERVED)),
    ("template.spec.requirements[].key", Holds(|key| is_unreserved(text(key)), UNRESERVED)),
    ("template.spec.expireAfter", DURATION_OR_NEVER),
    ("template.spec.terminationGracePeriod", Matches(r"^(\d+[hms])+$", "be whole h, m and s, such as 1h30m")),
    ("template.spec.nodeClassRef", Needs(&["group", "kind"])),
    ("template.spec.nodeClassRef.*", NotEmpty),
    ("template.spec.nodeClassRef.group", Holds(|group| !text(group).contains('/'), "be a group without a version")),
];

/// The labels of `karpenter.k8s.aws`.
#[rustfmt::skip]
const AWS_LABELS: &[&str] = &[
    "capacity-reservation-id", "capacity-reservation-interruptible", "capacity-reservation-type", "ec2nodeclass",
    "instance-accelerator-count", "instance-accelerator-manufacturer", "instance-accelerator-name",
    "instance-capability-flex", "instance-category", "instance-cpu", "instance-cpu-manufacturer",
    "instance-cpu-sustained-clock-speed-mhz", "instance-ebs-bandwidth", "instance-encryption-in-transit-supported",
    "instance-family", "instance-generation", "instance-gpu-count", "instance-gpu-manufacturer", "instance-gpu-memory",
    "instance-gpu-name", "instance-hypervisor", "instance-local-nvme", "instance-memory", "instance-network-bandwidth",
    "instance-size", "instance-tenancy", "placement-group-id", "placement-group-partition",
];

fn is_unreserved(label: &str) -> bool {
    match label.split_once('/').unwrap_or((label, "")) {
        ("karpenter.sh", name) => name == "capacity-type",
        ("karpenter.k8s.aws", name) => AWS_LABELS.contains(&name),
        ("kubernetes.io", name) => name != "hostname",
        (domain, _) => !domain.ends_with("karpenter.sh") && !domain.ends_with("karpenter.k8s.aws"),
    }
}

fn has_enough_values(requirement: &Value) -> bool {
    let least = requirement["minValues"].as_u64().unwrap_or(1).max(1);
    requirement["operator"] != "In" || items(&requirement["values"]).len() as u64 >= least
}

fn has_one_bound(requirement: &Value) -> bool {
    !["Gt", "Gte", "Lt", "Lte"].contains(&text(&requirement["operator"]))
        || matches!(items(&requirement["values"]), [bound] if text(bound).parse::<i64>().is_ok_and(|bound| bound >= 0))
}

fn is_time(value: &Value) -> bool {
    let time = text(value);
    super::matches(r"(?i)^\d{4}-\d\d-\d\dT([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d+)?(Z|[+-]\d\d:\d\d)$", time)
        && time[..10].parse::<jiff::civil::Date>().is_ok()
}
