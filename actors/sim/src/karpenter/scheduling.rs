//! Karpenter's simulation of the scheduler: which pods fit on the nodes that there are, and which claims the rest need.

use std::cmp::Reverse;

use jiff::Timestamp;
use nodeward_core::model::{Object, Pool, labels};
use serde_json::Value;

use super::{
    drift::meets,
    provisioning::{Provisioner, replicas},
};
use crate::{
    fleet::{Node, Placement, Pod, Stage},
    scenario::karpenter::Workload,
    world::WorldState,
};

/// The room that is left on each node, the initialized ones first.
pub struct Room<'a>(Vec<(&'a Node, usize)>);

impl<'a> Room<'a> {
    pub fn of(state: &'a WorldState, without: Option<&Node>, now: Timestamp) -> Self {
        // Karpenter overlooks the taint of a node that is not Ready only until it has initialized.
        let may_take_pods = |node: &&Node| {
            (node.stage < Stage::Initialized || node.is_ready(now)) && without.is_none_or(|old| old.key != node.key)
        };
        let nodes = state.fleet.nodes.iter().filter(may_take_pods).map(|node| (node, state.fleet.room(node)));
        let mut nodes: Vec<_> = nodes.filter(|(_, room)| *room > 0).collect();
        nodes.sort_by_key(|(node, _)| node.stage < Stage::Initialized);
        Self(nodes)
    }

    /// The node that takes the pod, if any does.
    pub fn place(&mut self, pod: &Pod) -> Option<&'a Node> {
        let (node, room) = self.0.iter_mut().find(|(node, room)| *room > 0 && node.placement.suits(pod.spec()))?;
        *room -= 1;
        Some(node)
    }
}

/// The claims that some pods need.
#[derive(Default)]
pub struct NewClaims {
    /// Each with how many pods it is for.
    planned: Vec<(Placement, usize)>,
}

impl NewClaims {
    /// Whether a pool can launch a node for the pod. That with the highest weight is tried first.
    pub fn add(&mut self, state: &WorldState, provisioner: &Provisioner, pod: &Pod, now: Timestamp) -> bool {
        let has_room = |pods: usize| pods < state.fleet.pods_per_node;
        if let Some((_, pods)) = self.planned.iter_mut().find(|(it, pods)| has_room(*pods) && it.suits(pod.spec())) {
            *pods += 1;
            return true;
        }
        let pools = state.store.pools_and_classes().filter_map(|object| match object {
            Object::Pool(pool) if pod.spec().pools().any(|name| name == pool.meta.name()) => Some::<&Pool>(pool),
            _ => None,
        });
        let usable =
            pools.filter(|pool| replicas(pool).is_none() && provisioner.can_request(state, &pool.meta.key, now));
        let offers = usable.filter_map(|pool| Some((pool, placement_for(state, pool, pod.spec())?)));
        let best = offers.min_by_key(|(pool, _)| (Reverse(pool.spec["weight"].as_u64()), pool.meta.name()));
        best.map(|(_, placement)| self.planned.push((placement, 1))).is_some()
    }

    pub fn finish(self) -> Vec<Placement> {
        self.planned.into_iter().map(|(placement, _)| placement).collect()
    }
}

pub fn requirements(pool: &Pool) -> &[Value] {
    pool.spec["template"]["spec"]["requirements"].as_array().map_or(&[], Vec::as_slice)
}

/// A node that no pod chooses for gets the first value of each requirement.
pub fn default_placement(pool: &Pool) -> Placement {
    let label = |key: &str| {
        let required = requirements(pool).iter().rfind(|it| it["key"] == key && it["operator"] == "In");
        let value = required.map_or(&pool.spec["template"]["metadata"]["labels"][key], |it| &it["values"][0]);
        value.as_str().map(str::to_owned)
    };
    let arch = label(labels::ARCH).unwrap_or_else(|| "amd64".to_owned());
    Placement { pool: pool.meta.key.clone(), arch, zone: label(labels::ZONE), storage: 0, is_reserved: false }
}

/// `None` if the pool's requirements, or what its class has, rule out what the workload selects.
fn placement_for(state: &WorldState, pool: &Pool, workload: &Workload) -> Option<Placement> {
    let (mut placement, class) = (default_placement(pool), state.launchable(&pool.meta.key).ok()?);
    let allows =
        |key: &str, value: &str| requirements(pool).iter().all(|it| it["key"] != key || meets(Some(value), it));
    if let Some(arch) = &workload.arch {
        let mut required = class.status.amis.iter().flat_map(|image| &image.requirements);
        let has_image = required.any(|it| it.key == labels::ARCH && it.values.contains(arch));
        placement.arch = (has_image && allows(labels::ARCH, arch)).then(|| arch.clone())?;
    }
    if let Some(zone) = &workload.zone {
        placement.zone = Some(allows(labels::ZONE, zone).then(|| zone.clone())?);
    }
    (placement.storage, placement.is_reserved) = (workload.storage, workload.reserved);
    (has_subnet_for(state, &placement) && placement.is_offered_by(&class)).then_some(placement)
}

/// Karpenter has offerings only in the zones where the class has a subnet.
pub fn has_subnet_for(state: &WorldState, placement: &Placement) -> bool {
    let class = state.launchable(&placement.pool).ok();
    let wanted = placement.zone.as_ref().zip(class.as_ref());
    wanted.is_none_or(|(zone, class)| class.status.subnets.iter().any(|subnet| subnet.zone == *zone))
}
