//! Which new node a release has brought, in whichever pool.

use super::prelude::*;
use crate::model::{Key, Kind};

/// `web` has released its first node. The pool `spot` has the same class and no NodeRollout.
fn with_spot_pool() -> Cluster {
    let mut cluster = Cluster::of(&[("web", 4), ("spot", 0)], &json!({"pools": ["web"]}));
    cluster.push("ami-2");
    cluster
}

/// The same after an edit of the template of `web`, so that a node of `spot` has none of the change.
fn with_unchanged_spot_pool() -> Cluster {
    let mut cluster = Cluster::of(&[("web", 4), ("spot", 0)], &json!({"pools": ["web"]}));
    cluster.relabel("web", "1");
    cluster.run("30s");
    cluster
}

fn replacement(cluster: &Cluster) -> Option<&str> {
    cluster.record("web").releases["web-1"].replacement.as_deref()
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
    let mut cluster = with_unchanged_spot_pool();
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
fn a_drain_explains_a_new_claim_for_ten_minutes() {
    for (lasted, expected) in [("599s", Some("spot-5")), ("10m", None)] {
        let mut cluster = with_spot_pool();
        cluster.drain("web-1");
        cluster.run("10s");
        cluster.now = after(cluster.record("web").releases["web-1"].began.unwrap(), span(lasted));
        cluster.scale_up("spot");
        cluster.pass();
        assert_eq!(replacement(&cluster), expected);
    }
}

#[test]
fn a_claim_in_another_pool_is_the_replacement_once_none_has_shown_in_this_pool_for_five_seconds() {
    let mut cluster = with_spot_pool();
    cluster.begin("web-1");
    cluster.scale_up("spot");
    for (later, expected) in [("4s", None), ("1s", Some("spot-5"))] {
        cluster.pass_at(after(cluster.now, span(later)));
        assert_eq!(replacement(&cluster), expected);
    }
}

#[test]
fn among_other_pools_a_claim_of_the_same_class_is_the_replacement() {
    let mut cluster = with_spot_pool();
    cluster.begin("web-1");
    let [of_another_class, of_this_class] = [(); 2].map(|()| cluster.scale_up("spot"));
    cluster.change(&of_another_class, |claim| claim.class = Some(Key::new(Kind::EC2NodeClass, "other")));
    cluster.run("10s");
    assert_eq!(replacement(&cluster), Some(&*of_this_class));
}

#[test]
fn a_release_has_brought_no_node_if_its_replacement_turns_out_later_to_be_a_scale_up() {
    let mut cluster = with_unchanged_spot_pool();
    let node = cluster.replace_by("web-1", |cluster| cluster.launch("spot"));
    cluster.run("10s");
    assert_eq!((cluster.status().counts.new, cluster.attempt().without_new_node), (1, 0));
    cluster.initialize(&node);
    cluster.set_pod("spot", &node, &json!({}));
    cluster.run("10s");
    assert_eq!((cluster.status().counts.new, cluster.attempt().without_new_node), (0, 1));
}

#[test]
fn a_failed_replacement_that_is_not_bad_is_read_in_every_pass_until_it_recovers() {
    let mut cluster = with_unchanged_spot_pool();
    let node = cluster.replace_by("web-1", |cluster| cluster.launch("spot"));
    cluster.initialize(&node);
    cluster.crash("web", &node);
    cluster.run("20s");
    cluster.assert_waits(Reason::NodeUnhealthy, "a healthy replacement");
    assert_eq!(cluster.reads_in("1m", "node spot-5"), 6);
}

#[test]
fn a_node_from_before_the_change_does_not_make_steps_count_by_date() {
    let mut cluster = Cluster::of(&[("web", 8)], &json!({}));
    cluster.scale_up_as("web", "arm64", "a");
    cluster.run("1m");
    cluster.push("ami-2");
    for _ in 0..3 {
        cluster.replace_by(&cluster.released()[0], |_| ());
        cluster.run("10s");
    }
    assert_eq!((cluster.attempt().without_new_node, cluster.attempt().counts_by_date), (3, false));
}

#[test]
fn a_drain_that_outlasts_the_rollout_puts_no_later_node_on_trial() {
    let mut cluster = Cluster::of(&[("web", 2)], &json!({"steps": [{"nodes": 1, "soak": "1m"}]}));
    cluster.push("ami-2");
    cluster.replace();
    cluster.run("80s");
    cluster.assert_at(2, &["web-2"]);
    cluster.drain("web-2");
    cluster.finish();
    cluster.scale_up("web");
    cluster.run("20s");
    assert_eq!((cluster.phase(), cluster.status().counts.new), (Phase::Idle, 0));
}

#[test]
fn a_bad_replacement_is_handed_to_its_own_pool_once_it_has_drifted() {
    let mut cluster = Cluster::of(&[("web", 4), ("spot", 1)], &json!({}));
    cluster.relabel("web", "1");
    cluster.push("ami-2");
    let canary = cluster.replace_by("web-1", |cluster| cluster.scale_up("spot"));
    cluster.ledger.pools.get_mut("web").unwrap().run.as_mut().unwrap().bad_earlier.insert(canary.clone());
    let is_handed_over = |cluster: &mut Cluster| {
        let mut set = cluster.set();
        set.hand_over_bad_nodes();
        let spot = set.pools().find(|pool| pool.name == "spot").unwrap();
        spot.run().unwrap().bad_earlier.contains(&canary)
    };
    assert!(!is_handed_over(&mut cluster));
    cluster.drifted_in_ec2.insert(canary.clone());
    assert!(is_handed_over(&mut cluster));
}

#[test]
fn a_replacement_that_fell_between_two_passes_brought_no_node_unless_a_claim_is_new() {
    for (age, without_new_node) in [("6s", 1), ("5s", 0)] {
        let mut cluster = with_spot_pool();
        let created = before(cluster.record("web").releases["web-1"].since, span(age));
        cluster.change("web-4", |claim| claim.meta.created = created);
        cluster.remove("web-1");
        cluster.run("10s");
        assert_eq!((cluster.attempt().replaced, cluster.attempt().without_new_node), (1, without_new_node), "{age}");
    }
}
