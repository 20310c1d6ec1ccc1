//! Which pools are held, by which NodeRollout, and how they leave.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use jiff::Timestamp;

use super::{Group, Memory, NoTarget, PoolRollout, Write, policy_of};
use crate::{
    api::{Gate, Halt, Ledger, NodeRollout, Phase, PoolRecord, WebhookScope, owner_of},
    disruption::pace::StaticPool,
    model::{Api, Claim, ClusterIdentity, Kind, UnknownFields, View},
    time::between,
};

/// A NodeRollout that is replaced or renamed is gone for a moment, in which its pools must not run free.
pub(super) const RENAME_GRACE: Duration = Duration::from_secs(15);
/// With more held claims than the first number, a webhook freezes the counters in the pool's status. It stops when the
/// pool is down to the second number.
const FREEZE_COUNTERS: (usize, usize) = (100, 50);

pub struct RolloutSet {
    pub groups: Vec<Group>,
    orphans: Vec<PoolRollout>,
    unknown_ledger_fields: UnknownFields,
}

impl RolloutSet {
    pub fn new(
        rollouts: &[NodeRollout],
        ledger: Ledger,
        mut memories: BTreeMap<String, Memory>,
        view: &View,
        now: Timestamp,
    ) -> Self {
        let mut records = ledger.pools;
        let mut new_pool = |name: &str, record, policy| {
            PoolRollout::new(name, record, policy, memories.remove(name).unwrap_or_default(), view, now)
        };
        let mut groups = Vec::new();
        for rollout in rollouts {
            let (policy, mut pools, mut taken) = (policy_of(rollout), Vec::new(), Vec::new());
            for pool in rollout.pools() {
                if let Some(older) = owner_of(pool, rollouts).filter(|owner| owner.name() != rollout.name()) {
                    taken.push((pool.to_owned(), older.name().to_owned()));
                    continue;
                }
                let stored = records.remove(pool).unwrap_or_default();
                let record = PoolRecord { rollout: rollout.name().to_owned(), orphaned: None, ..stored };
                pools.push(new_pool(pool, record, policy.clone().ok()));
            }
            groups.push(Group { rollout: rollout.clone(), policy, pools, taken, events: Vec::new() });
        }
        // A pool whose NodeRollout is still here was dropped from it. One that is stopped may be on its way to another.
        records
            .retain(|_, record| record.is_stopped() || rollouts.iter().all(|rollout| rollout.name() != record.rollout));
        let orphans = records.into_iter().map(|(pool, record)| {
            new_pool(&pool, PoolRecord { orphaned: record.orphaned.or(Some(now)), ..record }, None)
        });
        let mut rollout_set = Self { groups, orphans: orphans.collect(), unknown_ledger_fields: ledger.unknown };

        let mut by_pool: BTreeMap<&str, _> =
            rollout_set.pool_rollouts_mut().map(|pool| (&*pool.name, &mut pool.claims)).collect();
        for (pool, claim) in view.claims.values().filter_map(|claim| Some((pool_of(claim)?, claim))) {
            if let Some(claims) = by_pool.get_mut(pool) {
                claims.push(claim.clone());
            }
        }
        rollout_set
    }

    /// Stands in for a ledger that cannot be read, in which any pool that is gated now may be halted.
    pub fn presumed_ledger(gate: Option<&Gate>, now: Timestamp) -> Ledger {
        let mut ledger = Ledger::default();
        for pool in gate.iter().flat_map(|gate| &gate.entries.pools) {
            ledger.pools.insert(pool.clone(), PoolRecord { paused: Some(now), ..PoolRecord::default() });
        }
        ledger
    }

    /// Stands in for a ledger that is gone, with the halts and pauses that the gated pools' statuses still show.
    pub fn recovered_ledger(rollouts: &[NodeRollout], gate: Option<&Gate>, now: Timestamp) -> Ledger {
        let mut ledger = Ledger::default();
        for rollout in rollouts.iter().filter(|rollout| !rollout.status.stop.is_empty()) {
            let (status, ignore) = (&rollout.status, rollout.policy().unwrap_or_default().ignore);
            for pool in
                status.pools.iter().filter(|pool| gate.is_some_and(|gate| gate.entries.pools.contains(&pool.name)))
            {
                let is_halted = status.phase == Phase::Halted && pool.name == status.pool;
                let halt = is_halted.then(|| Halt {
                    target: pool.target.clone(),
                    since: now,
                    nodes: status.bad_nodes.iter().cloned().map(Into::into).collect(),
                    ..Halt::default()
                });
                let record = PoolRecord {
                    target: pool.target.clone(),
                    ignore: ignore.clone().into(),
                    paused: (status.phase == Phase::Paused).then_some(now),
                    halts: Vec::from_iter(halt),
                    ..PoolRecord::default()
                };
                ledger.pools.insert(pool.name.clone(), record);
            }
        }
        ledger
    }

    pub fn pool_rollouts(&self) -> impl Iterator<Item = &PoolRollout> {
        self.groups.iter().flat_map(|group| &group.pools).chain(&self.orphans)
    }

    pub fn pool_rollouts_mut(&mut self) -> impl Iterator<Item = &mut PoolRollout> {
        self.groups.iter_mut().flat_map(|group| &mut group.pools).chain(&mut self.orphans)
    }

    /// The pools whose new nodes are to be read.
    pub fn pools_to_judge(&mut self) -> impl Iterator<Item = &mut PoolRollout> {
        self.groups.iter_mut().filter(|group| group.is_judging()).flat_map(|group| &mut group.pools)
    }

    /// Takes in the targets, the `Drifted` conditions, and approvals, pauses and resumes.
    pub fn follow(&mut self, view: &View, cluster_identity: &ClusterIdentity) {
        for group in &mut self.groups {
            for pool in &mut group.pools {
                pool.follow_target(view, cluster_identity);
                pool.notice_missed_target(view);
                pool.review_releases();
                pool.settle(view, cluster_identity);
            }
            group.take_requests();
        }

        let is_in_grace =
            |pool: &PoolRollout| pool.record.orphaned.is_some_and(|since| between(since, pool.now) < RENAME_GRACE);
        let has_moved_on = |pool: &PoolRollout| match &pool.target {
            Ok(target) => !pool.record.target.is_empty() && *target != pool.record.target,
            Err(why) => matches!(why, NoTarget::PoolMissing(_)),
        };
        // The pools after a halted one have not had the bad change only because of the halt.
        let was_dropped =
            |pool: &PoolRollout| self.groups.iter().any(|group| group.rollout.name() == pool.record.rollout);
        let stopped =
            self.orphans.iter().filter(|pool| pool.record.is_stopped() && !has_moved_on(pool) && !was_dropped(pool));
        let stopped: BTreeSet<String> = stopped.map(|pool| pool.record.rollout.clone()).collect();
        self.orphans
            .retain(|pool| is_in_grace(pool) || (stopped.contains(&pool.record.rollout) && !has_moved_on(pool)));
        for pool in &mut self.orphans {
            pool.review_releases();
            pool.stop_releasing();
        }
    }

    /// Judges the new nodes, and moves each rollout on as far as it may go.
    pub fn advance(&mut self, interval: Duration) {
        let longest_gap = interval.saturating_mul(3).max(Duration::from_mins(1));
        for group in &mut self.groups {
            group.advance(longest_gap);
        }
    }

    pub fn choose(&mut self) {
        self.pool_rollouts_mut().for_each(PoolRollout::choose);
    }

    pub fn ledger(&self) -> Ledger {
        let mut ledger = Ledger::default();
        ledger.unknown = self.unknown_ledger_fields.clone();
        ledger.pools.extend(self.pool_rollouts().map(|pool| (pool.name.clone(), pool.record.clone())));
        ledger
    }

    /// What the webhooks should be registered for, given what they are now.
    pub fn entries(&self, present: &WebhookScope) -> WebhookScope {
        let mut entries = WebhookScope::default();
        for pool in self.pool_rollouts() {
            entries.pools.insert(pool.name.clone());
            let most = if present.crowded_pools.contains(&pool.name) { FREEZE_COUNTERS.1 } else { FREEZE_COUNTERS.0 };
            let has_many_held = pool.not_deleting().filter(|claim| claim.held).count() > most;
            let Some(node_pool) = pool.pool.as_ref().filter(|_| has_many_held) else { continue };
            entries.crowded_classes.extend(node_pool.class.iter().map(|class| class.name.to_string()));
            if StaticPool::of(node_pool).is_none() {
                entries.crowded_pools.insert(pool.name.clone());
            }
        }
        entries
    }

    /// What is to be done to the claims of the pools that are held. Nothing is deleted in a rollout that is stopped.
    pub fn writes(&self, saved: bool) -> Vec<(Write, Arc<Claim>)> {
        let governed = self.groups.iter().flat_map(|group| {
            let may_delete = group.policy.is_ok() && !group.is_paused();
            group.pools.iter().flat_map(move |pool| pool.writes(saved, may_delete && pool.record.halt().is_none()))
        });
        let orphaned = self.orphans.iter().flat_map(|pool| pool.writes(false, false));
        governed.chain(orphaned).map(|(write, claim)| (write, claim.clone())).collect()
    }

    /// The writes that give all pools but the `held` ones back to Karpenter.
    pub fn writes_for_the_rest(held: &BTreeSet<&str>, gate: Option<&Gate>, view: &View) -> Vec<(Write, Arc<Claim>)> {
        let write_for = |claim: &Claim| {
            let pool = pool_of(claim).filter(|pool| !held.contains(pool))?;
            match gate.filter(|gate| gate.entries.pools.contains(pool)) {
                None => (claim.held || claim.release.is_some() || claim.launch.is_some()).then_some(Write::Restore),
                // The chart's entry stays whatever we do, so its claims have to be let through one by one.
                Some(gate) => (gate.fixed && claim.held && claim.release.is_none()).then_some(Write::LetPass),
            }
        };
        view.claims.values().filter_map(|claim| Some((write_for(claim)?, claim.clone()))).collect()
    }

    /// The pools that stay held although their NodeRollout was deleted, each with that NodeRollout's name.
    pub fn orphans(&self) -> BTreeMap<String, String> {
        let is_late =
            |pool: &&PoolRollout| pool.record.orphaned.is_some_and(|since| between(since, pool.now) >= RENAME_GRACE);
        self.orphans.iter().filter(is_late).map(|pool| (pool.name.clone(), pool.record.rollout.clone())).collect()
    }

    pub fn into_memories(mut self) -> BTreeMap<String, Memory> {
        self.pool_rollouts_mut().map(|pool| (pool.name.clone(), std::mem::take(&mut pool.memory))).collect()
    }
}

fn pool_of(claim: &Claim) -> Option<&str> {
    let pool = claim.pool.as_ref().filter(|pool| pool.kind == Kind::NodePool && claim.meta.api == Api::V1)?;
    Some(&pool.name)
}
