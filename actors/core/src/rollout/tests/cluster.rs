//! A cluster in memory for direct tests of [`plan`]. It marks drift as Karpenter would and applies releases. Every other
//! thing that happens is a line of the test.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::{
    api::{Attempt, Gate, Ledger, NodeRollout, Phase, PoolRecord, RolloutStatus, Signal, WaitingReason},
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
    class: Value,
    /// A claim and its Node have one name.
    pub nodes: BTreeMap<String, Node>,
    pub pods: Vec<Pod>,
    pub pdbs: Vec<Pdb>,
    pub instances: BTreeMap<String, Instance>,
    pub karpenter_events: (Vec<ClaimEvent>, Vec<ClaimEvent>),
    pub karpenter_renewed: Option<Timestamp>,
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
        let conditions = ["AMIsReady", "SubnetsReady", "SecurityGroupsReady"];
        let conditions = conditions.map(|name| json!({"type": name, "status": "True", "observedGeneration": 1}));
        cluster.class = json!({
            "metadata": {"annotations": {HASH: "1", HASH_VERSION: "v5"}},
            "status": {"conditions": conditions, "securityGroups": [{"id": "sg-1"}], "subnets": [{"id": "subnet-1", "zone": "a"}]},
        });
        cluster.resolve_images(&["ami-1", "ami-arm-1"]);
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
        let spec = patched(json!({"steps": steps, "halt": {"initializeWithin": "4m"}}), spec);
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

    fn hash_of(&self, pool: &str) -> String {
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

    /// Lets this much time pass, with a pass every 10 seconds and at once when a plan asks for one.
    pub fn run(&mut self, length: &str) {
        let end = after(self.now, span(length));
        while self.now < end {
            self.now = after(self.now, INTERVAL);
            let asks_for_more = (0..6).all(|extra| {
                self.now = after(self.now, Duration::from_nanos(u64::from(extra > 0)));
                self.pass()
            });
            assert!(!asks_for_more, "the passes never pause");
            self.now = crate::time::whole_seconds(self.now);
        }
    }

    /// Lets time pass with no pass.
    pub fn skip(&mut self, length: &str) {
        self.now = after(self.now, span(length));
    }

    fn mark_drift(&mut self) {
        let class = self.view.classes.values().next().unwrap().clone();
        let hashes: BTreeMap<_, _> = self.view.pools.keys().map(|key| (key.clone(), self.hash_of(&key.name))).collect();
        for claim in self.view.claims.values().cloned().collect::<Vec<_>>() {
            let has_drifted = claim.launched.is_some()
                && (claim.stamp != class.stamp
                    || class.status.amis.iter().all(|image| Some(&image.id) != claim.image.as_ref())
                    || hashes.get(claim.pool.as_ref().unwrap()).is_some_and(|hash| claim.pool_hash() != Some(hash))
                    || self.drifted_in_ec2.contains(claim.meta.name()));
            let is_held = has_drifted && claim.release.is_none();
            if (claim.mark.is_some(), claim.held) != (has_drifted, is_held) {
                let mark = DriftCondition { reason: "SomeDrift".into(), ours: None, since: Some(self.now) };
                let mark = has_drifted.then(|| claim.mark.clone().unwrap_or(mark));
                self.change(claim.meta.name(), |claim| (claim.mark, claim.held) = (mark, is_held));
            }
        }
    }

    /// Returns whether the plan asks for another pass at once.
    pub fn pass(&mut self) -> bool {
        let plan = self.plan();
        self.apply(plan)
    }

    pub fn set(&mut self) -> RolloutSet {
        if !self.marks_lag {
            self.mark_drift();
        }
        let clock = Clock { now: self.now, jumped: self.jumped, interval: INTERVAL };
        let memory = (std::mem::take(&mut self.memories), std::mem::take(&mut self.images));
        RolloutSet::new(&self.rollouts, self.ledger.clone(), memory, &self.view, clock)
    }

    pub fn plan(&mut self) -> Plan {
        let mut set = self.set();
        let dry_run = if self.is_gate_broken { Err("broken".to_owned()) } else { Ok(()) };
        for pin in set.images.iter_mut() {
            if pin.needs_live_read() {
                self.reads.push("class".to_owned());
                pin.see(if self.unreadable.contains("class") { Err("denied".to_owned()) } else { Ok(&self.view) });
            }
            if pin.dry_run_object(&self.gate, INTERVAL * 2).is_some() {
                self.reads.push("image dry run".to_owned());
                pin.record_dry_run(&self.gate, dry_run.clone());
            }
        }
        for pool in set.pools_mut() {
            self.reads.extend(pool.needs_live_read().then(|| format!("pool {}", pool.name)));
            for claim in pool.to_confirm().into_iter().filter(|claim| !self.unreadable.contains(claim.meta.name())) {
                pool.record_live_claim(claim);
            }
            self.reads.extend(pool.to_look_up().iter().map(|hash| format!("spec {hash}")));
            let verdicts: Vec<Verdict> = pool.to_inspect().map(|_| self.group_verdict.clone()).collect();
            pool.exclude_ignored(&self.revisions, &verdicts, &cluster_identity());
            if pool.dry_run_object(&self.gate).is_some() {
                self.reads.push("dry run".to_owned());
                pool.record_dry_run(&self.gate, dry_run.clone());
            }
        }
        set.judged_pools().for_each(|pool| self.observe(pool));
        plan(set, Some(&self.gate), &self.view, &cluster_identity())
    }

    fn pods_where(&self, is_wanted: impl Fn(&Pod) -> bool) -> Vec<Pod> {
        self.pods.iter().filter(|pod| is_wanted(pod)).cloned().collect()
    }

    fn siblings(&self, of: &PodsOf) -> Vec<Pod> {
        self.pods_where(|pod| siblings_of(pod).as_ref() == Some(of))
    }

    fn read(&mut self, purpose: &str, claim: &Claim) -> Result<NodeRead, String> {
        let name = claim.meta.name();
        self.reads.push(format!("{purpose} {name}"));
        let (node, pods) = (self.nodes.get(name).cloned(), self.pods_where(|pod| pod.spec.node_name == name));
        let read = NodeRead { node, pods, karpenter_renewed: self.karpenter_renewed };
        if self.unreadable.contains(name) { Err("throttled".to_owned()) } else { Ok(read) }
    }

    fn observe(&mut self, pool: &mut PoolRollout) {
        let ids = pool.instances_to_read(&self.view);
        self.reads.extend(ids.iter().map(|id| format!("instance {id}")));
        pool.record_instances(&ids, |claim| self.instances.get(claim.meta.name()).cloned());
        for claim in pool.nodes_to_read(&self.view) {
            pool.record_node(&claim, self.read("node", &claim));
        }
        for (workload, of) in pool.workloads_to_read() {
            self.reads.push(format!("workload {workload}"));
            if !self.unreadable.contains(&workload) {
                pool.record_workload(workload, &self.siblings(&of), &self.view);
            }
        }
        for of in pool.moved_workloads_to_read() {
            self.reads.push("moved".to_owned());
            pool.record_moved_pods(if self.unreadable.contains("moved") {
                Err("denied".to_owned())
            } else {
                Ok(self.siblings(&of))
            });
        }
        for claim in pool.candidates_to_read() {
            match self.read("candidate", &claim) {
                Ok(NodeRead { node, pods, .. }) => {
                    let mut reader = PodReader::new(&[Object::Claim(claim.clone())].into_iter().collect(), self.now);
                    self.pdbs.iter().for_each(|pdb| reader.add_pdb(pdb.clone()));
                    for pod in &pods {
                        reader.add_pod(pod);
                    }
                    let summary = reader.finish().into_values().next().unwrap_or_default();
                    pool.record_candidate(&claim, node.as_ref(), &pods, &summary, &self.view);
                }
                Err(why) => pool.record_failed_candidate_read(why),
            }
        }
        if pool.needs_baseline() && !self.unreadable.contains("all pods") {
            self.reads.push("all pods".to_owned());
            pool.record_baseline(&self.pods, &self.view);
        }
        if pool.needs_events() {
            self.reads.push("events".to_owned());
            pool.record_events(&self.karpenter_events.0, &self.karpenter_events.1);
        }
    }

    fn apply(&mut self, plan: Plan) -> bool {
        for (write, claim) in &plan.writes {
            let name = claim.meta.name();
            self.writes.push((*write, name.to_owned()));
            match write {
                Write::Release | Write::LetPass => {
                    self.change(name, |it| (it.release, it.held) = (Some("target".into()), false));
                }
                Write::TakeBack | Write::Hold => {
                    self.change(name, |it| (it.release, it.held) = (None, it.mark.is_some()));
                }
                Write::Restore => self.change(name, |claim| (claim.release, claim.held) = (None, false)),
                Write::Delete | Write::Evict => self.drain(name),
                Write::ForceDrain => {
                    let deadline = Some(after(self.now, span("1m")));
                    self.change(name, |claim| claim.termination.as_mut().unwrap().deadline = deadline);
                }
            }
        }
        for correction in plan.image_corrections {
            self.edit_class(&json!({"status": {"amis": correction.images}}));
            self.events.extend(correction.event.map(|it| it.message));
        }
        for (claim, adoption) in plan.adoptions.into_values().flatten() {
            self.adopted.push(claim.meta.name().to_owned());
            self.change(claim.meta.name(), |claim| {
                (claim.stamp, claim.launch) = (adoption.class, Some(adoption.launch.into()));
            });
        }
        (self.images, self.image_requests, self.image_failures) =
            (plan.image_memory, plan.image_requests, plan.image_failures);
        for (rollout, report) in self.rollouts.iter_mut().zip(plan.reports) {
            self.events.extend(report.events.iter().map(|it| format!("{}: {}", it.event_reason.name(), it.message)));
            rollout.status = report.status;
        }
        (self.ledger, self.gate.entries, self.memories, self.orphans) =
            (plan.ledger, plan.entries, plan.memories, plan.orphans);
        plan.has_more
    }

    pub fn status(&self) -> &RolloutStatus {
        &self.rollouts[0].status
    }

    pub fn phase(&self) -> Phase {
        self.status().phase
    }

    pub fn record(&self, pool: &str) -> &PoolRecord {
        &self.ledger.pools[pool]
    }

    pub fn attempt(&self) -> &Attempt {
        &self.record("web").run.as_ref().unwrap().attempt
    }

    /// The claims that are released and still there.
    pub fn released(&self) -> Vec<String> {
        let released = self.view.claims.values().filter(|claim| claim.release.is_some() && !claim.meta.deleting);
        released.map(|claim| claim.meta.name().to_owned()).collect()
    }

    pub fn written(&self, write: Write) -> Vec<&str> {
        self.writes.iter().filter(|(kind, _)| *kind == write).map(|(_, name)| name.as_str()).collect()
    }

    pub fn bad(&self) -> Vec<(&str, Signal)> {
        self.status().bad_nodes.iter().map(|bad| (bad.claim.as_str(), bad.signal)).collect()
    }

    /// How many Events have these words.
    pub fn said(&self, words: &str) -> usize {
        self.events.iter().filter(|event| event.contains(words)).count()
    }

    /// How many reads that start with these words are made in this much time.
    pub fn reads_in(&mut self, length: &str, words: &str) -> usize {
        self.reads.clear();
        self.run(length);
        self.reads.iter().filter(|read| read.starts_with(words)).count()
    }

    #[track_caller]
    pub fn assert_waits(&self, reason: WaitingReason, words: &str) {
        let status = self.status();
        assert!(status.waiting_reason == Some(reason) && status.waiting_for.contains(words), "{status:#?}");
    }

    #[track_caller]
    pub fn assert_at(&self, step: usize, released: &[&str]) {
        assert_eq!(
            (self.phase(), self.status().step, self.released()),
            (Phase::Progressing, step, parsed(json!(released))),
            "{:#?}",
            self.status()
        );
    }
}
