//! When to judge: which claims a change in the cluster or a timer brings up.

use std::{collections::BTreeSet, rc::Rc, sync::Arc};

use actix::prelude::*;
use nodeward_core::{
    drift::{class::Expected, nodes::IDS_PER_QUERY},
    model::{Claim, Key, changes},
};
use tokio::time::Instant;

use super::{DriftChecker, instances::InstanceReads, verdicts::VerdictCache};
use crate::runtime::messages::ClusterChanged;

impl DriftChecker {
    pub(super) fn enqueue(&mut self, claim: &Claim) {
        self.queue.insert((claim.pool.clone(), claim.meta.key.clone()));
    }

    pub(super) fn enqueue_where(&mut self, wanted: impl Fn(&VerdictCache, &Claim) -> bool) {
        let claims = self.state.view.claims.values().filter(|claim| wanted(&self.verdicts, claim));
        self.queue.extend(claims.map(|claim| (claim.pool.clone(), claim.meta.key.clone())));
    }

    pub(super) fn enqueue_keys(&mut self, keys: impl IntoIterator<Item = Key>) {
        let claims = keys.into_iter().filter_map(|key| Some((self.state.view.claims.get(&key)?.pool.clone(), key)));
        self.queue.extend(claims);
    }

    /// Walks the fleet only if a class now expects something else, or a pool names another class.
    pub(super) fn follow_classes_and_pools(&mut self, old: &ClusterChanged) {
        let ClusterChanged { view, resolutions, .. } = self.state.clone();
        let edited = changes(&old.view.classes, &view.classes).map(|change| change.key);
        let resolved = changes(&old.resolutions, &resolutions).map(|change| change.key);

        let (mut different, mut fresher) = (BTreeSet::new(), BTreeSet::new());
        for key in edited.chain(resolved).collect::<BTreeSet<_>>() {
            let class = view.classes.get(key).filter(|class| !class.meta.deleting);
            let new = class.map(|class| {
                Rc::new(Expected::of(class, resolutions.get(key).map(Arc::as_ref), self.env.cluster_identity()))
            });
            match (self.expected.remove(key), &new) {
                (Some(old), Some(new)) if old == *new => {}
                (Some(old), Some(new)) if old.asks_the_same_as(new) => drop(fresher.insert(key)),
                _ => drop(different.insert(key)),
            }
            self.expected.extend(new.map(|new| (key.clone(), new)));
        }

        let pools_of = |classes: &BTreeSet<&Key>| -> BTreeSet<&Key> {
            if classes.is_empty() {
                return BTreeSet::new();
            }
            let pools =
                view.pools.values().filter(|pool| pool.class.as_ref().is_some_and(|class| classes.contains(class)));
            pools.map(|pool| &pool.meta.key).collect()
        };
        let (mut different, fresher) = (pools_of(&different), pools_of(&fresher));
        let repointed = changes(&old.view.pools, &view.pools)
            .filter(|change| change.old.map(|pool| &pool.class) != change.new.map(|pool| &pool.class));
        different.extend(repointed.map(|change| change.key));

        if !different.is_empty() || (!fresher.is_empty() && self.verdicts.has_gaps()) {
            self.enqueue_where(|verdicts, claim| {
                claim
                    .pool
                    .as_ref()
                    .is_some_and(|pool| different.contains(pool) || (fresher.contains(pool) && verdicts.has_gap(claim)))
            });
        }
    }

    pub(super) fn advance(&mut self, ctx: &mut Context<Self>) {
        let now = Instant::now();
        let retries = self.retries.take_due(now, IDS_PER_QUERY);
        self.enqueue_keys(retries);
        self.start_reads(ctx);
        self.start_batch(ctx);
        self.verdicts.publish();

        let InstanceReads { running, next_listing, next_lookup, unseen, .. } = &self.reads;
        let read_at =
            (!running).then(|| if unseen.is_empty() { *next_listing } else { *next_listing.min(next_lookup) });
        if let Some(at) = read_at.into_iter().chain(self.retries.next_round()).min() {
            self.timer.set(ctx, at, Self::advance);
        }
    }
}
