//! How many claims may launch from the class while the others are redirected, and when that count starts again.

use super::prelude::*;
use crate::{
    api::{Allowance, LaunchRecord},
    rollout::pool::Stage,
};

/// The allowance after a pass in which the step wants this many claims.
fn update(cluster: &mut Cluster, allowance: Option<&Allowance>, stage: Stage, wanted: usize) -> Option<Allowance> {
    let mut set = cluster.set();
    let pool = set.pools_mut().next().unwrap();
    pool.record.launches = Some(LaunchRecord { allowance: allowance.cloned(), ..LaunchRecord::default() });
    (pool.stage, pool.launches.wanted) = (stage, wanted);
    pool.update_allowance(false);
    pool.record.launches.take().unwrap().allowance
}

/// Whether the allowance for two claims is given again if the step wants this many, after `meanwhile`.
fn is_renewed(wanted: usize, meanwhile: impl FnOnce(&mut Cluster)) -> bool {
    let mut cluster = Cluster::rolling(&json!({}));
    let first = update(&mut cluster, None, Stage::Stepping, 2).unwrap();
    cluster.skip("1s");
    meanwhile(&mut cluster);
    let second = update(&mut cluster, Some(&first), Stage::Stepping, wanted).unwrap();
    assert!(first.claims == Some(2) && (second == first || second.claims == Some(wanted)), "{second:?}");
    second != first
}

#[test]
fn an_allowance_stays_while_it_has_as_many_claims_left_as_the_step_wants() {
    assert_eq!([1, 2, 3].map(|wanted| is_renewed(wanted, |_| ())), [true, false, true]);
    assert_eq!([1, 2].map(|wanted| is_renewed(wanted, |cluster| drop(cluster.launch("web")))), [false, true]);
}

#[test]
fn a_canary_uses_up_no_allowance() {
    assert!(!is_renewed(2, |cluster| {
        let canary = cluster.launch("web");
        cluster.change(&canary, |claim| claim.is_canary = true);
    }));
}

#[test]
fn an_allowance_is_given_again_after_twenty_seconds_in_which_a_released_node_has_not_begun() {
    for (later, has_begun, expected) in [("18s", false, false), ("19s", false, true), ("19s", true, false)] {
        let meanwhile = |cluster: &mut Cluster| {
            cluster.skip(later);
            if has_begun {
                cluster.begin("web-1");
            }
        };
        assert_eq!(is_renewed(2, meanwhile), expected, "{later}, begun: {has_begun}");
    }
}

#[test]
fn an_allowance_with_no_limit_stays_until_the_step_wants_a_number() {
    let mut cluster = Cluster::rolling(&json!({}));
    let first = update(&mut cluster, None, Stage::Stepping, usize::MAX).unwrap();
    cluster.skip("1m");
    assert_eq!(update(&mut cluster, Some(&first), Stage::Stepping, usize::MAX), Some(first.clone()));
    assert_eq!((first.claims, update(&mut cluster, Some(&first), Stage::Stepping, 1).unwrap().claims), (None, Some(1)));
}

#[test]
fn no_claim_gets_the_change_during_the_boot_check_or_while_the_step_wants_none() {
    let mut cluster = Cluster::rolling(&json!({}));
    assert_eq!(update(&mut cluster, None, Stage::BootCheck, 1), None);
    assert_eq!(update(&mut cluster, None, Stage::Stepping, 0), None);
}
