//! What a pool's nodes are drifting towards.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::{
    api::Ignore,
    model::{
        AMIS_READY, Api, Class, Key, Kind, Pool, SECURITY_GROUPS_READY, SUBNETS_READY, VALIDATION_SUCCEEDED, View,
    },
};

/// Why a pool has no target for now.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NoTarget {
    #[error("{0} does not exist")]
    PoolMissing(Key),
    #[error("{0} cannot be read")]
    Unreadable(Key),
    #[error("{0} is not a v1 pool with an EC2NodeClass")]
    Unsupported(Key),
    #[error("{0} does not exist")]
    ClassMissing(Key),
    #[error(
        "{0} is kept by Karpenter v1.0 or v1.1, which does not show which node it is replacing; rollouts need v1.2"
    )]
    KarpenterTooOld(Key),
    /// The new spec together with the old status would be a target that nobody asked for.
    #[error("{0} has not been resolved since its last edit")]
    Unresolved(Key),
    #[error("the status of {0} has yet to get the images that it is held to")]
    ImagesDiffer(Key),
    #[error("{0}")]
    CannotRead(String),
}

/// A digest of the pool's template and of its class's spec, images, groups and subnets, without what `ignore` lists.
/// The ledger stores it, so a change in how it is made would lift every halt.
pub fn target(pool: &str, view: &View, ignore: &Ignore) -> Result<String, NoTarget> {
    let absent = |key: &Key, missing: fn(Key) -> NoTarget| {
        if view.unreadable.contains_key(key) { NoTarget::Unreadable(key.clone()) } else { missing(key.clone()) }
    };
    let key = Key::new(Kind::NodePool, pool);
    let pool = view.pools.get(&key).ok_or_else(|| absent(&key, NoTarget::PoolMissing))?;
    let class = pool.class.as_ref().filter(|_| pool.meta.api == Api::V1).ok_or(NoTarget::Unsupported(key))?;
    let class = view.classes.get(class).ok_or_else(|| absent(class, NoTarget::ClassMissing))?;
    let status = &class.status;
    let is_resolved = |name| status.condition(name).is_some_and(|found| found.holds_for(class.meta.generation));
    if ![AMIS_READY, SUBNETS_READY, SECURITY_GROUPS_READY].into_iter().all(is_resolved) {
        return Err(NoTarget::Unresolved(class.meta.key.clone()));
    }
    if is_before_v1_2(class) {
        return Err(NoTarget::KarpenterTooOld(class.meta.key.clone()));
    }

    let images: BTreeSet<_> = status.amis.iter().map(|image| &image.id).collect();
    let groups = status.security_groups.iter().filter(|group| !ignore.lists_group(&group.id, &group.name));
    let groups: BTreeSet<_> = groups.map(|group| &group.id).collect();
    let subnets: BTreeSet<_> = status.subnets.iter().map(|subnet| &subnet.id).collect();
    Ok(digest(json!([template_of(pool, ignore), ignore.strip(class.spec.as_value()), images, groups, subnets])))
}

/// Hash v3 is v1.0's. v4 is also that of later releases, which all write `ValidationSucceeded`.
fn is_before_v1_2(class: &Class) -> bool {
    match class.stamp.as_ref().map(|stamp| &*stamp.version) {
        Some("v3") => true,
        Some("v4") => class.status.condition(VALIDATION_SUCCEEDED).is_none(),
        _ => false,
    }
}

/// The pool's template without what `ignore` lists. The order of its requirements means nothing, so they are sorted.
pub(super) fn template_of(pool: &Pool, ignore: &Ignore) -> Value {
    let mut template = ignore.strip(&pool.spec)["template"].take();
    if let Some(requirements) = template.pointer_mut("/spec/requirements").and_then(Value::as_array_mut) {
        for values in requirements.iter_mut().filter_map(|found| found.get_mut("values")?.as_array_mut()) {
            values.sort_by_cached_key(Value::to_string);
        }
        requirements.sort_by_cached_key(Value::to_string);
    }
    template
}

/// Twelve hex digits: short enough to type.
pub(crate) fn digest(mut value: Value) -> String {
    value.sort_all_objects();
    let sum = Sha256::digest(value.to_string());
    format!("{:012x}", sum.iter().take(6).fold(0_u64, |number, byte| number << 8 | u64::from(*byte)))
}
