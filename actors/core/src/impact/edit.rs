//! An edit as far as the cluster's objects show it: what changes, and which claims that concerns.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::{ClassEdit, PoolEdit, live_pools};
use crate::{
    drift::{fleet::Pools, pool::PoolExpected},
    model::{Claim, Class, Key, Object, Pool, View},
    ports::PortResult,
};

/// What someone wants to do to the cluster.
#[derive(Default)]
pub struct Proposal {
    /// The classes and pools to apply. Only their specs count.
    pub classes: Vec<Arc<Class>>,
    pub pools: Vec<Arc<Pool>>,
    pub removed: BTreeSet<Key>,
    /// Every class is resolved for a given Kubernetes version, whether or not it is applied.
    pub sets_kubernetes_version: bool,
    /// Live classes whose nodes are to be judged although they may not be applied, since their NodeRollout changes.
    pub concerned: BTreeSet<Key>,
    /// Those of them that get other images by that.
    pub with_other_images: BTreeSet<Key>,
}

pub struct Edit {
    pub(super) before: View,
    /// The cluster with the new specs. What is removed is still here, since it stays until its claims have gone.
    pub after: View,
    /// The applied classes in their order, then any that only the Kubernetes version or a NodeRollout affects.
    pub classes: Vec<ClassEdit>,
    pub pools: BTreeMap<Key, PoolEdit>,
    pub(super) pools_before: Pools,
    pub(super) pools_after: Pools,
    pub(super) sets_kubernetes_version: bool,
    pub(super) with_other_images: BTreeSet<Key>,
    /// The claims of the removed pools. A claim that is being deleted already is in none of these three lists.
    pub deleted: Vec<Arc<Claim>>,
    /// The claims that the edit could drift.
    pub affected: Vec<Arc<Claim>>,
    pub unaffected: Vec<Arc<Claim>>,
}

impl Edit {
    /// `metadata` is an error if the objects in `view` may lack labels and pool hashes.
    pub fn new(view: &View, metadata: &PortResult<()>, proposal: &Proposal) -> Self {
        let pools_before = live_pools(view, metadata);
        let mut edit = Self {
            before: view.clone(),
            after: view.clone(),
            classes: Vec::new(),
            pools: BTreeMap::new(),
            pools_after: pools_before.clone(),
            pools_before,
            sets_kubernetes_version: proposal.sets_kubernetes_version,
            with_other_images: proposal.with_other_images.clone(),
            deleted: Vec::new(),
            affected: Vec::new(),
            unaffected: Vec::new(),
        };
        for applied in &proposal.classes {
            let class = ClassEdit::applied(applied, view.classes.get(&applied.meta.key));
            edit.after.put(Object::Class(class.new.clone()));
            edit.classes.push(class);
        }
        let is_concerned = |key: &Key| proposal.sets_kubernetes_version || proposal.concerned.contains(key);
        for live in view.classes.values().filter(|live| is_concerned(&live.meta.key)) {
            // A copy keeps its images through an upgrade.
            if live.copy_of().is_none() && edit.class(&live.meta.key).is_none() {
                edit.classes.push(ClassEdit::unapplied(live));
            }
        }
        for applied in &proposal.pools {
            edit.apply_pool(applied, metadata);
        }
        edit.sort_claims(&proposal.removed);
        edit
    }

    pub fn class(&self, key: &Key) -> Option<&ClassEdit> {
        self.classes.iter().find(|class| class.key() == key)
    }

    /// Whether the class is new, or its images are chosen anew.
    pub fn gives_other_images(&self, class: &ClassEdit) -> bool {
        class.live.is_none()
            || class.changes_image_selectors()
            || self.sets_kubernetes_version
            || self.with_other_images.contains(class.key())
    }

    pub fn pool_of(&self, claim: &Claim) -> Option<&PoolEdit> {
        self.pools.get(claim.pool.as_ref()?)
    }

    /// The classes, as they are now, that are edited or that an evaluated pool names before or after the edit.
    pub fn live_classes(&self) -> impl Iterator<Item = &Arc<Class>> {
        let pools = self.pools.values().filter(|pool| pool.is_evaluated);
        let named = pools.flat_map(|pool| pool.live.iter().chain([&pool.new])).filter_map(|pool| pool.class.as_ref());
        let keys: BTreeSet<&Key> = self.classes.iter().map(ClassEdit::key).chain(named).collect();
        keys.into_iter().filter_map(|key| self.before.classes.get(key))
    }

    fn apply_pool(&mut self, applied: &Arc<Pool>, metadata: &PortResult<()>) {
        let key = &applied.meta.key;
        let pool = PoolEdit::of(applied, self.before.pools.get(key), metadata);
        self.after.put(Object::Pool(applied.clone()));
        if pool.is_evaluated {
            let expected = PoolExpected::planned(applied, self.pools_before.expected.get(key));
            self.pools_after.expected.insert(key.clone(), expected);
        }
        // Claims outlive a pool that was deleted with orphaning, and a new pool of its name adopts them.
        if pool.live.is_some() || pool.is_evaluated {
            self.pools.insert(key.clone(), pool);
        }
    }

    fn sort_claims(&mut self, removed: &BTreeSet<Key>) {
        let edited: BTreeSet<&Key> = self.classes.iter().map(ClassEdit::key).collect();
        let is_edited = |class: &Option<Key>| class.as_ref().is_some_and(|class| edited.contains(class));
        // A canary that is still cordoned runs no workload, and a new change has it deleted and not replaced.
        for claim in self.after.claims.values().filter(|claim| !claim.meta.deleting && !claim.is_canary) {
            let list = match claim.pool.as_ref().and_then(|pool| self.after.pools.get(pool)) {
                Some(pool) if removed.contains(&pool.meta.key) => &mut self.deleted,
                _ if claim.class.is_none() => continue,
                Some(pool) if self.pools.contains_key(&pool.meta.key) || is_edited(&pool.class) => &mut self.affected,
                // A claim whose pool cannot be found is affected, and unknown, if it came from an edited class.
                None if is_edited(&claim.class) => &mut self.affected,
                _ => &mut self.unaffected,
            };
            list.push(claim.clone());
        }
    }
}
