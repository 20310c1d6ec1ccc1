//! A model of upstream Karpenter v1.14. Each of its controllers has a file, and reconciles once a second.
//!
//! ```text
//! classes ─▶ drift ─ marks, through the gate ─▶ disruption ─┐
//!                            pending pods ─▶ provisioning ──┴─ claims ─▶ lifecycle ─▶ Fleet
//! ```
//!
//! It neither consolidates nor expires nodes.

mod classes;
mod conditions;
mod disruption;
mod drift;
mod lifecycle;
mod provisioning;

use std::time::Duration;

use jiff::Timestamp;
use nodeward_core::{
    model::{Claim, Key, Object, Pool},
    ports::Clock,
};
use tokio::time::sleep;

pub use self::drift::reason_to_replace;
use self::{classes::Resolver, disruption::DisruptionController, drift::DriftController, provisioning::Provisioner};
use crate::{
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
    let or_seconds =
        |span: Option<ScenarioPeriod>, seconds| span.map_or(Duration::from_secs(seconds), ScenarioPeriod::get);
    let mut resolver = Resolver::new(model.jobs_removed);
    let mut drift_controller = DriftController::new(or_seconds(model.marks_within, 3), model.jobs_removed);
    let mut disruption_controller = DisruptionController::new(or_seconds(model.decides_in, 1));
    let mut provisioner = Provisioner::default();
    let (world, boots_in) = (world.clone(), or_seconds(model.boots_in, 20));
    actix::spawn(async move {
        // Between the whole seconds, at which a scenario's steps happen.
        sleep(TICK / 2).await;
        loop {
            {
                let (state, now) = (&mut *world.state(), world.now());
                resolver.tick(state, now);
                lifecycle::tick(state, &mut provisioner, boots_in, now);
                state.fleet.run_pods(now);
                drift_controller.tick(state, now);
                disruption_controller.tick(state, &mut provisioner, now);
                provisioner.tick(state, now);
                state.with_rollout_invariants(now, |invariants, state| invariants.record_tick(state, now));
            }
            sleep(TICK).await;
        }
    });
}

impl WorldState {
    pub fn claim(&self, key: &Key) -> Option<&Claim> {
        if let Object::Claim(claim) = self.store.get(key)? { Some(claim) } else { None }
    }

    pub fn pool(&self, key: &Key) -> Option<&Pool> {
        if let Object::Pool(pool) = self.store.get(key)? { Some(pool) } else { None }
    }

    fn log_karpenter(&mut self, now: Timestamp, text: &str) {
        self.log(now, LineKind::World, format!("Karpenter {text}"));
    }
}
