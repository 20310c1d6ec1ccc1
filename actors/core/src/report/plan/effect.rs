//! What a plan does to one claim.

use serde::Serialize;

use super::{ClaimPlan, pools::Edit};
use crate::{
    drift::{
        class::Cause,
        fleet::Judged,
        pool::{PoolCause, PoolReason},
    },
    model::{Claim, DriftReason, Key},
    report::evaluator::reason_of,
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
    /// For a claim that the plan cannot affect.
    pub(super) fn untouched(claim: &Claim) -> Self {
        if claim.mark.is_some() { Self::AlreadyDrifted } else { Self::Unchanged }
    }
}

/// The nodes that are not deleted, by effect.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Counts {
    pub newly_drifted: usize,
    pub already_drifted: usize,
    pub no_longer_drifted: usize,
    pub unchanged: usize,
    pub unknown: usize,
}

impl Counts {
    pub fn total(&self) -> usize {
        self.newly_drifted + self.already_drifted + self.no_longer_drifted + self.unchanged + self.unknown
    }

    fn add(&mut self, effect: Effect) {
        *match effect {
            Effect::NewlyDrifted => &mut self.newly_drifted,
            Effect::AlreadyDrifted => &mut self.already_drifted,
            Effect::NoLongerDrifted => &mut self.no_longer_drifted,
            Effect::Unchanged => &mut self.unchanged,
            Effect::Unknown => &mut self.unknown,
            Effect::Deleted => return,
        } += 1;
    }
}

impl FromIterator<Effect> for Counts {
    fn from_iter<I: IntoIterator<Item = Effect>>(effects: I) -> Self {
        let mut counts = Self::default();
        for effect in effects {
            counts.add(effect);
        }
        counts
    }
}

pub(super) struct Fate {
    before: Judged,
    pub after: Judged,
    pub effect: Effect,
}

impl Fate {
    /// `is_left_alone` says whether the plan leaves one of a class's checks as it is. A gap in such
    /// a check, as for an instance that has just ended, hides nothing that the plan does. Nor does
    /// one for a pool that `is_classless`: that is a finding, and there is nothing more to know.
    pub fn of(
        before: Judged,
        after: Judged,
        pool: Option<&Edit>,
        is_classless: bool,
        is_left_alone: impl Fn(&Key, Option<DriftReason>) -> bool,
    ) -> Self {
        let fate = Self { before, after, effect: Effect::Unknown };
        let Self { before, after, .. } = &fate;
        let claim = &after.claim;
        let is_unaffected = after.class.as_ref().is_some_and(|class| {
            !pool.is_some_and(Edit::moves_class)
                && after.verdict.gaps.iter().all(|gap| is_left_alone(&class.meta.key, gap.check))
        });
        let effect = match (before.is_drifted(), after.is_drifted()) {
            // Karpenter may not share our old verdict, so a new cause on an unmarked claim is new drift.
            (_, true) if claim.mark.is_some() || !fate.has_new_cause() => Effect::AlreadyDrifted,
            (_, true) => Effect::NewlyDrifted,
            _ if pool.is_some_and(|edit| edit.doubt.is_some() || !after.pool.gaps.is_empty()) => Effect::Unknown,
            _ if after.pool.defers_to_mark(claim) => Effect::AlreadyDrifted,
            _ if is_classless => Effect::untouched(claim),
            (true, _) if after.verdict.gaps.is_empty() => Effect::NoLongerDrifted,
            (false, _) if after.verdict.gaps.is_empty() || is_unaffected => Effect::untouched(claim),
            _ => Effect::Unknown,
        };
        Self { effect, ..fate }
    }

    pub fn is_drifted(&self) -> bool {
        matches!(self.effect, Effect::NewlyDrifted | Effect::AlreadyDrifted)
    }

    pub fn has_new_cause(&self) -> bool {
        self.new_causes().next().is_some() || self.new_pool_causes().next().is_some()
    }

    /// The causes in the class that the plan brings about.
    pub fn new_causes(&self) -> impl Iterator<Item = &Cause> {
        self.after.verdict.causes.iter().filter(|cause| !self.before.verdict.causes.contains(cause))
    }

    pub fn new_pool_causes(&self) -> impl Iterator<Item = &PoolCause> {
        self.after.pool.causes.iter().filter(|cause| !self.before.pool.causes.contains(cause))
    }

    pub fn describe(&self) -> ClaimPlan {
        let Judged { claim, pool, verdict, .. } = &self.after;
        let of_class =
            verdict.causes.first().filter(|_| !pool.defers_to_mark(claim)).map(|cause| reason_of(claim, cause));
        let kept = claim.mark.as_ref().filter(|_| self.effect == Effect::AlreadyDrifted).map(|mark| &*mark.reason);
        ClaimPlan::of(claim, self.effect, pool.reason().map(PoolReason::name).or(of_class).or(kept))
    }
}
