//! Which changes to a class or pool can drift nodes, and who made them.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde_json::Value;

use super::{SKEW, bounded, clipped};
use crate::{
    hash::{diff, diff::FieldChange},
    model::{
        Class, Meta, Pool,
        history::{Authors, Check, Edit},
    },
    nodeclass::stamp,
    time::{after, before, whole_seconds},
};

/// How the paths begin that are not hashed, and still decide what a node must be.
const SELECTORS: [(&str, Check); 8] = [
    ("spec.amiSelector", Check::Image),
    ("spec.amiFamily", Check::Image),
    ("spec.securityGroupSelector", Check::SecurityGroups),
    ("spec.subnetSelector", Check::Subnet),
    ("spec.capacityReservationSelector", Check::Reservation),
    ("spec.placementGroupSelector", Check::PlacementGroup),
    ("spec.template.spec.requirements", Check::Requirements),
    ("spec.requirements", Check::Requirements),
];

/// An edit whose author has yet to be looked up.
pub struct UnattributedEdit {
    pub object: Meta,
    pub seen: Timestamp,
    paths: Vec<String>,
    checks: BTreeSet<Check>,
}

impl UnattributedEdit {
    pub fn of_class(old: &Class, new: &Class, now: Timestamp) -> Option<Self> {
        if old.spec == new.spec {
            return None;
        }
        let hashed = stamp::version_of(new).ok().and_then(|version| diff::specs(&old.spec, &new.spec, version).ok());
        let changes = hashed.unwrap_or_else(|| diff::values(old.spec.as_value(), new.spec.as_value()));
        Self::of(&new.meta, changes, Check::Hash, now)
    }

    pub fn of_pool(old: &Pool, new: &Pool, now: Timestamp) -> Option<Self> {
        if old.spec == new.spec {
            return None;
        }
        let changes = diff::pools(&old.spec, &new.spec).unwrap_or_else(|_| diff::values(&old.spec, &new.spec));
        Self::of(&new.meta, changes, Check::PoolHash, now)
    }

    fn of(object: &Meta, changes: Vec<FieldChange>, hash: Check, seen: Timestamp) -> Option<Self> {
        let (mut paths, mut checks) = (Vec::new(), BTreeSet::new());
        for FieldChange { path, changes_hash, .. } in changes {
            let selector = SELECTORS.iter().find(|(start, _)| path.starts_with(start)).map(|(_, check)| *check);
            if changes_hash || selector.is_some() {
                checks.extend(selector.into_iter().chain(changes_hash.then_some(hash)));
                paths.push(path);
            }
        }
        (!paths.is_empty()).then(|| Self { object: object.clone(), seen, paths, checks })
    }

    pub fn attributed(self, authors: Option<&Authors>) -> Edit {
        Edit {
            at: whole_seconds(self.seen),
            manager: authors.and_then(|authors| self.author(authors)).map(clipped),
            object: self.object.key,
            fields: bounded(self.paths),
            checks: self.checks,
        }
    }

    /// The field manager that owns a changed field. Nobody owns a removed field, and a later edit may have taken one
    /// over, so the manager that wrote at the time of the edit comes first.
    fn author(&self, authors: &Authors) -> Option<String> {
        let is_unchanged = authors.generation == self.object.generation;
        let around = before(self.seen, SKEW)..=after(self.seen, SKEW);
        let of_spec = authors.managed_fields.iter().filter(|author| !author.fields_v1["f:spec"].is_null());
        let ranked = of_spec.filter(|_| authors.uid == self.object.uid).filter_map(|author| {
            let is_owner = is_unchanged && self.paths.iter().any(|path| owns(&author.fields_v1, path));
            let was_there = author.time.is_some_and(|time| around.contains(&time));
            (is_owner || was_there).then_some(((was_there, is_owner, author.time), &author.manager))
        });
        let ranked = ranked.collect::<Vec<_>>();
        // After a further edit, two that wrote at about that time cannot be told apart.
        let is_clear = is_unchanged || ranked.len() == 1;
        ranked.into_iter().max().filter(|_| is_clear).map(|(_, manager)| manager.clone())
    }
}

/// A key may hold dots, so the path cannot be split beforehand.
fn owns(fields: &Value, path: &str) -> bool {
    let mut keys = fields.as_object().into_iter().flatten();
    keys.any(|(key, inner)| match key.strip_prefix("f:").and_then(|key| path.strip_prefix(key)) {
        Some(rest) if rest.is_empty() || rest.starts_with('[') => true,
        Some(rest) => {
            let is_atomic = inner.as_object().is_some_and(serde_json::Map::is_empty);
            rest.strip_prefix('.').is_some_and(|rest| is_atomic || owns(inner, rest))
        }
        None => false,
    })
}
