//! What is sent to the API server for a write.

use super::prelude::*;
use crate::{
    api::ALLOW_ANNOTATION,
    model::Claim,
    rollout::patch::{DRY_RUN_IMAGE, allowed_edit, dry_run_images, images, resubmit, unhold},
    samples::{claim, class, marked},
};

#[test]
fn a_claim_is_held_by_a_write_to_its_status_that_changes_nothing() {
    let patch = resubmit(&claim(&marked("AMIDrift")));
    assert!(patch.status && patch.body.get("status").is_none());
}

#[test]
fn only_a_held_claim_gets_its_drifted_condition_back() {
    let free = claim(&marked("AMIDrift"));
    assert!(unhold(&free).is_none());
    let patch = unhold(&Claim { held: true, ..free }).unwrap();
    let operation = json!({"op": "replace", "path": "/status/conditions/1/status", "value": "True"});
    assert!(patch.status && patch.body.as_array().unwrap().contains(&operation), "{}", patch.body);
}

#[test]
fn images_are_written_to_the_status_and_a_dry_run_offers_one_that_does_not_exist() {
    let entries = |id: &str| json!([{"id": id, "requirements": [{"key": "gpu", "operator": "Exists"}]}]);
    let class = class(&json!({"status": {"amis": entries("ami-1")}}));
    for (patch, id) in [(images(&class, &class.status.amis), "ami-1"), (dry_run_images(&class), DRY_RUN_IMAGE)] {
        assert_eq!((patch.status, &patch.body["status"]["amis"]), (true, &entries(id)));
    }
}

#[test]
fn an_edit_is_allowed_only_by_its_annotation() {
    let annotated = |key: &str| json!({"metadata": {"annotations": {key: "abc"}}}).to_string();
    assert_eq!(allowed_edit(&annotated(ALLOW_ANNOTATION)).as_deref(), Some("abc"));
    assert_eq!((allowed_edit(&annotated("other")), allowed_edit("{")), (None, None));
}
