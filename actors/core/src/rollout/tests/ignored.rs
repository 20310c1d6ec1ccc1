//! Drift that `ignore` covers is in no step.

use super::prelude::*;
use crate::{
    drift::class::{Cause, Gap},
    hash::hash,
    model::{AttachedGroup, DriftCondition, DriftReason, HashVersion, Launch, Revision},
    samples::{HASH, cluster_identity},
};

fn mark(cluster: &mut Cluster, name: &str, reason: DriftReason) {
    let mark = DriftCondition { reason: "Ours".into(), ours: Some(reason), since: None };
    cluster.change(name, |claim| (claim.mark, claim.held) = (Some(mark), claim.release.is_none()));
}

/// Gives the class this tag with its true hash, and stores that spec.
fn tag(cluster: &mut Cluster, team: &str) {
    cluster.edit_class(&json!({"spec": {"tags": {"team": team}}}));
    let class = cluster.view.classes.values().next().unwrap().clone();
    let hash = hash(&class.spec, HashVersion::V5, &cluster_identity().ca_bundle).unwrap().to_string();
    cluster.edit_class(&json!({"metadata": {"annotations": {HASH: hash}}}));
    let (hash_version, ca_bundle_digest, spec) = ("v5".to_owned(), String::new(), class.spec.clone());
    let class = class.meta.key.clone();
    cluster.revisions.push(Revision {
        version: 1,
        class,
        generation: 1,
        hash,
        hash_version,
        ca_bundle_digest,
        saved: cluster.now,
        spec,
    });
}

/// Two nodes whose class has had an edit of a tag since, which the NodeRollout ignores or not.
fn retagged(field: &str) -> Cluster {
    let mut cluster = Cluster::unmanaged(&[("web", 0)]);
    tag(&mut cluster, "a");
    let nodes = [(); 2].map(|()| cluster.scale_up("web"));
    cluster.add_rollout("prod", &json!({"pools": ["web"], "ignore": {"fields": [field]}}));
    cluster.run("1m");
    tag(&mut cluster, "b");
    cluster.marks_lag = true;
    for node in nodes {
        mark(&mut cluster, &node, DriftReason::Hash);
    }
    cluster
}

#[test]
fn a_claim_that_differs_only_in_ignored_fields_is_adopted_and_waits_for_its_mark_to_clear() {
    let mut cluster = retagged("spec.tags");
    assert!(cluster.plan().changes_objects());
    assert_eq!(cluster.reads_in("10s", &format!("spec {}", cluster.revisions[0].hash)), 1);
    cluster.run("350s");
    assert_eq!(
        (cluster.phase(), &cluster.adopted, cluster.status().counts.drifted),
        (Phase::Idle, &parsed(json!(["web-1", "web-2"])), 0)
    );
    cluster.run("10s");
    assert_eq!(cluster.status().counts.drifted, 2);
}

#[test]
fn a_claim_with_one_more_difference_or_that_is_being_replaced_is_not_adopted() {
    let mut cluster = retagged("spec.userData");
    cluster.run("30s");
    cluster.assert_at(1, &["web-1"]);
    cluster.edit_rollout(&json!({"ignore": {"fields": ["spec.tags"]}}));
    cluster.begin("web-1");
    cluster.run("10s");
    assert_eq!(cluster.adopted, ["web-2"]);

    let mut cluster = retagged("spec.tags");
    cluster.push("ami-2");
    assert_eq!((cluster.adopted.len(), cluster.released().len()), (0, 1));
}

#[test]
fn a_node_with_only_an_ignored_group_stays_held_and_loses_its_release() {
    let extra = |name: &str| Cause::SecurityGroups {
        extra: vec![AttachedGroup { id: "sg-9".into(), name: name.into() }],
        missing: vec![],
    };
    let mut cluster = Cluster::of(&[("web", 2)], &json!({"ignore": {"securityGroups": ["scanner-*"]}}));
    cluster.marks_lag = true;
    mark(&mut cluster, "web-1", DriftReason::SecurityGroups);
    cluster.group_verdict.causes = vec![extra("debug")];
    cluster.run("30s");
    cluster.assert_at(1, &["web-1"]);
    cluster.group_verdict.causes = vec![extra("scanner-1")];
    cluster.run("1m");
    let counts = cluster.status().counts;
    assert_eq!(
        (cluster.phase(), counts.ignored, counts.drifted, cluster.claim("web-1").held),
        (Phase::Idle, 1, 0, true)
    );
    cluster.group_verdict.gaps = vec![Gap { check: Some(DriftReason::SecurityGroups), why: "unread".into() }];
    cluster.run("10s");
    assert_eq!(cluster.status().counts.ignored, 0);
}

#[test]
fn a_group_that_is_not_ignored_is_a_new_target() {
    for (group, is_new) in [("sg-2", true), ("sg-9", false)] {
        let mut cluster = Cluster::of(&[("web", 0)], &json!({"ignore": {"securityGroups": ["sg-9"]}}));
        let target = cluster.record("web").target.clone();
        cluster.edit_class(&json!({"status": {"securityGroups": [{"id": "sg-1"}, {"id": group}]}}));
        cluster.run("10s");
        assert_eq!(cluster.record("web").target != target, is_new);
    }
}

#[test]
fn nodes_that_are_adopted_after_their_pool_opts_in_make_the_present_spec_good() {
    let mut cluster = Cluster::unmanaged(&[("web", 0)]);
    tag(&mut cluster, "a");
    let node = cluster.scale_up("web");
    tag(&mut cluster, "b");
    cluster.marks_lag = true;
    mark(&mut cluster, &node, DriftReason::Hash);
    cluster.add_rollout("prod", &json!({"pools": ["web"], "ignore": {"fields": ["spec.tags"]}}));
    cluster.run("10s");
    cluster.marks_lag = false;
    cluster.scale_up("web");
    cluster.run("1m");
    assert_eq!((cluster.phase(), cluster.adopted.len(), cluster.status().counts.new), (Phase::Idle, 1, 0));
}

#[test]
fn a_claim_that_no_longer_meets_the_pools_requirements_is_not_adopted() {
    let mut cluster = retagged("spec.tags");
    let arm = json!([{"key": "kubernetes.io/arch", "operator": "In", "values": ["arm64"]}]);
    cluster.edit_pool("web", &json!({"template": {"spec": {"requirements": arm}}}));
    cluster.run("30s");
    assert_eq!((cluster.adopted.len(), cluster.released().len()), (0, 1));
}

#[test]
fn stored_specs_are_read_only_if_fields_are_ignored_and_the_claim_has_drifted_by_a_hash() {
    for (fields, reason, is_read) in [
        (&["spec.tags"][..], "NodePoolDrifted", true),
        (&["spec.tags"], "RequirementsDrifted", false),
        (&[], "NodePoolDrifted", false),
    ] {
        let mut cluster = Cluster::of(&[("web", 1)], &json!({"ignore": {"fields": fields}}));
        cluster.marks_lag = true;
        cluster.change("web-1", |claim| claim.mark = crate::samples::claim(&crate::samples::marked(reason)).mark);
        assert_eq!(cluster.reads_in("10s", "spec") > 0, is_read, "{fields:?} {reason}");
    }
}

#[test]
fn a_node_is_set_aside_only_if_groups_are_ignored_and_it_has_drifted_by_its_groups() {
    for (groups, reason) in [(&[][..], DriftReason::SecurityGroups), (&["scanner-*"], DriftReason::Subnet)] {
        let mut cluster = Cluster::of(&[("web", 1)], &json!({"ignore": {"securityGroups": groups}}));
        cluster.marks_lag = true;
        mark(&mut cluster, "web-1", reason);
        cluster.run("30s");
        cluster.assert_at(1, &["web-1"]);
    }
}

#[test]
fn an_adoption_that_gives_the_template_another_name_does_not_start_the_rollout_again() {
    let mut cluster = Cluster::unmanaged(&[("web", 2)]);
    let launch = Launch { pool_hash: Some(cluster.hash_of("web")), ..Launch::default() };
    cluster.relabel("web", "1");
    cluster.add_rollout("prod", &json!({"pools": ["web"]}));
    cluster.push("ami-2");
    let hash = cluster.hash_of("web");
    cluster.change("web-2", |claim| {
        (claim.pool_stamp.as_mut().unwrap().hash, claim.launch) = (hash.into(), Some(launch.into()));
    });
    cluster.run("1m");
    assert_eq!(cluster.said("RolloutStarted"), 1);
}
