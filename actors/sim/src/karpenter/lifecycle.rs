//! Takes each claim through its launch, registration and initialization, and in the end drains it.

use std::time::Duration;

use jiff::Timestamp;
use nodeward_core::{
    model::{Key, Tags, labels},
    time::{after, between, whole_seconds},
};
use serde_json::json;

use super::{conditions::condition, provisioning::Provisioner};
use crate::{
    fleet::Stage,
    scenario::{
        Launch,
        karpenter::{Age, Defect},
    },
    transcript::LineKind,
    world::WorldState,
};

const ZONE: &str = "topology.kubernetes.io/zone";
/// From a claim's creation until EC2 has answered.
const LAUNCH: Duration = Duration::from_secs(3);
/// From registering until the node is Ready.
const INITIALIZATION: Duration = Duration::from_secs(5);
const LAUNCH_TIMEOUT: Duration = Duration::from_mins(5);
const REGISTRATION_TIMEOUT: Duration = Duration::from_mins(15);
/// The shortest time from a claim's deletion until its instance has terminated.
const TERMINATION: Duration = Duration::from_secs(15);
const SPOT_WARNING: Duration = Duration::from_mins(2);

pub fn tick(state: &mut WorldState, provisioner: &mut Provisioner, boots_in: Duration, now: Timestamp) {
    // From the end, since a node may be removed.
    for index in (0..state.fleet.nodes.len()).rev() {
        terminate(state, index, now);
    }
    for index in 0..state.fleet.nodes.len() {
        let node = &state.fleet.nodes[index];
        if node.stage == Stage::Initialized || node.draining.is_some() {
            continue;
        }
        let (key, age) = (node.key.clone(), between(node.created, now));
        match node.stage {
            Stage::Requested if age >= LAUNCH && !state.fleet.has_capacity => {
                provisioner.found_no_capacity(now);
                state.karpenter_deletes(&key, "EC2 has no capacity", now);
            }
            Stage::Requested if age >= LAUNCH_TIMEOUT => state.karpenter_deletes(&key, "it could not be launched", now),
            Stage::Requested if age >= LAUNCH => drop(launch(state, index, now)),
            Stage::Launched if age >= REGISTRATION_TIMEOUT => state.karpenter_deletes(&key, "it never registered", now),
            Stage::Launched if age >= LAUNCH + boots_in && node.behavior.defect != Some(Defect::NeverRegisters) => {
                let name = node.node_name();
                if state.set_condition(&key, "Registered", Some("Registered"), now).is_ok() {
                    state.store.merge(&key, &json!({"status": {"nodeName": name}}), now);
                    let node = &mut state.fleet.nodes[index];
                    (node.stage, node.registered) = (Stage::Registered, Some(now));
                }
            }
            Stage::Registered
                if node.is_ready(now) && node.registered.is_some_and(|at| between(at, now) >= INITIALIZATION) =>
            {
                let written = state.set_condition(&key, "Initialized", Some("Initialized"), now);
                if written.is_ok() {
                    state.fleet.nodes[index].stage = Stage::Initialized;
                }
            }
            _ => {}
        }
    }
}

/// `None` while the node's class is not ready.
fn launch(state: &mut WorldState, index: usize, now: Timestamp) -> Option<()> {
    let node = &state.fleet.nodes[index];
    let (key, class) = (node.key.clone(), state.launchable(&node.pool).ok()?);
    let own: Tags = serde_json::from_value(state.store.json(&key)?["metadata"]["labels"].take()).ok()?;
    let subnets = &class.status.subnets;
    let in_zone = own.get(ZONE).and_then(|zone| subnets.iter().position(|subnet| subnet.zone == *zone));
    let subnet = in_zone.or((node.number - 1).checked_rem(subnets.len()))?;

    let architecture = own.get(labels::ARCH).cloned().unwrap_or_else(|| "amd64".to_owned());
    let node_labels =
        Tags::from([(labels::ARCH.to_owned(), architecture), (ZONE.to_owned(), subnets.get(subnet)?.zone.clone())]);
    let (instance, mut launched) = state.read_class(&Launch::default(), &class, &node_labels, &key, subnet).ok()?;
    json_patch::merge(&mut launched, &json!({"metadata": {"labels": node_labels}, "status": {"nodeName": null}}));
    launched["status"]["conditions"] = json!([
        condition("Launched", "True", "Launched", now),
        condition("Registered", "Unknown", "NodeNotFound", now),
        condition("Initialized", "Unknown", "NodeNotReady", now),
    ]);
    state.store.merge(&key, &launched, now);

    let behavior = state.fleet.images.get(instance.image.as_str()).cloned().unwrap_or_default();
    let node = &mut state.fleet.nodes[index];
    (node.stage, node.image, node.behavior) = (Stage::Launched, instance.image.to_string(), behavior);
    node.class_spec = class.spec.as_value().clone();
    state.cloud.instances.put(instance);
    state.with_invariants(now, |invariants, state| invariants.record_launch(state, &key, &class, now));
    Some(())
}

fn terminate(state: &mut WorldState, index: usize, now: Timestamp) {
    let is_deleting = state.store.get(&state.fleet.nodes[index].key).map(|claim| claim.meta().deleting);
    if is_deleting == Some(false) {
        return;
    }
    let since = *state.fleet.nodes[index].draining.get_or_insert(now);
    state.fleet.drain(index, now);
    if state.fleet.nodes[index].load() == 0 {
        state.show_drained(&state.fleet.nodes[index].key.clone(), now);
    }
    let node = &state.fleet.nodes[index];
    let is_drained = node.load() == 0 && (node.stage == Stage::Requested || between(since, now) >= TERMINATION);
    if is_drained || is_deleting.is_none() || node.reclaimed.is_some_and(|at| at <= now) {
        let node = state.fleet.nodes.remove(index);
        state.cloud.instances.remove(&format!("i-{}", node.name()));
        state.store.purge(&node.key);
    }
}

impl WorldState {
    pub(super) fn karpenter_deletes(&mut self, claim: &Key, why: &str, now: Timestamp) {
        if let Some(node) = self.fleet.node_mut(&claim.name).filter(|node| node.draining.is_none()) {
            node.draining = Some(now);
            self.store.merge(claim, &json!({"metadata": {"deletionTimestamp": whole_seconds(now)}}), now);
            self.log_karpenter(now, &format!("deletes {}: {why}", claim.name));
        }
    }

    /// EC2 gives its warning, and Karpenter drains the node in the time that is left.
    pub fn interrupt(&mut self, pool: &str, age: Age, now: Timestamp) {
        let chosen = {
            let mut running =
                self.fleet.nodes_of(pool).filter(|node| node.stage > Stage::Requested && node.draining.is_none());
            if age == Age::Oldest { running.next() } else { running.next_back() }.map(|node| node.key.clone())
        };
        let Some(key) = chosen else {
            return self.log(now, LineKind::World, format!("{pool} has no node to interrupt"));
        };
        self.karpenter_deletes(&key, "EC2 interrupts it", now);
        self.show_interrupted(&key);
        if let Some(node) = self.fleet.node_mut(&key.name) {
            node.reclaimed = Some(after(now, SPOT_WARNING));
        }
    }
}
