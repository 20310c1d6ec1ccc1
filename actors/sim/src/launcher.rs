//! Launches nodes when a scenario says so, and drains those that are deleted. If the scenario runs the
//! simulated Karpenter, that does both.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use nodeward_core::{
    model::{
        Api, AttachedGroup, Class, ClusterIdentity, Instance, Key, Kind, Object, Query, READY, Resource, Tags, labels,
    },
    ports::Clock,
    time::whole_seconds,
};
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::{
    karpenter::karpenters_hash,
    scenario::Launch,
    transcript::LineKind,
    world::{World, WorldState},
};

const DRAIN: Duration = Duration::from_mins(1);

/// A node whose launch has read its class.
struct Launching {
    key: Key,
    instance: Instance,
    /// What the claim gains once the instance exists.
    launched: Value,
}

impl World {
    pub(super) fn launch(&self, launch: &Launch) {
        let (mut state, now) = (self.state(), self.now());
        let pool = launch.pool.clone().unwrap_or_else(|| Key::new(Kind::NodePool, "default"));
        let names: Vec<String> = match launch.count {
            Some(count) => (1..=count).map(|number| format!("{}-{number}", launch.name)).collect(),
            None => vec![launch.name.clone()],
        };
        let begun = state.launchable(&pool).and_then(|class| {
            let begin = |(index, name): (usize, &String)| state.begin_launch(launch, &pool, &class, name, index, now);
            names.iter().enumerate().map(begin).collect::<Result<Vec<Launching>, String>>()
        });
        let what =
            launch.count.map_or(launch.name.clone(), |count| format!("{}-1 to {}-{count}", launch.name, launch.name));
        let nodes = match begun {
            Ok(nodes) => nodes,
            Err(why) => return state.log(now, LineKind::World, format!("cannot launch {what}: {why}")),
        };
        state.log(now, LineKind::World, format!("launch {what}"));

        let (world, takes) = (self.clone(), launch.takes.get());
        if takes.is_zero() {
            return state.finish_launches(nodes, now);
        }
        actix::spawn(async move {
            sleep(takes).await;
            world.state().finish_launches(nodes, world.now());
        });
    }

    /// Whether there was such an object.
    pub(super) fn request_deletion(&self, state: &mut WorldState, key: &Key, now: Timestamp) -> bool {
        let Some(object) = state.store.get(key).cloned() else { return false };
        if !object.meta().deleting {
            state.store.merge(key, &json!({"metadata": {"deletionTimestamp": whole_seconds(now)}}), now);
        }
        let (Object::Claim(claim), true) = (object, state.drains) else { return true };
        let world = self.clone();
        actix::spawn(async move {
            sleep(DRAIN).await;
            let mut state = world.state();
            if let Some(id) = &claim.instance {
                state.cloud.instances.remove(id.as_str());
            }
            if state.store.get(&claim.meta.key).is_some_and(|found| found.meta().uid == claim.meta.uid) {
                state.show_drained(&claim.meta.key, world.now());
                state.store.purge(&claim.meta.key);
            }
        });
        true
    }
}

impl WorldState {
    pub(super) fn launchable(&self, pool: &Key) -> Result<Arc<Class>, String> {
        let Some(Object::Pool(found)) = self.store.get(pool) else { return Err(format!("there is no {pool}")) };
        self.ready_class(found.class.as_ref(), pool)
    }

    /// `user` is the pool or claim that names the class.
    pub(super) fn ready_class(&self, class: Option<&Key>, user: &Key) -> Result<Arc<Class>, String> {
        let Some(Object::Class(class)) = class.and_then(|key| self.store.get(key)) else {
            return Err(format!("{user} has no class"));
        };
        let is_ready = class.status.condition(READY).is_some_and(|ready| ready.holds_for(class.meta.generation));
        if class.meta.deleting || (class.features.dated_status && !is_ready) {
            return Err(format!("{} is not ready", class.meta.key));
        }
        Ok(class.clone())
    }

    fn begin_launch(
        &mut self,
        launch: &Launch,
        pool: &Key,
        class: &Class,
        name: &str,
        index: usize,
        now: Timestamp,
    ) -> Result<Launching, String> {
        let is_machine = pool.kind == Kind::Provisioner;
        let resource = Resource::new(if is_machine { Kind::Machine } else { Kind::NodeClaim }, class.meta.api);
        let key = Key::new(resource.kind, name);
        if self.store.get(&key).is_some() {
            return Err(format!("{key} exists"));
        }
        let mut node_labels = launch.labels.clone();
        node_labels.entry(labels::ARCH.to_owned()).or_insert_with(|| "amd64".to_owned());
        let (instance, launched) = self.read_class(launch, class, &node_labels, &key, index)?;

        let reference = json!({"group": class.meta.key.kind.group(), "kind": class.meta.key.kind.name(), "name": class.meta.name()});
        let (pool_label, reference_field) = if is_machine {
            ("karpenter.sh/provisioner-name", "machineTemplateRef")
        } else {
            ("karpenter.sh/nodepool", "nodeClassRef")
        };
        node_labels.insert(pool_label.to_owned(), pool.name.to_string());
        let metadata = json!({"name": name, "labels": node_labels, "finalizers": ["karpenter.sh/termination"]});
        let claim = json!({
            "apiVersion": resource.api_version(), "kind": resource.kind.name(), "metadata": metadata, "spec": {reference_field: reference},
        });
        self.store.save(claim, now);
        self.launching.insert(key.clone(), instance.profile.clone());
        self.with_invariants(now, |invariants, state| invariants.record_launch(state, &key, class, now));
        Ok(Launching { key, instance, launched })
    }

    /// The instance that the class gives now, in the subnet at `index`, and what its claim gains from that.
    pub(super) fn read_class(
        &self,
        launch: &Launch,
        class: &Class,
        node_labels: &Tags,
        claim: &Key,
        index: usize,
    ) -> Result<(Instance, Value), String> {
        let name = &*claim.name;
        let instance = self.instance_for(launch, class, node_labels, name, index)?;

        let cluster_identity = ClusterIdentity {
            ca_bundle: launch.ca_bundle.as_ref().unwrap_or(&self.cluster_identity.ca_bundle).clone(),
            ..self.cluster_identity.clone()
        };
        let stamp = karpenters_hash(class, &cluster_identity)?;
        let mut launched = nodeward_core::codec::patch::hash(&class.meta, &stamp, None).body;
        launched["metadata"] = json!({"annotations": launched["metadata"]["annotations"], "labels": {}});
        if let Some(profile) = instance.profile.as_ref().filter(|_| class.meta.api == Api::V1) {
            launched["metadata"]["annotations"]["karpenter.k8s.aws/instance-profile-name"] = json!(profile);
        }
        if let Some(id) = &launch.reservation {
            launched["metadata"]["labels"]["karpenter.k8s.aws/capacity-reservation-id"] = json!(id);
        }
        let groups =
            class.selectors.placement_group.clone().map(|selector| self.cloud.select(&Query::PlacementGroup(selector)));
        if let Some(group) = groups.and_then(|found| found.placement_groups.into_values().next()) {
            launched["metadata"]["labels"]["karpenter.k8s.aws/placement-group-id"] = json!(group.id);
        }
        launched["status"] =
            json!({"providerID": format!("aws:///zone/{}", instance.id), "nodeName": format!("node-{name}")});
        if claim.kind != Kind::Machine {
            launched["status"]["imageID"] = json!(instance.image);
        }
        Ok((instance, launched))
    }

    /// Picks the image without nodeward's code for requirements, so that a bug there cannot hide itself.
    fn instance_for(
        &self,
        launch: &Launch,
        class: &Class,
        node_labels: &Tags,
        name: &str,
        index: usize,
    ) -> Result<Instance, String> {
        let status = &class.status;
        let fits = |requirement: &nodeward_core::model::Requirement| match node_labels.get(&requirement.key) {
            Some(value) => requirement.operator == "Exists" || requirement.values.contains(value),
            None => requirement.operator == "DoesNotExist",
        };
        let image = status.amis.iter().find(|image| image.requirements.iter().all(fits)).ok_or("no image fits")?;
        let subnet = status.subnets.get(index % status.subnets.len().max(1)).ok_or("there is no subnet")?;
        let is_usable = |id: &String| status.capacity_reservations.iter().any(|entry| entry.id.as_str() == id);
        if launch.reservation.as_ref().is_some_and(|id| !is_usable(id)) {
            return Err("the class does not list that reservation".to_owned());
        }
        let mut groups: Vec<AttachedGroup> = status
            .security_groups
            .iter()
            .map(|group| AttachedGroup { id: group.id.clone(), name: group.name.as_str().into() })
            .collect();
        if groups.is_empty() {
            groups.push(AttachedGroup { id: "sg-default".into(), name: "default".into() });
        }
        Ok(Instance {
            id: format!("i-{name}").into(),
            cluster: Some(self.cluster_identity.cluster.as_str().into()),
            image: image.id.clone(),
            subnet: subnet.id.clone(),
            groups,
            profile: status.instance_profile.clone(),
            reservation: launch.reservation.as_deref().map(Into::into),
            reservations_only: launch.reservation.is_some(),
        })
    }

    fn finish_launches(&mut self, nodes: Vec<Launching>, now: Timestamp) {
        for Launching { key, instance, mut launched } in nodes {
            self.launching.remove(&key);
            let prefix = if key.kind == Kind::Machine { "Machine" } else { "" };
            let condition = |name: &str| json!({"type": format!("{prefix}{name}"), "status": "True", "reason": name, "lastTransitionTime": whole_seconds(now)});
            launched["status"]["conditions"] = json!([condition("Launched"), condition("Initialized")]);
            if self.store.get(&key).is_some_and(|claim| !claim.meta().deleting) {
                self.cloud.instances.put(instance);
                self.store.merge(&key, &launched, now);
            }
        }
        self.with_invariants(now, |invariants, state| invariants.record_world(state, now));
    }
}
