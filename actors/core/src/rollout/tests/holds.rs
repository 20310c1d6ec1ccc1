//! A held class in a pass: when its status is corrected, and what it shows.

use std::rc::Rc;

use super::prelude::*;
use crate::{
    api::ImageStatus,
    codec,
    model::{Api, Failure, FailureReason, Image, ImageSearch, Key, Kind, KubernetesVersion, Resource},
    nodeclass::images::Candidate,
    rollout::{
        Unready,
        images::{AvailableImages, ImageRequest, PollResult},
        plan_without_holding,
    },
};

/// AWS's answer: the selectors find these images, and EC2 has those that are not `gone`. `ami-N` was made on day N.
fn answer(cluster: &mut Cluster, kubernetes: &str, selected: Result<&[u64], FailureReason>, gone: &[u64]) {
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
}

/// The same, and a pass.
fn offer_in(cluster: &mut Cluster, kubernetes: &str, selected: Result<&[u64], FailureReason>, gone: &[u64]) {
    answer(cluster, kubernetes, selected, gone);
    cluster.run("10s");
}

pub(super) fn offer(cluster: &mut Cluster, selected: &[u64]) {
    offer_in(cluster, "1.34", Ok(selected), &[]);
}

/// The class of these pools is held to `ami-1`, and a newer image waits for 5 minutes.
pub(super) fn held(pools: &[(&str, usize)], spec: &Value) -> Cluster {
    let mut cluster = Cluster::unmanaged(pools);
    cluster.resolve_images(&["ami-1"]);
    let hold = json!({"pools": ["web"], "images": {"classes": ["default"], "minimumAge": "5m"}});
    cluster.add_rollout("prod", &crate::samples::patched(hold, spec));
    cluster.run("30s");
    offer(&mut cluster, &[1]);
    cluster
}

/// `ami-2` has come of age, and its first node is released.
pub(super) fn released(pools: &[(&str, usize)], spec: &Value) -> Cluster {
    let mut cluster = held(pools, spec);
    offer(&mut cluster, &[1, 2]);
    cluster.run("6m");
    cluster
}

pub(super) fn in_class(cluster: &Cluster) -> &str {
    cluster.view.classes.values().next().unwrap().status.amis[0].id.as_str()
}

pub(super) fn shown(cluster: &Cluster) -> &ImageStatus {
    &cluster.status().images[0]
}

fn reason(cluster: &Cluster, rollout: usize) -> &str {
    &cluster.rollouts[rollout].status.ready().unwrap().reason
}

pub(super) fn is_proven(cluster: &Cluster) -> bool {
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
    assert_eq!(cluster.said("ImageLetGo"), 0);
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

#[test]
fn a_class_that_cannot_be_read_or_has_a_status_with_no_generation_is_unusable() {
    let undated = json!({"conditions": [{"type": "AMIsReady", "status": "True"}]});
    for status in [json!({"amis": 7}), undated] {
        let mut cluster = Cluster::of(&[("web", 1)], &json!({"images": {"classes": ["other"]}}));
        let class = json!({"metadata": {"name": "other"}, "spec": {}, "status": status});
        cluster.view.put(codec::decode(Resource::new(Kind::EC2NodeClass, Api::V1), &class.to_string()));
        cluster.run("10s");
        assert_eq!(reason(&cluster, 0), "ClassUnusable", "{status}");
    }
}

#[test]
fn ready_is_false_only_for_a_failure_of_aws_that_will_last() {
    for (why, expected) in [(FailureReason::AccessDenied, "ImagesUnreadable"), (FailureReason::Retrying, "GateInForce")]
    {
        let mut cluster = held(&[("web", 1)], &json!({}));
        offer_in(&mut cluster, "1.34", Err(why), &[]);
        assert_eq!(reason(&cluster, 0), expected);
        assert!(cluster.image_failures[0].starts_with("the images of EC2NodeClass/default are not known: "));
    }
}

#[test]
fn before_aws_has_answered_the_hold_knows_its_image_from_the_status() {
    let mut cluster = Cluster::unmanaged(&[("web", 0)]);
    cluster.edit_class(&json!({"status": {"amis": [{"id": "ami-1", "name": "node-1", "deprecated": true}]}}));
    cluster.add_rollout("prod", &json!({"pools": [], "images": {"classes": ["default"]}}));
    cluster.run("10s");
    let in_force = &cluster.ledger.classes["default"].variants.values().next().unwrap().in_force;
    assert_eq!((&*shown(&cluster).name, in_force.deprecated), ("node-1", true));
}

#[test]
fn an_upgrade_after_which_the_selectors_find_the_same_image_moves_nothing() {
    let mut cluster = held(&[("web", 1)], &json!({}));
    offer_in(&mut cluster, "1.35", Ok(&[1]), &[]);
    assert_eq!(cluster.events, ["ImageLetGo: class default: Kubernetes has gone from 1.34 to 1.35"]);
}

#[test]
fn an_image_that_ec2_has_not_been_seen_to_have_is_not_put_back() {
    let mut cluster = held(&[("web", 0)], &json!({}));
    cluster.edit_class(&json!({"spec": {"amiSelectorTerms": [{"name": "node-*"}]}}));
    cluster.resolve_images(&["ami-9"]);
    cluster.run("10s");
    offer(&mut cluster, &[2]);
    cluster.resolve_images(&["ami-2"]);
    cluster.run("1m");
    assert_eq!((shown(&cluster).id.as_str(), in_class(&cluster)), ("ami-9", "ami-2"));
}

#[test]
fn a_waiting_image_counts_only_the_nodes_of_its_variant() {
    let mut cluster = held(&[("web", 2), ("free", 0)], &json!({}));
    cluster.scale_up_as("free", "arm64", "a");
    offer(&mut cluster, &[1, 2]);
    assert_eq!(shown(&cluster).waiting.as_ref().unwrap().nodes, 2);
}

#[test]
fn a_plan_names_a_held_class_that_no_gated_pool_uses_and_keeps_its_hold_in_memory() {
    let mut cluster = held(&[("web", 0)], &json!({"pools": []}));
    cluster.images.holds.clear();
    let plan = cluster.plan();
    assert_eq!(plan.held_objects, [Key::new(Kind::EC2NodeClass, "default")].into());
    assert_eq!(plan.image_memory.holds, cluster.ledger.classes);
}

#[test]
fn without_holding_the_only_event_is_that_a_new_image_has_come() {
    for (kubernetes, expected) in [("1.34", 1), ("1.35", 0)] {
        let mut cluster = held(&[("web", 0)], &json!({}));
        answer(&mut cluster, kubernetes, Ok(&[1, 2]), &[]);
        let plan = plan_without_holding(cluster.set(), &Unready::Observing, None, &cluster.view);
        let events = &plan.reports[0].events;
        assert_eq!(events.len(), expected, "{events:?}");
        assert!(events.iter().all(|event| event.message.ends_with(", but nothing holds it back")));
    }
}

#[test]
fn an_answer_says_whether_an_image_is_gone_and_is_about_the_selectors_that_it_was_asked_for() {
    for gone in [&[][..], &[3]] {
        let mut cluster = held(&[("web", 0)], &json!({}));
        answer(&mut cluster, "1.34", Ok(&[1]), gone);
        let poll = &cluster.images.last_polls["default"];
        assert_eq!(poll.missing().unwrap().len(), gone.len());
        let is_about = |spec: Value| poll.is_about(&crate::samples::class(&json!({"spec": spec})));
        assert!(is_about(json!({"role": "other"})) && !is_about(json!({"amiSelectorTerms": [{"id": "ami-1"}]})));
    }
}

fn held_with_failed_validation(reason: &str) -> Cluster {
    let mut cluster = held(&[("web", 1)], &json!({}));
    let mut conditions = cluster.class["status"]["conditions"].as_array().unwrap().clone();
    conditions.push(json!({"type": "ValidationSucceeded", "status": "False", "reason": reason}));
    cluster.edit_class(&json!({"status": {"conditions": conditions}}));
    cluster
}

#[test]
fn ready_names_a_held_back_image_with_which_karpenters_dry_run_is_denied() {
    let mut cluster = held_with_failed_validation("RunInstancesAuthCheckFailed");
    cluster.run("10s");
    assert_eq!(reason(&cluster, 0), "GateInForce");
    offer(&mut cluster, &[1, 2]);
    assert_eq!(reason(&cluster, 0), "HeldImageFailsDryRun");
    let message = &cluster.status().conditions[0].message;
    assert!(message.contains("ami-2") && message.contains("DISABLE_DRY_RUN"), "{message}");
}

#[test]
fn a_validation_that_fails_for_another_reason_is_not_blamed_on_a_held_back_image() {
    let mut cluster = held_with_failed_validation("TagValidationFailed");
    offer(&mut cluster, &[1, 2]);
    assert_eq!(reason(&cluster, 0), "GateInForce");
}

#[test]
fn an_image_of_a_copy_is_denied_by_the_noderollout_that_holds_its_class() {
    for (denied, class, expected) in
        [("ami-1", "default", Some("ami-1")), ("ami-2", "default", None), ("ami-1", "other", None)]
    {
        let mut cluster = held(&[("web", 1)], &json!({"images": {"deny": [denied]}}));
        let images = cluster.view.classes.values().next().unwrap().status.amis.clone();
        assert_eq!(cluster.set().images.first_denied(class, &images).as_deref(), expected, "{denied} for {class}");
    }
}

#[test]
fn the_answers_from_aws_can_be_kept_without_the_holds() {
    let mut cluster = held(&[("web", 1)], &json!({}));
    cluster.images.was_unsaved = true;
    let kept = cluster.images.polls();
    assert_eq!((kept.last_polls.len(), kept.poll_lifetime, kept.was_unsaved), (1, span("1h"), true));
    assert_eq!((cluster.images.holds.len(), kept.holds.len()), (1, 0));
}
