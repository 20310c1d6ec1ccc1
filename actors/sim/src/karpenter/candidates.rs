//! Chooses the next node to disrupt, and says in Events what keeps the others.

use std::time::Duration;

use jiff::Timestamp;
use nodeward_core::{
    disruption::budget::Budgets,
    model::{Key, Pool},
    time::between,
};

use super::{
    go_duration,
    provisioning::{Provisioner, replicas},
    scheduling::{NewClaims, Room, default_placement},
};
use crate::{
    fleet::{Fleet, NAMESPACE, Node, Placement, Stage},
    world::WorldState,
};

/// A node that a pod has just been given is left alone.
const NOMINATED_FOR: Duration = Duration::from_secs(20);
/// Karpenter writes no second Event with the same reason for a claim in this time.
const EVENT_INTERVAL: Duration = Duration::from_mins(2);

#[derive(Clone, Copy, PartialEq, Eq, strum::IntoStaticStr)]
pub enum Reason {
    Empty,
    Drifted,
    Underutilized,
}

pub struct Choice {
    pub old: Key,
    pub reason: Reason,
    pub replacements: Vec<Placement>,
}

/// Karpenter removes empty nodes first, then drifted ones, and then those whose pods fit on other nodes.
pub fn choose(state: &mut WorldState, provisioner: &Provisioner, consolidates: bool, now: Timestamp) -> Option<Choice> {
    for index in 0..state.fleet.nodes.len() {
        let node = &state.fleet.nodes[index];
        if let Some(why) = is_due_an_event(node, now).then(|| why_no_candidate(&state.fleet, node, now)).flatten() {
            state.fleet.nodes[index].blocked_event = Some((why, now));
        }
    }
    let mut unschedulable = Vec::new();
    let consolidate = |reason| consolidates.then(|| choose_to_consolidate(state, provisioner, reason, now)).flatten();
    let choice = consolidate(Reason::Empty)
        .or_else(|| choose_drifted(state, provisioner, &mut unschedulable, now))
        .or_else(|| consolidate(Reason::Underutilized));
    for (claim, why) in unschedulable {
        if let Some(node) = state.fleet.node_mut(&claim.name).filter(|node| is_due_an_event(node, now)) {
            node.blocked_event = Some((why, now));
        }
    }
    choice
}

fn is_due_an_event(node: &Node, now: Timestamp) -> bool {
    node.blocked_event.as_ref().is_none_or(|(_, at)| between(*at, now) >= EVENT_INTERVAL)
}

/// In the words of Karpenter's Event.
fn why_no_candidate(fleet: &Fleet, node: &Node, now: Timestamp) -> Option<String> {
    let why = match node.stage {
        Stage::Requested | Stage::Launched => "Nodeclaim does not have an associated node",
        Stage::Registered => "Node isn't initialized",
        Stage::Initialized if node.is_leaving() => "Node is deleting or marked for deletion",
        Stage::Initialized if node.movable_pods().any(|pod| between(pod.started, now) < NOMINATED_FOR) => {
            "Node is nominated for a pending pod"
        }
        Stage::Initialized => return fleet.blocker(node, now).map(|blocker| blocker.to_string()),
    };
    Some(why.to_owned())
}

/// The node's pool, if nothing keeps Karpenter from disrupting the node.
fn pool_of_candidate<'a>(state: &'a WorldState, node: &Node, now: Timestamp) -> Option<&'a Pool> {
    let (fleet, pool) = (&state.fleet, state.pool(node.pool())?);
    let is_free = why_no_candidate(fleet, node, now).is_none();
    (is_free && !is_scaling_down(fleet, pool) && has_budget(fleet, pool, now)).then_some(pool)
}

/// Empty nodes go first, and then those that drifted first.
fn choose_drifted(
    state: &WorldState,
    provisioner: &Provisioner,
    unschedulable: &mut Vec<(Key, String)>,
    now: Timestamp,
) -> Option<Choice> {
    let marked = state.fleet.nodes.iter().filter_map(|node| {
        let mark = state.claim(&node.key).filter(|claim| !claim.held)?.mark.as_ref()?;
        Some((node, mark.since))
    });
    let mut marked: Vec<_> = marked.collect();
    marked.sort_by_key(|(node, since)| (node.load() > 0, *since));
    marked.into_iter().find_map(|(node, _)| {
        let pool = pool_of_candidate(state, node, now)?;
        let replacements = if replicas(pool).is_some() {
            provisioner.can_request(state, node.pool(), now).then(|| vec![default_placement(pool)])?
        } else {
            let planned = replacements_for(state, provisioner, node, now);
            planned.map_err(|why| unschedulable.push((node.key.clone(), why))).ok()?
        };
        Some(Choice { old: node.key.clone(), reason: Reason::Drifted, replacements })
    })
}

/// All nodes are of one size, so none is replaced by a cheaper one.
fn choose_to_consolidate(
    state: &WorldState,
    provisioner: &Provisioner,
    reason: Reason,
    now: Timestamp,
) -> Option<Choice> {
    let may_go = |node: &&Node| {
        let Some(pool) = state.pool(node.pool()).filter(|pool| replicas(pool).is_none()) else { return false };
        let disruption = &pool.spec["disruption"];
        let wait = match &disruption["consolidateAfter"] {
            serde_json::Value::Null => Some(Duration::ZERO),
            written => go_duration(written),
        };
        let quiet_since = node.last_pod_event.max(node.registered.unwrap_or(now));
        (node.load() == 0) == (reason == Reason::Empty)
            && (reason == Reason::Empty || disruption["consolidationPolicy"] != "WhenEmpty")
            // A new node is nominated for the pods that it was launched for.
            && wait.is_some_and(|wait| between(quiet_since, now) >= wait.max(NOMINATED_FOR))
            && !is_awaited(state, node, now)
            && replacements_for(state, provisioner, node, now).is_ok_and(|replacements| replacements.is_empty())
            && pool_of_candidate(state, node, now).is_some()
    };
    let node = state.fleet.nodes.iter().filter(may_go).min_by_key(|node| node.load())?;
    Some(Choice { old: node.key.clone(), reason, replacements: Vec::new() })
}

/// Whether the provisioner counts on the node for a pod that has no place yet.
fn is_awaited(state: &WorldState, node: &Node, now: Timestamp) -> bool {
    let mut demand = state.fleet.demand().peekable();
    demand.peek().is_some() && {
        let mut room = Room::of(state, None, now);
        demand.any(|pod| room.place(pod).is_some_and(|host| host.key == node.key))
    }
}

/// A static pool scales down first, or each replacement would be deleted as surplus.
fn is_scaling_down(fleet: &Fleet, pool: &Pool) -> bool {
    let staying = || fleet.nodes_of(pool.meta.name()).filter(|node| !node.is_leaving());
    replicas(pool).is_some_and(|replicas| staying().count() > replicas)
}

pub fn has_budget(fleet: &Fleet, pool: &Pool, now: Timestamp) -> bool {
    let counted = || fleet.nodes_of(pool.meta.name()).filter(|node| node.stage == Stage::Initialized);
    let disrupted = counted().filter(|node| node.is_leaving() || !node.is_ready(now)).count();
    Budgets::of(pool)
        .is_ok_and(|budgets| budgets.in_force(now, counted().count()).is_none_or(|(_, allowed)| allowed > disrupted))
}

/// The claims that the node's pods need. It fails if they would count on a node that is not initialized, which is how
/// such a node stalls its pool.
fn replacements_for(
    state: &WorldState,
    provisioner: &Provisioner,
    old: &Node,
    now: Timestamp,
) -> Result<Vec<Placement>, String> {
    let (mut room, mut claims) = (Room::of(state, Some(old), now), NewClaims::default());
    for pod in state.fleet.demand() {
        room.place(pod);
    }
    for pod in old.movable_pods() {
        let why = match room.place(pod) {
            Some(host) if host.stage == Stage::Initialized => continue,
            Some(host) => format!("would schedule against uninitialized nodeclaim/{}", host.name()),
            None if claims.add(state, provisioner, pod, now) => continue,
            None => "no instance type has the required offering".to_owned(),
        };
        return Err(format!("Not all pods would schedule, {NAMESPACE}/{} => {why}", pod.name()));
    }
    Ok(claims.finish())
}
