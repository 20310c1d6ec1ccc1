//! What `audit` says of pools that could lose nodes in spite of a freeze or a NodeRollout.

use serde_json::{Value, json};

use crate::cluster::{CLASS, Cluster};

/// The findings of one check, as JSON.
fn findings(cluster: &Cluster, check: &str) -> Vec<String> {
    let report = cluster.run("audit -o json").json();
    let all = report["findings"].as_array().unwrap().iter();
    all.filter(|finding| finding["id"] == check).map(Value::to_string).collect()
}

#[track_caller]
fn assert_one(found: &[String], words: &str) {
    assert!(found.len() == 1 && found[0].contains(words), "{found:?}");
}

#[test]
fn nodes_that_will_expire_while_a_budget_of_zero_is_in_force_are_found() {
    let weekend = |nodes: &str| json!({"nodes": nodes, "schedule": "0 0 * * sat", "duration": "48h"});
    // The nodes came on Monday at 08:00.
    let expiring = |budget: Value, lifetimes: [&str; 3]| {
        let mut cluster = Cluster::new();
        cluster.pool()["spec"]["disruption"]["budgets"] = json!([{"nodes": "10%"}, budget]);
        for (claim, lifetime) in cluster.claims().iter_mut().zip(lifetimes) {
            claim["spec"]["expireAfter"] = lifetime.into();
        }
        findings(&cluster, "expiry-in-freeze")
    };
    let found = expiring(weekend("0"), ["144h", "120h", "96h"]);
    assert_one(&found, "2 nodes will expire");
    assert_one(&found, "the first on Sat 2027-03-06 08:00 UTC");
    assert_one(&expiring(weekend("0%"), ["112h", "Never", "Never"]), "1 node will expire");

    let none = Vec::<String>::new();
    assert_eq!(expiring(weekend("0"), ["111h", "160h", "Never"]), none, "just before and just after the freeze");
    assert_eq!(expiring(weekend("0"), ["456h"; 3]), none, "more than a week ahead");
    assert_eq!(expiring(weekend("1"), ["120h"; 3]), none);
    assert_eq!(expiring(json!({"nodes": "0", "reasons": ["Underutilized"]}), ["120h"; 3]), none);
}

#[test]
fn a_pool_that_no_rollout_names_is_found_only_if_another_is_named() {
    let mut cluster = Cluster::new();
    let mut other = cluster.pool().clone();
    other["metadata"]["name"] = "depot".into();
    cluster.snapshot["objects"].as_array_mut().unwrap().push(other);
    assert!(findings(&cluster, "ungated-pool").is_empty());
    cluster.gate(&["shop"]);
    assert_one(&findings(&cluster, "ungated-pool"), "NodePool/depot");
    cluster.gate(&["shop", "depot"]);
    assert!(findings(&cluster, "ungated-pool").is_empty());
}

#[test]
fn held_nodes_are_at_risk_from_a_new_hash_version_unless_history_has_their_spec() {
    let old = format!("{CLASS}  tags: {{till: one}}\n");
    let drifted = |hash_version, status| {
        let mut cluster = Cluster::with(CLASS, hash_version);
        cluster.gate(&["shop"]);
        cluster.launch_from(&old, status);
        cluster
    };
    let mut held = drifted("v5", "Unknown");
    assert_one(&findings(&held, "held-at-upgrade"), "3 held nodes would stay drifted");
    held.keep_in_history(&old);
    for cluster in [held, drifted("v6", "Unknown"), drifted("v5", "True")] {
        assert_eq!(findings(&cluster, "held-at-upgrade"), Vec::<String>::new());
    }
}
