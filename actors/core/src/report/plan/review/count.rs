//! How many nodes an edit takes, by the rules of `plan`. What those would need AWS for comes out as a gap.

use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
    sync::Arc,
};

use futures::{FutureExt as _, future};
use jiff::Timestamp;

use super::{Review, Sample};
use crate::{
    drift::{
        fleet::Judged,
        pool::{PoolCause, PoolReason},
    },
    hash::diff::FieldChange,
    manifest::{ClassManifest, Location, PoolManifest},
    model::{Claim, Class, DriftReason, Object, Pool, Role},
    ports::{ErrorKind, PortError},
    report::{
        CaBundle, ClusterFacts, Facts,
        evaluator::Evaluator,
        plan::{
            ClassState, Effect, PlannedChange,
            classes::{Forecast, selector_check},
            effect::Fate,
            pool_plans,
            pool_plans::REQUIREMENTS,
            pools::Edits,
        },
        snapshot::Saved,
    },
    settings::Settings,
};

#[derive(Debug, Default)]
pub struct EditImpact {
    pub act: Act,
    /// The nodes that are sure to go, by the name of their pool.
    pub certain: BTreeMap<Arc<str>, usize>,
    /// Those of them whose only new cause is a hash.
    pub by_hash: BTreeMap<Arc<str>, usize>,
    /// Those that may go besides.
    pub possible: usize,
    /// All those of the class or pool.
    pub nodes: usize,
}

#[derive(Debug, Default)]
pub enum Act {
    /// Of these fields, as far as they drift nodes or may.
    Edit(Vec<String>),
    /// It cannot be put to the rules, as with a field that we do not know.
    #[default]
    UnknownEdit,
    PoolDeletion,
    /// These pools name the class.
    ClassDeletion(Vec<Arc<str>>),
}

impl EditImpact {
    /// `is_hidden` says whether a claim has a gap in a check that the edit touches.
    fn of_edit(sample: &Sample, fates: &[Fate], suspects: &[FieldChange], is_hidden: impl Fn(&Judged) -> bool) -> Self {
        let act = Act::Edit(suspects.iter().map(|change| change.path.clone()).collect());
        let mut impact = Self { act, ..Self::default() };
        if suspects.is_empty() {
            return impact;
        }
        impact.possible = sample.unreadable_claims;
        for fate in fates {
            let after = &fate.after;
            if fate.effect == Effect::NewlyDrifted {
                sample.add_to(&mut impact.certain, &after.claim);
                if fate.new_causes().all(|cause| cause.reason() == DriftReason::Hash)
                    && fate.new_pool_causes().all(|cause| cause.reason() == PoolReason::Hash)
                {
                    sample.add_to(&mut impact.by_hash, &after.claim);
                }
            } else if could_drift(&after.claim) && is_hidden(after) {
                impact.possible += sample.nodes_like(&after.claim);
            }
        }
        impact
    }

    fn of_deletion(object: &Object, sample: &Sample) -> Self {
        if object.meta().key.kind.role() == Role::Class {
            let pools = sample.view.pools.values().filter(|pool| !pool.meta.deleting);
            return Self {
                act: Act::ClassDeletion(pools.map(|pool| pool.meta.key.name.clone()).collect()),
                ..Self::default()
            };
        }
        let mut impact = Self { act: Act::PoolDeletion, possible: sample.unreadable_claims, ..Self::default() };
        for claim in sample.view.claims.values() {
            sample.add_to(&mut impact.certain, claim);
        }
        impact
    }

    fn unknown(sample: &Sample) -> Self {
        let exposed = sample.view.claims.values().filter(|claim| could_drift(claim));
        let nodes: usize = exposed.map(|claim| sample.nodes_like(claim)).sum();
        Self { possible: nodes + sample.unreadable_claims, ..Self::default() }
    }
}

impl Sample {
    fn add_to(&self, by_pool: &mut BTreeMap<Arc<str>, usize>, claim: &Claim) {
        let pool = claim.pool.as_ref().map(|pool| pool.name.clone()).unwrap_or_default();
        *by_pool.entry(pool).or_default() += self.nodes_like(claim);
    }

    fn nodes_like(&self, claim: &Claim) -> usize {
        self.nodes.get(&claim.meta.key).copied().unwrap_or_default()
    }
}

pub async fn of(review: &Review, sample: &Sample, ca_bundle: &str) -> EditImpact {
    let facts = facts(sample, ca_bundle);
    let impact = match (&review.old, &review.new) {
        (object, None) => Some(EditImpact::of_deletion(object, sample)),
        (Object::Class(_), Some(Object::Class(new))) => of_class(new, sample, &facts).await,
        (Object::Pool(_), Some(Object::Pool(new))) => of_pool(new, sample, facts).await,
        _ => None,
    };
    let nodes = sample.nodes.values().sum::<usize>() + sample.unreadable_claims;
    EditImpact { nodes, ..impact.unwrap_or_else(|| EditImpact::unknown(sample)) }
}

async fn of_class(new: &Arc<Class>, sample: &Sample, facts: &Facts) -> Option<EditImpact> {
    let settings = Settings::default();
    let evaluator = Evaluator::new(facts, &settings);
    let manifest = ClassManifest::admitted(location(), new.clone());
    let forecast = Forecast::of(&evaluator, &[manifest], &BTreeSet::new(), None).await.ok()?;
    let claims: Vec<Arc<Claim>> = facts.view.claims.values().cloned().collect();
    let before = evaluator.judge(&facts.view, &claims, &forecast.before).await;
    let after = evaluator.judge(&facts.view, &claims, &forecast.after).await;
    let fate = |(before, after)| Fate::of(before, after, None, false, |_, _| false);
    let fates: Vec<Fate> = before.into_iter().zip(after).map(fate).collect();

    let plan = forecast.describe(&fates).pop().filter(|plan| plan.state != ClassState::NotEvaluated)?;
    let mut suspects = suspects(plan.changes);
    suspects.retain(|change| change.changes_hash || selector_check(change.top_key()).is_some());
    let hash = suspects.iter().any(|change| change.changes_hash).then_some(DriftReason::Hash);
    let touched: BTreeSet<DriftReason> =
        suspects.iter().filter_map(|change| selector_check(change.top_key())).chain(hash).collect();
    Some(EditImpact::of_edit(sample, &fates, &suspects, |after| {
        touched.iter().any(|check| after.verdict.has_gap_in(*check))
    }))
}

async fn of_pool(new: &Arc<Pool>, sample: &Sample, facts: Facts) -> Option<EditImpact> {
    let key = &new.meta.key;

    let settings = Settings::default();
    let evaluator = Evaluator::new(&facts, &settings);
    let edits = Edits::of(&[PoolManifest { at: location(), pool: new.clone() }], &facts, &evaluator.pools).ok()?;
    let is_legible = edits.after.expected.get(key)?.requirements.is_ok();
    let edit = edits.get(key).filter(|_| is_legible)?;
    let forecast = Forecast::of(&evaluator, &[], &edits.classes(), None).await.ok()?;
    let mut view_after = facts.view.clone();
    view_after.put(Object::Pool(new.clone()));
    let claims: Vec<Arc<Claim>> = facts.view.claims.values().cloned().collect();
    let before = evaluator.judge(&facts.view, &claims, &forecast.before).await;
    let after = evaluator.judge_against(&view_after, &claims, &forecast.after, &edits.after).await;

    let fate = |(before, after)| Fate::of(before, after, Some(edit), false, |_, _| false);
    let fates: Vec<Fate> = before.into_iter().zip(after).map(fate).collect();

    let unmet: Vec<(&PoolCause, usize)> =
        fates.iter().flat_map(Fate::new_pool_causes).map(|cause| (cause, 1)).collect();
    let suspects = suspects(pool_plans::changes(edit, &Vec::from_iter(&fates), &unmet));
    let touches_hash = suspects.iter().any(|change| !change.path.starts_with(REQUIREMENTS));
    Some(EditImpact::of_edit(sample, &fates, &suspects, |after| {
        after.pool.gaps.iter().any(|gap| touches_hash || gap.check == PoolReason::Requirements)
            || (edit.moves_class() && !after.verdict.gaps.is_empty())
    }))
}

/// `plan`'s counts leave out a claim that is marked already, and one that has no instance yet.
fn could_drift(claim: &Claim) -> bool {
    claim.mark.is_none() && claim.launched.is_some()
}

fn suspects(changes: Vec<PlannedChange>) -> Vec<FieldChange> {
    changes.into_iter().filter(|change| change.causes_drift != Some(false)).map(|change| change.field).collect()
}

/// Those of a snapshot that has saved nothing of AWS.
fn facts(sample: &Sample, ca_bundle: &str) -> Facts {
    let cluster = ClusterFacts {
        // No rule that is asked here reads the clock.
        taken: Timestamp::UNIX_EPOCH,
        name: String::new(),
        region: String::new(),
        kubernetes: Err(PortError::new(ErrorKind::NotSaved, "get version", "")),
        ca_bundles: vec![CaBundle { source: String::new(), base64: Ok(ca_bundle.to_owned()) }],
        revisions: Ok(Vec::new()),
    };
    let cloud = Rc::new(Saved(BTreeMap::new()));
    let nodes = future::pending().boxed_local().shared();
    Facts {
        cluster,
        view: sample.view.clone(),
        metadata: Ok(()),
        nodes,
        rollouts: Ok(Vec::new()),
        history: None,
        cloud,
    }
}

fn location() -> Location {
    Location { file: "the review".into(), line: 1 }
}
