//! How many of the bad nodes that block their own replacement a rollback deletes at once.

use std::{collections::BTreeMap, rc::Rc};

use super::prelude::*;
use crate::{
    model::{Key, Kind, ROLLBACK_PREFIX},
    rollout::candidate::Candidate,
    samples,
};

/// Which of `web-1` and the following nodes go. `serving` says for each whether it still runs a healthy pod.
fn deleted(cluster: &mut Cluster, serving: &[bool]) -> Vec<String> {
    let mut set = cluster.set();
    let pool = set.pools_mut().next().unwrap();
    pool.launches.copies = Rc::new(BTreeMap::from([("copy".to_owned(), samples::class(&json!({})).into())]));
    let candidate = |is_serving: &bool| Candidate { has_healthy_workload: *is_serving, ..Candidate::default() };
    let candidates: Vec<Candidate> = serving.iter().map(candidate).collect();
    let going = pool.pace_rollback(cluster.view.claims.values().zip(&candidates).collect());
    going.iter().map(|claim| claim.meta.name().to_owned()).collect()
}

#[test]
fn nodes_that_serve_nothing_go_together_within_the_budget_and_the_others_one_at_a_time() {
    let mut cluster = Cluster::of(&[("web", 4)], &json!({}));
    assert_eq!(deleted(&mut cluster, &[true, false, false]), ["web-2", "web-3"]);
    assert_eq!(deleted(&mut cluster, &[true, true]), ["web-1"]);
    cluster.set_budget("web", "1");
    assert_eq!(deleted(&mut cluster, &[false, false]), ["web-1"]);
}

#[test]
fn a_serving_node_waits_for_the_drain_of_one_that_is_rolled_back() {
    for (is_rolled_back, is_draining, expected) in [(true, true, 0), (true, false, 1), (false, true, 1)] {
        let mut cluster = Cluster::of(&[("web", 4)], &json!({}));
        if is_rolled_back {
            cluster.change("web-4", |claim| claim.stamp.as_mut().unwrap().hash = format!("{ROLLBACK_PREFIX}1").into());
        }
        if is_draining {
            cluster.drain("web-4");
        }
        assert_eq!(deleted(&mut cluster, &[true]).len(), expected, "{is_rolled_back} {is_draining}");
    }
}

#[test]
fn a_serving_node_waits_for_a_claim_from_the_copy_to_come_up() {
    for (class, is_up, is_draining, expected) in
        [("copy", false, false, 0), ("copy", true, false, 1), ("copy", false, true, 1), ("default", false, false, 1)]
    {
        let mut cluster = Cluster::of(&[("web", 4)], &json!({}));
        let new = cluster.launch("web");
        cluster.change(&new, |claim| {
            (claim.class, claim.initialized) = (Some(Key::new(Kind::EC2NodeClass, class)), is_up);
        });
        if is_draining {
            cluster.drain(&new);
        }
        assert_eq!(deleted(&mut cluster, &[true]).len(), expected, "{class} {is_up} {is_draining}");
    }
}
