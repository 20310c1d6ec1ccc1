//! Takes each claim through its launch, registration and initialization, and in the end drains it.

use std::{rc::Rc, time::Duration};

use jiff::Timestamp;
use nodeward_core::{
    model::{Class, Key, Tags, labels, wire::ClaimEvent},
    time::{after, before, between, whole_seconds},
};
use serde_json::json;

use super::{conditions::condition, provisioning::Provisioner, scheduling::has_subnet_for};
use crate::{
    fleet::{Node, Origin, Placement, Stage},
    scenario::{
        Launch,
        karpenter::{Age, Defect},
    },
    transcript::LineKind,
    world::WorldState,
};

/// From a claim's creation until EC2 has answered.
const LAUNCH: Duration = Duration::from_secs(3);
/// From registering until the node is Ready.
const INITIALIZATION: Duration = Duration::from_secs(5);
const LAUNCH_RETRY: Duration = Duration::from_secs(20);
const LAUNCH_TIMEOUT: Duration = Duration::from_mins(5);
const REGISTRATION_TIMEOUT: Duration = Duration::from_mins(15);
/// The shortest time from a claim's deletion until its instance has terminated.
const TERMINATION: Duration = Duration::from_secs(15);
/// Karpenter deletes a pod this long before its claim's termination timestamp.
const POD_GRACE_PERIOD: Duration = Duration::from_secs(30);
const SPOT_WARNING: Duration = Duration::from_mins(2);

pub fn tick(state: &mut WorldState, provisioner: &mut Provisioner, boots_in: Duration, now: Timestamp) {
    // From the end, since a node may be removed.
    for index in (0..state.fleet.nodes.len()).rev() {
        terminate(state, index, now);
    }
    for index in 0..state.fleet.nodes.len() {
        let node = &state.fleet.nodes[index];
        if node.draining.is_some() {
            continue;
        }
        if node.reclaimed.is_some() {
            state.handle_interruption(&node.key.clone(), now);
        } else if node.expires.is_some_and(|at| at <= now) {
            state.karpenter_deletes(&node.key.clone(), "it has expired", now);
        } else if node.stage < Stage::Initialized {
            bring_up(state, provisioner, index, boots_in, now);
        }
    }
}

/// A kubelet needs no Karpenter to make its Node.
pub fn register_without_karpenter(state: &mut WorldState, boots_in: Duration, now: Timestamp) {
    for node in state.fleet.nodes.iter_mut().filter(|node| has_booted(node, boots_in, now)) {
        node.registered.get_or_insert(now);
    }
}

fn has_booted(node: &Node, boots_in: Duration, now: Timestamp) -> bool {
    node.will_register() && node.launched.is_some_and(|at| between(at, now) >= boots_in)
}

fn bring_up(state: &mut WorldState, provisioner: &mut Provisioner, index: usize, boots_in: Duration, now: Timestamp) {
    let node = &state.fleet.nodes[index];
    let (key, age) = (node.key.clone(), between(node.created, now));
    let has_passed = |since: Option<Timestamp>, span: Duration| since.is_some_and(|at| between(at, now) >= span);
    let has_offering = || state.fleet.has_capacity_for(&node.pool().name) && has_subnet_for(state, &node.placement);
    match node.stage {
        Stage::Requested if age >= LAUNCH && !has_offering() => {
            provisioner.found_no_capacity(state.fleet.has_capacity.then(|| node.pool().clone()), now);
            let message = format!("NodeClaim {} event: creating instance, insufficient capacity", key.name);
            state.fleet.capacity_events.push(ClaimEvent {
                claim: key.name.to_string(),
                message,
                at: whole_seconds(now),
            });
            state.karpenter_deletes(&key, "EC2 has no capacity", now);
        }
        Stage::Requested if age >= LAUNCH_TIMEOUT => state.karpenter_deletes(&key, "it could not be launched", now),
        Stage::Requested if node.launch_failed.is_some() && !has_passed(node.launch_failed, LAUNCH_RETRY) => {}
        Stage::Requested if age >= LAUNCH => drop(launch(state, index, now)),
        Stage::Launched if node.has(Defect::DiesAtLaunch) && has_passed(node.launched, node.behavior.after.get()) => {
            state.karpenter_deletes(&key, "its instance has ended", now);
        }
        Stage::Launched if age >= REGISTRATION_TIMEOUT && node.registered.is_none() => {
            state.karpenter_deletes(&key, "it never registered", now);
        }
        Stage::Launched if has_booted(node, boots_in, now) => {
            let name = node.node_name();
            if state.set_condition(&key, "Registered", Some("Registered"), now).is_ok() {
                state.store.merge(&key, &json!({"status": {"nodeName": name}}), now);
                let is_protected = state.claim(&key).is_some_and(|claim| claim.is_protected_by_us);
                let node = &mut state.fleet.nodes[index];
                node.do_not_disrupt |= is_protected;
                (node.stage, node.registered) = (Stage::Registered, node.registered.or(Some(now)));
            }
        }
        Stage::Registered
            if node.is_ready(now)
                && has_passed(node.registered, INITIALIZATION)
                && !node.has(Defect::NeverInitializes) =>
        {
            let written = state.set_condition(&key, "Initialized", Some("Initialized"), now);
            if written.is_ok() {
                state.fleet.nodes[index].stage = Stage::Initialized;
            }
        }
        _ => {}
    }
}

/// `None` while the node's class is not ready, or EC2 refuses the launch.
fn launch(state: &mut WorldState, index: usize, now: Timestamp) -> Option<()> {
    let node = &state.fleet.nodes[index];
    let key = node.key.clone();
    let named = state.claim(&key)?.class.clone();
    let class = state.ready_class(named.as_ref(), &key).ok();
    // Karpenter takes each of these for a lack of capacity, and asks for the same again.
    if named != state.pool(node.pool())?.class && class.as_ref().is_none_or(|class| !can_place(class, node)) {
        state.fleet.unlaunchable += usize::from(class.is_some());
        state.karpenter_deletes(&key, "its class cannot launch it", now);
        return None;
    }
    let class = class?;
    let subnets = &class.status.subnets;
    let in_zone = node.placement.zone.as_ref().and_then(|zone| subnets.iter().position(|subnet| subnet.zone == *zone));
    let subnet = in_zone.or((node.number - 1).checked_rem(subnets.len()))?;

    let zone = subnets.get(subnet)?.zone.clone();
    let node_labels =
        Tags::from([(labels::ARCH.to_owned(), node.placement.arch.clone()), (labels::ZONE.to_owned(), zone.clone())]);
    let (instance, mut launched) = state.read_class(&Launch::default(), &class, &node_labels, &key, subnet).ok()?;
    let origin = Origin {
        template: node.origin.template.clone(),
        class: class.meta.name().to_owned(),
        is_from_copy: class.copy_of().is_some(),
        class_spec: Rc::new(class.spec.as_value().clone()),
        image: instance.image.to_string(),
        subnet: instance.subnet.to_string(),
        groups: instance.groups.iter().map(|group| group.id.to_string()).collect(),
    };
    let (cause, behavior) =
        state.fleet.defects.of(&origin, &key.name).map(|(cause, it)| (cause, it.clone())).unwrap_or_default();
    if behavior.defect == Some(Defect::LaunchFails) {
        refuse_launch(state, index, behavior.reason.as_deref().unwrap_or("LaunchFailed"), now);
        return None;
    }
    json_patch::merge(&mut launched, &json!({"metadata": {"labels": node_labels}, "status": {"nodeName": null}}));
    let is_tainted = behavior.defect == Some(Defect::NeverInitializes);
    launched["status"]["conditions"] = json!([
        condition("Launched", "True", "Launched", now),
        condition("Registered", "Unknown", "NodeNotFound", now),
        condition("Initialized", "Unknown", if is_tainted { "StartupTaintsExist" } else { "NodeNotReady" }, now),
    ]);
    state.store.merge(&key, &launched, now);

    let node = &mut state.fleet.nodes[index];
    (node.stage, node.launched, node.launch_failed) = (Stage::Launched, Some(now), None);
    (node.placement.zone, node.origin, node.behavior, node.cause) = (Some(zone), origin, behavior, cause);
    state.fleet.launches += 1;
    state.cloud.instances.put(instance);
    state.with_invariants(now, |invariants, state| invariants.record_launch(state, &key, &class, now));
    Some(())
}

fn can_place(class: &Class, node: &Node) -> bool {
    let Placement { arch, zone, .. } = &node.placement;
    let mut required = class.status.amis.iter().flat_map(|image| &image.requirements);
    required.any(|it| it.key == labels::ARCH && it.values.contains(arch))
        && zone.as_ref().is_none_or(|zone| class.status.subnets.iter().any(|subnet| subnet.zone == *zone))
        && node.placement.is_offered_by(class)
}

fn refuse_launch(state: &mut WorldState, index: usize, reason: &str, now: Timestamp) {
    if state.fleet.nodes[index].launch_failed.replace(now).is_none() {
        let (key, mut refused) = (state.fleet.nodes[index].key.clone(), condition("Launched", "Unknown", reason, now));
        refused["message"] = "EC2 refused the launch".into();
        state.store.merge(&key, &json!({"status": {"conditions": [refused]}}), now);
        state.log_karpenter(now, &format!("cannot launch {}: {reason}", key.name));
    }
}

fn terminate(state: &mut WorldState, index: usize, now: Timestamp) {
    let key = &state.fleet.nodes[index].key;
    let is_deleting = state.store.get(key).map(|claim| claim.meta().deleting);
    if is_deleting == Some(false) {
        return;
    }
    let deadline = state.claim(key).and_then(|claim| claim.termination.as_ref()?.deadline);
    let since = *state.fleet.nodes[index].draining.get_or_insert(now);
    state.fleet.drain(index, deadline.is_some_and(|deadline| before(deadline, POD_GRACE_PERIOD) <= now), now);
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

    fn handle_interruption(&mut self, claim: &Key, now: Timestamp) {
        self.karpenter_deletes(claim, "EC2 interrupts it", now);
        self.show_interrupted(claim);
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
        if !self.fleet.is_karpenter_down {
            self.handle_interruption(&key, now);
        }
        if let Some(node) = self.fleet.node_mut(&key.name) {
            node.reclaimed = Some(after(now, SPOT_WARNING));
        }
    }
}
