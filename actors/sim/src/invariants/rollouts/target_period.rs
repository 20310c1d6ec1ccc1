//! A time during which a pool's target stays the same, and how far a rollout may have come in it.

use std::{collections::BTreeSet, time::Duration};

use jiff::Timestamp;
use nodeward_core::{
    api::{Policy, Share},
    model::{Key, Kind, Object},
    rollout::target,
    time::{after, before, between},
};
use serde_json::{Value, json};

use super::{
    PoolState,
    ignored_fields::{is_harmless, leaves},
};
use crate::{
    fleet::{Health, Node, Stage},
    scenario::karpenter::Defect,
    world::WorldState,
};

/// The manager reconciles at intervals, so its count of a soak may differ from ours by this much.
const SLACK: Duration = Duration::from_secs(10);
/// A soak runs on for no longer than this after the last read of a node.
const MAX_SINCE_NODE_READ: Duration = Duration::from_secs(45);
/// Without faults or lag, the manager cannot miss a change that lasts this long.
const UNMISSABLE: Duration = Duration::from_secs(30);

pub struct TargetPeriod {
    wanted: Value,
    /// The resource versions of the pool and the class that `wanted` was read from.
    versions: [Box<str>; 2],
    /// The target as the manager computes it. `None` while the pool's class is not resolved.
    pub target: Option<String>,
    pub began: Timestamp,
    pub ended: Option<Timestamp>,
    was_unmissable: bool,
    /// A node made since then may count as new.
    new_since: Timestamp,
    /// The nodes that may differ from the target, deleted or not, and those that have been released for it.
    may_have_drifted: BTreeSet<String>,
    pub released: BTreeSet<String>,
    /// The nodes launched for those releases, each with the one that it replaces.
    pub replacements: Vec<(String, String)>,
    /// The first step whose soak is not complete, and for how long it has soaked.
    pub step: usize,
    pub soaked: Duration,
}

fn goal(policy: &Policy, step: usize, drifted: usize) -> Option<usize> {
    let nodes = |share| match share {
        Share::Nodes(nodes) => nodes,
        Share::Percent(percent) => (drifted * percent).div_ceil(100).max(1),
    };
    policy.steps.get(..=step)?.iter().map(|step| nodes(step.nodes)).max()
}

pub fn is_drifted(state: &WorldState, node: &Node) -> bool {
    let mark = state.claim(&node.key).and_then(|claim| claim.mark.as_ref());
    node.draining.is_none() && mark.is_some_and(|mark| !is_harmless(state, node, &mark.reason))
}

impl TargetPeriod {
    /// How many new nodes the present step allows. `None` after the last step.
    pub fn allowance(&self, policy: &Policy) -> Option<usize> {
        goal(policy, self.step, self.may_have_drifted.len())
    }

    /// How many of `nodes` have drifted, plus those that have been released.
    pub fn surely_drifted<'a>(&self, state: &WorldState, nodes: impl Iterator<Item = &'a Node>) -> usize {
        let marked = nodes.filter(|node| is_drifted(state, node) && !self.released.contains(node.name()));
        marked.count() + self.released.len()
    }
}

impl PoolState {
    /// Begins another period if the pool or its class has changed.
    pub(super) fn follow(&mut self, state: &WorldState, name: &str, undisturbed_for: Duration, now: Timestamp) {
        let Some(pool) = state.pool(&Key::new(Kind::NodePool, name)) else { return };
        let Some(Object::Class(class)) = pool.class.as_ref().and_then(|class| state.store.get(class)) else { return };
        let versions = [&pool.meta.resource_version, &class.meta.resource_version];
        if let Some(period) = self.periods.last_mut() {
            period.was_unmissable |=
                period.target.is_some() && undisturbed_for.min(between(period.began, now)) >= UNMISSABLE;
            if period.versions.each_ref() == versions {
                return;
            }
        }
        let status = &class.status;
        let specs = [("spec.template", &pool.spec["template"]), ("spec", class.spec.as_value())];
        let specs = specs.map(|(path, spec)| leaves(path, spec, &self.ignore.fields));
        let wanted = json!([specs, status.amis, status.subnets, status.security_groups]);
        let target = target(name, &state.store.pools_and_classes().cloned().collect(), &self.ignore).ok();
        let versions = versions.map(Clone::clone);
        match self.periods.last_mut() {
            Some(period) if period.wanted == wanted => {
                return (period.versions, period.target) = (versions, target.or(period.target.take()));
            }
            Some(period) => period.ended = Some(now),
            None => {}
        }

        // If the manager may have missed every target since this one was last current, it may continue its steps.
        let missable = self.periods.iter().rev().take_while(|period| !period.was_unmissable).count();
        let earlier = self.periods.iter().rev().take(missable + 1).find(|period| period.wanted == wanted);
        let mut may_have_drifted: BTreeSet<String> =
            state.fleet.nodes_of(name).map(|node| node.name().to_owned()).collect();
        may_have_drifted.extend(self.watch_lag.may_show(now));
        may_have_drifted.extend(earlier.iter().flat_map(|period| period.may_have_drifted.clone()));
        self.periods.push(TargetPeriod {
            new_since: earlier.map_or(before(now, SLACK), |period| period.new_since),
            step: earlier.map_or(0, |period| period.step),
            soaked: earlier.map_or(Duration::ZERO, |period| period.soaked),
            wanted,
            versions,
            target,
            began: now,
            ended: None,
            was_unmissable: false,
            may_have_drifted,
            released: BTreeSet::new(),
            replacements: Vec::new(),
        });
    }

    /// A second counts if the step's nodes are initialized and healthy, too few nodes fail to halt the rollout, and the
    /// manager has read a node recently.
    pub(super) fn count_soak(&mut self, state: &WorldState, name: &str, since_node_read: Duration, now: Timestamp) {
        let marked: Vec<&Node> = state.fleet.nodes_of(name).filter(|node| is_drifted(state, node)).collect();
        let stays_failing = |node: &Node| {
            matches!(node.behavior.defect, Some(Defect::PodsCrashLoop | Defect::PodsUnready | Defect::NotReady))
                && (marked.is_empty() || self.forgiven.contains(node.name()))
        };
        let fails_pods =
            |node: &&Node| matches!(node.behavior.defect, Some(Defect::PodsCrashLoop | Defect::PodsUnready));
        // As after a bad change that was under way when the pool opted in.
        let failed_before = self.halts.is_empty() && !marked.is_empty() && marked.iter().all(fails_pods);
        self.excuses_pods |= failed_before || state.fleet.nodes_of(name).any(stays_failing);
        let is_healthy = |node: &&Node| self.failing_since(node, now).is_none();
        let is_failing = self.new_nodes(state, name).filter(|node| !is_healthy(node)).count() > self.tolerance();
        let is_up = |node: &&Node| node.stage == Stage::Initialized;
        let up = self.new_nodes(state, name).filter(is_up).filter(is_healthy).count();
        // Nothing is read about a node that a person has forgiven.
        let is_observed = since_node_read <= MAX_SINCE_NODE_READ
            || self.new_nodes(state, name).any(|node| self.forgiven.contains(node.name()));

        let Some((period, pool_spec)) = self.periods.last_mut().zip(self.pool_spec.as_ref()) else { return };
        for node in marked.iter().filter(|node| !period.may_have_drifted.contains(node.name())).collect::<Vec<_>>() {
            period.may_have_drifted.insert(node.name().to_owned());
        }
        let Some(step) = pool_spec.policy.steps.get(period.step) else { return };
        if !is_failing
            && is_observed
            && Some(up)
                >= goal(&pool_spec.policy, period.step, period.surely_drifted(state, state.fleet.nodes_of(name)))
        {
            period.soaked += Duration::from_secs(1);
            if period.soaked + SLACK >= step.soak.get() {
                (period.step, period.soaked) = (period.step + 1, Duration::ZERO);
            }
        }
    }

    fn new_nodes<'a>(&self, state: &'a WorldState, name: &'a str) -> impl Iterator<Item = &'a Node> {
        let since = self.periods.last().map_or(Timestamp::MAX, |period| period.new_since);
        state
            .fleet
            .nodes_of(name)
            .filter(move |node| node.created >= since && node.draining.is_none() && !is_drifted(state, node))
    }

    /// Since when the defect of the node's image has been visible.
    fn failing_since(&self, node: &Node, now: Timestamp) -> Option<Timestamp> {
        match node.behavior.defect.filter(|_| !self.forgiven.contains(node.name()))? {
            Defect::NeverRegisters => Some(node.created),
            Defect::NotReady => node.shows(Defect::NotReady, now),
            Defect::PodsCrashLoop | Defect::PodsUnready if self.excuses_pods => None,
            Defect::PodsCrashLoop | Defect::PodsUnready => {
                let relevant = node.pods.iter().filter(|pod| !pod.spec().crash_loops);
                let failing = relevant.filter_map(|pod| match pod.health(node, now) {
                    Health::CrashLooping(since) | Health::Unready(since) => Some(since),
                    _ => None,
                });
                failing.min()
            }
            defect => node.shows(defect, now),
        }
    }

    /// Since when enough nodes of the present target have been bad, by any signal, that the rollout must have halted.
    pub(super) fn must_halt_since(&self, state: &WorldState, name: &str, now: Timestamp) -> Option<Timestamp> {
        let (halt, began) = (self.pool_spec.as_ref()?.policy.halt, self.periods.last()?.began);
        let own = self.new_nodes(state, name).filter(|node| node.created > began);
        let mut bad: Vec<_> = own
            .filter_map(|node| Some(after(self.failing_since(node, now)?, halt.initialize_within.get() + SLACK)))
            .collect();
        bad.sort();
        bad.get(halt.bad_nodes.saturating_sub(1)).copied().filter(|since| *since <= now)
    }
}
