//! Leaving is clean, and never an accident.

use super::prelude::*;
use crate::{
    api::{Ledger, StoredLedger},
    model::{Key, Kind},
    rollout::starting_ledger,
};

fn gated(cluster: &Cluster) -> Vec<&str> {
    cluster.gate.entries.pools.iter().map(String::as_str).collect()
}

/// The rollout of `web`, with `api` after it, in each state that only a person can end.
fn stopped() -> [Cluster; 3] {
    let started = |spec: Value| {
        let mut cluster = Cluster::of(&[("web", 3), ("api", 1)], &spec);
        cluster.push("ami-2");
        cluster
    };
    let (mut halted, mut paused) = (started(json!({})), started(json!({})));
    halted.fail_canary();
    paused.pause();
    paused.run("10s");
    [halted, paused, started(json!({"approval": {"above": 0}}))]
}

#[test]
fn a_pool_is_given_back_after_a_grace_in_which_nothing_goes() {
    let mut cluster = Cluster::rolling(&json!({}));
    cluster.rollouts.clear();
    cluster.run("30s");
    assert_eq!((gated(&cluster), cluster.released().len(), cluster.orphans.len()), (vec!["web"], 0, 0));
    cluster.run("20s");
    assert!(gated(&cluster).is_empty() && cluster.ledger.pools.is_empty());
    assert_eq!(cluster.written(Write::Restore)[..4], ["web-1", "web-2", "web-3", "web-4"]);
}

#[test]
fn a_renamed_noderollout_carries_on_and_a_younger_one_takes_no_pool() {
    let (mut cluster, _) = soaking(&json!({}));
    cluster.rollouts.clear();
    cluster.run("20s");
    cluster.add_rollout("renamed", &json!({"pools": ["web"]}));
    cluster.run("10s");
    cluster.add_rollout("a-younger", &json!({"pools": ["web"]}));
    cluster.run("1m");
    cluster.assert_waits(Reason::Soak, "");
    assert_eq!(
        (&*cluster.record("web").rollout, &*cluster.rollouts[1].status.ready().unwrap().reason),
        ("renamed", "PoolTaken")
    );
}

#[test]
fn stopped_pools_stay_held_without_their_noderollout_until_the_change_is_reverted() {
    for mut cluster in stopped() {
        cluster.rollouts.clear();
        cluster.run("1m");
        cluster.resolve_subnets(&[("subnet-2", "a")]);
        cluster.run("1m");
        cluster.edit_pool("web", &json!({"template": {"metadata": {"labels": {"unrelated": "1"}}}}));
        cluster.run("1m");
        assert_eq!((gated(&cluster), cluster.orphans.len(), &*cluster.orphans["web"]), (vec!["api", "web"], 2, "prod"));
        cluster.edit_pool("web", &json!({"template": {"metadata": null}}));
        cluster.resolve_subnets(&[("subnet-1", "a")]);
        cluster.push("ami-1");
        assert_eq!(gated(&cluster), NONE);
    }
}

#[test]
fn a_stopped_pool_that_is_dropped_stays_held_and_frees_no_other() {
    for mut cluster in stopped() {
        let phase = cluster.phase();
        cluster.edit_rollout(&json!({"pools": ["api"]}));
        cluster.run("1m");
        assert_eq!((gated(&cluster), cluster.phase(), cluster.released().len()), (vec!["api", "web"], phase, 0));
    }
    let [mut cluster, ..] = stopped();
    cluster.edit_rollout(&json!({"pools": ["web"]}));
    cluster.run("1m");
    assert_eq!(gated(&cluster), ["web"]);
}

#[test]
fn the_halt_of_a_deleted_pool_lasts_until_the_fix_or_a_resume() {
    for remedy in [|cluster: &mut Cluster| cluster.push("ami-3"), Cluster::resume] {
        let [mut cluster, ..] = stopped();
        cluster.view.remove(&Key::new(Kind::NodePool, "web"));
        for node in ["web-2", "web-3", "web-5"] {
            cluster.remove(node);
        }
        cluster.run("1m");
        assert_eq!((cluster.phase(), &*cluster.status().pool), (Phase::Halted, "api"));
        remedy(&mut cluster);
        cluster.run("30s");
        cluster.assert_at(1, &["api-4"]);
    }
}

#[test]
fn a_deleted_pool_is_no_orphan() {
    for mut cluster in stopped() {
        cluster.rollouts.clear();
        for pool in ["web", "api"] {
            cluster.view.remove(&Key::new(Kind::NodePool, pool));
        }
        cluster.run("1m");
        assert_eq!(gated(&cluster), NONE);
    }
}

#[test]
fn a_held_class_outlasts_its_noderollout_only_with_a_stopped_pool() {
    for is_paused in [true, false] {
        let mut cluster = Cluster::of(&[("web", 1)], &json!({"images": {"classes": ["default"]}}));
        cluster.rollouts[0].metadata.annotations.pause = is_paused.then(String::new);
        cluster.run("10s");
        cluster.rollouts.clear();
        cluster.run("20s");
        assert_eq!(cluster.gate.entries.image_classes.len(), 1);
        cluster.run("30s");
        assert_eq!(cluster.gate.entries.image_classes.len(), usize::from(is_paused));
    }
}

#[test]
fn with_the_charts_entries_the_claims_of_a_pool_that_has_left_are_let_through() {
    let mut cluster = Cluster::rolling(&json!({}));
    cluster.scale_up("web");
    (cluster.rollouts, cluster.ledger, cluster.gate.fixed) = (Vec::new(), Ledger::default(), true);
    cluster.pass();
    assert_eq!(cluster.written(Write::LetPass), ["web-2", "web-3", "web-4"]);
}

fn lose_ledger(cluster: &mut Cluster, text: Option<&str>) {
    let stored = StoredLedger { text: text.map(str::to_owned), ..StoredLedger::default() };
    cluster.ledger = starting_ledger(
        (&stored, &Ledger::read(&stored)),
        &cluster.rollouts,
        Some(&cluster.gate),
        &cluster.view,
        cluster.now,
    );
    cluster.restart();
}

#[test]
fn after_the_ledger_is_lost_the_status_gives_back_the_halt_and_the_pause() {
    for mut cluster in stopped() {
        let (phase, bad_nodes) = (cluster.phase(), cluster.status().bad_nodes.clone());
        cluster.rollouts[0].metadata.annotations.pause = None;
        cluster.set_pod("web", "web-5", &json!({}));
        lose_ledger(&mut cluster, None);
        assert!(cluster.ledger.pools.values().all(|record| record.rollout == "prod"));
        cluster.run("1m");
        assert_eq!(
            (cluster.phase(), &cluster.status().bad_nodes, cluster.record("api").halt()),
            (phase, &bad_nodes, None)
        );
    }
}

#[test]
fn after_the_ledger_is_lost_a_held_pool_with_no_noderollout_stays_held() {
    for (is_fixed, image, expected) in [(false, "ami-2", 1), (true, "ami-2", 0), (false, "ami-1", 0)] {
        let mut cluster = Cluster::of(&[("web", 2)], &json!({}));
        cluster.push(image);
        (cluster.rollouts, cluster.gate.fixed) = (Vec::new(), is_fixed);
        lose_ledger(&mut cluster, None);
        cluster.run("1m");
        assert_eq!(cluster.orphans.values().filter(|rollout| *rollout == "lost-ledger").count(), expected);
    }
}

#[test]
fn while_the_ledger_cannot_be_read_every_gated_pool_counts_as_paused() {
    let mut cluster = Cluster::rolling(&json!({}));
    let readable = cluster.ledger.clone();
    lose_ledger(&mut cluster, Some("{"));
    assert_eq!(cluster.record("web").stopped(), Some(Phase::Paused));
    lose_ledger(&mut cluster, Some(&json!(readable).to_string()));
    assert_eq!(cluster.ledger, readable);
}

#[test]
fn a_halt_is_handed_only_to_pools_of_the_same_noderollout_that_have_its_parts() {
    let mut cluster = Cluster::of(&[("web", 2), ("api", 1), ("other", 1)], &json!({"pools": ["web", "api"]}));
    cluster.add_rollout("second", &json!({"pools": ["other"]}));
    cluster.push("ami-2");
    cluster.set_budget("other", "0");
    cluster.run("1m");
    cluster.fail_canary();
    cluster.edit_rollout(&json!({"pools": ["api"]}));
    cluster.run("10s");
    cluster.edit_class(&json!({"status": {"securityGroups": [{"id": "sg-2"}]}}));
    cluster.run("30s");
    assert_eq!(["api", "other"].map(|pool| cluster.record(pool).halt().is_some()), [true, false]);

    let mut cluster = Cluster::of(&[("web", 2), ("api", 1)], &json!({}));
    cluster.edit_pool("web", &json!({"template": {"metadata": {"labels": {"new": "1"}}}}));
    cluster.run("30s");
    cluster.fail_canary();
    cluster.edit_rollout(&json!({"pools": ["api"]}));
    cluster.run("10s");
    assert_eq!(cluster.phase(), Phase::Idle);
}

#[test]
fn a_halted_orphan_stays_held_through_every_edit_but_a_revert() {
    let (mut cluster, _) = halted(&json!({}));
    cluster.rollouts.clear();
    cluster.run("1m");
    cluster.edit_pool("web", &json!({"template": {"metadata": {"labels": {"unrelated": "1"}}}}));
    cluster.run("1m");
    assert_eq!(gated(&cluster), ["web"]);
    cluster.push("ami-3");
    assert_eq!(gated(&cluster), ["web"]);
    cluster.edit_pool("web", &json!({"template": {"metadata": null}}));
    cluster.push("ami-1");
    cluster.run("1m");
    assert_eq!(gated(&cluster), NONE);
}

#[test]
fn a_halt_that_an_edit_lifted_does_not_come_back_when_the_pool_leaves() {
    let (mut cluster, _) = halted(&json!({}));
    cluster.edit_pool("web", &json!({"template": {"metadata": {"labels": {"fix": "1"}}}}));
    cluster.run("1m");
    cluster.rollouts.clear();
    cluster.run("1m");
    assert_eq!(gated(&cluster), NONE);
}

#[test]
fn a_paused_orphan_is_freed_by_a_revert_even_with_a_node_of_the_change_left() {
    let (mut cluster, _) = soaking(&json!({}));
    cluster.pause();
    cluster.run("10s");
    cluster.rollouts.clear();
    cluster.run("1m");
    cluster.push("ami-3");
    assert_eq!(gated(&cluster), ["web"]);
    cluster.push("ami-1");
    assert_eq!(gated(&cluster), NONE);
}

#[test]
fn a_pool_that_is_dropped_beside_a_stopped_one_is_free_while_their_noderollout_exists() {
    let [mut cluster, ..] = stopped();
    cluster.ledger.pools.get_mut("api").unwrap().parts.clear();
    cluster.edit_rollout(&json!({"pools": ["absent"]}));
    cluster.run("1m");
    assert_eq!(gated(&cluster), ["absent", "web"]);
}

#[test]
fn a_recovered_halt_is_for_the_target_that_the_status_showed() {
    let mut cluster = Cluster::of(&[("api", 0), ("web", 2)], &json!({"ignore": {"fields": ["spec.role"]}}));
    cluster.edit_pool("web", &json!({"template": {"metadata": {"labels": {"new": "1"}}}}));
    cluster.run("30s");
    cluster.fail_canary();
    let (target, ignore) = (cluster.record("web").target.clone(), cluster.record("web").ignore.clone());
    lose_ledger(&mut cluster, None);
    let record = cluster.record("web");
    assert_eq!(
        (&record.target, &record.ignore, record.halt().map(|halt| halt.since)),
        (&target, &ignore, Some(cluster.now))
    );
}

#[test]
fn a_pool_with_another_template_takes_a_halt_over_as_its_own() {
    let mut cluster = Cluster::unmanaged(&[("web", 2), ("api", 0)]);
    cluster.relabel("api", "1");
    cluster.add_rollout("prod", &json!({"pools": ["web", "api"]}));
    cluster.run("20s");
    cluster.push("ami-2");
    cluster.fail_canary();
    cluster.edit_rollout(&json!({"pools": ["api"]}));
    cluster.run("10s");
    assert_eq!(cluster.record("api").halt().unwrap().target, cluster.record("api").target);
    cluster.resolve_subnets(&[("subnet-2", "a")]);
    cluster.run("30s");
    assert_eq!((cluster.phase(), &*cluster.status().pool), (Phase::Halted, "api"));
}

#[test]
fn an_orphan_that_halted_on_good_parts_is_freed_by_an_edit() {
    let mut cluster = Cluster::of(&[("web", 2)], &json!({}));
    cluster.drifted_in_ec2.insert("web-1".to_owned());
    cluster.run("30s");
    cluster.fail_canary();
    cluster.rollouts.clear();
    cluster.run("1m");
    assert_eq!(gated(&cluster), ["web"]);
    cluster.edit_class(&json!({"spec": {"subnetSelectorTerms": [{"id": "subnet-1"}]}}));
    cluster.run("1m");
    assert_eq!(gated(&cluster), NONE);
}

#[test]
fn an_edit_of_its_selectors_does_not_keep_a_class_held_for_longer_after_its_noderollout() {
    let mut cluster = Cluster::of(&[("web", 1)], &json!({"pools": [], "images": {"classes": ["default"]}}));
    cluster.rollouts.clear();
    cluster.run("20s");
    cluster.edit_class(&json!({"spec": {"amiSelectorTerms": [{"id": "ami-1"}]}}));
    cluster.run("20s");
    assert!(cluster.gate.entries.image_classes.is_empty());
}
