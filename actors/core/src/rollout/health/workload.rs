//! What a pod's status says: which workload it belongs to, and whether it has a problem.

use std::time::Duration;

use jiff::Timestamp;

use crate::{
    model::wire::{Container, Pod, PodsOf, WireCondition},
    time::between,
};

/// Fewer restarts can be caused by a dependency that is slow to start.
pub(super) const MAX_RESTARTS: u32 = 3;
/// A pod that has shown no other sign is taken to be starting for this long.
const POD_START: Duration = Duration::from_mins(2);
/// An older restart or refusal says nothing of how a workload does now.
const RECENT: Duration = Duration::from_hours(1);
const CRASH_LOOP: &str = "CrashLoopBackOff";
/// The reasons of a Failed pod that are no fault of its node.
const NOT_REFUSALS: [&str; 7] =
    ["", "DeadlineExceeded", "NodeLost", "NodeShutdown", "Preempting", "Shutdown", "Terminated"];
/// The labels by which Deployments, `DaemonSets`, `StatefulSets` and Jobs know one revision's pods.
const REVISION_LABELS: [&str; 3] =
    ["pod-template-hash", "controller-revision-hash", "batch.kubernetes.io/controller-uid"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Problem {
    /// It should be Ready and is not.
    Unready,
    /// A container has restarted.
    Restarted,
    /// The kubelet has refused or evicted it.
    Refused,
    /// A container has exited with an error, and the pod is one that is not restarted.
    Exited,
}

impl Problem {
    pub const ALL: [Self; 4] = [Self::Unready, Self::Restarted, Self::Refused, Self::Exited];

    /// How the ledger names this problem of a workload or pod. One problem does not excuse another.
    pub fn key(self, name: &str) -> String {
        match self {
            Self::Unready => name.to_owned(),
            Self::Restarted => format!("{name} restarts"),
            Self::Refused => format!("{name} is refused"),
            Self::Exited => format!("{name} exits"),
        }
    }
}

/// One problem of one pod.
#[derive(Debug)]
pub struct Trouble {
    pub problem: Problem,
    /// With its namespace.
    pub pod: String,
    pub workload: String,
    /// How to find the other pods of its revision.
    pub siblings: Option<PodsOf>,
    pub is_workload: bool,
    pub created: Timestamp,
    /// Since when it has been unready, or when it last restarted or was refused.
    pub since: Timestamp,
    pub restarts: u32,
    /// The kubelet's word for it, if that is more than the pod's being started.
    pub reason: Option<String>,
}

impl Trouble {
    pub fn of(pod: &Pod) -> Vec<Self> {
        let Pod { metadata, status, .. } = pod;
        let created = metadata.creation_timestamp.unwrap_or_default();
        let most_restarted = containers(pod).max_by_key(|container| container.restart_count);
        let restarts = most_restarted.map_or(0, |container| container.restart_count);
        let trouble = |problem, since, reason| Self {
            problem,
            pod: format!("{}/{}", metadata.namespace, metadata.name),
            workload: workload_of(pod),
            siblings: siblings_of(pod),
            is_workload: !is_daemon(pod),
            created,
            since,
            restarts,
            reason,
        };
        if status.phase == "Failed" && !NOT_REFUSALS.contains(&status.reason.as_str()) {
            let at = ready_changed(pod).unwrap_or(created);
            return vec![trouble(Problem::Refused, at, Some(status.reason.clone()))];
        }
        let mut exits = containers(pod).filter_map(|container| container.state.terminated.as_ref());
        let has_failed = status.phase == "Failed" && status.reason.is_empty() && metadata.deletion_timestamp.is_none();
        if let Some(exit) = exits.find(|exit| has_failed && exit.exit_code != 0) {
            return vec![trouble(Problem::Exited, exit.finished_at.unwrap_or(created), Some(exit.reason.clone()))];
        }
        if is_over(pod) {
            return Vec::new();
        }
        let mut troubles = Vec::new();
        if !is_ready(pod) && !is_busy_batch_pod(pod) {
            // With no time at all it has only just been bound, and the kubelet will give one.
            let since = ready_changed(pod).or(status.start_time).unwrap_or(Timestamp::MAX);
            troubles.push(trouble(Problem::Unready, since, stuck_reason(pod).map(str::to_owned)));
        }
        if restarts > 0 {
            let exits = containers(pod).filter_map(|container| container.last_state.terminated.as_ref());
            let last_exit = exits.max_by_key(|exit| exit.finished_at);
            let at = last_exit.and_then(|exit| exit.finished_at).or(ready_changed(pod)).unwrap_or(created);
            let reason = last_exit.map(|exit| exit.reason.clone()).filter(|reason| !reason.is_empty());
            troubles.push(trouble(Problem::Restarted, at, reason));
        }
        troubles
    }

    pub fn is_crashing(&self) -> bool {
        self.reason.as_deref() == Some(CRASH_LOOP)
    }

    pub fn is_starting(&self, now: Timestamp) -> bool {
        self.problem == Problem::Unready
            && self.restarts == 0
            && self.reason.is_none()
            && between(self.since, now) < POD_START
    }

    pub fn is_recent(&self, now: Timestamp) -> bool {
        self.since <= now && between(self.since, now) < RECENT
    }

    /// For a pod on an old node: whether the problem is more than a missed probe or a single restart.
    pub fn is_lasting(&self, now: Timestamp, timeout: Duration) -> bool {
        match self.problem {
            Problem::Unready => {
                self.reason.is_some()
                    || self.restarts >= MAX_RESTARTS
                    || between(self.since, now) >= POD_START.min(timeout / 2)
            }
            Problem::Restarted => self.restarts > 1 && self.is_recent(now),
            Problem::Refused | Problem::Exited => self.is_recent(now),
        }
    }
}

fn containers(pod: &Pod) -> impl Iterator<Item = &Container> {
    pod.status.init_container_statuses.iter().chain(&pod.status.container_statuses)
}

/// Why a container does not run. Between two crashes, newer kubelets show it as terminated for a while.
fn stuck_reason(pod: &Pod) -> Option<&str> {
    containers(pod).find_map(|Container { state, restart_count, .. }| match state.waiting.reason.as_str() {
        "" if *restart_count > 0 && state.terminated.as_ref().is_some_and(|exit| exit.exit_code != 0) => {
            Some(CRASH_LOOP)
        }
        "" | "ContainerCreating" | "PodInitializing" => None,
        reason => Some(reason),
    })
}

/// A pod that runs to completion is unready while an init container prepares it, or once one of its containers is done.
fn is_busy_batch_pod(pod: &Pod) -> bool {
    let is_batch = match pod.spec.restart_policy.as_str() {
        // Older recordings lack the field.
        "" => pod.metadata.owner_references.first().is_some_and(|owner| owner.kind == "Job"),
        policy => policy != "Always",
    };
    let has_started = containers(pod).any(|container| container.state.waiting.reason.is_empty());
    is_batch && has_started && stuck_reason(pod).is_none()
}

fn is_over(pod: &Pod) -> bool {
    pod.metadata.deletion_timestamp.is_some() || matches!(pod.status.phase.as_str(), "Succeeded" | "Failed")
}

/// DaemonSet and static pods run on every node, so they do not show that a node can run workloads.
fn is_daemon(pod: &Pod) -> bool {
    pod.metadata.owner_references.iter().any(|owner| matches!(owner.kind.as_str(), "DaemonSet" | "Node"))
}

/// Whether the pod would need another node if its own went.
pub fn is_workload(pod: &Pod) -> bool {
    !is_daemon(pod) && !is_over(pod)
}

pub fn is_working(pod: &Pod) -> bool {
    is_workload(pod) && (is_ready(pod) || is_busy_batch_pod(pod))
}

fn is_ready(pod: &Pod) -> bool {
    ready(&pod.status.conditions).is_some_and(|ready| ready.status == "True")
}

fn ready_changed(pod: &Pod) -> Option<Timestamp> {
    ready(&pod.status.conditions)?.last_transition_time
}

/// Ready, and not just between two crashes.
pub fn is_steady(pod: &Pod, now: Timestamp) -> bool {
    is_ready(pod) && (containers(pod).all(|container| container.restart_count == 0) || has_run_well(pod, now))
}

/// Ready for longer than a pod that is going to crash at its start would be.
pub fn has_run_well(pod: &Pod, now: Timestamp) -> bool {
    is_ready(pod) && ready_changed(pod).is_some_and(|since| between(since, now) >= POD_START)
}

pub fn workload_of(Pod { metadata, spec, .. }: &Pod) -> String {
    let (kind, name) = match metadata.owner_references.first() {
        // A CronJob numbers its Jobs.
        Some(owner) if owner.kind == "Job" => ("Job", owner.name.trim_end_matches(|c: char| c.is_ascii_digit())),
        Some(owner) if owner.kind != "Node" => (owner.kind.as_str(), owner.name.as_str()),
        _ => ("Pod", metadata.name.strip_suffix(&format!("-{}", spec.node_name)).unwrap_or(&metadata.name)),
    };
    format!("{}/{kind}/{name}", metadata.namespace)
}

pub fn siblings_of(Pod { metadata, .. }: &Pod) -> Option<PodsOf> {
    REVISION_LABELS.into_iter().find_map(|key| {
        let value = metadata.labels.get(key)?.clone();
        Some(PodsOf::Workload { namespace: metadata.namespace.clone(), key: key.to_owned(), value })
    })
}

pub(super) fn ready(conditions: &[WireCondition]) -> Option<&WireCondition> {
    conditions.iter().find(|condition| condition.r#type == "Ready")
}
