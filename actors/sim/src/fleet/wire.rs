//! The fleet as the API server shows it.

use jiff::Timestamp;
use nodeward_core::{
    model::wire::PodsOf,
    time::{between, whole_seconds},
};
use serde_json::{Value, json};

use super::{Fleet, Health, NAMESPACE, Node, Pod};
use crate::scenario::karpenter::Defect;

/// The seconds after its first crash at which the kubelet starts a container again.
const RESTARTS: [u64; 6] = [1, 10, 30, 70, 150, 310];

fn readiness(is_ready: bool, since: Timestamp) -> Value {
    let status = if is_ready { "True" } else { "False" };
    json!([{"type": "Ready", "status": status, "lastTransitionTime": whole_seconds(since)}])
}

/// The label by which a controller knows its pods.
fn own_label(pod: &Pod) -> (&'static str, String) {
    (if pod.is_daemon { "controller-revision-hash" } else { "pod-template-hash" }, format!("h{}", pod.workload))
}

impl Fleet {
    fn registered(&self, node_name: &str) -> Option<&Node> {
        self.node(node_name.strip_prefix("node-")?).filter(|node| node.registered.is_some())
    }

    pub fn show_node(&self, name: &str, now: Timestamp) -> Option<Value> {
        let node = self.registered(name)?;
        let since = node.shows(Defect::NotReady, now).or(node.registered)?;
        let metadata = json!({"name": name, "creationTimestamp": node.registered.map(whole_seconds)});
        Some(json!({"metadata": metadata, "status": {"conditions": readiness(node.is_ready(now), since)}}))
    }

    pub fn show_pods(&self, of: &PodsOf, now: Timestamp) -> Vec<Value> {
        let show = |(node, pod)| self.show_pod(node, pod, now);
        match of {
            PodsOf::Node(name) => {
                let node = self.registered(name);
                node.into_iter().flat_map(|node| &node.pods).map(|pod| (node, pod)).map(show).collect()
            }
            // Every bound pod. The caller picks from them, as the adapter does.
            PodsOf::Unhealthy => self
                .nodes
                .iter()
                .flat_map(|node| node.pods.iter().map(move |pod| (Some(node), pod)))
                .map(show)
                .collect(),
            PodsOf::Workload { namespace, key, value } => {
                let bound = self.nodes.iter().flat_map(|node| node.pods.iter().map(move |pod| (Some(node), pod)));
                let has_label =
                    |pod: &Pod| own_label(pod) == (key, value.clone()) || (key == "app" && *pod.workload == **value);
                let all = bound.chain(self.pending.iter().map(|pod| (None, pod)));
                all.filter(|(_, pod)| namespace == NAMESPACE && has_label(pod))
                    .take(PodsOf::SAMPLE as usize)
                    .map(show)
                    .collect()
            }
        }
    }

    fn show_pod(&self, node: Option<&Node>, pod: &Pod, now: Timestamp) -> Value {
        let ((key, hash), app) = (own_label(pod), &*pod.workload);
        let (kind, owner) =
            if pod.is_daemon { ("DaemonSet", app.to_owned()) } else { ("ReplicaSet", format!("{app}-{hash}")) };
        let protection = self.spec_of(pod).is_some_and(|spec| spec.do_not_disrupt).then_some("true");
        let metadata = json!({
            "namespace": NAMESPACE, "name": format!("{app}-{}", pod.number), "creationTimestamp": whole_seconds(pod.created),
            "labels": {"app": app, key: hash}, "annotations": {"karpenter.sh/do-not-disrupt": protection},
            "ownerReferences": [{"apiVersion": "apps/v1", "kind": kind, "name": owner}],
        });
        let Some(node) = node else { return json!({"metadata": metadata, "status": {"phase": "Pending"}}) };
        let (conditions, container) = match self.health(node, pod, now) {
            Health::Ready(since) => (readiness(true, since), json!({})),
            Health::Starting(since) | Health::Unready(since) => (readiness(false, since), json!({})),
            Health::CrashLooping(since) => {
                let restarts = RESTARTS.iter().filter(|at| **at <= between(since, now).as_secs()).count();
                (
                    readiness(false, since),
                    json!({"restartCount": restarts, "state": {"waiting": {"reason": "CrashLoopBackOff"}}}),
                )
            }
        };
        let status = json!({
            "phase": "Running", "startTime": whole_seconds(pod.started), "conditions": conditions, "containerStatuses": [container],
        });
        json!({"metadata": metadata, "spec": {"nodeName": node.node_name()}, "status": status})
    }

    pub fn show_pdbs(&self, namespace: &str, now: Timestamp) -> Vec<Value> {
        let show = |name: &str| {
            let allowed = self.disruptions_allowed(name, now)?.max(0);
            let spec = json!({"selector": {"matchLabels": {"app": name}}});
            Some(
                json!({"metadata": {"namespace": NAMESPACE, "name": name}, "spec": spec, "status": {"disruptionsAllowed": allowed}}),
            )
        };
        self.workloads.keys().filter(|_| namespace == NAMESPACE).filter_map(|name| show(name)).collect()
    }
}
