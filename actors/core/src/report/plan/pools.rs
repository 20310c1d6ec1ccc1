//! Edits to pools: what each would expect of its nodes afterwards, or why that cannot be told.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::{classes::Forecast, unevaluated};
use crate::{
    drift::{
        fleet::Pools,
        pool::{PoolExpected, Unreproduced, reproduce_hash},
    },
    hash::{diff, diff::FieldChange},
    manifest::{PoolManifest, Problems},
    model::{Api, Key, Pool, listed},
    report::{Facts, counted, evaluator::Evaluator},
};

pub struct Edit {
    /// `None` for a pool that the cluster does not have yet.
    pub live: Option<Arc<Pool>>,
    pub new: Arc<Pool>,
    /// Whether its claims are judged against it. Otherwise we only notice a change to its template.
    pub is_evaluated: bool,
    pub changes: Vec<FieldChange>,
    /// Why we cannot say what becomes of the pool's nodes.
    pub doubt: Option<String>,
}

pub struct Edits {
    by_pool: BTreeMap<Key, Edit>,
    /// What every pool expects once the edits are made.
    pub after: Pools,
    /// The classes that unevaluated pools name.
    unjudged_classes: BTreeSet<Key>,
}

impl Edits {
    pub fn of(manifests: &[PoolManifest], facts: &Facts, live_pools: &Pools) -> Result<Self, Problems> {
        let mut edits = Self { by_pool: BTreeMap::new(), after: live_pools.clone(), unjudged_classes: BTreeSet::new() };
        for manifest in manifests {
            let (new, key) = (&manifest.pool, &manifest.pool.meta.key);
            let live = facts.view.pools.get(key);
            let is_evaluated =
                facts.metadata.is_ok() && live.into_iter().chain([new]).all(|pool| pool.meta.api == Api::V1);
            let (changes, doubt) = match live {
                Some(live) if is_evaluated => compare(live, manifest)?,
                Some(live) => {
                    let (changes, doubt) = unevaluated::compare(live, new);
                    (
                        changes,
                        facts.metadata.as_ref().err().map(|error| format!("{key} is not evaluated: {error}")).or(doubt),
                    )
                }
                None => (Vec::new(), None),
            };
            if is_evaluated {
                edits.after.expected.insert(key.clone(), PoolExpected::planned(new, live_pools.expected.get(key)));
            } else {
                edits.unjudged_classes.extend(new.class.clone());
            }
            // Claims outlive a pool that was deleted with orphaning, and a new one of its name adopts them.
            if live.is_some() || is_evaluated {
                edits
                    .by_pool
                    .insert(key.clone(), Edit { live: live.cloned(), new: new.clone(), is_evaluated, changes, doubt });
            }
        }
        Ok(edits)
    }

    pub fn get(&self, pool: &Key) -> Option<&Edit> {
        self.by_pool.get(pool)
    }

    pub fn live_pools(&self) -> impl Iterator<Item = &Key> {
        self.by_pool.iter().filter(|(_, edit)| edit.live.is_some()).map(|(key, _)| key)
    }

    /// The classes that the evaluated pools name, before or after.
    pub fn classes(&self) -> BTreeSet<&Key> {
        let pools =
            self.by_pool.values().filter(|edit| edit.is_evaluated).flat_map(|edit| edit.live.iter().chain([&edit.new]));
        pools.filter_map(|pool| pool.class.as_ref()).collect()
    }

    pub fn doubts(&self) -> impl Iterator<Item = String> {
        self.by_pool.values().filter_map(|edit| edit.doubt.clone())
    }

    pub fn notes(&self, forecast: &Forecast, evaluator: &Evaluator<'_>) -> Vec<String> {
        let unplanned = self.unjudged_classes.iter().filter(|class| !forecast.is_planned(class));
        let mut notes: Vec<String> =
            unplanned.map(|class| format!("{class} is named by a pool, but is not in the input")).collect();
        for edit in self.by_pool.values().filter(|edit| edit.is_evaluated) {
            notes.extend(edit.scale_down().into_iter().chain(edit.unready_destination(forecast, evaluator)));
        }
        let new: Vec<&Key> = self.by_pool.iter().filter(|(_, edit)| edit.live.is_none()).map(|(key, _)| key).collect();
        notes.extend((!new.is_empty()).then(|| format!("Not in the cluster yet: {}", listed(new))));
        notes
    }
}

impl Edit {
    pub fn moves_class(&self) -> bool {
        self.live.as_ref().is_none_or(|live| live.class != self.new.class)
    }

    fn scale_down(&self) -> Option<String> {
        let (old, new) = (self.live.as_ref()?.spec["replicas"].as_u64()?, self.new.spec["replicas"].as_u64()?);
        let fewer = usize::try_from(old.checked_sub(new)?).ok().filter(|fewer| *fewer > 0)?;
        let (pool, fewer) = (&self.new.meta.key, counted(fewer, "node"));
        Some(format!(
            "{pool} would be scaled down by {fewer}, whatever its budgets say; that is not drift, and is not counted"
        ))
    }

    /// A planned class has its failures reported as its own.
    fn unready_destination(&self, forecast: &Forecast, evaluator: &Evaluator<'_>) -> Option<String> {
        let key = self.new.class.as_ref().filter(|_| self.moves_class())?;
        let live = forecast.live.get(key).filter(|_| !forecast.is_planned(key))?;
        let failure = evaluator.failures(&live.class, &live.found).into_iter().next()?;
        Some(format!("{} would use {key}, which may not be able to launch nodes: {failure}", self.new.meta.key))
    }
}

fn compare(live: &Pool, manifest: &PoolManifest) -> Result<(Vec<FieldChange>, Option<String>), Problems> {
    let (key, new) = (&live.meta.key, &manifest.pool);
    let refused = |what: &str| Err(manifest.at.problem(format!("{what} once {key} exists")).into());
    if live.spec["replicas"].is_null() != new.spec["replicas"].is_null() {
        return refused("spec.replicas cannot be added or removed");
    }
    if live.class.is_none() && new.class.is_some() {
        return refused("the group and kind of spec.template.spec.nodeClassRef cannot be changed");
    }
    let (changes, hash_error) = match diff::pools(&live.spec, &new.spec) {
        Ok(changes) => (changes, None),
        Err(error) => (diff::values(&live.spec, &new.spec), Some(format!("{key} cannot be hashed: {error}"))),
    };
    let doubt = match reproduce_hash(live) {
        Ok(_) => hash_error,
        // Nothing speaks against our hash, and this edit leaves it as it is.
        Err(Unreproduced::NotAnnotated) if changes.iter().all(|change| !change.changes_hash) => hash_error,
        Err(why) => Some(why.of(key)),
    };
    Ok((changes, doubt))
}
