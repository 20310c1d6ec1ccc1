//! One stretch of time in which a pool asks the same of its nodes, and how far a rollout may have come in it.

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
    PoolWatch,
    likeness::{is_harmless, leaves},
};
use crate::{
    fleet::{Health, Node, Stage},
    scenario::karpenter::Defect,
    world::WorldState,
};

/// The manager looks only now and then, so its clock and ours may differ by this much over a soak.
const SLACK: Duration = Duration::from_secs(10);
/// A soak runs on for no longer than this after the last read of a node.
const EVIDENCE_LASTS: Duration = Duration::from_secs(45);
/// A manager that is not troubled cannot miss a change that lasts this long.
const UNMISSABLE: Duration = Duration::from_secs(30);

pub struct TargetPeriod {
    wanted: Value,
    /// Those of the pool and the class that `wanted` was read from.
    versions: [Box<str>; 2],
    /// The manager's name for it. `None` while its class is not resolved.
    pub target: Option<String>,
    pub began: Timestamp,
    pub ended: Option<Timestamp>,
    was_unmissable: bool,
    /// A node made since then may count as new.
    new_since: Timestamp,
    /// The nodes that may have drifted from it, gone or not, and those that have been released for it.
    may_have_drifted: BTreeSet<String>,
    pub released: BTreeSet<String>,
    /// The nodes launched for those releases, each with the one that it replaces.
    pub brought: Vec<(String, String)>,
    /// The first step that has not had its soak, and how much of that it has had.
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

pub fn is_marked(state: &WorldState, node: &Node) -> bool {
    let mark = state.claim(&node.key).and_then(|claim| claim.mark.as_ref());
    node.draining.is_none() && mark.is_some_and(|mark| !is_harmless(state, node, &mark.reason))
}

impl TargetPeriod {
    /// How many new nodes the present step allows. `None` for the rest.
    pub fn allowance(&self, policy: &Policy) -> Option<usize> {
        goal(policy, self.step, self.may_have_drifted.len())
    }

    /// Of the pool's `nodes`, and those that have been released.
    pub fn surely_drifted<'a>(&self, state: &WorldState, nodes: impl Iterator<Item = &'a Node>) -> usize {
        let marked = nodes.filter(|node| is_marked(state, node) && !self.released.contains(node.name()));
        marked.count() + self.released.len()
    }
}

impl PoolWatch {
    /// Begins another aim if the pool or its class has changed.
    pub(super) fn follow(&mut self, state: &WorldState, name: &str, calm: Duration, now: Timestamp) {
        let Some(pool) = state.pool(&Key::new(Kind::NodePool, name)) else { return };
        let Some(Object::Class(class)) = pool.class.as_ref().and_then(|class| state.store.get(class)) else { return };
        let versions = [&pool.meta.resource_version, &class.meta.resource_version];
        if let Some(aim) = self.aims.last_mut() {
            aim.was_unmissable |= aim.target.is_some() && calm.min(between(aim.began, now)) >= UNMISSABLE;
            if aim.versions.each_ref() == versions {
                return;
            }
        }
        let status = &class.status;
        let specs = [("spec.template", &pool.spec["template"]), ("spec", class.spec.as_value())];
        let specs = specs.map(|(path, spec)| leaves(path, spec, &self.ignore.fields));
        let wanted = json!([specs, status.amis, status.subnets, status.security_groups]);
        let target = target(name, &state.store.pools_and_classes().cloned().collect(), &self.ignore).ok();
        let versions = versions.map(Clone::clone);
        match self.aims.last_mut() {
            Some(aim) if aim.wanted == wanted => {
                return (aim.versions, aim.target) = (versions, target.or(aim.target.take()));
            }
            Some(aim) => aim.ended = Some(now),
            None => {}
        }

        // If the manager may have missed all that came between, it may carry on where it was.
        let missable = self.aims.iter().rev().take_while(|aim| !aim.was_unmissable).count();
        let earlier = self.aims.iter().rev().take(missable + 1).find(|aim| aim.wanted == wanted);
        let mut may_have_drifted: BTreeSet<String> =
            state.fleet.nodes_of(name).map(|node| node.name().to_owned()).collect();
        may_have_drifted.extend(self.sight.may_show(now));
        may_have_drifted.extend(earlier.iter().flat_map(|aim| aim.may_have_drifted.clone()));
        self.aims.push(TargetPeriod {
            new_since: earlier.map_or(before(now, SLACK), |aim| aim.new_since),
            step: earlier.map_or(0, |aim| aim.step),
            soaked: earlier.map_or(Duration::ZERO, |aim| aim.soaked),
            wanted,
            versions,
            target,
            began: now,
            ended: None,
            was_unmissable: false,
            may_have_drifted,
            released: BTreeSet::new(),
            brought: Vec::new(),
        });
    }

    /// A second counts if the step's nodes are up and well, too few are ailing to halt it, and the manager is looking.
    pub(super) fn count_soak(&mut self, state: &WorldState, name: &str, evidence_age: Duration, now: Timestamp) {
        let marked: Vec<&Node> = state.fleet.nodes_of(name).filter(|node| is_marked(state, node)).collect();
        let stays_failing = |node: &Node| {
            matches!(node.quality.defect, Some(Defect::PodsCrashLoop | Defect::PodsUnready | Defect::NotReady))
                && (marked.is_empty() || self.forgiven.contains(node.name()))
        };
        let fails_pods =
            |node: &&Node| matches!(node.quality.defect, Some(Defect::PodsCrashLoop | Defect::PodsUnready));
        // As after a bad change that was under way when the pool opted in.
        let failed_before = self.halts.is_empty() && !marked.is_empty() && marked.iter().all(fails_pods);
        self.excuses_pods |= failed_before || state.fleet.nodes_of(name).any(stays_failing);
        let is_well = |node: &&Node| self.ailing_since(state, node, now).is_none();
        let is_ailing = self.new_nodes(state, name).filter(|node| !is_well(node)).count() > self.tolerance();
        let is_up = |node: &&Node| node.stage == Stage::Initialized;
        let up = self.new_nodes(state, name).filter(is_up).filter(is_well).count();
        // Nothing is read about a node that a person has forgiven.
        let has_evidence = evidence_age <= EVIDENCE_LASTS
            || self.new_nodes(state, name).any(|node| self.forgiven.contains(node.name()));

        let Some((aim, orders)) = self.aims.last_mut().zip(self.orders.as_ref()) else { return };
        for node in marked.iter().filter(|node| !aim.may_have_drifted.contains(node.name())).collect::<Vec<_>>() {
            aim.may_have_drifted.insert(node.name().to_owned());
        }
        let Some(step) = orders.policy.steps.get(aim.step) else { return };
        if !is_ailing
            && has_evidence
            && Some(up) >= goal(&orders.policy, aim.step, aim.surely_drifted(state, state.fleet.nodes_of(name)))
        {
            aim.soaked += Duration::from_secs(1);
            if aim.soaked + SLACK >= step.soak.get() {
                (aim.step, aim.soaked) = (aim.step + 1, Duration::ZERO);
            }
        }
    }

    fn new_nodes<'a>(&self, state: &'a WorldState, name: &'a str) -> impl Iterator<Item = &'a Node> {
        let since = self.aims.last().map_or(Timestamp::MAX, |aim| aim.new_since);
        state
            .fleet
            .nodes_of(name)
            .filter(move |node| node.created >= since && node.draining.is_none() && !is_marked(state, node))
    }

    /// Since when its image's defect has been there to see.
    fn ailing_since(&self, state: &WorldState, node: &Node, now: Timestamp) -> Option<Timestamp> {
        let fleet = &state.fleet;
        match node.quality.defect.filter(|_| !self.forgiven.contains(node.name()))? {
            Defect::NeverRegisters => Some(node.created),
            Defect::NotReady => node.shows(Defect::NotReady, now),
            Defect::PodsCrashLoop | Defect::PodsUnready if self.excuses_pods => None,
            Defect::PodsCrashLoop | Defect::PodsUnready => {
                let telling = node.pods.iter().filter(|pod| fleet.spec_of(pod).is_some_and(|spec| !spec.crash_loops));
                let failing = telling.filter_map(|pod| match fleet.health(node, pod, now) {
                    Health::CrashLooping(since) | Health::Unready(since) => Some(since),
                    Health::Starting(_) | Health::Ready(_) => None,
                });
                failing.min()
            }
        }
    }

    /// Since when enough of the present aim's nodes have been bad, by any signal, that it must have halted.
    pub(super) fn doomed_since(&self, state: &WorldState, name: &str, now: Timestamp) -> Option<Timestamp> {
        let (halt, began) = (self.orders.as_ref()?.policy.halt, self.aims.last()?.began);
        let own = self.new_nodes(state, name).filter(|node| node.created > began);
        let mut bad: Vec<_> = own
            .filter_map(|node| Some(after(self.ailing_since(state, node, now)?, halt.initialize_within.get() + SLACK)))
            .collect();
        bad.sort();
        bad.get(halt.bad_nodes.saturating_sub(1)).copied().filter(|since| *since <= now)
    }
}
