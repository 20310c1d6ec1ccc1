//! What happens in a cluster beside the change: scaling, deploys, interruptions, faulty instances and outages.

use serde_json::{Value, json};

use super::{Events, Generator};

fn over_quota() -> Value {
    json!({"defect": "launchFails", "reason": "VCPULimitExceeded"})
}

impl Generator {
    pub(super) fn mishap(&mut self) -> Events {
        let pool = self.pool();
        let event = match self.rng.u8(..32) {
            0..8 => self.scale(pool),
            8..13 => json!({"interrupt": {pool: self.pick(&["oldest", "newest", "newest"])}}),
            13..15 => return self.for_a_while(json!({"capacity": false}), json!({"capacity": true})),
            15 => return self.for_a_while(json!({"noCapacity": [pool]}), json!({"noCapacity": []})),
            16..18 => return self.for_a_while(json!({"karpenterDown": true}), json!({"karpenterDown": false})),
            18 => {
                let refusal = |defect: Value| json!({"defects": {"quota": defect}});
                return self.for_a_while(refusal(over_quota()), refusal(Value::Null));
            }
            19..24 => self.deploy(pool),
            24..26 => {
                json!({"nodes": {format!("{pool}/{}", self.pick(&["oldest", "newest"])): {"doNotDisrupt": true}}})
            }
            26 => {
                let is_protected = self.rng.bool();
                self.redeploy(pool, &json!({"doNotDisrupt": is_protected}))
            }
            // A halt for a faulty instance or a broken deploy may take the last, good release back.
            27..30 if !self.cluster.holds_images => self.faulty_instance(pool),
            _ if self.cluster.has_other => {
                json!({"classes": {"other": {"amiSelectorTerms": [{"id": self.pick(&["ami-x86-1", "ami-x86-2"])}]}}})
            }
            _ => json!({}),
        };
        vec![(0, event)]
    }

    fn scale(&mut self, pool: &str) -> Value {
        let (size, pdb) = (self.rng.u8(..7), self.pick(&[None, None, None, Some(0), Some(1), Some(1)]));
        let mut step = self.redeploy(pool, &json!({"replicas": size, "maxUnavailable": pdb}));
        if self.cluster.is_static {
            step["pools"] = json!({pool: {"replicas": size}});
        }
        step
    }

    /// One in three is broken.
    fn deploy(&mut self, workload: &str) -> Value {
        let recreates = self.one_in(3);
        self.next_version(workload, recreates);
        let fault = if self.one_in(3) && !self.cluster.holds_images { self.own_fault() } else { json!({}) };
        self.redeploy(workload, &fault)
    }

    /// Gives the workload a new version that works.
    fn next_version(&mut self, workload: &str, recreates: bool) {
        let version = self.workloads.get(workload).and_then(|it| it["version"].as_u64()).unwrap_or(0) + 1;
        let patch = json!({"version": version, "recreate": recreates, "crashLoops": null, "unready": null, "restartsEvery": null});
        self.redeploy(workload, &patch);
    }

    /// The claim may exist already, come later, or never come.
    fn faulty_instance(&mut self, pool: &str) -> Value {
        let (claim, mut behavior) = (format!("{pool}-{}", self.rng.u8(1..9)), self.defect());
        self.faulty.push(claim.clone());
        if self.rng.bool() {
            behavior["defect"] = self.pick(&["notReady", "flaps", "nodeCondition", "podsCrashLoop"]).into();
            return json!({"nodes": {claim: {"becomes": behavior}}});
        }
        behavior["when"] = json!({"claim": claim});
        json!({"defects": {claim: behavior}})
    }

    /// Something that stalls a rollout for as long as it lasts.
    pub(super) fn obstacle(&mut self) -> Value {
        let pool = self.pool();
        match self.rng.u8(..6) {
            0 => json!({"capacity": false}),
            1 => json!({"karpenterDown": true}),
            2 => json!({"defects": {"quota": over_quota()}}),
            3 => json!({"pools": {pool: {"disruption": {"budgets": [{"nodes": "0"}]}}}}),
            4 => json!({"nodes": {format!("{pool}/all"): {"doNotDisrupt": true}}}),
            _ => self.redeploy(pool, &json!({"maxUnavailable": 0})),
        }
    }

    /// Nothing is left to block a node. Every node is healthy, and so is every deploy.
    pub(super) fn lift_obstacles(&mut self) -> Value {
        let mut step = json!({"capacity": true, "noCapacity": [], "karpenterDown": false, "defects": {"quota": null}});
        for claim in &self.faulty {
            step["defects"][claim] = Value::Null;
        }
        let spot = self.cluster.has_spot.then_some("spot");
        for pool in self.cluster.pools.clone().into_iter().chain(spot) {
            step["nodes"][format!("{pool}/all")] = json!({"doNotDisrupt": false, "becomes": {}});
            step["pools"][pool] = json!({"disruption": {"budgets": []}});
        }
        for name in self.workloads.keys().cloned().collect::<Vec<_>>() {
            if self.workloads[&name].get("version").is_some() {
                self.next_version(&name, true);
            }
            self.redeploy(&name, &json!({"maxUnavailable": null, "doNotDisrupt": null}));
        }
        step["workloads"] = json!(self.workloads);
        step
    }
}
