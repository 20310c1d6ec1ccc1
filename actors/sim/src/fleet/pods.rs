//! A pod, and the state that its kubelet gives it. The state follows from the clock, the workload and the node.

use std::{rc::Rc, time::Duration};

use jiff::Timestamp;
use nodeward_core::time::after;

use super::{Node, node::whole_cycles};
use crate::scenario::karpenter::{Defect, JobRestartPolicy, Workload, WorkloadKind};

/// From a container's start until it is ready.
const START_UP: Duration = Duration::from_secs(5);

/// One version of a workload, or one Job of a `CronJob`.
pub struct PodTemplate {
    pub workload: Rc<str>,
    pub spec: Workload,
    /// Since when the workload's own faults have applied.
    pub broken_since: Timestamp,
    /// When its Job was made.
    pub job_began: Timestamp,
}

#[derive(Clone)]
pub struct Pod {
    pub template: Rc<PodTemplate>,
    /// Its place among all the pods that its workload has had, or its ordinal in a `StatefulSet`.
    pub number: usize,
    pub created: Timestamp,
    /// When it was bound to its node.
    pub started: Timestamp,
    /// How it ended, once its controller has seen that.
    pub ended: Option<Health>,
}

/// A pod's state, with the time at which it began.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Health {
    /// An init container runs.
    Initializing(Timestamp),
    Starting(Timestamp),
    Ready(Timestamp),
    Unready(Timestamp),
    CrashLooping(Timestamp),
    /// The kubelet refused or evicted it.
    Refused(Timestamp),
    /// Its container crashed, and its `restartPolicy` is `Never`.
    Failed(Timestamp),
    Succeeded(Timestamp),
}

impl Health {
    pub fn is_ready(self) -> bool {
        matches!(self, Self::Ready(_))
    }

    /// When the pod ended, if it has.
    pub fn end(self) -> Option<Timestamp> {
        if let Self::Refused(at) | Self::Failed(at) | Self::Succeeded(at) = self { Some(at) } else { None }
    }
}

impl Pod {
    pub fn spec(&self) -> &Workload {
        &self.template.spec
    }

    pub fn workload(&self) -> &str {
        &self.template.workload
    }

    pub fn name(&self) -> String {
        format!("{}-{}", self.workload(), self.number)
    }

    pub fn is_daemon(&self) -> bool {
        self.spec().kind() == WorkloadKind::DaemonSet
    }

    pub fn never_restarts(&self) -> bool {
        self.spec().kind() == WorkloadKind::Job && self.spec().restart_policy == JobRestartPolicy::Never
    }

    /// Since when this defect of its node has applied to it. Unless the defect names it, a DaemonSet is not refused.
    pub fn suffers(&self, node: &Node, defect: Defect, now: Timestamp) -> Option<Timestamp> {
        node.shows(defect, now).filter(|_| match &node.behavior.workload {
            Some(name) => name == self.workload(),
            None => defect != Defect::PodsRefused || !self.is_daemon(),
        })
    }

    pub fn containers_started(&self) -> Timestamp {
        after(self.started, self.spec().init_for.get())
    }

    /// From when its container is killed now and then, and how often.
    fn kill_cycle(&self, node: &Node, now: Timestamp) -> Option<(Timestamp, Duration)> {
        let own = self.spec().restarts_every.map(|every| (self.template.broken_since, every.get()));
        let (from, cycle) = own.or_else(|| Some((self.suffers(node, Defect::PodsRestart, now)?, node.cycle())))?;
        Some((from.max(self.containers_started()), cycle))
    }

    /// How often its container has been killed and started again with no back-off, and when last.
    pub fn restarts(&self, node: &Node, now: Timestamp) -> Option<(u64, Timestamp)> {
        let (from, cycle) = self.kill_cycle(node, now).filter(|_| !self.never_restarts())?;
        Some(whole_cycles(from, cycle, now)).filter(|(restarts, _)| *restarts > 0)
    }

    pub fn health(&self, node: &Node, now: Timestamp) -> Health {
        if let Some(ended) = self.ended {
            return ended;
        }
        if let Some(since) = self.suffers(node, Defect::PodsRefused, now) {
            return Health::Refused(since.max(self.started));
        }
        let (spec, running) = (self.spec(), self.containers_started());
        if now < running {
            return Health::Initializing(self.started);
        }
        let own = |is_broken: bool| is_broken.then_some(self.template.broken_since).into_iter();
        if let Some(since) = own(spec.crash_loops).chain(self.suffers(node, Defect::PodsCrashLoop, now)).min() {
            let since = since.max(running);
            return if self.never_restarts() { Health::Failed(since) } else { Health::CrashLooping(since) };
        }
        if let Some(end) = self.end_of_job(node, now) {
            return end;
        }
        let (is_node_ready, node_since) = node.readiness(now).unwrap_or((false, self.started));
        let on_node = self.suffers(node, Defect::PodsUnready, now).or((!is_node_ready).then_some(node_since));
        if let Some(since) = own(spec.unready).chain(on_node).min() {
            return Health::Unready(since.max(self.started));
        }
        let restarted = self.restarts(node, now).map(|(_, last)| last);
        match after(restarted.unwrap_or(running), START_UP) {
            ready if now < ready => Health::Starting(restarted.unwrap_or(self.started)),
            ready => Health::Ready(ready.max(node_since)),
        }
    }

    fn end_of_job(&self, node: &Node, now: Timestamp) -> Option<Health> {
        let done =
            self.spec().runs_for.map(|runs_for| Health::Succeeded(after(self.containers_started(), runs_for.get())));
        let killed = self.kill_cycle(node, now).filter(|_| self.never_restarts());
        let killed = killed.map(|(from, cycle)| Health::Failed(after(from, cycle)));
        done.into_iter().chain(killed).filter(|health| health.end() <= Some(now)).min_by_key(|health| health.end())
    }
}
