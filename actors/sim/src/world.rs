//! The embedded world's state, and what every call to it goes through.

use std::{
    any::Any,
    cell::{RefCell, RefMut},
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
};

use jiff::Timestamp;
use nodeward_core::{
    model::{ClusterIdentity, Inventory, Key, KubernetesVersion, Profile, ProfileName, Revision},
    ports::{Clock, ErrorKind, PortError, PortResult},
    time,
};
use tokio::time::{Instant, sleep};

use crate::{
    faults::{About, Faults},
    fleet::Fleet,
    history::Archive,
    rollout_objects::RolloutObjects,
    store::Store,
    transcript::{Line, LineKind},
};
use nodeward_actors::runtime::journal::{Journal, LogRecord};

/// A cluster and an AWS account. It is every port at once.
#[derive(Clone)]
pub struct World {
    start: (Timestamp, Instant),
    state: Rc<RefCell<WorldState>>,
}

pub(super) struct WorldState {
    pub cluster_identity: ClusterIdentity,
    pub store: Store,
    pub kubernetes: KubernetesVersion,
    /// When a Karpenter last renewed its Lease. `Timestamp::MAX` while it keeps doing so.
    pub karpenter_renewed: Option<Timestamp>,
    /// When it last came back from an outage.
    pub karpenter_started: Option<Timestamp>,
    pub revisions: BTreeMap<String, Revision>,
    pub cloud: Inventory,
    pub roles: BTreeSet<String>,
    /// Each recent write to IAM, with the profile as it was before.
    pub iam_past: Vec<(Instant, ProfileName, Option<Profile>)>,
    /// The profile of each launch that has read its class and has no instance yet.
    pub launching: BTreeMap<Key, Option<ProfileName>>,
    /// Whether a deleted claim and its instance go by themselves.
    pub drains: bool,
    pub is_recorded: bool,
    pub faults: Faults,
    /// Empty unless stock Karpenter runs.
    pub fleet: Fleet,
    pub rollouts: RolloutObjects,
    pub archive: Archive,

    pub steps_played: usize,
    pub calls: BTreeMap<String, u64>,
    pub writes: u64,
    /// One of each type. They read the world, which therefore does not know them.
    pub checkers: Vec<Box<dyn Any>>,
    pub transcript: Vec<Line>,
}

impl World {
    pub(super) fn new(start: Timestamp, cluster_identity: ClusterIdentity) -> Self {
        let state = WorldState {
            cluster_identity,
            store: Store::default(),
            kubernetes: KubernetesVersion { major: 1, minor: 34 },
            karpenter_renewed: None,
            karpenter_started: None,
            revisions: BTreeMap::new(),
            cloud: Inventory::default(),
            roles: BTreeSet::new(),
            iam_past: Vec::new(),
            launching: BTreeMap::new(),
            drains: true,
            is_recorded: false,
            faults: Faults::default(),
            fleet: Fleet::default(),
            rollouts: RolloutObjects::default(),
            archive: Archive::default(),

            steps_played: 0,
            calls: BTreeMap::new(),
            writes: 0,
            checkers: Vec::new(),
            transcript: Vec::new(),
        };
        Self { start: (start, Instant::now()), state: Rc::new(RefCell::new(state)) }
    }

    pub(super) fn state(&self) -> RefMut<'_, WorldState> {
        self.state.borrow_mut()
    }

    pub fn cluster_identity(&self) -> ClusterIdentity {
        self.state().cluster_identity.clone()
    }

    /// Every object, as the API server would give it.
    pub fn objects(&self) -> Vec<serde_json::Value> {
        let state = self.state();
        state.store.objects().filter_map(|object| state.store.json(&object.meta().key)).collect()
    }

    /// Changes a NodeClaim in a way that bears on nothing, as each pod that comes or goes does.
    pub fn touch(&self, claim: &str) {
        let patch = serde_json::json!({"status": {"lastPodEventTime": self.now()}});
        self.state().store.merge(&Key::new(nodeward_core::model::Kind::NodeClaim, claim), &patch, self.now());
    }

    /// Counts a call, delays it, and runs it unless a fault gets in the way.
    pub(super) async fn call<T>(
        &self,
        action: &str,
        about: About<'_>,
        run: impl FnOnce(&mut WorldState, Timestamp) -> Result<T, ErrorKind>,
    ) -> PortResult<T> {
        let (fault, delay) = {
            let mut state = self.state();
            state.count(action, 1);
            (state.faults.fault_for(action, about), state.store.lag.calls.get())
        };
        if !delay.is_zero() {
            sleep(delay).await;
        }
        let runs = fault.as_ref().is_none_or(|fault| fault.lands);
        let result = if runs { run(&mut self.state(), self.now()) } else { Err(ErrorKind::Unavailable) };
        match fault {
            Some(fault) if fault.error == ErrorKind::Timeout => std::future::pending().await,
            Some(fault) => Err(fault.error),
            None => result,
        }
        .map_err(|kind| PortError::new(kind, action, ""))
    }
}

impl WorldState {
    pub fn count(&mut self, action: &str, calls: u64) {
        match self.calls.get_mut(action) {
            Some(count) => *count += calls,
            None => drop(self.calls.entry(action.to_owned()).insert_entry(calls)),
        }
    }

    /// Goes up with each step of the scenario, and each change to one of Karpenter's objects.
    pub fn changes(&self) -> u64 {
        self.store.changes() + self.steps_played as u64
    }

    /// Takes an object as `KIND/NAME`, or the id of an AWS resource.
    pub fn has(&self, name: &str) -> bool {
        match name.parse::<Key>() {
            Ok(key) => self.store.get(&key).is_some(),
            Err(_) => match name.strip_prefix("NodeRollout/") {
                Some(rollout) => self.rollouts.by_name.contains_key(rollout),
                None => self.cloud.ids().any(|id| id == name),
            },
        }
    }

    pub fn log(&mut self, at: Timestamp, kind: LineKind, text: String) {
        self.transcript.push(Line { at, kind, text });
    }

    pub fn invariants<R: Any>(&self) -> Option<&R> {
        self.checkers.iter().find_map(|invariants| invariants.downcast_ref())
    }

    /// Runs this invariant checker, if the scenario has it, and logs what it finds as failures.
    pub fn with_checker<R: Any>(&mut self, now: Timestamp, check: impl FnOnce(&mut R, &Self) -> Vec<String>) {
        let Some(place) = self.checkers.iter().position(|invariants| invariants.is::<R>()) else { return };
        let mut invariants = self.checkers.swap_remove(place);
        for finding in invariants.downcast_mut().map(|invariants| check(invariants, self)).unwrap_or_default() {
            self.log(now, LineKind::Failure, finding);
        }
        self.checkers.push(invariants);
    }
}

impl Clock for World {
    fn now(&self) -> Timestamp {
        time::after(self.start.0, self.start.1.elapsed())
    }
}

impl Journal for World {
    fn write(&self, record: &LogRecord) {
        let subject = record.subject.as_ref().map(|key| format!(" {}", key.name)).unwrap_or_default();
        let text = format!("{}{subject}: {}", record.reason, record.message);
        self.state().log(self.now(), LineKind::Actor(record.actor, record.level), text);
    }
}
