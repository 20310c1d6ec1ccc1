//! What blocks the disruption of one node, regardless of the rest of its pool.

use jiff::Timestamp;

use super::Blocker;
use crate::{
    disruption::blockers::pods,
    model::{Key, NodePods},
};

/// How far the disruption of a claim has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage<'a> {
    Running,
    /// Karpenter has chosen it, for this reason, and has not yet deleted it.
    Chosen(&'a str),
    Draining,
    /// Its instance is being terminated.
    Terminating,
}

/// One claim of a pool.
#[derive(Clone, Copy, Debug)]
#[expect(clippy::struct_excessive_bools, reason = "they are independent of each other")]
pub struct Member<'a> {
    pub claim: &'a Key,
    pub stage: Stage<'a>,
    pub is_drifted: bool,
    pub has_node: bool,
    pub is_initialized: bool,
    pub is_ready: bool,
    pub do_not_disrupt: bool,
    /// The claim's own `terminationGracePeriod`. The pool's does not count.
    pub has_grace_period: bool,
    pub pods: &'a NodePods,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NodeBlockers {
    pub blockers: Vec<Blocker>,
    /// The blockers that only delay the drain, until the claim's grace period ends.
    pub waived: Vec<Blocker>,
}

impl Member<'_> {
    pub(super) fn is_counted(&self) -> bool {
        self.has_node && self.is_initialized && self.stage != Stage::Terminating
    }

    pub(super) fn is_unavailable(&self) -> bool {
        !self.is_ready || self.stage != Stage::Running
    }

    pub(super) fn is_deleting(&self) -> bool {
        matches!(self.stage, Stage::Draining | Stage::Terminating)
    }

    pub fn held(&self, now: Timestamp) -> NodeBlockers {
        let mut held = NodeBlockers::default();
        if !self.has_node {
            held.blockers.push(Blocker::NoNode);
        } else if !self.is_initialized {
            held.blockers.push(Blocker::NotInitialized);
        }
        if let Stage::Chosen(reason) = self.stage {
            held.blockers.push(Blocker::BeingReplaced { reason: reason.to_owned() });
        }
        if self.do_not_disrupt {
            held.blockers.push(Blocker::NodeDoNotDisrupt);
        }
        let of_pods = if self.has_grace_period { &mut held.waived } else { &mut held.blockers };
        of_pods.extend(pods::blockers(&self.pods.notable, now));
        held
    }
}
