//! Which nodes some manifests would drift or delete: each claim is judged before and after, by the same rules.

mod answer;
mod classes;
mod effect;
mod findings;
mod governed;
mod pool_plans;
mod pools;
mod removals;
mod renames;
pub mod review;
mod selector;
mod unevaluated;

use std::{collections::BTreeSet, sync::Arc};

pub use self::{
    answer::{ClaimPlan, PaceChange, Plan, PoolPlan, Summary},
    classes::{ClassPlan, ClassState, PlannedChange, SelectorCause},
    effect::{Counts, Effect},
    findings::{Finding, FindingId},
    removals::{Removal, Removed},
    selector::Selector,
};
use self::{classes::Forecast, effect::Fate, pools::Edits, removals::Removals};
use super::{
    FORMAT_VERSION, Facts,
    evaluator::Evaluator,
    gating::unnamed_holds,
    harmless,
    identities::Identities,
    pacer::Pacer,
    per_node,
    rollout::{Ahead, ImagesAhead},
};
use crate::{
    api::NodeRollout,
    manifest::{Manifests, Problems},
    model::{Claim, Key, KubernetesVersion, Object, View},
    settings::Settings,
};

/// `upgrade` plans every class in the cluster for that Kubernetes version as well.
pub async fn plan(
    facts: &Facts,
    settings: &Settings,
    manifests: &Manifests,
    upgrade: Option<KubernetesVersion>,
    removal: Removal<'_>,
) -> Result<Plan, Problems> {
    let rollouts = || manifests.rollouts.iter().map(|(rollout, _)| rollout);
    let (facts, planned_rollouts) = (&facts.with_rollouts(rollouts()), rollouts().map(NodeRollout::name).collect());
    let evaluator = Evaluator::new(facts, settings);
    let edits = Edits::of(&manifests.pools, facts, &evaluator.pools)?;
    let forecast = Forecast::of(&evaluator, &manifests.classes, &edits.classes(), upgrade).await?;
    let removals = Removals::of(removal, manifests, facts);
    // A removed class stays, as its finalizer has it do while there are claims.
    let mut view_after = facts.view.clone();
    forecast.classes().for_each(|class| view_after.put(Object::Class(class.clone())));
    manifests.pools.iter().for_each(|manifest| view_after.put(Object::Pool(manifest.pool.clone())));

    let Claims { deleted, planned, others } = Claims::sorted(&view_after, &forecast, &edits, &removals);
    let instances = evaluator.read_instances(&planned).await;
    let before = evaluator.judge(&facts.view, &planned, &forecast.before).await;
    let after = evaluator.judge_against(&view_after, &planned, &forecast.after, &edits.after).await;
    let mut notes = evaluator.upcoming_drift(&before, &forecast.live).await;
    let fates: Vec<Fate> = before
        .into_iter()
        .zip(after)
        .map(|(before, after)| {
            let edit = before.claim.pool.as_ref().and_then(|pool| edits.get(pool));
            let is_classless =
                edit.is_some_and(|edit| edit.is_evaluated && findings::lacks_class(&edit.new, &view_after));
            Fate::of(before, after, edit, is_classless, |class, check| {
                instances.is_ok() && forecast.leaves_alone(class, check)
            })
        })
        .collect();

    notes.extend(edits.notes(&forecast, &evaluator));
    let is_upgrade = upgrade.is_some_and(|to| facts.cluster.kubernetes.as_ref().ok() != Some(&to));
    let lets_go = |class: &Key| forecast.ends_hold(class, is_upgrade);
    notes.extend(
        evaluator.held_classes.iter().filter(|class| lets_go(class)).map(|class| {
            format!("this ends the hold on the images of {class}, which gets the newest whatever their age")
        }),
    );
    notes.extend(removals.notes.iter().cloned());
    if matches!(removal, Removal::Nothing) {
        notes.extend(renames::notes(manifests, &facts.view));
    }

    let mut incomplete = Vec::from_iter(evaluator.misplacement().await);
    // What another account lacks is no finding.
    let to_check = manifests.classes.iter().filter(|_| incomplete.is_empty());
    let identities = Identities::of(to_check.map(|manifest| &manifest.class), &evaluator).await;
    incomplete.extend(forecast.doubts.clone());
    incomplete.extend(edits.doubts().chain(removals.doubt.clone()));
    incomplete.extend(evaluator.unreadable_objects().chain(instances.err().map(|error| error.to_string())));
    incomplete.extend(unsaid_gaps(&fates, &incomplete));

    let left = removals.taken_from(&view_after);
    notes.extend(governed::notes(facts, &planned_rollouts, &left));
    let pools = pool_plans::describe(&fates, &deleted, &edits, &view_after, &Pacer::new(&evaluator, &left)).await;
    let mut findings = findings::of_classes(&manifests.classes, &identities);
    findings.extend(findings::of_pools(&manifests.pools, &removals, &view_after));
    let mut not_checked = identities.not_checked;
    not_checked.extend(unnamed_holds(facts).into_iter().chain(harmless::unproven(facts)));
    let ignored = harmless::ignored(fates.iter().map(|fate| &fate.after), &view_after, facts);

    let effects = fates.iter().map(|fate| fate.effect).chain(others.iter().map(|claim| Effect::untouched(claim)));
    let changed = fates.iter().filter(|fate| fate.effect != Effect::Unchanged).map(Fate::describe);
    Ok(Plan {
        version: FORMAT_VERSION,
        summary: Summary { drift: effects.collect(), deleted: deleted.len() },
        classes: forecast.describe(&fates),
        pools,
        claims: deleted.iter().map(|claim| ClaimPlan::of(claim, Effect::Deleted, None)).chain(changed).collect(),
        notes,
        incomplete,
        removed: removals.describe(&view_after),
        findings,
        not_checked,
        rollouts: Ahead::all(facts, &pool_plans::loads(&fates, &ignored), &planned_rollouts),
        images: ImagesAhead::of(facts, |class| forecast.live.contains_key(class) && !lets_go(class)),
    })
}

/// The fleet, less the claims that are being deleted already.
#[derive(Default)]
struct Claims {
    deleted: Vec<Arc<Claim>>,
    /// Those that the plan could drift.
    planned: Vec<Arc<Claim>>,
    others: Vec<Arc<Claim>>,
}

impl Claims {
    fn sorted(view_after: &View, forecast: &Forecast, edits: &Edits, removals: &Removals) -> Self {
        let is_planned = |class: &Option<Key>| class.as_ref().is_some_and(|class| forecast.is_planned(class));
        let mut claims = Self::default();
        for claim in view_after.claims.values().filter(|claim| !claim.meta.deleting) {
            let list = match claim.pool.as_ref().and_then(|pool| view_after.pools.get(pool)) {
                Some(pool) if removals.contains(&pool.meta.key) => &mut claims.deleted,
                _ if claim.class.is_none() => continue,
                Some(pool) if edits.get(&pool.meta.key).is_some() || is_planned(&pool.class) => &mut claims.planned,
                // A claim whose pool cannot be found is planned, and unknown, if it came from a planned class.
                None if is_planned(&claim.class) => &mut claims.planned,
                _ => &mut claims.others,
            };
            list.push(claim.clone());
        }
        claims
    }
}

/// Why the unknown claims are unknown, where that has not been said.
fn unsaid_gaps(fates: &[Fate], said: &[String]) -> Vec<String> {
    let unknown = fates.iter().filter(|fate| fate.effect == Effect::Unknown);
    let gaps = unknown.flat_map(|fate| fate.after.gaps().map(|why| &**why).collect::<BTreeSet<_>>());
    per_node(gaps.filter(|why| !said.iter().any(|said| said.contains(why)))).collect()
}
