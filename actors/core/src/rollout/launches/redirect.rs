//! The webhook's rule for a new claim. It decides from the replica's own watches, so an edit needs no leader to be
//! kept from launches. Whenever it is in doubt, it leaves the claim as it is.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{
    copy::{check, is_ready},
    fit::can_launch,
};
use crate::{
    api::{Allowance, CANARY_LABEL, CopyRecord, Ledger, PoolCopy, PoolRecord},
    codec::POOL_HASH_ANNOTATION,
    hash::pool_hash,
    model::{Class, Key, Kind, Pool, View, labels},
    rollout::parts::ClassState,
};

/// One replica's knowledge of the ledger, and how many claims it has let through.
#[derive(Debug, Default)]
pub struct Redirector {
    pools: BTreeMap<String, PoolRecord>,
    copies: BTreeMap<String, CopyRecord>,
    /// By pool, the date of an allowance and how much of it is used.
    used: BTreeMap<String, (Timestamp, usize)>,
}

/// What a claim gets in place of what Karpenter gave it.
#[derive(Debug, PartialEq, Eq)]
pub struct Redirect {
    pub class: String,
    /// Set if the pool has only moved to another class, so that a revert finds the node current.
    pub pool_hash: Option<String>,
}

impl Redirect {
    /// As a JSON patch of the claim.
    pub fn patch(&self) -> Value {
        let replace = |path: &str, value: &String| json!({"op": "replace", "path": path, "value": value});
        let hash_path = format!("/metadata/annotations/{}", POOL_HASH_ANNOTATION.replace('/', "~1"));
        let hash = self.pool_hash.as_ref().map(|hash| replace(&hash_path, hash));
        [replace("/spec/nodeClassRef/name", &self.class)].into_iter().chain(hash).collect()
    }
}

impl Redirector {
    pub fn follow(&mut self, ledger: &Ledger) {
        let has_copy = |(_, record): &(&String, &PoolRecord)| record.launches.is_some();
        let without_progress = |(name, record): (&String, &PoolRecord)| {
            (name.clone(), PoolRecord { run: None, releases: BTreeMap::new(), ..record.clone() })
        };
        self.pools = ledger.pools.iter().filter(has_copy).map(without_progress).collect();
        self.copies.clone_from(&ledger.copies);
        self.used.retain(|pool, _| ledger.pools.contains_key(pool));
    }

    /// Whether the replica needs its watch of classes and pools.
    pub fn has_pools(&self) -> bool {
        !self.pools.is_empty()
    }

    /// `view` needs no claims. A dry run uses up no allowance.
    pub fn review(&mut self, claim: &Value, view: &View, is_dry_run: bool) -> Option<Redirect> {
        let claim_labels = &claim["metadata"]["labels"];
        let name = claim_labels[labels::NODE_POOL].as_str().filter(|_| claim_labels[CANARY_LABEL].is_null())?;
        let record = self.pools.get(name)?;
        let launches = record.launches.as_ref()?;
        let class_named = |name: &str| view.classes.get(&Key::new(Kind::EC2NodeClass, name)).map(AsRef::as_ref);
        let copy_named = |it: &PoolCopy| class_named(&it.name).zip(self.copies.get(&it.name));

        let reference = &claim["spec"]["nodeClassRef"];
        let class =
            class_named(reference["name"].as_str().filter(|_| reference["kind"] == Kind::EC2NodeClass.name())?)?;
        let good = launches.good.as_ref()?;
        let (copy, copy_record) = copy_named(good)?;
        check(record, copy, copy_record).ok()?;

        // Until Karpenter has resolved an edit, the class's status is that of the spec before it.
        let state = is_ready(class).then(|| ClassState::of(class, &record.ignore));
        let is_as = |(copy, copy_record): (&Class, &CopyRecord)| {
            let is_same = |it: &ClassState| {
                it.exact == copy_record.state || it.launched == ClassState::of(copy, &record.ignore).launched
            };
            state.as_ref().is_some_and(is_same)
        };
        let previous = launches.previous.as_ref().filter(|_| record.halt().is_none()).and_then(copy_named);
        if is_as((copy, copy_record)) || previous.is_some_and(is_as) || !can_launch(copy, class, claim) {
            return None;
        }
        let allowance =
            launches.allowance.as_ref().filter(|it| state.as_ref().is_some_and(|own| own.launched == it.class));
        if allowance.is_some_and(|it| take_one(&mut self.used, name, it, is_dry_run)) {
            return None;
        }
        let pool = view.pools.get(&Key::new(Kind::NodePool, name));
        let has_moved =
            copy_record.of != class.meta.name() && claim["metadata"]["annotations"][POOL_HASH_ANNOTATION].is_string();
        let old_hash = pool.filter(|_| has_moved).and_then(|pool| hash_with_class(pool, &copy_record.of));
        Some(Redirect {
            class: good.name.clone(),
            pool_hash: old_hash.filter(|it| good.pool_hash.as_ref() == Some(it)),
        })
    }
}

/// Whether the allowance has room for one more claim.
fn take_one(
    used: &mut BTreeMap<String, (Timestamp, usize)>,
    pool: &str,
    allowance: &Allowance,
    is_dry_run: bool,
) -> bool {
    let Some(claims) = allowance.claims else { return true };
    let taken = used.get(pool).filter(|(since, _)| *since == allowance.since).map_or(0, |(_, taken)| *taken);
    if taken < claims && !is_dry_run {
        used.insert(pool.to_owned(), (allowance.since, taken + 1));
    }
    taken < claims
}

/// The hash that the pool would have with this class.
fn hash_with_class(pool: &Pool, class: &str) -> Option<String> {
    let mut spec = pool.spec.clone();
    *spec.pointer_mut("/template/spec/nodeClassRef/name")? = class.into();
    pool_hash(&spec).ok().map(|hash| hash.to_string())
}
