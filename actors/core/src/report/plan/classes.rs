//! What each planned class expects of its nodes now, and what it would expect afterwards.

use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
    sync::Arc,
};

use futures::future::join_all;
use serde::Serialize;

use super::effect::Fate;
use crate::{
    drift::class::{Baseline, Expected, HashTarget, Known},
    hash::{diff, diff::FieldChange},
    manifest::{ClassManifest, Problems},
    model::{Class, DriftReason, HashVersion, Key, KubernetesVersion},
    nodeclass::{
        lookup::class::{Context, resolve},
        stamp,
    },
    report::{
        evaluator::{Evaluator, Expectations, ResolvedClass, is_failed_read, reason_of},
        tally,
    },
    rollout::images::selectors_of,
};

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ClassPlan {
    pub class: Key,
    /// The manifest's file and line.
    pub source: Option<String>,
    pub state: ClassState,
    pub changes: Vec<PlannedChange>,
    pub selector_causes: Vec<SelectorCause>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum ClassState {
    New,
    Changed,
    Unchanged,
    NotEvaluated,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PlannedChange {
    #[serde(flatten)]
    pub field: FieldChange,
    /// `None` if that could not be told.
    pub causes_drift: Option<bool>,
}

/// One way in which nodes would no longer match what the class selects.
#[derive(Debug, Serialize)]
pub struct SelectorCause {
    pub reason: &'static str,
    pub detail: String,
    pub nodes: usize,
}

struct Proposal {
    source: Option<String>,
    /// The live class with the manifest's spec.
    class: Arc<Class>,
    state: ClassState,
    changes: Vec<FieldChange>,
}

#[derive(Default)]
pub struct Forecast {
    proposals: Vec<Proposal>,
    planned: BTreeSet<Key>,
    pub live: BTreeMap<Key, ResolvedClass>,
    pub before: Expectations,
    pub after: Expectations,
    pub doubts: Vec<String>,
}

impl Forecast {
    /// The classes `named` by planned pools are needed too. With no manifest, they expect the same before and after.
    pub async fn of(
        evaluator: &Evaluator<'_>,
        manifests: &[ClassManifest],
        named: &BTreeSet<&Key>,
        upgrade: Option<KubernetesVersion>,
    ) -> Result<Self, Problems> {
        let cluster = &evaluator.facts.view.classes;
        let mut forecast = Self::default();
        for manifest in manifests {
            forecast.propose(manifest, cluster.get(&manifest.class.meta.key))?;
        }
        // An upgrade reaches the classes that no manifest names, too.
        let is_given = |key: &Key| manifests.iter().any(|manifest| manifest.class.meta.key == *key);
        for class in cluster.values().filter(|class| upgrade.is_some() && !is_given(&class.meta.key)) {
            forecast.proposals.push(Proposal {
                source: None,
                class: class.clone(),
                state: ClassState::Unchanged,
                changes: Vec::new(),
            });
        }

        let kubernetes = upgrade.map_or_else(|| evaluator.facts.cluster.kubernetes.clone(), Ok);
        let context = Context { kubernetes: &kubernetes, ..evaluator.context() };
        let needed: BTreeSet<&Key> =
            forecast.classes().map(|class| &class.meta.key).chain(named.iter().copied()).collect();
        let (live, resolutions) = futures::join!(
            evaluator.resolve(needed.into_iter().filter_map(|key| cluster.get(key))),
            join_all(forecast.classes().map(|class| resolve(class, &context))),
        );

        forecast.before = evaluator.expectations(Baseline::PublishedOrResolved, &live);
        forecast.after = forecast.before.clone();
        for (proposal, found) in forecast.proposals.iter().zip(&resolutions) {
            let (class, key) = (&proposal.class, &proposal.class.meta.key);
            forecast.doubts.extend(evaluator.failures(class, found).iter().map(|failure| {
                format!(
                    "{key} {}: {failure}",
                    if is_failed_read(failure) { "cannot be resolved" } else { "would not be ready" }
                )
            }));
            let hash = hash_after(proposal, live.get(key), evaluator);
            forecast.doubts.extend(hash.as_ref().err().map(ToString::to_string));
            let mut after = Expected::from_resolution(class, found, hash);
            if let Some((live, before)) = live.get(key).zip(forecast.before.get(key)) {
                // Even an edit that selects the same ends a hold on the images.
                let ends_hold = evaluator.held_classes.contains(key) && has_other_selectors(class, &live.class);
                keep_what_is_not_edited(&mut after, before, class, &live.class, upgrade.is_some() || ends_hold);
            }
            forecast.planned.insert(key.clone());
            forecast.after.insert(key.clone(), Rc::new(after));
        }
        Ok(Self { live, ..forecast })
    }

    fn propose(&mut self, manifest: &ClassManifest, live: Option<&Arc<Class>>) -> Result<(), Problems> {
        let written = &manifest.class;
        let live_in_same_api = live.filter(|live| live.meta.api == written.meta.api);
        let version = live_in_same_api.and_then(|live| stamp::version_of(live).ok());
        manifest.check(version.unwrap_or(written.features.default_hash_version))?;

        let changes = live_in_same_api
            .zip(version)
            .and_then(|(live, version)| diff::specs(&live.spec, &written.spec, version).ok());
        let state = match (live, &changes) {
            (None, _) => ClassState::New,
            (Some(_), None) => ClassState::NotEvaluated,
            (Some(_), Some(changes)) if changes.is_empty() => ClassState::Unchanged,
            (Some(_), Some(_)) => ClassState::Changed,
        };
        let class = match live_in_same_api {
            Some(live) => {
                Class { spec: written.spec.clone(), selectors: written.selectors.clone(), ..Class::clone(live) }
            }
            None => Class { stamp: None, ..Class::clone(written) },
        };
        let source = Some(manifest.at.to_string());
        self.proposals.push(Proposal { source, class: Arc::new(class), state, changes: changes.unwrap_or_default() });
        Ok(())
    }

    pub fn classes(&self) -> impl Iterator<Item = &Arc<Class>> {
        self.proposals.iter().map(|proposal| &proposal.class)
    }

    pub fn is_planned(&self, class: &Key) -> bool {
        self.planned.contains(class)
    }

    /// Whether a NodeRollout that holds the class's images would let go of them.
    pub fn ends_hold(&self, key: &Key, is_upgrade: bool) -> bool {
        let planned = self.classes().find(|class| class.meta.key == *key);
        planned.zip(self.live.get(key)).is_some_and(|(new, live)| is_upgrade || has_other_selectors(new, &live.class))
    }

    /// Whether the class is known to ask the same, in this check, before and after.
    pub fn leaves_alone(&self, class: &Key, check: Option<DriftReason>) -> bool {
        fn same<T: PartialEq>(before: &Known<T>, after: &Known<T>) -> bool {
            before.is_ok() && before == after
        }
        let Some(after) = self.after.get(class).filter(|_| self.is_planned(class)) else { return true };
        let Some((before, check)) = self.before.get(class).zip(check) else { return false };
        match check {
            DriftReason::Hash => same(&before.hash, &after.hash),
            DriftReason::Image => same(&before.images, &after.images),
            DriftReason::SecurityGroups => same(&before.security_groups, &after.security_groups),
            DriftReason::Subnet => same(&before.subnets, &after.subnets),
            DriftReason::Reservation => same(&before.reservations, &after.reservations),
            DriftReason::PlacementGroup => same(&before.placement_group, &after.placement_group),
        }
    }

    pub fn describe(&self, fates: &[Fate]) -> Vec<ClassPlan> {
        self.proposals.iter().map(|proposal| self.describe_one(proposal, fates)).collect()
    }

    fn describe_one(&self, proposal: &Proposal, fates: &[Fate]) -> ClassPlan {
        let key = &proposal.class.meta.key;
        let fates =
            || fates.iter().filter(|fate| fate.after.class.as_ref().is_some_and(|class| class.meta.key == *key));
        let brings_about = |reason: DriftReason| {
            if fates().flat_map(Fate::new_causes).any(|cause| cause.reason() == reason) {
                return Some(true);
            }
            let is_hidden = fates().any(|fate| fate.after.verdict.has_gap_in(reason));
            (!is_hidden || self.leaves_alone(key, Some(reason))).then_some(false)
        };
        let is_hash_known = self.after.get(key).is_some_and(|after| after.hash.is_ok());
        let planned = |field: &FieldChange| PlannedChange {
            causes_drift: match selector_check(field.top_key()) {
                _ if field.changes_hash => Some(true),
                Some(reason) => brings_about(reason),
                None => is_hash_known.then_some(false),
            },
            field: field.clone(),
        };
        let causes = fates().flat_map(|fate| {
            let causes = fate.new_causes().filter(|cause| cause.reason() != DriftReason::Hash);
            causes.map(|cause| (reason_of(&fate.after.claim, cause), cause.to_string()))
        });
        ClassPlan {
            class: key.clone(),
            source: proposal.source.clone(),
            state: proposal.state,
            changes: proposal.changes.iter().map(planned).collect(),
            selector_causes: tally(causes)
                .into_iter()
                .map(|((reason, detail), nodes)| SelectorCause { reason, detail, nodes })
                .collect(),
        }
    }
}

/// The check that a field feeds, other than the hash.
pub fn selector_check(key: &str) -> Option<DriftReason> {
    let checks = [
        ("ami", DriftReason::Image),
        ("securityGroup", DriftReason::SecurityGroups),
        ("subnet", DriftReason::Subnet),
        ("capacityReservation", DriftReason::Reservation),
        ("placementGroup", DriftReason::PlacementGroup),
    ];
    checks.into_iter().find(|(prefix, _)| key.starts_with(prefix)).map(|(_, check)| check)
}

fn hash_after(
    proposal: &Proposal,
    live: Option<&ResolvedClass>,
    evaluator: &Evaluator<'_>,
) -> Known<Option<HashTarget>> {
    let Proposal { class, changes, .. } = proposal;
    let key = &class.meta.key;
    if let Some(ResolvedClass { class: live, .. }) = live {
        if live.meta.api != class.meta.api {
            let served = live.meta.resource().api_version();
            return Err(
                format!("{key} is not evaluated: the cluster has it as {served}, and the manifest does not").into()
            );
        }
        if proposal.source.is_none() {
            return Ok(None);
        }
        evaluator.reproduce_hash(live)?;
        if stamp::version_of(live) == Ok(HashVersion::V3) && changes.iter().any(|change| change.top_key() == "kubelet")
        {
            return Err(format!(
                "{key} is not evaluated: Karpenter v1.0 tracks kubelet settings in a hash of their own"
            )
            .into());
        }
    }
    Ok(Some(HashTarget { stamp: stamp::computed(class, &evaluator.site)?, rival: None, since: None }))
}

fn has_other_selectors(new: &Class, live: &Class) -> bool {
    selectors_of(new.spec.as_value()) != selectors_of(live.spec.as_value())
}

/// What AWS has changed since Karpenter last looked is not the plan's doing.
fn keep_what_is_not_edited(after: &mut Expected, before: &Expected, new: &Class, live: &Class, looks_afresh: bool) {
    if after.hash.is_ok() && after.hash.iter().flatten().all(|target| Some(&target.stamp) == live.stamp.as_ref()) {
        after.hash.clone_from(&before.hash);
    }
    let (new, live) = (&new.selectors, &live.selectors);
    let same_launch = new.own_launch_template == live.own_launch_template;
    if same_launch && new.images == live.images && !looks_afresh {
        after.images.clone_from(&before.images);
    }
    if same_launch && new.security_groups == live.security_groups {
        after.security_groups.clone_from(&before.security_groups);
    }
    if new.subnets == live.subnets {
        after.subnets.clone_from(&before.subnets);
    }
    if new.reservations == live.reservations {
        after.reservations.clone_from(&before.reservations);
    }
}
