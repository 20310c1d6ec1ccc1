//! Drift that a NodeRollout ignores.

use nodeward_core::{
    ports::{ErrorKind, PortError},
    report::{
        Facts,
        explain::explain,
        plan::{Plan, Removal, plan},
    },
    settings::Settings,
};
use serde_json::{Value, json};

use super::{Cluster, five_nodes, manifests, newly_drifted};
use crate::{assert_says, rollout::production};

fn manifest(ignored: &str) -> Value {
    let spec = json!({"pools": ["default"], "approval": {"above": 2}, "ignore": {"fields": [ignored]}});
    json!({"apiVersion": "nodeward.io/v1alpha1", "kind": "NodeRollout", "metadata": {"name": "production"}, "spec": spec})
}

async fn plan_of(facts: &Facts, objects: &[Value]) -> Plan {
    plan(facts, &Settings::default(), &manifests(objects), None, Removal::Nothing).await.unwrap()
}

/// How many nodes are ignored, how many would roll, and whether they wait for approval.
fn outlook(plan: &Plan) -> (usize, usize, bool) {
    let ahead = &plan.rollouts[0];
    let rolled = ahead.pools.iter().filter_map(|pool| pool.steps.last()).map(|step| step.nodes).sum();
    (ahead.ignored, rolled, ahead.approval.is_some())
}

fn governed(cluster: &Cluster) -> Facts {
    let mut facts = cluster.facts();
    facts.rollouts = Ok(vec![production(&json!({"spec": manifest("spec.tags")["spec"]}))]);
    facts
}

#[test]
fn a_plan_counts_ignored_nodes_as_drifted_and_puts_them_in_no_step() {
    five_nodes(async |cluster| {
        let edited = |patch| cluster.0.edited("EC2NodeClass", &patch);
        let (tagged, mut facts) = (edited(json!({"tags": {"team": "a"}})), governed(&cluster));
        let harmless = plan_of(&facts, std::slice::from_ref(&tagged)).await;
        assert_eq!((harmless.summary.drift, outlook(&harmless)), (newly_drifted(5), (5, 0, false)));
        let more = edited(json!({"tags": {"team": "a"}, "context": "x"}));
        assert_eq!(outlook(&plan_of(&facts, &[more]).await), (0, 5, true));

        facts.cluster.revisions = Err(PortError::new(ErrorKind::Denied, "list controllerrevisions", ""));
        let unproven = plan_of(&facts, &[tagged]).await;
        assert_eq!(outlook(&unproven), (0, 5, true));
        assert_says(&unproven.not_checked, "only in ignored fields: list controllerrevisions was denied");
    });
}

#[test]
fn a_noderollout_in_the_input_stands_in_for_the_live_one() {
    five_nodes(async |cluster| {
        let tagged = cluster.0.edited("EC2NodeClass", &json!({"tags": {"team": "a"}}));
        let narrowed = plan_of(&governed(&cluster), &[tagged.clone(), manifest("spec.tags.owner")]).await;
        assert_eq!((outlook(&narrowed), &narrowed.rollouts[0].not_ready), ((0, 5, true), &None));

        let first = plan_of(&cluster.facts(), &[tagged, manifest("spec.tags")]).await;
        assert_eq!(outlook(&first), (5, 0, false));
        assert!(first.rollouts[0].not_ready.as_ref().unwrap().starts_with("NotApplied"));
    });
}

#[test]
fn a_noderollout_that_names_what_would_not_exist_gets_a_note() {
    five_nodes(async |cluster| {
        let mut slipped = manifest("spec.tags");
        assert_eq!(plan_of(&cluster.facts(), &[slipped.clone()]).await.notes, [""; 0]);
        slipped["spec"] = json!({"pools": ["defualt"], "images": {"classes": ["zzz"], "minimumAge": "3d"}});
        assert_eq!(
            plan_of(&cluster.facts(), &[slipped]).await.notes,
            [
                "NodeRollout/production names NodePool/defualt, which would not exist; did you mean default?",
                "NodeRollout/production names EC2NodeClass/zzz, which would not exist",
            ]
        );

        let (before, nothing) = (manifests(&[cluster.0.edited("NodePool", &json!({}))]), manifests(&[]));
        let (facts, settings) = (governed(&cluster), Settings::default());
        let removed = plan(&facts, &settings, &nothing, None, Removal::Base(&before)).await.unwrap();
        assert_says(&removed.notes, "NodeRollout/production names NodePool/default, which would not exist");
    });
}

#[test]
fn an_adopted_node_is_explained_from_its_launch() {
    let steps = format!("{}- {{at: 20s, classes: {{default: {{tags: {{team: a}}}}}}}}", crate::fleet(1, "{}"));
    crate::after(&steps, async |case| {
        let (mut cluster, key) = (Cluster(case), "karpenter.k8s.aws/ec2nodeclass-hash");
        let current = cluster.object("EC2NodeClass", "default")["metadata"]["annotations"][key].clone();
        let claim = cluster.0.objects.iter_mut().find(|object| object["kind"] == "NodeClaim").unwrap();
        let launch = json!({"version": 1, "classHash": claim["metadata"]["annotations"][key], "adopted": "2026-01-01T00:00:00Z"});
        claim["metadata"]["annotations"]["nodeward.io/launched-with"] = launch.to_string().into();
        claim["metadata"]["annotations"][key] = current;
        let explained = explain(&cluster.facts(), &Settings::default(), None, &manifests(&[])).await.unwrap();
        assert_eq!(explained.summary.drifted, 0);
        assert_says(
            &explained.notes,
            "1 node: adopted as current, though launched before spec.tags.team: (unset) -> a",
        );
    });
}
