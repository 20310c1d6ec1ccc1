//! What a class expects of its nodes, as far as we can know it.

use std::{collections::BTreeSet, sync::Arc};

use jiff::Timestamp;

use super::Known;
use crate::{
    model::{
        AMIS_READY, CAPACITY_RESERVATIONS_READY, Class, ClusterIdentity, GroupId, HashAnnotation, ImageEntry, Key,
        PlacementGroupId, ReservationId, SECURITY_GROUPS_READY, SUBNETS_READY, SubnetId, Truth,
    },
    nodeclass::{
        resolution::{Found, Resolution},
        stamp,
    },
};

/// An inner `None` means that the class asks for nothing in that respect.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Expected {
    pub class: Key,
    pub hash: Known<Option<HashTarget>>,
    pub images: Known<Option<Vec<ImageEntry>>>,
    pub security_groups: Known<Option<BTreeSet<GroupId>>>,
    pub subnets: Known<BTreeSet<SubnetId>>,
    pub reservations: Known<Option<BTreeSet<ReservationId>>>,
    /// Here `None` means that the node must be in no placement group.
    pub placement_group: Known<Option<PlacementGroupId>>,
    /// When the lists are our own resolution, its time. The launcher resolves by itself then, so a
    /// node launched later may know better than we do.
    pub lists_as_of: Option<Timestamp>,
    /// The same for the placement group, which no status holds.
    pub placement_as_of: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HashTarget {
    pub stamp: HashAnnotation,
    /// Our own hash of the spec, when the annotation has another.
    pub our_hash: Option<HashAnnotation>,
    /// When the annotation took its value, if we recorded that.
    pub since: Option<Timestamp>,
}

/// Which of a class's lists its nodes are held to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Baseline {
    /// Its status, as Karpenter and the drift checker read it.
    Published,
    /// The same, with our own resolution for any part that is missing or stale.
    PublishedOrResolved,
    /// What AWS says now, which status will say at its next refresh. The hash is left out.
    Resolved,
}

impl Expected {
    pub(crate) fn under(
        baseline: Baseline,
        class: &Class,
        found: &Resolution,
        cluster_identity: &ClusterIdentity,
    ) -> Self {
        match baseline {
            Baseline::Published => Self::of(class, Some(found), cluster_identity),
            Baseline::Resolved => Self::from_resolution(class, found, Ok(None)),
            Baseline::PublishedOrResolved => {
                let published = Self::of(class, Some(found), cluster_identity);
                let fresh = Self::from_resolution(class, found, published.hash);
                Self {
                    images: published.images.or(fresh.images),
                    security_groups: published.security_groups.or(fresh.security_groups),
                    subnets: published.subnets.or(fresh.subnets),
                    reservations: published.reservations.or(fresh.reservations),
                    ..fresh
                }
            }
        }
    }

    /// What the class in the cluster expects now. That is its published status where the API dates
    /// it, and otherwise `own`, our latest resolution.
    pub fn of(class: &Class, own: Option<&Resolution>, cluster_identity: &ClusterIdentity) -> Self {
        let hash = annotated_hash(class, cluster_identity);
        let own = own.filter(|resolution| resolution.describes(class));
        let unresolved: Arc<str> = format!("{} has not been resolved since its last edit", class.meta.key).into();
        let resolved = match own {
            Some(resolution) => Self::from_resolution(class, resolution, hash),
            None => Self::unresolved(class, hash, &unresolved),
        };
        let as_of = own.map(|resolution| resolution.as_of);
        let placement_as_of = as_of.filter(|_| class.selectors.placement_group.is_some());
        if !class.features.dated_status {
            return Self { lists_as_of: as_of, placement_as_of, ..resolved };
        }

        let status = &class.status;
        let reservations = if class.selectors.reservations.is_empty() {
            Ok(Some(BTreeSet::new()))
        } else {
            let ids = status.capacity_reservations.iter().map(|entry| entry.id.clone());
            published(class, CAPACITY_RESERVATIONS_READY).map(|()| Some(ids.collect()))
        };
        let groups = status.security_groups.iter().map(|entry| entry.id.clone());
        let subnets = status.subnets.iter().map(|entry| entry.id.clone());
        Self {
            images: published(class, AMIS_READY).and_then(|()| some("AMI", status.amis.iter().cloned())).map(Some),
            security_groups: published(class, SECURITY_GROUPS_READY)
                .and_then(|()| some("security group", groups))
                .map(Some),
            subnets: published(class, SUBNETS_READY).and_then(|()| some("subnet", subnets)),
            reservations,
            placement_as_of,
            ..resolved
        }
    }

    /// What the class would expect if this resolution and hash were published.
    pub fn from_resolution(class: &Class, found: &Resolution, hash: Known<Option<HashTarget>>) -> Self {
        fn known<T>(found: &Found<T>) -> Known<&T> {
            found.as_ref().map_err(|failure| failure.message.as_str().into())
        }
        let images = known(&found.images).and_then(|images| some("AMI", images.iter().cloned()));
        let groups = known(&found.security_groups)
            .and_then(|groups| some("security group", groups.iter().map(|group| group.id.clone())));
        Self {
            class: class.meta.key.clone(),
            hash,
            images: images.map(Some),
            security_groups: groups.map(Some),
            subnets: known(&found.subnets)
                .and_then(|subnets| some("subnet", subnets.iter().map(|subnet| subnet.id.clone()))),
            reservations: known(&found.reservations)
                .map(|entries| Some(entries.iter().map(|entry| entry.id.clone()).collect())),
            placement_group: known(&found.placement_group).cloned(),
            lists_as_of: None,
            placement_as_of: None,
        }
        .within_intent(class)
    }

    /// What the class would expect, as far as its spec alone tells.
    pub(crate) fn unresolved(class: &Class, hash: Known<Option<HashTarget>>, why: &Arc<str>) -> Self {
        Self {
            class: class.meta.key.clone(),
            hash,
            images: Err(why.clone()),
            security_groups: Err(why.clone()),
            subnets: Err(why.clone()),
            reservations: Err(why.clone()),
            placement_group: Err(why.clone()),
            lists_as_of: None,
            placement_as_of: None,
        }
        .within_intent(class)
    }

    /// What the spec does not ask for needs no resolving.
    fn within_intent(mut self, class: &Class) -> Self {
        let selectors = &class.selectors;
        if selectors.own_launch_template {
            self.images = Ok(None);
        }
        if selectors.own_launch_template || selectors.security_groups.is_empty() {
            self.security_groups = Ok(None);
        }
        if selectors.reservations.is_empty() {
            self.reservations = Ok(class.features.selects_reservations.then(BTreeSet::new));
        }
        if selectors.placement_group.is_none() {
            self.placement_group = Ok(None);
        }
        self
    }

    /// Whether the two differ in nothing but how recent they are.
    pub fn asks_the_same_as(&self, other: &Self) -> bool {
        *self == Self { lists_as_of: self.lists_as_of, placement_as_of: self.placement_as_of, ..other.clone() }
    }
}

fn annotated_hash(class: &Class, cluster_identity: &ClusterIdentity) -> Known<Option<HashTarget>> {
    let Some(stamp) = class.stamp.clone() else { return Ok(None) };
    let ours = stamp::computed(class, cluster_identity).ok();
    if ours.as_ref() != Some(&stamp) && !class.is_reconciled() {
        return Err(format!("the hash on {} is not that of its spec", class.meta.key).into());
    }
    let since = match &class.basis {
        _ if ours.as_ref() == Some(&stamp) => stamp::unbroken_since(class),
        // The hash was held through an edit, or may have been, so any claim with another may be of the new spec.
        Some(basis) if basis.disputed || basis.generation != class.meta.generation => Some(Timestamp::MIN),
        basis => basis.as_ref().map(|basis| basis.since),
    };
    Ok(Some(HashTarget { our_hash: ours.filter(|ours| *ours != stamp), stamp, since }))
}

/// Whether the part of status behind a condition is good, and describes the spec as it is now.
fn published(class: &Class, name: &str) -> Known<()> {
    let key = &class.meta.key;
    match class.status.condition(name) {
        Some(condition) if condition.holds_for(class.meta.generation) => Ok(()),
        Some(condition) if condition.status != Truth::True => {
            Err(format!("{name} of {key} is {:?}: {}", condition.status, condition.reason).into())
        }
        Some(_) => Err(format!("{name} of {key} is from before its last edit").into()),
        None => Err(format!("{key} has no {name} condition yet").into()),
    }
}

/// A class that has none of something launches nothing. That is its fault, not its nodes'.
fn some<T, C: FromIterator<T>>(what: &str, items: impl ExactSizeIterator<Item = T>) -> Known<C> {
    if items.len() == 0 { Err(format!("the class has no {what}").into()) } else { Ok(items.collect()) }
}
