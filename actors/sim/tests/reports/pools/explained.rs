use nodeward_core::{
    report::{
        Conclusion::{Found, Incomplete},
        explain::{Explanation, explain},
    },
    settings::Settings,
};
use serde_json::{Value, json};

use super::{Cluster, HASH, HYPERVISOR, five_nodes, labelled, manifests, requiring};
use crate::assert_says;

impl Cluster {
    async fn explain(&self, from: &[Value]) -> Explanation {
        let from = manifests(from);
        explain(&self.facts(), &Settings::default(), None, &from).await.unwrap()
    }
}

fn groups(explanation: &Explanation) -> Vec<String> {
    explanation
        .groups
        .iter()
        .map(|group| format!("{} {}: {}", group.nodes, group.reason, group.details.join("; ")))
        .collect()
}

#[test]
fn a_pools_field_is_named_only_by_a_spec_that_has_the_nodes_hash() {
    five_nodes(async |mut cluster| {
        let (old, other) = (cluster.pool(&json!({"weight": 1})), cluster.pool(&labelled("z")));
        cluster.edit_pool("default", &labelled("a"));
        cluster.relaunch("n-5");
        let explanation = cluster.explain(&[old]).await;
        assert_eq!(groups(&explanation), ["4 NodePoolDrifted: spec.template.metadata.labels.team: (unset) -> a"]);
        assert_eq!((explanation.conclusion(), explanation.pools[0].pace.drifted), (Found, 4));
        assert_eq!(json!(explanation)["claims"][0]["poolCauses"][0]["check"], "poolHash");

        assert_says(&groups(&cluster.explain(&[other]).await), "cannot name the field: no pool in --from");
        assert_says(&groups(&cluster.explain(&[]).await), "cannot name the field: no history");
    });
}

#[test]
fn karpenters_pool_reasons_are_checked() {
    five_nodes(async |mut cluster| {
        cluster.edit_pool("default", &requiring(HYPERVISOR, "NotIn", "xen"));
        for claim in ["n-1", "n-2", "n-3"] {
            cluster.label("NodeClaim", claim, &json!({HYPERVISOR: "xen"}));
        }
        for (claim, reason) in [
            ("n-1", "RequirementsDrifted"),
            ("n-2", "NodePoolDrifted"),
            ("n-4", "RequirementsDrifted"),
            ("n-5", "InstanceTypeNotFound"),
        ] {
            cluster.mark(claim, reason);
        }
        let explanation = cluster.explain(&[]).await;
        assert_eq!(
            groups(&explanation),
            [
                format!("3 RequirementsDrifted: {HYPERVISOR} NotIn [xen]: the node has xen"),
                "1 InstanceTypeNotFound: Karpenter's own verdict, from the pool; nodeward does not check it".to_owned(),
            ]
        );
        assert_eq!(
            explanation.disagreements,
            [
                "1 node: Karpenter reports NodePoolDrifted, and nodeward finds RequirementsDrifted",
                "1 node: Karpenter reports RequirementsDrifted, and nodeward finds no drift",
                "1 node: Karpenter reports no drift, and nodeward finds RequirementsDrifted",
            ]
        );
    });
}

#[test]
fn a_pool_hash_that_cannot_be_reproduced_leaves_its_nodes_unknown() {
    five_nodes(async |mut cluster| {
        cluster.patch("NodePool", "default", &json!({"metadata": {"annotations": {HASH: "1"}}}));
        cluster.mark("n-1", "NodePoolDrifted");
        let explanation = cluster.explain(&[]).await;
        assert_eq!(
            (explanation.summary.drifted, explanation.summary.unknown, explanation.conclusion()),
            (1, 4, Incomplete)
        );
        assert_eq!(explanation.disagreements, Vec::<String>::new());
    });
}
