//! One claim that is being deleted, with the facts about it that will soon be gone.

use std::sync::Arc;

use jiff::Timestamp;

use crate::{
    model::{
        Claim, Class, Instance, Pool, Termination, View,
        history::{Departure, Ending, Reason},
        interned, labels,
    },
    nodeclass::resolution::Resolution,
    time::whole_seconds,
};

pub struct PendingDeletion {
    /// As it was last seen.
    pub claim: Arc<Claim>,
    pub opened: Timestamp,
    /// These three are as they were when the deletion was first seen.
    pub pool: Option<Arc<Pool>>,
    pub class: Option<Arc<Class>>,
    pub resolution: Option<Arc<Resolution>>,
    pub instance: Option<Box<Instance>>,
    pub has_lost_its_pool: bool,
    /// Something other than a person may have deleted it, and left no trace.
    pub other_cause: Option<&'static str>,
    pub end: Option<End>,
    /// Set once the deletion has been written to a page.
    pub reason: Option<Reason>,
}

#[derive(Clone, Copy)]
pub struct End {
    pub at: Timestamp,
    /// If not, it was only missing from a list, and may have changed before it went.
    pub was_seen: bool,
}

impl PendingDeletion {
    pub fn open(claim: Arc<Claim>, view: &View, now: Timestamp) -> Self {
        let mut deletion = Self {
            pool: claim.pool.as_ref().and_then(|pool| view.pools.get(pool)).cloned(),
            class: view.class_for(&claim).cloned(),
            claim,
            opened: now,
            resolution: None,
            instance: None,
            has_lost_its_pool: false,
            other_cause: None,
            end: None,
            reason: None,
        };
        deletion.look_for_pool(view);
        deletion
    }

    pub fn termination(&self) -> Option<&Termination> {
        self.claim.termination.as_deref()
    }

    pub fn deleted(&self) -> Timestamp {
        self.termination().map_or(whole_seconds(self.opened), |termination| termination.deleted)
    }

    /// Since when something about this deletion has been waiting to be written.
    pub fn unwritten_since(&self) -> Option<Timestamp> {
        if self.reason.is_none() { Some(self.opened) } else { self.end.map(|end| end.at) }
    }

    pub fn look_for_pool(&mut self, view: &View) {
        self.has_lost_its_pool = self.is_orphan_in(view);
    }

    pub fn is_orphan_in(&self, view: &View) -> bool {
        let owner = self.claim.pool.as_ref().zip(self.termination().and_then(|termination| termination.owner.as_ref()));
        owner.is_some_and(|(key, uid)| view.get(key).is_none_or(|pool| pool.meta().uid != *uid || pool.meta().deleting))
    }

    pub fn departure(&self) -> Departure {
        let claim = &self.claim;
        Departure {
            uid: claim.meta.uid.clone(),
            claim: claim.meta.key.name.clone(),
            node: claim.node.clone(),
            instance: claim.instance.clone(),
            pool: claim.pool.clone(),
            class: self.class.as_ref().map(|class| class.meta.key.clone()).or_else(|| claim.class.clone()),
            instance_type: claim.labels.get(labels::INSTANCE_TYPE).map(interned),
            zone: claim.zone().map(interned),
            came: claim.meta.created,
            drifted: claim.mark.as_ref().filter(|_| claim.release.is_none()).and_then(|mark| mark.since),
            deleted: self.deleted(),
        }
    }

    pub fn ending(&self) -> Option<Ending> {
        Some(Ending {
            uid: self.claim.meta.uid.clone(),
            gone: whole_seconds(self.end?.at),
            drained: self.termination().and_then(|termination| termination.drained),
        })
    }
}
