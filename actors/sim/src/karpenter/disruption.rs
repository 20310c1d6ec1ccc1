//! Disrupts the nodes that are chosen: the new nodes first, and the old one's drain once those are up.

use std::time::Duration;

use jiff::Timestamp;
use nodeward_core::{
    model::Key,
    time::{after, between},
};

use super::{
    candidates::{Choice, Reason, choose},
    provisioning::Provisioner,
};
use crate::{
    fleet::{Node, Stage},
    world::WorldState,
};

const POLL: Duration = Duration::from_secs(10);
const GIVE_UP_AFTER: Duration = Duration::from_mins(10);

pub struct DisruptionController {
    decides_in: Duration,
    consolidates: bool,
    /// When Karpenter next chooses a node, or acts on its choice.
    due: Timestamp,
    /// Karpenter does not read `Drifted` again, so a release that is taken back now comes too late.
    chosen: Option<Choice>,
    commands: Vec<Command>,
}

struct Command {
    old: Key,
    reason: Reason,
    new: Vec<Key>,
    began: Timestamp,
}

impl DisruptionController {
    pub fn new(decides_in: Duration, consolidates: bool) -> Self {
        Self { decides_in, consolidates, due: Timestamp::MIN, chosen: None, commands: Vec::new() }
    }

    pub fn tick(&mut self, state: &mut WorldState, provisioner: &mut Provisioner, now: Timestamp) {
        self.commands.retain(|command| command.advance(state, now));
        if now < self.due {
            return;
        }
        if let Some(choice) = self.chosen.take() {
            self.commands.extend(begin(choice, state, provisioner, now));
        }
        if !state.is_karpenter_synced() {
            return;
        }
        clear_stale_reasons(state, now);
        self.chosen = choose(state, provisioner, self.consolidates, now);
        self.due = after(now, if self.chosen.is_some() { self.decides_in } else { POLL });
        if let Some(Choice { old, reason: Reason::Drifted, .. }) = &self.chosen {
            state.with_rollout_invariants(now, |invariants, state| invariants.check_choice(state, old, now));
        }
    }

    /// Karpenter keeps its commands in memory. After a restart it takes the taint off their nodes.
    pub fn restart(&mut self, state: &mut WorldState) {
        (self.chosen, self.commands) = (None, Vec::new());
        state.fleet.nodes.iter_mut().for_each(|node| node.tainted &= node.draining.is_some());
    }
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

fn begin(choice: Choice, state: &mut WorldState, provisioner: &mut Provisioner, now: Timestamp) -> Option<Command> {
    let Choice { old, reason, mut replacements } = choice;
    replacements.retain(|_| !provisioner.terminates_first);
    state.fleet.node(&old.name).filter(|node| !node.is_leaving())?;
    state.set_condition(&old, "DisruptionReason", Some(reason.into()), now).ok()?;
    let pools: Vec<String> = replacements.iter().map(|placement| placement.pool.name.to_string()).collect();
    let new: Vec<Key> =
        replacements.into_iter().map(|it| provisioner.request(state, it, now)).collect::<Option<_>>()?;
    state.fleet.node_mut(&old.name)?.tainted = true;
    for (pool, claim) in pools.into_iter().zip(&new) {
        *state.fleet.replacements.entry(pool).or_default() += 1;
        state.log_karpenter(now, &format!("adds {} in place of {}", claim.name, old.name));
    }
    if reason == Reason::Drifted {
        state.with_rollout_invariants(now, |invariants, state| invariants.check_replacement(state, &old, &new, now));
    }
    Some(Command { old, reason, new, began: now })
}

impl Command {
    /// Whether the command is still under way.
    fn advance(&self, state: &mut WorldState, now: Timestamp) -> bool {
        let stage_of = |key: &Key| state.fleet.node(&key.name).filter(|it| it.draining.is_none()).map(|it| it.stage);
        let failure = match self.new.iter().map(stage_of).min() {
            _ if stage_of(&self.old).is_none() => return false,
            Some(None) => "its replacement was deleted",
            Some(Some(slowest)) if slowest < Stage::Initialized => {
                if between(self.began, now) < GIVE_UP_AFTER {
                    return true;
                }
                "its replacement is not initialized"
            }
            _ => {
                let why = match self.reason {
                    Reason::Empty => "it is empty",
                    Reason::Drifted => "it has drifted",
                    Reason::Underutilized => "its pods fit on other nodes",
                };
                state.karpenter_deletes(&self.old, why, now);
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
