//! One pool during one pass, and which of its claims are what.

use std::{collections::BTreeMap, sync::Arc};

use jiff::Timestamp;

use super::{
    Adoption, EventReason, NoTarget, Notice, WebhookProbe, attempt::SETTLE, choice::Candidate, health::Look,
    steps::HealthyInterval, target,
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
    pub(super) proof: WebhookProbe,
    pub(super) adoptions: Vec<(Arc<Claim>, Adoption)>,
    /// How many are marked for ignored groups alone.
    pub(super) ignored: usize,
    /// How many more may be released in this pass.
    pub(super) room: usize,
    /// The step and the budget leave room for a bad node to be deleted.
    pub(super) may_clear: bool,
    /// What shows that a released node's pod has found no other.
    pub(super) homeless: Option<String>,
    pub(super) waiting_for: String,
    pub(super) notices: Vec<Notice>,
}

/// What one pass leaves for the next. Losing it costs reads and time, and never releases a node.
#[derive(Debug, Default)]
pub struct Memory {
    /// When the stored target was last seen to be the pool's.
    pub(super) target_seen: Option<Timestamp>,
    /// The version of the webhook configuration that was shown to hold a mark, and when.
    pub(super) proven: Option<(String, Timestamp)>,
    pub(super) looks: BTreeMap<Uid, Look>,
    /// When each failing workload was last looked for on old nodes.
    pub(super) inquiries: BTreeMap<String, Timestamp>,
    pub(super) prospects: BTreeMap<Uid, Candidate>,
    pub(super) well: Option<HealthyInterval>,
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
        // With no policy to go by, the target must keep its meaning.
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
            proof: WebhookProbe::Untried,
            room: 0,
            may_clear: false,
            homeless: None,
            waiting_for: String::new(),
            notices: Vec::new(),
        }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn pool(&self) -> Option<&Arc<Pool>> {
        self.pool.as_ref()
    }

    /// Whether anything is to be decided, for which a watch that may lag is not good enough.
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

    pub(super) fn tell(&mut self, occasion: EventReason, message: &str) {
        let notice = occasion.saying(format!("{}: {message}", self.name));
        self.notices.push(Notice { pool: Some(self.name.clone()), ..notice });
    }

    pub(super) fn place_of(&self, name: &str) -> Option<usize> {
        self.claims.binary_search_by(|claim| claim.meta.name().cmp(name)).ok()
    }

    pub(super) fn claim(&self, name: &str) -> Option<&Arc<Claim>> {
        self.claims.get(self.place_of(name)?)
    }

    pub(super) fn attempt(&self) -> Option<&Attempt> {
        self.record.run.as_ref().map(|run| &run.attempt)
    }

    pub(super) fn attempt_mut(&mut self) -> Option<&mut Attempt> {
        self.record.run.as_mut().map(|run| &mut run.attempt)
    }

    /// The attempt, once the marks have caught up with its target and while that is known to be the pool's.
    pub(super) fn settled(&self) -> Option<&Attempt> {
        self.attempt().filter(|attempt| attempt.new_after.is_some() && self.target.is_ok())
    }

    pub(super) fn staying(&self) -> impl Iterator<Item = &Arc<Claim>> {
        self.claims.iter().filter(|claim| !claim.meta.deleting)
    }

    pub(super) fn drifted(&self) -> impl Iterator<Item = &Arc<Claim>> {
        self.staying().filter(|claim| claim.mark.is_some())
    }

    /// The nodes that count towards a step. One that is bad, or was forgiven and never came up, has proved nothing.
    pub(super) fn new_nodes(&self) -> impl Iterator<Item = &Arc<Claim>> {
        self.staying().filter(|claim| {
            self.attempt().is_some_and(|attempt| {
                let was_never_ready = !claim.initialized && attempt.forgiven.contains(claim.meta.name());
                attempt.finds_new(claim) && !attempt.finds_bad(claim) && !was_never_ready
            })
        })
    }
}

impl Attempt {
    /// A late node counts even if it drifts at once, or its replacements would be released without end.
    pub(super) fn finds_new(&self, claim: &Claim) -> bool {
        let created = claim.meta.created;
        self.new_after.is_some_and(|time| created > time)
            && (claim.mark.is_none() || created > after(self.since, SETTLE))
    }

    pub(super) fn finds_bad(&self, claim: &Claim) -> bool {
        self.bad.iter().any(|bad| bad.claim == claim.meta.name())
    }
}

/// Karpenter has chosen it, and may have launched its replacement.
pub(super) fn has_begun(claim: &Claim) -> bool {
    claim.disruption.is_some()
}

/// Its mark is True, so Karpenter is free to replace it.
pub(super) fn is_loose(claim: &Claim) -> bool {
    claim.mark.is_some() && !claim.held
}
