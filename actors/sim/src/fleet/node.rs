//! One claim's machine, from before its launch until it is gone.

use std::{rc::Rc, time::Duration};

use jiff::Timestamp;
use nodeward_core::{
    model::{Class, Key},
    time::{after, between},
};
use serde_json::Value;

use super::{Origin, Pod};
use crate::scenario::{
    ScenarioPeriod,
    karpenter::{Behavior, Defect, Workload},
};

/// Longer than the 10 minutes after which the kubelet forgets a container's back-off.
const DEFAULT_CYCLE: Duration = Duration::from_mins(11);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Requested,
    Launched,
    Registered,
    Initialized,
}

const DEFAULT_DISK_GIB: usize = 20;

/// What a pod can select a node by.
#[derive(Clone, Debug)]
pub struct Placement {
    pub pool: Key,
    pub arch: String,
    /// `None` until the launch, unless the claim asks for a zone.
    pub zone: Option<String>,
    /// The GiB of ephemeral storage that the claim asks for.
    pub storage: usize,
    /// The claim asks for reserved capacity.
    pub is_reserved: bool,
}

impl Placement {
    /// Whether the class has the disk and the reservation that the claim asks for.
    pub fn is_offered_by(&self, class: &Class) -> bool {
        let size = class.spec.as_value()["blockDeviceMappings"][0]["ebs"]["volumeSize"].as_str();
        let disk = size.and_then(|size| size.strip_suffix("Gi")?.parse().ok()).unwrap_or(DEFAULT_DISK_GIB);
        self.storage < disk && (!self.is_reserved || !class.status.capacity_reservations.is_empty())
    }

    pub fn suits(&self, workload: &Workload) -> bool {
        workload.pools().any(|pool| *pool == *self.pool.name)
            && workload.arch.as_ref().is_none_or(|arch| *arch == self.arch)
            && (workload.zone.is_none() || workload.zone == self.zone)
            && workload.storage <= self.storage
            && (!workload.reserved || self.is_reserved)
    }
}

#[expect(clippy::struct_excessive_bools, reason = "they are independent of each other")]
pub struct Node {
    /// The claim's key.
    pub key: Key,
    pub placement: Placement,
    /// Its place among all the nodes that its pool has had, from 1.
    pub number: usize,
    pub created: Timestamp,
    /// As far as Karpenter has taken its claim.
    pub stage: Stage,
    /// When EC2 last refused to launch it, for a reason other than capacity.
    pub launch_failed: Option<Timestamp>,
    pub launched: Option<Timestamp>,
    /// When its kubelet made the Node.
    pub registered: Option<Timestamp>,
    pub origin: Origin,
    pub behavior: Behavior,
    /// The image or named defect that gave it its defect, if every launch like its own gets that.
    pub cause: Option<Rc<str>>,
    /// When a scenario gave it this behavior, if that was after its launch.
    pub changed: Option<Timestamp>,
    pub do_not_disrupt: bool,
    pub is_cordoned: bool,
    /// Unlike a cordon, it also keeps DaemonSets off.
    pub has_canary_taint: bool,
    /// Karpenter has begun to replace it.
    pub tainted: bool,
    /// Since when its claim has been deleted.
    pub draining: Option<Timestamp>,
    /// When EC2 takes it, drained or not.
    pub reclaimed: Option<Timestamp>,
    pub expires: Option<Timestamp>,
    /// The message of Karpenter's last `DisruptionBlocked` Event, and its time.
    pub blocked_event: Option<(String, Timestamp)>,
    pub pods: Vec<Pod>,
    /// The latest pods that have succeeded or failed. They take no room.
    pub ended_pods: Vec<Pod>,
    /// When it was last seen to have gained or lost a pod that is not a DaemonSet's.
    pub last_pod_event: Timestamp,
}

impl Node {
    pub fn requested(key: Key, placement: Placement, number: usize, template: Value, now: Timestamp) -> Self {
        Self {
            key,
            placement,
            number,
            created: now,
            stage: Stage::Requested,
            launch_failed: None,
            launched: None,
            registered: None,
            origin: Origin { template: Rc::new(template), ..Origin::default() },
            behavior: Behavior::default(),
            cause: None,
            changed: None,
            do_not_disrupt: false,
            is_cordoned: false,
            has_canary_taint: false,
            tainted: false,
            draining: None,
            reclaimed: None,
            expires: None,
            blocked_event: None,
            pods: Vec::new(),
            ended_pods: Vec::new(),
            last_pod_event: now,
        }
    }

    /// The claim's name.
    pub fn name(&self) -> &str {
        &self.key.name
    }

    pub fn node_name(&self) -> String {
        format!("node-{}", self.name())
    }

    pub fn pool(&self) -> &Key {
        &self.placement.pool
    }

    pub fn is_leaving(&self) -> bool {
        self.tainted || self.draining.is_some()
    }

    /// The pods that would need another node.
    pub fn movable_pods(&self) -> impl Iterator<Item = &Pod> {
        self.pods.iter().filter(|pod| !pod.is_daemon())
    }

    pub fn load(&self) -> usize {
        self.movable_pods().count()
    }

    pub(super) fn bind(&mut self, pod: Pod, now: Timestamp) {
        self.note_pod_event(&pod, now);
        self.pods.push(Pod { started: now, ..pod });
    }

    pub(super) fn remove_pod(&mut self, place: usize, now: Timestamp) -> Pod {
        let pod = self.pods.remove(place);
        self.note_pod_event(&pod, now);
        pod
    }

    fn note_pod_event(&mut self, pod: &Pod, now: Timestamp) {
        if !pod.is_daemon() {
            self.last_pod_event = now;
        }
    }

    pub fn has(&self, defect: Defect) -> bool {
        self.behavior.defect == Some(defect)
    }

    /// Since when it has shown this defect, if it does.
    pub fn shows(&self, defect: Defect, now: Timestamp) -> Option<Timestamp> {
        let registered = self.registered.filter(|_| self.has(defect))?;
        let from = self.changed.map_or(registered, |changed| changed.max(registered));
        Some(after(from, self.behavior.after.get())).filter(|onset| *onset <= now)
    }

    pub fn will_register(&self) -> bool {
        !self.has(Defect::NeverRegisters) && !self.has(Defect::DiesAtLaunch)
    }

    /// From one restart or spell of NotReady to the next.
    pub fn cycle(&self) -> Duration {
        self.behavior.every.map_or(DEFAULT_CYCLE, ScenarioPeriod::get)
    }

    pub fn is_ready(&self, now: Timestamp) -> bool {
        self.readiness(now).is_some_and(|(is_ready, _)| is_ready)
    }

    /// The Node's Ready condition, and its last transition. `None` until it has registered.
    pub fn readiness(&self, now: Timestamp) -> Option<(bool, Timestamp)> {
        let registered = self.registered?;
        if let Some(since) = self.shows(Defect::NotReady, now) {
            return Some((false, since));
        }
        let Some(onset) = self.shows(Defect::Flaps, now) else { return Some((true, registered)) };
        // Each cycle ends with its spell of NotReady.
        let (cycles, began) = whole_cycles(onset, self.cycle(), now);
        let spell = self.behavior.lasts.map_or(self.cycle() / 2, ScenarioPeriod::get);
        let goes_down = after(began, self.cycle().saturating_sub(spell));
        Some(if now >= goes_down { (false, goes_down) } else { (true, if cycles == 0 { registered } else { began }) })
    }
}

/// How many cycles have ended since `from`, and when the present one began.
pub(super) fn whole_cycles(from: Timestamp, cycle: Duration, now: Timestamp) -> (u64, Timestamp) {
    let seconds = cycle.as_secs().max(1);
    let cycles = between(from, now).as_secs() / seconds;
    (cycles, after(from, Duration::from_secs(cycles * seconds)))
}
