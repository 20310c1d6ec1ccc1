//! Pools that are held although no NodeRollout names them, or the one that does only observes.

use jiff::Timestamp;
use serde::Serialize;

use super::is_observing;
use crate::api::{BadNode, Halt, Ledger, NodeRollout, Phase, PoolRecord, owner_of};

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Orphan {
    pub pool: String,
    /// The NodeRollout that last had it.
    pub rollout: String,
    /// `None` until the controller has seen that NodeRollout deleted.
    pub since: Option<Timestamp>,
    /// `Halted`, `Paused` or `AwaitingApproval`, if that keeps it held. Otherwise the controller lets it go by itself.
    pub phase: Option<Phase>,
    pub bad_nodes: Vec<BadNode>,
}

impl Orphan {
    pub fn all_in(ledger: &Ledger, rollouts: &[NodeRollout]) -> Vec<Self> {
        let unowned = ledger.pools.iter().filter(|(pool, _)| !is_managed(pool, rollouts));
        unowned.map(|(pool, record)| Self::of(pool, record)).collect()
    }

    fn of(pool: &str, record: &PoolRecord) -> Self {
        Self {
            pool: pool.to_owned(),
            rollout: record.rollout.clone(),
            since: record.orphaned,
            phase: record.stopped(),
            bad_nodes: record.halt().map(Halt::bad_nodes).unwrap_or_default(),
        }
    }
}

fn is_managed(pool: &str, rollouts: &[NodeRollout]) -> bool {
    owner_of(pool, rollouts).is_some_and(|rollout| !is_observing(rollout))
}

/// Takes the pools that `name` left behind out of the ledger. One that another NodeRollout has come to name keeps its
/// halt, though the controller has yet to hand it over.
pub fn free(name: &str, ledger: &mut Ledger, rollouts: &[NodeRollout]) -> Vec<Orphan> {
    let (adopted, freed): (Vec<_>, Vec<_>) =
        ledger.remove_orphans(name).into_iter().partition(|(pool, _)| is_managed(pool, rollouts));
    ledger.pools.extend(adopted);
    freed.iter().map(|(pool, record)| Orphan::of(pool, record)).collect()
}
