//! What the referee requires of each release, each replacement, each change to the gate, and the end.

use std::time::Duration;

use jiff::Timestamp;
use nodeward_core::{
    api::{Phase, RELEASE_ANNOTATION, WebhookScope},
    model::{Claim, Key},
    time::{between, spoken},
};
use serde_json::Value;

use super::{
    PoolWatch, RolloutInvariants,
    likeness::judge_adoption,
    target_period::{TargetPeriod, is_marked},
};
use crate::{
    fleet::{Node, Stage},
    karpenter::reason_to_replace,
    world::WorldState,
};

/// In this time a manager that is not troubled has had two passes, and Karpenter has seen what they did.
const PROMPT: Duration = Duration::from_secs(15);
const MAX_WAITING: usize = 10;
/// Longer than any watch lags in a random history.
const LONG_AGO: Duration = Duration::from_mins(3);

impl RolloutInvariants {
    /// Other pools never notice, and a release is given only when it is due, and not taken from a claim that is going.
    pub fn judge_patch(&mut self, state: &WorldState, key: &Key, new: &Value, now: Timestamp) -> Vec<String> {
        let Some(claim) = state.claim(key) else { return Vec::new() };
        let release = new["metadata"]["annotations"][RELEASE_ANNOTATION].as_str();
        if release == claim.release.as_deref() {
            let ignored = self.watch_of(state, key).map(|(_, watch)| &watch.ignore.fields[..]);
            return Vec::from_iter(judge_adoption(state, key, new, ignored.unwrap_or_default()));
        }
        let waits_for = self.unfinished_before(state, claim, now);
        let (pass_began, calm) = (self.pass_began, self.calm(now));
        let is_charts = state.rollouts.webhooks.configuration.as_ref().is_some_and(|gate| gate.fixed);
        let Some((pool, watch)) = self.watch_of(state, key) else {
            return Vec::from_iter(
                (!is_charts).then(|| format!("{key} is in no rollout, and its release was changed")),
            );
        };
        let problem = match release {
            None if claim.disruption.is_some() && state.rollouts.webhooks.pools().any(|name| *name == pool) => {
                Some("lost its release while it was being replaced".to_owned())
            }
            None => None,
            // These only get the gate out of the way.
            Some(_) if claim.disruption.is_some() || (is_charts && watch.orders.is_none()) => None,
            Some(target) => {
                watch.follow(state, &pool, calm, now);
                let objection = watch.judge_release(state, &pool, key, target, pass_began, now).err().or(waits_for);
                objection.map(|why| format!("was released {why}"))
            }
        };
        Vec::from_iter(problem.map(|problem| format!("{key} {problem}")))
    }

    fn unfinished_before(&self, state: &WorldState, claim: &Claim, now: Timestamp) -> Option<String> {
        let orders = self.pools.get(&*claim.pool.as_ref()?.name)?.orders.as_ref()?;
        let is_overdue = |key| {
            state
                .claim(key)
                .and_then(|claim| claim.mark.as_ref()?.since)
                .is_some_and(|since| between(since, now) > LONG_AGO)
        };
        let earlier = orders
            .after
            .iter()
            .find(|pool| state.fleet.nodes_of(pool).any(|node| is_marked(state, node) && is_overdue(&node.key)));
        earlier.map(|pool| format!("before {pool} was done"))
    }

    /// Once the manager has had time to see to it, Karpenter finds nothing to replace but what may go.
    pub fn see_choice(&mut self, state: &WorldState, old: &Key, now: Timestamp) -> Vec<String> {
        let calm = self.calm(now);
        let Some((pool, watch)) = self.watch_of(state, old).filter(|(_, watch)| watch.orders.is_some()) else {
            return Vec::new();
        };
        let Some(aim) = watch.aims.last() else { return Vec::new() };
        let release = state.claim(old).and_then(|claim| claim.release.as_deref());
        let reasons_to_hold = [
            (watch.entered.filter(|_| release.is_none()), "with no release"),
            (
                Some(aim.began)
                    .filter(|_| release.is_some() && aim.target.is_some() && release != aim.target.as_deref()),
                "for another target",
            ),
            (
                aim.target.as_ref().and_then(|target| watch.halts.get(target)).map(|since| aim.began.max(*since)),
                "after a halt",
            ),
            (watch.doomed_since(state, &pool, now), "although a new node is bad"),
            (watch.paused, "during a pause"),
        ];
        // Its release could not be taken back while an earlier try was under way.
        let idle = watch.busy.get(&*old.name).map_or(Duration::MAX, |at| between(*at, now));
        let ignored = reasons_to_hold
            .into_iter()
            .filter(|(since, _)| since.is_some_and(|since| between(since, now).min(calm).min(idle) > PROMPT));
        ignored.map(|(_, why)| format!("Karpenter chose {old} {why}")).collect()
    }

    /// Drift brings no more new nodes than the step allows.
    pub fn see_replacement(&mut self, state: &WorldState, old: &Key, new: &Key, now: Timestamp) -> Vec<String> {
        let is_troubled = self.calm(now) <= PROMPT;
        let Some((_, watch)) = self.watch_of(state, old) else { return Vec::new() };
        let index = watch.releases.get(&*old.name).copied().filter(|index| watch.aims[*index].ended.is_none());
        let Some((index, orders)) = index.zip(watch.orders.as_ref()) else { return Vec::new() };
        // Karpenter tries a node again if nobody is there to take its release back.
        let is_retry = is_troubled && watch.aims[index].brought.iter().any(|(_, earlier)| *earlier == *old.name);
        watch.aims[index].brought.push((new.name.to_string(), old.name.to_string()));
        let aim = &watch.aims[index];
        let (count, allowed) = (watch.spent(aim, state, now).len(), aim.allowance(&orders.policy));
        let excess = allowed.filter(|allowed| count > *allowed && !is_retry);
        Vec::from_iter(
            excess.map(|allowed| format!("{new} is new node {count}, and step {} allows {allowed}", aim.step + 1)),
        )
    }

    /// Only pools that a NodeRollout names are entered, and a pool leaves only when it may.
    pub fn judge_entries(&mut self, state: &WorldState, entries: &WebhookScope, now: Timestamp) -> Vec<String> {
        let strangers =
            entries.pools.iter().chain(&entries.crowded_pools).filter(|pool| !self.pools.contains_key(*pool));
        let mut findings: Vec<String> =
            strangers.map(|pool| format!("{pool} is in no rollout, and was gated")).collect();
        for pool in state.rollouts.webhooks.pools().filter(|pool| !entries.pools.contains(*pool)) {
            let Some(watch) = self.pools.get_mut(pool) else { continue };
            watch.follow(state, pool, Duration::ZERO, now);
            let aim = watch.aims.last().filter(|aim| between(aim.began, now) > LONG_AGO);
            let is_stopped = aim.is_some_and(|aim| {
                let halt = aim.target.as_ref().and_then(|target| watch.halts.get(target));
                halt.or(watch.paused.as_ref()).is_some_and(|since| *since >= aim.began)
            });
            let is_orphan = is_stopped && !state.rollouts.by_name.contains_key(&watch.rollout);
            if (watch.orders.is_some() || is_orphan) && !self.only_observes {
                findings.push(format!("{pool} must stay held, and lost its gate"));
            }
            watch.forget();
        }
        findings
    }

    /// Only a defective claim may be deleted: one of an earlier target, or one that `badNodes` tolerates.
    pub fn may_delete(&self, state: &WorldState, key: &Key) -> bool {
        let is_spoilt = |node: &&crate::fleet::Node| node.quality.defect.is_some();
        let Some(node) = state.fleet.node(&key.name).filter(is_spoilt) else { return false };
        self.pools
            .get(&*node.pool.name)
            .is_some_and(|watch| watch.tolerance() > 0 || watch.aims.last().is_some_and(|aim| node.created < aim.began))
    }

    /// A good change ends, and leaves nothing behind on the claims.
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

impl PoolWatch {
    /// The old nodes whose replacement uses up the step. One that has gone does not, nor do the bad ones that
    /// `badNodes` tolerates, nor one that never came up and is forgiven.
    fn spent<'a>(&self, aim: &'a TargetPeriod, state: &WorldState, now: Timestamp) -> Vec<&'a str> {
        let mut tolerated = 0..self.tolerance();
        let counts = |(new, _): &&(String, String)| match state.fleet.node(new).filter(|node| node.draining.is_none()) {
            None => false,
            Some(node) if self.forgiven.contains(new) && node.stage < Stage::Initialized => false,
            Some(node) if node.shows_its_defect(now) || state.fleet.runs_what_always_fails(node) => {
                tolerated.next().is_none()
            }
            Some(_) => true,
        };
        aim.brought.iter().filter(counts).map(|(_, old)| old.as_str()).collect()
    }

    /// The error says when or how the claim was released, that it should not have been.
    fn judge_release(
        &mut self,
        state: &WorldState,
        pool: &str,
        claim: &Key,
        target: &str,
        pass_began: Timestamp,
        now: Timestamp,
    ) -> Result<(), String> {
        let is_meant = |aim: &TargetPeriod| {
            aim.target.as_deref() == Some(target) && aim.ended.is_none_or(|ended| ended >= pass_began)
        };
        let index = self.aims.iter().rposition(is_meant).ok_or("for a target that its pool no longer had")?;
        self.releases.insert(claim.name.to_string(), index);
        self.aims[index].released.insert(claim.name.to_string());

        let (aim, orders) = (&self.aims[index], self.orders.as_ref().ok_or("with no NodeRollout")?);
        let has_release = |key| state.claim(key).is_some_and(|claim| claim.release.is_some());
        let waiting = state
            .fleet
            .nodes_of(pool)
            .filter(|node| node.key == *claim || (has_release(&node.key) && !node.is_leaving()));
        let waiting: Vec<&str> = waiting.map(Node::name).collect();
        let spent = self.spent(aim, state, now);
        let unspent = waiting.iter().filter(|name| self.releases.get(**name) == Some(&index) && !spent.contains(name));
        let in_prospect = spent.len() + unspent.count();
        let in_sight = state.fleet.nodes_of(pool).filter(|node| self.sight.must_show(node, pass_began));
        let needs_approval =
            orders.policy.approval.is_some_and(|approval| aim.surely_drifted(state, in_sight) > approval.above);
        // Karpenter may give a node up between the manager's look and its write.
        let was_just_begun = |name: &str| self.busy.get(name).is_some_and(|at| between(*at, pass_began) < PROMPT);
        let unbegun = waiting.iter().filter(|name| !was_just_begun(name)).count();
        let is_doomed = self.doomed_since(state, pool, now).is_some_and(|since| between(since, pass_began) > LONG_AGO);

        Err(match aim.allowance(&orders.policy) {
            _ if self.halts.contains_key(target) => "after a halt".to_owned(),
            _ if is_doomed => "although a new node is bad".to_owned(),
            _ if orders.is_paused || self.paused.is_some() => "during a pause".to_owned(),
            _ if needs_approval && !self.approved.contains(target) => "with no approval".to_owned(),
            _ if unbegun > MAX_WAITING => format!("while {MAX_WAITING} others had not begun"),
            Some(allowed) if in_prospect > allowed => format!(
                "for new node {in_prospect}, while step {} allows {allowed} and has soaked for {}",
                aim.step + 1,
                spoken(aim.soaked)
            ),
            _ => return Ok(()),
        })
    }
}
