//! Whether a node still is what its class asks for.

mod expected;
mod judge;
#[cfg(test)]
mod tests;
mod verdict;

use std::sync::Arc;

pub(crate) use expected::Baseline;
pub use expected::{Expected, HashTarget};
pub use judge::Evidence;
pub(super) use judge::judge;
pub(crate) use judge::{excuse_selected_reservation, launcher_disagrees};
pub use verdict::{Cause, Gap, MarkChange, Outcome, Verdict};

use crate::model::{Claim, Class, View};

/// A fact, or why we don't have it.
pub type Known<T> = Result<T, Arc<str>>;

/// How a claim is to be judged.
#[derive(Debug)]
pub enum Standing<'a> {
    /// It is being deleted, or is another provider's.
    Exempt,
    /// There is no class to compare it with, and this is all that can be said.
    Settled(Verdict),
    Against(&'a Arc<Class>),
}

pub fn standing<'a>(claim: &Claim, view: &'a View) -> Standing<'a> {
    let unknown = |why: String| Standing::Settled(Verdict::unknown(why.into()));
    let absence = |key| if view.unreadable.contains_key(key) { "cannot be read" } else { "does not exist" };

    if claim.meta.deleting || claim.class.is_none() {
        return Standing::Exempt;
    }
    let Some(pool_key) = &claim.pool else { return unknown("the claim belongs to no pool".to_owned()) };
    let Some(pool) = view.pools.get(pool_key) else { return unknown(format!("{pool_key} {}", absence(pool_key))) };
    let Some(class_key) = pool.class.as_ref().filter(|_| claim.launched.is_some()) else {
        return Standing::Settled(Verdict::default());
    };
    match view.classes.get(class_key) {
        None => unknown(format!("{class_key} {}", absence(class_key))),
        Some(class) if class.meta.deleting => unknown(format!("{class_key} is being deleted")),
        Some(class) => Standing::Against(class),
    }
}
