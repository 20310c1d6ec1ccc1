//! Which change `rollout abort` calls bad, and in which pools.

use super::prelude::*;

fn abort(cluster: &mut Cluster) {
    cluster.rollouts[0].metadata.annotations.abort = Some(cluster.status().target.clone());
    cluster.run("10s");
}

fn can_abort(cluster: &Cluster) -> bool {
    cluster.status().pools[0].can_abort
}

fn aborted(cluster: &Cluster) -> Vec<&str> {
    let pools = cluster.ledger.pools.iter().filter(|(_, record)| record.halt().is_some_and(|it| it.aborted.is_some()));
    pools.map(|(name, _)| name.as_str()).collect()
}

#[test]
fn a_change_can_be_aborted_once_and_also_after_it_has_halted() {
    assert!(!can_abort(&Cluster::of(&[("web", 1)], &json!({}))));
    for mut cluster in [Cluster::rolling(&json!({})), halted(&json!({})).0] {
        assert!(can_abort(&cluster));
        abort(&mut cluster);
        let (record, halt) = (cluster.record("web"), cluster.record("web").halt().unwrap());
        assert_eq!((cluster.phase(), can_abort(&cluster)), (Phase::Halted, false));
        assert_eq!((&halt.target, &halt.spec), (&record.target, &record.spec));
        assert_eq!((halt.since, &halt.bad_replacement), (cluster.now, &None));
    }
}

#[test]
fn an_abort_lets_a_rollback_go_on_that_had_stopped() {
    let (mut cluster, _) = halted(&json!({}));
    cluster.ledger.pools.get_mut("web").unwrap().halts[0].bad_replacement = Some("web-9".into());
    abort(&mut cluster);
    assert_eq!(cluster.record("web").halt().unwrap().bad_replacement, None);
}

#[test]
fn a_change_that_has_ended_can_be_aborted_for_seven_days() {
    let mut cluster = Cluster::rolling(&json!({}));
    cluster.finish();
    let last = after(cluster.attempt().ended.unwrap(), span("7d"));
    for (time, expected) in [(before(last, span("1s")), true), (last, false)] {
        cluster.pass_at(time);
        assert_eq!(can_abort(&cluster), expected);
    }
}

#[test]
fn an_abort_takes_the_trust_from_its_change_and_not_from_the_one_before() {
    for has_ended in [true, false] {
        let mut cluster = Cluster::rolling(&json!({}));
        cluster.finish();
        cluster.push("ami-3");
        if has_ended {
            cluster.finish();
        }
        abort(&mut cluster);
        let last_good = &cluster.record("web").verdicts.last_good;
        assert_eq!(last_good.until, None);
        assert!(
            last_good.parts.iter().any(|part| part.image().is_some_and(|id| id.as_str() == "ami-2")),
            "{has_ended}"
        );
        assert_eq!((is_good(&cluster, "web", "ami-2"), is_good(&cluster, "web", "ami-3")), (true, false));
    }
}

#[test]
fn an_abort_spares_a_pool_whose_own_change_ended_before_this_one_began() {
    let mut cluster = Cluster::of(&[("web", 1), ("api", 1)], &json!({}));
    cluster.relabel("api", "1");
    cluster.run("30s");
    cluster.finish();
    cluster.run("10m");
    cluster.relabel("web", "2");
    cluster.run("30s");
    abort(&mut cluster);
    assert_eq!(aborted(&cluster), ["web"]);
}

#[test]
fn an_abort_halts_a_pool_that_got_the_same_change_earlier() {
    let mut cluster = Cluster::of(&[("web", 1), ("api", 1)], &json!({}));
    cluster.push("ami-2");
    cluster.finish();
    let later = after(cluster.now, span("1s"));
    let attempt = &mut cluster.ledger.pools.get_mut("api").unwrap().run.as_mut().unwrap().attempt;
    (attempt.since, attempt.ended) = (later, Some(later));
    cluster.run("10s");
    abort(&mut cluster);
    assert_eq!(aborted(&cluster), ["api", "web"]);
}
