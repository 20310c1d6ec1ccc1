//! Which past templates of a pool are worth keeping.
//!
//! A revision is dated by when it last came into force, and is kept
//! while any claim of the pool is old enough to have been launched from it.

use std::{cmp::Reverse, time::Duration};

use jiff::Timestamp;
use serde_json::json;

use crate::{
    hash::{POOL_HASH_VERSION, pool_hash},
    model::{Api, Pool, Revision, Spec},
    time,
};

/// How long after an edit a launch can still be of the old template.
const LAUNCH_GRACE: Duration = Duration::from_mins(5);

/// The revision to store, unless the pool's template is already the newest of its `stored` ones.
pub fn due(pool: &Pool, stored: &[&Revision], now: Timestamp) -> Option<Revision> {
    let hash = pool_hash(&pool.spec).ok().filter(|_| pool.meta.api == Api::V1)?.to_string();
    let newest = stored.iter().max_by_key(|revision| revision.saved);
    // The dates must give the order, even within one second or after a change of clock.
    let earliest = newest.map_or(now, |newest| time::after(newest.saved, Duration::from_secs(1)));
    newest.is_none_or(|newest| newest.hash != hash).then(|| Revision {
        version: Revision::POOL_VERSION,
        class: pool.meta.key.clone(),
        generation: pool.meta.generation,
        hash,
        hash_version: POOL_HASH_VERSION.to_owned(),
        ca_bundle_digest: String::new(),
        saved: time::whole_seconds(now.max(earliest)),
        spec: Spec::new(json!({"template": pool.spec["template"]})),
    })
}

/// The revisions of one pool that can go: all but those that a claim may carry, and the newest `spare` others.
pub fn surplus<'a>(revisions: &[&'a Revision], oldest_claim: Option<Timestamp>, spare: usize) -> Vec<&'a Revision> {
    let mut newest_first = revisions.to_vec();
    newest_first.sort_by_key(|revision| Reverse(revision.saved));
    // The newest of those that predate every claim was in force when the oldest was launched.
    let carried = oldest_claim.map_or(0, |created| {
        1 + newest_first.iter().take_while(|revision| time::after(revision.saved, LAUNCH_GRACE) >= created).count()
    });
    newest_first.into_iter().skip(carried + spare).collect()
}
