//! Nothing in the ledger, the status or the memory grows without bound.

use super::prelude::*;

/// Each of these 300 workloads has two problems.
fn crash_many(cluster: &mut Cluster, node: &str) {
    (0..300).for_each(|number| cluster.crash(&format!("app{number}"), node));
}

#[test]
fn the_nodes_that_go_next_add_no_more_excuses_than_the_ledger_has_room_for() {
    let mut cluster = Cluster::of(&[("web", 2)], &json!({}));
    cluster.unreadable.insert("all pods".to_owned());
    crash_many(&mut cluster, "web-2");
    cluster.push("ami-2");
    let run = cluster.latest_run();
    assert_eq!((run.failing_before.len(), run.failing_on_old_nodes.len()), (500, 0));

    let (mut cluster, _) = soaking(&json!({}));
    crash_many(&mut cluster, "web-4");
    cluster.run("130s");
    let run = cluster.latest_run();
    assert_eq!((run.failing_before.len(), run.failing_on_old_nodes.len()), (0, 500));
}

#[test]
fn a_hundred_bad_nodes_are_stored_for_a_pool_and_shown_for_a_noderollout() {
    let mut cluster = Cluster::of(&[("web", 0), ("api", 0)], &json!({}));
    cluster.push("ami-2");
    for pool in ["web"; 101].into_iter().chain(["api"]) {
        let node = cluster.scale_up(pool);
        cluster.crash(pool, &node);
    }
    cluster.run("40s");
    assert_eq!((cluster.attempt().bad.len(), cluster.bad().len()), (100, 100));
}

#[test]
fn five_hundred_replacements_in_other_pools_are_followed() {
    let mut cluster = Cluster::of(&[("web", 2), ("spot", 0)], &json!({"pools": ["web"]}));
    cluster.push("ami-2");
    let earlier = (0..500).map(|_| cluster.launch("spot")).collect();
    cluster.ledger.pools.get_mut("web").unwrap().run.as_mut().unwrap().attempt.in_other_pools = earlier;
    cluster.drain("web-1");
    let last = cluster.launch("spot");
    cluster.pass();
    assert_eq!(cluster.record("web").releases["web-1"].replacement, Some(last));
    assert_eq!(cluster.attempt().in_other_pools.len(), 500);
}

#[test]
fn many_edits_of_what_is_ignored_leave_at_most_thirty_names_in_the_ledger() {
    let mut cluster = Cluster::of(&[("web", 0)], &json!({}));
    for number in 0..40 {
        cluster.edit_class(&json!({"spec": {"tags": {format!("tag{number}"): "a"}}}));
    }
    for number in 0..40 {
        cluster.edit_rollout(&json!({"ignore": {"fields": [format!("spec.tags.tag{number}")]}}));
        cluster.run("10s");
    }
    assert!((20..=30).contains(&cluster.record("web").verdicts.renamed.len()));
}

#[test]
fn a_resume_forgets_the_forgiven_nodes_that_have_gone() {
    let (mut cluster, first) = halted(&json!({}));
    cluster.resume();
    cluster.run("10s");
    cluster.remove(&first);
    let second = cluster.scale_up("web");
    cluster.crash("web", &second);
    cluster.run("10s");
    cluster.resume();
    cluster.run("10s");
    assert_eq!(cluster.attempt().forgiven, [second].into());
}

#[test]
fn twenty_spells_of_not_ready_are_remembered_for_a_node() {
    let (mut cluster, canary) = soaking(&long_soak());
    for _ in 0..25 {
        cluster.set_ready(&canary, true);
        cluster.run("30s");
    }
    assert_eq!(cluster.memories["web"].nodes[&cluster.claim(&canary).meta.uid].spells.len(), 20);
}

#[test]
fn no_more_failures_on_nodes_of_earlier_targets_are_remembered_than_excuses() {
    let (mut cluster, canary) = soaking(&long_soak());
    cluster.push("ami-3");
    crash_many(&mut cluster, &canary);
    cluster.run("30s");
    assert_eq!(cluster.memories["web"].failed_earlier.len(), 500);
}

#[test]
fn a_comparison_with_old_nodes_is_forgotten_after_ten_minutes() {
    let (mut cluster, canary) = soaking(&long_soak());
    cluster.crash("app", &canary);
    cluster.run("10s");
    cluster.set_pod("app", &canary, &json!({}));
    for (length, remembered) in [("590s", 1), ("10s", 0)] {
        cluster.run(length);
        assert_eq!(cluster.memories["web"].comparisons.len(), remembered);
    }
}
