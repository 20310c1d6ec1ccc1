//! What a plan hands to the job: its writes, its conditions and its Events.

use super::prelude::*;
use crate::{
    api::{Ledger, STALLED},
    model::{Launch, READY, Truth},
    rollout::{EventReason, Unready, patch, plan_without_holding, troubled},
};

#[test]
fn a_plan_changes_objects_only_if_it_has_a_write_and_lets_nodes_go_only_for_its_own_target() {
    let mut cluster = Cluster::rolling(&json!({}));
    let (plan, before) = (cluster.plan(), cluster.view.clone());
    assert!(!plan.changes_objects() && plan.held_objects.len() == 2);
    assert_eq!(plan.target_in("web", &before), Some(&*cluster.record("web").target));
    cluster.resolve_images(&["ami-3"]);
    assert_eq!(plan.target_in("web", &cluster.view), None);
    assert!(cluster.plan().changes_objects());
    let letting_go = [Write::Release, Write::Delete, Write::Evict, Write::ForceDrain];
    assert!(letting_go.iter().all(|write| write.lets_a_node_go()));
    assert!(![Write::TakeBack, Write::Hold, Write::LetPass, Write::Restore].iter().any(|write| write.lets_a_node_go()));
}

#[test]
fn a_pool_is_read_live_whenever_a_pass_may_decide_something() {
    let is_read = |cluster: &mut Cluster| {
        cluster.set().pools_mut().all(|pool| pool.needs_live_read() && pool.pool().is_some() && pool.class().is_some())
    };
    let mut cluster = Cluster::of(&[("web", 0)], &json!({}));
    assert!(!is_read(&mut cluster));
    cluster.resolve_images(&["ami-2"]);
    assert!(is_read(&mut cluster));
    cluster.run("10s");
    assert!(is_read(&mut cluster));
    cluster.run("30s");
    let node = cluster.scale_up("web");
    cluster.crash("web", &node);
    assert!(!is_read(&mut cluster));
    cluster.run("30s");
    assert!(is_read(&mut cluster));

    let mut cluster = Cluster::of(&[("web", 1)], &json!({}));
    cluster.drifted_in_ec2.insert("web-1".to_owned());
    assert!(is_read(&mut cluster));
}

#[test]
fn without_holding_it_gives_every_claim_back_and_says_what_it_would_hold() {
    for (image, words, writes) in [("ami-2", "nothing, but it would hold 2 nodes", 2), ("ami-1", "", 0)] {
        let mut cluster = Cluster::of(&[("web", 2)], &json!({}));
        cluster.push(image);
        cluster.ledger = Ledger::default();
        let plan = plan_without_holding(cluster.set(), &Unready::Observing, None, &cluster.view);
        let status = &plan.reports[0].status;
        assert_eq!(
            (&*status.waiting_for, &*status.ready().unwrap().reason, plan.writes.len()),
            (words, "Observing", writes)
        );
        assert!(plan.ledger.pools.is_empty() && plan.entries.pools.is_empty());
    }
}

#[test]
fn a_pool_that_has_left_loses_each_of_our_annotations() {
    let mut cluster = Cluster::unmanaged(&[("web", 3)]);
    cluster.change("web-1", |claim| claim.release = Some("target".into()));
    cluster.change("web-2", |claim| claim.launch = Some(Launch::default().into()));
    assert_eq!(
        ["web-1", "web-2", "web-3"].map(|name| patch::disown(cluster.claim(name)).is_some()),
        [true, true, false]
    );
    cluster.pass();
    assert_eq!(cluster.written(Write::Restore), ["web-1", "web-2"]);
}

#[test]
fn ready_needs_one_dry_run_in_any_pool_and_keeps_its_time() {
    let mut cluster = Cluster::of(&[("web", 0)], &json!({}));
    let shown =
        |cluster: &Cluster| cluster.status().ready().map(|it| (it.reason.clone(), it.last_transition_time)).unwrap();
    assert_eq!((&*shown(&cluster).0, &*cluster.status().progress), ("GateUntried", ""));
    cluster.scale_up("web");
    cluster.run("10s");
    let since = cluster.now;
    cluster.run("1m");
    assert_eq!(shown(&cluster), ("GateInForce".to_owned(), since));
    cluster.memories.get_mut("web").unwrap().forget_dry_run();
    assert_eq!(cluster.reads_in("10s", "dry run"), 1);
}

#[test]
fn a_pass_in_trouble_changes_only_the_ready_condition() {
    let mut cluster = Cluster::rolling(&json!({"progressDeadline": "1m"}));
    cluster.run("2m");
    let status = troubled(&cluster.rollouts[0], &Unready::CannotRead("denied".to_owned()), cluster.now);
    let conditions: Vec<_> = status.conditions.iter().map(|it| (&*it.name, it.status)).collect();
    assert_eq!((status.phase, conditions), (Phase::Progressing, vec![(READY, Truth::False), (STALLED, Truth::True)]));
    assert_eq!(status.ready().unwrap().last_transition_time, cluster.now);
}

#[test]
fn events_name_their_pool_and_the_request_for_approval_comes_last() {
    let mut cluster = Cluster::of(&[("web", 1)], &json!({"approval": {"above": 0}}));
    cluster.resolve_images(&["ami-2"]);
    cluster.run("10s");
    cluster.skip("10s");
    let events = cluster.plan().reports.remove(0).events;
    let shown: Vec<_> = events.iter().map(|it| (it.event_reason, it.pool.as_deref())).collect();
    assert_eq!(shown, [(EventReason::Started, Some("web")), (EventReason::AwaitingApproval, None)]);
    assert!(EventReason::Stalled.is_warning() && !EventReason::Started.is_warning());
}

#[test]
fn only_the_status_of_a_noderollout_that_is_about_to_release_or_lacks_an_entry_may_wait_for_the_next_pass() {
    let mut cluster = Cluster::of(&[("web", 1), ("api", 1)], &json!({"pools": ["web"]}));
    cluster.edit_pool("web", &json!({"template": {"metadata": {"labels": {"new": "1"}}}}));
    cluster.run("10s");
    cluster.skip("10s");
    cluster.add_rollout("second", &json!({"pools": ["api"]}));
    let flags: Vec<_> = cluster.plan().reports.iter().map(|report| (report.is_passing, report.lacks_entry)).collect();
    assert_eq!(flags, [(true, false), (false, true)]);
}
