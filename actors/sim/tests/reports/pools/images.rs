//! Classes whose images a NodeRollout holds.

use nodeward_core::{
    report::{
        Facts,
        explain::explain,
        plan::{Plan, Removal, plan},
    },
    settings::Settings,
};
use serde_json::{Value, json};

use super::{Cluster, manifests};
use crate::{after, assert_says, fleet, rollout::production};

const LATEST: &str = "/aws/service/eks/optimized-ami/1.34/amazon-linux-2023/x86_64/standard/recommended/image_id";
const UPCOMING: &str = "will drift when Karpenter next refreshes";

/// Two nodes, and a release that is not in the class's status.
fn with_a_release(held: bool, check: impl AsyncFnOnce(Cluster, Facts)) {
    after(&format!("{}- {{stop: true, alter: {{{LATEST}: {{value: ami-x86-2}}}}}}", fleet(2, "{}")), async |case| {
        let waiting = json!({"id": "ami-x86-2", "due": "2026-01-09T00:00:00Z", "nodes": 2});
        let images = json!([
            {"class": "default", "variant": "amd64", "held": held, "id": "ami-x86-1", "waiting": waiting},
            {"class": "default", "variant": "arm64", "held": held, "id": "ami-arm-1"},
            {"class": "other", "variant": "amd64", "held": held, "id": "ami-x86-1", "waiting": waiting},
        ]);
        let cluster = Cluster(case);
        let mut facts = cluster.facts();
        facts.rollouts = Ok(vec![production(&json!({"status": {"images": images}}))]);
        check(cluster, facts).await;
    });
}

async fn plan_of(cluster: &Cluster, facts: &Facts, patch: Value) -> Plan {
    let class = manifests(&[cluster.0.edited("EC2NodeClass", &patch)]);
    plan(facts, &Settings::default(), &class, None, Removal::Nothing).await.unwrap()
}

#[test]
fn a_waiting_image_is_shown_with_its_date_and_is_no_drift_yet() {
    for held in [true, false] {
        with_a_release(held, async |cluster, facts| {
            let explained = explain(&facts, &Settings::default(), None, &manifests(&[])).await.unwrap();
            let planned = plan_of(&cluster, &facts, json!({"ipPrefixCount": 1})).await;
            let wanted = json!([{
                "rollout": "production", "class": "default", "variant": "amd64", "held": held, "id": "ami-x86-1", "name": "",
                "waiting": {"id": "ami-x86-2", "name": "", "due": "2026-01-09T00:00:00Z", "nodes": 2},
            }]);
            assert_eq!([json!(explained.images), json!(planned.images)], [wanted.clone(), wanted]);
            assert_eq!((explained.summary.drifted, planned.summary.drift.newly_drifted), (0, 0));
            for notes in [explained.notes, planned.notes] {
                assert_eq!(notes.iter().any(|note| note.contains(UPCOMING)), !held, "{notes:?}");
            }
        });
    }
}

#[test]
fn a_plan_that_edits_the_selectors_says_that_it_ends_the_hold() {
    with_a_release(true, async |cluster, facts| {
        let edit = json!({"amiFamily": "AL2023", "amiSelectorTerms": [{"id": "ami-x86-2"}]});
        let planned = plan_of(&cluster, &facts, edit).await;
        assert_eq!((planned.summary.drift.newly_drifted, planned.images.len()), (2, 0));
        assert_says(&planned.notes, "this ends the hold on the images of EC2NodeClass/default");
        let same_images = plan_of(&cluster, &facts, json!({"amiFamily": "AL2023"})).await;
        assert_eq!(same_images.summary.drift.newly_drifted, 2);
    });
}
