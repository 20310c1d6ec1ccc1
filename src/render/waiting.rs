//! Why a node is still here: what blocks it, or what its drain waits for.

use std::time::Duration;

use jiff::Timestamp;
use nodeward_core::{
    model::listed,
    report::{
        BlockerReport,
        explain::{AwaitedPod, ClaimReport, Draining, Explanation, State},
    },
    time,
};

use super::{
    document::{Cell, Document, cell},
    name_of,
};

pub fn one_claim(claim: &ClaimReport, explanation: &Explanation, document: &mut Document) {
    let waiting = &claim.waiting;
    if claim.verdict != State::Drifted && claim.marked.is_none() {
        return;
    }
    let title = match waiting.drifted_since.zip(waiting.drifted_for_seconds) {
        Some((since, seconds)) => format!("Drifted for {}, since {}", age(seconds), moment(since)),
        None if claim.marked.is_some() => "Drifted since a time that its condition does not give".to_owned(),
        None => "Not marked as drifted yet, and Karpenter replaces only what is".to_owned(),
    };
    let mut lines: Vec<String> = waiting.blockers.iter().map(|found| format!("blocked: {}", found.detail)).collect();
    let is_certain = explanation.not_checked.is_empty()
        && explanation.pools.first().is_some_and(|pool| pool.pace.caveats.is_empty());
    if lines.is_empty() {
        lines.push(match (explanation.draining.is_empty(), is_certain) {
            (false, _) => "it is draining".to_owned(),
            (true, true) => "nothing blocks it; Karpenter takes empty nodes first, then the longest drifted".to_owned(),
            (true, false) => "no blocker was found, but not every kind could be looked for".to_owned(),
        });
    }
    let grace = waiting.termination_grace_period.as_deref().unwrap_or("its grace period");
    lines.extend(waiting.waived.iter().map(|found| format!("delays its drain by at most {grace}: {}", found.detail)));
    document.list_with_end(&title, &[], &lines);
}

pub fn draining(claims: &[Draining], document: &mut Document) {
    let row = |claim: &Draining| {
        let mut since = vec![claim.since.map_or_else(|| "unknown".to_owned(), moment)];
        since.extend(claim.deadline.map(|deadline| format!("forced at {}", moment(deadline))));
        let reason = claim.reason.as_deref().unwrap_or("-");
        vec![cell(&claim.name), cell(&name_of(claim.pool.as_ref())), cell(&reason), since, waits_for(claim)]
    };
    document.table(&["DRAINING", "POOL", "REASON", "SINCE", "WAITS FOR"], claims.iter().map(row));
}

fn waits_for(claim: &Draining) -> Cell {
    let line = |pod: &AwaitedPod| match (&pod.blockers[..], pod.ends) {
        ([], None) => format!("pod {} to be evicted", pod.name),
        ([], Some(end)) => format!("pod {} to stop, by {}", pod.name, moment(end)),
        (blockers, _) => listed(details(blockers)),
    };
    match claim.pods.as_deref() {
        None => cell(&"unknown"),
        Some([]) => cell(&"no pod; only its volumes or its instance"),
        Some(pods) => pods.iter().map(line).collect(),
    }
}

pub fn details(blockers: &[BlockerReport]) -> Cell {
    blockers.iter().map(|blocker| blocker.detail.clone()).collect()
}

/// The two largest units are enough.
pub fn age(seconds: u64) -> String {
    time::spoken(Duration::from_secs(seconds)).split(' ').take(2).collect::<Vec<_>>().join(" ")
}

pub fn moment(time: Timestamp) -> String {
    time.strftime("%F %R UTC").to_string()
}
