use nodeward_core::{
    report::{
        Conclusion::{Clean, Found, Incomplete},
        plan::{Counts, Plan, Removal, plan},
    },
    settings::Settings,
};
use serde_json::{Value, json};

use super::{HASH, HYPERVISOR, findings, five_nodes, labelled, manifests, named, newly_drifted, node_spec, requiring};
use crate::assert_says;

fn changes(plan: &Plan) -> Vec<String> {
    let changes = plan.pools[0].changes.iter().flatten();
    changes.map(|change| format!("{} {:?}", change.field, change.causes_drift)).collect()
}

fn reasons(plan: &Plan) -> Vec<&str> {
    plan.claims.iter().filter_map(|claim| claim.reason.as_deref()).collect()
}

fn moved_to(class: &str) -> Value {
    node_spec(&json!({"nodeClassRef": {"name": class}}))
}

fn budget(schedule: &str) -> Value {
    let closed = json!({"nodes": "0", "reasons": ["Drifted"], "schedule": schedule, "duration": "48h"});
    json!({"disruption": {"budgets": [{"nodes": "10%"}, closed]}})
}

#[test]
fn a_label_that_old_nodes_lack_drifts_only_those() {
    five_nodes(async |mut cluster| {
        for claim in ["n-4", "n-5"] {
            cluster.label("NodeClaim", claim, &json!({HYPERVISOR: "nitro"}));
        }
        let plan = cluster.plan(&requiring(HYPERVISOR, "In", "nitro")).await;
        assert_eq!((plan.summary.drift, plan.conclusion(0)), (newly_drifted(3), Found));
        assert_eq!(reasons(&plan), ["RequirementsDrifted"; 3]);
        assert_eq!(
            changes(&plan),
            [format!("spec.template.spec.requirements[{HYPERVISOR}]: (unset) -> In [nitro] Some(true)")]
        );
        let cause = &plan.pools[0].requirement_causes[0];
        assert_eq!((cause.nodes, &cause.detail), (3, &format!("{HYPERVISOR} In [nitro]: the label is missing")));

        let plan = cluster.plan(&requiring(HYPERVISOR, "NotIn", "xen")).await;
        assert_eq!((plan.summary.drift, plan.conclusion(0)), (newly_drifted(0), Clean));
        assert_says(&changes(&plan), "NotIn [xen] Some(false)");
    });
}

#[test]
fn a_budget_alone_drifts_nothing_and_shows_both_paces() {
    five_nodes(async |cluster| {
        let plan = cluster.plan(&budget("0 0 * * sat")).await;
        assert_eq!((plan.summary.drift, plan.conclusion(0)), (newly_drifted(0), Clean));
        assert!(
            changes(&plan)
                .iter()
                .all(|change| change.starts_with("spec.disruption") && change.ends_with("Some(false)"))
        );
        let pace = json!(plan.pools[0].pace_change);
        assert_eq!((&pace["old"]["allowance"], &pace["old"]["nextWindow"]), (&json!(1), &json!(null)));
        assert_eq!((&pace["new"]["allowance"], &pace["new"]["nextWindow"]["allowance"]), (&json!(1), &json!(0)));
    });
}

#[test]
fn a_template_edit_names_its_field_beside_those_that_drift_nothing() {
    five_nodes(async |cluster| {
        let mut edit = labelled("a");
        json_patch::merge(&mut edit, &json!({"weight": 5, "template": {"spec": {"expireAfter": null}}}));
        let plan = cluster.plan(&edit).await;
        assert_eq!((plan.summary.drift, plan.conclusion(4), plan.conclusion(5)), (newly_drifted(5), Found, Clean));
        assert_eq!(
            changes(&plan),
            ["spec.template.metadata.labels.team: (unset) -> a Some(true)", "spec.weight: (unset) -> 5 Some(false)"]
        );
        assert_eq!(plan.pools[0].template_changes.len(), 1);
        assert!(plan.pools[0].pace_change.is_none());
    });
}

#[test]
fn the_pools_reasons_come_before_the_classs() {
    five_nodes(async |mut cluster| {
        cluster.label("NodeClaim", "n-1", &json!({"tier": "old"}));
        let class = cluster.0.edited("EC2NodeClass", &json!({"context": "x"}));
        let mut edit = requiring("tier", "NotIn", "old");
        let plan = cluster.plan_with(&[class.clone(), cluster.pool(&edit)], Removal::Nothing).await;
        assert_eq!(reasons(&plan)[..2], ["RequirementsDrifted", "NodeClassDrift"]);

        json_patch::merge(&mut edit, &labelled("a"));
        let plan = cluster.plan_with(&[class, cluster.pool(&edit)], Removal::Nothing).await;
        assert_eq!(reasons(&plan), ["NodePoolDrifted"; 5]);
    });
}

#[test]
fn a_revert_frees_the_old_nodes_and_drifts_the_new() {
    five_nodes(async |mut cluster| {
        let original = cluster.pool(&json!({}));
        cluster.edit_pool("default", &labelled("a"));
        cluster.relaunch("n-5");
        for claim in ["n-1", "n-2", "n-3"] {
            cluster.mark(claim, "NodePoolDrifted");
        }
        cluster.mark("n-4", "InstanceTypeNotFound");
        let plan = cluster.plan_with(&[original], Removal::Nothing).await;
        assert_eq!(
            plan.summary.drift,
            Counts { newly_drifted: 1, already_drifted: 1, no_longer_drifted: 3, ..Counts::default() }
        );
        assert_eq!(reasons(&plan), ["InstanceTypeNotFound", "NodePoolDrifted"]);
    });
}

#[test]
fn a_pool_that_moves_is_judged_against_its_new_class() {
    five_nodes(async |mut cluster| {
        let plan = cluster.plan(&moved_to("spare")).await;
        assert_eq!((plan.summary.drift, plan.conclusion(5)), (newly_drifted(5), Clean));

        // Without a pool hash, only the class can drift a claim.
        for number in 1..=5 {
            cluster.patch("NodeClaim", &format!("n-{number}"), &json!({"metadata": {"annotations": {HASH: null}}}));
        }
        assert_eq!(cluster.plan(&moved_to("spare")).await.summary.drift, newly_drifted(0));
        let narrow =
            named(cluster.0.edited("EC2NodeClass", &json!({"subnetSelectorTerms": [{"id": "subnet-a"}]})), "narrow");
        let plan = cluster.plan_with(&[narrow, cluster.pool(&moved_to("narrow"))], Removal::Nothing).await;
        assert_eq!((reasons(&plan), plan.conclusion(2)), (vec!["SubnetDrift"; 2], Clean));
    });
}

#[test]
fn a_missing_class_is_a_finding_however_many_nodes_may_go() {
    five_nodes(async |mut cluster| {
        let plan = cluster.plan(&moved_to("spaer")).await;
        assert_eq!((plan.summary.drift, plan.conclusion(99)), (newly_drifted(5), Found));
        assert_says(&findings(&plan), "in.json:1: NodePool/default names EC2NodeClass/spaer, which is neither");
        assert_says(&findings(&plan), "did you mean spare?");

        cluster.0.objects.retain(|object| object["kind"] != "EC2NodeClass");
        let plan = cluster.plan(&json!({})).await;
        assert_eq!((plan.summary.drift, plan.conclusion(99)), (newly_drifted(0), Found));
    });
}

#[test]
fn a_schedule_that_karpenter_refuses_is_a_finding() {
    five_nodes(async |cluster| {
        for schedule in ["0 0 * * sat-sun", "0 0 * * 7"] {
            let plan = cluster.plan(&budget(schedule)).await;
            assert_eq!(plan.conclusion(99), Found);
            assert_says(&findings(&plan), &format!("{schedule:?} in spec.disruption.budgets[1]"));
        }
    });
}

#[test]
fn a_pool_hash_that_cannot_be_reproduced_is_not_predicted() {
    let annotated = |annotations: Value| json!({"metadata": {"annotations": annotations}});
    for (patch, why) in [
        (annotated(json!({HASH: "1"})), "it has 1, and its spec gives"),
        (annotated(json!({HASH: null})), "it has no hash annotation yet"),
        (annotated(json!({"karpenter.sh/nodepool-hash-version": "v4"})), "its hash version is v4"),
        (json!({"spec": node_spec(&json!({"novelty": 1}))}), "spec.template.spec.novelty is not a field"),
    ] {
        five_nodes(async |mut cluster| {
            let manifests = [cluster.pool(&json!({})), cluster.pool(&labelled("a"))];
            cluster.patch("NodePool", "default", &patch);
            for manifest in manifests {
                let plan = cluster.plan_with(&[manifest], Removal::Nothing).await;
                assert_eq!((plan.summary.drift.unknown, plan.conclusion(99)), (5, Incomplete), "{why}");
                assert_says(&plan.incomplete, &format!("the hash of NodePool/default cannot be reproduced: {why}"));
            }
            assert_eq!(cluster.plan_with(&[cluster.class()], Removal::Nothing).await.conclusion(0), Clean);
        });
    }
}

#[test]
fn a_new_pool_adopts_the_orphans_of_its_name() {
    five_nodes(async |mut cluster| {
        let (same, other) = (cluster.pool(&json!({})), cluster.pool(&labelled("a")));
        cluster.0.objects.retain(|object| object["kind"] != "NodePool");
        for (manifest, nodes) in [(same, 0), (other, 5)] {
            let plan = cluster.plan_with(&[manifest], Removal::Nothing).await;
            assert_eq!((plan.summary.drift, plan.conclusion(5)), (newly_drifted(nodes), Clean));
        }
    });
}

#[test]
fn replicas_are_no_drift_and_cannot_come_or_go() {
    five_nodes(async |mut cluster| {
        let made_static = manifests(&[cluster.pool(&json!({"replicas": 5}))]);
        let refusal = plan(&cluster.facts(), &Settings::default(), &made_static, None, Removal::Nothing).await;
        assert!(refusal.unwrap_err().to_string().contains("spec.replicas cannot be added or removed"));

        cluster.edit_pool("default", &json!({"replicas": 5}));
        let plan = cluster.plan(&json!({"replicas": 3})).await;
        assert_eq!(plan.summary.drift, newly_drifted(0));
        assert_says(&plan.notes, "NodePool/default would be scaled down by 2 nodes");
        assert_eq!(plan.summary.scaled_down, 2);
        assert_ne!(plan.conclusion(1), plan.conclusion(2));
    });
}

#[test]
fn a_pool_of_an_older_api_is_not_evaluated() {
    five_nodes(async |mut cluster| {
        let reference =
            json!({"nodeClassRef": {"group": null, "apiVersion": "karpenter.k8s.aws/v1beta1"}, "expireAfter": null});
        let mut spec = node_spec(&reference);
        spec["disruption"] = json!({"consolidateAfter": null, "consolidationPolicy": null});
        cluster.patch("NodePool", "default", &json!({"apiVersion": "karpenter.sh/v1beta1", "spec": spec}));
        let plan = cluster.plan(&labelled("a")).await;
        assert_eq!((plan.summary.drift.unknown, plan.conclusion(99)), (5, Incomplete));
        assert_says(&plan.incomplete, "NodePool/default is not evaluated: its template changes");
    });
}
