//! Stands in for the controllers of Deployments, DaemonSets, `StatefulSets`, Jobs and `CronJobs`.

use std::{rc::Rc, time::Duration};

use jiff::Timestamp;
use nodeward_core::time::{after, between};

use super::{Fleet, Health, Node, Pod, Stage, pods::PodTemplate};
use crate::scenario::karpenter::{Defect, Workload, WorkloadKind};

/// From a pod's end until its controller makes the next.
const BACK_OFF: Duration = Duration::from_secs(10);
/// A Job's default `backoffLimit`.
const MAX_JOB_FAILURES: usize = 6;
/// A real node keeps many more.
const MAX_ENDED_PODS: usize = 5;

pub(super) struct Deployed {
    pub current: Rc<PodTemplate>,
    /// During a deploy, the earlier versions and how many pods each is to have.
    earlier: Vec<(Rc<PodTemplate>, usize)>,
    pods_made: usize,
    /// The pods of the present Job that have ended.
    succeeded: usize,
    failed: usize,
}

impl Deployed {
    fn new(template: PodTemplate, pods_made: usize) -> Self {
        Self { current: Rc::new(template), earlier: Vec::new(), pods_made, succeeded: 0, failed: 0 }
    }

    /// How many pods each version is to have, the current one last.
    fn wanted(&self) -> impl Iterator<Item = (&Rc<PodTemplate>, usize)> {
        let replicas = if self.failed > MAX_JOB_FAILURES { 0 } else { self.current.spec.replicas };
        let elsewhere = self.succeeded + self.earlier.iter().map(|(_, wanted)| wanted).sum::<usize>();
        let earlier = self.earlier.iter().map(|(template, wanted)| (template, *wanted));
        earlier.chain([(&self.current, replicas.saturating_sub(elsewhere))])
    }
}

/// Whether the pods of one spec may stay when the workload gets the other.
fn keeps_pods(old: &Workload, new: &Workload) -> bool {
    let replaces_all = old.version != new.version && (new.recreate || new.kind() == WorkloadKind::Job);
    (old.kind(), &old.arch, &old.zone) == (new.kind(), &new.arch, &new.zone)
        && old.pools().eq(new.pools())
        && !replaces_all
}

fn is_of(template: &Rc<PodTemplate>) -> impl Fn(&Pod) -> bool {
    move |pod| Rc::ptr_eq(&pod.template, template)
}

impl Fleet {
    pub fn deploy(&mut self, name: &str, spec: Option<&Workload>, now: Timestamp) {
        let old = self.workloads.remove(name);
        let pods_made = old.as_ref().map_or(0, |old| old.pods_made);
        let old = old.filter(|old| spec.is_some_and(|spec| keeps_pods(&old.current.spec, spec)));
        if old.is_none() {
            self.remove_workload(name, now);
        }
        let Some(spec) = spec.cloned() else { return };
        let template = PodTemplate { workload: name.into(), spec, broken_since: now, job_began: now };
        let deployed = match old {
            Some(old) => self.update(old, template, now),
            None => Deployed::new(template, pods_made),
        };
        self.workloads.insert(name.into(), deployed);
    }

    fn update(&mut self, mut deployed: Deployed, mut template: PodTemplate, now: Timestamp) -> Deployed {
        if deployed.current.spec.version != template.spec.version {
            let wanted = deployed.wanted().last().map_or(0, |(_, wanted)| wanted);
            deployed.earlier.push((deployed.current.clone(), wanted));
        }
        // The pods that have this version already take the new spec as they are.
        let same = deployed.earlier.extract_if(.., |(old, _)| old.spec.version == template.spec.version).next();
        let same = same.map_or(deployed.current.clone(), |(old, _)| old);
        if same.spec.version == template.spec.version {
            template.job_began = same.job_began;
            template.broken_since = if same.spec.is_broken() { same.broken_since } else { now };
        }
        deployed.current = Rc::new(template);
        if same.spec.version == deployed.current.spec.version {
            let pods = self.nodes.iter_mut().flat_map(|node| &mut node.pods).chain(&mut self.pending);
            pods.filter(|pod| is_of(&same)(pod)).for_each(|pod| pod.template = deployed.current.clone());
        }

        if deployed.current.spec.kind() != WorkloadKind::DaemonSet {
            let mut replicas = deployed.current.spec.replicas;
            for (_, wanted) in &mut deployed.earlier {
                *wanted = replicas.min(*wanted);
                replicas -= *wanted;
            }
            for (template, wanted) in deployed.wanted() {
                self.remove_pods(&is_of(template), self.count_pods(template).saturating_sub(wanted), now);
            }
        }
        deployed
    }

    fn remove_workload(&mut self, name: &str, now: Timestamp) {
        self.remove_pods(&|pod| pod.workload() == name, usize::MAX, now);
        self.nodes.iter_mut().for_each(|node| node.ended_pods.retain(|pod| pod.workload() != name));
    }

    /// The pending go first, and then those of the newest nodes.
    fn remove_pods(&mut self, is_meant: &dyn Fn(&Pod) -> bool, mut count: usize, now: Timestamp) {
        count -= self.pending.extract_if(.., |pod| is_meant(pod)).take(count).count();
        for node in self.nodes.iter_mut().rev() {
            while let Some(place) = node.pods.iter().position(is_meant).filter(|_| count > 0) {
                node.remove_pod(place, now);
                count -= 1;
            }
        }
    }

    fn count_pods(&self, template: &Rc<PodTemplate>) -> usize {
        let mut count = 0;
        for pods in self.nodes.iter().map(|node| &node.pods).chain([&self.pending]) {
            for pod in pods {
                count += usize::from(Rc::ptr_eq(&pod.template, template));
            }
        }
        count
    }

    /// Each controller does what is due, and then the scheduler.
    pub fn run_pods(&mut self, now: Timestamp) {
        let mut workloads = std::mem::take(&mut self.workloads);
        let refuses_pods = self.nodes.iter().any(|node| node.has(Defect::PodsRefused));
        for deployed in workloads.values_mut() {
            let kind = deployed.current.spec.kind();
            if refuses_pods || kind == WorkloadKind::Job {
                self.collect_ended_pods(deployed, now);
                self.start_next_job(deployed, now);
            }
            if !deployed.earlier.is_empty() {
                self.replace_one_outdated_pod(deployed, now);
            }
            if kind == WorkloadKind::DaemonSet {
                self.make_daemon_pods(deployed, now);
            } else {
                self.make_missing_pods(deployed, now);
            }
        }
        self.workloads = workloads;
        self.schedule(now);
    }

    /// The latest version of each workload.
    pub fn deployed(&self) -> impl Iterator<Item = (&str, &Workload)> {
        self.workloads.iter().map(|(name, deployed)| (&**name, &deployed.current.spec))
    }

    /// Whether a workload controller or the scheduler may act although nothing else changes.
    pub fn has_pods_in_motion(&self) -> bool {
        let is_moving = |it: &Deployed| !it.earlier.is_empty() || it.current.spec.kind() == WorkloadKind::Job;
        let is_changing = |node: &Node| node.has(Defect::PodsRefused) || node.has(Defect::Flaps);
        !self.pending.is_empty() || self.workloads.values().any(is_moving) || self.nodes.iter().any(is_changing)
    }

    /// A `StatefulSet` or DaemonSet deletes a pod that has failed. The others leave it on its node.
    fn collect_ended_pods(&mut self, deployed: &mut Deployed, now: Timestamp) {
        let kind = deployed.current.spec.kind();
        for node in &mut self.nodes {
            let is_over = |node: &Node, pod: &Pod| {
                pod.template.workload == deployed.current.workload
                    && pod.health(node, now).end().is_some_and(|end| between(end, now) >= BACK_OFF)
            };
            while let Some(place) = node.pods.iter().position(|pod| is_over(node, pod)) {
                let mut pod = node.remove_pod(place, now);
                pod.ended = Some(pod.health(node, now));
                match pod.ended {
                    Some(Health::Succeeded(_)) => deployed.succeeded += 1,
                    _ if kind == WorkloadKind::Job => deployed.failed += 1,
                    _ => {}
                }
                if matches!(kind, WorkloadKind::Deployment | WorkloadKind::Job) {
                    node.ended_pods.push(pod);
                    node.ended_pods.drain(..node.ended_pods.len().saturating_sub(MAX_ENDED_PODS));
                }
            }
        }
    }

    fn start_next_job(&mut self, deployed: &mut Deployed, now: Timestamp) {
        let last = &*deployed.current;
        let due = last.spec.every.map(|every| after(last.job_began, every.get()));
        if let Some(job_began) = due.filter(|due| *due <= now) {
            self.remove_pods(&is_of(&deployed.current), usize::MAX, now);
            let next = PodTemplate { workload: last.workload.clone(), spec: last.spec.clone(), job_began, ..*last };
            *deployed = Deployed::new(next, deployed.pods_made);
        }
    }

    /// An outdated pod that is broken goes at once. Any other waits until the pods of the new version are Ready.
    fn replace_one_outdated_pod(&mut self, deployed: &mut Deployed, now: Timestamp) {
        let is_new = is_of(&deployed.current);
        let are_new_pods_ready = !self.pending.iter().any(&is_new)
            && self.bound_pods().all(|(node, pod)| !is_new(pod) || pod.health(node, now).is_ready());
        let broken = deployed.earlier.iter().position(|(template, _)| template.spec.is_broken());
        let Some(place) = broken.or(are_new_pods_ready.then_some(0)) else { return };
        let (template, wanted) = &mut deployed.earlier[place];
        *wanted = wanted.saturating_sub(1);
        let is_daemon = template.spec.kind() == WorkloadKind::DaemonSet;
        let surplus = if is_daemon { 1 } else { self.count_pods(template).saturating_sub(*wanted) };
        self.remove_pods(&is_of(template), surplus, now);
        if self.count_pods(template) == 0 {
            deployed.earlier.remove(place);
        }
    }

    fn make_daemon_pods(&mut self, deployed: &mut Deployed, now: Timestamp) {
        let template = &deployed.current;
        for node in &mut self.nodes {
            let has_one = node.pods.iter().any(|pod| pod.template.workload == template.workload);
            let has_class = template.spec.selects_class.as_ref().is_none_or(|class| *class == node.origin.class);
            let fits = has_class && !node.has_canary_taint && node.placement.suits(&template.spec);
            if !has_one && node.stage >= Stage::Registered && fits && node.is_ready(now) {
                deployed.pods_made += 1;
                node.bind(new_pod(template, deployed.pods_made, now), now);
            }
        }
    }

    fn make_missing_pods(&mut self, deployed: &mut Deployed, now: Timestamp) {
        let mut made = deployed.pods_made;
        for (template, wanted) in deployed.wanted() {
            for _ in self.count_pods(template)..wanted {
                made += 1;
                let is_stateful = template.spec.kind() == WorkloadKind::StatefulSet;
                let number = if is_stateful { self.free_ordinal(&template.workload) } else { made };
                self.pending.push(new_pod(template, number, now));
            }
        }
        deployed.pods_made = made;
    }

    fn free_ordinal(&self, workload: &str) -> usize {
        let pods = self.bound_pods().map(|(_, pod)| pod).chain(&self.pending);
        let mut taken: Vec<usize> = pods.filter(|pod| pod.workload() == workload).map(|pod| pod.number).collect();
        taken.sort_unstable();
        taken.iter().enumerate().position(|(place, ordinal)| place != *ordinal).unwrap_or(taken.len())
    }
}

fn new_pod(template: &Rc<PodTemplate>, number: usize, now: Timestamp) -> Pod {
    Pod { template: template.clone(), number, created: now, started: now, ended: None }
}
