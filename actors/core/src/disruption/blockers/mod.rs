//! What keeps Karpenter from replacing a drifted node, and how many of a pool's nodes it can replace now.
//!
//! ```text
//! Member: one claim, its Node and its pods ──┐
//! Budgets, and a static pool's counts ───────┼─▶ assess ─▶ Assessment: each node's Blockers
//! LaunchCapacity: whether a replacement can start ───┘
//! ```
//!
//! Whether the pods would fit on other nodes is not simulated: a node that has pods to move is taken to need a new one.

mod blocker;
mod member;
pub(crate) mod pods;
mod supply;

use std::collections::BTreeMap;

use jiff::Timestamp;

pub(crate) use self::supply::Capacity;
pub use self::{
    blocker::Blocker,
    member::{Member, NodeBlockers, Stage},
    supply::LaunchCapacity,
};
use super::{budget::Budgets, pace::StaticPool};
use crate::model::{Key, Pool};

#[derive(Debug, Default)]
pub struct Assessment {
    /// The nodes that a budget's percentage applies to, and those of them that count against the budget.
    pub total: usize,
    pub unavailable: usize,
    pub can_go_now: usize,
    /// Why no replacement can start, even if no node needs one.
    pub shortages: Vec<Blocker>,
    /// For each drifted claim that is not draining.
    pub held: BTreeMap<Key, NodeBlockers>,
}

/// `members` are all of the pool's claims. `gate` returns the blocker of a claim that a rollout holds.
pub fn assess(
    pool: &Pool,
    budgets: &Budgets,
    supply: &LaunchCapacity,
    members: &[Member<'_>],
    gate: impl Fn(&Key) -> Option<Blocker>,
    now: Timestamp,
) -> Assessment {
    let counted = || members.iter().filter(|member| member.is_counted());
    let (total, unavailable) = (counted().count(), counted().filter(|member| member.is_unavailable()).count());
    let fixed = StaticPool::of(pool);

    // Each bound is how many more disruptions may start, and the blocker to report if that is 0.
    let mut bounds = Vec::from_iter(budgets.in_force(now, total).map(|(budget, allowance)| {
        let opens = (allowance <= unavailable).then(|| budgets.next_above(now, total, unavailable)).flatten();
        let blocker = Blocker::Budget { budget: budget.to_string(), allowance, unavailable, opens };
        (allowance.saturating_sub(unavailable), blocker)
    }));
    bounds.extend(fixed.into_iter().flat_map(|fixed| static_bounds(fixed, members)));
    bounds.extend(supply.missing_class.clone().map(|class| (0, Blocker::ClassMissing { class })));
    let closed: Vec<&Blocker> = bounds.iter().filter(|(room, _)| *room == 0).map(|(_, blocker)| blocker).collect();
    let shortages = supply.shortages(fixed.is_some());

    let (mut held, mut without_replacement, mut replaceable) = (BTreeMap::new(), 0_usize, 0);
    for member in members.iter().filter(|member| member.is_drifted && !member.is_deleting()) {
        let mut own = member.held(now);
        own.blockers.splice(..0, gate(member.claim));
        own.blockers.extend(closed.iter().copied().cloned());
        // A static pool replaces even an empty node.
        let needs_replacement = fixed.is_some() || member.pods.movable > 0;
        if needs_replacement {
            own.blockers.extend(shortages.iter().cloned());
        }
        if own.blockers.is_empty() {
            *(if needs_replacement { &mut replaceable } else { &mut without_replacement }) += 1;
        }
        held.insert(member.claim.clone(), own);
    }
    let unblocked = without_replacement + supply.free_slots().map_or(replaceable, |slots| slots.min(replaceable));
    let can_go_now = bounds.iter().map(|(room, _)| *room).fold(unblocked, usize::min);
    Assessment { total, unavailable, can_go_now, shortages, held }
}

fn static_bounds(
    StaticPool { replicas, limit }: StaticPool,
    members: &[Member<'_>],
) -> impl Iterator<Item = (usize, Blocker)> + use<> {
    let (claims, staying) = (members.len(), members.iter().filter(|member| !member.is_deleting()).count());
    let surplus = (staying > replicas).then_some((0, Blocker::AboveReplicas { replicas, claims: staying }));
    surplus.into_iter().chain(limit.map(|limit| (limit.saturating_sub(claims), Blocker::NodeLimit { limit, claims })))
}
