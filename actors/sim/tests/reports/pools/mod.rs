//! Pools in the reports. The embedded world has no Karpenter core, so the pools' hashes are stamped here.

mod blockers;
mod deletions;
mod edits;
mod explained;
mod ignored;
mod images;
mod last_good;
mod reviews;

use nodeward_core::{
    codec,
    hash::pool_hash,
    report::{
        Facts,
        plan::{Counts, Plan, Removal, plan},
    },
    settings::Settings,
};
use serde_json::{Value, json};

use crate::{Case, after, fleet, manifests};

const HASH: &str = "karpenter.sh/nodepool-hash";
const HYPERVISOR: &str = "karpenter.k8s.aws/instance-hypervisor";

/// The claims `n-1` to `n-5` in the pool and class `default`, and an unused pool and class `spare`.
fn five_nodes(check: impl AsyncFnOnce(Cluster)) {
    after(&format!("{}- classes: {{spare: {{}}}}", fleet(5, "{}")), async |case| {
        let mut cluster = Cluster(case);
        let budgets = json!([{"nodes": "10%"}]);
        let disruption =
            json!({"budgets": budgets, "consolidateAfter": "0s", "consolidationPolicy": "WhenEmptyOrUnderutilized"});
        let template = json!({"spec": {"expireAfter": "720h0m0s", "requirements": []}});
        for pool in ["default", "spare"] {
            cluster.edit_pool(pool, &json!({"template": template, "disruption": disruption}));
        }
        for claim in (1..=5).map(|number| format!("n-{number}")) {
            cluster.relaunch(&claim);
            cluster.label("NodeClaim", &claim, &json!({"karpenter.sh/capacity-type": "on-demand"}));
        }
        check(cluster).await;
    });
}

struct Cluster(Case);

impl Cluster {
    fn object(&mut self, kind: &str, name: &str) -> &mut Value {
        self.0.objects.iter_mut().find(|object| object["kind"] == kind && object["metadata"]["name"] == name).unwrap()
    }

    fn patch(&mut self, kind: &str, name: &str, patch: &Value) {
        json_patch::merge(self.object(kind, name), patch);
    }

    /// Edits the live pool, and hashes it as Karpenter would.
    fn edit_pool(&mut self, name: &str, spec: &Value) {
        self.patch("NodePool", name, &json!({"spec": spec}));
        let hash = pool_hash(&self.object("NodePool", name)["spec"]).unwrap().to_string();
        let annotations = json!({HASH: hash, "karpenter.sh/nodepool-hash-version": "v3"});
        self.patch("NodePool", name, &json!({"metadata": {"annotations": annotations}}));
    }

    /// Gives the claim the hash that its pool has now.
    fn relaunch(&mut self, claim: &str) {
        let annotations = self.object("NodePool", "default")["metadata"]["annotations"].clone();
        self.patch("NodeClaim", claim, &json!({"metadata": {"annotations": annotations}}));
    }

    fn label(&mut self, kind: &str, name: &str, labels: &Value) {
        self.patch(kind, name, &json!({"metadata": {"labels": labels}}));
    }

    fn mark(&mut self, claim: &str, reason: &str) {
        let conditions = self.object("NodeClaim", claim)["status"]["conditions"].as_array_mut().unwrap();
        conditions.push(json!({"type": "Drifted", "status": "True", "reason": reason}));
    }

    fn facts(&self) -> Facts {
        let decode = |object: &Value| codec::decode(codec::resource_of(object).unwrap(), &object.to_string());
        Facts { view: self.0.objects.iter().map(decode).collect(), ..self.0.facts.clone() }
    }

    /// The manifest of the live pool `default`, with a merge patch on its spec.
    fn pool(&self, patch: &Value) -> Value {
        self.0.edited("NodePool", patch)
    }

    fn class(&self) -> Value {
        self.0.edited("EC2NodeClass", &json!({}))
    }

    async fn plan_with(&self, objects: &[Value], removal: Removal<'_>) -> Plan {
        plan(&self.facts(), &Settings::default(), &manifests(objects), None, removal).await.unwrap()
    }

    async fn plan(&self, patch: &Value) -> Plan {
        self.plan_with(&[self.pool(patch)], Removal::Nothing).await
    }
}

fn named(mut object: Value, name: &str) -> Value {
    object["metadata"] = json!({"name": name});
    object
}

fn node_spec(spec: &Value) -> Value {
    json!({"template": {"spec": spec}})
}

fn requiring(key: &str, operator: &str, value: &str) -> Value {
    node_spec(&json!({"requirements": [{"key": key, "operator": operator, "values": [value]}]}))
}

fn labelled(team: &str) -> Value {
    json!({"template": {"metadata": {"labels": {"team": team}}}})
}

fn newly_drifted(nodes: usize) -> Counts {
    Counts { newly_drifted: nodes, unchanged: 5 - nodes, ..Counts::default() }
}

fn findings(plan: &Plan) -> Vec<String> {
    plan.findings.iter().map(ToString::to_string).collect()
}
