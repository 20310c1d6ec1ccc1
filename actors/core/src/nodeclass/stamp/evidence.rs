//! What shows whether we compute the same hash as Karpenter, when a class's own annotations are lost or not ours.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use super::{computed, unbroken_since};
use crate::{
    hash::hash,
    model::{Class, ClusterIdentity, HashAnnotation, HashVersion, Revision, View},
};

#[derive(Clone, Copy)]
pub struct HashEvidence<'a> {
    pub(super) class: &'a Class,
    pub(super) cluster_identity: &'a ClusterIdentity,
    view: &'a View,
    /// The specs that a class of this name has had.
    past: &'a [Revision],
    /// A wrong hash would drift some node.
    pub(super) would_drift_nodes: bool,
}

impl<'a> HashEvidence<'a> {
    pub fn new(
        class: &'a Class,
        cluster_identity: &'a ClusterIdentity,
        view: &'a View,
        past: &'a [Revision],
        would_drift_nodes: bool,
    ) -> Self {
        Self { class, cluster_identity, view, past, would_drift_nodes }
    }

    /// What each known spec hashes to with the bundle that we have now.
    fn known_hashes(&self, version: HashVersion) -> BTreeSet<String> {
        let specs = self.past.iter().map(|revision| &revision.spec).chain([&self.class.spec]);
        specs
            .filter_map(|spec| hash(spec, version, &self.cluster_identity.ca_bundle).ok())
            .map(|hash| hash.to_string())
            .collect()
    }

    /// Whether a known spec gives this hash, which proves that it was computed with our CA bundle.
    pub(super) fn reproduces(&self, stamp: &HashAnnotation) -> bool {
        stamp.version.parse().is_ok_and(|version| self.known_hashes(version).contains(&*stamp.hash))
    }

    pub(super) fn was_made_with_another_bundle(&self, stamp: &HashAnnotation) -> bool {
        let ours = self.cluster_identity.ca_bundle_digest();
        self.past.iter().any(|revision| revision.matches(stamp) && revision.ca_bundle_digest != ours)
    }

    pub(super) fn has_had_another_bundle(&self) -> bool {
        let ours = self.cluster_identity.ca_bundle_digest();
        self.past.iter().any(|revision| revision.ca_bundle_digest != ours)
    }

    /// Whether some claim shows that Karpenter has had our CA bundle.
    pub(super) fn has_known_claims(&self) -> bool {
        let stamps = self.view.claims_of(&self.class.meta.key).filter_map(|claim| claim.stamp.as_ref());
        let distinct: BTreeMap<_, _> = stamps.map(|stamp| (&stamp.hash, stamp)).collect();
        distinct.into_values().any(|stamp| self.reproduces(stamp))
    }

    /// Whether another class shows that the CA bundle has changed. A cluster has one bundle, so that applies here too.
    pub(super) fn bundle_changed_elsewhere(&self) -> bool {
        let ours = self.cluster_identity.ca_bundle_digest();
        let others =
            self.view.classes.values().filter(|other| other.meta.key != self.class.meta.key && !other.meta.deleting);
        let mut under_another = others.filter(|other| {
            other.basis.as_ref().is_some_and(|basis| !basis.disputed && basis.ca_bundle_digest != ours)
        });
        under_another.any(|other| {
            let has_bundle = |stamp: &HashAnnotation| stamp.version.parse().is_ok_and(HashVersion::uses_ca_bundle);
            computed(other, self.cluster_identity).is_ok_and(|stamp| has_bundle(&stamp) && other.stamp != Some(stamp))
        })
    }

    /// Whether our hash would newly drift a claim whose own hash no known spec gives.
    pub(super) fn has_claims_with_unknown_hashes(&self, version: HashVersion) -> bool {
        let (mut known, label) = (self.known_hashes(version), version.to_string());
        // A claim that was drifted when its class was migrated has the old version's hash.
        known.extend(self.past.iter().filter(|old| old.hash_version != label).map(|old| old.hash.clone()));
        let unmarked =
            self.view.claims_of(&self.class.meta.key).filter(|claim| claim.mark.is_none() && !claim.meta.deleting);
        unmarked
            .filter_map(|claim| claim.stamp.as_ref())
            .any(|stamp| *stamp.version == label && !known.contains(&*stamp.hash))
    }

    /// The version of a class that has lost its annotations. `None` for one that never had any.
    pub(super) fn lost_version(&self, forced: Option<HashVersion>) -> Option<HashVersion> {
        let known =
            |label: &str| label.parse().ok().filter(|version| self.class.features.hash_versions.contains(version));
        let mut claims = BTreeMap::<HashVersion, usize>::new();
        for version in
            self.view.claims_of(&self.class.meta.key).filter_map(|claim| known(&claim.stamp.as_ref()?.version))
        {
            *claims.entry(version).or_default() += 1;
        }
        // Claims that a forced migration has yet to reach show where it started from.
        let commonest = claims.into_iter().max_by_key(|(version, count)| (Some(*version) != forced, *count));
        let last_saved = || {
            let was_resolved = !self.class.status.subnets.is_empty();
            let last = self.past.iter().max_by_key(|revision| (revision.saved, revision.generation));
            known(&last.filter(|_| was_resolved)?.hash_version)
        };
        commonest.map(|(version, _)| version).or_else(last_saved)
    }

    /// When the class got this hash, or `None` to use the current time. Claims created long after that with
    /// another hash are not marked as drifted, and losing our annotation must not change that.
    pub(super) fn since(&self, stamp: &HashAnnotation) -> Option<Timestamp> {
        if self.class.stamp.as_ref().is_none_or(|stored| stored.hash != stamp.hash) {
            return None;
        }
        if self.class.basis.as_ref().is_some_and(|basis| !basis.disputed) {
            return unbroken_since(self.class);
        }
        let first_seen = self.past.iter().find(|revision| revision.matches(stamp))?.saved;
        self.has_claims_with_unknown_hashes(stamp.version.parse().ok()?).then_some(first_seen)
    }
}
