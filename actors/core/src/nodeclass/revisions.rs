//! Which past specs of a class are worth keeping.

use std::cmp::Reverse;

use crate::model::{HashAnnotation, Revision};

/// How many revisions are kept besides those whose hash a claim or the class itself has.
pub const SPARE_REVISIONS: usize = 10;

/// The revisions of one class that can be deleted: all but those with a `carried` hash and the newest `spare` others.
pub fn surplus<'a>(revisions: &[&'a Revision], carried: &[&HashAnnotation], spare: usize) -> Vec<&'a Revision> {
    // By the hash alone: a drifted claim keeps its hash through a migration, under the new version.
    let mut others = revisions.to_vec();
    others.retain(|revision| !carried.iter().any(|stamp| revision.hash == *stamp.hash));
    others.sort_by_key(|revision| Reverse((revision.saved, revision.generation)));
    others.into_iter().skip(spare).collect()
}
