//! What a NodeRollout shows of its progress.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde_json::Map;

use super::{Group, NoTarget, PoolRollout, WebhookProbe, events::nodes};
use crate::{
    api::{Counts, Halt, NodeRollout, Phase, PoolStatus, ReleaseState, RolloutStatus, SpecError},
    model::{Condition, Key, READY, Truth, listed},
    time::whole_seconds,
};

/// Why a NodeRollout does not protect its pools, or may not. Users see the name of a variant as the reason of `Ready`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error, strum::IntoStaticStr)]
pub enum Unready {
    #[error("rollout.mode is observe, so nothing is held")]
    Observing,
    #[error(
        "`rollout release-all` has run. To hold drift again, take the annotation nodeward.io/released-all off the webhook configuration"
    )]
    ReleasedAll,
    #[error("the webhook configuration does not exist, so nothing is held")]
    WebhookMissing,
    #[error("{0}")]
    CannotRead(String),
    #[error("its pools stay held, since the ledger cannot be read: {0}")]
    LedgerUnreadable(String),
    #[error("its pools stay held, since the ledger cannot be saved: {0}")]
    LedgerNotSaved(String),
    #[error("its pools stay held: {0}")]
    InvalidSpec(SpecError),
    #[error("its pools stay held: this version of nodeward does not know {0}; upgrade nodeward or remove the field")]
    UnknownField(String),
    #[error("the pool {pool} is in the older NodeRollout {owner}")]
    PoolTaken { pool: String, owner: String },
    #[error(transparent)]
    Pool(NoTarget),
    #[error("drift in {pool} is not shown to be held: {why}")]
    GateNotInForce { pool: String, why: String },
    #[error("no gated pool has a claim to try the gate on")]
    GateUntried,
    /// Only a plan says this.
    #[error("apply it first and wait until it is Ready, since it holds nothing before")]
    NotApplied,
    #[error("{0} does not exist")]
    ClassMissing(Key),
    #[error("{0} cannot be read, is not of the v1 API, or has a status from Karpenter v1.0")]
    ClassUnusable(Key),
    #[error("the class {class} is in the older NodeRollout {owner}")]
    ClassTaken { class: String, owner: String },
    #[error("the images of {class} are not shown to be held: {why}")]
    HoldNotInForce { class: String, why: String },
    #[error("the hold on the images of {0} has yet to be tried")]
    HoldUntried(String),
    #[error("the images of {class} cannot be resolved: {why}")]
    ImagesUnreadable { class: String, why: String },
}

impl Unready {
    pub(crate) fn reason(&self) -> &'static str {
        match self {
            Self::Pool(NoTarget::CannotRead(_)) => "CannotRead",
            Self::Pool(NoTarget::PoolMissing(_)) => "PoolMissing",
            Self::Pool(_) => "PoolUnusable",
            other => other.into(),
        }
    }
}

/// The status as it stands, for a pass that could not bring it up to date.
pub fn troubled(rollout: &NodeRollout, why: &Unready, now: Timestamp) -> RolloutStatus {
    RolloutStatus { conditions: vec![ready(rollout, Some(why), now)], ..rollout.status.clone() }
}

fn ready(rollout: &NodeRollout, unready: Option<&Unready>, now: Timestamp) -> Condition {
    let status = if unready.is_some() { Truth::False } else { Truth::True };
    let unchanged = rollout.status.ready().filter(|shown| shown.status == status);
    Condition {
        name: READY.to_owned(),
        status,
        reason: unready.map_or("GateInForce", Unready::reason).to_owned(),
        message: unready.map(ToString::to_string).unwrap_or_default(),
        last_transition_time: unchanged.map_or(whole_seconds(now), |shown| shown.last_transition_time),
        observed_generation: Some(rollout.metadata.generation),
        other: Map::new(),
    }
}

impl PoolRollout {
    /// The reasons of the `Drifted` conditions, each with its count.
    pub(super) fn cause(&self) -> String {
        let mut counts = BTreeMap::<&str, usize>::new();
        for mark in self.drifted().filter_map(|claim| claim.mark.as_ref()) {
            *counts.entry(&mark.reason).or_default() += 1;
        }
        counts.iter().map(|(reason, count)| format!("{reason} ({count})")).collect::<Vec<_>>().join(", ")
    }

    pub fn is_proven(&self) -> bool {
        self.probe == WebhookProbe::Shown
    }

    fn status(&self) -> PoolStatus {
        let is_open = |name| self.record.releases.get(name).is_some_and(|release| release.state == ReleaseState::Open);
        let held = || self.drifted().filter(|claim| claim.held && !is_open(claim.meta.name()));
        let (drifted, held_count) = (self.drifted().count(), held().count());
        PoolStatus {
            name: self.name.clone(),
            target: self.record.target.clone(),
            step: self.attempt().map_or(0, |attempt| attempt.step + 1),
            counts: Counts {
                total: self.attempt().map_or(0, |attempt| attempt.total).max(drifted),
                drifted,
                held: held_count,
                released: drifted - held_count,
                new: self.new_nodes().count(),
                ignored: self.ignored,
            },
            held_since: held().filter_map(|claim| claim.mark.as_ref()?.since).min(),
        }
    }
}

impl Group {
    /// `is_gate_shown` is whether the dry run has passed for any pool at all. That stands in for a pool with no claim.
    pub fn unready(&self, is_gate_shown: bool) -> Option<Unready> {
        let of_pool = |pool: &PoolRollout| match (&pool.probe, &pool.target) {
            (WebhookProbe::Failed(why), _) => {
                Some(Unready::GateNotInForce { pool: pool.name.clone(), why: why.clone() })
            }
            (_, Ok(_) | Err(NoTarget::Unresolved(_) | NoTarget::ImagesDiffer(_))) => None,
            (_, Err(why)) => Some(Unready::Pool(why.clone())),
        };
        let taken = self.taken.first().cloned().map(|(pool, owner)| Unready::PoolTaken { pool, owner });
        let invalid = self.policy.as_ref().err().cloned().map(|error| match error {
            SpecError::UnknownField { path, .. } => Unready::UnknownField(path),
            SpecError::Invalid { .. } => Unready::InvalidSpec(error),
        });
        let of_pools = || self.pools.iter().find_map(of_pool);
        invalid.or(taken).or_else(of_pools).or((!is_gate_shown).then_some(Unready::GateUntried))
    }

    pub fn status(&self, unready: Option<&Unready>, now: Timestamp) -> RolloutStatus {
        let statuses: Vec<PoolStatus> = self.pools.iter().map(PoolRollout::status).collect();
        let sum = |count: fn(&Counts) -> usize| statuses.iter().map(|pool| count(&pool.counts)).sum();
        let counts = Counts {
            total: sum(|it| it.total),
            drifted: sum(|it| it.drifted),
            held: sum(|it| it.held),
            released: sum(|it| it.released),
            new: sum(|it| it.new),
            ignored: sum(|it| it.ignored),
        };
        let pool = self.halted().or_else(|| self.pools.get(self.turn()?));
        let halts = || self.pools.iter().filter_map(|pool| pool.record.halt());
        let cause = match halts().next().and_then(|halt| halt.nodes.first()) {
            Some(bad) => bad.to_string(),
            None => pool
                .or(self.pools.iter().find(|pool| pool.drifted().next().is_some()))
                .map(PoolRollout::cause)
                .unwrap_or_default(),
        };
        let is_holding = !matches!(unready, Some(Unready::Observing | Unready::ReleasedAll));
        RolloutStatus {
            observed_generation: self.rollout.metadata.generation,
            phase: self.phase(),
            target: self.target_token(),
            stop: self.stop_token().unwrap_or_default(),
            pool: pool.map(|pool| pool.name.clone()).unwrap_or_default(),
            step: pool.and_then(PoolRollout::attempt).map_or(0, |attempt| attempt.step + 1),
            steps: self.policy.as_ref().map_or(0, |policy| policy.steps.len() + 1),
            counts,
            progress: if counts.total > 0 {
                format!("{}/{}", counts.total - counts.drifted, counts.total)
            } else {
                String::new()
            },
            soak_ends: pool.and_then(PoolRollout::soak_ends).map(whole_seconds),
            cause,
            waiting_for: if is_holding { self.waiting_for(pool) } else { would_hold(counts.drifted) },
            waiting_reason: None,
            bad_nodes: halts().flat_map(Halt::bad_nodes).collect(),
            blocked: self.pools.iter().flat_map(PoolRollout::blocked).collect(),
            pools: statuses,
            images: Vec::new(),
            conditions: vec![ready(&self.rollout, unready, now)],
        }
    }

    fn waiting_for(&self, pool: Option<&PoolRollout>) -> String {
        let name = self.rollout.name();
        match (self.phase(), pool) {
            (Phase::Halted, _) => format!("a fix, a revert, or `nodeward rollout resume {name}`"),
            (Phase::Paused, _) => format!("`nodeward rollout resume {name}`"),
            (Phase::AwaitingApproval, _) => format!("`nodeward rollout approve {name}`"),
            (_, None) => String::new(),
            (_, Some(PoolRollout { target: Err(why), .. })) => format!("a target: {why}"),
            (_, Some(pool)) if pool.blocked().next().is_some() => {
                format!("blocked nodes: {}", listed(pool.blocked().map(|blocked| blocked.claim)))
            }
            (_, Some(pool)) if !pool.waiting_for.is_empty() => pool.waiting_for.clone(),
            _ if self.pools.iter().any(|pool| pool.record.run.is_some() && pool.settled().is_none()) => {
                "Karpenter to mark the drifted nodes".to_owned()
            }
            _ => "the next step".to_owned(),
        }
    }
}

fn would_hold(drifted: usize) -> String {
    if drifted == 0 { String::new() } else { format!("nothing, but it would hold {}", nodes(drifted)) }
}
