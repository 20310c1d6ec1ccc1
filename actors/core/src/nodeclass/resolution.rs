//! The result of resolving a class's selectors.

use std::sync::Arc;

use jiff::Timestamp;

use crate::model::{
    Class, Failure, GroupEntry, ImageEntry, PlacementGroupId, Reservation, ReservationEntry, SecurityGroup, Subnet,
    SubnetEntry, Uid,
};

/// An empty list means that AWS has none. A read that did not finish is a `Failure`.
pub type Found<T> = Result<T, Failure>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Resolution {
    pub uid: Uid,
    pub generation: i64,
    /// Everything here was read at or after this time, except SSM's public parameters.
    pub as_of: Timestamp,
    /// Most free addresses first.
    pub subnets: Found<Vec<Subnet>>,
    pub security_groups: Found<Vec<SecurityGroup>>,
    pub images: Found<Vec<ImageEntry>>,
    pub reservations: Found<Vec<ReservationEntry>>,
    pub placement_group: Found<Option<PlacementGroupId>>,
    /// What was skipped or guessed on the way.
    pub warnings: Vec<String>,
}

impl Resolution {
    pub fn describes(&self, class: &Class) -> bool {
        self.uid == class.meta.uid && self.generation == class.meta.generation
    }

    pub fn failures(&self) -> impl Iterator<Item = &Failure> {
        let outcomes = [
            self.images.as_ref().err(),
            self.reservations.as_ref().err(),
            self.placement_group.as_ref().err(),
            self.subnets.as_ref().err(),
            self.security_groups.as_ref().err(),
        ];
        outcomes.into_iter().flatten()
    }
}

impl From<&Subnet> for SubnetEntry {
    fn from(subnet: &Subnet) -> Self {
        Self { id: subnet.id.clone(), zone: subnet.zone.clone(), zone_id: subnet.zone_id.clone() }
    }
}

impl From<&SecurityGroup> for GroupEntry {
    fn from(group: &SecurityGroup) -> Self {
        Self { id: group.id.clone(), name: group.name.clone() }
    }
}

/// A reservation as status lists it, or why Karpenter could not use it.
pub fn reservation_entry(reservation: &Reservation, expiring: bool) -> Result<ReservationEntry, String> {
    let kind = if reservation.kind.is_empty() { Reservation::ORDINARY } else { &reservation.kind };
    let problem = if reservation.zone.is_empty() {
        "has no availability zone".to_owned()
    } else if reservation.instance_type.is_empty() {
        "has no instance type".to_owned()
    } else if reservation.owner.is_empty() {
        "has no owner".to_owned()
    } else if !["open", "targeted"].contains(&reservation.match_criteria.as_str()) {
        format!("has the match criteria {:?}", reservation.match_criteria)
    } else if ![Reservation::ORDINARY, Reservation::BLOCK].contains(&kind) {
        format!("has the type {kind:?}")
    } else {
        return Ok(ReservationEntry {
            id: reservation.id.clone(),
            availability_zone: reservation.zone.clone(),
            instance_type: reservation.instance_type.clone(),
            instance_match_criteria: reservation.match_criteria.clone(),
            owner_id: reservation.owner.clone(),
            reservation_type: kind.to_owned(),
            state: if expiring { ReservationEntry::EXPIRING } else { ReservationEntry::ACTIVE }.to_owned(),
            interruptible: reservation.interruptible,
            end_time: reservation.end.map(crate::time::whole_seconds),
        });
    };
    Err(format!("capacity reservation {} is skipped: it {problem}", reservation.id))
}

/// Whether the reservation is active. An incomplete record is an error, because it proves nothing either way.
pub(crate) fn in_force(reservation: &Reservation, now: Timestamp) -> Result<bool, Arc<str>> {
    if reservation.state.is_empty() {
        return Err(format!("EC2 gives capacity reservation {} no state", reservation.id).into());
    }
    Ok(reservation.is_in_force(now) && reservation_entry(reservation, false).map(|_| true)?)
}
