//! A cluster in memory for direct tests of [`plan`]. It marks drift as Karpenter would and applies releases. Every other
//! thing that happens is a line of the test.

mod passes;
mod results;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::{
    api::{Attempt, Gate, Ledger, NodeRollout, Phase, PoolRecord, RolloutStatus, Run, Signal, WaitingReason},
    codec,
    disruption::workloads::PodReader,
    drift::class::Verdict,
    hash::pool_hash,
    model::{
        Api, Claim, DriftCondition, HashAnnotation, Instance, Kind, Object, POOL_HASH_VERSION, Resource, Revision,
        Termination, View,
        wire::{ClaimEvent, Node, Pdb, Pod, PodsOf},
    },
    rollout::{
        Clock, Memory, NodeRead, Plan, PoolRollout, RolloutSet, Write,
        health::workload::siblings_of,
        images::{ImageMemory, ImageRequest},
        plan,
    },
    samples::{self, HASH, HASH_VERSION, cluster_identity, patched},
    time::after,
};

pub const START: &str = "2026-01-05T09:00:00Z";
const INTERVAL: Duration = Duration::from_secs(10);

pub fn span(text: &str) -> Duration {
    humantime::parse_duration(text).unwrap()
}

pub fn parsed<T: serde::de::DeserializeOwned>(value: Value) -> T {
    serde_json::from_value(value).unwrap()
}

pub fn ready(is_ready: bool, since: Timestamp) -> Value {
    json!([{"type": "Ready", "status": if is_ready { "True" } else { "False" }, "lastTransitionTime": since}])
}

/// A Ready pod of the Deployment `app`.
pub fn pod(app: &str, node: &str, since: Timestamp, patch: &Value) -> Pod {
    let metadata = json!({
        "namespace": "apps", "name": format!("{app}-{node}"), "creationTimestamp": since,
        "labels": {"app": app, "pod-template-hash": app}, "ownerReferences": [{"kind": "ReplicaSet", "name": app}],
    });
    let status = json!({"phase": "Running", "conditions": ready(true, since), "containerStatuses": [{}]});
    parsed(patched(
        json!({"metadata": metadata, "spec": {"nodeName": node, "restartPolicy": "Always"}, "status": status}),
        patch,
    ))
}

pub fn crashing(since: Timestamp) -> Value {
    let container = json!({"restartCount": 3, "state": {"waiting": {"reason": "CrashLoopBackOff"}}});
    json!({"status": {"conditions": ready(false, since), "containerStatuses": [container]}})
}

#[derive(Default)]
pub struct Cluster {
    pub now: Timestamp,
    pub jumped: Option<Timestamp>,
    pub rollouts: Vec<NodeRollout>,
    pub view: View,
    pub class: Value,
    /// A claim and its Node have one name.
    pub nodes: BTreeMap<String, Node>,
    pub pods: Vec<Pod>,
    pub pdbs: Vec<Pdb>,
    pub instances: BTreeMap<String, Instance>,
    pub karpenter_events: (Vec<ClaimEvent>, Vec<ClaimEvent>),
    pub karpenter_renewed: Option<Timestamp>,
    pub karpenter_started: Option<Timestamp>,
    /// The claims that have drifted by something that only EC2 shows, and those whose reads fail.
    pub drifted_in_ec2: BTreeSet<String>,
    pub unreadable: BTreeSet<String>,
    pub marks_lag: bool,
    pub is_gate_broken: bool,
    /// The stored specs, and what the instances show of the claims that have drifted by their groups.
    pub revisions: Vec<Revision>,
    pub group_verdict: Verdict,

    pub ledger: Ledger,
    pub gate: Gate,
    pub memories: BTreeMap<String, Memory>,
    pub images: ImageMemory,
    /// What was asked of AWS about held classes, and what it failed to answer.
    pub image_requests: Vec<ImageRequest>,
    pub image_failures: Vec<String>,
    pub adopted: Vec<String>,
    pub orphans: BTreeMap<String, String>,
    pub events: Vec<String>,
    pub writes: Vec<(Write, String)>,
    pub reads: Vec<String>,
    made: usize,
}

impl Cluster {
    /// Each pool has this many nodes, each with a pod of the pool's name. They are all in the NodeRollout `prod`.
    pub fn of(pools: &[(&str, usize)], spec: &Value) -> Self {
        let mut cluster = Self::unmanaged(pools);
        let names: Vec<&str> = pools.iter().map(|(name, _)| *name).collect();
        cluster.add_rollout("prod", &patched(json!({"pools": names}), spec));
        cluster.run("20s");
        cluster
    }

    pub fn unmanaged(pools: &[(&str, usize)]) -> Self {
        let mut cluster = Self { now: START.parse().unwrap(), ..Self::default() };
        cluster.class = json!({
            "metadata": {"annotations": {HASH: "1", HASH_VERSION: "v5"}},
            "status": {"securityGroups": [{"id": "sg-1"}], "subnets": [{"id": "subnet-1", "zone": "a"}]},
        });
        cluster.resolve_images(&["ami-1", "ami-arm-1"]);
        cluster.resolve_class();
        for (pool, count) in pools {
            cluster.edit_pool(pool, &json!({}));
            (0..*count).for_each(|_| drop(cluster.scale_up(pool)));
        }
        cluster.now = after(cluster.now, span("2h"));
        cluster
    }

    /// The pool `web` with four nodes, after a new image has come and its first node has been released.
    pub fn rolling(spec: &Value) -> Self {
        let mut cluster = Self::of(&[("web", 4)], spec);
        cluster.push("ami-2");
        cluster
    }

    pub fn add_rollout(&mut self, name: &str, spec: &Value) {
        let steps = json!([{"nodes": 1, "soak": "2m"}, {"nodes": "50%", "soak": "3m"}]);
        let spec = patched(json!({"launches": "Latest", "steps": steps, "halt": {"initializeWithin": "4m"}}), spec);
        self.rollouts.push(parsed(json!({"metadata": {"name": name, "creationTimestamp": self.now}, "spec": spec})));
    }

    pub fn edit_rollout(&mut self, patch: &Value) {
        json_patch::merge(&mut self.rollouts[0].spec, patch);
    }

    pub fn edit_class(&mut self, patch: &Value) {
        json_patch::merge(&mut self.class, patch);
        self.view.put(Object::Class(samples::class(&self.class).into()));
    }

    /// An edit of a hashed field, after which Karpenter gives the class this hash.
    pub fn edit_tags(&mut self, team: &str, hash: &str) {
        self.edit_class(&json!({"metadata": {"annotations": {HASH: hash}}, "spec": {"tags": {"team": team}}}));
    }

    /// Karpenter resolves the class as it is now.
    pub fn resolve_class(&mut self) {
        let generation = self.view.classes.values().next().unwrap().meta.generation;
        let conditions = ["AMIsReady", "SubnetsReady", "SecurityGroupsReady"];
        let conditions =
            conditions.map(|name| json!({"type": name, "status": "True", "observedGeneration": generation}));
        self.edit_class(&json!({"status": {"conditions": conditions}}));
    }

    /// AWS gives the class these images, with no edit.
    pub fn resolve_images(&mut self, ids: &[&str]) {
        let entry = |id: &&str| {
            let architecture = if id.contains("arm") { "arm64" } else { "amd64" };
            json!({"id": id, "requirements": [{"key": "kubernetes.io/arch", "operator": "In", "values": [architecture]}]})
        };
        self.edit_class(&json!({"status": {"amis": ids.iter().map(entry).collect::<Vec<_>>()}}));
    }

    pub fn resolve_subnets(&mut self, subnets: &[(&str, &str)]) {
        let subnets: Vec<Value> = subnets.iter().map(|(id, zone)| json!({"id": id, "zone": zone})).collect();
        self.edit_class(&json!({"status": {"subnets": subnets}}));
    }

    /// A new amd64 image comes, and the drifted nodes are counted.
    pub fn push(&mut self, image: &str) {
        self.resolve_images(&[image, "ami-arm-1"]);
        self.run("30s");
    }

    pub fn edit_pool(&mut self, name: &str, patch: &Value) {
        let class = json!({"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": "default"});
        let fresh =
            json!({"template": {"spec": {"nodeClassRef": class}}, "disruption": {"budgets": [{"nodes": "100%"}]}});
        let spec =
            self.view.pools.values().find(|pool| pool.meta.name() == name).map_or(fresh, |pool| pool.spec.clone());
        let pool = json!({"metadata": {"name": name}, "spec": patched(spec, patch)});
        self.view.put(codec::decode(Resource::new(Kind::NodePool, Api::V1), &pool.to_string()));
    }

    /// An edit of the pool's template, which drifts its nodes.
    pub fn relabel(&mut self, pool: &str, value: &str) {
        self.edit_pool(pool, &json!({"template": {"metadata": {"labels": {"edit": value}}}}));
    }

    pub fn set_budget(&mut self, pool: &str, nodes: &str) {
        self.edit_pool(pool, &json!({"disruption": {"budgets": [{"nodes": nodes}]}}));
    }

    /// A claim from the pool and class as they are, whose instance has just launched.
    pub fn launch_as(&mut self, pool: &str, architecture: &str, zone: &str) -> String {
        self.made += 1;
        let name = format!("{pool}-{}", self.made);
        let labels = json!({"karpenter.sh/nodepool": pool, "kubernetes.io/arch": architecture, "topology.kubernetes.io/zone": zone});
        let metadata = json!({"name": name, "uid": name, "creationTimestamp": self.now, "labels": labels});
        let mut claim =
            samples::claim(&json!({"metadata": metadata, "status": {"providerID": format!("aws:///a/i-{name}")}}));
        let class = self.view.classes.values().next().unwrap();
        let image = class.status.amis.iter().find(|image| image.requirements[0].values[0] == architecture);
        (claim.stamp, claim.image) = (class.stamp.clone(), image.map(|image| image.id.clone()));
        claim.pool_stamp = Some(HashAnnotation { hash: self.hash_of(pool).into(), version: POOL_HASH_VERSION.into() });
        let subnet =
            class.status.subnets.iter().rfind(|subnet| subnet.zone == zone).map_or("none", |it| it.id.as_str());
        let groups: Vec<Value> =
            class.status.security_groups.iter().map(|it| json!({"id": it.id, "name": it.name})).collect();
        self.instances.insert(name.clone(), parsed(json!({"subnet": subnet, "groups": groups})));
        self.view.put(Object::Claim(claim.into()));
        name
    }

    pub fn launch(&mut self, pool: &str) -> String {
        self.launch_as(pool, "amd64", "a")
    }

    pub fn hash_of(&self, pool: &str) -> String {
        let pool = self.view.pools.values().find(|found| found.meta.name() == pool);
        pool.map(|pool| pool_hash(&pool.spec).unwrap().to_string()).unwrap_or_default()
    }

    pub fn register(&mut self, name: &str, is_ready: bool) {
        self.change(name, |claim| claim.node = Some(name.into()));
        self.set_node(name, &json!({"status": {"conditions": ready(is_ready, self.now)}}));
    }

    pub fn initialize(&mut self, name: &str) {
        self.register(name, true);
        self.change(name, |claim| claim.initialized = true);
    }

    pub fn set_node(&mut self, name: &str, patch: &Value) {
        let node = self.nodes.get(name).map_or(json!({}), |node| json!(node));
        self.nodes.insert(name.to_owned(), parsed(patched(node, patch)));
    }

    pub fn set_ready(&mut self, name: &str, is_ready: bool) {
        self.set_node(name, &json!({"status": {"conditions": ready(is_ready, self.now)}}));
    }

    pub fn protect(&mut self, name: &str, is_protected: bool) {
        self.set_node(
            name,
            &json!({"metadata": {"annotations": {"karpenter.sh/do-not-disrupt": is_protected.then_some("true")}}}),
        );
    }

    /// Puts a pod of `app` on the node, in place of any that it has there.
    pub fn set_pod(&mut self, app: &str, node: &str, patch: &Value) {
        self.pods.retain(|pod| pod.metadata.name != format!("{app}-{node}"));
        self.pods.push(pod(app, node, self.now, patch));
    }

    pub fn crash(&mut self, app: &str, node: &str) {
        self.set_pod(app, node, &crashing(self.now));
    }

    pub fn empty(&mut self, node: &str) {
        self.pods.retain(|pod| pod.spec.node_name != node);
    }

    pub fn use_up_pdb(&mut self, app: &str) {
        let spec = json!({"selector": {"matchLabels": {"app": app}}});
        self.pdbs.push(parsed(json!({"metadata": {"namespace": "apps", "name": app}, "spec": spec})));
    }

    /// A node that is up, and runs a pod of its pool's name.
    pub fn scale_up(&mut self, pool: &str) -> String {
        self.scale_up_as(pool, "amd64", "a")
    }

    pub fn scale_up_as(&mut self, pool: &str, architecture: &str, zone: &str) -> String {
        let name = self.launch_as(pool, architecture, zone);
        self.initialize(&name);
        self.set_pod(pool, &name, &json!({}));
        name
    }

    pub fn begin(&mut self, old: &str) {
        self.change(old, |claim| claim.disruption = Some("Drifted".into()));
    }

    pub fn drain(&mut self, name: &str) {
        let termination = Termination { deleted: self.now, ..Termination::default() };
        self.change(name, |claim| (claim.meta.deleting, claim.termination) = (true, Some(termination.into())));
    }

    pub fn remove(&mut self, name: &str) {
        self.view.remove(&self.claim(name).meta.key.clone());
        self.empty(name);
    }

    /// Karpenter replaces a node by what `launch` makes, within two passes.
    pub fn replace_by<T>(&mut self, old: &str, launch: impl FnOnce(&mut Self) -> T) -> T {
        self.begin(old);
        let new = launch(self);
        self.run("10s");
        self.drain(old);
        self.run("10s");
        self.remove(old);
        new
    }

    /// Karpenter replaces the first released node by one like it.
    pub fn replace(&mut self) -> String {
        let old = self.claim(self.released().first().expect("no node is released")).clone();
        let (pool, architecture) = (&old.pool.as_ref().unwrap().name, old.labels.get("kubernetes.io/arch").unwrap());
        self.replace_by(old.meta.name(), |cluster| cluster.scale_up_as(pool, architecture, old.zone().unwrap()))
    }

    /// The canary's pod crash-loops, and the rollout reacts.
    pub fn fail_canary(&mut self) -> String {
        let canary = self.replace();
        self.crash(canary.split('-').next().unwrap(), &canary);
        self.run("20s");
        canary
    }

    /// Karpenter replaces whatever is released, until the NodeRollout is idle.
    pub fn finish(&mut self) {
        for _ in 0..300 {
            if self.released().iter().any(|name| self.nodes[name].metadata.annotations.do_not_disrupt.is_none()) {
                let free = self
                    .released()
                    .into_iter()
                    .find(|name| self.nodes[name].metadata.annotations.do_not_disrupt.is_none());
                let old = self.claim(&free.unwrap()).clone();
                let (pool, architecture) =
                    (&old.pool.as_ref().unwrap().name, old.labels.get("kubernetes.io/arch").unwrap());
                self.replace_by(old.meta.name(), |cluster| cluster.scale_up_as(pool, architecture, "a"));
            }
            self.run("10s");
            if self.phase() == Phase::Idle {
                return;
            }
        }
        panic!("it did not finish: {:?}", self.status());
    }

    pub fn claim(&self, name: &str) -> &Arc<Claim> {
        self.view.claims.values().find(|claim| claim.meta.name() == name).unwrap_or_else(|| panic!("no claim {name}"))
    }

    pub fn change(&mut self, name: &str, change: impl FnOnce(&mut Claim)) {
        let mut claim = Claim::clone(self.claim(name));
        change(&mut claim);
        self.view.put(Object::Claim(claim.into()));
    }

    pub fn restart(&mut self) {
        self.memories.clear();
    }

    pub fn pause(&mut self) {
        self.rollouts[0].metadata.annotations.pause = Some(String::new());
    }

    pub fn resume(&mut self) {
        let NodeRollout { metadata, status, .. } = &mut self.rollouts[0];
        (metadata.annotations.pause, metadata.annotations.resume) = (None, Some(status.stop.clone()));
    }

    pub fn approve(&mut self) {
        self.rollouts[0].metadata.annotations.approve = Some(self.status().target.clone());
    }
}
