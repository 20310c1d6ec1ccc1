//! Which nodes some manifests would drift or delete. This reads from AWS what [`impact`] needs, and words its answer.

mod answer;
mod describe;
mod findings;
mod incomplete;
mod notes;
mod removals;
mod renames;
pub mod review;
mod rollout_names;
mod selector;

use futures::future::join_all;

use self::removals::Removals;
pub use self::{
    answer::{ClaimPlan, ClassPlan, Counts, Plan, PoolPlan, RateChange, SelectorCause, Summary},
    findings::{Finding, FindingId},
    removals::{Removal, Removed},
    selector::Selector,
};
use super::{
    FORMAT_VERSION, Facts,
    evaluator::Evaluator,
    held::unknown_rollouts,
    identities::Identities,
    rate_estimator::RateEstimator,
    rollout::{PendingImages, RemainingSteps},
};
use crate::{
    api::NodeRollout,
    impact::{self, AwsFacts, ClassEdit, Edit, Effect, Proposal},
    manifest::{Manifests, Problems},
    model::{Key, KubernetesVersion},
    nodeclass::lookup::class::{Context, resolve},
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
    manifests.check_against(&facts.view)?;
    let rollouts = || manifests.rollouts.iter().map(|(rollout, _)| rollout);
    let (facts, planned_rollouts) = (&facts.with_rollouts(rollouts()), rollouts().map(NodeRollout::name).collect());
    let removals = Removals::of(removal, manifests, facts);
    let proposal = Proposal {
        classes: manifests.classes.iter().map(|manifest| manifest.class.clone()).collect(),
        pools: manifests.pools.iter().map(|manifest| manifest.pool.clone()).collect(),
        removed: removals.objects.clone(),
        sets_kubernetes_version: upgrade.is_some(),
    };
    let edit = Edit::new(&facts.view, &facts.metadata, &proposal);

    let evaluator = Evaluator::new(facts, settings);
    let kubernetes = upgrade.map_or_else(|| facts.cluster.kubernetes.clone(), Ok);
    let context = Context { kubernetes: &kubernetes, ..evaluator.context() };
    let resolving = join_all(edit.classes.iter().map(|class| resolve(&class.new, &context)));
    let (live, edited) = futures::join!(evaluator.resolve(edit.live_classes()), resolving);
    let instances = evaluator.read_instances(&edit.affected).await;
    evaluator.instances.read_reservations_of(&edit.affected, facts.cluster.taken).await;
    let known_instances = evaluator.instances.known().clone();
    let aws = AwsFacts {
        live: live.iter().map(|(key, class)| (key, &class.found)).collect(),
        edited: edit.classes.iter().map(ClassEdit::key).zip(&edited).collect(),
        instances: &known_instances,
        has_all_instances: instances.is_ok(),
    };
    let impact = impact::assess(&edit, &evaluator.identity, &evaluator.pinned_classes, &aws);

    let mut incomplete = Vec::from_iter(evaluator.wrong_cluster().await);
    // A role that another account lacks is no finding.
    let identities = Identities::of(proposal.classes.iter().filter(|_| incomplete.is_empty()), &evaluator).await;
    incomplete.extend(incomplete::of_objects(&impact, &aws.edited, &evaluator));
    incomplete.extend(removals.why_unknown.clone());
    incomplete.extend(evaluator.unreadable_objects().chain(instances.err().map(|error| error.to_string())));
    incomplete.extend(incomplete::of_claims(&impact, &aws));

    let is_upgrade = upgrade.is_some_and(|to| facts.cluster.kubernetes.as_ref().ok() != Some(&to));
    let ends_hold = |class: &Key| {
        edit.class(class).is_some_and(|class| class.live.is_some() && (is_upgrade || class.changes_image_selectors()))
    };
    let left = removals.taken_from(&edit.after);
    let mut notes = evaluator.upcoming_drift(impact.claims.iter().map(|claim| &claim.before), &live).await;
    notes.extend(notes::of_pools(&manifests.pools, &edit, &live, &evaluator));
    for class in evaluator.pinned_classes.iter().filter(|class| ends_hold(class)) {
        notes.push(format!("this ends the hold on the images of {class}, which gets the newest whatever their age"));
    }
    notes.extend(removals.notes.iter().cloned());
    if matches!(removal, Removal::Nothing) {
        notes.extend(renames::notes(manifests, &facts.view));
    }
    notes.extend(rollout_names::notes(facts, &planned_rollouts, &left));

    let mut findings = findings::of_classes(&manifests.classes, &identities);
    findings.extend(findings::of_pools(&manifests.pools, &removals, &edit.after));
    let mut not_checked = identities.not_checked;
    not_checked.extend(unknown_rollouts(facts).into_iter().chain(missing_history(facts)));
    let ignored = facts.ignored_claims(impact.claims.iter().map(|claim| &claim.after), &edit.after);
    let unaffected = edit.unaffected.iter().map(|claim| Effect::untouched(claim));
    let effects = impact.claims.iter().map(|claim| claim.effect).chain(unaffected);
    Ok(Plan {
        version: FORMAT_VERSION,
        summary: Summary { drift: effects.collect(), deleted: edit.deleted.len() },
        classes: describe::classes(&impact, &manifests.classes),
        pools: describe::pools(&impact, &RateEstimator::new(&evaluator, &left)).await,
        claims: describe::claims(&impact),
        notes,
        incomplete,
        removed: removals.describe(&edit.after),
        findings,
        not_checked,
        rollouts: RemainingSteps::all(facts, &describe::drift_by_pool(&impact.claims, &ignored), &planned_rollouts),
        images: PendingImages::of(facts, |class| live.contains_key(class) && !ends_hold(class)),
    })
}

/// What the plan must say it has not checked, if a NodeRollout ignores fields and there is no history to go by.
fn missing_history(facts: &Facts) -> Option<String> {
    let error = facts.cluster.revisions.as_ref().err()?;
    let mut policies = facts.known_rollouts().iter().filter_map(|rollout| rollout.policy().ok());
    policies
        .any(|policy| !policy.ignore.fields.is_empty())
        .then(|| format!("which nodes differ only in ignored fields: {} {}", error.action, error.kind))
}
