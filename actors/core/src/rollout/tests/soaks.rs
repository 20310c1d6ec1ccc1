//! What counts towards a soak.

use super::prelude::*;

fn left(cluster: &Cluster) -> Option<u64> {
    cluster.status().soak_ends.map(|end| crate::time::between(cluster.now, end).as_secs())
}

fn restarted(cluster: &Cluster, count: u32) -> Value {
    let exit = json!({"terminated": {"reason": "OOMKilled", "finishedAt": cluster.now}});
    json!({"metadata": {"creationTimestamp": START}, "status": {"containerStatuses": [{"restartCount": count, "lastState": exit}]}})
}

#[test]
fn a_soak_begins_once_the_old_node_has_drained_unless_that_is_stuck() {
    let mut cluster = Cluster::rolling(&json!({}));
    cluster.begin("web-1");
    cluster.scale_up("web");
    cluster.run("1m");
    cluster.assert_waits(Reason::Replacement, "Karpenter to replace web-1");
    cluster.drain("web-1");
    cluster.run("4m");
    cluster.assert_waits(Reason::Drain, "web-1 to drain");
    cluster.run("10s");
    assert_eq!(left(&cluster), Some(120));
}

#[test]
fn the_clock_stands_while_the_canary_cannot_be_read_or_the_rollout_is_paused() {
    let (mut cluster, canary) = soaking(&json!({}));
    cluster.run("20s");
    cluster.unreadable.insert(canary);
    cluster.run("10m");
    cluster.assert_waits(Reason::ReadFailed, "a successful read of web-5: throttled");
    assert_eq!(left(&cluster), None);
    cluster.unreadable.clear();
    cluster.run("10s");
    assert_eq!(left(&cluster), Some(100));
    cluster.pause();
    cluster.run("10m");
    cluster.resume();
    cluster.run("10s");
    assert_eq!(left(&cluster), Some(100));
}

#[test]
fn neither_a_restart_nor_a_gap_between_passes_shortens_a_soak() {
    let (mut cluster, _) = soaking(&json!({}));
    cluster.run("50s");
    cluster.restart();
    cluster.skip("10m");
    cluster.run("10s");
    assert_eq!(left(&cluster), Some(90));
    cluster.skip("50s");
    cluster.run("10s");
    assert_eq!(left(&cluster), Some(30));
    cluster.skip("1m");
    cluster.run("10s");
    assert_eq!(left(&cluster), Some(30));
    cluster.run("10s");
    cluster.now = before(cluster.now, span("30s"));
    cluster.run("10s");
    assert_eq!(left(&cluster), Some(40));
}

#[test]
fn one_unknown_node_among_healthy_ones_stops_no_clock_but_must_be_seen_before_the_end() {
    let mut cluster = Cluster::rolling(&json!({"steps": [{"nodes": 3, "soak": "2m"}]}));
    let new = [(); 3].map(|()| cluster.replace());
    cluster.run("10s");
    cluster.unreadable.insert(new[0].clone());
    cluster.run("1m");
    assert_eq!(left(&cluster), Some(60));
    cluster.run("5m");
    cluster.assert_waits(Reason::ReadFailed, &new[0]);
    cluster.unreadable.clear();
    cluster.run("10s");
    cluster.assert_at(2, &["web-4"]);
}

#[test]
fn half_of_the_nodes_or_the_only_one_with_a_part_stop_the_clock_when_unknown() {
    let mut cluster = Cluster::rolling(&json!({"steps": [{"nodes": 2, "soak": "2m"}]}));
    let new = [(); 2].map(|()| cluster.replace());
    cluster.unreadable.insert(new[0].clone());
    cluster.run("1m");
    assert_eq!(left(&cluster), None);

    let mut cluster = Cluster::of(&[("web", 4)], &json!({"steps": [{"nodes": 3, "soak": "2m"}]}));
    cluster.resolve_images(&["ami-2", "ami-arm-2"]);
    cluster.run("30s");
    let arm = cluster.scale_up_as("web", "arm64", "a");
    (0..2).for_each(|_| drop(cluster.scale_up("web")));
    cluster.run("20s");
    assert!(left(&cluster).is_some());
    cluster.unreadable.insert(arm);
    cluster.run("10s");
    assert_eq!(left(&cluster), None);
}

#[test]
fn only_a_pod_from_before_the_soak_must_be_ready_for_the_clock_to_run() {
    let mut cluster = Cluster::rolling(&json!({}));
    let canary = cluster.replace();
    let starting = |cluster: &Cluster| json!({"status": {"conditions": ready(false, cluster.now)}});
    cluster.set_pod("early", &canary, &starting(&cluster));
    cluster.run("1m");
    cluster.assert_waits(Reason::NodeStarting, "pod apps/early-web-5 on web-5 to be Ready");
    cluster.set_pod("early", &canary, &json!({}));
    cluster.set_pod("late", &canary, &starting(&cluster));
    cluster.run("1m");
    assert_eq!(left(&cluster), Some(70));
}

#[test]
fn one_restart_starts_the_soak_again_but_among_many_nodes_only_three_times_in_a_step() {
    for (nodes, fourth) in [(2, 120), (3, 80)] {
        let (mut cluster, _) = soaking(&json!({"steps": [{"nodes": nodes, "soak": "2m"}], "progressDeadline": "1m"}));
        (1..nodes).for_each(|_| drop(cluster.replace()));
        cluster.run("10s");
        for (app, expected) in [("a", 120), ("b", 120), ("c", 120), ("d", fourth)] {
            cluster.run("30s");
            cluster.set_pod(app, "web-5", &restarted(&cluster, 1));
            cluster.run("10s");
            assert_eq!(left(&cluster), Some(expected), "{app}");
        }
        assert_eq!(cluster.said("SoakRestarted: web: the soak begins again, since web-5"), 6 - nodes);
        cluster.run("20s");
        assert_eq!(cluster.status().stalled().is_some(), nodes == 2);
    }
}

#[test]
fn a_node_that_was_not_ready_between_two_reads_starts_the_soak_again() {
    let (mut cluster, canary) = soaking(&json!({}));
    cluster.run("1m");
    cluster.set_ready(&canary, true);
    cluster.run("10s");
    assert_eq!(left(&cluster), Some(120));
}

#[test]
fn a_restart_of_a_workload_that_restarts_on_old_nodes_too_costs_no_time() {
    let (mut cluster, canary) = soaking(&json!({}));
    cluster.run("30s");
    cluster.set_pod("leaky", "web-3", &restarted(&cluster, 2));
    cluster.set_pod("leaky", &canary, &restarted(&cluster, 5));
    cluster.run("10s");
    assert_eq!((left(&cluster), cluster.bad()), (Some(80), vec![]));
}

#[test]
fn a_soak_survives_the_loss_of_half_its_nodes_and_no_more() {
    let mut cluster = Cluster::of(&[("web", 6)], &json!({"steps": [{"nodes": 4, "soak": "2m"}]}));
    cluster.push("ami-2");
    let new = [(); 4].map(|()| cluster.replace());
    cluster.run("30s");
    new[..2].iter().for_each(|node| cluster.remove(node));
    cluster.run("10s");
    assert_eq!(left(&cluster), Some(90));
    cluster.remove(&new[2]);
    cluster.run("10s");
    cluster.assert_at(1, &["web-5", "web-6"]);
    assert_eq!(cluster.attempt().soaks_lost, 0);
}

#[test]
fn after_two_lost_soaks_a_lasting_node_is_released_too() {
    let (mut cluster, mut short_lived) = soaking(&json!({}));
    for expected in [&[][..], &["web-2"]] {
        cluster.run("1m");
        cluster.remove(&short_lived);
        short_lived = cluster.scale_up("web");
        cluster.run("20s");
        cluster.assert_at(1, expected);
    }
}

#[test]
fn later_nodes_finish_the_last_soak_which_is_as_long_as_the_last_steps() {
    let mut cluster = Cluster::of(&[("web", 1)], &json!({}));
    cluster.push("ami-2");
    let first = cluster.replace();
    cluster.run("70s");
    assert_eq!(left(&cluster), Some(120));
    cluster.remove(&first);
    cluster.scale_up("web");
    cluster.run("110s");
    assert_eq!(cluster.phase(), Phase::Progressing);
    cluster.run("20s");
    assert_eq!((cluster.phase(), cluster.said("step 1: 1 node stayed well for 3m")), (Phase::Idle, 1));
}

#[test]
fn of_many_nodes_at_most_fifty_are_read_in_a_pass_and_the_doubtful_ones_get_half() {
    let mut cluster = Cluster::rolling(&long_soak());
    let new: Vec<String> = (0..90).map(|_| cluster.scale_up("web")).collect();
    assert_eq!(cluster.reads_in("10s", "node"), 50);
    cluster.run("20s");
    cluster.unreadable.extend(new[..40].iter().cloned());
    cluster.run("40s");
    cluster.reads_in("10s", "");
    let is_doubtful = |read: &&String| cluster.unreadable.contains(read.trim_start_matches("node "));
    assert_eq!(cluster.reads.iter().filter(is_doubtful).count(), 25);
}

#[test]
fn a_soak_whose_clock_has_not_run_needs_all_its_nodes() {
    for (has_run, released) in [(false, 1), (true, 0)] {
        let mut cluster = Cluster::rolling(&json!({"steps": [{"nodes": 2, "soak": "2m"}]}));
        let new = [(); 2].map(|()| cluster.replace());
        cluster.run(if has_run { "40s" } else { "0s" });
        cluster.set_pod(
            "web",
            &new[0],
            &json!({"metadata": {"creationTimestamp": START}, "status": {"conditions": ready(false, cluster.now)}}),
        );
        cluster.run("10s");
        cluster.remove(&new[1]);
        cluster.run("10s");
        assert_eq!(cluster.released().len(), released);
    }
}

#[test]
fn a_restart_before_the_clock_has_run_is_not_counted() {
    let mut cluster = Cluster::rolling(&json!({}));
    let canary = cluster.replace();
    cluster.unreadable.insert(canary.clone());
    cluster.run("20s");
    cluster.unreadable.clear();
    cluster.set_pod("a", &canary, &restarted(&cluster, 1));
    cluster.run("10s");
    cluster.set_pod("b", &canary, &restarted(&cluster, 1));
    cluster.run("10s");
    assert_eq!(cluster.said("SoakRestarted"), 0);
    cluster.set_pod("c", &canary, &restarted(&cluster, 1));
    cluster.run("10s");
    assert_eq!(cluster.said("SoakRestarted"), 1);
}

#[test]
fn a_single_or_old_restart_on_an_old_node_excuses_nothing() {
    for (count, ago) in [(1, "1m"), (5, "2h")] {
        let (mut cluster, canary) = soaking(&json!({}));
        cluster.run("30s");
        let exit = json!({"terminated": {"finishedAt": before(cluster.now, span(ago))}});
        cluster.set_pod(
            "app",
            "web-3",
            &json!({"status": {"containerStatuses": [{"restartCount": count, "lastState": exit}]}}),
        );
        cluster.set_pod("app", &canary, &restarted(&cluster, 1));
        cluster.run("10s");
        assert_eq!(left(&cluster), Some(120));
    }
}

#[test]
fn a_node_whose_workload_is_starting_is_not_empty_but_one_whose_daemon_is_starting_is() {
    for (kind, released) in [("ReplicaSet", 0), ("DaemonSet", 1)] {
        let (mut cluster, canary) = soaking(&json!({}));
        cluster.empty(&canary);
        cluster.run("10s");
        cluster.skip("1s");
        cluster.set_pod("app", &canary, &json!({"metadata": {"ownerReferences": [{"kind": kind}]}, "status": {"conditions": ready(false, cluster.now)}}));
        cluster.run("1m");
        assert_eq!((cluster.released().len(), left(&cluster)), (released, None));
    }
}

#[test]
fn nodes_that_come_after_the_end_prove_nothing_without_a_workload() {
    let mut cluster = Cluster::of(&[("web", 0)], &json!({}));
    cluster.push("ami-2");
    let node = cluster.launch("web");
    cluster.initialize(&node);
    cluster.run("10s");
    cluster.set_pod("web", &node, &json!({}));
    cluster.run("1m");
    cluster.set_pod("web", &node, &json!({"status": {"conditions": ready(false, cluster.now)}}));
    cluster.run("10s");
    cluster.assert_waits(Reason::Workload, "");
}

#[test]
fn a_release_in_a_later_step_does_not_count_once_no_new_node_is_left() {
    let (mut cluster, canary) = soaking(&json!({}));
    cluster.run("2m");
    cluster.replace_by("web-2", |_| ());
    cluster.remove(&canary);
    cluster.run("20s");
    cluster.assert_at(2, &["web-3", "web-4"]);
}

#[test]
fn a_soak_ends_no_earlier_if_the_clock_is_set_back_to_before_its_start() {
    let (mut cluster, _) = soaking(&json!({}));
    let ends = cluster.status().soak_ends;
    cluster.pass_at(before(cluster.now, span("5s")));
    assert!(ends.is_some() && cluster.status().soak_ends == ends);
}

#[test]
fn a_soak_that_begins_again_after_the_clock_was_set_back_has_its_usual_length() {
    let (mut cluster, canary) = soaking(&json!({}));
    cluster.run("1m");
    cluster.now = before(cluster.now, span("40s"));
    cluster.set_pod("app", &canary, &restarted(&cluster, 1));
    cluster.run("10s");
    assert_eq!(left(&cluster), Some(120));
}

#[test]
fn a_soak_changes_the_ledger_only_every_thirty_seconds() {
    let (mut cluster, _) = soaking(&json!({}));
    let saved = cluster.ledger.clone();
    cluster.run("20s");
    cluster.pass();
    assert_eq!(cluster.ledger, saved);
    cluster.run("10s");
    assert_ne!(cluster.ledger, saved);
}

#[test]
fn the_last_soak_waits_two_minutes_for_the_pods_of_its_only_node_to_bring_another() {
    let mut cluster = Cluster::of(&[("web", 1)], &json!({}));
    cluster.push("ami-2");
    let canary = cluster.replace();
    cluster.run("30s");
    cluster.drain(&canary);
    for (length, phase) in [("110s", Phase::Progressing), ("10s", Phase::Idle)] {
        cluster.run(length);
        assert_eq!(cluster.phase(), phase);
    }
}

#[test]
fn one_healthy_read_between_two_that_fail_leaves_the_ledger_as_it_is() {
    let (mut cluster, canary) = soaking(&json!({}));
    let saved = cluster.ledger.clone();
    for is_unreadable in [true, false, true] {
        cluster.unreadable = is_unreadable.then(|| canary.clone()).into_iter().collect();
        cluster.run("10s");
    }
    assert_eq!(cluster.ledger, saved);
}
