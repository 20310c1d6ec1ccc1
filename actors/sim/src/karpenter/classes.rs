//! Keeps the hashes of pools and classes, and the status of classes. It reads selectors with [`ExpectedClass`].

use std::{
    collections::BTreeMap,
    hash::{DefaultHasher, Hash as _, Hasher as _},
    time::Duration,
};

use jiff::Timestamp;
use nodeward_core::{
    codec,
    hash::{POOL_HASH_VERSION, hash, pool_hash},
    model::{
        AMIS_READY, Class, ClusterIdentity, HashAnnotation, ImageEntry, ImageSource, Key, Object, Pool, READY,
        SECURITY_GROUPS_READY, SUBNETS_READY, Spec, Uid, labels,
    },
    nodeclass::stamp,
    time::after,
};
use serde_json::{Value, json};

use super::conditions::condition;
use crate::{expected_class::ExpectedClass, world::WorldState};

/// How often a class that has not been edited is resolved again.
const INTERVAL: Duration = Duration::from_mins(1);
/// Stands for a field of a class that only a later Karpenter has.
pub const LATER_FIELD: &str = "laterField";

pub struct Resolver {
    leaves_classes: bool,
    done: BTreeMap<Key, Done>,
    /// Nothing is due until the world's count of changes differs from this one, or until this time.
    idle: (u64, Timestamp),
}

struct Done {
    left: Observed,
    until: Timestamp,
    /// Only a scenario's step can change the outcome, so with none since there is nothing to do. `None` while a
    /// pin keeps Karpenter's images out of status.
    steps_played: Option<usize>,
}

/// A change of UID, generation or images starts a reconcile. So Karpenter at once overwrites nodeward's images.
type Observed = (Uid, i64, Vec<ImageEntry>);

fn observed(object: &Object) -> Observed {
    let images = if let Object::Class(class) = object { class.status.amis.clone() } else { Vec::new() };
    (object.meta().uid.clone(), object.meta().generation, images)
}

impl Resolver {
    pub fn new(leaves_classes: bool) -> Self {
        Self { leaves_classes, done: BTreeMap::new(), idle: (0, Timestamp::MIN) }
    }

    pub fn tick(&mut self, state: &mut WorldState, now: Timestamp) {
        if self.idle.0 == state.changes() && now < self.idle.1 {
            return;
        }
        // Its finalizer keeps a class for as long as a claim names it.
        let is_named = |key: &Key| {
            state.fleet.nodes.iter().filter_map(|it| state.claim(&it.key)).any(|it| it.class.as_ref() == Some(key))
        };
        let finalized: Vec<Key> =
            state.copies().filter(|it| it.deleting && !is_named(&it.key)).map(|it| it.key.clone()).collect();
        for key in finalized {
            state.store.purge(&key);
        }
        self.idle.0 = state.changes();
        let is_due = |object: &&Object| {
            let is_done = |Done { left, until, steps_played }: &Done| {
                *left == observed(object) && (now < *until || *steps_played == Some(state.steps_played))
            };
            !self.done.get(&object.meta().key).is_some_and(is_done)
        };
        for object in state.store.pools_and_classes().filter(is_due).cloned().collect::<Vec<_>>() {
            let patch = match &object {
                Object::Pool(pool) => Some(json!({"metadata": {"annotations": hash_annotations(pool)}})),
                Object::Class(class) if !self.leaves_classes => resolved(state, class, now),
                _ => None,
            };
            let meta = object.meta();
            if let Some(patch) = &patch {
                state.patch_as_another(&meta.key, patch, now);
            }
            let left = observed(state.store.get(&meta.key).unwrap_or(&object));
            let proposed = patch.as_ref().and_then(|patch| patch["status"].get("amis"));
            let steps_played = proposed.is_none_or(|images| *images == json!(left.2)).then_some(state.steps_played);
            self.done.insert(meta.key.clone(), Done { left, until: after(now, INTERVAL), steps_played });
        }
        let open = self.done.values().filter(|done| done.steps_played != Some(state.steps_played));
        self.idle.1 = open.map(|done| done.until).min().unwrap_or(Timestamp::MAX);
    }
}

/// A later Karpenter also hashes the fields that nodeward does not know.
pub fn karpenters_hash(class: &Class, identity: &ClusterIdentity) -> Result<HashAnnotation, String> {
    stamp::computed(class, identity).or_else(|why| {
        let mut hasher = DefaultHasher::new();
        class.spec.as_value().get(LATER_FIELD).ok_or(why)?.hash(&mut hasher);
        let mut known = class.spec.as_value().clone();
        known.as_object_mut().and_then(|fields| fields.remove(LATER_FIELD));
        let version = stamp::version_of(class)?;
        let of_known = hash(&Spec::new(known), version, &identity.ca_bundle).map_err(|error| error.to_string())?;
        Ok(HashAnnotation::new(of_known ^ hasher.finish(), version))
    })
}

pub fn hash_annotations(pool: &Pool) -> Value {
    let hash = pool_hash(&pool.spec).ok().map(|hash| hash.to_string());
    json!({"karpenter.sh/nodepool-hash": hash, "karpenter.sh/nodepool-hash-version": POOL_HASH_VERSION})
}

fn resolved(state: &WorldState, class: &Class, now: Timestamp) -> Option<Value> {
    let truth = ExpectedClass::of(state, &class.meta.key, now)?;
    let image = |(architecture, id): (&String, &String)| {
        let architecture = if architecture == "arm64" { "arm64" } else { "amd64" };
        let mut requirements = vec![json!({"key": labels::ARCH, "operator": "In", "values": [architecture]})];
        if matches!(class.selectors.images, ImageSource::Published(_)) {
            let lacks = |key| json!({"key": key, "operator": "DoesNotExist"});
            requirements.extend([labels::GPU_COUNT, labels::ACCELERATOR_COUNT].map(lacks));
        }
        json!({"id": id, "name": state.cloud.images.get(id).map(|image| &image.name), "requirements": requirements})
    };
    let subnet = |id: &String| json!({"id": id, "zone": state.cloud.subnets.get(id).map(|subnet| &subnet.zone)});
    let found = [
        (AMIS_READY, !truth.images.is_empty()),
        (SUBNETS_READY, !truth.subnets.is_empty()),
        (SECURITY_GROUPS_READY, !truth.groups.is_empty()),
        (READY, truth.is_launchable()),
    ];
    let conditions = found.map(|(name, holds)| {
        let since = class.status.condition(name).map_or(now, |earlier| earlier.last_transition_time);
        let mut written =
            if holds { condition(name, "True", name, since) } else { condition(name, "False", "NotFound", since) };
        written["observedGeneration"] = class.meta.generation.into();
        written
    });
    let mut patch = codec::patch::hash(&class.meta, &karpenters_hash(class, &state.cluster_identity).ok()?, None).body;
    patch["status"] = json!({
        "amis": truth.images.iter().map(image).collect::<Value>(),
        "subnets": truth.subnets.iter().map(subnet).collect::<Value>(),
        "securityGroups": truth.groups.iter().map(|id| json!({"id": id})).collect::<Value>(),
        "conditions": conditions,
    });
    let reservations = truth.reservations.iter().map(|id| json!({"id": id, "state": "active"}));
    patch["status"]["capacityReservations"] = json!((reservations.len() > 0).then(|| reservations.collect::<Value>()));
    Some(patch)
}
