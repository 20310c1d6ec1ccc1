//! One copy of a class: what it is made of, and whether claims can be launched from it.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};

use crate::{
    api::{ClassCopy, CopyRecord, Ignore, LaunchRecord, Ledger, PoolRecord},
    model::{Class, ImageEntry, ImageId, ImageSource, READY, SubnetId},
    rollout::{
        digest,
        images::{Holds, hold_of, selectors_of, variant_of},
        parts::{class_digest, groups_of},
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

/// What a class launches now.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ClassState {
    /// A digest of its whole spec, and of the images, subnets and groups that it has.
    pub exact: String,
    /// The same without its selectors and what `ignore` lists. A class and its copy have the same.
    pub launched: String,
}

impl ClassState {
    pub fn of(class: &Class, ignore: &Ignore) -> Self {
        let status = &class.status;
        let images: BTreeSet<&ImageId> = status.amis.iter().map(|image| &image.id).collect();
        let subnets: BTreeSet<&SubnetId> = status.subnets.iter().map(|subnet| &subnet.id).collect();
        Self {
            exact: digest(json!([class.spec.as_value(), images, subnets, groups_of(class, &Ignore::default())])),
            launched: digest(json!([class_digest(class, ignore), images, subnets, groups_of(class, ignore)])),
        }
    }
}

/// Why launches cannot use a pool's good copy. Users see the name of a variant as the reason of `LaunchesProtected`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error, strum::IntoStaticStr)]
pub enum Unusable {
    #[error("there is no copy of what it last ran well, since a change was under way before one could be made")]
    NoCopy,
    #[error("the copy of its class cannot be created: {0}")]
    CopyNotCreated(String),
    #[error("its last good copy {0} has been deleted")]
    CopyDeleted(String),
    #[error("its last good copy {0} has been edited")]
    CopyEdited(String),
    #[error("its last good copy {0} is not Ready")]
    CopyNotReady(String),
    #[error("its last good copy {0} has another image than it was made with")]
    CopyImageChanged(String),
    #[error("its last good copy has the image {0}, which is denied")]
    ImageDenied(String),
    #[error("three claims in a row from its last good copy {0} failed to launch or come up")]
    CopyFails(String),
    #[error("the DaemonSet {0} selects nodes by the name of their class, and would not run on a node from a copy")]
    DaemonSetSelectsClass(String),
    #[error("the webhook configuration has no entry that redirects its claims")]
    NotRegistered,
}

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
