//! What a pool expects of its nodes, as far as we can know it.

use std::sync::Arc;

use super::Requirements;
use crate::{
    drift::class::Known,
    hash::{HashError, POOL_HASH_VERSION, pool_hash},
    model::{Api, Key, Pool},
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PoolExpected {
    pub hash: Known<Arc<str>>,
    pub requirements: Known<Requirements>,
}

/// Why our hash of a live pool is not the one that it carries.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unreproduced {
    #[error("it has no hash annotation yet")]
    NotAnnotated,
    #[error("its hash version is {0}, and this nodeward knows {POOL_HASH_VERSION}")]
    Version(String),
    #[error(transparent)]
    Spec(#[from] HashError),
    #[error("it has {stored}, and its spec gives {ours}. Karpenter may not have seen the last edit yet")]
    Differs { stored: String, ours: u64 },
}

impl Unreproduced {
    pub fn of(&self, pool: &Key) -> String {
        format!("the hash of {pool} cannot be reproduced: {self}")
    }
}

/// Checks that we get the hash that the pool carries. If not, we cannot foresee its next one.
pub fn reproduce_hash(pool: &Pool) -> Result<u64, Unreproduced> {
    let ours = pool_hash(&pool.spec)?;
    match pool.stamp.as_ref().map(|stamp| (&*stamp.hash, &*stamp.version)) {
        None => Err(Unreproduced::NotAnnotated),
        Some((_, version)) if version != POOL_HASH_VERSION => Err(Unreproduced::Version(version.to_owned())),
        Some((stored, _)) if stored != ours.to_string() => {
            Err(Unreproduced::Differs { stored: stored.to_owned(), ours })
        }
        Some(_) => Ok(ours),
    }
}

impl PoolExpected {
    /// What the pool in the cluster expects. `None` for the older APIs, whose pools are not evaluated.
    pub fn of(pool: &Pool) -> Option<Self> {
        let hash = reproduce_hash(pool).map_err(|why| why.of(&pool.meta.key).into());
        (pool.meta.api == Api::V1).then(|| Self::with_hash(pool, hash))
    }

    /// What a manifest would expect once applied. Its hash is trusted only as far as that of the `live` pool.
    pub fn planned(pool: &Pool, live: Option<&Self>) -> Self {
        let hash = match live.map(|live| &live.hash) {
            Some(Err(why)) => Err(why.clone()),
            _ => pool_hash(&pool.spec).map_err(|why| format!("{} cannot be hashed: {why}", pool.meta.key).into()),
        };
        Self::with_hash(pool, hash)
    }

    fn with_hash(pool: &Pool, hash: Known<u64>) -> Self {
        Self {
            hash: hash.map(|hash| hash.to_string().into()),
            requirements: Requirements::of(&pool.spec["template"]["spec"]["requirements"])
                .map_err(|why| format!("the requirements of {} cannot be read: {why}", pool.meta.key).into()),
        }
    }
}
