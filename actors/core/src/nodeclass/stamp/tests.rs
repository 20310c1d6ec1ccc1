use serde_json::{Value, json};

use super::*;
use crate::{
    model::{
        HashVersion::{V4, V5},
        Revision, UnknownFields,
    },
    samples::{HASH, HASH_VERSION, claim, class, cluster_identity, marked, patched, view},
};

const OURS: &str = "b3Vycw==";
const OTHER: &str = "b3RoZXI=";
const THEN: Timestamp = Timestamp::constant(1_000, 0);
const NOW: Timestamp = Timestamp::constant(9_000, 0);

/// A class's spec is told apart by its role. The class under test has `now`.
fn stamp(role: &str, version: HashVersion, bundle: &str) -> HashAnnotation {
    HashAnnotation::new(hash::hash(&class(&json!({"spec": {"role": role}})).spec, version, bundle).unwrap(), version)
}

fn digest(bundle: &str) -> String {
    ClusterIdentity { ca_bundle: bundle.into(), ..cluster_identity() }.ca_bundle_digest()
}

struct Case {
    class: Class,
    claims: Vec<Claim>,
    past: Vec<Revision>,
    others: Vec<Class>,
    settings: ResolverSettings,
}

fn at_generation(generation: i64) -> Case {
    let class = class(&json!({"metadata": {"generation": generation}, "spec": {"role": "now"}}));
    Case { class, claims: vec![], past: vec![], others: vec![], settings: ResolverSettings::default() }
}

impl Case {
    fn stamped(mut self, role: &str, version: HashVersion, bundle: &str) -> Self {
        self.class.stamp = Some(stamp(role, version, bundle));
        self
    }

    fn with_basis(mut self, generation: i64, bundle: &str) -> Self {
        let (uid, hash) = (self.class.meta.uid.clone(), self.class.stamp.clone().unwrap().hash.to_string());
        let ca_bundle_digest = digest(bundle);
        self.class.basis = Some(HashBasis {
            version: 1,
            uid,
            hash,
            generation,
            ca_bundle_digest,
            since: THEN,
            disputed: false,
            unknown: UnknownFields::default(),
        });
        self
    }

    fn handled(mut self, generation: i64) -> Self {
        let ready = json!({"type": "Ready", "status": "True", "observedGeneration": generation});
        self.class.status =
            serde_json::from_value(json!({"conditions": [ready], "subnets": [{"id": "subnet-a"}]})).unwrap();
        self
    }

    fn with_claim(mut self, role: &str, version: HashVersion, bundle: &str) -> Self {
        let named = claim(&json!({"metadata": {"name": format!("n{}", self.claims.len())}}));
        self.claims.push(Claim { stamp: Some(stamp(role, version, bundle)), ..named });
        self
    }

    fn once(mut self, role: &str, version: HashVersion, bundle: &str) -> Self {
        self.past.push(Revision {
            version: 1,
            class: self.class.meta.key.clone(),
            generation: 1,
            hash: stamp(role, version, bundle).hash.to_string(),
            hash_version: version.to_string(),
            ca_bundle_digest: digest(bundle),
            saved: THEN,
            spec: class(&json!({"spec": {"role": role}})).spec,
        });
        self
    }

    fn beside_a_held_class(mut self) -> Self {
        let mut other = at_generation(1).stamped("now", V5, OTHER).with_basis(1, OTHER).class;
        other.meta.key.name = "other".into();
        self.others.push(other);
        self
    }

    fn set(mut self, settings: &Value) -> Self {
        self.settings = serde_json::from_value(settings.clone()).unwrap();
        self
    }

    fn step(&self) -> HashStep {
        let (cluster_identity, view) = (cluster_identity(), view(&self.others, &self.claims));
        decide(
            &HashEvidence::new(&self.class, &cluster_identity, &view, &self.past, !self.claims.is_empty()),
            &self.settings,
            NOW,
        )
    }
}

#[derive(Debug)]
enum Then {
    Nothing,
    Writes(HashVersion, Timestamp),
    Migrates(HashVersion),
    Holds(UnexplainedHash),
}

#[test]
#[rustfmt::skip]
fn a_hash_changes_only_when_an_edit_explains_it() {
    use {UnexplainedHash::*, Then::*};
    let (first, edited) = (|| at_generation(1), || at_generation(2));
    let (accept, force) = (json!({"accept_hash_change": true}), json!({"hash_version": "v5"}));
    for (about, case, then) in vec![
        ("a new class", first(), Migrates(V5)),
        ("at rest", first().stamped("now", V5, OURS).with_basis(1, OURS), Nothing),
        ("a selector edit", edited().stamped("now", V5, OURS).with_basis(1, OURS).handled(1), Writes(V5, THEN)),
        ("an edit", edited().stamped("old", V5, OURS).with_basis(1, OURS), Writes(V5, NOW)),
        ("there and back without us", at_generation(3).stamped("now", V5, OURS).with_basis(1, OURS).handled(3), Writes(V5, NOW)),
        ("a new bundle", edited().stamped("now", V5, OTHER).with_basis(1, OTHER), Holds(BundleChanged)),
        ("a new bundle, accepted", first().stamped("now", V5, OTHER).with_basis(1, OTHER).set(&accept), Writes(V5, NOW)),
        ("a new bundle before v5", edited().stamped("old", V4, OTHER).with_basis(1, OTHER), Writes(V4, NOW)),
        ("a takeover that differs", first().stamped("now", V5, OTHER).handled(1), Holds(NotEdited)),
        ("the same, undated", first().stamped("now", V5, OTHER).with_claim("now", V5, OTHER), Holds(NoSignOfAnEdit)),
        ("the same, edited", edited().stamped("now", V5, OTHER).handled(1).with_claim("now", V5, OTHER), Holds(NeverReproduced)),
        ("the same, with no node", edited().stamped("old", V5, OURS).handled(1), Writes(V5, NOW)),
        ("an edit that history explains", edited().stamped("old", V5, OURS).once("old", V5, OTHER).with_claim("old", V5, OURS), Writes(V5, NOW)),
        ("a restore after a new bundle", first().stamped("now", V5, OTHER).once("now", V5, OTHER), Holds(BundleChanged)),
        ("a restore beside strange claims", first().stamped("now", V5, OURS).once("now", V5, OURS).with_claim("now", V5, OTHER), Writes(V5, THEN)),
        ("a replace", first().with_claim("now", V4, OURS), Writes(V4, NOW)),
        ("a replace with no node", first().handled(1).once("now", V4, OURS), Writes(V4, NOW)),
        ("a replace that edits", edited().once("old", V5, OURS).with_claim("old", V5, OURS), Writes(V5, NOW)),
        ("the same with no history", edited().handled(1).with_claim("old", V5, OURS), Holds(UnknownClaimHashes)),
        ("the same before v5", edited().handled(1).with_claim("old", V4, OURS), Writes(V4, NOW)),
        ("a replace after a new bundle", first().once("now", V5, OTHER).with_claim("now", V5, OTHER).with_claim("now", V5, OURS), Holds(UnknownClaimHashes)),
        ("the same with no node", first().once("now", V5, OTHER).once("now", V5, OURS), Holds(BundleChanged)),
        ("a new class whose claims have our bundle", first().beside_a_held_class().with_claim("now", V5, OURS), Writes(V5, NOW)),
        ("a new class after a new bundle", first().beside_a_held_class(), Holds(BundleChanged)),
        ("a forced version", first().stamped("now", V4, OURS).with_basis(1, OURS).set(&force), Migrates(V5)),
        ("an edit goes before it", edited().stamped("old", V4, OURS).with_basis(1, OURS).set(&force), Writes(V4, NOW)),
        ("a replace in the middle of it", first().with_claim("now", V4, OURS).with_claim("now", V5, OURS).with_claim("now", V5, OURS).set(&force), Writes(V4, NOW)),
    ] {
        let step = case.step();
        let is_right = match (&step, &then) {
            (HashStep::UpToDate, Nothing) => true,
            (HashStep::Write(written, basis), Writes(version, since)) => *written == stamp("now", *version, OURS) && basis.since == *since,
            (HashStep::Migrate(written, _), Migrates(version)) => *written == stamp("now", *version, OURS),
            (HashStep::Hold { why, .. }, Holds(unexplained)) => why.contains(&unexplained.to_string()),
            _ => false,
        };
        assert!(is_right, "{about}: expected {then:?}, got {step:?}");
    }
}

#[test]
fn a_migration_hides_no_drift() {
    let class = class(&json!({"metadata": {"annotations": {HASH: "1", HASH_VERSION: "v4"}}}));
    let with = |hash: &str, version: &str| json!({"metadata": {"annotations": {HASH: hash, HASH_VERSION: version}}});
    for (about, patch, hash) in [
        ("current", with("1", "v4"), Some("2")),
        ("drifted, and not yet marked", with("7", "v4"), Some("7")),
        ("marked for its image", patched(with("1", "v4"), &marked("AMIDrift")), Some("2")),
        ("marked, of an older version", patched(with("7", "v3"), &marked("AMIDrift")), Some("7")),
        ("migrated already", with("7", "v5"), None),
        ("launched with no hash", json!({}), Some("2")),
        ("not launched", json!({"status": null}), None),
    ] {
        let stamp = migrated(&claim(&patch), &class, &HashAnnotation::new(2, V5));
        assert_eq!(stamp, hash.map(|hash| HashAnnotation { hash: hash.into(), version: "v5".into() }), "{about}");
    }
}
