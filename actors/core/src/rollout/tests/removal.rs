//! What nodeward deletes, and above all what it must not.

use super::{prelude::*, signals::launching};

/// Does something to one node.
type Change = fn(&mut Cluster, &str);

/// Halted on a claim that did not initialize. Its Node, if it has one, is Ready or not.
fn halted_at_launch(node_is_ready: Option<bool>) -> (Cluster, String) {
    let mut cluster = Cluster::rolling(&json!({}));
    let claim = cluster.launch("web");
    if let Some(is_ready) = node_is_ready {
        cluster.register(&claim, is_ready);
    }
    cluster.run("5m");
    assert_eq!((cluster.phase(), cluster.written(Write::Delete)), (Phase::Halted, vec![]));
    (cluster, claim)
}

/// Halted with this many bad nodes, whose pods use up their PDB.
fn self_blocked(count: usize) -> (Cluster, Vec<String>) {
    let (mut cluster, canary) = halted(&json!({}));
    let mut bad = vec![canary];
    bad.extend((1..count).map(|_| cluster.scale_up("web")));
    for node in &bad {
        cluster.crash("web", node);
    }
    cluster.use_up_pdb("web");
    cluster.run("20s");
    (cluster, bad)
}

#[test]
fn a_failed_claim_with_no_workload_is_deleted_after_a_revert_a_fix_or_a_resume() {
    let remedies: [fn(&mut Cluster); 3] = [|it| it.push("ami-1"), |it| it.push("ami-3"), Cluster::resume];
    for remedy in remedies {
        for node_is_ready in [None, Some(false), Some(true)] {
            let (mut cluster, claim) = halted_at_launch(node_is_ready);
            remedy(&mut cluster);
            cluster.run("40s");
            assert_eq!(cluster.written(Write::Delete), [claim]);
        }
    }
}

#[test]
fn a_claim_of_an_earlier_target_is_not_deleted_while_it_still_has_time_to_come_up() {
    let (mut cluster, claim) = launching(&json!({}));
    cluster.push("ami-3");
    cluster.run("3m");
    assert_eq!(cluster.written(Write::Delete), NONE);
    cluster.run("2m");
    assert!(cluster.written(Write::Delete).contains(&&*claim));
}

#[test]
fn a_failed_claim_stays_if_it_serves_or_is_protected_or_the_rollout_is_paused() {
    let reasons: [Change; 4] = [
        |cluster, claim| cluster.set_pod("web", claim, &json!({})),
        |cluster, claim| cluster.protect(claim, true),
        |cluster, claim| cluster.change(claim, |claim| claim.do_not_disrupt = true),
        |cluster, _| cluster.pause(),
    ];
    for reason in reasons {
        let (mut cluster, claim) = halted_at_launch(Some(true));
        reason(&mut cluster, &claim);
        cluster.push("ami-1");
        cluster.run("5m");
        assert!(!cluster.claim(&claim).meta.deleting);
    }
}

#[test]
fn a_drifted_claim_from_before_the_rollout_is_deleted_only_if_it_never_came_up() {
    for is_ready in [false, true] {
        let mut cluster = Cluster::of(&[("web", 2)], &json!({}));
        let claim = cluster.launch("web");
        cluster.register(&claim, is_ready);
        cluster.run("5m");
        cluster.push("ami-2");
        cluster.run("1m");
        assert_eq!((cluster.claim(&claim).meta.deleting, cluster.bad()), (!is_ready, vec![]));
    }
}

#[test]
fn a_bad_node_that_uses_up_its_pdb_is_deleted_two_minutes_after_a_revert_or_a_fix() {
    for image in ["ami-1", "ami-3"] {
        let (mut cluster, bad) = self_blocked(1);
        cluster.push(image);
        cluster.run("90s");
        assert_eq!(cluster.written(Write::Evict), NONE);
        while cluster.written(Write::Evict).is_empty() {
            cluster.run("10s");
            assert!(cluster.now <= after(cluster.attempt().since, span("150s")));
        }
        assert_eq!(cluster.written(Write::Evict), bad);
        cluster.assert_waits(Reason::BadNodeRemoval, "the bad node web-5 to be deleted");
    }
}

#[test]
fn a_bad_node_is_left_to_karpenter_unless_its_own_failure_blocks_it() {
    let reasons: [Change; 7] = [
        |cluster, _| cluster.pdbs.clear(),
        |cluster, node| cluster.protect(node, true),
        |cluster, node| {
            cluster.set_pod("db", node, &json!({"metadata": {"annotations": {"karpenter.sh/do-not-disrupt": "true"}}}));
        },
        |cluster, node| cluster.set_pod("web", node, &json!({})),
        |cluster, node| cluster.begin(node),
        |cluster, _| cluster.set_budget("web", "0"),
        |cluster, _| (cluster.is_gate_broken, cluster.gate.resource_version) = (true, "2".to_owned()),
    ];
    for (index, reason) in reasons.iter().enumerate() {
        let (mut cluster, bad) = self_blocked(1);
        reason(&mut cluster, &bad[0]);
        cluster.push("ami-1");
        cluster.run("4m");
        assert_eq!(cluster.written(Write::Evict), NONE, "{index}");
    }
}

#[test]
fn a_bad_node_is_deleted_while_it_keeps_refusing_pods_and_serves_none() {
    for (app, last_refusal, is_deleted) in [("web", 9, true), ("db", 9, false), ("web", 3, false)] {
        let (mut cluster, canary) = soaking(&json!({"steps": [{"nodes": 1, "soak": "1h"}]}));
        let refused = json!({"status": {"phase": "Failed", "reason": "Evicted", "conditions": null}});
        for minute in 0..9 {
            if minute == 4 {
                assert_eq!(cluster.bad(), [(&*canary, Signal::PodRefused)]);
                cluster.push("ami-1");
            }
            if minute <= last_refusal {
                cluster.set_pod(app, &canary, &refused);
            }
            cluster.run("1m");
        }
        assert_eq!(cluster.written(Write::Evict).contains(&&*canary), is_deleted, "{app} {last_refusal}");
    }
}

#[test]
fn a_not_ready_bad_node_is_deleted_only_if_it_uses_up_the_budget() {
    for (budget, is_deleted) in [("1", true), ("2", false)] {
        let (mut cluster, canary) = soaking(&long_soak());
        cluster.set_ready(&canary, false);
        cluster.set_budget("web", budget);
        cluster.run("5m");
        cluster.push("ami-1");
        cluster.run("3m");
        assert_eq!(cluster.claim(&canary).meta.deleting, is_deleted);
    }
}

#[test]
fn more_bad_nodes_go_together_within_the_budget_once_a_replacement_is_healthy() {
    let (mut cluster, bad) = self_blocked(5);
    cluster.set_budget("web", "3");
    cluster.push("ami-1");
    cluster.run("3m");
    assert_eq!(cluster.written(Write::Evict), bad[..1]);
    cluster.remove(&bad[0]);
    let replacement = cluster.launch("web");
    cluster.run("1m");
    assert_eq!(cluster.written(Write::Evict).len(), 1);
    cluster.initialize(&replacement);
    cluster.set_pod("web", &replacement, &json!({}));
    cluster.run("40s");
    assert_eq!(cluster.written(Write::Evict), bad[..4]);
}

#[test]
fn bad_nodes_that_serve_a_healthy_pod_go_one_at_a_time_and_within_the_step() {
    for (image, expected) in [("ami-1", 2), ("ami-3", 1)] {
        let (mut cluster, bad) = self_blocked(4);
        for node in &bad {
            cluster.set_pod("other", node, &json!({}));
        }
        cluster.push(image);
        cluster.run("3m");
        assert_eq!(cluster.written(Write::Evict), bad[..1]);
        cluster.remove(&bad[0]);
        cluster.scale_up("web");
        cluster.run("100s");
        assert_eq!(cluster.written(Write::Evict), bad[..expected]);
    }
}

#[test]
fn a_drain_is_forced_only_when_every_pod_that_it_waits_for_is_failing() {
    let cases: [(Change, bool); 5] = [
        (|_, _| (), true),
        (|cluster, _| cluster.pdbs.clear(), false),
        (|cluster, node| cluster.set_pod("other", node, &json!({})), false),
        (|cluster, node| cluster.protect(node, true), false),
        (
            |cluster, node| {
                cluster.set_pod("agent", node, &json!({"metadata": {"ownerReferences": [{"kind": "DaemonSet"}]}}));
                cluster.use_up_pdb("agent");
            },
            false,
        ),
    ];
    for (index, (change, is_forced)) in cases.iter().enumerate() {
        let (mut cluster, bad) = self_blocked(1);
        cluster.push("ami-1");
        cluster.run("10s");
        cluster.drain(&bad[0]);
        change(&mut cluster, &bad[0]);
        cluster.run("20s");
        assert_eq!(cluster.written(Write::ForceDrain), NONE);
        cluster.run("2m");
        assert_eq!(cluster.written(Write::ForceDrain).len(), usize::from(*is_forced), "{index}");
    }
}

#[test]
fn the_drain_of_a_node_that_is_not_bad_is_never_forced() {
    let mut cluster = Cluster::rolling(&json!({}));
    cluster.crash("web", "web-1");
    cluster.use_up_pdb("web");
    cluster.drain("web-1");
    cluster.run("5m");
    assert_eq!(cluster.written(Write::ForceDrain), NONE);
}

#[test]
fn nothing_is_deleted_while_another_pool_has_halted_or_the_class_is_not_resolved() {
    let (mut cluster, claim) = halted_at_launch(None);
    cluster.resolve_images(&["ami-3"]);
    cluster.run("10s");
    cluster.edit_class(&json!({"metadata": {"generation": 2}}));
    cluster.run("3m");
    assert!(!cluster.claim(&claim).meta.deleting);
}

#[test]
fn a_tolerated_bad_node_that_has_not_drifted_is_not_deleted() {
    let (mut cluster, _) = soaking(&json!({"halt": {"badNodes": 2}, "steps": [{"nodes": 1, "soak": "1h"}]}));
    let bad = cluster.scale_up("web");
    cluster.crash("web", &bad);
    cluster.use_up_pdb("web");
    cluster.run("5m");
    assert_eq!((cluster.bad().len(), cluster.written(Write::Evict)), (1, vec![]));
}

#[test]
fn a_bad_node_is_deleted_without_waiting_for_a_second_verdict() {
    let (mut cluster, bad) = self_blocked(1);
    cluster.set_pod("web", &bad[0], &json!({"status": {"conditions": ready(false, before(cluster.now, span("1m")))}}));
    cluster.push("ami-1");
    cluster.run("130s");
    assert_eq!(cluster.written(Write::Evict), bad);
}

#[test]
fn no_bad_node_is_deleted_while_the_first_replacement_is_under_way() {
    let (mut cluster, bad) = self_blocked(2);
    cluster.push("ami-1");
    cluster.begin(&bad[0]);
    cluster.run("4m");
    assert_eq!(cluster.written(Write::Evict), NONE);
}

#[test]
fn the_next_bad_node_that_serves_goes_as_soon_as_the_first_replacement_is_healthy() {
    let (mut cluster, bad) = self_blocked(3);
    for node in &bad {
        cluster.set_pod("other", node, &json!({}));
    }
    cluster.push("ami-1");
    cluster.run("3m");
    cluster.remove(&bad[0]);
    cluster.scale_up("web");
    cluster.run("10s");
    assert_eq!(cluster.written(Write::Evict), bad[..2]);
}

#[test]
fn a_bad_node_that_has_refused_no_pod_for_two_minutes_is_left_to_karpenter() {
    for (ago, is_deleted) in [("119s", true), ("2m", false)] {
        let (mut cluster, canary) = soaking(&long_soak());
        let refused = json!({"status": {"phase": "Failed", "reason": "Evicted", "conditions": null}});
        for _ in 0..3 {
            cluster.set_pod("web", &canary, &refused);
            cluster.run("10s");
        }
        cluster.push("ami-1");
        cluster.skip("1m");
        cluster.set_pod("web", &canary, &refused);
        cluster.pass_at(after(cluster.now, span(ago)));
        assert_eq!(cluster.claim(&canary).meta.deleting, is_deleted, "{ago}");
    }
}

#[test]
fn a_claim_that_is_deleted_gets_no_other_write_and_the_other_claims_get_theirs() {
    let (mut cluster, failed) = halted_at_launch(None);
    cluster.resolve_images(&["ami-3"]);
    cluster.run("10s");
    cluster.marks_lag = true;
    for name in [&failed, "web-4"] {
        cluster.change(name, |claim| claim.held = false);
    }
    cluster.writes.clear();
    cluster.pass_at(after(cluster.now, span("1m")));
    assert_eq!(cluster.writes, [(Write::Hold, "web-4".to_owned()), (Write::Delete, failed)]);
}
