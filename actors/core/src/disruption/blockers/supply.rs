//! Whether a pool can launch a replacement.

use serde_json::Value;

use super::Blocker;
use crate::{
    drift::pool::{PoolCause, Requirements},
    model::{Key, Labels, Pool, Reservation, labels},
};

const RESERVATION_ID: &str = "karpenter.k8s.aws/capacity-reservation-id";
const RESERVATION_TYPE: &str = "karpenter.k8s.aws/capacity-reservation-type";
const FAMILY: &str = "karpenter.k8s.aws/instance-family";
const ZONE: &str = "topology.kubernetes.io/zone";

/// The default is a pool that can launch without limit.
#[derive(Clone, Debug, Default)]
pub struct LaunchCapacity {
    pub missing_class: Option<Key>,
    /// The pool's class and the reason why it is not Ready.
    pub unready_class: Option<(Key, String)>,
    pub unready_pool: Option<String>,
    /// The pool's capacity reservations, if it can launch only into reservations.
    pub reservations: Option<Vec<Reservation>>,
}

impl LaunchCapacity {
    pub(crate) fn free_slots(&self) -> Option<usize> {
        let free = self.reservations.as_ref()?.iter().map(|reservation| reservation.free_instances.try_into());
        Some(free.flatten().fold(0, usize::saturating_add))
    }

    /// Karpenter does not ask whether a static pool is ready, though the launch still needs the class.
    pub(super) fn shortages(&self, is_static: bool) -> Vec<Blocker> {
        let class = self.unready_class.clone().map(|(class, reason)| Blocker::ClassNotReady { class, reason });
        let pool = self.unready_pool.clone().filter(|_| !is_static).map(|reason| Blocker::PoolNotReady { reason });
        let full = self.reservations.as_ref().filter(|_| self.free_slots() == Some(0)).map(|full| {
            Blocker::ReservationsFull { reservations: full.iter().map(|reservation| reservation.id.clone()).collect() }
        });
        [class, pool, full].into_iter().flatten().collect()
    }
}

/// What a pool's requirements and labels let it launch into.
pub(crate) struct Capacity<'a> {
    requirements: Requirements,
    labels: &'a Value,
}

impl<'a> Capacity<'a> {
    pub(crate) fn of(pool: &'a Pool) -> Result<Self, String> {
        let template = &pool.spec["template"];
        let requirements = Requirements::of(&template["spec"]["requirements"])?;
        Ok(Self { requirements, labels: &template["metadata"]["labels"] })
    }

    pub(crate) fn is_only_reserved(&self) -> bool {
        let admits = |kind| {
            self.admits(&[(labels::CAPACITY_TYPE, Some(kind)), (RESERVATION_ID, None), (RESERVATION_TYPE, None)])
        };
        !admits("on-demand") && !admits("spot")
    }

    /// Requirements on an instance type's size and hardware are taken as met.
    pub(crate) fn can_use(&self, reservation: &Reservation) -> bool {
        let Reservation { id, kind, instance_type, zone, .. } = reservation;
        self.admits(&[
            (labels::CAPACITY_TYPE, Some("reserved")),
            (RESERVATION_ID, Some(id.as_str())),
            (RESERVATION_TYPE, Some(if kind.is_empty() { "default" } else { kind })),
            (labels::INSTANCE_TYPE, Some(instance_type)),
            (FAMILY, instance_type.split('.').next()),
            (ZONE, Some(zone)),
        ])
    }

    /// Whether a node may have these labels, or lack those that are `None`. Other keys are not looked at.
    fn admits(&self, node: &[(&str, Option<&str>)]) -> bool {
        let present: Labels = node.iter().filter_map(|(key, value)| Some((*key, (*value)?))).collect();
        let is_asked = |cause: PoolCause| matches!(cause, PoolCause::Requirement { key, .. } if node.iter().any(|(asked, _)| **asked == *key));
        node.iter().all(|(key, value)| self.labels[key].as_str().is_none_or(|fixed| Some(fixed) == *value))
            && !self.requirements.unmet_by(&present).any(is_asked)
    }
}
