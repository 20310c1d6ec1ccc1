//! A release is for one target, and is charged to its own pool.

use super::prelude::*;
use crate::api::ReleaseState;

fn state(cluster: &Cluster) -> Option<ReleaseState> {
    cluster.record("web").releases.get("web-1").map(|release| release.state)
}

/// `web` has released its first node. The pool `spot` has the same class and no NodeRollout.
fn with_spot_pool() -> Cluster {
    let mut cluster = Cluster::of(&[("web", 4), ("spot", 0)], &json!({"pools": ["web"]}));
    cluster.push("ami-2");
    cluster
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
fn a_replacement_in_another_pool_fills_the_step_and_is_judged() {
    let mut cluster = with_spot_pool();
    let canary = cluster.replace_by("web-1", |cluster| cluster.scale_up("spot"));
    cluster.run("1m");
    cluster.assert_at(1, &NONE);
    cluster.assert_waits(Reason::Soak, "");
    cluster.crash("web", &canary);
    cluster.run("10s");
    assert_eq!((cluster.phase(), cluster.bad()), (Phase::Halted, vec![("spot-5", Signal::PodCrashLooping)]));
    cluster.resume();
    cluster.run("3m");
    cluster.assert_at(2, &["web-2"]);
}

#[test]
fn a_node_that_comes_for_the_evicted_pods_is_the_replacement() {
    let mut cluster = with_spot_pool();
    cluster.drain("web-1");
    cluster.run("30s");
    cluster.assert_at(1, &NONE);
    cluster.scale_up("spot");
    cluster.run("3m");
    assert_eq!((cluster.status().counts.new, cluster.released().len()), (1, 0));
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
fn another_pools_scale_up_is_no_replacement() {
    let mut cluster = with_spot_pool();
    cluster.scale_up("spot");
    cluster.run("30s");
    cluster.begin("web-1");
    cluster.run("30s");
    assert_eq!(cluster.status().counts.new, 0);
    cluster.skip("8s");
    cluster.scale_up("spot");
    cluster.pass();
    cluster.scale_up("web");
    cluster.run("30s");
    assert!(cluster.attempt().in_other_pools.is_empty());
}

#[test]
fn a_replacement_elsewhere_with_none_of_the_change_stops_releases_when_it_fails_and_halts_nothing() {
    let mut cluster = Cluster::of(&[("web", 4), ("spot", 0)], &json!({"pools": ["web"]}));
    cluster.edit_pool("spot", &json!({"template": {"metadata": {"labels": {"spot": "1"}}}}));
    cluster.edit_pool("web", &json!({"template": {"metadata": {"labels": {"new": "1"}}}}));
    cluster.run("30s");
    let canary = cluster.replace_by("web-1", |cluster| cluster.scale_up("spot"));
    cluster.run("10s");
    cluster.crash("web", &canary);
    cluster.run("5m");
    cluster.assert_at(1, &NONE);
    cluster.assert_waits(Reason::NodeUnhealthy, "a healthy replacement; spot-5 is bad");
}
