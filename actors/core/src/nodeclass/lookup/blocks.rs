//! Finds how long before its end a capacity block must be drained.

use std::rc::Rc;

use super::Cache;
use crate::{
    model::{Inventory, Query, Refresh, Reservation},
    nodeclass::{expiry, expiry::Schedule},
    ports::{PortError, PortResult},
    settings::ReaperSettings,
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Timing {
    pub schedule: Schedule,
    /// Why we could not learn whether it is an UltraServer block, and used the ordinary lead.
    pub guessed: Option<PortError>,
}

/// `None` unless the reservation is a block with an end.
pub async fn timing(reservation: &Reservation, cache: &Cache, settings: &ReaperSettings) -> Option<Timing> {
    let end = reservation.block_end()?;
    let (lead, guessed) = match (expiry::overriding_lead(reservation, settings), &reservation.block_id) {
        (Some(lead), _) => (lead, None),
        (None, _) if cache.reservations.ultraservers.borrow().contains(&reservation.id) => {
            (settings.ultraserver_lead.get(), None)
        }
        (None, None) => (settings.lead.get(), None),
        (None, Some(id)) => match described(id, cache).await {
            Ok(found) if found.capacity_blocks.values().any(|block| block.ultraserver) => {
                cache.reservations.ultraservers.borrow_mut().insert(reservation.id.clone());
                (settings.ultraserver_lead.get(), None)
            }
            answer => (settings.lead.get(), answer.err()),
        },
    };
    Some(Timing { schedule: Schedule { end, lead }, guessed })
}

/// A block that EC2 does not describe yet is asked for again each interval.
async fn described(id: &str, cache: &Cache) -> PortResult<Rc<Inventory>> {
    let query = Query::CapacityBlock(id.to_owned());
    match cache.ask(&query, Refresh::Seldom).await? {
        found if found.capacity_blocks.is_empty() => cache.ask(&query, Refresh::EachInterval).await,
        found => Ok(found),
    }
}
