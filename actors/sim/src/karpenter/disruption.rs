//! Replaces drifted nodes within each pool's budget: the new node first, and the old one's drain once that is up.

use std::time::Duration;

use jiff::Timestamp;
use nodeward_core::{
    disruption::budget::Budgets,
    model::{Key, Pool},
    time::{after, between},
};

use super::provisioning::{Provisioner, may_take_pods, replicas};
use crate::{
    fleet::{Fleet, Node, Stage},
    world::WorldState,
};

const POLL: Duration = Duration::from_secs(10);
/// A node that a pod has just been given is left alone.
const NOMINATED_FOR: Duration = Duration::from_secs(20);
const GIVE_UP_AFTER: Duration = Duration::from_mins(10);

pub struct DisruptionController {
    decides_in: Duration,
    /// When Karpenter next chooses a node, or acts on its choice.
    due: Timestamp,
    /// Karpenter does not read `Drifted` again, so a release that is taken back now comes too late.
    chosen: Option<Choice>,
    commands: Vec<Command>,
}

struct Choice {
    old: Key,
    needs_node: bool,
}

struct Command {
    old: Key,
    new: Option<Key>,
    began: Timestamp,
}

impl DisruptionController {
    pub fn new(decides_in: Duration) -> Self {
        Self { decides_in, due: Timestamp::MIN, chosen: None, commands: Vec::new() }
    }

    pub fn tick(&mut self, state: &mut WorldState, provisioner: &mut Provisioner, now: Timestamp) {
        self.commands.retain(|command| command.advance(state, now));
        if now < self.due {
            return;
        }
        if let Some(choice) = self.chosen.take() {
            self.commands.extend(choice.begin(state, provisioner, now));
        }
        clear_stale_reasons(state, now);
        self.chosen = choose(state, provisioner, now);
        self.due = after(now, if self.chosen.is_some() { self.decides_in } else { POLL });
        if let Some(Choice { old, .. }) = &self.chosen {
            state.with_rollout_invariants(now, |invariants, state| invariants.check_choice(state, old, now));
        }
    }
}

/// Empty nodes go first, and then those that drifted first.
fn choose(state: &WorldState, provisioner: &Provisioner, now: Timestamp) -> Option<Choice> {
    let fleet = &state.fleet;
    let marked =
        fleet.nodes.iter().filter(|node| node.stage == Stage::Initialized && !node.is_leaving()).filter_map(|node| {
            let mark = state.claim(&node.key).filter(|claim| !claim.held)?.mark.as_ref()?;
            Some((node, mark.since))
        });
    let mut marked: Vec<_> = marked.collect();
    marked.sort_by_key(|(node, since)| (node.load() > 0, *since));
    marked.into_iter().find_map(|(node, _)| {
        let pool = state.pool(&node.pool)?;
        let is_nominated = node.pods.iter().any(|pod| !pod.is_daemon && between(pod.started, now) < NOMINATED_FOR);
        if is_nominated || is_scaling_down(fleet, pool) || !has_budget(fleet, pool, now) || fleet.is_blocked(node, now)
        {
            return None;
        }
        let needs_node = needs_node(fleet, pool, node, now)?;
        (!needs_node || provisioner.can_request(state, &node.pool, now))
            .then(|| Choice { old: node.key.clone(), needs_node })
    })
}

/// A static pool scales down first, or each replacement would be deleted as surplus.
fn is_scaling_down(fleet: &Fleet, pool: &Pool) -> bool {
    let staying = || fleet.nodes_of(pool.meta.name()).filter(|node| !node.is_leaving());
    replicas(pool).is_some_and(|replicas| staying().count() > replicas)
}

fn has_budget(fleet: &Fleet, pool: &Pool, now: Timestamp) -> bool {
    let counted = || fleet.nodes_of(pool.meta.name()).filter(|node| node.stage == Stage::Initialized);
    let disrupted = counted().filter(|node| node.is_leaving() || !node.is_ready(now)).count();
    Budgets::of(pool)
        .is_ok_and(|budgets| budgets.in_force(now, counted().count()).is_none_or(|(_, allowed)| allowed > disrupted))
}

/// `None` if the node's pods would count on one that is not initialized. That is how such a node stalls its pool.
fn needs_node(fleet: &Fleet, pool: &Pool, old: &Node, now: Timestamp) -> Option<bool> {
    if replicas(pool).is_some() {
        return Some(true);
    }
    let name = pool.meta.name();
    let spare = |counts: &dyn Fn(&Node) -> bool| {
        let others = fleet.nodes_of(name).filter(|node| node.key != old.key && counts(node));
        others.map(|node| fleet.room(node)).sum::<usize>().saturating_sub(fleet.demand(name))
    };
    let ready_room = spare(&|node| node.stage == Stage::Initialized && node.is_ready(now));
    let expected_room = spare(&|node| may_take_pods(node, now));
    if old.load() <= ready_room { Some(false) } else { (expected_room == ready_room).then_some(true) }
}

/// Takes `DisruptionReason` off the nodes whose command has failed.
fn clear_stale_reasons(state: &mut WorldState, now: Timestamp) {
    let has_reason = |node: &&Node| state.claim(&node.key).is_some_and(|claim| claim.disruption.is_some());
    let failed = state.fleet.nodes.iter().filter(|node| !node.is_leaving()).filter(has_reason);
    for key in failed.map(|node| node.key.clone()).collect::<Vec<_>>() {
        // A write that is refused is tried again at the next poll.
        let _ = state.set_condition(&key, "DisruptionReason", None, now);
    }
}

impl Choice {
    fn begin(self, state: &mut WorldState, provisioner: &mut Provisioner, now: Timestamp) -> Option<Command> {
        let Self { old, needs_node } = self;
        let pool = state.fleet.node(&old.name).filter(|node| !node.is_leaving())?.pool.clone();
        state.set_condition(&old, "DisruptionReason", Some("Drifted"), now).ok()?;
        let new = if needs_node { Some(provisioner.request(state, &pool, now)?) } else { None };
        state.fleet.node_mut(&old.name)?.tainted = true;
        if let Some(new) = &new {
            *state.fleet.replacements.entry(pool.name.to_string()).or_default() += 1;
            state.log_karpenter(now, &format!("adds {} in place of {}", new.name, old.name));
            state.with_rollout_invariants(now, |invariants, state| invariants.check_replacement(state, &old, new, now));
        }
        Some(Command { old, new, began: now })
    }
}

impl Command {
    /// Whether the command is still under way.
    fn advance(&self, state: &mut WorldState, now: Timestamp) -> bool {
        let living = |key: &Key| state.fleet.node(&key.name).filter(|node| node.draining.is_none());
        let failure = match self.new.as_ref().map(living) {
            _ if living(&self.old).is_none() => return false,
            Some(None) => "its replacement was deleted",
            Some(Some(new)) if new.stage < Stage::Initialized => {
                if between(self.began, now) < GIVE_UP_AFTER {
                    return true;
                }
                "its replacement is not initialized"
            }
            _ => {
                state.karpenter_deletes(&self.old, "it has drifted", now);
                return false;
            }
        };
        state.log_karpenter(now, &format!("keeps {} for now: {failure}", self.old.name));
        if let Some(old) = state.fleet.node_mut(&self.old.name) {
            old.tainted = false;
        }
        clear_stale_reasons(state, now);
        false
    }
}
