//! Which of the changed fields drift nodes.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::Value;

use super::{ClaimImpact, ClassEdit, Impact, PoolEdit};
use crate::{
    drift::pool::{PoolCause, PoolReason, Requirements},
    hash::{diff::FieldChange, duration},
    model::{DriftReason, Key, Pool},
};

pub const REQUIREMENTS: &str = "spec.template.spec.requirements";
const DURATIONS: [&str; 4] = [".expireAfter", ".terminationGracePeriod", ".consolidateAfter", ".duration"];

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PlannedChange {
    #[serde(flatten)]
    pub field: FieldChange,
    /// `None` if that could not be told.
    pub causes_drift: Option<bool>,
}

impl Impact<'_> {
    /// The claims of a pool, or those that would be judged against a class.
    pub fn claims_of(&self, object: &Key) -> impl Iterator<Item = &ClaimImpact> {
        self.claims_by_object.get(object).into_iter().flatten().map(|index| &self.claims[*index])
    }

    pub fn class_changes(&self, class: &ClassEdit) -> Vec<PlannedChange> {
        let key = class.key();
        let brings_about = |reason: DriftReason| {
            if self.claims_of(key).flat_map(ClaimImpact::new_causes).any(|cause| cause.reason() == reason) {
                return Some(true);
            }
            let is_hidden = self.claims_of(key).any(|claim| claim.after.verdict.has_gap_in(reason));
            (!is_hidden || self.leaves_alone(key, Some(reason))).then_some(false)
        };
        let planned = |field: &FieldChange| PlannedChange {
            causes_drift: match selector_check(field.top_key()) {
                _ if field.changes_hash => Some(true),
                Some(reason) => brings_about(reason),
                None => self.knows_expectation(key, DriftReason::Hash).then_some(false),
            },
            field: field.clone(),
        };
        class.changes.iter().map(planned).collect()
    }

    /// Requirements come first, one change for each label key.
    pub fn pool_changes(&self, pool: &PoolEdit) -> Vec<PlannedChange> {
        let fields =
            pool.changes.iter().filter(|change| !change.path.starts_with(REQUIREMENTS) && !is_respelling(change));
        let fields = fields.map(|field| PlannedChange {
            causes_drift: (pool.why_unknown.is_none() || field.top_key() != "template").then_some(field.changes_hash),
            field: field.clone(),
        });

        let claims = || self.claims_of(&pool.new.meta.key);
        let is_hidden =
            claims().flat_map(|claim| &claim.after.pool.gaps).any(|gap| gap.check == PoolReason::Requirements);
        let (old, new) = (wordings(pool.live.as_ref().unwrap_or(&pool.new)), wordings(&pool.new));
        let keys: BTreeSet<&String> =
            old.keys().chain(new.keys()).filter(|key| old.get(*key) != new.get(*key)).collect();
        let requirements = keys.into_iter().map(|changed| {
            let mut causes = claims().flat_map(ClaimImpact::new_pool_causes);
            let drifts = causes.any(|cause| matches!(cause, PoolCause::Requirement { key, .. } if **key == **changed));
            let (path, old, new) =
                (format!("{REQUIREMENTS}[{changed}]"), old.get(changed).cloned(), new.get(changed).cloned());
            PlannedChange {
                field: FieldChange { path, old, new, changes_hash: false },
                causes_drift: (drifts || !is_hidden).then_some(drifts),
            }
        });
        requirements.chain(fields).collect()
    }
}

impl PoolEdit {
    /// The changes to what the pool's nodes are made from.
    pub fn template_changes(&self) -> Vec<FieldChange> {
        let is_wanted =
            |change: &&FieldChange| !self.is_evaluated || (change.top_key() == "template" && !is_respelling(change));
        self.changes.iter().filter(is_wanted).cloned().collect()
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

/// What the pool asks of each key.
fn wordings(pool: &Pool) -> BTreeMap<String, Value> {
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
