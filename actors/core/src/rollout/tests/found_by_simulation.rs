//! Rare cases that the random histories have shown.

use super::prelude::*;
use crate::model::{HashAnnotation, Launch};

fn label(name: &str) -> Value {
    json!({"template": {"metadata": {"labels": {name: "1"}}}})
}

fn refused() -> Value {
    json!({"status": {"phase": "Failed", "reason": "Evicted", "conditions": null}})
}

/// Karpenter replaces the first released node by one that runs only a pod of `app`, which crash-loops.
fn replace_with_only(cluster: &mut Cluster, app: &str) -> String {
    let old = cluster.released().remove(0);
    cluster.replace_by(&old, |cluster| {
        let new = cluster.launch("web");
        cluster.initialize(&new);
        cluster.crash(app, &new);
        new
    })
}

#[test]
fn the_first_node_to_go_has_no_workload_that_was_failing() {
    let mut cluster = Cluster::of(&[("web", 2)], &json!({}));
    cluster.crash("broken", "web-1");
    cluster.push("ami-2");
    cluster.assert_at(1, &["web-2"]);
}

#[test]
fn the_first_node_to_go_is_one_whose_replacement_has_all_the_untried_parts() {
    let mut cluster = Cluster::of(&[("web", 0)], &json!({}));
    cluster.scale_up_as("web", "arm64", "a");
    cluster.run("10s");
    let amd64 = cluster.scale_up("web");
    cluster.run("1m");
    cluster.edit_pool("web", &label("new"));
    cluster.push("ami-2");
    cluster.assert_at(1, &[&amd64]);
}

#[test]
fn an_empty_node_stops_serving_the_soak_when_a_workload_comes_to_a_drifted_node() {
    let mut cluster = Cluster::of(&[("web", 3)], &long_soak());
    cluster.pods.clear();
    cluster.push("ami-2");
    cluster.replace_by("web-1", |cluster| {
        let new = cluster.launch("web");
        cluster.initialize(&new);
    });
    cluster.run("1m");
    cluster.assert_waits(Reason::Soak, "");
    cluster.set_pod("web", "web-3", &json!({}));
    cluster.run("1m");
    cluster.assert_at(1, &["web-3"]);
}

#[test]
fn a_replacement_in_another_pool_is_found_by_its_pods_when_a_scale_up_was_taken_for_it() {
    let mut cluster = Cluster::of(&[("web", 3), ("spot", 0)], &json!({"pools": ["web"]}));
    cluster.push("ami-2");
    let replacement = cluster.replace_by("web-1", |cluster| {
        let [scale_up, replacement] = ["web", "spot"].map(|pool| cluster.launch(pool));
        cluster.initialize(&scale_up);
        cluster.initialize(&replacement);
        cluster.set_pod("web", &replacement, &json!({}));
        replacement
    });
    cluster.run("1m");
    cluster.assert_at(1, &NONE);
    cluster.crash("web", &replacement);
    cluster.run("20s");
    assert_eq!(cluster.phase(), Phase::Halted);
}

#[test]
fn the_next_pool_waits_while_the_only_node_of_the_last_soak_is_being_replaced() {
    let mut cluster = Cluster::of(&[("web", 1), ("api", 1)], &json!({}));
    cluster.push("ami-2");
    let canary = cluster.replace();
    cluster.run("30s");
    cluster.drain(&canary);
    cluster.run("30s");
    cluster.assert_waits(Reason::Drain, &canary);
    cluster.remove(&canary);
    cluster.run("20s");
    cluster.assert_at(1, &["api-2"]);
}

#[test]
fn going_back_does_not_wait_for_a_workload_that_has_never_run_well() {
    let (mut cluster, _) = halted(&json!({}));
    cluster.push("ami-1");
    replace_with_only(&mut cluster, "broken");
    cluster.run("1m");
    assert_eq!((cluster.phase(), cluster.bad()), (Phase::Idle, vec![]));
}

#[test]
fn a_workload_that_has_failed_on_every_image_that_it_ran_on_halts_nothing() {
    for (is_another_image, phase) in [(true, Phase::Progressing), (false, Phase::Halted)] {
        let (mut cluster, canary) = soaking(&long_soak());
        cluster.crash("broken", &canary);
        if is_another_image {
            cluster.push("ami-3");
        } else {
            cluster.edit_pool("web", &label("new"));
        }
        cluster.run("1m");
        replace_with_only(&mut cluster, "broken");
        cluster.run("1m");
        assert_eq!(cluster.phase(), phase);
    }
}

#[test]
fn a_workload_keeps_its_excuse_while_another_problem_hides_its_own() {
    let mut cluster = Cluster::of(&[("web", 1)], &json!({}));
    cluster.crash("broken", "web-1");
    cluster.push("ami-2");
    let new = cluster.replace();
    cluster.finish();
    cluster.set_pod("broken", &new, &refused());
    cluster.push("ami-3");
    assert!(cluster.record("web").run.as_ref().unwrap().failing_before.contains("apps/ReplicaSet/broken"));
}

#[test]
fn a_workload_is_compared_again_once_a_new_change_has_made_more_nodes_old() {
    let mut cluster = Cluster::unmanaged(&[("web", 0)]);
    cluster.resolve_images(&["ami-1"]);
    cluster.add_rollout("prod", &json!({"pools": ["web"]}));
    cluster.run("20s");
    cluster.push("ami-1");
    let nodes = [cluster.scale_up("web"), cluster.scale_up_as("web", "arm64", "a")];
    for node in &nodes {
        cluster.crash("agent", node);
    }
    cluster.run("10m");
    cluster.resolve_images(&["ami-1", "ami-arm-2"]);
    cluster.run("1m");
    assert_eq!(cluster.said("BadNode"), 0);
}

#[test]
fn a_bad_node_is_deleted_after_a_revert_although_its_workload_has_since_failed_on_an_old_node() {
    let (mut cluster, canary) = halted(&json!({}));
    for node in ["web-2", "web-3"] {
        cluster.crash("web", node);
    }
    cluster.use_up_pdb("web");
    cluster.run("2m");
    cluster.push("ami-1");
    cluster.run("3m");
    assert_eq!(cluster.written(Write::Evict), [canary]);
}

#[test]
fn no_node_is_deleted_for_a_budget_that_another_node_no_longer_uses() {
    // Each bad node is read every 30 seconds, and not both in one pass.
    for offset in ["10s", "20s"] {
        let (mut cluster, canary) = soaking(&long_soak());
        let second = cluster.scale_up("web");
        cluster.set_budget("web", "2");
        cluster.set_ready(&canary, false);
        cluster.run(offset);
        cluster.set_ready(&second, false);
        cluster.protect(&second, true);
        cluster.run("5m");
        cluster.protect(&canary, true);
        cluster.push("ami-1");
        cluster.run("3m");
        while cluster.reads_in("10s", &format!("node {second}")) == 0 {}
        cluster.set_ready(&second, true);
        cluster.protect(&canary, false);
        cluster.run("1m");
        assert_eq!(cluster.written(Write::Evict), NONE, "{offset}");
    }
}

#[test]
fn after_a_restart_a_pool_whose_claims_are_all_released_waits_for_no_dry_run() {
    let mut cluster = Cluster::of(&[("web", 1)], &json!({}));
    cluster.protect("web-1", true);
    cluster.push("ami-2");
    cluster.restart();
    cluster.run("1m");
    cluster.assert_waits(Reason::BlockedNodes, "web-1");
}

#[test]
fn the_status_keeps_its_words_for_a_bad_node_that_goes_on_refusing_pods() {
    let (mut cluster, _) = soaking(&json!({"halt": {"badNodes": 2}}));
    let bad = cluster.scale_up("web");
    for app in ["a", "b", "c"] {
        cluster.set_pod(app, &bad, &refused());
    }
    cluster.finish();
    cluster.run("1m");
    let status = cluster.status().clone();
    cluster.set_pod("d", &bad, &refused());
    cluster.run("1m");
    assert_eq!((cluster.status(), cluster.bad()), (&status, vec![(&*bad, Signal::PodRefused)]));
}

#[test]
fn an_added_subnet_keeps_the_progress() {
    let mut cluster = Cluster::of(&[("web", 1), ("api", 1), ("idle", 1)], &json!({}));
    for pool in ["web", "api"] {
        cluster.edit_pool(pool, &label("new"));
    }
    cluster.run("30s");
    cluster.replace();
    cluster.run("4m");
    cluster.resolve_subnets(&[("subnet-1", "a"), ("subnet-2", "b")]);
    cluster.run("30s");
    assert_eq!(cluster.status().progress, "1/2");
}

#[test]
fn an_edit_made_while_a_halted_pool_had_no_noderollout_is_staged_once_it_has_one() {
    let (mut cluster, _) = halted(&json!({}));
    cluster.rollouts.clear();
    cluster.run("1m");
    cluster.edit_pool("web", &label("fix"));
    cluster.run("1m");
    assert!(cluster.record("web").halt().is_some());
    cluster.add_rollout("prod", &json!({"pools": ["web"]}));
    cluster.run("30s");
    cluster.assert_at(1, &["web-5"]);
}

#[test]
fn a_paused_pool_is_freed_by_a_revert_that_comes_together_with_the_deletion_of_its_noderollout() {
    let (mut cluster, _) = soaking(&json!({}));
    cluster.pause();
    cluster.run("10s");
    cluster.rollouts.clear();
    cluster.push("ami-1");
    cluster.run("1m");
    assert!(cluster.gate.entries.pools.is_empty());
}

/// Gives the claim the class's hash, as its adoption does.
fn adopt(cluster: &mut Cluster, name: &str, hash: &str) {
    cluster.change(name, |claim| {
        let stamp = claim.stamp.take().unwrap();
        claim.launch = Some(Launch { class_hash: Some(stamp.hash.to_string()), ..Launch::default() }.into());
        claim.stamp = Some(HashAnnotation { hash: hash.into(), ..stamp });
    });
}

#[test]
fn an_adoption_that_gives_the_target_another_name_does_not_start_it_again() {
    let mut cluster = Cluster::unmanaged(&[("web", 2)]);
    cluster.edit_tags("a", "2");
    cluster.add_rollout("prod", &json!({"pools": ["web"]}));
    cluster.push("ami-2");
    adopt(&mut cluster, "web-2", "2");
    cluster.run("1m");
    assert_eq!(cluster.said("RolloutStarted"), 1);
}

#[test]
fn adopted_claims_do_not_vouch_for_an_edit_whose_hash_karpenter_has_yet_to_write() {
    let mut cluster = Cluster::unmanaged(&[("web", 2)]);
    cluster.edit_tags("a", "2");
    cluster.add_rollout("prod", &json!({"pools": ["web"]}));
    cluster.run("10s");
    for name in ["web-1", "web-2"] {
        adopt(&mut cluster, name, "2");
    }
    cluster.run("1m");
    for hash in ["2", "3"] {
        cluster.edit_tags("b", hash);
        cluster.run("30s");
    }
    let record = cluster.record("web");
    assert!(record.parts.iter().all(|part| part.image().is_none() || !record.verdicts.good.contains(part)));
}
