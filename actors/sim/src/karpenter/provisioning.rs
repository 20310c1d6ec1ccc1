//! Makes claims: for pods that have no place, and for a static pool's replicas.

use std::{cmp::Reverse, collections::BTreeMap, time::Duration};

use jiff::Timestamp;
use nodeward_core::{
    model::{Key, Kind, Object, Pool},
    time::after,
};
use serde_json::json;

use super::classes::hash_annotations;
use crate::{
    fleet::{Node, Stage},
    scenario::karpenter::Workload,
    world::WorldState,
};

/// How long Karpenter waits after EC2 had no capacity.
const UNAVAILABLE_FOR: Duration = Duration::from_mins(3);

#[derive(Default)]
pub struct Provisioner {
    /// How many claims each pool has had.
    made: BTreeMap<Key, usize>,
    unavailable_until: Timestamp,
}

/// `None` unless the pool is static.
pub fn replicas(pool: &Pool) -> Option<usize> {
    usize::try_from(pool.spec["replicas"].as_u64()?).ok().map(|replicas| replicas.min(Workload::MAX_REPLICAS))
}

/// Karpenter overlooks the taint of a node that is not Ready only until it has initialized.
pub fn may_take_pods(node: &Node, now: Timestamp) -> bool {
    node.stage < Stage::Initialized || node.is_ready(now)
}

impl Provisioner {
    pub fn tick(&mut self, state: &mut WorldState, now: Timestamp) {
        let (mut wanted, mut surplus) = (Vec::new(), Vec::new());
        for object in state.store.pools_and_classes() {
            let Object::Pool(pool) = object else { continue };
            let (fleet, name) = (&state.fleet, pool.meta.name());
            let missing = if let Some(replicas) = replicas(pool) {
                let mut staying: Vec<&Node> = fleet.nodes_of(name).filter(|node| !node.is_leaving()).collect();
                staying.sort_by_key(|node| (Reverse(node.stage), Reverse(node.load())));
                surplus.extend(staying.iter().skip(replicas).map(|node| node.key.clone()));
                replicas.saturating_sub(staying.len())
            } else {
                let room =
                    fleet.nodes_of(name).filter(|node| may_take_pods(node, now)).map(|node| fleet.room(node)).sum();
                fleet.demand(name).saturating_sub(room).div_ceil(fleet.pods_per_node)
            };
            wanted.extend((missing > 0).then(|| (pool.meta.key.clone(), missing)));
        }
        for (pool, missing) in wanted {
            let made: Vec<Key> = (0..missing).map_while(|_| self.request(state, &pool, now)).collect();
            match &made[..] {
                [] => {}
                [only] => state.log_karpenter(now, &format!("adds {}", only.name)),
                [first, .., last] => state.log_karpenter(now, &format!("adds {} to {}", first.name, last.name)),
            }
        }
        for claim in surplus {
            state.karpenter_deletes(&claim, "its pool has more nodes than replicas", now);
        }
    }

    pub fn found_no_capacity(&mut self, now: Timestamp) {
        self.unavailable_until = after(now, UNAVAILABLE_FOR);
    }

    pub fn can_request(&self, state: &WorldState, pool: &Key, now: Timestamp) -> bool {
        now >= self.unavailable_until && state.launchable(pool).is_ok()
    }

    /// Makes a claim from the pool's template. Its class is read later, at its launch.
    pub fn request(&mut self, state: &mut WorldState, pool: &Key, now: Timestamp) -> Option<Key> {
        let found = state.pool(pool).filter(|found| !found.meta.deleting && self.can_request(state, pool, now))?;
        let made = self.made.entry(pool.clone()).or_default();
        *made += 1;
        let key = Key::new(Kind::NodeClaim, &format!("{}-{made}", pool.name));

        let template = found.spec["template"].clone();
        let mut labels = template["metadata"]["labels"].as_object().cloned().unwrap_or_default();
        labels.insert("karpenter.sh/nodepool".to_owned(), json!(pool.name));
        for requirement in template["spec"]["requirements"].as_array().into_iter().flatten() {
            if let (Some(label), Some("In")) = (requirement["key"].as_str(), requirement["operator"].as_str()) {
                labels.insert(label.to_owned(), requirement["values"][0].clone());
            }
        }
        let metadata = json!({
            "name": key.name, "labels": labels, "annotations": hash_annotations(found), "finalizers": ["karpenter.sh/termination"],
        });
        let spec = json!({"nodeClassRef": template["spec"]["nodeClassRef"]});
        state
            .store
            .save(json!({"apiVersion": "karpenter.sh/v1", "kind": key.kind, "metadata": metadata, "spec": spec}), now);
        state.fleet.nodes.push(Node::requested(key.clone(), pool.clone(), *made, template, now));
        Some(key)
    }
}
