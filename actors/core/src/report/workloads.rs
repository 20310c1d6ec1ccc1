//! The Nodes and pods behind the claims, as far as they could be read. What is not known holds nothing back.

use std::rc::Rc;

use super::{FullFacts, NodeDetails, NodeState, Nodes};
use crate::{
    disruption::blockers::{Member, Stage},
    model::{Claim, NodePods, NotablePod, Protection},
};

static NO_PODS: NodePods = NodePods { movable: 0, notable: Vec::new() };

pub(super) struct NodeWorkloads<'a> {
    facts: &'a FullFacts,
    /// `None` if they were not asked for.
    nodes: Option<Rc<Nodes>>,
    details: Option<Rc<NodeDetails>>,
    /// An older snapshot says only that some pod holds a node.
    unnamed: NodePods,
}

impl<'a> NodeWorkloads<'a> {
    /// A cluster's pods are many, so they are read only if `is_needed`.
    pub async fn read(facts: &'a FullFacts, is_needed: bool) -> Self {
        let pod = NotablePod {
            name: "(name not saved)".to_owned(),
            do_not_disrupt: Some(Protection::Indefinite),
            ..NotablePod::default()
        };
        let mut workloads =
            Self { facts, nodes: None, details: None, unnamed: NodePods { movable: 0, notable: vec![pod] } };
        if is_needed {
            workloads.nodes = Some(facts.nodes.clone().await);
            if let Some(details) = &facts.node_details {
                workloads.details = Some(details.clone().await);
            }
        }
        workloads
    }

    /// Each names the permission.
    pub fn failures(&self) -> impl Iterator<Item = String> {
        let failures = self.nodes.iter().flat_map(|nodes| nodes.failures(self.details.as_deref()));
        failures.map(|error| format!("{} {}", error.action, error.kind))
    }

    /// `None` if they are not known.
    pub fn pods_of(&self, claim: &Claim) -> Option<&NodePods> {
        let by_node = self.details.as_ref()?.pods.as_ref().ok()?;
        Some(claim.node.as_deref().and_then(|node| by_node.get(node)).unwrap_or(&NO_PODS))
    }

    /// An older snapshot keeps the answer that it gave then.
    pub fn assumes_node_of(&self, claim: &Claim) -> bool {
        self.details.is_none() && claim.initialized && self.lacks_node_of(claim)
    }

    pub fn member<'b>(&'b self, claim: &'b Claim, is_drifted: bool) -> Member<'b> {
        let name = claim.node.as_deref().unwrap_or_default();
        let seen = self.nodes.as_ref().and_then(|nodes| nodes.states.as_ref().ok()?.get(name).copied());
        let is_initialized = match self.details.as_ref().filter(|_| seen.is_some()) {
            Some(details) => !details.uninitialized.contains(name),
            None => claim.initialized,
        };
        let node = seen.unwrap_or(NodeState { ready: true, ..NodeState::default() });
        let details = self.facts.details_of(&claim.meta.key);
        let stage = match details.and_then(|details| details.disruption_reason.as_deref()) {
            _ if details.is_some_and(|details| details.instance_terminating) => Stage::Terminating,
            _ if claim.meta.deleting || node.deleting => Stage::Draining,
            Some(reason) => Stage::Chosen(reason),
            None => Stage::Running,
        };
        let is_held = |nodes: &Rc<Nodes>| nodes.held_by_pods.as_ref().is_ok_and(|held| held.contains(name));
        let unknown_pods = if self.nodes.as_ref().is_some_and(is_held) { &self.unnamed } else { &NO_PODS };
        Member {
            claim: &claim.meta.key,
            stage,
            is_drifted,
            has_node: !self.lacks_node_of(claim) || self.assumes_node_of(claim),
            is_initialized,
            is_ready: node.ready,
            do_not_disrupt: node.do_not_disrupt,
            has_grace_period: match details {
                Some(details) => details.termination_grace_period.is_some(),
                None => self.facts.pool_grace_period(claim).is_some(),
            },
            pods: self.pods_of(claim).unwrap_or(unknown_pods),
        }
    }

    fn lacks_node_of(&self, claim: &Claim) -> bool {
        let states = self.nodes.as_ref().and_then(|nodes| nodes.states.as_ref().ok());
        states.is_some_and(|states| claim.node.as_deref().is_none_or(|node| !states.contains_key(node)))
    }
}
