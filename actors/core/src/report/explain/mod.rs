//! Why claims are drifted, cause by cause, and why their nodes are still here.

mod answer;
mod causes;
mod draining;
mod launches;
mod past;
mod waiting;

use std::{collections::BTreeMap, sync::Arc};

pub use self::{
    answer::{BadNodeReport, CauseReport, ClaimReport, Explanation, Group, State, Summary},
    draining::{AwaitedPod, Draining},
    launches::LaunchFacts,
    waiting::{PoolRate, Waiting},
};
use self::{
    causes::{adoption, describe},
    past::PastSpecs,
    waiting::PoolRates,
};
use super::{
    FORMAT_VERSION, Facts, evaluator::Evaluator, held::unknown_rollouts, per_node, rollout::PendingImages, tally,
};
use crate::{
    drift::{class::Baseline, fleet::Judged},
    manifest::Manifests,
    model::{Claim, InstanceId, Key, View},
    settings::Settings,
    text::nearest_node,
};

#[derive(Debug, thiserror::Error)]
pub enum NotExplained {
    #[error("no claim, node or instance is called {name}{}", meant.as_ref().map(|meant| format!("; did you mean {meant}?")).unwrap_or_default())]
    NotFound { name: String, meant: Option<String> },
    #[error("{0} belongs to another cloud provider")]
    NotOurs(Key),
    #[error("{0} cannot be read: {1}")]
    Unreadable(Key, String),
}

/// `name` is a claim's, a node's or an instance's. `from` has classes and pools as they once were.
pub async fn explain(
    facts: &Facts,
    settings: &Settings,
    name: Option<&str>,
    from: &Manifests,
) -> Result<Explanation, NotExplained> {
    let evaluator = Evaluator::new(facts, settings);
    let claims = match name {
        Some(name) => vec![find(&facts.view, name)?],
        None => facts.view.claims.values().filter(|claim| !claim.meta.deleting).cloned().collect(),
    };
    let classes: BTreeMap<_, _> =
        claims.iter().filter_map(|claim| facts.view.class_for(claim)).map(|class| (&class.meta.key, class)).collect();
    let (resolved, instances) =
        futures::join!(evaluator.resolve(classes.into_values()), evaluator.read_instances(&claims));
    let judged = evaluator.judge(&facts.view, &claims, &evaluator.expectations(Baseline::Published, &resolved)).await;

    let mut past = PastSpecs::new(&evaluator, from);
    let mut rates = PoolRates::of(&judged, facts, &evaluator, name.is_some()).await;
    let describe = |judged: &Judged| describe(judged, &facts.view, &mut past, rates.take(&judged.claim, facts));
    let mut reports: Vec<ClaimReport> = judged.iter().map(describe).collect();
    let count = |state| reports.iter().filter(|report| report.verdict == state).count();
    let summary =
        Summary { drifted: count(State::Drifted), current: count(State::Current), unknown: count(State::Unknown) };

    let mut incomplete = Vec::from_iter(evaluator.wrong_cluster().await);
    incomplete.extend(instances.err().map(|error| error.to_string()));
    for (key, resolved) in &resolved {
        incomplete.extend(resolved.found.failures().map(|failure| format!("{key} cannot be resolved: {failure}")));
    }
    incomplete.extend(per_node(reports.iter().flat_map(|report| &report.gaps)));
    if name.is_none() {
        incomplete.extend(evaluator.unreadable_objects());
    }
    let groups = groups(&reports);
    let disagreements = per_node(reports.iter().filter_map(|report| report.disagreement.as_ref())).collect();
    let launch_notes: Vec<String> = per_node(reports.iter().flat_map(|report| report.launch.notes())).collect();

    reports.retain(|report| name.is_some() || report.verdict != State::Current || report.marked.is_some());
    let mut notes = evaluator.upcoming_drift(judged.iter(), &resolved).await;
    notes.extend(launch_notes.into_iter().chain(rates.notes()));
    notes.extend(per_node(judged.iter().filter_map(|judged| adoption(judged, &facts.view, &mut past))));
    let (draining, mut not_checked) =
        draining::find(facts, name.and(claims.first()).map(|claim| &claim.meta.key)).await;
    not_checked.extend(unknown_rollouts(facts));
    let rollouts = rates.remaining_steps(facts, &facts.ignored_claims(judged.iter(), &facts.view));
    Ok(Explanation {
        version: FORMAT_VERSION,
        name: name.map(str::to_owned),
        summary,
        groups,
        pools: rates.pools,
        claims: reports,
        disagreements,
        notes,
        incomplete,
        draining,
        not_checked,
        rollouts,
        images: PendingImages::of(facts, |class| resolved.contains_key(class)),
        bad_nodes: bad_nodes(facts, name.and(claims.first()).map(|claim| claim.meta.name())),
    })
}

/// Of one claim, or else of the whole fleet.
fn bad_nodes(facts: &Facts, claim: Option<&str>) -> Vec<BadNodeReport> {
    let mut reports = Vec::new();
    for rollout in facts.known_rollouts() {
        let wanted = rollout.status.bad_nodes.iter().filter(|bad| claim.is_none_or(|claim| claim == bad.claim));
        reports.extend(wanted.map(|bad| BadNodeReport { rollout: rollout.name().to_owned(), node: bad.clone() }));
    }
    reports
}

/// Takes `nodeclaim/NAME` and a provider id as well as the bare name.
fn find(view: &View, written: &str) -> Result<Arc<Claim>, NotExplained> {
    fn names(claim: &Arc<Claim>) -> impl Iterator<Item = &str> {
        [Some(claim.meta.name()), claim.node.as_deref(), claim.instance.as_ref().map(InstanceId::as_str)]
            .into_iter()
            .flatten()
    }
    let name = written.rsplit('/').next().unwrap_or(written);
    if let Some(claim) = view.claims.values().find(|claim| names(claim).any(|known| known == name)) {
        if claim.class.is_none() {
            return Err(NotExplained::NotOurs(claim.meta.key.clone()));
        }
        // A claim that is being deleted is normally not judged, but that is when people ask about it.
        let mut claim = Claim::clone(claim);
        claim.meta.deleting = false;
        return Ok(Arc::new(claim));
    }
    Err(match view.unreadable.values().find(|object| object.meta.name() == name) {
        Some(object) => NotExplained::Unreadable(object.meta.key.clone(), object.error.clone()),
        None => NotExplained::NotFound {
            name: written.to_owned(),
            meant: nearest_node(name, view.claims.values().flat_map(names)).map(str::to_owned),
        },
    })
}

fn groups(reports: &[ClaimReport]) -> Vec<Group> {
    let keys = reports
        .iter()
        .flat_map(|report| report.causes.iter().map(|cause| (&cause.reason, &cause.details, &report.pool)));
    let group = |((reason, details, pool), nodes): ((&String, &Vec<String>, &Option<Key>), usize)| Group {
        reason: reason.clone(),
        details: details.clone(),
        pool: pool.clone(),
        nodes,
    };
    tally(keys).into_iter().map(group).collect()
}
