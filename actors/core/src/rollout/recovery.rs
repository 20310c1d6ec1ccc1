//! The ledger that a pass starts from, when the stored one is lost or cannot be read.

use jiff::Timestamp;

use crate::{
    api::{Gate, Halt, Ledger, NodeRollout, Phase, PoolRecord, PoolStatus, StoredLedger, owner_of},
    model::View,
    rollout::{Unready, claims::pool_of},
};

/// Stands for the NodeRollout of a held pool, when only the lost ledger knew its name.
const LOST_OWNER: &str = "lost-ledger";

/// `read` is what reading `stored` gave.
pub fn starting_ledger(
    (stored, read): (&StoredLedger, &Result<Ledger, String>),
    rollouts: &[NodeRollout],
    gate: Option<&Gate>,
    view: &View,
    now: Timestamp,
) -> Ledger {
    let mut ledger = Ledger::default();
    match (read, gate) {
        (Ok(read), _) if stored.text.is_some() => return read.clone(),
        (_, None) => {}
        // Any pool that is gated now may be halted.
        (Err(_), Some(gate)) => ledger.pools.extend(gate.entries.pools.iter().map(|pool| (pool.clone(), paused(now)))),
        (Ok(_), Some(gate)) => {
            let recover = |pool: &String| {
                let record = match owner_of(pool, rollouts) {
                    Some(rollout) => from_status(pool, rollout, now),
                    // The chart's entries show nothing, since they are there whether or not we hold a pool.
                    None => (!gate.fixed && has_held_claims(pool, view)).then(|| paused(now)),
                };
                Some((pool.clone(), record?))
            };
            ledger.pools.extend(gate.entries.pools.iter().filter_map(recover));
        }
    }
    ledger
}

fn paused(now: Timestamp) -> PoolRecord {
    PoolRecord { rollout: LOST_OWNER.to_owned(), paused: Some(now), ..PoolRecord::default() }
}

fn has_held_claims(pool: &str, view: &View) -> bool {
    view.claims.values().any(|claim| claim.held && pool_of(claim) == Some(pool))
}

/// The halt or pause that the status still shows.
fn from_status(pool: &str, rollout: &NodeRollout, now: Timestamp) -> Option<PoolRecord> {
    let status = &rollout.status;
    let PoolStatus { target, stopped, .. } = status.pools.iter().find(|shown| shown.name == pool)?;
    if status.stop.is_empty() {
        // In `observe` the status says only that the pool stays held.
        let is_observing = status.ready().is_some_and(|ready| ready.reason == Unready::Observing.reason());
        return (is_observing && *stopped).then(|| PoolRecord { rollout: rollout.name().to_owned(), ..paused(now) });
    }
    let halt = (status.phase == Phase::Halted && status.pool == pool).then(|| Halt {
        target: target.clone(),
        since: now,
        nodes: status.bad_nodes.iter().cloned().map(Into::into).collect(),
        ..Halt::default()
    });
    Some(PoolRecord {
        rollout: rollout.name().to_owned(),
        target: target.clone(),
        ignore: rollout.policy().map(|policy| policy.ignore).unwrap_or_default().into(),
        paused: (status.phase == Phase::Paused).then_some(now),
        halts: Vec::from_iter(halt),
        ..PoolRecord::default()
    })
}
