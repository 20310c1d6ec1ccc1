//! Which NodeRollout each pool and each held class belongs to.
//!
//! Records are stored under the name of the pool or class. The oldest NodeRollout that names one owns it. A record that
//! none names is an orphan, and outlasts its owner for a moment, since that may be being replaced or renamed.

use std::{collections::BTreeMap, time::Duration};

use jiff::Timestamp;

use crate::{
    api::{ImageHold, NodeRollout, PoolRecord, holder_of, owner_of},
    time::between,
};

/// One sync of Argo CD or Flux applies its objects within this time.
const GRACE: Duration = Duration::from_secs(30);

/// The record of something that a NodeRollout can own.
pub(super) trait Owned: Default {
    fn names_in(rollout: &NodeRollout) -> Vec<&str>;
    fn owner<'a>(name: &str, rollouts: &'a [NodeRollout]) -> Option<&'a NodeRollout>;
    /// The NodeRollout that last named it, and since when none has.
    fn ownership(&mut self) -> (&mut String, &mut Option<Timestamp>);
}

impl Owned for PoolRecord {
    fn names_in(rollout: &NodeRollout) -> Vec<&str> {
        rollout.pools()
    }

    fn owner<'a>(name: &str, rollouts: &'a [NodeRollout]) -> Option<&'a NodeRollout> {
        owner_of(name, rollouts)
    }

    fn ownership(&mut self) -> (&mut String, &mut Option<Timestamp>) {
        (&mut self.rollout, &mut self.orphaned)
    }
}

impl Owned for ImageHold {
    fn names_in(rollout: &NodeRollout) -> Vec<&str> {
        rollout.image_classes()
    }

    fn owner<'a>(name: &str, rollouts: &'a [NodeRollout]) -> Option<&'a NodeRollout> {
        holder_of(name, rollouts)
    }

    fn ownership(&mut self) -> (&mut String, &mut Option<Timestamp>) {
        (&mut self.rollout, &mut self.orphaned)
    }
}

/// What one NodeRollout names, in the order of its spec.
pub(super) struct Share<R> {
    pub owned: Vec<(String, R)>,
    /// Those that belong to an older NodeRollout, each with that NodeRollout's name.
    pub taken: Vec<(String, String)>,
}

/// Returns the share of each NodeRollout, in their order, and the orphans.
pub(super) fn assign<R: Owned>(
    rollouts: &[NodeRollout],
    mut records: BTreeMap<String, R>,
    now: Timestamp,
) -> (Vec<Share<R>>, BTreeMap<String, R>) {
    let mut shares = Vec::new();
    for rollout in rollouts {
        let mut share = Share { owned: Vec::new(), taken: Vec::new() };
        for name in R::names_in(rollout) {
            if let Some(older) = R::owner(name, rollouts).filter(|owner| owner.name() != rollout.name()) {
                share.taken.push((name.to_owned(), older.name().to_owned()));
                continue;
            }
            let mut record = records.remove(name).unwrap_or_default();
            let (owner, orphaned) = record.ownership();
            (*owner, *orphaned) = (rollout.name().to_owned(), None);
            share.owned.push((name.to_owned(), record));
        }
        shares.push(share);
    }
    for record in records.values_mut() {
        record.ownership().1.get_or_insert(now);
    }
    (shares, records)
}

/// Whether it has been an orphan for so long that no new owner is on its way.
pub(super) fn is_abandoned(orphaned: Option<Timestamp>, now: Timestamp) -> bool {
    orphaned.is_some_and(|since| between(since, now) >= GRACE)
}
