//! Whether to change a class's hash annotation. A new hash replaces every node of the class, so it is
//! written only when an edit explains it.

mod evidence;
#[cfg(test)]
mod tests;

use jiff::Timestamp;

pub use self::evidence::HashEvidence;
use crate::{
    hash,
    hash::HashVersion,
    model::{Claim, Class, ClusterIdentity, DriftReason, HashAnnotation, HashBasis, READY, View},
    settings::ResolverSettings,
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum HashStep {
    UpToDate,
    Write(HashAnnotation, HashBasis),
    /// The version changes: claims are annotated first, with [`migrated`], and the class last.
    Migrate(HashAnnotation, HashBasis),
    /// The hash stays as it is. `record` is a basis to write beside it, so that the mismatch survives a restart.
    Hold {
        why: String,
        record: Option<HashBasis>,
    },
}

/// The version that a class is hashed with now, or would be if it has no hash yet.
pub fn version_of(class: &Class) -> Result<HashVersion, String> {
    let Some(label) = class.stamp.as_ref().map(|stamp| &*stamp.version).filter(|label| !label.is_empty()) else {
        return Ok(class.features.default_hash_version);
    };
    let known = label.parse().ok().filter(|version| class.features.hash_versions.contains(version));
    known.ok_or_else(|| format!("hash version {label:?} is not one that nodeward knows for this kind"))
}

/// Our own hash of the class's spec, under the class's version.
pub fn computed(class: &Class, cluster_identity: &ClusterIdentity) -> Result<HashAnnotation, String> {
    computed_with(class, cluster_identity, version_of(class)?)
}

fn computed_with(
    class: &Class,
    cluster_identity: &ClusterIdentity,
    version: HashVersion,
) -> Result<HashAnnotation, String> {
    let hash = hash::hash(&class.spec, version, &cluster_identity.ca_bundle);
    hash.map(|hash| HashAnnotation::new(hash, version)).map_err(|error| format!("the spec cannot be hashed: {error}"))
}

/// Why an edit may not be what makes our hash differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
enum UnexplainedHash {
    #[error("the CA bundle has changed")]
    BundleChanged,
    #[error("we have never been able to reproduce its hash")]
    NeverReproduced,
    #[error("it has not been edited")]
    NotEdited,
    #[error("nothing shows that it has been edited")]
    NoSignOfAnEdit,
    #[error("its claims have hashes that no spec in its history gives")]
    UnknownClaimHashes,
}

/// [`decide`] with no evidence but the class itself. `would_drift_nodes` says whether a wrong hash would drift any node.
pub fn next_step(
    class: &Class,
    cluster_identity: &ClusterIdentity,
    settings: &ResolverSettings,
    would_drift_nodes: impl Fn() -> bool,
    now: Timestamp,
) -> HashStep {
    decide(&HashEvidence::new(class, cluster_identity, &View::default(), &[], would_drift_nodes()), settings, now)
}

pub fn decide(evidence: &HashEvidence<'_>, settings: &ResolverSettings, now: Timestamp) -> HashStep {
    let HashEvidence { class, cluster_identity, .. } = *evidence;
    let basis_of = |stamp: &HashAnnotation| HashBasis {
        version: HashBasis::VERSION,
        uid: class.meta.uid.clone(),
        hash: stamp.hash.to_string(),
        generation: class.meta.generation,
        ca_bundle_digest: cluster_identity.ca_bundle_digest(),
        since: evidence.since(stamp).unwrap_or(crate::time::whole_seconds(now)),
        disputed: false,
        unknown: class.basis.as_ref().map(|basis| basis.unknown.clone()).unwrap_or_default(),
    };
    let hold = |why: String| {
        let disputed = || class.stamp.as_ref().map(|stamp| HashBasis { disputed: true, ..basis_of(stamp) });
        HashStep::Hold { why, record: if class.basis.is_none() { disputed() } else { None } }
    };

    let forced = settings.hash_version.filter(|version| class.features.hash_versions.contains(version));
    let stored = class.stamp.as_ref().filter(|stamp| !stamp.version.is_empty());
    // An edit is settled under the old version first, or a migration would hide it.
    let old_version = if stored.is_some() { version_of(class).map(Some) } else { Ok(evidence.lost_version(forced)) };
    let (version, migrates) = match (old_version, forced) {
        (Ok(Some(old)), _) => (old, false),
        (Ok(None), _) => (forced.unwrap_or(class.features.default_hash_version), true),
        (Err(_), Some(forced)) => (forced, true),
        (Err(why), None) => return hold(why),
    };
    let ours = match computed_with(class, cluster_identity, version) {
        Ok(ours) => ours,
        Err(why) => return hold(why),
    };
    let is_new = stored != Some(&ours);
    if let Some(unexplained) =
        (is_new && !settings.accept_hash_change).then(|| unexplained(evidence, stored, version)).flatten()
        && !(migrates && stored.is_some())
    {
        return hold(format!(
            "we compute hash {} but the class has {}, and {unexplained}. Check cluster_ca_bundle; \
             if the change is real, set resolver.accept_hash_change, which drifts every node of the class",
            ours.hash,
            stored.map_or("none", |stamp| &stamp.hash)
        ));
    }
    let basis = basis_of(&ours);
    match forced
        .filter(|forced| !is_new && *forced != version)
        .map(|forced| computed_with(class, cluster_identity, forced))
    {
        Some(Ok(target)) => HashStep::Migrate(target.clone(), basis_of(&target)),
        Some(Err(why)) => hold(why),
        None if migrates => HashStep::Migrate(ours, basis),
        None if class.basis.as_ref() == Some(&basis) => HashStep::UpToDate,
        None => HashStep::Write(ours, basis),
    }
}

/// The last generation that a controller has reconciled, if the API's conditions have `observedGeneration`.
fn status_generation(class: &Class) -> Option<i64> {
    // One from before a restore can be ahead of the class.
    class.status.condition(READY)?.observed_generation.filter(|observed| *observed <= class.meta.generation)
}

/// Since when a class that has our hash has had it without a break. Our record cannot say once another
/// controller has reconciled a later spec: the hash may have gone to another value and back.
pub(crate) fn unbroken_since(class: &Class) -> Option<Timestamp> {
    let basis = class.basis.as_ref()?;
    let handled = if class.features.dated_status { status_generation(class) } else { Some(class.meta.generation - 1) };
    handled.is_none_or(|handled| handled <= basis.generation).then_some(basis.since)
}

fn unexplained(
    evidence: &HashEvidence<'_>,
    stored: Option<&HashAnnotation>,
    version: HashVersion,
) -> Option<UnexplainedHash> {
    let HashEvidence { class, cluster_identity, would_drift_nodes, .. } = *evidence;
    let (generation, handled) = (class.meta.generation, status_generation(class));
    let bundle_counts = version.uses_ca_bundle();
    let Some(stored) = stored else {
        let only_an_edit_can_differ = !bundle_counts && handled.is_some_and(|handled| handled < generation);
        if !only_an_edit_can_differ && evidence.has_claims_with_unknown_hashes(version) {
            return Some(UnexplainedHash::UnknownClaimHashes);
        }
        let has_changed = || evidence.has_had_another_bundle() || evidence.bundle_changed_elsewhere();
        return (bundle_counts && !evidence.has_known_claims() && has_changed())
            .then_some(UnexplainedHash::BundleChanged);
    };
    if evidence.reproduces(stored) {
        return None;
    }
    match &class.basis {
        Some(basis) if bundle_counts && basis.ca_bundle_digest != cluster_identity.ca_bundle_digest() => {
            Some(UnexplainedHash::BundleChanged)
        }
        Some(basis) if basis.disputed => Some(UnexplainedHash::NeverReproduced),
        Some(basis) => (basis.generation == generation).then_some(UnexplainedHash::NotEdited),
        None if handled == Some(generation) => Some(UnexplainedHash::NotEdited),
        None if handled.is_none() && would_drift_nodes => Some(UnexplainedHash::NoSignOfAnEdit),
        None if !bundle_counts => None,
        None if evidence.was_made_with_another_bundle(stored) || evidence.bundle_changed_elsewhere() => {
            Some(UnexplainedHash::BundleChanged)
        }
        // The edit may be of a selector, which changes no hash, and our bundle may be wrong.
        None => would_drift_nodes.then_some(UnexplainedHash::NeverReproduced),
    }
}

/// The hash annotations that a claim gets when its class moves to `target`, unless it has that version already.
pub fn migrated(claim: &Claim, class: &Class, target: &HashAnnotation) -> Option<HashAnnotation> {
    let Some(old) = &claim.stamp else { return claim.launched.map(|_| target.clone()) };
    if old.version == target.version {
        return None;
    }
    let stays_drifted = match class.stamp.as_ref().filter(|stamp| stamp.is_comparable_with(old)) {
        Some(stamp) => stamp.hash != old.hash || claim.marked_for() == Some(DriftReason::Hash),
        None => claim.mark.is_some(),
    };
    let hash = if stays_drifted { &old.hash } else { &target.hash };
    Some(HashAnnotation { hash: hash.clone(), version: target.version.clone() })
}
