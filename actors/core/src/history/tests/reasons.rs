use serde_json::{Value, json};

use super::{at, claim, class, conditions, pass, pool, show, view};
use crate::{
    history::{Findings, HistoryEvent, PendingRecords},
    model::{
        Object, View,
        history::{DeletionCause, Entry, Reason, Warning},
    },
    ports::{ErrorKind, PortError},
};

fn events(reasons: &[&str]) -> Findings {
    let warnings = reasons.iter().map(|reason| Warning::new("claim-1".into(), (*reason).to_owned()));
    Findings { warnings: Ok(warnings.collect()), ..Findings::default() }
}

fn failing(kind: ErrorKind) -> Findings {
    Findings { warnings: Err(PortError::new(kind, "list events", "")), ..Findings::default() }
}

fn why(entries: Vec<Entry>) -> Option<DeletionCause> {
    entries.into_iter().find_map(|entry| if let Entry::Departure(_, why) = entry { Some(why) } else { None })
}

/// After the wait for more evidence has timed out.
fn verdict(view: &View, findings: &Findings) -> String {
    let mut pending_records = PendingRecords::default();
    show(&mut pending_records, view, 0);
    let why = why(pass(&mut pending_records, findings, 200)).unwrap();
    format!("{}: {}", why.reason.name(), why.details.join("; "))
}

fn deadline(second: u64, grace_period: Option<&str>) -> Value {
    json!({
        "metadata": {"annotations": {"karpenter.sh/nodeclaim-termination-timestamp": at(second)}},
        "spec": {"terminationGracePeriod": grace_period},
    })
}

#[test]
fn the_claim_and_its_events_give_the_reason() {
    let (none, denied) = (|| events(&[]), || failing(ErrorKind::Denied));
    let spot = || events(&["InstanceTerminating", "SpotInterrupted", "TerminatingOnInterruption"]);
    let disrupted = |reason: &str| conditions(&[&format!("DisruptionReason={reason}")]);
    let unregistered =
        |made: &str| json!({"metadata": {"creationTimestamp": made}, "status": {"nodeName": null, "conditions": []}});
    for (patch, findings, expected) in [
        (disrupted("Drifted"), none(), "drift"),
        (disrupted("Empty"), denied(), "emptiness"),
        (disrupted("Underutilized"), none(), "consolidation"),
        (disrupted("Unhealthy"), none(), "repair: Karpenter found the node unhealthy"),
        (disrupted("Whim"), none(), "unknown: Karpenter disrupted it as Whim"),
        (disrupted("Drifted"), spot(), "interruption: EC2 took the spot"),
        (json!({}), events(&["TerminatingOnInterruption"]), "interruption"),
        // Every instance that ends has this Event.
        (json!({}), events(&["InstanceTerminating"]), "deleted"),
        (conditions(&["Drifted=AMIDrift", "Drained"]), none(), "deleted"),
        (json!({}), denied(), "unknown: interrupted or deleted: list events was denied"),
        (json!({}), failing(ErrorKind::Timeout), "unknown: interrupted or deleted: list events timed out"),
        (
            json!({"metadata": {"deletionTimestamp": "2026-01-05T11:00:00Z"}}),
            none(),
            "unknown: interrupted or deleted: its",
        ),
        (conditions(&[]), none(), "unknown: no drain was reported"),
        (json!({"spec": {"expireAfter": "2h"}}), denied(), "expiry: expireAfter is 2h"),
        (json!({"spec": {"expireAfter": "1h30m"}}), none(), "expiry: expireAfter is 1h30m"),
        (json!({"spec": {"expireAfter": "2h1m"}}), none(), "deleted"),
        (json!({"spec": {"expireAfter": "Never"}}), none(), "deleted"),
        (deadline(0, None), none(), "repair"),
        (deadline(0, Some("1h")), denied(), "repair: Karpenter found the node unhealthy, or EC2"),
        (deadline(0, None), events(&["InstanceUnhealthy", "TerminatingOnInterruption"]), "interruption: EC2 reported"),
        (deadline(3600, Some("1h")), none(), "deleted"),
        (deadline(0, Some("0s")), none(), "deleted"),
        (unregistered("2026-01-05T11:45:00Z"), none(), "failed-start"),
        (unregistered("2026-01-05T11:55:00Z"), none(), "unknown"),
    ] {
        let found = verdict(&view(&[&claim(&patch)]), &findings);
        assert!(found.starts_with(expected), "{patch}: {found}");
    }
}

#[test]
fn the_pool_and_the_class_give_the_reason() {
    let orphan = json!({"metadata": {"ownerReferences": null}});
    let in_block = json!({"metadata": {"labels": {"karpenter.k8s.aws/capacity-reservation-id": "cr-1"}}});
    let block = |minutes: u64| {
        let entry = json!({"id": "cr-1", "reservationType": "capacity-block", "endTime": at(minutes * 60)});
        vec![pool(&json!({})), class(&json!({"status": {"capacityReservations": [entry]}}))]
    };
    for (patch, others, expected) in [
        (json!({}), vec![], "pool-deleted"),
        (json!({}), vec![pool(&json!({"metadata": {"uid": "pool-2"}}))], "pool-deleted"),
        (json!({}), vec![pool(&json!({"metadata": {"deletionTimestamp": at(0)}}))], "pool-deleted"),
        (orphan, vec![], "deleted"),
        (json!({}), vec![pool(&json!({"spec": {"replicas": 3}}))], "unknown: its static pool"),
        (in_block.clone(), block(40), "block-ending: cr-1"),
        (in_block, block(41), "deleted"),
    ] {
        let view = others.into_iter().chain([Object::Claim(claim(&patch))]).collect();
        let found = verdict(&view, &events(&[]));
        assert!(found.starts_with(expected), "{patch}: {found}");
    }
}

#[test]
fn a_pool_that_goes_a_moment_later_counts_and_one_that_goes_later_leaves_it_unknown() {
    for (second, expected) in [(2, Reason::PoolDeleted), (30, Reason::Unknown)] {
        let (mut pending_records, claim) = (PendingRecords::default(), claim(&json!({})));
        show(&mut pending_records, &view(&[&claim]), 0);
        show(&mut pending_records, &[Object::Claim(claim)].into_iter().collect(), second);
        assert_eq!(why(pass(&mut pending_records, &events(&[]), 40)).unwrap().reason, expected);
    }
}

#[test]
fn our_own_word_settles_it() {
    let mut pending_records = PendingRecords::default();
    pending_records.hear(HistoryEvent::Deleted("claim-1".into(), Reason::Reaper), at(0));
    show(&mut pending_records, &view(&[&claim(&json!({"spec": {"expireAfter": "1h"}}))]), 0);
    assert_eq!(why(pass(&mut pending_records, &failing(ErrorKind::Timeout), 5)).unwrap().reason, Reason::Reaper);
}

#[test]
fn it_waits_for_events_that_may_yet_be_read_and_a_drain_that_may_yet_begin() {
    let mut pending_records = PendingRecords::default();
    show(&mut pending_records, &view(&[&claim(&conditions(&[]))]), 0);
    assert_eq!(why(pass(&mut pending_records, &events(&[]), 5)), None);
    show(&mut pending_records, &view(&[&claim(&json!({}))]), 6);
    assert_eq!(why(pass(&mut pending_records, &failing(ErrorKind::Throttled), 10)), None);
    assert_eq!(why(pass(&mut pending_records, &events(&[]), 70)).unwrap().reason, Reason::Deleted);
}

#[test]
fn drift_has_its_values_or_says_that_it_lacks_them() {
    let small = json!([{"key": "size", "operator": "In", "values": ["small"]}]);
    let narrowed = pool(&json!({"spec": {"template": {"spec": {"requirements": small}}}}));
    for (mark, pool, expected) in [
        ("RequirementsDrifted", narrowed, "drift: size In [small]: the node has large"),
        ("SubnetDrift", pool(&json!({})), "drift: the values behind the mark are not known"),
    ] {
        let claim = claim(&conditions(&[&format!("Drifted={mark}"), "DisruptionReason=Drifted"]));
        assert_eq!(verdict(&[pool, Object::Claim(claim)].into_iter().collect(), &events(&[])), expected);
    }
}

#[test]
fn a_deletion_under_an_earlier_leader_may_have_been_a_rollouts() {
    for (beside_rollouts, is_in_first_view, expected) in
        [(true, true, Reason::Unknown), (true, false, Reason::Deleted), (false, true, Reason::Deleted)]
    {
        let mut pending_records = PendingRecords::default().beside_rollouts(beside_rollouts);
        if !is_in_first_view {
            show(&mut pending_records, &view(&[]), 0);
        }
        show(&mut pending_records, &view(&[&claim(&json!({}))]), 0);
        assert_eq!(why(pass(&mut pending_records, &events(&[]), 10)).unwrap().reason, expected);
    }
}

#[test]
fn a_drift_waits_for_revisions_that_may_yet_be_read() {
    for (kind, waits) in [(ErrorKind::Throttled, true), (ErrorKind::Denied, false)] {
        let mut pending_records = PendingRecords::default();
        show(
            &mut pending_records,
            &view(&[&claim(&conditions(&["Drifted=NodeClassDrift", "DisruptionReason=Drifted"]))]),
            0,
        );
        let findings = Findings { revisions: Err(PortError::new(kind, "list", "")), ..Findings::default() };
        assert_eq!(why(pass(&mut pending_records, &findings, 10)).is_none(), waits);
        assert_eq!(why(pass(&mut pending_records, &findings, 200)).is_some(), waits);
    }
}

#[test]
fn a_rollback_and_a_canary_go_under_their_own_reasons() {
    let stamp = json!({
        "karpenter.k8s.aws/ec2nodeclass-hash": "nodeward-rollback-v1:7",
        "karpenter.k8s.aws/ec2nodeclass-hash-version": "v5",
    });
    let rolled_back = json!({"metadata": {"annotations": stamp}});
    let mut replaced = conditions(&["DisruptionReason=Drifted"]);
    json_patch::merge(&mut replaced, &rolled_back);
    let canary = json!({"metadata": {"labels": {"nodeward.io/canary": "true"}}});
    for (patch, deleter, expected) in [
        (&replaced, None, Reason::Rollback),
        (&rolled_back, Some(Reason::Rollout), Reason::Rollback),
        (&rolled_back, Some(Reason::Reaper), Reason::Reaper),
        (&rolled_back, None, Reason::Deleted),
        (&canary, Some(Reason::Rollout), Reason::Canary),
        (&canary, None, Reason::Canary),
    ] {
        let mut pending_records = PendingRecords::default();
        show(&mut pending_records, &view(&[&claim(patch)]), 0);
        if let Some(deleter) = deleter {
            pending_records.hear(HistoryEvent::Deleted("claim-1".into(), deleter), at(1));
        }
        assert_eq!(why(pass(&mut pending_records, &events(&[]), 200)).unwrap().reason, expected, "{patch}");
    }
}
