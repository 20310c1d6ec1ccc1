//! Which nodes the manager may call bad: those that the world gave a cause which the change could explain.

use std::{collections::BTreeSet, rc::Rc, time::Duration};

use jiff::Timestamp;
use nodeward_core::{
    api::{BadNode, Signal},
    time::between,
};

use super::manager::Manager;
use crate::{
    fleet::{Health, Node, Pod, Stage},
    world::WorldState,
};

/// A node that was made this long before the first change was noticed is older than the change.
const SETTLED_IN: Duration = Duration::from_secs(25);
/// After this long, a pod that crashes or is unready is failing, and not starting.
const CRASHING_FOR: Duration = Duration::from_secs(40);
const UNREADY_FOR: Duration = Duration::from_secs(130);
/// The manager lists what is failing within this time of a change.
const LISTED_WITHIN: Duration = Duration::from_mins(1);
/// This many claims that are removed before they initialize are a signal, whatever removed them.
const DEATHS: usize = 3;

#[derive(Default)]
pub struct Blame {
    may_be_bad: BTreeSet<String>,
    /// The launched claims that were removed before they initialized.
    died: BTreeSet<String>,
    first_change: Option<Timestamp>,
    /// Until the next change, the workloads and versions that were failing when the first one came.
    failed_before: BTreeSet<(Rc<str>, u32)>,
}

fn revision(pod: &Pod) -> (Rc<str>, u32) {
    (pod.template.workload.clone(), pod.spec().version)
}

impl Blame {
    pub fn record_change(&mut self, state: &WorldState, now: Timestamp) {
        match self.first_change {
            None => {
                self.first_change = Some(now);
                self.failed_before = self.failing_on_old_nodes(state, now).map(revision).collect();
            }
            Some(first) if between(first, now) > Duration::from_secs(2) => self.failed_before.clear(),
            Some(_) => {}
        }
    }

    /// Whether the node is from before any change.
    pub fn is_original(&self, node: &Node) -> bool {
        // Karpenter reads the class at the launch, which EC2 may have refused for a long time.
        self.first_change
            .is_none_or(|first| between(node.created, first) > SETTLED_IN && node.launched.is_some_and(|at| at < first))
    }

    fn failing_on_old_nodes<'a>(&self, state: &'a WorldState, now: Timestamp) -> impl Iterator<Item = &'a Pod> {
        let is_lasting = move |node: &Node, pod: &Pod| match pod.health(node, now) {
            Health::CrashLooping(since) => between(since, now) > CRASHING_FOR,
            Health::Unready(since) => between(since, now) > UNREADY_FOR,
            _ => false,
        };
        let old = state.fleet.bound_pods().filter(|(node, _)| self.is_original(node) && node.draining.is_none());
        old.filter(move |(node, pod)| pod.spec().is_broken() && is_lasting(node, pod)).map(|(_, pod)| pod)
    }

    pub fn follow(&mut self, state: &WorldState, manager: &Manager, now: Timestamp) {
        let is_marked = |node: &Node| state.claim(&node.key).is_some_and(|claim| claim.mark.is_some());
        if self.first_change.is_none() && state.fleet.nodes.iter().any(is_marked) {
            self.first_change = Some(now);
        }
        if !manager.is_undisturbed(now) && self.first_change.is_some_and(|first| between(first, now) < LISTED_WITHIN) {
            self.failed_before.clear();
        }
        for node in &state.fleet.nodes {
            if node.draining.is_some() && (Stage::Launched..Stage::Initialized).contains(&node.stage) {
                self.died.insert(node.name().to_owned());
            }
            if self.has_cause(state, node, now) && !self.may_be_bad(node.name()) {
                self.may_be_bad.insert(node.name().to_owned());
            }
        }
    }

    /// A workload that is broken by itself is a cause only if no old node shows, or showed, that it is.
    fn has_cause(&self, state: &WorldState, node: &Node, now: Timestamp) -> bool {
        let is_unexplained = |pod: &Pod| {
            pod.spec().is_broken()
                && !self.failed_before.contains(&revision(pod))
                && self.failing_on_old_nodes(state, now).all(|old| revision(old) != revision(pod))
        };
        if node.launch_failed.is_some() && state.claim(&node.key).is_some_and(|claim| claim.is_canary) {
            return true;
        }
        let is_new = !self.is_original(node);
        (node.behavior.defect.is_some() && (is_new || node.cause.is_some() || node.stage < Stage::Initialized))
            || (is_new && node.pods.iter().any(is_unexplained))
    }

    pub fn may_be_bad(&self, claim: &str) -> bool {
        self.may_be_bad.contains(claim)
    }

    /// Whether any node may have been called bad.
    pub fn has_suspects(&self) -> bool {
        !self.may_be_bad.is_empty() || self.died.len() >= DEATHS
    }

    pub fn allows(&self, bad: &BadNode) -> bool {
        self.may_be_bad(&bad.claim)
            || (bad.signal == Signal::DiedAtLaunch && self.died.len() >= DEATHS && self.died.contains(&bad.claim))
    }
}
