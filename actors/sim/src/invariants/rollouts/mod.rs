//! Checks rollouts by what happens to the nodes. It keeps its own count of steps and soaks, and reads no ledger.
//!
//! It trusts the rollout manager in one thing only: once a status has shown a halt or a pause, that must hold.

mod checks;
mod ignored_fields;
mod images;
mod target_period;
mod watch_lag;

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
    images::ClassState,
    target_period::{TargetPeriod, is_drifted},
    watch_lag::WatchLag,
};
use crate::{fleet::Node, world::WorldState};

/// A node that had been up for this long when the first claim drifted is older than the change.
const SETTLED_IN: Duration = Duration::from_secs(20);

#[derive(Default)]
pub struct RolloutInvariants {
    pools: BTreeMap<String, PoolState>,
    /// The classes whose images a NodeRollout holds.
    classes: BTreeMap<String, ClassState>,
    /// When the manager last read the NodeRollouts. What it does next may rest on anything since.
    pass_began: Timestamp,
    /// When the manager last read a node.
    last_node_read: Timestamp,
    /// Until when faults, lag or an outage may delay the manager.
    disturbed_until: Timestamp,
    /// The claims that the manager may call bad.
    may_be_bad: BTreeSet<String>,
    first_drift: Option<Timestamp>,
    /// By when the watch of claims will have shown all that has happened so far.
    claims_shown_by: Timestamp,
    pub only_observes: bool,
}

/// A pool that a NodeRollout has named.
#[derive(Default)]
struct PoolState {
    rollout: String,
    /// As the manager last read it. `None` if no NodeRollout named the pool then.
    pool_spec: Option<PoolSpec>,
    /// From the last spec that named the pool. It stays while no NodeRollout does.
    ignore: Ignore,
    /// The pool's targets over time, the present one last.
    periods: Vec<TargetPeriod>,
    /// When each halted target was halted.
    halts: BTreeMap<String, Timestamp>,
    paused: Option<Timestamp>,
    approved: BTreeSet<String>,
    forgiven: BTreeSet<String>,
    /// A node with failing pods was allowed to stay, so failing pods no longer show that a new node is bad.
    excuses_pods: bool,
    /// Since when the webhook has been registered for the pool.
    gated_since: Option<Timestamp>,
    /// By claim: the index of the period in which it was released, and when Karpenter was last replacing it.
    releases: BTreeMap<String, usize>,
    busy: BTreeMap<String, Timestamp>,
    watch_lag: WatchLag,
}

struct PoolSpec {
    policy: Policy,
    is_paused: bool,
    /// The pools that come before this one.
    after: Vec<String>,
}

impl RolloutInvariants {
    /// For how long no fault, lag or outage has delayed the manager.
    fn undisturbed_for(&self, now: Timestamp) -> Duration {
        between(self.disturbed_until, now)
    }

    pub fn record_disturbance(&mut self, lasts: Duration, now: Timestamp) -> Vec<String> {
        self.disturbed_until = self.disturbed_until.max(after(now, lasts));
        Vec::new()
    }

    pub fn record_pass(&mut self, state: &WorldState, now: Timestamp) -> Vec<String> {
        self.pass_began = now;
        self.pools.values_mut().for_each(|tracked| tracked.pool_spec = None);
        let rollouts: Vec<_> = state.rollouts.all();
        for (rollout, pools) in rollouts.iter().map(|rollout| (rollout, rollout.pools())) {
            for (place, pool) in pools.iter().enumerate() {
                if owner_of(pool, &rollouts).is_some_and(|owner| owner.name() == rollout.name()) {
                    let tracked = self.pools.entry((*pool).to_owned()).or_default();
                    rollout.name().clone_into(&mut tracked.rollout);
                    tracked.ignore = rollout.policy().unwrap_or_default().ignore;
                    tracked.pool_spec = Some(PoolSpec {
                        policy: rollout.policy().unwrap_or_default(),
                        is_paused: rollout.metadata.annotations.pause.is_some(),
                        after: pools[..place].iter().map(|pool| (*pool).to_owned()).collect(),
                    });
                }
            }
        }
        Vec::new()
    }

    pub fn record_node_read(&mut self, now: Timestamp) -> Vec<String> {
        self.last_node_read = now;
        Vec::new()
    }

    /// Called once a second.
    pub fn record_tick(&mut self, state: &WorldState, now: Timestamp) -> Vec<String> {
        let (lag, webhooks) = (&state.store.lag, &state.rollouts.webhooks);
        let longest_lag = [lag.classes, lag.claims, lag.pools, lag.calls].into_iter().max().unwrap_or_default().get();
        if state.faults.are_active()
            || !webhooks.is_served
            || webhooks.is_down()
            || !longest_lag.is_zero()
            || self.only_observes
        {
            // A call that hangs takes this long to time out.
            self.record_disturbance(longest_lag.max(nodeward_core::ports::CALL_TIMEOUT), now);
        }
        self.claims_shown_by = self.claims_shown_by.max(after(now, lag.claims.get()));
        self.record_bad_nodes(state, now);

        let (undisturbed_for, since_node_read) = (self.undisturbed_for(now), between(self.last_node_read, now));
        for (name, tracked) in &mut self.pools {
            tracked.gated_since =
                tracked.gated_since.or(Some(now)).filter(|_| webhooks.pools().any(|pool| pool == name));
            tracked.watch_lag.note(state.fleet.nodes_of(name), self.claims_shown_by);
            tracked.follow(state, name, undisturbed_for, now);
            tracked.count_soak(state, name, since_node_read, now);
            let tainted = state.fleet.nodes_of(name).filter(|node| node.tainted);
            tracked.busy.extend(tainted.map(|node| (node.name().to_owned(), now)));
        }
        self.check_images(state, now)
    }

    /// A node may be called bad for its image's defect. For a workload that fails on every node it may be only if no
    /// old node is left to show that the workload failed before the first change.
    fn record_bad_nodes(&mut self, state: &WorldState, now: Timestamp) {
        let fleet = &state.fleet;
        if self.first_drift.is_none() && fleet.nodes.iter().any(|node| is_drifted(state, node)) {
            self.first_drift = Some(now);
        }
        let failed_before_change = |node: &Node| {
            node.registered.zip(self.first_drift).is_some_and(|(up, marked)| between(up, marked) > SETTLED_IN)
                && node.pods.iter().any(|pod| pod.spec().crash_loops)
                && node.draining.is_none()
        };
        for node in &fleet.nodes {
            let has_cause = node.behavior.defect.is_some()
                || (node.pods.iter().any(|pod| pod.spec().crash_loops)
                    && self.first_drift.is_some()
                    && !fleet.nodes.iter().any(failed_before_change));
            if has_cause && !self.may_be_bad.contains(node.name()) {
                self.may_be_bad.insert(node.name().to_owned());
            }
        }
    }

    /// Records halts and pauses, and checks that every node that the status calls bad is bad.
    pub fn check_status(&mut self, status: &RolloutStatus, now: Timestamp) -> Vec<String> {
        for shown in &status.pools {
            let Some(tracked) = self.pools.get_mut(&shown.name) else { continue };
            // A status that was computed before a resume may show a halt that is over.
            match status.phase {
                _ if tracked.pool_spec.is_none() => {}
                Phase::Halted
                    if shown.name == status.pool
                        && status.bad_nodes.iter().any(|bad| !tracked.forgiven.contains(&bad.claim)) =>
                {
                    tracked.halts.entry(shown.target.clone()).or_insert(now);
                }
                Phase::Paused if tracked.pool_spec.as_ref().is_some_and(|pool_spec| pool_spec.is_paused) => {
                    tracked.paused = tracked.paused.or(Some(now));
                }
                _ => {}
            }
        }
        let healthy = status.bad_nodes.iter().filter(|bad| !self.may_be_bad.contains(&bad.claim));
        healthy.map(|bad| format!("{} is sound, and was called bad: {}", bad.claim, bad.message)).collect()
    }

    pub fn record_approval(&mut self, state: &WorldState, rollout: &str) -> Vec<String> {
        for shown in state.rollouts.by_name.get(rollout).into_iter().flat_map(|rollout| &rollout.status.pools) {
            if let Some(tracked) = self.pools.get_mut(&shown.name) {
                tracked.approved.insert(shown.target.clone());
            }
        }
        Vec::new()
    }

    pub fn record_resume(&mut self, state: &WorldState, rollout: &str) -> Vec<String> {
        let status = state.rollouts.by_name.get(rollout).map(|rollout| &rollout.status);
        let Some(status) = status.filter(|status| !status.stop.is_empty()) else { return Vec::new() };
        for (name, tracked) in self.pools.iter_mut().filter(|(_, tracked)| tracked.rollout == rollout) {
            tracked.paused = None;
            let shown = status.pools.iter().find(|shown| shown.name == *name);
            tracked.halts.retain(|target, _| shown.is_none_or(|shown| shown.target != *target));
            if status.phase == Phase::Halted {
                let defective = state.fleet.nodes_of(name).filter(|node| node.behavior.defect.is_some());
                tracked.forgiven.extend(defective.map(|node| node.name().to_owned()));
                tracked.forgiven.extend(status.bad_nodes.iter().map(|bad| bad.claim.clone()));
            }
        }
        Vec::new()
    }

    /// A person has released the pools of this NodeRollout, or of all NodeRollouts.
    pub fn record_release_all(&mut self, rollout: Option<&str>) -> Vec<String> {
        let freed = self.pools.values_mut().filter(|tracked| rollout.is_none_or(|name| tracked.rollout == name));
        freed.for_each(PoolState::forget);
        Vec::new()
    }

    fn state_of(&mut self, state: &WorldState, claim: &Key) -> Option<(String, &mut PoolState)> {
        let Object::Claim(claim) = state.store.get(claim)? else { return None };
        let pool = claim.pool.as_ref()?.name.to_string();
        self.pools.get_mut(&pool).map(|tracked| (pool, tracked))
    }
}

impl PoolState {
    /// How many bad nodes the pool may have without a halt.
    fn tolerance(&self) -> usize {
        self.pool_spec.as_ref().map_or(0, |pool_spec| pool_spec.policy.halt.bad_nodes.saturating_sub(1))
    }

    /// The pool is no longer gated, so nothing that happens to its nodes from now on is checked.
    fn forget(&mut self) {
        *self = Self {
            rollout: std::mem::take(&mut self.rollout),
            pool_spec: self.pool_spec.take(),
            ignore: std::mem::take(&mut self.ignore),
            watch_lag: std::mem::take(&mut self.watch_lag),
            excuses_pods: true,
            ..Self::default()
        };
    }
}
