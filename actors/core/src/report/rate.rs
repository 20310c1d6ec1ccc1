//! How fast a pool's drifted nodes can be replaced. This is advice: it never decides an exit code.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Serialize;

use super::tally;
use crate::{
    disruption::blockers::{Assessment, Blocker, NodeBlockers},
    model::Key,
};

#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct DisruptionRate {
    pub drifted: usize,
    /// `None` if the budgets cannot be read, or a read that could lower it failed.
    pub can_go_now: Option<usize>,
    /// The budget in force, and how many nodes it lets be disrupted at once.
    pub budget: Option<String>,
    pub allowance: Option<usize>,
    /// Nodes that are not ready, or are being replaced or deleted. They use the allowance up.
    pub unavailable: usize,
    /// Drifted nodes that are marked do-not-disrupt, or run a pod that is.
    pub do_not_disrupt: Vec<String>,
    pub next_window: Option<Window>,
    /// What could not be taken into account.
    pub caveats: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Window {
    pub at: Timestamp,
    /// `None` is no limit.
    pub allowance: Option<usize>,
}

/// All that is known of how fast one pool can roll.
pub(super) struct RateEstimate {
    pub pace: DisruptionRate,
    pub holds: BlockerSummary,
    /// What blocks each drifted claim.
    pub held: BTreeMap<Key, NodeBlockers>,
}

/// What blocks a pool's drifted nodes, beyond what its [`DisruptionRate`] says.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct BlockerSummary {
    /// How many can go now if what could not be read blocks none. `None` if the budgets cannot be read.
    pub can_go_at_most: Option<usize>,
    /// The most frequent first.
    pub blockers: Vec<BlockerCount>,
    /// The room for replacements, if the pool launches only into reservations.
    pub free_reserved_slots: Option<usize>,
}

#[derive(Clone, Debug, Serialize)]
pub struct BlockerCount {
    #[serde(flatten)]
    pub blocker: BlockerReport,
    /// 0 if no replacement can start, and no node is known to need one.
    pub nodes: usize,
}

#[derive(Clone, Debug, Serialize)]
pub struct BlockerReport {
    #[serde(flatten)]
    pub blocker: Blocker,
    /// In words.
    pub detail: String,
}

impl From<Blocker> for BlockerReport {
    fn from(blocker: Blocker) -> Self {
        Self { detail: blocker.to_string(), blocker }
    }
}

impl BlockerCount {
    pub(super) fn all_in(assessment: &Assessment) -> Vec<Self> {
        let of_nodes = assessment.held.values().flat_map(|held| &held.blockers);
        let mut counts = tally(of_nodes.filter_map(in_general));
        for shortage in &assessment.shortages {
            if counts.iter().all(|(counted, _)| counted != shortage) {
                counts.push((shortage.clone(), 0));
            }
        }
        counts.into_iter().map(|(blocker, nodes)| Self { blocker: blocker.into(), nodes }).collect()
    }
}

/// The blocker without its pod names, so that nodes can be counted by it. `None` for those that [`DisruptionRate`] reports.
fn in_general(blocker: &Blocker) -> Option<Blocker> {
    match blocker {
        Blocker::Budget { .. } | Blocker::NodeDoNotDisrupt | Blocker::PodDoNotDisrupt { .. } => None,
        Blocker::Pdb { pdb, .. } => Some(Blocker::Pdb { pdb: pdb.clone(), pods: Vec::new() }),
        Blocker::SeveralPdbs { pdbs, .. } => Some(Blocker::SeveralPdbs { pdbs: pdbs.clone(), pods: Vec::new() }),
        other => Some(other.clone()),
    }
}
