//! Every stored field keeps its name, and a field that this release does not know survives a save.

use nodeward_core::{
    api::{Ledger, NodeRollout, RolloutStatus, StoredLedger},
    model::{HashBasis, Launch, Revision, history::Page},
};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::{annotation, ledger, list, object, parsed, pointers, stored, with_unknown_fields};
use crate::assert_kept;

/// These fields of a ledger dated the nodes of a rollout. A node's parts now say the same, so they are only kept.
/// `decisions.rs` shows that the rollouts carry on without them.
const UNREAD: [&str; 3] = ["/run/isUndated", "/attempt/judgedAfter", "/attempt/soakedUntil"];

fn resave<T: Serialize + DeserializeOwned>(value: &Value) -> Option<Value> {
    Some(json!(T::deserialize(value).ok()?))
}

fn resave_ledger(value: &Value) -> Option<Value> {
    let stored = StoredLedger { text: Some(value.to_string()), ..StoredLedger::default() };
    Some(parsed(&json!(Ledger::read(&stored).ok()?.replacing(&stored).text)))
}

/// A round trip alone would miss a rename, since the old name would be kept as an unknown field. So each value is
/// also replaced by a fraction, which no field accepts: only a reader that knows the field refuses that.
#[track_caller]
fn assert_knows_every_field(value: &Value, resave: fn(&Value) -> Option<Value>) {
    assert_kept(value, &resave(value).expect("it cannot be read"), "");
    for pointer in pointers(value).into_iter().filter(|pointer| !UNREAD.iter().any(|field| pointer.ends_with(field))) {
        let mut broken = value.clone();
        *broken.pointer_mut(&pointer).unwrap() = json!(0.5);
        assert!(resave(&broken).is_none(), "the stored field {pointer} is no longer read");
    }
}

#[test]
fn every_field_of_the_ledger_keeps_its_name() {
    for ledger in [ledger(), stored("every-field/ledger.json")] {
        assert_knows_every_field(&ledger, resave_ledger);
    }
}

#[test]
fn unknown_fields_survive_at_every_level_of_the_ledger() {
    let ledger = with_unknown_fields(stored("every-field/ledger.json"));
    assert_kept(&ledger, &resave_ledger(&ledger).unwrap(), "");
}

#[test]
fn every_field_of_a_history_page_keeps_its_name() {
    assert_knows_every_field(&stored("every-field/history-page.json"), resave::<Page>);
    for page in list("history-pages") {
        assert_knows_every_field(&page["data"], resave::<Page>);
    }
}

#[test]
fn a_history_page_with_unknown_fields_reads_the_same() {
    let page = stored("every-field/history-page.json");
    assert_kept(&page, &resave::<Page>(&with_unknown_fields(page.clone())).unwrap(), "");
}

#[test]
fn a_past_spec_keeps_its_fields_and_its_name() {
    for object in list("past-specs") {
        let revision: Revision = serde_json::from_value(object["data"].clone()).unwrap();
        assert_kept(&object["data"], &json!(revision), "");
        assert_eq!(revision.name(), object["metadata"]["name"]);
    }
}

#[test]
fn every_field_of_a_noderollouts_status_keeps_its_name() {
    let status = stored("every-field/status.json");
    assert_kept(&status, &resave::<RolloutStatus>(&status).unwrap(), "");
}

#[test]
fn the_approve_pause_and_resume_annotations_keep_their_names() {
    for rollout in
        [object("noderollouts", "approved"), object("noderollouts", "paused"), stored("noderollout-resumed.json")]
    {
        let read = resave::<NodeRollout>(&rollout).unwrap();
        assert_eq!(read["metadata"]["annotations"], rollout["metadata"]["annotations"]);
    }
}

#[test]
fn every_field_of_the_launch_annotation_keeps_its_name() {
    assert_knows_every_field(&annotation(&object("nodeclaims", "adopted-00013"), "launched-with"), resave::<Launch>);
}

#[test]
fn every_field_of_the_hash_basis_keeps_its_name() {
    for class in [object("nodeclasses", "guarded"), stored("class-with-disputed-hash.json")] {
        assert_knows_every_field(&annotation(&class, "hash-basis"), resave::<HashBasis>);
    }
}
