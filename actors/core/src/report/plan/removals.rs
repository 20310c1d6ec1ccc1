//! The pools and classes that the input removes, and what happens to their nodes.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::{Selector, rollout_edits};
use crate::{
    manifest::Manifests,
    model::{Key, Kind, Meta, Object, Pool, Role, View, listed},
    report::{Facts, counted, tally},
};

/// How to tell what the input removes.
#[derive(Clone, Copy)]
pub enum Removal<'a> {
    /// The input is only a part of what should exist.
    Nothing,
    /// The input is all that should exist, of the live objects that the selector picks.
    Prune(Option<&'a Selector>),
    /// The input replaces these files.
    Base(&'a Manifests),
}

impl<'a> Removal<'a> {
    /// What the base holds in a form that we do not read.
    pub(super) fn unread(self) -> &'a [String] {
        if let Self::Base(base) = self { &base.unread } else { &[] }
    }

    pub(super) fn may_remove_rollouts(self) -> bool {
        matches!(self, Self::Prune(_)) || matches!(self, Self::Base(base) if !base.rollouts.is_empty())
    }
}

#[derive(Debug, Serialize)]
pub struct Removed {
    pub object: Key,
    /// The nodes that are deleted with it. Removing a class deletes none.
    pub deleted: usize,
    pub consequence: String,
}

#[derive(Default)]
pub(super) struct Removals {
    /// Live objects only.
    pub objects: BTreeSet<Key>,
    pub rollouts: Vec<String>,
    pub notes: Vec<String>,
    pub why_unknown: Option<String>,
}

/// The live classes and pools that are not another provider's, not a rollout's copies, and not being deleted.
pub(super) fn live_objects(view: &View) -> impl Iterator<Item = &Meta> {
    let pools = view.pools.values().filter(|pool| !is_foreign(pool)).map(|pool| &pool.meta);
    let classes = view.classes.values().filter(|class| class.copy_of().is_none()).map(|class| &class.meta);
    pools.chain(classes).filter(|meta| !meta.deleting)
}

pub(super) fn keys_of(manifests: &Manifests) -> BTreeSet<&Key> {
    let pools = manifests.pools.iter().map(|manifest| &manifest.pool.meta.key);
    pools.chain(manifests.classes.iter().map(|manifest| &manifest.class.meta.key)).collect()
}

/// The number of nodes in each pool, without cordoned canaries and those that are being deleted.
pub(super) fn pool_sizes(view: &View) -> BTreeMap<&Key, usize> {
    let staying = view.claims.values().filter(|claim| !claim.meta.deleting && !claim.is_canary);
    tally(staying.filter_map(|claim| claim.pool.as_ref())).into_iter().collect()
}

fn is_foreign(pool: &Pool) -> bool {
    pool.meta.key.kind == Kind::NodePool && pool.class.is_none()
}

impl Removals {
    pub fn of(removal: Removal<'_>, manifests: &Manifests, facts: &Facts) -> Self {
        let (view, given) = (&facts.view, keys_of(manifests));
        let mut lacking: BTreeSet<&Key> =
            live_objects(view).map(|meta| &meta.key).filter(|key| !given.contains(key)).collect();
        let mut removals = Self::default();
        let foreign: Vec<&Key> = match removal {
            Removal::Nothing => return removals,
            Removal::Prune(selector) => {
                if let Some(selector) = selector {
                    removals.narrow(&mut lacking, selector, facts);
                }
                view.pools.values().filter(|pool| is_foreign(pool)).map(|pool| &pool.meta.key).collect()
            }
            Removal::Base(base) => {
                let old = keys_of(base);
                lacking.retain(|key| old.contains(key));
                let gone = old.difference(&given).filter(|key| !lacking.contains(*key));
                removals.note("Removed from the files, and already gone or going from the cluster", gone.copied());
                base.foreign_pools.iter().collect()
            }
        };
        removals.note("Pools of another provider, whose removal is not planned", foreign);
        let rollouts = rollout_edits::removed(facts, &manifests.rollouts, |live| match removal {
            Removal::Nothing => false,
            Removal::Prune(selector) => selector.is_none_or(|selector| selector.matches(&live.metadata.labels)),
            Removal::Base(base) => base.rollouts.iter().any(|old| old.name() == live.name()),
        });
        removals.notes.extend(rollouts.iter().map(|name| format!("NodeRollout/{name} would be removed")));
        Self { objects: lacking.into_iter().cloned().collect(), rollouts, ..removals }
    }

    fn narrow(&mut self, lacking: &mut BTreeSet<&Key>, selector: &Selector, facts: &Facts) {
        if let Err(error) = &facts.metadata {
            self.why_unknown = (!lacking.is_empty()).then(|| format!("the selector cannot be applied: {error}"));
            return lacking.clear();
        }
        lacking.retain(|key| match facts.view.get(key) {
            Some(Object::Class(class)) => selector.matches(&class.labels),
            Some(Object::Pool(pool)) => selector.matches(&pool.labels),
            _ => false,
        });
    }

    fn note<'a>(&mut self, title: &str, objects: impl IntoIterator<Item = &'a Key>) {
        let mut objects = objects.into_iter().peekable();
        if objects.peek().is_some() {
            self.notes.push(format!("{title}: {}", listed(objects)));
        }
    }

    pub fn contains(&self, key: &Key) -> bool {
        self.objects.contains(key)
    }

    pub fn taken_from(&self, view: &View) -> View {
        let mut left = view.clone();
        self.objects.iter().for_each(|key| left.remove(key));
        left
    }

    /// Those that delete the most nodes come first.
    pub fn describe(&self, view: &View) -> Vec<Removed> {
        let sizes = pool_sizes(view);
        let outliving = view
            .claims
            .values()
            .filter(|claim| !claim.meta.deleting && claim.pool.as_ref().is_none_or(|pool| !self.contains(pool)));
        let holders = BTreeMap::from_iter(tally(outliving.filter_map(|claim| claim.class.as_ref())));
        let describe = |key: &Key| {
            let count = |counts: &BTreeMap<&Key, usize>| counts.get(key).copied().unwrap_or_default();
            let (deleted, held_by) = (count(&sizes), count(&holders));
            let consequence = match key.kind.role() {
                Role::Pool if deleted == 0 => "it has no nodes".to_owned(),
                Role::Pool => {
                    "its nodes are all drained at once; no budget applies, and no replacement is awaited".to_owned()
                }
                _ if held_by == 0 => "no node that stays was launched from it".to_owned(),
                _ if view.classes.get(key).is_some_and(|class| class.has_finalizer()) => {
                    format!("its finalizer waits for {}, and deletes none", counted(held_by, "node"))
                }
                _ => format!("it goes at once, and leaves {} running", counted(held_by, "node")),
            };
            Removed { object: key.clone(), deleted, consequence }
        };
        let mut removed: Vec<Removed> = self.objects.iter().map(describe).collect();
        removed.sort_by_key(|removed| std::cmp::Reverse(removed.deleted));
        removed
    }
}
