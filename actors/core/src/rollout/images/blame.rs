//! What a class's rollouts have shown of its images: which are good, and which one caused a halt.

use std::collections::BTreeSet;

use serde_json::json;

use super::ClassPin;
use crate::{
    api::{FailedImage, Halt, VariantPin},
    model::{Class, ImageId, View},
    rollout::{PoolRollout, RolloutSet, WebhookProbe, target::digest},
};

const MAX_FAILED: usize = 10;

/// All that a user can edit, less what is ignored. The ledger stores it.
fn setting(pool_rollout: &PoolRollout, class: &Class) -> String {
    let ignore = &pool_rollout.policy.ignore;
    let template = pool_rollout.pool.as_ref().map(|pool| ignore.strip(&pool.spec)["template"].take());
    digest(json!([template, ignore.strip(class.spec.as_value())]))
}

impl ClassPin {
    pub(super) fn is_class_of(&self, pool_rollout: &PoolRollout) -> bool {
        pool_rollout.pool.as_ref().is_some_and(|pool| pool.class.as_ref() == Some(&self.key))
    }

    /// An image that is found to have failed is taken out by the next pass.
    pub(super) fn learn(&mut self, rollout_set: &RolloutSet, view: &View) {
        let Some(class) = view.classes.get(&self.key).filter(|_| self.class.is_ok() && !self.differs_from_pin()) else {
            return;
        };
        let pool_rollouts: Vec<&PoolRollout> =
            rollout_set.pool_rollouts().filter(|pool_rollout| self.is_class_of(pool_rollout)).collect();
        let is_up_to_date =
            |pool_rollout: &&&PoolRollout| pool_rollout.target.is_ok() && pool_rollout.has_target_of(view);
        let is_at_rest = |pool_rollout: &&&PoolRollout| {
            is_up_to_date(pool_rollout) && pool_rollout.record.run.is_none() && pool_rollout.record.halt().is_none()
        };

        self.hold.at_rest.retain(|pool, _| pool_rollouts.iter().any(|pool_rollout| pool_rollout.name == *pool));
        let resting = pool_rollouts.iter().filter(is_at_rest);
        self.hold.at_rest.extend(resting.map(|pool_rollout| (pool_rollout.name.clone(), setting(pool_rollout, class))));
        if pool_rollouts.iter().all(|pool_rollout| is_at_rest(&pool_rollout)) {
            self.hold.variants.values_mut().for_each(|track| track.in_force.proven = true);
        }

        for (pool_rollout, halt) in pool_rollouts
            .iter()
            .filter(is_up_to_date)
            .filter_map(|pool_rollout| Some((pool_rollout, pool_rollout.record.halt()?)))
        {
            let suspects = self.suspects(pool_rollout, halt);
            if suspects.is_empty() {
                continue;
            }
            if let Some(why) = self.objection(pool_rollout, class, &pool_rollouts, view) {
                self.stays_halted = Some(format!("it does not go back after the halt, since {why}"));
                continue;
            }
            let cause = halt.nodes.first().map(|bad| bad.to_string()).unwrap_or_default();
            let failed = &mut self.hold.failed;
            failed.extend(suspects.into_iter().map(|id| FailedImage {
                id,
                cause: cause.clone(),
                ..FailedImage::default()
            }));
            failed.drain(..failed.len().saturating_sub(MAX_FAILED));
        }
    }

    /// The new images that the bad nodes run, or all new images if those nodes have gone.
    fn suspects(&self, pool_rollout: &PoolRollout, halt: &Halt) -> BTreeSet<ImageId> {
        let run: Vec<&ImageId> =
            halt.nodes.iter().filter_map(|bad| pool_rollout.claim(&bad.claim)?.image.as_ref()).collect();
        let criteria = self.criteria();
        let is_suspect = |track: &&VariantPin| {
            let image = &track.in_force;
            !image.proven
                && (run.is_empty() || run.contains(&&image.id))
                && criteria.bar(image).is_none()
                && track.way_back(|earlier| criteria.bar(earlier).is_none()).is_some()
        };
        self.hold.variants.values().filter(is_suspect).map(|track| track.in_force.id.clone()).collect()
    }

    fn objection(
        &self,
        halted: &PoolRollout,
        class: &Class,
        pool_rollouts: &[&PoolRollout],
        view: &View,
    ) -> Option<String> {
        // A pool that is not gated may have rolled already, and would roll back all at once.
        let is_gated = |name: &str| {
            let pool_rollout = pool_rollouts.iter().find(|pool_rollout| pool_rollout.name == name);
            pool_rollout.is_some_and(|pool_rollout| {
                pool_rollout.record.orphaned.is_none() && !matches!(pool_rollout.proof, WebhookProbe::Failed(_))
            })
        };
        let mut pools = view.pools.values().filter(|pool| pool.class.as_ref() == Some(&self.key));
        if let Some(pool) = pools.find(|pool| !is_gated(pool.meta.name())) {
            return Some(format!("the pool {} is not gated", pool.meta.name()));
        }
        let is_unedited = self.hold.at_rest.get(&halted.name) == Some(&setting(halted, class));
        (!is_unedited).then(|| "the image came together with an edit".to_owned())
    }
}
