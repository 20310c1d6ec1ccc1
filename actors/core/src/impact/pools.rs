//! The edit of one pool, or why its effect cannot be told.

use std::sync::Arc;

use super::older_pools;
use crate::{
    drift::{
        fleet::Pools,
        pool::{PoolExpected, Unreproduced, reproduce_hash},
    },
    hash::diff::{self, FieldChange},
    model::{Api, Pool, View},
    ports::PortResult,
};

pub struct PoolEdit {
    /// `None` for a pool that the cluster does not have yet.
    pub live: Option<Arc<Pool>>,
    pub new: Arc<Pool>,
    /// Whether its claims are judged against it. Otherwise we only notice a change to its template.
    pub is_evaluated: bool,
    pub(super) changes: Vec<FieldChange>,
    /// Why we cannot say what becomes of the pool's nodes.
    pub why_unknown: Option<String>,
}

impl PoolEdit {
    pub(super) fn of(new: &Arc<Pool>, live: Option<&Arc<Pool>>, metadata: &PortResult<()>) -> Self {
        let is_evaluated = metadata.is_ok() && live.into_iter().chain([new]).all(|pool| pool.meta.api == Api::V1);
        let (changes, why_unknown) = match live {
            Some(live) if is_evaluated => compare(live, new),
            Some(live) => older_pools::compare(live, new),
            None => (Vec::new(), None),
        };
        let unknown_claims = metadata.as_ref().err().map(|error| format!("{} is not evaluated: {error}", new.meta.key));
        Self {
            live: live.cloned(),
            new: new.clone(),
            is_evaluated,
            changes,
            why_unknown: unknown_claims.or(why_unknown),
        }
    }

    pub fn moves_class(&self) -> bool {
        self.live.as_ref().is_none_or(|live| live.class != self.new.class)
    }
}

fn compare(live: &Pool, new: &Pool) -> (Vec<FieldChange>, Option<String>) {
    let key = &live.meta.key;
    let (changes, hash_error) = match diff::pools(&live.spec, &new.spec) {
        Ok(changes) => (changes, None),
        Err(error) => (diff::values(&live.spec, &new.spec), Some(format!("{key} cannot be hashed: {error}"))),
    };
    let why_unknown = match reproduce_hash(live) {
        Ok(_) => hash_error,
        // Nothing speaks against our hash, and this edit leaves it as it is.
        Err(Unreproduced::NotAnnotated) if changes.iter().all(|change| !change.changes_hash) => hash_error,
        Err(why) => Some(why.of(key)),
    };
    (changes, why_unknown)
}

/// What the pools in the cluster expect. A claim cannot be compared with its pool if `metadata` is an error, since its
/// labels and its pool hash are then not known.
pub fn live_pools(view: &View, metadata: &PortResult<()>) -> Pools {
    let mut pools = Pools::of(view);
    if let Err(error) = metadata {
        let why: Arc<str> = error.to_string().into();
        let unknown = PoolExpected { hash: Err(why.clone()), requirements: Err(why) };
        pools.expected.values_mut().for_each(|expected| expected.clone_from(&unknown));
    }
    pools
}

/// Whether the pool's class is known not to be there, or is on its way out.
pub fn lacks_class(pool: &Pool, view: &View) -> bool {
    pool.class.as_ref().is_some_and(|class| view.get(class).is_none_or(|found| found.meta().deleting))
}
