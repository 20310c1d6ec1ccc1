//! The cluster that a random scenario begins with. It is small, since a scenario's time goes with its nodes.

use fastrand::Rng;
use serde_json::{Value, json};

use super::{Events, Generator, pick, seconds};

#[expect(clippy::struct_excessive_bools, reason = "each is drawn by itself")]
pub struct Cluster {
    /// The NodeRollout's pools, which share the class `default`. Each has a workload of its name.
    pub pools: Vec<&'static str>,
    /// The workload `default` prefers the pool `spot`, which may not be among `pools`.
    pub has_spot: bool,
    /// The pool `other` has a class of its own, and is in no NodeRollout.
    pub has_other: bool,
    pub has_arm: bool,
    pub holds_images: bool,
    pub is_static: bool,
    pub consolidates: bool,
    pub expires: bool,
    /// Tags and one label are ignored, and edited often.
    pub ignores: bool,
    has_jobs: bool,
}

impl Cluster {
    pub fn new(rng: &mut Rng, holds_images: bool) -> Self {
        let mut pools = ["default", "web", "batch"][..pick(rng, &[1, 1, 1, 1, 1, 2, 2, 3])].to_vec();
        let mut one_in = |count: u8| rng.u8(..count) == 0;
        let is_static = one_in(8);
        let has_spot = !is_static && pools.len() < 3 && one_in(5);
        if has_spot && one_in(2) {
            pools.insert(usize::from(one_in(2)), "spot");
        }
        Self {
            pools,
            has_spot,
            has_other: one_in(4),
            has_arm: !is_static && !holds_images && one_in(4),
            holds_images,
            is_static,
            consolidates: !is_static && one_in(4),
            expires: one_in(8),
            ignores: one_in(6),
            has_jobs: !is_static && one_in(4),
        }
    }

    /// Whether nodes or pods come and go by themselves.
    pub fn has_churn(&self) -> bool {
        self.consolidates || self.expires || self.has_jobs
    }
}

impl Generator {
    pub(super) fn karpenter(&mut self) -> Value {
        json!({
            "podsPerNode": if self.cluster.is_static { 1 } else { self.pick(&[1, 1, 2]) },
            "marksWithin": seconds(self.pick(&[1, 3, 8])),
            "decidesIn": seconds(self.pick(&[1, 1, 4])),
            "bootsIn": seconds(self.pick(&[5, 20, 40])),
            "consolidates": self.cluster.consolidates,
            "expires": self.cluster.expires,
        })
    }

    pub(super) fn opening(&mut self) -> Events {
        let mut step = self.defects();
        step["classes"]["default"] = self.image_terms();
        for pool in self.cluster.pools.clone() {
            let size =
                if self.cluster.pools.len() > 1 { self.rng.u8(1..4) } else { self.pick(&[2, 3, 3, 4, 4, 5, 6, 14]) };
            let budget = if size > 8 { "100%" } else { self.pick(&["100%", "100%", "50%", "1"]) };
            let wait = self.pick(&["30s", "2m"]);
            step["pools"][pool] = json!({"disruption": {"budgets": [{"nodes": budget}], "consolidateAfter": wait}});
            // With no label left, a revert would leave an empty map, which has another hash than none.
            step["pools"][pool]["template"]["metadata"] = json!({"labels": {"role": "node"}});
            if self.cluster.is_static {
                step["pools"][pool]["replicas"] = size.into();
            }
            let pdb = self.pick(&[None, None, Some(1)]);
            self.workloads.insert(pool.to_owned(), json!({"pool": pool, "replicas": size, "maxUnavailable": pdb}));
        }
        if self.cluster.expires {
            let (pool, lifetime) = (self.pool(), self.pick(&["4m", "7m", "12m"]));
            step["pools"][pool]["template"]["spec"] = json!({"expireAfter": lifetime});
        }
        if self.cluster.has_other {
            // By id, so that no bad subnet or group reaches it.
            step["classes"]["other"] = self.image_terms();
            step["classes"]["other"]["subnetSelectorTerms"] = json!([{"id": "subnet-a"}]);
            step["classes"]["other"]["securityGroupSelectorTerms"] = json!([{"id": "sg-nodes"}]);
            self.workloads.insert("other".to_owned(), json!({"pool": "other", "replicas": 1}));
        }
        let mut later = Events::new();
        if self.cluster.has_spot {
            // Its pods begin in `default`, and their replacements land in `spot`.
            step["pools"]["spot"]["weight"] = 50.into();
            step["noCapacity"] = json!(["spot"]);
            later.push((30, json!({"noCapacity": []})));
            self.redeploy("default", &json!({"pool": null, "pools": ["default", "spot"]}));
        }
        self.add_workloads();
        step["workloads"] = json!(self.workloads);
        [(0, step)].into_iter().chain(later).collect()
    }

    fn add_workloads(&mut self) {
        let mut more = Vec::new();
        if self.one_in(3) {
            more.push((
                "agent",
                json!({"kind": "DaemonSet", "pools": self.cluster.pools, "crashLoops": self.one_in(3)}),
            ));
        }
        if self.cluster.has_arm {
            more.push(("arm", json!({"arch": "arm64", "replicas": self.rng.u8(1..4)})));
            self.redeploy("default", &json!({"arch": "amd64"}));
        }
        if self.cluster.has_jobs {
            let (policy, fails) = (self.pick(&["Never", "OnFailure"]), self.one_in(4));
            let mut job = json!({"kind": "Job", "replicas": 1, "restartPolicy": policy, "crashLoops": fails});
            let timing = if self.rng.bool() {
                json!({"every": "3m", "runsFor": "1m"})
            } else {
                json!({"initFor": "4m", "runsFor": "5m"})
            };
            json_patch::merge(&mut job, &timing);
            more.push(("job", job));
        }
        if !self.cluster.is_static && self.one_in(5) {
            let zone = self.pick(&[None, Some("us-west-2a"), Some("us-west-2b")]);
            more.push((
                "db",
                json!({"kind": "StatefulSet", "replicas": 2, "maxUnavailable": 1, "zone": zone, "initFor": "15s"}),
            ));
        }
        if !self.cluster.is_static && self.one_in(5) {
            let mut broken = json!({"pool": self.pool(), "replicas": 1});
            json_patch::merge(&mut broken, &self.own_fault());
            more.push(("broken", broken));
        }
        self.workloads.extend(more.into_iter().map(|(name, workload)| (name.to_owned(), workload)));
    }

    /// How a workload is broken by itself.
    pub(super) fn own_fault(&mut self) -> Value {
        match self.rng.u8(..4) {
            0 => json!({"unready": true}),
            1 => json!({"restartsEvery": "45s"}),
            _ => json!({"crashLoops": true}),
        }
    }

    /// The step that changes a workload by this merge patch.
    pub(super) fn redeploy(&mut self, name: &str, patch: &Value) -> Value {
        let workload = self.workloads.entry(name.to_owned()).or_default();
        json_patch::merge(workload, patch);
        json!({"workloads": {name: workload}})
    }
}
