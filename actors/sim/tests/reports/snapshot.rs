use nodeward_core::{
    codec,
    report::{
        Conclusion::{Found, Incomplete},
        audit::{FailPolicy, audit},
        explain::explain,
        snapshot::Snapshot,
    },
    settings::Settings,
};
use serde_json::{Value, json, value::to_raw_value};

use crate::{Case, after, assert_says, fleet, manifests};

impl Case {
    /// The same cluster, as read back from a snapshot that was taken with this edit in mind.
    async fn offline(&self, foreseen: &Value) -> Self {
        let slim = |object: &Value| {
            to_raw_value(&codec::slim(codec::resource_of(object).unwrap(), &object.to_string())).unwrap()
        };
        let (objects, manifests) =
            (self.objects.iter().map(slim).collect(), manifests(&[self.edited("EC2NodeClass", foreseen)]));
        let snapshot = Snapshot::take(&self.facts, objects, &Settings::default(), &manifests, None).await.unwrap();
        let facts = Snapshot::parse(&serde_json::to_string(&snapshot).unwrap()).unwrap().into_facts().unwrap();
        Self { facts, objects: self.objects.clone() }
    }

    async fn all_reports(&self, patch: &Value) -> Value {
        let settings = Settings::default();
        let explained = async |name| explain(&self.facts, &settings, name, &crate::manifests(&[])).await.unwrap();
        json!([
            self.plan(patch.clone()).await,
            explained(None).await,
            explained(Some("n-1")).await,
            audit(&self.facts, &settings, &FailPolicy::default()).await
        ])
    }
}

#[test]
fn every_report_is_the_same_offline() {
    let trouble = "- {classes: {default: {context: x}}, remove: [i-n-1, i-n-2], alter: {subnet-a: {freeAddresses: 1}}}";
    after(&format!("{}{trouble}", fleet(4, "{}")), async |case| {
        let edit = json!({"securityGroupSelectorTerms": [{"name": "other"}]});
        assert_eq!(case.offline(&edit).await.all_reports(&edit).await, case.all_reports(&edit).await);
    });
}

#[test]
fn a_selector_that_the_snapshot_cannot_answer_is_unknown() {
    after(&fleet(2, "{}"), async |case| {
        let case = case.offline(&json!({})).await;
        let plan = async |term| case.plan(json!({"subnetSelectorTerms": [term]})).await;

        let saved = plan(json!({"id": "subnet-a"})).await;
        assert_eq!((saved.summary.drift.newly_drifted, saved.conclusion(0)), (1, Found));
        for (term, named) in [
            (json!({"id": "subnet-c"}), "subnet-id=subnet-c"),
            (json!({"tags": {"karpenter.sh/discovery": "dem*"}}), "tag:karpenter.sh/discovery=dem*"),
        ] {
            let unsaved = plan(term).await;
            assert_eq!((unsaved.summary.drift.unknown, unsaved.conclusion(9)), (2, Incomplete));
            assert_says(&unsaved.incomplete, &format!("ec2:DescribeSubnets ({named}) is not in the snapshot"));
        }
    });
}

#[test]
fn a_file_of_another_format_is_refused_by_name() {
    let refusal = |json| Snapshot::parse(json).err().unwrap().to_string();
    assert!(refusal(r#"{"version": 3, "later": true}"#).contains("format version 3"));
    assert!(refusal("kind: List").starts_with("not a nodeward snapshot"));
}
