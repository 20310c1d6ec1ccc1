//! Makes claims: for pods that have no place, and for a static pool's replicas.

use std::{cmp::Reverse, collections::BTreeMap, time::Duration};

use jiff::Timestamp;
use nodeward_core::{
    model::{Key, Kind, Object, Pool, labels},
    time::after,
};
use serde_json::{Value, json};

use super::{
    classes::hash_annotations,
    go_duration,
    scheduling::{NewClaims, Room, default_placement, requirements},
};
use crate::{
    fleet::{Node, Placement},
    scenario::karpenter::Workload,
    transcript::LineKind,
    world::WorldState,
};

/// How long Karpenter waits after EC2 had no capacity.
const UNAVAILABLE_FOR: Duration = Duration::from_mins(3);

pub struct Provisioner {
    expires: bool,
    pub terminates_first: bool,
    /// How many claims each pool has had.
    made: BTreeMap<Key, usize>,
    /// By pool, and under `None` for all pools.
    unavailable_until: BTreeMap<Option<Key>, Timestamp>,
}

/// `None` unless the pool is static.
pub fn replicas(pool: &Pool) -> Option<usize> {
    usize::try_from(pool.spec["replicas"].as_u64()?).ok().map(|replicas| replicas.min(Workload::MAX_REPLICAS))
}

impl Provisioner {
    pub fn new(expires: bool, terminates_first: bool) -> Self {
        Self { expires, terminates_first, made: BTreeMap::new(), unavailable_until: BTreeMap::new() }
    }

    pub fn tick(&mut self, state: &mut WorldState, now: Timestamp) {
        let (mut for_pods, mut wanted, mut surplus) = (self.claims_for_pods(state, now), Vec::new(), Vec::new());
        for object in state.store.pools_and_classes() {
            let Object::Pool(pool) = object else { continue };
            let missing: Vec<Placement> = if let Some(replicas) = replicas(pool) {
                let mut staying: Vec<&Node> =
                    state.fleet.nodes_of(pool.meta.name()).filter(|node| !node.is_leaving()).collect();
                staying.sort_by_key(|node| (Reverse(node.stage), Reverse(node.load())));
                surplus.extend(staying.iter().skip(replicas).map(|node| node.key.clone()));
                (staying.len()..replicas).map(|_| default_placement(pool)).collect()
            } else {
                for_pods.extract_if(.., |placement| placement.pool == pool.meta.key).collect()
            };
            wanted.extend((!missing.is_empty()).then_some(missing));
        }
        for missing in wanted {
            let made: Vec<Key> = missing.into_iter().map_while(|it| self.request(state, it, now)).collect();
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

    fn claims_for_pods(&self, state: &WorldState, now: Timestamp) -> Vec<Placement> {
        if state.fleet.demand().next().is_none() {
            return Vec::new();
        }
        let (mut room, mut claims) = (Room::of(state, None, now), NewClaims::default());
        for pod in state.fleet.demand().filter(|pod| room.place(pod).is_none()) {
            claims.add(state, self, pod, now);
        }
        claims.finish()
    }

    /// With no pool, EC2 had no capacity for any.
    pub fn found_no_capacity(&mut self, pool: Option<Key>, now: Timestamp) {
        self.unavailable_until.insert(pool, after(now, UNAVAILABLE_FOR));
    }

    pub fn can_request(&self, state: &WorldState, pool: &Key, now: Timestamp) -> bool {
        let mut unavailable = self.unavailable_until.iter().filter(|(_, until)| now < **until);
        let is_full = self.terminates_first && state.fleet.nodes_of(&pool.name).any(|node| node.draining.is_some());
        !is_full
            && !unavailable.any(|(of, _)| of.as_ref().is_none_or(|of| of == pool))
            && state.launchable(pool).is_ok()
    }

    /// Makes a claim from the pool's template. Its class is read later, at its launch.
    pub fn request(&mut self, state: &mut WorldState, placement: Placement, now: Timestamp) -> Option<Key> {
        let pool = &placement.pool;
        let found = state.pool(pool).filter(|found| !found.meta.deleting && self.can_request(state, pool, now))?;
        let made = self.made.entry(pool.clone()).or_default();
        *made += 1;
        let key = Key::new(Kind::NodeClaim, &format!("{}-{made}", pool.name));

        let template = found.spec["template"].clone();
        let mut labels = template["metadata"]["labels"].as_object().cloned().unwrap_or_default();
        labels.insert("karpenter.sh/nodepool".to_owned(), json!(pool.name));
        for requirement in requirements(found) {
            if let (Some(label), Some("In")) = (requirement["key"].as_str(), requirement["operator"].as_str()) {
                labels.insert(label.to_owned(), requirement["values"][0].clone());
            }
        }
        let usual = default_placement(found);
        labels.extend((placement.arch != usual.arch).then(|| (labels::ARCH.to_owned(), json!(placement.arch))));
        labels.extend((placement.zone != usual.zone).then(|| (labels::ZONE.to_owned(), json!(placement.zone))));
        let metadata = json!({
            "name": key.name, "labels": labels, "annotations": hash_annotations(found), "finalizers": ["karpenter.sh/termination"],
        });
        let mut spec = json!({"nodeClassRef": template["spec"]["nodeClassRef"]});
        let lifetime = go_duration(&template["spec"]["expireAfter"]).filter(|_| self.expires);
        if lifetime.is_some() {
            spec["expireAfter"] = template["spec"]["expireAfter"].clone();
        }
        let zone = placement.zone.as_deref().map(|zone| (labels::ZONE, zone));
        let reserved = placement.is_reserved.then_some((labels::CAPACITY_TYPE, "reserved"));
        let exactly = |(key, value)| json!({"key": key, "operator": "In", "values": [value]});
        let mut claim = json!({"apiVersion": "karpenter.sh/v1", "kind": key.kind, "metadata": metadata, "spec": spec});
        // Only the redirect reads them.
        claim["spec"]["requirements"] =
            [(labels::ARCH, &*placement.arch)].into_iter().chain(zone).chain(reserved).map(exactly).collect();
        claim["spec"]["resources"] = json!({"requests": {"ephemeral-storage": format!("{}Gi", placement.storage)}});
        if let Some(copy) = state.admit_claim(&mut claim, now) {
            state.log(now, LineKind::Effect, format!("redirect {key} to {copy}"));
            state.with_rollout_invariants(now, |invariants, state| invariants.check_redirected(state, &claim, now));
        } else {
            state.with_rollout_invariants(now, |invariants, state| {
                invariants.check_unredirected(state, &claim, &placement, now)
            });
        }
        json_patch::merge(&mut claim["spec"], &json!({"requirements": null, "resources": null}));
        state.store.save(claim, now);
        let node = Node::requested(key.clone(), placement, *made, template, now);
        state.fleet.nodes.push(Node { expires: lifetime.map(|lifetime| after(now, lifetime)), ..node });
        Some(key)
    }
}

impl WorldState {
    /// Karpenter launches a claim that someone else has made, if that names one of its pools.
    pub fn take_up_claim(&mut self, key: Key, claim: &Value, now: Timestamp) {
        let pool = self.claim(&key).and_then(|claim| self.pool(claim.pool.as_ref()?));
        let Some(pool) = pool else { return };
        let required = |label: &str| {
            let last = claim["spec"]["requirements"].as_array()?.iter().rfind(|it| it["key"] == label)?;
            last["values"][0].as_str().filter(|_| last["operator"] == "In").map(str::to_owned)
        };
        let usual = default_placement(pool);
        let placement =
            Placement { arch: required(labels::ARCH).unwrap_or(usual.arch), zone: required(labels::ZONE), ..usual };
        let has_canary_taint = claim["spec"]["taints"].as_array().is_some_and(|taints| !taints.is_empty());
        // Karpenter's launch gives a claim the labels that its pool requires.
        let of_pool = requirements(pool).iter().filter(|it| it["operator"] == "In");
        let of_pool: serde_json::Map<_, _> =
            of_pool.filter_map(|it| Some((it["key"].as_str()?.to_owned(), it["values"][0].clone()))).collect();
        let node = Node::requested(key, placement, 1, pool.spec["template"].clone(), now);
        self.store.merge(&node.key, &json!({"metadata": {"labels": of_pool}}), now);
        self.fleet.nodes.push(Node { has_canary_taint, ..node });
    }
}
