//! A model of stock Karpenter v1.14. Each of its controllers has a file, and takes a turn every second.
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
use self::{classes::Resolver, disruption::Disrupter, drift::Marker, provisioning::Provisioner};
use crate::{
    scenario::{Span, karpenter::Stock},
    transcript::Voice,
    world::{World, WorldState},
};

const TURN: Duration = Duration::from_secs(1);

/// Runs it for as long as the world lasts.
pub fn start(world: &World, stock: &Stock) {
    {
        let mut state = world.state();
        state.drains = false;
        state.fleet.pods_per_node = stock.pods_per_node.unwrap_or(1);
        state.karpenter_renewed = (!stock.jobs_removed).then_some(Timestamp::MAX);
    }
    let or_seconds = |span: Option<Span>, seconds| span.map_or(Duration::from_secs(seconds), |span| span.0);
    let mut resolver = Resolver::new(stock.jobs_removed);
    let mut marker = Marker::new(or_seconds(stock.marks_within, 3), stock.jobs_removed);
    let mut disrupter = Disrupter::new(or_seconds(stock.decides_in, 1));
    let mut provisioner = Provisioner::default();
    let (world, boots_in) = (world.clone(), or_seconds(stock.boots_in, 20));
    actix::spawn(async move {
        // Between the whole seconds, at which a scenario's steps happen.
        sleep(TURN / 2).await;
        loop {
            {
                let (state, now) = (&mut *world.state(), world.now());
                resolver.turn(state, now);
                lifecycle::turn(state, &mut provisioner, boots_in, now);
                state.fleet.run_pods(now);
                marker.turn(state, now);
                disrupter.turn(state, &mut provisioner, now);
                provisioner.turn(state, now);
                state.watch_rollouts(now, |invariants, state| invariants.see_turn(state, now));
            }
            sleep(TURN).await;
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

    fn karpenter_says(&mut self, now: Timestamp, text: &str) {
        self.log(now, Voice::World, format!("Karpenter {text}"));
    }
}
