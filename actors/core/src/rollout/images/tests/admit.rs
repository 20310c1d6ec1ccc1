//! The webhook's rule. An image's name says what it is for: `x` is amd64, `a` is arm64, `g` is amd64 with a GPU.

use serde_json::{Value, json};

use crate::{
    model::{Image, ImageEntry, Variant, labels},
    nodeclass::images::Candidate,
    rollout::images::{
        KnownHolds,
        admit::{selectors_of, variant_of},
        keep_images,
    },
};

fn spec() -> Value {
    json!({"amiSelectorTerms": [{"name": "node-*"}], "amiFamily": "AL2023", "role": "nodes"})
}

fn holds() -> KnownHolds {
    let pinned = |id| json!({"inForce": {"id": id, "name": id}});
    let hold = json!({"selectors": selectors_of(&spec()), "variants": {"amd64": pinned("x2"), "arm64": pinned("a2")}});
    KnownHolds { holds: serde_json::from_value(json!({"default": hold})).unwrap(), is_frozen: false }
}

fn entries(ids: &str) -> Value {
    let entry = |id: &str| {
        let architecture = if id.starts_with('a') { "arm64" } else { "amd64" };
        let mut requirements = vec![json!({"key": labels::ARCH, "operator": "In", "values": [architecture]})];
        requirements.extend(id.starts_with('g').then(|| json!({"key": labels::GPU_COUNT, "operator": "Exists"})));
        json!({"id": id, "name": id, "requirements": requirements})
    };
    ids.split_whitespace().map(entry).collect()
}

fn class(ids: &str) -> Value {
    let conditions = [json!({"type": "AMIsReady", "status": "True", "observedGeneration": 1})];
    let status = json!({"amis": entries(ids), "conditions": conditions});
    json!({"metadata": {"name": "default", "generation": 1}, "spec": spec(), "status": status})
}

fn admitted(holds: &KnownHolds, old: &Value, proposed: &str) -> Value {
    let mut new = class(proposed);
    new["status"]["subnets"] = json!([{"id": "subnet-new"}]);
    keep_images(holds, old, &mut new);
    assert_eq!(new["status"]["subnets"][0]["id"], "subnet-new");
    new["status"]["amis"].take()
}

#[test]
fn only_the_image_in_force_gets_in() {
    let cases = [
        ("a release is kept out", "x2 a2", "x3 a3", "x2 a2"),
        ("its new order is too", "x2 a2", "a3 x2", "x2 a2"),
        ("the image in force gets in", "x1 a1", "x2 a3", "x2 a1"),
        ("the leader goes back", "x3 a2", "x2 a2", "x2 a2"),
        ("a replica that is behind undoes nothing", "x3 a2", "x4 a2", "x3 a2"),
        ("a new variant passes", "x2 a2", "g3 x3 a2", "g3 x2 a2"),
        ("a variant may go", "x2 a2", "x3", "x2"),
        ("and comes back held", "x2", "a3 x2", "a2 x2"),
        ("a class that is made again is held", "", "x3 a3", "x2 a2"),
        ("no image is not our doing", "x2 a2", "", ""),
    ];
    for (name, stored, proposed, wanted) in cases {
        assert_eq!(admitted(&holds(), &class(stored), proposed), entries(wanted), "{name}");
    }
}

#[test]
fn only_an_edit_of_the_selectors_or_the_family_wins() {
    let edited = |field: &str, value: Value| {
        let mut old = class("x9");
        (old["spec"][field], old["metadata"]["generation"]) = (value, 2.into());
        admitted(&holds(), &old, "x3")
    };
    assert_eq!(edited("amiSelectorTerms", json!([{"id": "x3"}])), entries("x3"));
    assert_eq!(edited("amiFamily", json!("Custom")), entries("x3"));
    // Nor does the image of a spec that came in between stay.
    assert_eq!(edited("role", json!("other")), entries("x2"));
}

#[test]
fn what_is_not_held_passes() {
    let mut open = holds();
    open.holds.get_mut("default").unwrap().variants.get_mut("amd64").unwrap().open = true;
    assert_eq!(admitted(&open, &class("x2 a2"), "x3 a3"), entries("x3 a2"));
    assert_eq!(admitted(&KnownHolds::default(), &class("x2"), "x3"), entries("x3"));
    for odd in [json!({"status": {"amis": [7]}}), json!({"status": {}}), json!("text"), Value::Null] {
        let mut new = odd.clone();
        keep_images(&holds(), &class("x2"), &mut new);
        assert_eq!((&new, admitted(&holds(), &odd, "x3")), (&odd, entries("x3")));
    }
}

#[test]
fn while_the_ledger_cannot_be_parsed_a_class_keeps_its_images_until_it_is_edited() {
    let new_replica = KnownHolds { is_frozen: true, ..KnownHolds::default() };
    assert_eq!(admitted(&new_replica, &class("x2 a2"), "a3 x3"), entries("x2 a2"));
    assert_eq!(admitted(&new_replica, &class("x2"), "g3 x3"), entries("g3 x2"));
    let mut edited = class("x2");
    edited["metadata"]["generation"] = 2.into();
    assert_eq!(admitted(&new_replica, &edited, "x3"), entries("x3"));
    // A replica that has parsed an earlier ledger can tell that the edit left the selectors alone.
    assert_eq!(admitted(&KnownHolds { is_frozen: true, ..holds() }, &edited, "x3"), entries("x2"));
}

#[test]
fn a_field_that_we_do_not_know_is_kept() {
    let mut old = class("x2");
    old["status"]["amis"][0]["later"] = true.into();
    assert_eq!(admitted(&holds(), &old, "x3"), old["status"]["amis"]);
}

/// The ledger stores both.
#[test]
fn the_names_of_variants_and_the_digest_of_selectors_never_change() {
    let name = |variant| variant_of(&Candidate::published(&Image::default(), "amd64", variant).requirements);
    assert_eq!(
        [Variant::Any, Variant::Standard, Variant::Nvidia, Variant::Neuron, Variant::Windows { build: "10" }].map(name),
        ["amd64", "amd64 !accelerator !gpu", "amd64 gpu", "amd64 accelerator", "amd64 os=windows windows-build=10"]
    );
    assert_eq!(selectors_of(&spec()), "57e803ee7e53");
}

#[test]
fn a_write_that_the_hold_allows_passes_with_the_fields_that_we_do_not_know() {
    let mut proposed = class("x2");
    proposed["status"]["amis"][0]["later"] = true.into();
    let mut new = proposed.clone();
    keep_images(&holds(), &class("x2"), &mut new);
    assert_eq!(new, proposed);
}

#[test]
fn our_own_resolver_gets_the_image_in_force_with_its_own_deprecation() {
    let mut known = holds();
    known.holds.get_mut("default").unwrap().variants.get_mut("amd64").unwrap().in_force.deprecated = true;
    let found: Vec<ImageEntry> = serde_json::from_value(entries("x3 a3")).unwrap();
    let mut wanted = entries("x2 a2");
    wanted[0]["deprecated"] = true.into();
    assert_eq!(json!(known.admit(&crate::samples::class(&class("")), &found)), wanted);
}
