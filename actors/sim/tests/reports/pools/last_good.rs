//! Copies, canaries and rolled-back nodes in the reports.

use nodeward_core::{
    codec,
    manifest::Manifests,
    model::KubernetesVersion,
    report::{
        Facts,
        audit::{FailPolicy, audit},
        explain::explain,
        plan::{Removal, plan, review::Review},
    },
    settings::Settings,
};
use serde_json::{Value, json};

use super::{Cluster, five_nodes, labelled, named};
use crate::{assert_says, manifests, rollout::production};

const COPY: &str = "default-copy-1";
const CLASS_HASH: &str = "karpenter.k8s.aws/ec2nodeclass-hash";

/// `n-1` came from a copy that no controller has resolved, `n-2` is a canary, and `n-3` is being rolled back.
fn with_a_copy(cluster: &mut Cluster) -> Value {
    let mut copy = named(cluster.class(), COPY);
    json_patch::merge(&mut copy, &json!({"metadata": {"labels": {"nodeward.io/copy-of": "default"}}, "status": null}));
    cluster.0.objects.push(copy.clone());
    cluster.patch("NodeClaim", "n-1", &json!({"spec": {"nodeClassRef": {"name": COPY}}}));
    cluster.label("NodeClaim", "n-2", &json!({"nodeward.io/canary": "true"}));
    let hash = &mut cluster.object("NodeClaim", "n-3")["metadata"]["annotations"][CLASS_HASH];
    *hash = format!("nodeward-rollback-v1:{}", hash.as_str().unwrap()).into();
    copy
}

#[test]
fn a_plan_neither_prunes_nor_upgrades_a_copy_and_counts_no_canary() {
    five_nodes(async |mut cluster| {
        with_a_copy(&mut cluster);
        let pruned = cluster.plan_with(&[cluster.pool(&json!({})), cluster.class()], Removal::Prune(None)).await;
        let removed: Vec<_> = pruned.removed.iter().map(|removed| &*removed.object.name).collect();
        assert_eq!(removed, ["spare", "spare"]);

        let (facts, settings, to) = (cluster.facts(), Settings::default(), KubernetesVersion { major: 1, minor: 35 });
        let upgrade = plan(&facts, &settings, &manifests(&[]), Some(to), Removal::Nothing).await.unwrap();
        assert_eq!(upgrade.classes.iter().map(|class| &*class.class.name).collect::<Vec<_>>(), ["default", "spare"]);

        let edited = cluster.plan(&labelled("search")).await;
        let drifted: Vec<_> = edited.claims.iter().map(|claim| &*claim.name).collect();
        assert!(drifted.contains(&"n-1") && !drifted.contains(&"n-2"), "{drifted:?}");
    });
}

#[test]
fn deleting_a_copy_gets_no_warning() {
    five_nodes(async |mut cluster| {
        let objects = [with_a_copy(&mut cluster), cluster.class()];
        let review = |object: Value| Review::of(codec::resource_of(&object).unwrap(), &object.to_string(), None);
        assert_eq!(objects.map(|object| review(object).is_some()), [false, true]);
    });
}

#[test]
fn explain_names_the_copy_the_canary_and_the_rollback() {
    five_nodes(async |mut cluster| {
        with_a_copy(&mut cluster);
        let (facts, settings, from) = (cluster.facts(), Settings::default(), Manifests::default());
        for (claim, note, field, value) in [
            (
                "n-1",
                "launched from the last good copy default-copy-1",
                "fromCopy",
                json!("EC2NodeClass/default-copy-1"),
            ),
            ("n-2", "a canary", "canary", json!(true)),
            ("n-3", "being rolled back", "rollingBack", json!(true)),
        ] {
            let explanation = explain(&facts, &settings, Some(claim), &from).await.unwrap();
            assert_says(&explanation.notes, note);
            assert_eq!(json!(explanation)["claims"][0][field], value);
        }
        let fleet = explain(&facts, &settings, None, &from).await.unwrap();
        assert_eq!(fleet.groups.len(), 1);
        assert_says(&fleet.groups[0].details, "nodeward has changed its class hash");
    });
}

#[test]
fn an_audit_leaves_out_a_copy_and_names_each_pool_that_has_none_to_use() {
    five_nodes(async |mut cluster| {
        with_a_copy(&mut cluster);
        let pools = json!([
            {"name": "default", "launches": {"copy": COPY, "problem": "its last good copy is not Ready"}},
            {"name": "spare", "launches": {"copy": "spare-copy-1"}},
        ]);
        let facts = Facts { rollouts: Ok(vec![production(&json!({"status": {"pools": pools}}))]), ..cluster.facts() };
        let findings = audit(&facts, &Settings::default(), &FailPolicy::default()).await.findings;
        let found: Vec<_> = findings.iter().map(|finding| (finding.id.id(), &*finding.resource)).collect();
        assert_eq!(found, [("unprotected-launches", "NodePool/default"), ("ungated-pool", "NodePool/spare")]);
    });
}
