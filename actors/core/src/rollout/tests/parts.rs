//! Evidence belongs to what a node was launched from.

use super::prelude::*;
use crate::{
    api::Verdicts,
    model::{HashAnnotation, Object, POOL_HASH_VERSION, Pool},
    samples::{HASH, HASH_VERSION},
};

/// `web-1` to `web-4` are amd64, and the next two arm64.
fn mixed(spec: &Value) -> Cluster {
    let mut cluster = Cluster::of(&[("web", 4)], spec);
    (0..2).for_each(|_| drop(cluster.scale_up_as("web", "arm64", "a")));
    cluster.run("1m");
    cluster
}

fn has_good_subnet(cluster: &Cluster, id: &str) -> bool {
    cluster.record("web").verdicts.good.contains(&Part::Subnet(id.into()))
}

#[test]
fn a_node_with_only_good_parts_fills_no_step_and_is_not_judged() {
    let mut cluster = mixed(&json!({}));
    cluster.resolve_images(&["ami-1", "ami-arm-2"]);
    cluster.run("30s");
    let unchanged = cluster.scale_up("web");
    cluster.crash("web", &unchanged);
    cluster.run("1m");
    cluster.assert_at(1, &["web-5"]);
    assert_eq!(cluster.status().counts.new, 0);
}

#[test]
fn the_first_step_tries_each_new_image_one_node_at_a_time() {
    let mut cluster = mixed(&json!({}));
    cluster.resolve_images(&["ami-2", "ami-arm-2"]);
    cluster.run("30s");
    cluster.assert_at(1, &["web-1"]);
    let first = cluster.replace();
    cluster.set_pod("web", &first, &json!({"status": {"conditions": ready(false, cluster.now)}}));
    cluster.run("1m");
    cluster.assert_at(1, &NONE);
    cluster.set_pod("web", &first, &json!({}));
    cluster.run("50s");
    cluster.assert_at(1, &["web-5"]);
    cluster.replace();
    cluster.run("130s");
    assert_eq!(
        (cluster.status().step, cluster.said("step 1: 2 nodes stayed well"), cluster.attempt().soaked.len()),
        (2, 1, 2)
    );
    cluster.assert_at(2, &["web-2"]);
}

#[test]
fn an_image_whose_nodes_are_blocked_is_tried_alone_when_they_come_free() {
    let mut cluster = mixed(&json!({"steps": [{"nodes": 1, "soak": "1m"}]}));
    for node in ["web-5", "web-6"] {
        cluster.protect(node, true);
    }
    cluster.resolve_images(&["ami-2", "ami-arm-2"]);
    cluster.run("30s");
    cluster.finish();
    cluster.run("1m");
    assert!(is_good(&cluster, "web", "ami-2") && !is_good(&cluster, "web", "ami-arm-2"));
    assert_eq!(cluster.released().len(), 1);
    for node in ["web-5", "web-6"] {
        cluster.protect(node, false);
    }
    cluster.replace();
    cluster.run("40s");
    assert_eq!((cluster.phase(), cluster.released().len()), (Phase::Progressing, 0));
    cluster.run("2m");
    assert!(is_good(&cluster, "web", "ami-arm-2") && cluster.released().len() == 1);
}

#[test]
fn replacements_that_keep_lacking_the_new_image_go_on_one_at_a_time_until_one_has_it() {
    let mut cluster = Cluster::of(&[("web", 0)], &json!({"steps": [{"nodes": 1, "soak": "1m"}]}));
    (0..8).for_each(|_| drop(cluster.scale_up_as("web", "arm64", "a")));
    cluster.run("1m");
    cluster.resolve_images(&["ami-1", "ami-arm-2"]);
    cluster.run("30s");
    for _ in 0..3 {
        assert_eq!(cluster.status().counts.new, 0);
        cluster.replace_by(&cluster.released()[0], |cluster| cluster.scale_up("web"));
        cluster.run("10s");
    }
    cluster.run("110s");
    cluster.assert_at(2, &["web-4"]);
    cluster.replace();
    cluster.run("50s");
    cluster.assert_at(1, &NONE);
    cluster.run("30s");
    assert_eq!((cluster.status().step, cluster.released().len()), (2, 4));
}

#[test]
fn a_change_in_an_empty_pool_is_proved_by_the_nodes_that_come_later() {
    let mut cluster = Cluster::of(&[("web", 0)], &json!({}));
    cluster.push("ami-2");
    cluster.skip("7d");
    cluster.run("1m");
    assert_eq!((cluster.phase(), is_good(&cluster, "web", "ami-2")), (Phase::Idle, false));
    let (target, node) = (cluster.status().target.clone(), cluster.scale_up("web"));
    assert_eq!(cluster.reads_in("170s", "all pods"), 1);
    assert_eq!((cluster.phase(), &cluster.status().target), (Phase::Progressing, &target));
    cluster.run("30s");
    assert_eq!((cluster.phase(), is_good(&cluster, "web", "ami-2")), (Phase::Idle, true));
    assert_eq!(cluster.events, ["StepSoaked: web: after the rollout: 1 node stayed well for 3m"]);
    cluster.crash("web", &node);
    cluster.run("1m");
    assert_eq!(cluster.phase(), Phase::Idle);
}

#[test]
fn a_bad_node_in_a_pool_that_had_none_halts_whatever_the_tolerance() {
    let mut cluster = Cluster::of(&[("web", 0)], &json!({"halt": {"badNodes": 3}}));
    cluster.push("ami-2");
    let node = cluster.scale_up("web");
    cluster.crash("web", &node);
    cluster.run("20s");
    assert_eq!(cluster.phase(), Phase::Halted);
}

#[test]
fn an_added_subnet_keeps_the_step_the_soak_and_the_approval() {
    let mut cluster = Cluster::rolling(&json!({"approval": {"above": 0}}));
    cluster.approve();
    cluster.run("10s");
    cluster.replace();
    cluster.run("1m");
    let ends = cluster.status().soak_ends;
    cluster.resolve_subnets(&[("subnet-1", "a"), ("subnet-2", "b")]);
    cluster.run("30s");
    assert_eq!((cluster.phase(), cluster.status().soak_ends), (Phase::Progressing, ends));
}

#[test]
fn a_node_in_a_new_subnet_is_on_trial_by_its_instance() {
    let mut cluster = Cluster::of(&[("web", 2)], &json!({}));
    cluster.resolve_subnets(&[("subnet-1", "a"), ("subnet-2", "a")]);
    cluster.run("30s");
    let in_old_subnet = cluster.scale_up("web");
    cluster.instances.get_mut(&in_old_subnet).unwrap().subnet = "subnet-1".into();
    assert_eq!((cluster.reads_in("1m", "instance"), cluster.phase()), (1, Phase::Idle));
    let node = cluster.scale_up("web");
    let instance = cluster.instances.remove(&node).unwrap();
    assert_eq!((cluster.reads_in("2m", "instance"), cluster.phase()), (2, Phase::Idle));
    cluster.instances.insert(node, instance);
    cluster.run("1m");
    assert_eq!((cluster.phase(), has_good_subnet(&cluster, "subnet-2")), (Phase::Progressing, false));
    cluster.run("3m");
    assert!(has_good_subnet(&cluster, "subnet-2"));
    cluster.scale_up("web");
    assert_eq!(cluster.reads_in("1m", "instance"), 0);
}

#[test]
fn without_ec2_a_current_node_has_the_classs_groups_and_its_zones_only_subnet() {
    let mut cluster = Cluster::of(&[("web", 2)], &json!({}));
    cluster.resolve_subnets(&[("subnet-2", "a")]);
    cluster.edit_class(&json!({"status": {"securityGroups": [{"id": "sg-2"}]}}));
    cluster.drifted_in_ec2.extend(["web-1", "web-2"].map(String::from));
    cluster.run("30s");
    let canary = cluster.replace_by("web-1", |cluster| {
        let canary = cluster.scale_up("web");
        cluster.instances.clear();
        canary
    });
    cluster.crash("web", &canary);
    cluster.run("10s");
    let parts = &cluster.record("web").halt().unwrap().parts;
    assert!(parts.len() == 2 && parts.contains(&Part::Subnet("subnet-2".into())) && parts.iter().all(Part::is_network));
}

#[test]
fn the_first_step_tries_each_new_subnet_that_the_drifted_nodes_would_get() {
    let mut cluster = Cluster::of(&[("web", 3)], &json!({}));
    cluster.resolve_subnets(&[("subnet-1", "a"), ("subnet-2", "b"), ("subnet-3", "c")]);
    let in_b = cluster.scale_up_as("web", "amd64", "b");
    cluster.change(&in_b, |claim| claim.meta.created = before(claim.meta.created, span("1h")));
    cluster.instances.get_mut(&in_b).unwrap().subnet = "subnet-1".into();
    cluster.push("ami-2");
    cluster.replace();
    cluster.run("50s");
    cluster.assert_at(1, &[&in_b]);
    cluster.replace();
    cluster.run("130s");
    assert_eq!(cluster.status().step, 2);
}

#[test]
fn a_node_of_a_target_that_came_and_went_unseen_fills_no_step() {
    let mut cluster = Cluster::of(&[("web", 2)], &json!({}));
    cluster.set_budget("web", "0");
    cluster.push("ami-2");
    cluster.edit_tags("unseen", "7");
    let stray = cluster.scale_up("web");
    cluster.edit_class(&json!({"metadata": {"annotations": {HASH: "1"}}, "spec": {"tags": null}}));
    cluster.set_budget("web", "1");
    cluster.run("30s");
    cluster.assert_at(1, &[&stray]);
}

#[test]
fn old_nodes_are_not_taken_for_new_ones_while_the_classs_hash_lags_behind_its_spec() {
    let mut cluster = Cluster::of(&[("web", 2)], &json!({}));
    cluster.edit_tags("a", "1");
    cluster.run("10s");
    assert_eq!(cluster.status().counts.new, 0);
    cluster.edit_tags("a", "2");
    cluster.run("30s");
    cluster.assert_at(1, &["web-1"]);
    assert!(!cluster.attempt().going_back && !cluster.attempt().counts_by_date);
}

#[test]
fn verdicts_carry_across_a_new_hash_version_and_an_ignored_edit() {
    let mut cluster = Cluster::of(&[("web", 2)], &json!({}));
    cluster.edit_tags("a", "2");
    cluster.run("30s");
    cluster.finish();
    cluster.edit_rollout(&json!({"ignore": {"fields": ["spec.tags"], "securityGroups": ["sg-1"]}}));
    for (team, hash, version) in [("a", "3", "v6"), ("b", "4", "v6")] {
        cluster.run("10s");
        cluster.edit_tags(team, hash);
        cluster.edit_class(&json!({"metadata": {"annotations": {HASH_VERSION: version}}}));
        let stamp = cluster.view.classes.values().next().unwrap().stamp.clone();
        for name in ["web-3", "web-4"] {
            cluster.change(name, |claim| claim.stamp.clone_from(&stamp));
        }
        cluster.run("10s");
        let record = cluster.record("web");
        assert!(
            cluster.phase() == Phase::Idle
                && record.parts.iter().filter(|it| !record.verdicts.good.contains(it)).count() == 1
        );
    }
    assert_eq!(cluster.record("web").verdicts.specs.len(), 2);
}

#[test]
fn an_edit_of_what_is_ignored_lifts_no_halt() {
    let mut cluster = Cluster::of(&[("web", 2)], &json!({}));
    cluster.edit_tags("a", "2");
    cluster.run("30s");
    cluster.fail_canary();
    cluster.edit_rollout(&json!({"ignore": {"fields": ["spec.tags.team"]}}));
    cluster.run("30s");
    cluster.resolve_subnets(&[("subnet-2", "a")]);
    cluster.run("30s");
    assert_eq!((cluster.phase(), cluster.said("HaltLifted")), (Phase::Halted, 0));
}

#[test]
fn a_pool_that_opts_in_during_a_change_trusts_only_what_its_old_nodes_have() {
    let mut cluster = Cluster::unmanaged(&[("web", 2), ("empty", 0)]);
    cluster.edit_tags("a", "2");
    let new = cluster.scale_up("web");
    cluster.add_rollout("prod", &json!({"pools": ["web", "empty"]}));
    cluster.run("30s");
    cluster.assert_at(1, &NONE);
    let [web, empty] = ["web", "empty"].map(|pool| &cluster.record(pool).parts - &cluster.record(pool).verdicts.good);
    assert!(web.len() == 2 && web == empty && is_good(&cluster, "empty", "ami-1"));

    cluster.edit_class(&json!({"metadata": {"annotations": {HASH: "1"}}, "spec": {"tags": null}}));
    cluster.run("30s");
    cluster.assert_at(1, &[&new]);
    assert!(cluster.attempt().going_back);
}

#[test]
fn a_pool_that_opts_in_trusts_the_image_of_an_architecture_that_has_not_drifted() {
    let mut cluster = Cluster::unmanaged(&[("web", 2)]);
    cluster.scale_up_as("web", "arm64", "a");
    cluster.resolve_images(&["ami-1", "ami-arm-2"]);
    cluster.skip("1m");
    cluster.add_rollout("prod", &json!({"pools": ["web"]}));
    cluster.run("30s");
    assert!(is_good(&cluster, "web", "ami-1") && !is_good(&cluster, "web", "ami-arm-2"));
}

#[test]
fn a_pool_that_opts_in_before_its_marks_have_come_waits_for_them() {
    let mut cluster = Cluster::unmanaged(&[("web", 2)]);
    cluster.marks_lag = true;
    cluster.resolve_images(&["ami-2"]);
    cluster.add_rollout("prod", &json!({"pools": ["web"]}));
    cluster.run("1m");
    cluster.assert_waits(Reason::DriftReport, "");
    assert!(!is_good(&cluster, "web", "ami-2"));
}

/// As the release before parts would have stored it.
fn forget_parts(cluster: &mut Cluster) {
    let record = cluster.ledger.pools.get_mut("web").unwrap();
    (record.verdicts, record.spec) = (Verdicts::default(), String::new());
    record.parts.clear();
    record.run.as_mut().unwrap().attempt.soaked.clear();
    record.halts.iter_mut().for_each(|halt| (halt.spec, halt.parts) = Default::default());
    cluster.restart();
}

#[test]
fn a_ledger_with_no_verdicts_carries_on_at_its_step() {
    let (mut cluster, _) = soaking(&json!({}));
    cluster.run("2m");
    forget_parts(&mut cluster);
    cluster.run("30s");
    cluster.assert_at(2, &["web-2"]);
    cluster.replace();
    cluster.run("200s");
    (0..2).for_each(|_| drop(cluster.replace()));
    cluster.run("1m");
    forget_parts(&mut cluster);
    cluster.run("1m");
    cluster.assert_waits(Reason::Soak, "");
    cluster.run("2m");
    assert_eq!((cluster.phase(), cluster.said("RolloutStarted")), (Phase::Idle, 1));
}

#[test]
fn a_halt_with_no_parts_gets_those_of_its_nodes() {
    let mut cluster = Cluster::of(&[("web", 2)], &json!({}));
    cluster.resolve_images(&["ami-2", "ami-arm-2"]);
    cluster.run("30s");
    cluster.fail_canary();
    forget_parts(&mut cluster);
    cluster.run("10s");
    cluster.resolve_images(&["ami-2", "ami-arm-3"]);
    cluster.run("30s");
    assert_eq!((cluster.phase(), cluster.said("HaltLifted")), (Phase::Halted, 0));
    cluster.push("ami-1");
    assert!(cluster.attempt().going_back);
}

#[test]
fn a_subnet_that_karpenter_never_chooses_is_given_up_after_three_releases() {
    let mut cluster = Cluster::of(&[("web", 8)], &json!({}));
    cluster.resolve_subnets(&[("subnet-2", "a"), ("subnet-1", "a")]);
    cluster.push("ami-2");
    for _ in 0..4 {
        assert_eq!(cluster.status().step, 1);
        cluster.replace();
        cluster.run("50s");
    }
    cluster.assert_waits(Reason::Soak, "");
    cluster.run("5m");
    assert_eq!(cluster.released().len(), 4);
}

#[test]
fn a_release_that_brings_the_part_it_was_for_is_not_counted_as_one_without() {
    let mut cluster = mixed(&json!({}));
    cluster.resolve_images(&["ami-2", "ami-arm-2"]);
    cluster.run("30s");
    for _ in 0..2 {
        cluster.replace();
        cluster.run("50s");
    }
    assert_eq!(cluster.attempt().without_new_node, 0);
}

#[test]
fn an_image_that_the_class_gains_is_a_new_target() {
    let mut cluster = Cluster::of(&[("web", 2)], &json!({}));
    cluster.resolve_images(&["ami-2"]);
    cluster.run("30s");
    let since = cluster.attempt().since;
    cluster.resolve_images(&["ami-2", "ami-arm-2"]);
    cluster.run("10s");
    assert!(cluster.attempt().since > since);
}

#[test]
fn an_edit_of_selectors_changes_no_part() {
    let mut cluster = Cluster::of(&[("web", 1)], &json!({}));
    let parts = cluster.record("web").parts.clone();
    cluster.edit_class(&json!({"metadata": {"annotations": {HASH: "2"}}, "spec": {"amiFamily": "AL2023", "subnetSelectorTerms": [{"id": "a"}]}}));
    cluster.run("10s");
    assert_eq!(cluster.record("web").parts, parts);
}

#[test]
fn a_claim_with_no_class_hash_has_the_targets_spec() {
    let mut cluster = Cluster::rolling(&json!({}));
    let node = cluster.scale_up("web");
    cluster.marks_lag = true;
    cluster.change(&node, |claim| claim.stamp = None);
    cluster.run("10s");
    assert_eq!(cluster.status().counts.new, 1);
}

#[test]
fn without_ec2_a_node_from_before_the_change_or_one_that_has_drifted_has_no_new_groups() {
    let mut cluster = Cluster::of(&[("web", 1)], &json!({}));
    let earlier = cluster.scale_up("web");
    cluster.edit_class(&json!({"status": {"securityGroups": [{"id": "sg-2"}]}}));
    cluster.drifted_in_ec2.insert("web-1".to_owned());
    cluster.instances.clear();
    cluster.run("30s");
    let later = cluster.scale_up("web");
    cluster.drifted_in_ec2.insert(later);
    cluster.instances.clear();
    cluster.run("10s");
    assert_eq!(cluster.status().counts.new, 0, "{earlier}");
}

#[test]
fn a_pool_at_rest_that_opts_in_starts_nothing_and_trusts_no_claim_that_never_came_up() {
    assert!(Cluster::of(&[("web", 1)], &json!({})).record("web").run.is_none());
    let mut cluster = Cluster::unmanaged(&[("web", 1)]);
    cluster.resolve_images(&["ami-2"]);
    cluster.launch("web");
    cluster.resolve_images(&["ami-3"]);
    cluster.add_rollout("prod", &json!({"pools": ["web"]}));
    cluster.run("10s");
    assert!(is_good(&cluster, "web", "ami-1") && !is_good(&cluster, "web", "ami-2"));
}

#[test]
fn a_pool_that_opts_in_between_an_edit_of_its_requirements_and_the_marks_waits_for_them() {
    let mut cluster = Cluster::unmanaged(&[("web", 1)]);
    let arm = json!([{"key": "kubernetes.io/arch", "operator": "In", "values": ["arm64"]}]);
    cluster.edit_pool("web", &json!({"template": {"spec": {"requirements": arm}}}));
    cluster.add_rollout("prod", &json!({"pools": ["web"]}));
    cluster.run("1m");
    cluster.assert_waits(Reason::DriftReport, "");
}

#[test]
fn a_class_hash_that_comes_late_starts_again_at_the_first_step() {
    let mut cluster = Cluster::of(&[("web", 4)], &json!({}));
    cluster.edit_tags("a", "1");
    cluster.push("ami-2");
    cluster.replace();
    cluster.run("130s");
    assert_eq!(cluster.status().step, 2);
    cluster.edit_tags("a", "2");
    cluster.run("30s");
    assert_eq!((cluster.status().step, cluster.said("RolloutStarted")), (1, 2));
}

#[test]
fn the_hash_on_a_pool_counts_only_if_it_is_of_a_version_that_cannot_be_computed() {
    for (version, is_on_claims) in [(POOL_HASH_VERSION, false), ("v99", true)] {
        let mut cluster = Cluster::of(&[("web", 2)], &json!({}));
        cluster.relabel("web", "1");
        let stamp = Some(HashAnnotation { hash: "7".into(), version: version.into() });
        let mut pool = Pool::clone(cluster.view.pools.values().next().unwrap());
        pool.stamp.clone_from(&stamp);
        cluster.view.put(Object::Pool(pool.into()));
        cluster.run("30s");
        cluster.marks_lag = true;
        let node = cluster.scale_up("web");
        if is_on_claims {
            cluster.change(&node, |claim| claim.pool_stamp = stamp);
        }
        cluster.run("10s");
        assert_eq!(cluster.status().counts.new, 1, "{version}");
    }
}

#[test]
fn a_claim_that_has_not_launched_is_in_no_subnet() {
    let mut cluster = Cluster::of(&[("web", 0)], &json!({}));
    cluster.resolve_subnets(&[("subnet-2", "a")]);
    cluster.run("30s");
    let claim = cluster.launch("web");
    cluster.change(&claim, |claim| (claim.launched, claim.instance) = (None, None));
    cluster.run("10s");
    assert_eq!((cluster.phase(), cluster.status().counts.new), (Phase::Idle, 0));
}

#[test]
fn a_ledger_with_no_verdicts_in_its_first_step_has_soaked_nothing() {
    let (mut cluster, _) = soaking(&json!({}));
    forget_parts(&mut cluster);
    cluster.run("30s");
    cluster.assert_at(1, &NONE);
    assert!(cluster.attempt().soaked.is_empty());
}
