//! Judges rollouts by what becomes of the fleet. It keeps its own count of steps and soaks, and reads no ledger.
//!
//! From the manager it takes only promises: once a status has shown a halt or a pause, that must hold.

mod images;
mod likeness;
mod sight;
mod target_period;
mod verdicts;

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use jiff::Timestamp;
use nodeward_core::{
    api::{Ignore, Phase, Policy, RolloutStatus, owner_of},
    model::{Key, Object},
    time::{after, between},
};

use self::{
    images::ClassWatch,
    sight::Sight,
    target_period::{TargetPeriod, is_marked},
};
use crate::{fleet::Node, world::WorldState};

/// A node that had been up for this long at the first mark is older than the change.
const SETTLED_IN: Duration = Duration::from_secs(20);

#[derive(Default)]
pub struct RolloutInvariants {
    pools: BTreeMap<String, PoolWatch>,
    /// Those whose images a NodeRollout holds.
    classes: BTreeMap<String, ClassWatch>,
    /// When the manager last read the NodeRollouts. What it does next may rest on anything since.
    pass_began: Timestamp,
    /// When it last read a node.
    evidence: Timestamp,
    /// Until when the manager is excused from being prompt.
    troubled_until: Timestamp,
    /// The claims that there has been cause to blame.
    blamable: BTreeSet<String>,
    first_mark: Option<Timestamp>,
    /// By when the watch of claims will have shown all that has happened so far.
    claims_shown_by: Timestamp,
    pub only_observes: bool,
}

/// A pool that a NodeRollout has named.
#[derive(Default)]
struct PoolWatch {
    rollout: String,
    /// As the manager last read it. `None` if no NodeRollout named the pool then.
    orders: Option<Orders>,
    /// That of the last orders, which stays while there are none.
    ignore: Ignore,
    /// What the pool has asked of its nodes, the present last.
    aims: Vec<TargetPeriod>,
    /// By target, since when.
    halts: BTreeMap<String, Timestamp>,
    paused: Option<Timestamp>,
    approved: BTreeSet<String>,
    forgiven: BTreeSet<String>,
    /// A node whose pods fail has been let stay, so failing pods are nothing new.
    excuses_pods: bool,
    /// Since when the gate has been registered for it.
    entered: Option<Timestamp>,
    /// By claim: the aim of its release, and when Karpenter was last replacing it.
    releases: BTreeMap<String, usize>,
    busy: BTreeMap<String, Timestamp>,
    sight: Sight,
}

struct Orders {
    policy: Policy,
    is_paused: bool,
    /// The pools that come before this one.
    after: Vec<String>,
}

impl RolloutInvariants {
    /// For how long the manager has had all that it needs.
    fn calm(&self, now: Timestamp) -> Duration {
        between(self.troubled_until, now)
    }

    pub fn see_trouble(&mut self, lasts: Duration, now: Timestamp) -> Vec<String> {
        self.troubled_until = self.troubled_until.max(after(now, lasts));
        Vec::new()
    }

    pub fn see_pass(&mut self, state: &WorldState, now: Timestamp) -> Vec<String> {
        self.pass_began = now;
        self.pools.values_mut().for_each(|watch| watch.orders = None);
        let rollouts: Vec<_> = state.rollouts.all();
        for (rollout, pools) in rollouts.iter().map(|rollout| (rollout, rollout.pools())) {
            for (place, pool) in pools.iter().enumerate() {
                if owner_of(pool, &rollouts).is_some_and(|owner| owner.name() == rollout.name()) {
                    let watch = self.pools.entry((*pool).to_owned()).or_default();
                    rollout.name().clone_into(&mut watch.rollout);
                    watch.ignore = rollout.policy().unwrap_or_default().ignore;
                    watch.orders = Some(Orders {
                        policy: rollout.policy().unwrap_or_default(),
                        is_paused: rollout.metadata.annotations.pause.is_some(),
                        after: pools[..place].iter().map(|pool| (*pool).to_owned()).collect(),
                    });
                }
            }
        }
        Vec::new()
    }

    pub fn see_evidence(&mut self, now: Timestamp) -> Vec<String> {
        self.evidence = now;
        Vec::new()
    }

    /// Once a second.
    pub fn see_turn(&mut self, state: &WorldState, now: Timestamp) -> Vec<String> {
        let (lag, webhooks) = (&state.store.lag, &state.rollouts.webhooks);
        let longest_lag = [lag.classes, lag.claims, lag.pools, lag.calls].into_iter().max().unwrap_or_default().0;
        if state.faults.are_active()
            || !webhooks.is_served
            || webhooks.is_down()
            || !longest_lag.is_zero()
            || self.only_observes
        {
            // A call that hangs takes this long to time out.
            self.see_trouble(longest_lag.max(nodeward_core::ports::CALL_TIMEOUT), now);
        }
        self.claims_shown_by = self.claims_shown_by.max(after(now, lag.claims.0));
        self.see_blame(state, now);

        let (calm, evidence_age) = (self.calm(now), between(self.evidence, now));
        for (name, watch) in &mut self.pools {
            watch.entered = watch.entered.or(Some(now)).filter(|_| webhooks.pools().any(|pool| pool == name));
            watch.sight.note(state.fleet.nodes_of(name), self.claims_shown_by);
            watch.follow(state, name, calm, now);
            watch.count_soak(state, name, evidence_age, now);
            let tainted = state.fleet.nodes_of(name).filter(|node| node.tainted);
            watch.busy.extend(tainted.map(|node| (node.name().to_owned(), now)));
        }
        self.judge_images(state, now)
    }

    /// A node may be blamed for its defect. For a workload that fails anywhere it may be blamed only if no node is
    /// left to show that this is as old as the first change.
    fn see_blame(&mut self, state: &WorldState, now: Timestamp) {
        let fleet = &state.fleet;
        if self.first_mark.is_none() && fleet.nodes.iter().any(|node| is_marked(state, node)) {
            self.first_mark = Some(now);
        }
        let is_witness = |node: &Node| {
            node.registered.zip(self.first_mark).is_some_and(|(up, marked)| between(up, marked) > SETTLED_IN)
                && fleet.runs_what_always_fails(node)
                && node.draining.is_none()
        };
        for node in &fleet.nodes {
            let has_cause = node.quality.defect.is_some()
                || (fleet.runs_what_always_fails(node)
                    && self.first_mark.is_some()
                    && !fleet.nodes.iter().any(is_witness));
            if has_cause && !self.blamable.contains(node.name()) {
                self.blamable.insert(node.name().to_owned());
            }
        }
    }

    /// Only what is new and truly bad is blamed.
    pub fn see_status(&mut self, status: &RolloutStatus, now: Timestamp) -> Vec<String> {
        for shown in &status.pools {
            let Some(watch) = self.pools.get_mut(&shown.name) else { continue };
            // A status that was worked out before a resume promises nothing.
            match status.phase {
                _ if watch.orders.is_none() => {}
                Phase::Halted
                    if shown.name == status.pool
                        && status.bad_nodes.iter().any(|bad| !watch.forgiven.contains(&bad.claim)) =>
                {
                    watch.halts.entry(shown.target.clone()).or_insert(now);
                }
                Phase::Paused if watch.orders.as_ref().is_some_and(|orders| orders.is_paused) => {
                    watch.paused = watch.paused.or(Some(now));
                }
                _ => {}
            }
        }
        let blameless = status.bad_nodes.iter().filter(|bad| !self.blamable.contains(&bad.claim));
        blameless.map(|bad| format!("{} is sound, and was called bad: {}", bad.claim, bad.message)).collect()
    }

    pub fn see_approval(&mut self, state: &WorldState, rollout: &str) -> Vec<String> {
        for shown in state.rollouts.by_name.get(rollout).into_iter().flat_map(|rollout| &rollout.status.pools) {
            if let Some(watch) = self.pools.get_mut(&shown.name) {
                watch.approved.insert(shown.target.clone());
            }
        }
        Vec::new()
    }

    pub fn see_resume(&mut self, state: &WorldState, rollout: &str) -> Vec<String> {
        let status = state.rollouts.by_name.get(rollout).map(|rollout| &rollout.status);
        let Some(status) = status.filter(|status| !status.stop.is_empty()) else { return Vec::new() };
        for (name, watch) in self.pools.iter_mut().filter(|(_, watch)| watch.rollout == rollout) {
            watch.paused = None;
            let shown = status.pools.iter().find(|shown| shown.name == *name);
            watch.halts.retain(|target, _| shown.is_none_or(|shown| shown.target != *target));
            if status.phase == Phase::Halted {
                let defective = state.fleet.nodes_of(name).filter(|node| node.quality.defect.is_some());
                watch.forgiven.extend(defective.map(|node| node.name().to_owned()));
                watch.forgiven.extend(status.bad_nodes.iter().map(|bad| bad.claim.clone()));
            }
        }
        Vec::new()
    }

    /// A person has let go of the pools of this NodeRollout, or of all.
    pub fn see_letting_go(&mut self, rollout: Option<&str>) -> Vec<String> {
        let freed = self.pools.values_mut().filter(|watch| rollout.is_none_or(|name| watch.rollout == name));
        freed.for_each(PoolWatch::forget);
        Vec::new()
    }

    fn watch_of(&mut self, state: &WorldState, claim: &Key) -> Option<(String, &mut PoolWatch)> {
        let Object::Claim(claim) = state.store.get(claim)? else { return None };
        let pool = claim.pool.as_ref()?.name.to_string();
        self.pools.get_mut(&pool).map(|watch| (pool, watch))
    }
}

impl PoolWatch {
    /// How many bad nodes do not yet halt it.
    fn tolerance(&self) -> usize {
        self.orders.as_ref().map_or(0, |orders| orders.policy.halt.bad_nodes.saturating_sub(1))
    }

    /// The pool has left. Whatever becomes of it meanwhile is no rollout's doing.
    fn forget(&mut self) {
        *self = Self {
            rollout: std::mem::take(&mut self.rollout),
            orders: self.orders.take(),
            ignore: std::mem::take(&mut self.ignore),
            sight: std::mem::take(&mut self.sight),
            excuses_pods: true,
            ..Self::default()
        };
    }
}
