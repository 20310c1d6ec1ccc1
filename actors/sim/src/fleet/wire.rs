//! The fleet as the API server shows it.

use std::time::Duration;

use jiff::Timestamp;
use nodeward_core::{
    api::CANARY_LABEL,
    model::wire::{ClaimEvent, PodsOf},
    time::{between, whole_seconds},
};
use serde_json::{Value, json};

use super::{Fleet, Health, NAMESPACE, Node, Pod, Stage};
use crate::scenario::karpenter::{Defect, WorkloadKind};

/// The seconds after its first crash at which the kubelet starts a container again.
const RESTARTS: [u64; 6] = [1, 10, 30, 70, 150, 310];
const EVENT_LIFETIME: Duration = Duration::from_hours(1);

fn condition(name: &str, holds: bool, since: Timestamp) -> Value {
    json!({"type": name, "status": if holds { "True" } else { "False" }, "lastTransitionTime": whole_seconds(since)})
}

/// The label by which a controller knows the pods of one version.
fn own_label(pod: &Pod) -> (&'static str, String) {
    let (workload, version) = (pod.workload(), pod.spec().version);
    let hash = if version == 0 { format!("h{workload}") } else { format!("h{workload}v{version}") };
    match pod.spec().kind() {
        WorkloadKind::Deployment => ("pod-template-hash", hash),
        WorkloadKind::DaemonSet | WorkloadKind::StatefulSet => ("controller-revision-hash", hash),
        WorkloadKind::Job => {
            ("batch.kubernetes.io/controller-uid", format!("{hash}-{}", pod.template.job_began.as_second()))
        }
    }
}

fn owner(pod: &Pod, hash: &str) -> Value {
    let workload = pod.workload();
    let (api, kind, name) = match pod.spec().kind() {
        WorkloadKind::Deployment => ("apps/v1", "ReplicaSet", format!("{workload}-{hash}")),
        WorkloadKind::DaemonSet => ("apps/v1", "DaemonSet", workload.to_owned()),
        WorkloadKind::StatefulSet => ("apps/v1", "StatefulSet", workload.to_owned()),
        // A CronJob names each Job for its minute.
        WorkloadKind::Job if pod.spec().every.is_some() => {
            ("batch/v1", "Job", format!("{workload}-{}", pod.template.job_began.as_second() / 60))
        }
        WorkloadKind::Job => ("batch/v1", "Job", workload.to_owned()),
    };
    json!({"apiVersion": api, "kind": kind, "name": name})
}

fn pods_on(node: &Node) -> impl Iterator<Item = (Option<&Node>, &Pod)> {
    node.pods.iter().chain(&node.ended_pods).map(move |pod| (Some(node), pod))
}

impl Fleet {
    fn registered(&self, node_name: &str) -> Option<&Node> {
        self.node(node_name.strip_prefix("node-")?).filter(|node| node.registered.is_some())
    }

    pub fn show_node(&self, name: &str, now: Timestamp) -> Option<Value> {
        let node = self.registered(name)?;
        let (is_ready, since) = node.readiness(now)?;
        let mut conditions = vec![condition("Ready", is_ready, since)];
        let broken = node.behavior.reason.as_deref().unwrap_or("AcceleratedHardwareReady");
        conditions.extend(node.shows(Defect::NodeCondition, now).map(|since| condition(broken, false, since)));
        let mut metadata = json!({"name": name, "creationTimestamp": node.registered.map(whole_seconds)});
        if node.do_not_disrupt {
            metadata["annotations"] = json!({"karpenter.sh/do-not-disrupt": "true"});
        }
        let mut spec = object([("providerID", format!("aws:///zone/i-{}", node.name()).into())]);
        if node.is_cordoned {
            spec["unschedulable"] = true.into();
        }
        if node.has_canary_taint {
            spec["taints"] = json!([{"key": CANARY_LABEL, "effect": "NoSchedule"}]);
        }
        Some(object([("metadata", metadata), ("spec", spec), ("status", object([("conditions", conditions.into())]))]))
    }

    /// The Nodes that Karpenter has not matched to their claims.
    pub fn show_unregistered_nodes(&self, now: Timestamp) -> Value {
        let unmatched = self.nodes.iter().filter(|node| node.stage < Stage::Registered);
        unmatched.filter_map(|node| self.show_node(&node.node_name(), now)).collect()
    }

    pub fn show_pods(&self, of: &PodsOf, now: Timestamp) -> Vec<Value> {
        let show = |(node, pod)| show_pod(node, pod, now);
        match of {
            PodsOf::Node(name) => self.registered(name).into_iter().flat_map(pods_on).map(show).collect(),
            // More than are unhealthy. The caller picks from them, as the adapter does.
            PodsOf::Unhealthy => self.nodes.iter().flat_map(pods_on).map(show).collect(),
            PodsOf::Workload { namespace, key, value } => {
                let has_label = |pod: &Pod| {
                    let (own_key, hash) = own_label(pod);
                    (own_key == key && hash == *value) || (key == "app" && pod.workload() == value)
                };
                let all = self.nodes.iter().flat_map(pods_on).chain(self.pending.iter().map(|pod| (None, pod)));
                all.filter(|(_, pod)| namespace == NAMESPACE && has_label(pod))
                    .take(PodsOf::SAMPLE as usize)
                    .map(show)
                    .collect()
            }
        }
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

    /// An Event stays for an hour, also once what it says is no longer true.
    pub fn show_events(&self, reason: &str, now: Timestamp) -> Vec<ClaimEvent> {
        let blocked = |node: &Node| {
            let (message, at) = node.blocked_event.clone()?;
            Some(ClaimEvent { claim: node.name().to_owned(), message, at: whole_seconds(at) })
        };
        let mut events = match reason {
            "DisruptionBlocked" => self.nodes.iter().filter_map(blocked).collect(),
            "InsufficientCapacityError" => self.capacity_events.clone(),
            _ => Vec::new(),
        };
        events.retain(|event| between(event.at, now) < EVENT_LIFETIME);
        events
    }
}

/// Unlike `json!`, this does not copy the values.
fn object<const N: usize>(fields: [(&str, Value); N]) -> Value {
    fields.into_iter().collect()
}

fn show_pod(node: Option<&Node>, pod: &Pod, now: Timestamp) -> Value {
    let (key, hash) = own_label(pod);
    let protection = pod.spec().do_not_disrupt.then_some("true");
    let mut metadata = json!({
        "namespace": NAMESPACE, "name": pod.name(), "creationTimestamp": whole_seconds(pod.created),
        "labels": {"app": pod.workload(), key: hash}, "annotations": {"karpenter.sh/do-not-disrupt": protection},
    });
    metadata["ownerReferences"] = vec![owner(pod, &hash)].into();
    let restart_policy =
        if pod.spec().kind() == WorkloadKind::Job { json!(pod.spec().restart_policy) } else { "Always".into() };
    let spec = object([("nodeName", node.map(Node::node_name).into()), ("restartPolicy", restart_policy)]);
    let status = node.map_or_else(|| json!({"phase": "Pending"}), |node| show_status(node, pod, now));
    object([("metadata", metadata), ("spec", spec), ("status", status)])
}

fn terminated(reason: &str, exit_code: i32, at: Timestamp) -> Value {
    json!({"terminated": {"reason": reason, "exitCode": exit_code, "finishedAt": whole_seconds(at)}})
}

fn show_status(node: &Node, pod: &Pod, now: Timestamp) -> Value {
    let (health, started) = (pod.health(node, now), whole_seconds(pod.started));
    let reason_of = |defect| node.behavior.reason.as_deref().filter(|_| node.has(defect));
    let (phase, since, container) = match health {
        Health::Refused(since) => {
            let reason = if since > pod.started { "Evicted" } else { "UnexpectedAdmissionError" };
            return json!({"phase": "Failed", "reason": reason_of(Defect::PodsRefused).unwrap_or(reason), "startTime": started});
        }
        Health::Initializing(since) => ("Pending", since, json!({"state": {"waiting": {"reason": "PodInitializing"}}})),
        Health::Starting(since) | Health::Ready(since) | Health::Unready(since) => {
            let reason = reason_of(Defect::PodsRestart).unwrap_or("OOMKilled");
            let restarted = |(count, last)| json!({"restartCount": count, "lastState": terminated(reason, 137, last)});
            ("Running", since, pod.restarts(node, now).map_or_else(|| json!({}), restarted))
        }
        Health::CrashLooping(since) => {
            let restarts = RESTARTS.iter().filter(|at| **at <= between(since, now).as_secs()).count();
            ("Running", since, json!({"restartCount": restarts, "state": {"waiting": {"reason": "CrashLoopBackOff"}}}))
        }
        Health::Failed(at) => ("Failed", at, json!({"state": terminated("Error", 1, at)})),
        Health::Succeeded(at) => ("Succeeded", at, json!({"state": terminated("Completed", 0, at)})),
    };
    let mut status = object([
        ("phase", phase.into()),
        ("startTime", json!(started)),
        ("conditions", vec![condition("Ready", health.is_ready(), since)].into()),
        ("containerStatuses", vec![container].into()),
    ]);
    if !pod.spec().init_for.get().is_zero() {
        let has_ended = !matches!(health, Health::Initializing(_));
        let state =
            if has_ended { terminated("Completed", 0, pod.containers_started()) } else { json!({"running": {}}) };
        status["initContainerStatuses"] = json!([{"state": state}]);
    }
    status
}
