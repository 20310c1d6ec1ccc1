//! What a pass reads from the API server and EC2, and what it leaves unread.

use super::prelude::*;

#[test]
fn ten_more_nodes_are_read_than_can_be_released_and_none_in_the_pass_after() {
    let mut cluster = Cluster::of(&[("web", 20)], &json!({}));
    cluster.resolve_images(&["ami-2"]);
    assert_eq!((cluster.reads_in("20s", "candidate"), cluster.released().len()), (11, 1));
    assert_eq!(cluster.reads_in("10s", "candidate"), 0);
}

#[test]
fn the_pods_of_a_released_node_are_followed_only_once_it_drains() {
    let mut cluster = Cluster::rolling(&json!({}));
    assert_eq!(cluster.reads_in("30s", "moved"), 0);
    cluster.drain("web-1");
    assert_eq!(cluster.reads_in("30s", "moved"), 2);
}

#[test]
fn a_pod_that_is_only_starting_is_not_compared_with_old_nodes() {
    let (mut cluster, canary) = soaking(&long_soak());
    cluster.set_pod("app", &canary, &json!({"status": {"conditions": ready(false, cluster.now)}}));
    assert_eq!((cluster.reads_in("110s", "workload"), cluster.reads_in("10s", "workload")), (0, 1));
}

#[test]
fn an_instance_is_read_only_if_it_may_have_been_launched_after_the_subnets_changed() {
    for (age, reads) in [("9s", 1), ("10s", 0)] {
        let mut cluster = Cluster::of(&[("web", 1)], &json!({}));
        let created = before(cluster.now, span(age));
        cluster.change("web-1", |claim| claim.meta.created = created);
        cluster.resolve_subnets(&[("subnet-1", "a"), ("subnet-2", "a")]);
        assert_eq!(cluster.reads_in("1m", "instance"), reads);
    }
}

#[test]
fn a_dry_run_is_repeated_after_five_minutes() {
    for what in ["dry run", "image dry run"] {
        let mut cluster = Cluster::of(&[("web", 1)], &json!({"images": {"classes": ["default"]}}));
        cluster.run("1m");
        cluster.gate.resource_version = "2".to_owned();
        assert_eq!(["10s", "290s", "10s"].map(|length| cluster.reads_in(length, what)), [1, 0, 1], "{what}");
    }
}

#[test]
fn the_dry_run_is_made_on_a_claim_that_is_released_neither_in_the_ledger_nor_by_an_annotation() {
    let mut cluster = Cluster::rolling(&json!({}));
    cluster.change("web-1", |claim| claim.release = None);
    cluster.change("web-2", |claim| claim.release = Some("stale".into()));
    cluster.restart();
    let claim = cluster.set().pools_mut().find_map(|pool| pool.dry_run_object(&cluster.gate));
    assert_eq!(claim.unwrap().meta.name(), "web-3");
}

#[test]
fn the_empty_drifted_nodes_of_a_paused_pool_are_not_read() {
    let mut cluster = Cluster::of(&[("web", 3)], &json!({}));
    cluster.pods.clear();
    cluster.push("ami-2");
    cluster.pause();
    cluster.run("10s");
    assert_eq!(cluster.reads_in("1m", "candidate"), 0);
}

#[test]
fn karpenters_events_are_read_once_a_minute_and_only_while_a_released_node_has_not_begun() {
    let mut cluster = Cluster::rolling(&json!({}));
    assert_eq!((cluster.reads_in("30s", "events"), cluster.reads_in("3m", "events")), (0, 3));

    let mut cluster = Cluster::rolling(&json!({}));
    cluster.begin("web-1");
    assert_eq!(cluster.reads_in("3m", "events"), 0);
}

#[test]
fn the_drifted_nodes_are_read_in_each_pass_only_while_empty_nodes_serve_the_soak() {
    for (is_empty, is_paused, reads) in [(true, false, 3), (true, true, 0), (false, false, 0)] {
        let mut cluster = Cluster::of(&[("web", 4)], &long_soak());
        cluster.pods.clear();
        cluster.push("ami-2");
        let new = cluster.replace();
        if is_empty {
            cluster.empty(&new);
        }
        if is_paused {
            cluster.pause();
        }
        cluster.run("1m");
        assert_eq!(cluster.reads_in("10s", "candidate"), reads, "empty: {is_empty}, paused: {is_paused}");
    }
}
