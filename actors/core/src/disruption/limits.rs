//! A pool's `limits`. Only Karpenter's provisioner checks them, so a claim of ours would not be stopped.

use serde_json::Value;

use crate::{codec::quantity_text, hash::size::whole_units, model::Pool};

/// The resource of which so many more nodes of average size would pass the pool's limit.
pub fn limit_passed_by(pool: &Pool, more: usize) -> Option<&str> {
    let used = |resource: &str| pool.usage.get(resource).and_then(|text| whole_units(text)).unwrap_or(0);
    let is_passed = |(resource, limit): &(&String, &Value)| {
        let each = used(resource).div_ceil(used("nodes").max(1));
        let wanted = used(resource).saturating_add(each.saturating_mul(more));
        whole_units(&quantity_text(limit)).is_some_and(|limit| {
            wanted > limit || limit == 0 && ["cpu", "memory", "nodes"].contains(&resource.as_str())
        })
    };
    pool.spec["limits"].as_object()?.iter().find(is_passed).map(|(resource, _)| resource.as_str())
}
