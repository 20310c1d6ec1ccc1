//! How many nodes go, and which.

use super::prelude::*;

#[test]
fn a_good_change_goes_to_one_node_then_to_a_share_then_to_the_rest() {
    let mut cluster = Cluster::of(&[("web", 6)], &json!({}));
    assert_eq!((cluster.phase(), cluster.status().steps, cluster.status().waiting_reason), (Phase::Idle, 3, None));
    cluster.push("ami-2");
    cluster.assert_at(1, &["web-1"]);
    assert_eq!(cluster.status().cause, "SomeDrift (6)");
    cluster.replace();
    cluster.run("110s");
    cluster.assert_at(1, &NONE);
    cluster.run("20s");
    cluster.assert_at(2, &["web-2", "web-3"]);
    let counts = cluster.status().counts;
    assert_eq!((counts.total, counts.drifted, counts.held, counts.released, counts.new), (6, 5, 3, 2, 1));
    assert_eq!((&*cluster.status().progress, cluster.status().pools[0].step), ("1/6", 2));
    (0..2).for_each(|_| drop(cluster.replace()));
    cluster.run("170s");
    cluster.assert_at(2, &NONE);
    cluster.run("20s");
    cluster.assert_at(3, &["web-4", "web-5", "web-6"]);
    (0..3).for_each(|_| drop(cluster.replace()));
    cluster.run("170s");
    assert!(!is_good(&cluster, "web", "ami-2"));
    cluster.run("20s");
    assert_eq!((cluster.phase(), &*cluster.status().progress, cluster.status().step), (Phase::Idle, "6/6", 0));
    assert!(is_good(&cluster, "web", "ami-2"));
    let expected = [
        "RolloutStarted: web: 6 nodes drifted: SomeDrift (6)",
        "StepStarted: web: step 1 of 3: up to 1 node of 6",
        "StepSoaked: web: step 1: 1 node stayed well for 2m",
        "StepStarted: web: step 2 of 3: up to 3 nodes of 6",
        "StepSoaked: web: step 2: 3 nodes stayed well for 3m",
        "StepStarted: web: step 3 of 3: the rest",
        "StepSoaked: web: step 3: 6 nodes stayed well for 3m",
        "RolloutFinished: web: no drifted node is left",
    ];
    assert_eq!(cluster.events, expected);
}

#[test]
fn nothing_is_read_at_rest_and_all_pods_are_listed_once_for_a_change() {
    let mut cluster = Cluster::of(&[("web", 2)], &json!({}));
    assert_eq!(cluster.reads_in("4m", ""), 0);
    assert_eq!(cluster.reads_in("2m", "dry run"), 1);
    cluster.resolve_images(&["ami-2"]);
    assert_eq!(cluster.reads_in("10s", "pool web"), 2);
    assert_eq!(cluster.reads.iter().filter(|read| *read == "all pods").count(), 1);
    assert_eq!(cluster.reads_in("1m", "all pods"), 0);
    cluster.finish();
    cluster.run("10s");
    assert_eq!(["pool", "node", "candidate", "all"].map(|what| cluster.reads_in("1m", what)), [0; 4]);
}

#[test]
fn nothing_goes_until_karpenter_has_marked_the_drifted_nodes() {
    let mut cluster = Cluster::of(&[("web", 2)], &json!({}));
    cluster.marks_lag = true;
    cluster.push("ami-2");
    cluster.run("5m");
    cluster.assert_waits(Reason::DriftReport, "to mark");
    cluster.marks_lag = false;
    cluster.run("10s");
    cluster.assert_at(1, &NONE);
    cluster.run("10s");
    cluster.assert_at(1, &["web-1"]);
}

#[test]
fn marks_that_never_come_are_not_waited_for_and_start_a_rollout_when_they_do() {
    let mut cluster = Cluster::of(&[("web", 2)], &json!({}));
    cluster.marks_lag = true;
    cluster.push("ami-2");
    cluster.run("6m");
    assert_eq!((cluster.phase(), cluster.said("Rollout")), (Phase::Idle, 0));
    cluster.marks_lag = false;
    cluster.run("30s");
    cluster.assert_at(1, &["web-1"]);
}

#[test]
fn a_scale_up_fills_the_step_and_the_release_is_taken_back() {
    let mut cluster = Cluster::rolling(&json!({}));
    cluster.scale_up("web");
    cluster.run("10s");
    cluster.assert_at(1, &NONE);
    cluster.assert_waits(Reason::Soak, "the soak to end");
}

#[test]
fn a_claim_that_has_not_launched_fills_the_step() {
    let mut cluster = Cluster::rolling(&json!({}));
    let claim = cluster.launch("web");
    cluster.change(&claim, |claim| (claim.launched, claim.image, claim.stamp) = (None, None, None));
    cluster.run("6m");
    assert_eq!((cluster.status().counts.new, cluster.bad()), (1, vec![]));
    cluster.assert_waits(Reason::NodeStarting, "Karpenter to launch web-5");
    let error = crate::model::LaunchError { reason: "VCPULimitExceeded".into(), since: cluster.now };
    cluster.change(&claim, |claim| claim.launch_error = Some(Box::new(error)));
    cluster.run("10s");
    cluster.assert_waits(Reason::Capacity, "EC2 to launch web-5");
}

#[test]
fn drift_with_no_untried_part_goes_in_steps_too() {
    let mut cluster = Cluster::of(&[("web", 4)], &json!({}));
    let early = cluster.scale_up("web");
    cluster.run("20s");
    cluster.drifted_in_ec2.extend(["web-1", "web-2", "web-3"].map(String::from));
    cluster.run("30s");
    cluster.assert_at(1, &["web-1"]);
    cluster.crash("other", &early);
    let canary = cluster.fail_canary();
    assert_eq!((cluster.phase(), cluster.bad()), (Phase::Halted, vec![(&*canary, Signal::PodCrashLooping)]));
    cluster.resolve_subnets(&[("subnet-1", "a"), ("subnet-2", "b")]);
    cluster.run("30s");
    assert_eq!(cluster.phase(), Phase::Halted);
}

#[test]
fn a_new_node_that_drifts_at_once_still_fills_the_step() {
    let mut cluster = Cluster::rolling(&json!({}));
    cluster.drifted_in_ec2.insert("web-5".to_owned());
    cluster.replace();
    cluster.run("1m");
    cluster.assert_at(1, &NONE);
    assert_eq!((cluster.status().counts.new, &*cluster.status().progress), (1, "1/5"));
}

#[test]
fn at_most_ten_releases_wait_and_no_more_than_the_budget_allows() {
    let mut cluster = Cluster::of(&[("web", 14)], &json!({"steps": [{"nodes": 13, "soak": "1m"}]}));
    cluster.push("ami-2");
    assert_eq!(cluster.released().len(), 10);
    cluster.set_budget("web", "3");
    cluster.run("10s");
    let released = cluster.released();
    assert_eq!(released.len(), 3);
    cluster.begin(&released[0]);
    cluster.drain(&released[1]);
    cluster.run("40s");
    assert_eq!(cluster.released(), [&*released[0], &released[2]]);
}

#[test]
fn a_node_that_karpenter_may_replace_without_a_release_takes_a_place_and_is_held() {
    let mut cluster = Cluster::of(&[("web", 4)], &json!({"steps": [{"nodes": 2, "soak": "1m"}]}));
    cluster.set_budget("web", "0");
    cluster.push("ami-2");
    cluster.set_budget("web", "100%");
    cluster.marks_lag = true;
    for _ in 0..2 {
        cluster.change("web-4", |claim| claim.held = false);
        cluster.skip("1s");
        cluster.pass();
    }
    assert_eq!((cluster.released(), cluster.written(Write::Hold)), (vec!["web-1".to_owned()], vec!["web-4"; 2]));
}

#[test]
fn nodes_that_can_go_and_run_a_workload_go_first_spread_over_zones() {
    let mut cluster = Cluster::of(&[("web", 4)], &json!({"steps": [{"nodes": 2, "soak": "1m"}]}));
    cluster.scale_up_as("web", "amd64", "b");
    cluster.protect("web-1", true);
    cluster.empty("web-2");
    cluster.run("1m");
    cluster.push("ami-2");
    cluster.assert_at(1, &["web-3", "web-5"]);
}

#[test]
fn a_release_that_karpenter_does_not_begin_on_goes_to_another_node() {
    let mut cluster = Cluster::rolling(&json!({}));
    cluster.run("100s");
    cluster.assert_at(1, &["web-1"]);
    cluster.run("50s");
    cluster.assert_at(1, &["web-2"]);
    cluster.run("170s");
    cluster.assert_at(1, &["web-3"]);
    assert_eq!(cluster.attempt().passed_over, ["web-1", "web-2"]);
}

#[test]
fn an_empty_canary_gets_the_pods_of_one_more_node() {
    let (mut cluster, canary) = soaking(&json!({}));
    cluster.empty(&canary);
    cluster.run("30s");
    cluster.assert_at(1, &NONE);
    cluster.assert_waits(Reason::Workload, "a pod on the new nodes");
    cluster.run("10s");
    cluster.assert_at(1, &["web-2"]);
    cluster.run("10s");
    cluster.replace_by("web-2", |cluster| cluster.set_pod("web", &canary, &json!({})));
    cluster.run("1m");
    cluster.assert_at(1, &NONE);
    cluster.run("1m");
    assert_eq!(cluster.status().step, 2);
}

#[test]
fn new_nodes_that_stay_empty_are_bounded() {
    let mut cluster = Cluster::of(&[("web", 8)], &json!({}));
    cluster.push("ami-2");
    for _ in 0..4 {
        let new = cluster.replace();
        cluster.empty(&new);
        cluster.run("1m");
    }
    cluster.assert_at(1, &NONE);
    cluster.assert_waits(Reason::Workload, "a pod");
}

#[test]
fn a_pool_with_no_workload_rolls_and_proves_nothing() {
    let mut cluster = Cluster::of(&[("web", 3)], &json!({}));
    cluster.pods.clear();
    cluster.push("ami-2");
    for _ in 0..60 {
        if !cluster.released().is_empty() {
            let new = cluster.replace();
            cluster.empty(&new);
        }
        cluster.run("10s");
    }
    assert_eq!((cluster.phase(), &*cluster.status().progress, cluster.said("StepSoaked")), (Phase::Idle, "3/3", 3));
    assert!(!is_good(&cluster, "web", "ami-2"));
    assert_eq!(cluster.reads_in("1m", "node"), 6);
}

#[test]
fn releases_that_bring_no_node_cannot_empty_the_pool() {
    for (nodes, bound) in [(5, 3), (8, 4)] {
        let mut cluster = Cluster::of(&[("web", nodes)], &json!({}));
        cluster.push("ami-2");
        while let Some(old) = cluster.released().pop() {
            cluster.replace_by(&old, |_| ());
            assert_eq!(cluster.released(), NONE);
            cluster.run("10s");
        }
        cluster.assert_waits(Reason::NoNewNodes, &format!("the pods of {bound} released nodes"));
        cluster.scale_up("web");
        cluster.run("3m");
        assert_eq!(cluster.said("StepSoaked"), 1);
    }
}

#[test]
fn empty_nodes_go_without_counting_against_that_bound() {
    let mut cluster = Cluster::of(&[("web", 6)], &json!({}));
    cluster.pods.clear();
    cluster.push("ami-2");
    for _ in 0..6 {
        cluster.replace_by(&cluster.released()[0], |_| ());
        cluster.run("10s");
    }
    assert_eq!(cluster.phase(), Phase::Idle);
}

#[test]
fn after_the_first_step_a_release_counts_even_if_it_brings_no_node() {
    let (mut cluster, _) = soaking(&json!({}));
    cluster.run("2m");
    cluster.replace_by("web-2", |_| ());
    cluster.run("1m");
    cluster.assert_at(2, &NONE);
    cluster.run("130s");
    cluster.assert_at(3, &["web-3", "web-4"]);
}

#[test]
fn a_rollout_ends_when_only_blocked_nodes_are_left_and_those_stay_released() {
    let mut cluster = Cluster::of(&[("web", 4)], &json!({}));
    cluster.protect("web-1", true);
    cluster.push("ami-2");
    cluster.finish();
    assert_eq!((cluster.released(), &*cluster.status().progress), (vec!["web-1".to_owned()], "3/4"));
    assert_eq!(
        cluster.status().blocked.iter().map(|it| (&*it.node, it.blockers.len())).collect::<Vec<_>>(),
        [("web-1", 1)]
    );
    assert!(cluster.said("only blocked nodes are left (1)") == 1 && is_good(&cluster, "web", "ami-2"));
    assert_eq!(cluster.reads_in("2m", "candidate"), 2);

    cluster.pause();
    cluster.run("1m");
    assert_eq!(cluster.released(), NONE);
    cluster.resume();
    cluster.run("70s");
    cluster.protect("web-1", false);
    cluster.replace();
    cluster.run("10s");
    assert_eq!((cluster.phase(), cluster.status().counts.new), (Phase::Progressing, 1));
    cluster.run("190s");
    cluster.scale_up("web");
    cluster.run("10s");
    assert_eq!((cluster.phase(), &*cluster.status().progress, cluster.said("RolloutStarted")), (Phase::Idle, "4/4", 1));
}

#[test]
fn the_replacement_of_a_node_that_was_blocked_is_judged_while_the_others_stay_released() {
    let mut cluster = Cluster::of(&[("web", 4)], &json!({}));
    for node in ["web-1", "web-2"] {
        cluster.protect(node, true);
    }
    cluster.push("ami-2");
    cluster.finish();
    cluster.run("10s");
    let late = cluster.replace();
    cluster.run("10s");
    assert_eq!(cluster.released(), ["web-2"]);
    cluster.crash("web", &late);
    cluster.run("10s");
    assert_eq!((cluster.phase(), cluster.released().len()), (Phase::Halted, 0));
}

#[test]
fn the_empty_nodes_of_a_static_pool_serve_no_soak() {
    let mut cluster = Cluster::of(&[("web", 2)], &json!({}));
    cluster.edit_pool("web", &json!({"replicas": 2}));
    cluster.pods.clear();
    cluster.push("ami-2");
    let canary = cluster.replace();
    cluster.empty(&canary);
    cluster.run("5m");
    cluster.assert_at(1, &NONE);
    cluster.assert_waits(Reason::Workload, "");
}

#[test]
fn a_pool_that_is_blocked_after_its_canary_serves_the_last_soak_and_keeps_to_its_step() {
    let (mut cluster, _) = soaking(&json!({}));
    for node in ["web-2", "web-3", "web-4"] {
        cluster.protect(node, true);
    }
    cluster.run("6m");
    cluster.assert_at(2, &["web-2"]);
    assert_eq!((cluster.status().blocked.len(), cluster.status().waiting_reason), (3, Some(Reason::Soak)));
    cluster.run("3m");
    assert_eq!((cluster.phase(), cluster.released().len()), (Phase::Idle, 3));
}

#[test]
fn a_pool_whose_nodes_are_all_blocked_from_the_start_does_not_end() {
    let mut cluster = Cluster::of(&[("web", 2)], &json!({}));
    cluster.use_up_pdb("web");
    cluster.push("ami-2");
    assert_eq!(cluster.status().blocked.len(), 1);
    cluster.run("10m");
    cluster.assert_at(1, &["web-1"]);
    cluster.assert_waits(Reason::BlockedNodes, "web-1");
}

#[test]
fn fewer_steps_move_a_pool_to_the_rest() {
    let (mut cluster, _) = soaking(&json!({}));
    cluster.run("2m");
    cluster.replace();
    cluster.run("200s");
    cluster.edit_rollout(&long_soak());
    cluster.run("10s");
    cluster.assert_at(2, &["web-3", "web-4"]);
}

#[test]
fn a_node_whose_workload_is_still_starting_can_be_the_first_to_go() {
    let mut cluster = Cluster::of(&[("web", 2)], &json!({}));
    cluster.set_pod("web", "web-1", &json!({"status": {"conditions": ready(false, cluster.now)}}));
    cluster.push("ami-2");
    cluster.assert_at(1, &["web-1"]);
}

#[test]
fn in_the_first_step_a_release_that_brings_no_node_does_not_count() {
    let mut cluster = Cluster::rolling(&json!({"steps": [{"nodes": 2, "soak": "1m"}]}));
    cluster.replace();
    cluster.replace_by("web-2", |_| ());
    cluster.run("20s");
    cluster.assert_at(1, &["web-3"]);
}

#[test]
fn new_nodes_that_cannot_be_read_stop_releases_only_if_they_are_half_of_all() {
    for (new, released) in [(2, &[][..]), (3, &["web-1"])] {
        let mut cluster = Cluster::of(&[("web", 4)], &json!({"steps": [{"nodes": 4, "soak": "1m"}]}));
        cluster.set_budget("web", "0");
        cluster.push("ami-2");
        (0..new).for_each(|_| drop(cluster.scale_up("web")));
        cluster.unreadable.insert("web-5".to_owned());
        cluster.set_budget("web", "1");
        cluster.run("20s");
        cluster.assert_at(1, released);
    }
}

#[test]
fn a_not_ready_node_that_is_being_replaced_takes_one_place_in_the_budget() {
    let mut cluster = Cluster::of(&[("web", 4)], &json!({"steps": [{"nodes": 3, "soak": "1m"}]}));
    cluster.set_budget("web", "2");
    cluster.set_ready("web-4", false);
    cluster.push("ami-2");
    cluster.begin("web-4");
    cluster.run("30s");
    cluster.assert_at(1, &["web-1", "web-4"]);
}

#[test]
fn a_drifted_node_fills_the_step_only_if_it_was_launched_over_ten_seconds_after_the_change() {
    for (delay, new) in [("10s", 0), ("11s", 1)] {
        let mut cluster = Cluster::rolling(&json!({}));
        let (node, created) = (cluster.scale_up("web"), after(cluster.attempt().since, span(delay)));
        cluster.change(&node, |claim| claim.meta.created = created);
        cluster.drifted_in_ec2.insert(node);
        cluster.run("10s");
        assert_eq!(cluster.status().counts.new, new, "{delay}");
    }
}

#[test]
fn after_the_first_step_a_node_with_a_workload_that_was_failing_goes_in_its_turn() {
    let mut cluster = Cluster::of(&[("web", 4)], &json!({}));
    cluster.crash("broken", "web-1");
    cluster.push("ami-2");
    cluster.replace();
    cluster.run("130s");
    cluster.assert_at(2, &["web-1"]);
}
