//! Every wait has a reason, and ends or becomes `Stalled`.

use super::prelude::*;
use crate::model::wire::ClaimEvent;

fn stalled(cluster: &Cluster) -> Option<&str> {
    cluster.status().stalled().map(|condition| &*condition.reason)
}

fn with_deadline() -> Cluster {
    Cluster::rolling(&json!({"progressDeadline": "5m"}))
}

fn event(cluster: &Cluster, claim: &str, message: &str) -> ClaimEvent {
    ClaimEvent { claim: claim.to_owned(), message: message.to_owned(), at: cluster.now }
}

#[test]
fn no_progress_for_the_deadline_is_stalled_with_the_reason_and_the_thing_to_do() {
    let mut cluster = with_deadline();
    cluster.set_budget("web", "0");
    cluster.run("4m");
    cluster.assert_waits(Reason::Budget, "the pool's disruption budget");
    assert_eq!(stalled(&cluster), None);
    cluster.restart();
    cluster.run("1m");
    let (since, message) = cluster.status().stalled().map(|it| (it.last_transition_time, it.message.clone())).unwrap();
    let expected = "web has made no progress for 5m. It waits for the pool's disruption budget. Check the pool's budgets and its NotReady nodes.";
    assert_eq!((stalled(&cluster), &*message), (Some("Budget"), expected));
    cluster.run("1m");
    assert_eq!((cluster.status().stalled().unwrap().last_transition_time, cluster.said("Stalled")), (since, 1));
    cluster.remove("web-4");
    cluster.run("10s");
    assert_eq!(stalled(&cluster), None);
}

#[test]
fn releases_that_move_from_node_to_node_are_no_progress() {
    let mut cluster = with_deadline();
    cluster.run("5m");
    assert!(cluster.written(Write::Release).len() > 1);
    assert_eq!(stalled(&cluster), Some("Replacement"));
    cluster.edit_tags("a", "2");
    cluster.run("10s");
    assert_eq!(stalled(&cluster), None);
}

#[test]
fn a_long_soak_a_pause_and_another_pools_turn_do_not_stall() {
    let mut cluster = Cluster::of(
        &[("web", 2), ("api", 1)],
        &json!({"progressDeadline": "5m", "steps": [{"nodes": 1, "soak": "20m"}]}),
    );
    cluster.push("ami-2");
    let canary = cluster.replace();
    cluster.run("10m");
    cluster.unreadable.insert(canary);
    cluster.run("4m");
    assert_eq!((stalled(&cluster), cluster.record("api").waiting_since), (None, None));
    cluster.run("90s");
    assert_eq!(stalled(&cluster), Some("ReadFailed"));
    cluster.pause();
    cluster.run("10m");
    cluster.resume();
    cluster.run("4m");
    assert_eq!((stalled(&cluster), cluster.said("Stalled")), (None, 1));
}

#[test]
fn a_stall_ends_when_another_pool_gets_the_turn() {
    let mut cluster = Cluster::of(&[("web", 1), ("api", 1)], &json!({"progressDeadline": "5m"}));
    cluster.edit_pool("api", &json!({"template": {"metadata": {"labels": {"tier": "b"}}}}));
    cluster.run("6m");
    assert!(stalled(&cluster).is_some());
    cluster.edit_pool("web", &json!({"template": {"metadata": {"labels": {"tier": "b"}}}}));
    cluster.run("1m");
    assert_eq!(cluster.status().pool, "web");
    assert_eq!((stalled(&cluster), cluster.released()), (None, vec!["web-1".to_owned()]));
}

#[test]
fn a_step_that_keeps_losing_its_soak_stalls() {
    let mut cluster = Cluster::rolling(&json!({"progressDeadline": "3m"}));
    for expected in [None, None, Some("Soak")] {
        let nodes = [(); 2].map(|()| cluster.scale_up("web"));
        cluster.run("100s");
        assert_eq!(stalled(&cluster), expected);
        for node in &nodes {
            cluster.remove(node);
        }
    }
}

#[test]
fn a_drain_that_uses_up_the_budget_is_named_with_its_blockers() {
    let mut cluster = with_deadline();
    cluster.set_budget("web", "1");
    cluster.use_up_pdb("web");
    cluster.drain("web-4");
    cluster.run("1m");
    cluster.assert_waits(Reason::Drain, "web-4 to drain (");
    assert!(cluster.status().waiting_for.contains("apps/web"));
    cluster.set_budget("web", "0");
    cluster.run("10s");
    cluster.assert_waits(Reason::Budget, "");
}

#[test]
fn a_not_ready_old_node_that_uses_up_the_budget_is_named_until_it_recovers() {
    let mut cluster = Cluster::of(&[("web", 3)], &json!({}));
    cluster.set_budget("web", "1");
    cluster.set_ready("web-3", false);
    cluster.push("ami-2");
    cluster.assert_waits(Reason::Budget, "budget, which NotReady nodes use up: web-3");
    cluster.set_ready("web-3", true);
    cluster.run("40s");
    cluster.assert_at(1, &["web-1"]);
}

#[test]
fn a_lack_of_capacity_is_named_while_karpenter_reports_it() {
    let mut cluster = Cluster::of(&[("web", 1)], &json!({}));
    cluster.push("ami-2");
    assert_eq!(cluster.reads_in("30s", "events"), 0);
    cluster.karpenter_events.0 =
        vec![event(&cluster, "web-2-x", "of another pool"), event(&cluster, "web-x", "none in a")];
    assert_eq!(cluster.reads_in("2m", "events"), 2);
    cluster.assert_waits(Reason::Capacity, "EC2 to have capacity: none in a");
    cluster.run("8m");
    cluster.assert_waits(Reason::Replacement, "Karpenter to replace the released nodes");
}

#[test]
fn karpenters_own_reason_is_shown_for_a_released_node_if_it_is_from_this_wait() {
    let mut cluster = Cluster::of(&[("web", 1)], &json!({}));
    cluster.karpenter_events.1 = vec![event(&cluster, "web-1", "old")];
    cluster.push("ami-2");
    cluster.karpenter_events.1.push(event(&cluster, "web-9", "of another node"));
    cluster.run("90s");
    cluster.assert_waits(Reason::Replacement, "");
    cluster.karpenter_events.1.push(event(&cluster, "web-1", "Not all pods would schedule"));
    cluster.run("1m");
    cluster.assert_waits(Reason::DisruptionBlocked, "web-1, of which it says: Not all pods would schedule");
}

#[test]
fn nothing_is_released_until_the_webhook_is_shown_to_work() {
    let mut cluster = Cluster::of(&[("web", 2)], &json!({}));
    (cluster.is_gate_broken, cluster.gate.resource_version) = (true, "2".to_owned());
    cluster.push("ami-2");
    cluster.assert_waits(Reason::WebhookCheck, "a dry run");
    assert_eq!((&*cluster.status().ready().unwrap().reason, cluster.released().len()), ("GateNotInForce", 0));
}

#[test]
fn a_node_that_cannot_be_read_is_not_released() {
    let mut cluster = Cluster::of(&[("web", 2)], &json!({}));
    cluster.unreadable.extend(["web-1", "web-2"].map(String::from));
    cluster.push("ami-2");
    cluster.assert_waits(Reason::ReadFailed, "the nodes to release: throttled");
    cluster.unreadable.remove("web-2");
    cluster.run("10s");
    cluster.assert_at(1, &["web-2"]);
}

#[test]
fn a_moved_pod_that_finds_no_node_stops_releases() {
    let mut cluster = Cluster::rolling(&json!({}));
    let pending = json!({"spec": {"nodeName": null}, "status": {"phase": "Pending", "conditions": null}});
    cluster.pods.push(pod("web", "older", START.parse().unwrap(), &pending));
    cluster.replace_by("web-1", |cluster| cluster.set_pod("web", "moved", &pending));
    cluster.run("1m");
    cluster.assert_at(1, &NONE);
    cluster.assert_waits(Reason::PodPending, "pod apps/web-moved to find a node");
    cluster.pods.pop();
    cluster.unreadable.insert("moved".to_owned());
    cluster.run("10s");
    cluster.assert_waits(Reason::ReadFailed, "the pods that were moved");
    cluster.scale_up("web");
    cluster.run("10s");
    cluster.assert_waits(Reason::Soak, "");
}

#[test]
fn a_class_that_is_not_resolved_and_a_spec_that_is_invalid_stall() {
    for (is_invalid, reason) in [(true, "InvalidSpec"), (false, "Target")] {
        let mut cluster = Cluster::rolling(&json!({}));
        if is_invalid {
            cluster.edit_rollout(&json!({"unknown": 1}));
        } else {
            cluster.edit_class(&json!({"metadata": {"generation": 2}}));
        }
        cluster.run("10s");
        cluster.skip("2h");
        cluster.run("10s");
        assert_eq!((stalled(&cluster), cluster.released().len()), (Some(reason), 0));
    }
}

#[test]
fn a_class_that_is_about_to_get_another_image_is_progressing() {
    let mut cluster = Cluster::of(&[("web", 1)], &json!({"images": {"classes": ["default"]}}));
    assert_eq!(cluster.phase(), Phase::Idle);
    cluster.edit_rollout(&json!({"images": {"deny": ["ami-1"]}}));
    cluster.run("10s");
    assert_eq!(cluster.phase(), Phase::Progressing);
    cluster.assert_waits(Reason::ImageChange, "EC2NodeClass/default to get another image");
}

#[test]
fn a_stall_ends_as_soon_as_a_soak_runs() {
    let mut cluster = with_deadline();
    cluster.run("6m");
    assert!(stalled(&cluster).is_some());
    cluster.scale_up("web");
    cluster.run("10s");
    assert_eq!(stalled(&cluster), None);
}

#[test]
fn of_the_pools_that_go_back_together_the_one_that_has_stalled_is_shown() {
    let mut cluster = Cluster::of(&[("web", 2), ("api", 1)], &json!({"progressDeadline": "5m"}));
    cluster.push("ami-2");
    cluster.finish();
    cluster.push("ami-1");
    cluster.run("4m");
    cluster.remove("web-4");
    cluster.run("90s");
    assert_eq!((&*cluster.status().pool, stalled(&cluster)), ("api", Some("Replacement")));
}

#[test]
fn a_drain_that_leaves_room_for_a_release_is_not_what_the_rollout_waits_for() {
    let mut cluster = Cluster::of(&[("web", 4)], &json!({}));
    cluster.drain("web-4");
    cluster.resolve_images(&["ami-2"]);
    for length in ["20s", "10s"] {
        cluster.run(length);
        cluster.assert_at(1, &["web-1"]);
        cluster.assert_waits(Reason::Replacement, "");
    }
}

#[test]
fn the_blockers_of_a_drain_are_named_although_its_node_has_not_drifted() {
    let mut cluster = with_deadline();
    let node = cluster.scale_up_as("web", "arm64", "a");
    cluster.set_budget("web", "1");
    cluster.use_up_pdb("web");
    cluster.drain(&node);
    cluster.run("1m");
    cluster.assert_waits(Reason::Drain, "web-5 to drain (");
}

#[test]
fn a_node_that_takes_the_steps_place_without_a_release_is_no_wait_for_the_budget() {
    let mut cluster = Cluster::of(&[("web", 4)], &json!({}));
    cluster.set_budget("web", "0");
    cluster.push("ami-2");
    cluster.set_budget("web", "100%");
    cluster.marks_lag = true;
    cluster.change("web-4", |claim| claim.held = false);
    cluster.pass();
    cluster.assert_waits(Reason::Replacement, "");
}

#[test]
fn a_node_that_cannot_be_read_is_not_waited_for_if_another_was_released() {
    let mut cluster = Cluster::of(&[("web", 2)], &json!({}));
    cluster.unreadable.insert("web-1".to_owned());
    cluster.resolve_images(&["ami-2"]);
    cluster.run("20s");
    cluster.assert_at(1, &["web-2"]);
    cluster.assert_waits(Reason::Replacement, "");
}

#[test]
fn a_moved_pod_that_has_a_node_and_is_still_pending_has_found_its_place() {
    let mut cluster = Cluster::rolling(&json!({}));
    let pending = json!({"status": {"phase": "Pending", "conditions": null}});
    cluster.replace_by("web-1", |cluster| cluster.set_pod("web", "not-karpenters", &pending));
    cluster.run("1m");
    cluster.assert_at(1, &["web-2"]);
}
