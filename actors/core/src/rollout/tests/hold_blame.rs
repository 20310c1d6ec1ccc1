//! What rollouts teach a held class: which image is proven, and which one a halt takes out.

use super::{
    holds::{held, in_class, is_proven, offer, released, shown},
    prelude::*,
};

#[test]
fn a_halt_takes_the_class_back_and_keeps_the_image_out() {
    let mut cluster = released(&[("web", 2)], &json!({}));
    cluster.fail_canary();
    cluster.run("1m");
    assert_eq!((in_class(&cluster), cluster.said("ImageWentBack"), cluster.attempt().going_back), ("ami-1", 1, true));
    assert!(shown(&cluster).kept_out[0].why.contains("it halted the rollout: web-3 is bad"));
    assert_eq!(cluster.ledger.classes["default"].failed.len(), 1);
}

#[test]
fn a_halt_stays_if_a_pool_of_the_class_is_not_gated_or_the_image_came_with_an_edit() {
    let mut with_edit = released(&[("web", 2)], &json!({}));
    with_edit.edit_tags("a", "2");
    with_edit.run("1m");
    for (mut cluster, why) in [
        (released(&[("web", 2), ("free", 0)], &json!({})), "the pool free is not gated"),
        (with_edit, "the image came together with an edit"),
    ] {
        cluster.fail_canary();
        cluster.run("1m");
        assert_eq!((cluster.phase(), in_class(&cluster)), (Phase::Halted, "ami-2"));
        assert_eq!(shown(&cluster).note, format!("it does not go back after the halt, since {why}"));
    }
}

#[test]
fn a_halt_on_another_part_blames_no_image() {
    let mut cluster = released(&[("web", 1)], &json!({}));
    cluster.finish();
    cluster.resolve_subnets(&[("subnet-1", "a"), ("subnet-2", "a")]);
    cluster.run("30s");
    let node = cluster.scale_up("web");
    cluster.crash("web", &node);
    cluster.run("1m");
    assert_eq!((cluster.phase(), in_class(&cluster), &*shown(&cluster).note), (Phase::Halted, "ami-2", ""));
}

#[test]
fn an_image_that_no_node_has_run_is_not_proven_unless_the_class_has_no_gated_pool() {
    assert!(!is_proven(&released(&[("web", 0)], &json!({}))));
    assert!(is_proven(&released(&[("web", 0)], &json!({"pools": []}))));
}

#[test]
fn a_pool_of_another_class_does_not_keep_an_image_from_being_proven() {
    let mut cluster = released(&[("web", 1), ("api", 0)], &json!({"pools": ["web", "api"]}));
    cluster.edit_pool("api", &json!({"template": {"spec": {"nodeClassRef": {"name": "other"}}}}));
    cluster.finish();
    assert!(is_proven(&cluster));
}

#[test]
fn an_image_that_has_not_reached_the_class_is_not_proven() {
    let mut cluster = held(&[("web", 0)], &json!({"pools": []}));
    cluster.is_gate_broken = true;
    offer(&mut cluster, &[1, 2]);
    cluster.run("6m");
    assert_eq!((shown(&cluster).id.as_str(), in_class(&cluster), is_proven(&cluster)), ("ami-2", "ami-1", false));
}

#[test]
fn an_image_that_comes_of_age_while_an_edit_is_not_resolved_waits_for_it_and_comes_together_with_it() {
    let mut cluster = held(&[("web", 2)], &json!({}));
    cluster.edit_tags("a", "2");
    cluster.edit_class(&json!({"metadata": {"generation": 2}}));
    offer(&mut cluster, &[1, 2]);
    cluster.run("12m");
    assert_eq!((shown(&cluster).id.as_str(), in_class(&cluster)), ("ami-2", "ami-1"));
    cluster.resolve_class();
    cluster.run("1m");
    cluster.fail_canary();
    cluster.run("1m");
    assert_eq!((cluster.phase(), in_class(&cluster)), (Phase::Halted, "ami-2"));
    assert!(shown(&cluster).note.ends_with("the image came together with an edit"));
}

#[test]
fn a_halt_on_a_proven_image_does_not_take_the_class_back() {
    let mut cluster = released(&[("web", 1)], &json!({}));
    cluster.finish();
    cluster.drifted_in_ec2.insert("web-2".to_owned());
    cluster.run("30s");
    cluster.fail_canary();
    cluster.run("1m");
    assert_eq!((cluster.phase(), in_class(&cluster)), (Phase::Halted, "ami-2"));
}

#[test]
fn a_halt_stays_while_the_webhook_fails_its_dry_run() {
    let mut cluster = released(&[("web", 2)], &json!({}));
    (cluster.is_gate_broken, cluster.gate.resource_version) = (true, "2".to_owned());
    cluster.fail_canary();
    assert_eq!(shown(&cluster).note, "it does not go back after the halt, since the pool web is not gated");
}
