//! The rollout steps that drifted nodes have yet to go through, for `plan` and `explain`.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::unready;
use crate::{
    api::{NodeRollout, Phase, Policy, PoolStatus},
    report::{Facts, tally},
    rollout::policy_of,
};

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RemainingSteps {
    pub name: String,
    /// The current phase, whatever the plan would make of it.
    pub phase: Phase,
    /// Why its `Ready` condition is not True, if it is not.
    pub not_ready: Option<String>,
    /// `None` unless a person must approve first.
    pub approval: Option<PendingApproval>,
    /// The drifted nodes that differ only in what it ignores. They are in no step.
    pub ignored: usize,
    /// The pools that have drifted nodes, in the order in which they roll.
    pub pools: Vec<PoolSteps>,
}

#[derive(Debug, Serialize)]
pub struct PendingApproval {
    pub drifted: usize,
    pub above: usize,
}

#[derive(Debug, Serialize)]
pub struct PoolSteps {
    pub name: String,
    /// The plan changes the target of a pool that is under way, which lifts its halt and loses its progress.
    pub restarts: bool,
    /// Without the steps that are done, or that would release no further node.
    pub steps: Vec<RemainingStep>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RemainingStep {
    /// From 1.
    pub step: usize,
    /// How many have been replaced at its end.
    pub nodes: usize,
    pub soak_seconds: u64,
}

/// What a report has found of one pool.
#[derive(Clone, Copy, Default)]
pub(in crate::report) struct PoolDrift {
    /// Without the ignored nodes.
    pub drifted: usize,
    pub ignored: usize,
    pub has_new_target: bool,
}

impl RemainingSteps {
    /// One for each NodeRollout that is `planned` or has a drifted pool in `drift_by_pool`. Its other pools are judged
    /// by their claims' `Drifted` conditions.
    pub(in crate::report) fn all(
        facts: &Facts,
        drift_by_pool: &BTreeMap<&str, PoolDrift>,
        planned: &BTreeSet<&str>,
    ) -> Vec<Self> {
        let drifted = drift_by_pool.iter().filter(|(_, drift)| drift.drifted + drift.ignored > 0);
        let planned = facts.known_rollouts().iter().filter(|rollout| planned.contains(rollout.name()));
        let owners: BTreeMap<&str, &NodeRollout> = drifted
            .filter_map(|(pool, _)| facts.rollout_of(pool))
            .chain(planned)
            .map(|owner| (owner.name(), owner))
            .collect();
        let marked = facts.view.claims.values().filter(|claim| claim.mark.is_some() && !claim.meta.deleting);
        let marked = BTreeMap::from_iter(tally(marked.filter_map(|claim| Some(&*claim.pool.as_ref()?.name))));
        let drift_of = |pool: &str| {
            let drifted = marked.get(pool).copied().unwrap_or_default();
            drift_by_pool.get(pool).copied().unwrap_or(PoolDrift { drifted, ..PoolDrift::default() })
        };
        let remaining = |owner: &NodeRollout| {
            let is_own = |pool: &&str| facts.rollout_of(pool).is_some_and(|found| found.name() == owner.name());
            let pools: Vec<_> = owner.pools().into_iter().filter(is_own).map(|pool| (pool, drift_of(pool))).collect();
            Self::of(owner, &pools)
        };
        owners.into_values().map(remaining).collect()
    }

    fn of(rollout: &NodeRollout, pools: &[(&str, PoolDrift)]) -> Self {
        let (status, policy) = (&rollout.status, policy_of(rollout));
        let mut remaining = Self {
            name: rollout.name().to_owned(),
            phase: status.phase,
            not_ready: policy.as_ref().err().map(ToString::to_string).or_else(|| unready(rollout)),
            approval: None,
            ignored: pools.iter().map(|(_, drift)| drift.ignored).sum(),
            pools: Vec::new(),
        };
        let Ok(policy) = policy else { return remaining };

        let mut drifted = 0_usize;
        for (name, drift) in pools.iter().filter(|(_, drift)| drift.drifted > 0) {
            let begun = status.pools.iter().find(|pool| pool.name == *name && pool.step > 0);
            let (first, total) = match begun.filter(|_| !drift.has_new_target) {
                Some(PoolStatus { step, counts, .. }) => (step - 1, counts.total.max(drift.drifted)),
                None => (0, drift.drifted),
            };
            let is_going_back = begun.is_some_and(|pool| pool.going_back) && !drift.has_new_target;
            let policy = if is_going_back { &Policy::going_back() } else { &policy };
            drifted = drifted.saturating_add(if is_going_back { 0 } else { total });
            let restarts = begun.is_some() && drift.has_new_target;
            remaining.pools.push(PoolSteps { name: (*name).to_owned(), restarts, steps: steps(policy, first, total) });
        }
        let is_past_approval = matches!(status.phase, Phase::Progressing | Phase::Halted)
            || rollout.metadata.annotations.approve.as_ref() == Some(&status.target);
        let is_approved = is_past_approval && !pools.iter().any(|(_, drift)| drift.has_new_target);
        let rule = policy.approval.filter(|rule| drifted > rule.above && !is_approved);
        remaining.approval = rule.map(|rule| PendingApproval { drifted, above: rule.above });
        remaining
    }
}

fn steps(policy: &Policy, first: usize, total: usize) -> Vec<RemainingStep> {
    let step = |index: usize| RemainingStep {
        step: index + 1,
        nodes: policy.goal(index, total).map_or(total, |goal| goal.min(total)),
        soak_seconds: policy.soak(index).as_secs(),
    };
    let mut steps: Vec<_> = (first..=policy.steps.len()).map(step).collect();
    steps.dedup_by_key(|step| step.nodes);
    steps
}
