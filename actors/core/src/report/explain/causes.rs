//! One claim's verdicts in words, and whether Karpenter agrees with them.

use std::sync::Arc;

use super::{CauseReport, ClaimReport, LaunchFacts, State, Waiting, past::PastSpecs};
use crate::{
    drift::{
        class::{Cause, MarkChange},
        fleet::Judged,
        pool::{PoolCause, PoolReason},
    },
    hash::diff::FieldChange,
    model::{Claim, HashAnnotation, View, listed},
    report::evaluator::reason_of,
};

pub fn describe(judged: &Judged, view: &View, past: &mut PastSpecs<'_>, waiting: Waiting) -> ClaimReport {
    let Judged { claim, class, pool, verdict, .. } = judged;
    let marked = claim.mark.as_ref().map(|mark| mark.reason.clone());
    let theirs = marked
        .iter()
        .filter(|_| pool.defers_to_mark(claim))
        .map(|reason| report(reason, &"Karpenter's own verdict, from the pool; nodeward does not check it", None));
    let mut causes: Vec<CauseReport> = theirs.collect();
    for cause in &pool.causes {
        let fields = match (cause, claim.pool.as_ref().and_then(|key| view.pools.get(key))) {
            (PoolCause::PoolHash { old, .. }, Some(pool)) => {
                Some(past.pool_changes_since(launch_pool_hash(claim).as_ref().unwrap_or(old), pool))
            }
            _ => None,
        };
        causes.push(report(cause.reason().name(), cause, fields));
    }
    for cause in &verdict.causes {
        if matches!(cause, Cause::Hash { .. }) && claim.is_rolled_back() {
            let words = "nodeward has changed its class hash, so that Karpenter replaces it from the last good copy";
            causes.push(CauseReport { cause: Some(cause.clone()), ..report(reason_of(claim, cause), &words, None) });
            continue;
        }
        let fields = match (cause, class, &claim.stamp) {
            (Cause::Hash { .. }, Some(class), Some(stamp)) => {
                Some(past.changes_since(launch_stamp(claim).as_ref().unwrap_or(stamp), class))
            }
            _ => None,
        };
        causes.push(CauseReport { cause: Some(cause.clone()), ..report(reason_of(claim, cause), cause, fields) });
    }

    let disagreement = disagrees(judged).then(|| {
        let ours = judged_reason(judged).unwrap_or("no drift");
        format!("Karpenter reports {}, and nodeward finds {ours}", marked.as_deref().unwrap_or("no drift"))
    });
    ClaimReport {
        name: claim.meta.key.name.clone(),
        node: claim.node.clone(),
        instance: claim.instance.clone(),
        pool: claim.pool.clone(),
        class: class.as_ref().map(|class| class.meta.key.clone()),
        verdict: match judged.gaps().next() {
            _ if !causes.is_empty() => State::Drifted,
            Some(_) => State::Unknown,
            None => State::Current,
        },
        marked,
        causes,
        disagreement,
        gaps: judged.gaps().cloned().collect(),
        pool_causes: pool.causes.clone(),
        waiting,
        launch: LaunchFacts::of(claim, view),
    }
}

/// How a node that was adopted, and has not drifted since, differs from what its hashes say.
pub fn adoption(judged: &Judged, view: &View, past: &mut PastSpecs<'_>) -> Option<String> {
    let claim = Some(&judged.claim).filter(|_| !judged.is_drifted())?;
    let pool = claim.pool.as_ref().and_then(|key| view.pools.get(key));
    let of_pool = launch_pool_hash(claim).zip(pool).map(|(hash, pool)| past.pool_changes_since(&hash, pool));
    let of_class =
        launch_stamp(claim).zip(judged.class.as_ref()).map(|(stamp, class)| past.changes_since(&stamp, class));
    let in_words =
        |fields: Result<Vec<FieldChange>, String>| fields.map_or_else(|why| format!("an edit ({why})"), listed);
    let edits: Vec<String> = of_pool.into_iter().chain(of_class).map(in_words).collect();
    (!edits.is_empty()).then(|| format!("adopted as current, though launched before {}", listed(edits)))
}

fn launch_stamp(claim: &Claim) -> Option<HashAnnotation> {
    let hash = claim.launch.as_ref()?.class_hash.as_deref()?.into();
    Some(HashAnnotation { hash, version: claim.stamp.as_ref()?.version.clone() })
}

fn launch_pool_hash(claim: &Claim) -> Option<Arc<str>> {
    claim.launch.as_ref()?.pool_hash.as_deref().map(Arc::from)
}

/// `fields` are those behind a hash, or why they cannot be named.
fn report(reason: &str, cause: &impl ToString, fields: Option<Result<Vec<FieldChange>, String>>) -> CauseReport {
    let (details, fields) = match fields {
        Some(Ok(fields)) => (fields.iter().map(ToString::to_string).collect(), fields),
        Some(Err(why)) => (vec![cause.to_string(), why], Vec::new()),
        None => (vec![cause.to_string()], Vec::new()),
    };
    CauseReport { reason: reason.to_owned(), details, cause: None, fields }
}

fn judged_reason(Judged { claim, pool, verdict, .. }: &Judged) -> Option<&'static str> {
    pool.reason().map(PoolReason::name).or_else(|| verdict.causes.first().map(|cause| reason_of(claim, cause)))
}

fn disagrees(Judged { claim, pool, verdict, .. }: &Judged) -> bool {
    match (pool.reason(), PoolReason::marked_on(claim)) {
        (Some(found), Some(marked)) if marked >= found => marked != found,
        (_, Some(marked)) => pool.disproves(marked),
        (Some(_), None) => true,
        // A claim that has just been released needs the same `Drifted` reason set again. That is not a disagreement.
        (None, None) => {
            verdict.mark_change(claim).is_some_and(|change| Some(change) != claim.marked_for().map(MarkChange::Set))
        }
    }
}
