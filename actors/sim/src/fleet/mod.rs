//! The machines behind the simulated Karpenter's claims, and what runs on them.
//! Nodes, pods and PDBs are derived from this.
//!
//! ```text
//! Workload ─ makes ─▶ Pod ─ pending, or bound to ─▶ Node ─ behaves as its image's ─▶ ImageBehavior
//! ```
//!
//! All nodes are of one size, and a pod runs only in its workload's pool.

mod node;
mod pods;
mod wire;

use std::{collections::BTreeMap, rc::Rc};

use jiff::Timestamp;

pub use self::{
    node::{Node, Stage},
    pods::{Health, Pod},
};
use crate::scenario::karpenter::{ImageBehavior, Workload};

/// The namespace of every pod.
pub const NAMESPACE: &str = "apps";

pub struct Fleet {
    /// The oldest first.
    pub nodes: Vec<Node>,
    pub pending: Vec<Pod>,
    workloads: BTreeMap<Rc<str>, Deployed>,
    pub images: BTreeMap<String, ImageBehavior>,
    pub has_capacity: bool,
    pub pods_per_node: usize,
    /// By pool, the nodes launched in place of drifted ones since the last `expect`.
    pub replacements: BTreeMap<String, usize>,
}

struct Deployed {
    spec: Workload,
    crashing_since: Option<Timestamp>,
    pods_made: usize,
}

impl Default for Fleet {
    fn default() -> Self {
        let (nodes, pending, workloads, images, replacements) = Default::default();
        Self { nodes, pending, workloads, images, has_capacity: true, pods_per_node: 1, replacements }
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
        self.nodes.iter().filter(move |node| *node.pool.name == *pool)
    }

    /// How many pods need a place in this pool: the pending, and those of nodes that are leaving.
    pub fn demand(&self, pool: &str) -> usize {
        let pending = self.pending.iter().filter(|pod| self.spec_of(pod).is_some_and(|spec| spec.pool() == pool));
        pending.count() + self.nodes_of(pool).filter(|node| node.is_leaving()).map(Node::load).sum::<usize>()
    }

    pub fn room(&self, node: &Node) -> usize {
        if node.is_leaving() { 0 } else { self.pods_per_node.saturating_sub(node.load()) }
    }
}
