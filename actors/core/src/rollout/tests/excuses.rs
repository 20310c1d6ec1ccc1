//! Only what the change explains makes a node bad.

use super::prelude::*;

/// `broken` is called before the change comes. Then the first node is replaced, and `app` crash-loops on the canary.
fn crash_on_canary(app: &str, broken: impl FnOnce(&mut Cluster)) -> Cluster {
    let mut cluster =
        Cluster::of(&[("web", 3), ("other", 1)], &json!({"pools": ["web"], "steps": [{"nodes": 1, "soak": "1h"}]}));
    broken(&mut cluster);
    cluster.push("ami-2");
    let canary = cluster.replace();
    cluster.crash(app, &canary);
    cluster.run("1m");
    cluster
}

fn owned_by(kind: &str, name: &str, patch: Value) -> Value {
    crate::samples::patched(patch, &json!({"metadata": {"ownerReferences": [{"kind": kind, "name": name}]}}))
}

#[test]
fn a_workload_that_failed_anywhere_before_the_change_counts_against_no_node() {
    for node in ["web-1", "other-4", "not-karpenters"] {
        let cluster = crash_on_canary("app", |cluster| cluster.crash("app", node));
        cluster.assert_waits(Reason::Soak, "");
        assert_eq!(
            cluster.said("before the change, and count against no node: apps/ReplicaSet/app"),
            1,
            "{:?}",
            cluster.events
        );
    }
}

#[test]
fn without_the_list_of_all_pods_the_nodes_that_go_next_still_show_what_failed() {
    let mut cluster = crash_on_canary("app", |cluster| {
        cluster.unreadable.insert("all pods".to_owned());
        cluster.crash("app", "web-1");
    });
    cluster.assert_waits(Reason::Soak, "");
    cluster.unreadable.clear();
    assert_eq!(cluster.reads_in("1m", "all pods"), 0);
}

#[test]
fn on_an_old_node_a_pod_has_failed_by_its_reason_its_restarts_or_the_time() {
    let unready = |cluster: &Cluster, ago: &str, container: Value| json!({"status": {"conditions": ready(false, before(cluster.now, span(ago))), "containerStatuses": [container]}});
    for (ago, container, has_failed) in [
        ("0s", json!({"state": {"waiting": {"reason": "ErrImagePull"}}}), true),
        ("0s", json!({"restartCount": 3}), true),
        ("0s", json!({"restartCount": 2}), false),
        ("110s", json!({}), true),
        ("1m", json!({}), false),
    ] {
        let mut cluster = Cluster::of(&[("web", 1)], &json!({}));
        cluster.set_pod("app", "elsewhere", &unready(&cluster, ago, container.clone()));
        cluster.push("ami-2");
        let run = cluster.record("web").run.as_ref().unwrap();
        assert_eq!(run.failing_before.contains("apps/ReplicaSet/app"), has_failed, "{ago} {container}");
    }
}

#[test]
fn a_workload_that_is_healthy_on_most_old_nodes_counts_even_if_one_pod_failed_before() {
    let cluster = crash_on_canary("web", |cluster| cluster.crash("web", "other-4"));
    assert_eq!(cluster.phase(), Phase::Halted);
}

#[test]
fn a_pod_between_two_crashes_is_not_healthy() {
    let mut cluster = crash_on_canary("app", |cluster| cluster.crash("app", "web-2"));
    cluster.set_pod("app", "web-2", &json!({"status": {"containerStatuses": [{"restartCount": 1}]}}));
    cluster.run("110s");
    assert_eq!(cluster.phase(), Phase::Progressing);
    cluster.run("80s");
    assert_eq!(cluster.phase(), Phase::Halted);
}

#[test]
fn a_failing_member_of_a_statefulset_and_the_next_run_of_a_cronjob_are_excused() {
    let mut cluster = Cluster::of(&[("web", 3)], &long_soak());
    let member = |cluster: &Cluster| {
        owned_by(
            "StatefulSet",
            "db",
            crate::samples::patched(crashing(cluster.now), &json!({"metadata": {"name": "db-0"}})),
        )
    };
    cluster.set_pod("db", "web-1", &member(&cluster));
    for node in ["web-2", "web-3"] {
        cluster.set_pod("db", node, &owned_by("StatefulSet", "db", json!({})));
    }
    cluster.set_pod("report1", "web-1", &owned_by("Job", "report-100", crashing(cluster.now)));
    let mirror = |cluster: &Cluster, node| owned_by("Node", node, crashing(cluster.now));
    cluster.set_pod("static", "web-1", &mirror(&cluster, "web-1"));
    cluster.push("ami-2");
    let canary = cluster.replace();
    cluster.set_pod("db", &canary, &member(&cluster));
    cluster.set_pod("report2", &canary, &owned_by("Job", "report-115", crashing(cluster.now)));
    cluster.set_pod("static", &canary, &mirror(&cluster, &canary));
    cluster.run("1m");
    cluster.assert_waits(Reason::Soak, "");
}

#[test]
fn a_workload_that_breaks_on_old_nodes_too_halts_nothing_and_proves_nothing() {
    let (mut cluster, canary) = soaking(&long_soak());
    for node in ["web-2", "web-3", &canary] {
        cluster.crash("web", node);
    }
    cluster.run("10m");
    cluster.assert_waits(Reason::NodeUnhealthy, "it fails on old nodes too");
    assert_eq!((cluster.said("apps/ReplicaSet/web fails on old nodes"), cluster.released().len()), (1, 0));
    assert_eq!(cluster.reads_in("2m", "workload"), 2);
    cluster.set_pod("other", &canary, &json!({}));
    cluster.run("10s");
    cluster.assert_waits(Reason::Soak, "");
    cluster.set_pod("web", "web-2", &json!({}));
    cluster.run("1m");
    assert_eq!(cluster.phase(), Phase::Halted);
}

#[test]
fn no_node_is_blamed_until_its_workload_has_been_read_on_old_nodes() {
    let mut cluster = crash_on_canary("web", |cluster| cluster.unreadable.extend(["apps/ReplicaSet/web".to_owned()]));
    cluster.assert_waits(Reason::NodeUnhealthy, "to be Ready");
    cluster.unreadable.clear();
    cluster.run("10s");
    assert_eq!(cluster.phase(), Phase::Halted);
}

#[test]
fn a_broken_deploy_that_lands_only_on_the_canary_is_unknown() {
    let cluster = crash_on_canary("preview", |_| ());
    cluster.assert_waits(Reason::NodeUnhealthy, "so the fault may be its own");
}

#[test]
fn a_workload_that_has_run_nowhere_well_is_excused_by_the_record_of_another_pool() {
    let mut cluster = Cluster::of(&[("web", 3), ("api", 1)], &json!({"steps": [{"nodes": 1, "soak": "1h"}]}));
    cluster.push("ami-2");
    let canary = cluster.replace();
    cluster.crash("preview", &canary);
    cluster.run("1m");
    cluster.assert_waits(Reason::NodeUnhealthy, "so the fault may be its own");
    let run = cluster.ledger.pools.get_mut("api").unwrap().run.as_mut().unwrap();
    run.failing_before.insert("apps/ReplicaSet/preview".to_owned());
    cluster.run("20s");
    cluster.assert_waits(Reason::Soak, "");
}

#[test]
fn a_workload_that_ran_well_on_an_old_node_is_blamed_wherever_its_other_pods_are() {
    let mut cluster = crash_on_canary("single", |cluster| {
        cluster.set_pod("single", "web-1", &json!({}));
        cluster.run("2m");
    });
    assert_eq!(cluster.phase(), Phase::Halted);
    cluster = crash_on_canary("web", |cluster| cluster.set_pod("web", "web-1", &json!({})));
    assert_eq!(cluster.phase(), Phase::Halted);

    let (mut cluster, canary) = soaking(&long_soak());
    cluster.set_pod("single", &canary, &json!({}));
    cluster.run("130s");
    cluster.crash("single", &canary);
    cluster.run("10s");
    assert_eq!(cluster.phase(), Phase::Halted);
}

#[test]
fn a_new_workload_is_blamed_only_on_an_image_that_has_run_no_other() {
    let mut cluster = Cluster::rolling(&json!({}));
    let canary = cluster.replace();
    cluster.empty(&canary);
    cluster.crash("new", &canary);
    cluster.run("10s");
    assert_eq!(cluster.phase(), Phase::Halted);

    let (mut cluster, canary) = soaking(&json!({}));
    cluster.run("2m");
    cluster.empty(&canary);
    cluster.crash("new", &canary);
    cluster.run("1m");
    assert_eq!(cluster.phase(), Phase::Progressing);
}

#[test]
fn a_new_workload_is_not_blamed_on_an_image_that_runs_others_well_in_another_pool() {
    let mut cluster = Cluster::of(&[("web", 2), ("api", 0)], &long_soak());
    cluster.push("ami-2");
    cluster.replace();
    let node = cluster.scale_up("api");
    cluster.empty(&node);
    cluster.crash("new", &node);
    cluster.run("1m");
    assert_eq!((cluster.phase(), cluster.bad()), (Phase::Progressing, vec![]));
}

#[test]
fn what_failed_before_one_rollout_is_looked_up_again_for_the_next() {
    let mut cluster = Cluster::of(&[("web", 1)], &json!({}));
    cluster.crash("first", "elsewhere");
    cluster.push("ami-2");
    cluster.finish();
    cluster.empty("elsewhere");
    cluster.crash("second", "web-2");
    cluster.push("ami-3");
    let failing = &cluster.record("web").run.as_ref().unwrap().failing_before;
    assert!(failing.contains("apps/ReplicaSet/second") && !failing.contains("apps/ReplicaSet/first"));
}

#[test]
fn a_node_of_another_pool_that_has_the_change_is_no_old_node() {
    let mut cluster = Cluster::of(&[("web", 1), ("free", 0)], &json!({"pools": ["web"]}));
    cluster.resolve_images(&["ami-2"]);
    let early = cluster.scale_up("free");
    cluster.change(&early, |claim| claim.meta.created = START.parse().unwrap());
    cluster.crash("web", &early);
    cluster.run("30s");
    cluster.fail_canary();
    assert_eq!(cluster.phase(), Phase::Halted);
}

#[test]
fn a_node_whose_only_workload_always_failed_is_not_the_canary_and_proves_nothing() {
    let mut cluster = Cluster::of(&[("web", 3)], &json!({}));
    cluster.empty("web-1");
    cluster.crash("broken", "web-1");
    cluster.push("ami-2");
    cluster.assert_at(1, &["web-2"]);
    let scale_up = cluster.launch("web");
    cluster.initialize(&scale_up);
    cluster.crash("broken", &scale_up);
    cluster.set_pod("agent", &scale_up, &owned_by("DaemonSet", "agent", json!({})));
    cluster.run("90s");
    cluster.assert_at(1, &["web-2"]);
    assert_eq!(cluster.status().soak_ends, None);
}

#[test]
fn the_ledger_remembers_a_bounded_number_of_failing_workloads_and_forgets_those_that_no_longer_fail() {
    let mut cluster = Cluster::of(&[("web", 1)], &json!({}));
    let broken = |number| pod(&format!("app{number}"), "elsewhere", cluster.now, &crashing(cluster.now));
    cluster.pods.extend((0..300).map(broken).collect::<Vec<_>>());
    cluster.push("ami-2");
    let excused = |cluster: &Cluster| cluster.record("web").run.as_ref().unwrap().failing_before.len();
    assert_eq!((excused(&cluster), cluster.said(" and 247 more")), (500, 1));
    cluster.pods.truncate(1);
    cluster.finish();
    cluster.run("10s");
    assert_eq!(excused(&cluster), 500);
    cluster.push("ami-3");
    assert_eq!(excused(&cluster), 0);
}

#[test]
fn an_excuse_is_carried_to_the_next_change_and_the_other_pools_while_the_workload_still_fails() {
    let mut cluster = Cluster::of(&[("web", 1), ("api", 0)], &json!({}));
    cluster.crash("agent", "web-1");
    cluster.push("ami-2");
    let new = cluster.replace();
    cluster.empty(&new);
    cluster.crash("agent", &new);
    cluster.finish();
    cluster.ledger.pools.get_mut("api").unwrap().run = None;
    cluster.push("ami-3");
    for pool in ["web", "api"] {
        assert!(cluster.record(pool).run.as_ref().unwrap().failing_before.contains("apps/ReplicaSet/agent"), "{pool}");
    }
}

#[test]
fn what_fails_on_a_node_is_saved_in_the_pass_that_releases_it() {
    let mut cluster = Cluster::of(&[("web", 2)], &json!({}));
    cluster.unreadable.insert("all pods".to_owned());
    cluster.crash("app", "web-1");
    cluster.resolve_images(&["ami-2"]);
    cluster.run("20s");
    cluster.assert_at(1, &["web-1"]);
    assert!(cluster.latest_run().failing_before.contains("apps/ReplicaSet/app"));
}

#[test]
fn a_workload_that_failed_before_the_change_is_announced_once() {
    let mut cluster = crash_on_canary("app", |cluster| cluster.crash("app", "web-2"));
    cluster.run("2m");
    assert_eq!(cluster.said("WorkloadExcused"), 1, "{:?}", cluster.events);
}

#[test]
fn three_workloads_that_failed_before_are_all_named() {
    let mut cluster = Cluster::of(&[("web", 1)], &json!({}));
    for app in ["a", "b", "c"] {
        cluster.crash(app, "elsewhere");
    }
    cluster.push("ami-2");
    assert!(cluster.events[0].ends_with("apps/ReplicaSet/c"), "{:?}", cluster.events);
}

#[test]
fn on_an_old_node_an_unready_pod_has_failed_after_half_of_a_short_deadline() {
    for (ago, has_failed) in [("50s", true), ("49s", false)] {
        let mut cluster = Cluster::of(&[("web", 1)], &json!({"halt": {"initializeWithin": "2m"}}));
        let conditions = ready(false, before(cluster.now, span(ago)));
        cluster.set_pod("app", "elsewhere", &json!({"status": {"conditions": conditions}}));
        cluster.push("ami-2");
        assert_eq!(cluster.latest_run().failing_before.contains("apps/ReplicaSet/app"), has_failed, "{ago}");
    }
}

#[test]
fn a_job_that_exits_with_errors_is_blamed_if_it_has_succeeded_on_an_old_node_and_not_if_it_has_yet_to_run_there() {
    for (on_old_node, reason) in [("Succeeded", Reason::Halted), ("Pending", Reason::NodeUnhealthy)] {
        let (mut cluster, canary) = soaking(&long_soak());
        cluster.set_pod("job", "web-3", &json!({"status": {"phase": on_old_node, "conditions": null}}));
        for _ in 0..3 {
            let container = json!({"state": {"terminated": {"exitCode": 1, "finishedAt": cluster.now}}});
            let status = json!({"phase": "Failed", "conditions": null, "containerStatuses": [container]});
            cluster.set_pod("job", &canary, &json!({"status": status}));
            cluster.run("10s");
        }
        cluster.assert_waits(reason, "");
    }
}

#[test]
fn a_node_that_has_not_drifted_is_an_old_node_unless_it_may_have_been_launched_after_the_change() {
    for (age, is_old) in [("10s", true), ("9s", false)] {
        let mut cluster = Cluster::of(&[("web", 1)], &json!({}));
        let (node, created) = (cluster.scale_up_as("web", "arm64", "a"), before(cluster.now, span(age)));
        cluster.change(&node, |claim| claim.meta.created = created);
        cluster.crash("app", &node);
        cluster.push("ami-2");
        assert_eq!(cluster.latest_run().failing_before.contains("apps/ReplicaSet/app"), is_old, "{age}");
    }
}

#[test]
fn a_node_from_before_a_rollout_by_date_is_still_an_old_node_under_the_next_target() {
    let mut cluster = Cluster::of(&[("web", 2)], &json!({}));
    cluster.drifted_in_ec2.insert("web-1".to_owned());
    cluster.run("30s");
    cluster.push("ami-2");
    cluster.crash("web", "web-2");
    assert_eq!((cluster.reads_in("1m", "node"), cluster.bad()), (0, vec![]));
}

#[test]
fn a_revert_keeps_the_excuses_of_the_change_and_drift_with_no_change_looks_them_up_again() {
    for is_revert in [true, false] {
        let mut cluster = Cluster::of(&[("web", 1)], &json!({}));
        cluster.crash("app", "elsewhere");
        cluster.push("ami-2");
        cluster.finish();
        cluster.run("10s");
        cluster.empty("elsewhere");
        if is_revert {
            cluster.resolve_images(&["ami-1", "ami-arm-1"]);
        } else {
            cluster.drifted_in_ec2.insert("web-2".to_owned());
        }
        cluster.run("30s");
        assert_eq!(cluster.latest_run().failing_before.contains("apps/ReplicaSet/app"), is_revert);
    }
}

#[test]
fn a_static_pod_is_excused_by_its_name_on_any_node() {
    let mut cluster = Cluster::of(&[("web", 1)], &json!({}));
    cluster.set_pod("static", "web-1", &owned_by("Node", "web-1", crashing(cluster.now)));
    cluster.push("ami-2");
    let canary = cluster.replace();
    cluster.set_pod("static", &canary, &owned_by("Node", &canary, crashing(cluster.now)));
    cluster.run("1m");
    cluster.assert_waits(Reason::Soak, "");
    assert_eq!(cluster.said("count against no node: apps/Pod/static"), 1);
}
