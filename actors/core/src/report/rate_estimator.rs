//! Works out how many of a pool's drifted nodes Karpenter can replace now, and what blocks the others.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    BlockerCount, BlockerSummary, DisruptionRate, Facts,
    evaluator::Evaluator,
    held::HeldBy,
    rate::{RateEstimate, Window},
    workloads::NodeWorkloads,
};
use crate::{
    codec::quantity_text,
    disruption::{
        blockers,
        blockers::{Blocker, Capacity, LaunchCapacity, NodeBlockers},
        budget::Budgets,
        limits::limit_passed_by,
        pace::StaticPool,
    },
    model::{Claim, Class, Failure, Key, Pool, READY, Reservation, Truth, View},
    nodeclass::selectors,
};

pub(super) struct RateEstimator<'a> {
    facts: &'a Facts,
    evaluator: &'a Evaluator<'a>,
    /// The live cluster, or the cluster as a plan would leave it.
    view: &'a View,
    claims: BTreeMap<&'a Key, Vec<&'a Claim>>,
}

impl<'a> RateEstimator<'a> {
    pub fn new(evaluator: &'a Evaluator<'a>, view: &'a View) -> Self {
        let mut claims: BTreeMap<&Key, Vec<&Claim>> = BTreeMap::new();
        for claim in view.claims.values() {
            if let Some(pool) = &claim.pool {
                claims.entry(pool).or_default().push(claim);
            }
        }
        Self { facts: evaluator.facts, evaluator, view, claims }
    }

    /// `pool` may have any spec, the live one or a planned one.
    pub async fn estimate(&self, pool: &Pool, drifted: &BTreeSet<&Key>) -> RateEstimate {
        let now = self.facts.cluster.taken;
        let workloads = NodeWorkloads::read(self.facts, !drifted.is_empty()).await;
        let claims = self.claims.get(&pool.meta.key).map_or(&[][..], Vec::as_slice);
        let members: Vec<_> =
            claims.iter().map(|claim| workloads.member(claim, drifted.contains(&claim.meta.key))).collect();

        let mut failures: Vec<String> = workloads.failures().collect();
        let mut supply = self.readiness(pool);
        match self.reservations(pool).await {
            Ok(reservations) => supply.reservations = reservations,
            Err(why) => failures.push(format!("the pool's reservations cannot be read: {why}")),
        }
        let budgets = Budgets::of(pool);
        let known = budgets.as_ref().ok();
        let held_by = HeldBy::of(pool.meta.name(), claims, self.facts);
        let gate = |claim: &Key| held_by.as_ref()?.blocker_of(self.view.claims.get(claim)?).cloned();
        let assessment = blockers::assess(pool, known.unwrap_or(&Budgets::default()), &supply, &members, gate, now);

        let at_most = known.map(|_| assessment.can_go_now);
        let in_force = known.and_then(|budgets| budgets.in_force(now, assessment.total));
        let next_change = known.and_then(|budgets| budgets.next_change(now, assessment.total));
        let protected = claims.iter().filter(|claim| assessment.held.get(&claim.meta.key).is_some_and(is_protected));
        let mut pace = DisruptionRate {
            drifted: drifted.len(),
            // What could not be read can only block more nodes.
            can_go_now: at_most.filter(|nodes| failures.is_empty() || *nodes == 0),
            budget: in_force.map(|(budget, _)| budget.to_string()),
            allowance: in_force.map(|(_, allowed)| allowed),
            unavailable: assessment.unavailable,
            do_not_disrupt: protected.filter_map(|claim| claim.node.as_deref()).map(str::to_owned).collect(),
            next_window: next_change.map(|(at, allowance)| Window { at, allowance }),
            caveats: failures,
        };
        if !drifted.is_empty() {
            pace.caveats.extend(self.limit_caveats(pool, drifted).await);
        }
        pace.caveats.extend(budgets.as_ref().err().map(ToString::to_string));

        let blockers = BlockerCount::all_in(&assessment);
        let holds = BlockerSummary { can_go_at_most: at_most, blockers, free_reserved_slots: supply.free_slots() };
        RateEstimate { pace, holds, held: assessment.held }
    }

    /// At its limit Karpenter still swaps a node for one that is no larger, so this lowers no count.
    async fn limit_caveats(&self, pool: &Pool, drifted: &BTreeSet<&Key>) -> Vec<String> {
        let live = self.facts.view.pools.get(&pool.meta.key).filter(|_| StaticPool::of(pool).is_none());
        let pool = Pool { usage: live.map(|live| live.usage.clone()).unwrap_or_default(), ..pool.clone() };
        let Some((resource, used)) = limit_passed_by(&pool, 1).and_then(|it| pool.usage.get_key_value(it)) else {
            return Vec::new();
        };
        let limit = quantity_text(&pool.spec["limits"][resource]);
        let at_limit = format!(
            "it uses {used} of its limit of {limit} {resource}, so a node goes only if its replacement needs no more than it frees"
        );
        let nodes = self.facts.nodes.clone().await;
        let blocked = drifted.iter().find_map(|claim| nodes.disruption_blocked.get_key_value(&*claim.name));
        let said = blocked.map(|(claim, message)| format!("Karpenter says of {claim}: {message}"));
        [at_limit].into_iter().chain(said).collect()
    }

    fn class_of(&self, pool: &Pool) -> Option<&Class> {
        self.view.classes.get(pool.class.as_ref()?).map(AsRef::as_ref)
    }

    /// Status describes the live class and pool, so it says nothing of a class that a plan edits or swaps.
    fn readiness(&self, pool: &Pool) -> LaunchCapacity {
        let live = &self.facts.view;
        let missing_class = pool.class.clone().filter(|class| self.view.get(class).is_none());
        let mut supply = LaunchCapacity { missing_class, ..LaunchCapacity::default() };
        let unedited = self
            .class_of(pool)
            .and_then(|class| live.classes.get(&class.meta.key).filter(|live| live.spec == class.spec));
        if let Some(class) = unedited {
            supply.unready_class = why_not_ready(class).map(|why| (class.meta.key.clone(), why));
            if let Some(live) = live.pools.get(&pool.meta.key).filter(|live| live.class == pool.class) {
                supply.unready_pool.clone_from(&live.not_ready);
            }
        }
        supply
    }

    /// The reservations that replacements could launch into. `None` if the pool can launch without one.
    async fn reservations(&self, pool: &Pool) -> Result<Option<Vec<Reservation>>, Failure> {
        let capacity = Capacity::of(pool).ok().filter(Capacity::is_only_reserved);
        let Some((capacity, class)) = capacity.zip(self.class_of(pool)) else { return Ok(None) };
        let found = self.evaluator.cache.union(&selectors::reservations(&class.selectors.reservations)?).await?;
        let live = self.facts.view.classes.get(&class.meta.key);
        let entries = || live.iter().flat_map(|class| &class.status.capacity_reservations);
        let is_usable = |reservation: &Reservation| {
            reservation.is_in_force(self.facts.cluster.taken)
                && capacity.can_use(reservation)
                && !entries().any(|entry| entry.id == reservation.id && entry.is_expiring())
        };
        Ok(Some(found.reservations.into_values().filter(is_usable).collect()))
    }
}

fn why_not_ready(class: &Class) -> Option<String> {
    if class.meta.deleting {
        return Some("it is being deleted".to_owned());
    }
    let ready = class.status.condition(READY).filter(|ready| ready.status != Truth::True)?;
    Some(if ready.message.is_empty() { &ready.reason } else { &ready.message }.clone())
}

fn is_protected(held: &NodeBlockers) -> bool {
    held.blockers.iter().any(Blocker::is_do_not_disrupt)
}
