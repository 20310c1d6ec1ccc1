//! Which pools are gated, and what is left once every rollout is over.

use jiff::Timestamp;
use nodeward_core::api::{Phase, RolloutStatus, WebhookScope};

use super::{Context, PoolState, RolloutInvariants, nodes::Drift};
use crate::{
    fleet::{Node, Pod},
    karpenter::reason_to_replace,
    scenario::karpenter::{Workload, WorkloadKind},
    world::WorldState,
};

impl RolloutInvariants {
    /// Only pools that a NodeRollout names are gated. One that is halted, paused or unapproved keeps its entry.
    pub fn check_entries(&mut self, state: &WorldState, entries: &WebhookScope, now: Timestamp) -> Vec<String> {
        self.sample(state, now);
        let unnamed = entries.pools.iter().chain(&entries.crowded_pools).filter(|pool| !self.pools.contains_key(*pool));
        let mut findings: Vec<String> = unnamed.map(|pool| format!("{pool} is in no rollout, and was gated")).collect();
        for name in state.rollouts.webhooks.pools().filter(|pool| !entries.pools.contains(*pool)) {
            let Some(pool) = self.pools.get(name).filter(|_| !self.manager.only_observes) else { continue };
            let why =
                pool.spec.as_ref().map(|_| "is in a NodeRollout").or_else(|| pool.stop(name, self.context(state, now)));
            findings.extend(why.map(|why| format!("{name} {why}, and lost its gate")));
        }
        let freed =
            |name: &String| !entries.pools.contains(name) && state.rollouts.webhooks.pools().any(|it| it == name);
        self.pools.iter_mut().filter(|(name, _)| freed(name)).for_each(|(_, pool)| pool.forget());
        findings
    }

    /// What is left of a rollout: drifted nodes, holds, releases, and NodeRollouts that are not idle.
    pub fn unrolled(state: &WorldState) -> Vec<String> {
        let mut findings = Vec::new();
        if state.rollouts.by_name.values().any(|rollout| waits_for_broken_workload(state, &rollout.status)) {
            return findings;
        }
        for claim in state.fleet.nodes.iter().filter_map(|node| state.claim(&node.key)) {
            let leftover = (claim.held || claim.release.is_some()).then_some("a hold or a release");
            let what = leftover.or_else(|| reason_to_replace(state, claim));
            findings.extend(what.map(|what| format!("{} is still there with {what}", claim.meta.key)));
        }
        findings.extend(Self::leftovers(state));
        let busy = state.rollouts.by_name.values().filter(|rollout| rollout.status.phase != Phase::Idle);
        findings.extend(busy.map(|rollout| {
            format!("{} is still {}: {}", rollout.name(), rollout.status.phase.name(), rollout.status.waiting_for)
        }));
        findings
    }

    /// Whether nothing is left to roll, and the manager has had the time to say otherwise.
    pub fn has_rolled(&self, state: &WorldState, now: Timestamp) -> bool {
        let is_seen = |pool: &PoolState| pool.period().is_none_or(|it| self.manager.must_have_seen(it.began, now));
        self.manager.is_undisturbed(now)
            && !state.fleet.is_karpenter_down
            && self.evidence.karpenter_down.is_none_or(|down| self.manager.must_have_seen(down, now))
            && self.pools.values().all(is_seen)
            && state.rollouts.by_name.values().all(|rollout| rollout.status.phase == Phase::Idle)
            && Self::unrolled(state).is_empty()
    }
}

/// A workload that has never run well cannot be told from the change's victim. The rollout stalls until it is fixed.
fn waits_for_broken_workload(state: &WorldState, status: &RolloutStatus) -> bool {
    // For a moment after each restart, a pod is only said to be unready.
    let is_doubted = |spec: &Workload| {
        let says = |text| status.waiting_for.contains(text);
        says("may be its own") || says("fails on old nodes too") || spec.restarts_every.is_some()
    };
    let is_awaited = |pod: &Pod| {
        pod.spec().is_broken() && is_doubted(pod.spec()) && status.waiting_for.contains(&format!("/{} on", pod.name()))
    };
    // The pods of a Job are gone between its runs.
    let is_awaited_job = |(name, spec): (&str, &Workload)| {
        spec.kind() == WorkloadKind::Job
            && spec.is_broken()
            && is_doubted(spec)
            && status.waiting_for.contains(&format!("/{name}-"))
    };
    status.stalled().is_some()
        && (state.fleet.bound_pods().any(|(_, pod)| is_awaited(pod)) || state.fleet.deployed().any(is_awaited_job))
}

impl PoolState {
    /// Why the pool must stay held although no NodeRollout names it.
    fn stop(&self, name: &str, cx: Context<'_>) -> Option<&'static str> {
        let period = self.period().filter(|period| cx.manager.pass_began >= period.seen_by)?;
        // A pool that was empty when it left had nothing to approve.
        let is_held = |node: &&Node| cx.evidence.drift(node) == Drift::Sure && Some(node.created) <= self.last_named;
        let drifted = cx.state.fleet.nodes_of(name).find(is_held);
        let is_ahead = drifted.is_some_and(|node| !period.may_go_back(node));
        if self.halted_since().is_some() {
            Some("is halted")
        } else if self.paused.is_some_and(|since| since >= period.began || is_ahead) {
            Some("is paused")
        } else {
            (period.awaits_approval && !period.is_approved && is_ahead).then_some("awaits approval")
        }
    }
}
