//! A pool at its limit can still swap a node for one of the same size, so it gets a caveat and keeps its count.

use serde_json::{Value, json};

use crate::cluster::{CLASS, Cluster, POOL};

const EVENT: &str = "all available instance types exceed limits for nodepool";

/// Its three nodes have 4 CPUs and 8Gi each.
fn limited_to(limits: Value) -> Cluster {
    let mut cluster = Cluster::new();
    cluster.pool()["spec"]["limits"] = limits;
    cluster.pool()["status"] = json!({"resources": {"cpu": "12", "memory": "24Gi", "nodes": "3"}});
    cluster
}

fn retagged() -> String {
    format!("{CLASS}  tags: {{till: two}}\n")
}

#[test]
fn a_limit_with_no_room_for_one_more_node_is_a_caveat() {
    for (limits, caveat) in [
        (json!({"cpu": 12}), Some("it uses 12 of its limit of 12 cpu")),
        (json!({"cpu": "15"}), Some("it uses 12 of its limit of 15 cpu")),
        (json!({"cpu": 100, "memory": "30Gi"}), Some("it uses 24Gi of its limit of 30Gi memory")),
        (json!({"cpu": 16, "memory": "32Gi"}), None),
    ] {
        let report = limited_to(limits).plan(&retagged(), "-o json").json();
        let pace = &report["pools"][0]["pace"];
        let said = pace["caveats"][0].as_str().and_then(|text| text.split(',').next());
        assert_eq!((said, &pace["canGoNow"]), (caveat, &json!(1)), "{pace}");
    }
}

#[test]
fn the_limit_that_counts_is_the_one_after_the_edit() {
    let with_limit = |cpus: u32| format!("{}---\n{POOL}  limits: {{cpu: {cpus}}}\n", retagged());
    limited_to(json!({"cpu": 100})).plan(&with_limit(12), "").assert_says(2, "its limit of 12 cpu");
    let raised = limited_to(json!({"cpu": 12})).plan(&with_limit(100), "");
    raised.assert_says(2, "3 of 3 nodes would newly drift");
    raised.assert_never_says("its limit of");
}

#[test]
fn explain_quotes_karpenters_event_only_for_a_pool_at_its_limit() {
    let explain = |cpus: u32| {
        let mut cluster = limited_to(json!({"cpu": cpus}));
        cluster.launch_from(&retagged(), "True");
        cluster.snapshot["nodes"]["disruptionBlocked"] = json!({"shop-2": EVENT});
        cluster.run("explain")
    };
    let full = explain(12);
    full.assert_says(2, "its limit of 12 cpu");
    full.assert_says(2, &format!("Karpenter says of shop-2: {EVENT}"));
    let roomy = explain(100);
    roomy.assert_says(2, "3 of 3");
    roomy.assert_never_says(EVENT);
}
