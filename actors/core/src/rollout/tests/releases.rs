//! A release is for one target, and is taken back unless Karpenter has begun on it.

use super::prelude::*;
use crate::api::ReleaseState;

fn state(cluster: &Cluster) -> Option<ReleaseState> {
    cluster.record("web").releases.get("web-1").map(|release| release.state)
}

#[test]
fn a_release_that_is_taken_back_keeps_its_place_until_karpenter_cannot_have_chosen_the_node() {
    let mut cluster = Cluster::rolling(&json!({}));
    cluster.pause();
    let states = [(); 4].map(|()| {
        cluster.run("10s");
        state(&cluster)
    });
    assert_eq!(states, [Some(ReleaseState::Withdrawn), Some(ReleaseState::Cooling), Some(ReleaseState::Cooling), None]);
    assert_eq!(cluster.written(Write::TakeBack), ["web-1"]);
}

#[test]
fn a_node_that_karpenter_has_begun_on_keeps_its_release_or_gets_it_back() {
    let mut cluster = Cluster::rolling(&json!({}));
    cluster.pause();
    cluster.run("20s");
    cluster.begin("web-1");
    cluster.run("1m");
    assert_eq!((state(&cluster), cluster.written(Write::LetPass)), (Some(ReleaseState::Open), vec!["web-1"]));
    cluster.resume();
    cluster.push("ami-3");
    cluster.assert_at(1, &["web-1"]);
    cluster.change("web-1", |claim| claim.disruption = None);
    cluster.run("10s");
    cluster.assert_at(1, &NONE);
}

#[test]
fn a_release_that_is_not_confirmed_to_be_gone_is_taken_back_again() {
    let mut cluster = Cluster::rolling(&json!({}));
    cluster.pause();
    cluster.run("20s");
    cluster.change("web-1", |claim| claim.release = Some("stale".into()));
    cluster.run("10s");
    assert_eq!((state(&cluster), cluster.written(Write::TakeBack).len()), (Some(ReleaseState::Withdrawn), 2));
}

#[test]
fn a_new_target_takes_back_the_releases_that_have_not_begun() {
    let mut cluster = Cluster::rolling(&json!({}));
    cluster.resolve_images(&["ami-3"]);
    cluster.run("10s");
    cluster.assert_at(1, &NONE);
}

#[test]
fn a_drift_replacement_that_began_without_a_release_counts_for_the_step() {
    for (reason, released) in [("Drifted", &["web-4"][..]), ("Underutilized", &["web-1"])] {
        let mut cluster = Cluster::of(&[("web", 4)], &json!({}));
        cluster.change("web-4", |claim| claim.disruption = Some(reason.into()));
        cluster.push("ami-2");
        cluster.assert_at(1, released);
    }
}

#[test]
fn a_drain_that_brings_no_node_holds_the_next_release_for_two_minutes() {
    let mut cluster = Cluster::rolling(&json!({}));
    cluster.drain("web-1");
    cluster.run("2m");
    cluster.assert_waits(Reason::Drain, "web-1");
    cluster.run("10s");
    cluster.assert_at(1, &["web-2"]);
}

#[test]
fn a_release_stays_withdrawn_until_a_live_read_shows_that_it_is_held_again() {
    let mut cluster = Cluster::rolling(&json!({}));
    cluster.unreadable.insert("web-1".to_owned());
    cluster.pause();
    cluster.run("1m");
    assert_eq!(state(&cluster), Some(ReleaseState::Withdrawn));
    cluster.unreadable.clear();
    cluster.marks_lag = true;
    cluster.change("web-1", |claim| claim.held = false);
    cluster.run("10s");
    assert_eq!(state(&cluster), Some(ReleaseState::Withdrawn));
}

#[test]
fn a_released_node_that_is_no_longer_drifted_loses_its_release() {
    let mut cluster = Cluster::of(&[("web", 2)], &json!({}));
    cluster.drifted_in_ec2.extend(["web-1", "web-2"].map(String::from));
    cluster.run("30s");
    cluster.drifted_in_ec2.remove("web-1");
    cluster.run("10s");
    assert_eq!(state(&cluster), Some(ReleaseState::Withdrawn));
}

#[test]
fn a_released_node_counts_as_replaced_once_whether_or_not_its_drain_was_seen() {
    let mut cluster = Cluster::rolling(&json!({"steps": [{"nodes": 2, "soak": "1m"}]}));
    cluster.replace();
    cluster.run("10s");
    assert_eq!(cluster.attempt().replaced, 1);
    cluster.remove("web-2");
    cluster.run("10s");
    assert_eq!(cluster.attempt().replaced, 2);
}

#[test]
fn a_node_that_is_not_at_rest_is_not_chosen() {
    let mut cluster = Cluster::of(&[("web", 3)], &json!({"steps": [{"nodes": 2, "soak": "1m"}]}));
    cluster.change("web-1", |claim| claim.disruption = Some("Underutilized".into()));
    cluster.push("ami-2");
    cluster.assert_at(1, &["web-2", "web-3"]);
}

#[test]
fn the_next_release_goes_to_a_zone_that_has_no_new_node() {
    let mut cluster = Cluster::of(&[("web", 2)], &json!({}));
    cluster.resolve_subnets(&[("subnet-1", "a")]);
    cluster.scale_up_as("web", "amd64", "b");
    cluster.run("1m");
    cluster.push("ami-2");
    cluster.replace();
    cluster.run("130s");
    cluster.assert_at(2, &["web-3"]);
    assert_eq!(cluster.attempt().moved.len(), 1);
}

#[test]
fn a_spec_that_cannot_be_read_takes_the_releases_back() {
    let mut cluster = Cluster::rolling(&json!({}));
    cluster.edit_rollout(&json!({"unknown": 1}));
    cluster.run("10s");
    assert_eq!(cluster.written(Write::TakeBack), ["web-1"]);
}

#[test]
fn a_claim_of_an_older_api_is_neither_counted_nor_released() {
    let mut cluster = Cluster::of(&[("web", 2)], &json!({}));
    cluster.change("web-1", |claim| claim.meta.api = crate::model::Api::V1Beta1);
    cluster.push("ami-2");
    cluster.assert_at(1, &["web-2"]);
    assert_eq!(cluster.status().counts.total, 1);
}
