//! What a plan says of each pool: its changes, which of them drift nodes, and its pace.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use serde_json::Value;

use super::{
    Effect, PaceChange, PlannedChange, PoolPlan, SelectorCause,
    effect::Fate,
    pools::{Edit, Edits},
};
use crate::{
    drift::pool::{PoolCause, PoolReason, Requirements},
    hash::{diff::FieldChange, duration},
    model::{Claim, Key, Pool, View},
    report::{pacer::Pacer, rollout::Load, tally},
};

pub const REQUIREMENTS: &str = "spec.template.spec.requirements";
const DURATIONS: [&str; 4] = [".expireAfter", ".terminationGracePeriod", ".consolidateAfter", ".duration"];

/// The edited pools and those with planned or deleted claims, the worst hit first.
pub async fn describe(
    fates: &[Fate],
    deleted: &[Arc<Claim>],
    edits: &Edits,
    view_after: &View,
    pacer: &Pacer<'_>,
) -> Vec<PoolPlan> {
    let deleted = BTreeMap::from_iter(tally(deleted.iter().filter_map(|claim| claim.pool.as_ref())));
    let mut by_pool: BTreeMap<&Key, Vec<&Fate>> =
        edits.live_pools().chain(deleted.keys().copied()).map(|pool| (pool, Vec::new())).collect();
    for fate in fates {
        if let Some(pool) = &fate.after.claim.pool {
            by_pool.entry(pool).or_default().push(fate);
        }
    }
    let mut plans = Vec::new();
    for (key, fates) in by_pool {
        if let Some(pool) = view_after.pools.get(key) {
            let deleted = deleted.get(key).copied().unwrap_or_default();
            plans.push(describe_one(pool, edits.get(key), &fates, deleted, pacer).await);
        }
    }
    plans.sort_by_key(|plan| Reverse((plan.deleted, plan.counts.newly_drifted, plan.counts.unknown)));
    plans
}

/// What each planned pool would have to roll.
pub fn loads<'a>(fates: &'a [Fate], ignored: &BTreeSet<&Key>) -> BTreeMap<&'a str, Load> {
    let mut loads: BTreeMap<&str, Load> = BTreeMap::new();
    for fate in fates {
        let Some(pool) = &fate.after.claim.pool else { continue };
        let load = loads.entry(&pool.name).or_default();
        if ignored.contains(&fate.after.claim.meta.key) {
            load.ignored += 1;
            continue;
        }
        load.drifted += usize::from(fate.is_drifted());
        load.has_new_target |= fate.has_new_cause() || fate.effect == Effect::NoLongerDrifted;
    }
    loads
}

async fn describe_one(
    pool: &Pool,
    edit: Option<&Edit>,
    fates: &[&Fate],
    deleted: usize,
    pacer: &Pacer<'_>,
) -> PoolPlan {
    let drifted = fates.iter().filter(|fate| fate.is_drifted());
    let drifted: BTreeSet<&Key> = drifted.map(|fate| &fate.after.claim.meta.key).collect();
    let budgets = |pool: &Pool| pool.spec["disruption"]["budgets"].clone();
    let pace_change = match edit.and_then(|edit| edit.live.as_ref()).filter(|live| budgets(live) != budgets(pool)) {
        Some(live) => {
            Some(PaceChange { old: pacer.pace(live, &drifted).await.pace, new: pacer.pace(pool, &drifted).await.pace })
        }
        None => None,
    };
    let outlook = if drifted.is_empty() { None } else { Some(pacer.pace(pool, &drifted).await) };
    let (pace, holds) = outlook.map(|outlook| (outlook.pace, outlook.holds)).unzip();
    let new_causes = fates.iter().flat_map(|fate| fate.new_pool_causes());
    let unmet = tally(new_causes.filter(|cause| cause.reason() == PoolReason::Requirements));
    PoolPlan {
        pool: pool.meta.key.clone(),
        class: pool.class.clone(),
        counts: fates.iter().map(|fate| fate.effect).collect(),
        template_changes: edit.map(template_changes).unwrap_or_default(),
        pace,
        deleted,
        changes: edit.filter(|edit| edit.is_evaluated).map(|edit| changes(edit, fates, &unmet)),
        requirement_causes: unmet
            .iter()
            .map(|(cause, nodes)| SelectorCause {
                reason: cause.reason().name(),
                detail: cause.to_string(),
                nodes: *nodes,
            })
            .collect(),
        pace_change,
        holds,
    }
}

fn template_changes(edit: &Edit) -> Vec<FieldChange> {
    let is_wanted =
        |change: &&FieldChange| !edit.is_evaluated || (change.top_key() == "template" && !is_respelling(change));
    edit.changes.iter().filter(is_wanted).cloned().collect()
}

pub fn changes(edit: &Edit, fates: &[&Fate], unmet: &[(&PoolCause, usize)]) -> Vec<PlannedChange> {
    let fields = edit.changes.iter().filter(|change| !change.path.starts_with(REQUIREMENTS) && !is_respelling(change));
    let fields = fields.map(|field| PlannedChange {
        causes_drift: (edit.doubt.is_none() || field.top_key() != "template").then_some(field.changes_hash),
        field: field.clone(),
    });

    let is_hidden =
        fates.iter().flat_map(|fate| &fate.after.pool.gaps).any(|gap| gap.check == PoolReason::Requirements);
    let (old, new) = (wordings(edit.live.as_ref().unwrap_or(&edit.new)), wordings(&edit.new));
    let keys: BTreeSet<&String> = old.keys().chain(new.keys()).filter(|key| old.get(*key) != new.get(*key)).collect();
    let requirements = keys.into_iter().map(|changed| {
        let drifts =
            unmet.iter().any(|(cause, _)| matches!(cause, PoolCause::Requirement { key, .. } if **key == **changed));
        let (path, old, new) =
            (format!("{REQUIREMENTS}[{changed}]"), old.get(changed).cloned(), new.get(changed).cloned());
        PlannedChange {
            field: FieldChange { path, old, new, changes_hash: false },
            causes_drift: (drifts || !is_hidden).then_some(drifts),
        }
    });
    requirements.chain(fields).collect()
}

/// What the pool asks of each key.
pub fn wordings(pool: &Pool) -> BTreeMap<String, Value> {
    let requirements = Requirements::of(&pool.spec["template"]["spec"]["requirements"]).unwrap_or_default();
    requirements.wordings().map(|(key, wording)| (key.to_owned(), wording.into())).collect()
}

/// Karpenter rewrites the pools it stores: `720h` as `720h0m0s`, and with empty maps added.
fn is_respelling(change: &FieldChange) -> bool {
    let length = |value: &Option<Value>| duration::nanoseconds(value.as_ref()?.as_str()?);
    let is_empty = |value: &Option<Value>| {
        value.as_ref().is_none_or(|value| value.as_object().is_some_and(serde_json::Map::is_empty))
    };
    let is_same_length = DURATIONS.iter().any(|key| change.path.ends_with(key))
        && length(&change.old).is_some_and(|old| Some(old) == length(&change.new));
    !change.changes_hash && (is_same_length || (is_empty(&change.old) && is_empty(&change.new)))
}
