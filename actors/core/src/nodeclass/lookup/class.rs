//! Resolves a class's selectors.

use std::cmp::Reverse;

use jiff::Timestamp;

use super::{Cache, blocks, images};
use crate::{
    model::{
        Class, Failure, FailureReason, KubernetesVersion, PlacementGroupId, Query, ReservationEntry, SecurityGroup,
        Subnet,
    },
    nodeclass::{
        resolution,
        resolution::{Found, Resolution},
        selectors,
    },
    ports::PortResult,
    settings::ReaperSettings,
};

/// What a resolution depends on besides the class.
pub struct Context<'a> {
    pub cache: &'a Cache,
    /// Needed only by a class that has an alias or default images.
    pub kubernetes: &'a PortResult<KubernetesVersion>,
    pub reaper: &'a ReaperSettings,
    pub now: Timestamp,
}

/// A part that fails does not stop the others.
pub async fn resolve(class: &Class, context: &Context<'_>) -> Resolution {
    let as_of = context.cache.as_of();
    let mut warnings = Vec::new();
    let (images, reservations, placement_group, subnets, security_groups) = futures::join!(
        images::resolve(class, context),
        reservations(class, context, &mut warnings),
        placement_group(class, context.cache),
        subnets(class, context.cache),
        security_groups(class, context.cache),
    );
    Resolution {
        uid: class.meta.uid.clone(),
        generation: class.meta.generation,
        as_of,
        subnets,
        security_groups,
        images,
        reservations,
        placement_group,
        warnings,
    }
}

async fn subnets(class: &Class, cache: &Cache) -> Found<Vec<Subnet>> {
    let found = cache.union(&selectors::subnets(&class.selectors.subnets)?).await?;
    let mut subnets: Vec<Subnet> = found.subnets.into_values().collect();
    subnets.sort_by_key(|subnet| Reverse(subnet.free_addresses));
    Ok(subnets)
}

async fn security_groups(class: &Class, cache: &Cache) -> Found<Vec<SecurityGroup>> {
    let found = cache.union(&selectors::security_groups(&class.selectors.security_groups)?).await?;
    Ok(found.security_groups.into_values().collect())
}

async fn reservations(
    class: &Class,
    context: &Context<'_>,
    warnings: &mut Vec<String>,
) -> Found<Vec<ReservationEntry>> {
    let found = context.cache.union(&selectors::reservations(&class.selectors.reservations)?).await?;
    let mut entries = Vec::new();
    for reservation in found.reservations.values().filter(|reservation| reservation.is_in_force(context.now)) {
        let published = class.status.capacity_reservations.iter().find(|old| old.id == reservation.id);
        let reservation = &context.cache.reservations.complete(reservation, published);
        let timing = blocks::timing(reservation, context.cache, context.reaper).await;
        let was_expiring = published.is_some_and(|old| old.is_expiring() && old.end_time == reservation.end);
        // If the block's kind could not be read this time, a block that was already expiring stays so.
        let expiring = timing.is_some_and(|timing| {
            timing.schedule.deadline() <= context.now || (was_expiring && timing.guessed.is_some())
        });
        match resolution::reservation_entry(reservation, expiring) {
            Ok(entry) => entries.push(entry),
            Err(why) => warnings.push(why),
        }
    }
    Ok(entries)
}

async fn placement_group(class: &Class, cache: &Cache) -> Found<Option<PlacementGroupId>> {
    let Some(selector) = &class.selectors.placement_group else { return Ok(None) };
    let found = cache.union(&[Query::PlacementGroup(selector.clone())]).await?;
    match found.placement_groups.into_values().next() {
        Some(group) => Ok(Some(group.id)),
        None => Err(Failure::new(
            FailureReason::PlacementGroupNotFound,
            format!("no available placement group is {selector}"),
        )),
    }
}
