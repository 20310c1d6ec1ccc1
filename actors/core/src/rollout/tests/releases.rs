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
    let canary = cluster.replace_by("web-1", |cluster| {
        let canary = cluster.scale_up("spot");
        cluster.set_pod("web", &canary, &json!({}));
        canary
    });
    cluster.run("10s");
    cluster.assert_waits(Reason::Soak, "");
    cluster.crash("web", &canary);
    cluster.run("5m");
    cluster.assert_at(1, &NONE);
    cluster.assert_waits(Reason::NodeUnhealthy, "a healthy replacement; spot-5 is bad");
}

#[test]
fn a_node_elsewhere_with_none_of_the_change_and_none_of_the_moved_pods_is_no_replacement() {
    let mut cluster = Cluster::of(&[("web", 4), ("spot", 0)], &json!({"pools": ["web"]}));
    cluster.edit_pool("web", &json!({"template": {"metadata": {"labels": {"new": "1"}}}}));
    cluster.run("30s");
    cluster.replace_by("web-1", |cluster| cluster.scale_up("spot"));
    cluster.run("30s");
    cluster.assert_at(1, &["web-2"]);
    assert_eq!((cluster.attempt().without_new_node, cluster.attempt().counts_by_date), (1, false));
}

#[test]
fn a_bad_replacement_in_another_pool_stays_listed_and_is_not_deleted() {
    let mut cluster = with_spot_pool();
    let canary = cluster.replace_by("web-1", |cluster| cluster.scale_up("spot"));
    cluster.crash("web", &canary);
    cluster.use_up_pdb("web");
    cluster.run("10s");
    cluster.push("ami-1");
    cluster.run("4m");
    assert_eq!((cluster.phase(), cluster.bad()), (Phase::Idle, vec![("spot-5", Signal::PodCrashLooping)]));
    cluster.remove(&canary);
    cluster.run("10s");
    assert!(cluster.record("web").run.as_ref().unwrap().bad_earlier.is_empty());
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
    cluster.remove("web-2");
    cluster.run("10s");
    assert_eq!(cluster.attempt().replaced, 2);
}

#[test]
fn each_release_has_a_replacement_of_its_own_that_is_neither_drifted_nor_going() {
    let mut cluster = with_spot_pool();
    cluster.edit_rollout(&json!({"steps": [{"nodes": 2, "soak": "1m"}]}));
    cluster.run("10s");
    cluster.begin("web-1");
    let [going, drifted, first] = [(); 3].map(|()| cluster.scale_up("spot"));
    cluster.drain(&going);
    cluster.drifted_in_ec2.insert(drifted);
    cluster.begin("web-2");
    cluster.run("30s");
    let replacements: Vec<_> = cluster.record("web").releases.values().map(|it| it.replacement.clone()).collect();
    assert_eq!(replacements, [Some(first), None]);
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
