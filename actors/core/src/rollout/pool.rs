//! One pool's rollout during one pass, and which of its claims are drifted, new or being replaced.

use std::{collections::BTreeMap, sync::Arc};

use jiff::Timestamp;

use super::{
    Adoption, EventReason, NoTarget, RolloutEvent, WebhookProbe, attempt::SETTLE, choice::Candidate,
    health::NodeObservation, steps::HealthyInterval, target,
};
use crate::{
    api::{Attempt, Policy, PoolRecord},
    model::{Claim, Key, Kind, Pool, Uid, View},
    time::after,
};

pub struct PoolRollout {
    pub(super) name: String,
    pub(super) record: PoolRecord,
    pub(super) memory: Memory,
    pub(super) policy: Policy,
    pub(super) now: Timestamp,
    pub(super) pool: Option<Arc<Pool>>,
    pub(super) target: Result<String, NoTarget>,
    /// In the order of their names.
    pub(super) claims: Vec<Arc<Claim>>,
    pub(super) probe: WebhookProbe,
    pub(super) adoptions: Vec<(Arc<Claim>, Adoption)>,
    /// How many claims have drifted only by security groups that `ignore` lists.
    pub(super) ignored: usize,
    /// How many more claims may be released in this pass.
    pub(super) room: usize,
    /// The step and the budget leave room for a bad node to be deleted.
    pub(super) may_clear: bool,
    /// Set while a pod of a released node is Pending with no node, or cannot be read. It says which pod.
    pub(super) unscheduled_pod: Option<String>,
    pub(super) waiting_for: String,
    pub(super) events: Vec<RolloutEvent>,
}

/// What one pass keeps in memory for the next. Losing it costs reads and time, and never releases a node.
#[derive(Debug, Default)]
pub struct Memory {
    /// When the stored target was last seen to be the pool's.
    pub(super) target_seen: Option<Timestamp>,
    /// The `resourceVersion` of the webhook configuration that last passed the dry run, and when.
    pub(super) proven: Option<(String, Timestamp)>,
    pub(super) observations: BTreeMap<Uid, NodeObservation>,
    /// When each failing workload was last looked for on old nodes.
    pub(super) workloads_read: BTreeMap<String, Timestamp>,
    pub(super) candidate_reads: BTreeMap<Uid, Candidate>,
    pub(super) healthy: Option<HealthyInterval>,
    /// Since when the step has been filled by nodes that run no pod.
    pub(super) idle_since: Option<Timestamp>,
}

impl PoolRollout {
    pub(super) fn new(
        name: &str,
        record: PoolRecord,
        policy: Option<Policy>,
        memory: Memory,
        view: &View,
        now: Timestamp,
    ) -> Self {
        // If the spec cannot be read, keep the stored `ignore`, or the target would seem to have changed.
        let policy = policy.unwrap_or_else(|| Policy { ignore: record.ignore.to_known(), ..Policy::default() });
        Self {
            name: name.to_owned(),
            record,
            memory,
            now,
            pool: view.pools.get(&Key::new(Kind::NodePool, name)).cloned(),
            target: target(name, view, &policy.ignore),
            policy,
            adoptions: Vec::new(),
            ignored: 0,
            claims: Vec::new(),
            probe: WebhookProbe::Untried,
            room: 0,
            may_clear: false,
            unscheduled_pod: None,
            waiting_for: String::new(),
            events: Vec::new(),
        }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn pool(&self) -> Option<&Arc<Pool>> {
        self.pool.as_ref()
    }

    /// Whether this pass may decide something. The pool and class are then read live, since the watch may lag.
    pub fn needs_live_read(&self) -> bool {
        self.record.run.is_some()
            || self.target.as_ref().is_ok_and(|target| *target != self.record.target)
            || self.drifted().next().is_some()
    }

    /// Takes the pool and its class from a view in which they have just been read.
    pub fn see(&mut self, live: Result<&View, String>) {
        match live {
            Ok(view) => {
                self.pool = view.pools.get(&Key::new(Kind::NodePool, &self.name)).cloned();
                self.target = target(&self.name, view, &self.policy.ignore);
            }
            Err(why) => self.target = Err(NoTarget::CannotRead(why)),
        }
    }

    pub fn has_target_of(&self, view: &View) -> bool {
        target(&self.name, view, &self.policy.ignore).is_ok_and(|target| target == self.record.target)
    }

    pub(super) fn add_event(&mut self, event_reason: EventReason, message: &str) {
        let rollout_event = event_reason.saying(format!("{}: {message}", self.name));
        self.events.push(RolloutEvent { pool: Some(self.name.clone()), ..rollout_event });
    }

    pub(super) fn index_of(&self, name: &str) -> Option<usize> {
        self.claims.binary_search_by(|claim| claim.meta.name().cmp(name)).ok()
    }

    pub(super) fn claim(&self, name: &str) -> Option<&Arc<Claim>> {
        self.claims.get(self.index_of(name)?)
    }

    pub(super) fn attempt(&self) -> Option<&Attempt> {
        self.record.run.as_ref().map(|run| &run.attempt)
    }

    pub(super) fn attempt_mut(&mut self) -> Option<&mut Attempt> {
        self.record.run.as_mut().map(|run| &mut run.attempt)
    }

    /// The attempt, if Karpenter has finished marking claims as drifted for it and the pool's target is known.
    pub(super) fn settled(&self) -> Option<&Attempt> {
        self.attempt().filter(|attempt| attempt.new_after.is_some() && self.target.is_ok())
    }

    pub(super) fn not_deleting(&self) -> impl Iterator<Item = &Arc<Claim>> {
        self.claims.iter().filter(|claim| !claim.meta.deleting)
    }

    pub(super) fn drifted(&self) -> impl Iterator<Item = &Arc<Claim>> {
        self.not_deleting().filter(|claim| claim.mark.is_some())
    }

    /// The nodes that count towards a step. A bad node does not, nor does one that a resume forgave and that never
    /// initialized.
    pub(super) fn new_nodes(&self) -> impl Iterator<Item = &Arc<Claim>> {
        self.not_deleting().filter(|claim| {
            self.attempt().is_some_and(|attempt| {
                let was_never_ready = !claim.initialized && attempt.forgiven.contains(claim.meta.name());
                attempt.finds_new(claim) && !attempt.finds_bad(claim) && !was_never_ready
            })
        })
    }
}

impl Attempt {
    /// A node that was launched well after the change counts as new even if it drifts at once. Otherwise each of its
    /// replacements would be released in turn, without end.
    pub(super) fn finds_new(&self, claim: &Claim) -> bool {
        let created = claim.meta.created;
        self.new_after.is_some_and(|time| created > time)
            && (claim.mark.is_none() || created > after(self.since, SETTLE))
    }

    pub(super) fn finds_bad(&self, claim: &Claim) -> bool {
        self.bad.iter().any(|bad| bad.claim == claim.meta.name())
    }
}

/// Karpenter has chosen the claim for disruption, and may have launched its replacement.
pub(super) fn has_begun(claim: &Claim) -> bool {
    claim.disruption.is_some()
}

/// The claim's `Drifted` condition is True, so Karpenter is free to replace it.
pub(super) fn is_not_held(claim: &Claim) -> bool {
    claim.mark.is_some() && !claim.held
}
