//! A model of upstream Karpenter v1.14. Each of its controllers has a file, and reconciles once a second.
//!
//! ```text
//! classes ─▶ drift ─ marks, through the gate ─▶ disruption ─┐
//!                            pending pods ─▶ provisioning ──┴─ claims ─▶ lifecycle ─▶ Fleet
//! ```

mod candidates;
mod classes;
mod conditions;
mod disruption;
mod drift;
mod lifecycle;
mod provisioning;
mod scheduling;

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use nodeward_core::{
    model::{Claim, Key, Object, Pool},
    ports::Clock,
};
use serde_json::Value;
use tokio::time::sleep;

pub use self::{
    candidates::has_budget,
    classes::{LATER_FIELD, karpenters_hash},
    drift::reason_to_replace,
};
use self::{classes::Resolver, disruption::DisruptionController, drift::DriftController, provisioning::Provisioner};
use crate::{
    fleet::{Node, Stage},
    scenario::{ScenarioPeriod, karpenter::KarpenterModel},
    transcript::LineKind,
    world::{World, WorldState},
};

const TICK: Duration = Duration::from_secs(1);

/// Runs Karpenter until the scenario ends.
pub fn start(world: &World, model: &KarpenterModel) {
    {
        let mut state = world.state();
        state.drains = false;
        state.fleet.pods_per_node = model.pods_per_node.unwrap_or(1);
        state.karpenter_renewed = (!model.jobs_removed).then_some(Timestamp::MAX);
    }
    let (world, mut karpenter) = (world.clone(), Karpenter::new(model));
    actix::spawn(async move {
        // Between the whole seconds, at which a scenario's steps happen.
        sleep(TICK / 2).await;
        loop {
            {
                let (state, now) = (&mut *world.state(), world.now());
                karpenter.tick(state, now);
                state.with_rollout_invariants(now, |invariants, state| invariants.record_tick(state, now));
            }
            sleep(TICK).await;
        }
    });
}

struct Karpenter {
    resolver: Resolver,
    drift: DriftController,
    disruption: DisruptionController,
    provisioner: Provisioner,
    boots_in: Duration,
    was_down: bool,
    /// The world's count of changes before the last tick that looked at claims and pods.
    changes_seen: Option<u64>,
}

impl Karpenter {
    fn new(model: &KarpenterModel) -> Self {
        let or_seconds =
            |span: Option<ScenarioPeriod>, seconds| span.map_or(Duration::from_secs(seconds), ScenarioPeriod::get);
        Self {
            resolver: Resolver::new(model.jobs_removed),
            drift: DriftController::new(or_seconds(model.marks_within, 3), model.jobs_removed),
            disruption: DisruptionController::new(or_seconds(model.decides_in, 1), model.consolidates),
            provisioner: Provisioner::new(model.expires, model.terminates_first),
            boots_in: or_seconds(model.boots_in, 20),
            was_down: false,
            changes_seen: None,
        }
    }

    fn tick(&mut self, state: &mut WorldState, now: Timestamp) {
        let was_down = std::mem::replace(&mut self.was_down, state.fleet.is_karpenter_down);
        if state.fleet.is_karpenter_down {
            lifecycle::register_without_karpenter(state, self.boots_in, now);
            return state.fleet.run_pods(now);
        }
        if was_down {
            self.disruption.restart(state);
        }
        self.resolver.tick(state, now);
        // Most ticks find the fleet at rest, and a long scenario has many.
        let is_coming_or_going = |node: &Node| {
            node.stage < Stage::Initialized || node.is_leaving() || node.expires.is_some_and(|at| at <= now)
        };
        let is_busy = self.changes_seen.replace(state.changes()) != Some(state.changes())
            || state.fleet.nodes.iter().any(is_coming_or_going);
        if is_busy {
            lifecycle::tick(state, &mut self.provisioner, self.boots_in, now);
        }
        if is_busy || state.fleet.has_pods_in_motion() {
            state.fleet.run_pods(now);
        }
        self.drift.tick(state, now);
        self.disruption.tick(state, &mut self.provisioner, now);
        if state.is_karpenter_synced() {
            self.provisioner.tick(state, now);
        }
    }
}

/// A duration as Karpenter's objects spell it. `None` for `Never`.
fn go_duration(written: &Value) -> Option<Duration> {
    written.as_str()?.parse::<SignedDuration>().ok()?.try_into().ok()
}

impl WorldState {
    pub fn claim(&self, key: &Key) -> Option<&Claim> {
        if let Object::Claim(claim) = self.store.get(key)? { Some(claim) } else { None }
    }

    pub fn pool(&self, key: &Key) -> Option<&Pool> {
        if let Object::Pool(pool) = self.store.get(key)? { Some(pool) } else { None }
    }

    /// While EC2 refuses to launch any claim, Karpenter provisions and disrupts nothing, in any pool.
    pub fn is_karpenter_synced(&self) -> bool {
        self.fleet.nodes.iter().all(|node| node.launch_failed.is_none())
    }

    fn log_karpenter(&mut self, now: Timestamp, text: &str) {
        self.log(now, LineKind::World, format!("Karpenter {text}"));
    }
}
