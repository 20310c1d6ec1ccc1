//! What an edit does to one claim.

use serde::Serialize;

use super::{Edit, PoolEdit, lacks_class};
use crate::{
    drift::{class::Cause, fleet::Judged, pool::PoolCause},
    model::{Claim, DriftReason, Key},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Effect {
    NewlyDrifted,
    AlreadyDrifted,
    NoLongerDrifted,
    Unchanged,
    Unknown,
    /// Its pool would be removed.
    Deleted,
}

impl Effect {
    /// For a claim that the edit cannot affect.
    pub fn untouched(claim: &Claim) -> Self {
        if claim.mark.is_some() { Self::AlreadyDrifted } else { Self::Unchanged }
    }
}

pub struct ClaimImpact {
    pub before: Judged,
    pub after: Judged,
    pub effect: Effect,
}

impl ClaimImpact {
    /// `is_left_alone` says whether the edit leaves one of a class's checks as it is. A gap in such a check, as for an
    /// instance that has just ended, hides nothing that the edit does.
    pub(super) fn of(
        before: Judged,
        after: Judged,
        edit: &Edit,
        is_left_alone: impl Fn(&Key, Option<DriftReason>) -> bool,
    ) -> Self {
        let impact = Self { before, after, effect: Effect::Unknown };
        let Self { before, after, .. } = &impact;
        let (claim, pool) = (&after.claim, edit.pool_of(&after.claim));
        // A pool without its class drifts no node, so there is nothing more to know.
        let is_classless = pool.is_some_and(|pool| pool.is_evaluated && lacks_class(&pool.new, &edit.after));
        let is_unaffected = after.class.as_ref().is_some_and(|class| {
            !pool.is_some_and(PoolEdit::moves_class)
                && after.verdict.gaps.iter().all(|gap| is_left_alone(&class.meta.key, gap.check))
        });
        let effect = match (before.is_drifted(), after.is_drifted()) {
            // Karpenter may not share our old verdict, so a new cause on an unmarked claim is new drift.
            (_, true) if claim.mark.is_some() || !impact.has_new_cause() => Effect::AlreadyDrifted,
            (_, true) => Effect::NewlyDrifted,
            _ if pool.is_some_and(|pool| pool.why_unknown.is_some() || !after.pool.gaps.is_empty()) => Effect::Unknown,
            _ if after.pool.defers_to_mark(claim) => Effect::AlreadyDrifted,
            _ if is_classless => Effect::untouched(claim),
            (true, _) if after.verdict.gaps.is_empty() => Effect::NoLongerDrifted,
            (false, _) if after.verdict.gaps.is_empty() || is_unaffected => Effect::untouched(claim),
            _ => Effect::Unknown,
        };
        Self { effect, ..impact }
    }

    pub fn is_drifted(&self) -> bool {
        matches!(self.effect, Effect::NewlyDrifted | Effect::AlreadyDrifted)
    }

    pub fn has_new_cause(&self) -> bool {
        self.new_causes().next().is_some() || self.new_pool_causes().next().is_some()
    }

    /// The causes in the class that the edit brings about.
    pub fn new_causes(&self) -> impl Iterator<Item = &Cause> {
        self.after.verdict.causes.iter().filter(|cause| !self.before.verdict.causes.contains(cause))
    }

    pub fn new_pool_causes(&self) -> impl Iterator<Item = &PoolCause> {
        self.after.pool.causes.iter().filter(|cause| !self.before.pool.causes.contains(cause))
    }
}
