//! Reports that were given another cluster's name, region or account.

use nodeward_core::{
    report::{
        Conclusion,
        audit::{FailPolicy, audit},
        explain::explain,
    },
    settings::Settings,
};
use serde_json::json;

use crate::{Case, after, assert_says, fleet, manifests};

/// What a neighbour called prod has in IAM: a profile that none of its nodes runs with at present.
const NEIGHBOUR: &str = "- cloud: {profiles: [{name: prod_1, path: /karpenter/us-west-2/prod/uid-there/, role: node-c, \
    tags: {kubernetes.io/cluster/prod: owned, karpenter.k8s.aws/ec2nodeclass: batch}}]}\n";
const ELSEWHERE: &str = "- {at: 20s, stop: true, remove: [i-n-1, i-n-2, subnet-a, subnet-b, sg-nodes]}\n";

async fn assert_nothing_is_claimed(case: &Case, why: &str) {
    let settings = Settings::default();
    let audit = audit(&case.facts, &settings, &FailPolicy::default()).await;
    assert_eq!((&audit.findings[..], audit.conclusion()), (&[][..], Conclusion::Incomplete));
    assert_says(&audit.not_run.iter().map(|check| check.why.clone()).collect::<Vec<_>>(), why);
    assert_says(&explain(&case.facts, &settings, None, &manifests(&[])).await.unwrap().incomplete, why);
    assert_says(&case.plan(json!({})).await.incomplete, why);
}

#[test]
fn with_a_neighbours_name_its_profiles_are_no_orphans() {
    after(&format!("{}{NEIGHBOUR}", fleet(2, "{}")), async |mut case| {
        assert_eq!(audit(&case.facts, &Settings::default(), &FailPolicy::default()).await.not_run, []);
        case.facts.cluster.name = "prod".into();
        assert_nothing_is_claimed(&case, "the cluster name prod is not this cluster's: our node i-n-1 belongs to demo")
            .await;
    });
}

#[test]
fn in_another_region_no_class_is_called_broken() {
    after(&format!("{}{ELSEWHERE}", fleet(2, "{}")), async |mut case| {
        case.facts.cluster.region = "eu-west-1".into();
        assert_nothing_is_claimed(&case, "the region eu-west-1 is not this cluster's").await;
    });
}

#[test]
fn in_another_account_no_class_is_called_broken() {
    after(&format!("{}{ELSEWHERE}", fleet(2, "{role: null, instanceProfile: static}")), async |case| {
        assert_nothing_is_claimed(&case, "the AWS account is not this cluster's").await;
    });
}
