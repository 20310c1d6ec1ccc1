//! What stays held when the mode becomes `observe`.

use std::collections::BTreeSet;

use super::prelude::*;
use crate::{
    api::{Ledger, StoredLedger},
    rollout::{
        Plan, Unready, images::ImageRequest, kept_while_observing, launches::LaunchWrite, plan_without_holding,
        starting_ledger,
    },
    samples,
};

/// `prod` has `web` and `api`, and `second` has `other`.
fn rolling_twice() -> Cluster {
    let mut cluster = Cluster::of(&[("web", 3), ("api", 1), ("other", 1)], &json!({"pools": ["web", "api"]}));
    cluster.add_rollout("second", &json!({"pools": ["other"]}));
    cluster.set_budget("other", "0");
    cluster.push("ami-2");
    cluster.run("1m");
    cluster
}

fn kept(cluster: &Cluster) -> Ledger {
    kept_while_observing(cluster.ledger.clone(), &cluster.rollouts, Some(&cluster.gate), cluster.now)
}

fn kept_pools(cluster: &Cluster) -> Vec<String> {
    kept(cluster).pools.into_keys().collect()
}

#[test]
fn every_pool_of_a_halted_noderollout_stays_held_until_all_are_released() {
    let mut cluster = rolling_twice();
    assert_eq!(kept_pools(&cluster), NONE);
    let canary = cluster.replace_by("web-1", |cluster| cluster.scale_up("web"));
    cluster.crash("web", &canary);
    cluster.run("20s");
    assert_eq!(kept_pools(&cluster), ["api", "web"]);
    cluster.gate.released_all = true;
    assert_eq!(kept_pools(&cluster), NONE);
}

#[test]
fn a_pause_that_no_pass_has_seen_keeps_the_pools_that_the_noderollout_still_has() {
    let mut cluster = rolling_twice();
    cluster.pause();
    cluster.ledger.pools.get_mut("api").unwrap().orphaned = Some(cluster.now);
    let paused: Vec<_> = kept(&cluster).pools.into_iter().map(|(name, it)| (name, it.paused.is_some())).collect();
    assert_eq!(paused, [("api".to_owned(), false), ("web".to_owned(), true)]);
}

#[test]
fn the_status_shows_a_pool_that_stays_held_and_gives_it_back_if_the_ledger_is_lost() {
    let mut cluster = rolling_twice();
    cluster.pause();
    cluster.ledger = kept(&cluster);
    let rollouts = std::mem::take(&mut cluster.rollouts);
    let held = cluster.plan();
    (cluster.rollouts, cluster.ledger) = (rollouts, Ledger::default());
    let plan =
        plan_without_holding(cluster.set(), &Unready::Observing, None, &cluster.view).while_observing(Some(held));
    let pools = plan.reports.iter().flat_map(|report| &report.status.pools);
    let stopped: Vec<_> = pools.map(|pool| (&*pool.name, pool.stopped)).collect();
    assert_eq!(stopped, [("web", true), ("api", true), ("other", false)]);

    for (rollout, report) in cluster.rollouts.iter_mut().zip(plan.reports) {
        rollout.status = report.status;
    }
    let (lost, gate) = (StoredLedger::default(), Some(&cluster.gate));
    let ledger = starting_ledger((&lost, &Ledger::read(&lost)), &cluster.rollouts, gate, &cluster.view, cluster.now);
    assert_eq!((&*ledger.pools["web"].rollout, ledger.pools["web"].stopped()), ("prod", Some(Phase::Paused)));
}

#[test]
fn aws_is_asked_once_for_each_class() {
    let asking = |requests: &[(&str, &str)]| {
        let request = |(name, id): &(&str, &str)| ImageRequest {
            class: samples::class(&json!({"metadata": {"name": name}})).into(),
            ids: [(*id).into()].into(),
        };
        Plan { image_requests: requests.iter().map(request).collect(), ..Plan::default() }
    };
    let plan = asking(&[("a", "ami-1")]).while_observing(Some(asking(&[("a", "ami-2"), ("b", "ami-3")])));
    let asked: Vec<_> = plan.image_requests.iter().map(|it| (it.class.meta.name(), it.ids.clone())).collect();
    assert_eq!(asked, [("a", BTreeSet::from(["ami-1".into(), "ami-2".into()])), ("b", ["ami-3".into()].into())]);
}

#[test]
fn a_canary_is_deleted_and_no_class_is_written() {
    let mut cluster = Cluster::of(&[("web", 1)], &json!({}));
    cluster.change("web-1", |claim| claim.is_canary = true);
    let mut plan = plan_without_holding(cluster.set(), &Unready::Observing, None, &cluster.view);
    plan.launch_writes.push(LaunchWrite::DeleteCopy(samples::class(&json!({})).into()));
    assert_eq!(plan.while_observing(None).launch_writes, [LaunchWrite::DeleteCanary(cluster.claim("web-1").clone())]);
}
