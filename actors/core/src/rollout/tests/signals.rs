//! Each signal, and what looks like one and is not.

use super::prelude::*;

/// The first release has brought a claim that has just launched.
pub(super) fn launching(spec: &Value) -> (Cluster, String) {
    let mut cluster = Cluster::rolling(spec);
    cluster.begin("web-1");
    let claim = cluster.launch("web");
    (cluster, claim)
}

/// The signal shows after this time, and not a pass earlier.
#[track_caller]
fn assert_bad_after(cluster: &mut Cluster, seconds: u32, signal: Signal, words: &str) {
    cluster.run(&format!("{}s", seconds - 10));
    assert_eq!(cluster.bad(), []);
    cluster.run("10s");
    assert_eq!((cluster.phase(), cluster.bad()), (Phase::Halted, vec![("web-5", signal)]));
    assert!(cluster.status().cause.contains(words), "{}", cluster.status().cause);
}

#[track_caller]
fn assert_soaks(cluster: &mut Cluster) {
    cluster.run("6m");
    cluster.assert_waits(Reason::Soak, "");
}

fn refused(reason: &str) -> Value {
    json!({"status": {"phase": "Failed", "reason": reason, "conditions": null}})
}

fn job(cluster: &Cluster, restart_policy: &str, init: &Value, main: &Value) -> Value {
    let status =
        json!({"conditions": ready(false, cluster.now), "initContainerStatuses": [init], "containerStatuses": [main]});
    json!({"spec": {"restartPolicy": restart_policy}, "status": status})
}

fn waiting(reason: &str) -> Value {
    json!({"state": {"waiting": {"reason": reason}}})
}

#[test]
fn not_registered() {
    let (mut cluster, _) = launching(&json!({}));
    assert_eq!(cluster.reads_in("10s", "node"), 0);
    assert_bad_after(&mut cluster, 230, Signal::NotRegistered, "web-5 is bad: it did not register within 4m");
}

#[test]
fn not_registered_comes_before_karpenter_deletes_the_claim() {
    let (mut cluster, _) = launching(&json!({"halt": {"initializeWithin": "20m"}}));
    assert_bad_after(&mut cluster, 14 * 60, Signal::NotRegistered, "within 14m");
}

#[test]
fn not_ready_and_not_initialized_from_the_start() {
    for (is_ready, signal, words) in
        [(false, Signal::NotReady, "not been Ready for 4m"), (true, Signal::NotInitialized, "did not initialize")]
    {
        let (mut cluster, claim) = launching(&json!({}));
        cluster.register(&claim, is_ready);
        assert_bad_after(&mut cluster, 240, signal, words);
    }
}

#[test]
fn a_starting_node_is_named_with_what_it_must_do() {
    let mut cluster = Cluster::rolling(&json!({}));
    let claim = cluster.launch("web");
    cluster.run("10s");
    cluster.assert_waits(Reason::NodeStarting, "web-5 to register");
    cluster.register(&claim, true);
    cluster.run("10s");
    cluster.assert_waits(Reason::NodeStarting, "web-5 to initialize");
}

#[test]
fn a_node_that_karpenter_has_not_noted_on_its_claim_is_not_bad() {
    let mut cluster = Cluster::rolling(&json!({}));
    let claim = cluster.launch("web");
    cluster.set_ready(&claim, true);
    cluster.run("10m");
    cluster.assert_waits(Reason::NodeStarting, "Karpenter, which seems to be down, to update web-5");
}

#[test]
fn no_claim_misses_its_deadline_while_karpenters_lease_is_stale() {
    let (mut cluster, claim) = launching(&json!({}));
    cluster.register(&claim, true);
    cluster.karpenter_renewed = Some(cluster.now);
    cluster.run("10m");
    cluster.karpenter_renewed = Some(after(cluster.now, span("1h")));
    assert_bad_after(&mut cluster, 60, Signal::NotInitialized, "");
}

#[test]
fn a_karpenter_that_came_back_just_before_the_deadline_gets_a_minute() {
    let (mut cluster, claim) = launching(&json!({}));
    cluster.register(&claim, true);
    cluster.run("230s");
    cluster.karpenter_started = Some(cluster.now);
    assert_bad_after(&mut cluster, 60, Signal::NotInitialized, "");
}

#[test]
fn the_lease_of_a_karpenter_that_is_long_gone_excuses_nothing() {
    let (mut cluster, _) = launching(&json!({}));
    cluster.karpenter_renewed = Some(before(cluster.now, span("61s")));
    assert_bad_after(&mut cluster, 240, Signal::NotRegistered, "");
}

#[test]
fn a_jump_of_the_clock_is_no_bad_node() {
    let (mut cluster, _) = launching(&json!({}));
    cluster.skip("3h");
    cluster.jumped = Some(cluster.now);
    assert_bad_after(&mut cluster, 240, Signal::NotRegistered, "");
    assert_eq!(cluster.said("Stalled"), 0);
}

#[test]
fn died_at_launch() {
    let mut cluster = Cluster::rolling(&json!({}));
    let die = |cluster: &mut Cluster| {
        let claim = cluster.launch("web");
        cluster.run("10s");
        cluster.drain(&claim);
        cluster.run("10s");
    };
    (0..2).for_each(|_| die(&mut cluster));
    let survivor = cluster.launch("web");
    cluster.run("10s");
    cluster.initialize(&survivor);
    cluster.run("10s");
    cluster.remove(&survivor);
    (0..2).for_each(|_| die(&mut cluster));
    assert_eq!(cluster.bad(), []);
    die(&mut cluster);
    assert_eq!((cluster.phase(), cluster.bad()), (Phase::Halted, vec![("web-10", Signal::DiedAtLaunch)]));
    assert!(cluster.status().cause.contains("it and 2 claims before it"));
}

#[test]
fn claims_that_die_beside_a_healthy_node_or_find_no_capacity_halt_nothing() {
    for has_healthy_node in [true, false] {
        let mut cluster = if has_healthy_node { soaking(&long_soak()).0 } else { Cluster::rolling(&json!({})) };
        for _ in 0..4 {
            let claim = cluster.launch("web");
            cluster.change(&claim, |claim| claim.launched = claim.launched.filter(|_| has_healthy_node));
            cluster.run("10s");
            cluster.remove(&claim);
            cluster.run("10s");
        }
        assert_eq!(cluster.phase(), Phase::Progressing);
    }
}

#[test]
fn three_nodes_that_are_removed_while_they_fail_are_one_bad_node_unless_as_many_are_left() {
    for (healthy, phase) in [(2, Phase::Halted), (3, Phase::Progressing)] {
        let mut cluster = Cluster::rolling(&long_soak());
        (0..healthy).for_each(|_| drop(cluster.scale_up("web")));
        for _ in 0..3 {
            assert_eq!(cluster.phase(), Phase::Progressing);
            let node = cluster.scale_up("web");
            cluster.set_ready(&node, false);
            cluster.run("10s");
            cluster.remove(&node);
            cluster.run("10s");
        }
        assert_eq!(
            (cluster.phase(), cluster.said("Halted: web: web-9 is bad: it and 2 other new nodes")),
            (phase, 3 - healthy)
        );
    }
}

#[test]
fn not_ready_later() {
    let (mut cluster, canary) = soaking(&long_soak());
    cluster.set_ready(&canary, false);
    cluster.crash("web", &canary);
    cluster.run("10s");
    cluster.assert_waits(Reason::NodeUnhealthy, "web-5 to be Ready");
    assert_bad_after(&mut cluster, 230, Signal::NotReady, "it has not been Ready for 4m");
    assert!(!cluster.status().cause.contains("in all"));
}

#[test]
fn spells_of_not_ready_add_up() {
    let (mut cluster, canary) = soaking(&long_soak());
    for (is_ready, length) in [(false, "3m"), (true, "5m")] {
        cluster.set_ready(&canary, is_ready);
        cluster.run(length);
    }
    cluster.set_ready(&canary, false);
    assert_bad_after(&mut cluster, 60, Signal::NotReady, "4m in all");
}

#[test]
fn a_node_that_keeps_flapping_is_bad() {
    let (mut cluster, canary) = soaking(&long_soak());
    for _ in 0..2 {
        cluster.set_ready(&canary, true);
        cluster.run("1m");
    }
    cluster.set_ready(&canary, false);
    assert_bad_after(&mut cluster, 10, Signal::NotReady, "it has been NotReady 3 times");
}

#[test]
fn a_node_that_is_gone_or_does_not_say_is_unknown() {
    let (mut cluster, canary) = soaking(&long_soak());
    cluster.set_node(&canary, &json!({"status": null}));
    cluster.run("5m");
    cluster.assert_waits(Reason::ReadFailed, "it does not say whether it is Ready");
    cluster.nodes.remove(&canary);
    cluster.run("5m");
    cluster.assert_waits(Reason::ReadFailed, "its Node is gone");
}

fn with_condition(cluster: &mut Cluster, node: &str, name: &str, status: &str) {
    let mut conditions = json!(cluster.nodes[node])["status"]["conditions"].take();
    conditions[0]["type"] = json!("Ready");
    conditions.as_array_mut().unwrap().push(json!({"type": name, "status": status, "lastTransitionTime": cluster.now}));
    cluster.set_node(node, &json!({"status": {"conditions": conditions}}));
}

#[test]
fn node_unhealthy() {
    let (mut cluster, canary) = soaking(&long_soak());
    with_condition(&mut cluster, &canary, "KernelReady", "True");
    with_condition(&mut cluster, &canary, "DiskPressure", "False");
    assert_soaks(&mut cluster);
    with_condition(&mut cluster, &canary, "StorageReady", "False");
    cluster.run("10s");
    cluster.assert_waits(Reason::NodeUnhealthy, "StorageReady to be True on web-5");
    assert_bad_after(&mut cluster, 230, Signal::NodeUnhealthy, "it has had StorageReady=False for 4m");
}

#[test]
fn a_condition_that_old_nodes_have_too_is_no_signal() {
    let mut cluster = Cluster::of(&[("web", 4)], &long_soak());
    with_condition(&mut cluster, "web-2", "StorageReady", "False");
    cluster.push("ami-2");
    let canary = cluster.replace();
    with_condition(&mut cluster, &canary, "StorageReady", "False");
    with_condition(&mut cluster, &canary, "KernelReady", "False");
    assert_bad_after(&mut cluster, 240, Signal::NodeUnhealthy, "KernelReady");
}

#[test]
fn pod_crash_looping_whether_it_shows_as_waiting_or_as_terminated() {
    for state in [json!({"waiting": {"reason": "CrashLoopBackOff"}}), json!({"terminated": {"exitCode": 1}})] {
        let (mut cluster, canary) = soaking(&json!({}));
        for restarts in [2, 3] {
            assert_eq!(cluster.bad(), []);
            let status = json!({"conditions": ready(false, cluster.now), "containerStatuses": [{"restartCount": restarts, "state": state}]});
            cluster.set_pod("web", &canary, &json!({"status": status}));
            cluster.run("10s");
        }
        assert_eq!(cluster.bad(), [("web-5", Signal::PodCrashLooping)]);
    }
}

#[test]
fn pod_not_ready() {
    let (mut cluster, canary) = soaking(&long_soak());
    cluster.set_pod("web", &canary, &json!({"status": {"conditions": ready(false, cluster.now)}}));
    cluster.run("110s");
    assert_ne!(cluster.status().waiting_reason, Some(Reason::NodeUnhealthy));
    cluster.run("10s");
    cluster.assert_waits(Reason::NodeUnhealthy, "pod apps/web-web-5 on web-5 to be Ready");
    assert_bad_after(&mut cluster, 120, Signal::PodNotReady, "has not been Ready for 4m");
}

#[test]
fn a_batch_pod_may_be_unready_while_it_works() {
    let (mut cluster, canary) = soaking(&long_soak());
    let done = json!({"state": {"terminated": {"exitCode": 0}}, "restartCount": 1});
    cluster.set_pod("web", &canary, &job(&cluster, "Never", &json!({}), &waiting("PodInitializing")));
    cluster.set_pod("other", &canary, &job(&cluster, "OnFailure", &done, &json!({})));
    let of_a_job = json!({"metadata": {"ownerReferences": [{"kind": "Job", "name": "old-1"}]}});
    cluster.set_pod("old", &canary, &crate::samples::patched(job(&cluster, "", &json!({}), &json!({})), &of_a_job));
    assert_soaks(&mut cluster);
}

#[test]
fn a_batch_pod_that_cannot_start_and_a_server_in_its_init_container_are_not_ready() {
    for (restart_policy, init, words) in [
        ("Never", waiting("PodInitializing"), "for 4m"),
        ("Never", waiting("ImagePullBackOff"), "(ImagePullBackOff)"),
        ("Always", json!({}), "for 4m"),
        ("", json!({}), "for 4m"),
    ] {
        let (mut cluster, canary) = soaking(&long_soak());
        cluster.set_pod("web", &canary, &job(&cluster, restart_policy, &init, &waiting("ContainerCreating")));
        assert_bad_after(&mut cluster, 240, Signal::PodNotReady, words);
    }
}

#[test]
fn pods_that_have_finished_or_are_being_deleted_are_no_signal() {
    let (mut cluster, canary) = soaking(&long_soak());
    let over = [json!({"status": {"phase": "Succeeded"}}), json!({"metadata": {"deletionTimestamp": START}})];
    let failed = ["", "DeadlineExceeded", "Terminated", "Preempting"].map(refused);
    for (number, patch) in over.iter().chain(&failed).chain(&failed).enumerate() {
        cluster.set_pod(&format!("app{number}"), &canary, &crate::samples::patched(crashing(cluster.now), patch));
    }
    assert_soaks(&mut cluster);
}

#[test]
fn pod_restarting() {
    let (mut cluster, canary) = soaking(&long_soak());
    let created = cluster.now;
    for (restarts, expected) in [(3, 0), (2, 0), (3, 1)] {
        let exit = json!({"terminated": {"reason": "OOMKilled", "finishedAt": cluster.now}});
        let status = json!({"containerStatuses": [{"restartCount": restarts, "lastState": exit}]});
        cluster.set_pod("web", &canary, &json!({"metadata": {"creationTimestamp": created}, "status": status}));
        cluster.run("5m");
        assert_eq!(cluster.bad().len(), expected);
    }
    assert_eq!(cluster.bad(), [("web-5", Signal::PodRestarting)]);
    assert!(cluster.status().cause.ends_with("has restarted 3 times (OOMKilled)"));
}

#[test]
fn pods_that_keep_exiting_with_an_error_are_restarts_too() {
    let exited = |cluster: &Cluster, code: i32| {
        let state = json!({"terminated": {"exitCode": code, "finishedAt": cluster.now}});
        json!({"status": {"phase": if code == 0 { "Succeeded" } else { "Failed" }, "containerStatuses": [{"state": state}]}})
    };
    for (on_old_node, reason) in [(Some(0), Reason::Halted), (Some(1), Reason::Soak), (None, Reason::NodeUnhealthy)] {
        let (mut cluster, canary) = soaking(&long_soak());
        for app in ["job", "other", "job", "job"] {
            cluster.assert_waits(Reason::Soak, "");
            if let Some(code) = on_old_node {
                cluster.set_pod(
                    app,
                    "web-3",
                    &crate::samples::patched(exited(&cluster, code), &json!({"status": {"conditions": null}})),
                );
            }
            cluster.set_pod(app, &canary, &exited(&cluster, 1));
            cluster.run("10s");
        }
        cluster.assert_waits(reason, "");
        assert_eq!(
            cluster.said("3 pods of apps/ReplicaSet/job have exited with an error") > 0,
            reason == Reason::Halted
        );
    }
}

#[test]
fn restarts_of_over_an_hour_ago_are_no_signal() {
    let (mut cluster, canary) = soaking(&long_soak());
    let status =
        json!({"conditions": ready(true, before(cluster.now, span("1h"))), "containerStatuses": [{"restartCount": 9}]});
    cluster.set_pod("web", &canary, &json!({"metadata": {"creationTimestamp": START}, "status": status}));
    assert_soaks(&mut cluster);
}

#[test]
fn pod_refused_counts_the_pods_that_their_controller_has_deleted_since() {
    let (mut cluster, canary) = soaking(&long_soak());
    for _ in 0..2 {
        cluster.set_pod("db", &canary, &refused("SysctlForbidden"));
        cluster.run("1m");
    }
    cluster.set_pod("db", &canary, &refused("AppArmor"));
    assert_bad_after(
        &mut cluster,
        10,
        Signal::PodRefused,
        "refused or evicted 3 pods, the last apps/db-web-5 (AppArmor)",
    );
}

#[test]
fn refusals_of_a_workload_that_old_nodes_refuse_too_are_no_signal() {
    let (mut cluster, canary) = soaking(&long_soak());
    cluster.set_pod("db", "web-3", &refused("Evicted"));
    for _ in 0..4 {
        cluster.set_pod("db", &canary, &refused("Evicted"));
        cluster.run("1m");
    }
    assert_soaks(&mut cluster);
}

#[test]
fn claims_of_an_earlier_target_that_die_do_not_count_against_its_fix() {
    let mut cluster = Cluster::rolling(&json!({}));
    let claims = [(); 3].map(|()| cluster.launch("web"));
    cluster.run("10s");
    for claim in claims {
        cluster.remove(&claim);
    }
    cluster.push("ami-3");
    assert_eq!((cluster.phase(), cluster.bad()), (Phase::Progressing, vec![]));
}

#[test]
fn claims_that_last_for_several_passes_before_they_die_count_too() {
    let mut cluster = Cluster::rolling(&json!({}));
    for _ in 0..3 {
        let claim = cluster.launch("web");
        cluster.run("1m");
        cluster.remove(&claim);
        cluster.run("10s");
    }
    assert_eq!(cluster.bad(), [("web-7", Signal::DiedAtLaunch)]);
}

#[test]
fn a_claim_whose_node_came_and_went_did_register() {
    let (mut cluster, claim) = launching(&json!({}));
    cluster.register(&claim, true);
    cluster.nodes.remove(&claim);
    assert_bad_after(&mut cluster, 240, Signal::NotInitialized, "did not initialize");
}

#[test]
fn an_unready_pod_that_runs_after_its_restarts_is_not_crash_looping() {
    let (mut cluster, canary) = soaking(&long_soak());
    let status = json!({"conditions": ready(false, cluster.now), "containerStatuses": [{"restartCount": 3}]});
    cluster.set_pod("web", &canary, &json!({"status": status}));
    assert_bad_after(&mut cluster, 240, Signal::PodNotReady, "has not been Ready for 4m");
}

#[test]
fn a_batch_pod_that_works_on_after_one_container_has_failed_is_no_signal() {
    let (mut cluster, canary) = soaking(&long_soak());
    let containers = json!([{"state": {"terminated": {"exitCode": 1}}}, {}]);
    let status = json!({"conditions": ready(false, cluster.now), "containerStatuses": containers});
    cluster.set_pod("web", &canary, &json!({"spec": {"restartPolicy": "Never"}, "status": status}));
    assert_soaks(&mut cluster);
}

#[test]
fn restarts_count_for_an_hour() {
    for (ago, phase) in [("59m 59s", Phase::Halted), ("1h", Phase::Progressing)] {
        let (mut cluster, canary) = soaking(&long_soak());
        cluster.skip("10s");
        let exit = json!({"terminated": {"finishedAt": before(cluster.now, span(ago))}});
        let status = json!({"containerStatuses": [{"restartCount": 3, "lastState": exit}]});
        cluster.set_pod("web", &canary, &json!({"metadata": {"creationTimestamp": START}, "status": status}));
        cluster.pass();
        assert_eq!(cluster.phase(), phase, "{ago}");
    }
}

#[test]
fn the_claims_that_a_static_pool_loses_within_a_minute_of_scaling_down_have_not_died() {
    for (replicas, later, phase) in
        [(4, "10s", Phase::Progressing), (4, "2m", Phase::Halted), (9, "10s", Phase::Halted)]
    {
        let mut cluster = Cluster::rolling(&json!({}));
        cluster.edit_pool("web", &json!({"replicas": 7}));
        let claims = [(); 3].map(|()| cluster.launch("web"));
        cluster.run("10s");
        cluster.edit_pool("web", &json!({"replicas": replicas}));
        cluster.run(later);
        for claim in &claims {
            cluster.remove(claim);
        }
        cluster.run("10s");
        assert_eq!(cluster.phase(), phase, "{replicas} replicas, {later} later");
    }
}

#[test]
fn a_new_pod_is_only_starting_while_it_has_no_restart_and_no_error() {
    let containers = [
        (json!({}), Reason::NodeStarting),
        (json!({"restartCount": 1}), Reason::NodeUnhealthy),
        (json!({"state": {"waiting": {"reason": "ImagePullBackOff"}}}), Reason::NodeUnhealthy),
    ];
    for (container, reason) in containers {
        let mut cluster = Cluster::rolling(&long_soak());
        cluster.replace_by("web-1", |cluster| {
            let (node, conditions) = (cluster.scale_up("web"), ready(false, cluster.now));
            cluster.set_pod(
                "web",
                &node,
                &json!({"status": {"conditions": conditions, "containerStatuses": [container]}}),
            );
        });
        cluster.run("10s");
        cluster.assert_waits(reason, "");
    }
}
