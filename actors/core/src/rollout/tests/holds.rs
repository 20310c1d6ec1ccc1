//! A held class in a pass: when its status is corrected, what it shows, and what a rollout teaches it.

use std::rc::Rc;

use super::prelude::*;
use crate::{
    api::ImageStatus,
    model::{Failure, FailureReason, Image, ImageSearch, KubernetesVersion},
    nodeclass::images::Candidate,
    rollout::images::{AvailableImages, ImageRequest, PollResult},
};

/// AWS's answer: the selectors find these images, and EC2 has those that are not `gone`. `ami-N` was made on day N.
fn offer_in(cluster: &mut Cluster, kubernetes: &str, selected: Result<&[u64], FailureReason>, gone: &[u64]) {
    let image = |number: &u64| Image {
        id: format!("ami-{number}").into(),
        name: format!("node-{number}"),
        architecture: "x86_64".to_owned(),
        created: after(jiff::Timestamp::UNIX_EPOCH, span(&format!("{number}d"))),
        ..Image::default()
    };
    let candidate = |number| Candidate::selected(&image(number), ImageSearch::BY_ARCHITECTURE);
    let candidates =
        selected.map(|it| it.iter().filter_map(candidate).collect()).map_err(|why| Failure::new(why, "no"));
    let account: Vec<(Image, bool)> = (1..9).map(|number| (image(&number), gone.contains(&number))).collect();
    let remembered = account.iter().map(|(image, is_gone)| (&image.id, Some(image).filter(|_| !is_gone)));
    let version: KubernetesVersion = parsed(json!(kubernetes));
    let offer = AvailableImages::new(version, candidates, remembered, cluster.now);
    let request = ImageRequest { class: cluster.view.classes.values().next().unwrap().clone(), ids: [].into() };
    cluster.images.last_polls.insert("default".to_owned(), Rc::new(PollResult::new(&request, Ok(offer), cluster.now)));
    cluster.images.poll_lifetime = span("1h");
    cluster.run("10s");
}

fn offer(cluster: &mut Cluster, selected: &[u64]) {
    offer_in(cluster, "1.34", Ok(selected), &[]);
}

/// The class of these pools is held to `ami-1`, and a newer image waits for 5 minutes.
fn held(pools: &[(&str, usize)], spec: &Value) -> Cluster {
    let mut cluster = Cluster::unmanaged(pools);
    cluster.resolve_images(&["ami-1"]);
    let hold = json!({"pools": ["web"], "images": {"classes": ["default"], "minimumAge": "5m"}});
    cluster.add_rollout("prod", &crate::samples::patched(hold, spec));
    cluster.run("30s");
    offer(&mut cluster, &[1]);
    cluster
}

/// `ami-2` has come of age, and its first node is released.
fn released(pools: &[(&str, usize)], spec: &Value) -> Cluster {
    let mut cluster = held(pools, spec);
    offer(&mut cluster, &[1, 2]);
    cluster.run("6m");
    cluster
}

fn in_class(cluster: &Cluster) -> &str {
    cluster.view.classes.values().next().unwrap().status.amis[0].id.as_str()
}

fn shown(cluster: &Cluster) -> &ImageStatus {
    &cluster.status().images[0]
}

fn reason(cluster: &Cluster, rollout: usize) -> &str {
    &cluster.rollouts[rollout].status.ready().unwrap().reason
}

fn is_proven(cluster: &Cluster) -> bool {
    cluster.ledger.classes["default"].variants["amd64"].in_force.proven
}

#[test]
fn a_newer_image_waits_and_reaches_the_class_once_the_replicas_know_of_it() {
    let mut cluster = held(&[("web", 2)], &json!({}));
    assert_eq!(
        (reason(&cluster, 0), shown(&cluster).held, &*shown(&cluster).note, is_proven(&cluster)),
        ("GateInForce", true, "", true)
    );
    assert_eq!((cluster.reads_in("4m", "class"), cluster.reads_in("2m", "image dry run")), (0, 1));
    let draining = cluster.scale_up("web");
    cluster.drain(&draining);
    offer(&mut cluster, &[1, 2]);
    let waiting = shown(&cluster).waiting.clone().unwrap();
    assert_eq!((waiting.id.as_str(), waiting.nodes, cluster.phase()), ("ami-2", 2, Phase::Idle));
    assert_eq!(cluster.image_requests[0].ids.len(), 2);
    cluster.run("5m");
    assert_eq!((in_class(&cluster), cluster.said("ImageWaiting"), cluster.said("ImageOfAge")), ("ami-1", 1, 1));
    cluster.assert_waits(Reason::ImageChange, "");
    assert_eq!(shown(&cluster).note, "the class's status has ami-1");
    cluster.run("10s");
    assert_eq!(in_class(&cluster), "ami-1");
    cluster.run("10s");
    assert_eq!((in_class(&cluster), cluster.said("out of its status")), ("ami-2", 0));
    cluster.run("30s");
    assert!(!is_proven(&cluster));
    cluster.finish();
    assert!(is_proven(&cluster));
}

#[test]
fn an_image_that_slipped_in_starts_no_rollout_and_is_taken_out_only_if_the_hold_is_in_force() {
    let mut cluster = held(&[("web", 2)], &json!({}));
    offer(&mut cluster, &[1, 2]);
    cluster.is_gate_broken = true;
    cluster.resolve_images(&["ami-2"]);
    cluster.run("1m");
    assert_eq!((in_class(&cluster), shown(&cluster).held, cluster.said("RolloutStarted")), ("ami-2", false, 0));
    cluster.is_gate_broken = false;
    cluster.unreadable.insert("class".to_owned());
    cluster.run("1m");
    assert_eq!((in_class(&cluster), cluster.said("RolloutStarted")), ("ami-2", 0));
    cluster.unreadable.clear();
    cluster.run("10s");
    assert_eq!((in_class(&cluster), cluster.said("class default: took ami-2 out of its status")), ("ami-1", 1));
}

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
fn a_denied_image_gives_way_if_another_is_known() {
    let mut cluster = released(&[("web", 0)], &json!({}));
    cluster.edit_rollout(&json!({"images": {"deny": ["node-2"]}}));
    cluster.run("30s");
    assert_eq!((in_class(&cluster), cluster.said("ImageDenied")), ("ami-1", 1));
    cluster.edit_rollout(&json!({"images": {"deny": ["node-*"]}}));
    cluster.run("30s");
    assert_eq!(
        (&*shown(&cluster).note, cluster.phase()),
        ("it stays although it is denied by node-*, since no other image is known", Phase::Idle)
    );
}

#[test]
fn the_hold_lets_go_after_an_edit_an_upgrade_or_a_deregistration() {
    let mut cluster = held(&[("web", 0)], &json!({}));
    cluster.edit_class(&json!({"spec": {"amiSelectorTerms": [{"alias": "al2023@v2"}]}}));
    cluster.resolve_images(&["ami-2"]);
    cluster.run("1m");
    assert_eq!(
        (shown(&cluster).id.as_str(), cluster.said("ImageLetGo: class default: its image selectors")),
        ("ami-2", 1)
    );

    for (kubernetes, gone, words) in
        [("1.35", &[][..], "Kubernetes has gone from 1.34 to 1.35"), ("1.34", &[1], "(node-1) has been deregistered")]
    {
        let mut cluster = held(&[("web", 0)], &json!({}));
        offer_in(&mut cluster, kubernetes, Ok(&[3]), gone);
        cluster.run("30s");
        assert_eq!((in_class(&cluster), cluster.said(words), cluster.said("whatever its age")), ("ami-3", 1, 1));
    }
}

#[test]
fn with_no_image_to_take_it_takes_the_next_that_the_class_is_given() {
    let mut cluster = held(&[("web", 0)], &json!({}));
    offer(&mut cluster, &[]);
    assert_eq!(shown(&cluster).note, "the selectors find no image for these machines");
    offer_in(&mut cluster, "1.34", Ok(&[]), &[1]);
    assert!(shown(&cluster).note.starts_with("the hold has let go"));
    cluster.resolve_images(&["ami-4"]);
    cluster.run("10s");
    assert_eq!(shown(&cluster).id.as_str(), "ami-4");
}

#[test]
fn an_image_that_is_gone_loses_its_entry_while_the_ledger_cannot_be_saved() {
    for was_unsaved in [true, false] {
        let mut cluster = held(&[("web", 0)], &json!({}));
        cluster.images.was_unsaved = was_unsaved;
        cluster.run("10s");
        assert_eq!(cluster.gate.entries.image_classes.len(), 1);
        offer_in(&mut cluster, "1.34", Ok(&[]), &[1]);
        assert_eq!(cluster.gate.entries.image_classes.is_empty(), was_unsaved);
    }
}

#[test]
fn no_image_comes_of_age_on_a_failed_or_old_answer() {
    let mut cluster = held(&[("web", 0)], &json!({}));
    offer(&mut cluster, &[1, 2]);
    offer_in(&mut cluster, "1.34", Err(FailureReason::AccessDenied), &[]);
    cluster.run("6m");
    assert_eq!((in_class(&cluster), cluster.image_failures.len()), ("ami-1", 1));
    assert!(shown(&cluster).note.starts_with("no image comes of age while AWS cannot be read"));

    let mut cluster = held(&[("web", 0)], &json!({}));
    offer(&mut cluster, &[1, 2]);
    cluster.images.poll_lifetime = span("1m");
    cluster.run("4m");
    assert_eq!(cluster.phase(), Phase::Idle);
    cluster.run("2m");
    assert_eq!((in_class(&cluster), cluster.phase()), ("ami-1", Phase::Progressing));
}

#[test]
fn ready_names_a_class_that_is_missing_taken_or_not_shown_to_be_held() {
    let mut cluster = held(&[("web", 1)], &json!({}));
    cluster.add_rollout("younger", &json!({"pools": [], "images": {"classes": ["default"]}}));
    cluster.add_rollout("other", &json!({"pools": [], "images": {"classes": ["absent"]}}));
    cluster.run("10s");
    assert_eq!([0, 1, 2].map(|index| reason(&cluster, index)), ["GateInForce", "ClassTaken", "ClassMissing"]);
    assert!(cluster.rollouts[1].status.images.is_empty());

    let mut cluster = Cluster::of(&[("web", 1)], &json!({}));
    cluster.edit_rollout(&json!({"images": {"classes": ["default"]}}));
    for expected in ["HoldNotInForce", "HoldUntried", "GateInForce"] {
        cluster.run("10s");
        assert_eq!(reason(&cluster, 0), expected);
    }
}
