//! What EC2 says about the fleet, and judging claims on it.

use std::{
    cell::{Ref, RefCell},
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
    sync::Arc,
};

use jiff::Timestamp;

use crate::{
    drift::{
        self, Verdicts, class as class_drift,
        class::{Evidence, Expected, Known, MarkChange, Verdict},
        pool::PoolExpected,
    },
    model::{Claim, Class, ClusterIdentity, DriftReason, Instance, InstanceId, Inventory, Query, ReservationId, Table},
    nodeclass::resolution,
    ports::{CallContext, Cloud, PortError, PortResult},
};

/// EC2 takes 200 filter values in a request, and the instance states need five.
pub const IDS_PER_QUERY: usize = 190;

/// A claim, and what its pool and its class expect.
pub struct Case<'a> {
    pub claim: Arc<Claim>,
    pub pool: Option<&'a PoolExpected>,
    pub expected: Rc<Expected>,
}

pub struct NodeFacts {
    cloud: Rc<dyn Cloud>,
    state: RefCell<KnownInstances>,
}

/// What has been read of the instances, and of the reservations that they run in.
#[derive(Clone)]
pub struct KnownInstances {
    /// Ids or name patterns of the security groups that others attach.
    ignored_groups: Vec<String>,
    instances: Known<Table<Instance>>,
    /// Why an instance that was asked for by id is not in `instances`.
    missing: BTreeMap<InstanceId, Arc<str>>,
    reservations_in_force: BTreeMap<ReservationId, Known<bool>>,
    /// The answers that those come from.
    reservations: Inventory,
}

impl KnownInstances {
    pub fn none() -> Self {
        Self::new(Err("the instance was not read".into()), Vec::new())
    }

    fn new(instances: Known<Table<Instance>>, ignored_groups: Vec<String>) -> Self {
        Self {
            ignored_groups,
            instances,
            missing: BTreeMap::new(),
            reservations_in_force: BTreeMap::new(),
            reservations: Inventory::default(),
        }
    }

    fn instance(&self, claim: &Claim) -> Known<&Instance> {
        let id = claim.instance.as_ref().ok_or("the claim names no instance")?;
        let found = self.instances.as_ref().map_err(Clone::clone)?.get(id.as_str());
        found
            .ok_or_else(|| self.missing.get(id).cloned().unwrap_or_else(|| "the instance has not been read yet".into()))
    }

    pub(super) fn judge(&self, case: &Case) -> Verdicts {
        let instance = self.instance(&case.claim);
        let reservation = instance.as_ref().ok().and_then(|instance| instance.reserved_in());
        let reservation_in_force = match reservation {
            Some(id) => self.reservations_in_force.get(id).cloned(),
            None => Some(Ok(false)),
        };
        let reservation_in_force =
            reservation_in_force.unwrap_or_else(|| Err("the reservation has not been read".into()));
        let evidence = Evidence { instance, reservation_in_force, ignored_groups: &self.ignored_groups };
        drift::judge(&case.claim, case.pool, Some(&case.expected), &evidence)
    }

    pub(super) fn excuse_selected_reservation(&self, class: &Class, verdict: &mut Verdict) {
        class_drift::excuse_selected_reservation(class, &self.reservations, verdict);
    }
}

fn why(error: &PortError) -> Arc<str> {
    format!("{} {}", error.action, error.kind).into()
}

impl NodeFacts {
    pub fn new(cloud: Rc<dyn Cloud>, ignored_groups: Vec<String>) -> Self {
        let state = KnownInstances::new(Err("instances have not been listed yet".into()), ignored_groups);
        Self { cloud, state: RefCell::new(state) }
    }

    /// For a caller that asks for its few instances by id.
    pub fn unlisted(cloud: Rc<dyn Cloud>) -> Self {
        Self { cloud, state: RefCell::new(KnownInstances::new(Ok(Table::default()), Vec::new())) }
    }

    /// Replaces all that we know with one listing. After a failure we know nothing: old facts must
    /// not go on proving nodes current.
    pub async fn list(&self, cluster_identity: &ClusterIdentity) -> PortResult<()> {
        let answer =
            self.cloud.read(CallContext::default(), &Query::ClusterInstances(cluster_identity.cluster.clone())).await;
        let failure = answer.as_ref().err().cloned();
        let instances = answer.map(|found| found.instances).map_err(|error| why(&error));
        self.state.replace_with(|old| KnownInstances::new(instances, std::mem::take(&mut old.ignored_groups)));
        failure.map_or(Ok(()), Err)
    }

    /// The claim's instance as it was last read.
    pub fn instance_of(&self, claim: &Claim) -> Option<Instance> {
        self.state.borrow().instance(claim).ok().cloned()
    }

    /// The claim's instance, if the listing lacks it and it has not been asked for since.
    pub fn unseen<'a>(&self, claim: &'a Claim) -> Option<&'a InstanceId> {
        let state = self.state.borrow();
        let instances = state.instances.as_ref().ok()?;
        claim.instance.as_ref().filter(|id| instances.get(id.as_str()).is_none() && !state.missing.contains_key(*id))
    }

    /// Reads instances afresh. One that cannot be read becomes unknown until the next listing.
    pub async fn reread(&self, ids: &[InstanceId]) -> PortResult<()> {
        let mut result = Ok(());
        for ids in ids.chunks(IDS_PER_QUERY) {
            let answer = self.cloud.read(CallContext::default(), &Query::Instances(ids.to_vec())).await;
            let absence = answer.as_ref().map_or_else(why, |_| "EC2 does not know the instance".into());
            let mut found = answer.map_err(|error| result = Err(error)).unwrap_or_default().instances;

            let KnownInstances { instances: Ok(instances), missing, .. } = &mut *self.state.borrow_mut() else {
                continue;
            };
            for id in ids {
                if let Some(instance) = found.remove(id.as_str()) {
                    instances.put(instance);
                } else {
                    instances.remove(id.as_str());
                    missing.insert(id.clone(), absence.clone());
                }
            }
        }
        result
    }

    /// What has been read so far. Do not hold it across an `await`.
    pub fn known(&self) -> Ref<'_, KnownInstances> {
        self.state.borrow()
    }

    /// Judges on what is known, without a call.
    pub fn judge(&self, case: &Case) -> Verdicts {
        self.known().judge(case)
    }

    /// Reads the reservations that the instances of these claims run in, unless they have been read.
    pub async fn read_reservations_of(&self, claims: &[Arc<Claim>], now: Timestamp) {
        let unread = |claim: &Arc<Claim>| {
            let known = self.known();
            known
                .instance(claim)
                .ok()?
                .reserved_in()
                .filter(|id| !known.reservations_in_force.contains_key(*id))
                .cloned()
        };
        self.read_reservations(claims.iter().filter_map(unread).collect(), now).await;
    }

    /// Judges on what is known, and reads the reservations that have left their class's status.
    pub async fn judge_all(&self, cases: &[Case<'_>], now: Timestamp) -> Vec<Verdicts> {
        let mut ids = self.dropped_reservations(cases.iter());
        ids.retain(|id| !self.state.borrow().reservations_in_force.contains_key(id));
        self.read_reservations(ids, now).await;
        cases.iter().map(|case| self.judge(case)).collect()
    }

    /// As [`NodeFacts::judge_all`], but any verdict that would change a claim's condition because
    /// of a cached instance is made again on a live read.
    pub async fn judge_confirmed(&self, cases: &[Case<'_>], now: Timestamp) -> Vec<Verdicts> {
        let mut verdicts = self.judge_all(cases, now).await;
        let mut doubtful: Vec<(&Case, &mut Verdicts)> = cases
            .iter()
            .zip(&mut verdicts)
            .filter(|(case, verdict)| rests_on_instance(&case.claim, &verdict.class))
            .collect();

        let ids: Vec<InstanceId> = doubtful.iter().filter_map(|(case, _)| case.claim.instance.clone()).collect();
        self.read_reservations(self.dropped_reservations(doubtful.iter().map(|(case, _)| *case)), now).await;
        // A failure is not lost: it is now the reason why those verdicts are unknown. Nothing is
        // awaited after this, so a listing that began earlier cannot replace what was just read.
        let _ = self.reread(&ids).await;
        for (case, verdict) in &mut doubtful {
            **verdict = self.judge(case);
        }
        verdicts
    }

    fn dropped_reservations<'a>(&self, cases: impl Iterator<Item = &'a Case<'a>>) -> BTreeSet<ReservationId> {
        let state = self.state.borrow();
        let dropped = |case: &Case| {
            let id = state.instance(&case.claim).ok()?.reserved_in()?;
            (!case.expected.reservations.as_ref().ok()?.as_ref()?.contains(id)).then(|| id.clone())
        };
        cases.filter_map(dropped).collect()
    }

    async fn read_reservations(&self, ids: BTreeSet<ReservationId>, now: Timestamp) {
        for id in ids {
            let answer = self.cloud.read(CallContext::default(), &Query::Reservation(id.clone())).await;
            let in_force = answer.as_ref().map_err(why).and_then(|found| {
                found
                    .reservations
                    .values()
                    .next()
                    .map_or(Ok(false), |reservation| resolution::in_force(reservation, now))
            });
            let mut state = self.state.borrow_mut();
            state.reservations_in_force.insert(id, in_force);
            state.reservations.merge(answer.unwrap_or_default());
        }
    }
}

fn rests_on_instance(claim: &Claim, verdict: &Verdict) -> bool {
    match verdict.mark_change(claim) {
        Some(MarkChange::Set(reason)) => reason.rests_on_instance(),
        Some(MarkChange::Clear) => claim.marked_for().is_some_and(DriftReason::rests_on_instance),
        None => false,
    }
}
