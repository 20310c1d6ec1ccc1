//! What a class's rollouts have shown of its images: which are good, and which one caused a halt.

use std::collections::BTreeSet;

use serde_json::json;

use super::ClassPin;
use crate::{
    api::{FailedImage, Halt, Part, VariantPin},
    model::{Class, ImageId, View},
    rollout::{PoolRollout, WebhookProbe, target::digest},
};

const MAX_FAILED: usize = 10;

/// A digest of the pool's template and the class's spec, without what `ignore` lists. The ledger stores it.
fn spec_digest(pool: &PoolRollout, class: &Class) -> String {
    let ignore = &pool.policy.ignore;
    let template = pool.pool.as_ref().map(|pool| ignore.strip(&pool.spec)["template"].take());
    digest(json!([template, ignore.strip(class.spec.as_value())]))
}

impl ClassPin {
    pub(super) fn is_class_of(&self, pool: &PoolRollout) -> bool {
        pool.pool.as_ref().is_some_and(|pool| pool.class.as_ref() == Some(&self.key))
    }

    /// An image that is found to have failed is taken out by the next pass.
    pub(super) fn learn(&mut self, pools: &[&PoolRollout], view: &View) {
        let Some(class) = view.classes.get(&self.key).filter(|_| self.class.is_ok() && !self.differs_from_pin()) else {
            return;
        };
        let is_up_to_date = |pool: &&&PoolRollout| pool.target.is_ok() && pool.class.as_ref() == Some(class);
        let is_at_rest =
            |pool: &&&PoolRollout| is_up_to_date(pool) && pool.unfinished().is_none() && pool.record.halt().is_none();

        self.hold.at_rest.retain(|name, _| pools.iter().any(|pool| pool.name == *name));
        let resting = pools.iter().filter(is_at_rest);
        self.hold.at_rest.extend(resting.map(|pool| (pool.name.clone(), spec_digest(pool, class))));
        if pools.iter().all(|pool| is_at_rest(&pool)) {
            // An image that no node has run is not proven. Without a gated pool, none ever could.
            let good = pools.iter().flat_map(|pool| &pool.record.verdicts.good);
            let good: BTreeSet<&ImageId> = good.filter_map(Part::image).collect();
            for image in self.hold.variants.values_mut().map(|pinned| &mut pinned.in_force) {
                image.proven |= pools.is_empty() || good.contains(&image.id);
            }
        }

        for (pool, halt) in pools.iter().filter(is_up_to_date).filter_map(|pool| Some((pool, pool.record.halt()?))) {
            let suspects = self.suspects(halt);
            if suspects.is_empty() {
                continue;
            }
            if let Some(why) = self.why_not_go_back(pool, class, pools, view) {
                self.stays_halted = Some(format!("it does not go back after the halt, since {why}"));
                continue;
            }
            let cause = halt.cause().unwrap_or_default();
            let failed = &mut self.hold.failed;
            failed.extend(suspects.into_iter().map(|id| FailedImage {
                id,
                cause: cause.clone(),
                ..FailedImage::default()
            }));
            failed.drain(..failed.len().saturating_sub(MAX_FAILED));
        }
    }

    /// The new images among the halt's bad parts.
    fn suspects(&self, halt: &Halt) -> BTreeSet<ImageId> {
        let criteria = self.criteria();
        let is_suspect = |pinned: &&VariantPin| {
            let image = &pinned.in_force;
            !image.proven
                && halt.parts.iter().any(|part| part.image() == Some(&image.id))
                && criteria.rejection(image).is_none()
                && pinned.way_back(|earlier| criteria.rejection(earlier).is_none()).is_some()
        };
        self.hold.variants.values().filter(is_suspect).map(|pinned| pinned.in_force.id.clone()).collect()
    }

    fn why_not_go_back(
        &self,
        halted: &PoolRollout,
        class: &Class,
        pools: &[&PoolRollout],
        view: &View,
    ) -> Option<String> {
        // A pool that is not gated may have rolled already, and would roll back all at once.
        let is_gated = |name: &str| {
            let pool = pools.iter().find(|pool| pool.name == name);
            pool.is_some_and(|pool| pool.record.orphaned.is_none() && !matches!(pool.probe, WebhookProbe::Failed(_)))
        };
        let mut users = view.pools.values().filter(|pool| pool.class.as_ref() == Some(&self.key));
        if let Some(pool) = users.find(|pool| !is_gated(pool.meta.name())) {
            return Some(format!("the pool {} is not gated", pool.meta.name()));
        }
        let is_unedited = self.hold.at_rest.get(&halted.name) == Some(&spec_digest(halted, class));
        (!is_unedited).then(|| "the image came together with an edit".to_owned())
    }
}
