//! The steps that drifted nodes have before them, for `plan` and `explain`.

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
pub struct Ahead {
    pub name: String,
    /// As it is now.
    pub phase: Phase,
    /// `None` if the gate is shown to be in force.
    pub not_ready: Option<String>,
    /// `None` unless a person must approve first.
    pub approval: Option<ApprovalAhead>,
    /// The drifted nodes that differ only in what it ignores. They are in no step.
    pub ignored: usize,
    /// Those that have drifted nodes, in the order in which they go.
    pub pools: Vec<PoolAhead>,
}

#[derive(Debug, Serialize)]
pub struct ApprovalAhead {
    pub drifted: usize,
    pub above: usize,
}

#[derive(Debug, Serialize)]
pub struct PoolAhead {
    pub name: String,
    /// The plan changes the target of a pool that is under way, which lifts its halt and loses its progress.
    pub restarts: bool,
    /// Without those that are done, or would bring no further node.
    pub steps: Vec<StepAhead>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct StepAhead {
    /// From 1.
    pub step: usize,
    /// How many have been replaced at its end.
    pub nodes: usize,
    pub soak_seconds: u64,
}

/// What a report has found of one pool.
#[derive(Clone, Copy, Default)]
pub(in crate::report) struct Load {
    /// Less the ignored.
    pub drifted: usize,
    pub ignored: usize,
    pub has_new_target: bool,
}

impl Ahead {
    /// One for each NodeRollout that is `planned` or has a drifted pool in `loads`. Its other pools are judged by their claims' marks.
    pub(in crate::report) fn all(facts: &Facts, loads: &BTreeMap<&str, Load>, planned: &BTreeSet<&str>) -> Vec<Self> {
        let drifted = loads.iter().filter(|(_, load)| load.drifted + load.ignored > 0);
        let planned = facts.known_rollouts().iter().filter(|rollout| planned.contains(rollout.name()));
        let owners: BTreeMap<&str, &NodeRollout> = drifted
            .filter_map(|(pool, _)| facts.rollout_of(pool))
            .chain(planned)
            .map(|owner| (owner.name(), owner))
            .collect();
        let marked = facts.view.claims.values().filter(|claim| claim.mark.is_some() && !claim.meta.deleting);
        let marked = BTreeMap::from_iter(tally(marked.filter_map(|claim| Some(&*claim.pool.as_ref()?.name))));
        let load_of = |pool: &str| {
            let drifted = marked.get(pool).copied().unwrap_or_default();
            loads.get(pool).copied().unwrap_or(Load { drifted, ..Load::default() })
        };
        let ahead = |owner: &NodeRollout| {
            let is_own = |pool: &&str| facts.rollout_of(pool).is_some_and(|found| found.name() == owner.name());
            let pools: Vec<_> = owner.pools().into_iter().filter(is_own).map(|pool| (pool, load_of(pool))).collect();
            Self::of(owner, &pools)
        };
        owners.into_values().map(ahead).collect()
    }

    fn of(rollout: &NodeRollout, pools: &[(&str, Load)]) -> Self {
        let (status, policy) = (&rollout.status, policy_of(rollout));
        let mut ahead = Self {
            name: rollout.name().to_owned(),
            phase: status.phase,
            not_ready: policy.as_ref().err().map(ToString::to_string).or_else(|| unready(rollout)),
            approval: None,
            ignored: pools.iter().map(|(_, load)| load.ignored).sum(),
            pools: Vec::new(),
        };
        let Ok(policy) = policy else { return ahead };

        let mut drifted = 0_usize;
        for (name, load) in pools.iter().filter(|(_, load)| load.drifted > 0) {
            let begun = status.pools.iter().find(|pool| pool.name == *name && pool.step > 0);
            let (first, total) = match begun.filter(|_| !load.has_new_target) {
                Some(PoolStatus { step, counts, .. }) => (step - 1, counts.total.max(load.drifted)),
                None => (0, load.drifted),
            };
            drifted = drifted.saturating_add(total);
            let restarts = begun.is_some() && load.has_new_target;
            ahead.pools.push(PoolAhead { name: (*name).to_owned(), restarts, steps: steps(&policy, first, total) });
        }
        let is_past_approval = matches!(status.phase, Phase::Progressing | Phase::Halted)
            || rollout.metadata.annotations.approve.as_ref() == Some(&status.target);
        let is_approved = is_past_approval && !pools.iter().any(|(_, load)| load.has_new_target);
        let rule = policy.approval.filter(|rule| drifted > rule.above && !is_approved);
        ahead.approval = rule.map(|rule| ApprovalAhead { drifted, above: rule.above });
        ahead
    }
}

fn steps(policy: &Policy, first: usize, total: usize) -> Vec<StepAhead> {
    let step = |index: usize| StepAhead {
        step: index + 1,
        nodes: policy.goal(index, total).map_or(total, |goal| goal.min(total)),
        soak_seconds: policy.soak(index).as_secs(),
    };
    let mut steps: Vec<_> = (first..=policy.steps.len()).map(step).collect();
    steps.dedup_by_key(|step| step.nodes);
    steps
}
