//! Remembers what never changes about a reservation, so that an answer which leaves it out changes nothing.

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
};

use crate::model::{Reservation, ReservationEntry, ReservationId};

#[derive(Default)]
pub struct KnownReservations {
    last: RefCell<BTreeMap<ReservationId, Reservation>>,
    pub(super) ultraservers: RefCell<BTreeSet<ReservationId>>,
}

impl KnownReservations {
    /// Fills the gaps from earlier answers, or after a restart from a class's status.
    pub fn complete(&self, answer: &Reservation, published: Option<&ReservationEntry>) -> Reservation {
        let mut whole = answer.clone();
        let last = self.last.borrow_mut().remove(&answer.id);
        for earlier in last.into_iter().chain(published.map(as_answered)) {
            for (field, before) in [
                (&mut whole.zone, earlier.zone),
                (&mut whole.instance_type, earlier.instance_type),
                (&mut whole.owner, earlier.owner),
                (&mut whole.match_criteria, earlier.match_criteria),
            ] {
                if field.is_empty() {
                    *field = before;
                }
            }
            whole.block_id = whole.block_id.or(earlier.block_id);
            if earlier.kind == Reservation::BLOCK {
                whole.kind = earlier.kind;
            }
        }
        if whole.block_id.is_some() && whole.kind != Reservation::ORDINARY {
            Reservation::BLOCK.clone_into(&mut whole.kind);
        }
        self.last.borrow_mut().insert(whole.id.clone(), whole.clone());
        whole
    }
}

fn as_answered(entry: &ReservationEntry) -> Reservation {
    Reservation {
        zone: entry.availability_zone.clone(),
        instance_type: entry.instance_type.clone(),
        owner: entry.owner_id.clone(),
        match_criteria: entry.instance_match_criteria.clone(),
        kind: entry.reservation_type.clone(),
        ..Reservation::default()
    }
}
