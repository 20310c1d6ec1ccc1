//! One copy of a class: what it is made of, and whether claims can be launched from it.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};

use super::Unusable;
use crate::{
    api::{ClassCopy, CopyRecord, LaunchRecord, Ledger, PoolRecord},
    model::{Class, ImageEntry, ImageSource, READY},
    rollout::{
        images::{Holds, hold_of, selectors_of, variant_of},
        parts::ClassState,
    },
};

/// The most terms that Karpenter's CRD allows in one selector.
const MAX_TERMS: usize = 30;
/// A class's name is the value of a label on its nodes.
const MAX_NAME: usize = 63;
const SUFFIX: &str = "-copy-";
const SUFFIX_DIGITS: usize = 6;
/// This many redirected claims in a row that fail show that the copy has gone stale.
pub(super) const MAX_FAILURES: usize = 3;

/// Whether the pool's claims can be launched from this copy, which is its good one. The leader and the webhook both ask.
pub(super) fn check(pool: &PoolRecord, copy: &Class, record: &CopyRecord) -> Result<(), Unusable> {
    let name = || copy.meta.name().to_owned();
    match &pool.launches {
        _ if copy.meta.deleting => Err(Unusable::CopyDeleted(name())),
        _ if copy.meta.generation > 1 => Err(Unusable::CopyEdited(name())),
        _ if !is_ready(copy) => Err(Unusable::CopyNotReady(name())),
        _ if recorded_images(copy, record) != copy.status.amis => Err(Unusable::CopyImageChanged(name())),
        Some(LaunchRecord { denied_image: Some(image), .. }) => Err(Unusable::ImageDenied(image.clone())),
        Some(LaunchRecord { daemon_set: Some(it), .. }) => Err(Unusable::DaemonSetSelectsClass(it.clone())),
        Some(LaunchRecord { failed, .. }) if failed.len() >= MAX_FAILURES && pool.halt().is_none() => {
            Err(Unusable::CopyFails(name()))
        }
        _ => Ok(()),
    }
}

pub(super) fn is_ready(class: &Class) -> bool {
    class.status.condition(READY).is_some_and(|ready| ready.holds_for(class.meta.generation))
}

/// The copy's images, with the recorded one in place of any other for the same machines.
pub(super) fn recorded_images(copy: &Class, record: &CopyRecord) -> Vec<ImageEntry> {
    let recorded = |entry: &ImageEntry| {
        let same = record.images.iter().find(|it| variant_of(&it.requirements) == variant_of(&entry.requirements));
        same.filter(|it| it.id != entry.id).unwrap_or(entry).clone()
    };
    copy.status.amis.iter().map(recorded).collect()
}

/// The images that the webhook holds: those of the classes under `images`, and those of the copies.
pub fn holds_in(ledger: &Ledger) -> Holds {
    let of_copy = |(name, copy): (&String, &CopyRecord)| {
        Some((name.clone(), hold_of(copy.held_selectors.clone()?, &copy.images)))
    };
    ledger.classes.clone().into_iter().chain(ledger.copies.iter().filter_map(of_copy)).collect()
}

/// An image that is chosen by id loses what its alias says of the machines that it is for, so an alias stays.
fn has_alias(class: &Class) -> bool {
    matches!(class.selectors.images, ImageSource::Published(_))
}

pub(super) fn record_of(class: &Class, state: &ClassState) -> CopyRecord {
    CopyRecord {
        of: class.meta.name().to_owned(),
        state: state.exact.clone(),
        images: class.status.amis.clone(),
        held_selectors: has_alias(class).then(|| selectors_of(class.spec.as_value())),
        ..CopyRecord::default()
    }
}

/// `seed` is a digest that no other copy of the class has.
pub(super) fn name_for(class: &Class, seed: &str) -> String {
    let start: String = class.meta.name().chars().take(MAX_NAME - SUFFIX.len() - SUFFIX_DIGITS).collect();
    format!("{}{SUFFIX}{seed:.SUFFIX_DIGITS$}", start.trim_end_matches(['.', '-']))
}

/// The copy selects by id what the class has now.
pub(super) fn plan_copy(class: &Class, name: &str) -> ClassCopy {
    let status = &class.status;
    let images = status.amis.iter().filter(|_| !has_alias(class)).map(|image| image.id.as_str());
    let by_id: [(&str, BTreeSet<&str>); 3] = [
        ("amiSelectorTerms", images.collect()),
        ("subnetSelectorTerms", status.subnets.iter().map(|subnet| subnet.id.as_str()).collect()),
        ("securityGroupSelectorTerms", status.security_groups.iter().map(|group| group.id.as_str()).collect()),
    ];
    let fitting = by_id.into_iter().filter(|(_, ids)| (1..=MAX_TERMS).contains(&ids.len()));
    let selectors: Map<String, Value> =
        fitting.map(|(field, ids)| (field.to_owned(), ids.iter().map(|id| json!({"id": id})).collect())).collect();
    ClassCopy { original: class.meta.clone(), name: name.to_owned(), selectors }
}
