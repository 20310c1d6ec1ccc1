//! The samples that are taken for a day after a rollout has ended.

use super::prelude::*;

#[test]
fn for_a_day_after_the_end_it_says_when_most_nodes_fail_and_does_nothing_else() {
    let mut cluster = Cluster::rolling(&json!({}));
    cluster.finish();
    for node in ["web-5", "web-6"] {
        cluster.crash("web", node);
    }
    assert_eq!((cluster.reads_in("19m", "node"), cluster.reads_in("2m", "node"), cluster.bad()), (0, 4, vec![]));
    cluster.crash("web", "web-7");
    for _ in 0..2 {
        cluster.skip("20m");
        cluster.run("20s");
    }
    assert_eq!((cluster.phase(), cluster.bad().len(), cluster.said("3 of 4 sampled nodes fail")), (Phase::Idle, 3, 1));
    cluster.drain("web-7");
    cluster.run("10s");
    assert_eq!(cluster.bad().len(), 2);
    cluster.skip("23h");
    assert_eq!((cluster.reads_in("30s", "node"), cluster.bad()), (0, vec![]));
}

#[test]
fn a_sample_has_ten_nodes_of_those_that_the_rollout_launched() {
    let mut cluster = Cluster::of(&[("web", 1)], &json!({}));
    let unchanged = cluster.scale_up_as("web", "arm64", "a");
    cluster.run("1m");
    cluster.push("ami-2");
    cluster.finish();
    cluster.launch("web");
    cluster.skip("20m");
    assert_eq!(cluster.reads_in("10s", "node"), 1);
    assert!(!cluster.reads.contains(&format!("node {unchanged}")));
    (0..12).for_each(|_| drop(cluster.scale_up("web")));
    cluster.skip("20m");
    assert_eq!(cluster.reads_in("10s", "node"), 10);
}

#[test]
fn three_failing_nodes_of_five_are_most() {
    let mut cluster = Cluster::of(&[("web", 5)], &json!({}));
    cluster.push("ami-2");
    cluster.finish();
    for node in ["web-6", "web-7", "web-8"] {
        cluster.crash("web", node);
    }
    cluster.run("21m");
    assert_eq!((cluster.bad().len(), cluster.said("3 of 5 sampled nodes fail")), (3, 1));
}

#[test]
fn no_sample_is_taken_once_the_day_is_over() {
    for (since_end, reads) in [("23h 59m 59s", 4), ("24h", 0)] {
        let mut cluster = Cluster::rolling(&json!({}));
        cluster.finish();
        cluster.reads.clear();
        cluster.pass_at(after(cluster.attempt().ended.unwrap(), span(since_end)));
        assert_eq!(cluster.reads.iter().filter(|read| read.starts_with("node")).count(), reads);
    }
}

#[test]
fn no_sample_is_taken_after_a_change_that_replaced_no_node() {
    let mut cluster = Cluster::of(&[("web", 1)], &json!({}));
    cluster.resolve_images(&["ami-1"]);
    cluster.run("30s");
    cluster.scale_up("web");
    assert_eq!(cluster.reads_in("21m", "node"), 0);
}

#[test]
fn a_node_is_sampled_only_if_it_may_have_been_launched_after_the_change() {
    for (age, reads) in [("9s", 1), ("10s", 0)] {
        let mut cluster = Cluster::of(&[("web", 1)], &json!({}));
        let (node, created) = (cluster.scale_up_as("web", "arm64", "a"), before(cluster.now, span(age)));
        cluster.change(&node, |claim| claim.meta.created = created);
        cluster.push("ami-2");
        cluster.finish();
        assert_eq!(cluster.reads_in("21m", &format!("node {node}")), reads);
    }
}
