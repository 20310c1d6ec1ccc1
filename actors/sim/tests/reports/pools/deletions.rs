use nodeward_core::report::{
    Conclusion::{Clean, Found},
    plan::{Plan, Removal, Selector},
};
use serde_json::json;

use super::{findings, five_nodes, labelled, manifests, named, newly_drifted};
use crate::assert_says;

fn removed(plan: &Plan) -> Vec<String> {
    plan.removed.iter().map(|removed| format!("{} {}", removed.object, removed.deleted)).collect()
}

#[test]
fn a_renamed_pool_loses_all_its_nodes() {
    five_nodes(async |mut cluster| {
        cluster.mark("n-1", "AMIDrift");
        cluster.patch("NodeClaim", "n-2", &json!({"metadata": {"deletionTimestamp": "2026-01-01T00:00:00Z"}}));
        let (old, new) = (cluster.pool(&json!({})), named(cluster.pool(&json!({})), "renamed"));
        let base = manifests(&[cluster.class(), old]);
        let plan = cluster.plan_with(&[cluster.class(), new.clone()], Removal::Base(&base)).await;
        assert_eq!((plan.summary.deleted, plan.summary.drift.total()), (4, 0));
        assert_eq!(
            (removed(&plan), plan.conclusion(3), plan.conclusion(4)),
            (vec!["NodePool/default 4".to_owned()], Found, Clean)
        );
        assert_eq!(json!(plan)["claims"][0]["effect"], "deleted");

        let plan = cluster.plan_with(&[cluster.class(), new], Removal::Nothing).await;
        assert_eq!((plan.summary.deleted, plan.conclusion(0)), (0, Clean));
        assert_says(
            &plan.notes,
            "adds NodePool/renamed and lacks NodePool/default (4 nodes), NodePool/spare (0 nodes)",
        );
    });
}

#[test]
fn a_partial_input_that_adds_nothing_gets_no_note() {
    five_nodes(async |cluster| assert_eq!(cluster.plan(&json!({})).await.notes, Vec::<String>::new()));
}

#[test]
fn drifted_and_deleted_nodes_count_together() {
    five_nodes(async |mut cluster| {
        cluster.label("NodeClaim", "n-5", &json!({"karpenter.sh/nodepool": "spare"}));
        let plan = cluster.plan_with(&[cluster.class(), cluster.pool(&labelled("a"))], Removal::Prune(None)).await;
        assert_eq!(removed(&plan), ["NodePool/spare 1", "EC2NodeClass/spare 0"]);
        assert_eq!((plan.summary.drift.newly_drifted, plan.conclusion(4), plan.conclusion(5)), (4, Found, Clean));
    });
}

#[test]
fn a_removed_class_deletes_no_node_and_strands_its_pool() {
    five_nodes(async |cluster| {
        let pool = [cluster.pool(&json!({}))];
        let (with_pool, alone) = (manifests(&[cluster.class(), pool[0].clone()]), manifests(&[cluster.class()]));
        for (objects, base) in [(&pool[..], with_pool), (&[], alone)] {
            let plan = cluster.plan_with(objects, Removal::Base(&base)).await;
            assert_eq!((plan.summary.drift, plan.summary.deleted, plan.conclusion(99)), (newly_drifted(0), 0, Found));
            assert_eq!(plan.removed[0].consequence, "its finalizer waits for 5 nodes, and deletes none");
            assert_says(&findings(&plan), "NodePool/default names EC2NodeClass/default, which would be removed");
        }
    });
}

#[test]
fn no_node_can_go_once_its_class_is_removed() {
    five_nodes(async |cluster| {
        let (edited, base) = ([cluster.pool(&labelled("a"))], manifests(&[cluster.class()]));
        for (removal, nodes) in [(Removal::Nothing, 1), (Removal::Base(&base), 0)] {
            let plan = cluster.plan_with(&edited, removal).await;
            assert_eq!(plan.pools[0].pace.as_ref().unwrap().can_go_now, Some(nodes));
        }
    });
}

#[test]
fn an_empty_input_removes_everything() {
    five_nodes(async |cluster| {
        let plan = cluster.plan_with(&[], Removal::Prune(None)).await;
        assert_eq!(
            (plan.summary.deleted, plan.removed.len(), plan.findings.len(), plan.conclusion(0)),
            (5, 4, 0, Found)
        );
    });
}

#[test]
fn a_selector_narrows_the_cluster_and_the_input() {
    five_nodes(async |mut cluster| {
        let selector: Selector = "team=a".parse().unwrap();
        let prune = Removal::Prune(Some(&selector));
        let mut unlabelled = manifests(&[cluster.pool(&json!({}))]);
        selector.narrow(&mut unlabelled);
        assert_says(&unlabelled.notes, "do not match the selector: NodePool/default");

        cluster.label("NodePool", "spare", &json!({"team": "a"}));
        let plan = cluster.plan_with(&[], prune).await;
        assert_eq!((removed(&plan), plan.conclusion(0)), (vec!["NodePool/spare 0".to_owned()], Clean));

        cluster.label("NodePool", "default", &json!({"team": "a"}));
        assert_eq!(cluster.plan_with(&[], prune).await.summary.deleted, 5);
    });
}

#[test]
fn another_providers_pool_is_named_and_not_pruned() {
    five_nodes(async |mut cluster| {
        let reference = json!({"nodeClassRef": {"group": "eks.amazonaws.com", "kind": "NodeClass"}});
        cluster.edit_pool("spare", &super::node_spec(&reference));
        let plan = cluster.plan_with(&[cluster.class(), cluster.pool(&json!({}))], Removal::Prune(None)).await;
        assert_eq!(removed(&plan), ["EC2NodeClass/spare 0"]);
        assert_says(&plan.notes, "another provider, whose removal is not planned: NodePool/spare");
    });
}
