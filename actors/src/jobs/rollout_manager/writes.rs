//! The writes to claims.

use std::{collections::BTreeMap, sync::Arc};

use nodeward_core::{
    history::HistoryEvent,
    model::{Claim, Object, history::Reason},
    ports::{ClusterExt as _, ErrorKind, Patch, PortResult},
    rollout::{
        EventReason, PoolRollout, RolloutSet, Write,
        patch::{disown, release, resubmit, unhold},
    },
};

use super::{
    pass::Pass,
    reads::{for_each, live_claim},
};
use crate::runtime::env::Env;

/// The rest wait for the next pass, so that a fleet that is being held or let go delays no halt.
pub(super) const WRITES_PER_PASS: usize = 500;
/// The value of a release that no step asked for.
const NO_TARGET: &str = "none";

enum Effect {
    Done,
    Deleted,
    /// The gate let a `Drifted` condition through that it should have held.
    NotHeld,
}

impl Pass {
    pub(super) async fn write_claims(&mut self, mut writes: Vec<(Write, Arc<Claim>)>, rollout_set: &mut RolloutSet) {
        let targets = self.confirm_targets(&writes, rollout_set).await;
        writes.retain(|(write, claim)| !write.lets_a_node_go() || targets.contains_key(pool(claim)));
        writes.sort_by_key(|(write, _)| *write);
        let has_more = writes.len() > WRITES_PER_PASS;
        writes.truncate(WRITES_PER_PASS);

        let env = self.env.clone();
        let send = async |(write, claim): &(Write, Arc<Claim>)| {
            let target = targets.get(pool(claim)).filter(|_| *write == Write::Release);
            apply(&env, *write, claim, target.map_or(NO_TARGET, String::as_str)).await
        };
        for ((write, claim), effect) in for_each(writes, send).await {
            let is_its = |pool_rollout: &PoolRollout| pool_rollout.name() == pool(&claim);
            match self.unless_failed(effect) {
                Some(Effect::Done) => self.outcome.has_more |= has_more,
                Some(Effect::NotHeld) => rollout_set
                    .pool_rollouts_mut()
                    .filter(|pool_rollout| is_its(pool_rollout))
                    .for_each(PoolRollout::forget_dry_run),
                Some(Effect::Deleted) => {
                    let why =
                        if write == Write::Evict { "is bad and blocks its own replacement" } else { "never came up" };
                    let message = format!("{}: deleted {}, which {why}", pool(&claim), claim.meta.name());
                    if let Some(group) =
                        rollout_set.groups.iter().find(|group| group.pool_rollouts().iter().any(is_its))
                    {
                        self.announce(&group.rollout, &EventReason::BadClaimDeleted.saying(message));
                    }
                }
                None => {}
            }
        }
    }

    /// The reads of a pass take time, in which the target that it lets nodes go for may have changed.
    async fn confirm_targets(
        &mut self,
        writes: &[(Write, Arc<Claim>)],
        rollout_set: &RolloutSet,
    ) -> BTreeMap<String, String> {
        let mut targets = BTreeMap::new();
        for pool_rollout in rollout_set.pool_rollouts() {
            let lets_go =
                |(write, claim): &(Write, Arc<Claim>)| write.lets_a_node_go() && pool(claim) == pool_rollout.name();
            if writes.iter().any(lets_go) {
                let read = self.read_pool_and_class(pool_rollout).await;
                if self.unless_failed(read).is_some() && pool_rollout.has_target_of(&self.view) {
                    targets.insert(pool_rollout.name().to_owned(), pool_rollout.stored_target().to_owned());
                }
            }
        }
        targets
    }
}

fn pool(claim: &Claim) -> &str {
    claim.pool.as_ref().map_or("", |pool| &pool.name)
}

async fn apply(env: &Env, write: Write, claim: &Arc<Claim>, target: &str) -> PortResult<Effect> {
    match write {
        Write::Release => drop(env.patch(&release(claim, Some(target))).await?),
        Write::LetPass => drop(env.restore(&release(claim, Some(target))).await?),
        Write::TakeBack | Write::Hold => {
            let is_not_held = |claim: &Claim| claim.mark.is_some() && !claim.held && !claim.meta.deleting;
            // This fails if Karpenter has begun since the claim was read.
            let take_back = claim.release.is_some().then(|| release(claim, None));
            if let Some(claim) = after(env, claim, take_back).await?.filter(|claim| is_not_held(claim))
                && matches!(env.patch(&resubmit(&claim)).await?, Object::Claim(sent) if is_not_held(&sent))
            {
                return Ok(Effect::NotHeld);
            }
        }
        Write::Restore => {
            if let Some(patch) = after(env, claim, disown(claim)).await?.and_then(|claim| unhold(&claim)) {
                env.restore(&patch).await?;
            }
        }
        Write::Delete | Write::Evict => {
            if live_claim(env, claim)
                .await?
                .is_some_and(|live| live.initialized == claim.initialized && !live.meta.deleting)
            {
                let result = env.delete(&claim.meta).await;
                // One that timed out may have gone through.
                if result.as_ref().err().is_none_or(|error| error.kind == ErrorKind::Timeout) {
                    env.record_history(HistoryEvent::Deleted(claim.meta.uid.clone(), Reason::Rollout));
                }
                return result.map(|()| Effect::Deleted);
            }
        }
    }
    Ok(Effect::Done)
}

/// The claim as the patch leaves it, if there is one.
async fn after(env: &Env, claim: &Arc<Claim>, patch: Option<Patch>) -> PortResult<Option<Arc<Claim>>> {
    let Some(patch) = patch else { return Ok(Some(claim.clone())) };
    Ok(if let Object::Claim(patched) = env.restore(&patch).await? { Some(patched) } else { None })
}
