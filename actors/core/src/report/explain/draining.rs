//! The nodes that are on their way out, and the pods that each waits for.

use std::sync::Arc;

use jiff::Timestamp;
use serde::Serialize;

use crate::{
    disruption::blockers::pods,
    model::{Claim, Key, NotablePod, Termination},
    report::{BlockerReport, Facts, workloads::NodeWorkloads},
};

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Draining {
    pub name: Arc<str>,
    pub node: Option<Box<str>>,
    pub pool: Option<Key>,
    /// The reason of the claim's drift condition, if it has one.
    pub marked: Option<Box<str>>,
    /// Why Karpenter chose it, such as `Drifted` or `Empty`. Nothing records an expiry or a deletion by hand.
    pub reason: Option<String>,
    pub since: Option<Timestamp>,
    /// When its pods are deleted whatever holds them. `None` is never.
    pub deadline: Option<Timestamp>,
    /// The pods that block the drain come first. `None` if they are not known.
    pub pods: Option<Vec<AwaitedPod>>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct AwaitedPod {
    /// With its namespace.
    pub name: String,
    /// When its own grace period ends, if it has been evicted.
    pub ends: Option<Timestamp>,
    pub blockers: Vec<BlockerReport>,
}

/// The fleet's draining claims, or just `only` if that is draining. Also returns what could not be read about them.
pub(super) async fn find(facts: &Facts, only: Option<&Key>) -> (Vec<Draining>, Vec<String>) {
    let is_wanted = |claim: &&Arc<Claim>| {
        claim.meta.deleting && claim.class.is_some() && only.is_none_or(|key| *key == claim.meta.key)
    };
    let claims: Vec<_> = facts.view.claims.values().filter(is_wanted).collect();
    let workloads = NodeWorkloads::read(facts, !claims.is_empty()).await;
    let mut draining: Vec<_> = claims.iter().map(|claim| Draining::of(claim, facts, &workloads)).collect();
    draining.sort_by_key(|claim| claim.since);
    (draining, workloads.failures().map(|why| format!("what the draining nodes wait for: {why}")).collect())
}

impl Draining {
    fn of(claim: &Claim, facts: &Facts, workloads: &NodeWorkloads) -> Self {
        let (termination, now) = (claim.termination.as_deref(), facts.cluster.taken);
        let awaited = |pod: &NotablePod| AwaitedPod {
            name: pod.name.clone(),
            ends: pod.ends,
            blockers: pods::blockers([pod], now).into_iter().map(Into::into).collect(),
        };
        let pods = workloads.all_pods_of(claim).map(|on_node| {
            let mut pods: Vec<_> =
                on_node.notable.iter().filter(|pod| pods::is_awaited(pod, now)).map(awaited).collect();
            pods.sort_by_key(|pod| pod.blockers.is_empty());
            pods
        });
        Self {
            name: claim.meta.key.name.clone(),
            node: claim.node.clone(),
            pool: claim.pool.clone(),
            marked: claim.mark.as_ref().map(|mark| mark.reason.clone()),
            reason: claim.disruption.as_deref().map(str::to_owned),
            since: termination.map(|termination| termination.deleted),
            deadline: termination.and_then(deadline),
            pods,
        }
    }
}

/// Karpenter annotates the deadline a moment after the deletion, and node repair sets an earlier one.
fn deadline(termination: &Termination) -> Option<Timestamp> {
    termination.deadline.or_else(|| termination.deleted.checked_add(termination.grace_period?).ok())
}
