//! The machines behind the simulated Karpenter's claims, and what runs on them.
//! Nodes, pods and PDBs are derived from this.
//!
//! ```text
//! Workload ─ has versions ─▶ PodTemplate ─ makes ─▶ Pod ─ pending, or bound to ─▶ Node ─ by its Origin ─▶ Behavior
//! ```
//!
//! All nodes are of one size.

mod defects;
mod eviction;
mod node;
mod pods;
mod wire;
mod workloads;

use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
};

use jiff::Timestamp;
use nodeward_core::{api::ClassSelector, model::wire::ClaimEvent};

use self::workloads::Deployed;
pub use self::{
    defects::{Defects, Origin},
    node::{Node, Placement, Stage},
    pods::{Health, Pod},
};

/// The namespace of every pod.
pub const NAMESPACE: &str = "apps";

pub struct Fleet {
    /// The oldest first.
    pub nodes: Vec<Node>,
    pub pending: Vec<Pod>,
    workloads: BTreeMap<Rc<str>, Deployed>,
    pub defects: Defects,
    pub has_capacity: bool,
    pub pools_without_capacity: BTreeSet<String>,
    /// The `InsufficientCapacityError` Events, which outlast their claims.
    pub capacity_events: Vec<ClaimEvent>,
    pub is_karpenter_down: bool,
    pub pods_per_node: usize,
    /// By pool, the nodes launched in place of drifted ones since the last `expect`.
    pub replacements: BTreeMap<String, usize>,
    /// The nodes with the defect of a bad change that a workload has been given to.
    pub reached: BTreeSet<String>,
    pub launches: usize,
    /// How many claims have named a class that lacks their architecture or zone.
    pub unlaunchable: usize,
}

impl Default for Fleet {
    fn default() -> Self {
        Self {
            nodes: Vec::new(),
            pending: Vec::new(),
            workloads: BTreeMap::new(),
            defects: Defects::default(),
            has_capacity: true,
            pools_without_capacity: BTreeSet::new(),
            capacity_events: Vec::new(),
            is_karpenter_down: false,
            pods_per_node: 1,
            replacements: BTreeMap::new(),
            reached: BTreeSet::new(),
            launches: 0,
            unlaunchable: 0,
        }
    }
}

impl Fleet {
    pub fn node(&self, claim: &str) -> Option<&Node> {
        self.nodes.iter().find(|node| node.name() == claim)
    }

    pub fn node_mut(&mut self, claim: &str) -> Option<&mut Node> {
        self.nodes.iter_mut().find(|node| node.name() == claim)
    }

    pub fn nodes_of<'a>(&'a self, pool: &'a str) -> impl DoubleEndedIterator<Item = &'a Node> {
        self.nodes.iter().filter(move |node| *node.pool().name == *pool)
    }

    pub fn bound_pods(&self) -> impl Iterator<Item = (&Node, &Pod)> {
        self.nodes.iter().flat_map(|node| node.pods.iter().map(move |pod| (node, pod)))
    }

    /// The pods that need a place: the pending, and those of nodes that are leaving.
    pub fn demand(&self) -> impl Iterator<Item = &Pod> {
        self.pending.iter().chain(self.nodes.iter().filter(|node| node.is_leaving()).flat_map(Node::movable_pods))
    }

    pub fn room(&self, node: &Node) -> usize {
        let is_closed = node.is_leaving() || node.is_cordoned || node.has_canary_taint;
        if is_closed { 0 } else { self.pods_per_node.saturating_sub(node.load()) }
    }

    /// The DaemonSets that select nodes by their class.
    pub fn class_selectors(&self) -> Vec<ClassSelector> {
        let selector = |(name, deployed): (&Rc<str>, &Deployed)| {
            let classes = vec![deployed.current.spec.selects_class.clone()?];
            Some(ClassSelector { name: format!("{NAMESPACE}/{name}"), classes })
        };
        self.workloads.iter().filter_map(selector).collect()
    }

    pub fn has_capacity_for(&self, pool: &str) -> bool {
        self.has_capacity && !self.pools_without_capacity.contains(pool)
    }

    /// The scheduler binds each pending pod to the node with the most room.
    pub fn schedule(&mut self, now: Timestamp) {
        for pod in std::mem::take(&mut self.pending) {
            let fits = |node: &Node| {
                node.stage == Stage::Initialized
                    && self.room(node) > 0
                    && node.placement.suits(pod.spec())
                    && node.is_ready(now)
            };
            let hosts = self.nodes.iter().enumerate().filter(|(_, node)| fits(node));
            match hosts.min_by_key(|(_, node)| node.load()) {
                Some((index, node)) => {
                    self.reached.extend(node.cause.as_ref().map(|_| node.name().to_owned()));
                    self.nodes[index].bind(pod, now);
                }
                None => self.pending.push(pod),
            }
        }
    }
}
