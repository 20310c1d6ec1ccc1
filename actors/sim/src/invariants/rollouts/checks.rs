//! The invariants of each release, each replacement, each change to the webhook's entries, and a rollout's end.

use std::time::Duration;

use jiff::Timestamp;
use nodeward_core::{
    api::{Phase, RELEASE_ANNOTATION, WebhookScope},
    model::{Claim, Key},
    time::{between, spoken},
};
use serde_json::Value;

use super::{
    PoolState, RolloutInvariants,
    ignored_fields::check_adoption,
    target_period::{TargetPeriod, is_drifted},
};
use crate::{
    fleet::{Node, Stage},
    karpenter::reason_to_replace,
    world::WorldState,
};

/// Without faults or lag, the manager has had two passes in this time, and Karpenter has seen their writes.
const REACTION_TIME: Duration = Duration::from_secs(15);
const MAX_WAITING: usize = 10;
/// Longer than any watch lags in a random scenario.
const LONG_AGO: Duration = Duration::from_mins(3);

impl RolloutInvariants {
    /// A claim is released only in a gated pool and only when that is due. It keeps its release while it is replaced.
    pub fn check_patch(&mut self, state: &WorldState, key: &Key, new: &Value, now: Timestamp) -> Vec<String> {
        let Some(claim) = state.claim(key) else { return Vec::new() };
        let release = new["metadata"]["annotations"][RELEASE_ANNOTATION].as_str();
        if release == claim.release.as_deref() {
            let ignored = self.state_of(state, key).map(|(_, tracked)| &tracked.ignore.fields[..]);
            return Vec::from_iter(check_adoption(state, key, new, ignored.unwrap_or_default()));
        }
        let waits_for = self.unfinished_before(state, claim, now);
        let (pass_began, undisturbed_for) = (self.pass_began, self.undisturbed_for(now));
        let is_chart_managed = state.rollouts.webhooks.configuration.as_ref().is_some_and(|gate| gate.fixed);
        let Some((pool, tracked)) = self.state_of(state, key) else {
            return Vec::from_iter(
                (!is_chart_managed).then(|| format!("{key} is in no rollout, and its release was changed")),
            );
        };
        let problem = match release {
            None if claim.disruption.is_some() && state.rollouts.webhooks.pools().any(|name| *name == pool) => {
                Some("lost its release while it was being replaced".to_owned())
            }
            None => None,
            // These releases start no replacement: one is under way, or the pool is gated only by the chart.
            Some(_) if claim.disruption.is_some() || (is_chart_managed && tracked.pool_spec.is_none()) => None,
            Some(target) => {
                tracked.follow(state, &pool, undisturbed_for, now);
                let objection = tracked.check_release(state, &pool, key, target, pass_began, now).err().or(waits_for);
                objection.map(|why| format!("was released {why}"))
            }
        };
        Vec::from_iter(problem.map(|problem| format!("{key} {problem}")))
    }

    fn unfinished_before(&self, state: &WorldState, claim: &Claim, now: Timestamp) -> Option<String> {
        let pool_spec = self.pools.get(&*claim.pool.as_ref()?.name)?.pool_spec.as_ref()?;
        let is_overdue = |key| {
            state
                .claim(key)
                .and_then(|claim| claim.mark.as_ref()?.since)
                .is_some_and(|since| between(since, now) > LONG_AGO)
        };
        let earlier = pool_spec
            .after
            .iter()
            .find(|pool| state.fleet.nodes_of(pool).any(|node| is_drifted(state, node) && is_overdue(&node.key)));
        earlier.map(|pool| format!("before {pool} was done"))
    }

    /// Once the manager has had time to react, Karpenter chooses only nodes that may be replaced.
    pub fn check_choice(&mut self, state: &WorldState, old: &Key, now: Timestamp) -> Vec<String> {
        let undisturbed_for = self.undisturbed_for(now);
        let Some((pool, tracked)) = self.state_of(state, old).filter(|(_, tracked)| tracked.pool_spec.is_some()) else {
            return Vec::new();
        };
        let Some(period) = tracked.periods.last() else { return Vec::new() };
        let release = state.claim(old).and_then(|claim| claim.release.as_deref());
        let reasons_to_hold = [
            (tracked.gated_since.filter(|_| release.is_none()), "with no release"),
            (
                Some(period.began)
                    .filter(|_| release.is_some() && period.target.is_some() && release != period.target.as_deref()),
                "for another target",
            ),
            (
                period
                    .target
                    .as_ref()
                    .and_then(|target| tracked.halts.get(target))
                    .map(|since| period.began.max(*since)),
                "after a halt",
            ),
            (tracked.must_halt_since(state, &pool, now), "although a new node is bad"),
            (tracked.paused, "during a pause"),
        ];
        // Its release could not be taken back while an earlier try was under way.
        let idle = tracked.busy.get(&*old.name).map_or(Duration::MAX, |at| between(*at, now));
        let ignored = reasons_to_hold.into_iter().filter(|(since, _)| {
            since.is_some_and(|since| between(since, now).min(undisturbed_for).min(idle) > REACTION_TIME)
        });
        ignored.map(|(_, why)| format!("Karpenter chose {old} {why}")).collect()
    }

    /// Drift brings no more new nodes than the step allows.
    pub fn check_replacement(&mut self, state: &WorldState, old: &Key, new: &Key, now: Timestamp) -> Vec<String> {
        let is_disturbed = self.undisturbed_for(now) <= REACTION_TIME;
        let Some((_, tracked)) = self.state_of(state, old) else { return Vec::new() };
        let index = tracked.releases.get(&*old.name).copied().filter(|index| tracked.periods[*index].ended.is_none());
        let Some((index, pool_spec)) = index.zip(tracked.pool_spec.as_ref()) else { return Vec::new() };
        // Karpenter tries a node again if nobody is there to take its release back.
        let is_retry =
            is_disturbed && tracked.periods[index].replacements.iter().any(|(_, earlier)| *earlier == *old.name);
        tracked.periods[index].replacements.push((new.name.to_string(), old.name.to_string()));
        let period = &tracked.periods[index];
        let (count, allowed) = (tracked.spent(period, state, now).len(), period.allowance(&pool_spec.policy));
        let excess = allowed.filter(|allowed| count > *allowed && !is_retry);
        Vec::from_iter(
            excess.map(|allowed| format!("{new} is new node {count}, and step {} allows {allowed}", period.step + 1)),
        )
    }

    /// Only pools that a NodeRollout names are gated, and a pool that must stay held keeps its entry.
    pub fn check_entries(&mut self, state: &WorldState, entries: &WebhookScope, now: Timestamp) -> Vec<String> {
        let unnamed = entries.pools.iter().chain(&entries.crowded_pools).filter(|pool| !self.pools.contains_key(*pool));
        let mut findings: Vec<String> = unnamed.map(|pool| format!("{pool} is in no rollout, and was gated")).collect();
        for pool in state.rollouts.webhooks.pools().filter(|pool| !entries.pools.contains(*pool)) {
            let Some(tracked) = self.pools.get_mut(pool) else { continue };
            tracked.follow(state, pool, Duration::ZERO, now);
            let period = tracked.periods.last().filter(|period| between(period.began, now) > LONG_AGO);
            let is_stopped = period.is_some_and(|period| {
                let halt = period.target.as_ref().and_then(|target| tracked.halts.get(target));
                halt.or(tracked.paused.as_ref()).is_some_and(|since| *since >= period.began)
            });
            let is_orphan = is_stopped && !state.rollouts.by_name.contains_key(&tracked.rollout);
            if (tracked.pool_spec.is_some() || is_orphan) && !self.only_observes {
                findings.push(format!("{pool} must stay held, and lost its gate"));
            }
            tracked.forget();
        }
        findings
    }

    /// Only a defective claim may be deleted: one of an earlier target, or one that `badNodes` tolerates.
    pub fn may_delete(&self, state: &WorldState, key: &Key) -> bool {
        let is_defective = |node: &&crate::fleet::Node| node.behavior.defect.is_some();
        let Some(node) = state.fleet.node(&key.name).filter(is_defective) else { return false };
        self.pools.get(&*node.pool().name).is_some_and(|tracked| {
            tracked.tolerance() > 0 || tracked.periods.last().is_some_and(|period| node.created < period.began)
        })
    }

    /// The rollout of a good change ends, and leaves no claim held or released.
    pub fn unrolled(state: &WorldState) -> Vec<String> {
        let mut findings = Vec::new();
        for claim in state.fleet.nodes.iter().filter_map(|node| state.claim(&node.key)) {
            let leftover = (claim.held || claim.release.is_some()).then_some("a hold or a release");
            findings.extend(
                reason_to_replace(state, claim)
                    .or(leftover)
                    .map(|what| format!("{} is still there with {what}", claim.meta.key)),
            );
        }
        let busy = state.rollouts.by_name.values().filter(|rollout| rollout.status.phase != Phase::Idle);
        findings.extend(busy.map(|rollout| {
            format!("{} is still {}: {}", rollout.name(), rollout.status.phase.name(), rollout.status.waiting_for)
        }));
        findings
    }
}

impl PoolState {
    /// The old nodes whose replacement counts against the step. A deleted one does not, nor do the bad ones that
    /// `badNodes` tolerates, nor one that never came up and is forgiven.
    fn spent<'a>(&self, period: &'a TargetPeriod, state: &WorldState, now: Timestamp) -> Vec<&'a str> {
        let mut tolerated = 0..self.tolerance();
        let counts = |(new, _): &&(String, String)| match state.fleet.node(new).filter(|node| node.draining.is_none()) {
            None => false,
            Some(node) if self.forgiven.contains(new) && node.stage < Stage::Initialized => false,
            Some(node) if node.shows_its_defect(now) || node.pods.iter().any(|pod| pod.spec().crash_loops) => {
                tolerated.next().is_none()
            }
            Some(_) => true,
        };
        period.replacements.iter().filter(counts).map(|(_, old)| old.as_str()).collect()
    }

    /// The error completes "the claim was released ..." with what made that wrong.
    fn check_release(
        &mut self,
        state: &WorldState,
        pool: &str,
        claim: &Key,
        target: &str,
        pass_began: Timestamp,
        now: Timestamp,
    ) -> Result<(), String> {
        let is_meant = |period: &TargetPeriod| {
            period.target.as_deref() == Some(target) && period.ended.is_none_or(|ended| ended >= pass_began)
        };
        let index = self.periods.iter().rposition(is_meant).ok_or("for a target that its pool no longer had")?;
        self.releases.insert(claim.name.to_string(), index);
        self.periods[index].released.insert(claim.name.to_string());

        let (period, pool_spec) = (&self.periods[index], self.pool_spec.as_ref().ok_or("with no NodeRollout")?);
        let has_release = |key| state.claim(key).is_some_and(|claim| claim.release.is_some());
        let waiting = state
            .fleet
            .nodes_of(pool)
            .filter(|node| node.key == *claim || (has_release(&node.key) && !node.is_leaving()));
        let waiting: Vec<&str> = waiting.map(Node::name).collect();
        let spent = self.spent(period, state, now);
        let unspent = waiting.iter().filter(|name| self.releases.get(**name) == Some(&index) && !spent.contains(name));
        let expected = spent.len() + unspent.count();
        let visible = state.fleet.nodes_of(pool).filter(|node| self.watch_lag.must_show(node, pass_began));
        let needs_approval =
            pool_spec.policy.approval.is_some_and(|approval| period.surely_drifted(state, visible) > approval.above);
        // Karpenter may stop replacing a node between the manager's read and its write.
        let was_just_begun =
            |name: &str| self.busy.get(name).is_some_and(|at| between(*at, pass_began) < REACTION_TIME);
        let not_started = waiting.iter().filter(|name| !was_just_begun(name)).count();
        let must_halt =
            self.must_halt_since(state, pool, now).is_some_and(|since| between(since, pass_began) > LONG_AGO);

        Err(match period.allowance(&pool_spec.policy) {
            _ if self.halts.contains_key(target) => "after a halt".to_owned(),
            _ if must_halt => "although a new node is bad".to_owned(),
            _ if pool_spec.is_paused || self.paused.is_some() => "during a pause".to_owned(),
            _ if needs_approval && !self.approved.contains(target) => "with no approval".to_owned(),
            _ if not_started > MAX_WAITING => format!("while {MAX_WAITING} others had not begun"),
            Some(allowed) if expected > allowed => format!(
                "for new node {expected}, while step {} allows {allowed} and has soaked for {}",
                period.step + 1,
                spoken(period.soaked)
            ),
            _ => return Ok(()),
        })
    }
}
