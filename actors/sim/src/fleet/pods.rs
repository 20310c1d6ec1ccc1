//! Stands in for the workload controllers, the scheduler, the kubelets and the eviction API.

use std::{cmp::Reverse, rc::Rc, time::Duration};

use jiff::Timestamp;
use nodeward_core::time::after;

use super::{Deployed, Fleet, Node, Stage};
use crate::scenario::karpenter::{Defect, Workload};

/// From a pod's being bound until it is ready.
const START_UP: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub struct Pod {
    pub workload: Rc<str>,
    /// Its place among all the pods that its workload has had.
    pub number: usize,
    pub is_daemon: bool,
    pub created: Timestamp,
    /// When it was bound to its node.
    pub started: Timestamp,
}

/// A pod's state, with the time at which it began.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Health {
    Starting(Timestamp),
    Ready(Timestamp),
    Unready(Timestamp),
    CrashLooping(Timestamp),
}

impl Fleet {
    pub fn deploy(&mut self, name: &str, spec: Option<&Workload>, now: Timestamp) {
        let old = self.workloads.remove(name);
        let keeps_pods = old
            .as_ref()
            .zip(spec)
            .is_some_and(|(old, new)| (old.spec.daemon, old.spec.pool()) == (new.daemon, new.pool()));
        if !keeps_pods {
            self.remove_pods(name, usize::MAX);
        }
        let Some(spec) = spec.cloned() else { return };
        let (since, pods_made) = old.map_or((None, 0), |old| (old.crashing_since, old.pods_made));
        let crashing_since = since.or(Some(now)).filter(|_| spec.crash_loops);
        if !spec.daemon {
            self.remove_pods(name, self.count_pods(name).saturating_sub(spec.replicas));
        }
        self.workloads.insert(name.into(), Deployed { spec, crashing_since, pods_made });
    }

    /// The pending go first, and then those of the newest nodes.
    fn remove_pods(&mut self, workload: &str, mut count: usize) {
        for pods in [&mut self.pending].into_iter().chain(self.nodes.iter_mut().rev().map(|node| &mut node.pods)) {
            count -= pods.extract_if(.., |pod| *pod.workload == *workload).take(count).count();
        }
    }

    fn count_pods(&self, workload: &str) -> usize {
        let all = self.nodes.iter().flat_map(|node| &node.pods).chain(&self.pending);
        all.filter(|pod| *pod.workload == *workload).count()
    }

    pub fn spec_of(&self, pod: &Pod) -> Option<&Workload> {
        self.workloads.get(&pod.workload).map(|deployed| &deployed.spec)
    }

    /// Makes the pods that are missing, and binds those that fit somewhere.
    pub fn run_pods(&mut self, now: Timestamp) {
        let mut workloads = std::mem::take(&mut self.workloads);
        for (name, Deployed { spec, pods_made, .. }) in &mut workloads {
            let mut make = || {
                *pods_made += 1;
                Pod { workload: name.clone(), number: *pods_made, is_daemon: spec.daemon, created: now, started: now }
            };
            if spec.daemon {
                let hosts = self.nodes.iter_mut().filter(|node| *node.pool.name == *spec.pool() && node.is_ready(now));
                hosts
                    .filter(|node| node.pods.iter().all(|pod| pod.workload != *name))
                    .for_each(|node| node.pods.push(make()));
            } else {
                let missing = spec.replicas.saturating_sub(self.count_pods(name));
                self.pending.extend((0..missing).map(|_| make()));
            }
        }
        self.workloads = workloads;

        for pod in std::mem::take(&mut self.pending) {
            let pool = self.spec_of(&pod).map(Workload::pool);
            let fits = |node: &Node| {
                Some(&*node.pool.name) == pool
                    && node.stage == Stage::Initialized
                    && self.room(node) > 0
                    && node.is_ready(now)
            };
            let hosts = self.nodes.iter().enumerate().filter(|(_, node)| fits(node));
            match hosts.min_by_key(|(_, node)| Reverse(self.room(node))) {
                Some((index, _)) => self.nodes[index].pods.push(Pod { started: now, ..pod }),
                None => self.pending.push(pod),
            }
        }
    }

    pub fn health(&self, node: &Node, pod: &Pod, now: Timestamp) -> Health {
        let own_fault = self.workloads.get(&pod.workload).and_then(|deployed| deployed.crashing_since);
        let crashing = own_fault.into_iter().chain(node.shows(Defect::PodsCrashLoop, now)).min();
        let unready = node.shows(Defect::PodsUnready, now).or(node.shows(Defect::NotReady, now));
        let ready = after(pod.started, START_UP);
        match (crashing, unready) {
            (Some(since), _) => Health::CrashLooping(since.max(pod.started)),
            (None, Some(since)) => Health::Unready(since.max(pod.started)),
            (None, None) if now < ready => Health::Starting(pod.started),
            (None, None) => Health::Ready(ready),
        }
    }

    /// How many more of a workload's pods its PDB allows to be evicted. It is below 0 when too many are down already.
    pub fn disruptions_allowed(&self, workload: &str, now: Timestamp) -> Option<i64> {
        let spec = &self.workloads.get(workload)?.spec;
        let wanted = spec.replicas.saturating_sub(spec.max_unavailable?);
        let pods = self.nodes.iter().flat_map(|node| node.pods.iter().map(move |pod| (node, pod)));
        let ready = pods.filter(|(node, pod)| {
            *pod.workload == *workload && matches!(self.health(node, pod, now), Health::Ready(_))
        });
        Some(i64::try_from(ready.count()).ok()? - i64::try_from(wanted).ok()?)
    }

    pub fn runs_what_always_fails(&self, node: &Node) -> bool {
        node.pods.iter().any(|pod| self.spec_of(pod).is_some_and(|spec| spec.crash_loops))
    }

    fn is_protected(&self, pod: &Pod) -> bool {
        self.spec_of(pod).is_some_and(|spec| spec.do_not_disrupt)
    }

    /// Whether Karpenter would not choose the node, for the sake of a pod on it.
    pub fn is_blocked(&self, node: &Node, now: Timestamp) -> bool {
        node.pods.iter().any(|pod| {
            self.is_protected(pod)
                || self
                    .disruptions_allowed(&pod.workload, now)
                    .is_some_and(|disruptions_allowed| disruptions_allowed < 1)
        })
    }

    /// Evicts what may be evicted from the node at this index.
    pub fn drain(&mut self, index: usize, now: Timestamp) {
        let may_go = |fleet: &Self, node: &Node, pod: &Pod| {
            let costs = i64::from(matches!(fleet.health(node, pod, now), Health::Ready(_)));
            !pod.is_daemon
                && !fleet.is_protected(pod)
                && fleet
                    .disruptions_allowed(&pod.workload, now)
                    .is_none_or(|disruptions_allowed| disruptions_allowed >= costs)
        };
        while let Some(place) = self.nodes[index].pods.iter().position(|pod| may_go(self, &self.nodes[index], pod)) {
            self.nodes[index].pods.remove(place);
        }
    }
}
