use nodeward_core::{
    report::{
        Conclusion::{Clean, Found, Incomplete},
        explain::{Explanation, Summary, explain},
    },
    settings::Settings,
};
use serde_json::{Value, json};

use crate::{Case, after, assert_says, fleet, manifests, rollout::production};

impl Case {
    async fn explain(&self, name: Option<&str>, from: &[Value]) -> Explanation {
        explain(&self.facts, &Settings::default(), name, &manifests(from)).await.unwrap()
    }
}

fn causes(explanation: &Explanation) -> Vec<String> {
    explanation.claims[0].causes.iter().map(|cause| format!("{}: {}", cause.reason, cause.details.join("; "))).collect()
}

#[test]
fn a_bad_node_is_called_bad_with_its_signal_though_it_has_not_drifted() {
    after(&fleet(2, "{}"), async |mut case| {
        let mut bad = json!({"claim": "n-1", "node": "node-n-1", "signal": "PodRestarting", "message": "OOMKilled"});
        case.facts.rollouts = Ok(vec![production(&json!({"status": {"badNodes": [bad]}}))]);
        bad["rollout"] = json!("production");
        for (name, expected) in [(Some("i-n-1"), json!([bad])), (Some("n-2"), json!([])), (None, json!([bad]))] {
            assert_eq!(json!(case.explain(name, &[]).await.bad_nodes), expected, "{name:?}");
        }
    });
}

#[test]
fn several_causes_are_all_listed() {
    let edit = "{amiFamily: AL2023, amiSelectorTerms: [{id: ami-x86-2}], securityGroupSelectorTerms: [{name: other}]}";
    after(&format!("{}- classes: {{default: {edit}}}", fleet(2, "{}")), async |case| {
        for name in ["n-1", "nodeclaim/n-1", "node-n-1", "i-n-1", "aws:///zone/i-n-1"] {
            let explanation = case.explain(Some(name), &[]).await;
            assert_eq!(
                causes(&explanation),
                [
                    "AMIDrift: image ami-x86-1 -> ami-x86-2 (al2023-x86-v2)",
                    "SecurityGroupDrift: security groups: extra sg-nodes (nodes), missing sg-other",
                ]
            );
            assert_eq!((explanation.conclusion(), explanation.disagreements.len()), (Found, 0));
        }
        let groups = case.explain(None, &[]).await.groups;
        assert_eq!(
            groups.iter().map(|group| (&*group.reason, group.nodes)).collect::<Vec<_>>(),
            [("AMIDrift", 2), ("SecurityGroupDrift", 2)]
        );
    });
}

#[test]
fn drifted_and_never_replaced_names_the_budget() {
    let budget = "- patch: {NodePool/default: {spec: {disruption: {budgets: [{nodes: '1'}]}}}}";
    after(&format!("{}{budget}\n- classes: {{default: {{context: x}}}}", fleet(10, "{}")), async |mut case| {
        for (unready, can_go_now) in [(&[][..], 1), (&["node-n-3"], 0)] {
            case = case.with_unready(unready);
            let (explanation, plan) = (case.explain(None, &[]).await, case.plan(json!({})).await);
            for pace in [&explanation.pools[0].pace, plan.pools[0].pace.as_ref().unwrap()] {
                assert_eq!((pace.drifted, pace.can_go_now), (10, Some(can_go_now)));
                assert_eq!(pace.budget.as_deref(), Some("budgets[0] (nodes: 1)"));
            }
        }
    });
}

#[test]
fn the_field_comes_from_history_or_an_old_manifest_and_is_never_guessed() {
    after(
        &format!("{}- classes: {{default: {{tags: {{Name: b}}}}}}", fleet(1, "{tags: {Name: a}}")),
        async |mut case| {
            let named = ["NodeClassDrift: spec.tags.Name: a -> b"];
            assert_eq!(causes(&case.explain(None, &[]).await), named);

            case.facts.cluster.revisions = Ok(Vec::new());
            case.facts.cluster.ca_bundles.clear();
            let old = |name| [case.edited("EC2NodeClass", &json!({"tags": {"Name": name}}))];
            assert_eq!(causes(&case.explain(None, &old("a")).await), named);
            assert_says(&causes(&case.explain(None, &old("z")).await), "cannot name the field: no class in --from");
            assert_says(&causes(&case.explain(None, &[]).await), "cannot name the field: no history");
        },
    );
}

#[test]
fn karpenters_marks_are_passed_on_or_disputed() {
    let mark = |claim: &str, reason: &str| {
        let conditions =
            format!("[{{type: Launched, status: 'True'}}, {{type: Drifted, status: 'True', reason: {reason}}}]");
        format!("- patch: {{NodeClaim/{claim}: {{status: {{conditions: {conditions}}}}}}}\n")
    };
    let unmarked = "- alter: {i-n-3: {subnet: subnet-c}}";
    let steps = format!(
        "{}- stop: true\n{}{}{unmarked}",
        fleet(4, "{}"),
        mark("n-1", "NodePoolDrifted"),
        mark("n-2", "AMIDrift")
    );
    after(&steps, async |case| {
        let fleet = case.explain(None, &[]).await;
        assert_eq!(fleet.summary, Summary { drifted: 2, current: 2, unknown: 0 });
        assert_says(&causes(&fleet), "NodePoolDrifted: Karpenter's own verdict");
        assert_eq!(
            fleet.disagreements,
            [
                "1 node: Karpenter reports AMIDrift, and nodeward finds no drift",
                "1 node: Karpenter reports no drift, and nodeward finds SubnetDrift",
            ]
        );
        assert_eq!(case.explain(Some("n-2"), &[]).await.conclusion(), Found);
        assert_eq!(case.explain(Some("n-4"), &[]).await.conclusion(), Clean);
    });
}

#[test]
fn a_node_that_cannot_be_read_is_unknown() {
    after(
        &format!("{}- faults: [{{action: 'ec2:DescribeInstances', error: throttled}}]", fleet(2, "{}")),
        async |case| {
            let explanation = case.explain(None, &[]).await;
            assert_eq!((explanation.summary.unknown, explanation.conclusion()), (2, Incomplete));
        },
    );
}

#[test]
fn a_misspelt_name_gets_the_nearest() {
    after(&fleet(1, "{}"), async |case| {
        let error = explain(&case.facts, &Settings::default(), Some("node-m-1"), &manifests(&[])).await.unwrap_err();
        assert_eq!(error.to_string(), "no claim, node or instance is called node-m-1; did you mean node-n-1?");
    });
}
