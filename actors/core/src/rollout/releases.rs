//! The states of a release, and the writes that bring the claims in line with the ledger.
//!
//! ```text
//! Open ─▶ Draining ─▶ (gone)
//!  ▲ └──▶ Withdrawn ─▶ Cooling ─▶ (forgotten)
//!  └───────────┴──────────┘ if Karpenter had begun after all
//! ```

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use jiff::Timestamp;

use super::{
    PoolRollout, WebhookProbe,
    pool::{has_begun, is_not_held},
};
use crate::{
    api::{Release, ReleaseState},
    model::Claim,
    time::between,
};

/// Karpenter may have chosen a node from its cache just as the release was taken back. The claim shows that within
/// this time.
const COOLING: Duration = Duration::from_secs(15);
/// The date of a release that no step asked for. It lasts only while Karpenter is disrupting the claim.
const FOR_NO_TARGET: Timestamp = Timestamp::UNIX_EPOCH;

/// In the order of their urgency.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Write {
    /// Removes the release annotation, and has the gate hold the `Drifted` condition again.
    TakeBack,
    /// Has the gate hold a `Drifted` condition that is True.
    Hold,
    /// Adds the release annotation to a claim that the gate must not hold, such as one that is already being replaced.
    LetPass,
    Release,
    /// Deletes a claim that never came up.
    Delete,
    /// Deletes a bad claim that blocks its own replacement.
    Evict,
    /// Removes all that we did to a claim whose pool has left.
    Restore,
}

impl Write {
    /// Such a write is right only for the target that the pass began with, so the target is read again first.
    pub fn lets_a_node_go(self) -> bool {
        matches!(self, Self::Release | Self::Delete | Self::Evict)
    }
}

impl PoolRollout {
    /// The claims whose release is being taken back. Only a live read shows that it has been.
    pub fn to_confirm(&self) -> Vec<Arc<Claim>> {
        self.entries().filter(|(_, release)| release.is_being_taken_back()).map(|(claim, _)| claim.clone()).collect()
    }

    /// Takes a live read of such a claim. One that is gone or being deleted stays in the count until the watch shows
    /// that too, since the watch then also shows its replacement.
    pub fn confirm(&mut self, live: Arc<Claim>) {
        let name = live.meta.name();
        let index = self.index_of(name).filter(|_| !live.meta.deleting);
        let release = self.record.releases.get_mut(name).filter(|release| release.uid == live.meta.uid);
        let Some((index, release)) = index.zip(release) else { return };
        if has_begun(&live) {
            (release.state, release.since) = (ReleaseState::Open, FOR_NO_TARGET);
        } else if live.release.is_some() || is_not_held(&live) {
            release.state = ReleaseState::Withdrawn;
        } else if release.state == ReleaseState::Withdrawn {
            (release.state, release.since) = (ReleaseState::Cooling, self.now);
        } else if between(release.since, self.now) >= COOLING {
            self.record.releases.remove(name);
        }
        self.claims[index] = live;
    }

    /// Brings the ledger's releases up to date with the claims.
    pub(super) fn review_releases(&mut self) {
        let attempt_began = self.settled().map(|attempt| attempt.since);
        let (mut kept, mut gone) = (BTreeMap::new(), 0);
        for (name, mut release) in std::mem::take(&mut self.record.releases) {
            let Some(claim) = self.claim(&name).filter(|claim| claim.meta.uid == release.uid) else {
                gone += usize::from(release.state != ReleaseState::Draining);
                continue;
            };
            let is_wanted = claim.mark.is_some() && attempt_began.is_some_and(|began| release.since >= began);
            if claim.meta.deleting && release.state != ReleaseState::Draining {
                (release.state, release.since) = (ReleaseState::Draining, self.now);
                gone += 1;
            } else if release.state == ReleaseState::Open && !is_wanted && !has_begun(claim) {
                release.state = ReleaseState::Withdrawn;
            }
            kept.insert(name, release);
        }
        for claim in self.not_deleting().filter(|claim| has_begun(claim)) {
            if claim.release.is_some() || claim.disruption.as_deref() == Some("Drifted") {
                let release = Release::open(claim.meta.uid.clone(), FOR_NO_TARGET);
                kept.entry(claim.meta.name().to_owned()).or_insert(release);
            }
        }
        self.record.releases = kept;
        if let Some(attempt) = self.attempt_mut().filter(|attempt| attempt.new_after.is_some()) {
            attempt.replaced += gone;
        }
    }

    pub(super) fn entries(&self) -> impl Iterator<Item = (&Arc<Claim>, &Release)> {
        self.record.releases.iter().filter_map(|(name, release)| Some((self.claim(name)?, release)))
    }

    /// The open releases that Karpenter has not acted on.
    pub(super) fn not_started(&self) -> impl Iterator<Item = (&Arc<Claim>, &Release)> {
        self.entries().filter(|(claim, release)| release.state == ReleaseState::Open && !has_begun(claim))
    }

    /// Takes back the latest of the releases that have not begun, until `most` are left.
    pub(super) fn withdraw_down_to(&mut self, most: usize) {
        let mut open: Vec<_> = self.not_started().map(|(claim, release)| (release.since, claim.clone())).collect();
        open.sort_by_key(|(since, _)| *since);
        for (_, claim) in open.into_iter().skip(most) {
            self.withdraw(&claim);
        }
    }

    pub(super) fn withdraw(&mut self, claim: &Claim) {
        if let Some(release) = self.record.releases.get_mut(claim.meta.name()) {
            release.state = ReleaseState::Withdrawn;
        }
    }

    /// What is to be done to claims. Whatever lets a node go needs the ledger to have been `saved`.
    pub(super) fn writes(&self, saved: bool, may_delete: bool) -> impl Iterator<Item = (Write, &Arc<Claim>)> {
        let corrections = self.not_deleting().filter_map(move |claim| {
            let is_released = claim.release.is_some();
            let write = match self.record.releases.get(claim.meta.name()) {
                Some(_) if has_begun(claim) => (!is_released).then_some(Write::LetPass),
                Some(release) if release.state == ReleaseState::Open => {
                    (saved && !is_released).then_some(Write::Release)
                }
                _ if is_released => Some(Write::TakeBack),
                _ => (is_not_held(claim) && self.probe == WebhookProbe::Shown).then_some(Write::Hold),
            };
            write.map(|write| (write, claim))
        });
        let deletes = self
            .to_delete()
            .map(|claim| (Write::Delete, claim))
            .chain(self.self_blocked().map(|claim| (Write::Evict, claim)));
        corrections.chain(deletes.filter(move |_| saved && may_delete))
    }

    /// The value of the annotation on a released claim.
    pub fn stored_target(&self) -> &str {
        &self.record.target
    }
}

impl Release {
    pub(super) fn is_being_taken_back(&self) -> bool {
        matches!(self.state, ReleaseState::Withdrawn | ReleaseState::Cooling)
    }
}
