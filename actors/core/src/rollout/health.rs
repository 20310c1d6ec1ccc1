//! The health of a Node and its pods, from their status.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;

use crate::{
    api::Signal,
    model::wire::{Container, Node, Pod, PodsOf, WireCondition},
    time::{before, between, spoken},
};

/// Fewer restarts can be caused by a dependency that is slow to start.
const CRASH_LOOP_RESTARTS: u32 = 3;
/// This many refused or evicted pods are tolerated: one pod can exceed its limits, or race with a new node's DaemonSets.
const MAX_REFUSED: usize = 2;
/// A pod that has shown no other sign is taken to be starting for this long.
const POD_START: Duration = Duration::from_mins(2);
/// The labels by which Deployments, `DaemonSets`, `StatefulSets` and Jobs know one revision's pods.
const REVISION_LABELS: [&str; 3] =
    ["pod-template-hash", "controller-revision-hash", "batch.kubernetes.io/controller-uid"];

/// The result of reading one node and its pods.
#[derive(Debug)]
pub struct NodeReading(pub(super) NodeHealth);

#[derive(Debug)]
pub(super) enum NodeHealth {
    Unknown(String),
    Uninitialized,
    NotReady { since: Timestamp },
    Ready { unready_pods: Vec<UnreadyPod>, runs_pods: bool },
}

#[derive(Debug)]
pub(super) struct NodeObservation {
    pub at: Timestamp,
    pub claim: Arc<str>,
    /// The claim had initialized. Such a node is read only if it is of the present target.
    pub was_judged: bool,
    pub node_health: NodeHealth,
}

impl NodeObservation {
    pub fn unready_pods(&self) -> &[UnreadyPod] {
        if let NodeHealth::Ready { unready_pods, .. } = &self.node_health { unready_pods } else { &[] }
    }
}

impl NodeReading {
    pub fn nothing(why: impl Into<String>) -> Self {
        Self(NodeHealth::Unknown(why.into()))
    }

    /// For a claim that a live read shows is not initialized. If its Node is NotReady, that is the better reason.
    pub fn uninitialized(node: Option<&Node>) -> Self {
        match node.map(|node| Self::node(node, &[])) {
            Some(seen @ Self(NodeHealth::NotReady { .. })) => seen,
            _ => Self(NodeHealth::Uninitialized),
        }
    }

    pub fn node(node: &Node, pods: &[Pod]) -> Self {
        let refuses_pods = pods.iter().filter(|pod| is_refused(pod)).count() > MAX_REFUSED;
        let relevant = pods.iter().filter(|pod| refuses_pods || !is_refused(pod));
        Self(match ready(&node.status.conditions) {
            Some(ready) if ready.status == "True" => NodeHealth::Ready {
                unready_pods: relevant.filter_map(UnreadyPod::of).collect(),
                runs_pods: pods.iter().any(is_workload),
            },
            Some(WireCondition { last_transition_time: Some(since), .. }) => NodeHealth::NotReady { since: *since },
            _ => NodeHealth::Unknown("it does not say whether it is Ready".to_owned()),
        })
    }
}

/// DaemonSet and static pods run on every node, so they do not show that a node can run workloads.
pub(super) fn is_workload(pod: &Pod) -> bool {
    let is_daemon =
        pod.metadata.owner_references.iter().any(|owner| matches!(owner.kind.as_str(), "DaemonSet" | "Node"));
    !is_daemon && pod.status.phase != "Failed"
}

/// The kubelet refused or evicted it, which is the node's doing. A pod that failed by itself is not.
fn is_refused(Pod { status, .. }: &Pod) -> bool {
    let reason = status.reason.as_str();
    status.phase == "Failed"
        && (matches!(reason, "Evicted" | "UnexpectedAdmissionError") || reason.starts_with("OutOf"))
}

/// Ready, and not just between two crashes.
pub(super) fn is_steady(Pod { status, .. }: &Pod, now: Timestamp) -> bool {
    let has_restarted = status.container_statuses.iter().any(|container| container.restart_count > 0);
    let ready = ready(&status.conditions).filter(|ready| ready.status == "True");
    ready.is_some_and(|ready| {
        !has_restarted || ready.last_transition_time.is_some_and(|since| between(since, now) >= POD_START)
    })
}

pub(super) fn workload_of(Pod { metadata, spec, .. }: &Pod) -> String {
    let (kind, name) = match metadata.owner_references.first() {
        // A CronJob numbers its Jobs.
        Some(owner) if owner.kind == "Job" => ("Job", owner.name.trim_end_matches(|c: char| c.is_ascii_digit())),
        Some(owner) if owner.kind != "Node" => (owner.kind.as_str(), owner.name.as_str()),
        _ => ("Pod", metadata.name.strip_suffix(&format!("-{}", spec.node_name)).unwrap_or(&metadata.name)),
    };
    format!("{}/{kind}/{name}", metadata.namespace)
}

/// How to find the other pods of its workload.
pub(super) fn siblings_of(Pod { metadata, .. }: &Pod) -> Option<PodsOf> {
    REVISION_LABELS.into_iter().find_map(|key| {
        let value = metadata.labels.get(key)?.clone();
        Some(PodsOf::Workload { namespace: metadata.namespace.clone(), key: key.to_owned(), value })
    })
}

pub(super) fn is_ready(node: &Node) -> bool {
    ready(&node.status.conditions).is_none_or(|ready| ready.status == "True")
}

fn ready(conditions: &[WireCondition]) -> Option<&WireCondition> {
    conditions.iter().find(|condition| condition.r#type == "Ready")
}

/// A pod that should be Ready and is not.
#[derive(Debug)]
pub(super) struct UnreadyPod {
    pub pod: String,
    pub workload: String,
    pub siblings: Option<PodsOf>,
    pub created: Timestamp,
    unready_since: Timestamp,
    restarts: u32,
    /// Why a container does not run, if that is more than its being started.
    stuck: Option<String>,
}

impl UnreadyPod {
    pub fn of(wire: &Pod) -> Option<Self> {
        let Pod { metadata, status, .. } = wire;
        let refusal = is_refused(wire).then(|| status.reason.clone());
        let ready = ready(&status.conditions);
        let is_over = metadata.deletion_timestamp.is_some() || matches!(status.phase.as_str(), "Succeeded" | "Failed");
        if (is_over && refusal.is_none()) || ready.is_some_and(|ready| ready.status == "True") {
            return None;
        }
        let containers = || status.init_container_statuses.iter().chain(&status.container_statuses);
        let is_stuck = |container: &&Container| {
            !matches!(container.state.waiting.reason.as_str(), "" | "ContainerCreating" | "PodInitializing")
        };
        let stuck = containers().filter(is_stuck).max_by_key(|container| container.restart_count);
        // A Job's pod is unready while it prepares, or once one of its containers is done.
        let is_of_a_job = metadata.owner_references.first().is_some_and(|owner| owner.kind == "Job");
        if is_of_a_job && stuck.is_none() && status.phase == "Running" {
            return None;
        }
        let created = metadata.creation_timestamp.unwrap_or_default();
        Some(Self {
            pod: format!("{}/{}", metadata.namespace, metadata.name),
            workload: workload_of(wire),
            siblings: siblings_of(wire),
            created,
            // With no time at all it has only just been bound, and the kubelet will give one.
            unready_since: ready
                .and_then(|ready| ready.last_transition_time)
                .or(status.start_time)
                .unwrap_or(Timestamp::MAX),
            restarts: stuck
                .or(containers().max_by_key(|found| found.restart_count))
                .map_or(0, |found| found.restart_count),
            stuck: refusal.or(stuck.map(|container| container.state.waiting.reason.clone())),
        })
    }

    fn is_crash_looping(&self) -> bool {
        self.stuck.as_deref() == Some("CrashLoopBackOff")
    }

    /// Whether the pod is failing, and not just starting.
    pub fn is_failing(&self, now: Timestamp) -> bool {
        self.restarts > 0 || self.stuck.is_some() || between(self.unready_since, now) >= POD_START
    }

    /// Whether the pod has failed, and not just missed a readiness probe.
    pub fn has_failed(&self, now: Timestamp, timeout: Duration) -> bool {
        self.stuck.is_some() || between(self.unready_since, now) >= POD_START.min(timeout)
    }

    /// The signal and message, if the pod has failed for long enough to make its node bad.
    pub fn verdict(&self, now: Timestamp, timeout: Duration) -> Option<(Signal, String)> {
        let pod = &self.pod;
        if self.is_crash_looping() && self.restarts >= CRASH_LOOP_RESTARTS {
            return Some((Signal::PodCrashLooping, format!("pod {pod} is in CrashLoopBackOff")));
        }
        let why = self.stuck.as_ref().map_or(String::new(), |reason| format!(" ({reason})"));
        (between(self.unready_since, now) >= timeout)
            .then(|| (Signal::PodNotReady, format!("pod {pod} has not been Ready for {}{why}", spoken(timeout))))
    }

    /// A crash-looping pod with no probe is Ready each time it runs, so the kubelet's back-off tells its age better.
    pub fn failing_since(&self, now: Timestamp) -> Timestamp {
        let restarts = if self.is_crash_looping() { self.restarts } else { 0 };
        let doubling: u64 = [0, 10, 20, 40, 80, 160].into_iter().take(restarts as usize).sum();
        let backed_off = Duration::from_secs(doubling + 300 * u64::from(restarts.saturating_sub(6)));
        self.unready_since.min(before(now, backed_off).max(self.created))
    }
}
