use nodeward_core::{
    impact::ClassState,
    manifest::Manifests,
    report::{
        Conclusion::{Clean, Found, Incomplete},
        plan::{Counts, Plan, Removal, plan},
    },
    settings::Settings,
};
use serde_json::json;

use crate::{after, assert_says, fleet};

const LATEST_X86: &str = "/aws/service/eks/optimized-ami/1.34/amazon-linux-2023/x86_64/standard/recommended/image_id";

fn changes(plan: &Plan) -> Vec<(String, Option<bool>)> {
    plan.classes[0].changes.iter().map(|change| (change.field.to_string(), change.causes_drift)).collect()
}

#[test]
fn one_tag_rolls_the_fleet() {
    after(&fleet(200, "{tags: {Name: a}}"), async |case| {
        let plan = case.plan(json!({"tags": {"Name": "b"}, "ipPrefixCount": 1})).await;
        assert_eq!(plan.summary.drift, Counts { newly_drifted: 200, ..Counts::default() });
        let expected = [("spec.ipPrefixCount: (unset) -> 1", false), ("spec.tags.Name: a -> b", true)];
        assert_eq!(changes(&plan), expected.map(|(change, drifts)| (change.to_owned(), Some(drifts))));
        assert_eq!([0, 199, 200].map(|most| plan.conclusion(most)), [Found, Found, Clean]);
    });
}

#[test]
fn a_misspelt_class_name_is_pointed_out() {
    after(&fleet(2, "{}"), async |case| {
        let live = case.edited("EC2NodeClass", &json!({}));
        let mut misspelt = live.clone();
        misspelt["metadata"] = json!({"name": "defualt"});
        let plan = case.plan_objects(&[misspelt.clone()]).await;
        assert_says(&plan.notes, "EC2NodeClass/defualt would be a new class, beside default");
        assert_eq!(case.plan_objects(&[misspelt, live]).await.notes, Vec::<String>::new());
    });
}

#[test]
fn a_default_spelled_out_or_left_out_drifts_nothing() {
    after(&fleet(3, "{}"), async |case| {
        for options in [json!({}), json!({"httpEndpoint": null}), json!(null)] {
            let plan = case.plan(json!({"metadataOptions": options})).await;
            assert_eq!(
                (plan.summary.drift.unchanged, plan.classes[0].state, plan.conclusion(0)),
                (3, ClassState::Unchanged, Clean)
            );
        }
    });
}

#[test]
fn a_cluster_upgrade_names_the_parameter_that_a_pinned_alias_lacks() {
    let pinned = LATEST_X86.replace("recommended", "amazon-eks-node-al2023-x86_64-standard-1.34-v20250101");
    let class = fleet(2, "{amiSelectorTerms: [{alias: al2023@v20250101}]}");
    let steps =
        class.replacen("- ", &format!("- cloud: {{parameters: [{{name: {pinned}, value: ami-x86-1}}]}}\n  "), 1);
    after(&steps, async |case| {
        let upgrade = async |version: &str| {
            plan(&case.facts, &Settings::default(), &Manifests::default(), version.parse().ok(), Removal::Nothing)
                .await
                .unwrap()
        };
        let (same, next) = (upgrade("1.34").await, upgrade("1.35").await);
        assert_eq!((same.summary.drift.unchanged, same.conclusion(0)), (2, Clean));
        assert_eq!((next.summary.drift.unknown, next.conclusion(9)), (2, Incomplete));
        assert_says(&next.incomplete, &pinned.replace("1.34", "1.35"));
    });
}

#[test]
fn a_cluster_upgrade_drifts_nodes_to_the_next_versions_image() {
    let next = LATEST_X86.replace("1.34", "1.35");
    after(&format!("{}- cloud: {{parameters: [{{name: {next}, value: ami-x86-2}}]}}", fleet(2, "{}")), async |case| {
        let plan =
            plan(&case.facts, &Settings::default(), &Manifests::default(), "1.35".parse().ok(), Removal::Nothing)
                .await
                .unwrap();
        assert_eq!((plan.summary.drift.newly_drifted, plan.conclusion(0)), (2, Found));
        assert_eq!(plan.classes[0].selector_causes[0].detail, "image ami-x86-1 -> ami-x86-2 (al2023-x86-v2)");
    });
}

#[test]
fn a_release_that_karpenter_has_not_seen_is_not_the_plans_doing() {
    after(
        &format!("{}- {{stop: true, alter: {{{LATEST_X86}: {{value: ami-x86-2}}}}}}", fleet(2, "{}")),
        async |case| {
            let plan = case.plan(json!({"ipPrefixCount": 1})).await;
            assert_eq!((plan.summary.drift.unchanged, plan.conclusion(0)), (2, Clean));
            assert_says(
                &plan.notes,
                "2 nodes: will drift when Karpenter next refreshes the class: image ami-x86-1 -> ami-x86-2",
            );
        },
    );
}

#[test]
fn a_new_cause_on_an_unmarked_claim_is_new_drift() {
    after(&format!("{}- {{stop: true, alter: {{i-n-1: {{subnet: subnet-c}}}}}}", fleet(1, "{}")), async |case| {
        assert_eq!(case.plan(json!({})).await.summary.drift.already_drifted, 1);
        assert_eq!(case.plan(json!({"context": "x"})).await.summary.drift.newly_drifted, 1);
    });
}

#[test]
fn a_changed_template_of_a_pool_that_has_no_hash_yet_is_never_zero_nodes() {
    let template = "{spec: {template: {metadata: {}, spec: {expireAfter: 720h0m0s}}}}";
    after(&format!("{}- patch: {{NodePool/default: {template}}}", fleet(3, "{}")), async |case| {
        let plan_pool = async |patch| case.plan_objects(&[case.edited("NodePool", &patch)]).await;
        let harmless =
            plan_pool(json!({"weight": 5, "template": {"metadata": null, "spec": {"expireAfter": null}}})).await;
        assert_eq!((harmless.summary.drift.unchanged, harmless.conclusion(0)), (3, Clean));

        let labelled = plan_pool(json!({"template": {"metadata": {"labels": {"team": "a"}}}})).await;
        assert_eq!((labelled.summary.drift.unknown, labelled.conclusion(99)), (3, Incomplete));
        assert_eq!(labelled.pools[0].template_changes[0].path, "spec.template.metadata.labels.team");
    });
}

#[test]
fn a_hash_that_cannot_be_reproduced_is_not_predicted() {
    after(&fleet(3, "{}"), async |mut case| {
        case.facts.cluster.ca_bundles.pop();
        for patch in [json!({}), json!({"context": "x"})] {
            let plan = case.plan(patch).await;
            assert_eq!((plan.summary.drift.unknown, plan.conclusion(99)), (3, Incomplete));
            assert_says(&plan.incomplete, "No CA bundle fits (tried b3RoZXI=)");
        }
    });
}

#[test]
fn a_kubelet_edit_under_hash_v3_is_not_called_safe() {
    let v3 = "- start: {config: {mode: manage, cluster_ca_bundle: Q0E=, resolver: {hash_version: v3}}}\n- at: 20s";
    after(&format!("{}{v3}", fleet(1, "{}")), async |case| {
        let plan = case.plan(json!({"kubelet": {"maxPods": 5}})).await;
        assert_eq!((changes(&plan)[0].1, plan.conclusion(99)), (None, Incomplete));
    });
}

#[test]
fn a_selector_that_matches_nothing_is_not_a_clean_plan() {
    after(&fleet(1, "{}"), async |case| {
        let mut class = case.edited("EC2NodeClass", &json!({"subnetSelectorTerms": [{"id": "subnet-typo"}]}));
        for name in ["default", "new"] {
            class["metadata"]["name"] = name.into();
            let plan = case.plan_objects(&[class.clone()]).await;
            assert_eq!(plan.conclusion(99), Incomplete);
            assert_says(
                &plan.incomplete,
                &format!("EC2NodeClass/{name} would not be ready: the selector matches no subnet"),
            );
        }
    });
}

#[test]
fn a_node_that_just_ended_matters_only_to_a_plan_that_needs_its_instance() {
    after(&format!("{}- remove: [i-n-1]", fleet(2, "{}")), async |case| {
        assert_eq!(case.plan(json!({"ipPrefixCount": 1})).await.conclusion(0), Clean);
        let plan = case.plan(json!({"subnetSelectorTerms": [{"id": "subnet-b"}]})).await;
        assert_eq!((plan.summary.drift.unknown, plan.summary.drift.unchanged, plan.conclusion(99)), (1, 1, Incomplete));
    });
}

#[test]
fn a_manifest_of_another_api_is_not_compared() {
    after(&fleet(2, "{}"), async |case| {
        let mut class =
            case.edited("EC2NodeClass", &json!({"amiSelectorTerms": [{"id": "ami-x86-1"}], "amiFamily": "AL2023"}));
        class["apiVersion"] = "karpenter.k8s.aws/v1beta1".into();
        let plan = case.plan_objects(&[class]).await;
        assert_eq!((plan.summary.drift.unknown, plan.classes[0].state), (2, ClassState::NotEvaluated));
    });
}
