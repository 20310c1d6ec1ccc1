use std::time::Duration;

use nodeward_actors::runtime::metrics::{BlockMetrics, DriftGroup};
use nodeward_core::{
    model::Kind,
    settings::{Job, Mode},
};
use serde_json::json;
use tokio::time::Instant;

use super::*;

fn page(leadership: Leadership, values: &MetricValues) -> String {
    page_with(leadership, values, Silences::default())
}

fn page_with(leadership: Leadership, values: &MetricValues, watches: Silences) -> String {
    let server_state = ServerState::default();
    server_state.set_leadership(leadership);
    server_state.metrics.values().clone_from(values);
    server_state.metrics.values().oldest_drift.insert("p".into(), Timestamp::from_second(-7).unwrap());
    render(&server_state, watches, Timestamp::UNIX_EPOCH).unwrap()
}

#[test]
fn a_stale_view_has_only_unknown_claims_and_keeps_its_blocks() {
    let mut values = MetricValues { synced: true, ..MetricValues::default() };
    values.drift.current = 2;
    values.drift.drifted.insert(DriftGroup { class: "c".into(), pool: "p".into(), reason: "AMIDrift" }, 3);
    values.blocks.insert("cr-1".into(), BlockMetrics { end: Timestamp::UNIX_EPOCH, claims: 2 });
    let [fresh, stale] = [1, 600].map(|seconds| {
        let watches = Silences([(Kind::NodeClaim, Duration::from_secs(seconds))].into());
        page_with(Leadership::LeaderSince(Instant::now()), &values, watches)
    });
    for (series, while_fresh, while_stale) in [
        (r#"claims{verdict="current"} 2"#, true, false),
        (r#"claims{verdict="drifted"} 3"#, true, false),
        (r#"claims{verdict="unknown"} 5"#, false, true),
        (r#"oldest_drift_age_seconds{pool="p"} 7"#, true, false),
        (r#"watch_silence_seconds{kind="NodeClaim"} 600"#, false, true),
        ("drifted_claims{", true, false),
        ("drift_disagreements ", true, false),
        ("classes{", true, false),
        ("capacity_block_claims{", true, true),
    ] {
        let shown = [&fresh, &stale].map(|page| page.contains(&format!("\nnodeward_{series}")));
        assert_eq!(shown, [while_fresh, while_stale], "{series}");
    }
}

#[test]
fn a_standby_counts_from_zero_and_says_nothing_of_the_fleet() {
    let page = page(Leadership::Standby, &MetricValues::default());
    assert!(page.contains("\nnodeward_leader 0\n"), "{page}");
    assert!(page.contains("# TYPE nodeward_actor_restarts_total counter\n"), "{page}");
    assert!(page.contains("\nnodeward_actor_restarts_total{actor=\"guard\"} 0\n"), "{page}");
    assert!(!page.contains("nodeward_claims"), "{page}");
}

#[test]
fn the_rollout_manager_shows_only_where_it_runs() {
    let server_state = ServerState::default();
    server_state.metrics.values().synced = true;
    let page = || render(&server_state, Silences::default(), Timestamp::UNIX_EPOCH).unwrap();
    assert!(!page().contains("rollout"), "{}", page());
    server_state.metrics.values().modes.insert(Job::Rollout, Mode::Manage);
    server_state.metrics.values().actors.entry(ActorName::Rollout).or_default();
    for series in [r#"mode{actor="rollout",mode="manage"} 1"#, r#"actor_restarts_total{actor="rollout"} 0"#] {
        assert!(page().contains(series), "{}", page());
    }
}

#[test]
fn labels_that_run_together_alike_are_two_series() {
    let mut values = MetricValues { synced: true, ..MetricValues::default() };
    for (class, pool) in [("a", "bc"), ("ab", "c")] {
        values.drift.drifted.insert(DriftGroup { class: class.into(), pool: pool.into(), reason: "AMIDrift" }, 1);
    }
    let page = page(Leadership::LeaderSince(Instant::now()), &values);
    assert_eq!(page.matches("\nnodeward_drifted_claims{").count(), 2, "{page}");
}

#[test]
fn a_leader_reports_its_values_with_its_labels_escaped() {
    let mut values = MetricValues { synced: true, ..MetricValues::default() };
    values.drift.drifted.insert(DriftGroup { class: "a".into(), pool: "\"\\\n".into(), reason: "AMIDrift" }, 3);
    values.blocks.insert("cr-1".into(), BlockMetrics { end: Timestamp::from_second(90).unwrap(), claims: 2 });
    values.actors.entry(ActorName::Guard).or_default().restarts = 4;
    values.loop_restarts.insert("certificate", 2);
    let page = page(Leadership::LeaderSince(Instant::now()), &values);
    for line in [
        r#"nodeward_actor_restarts_total{actor="guard"} 4"#,
        r#"nodeward_actor_restarts_total{actor="certificate"} 2"#,
        r#"nodeward_drifted_claims{class="a",pool="\"\\\n",reason="AMIDrift"} 3"#,
        r#"nodeward_claims{verdict="drifted"} 3"#,
        r#"nodeward_capacity_block_end_seconds{reservation="cr-1"} 90"#,
        "nodeward_leader 1",
    ] {
        assert!(page.lines().any(|written| written == line), "{line} is not in {page}");
    }
}

fn rollout_page() -> String {
    let pool = json!({
        "name": "web", "step": 2, "total": 10, "drifted": 7, "held": 6, "released": 1, "new": 4,
        "heldSince": "1970-01-01T00:00:00Z",
    });
    let waiting = json!({"id": "ami-2", "due": "1970-01-01T00:10:00Z", "nodes": 9});
    let status = json!({
        "images": [{"class": "c", "variant": "amd64", "waiting": waiting}, {"class": "c", "variant": "arm64"}],
        "phase": "Halted", "steps": 3, "badNodes": [{}], "blocked": [{}, {}], "pools": [pool, {"name": "idle"}],
        "conditions": [
            {"type": "Ready", "status": "False", "reason": "GateUntried"},
            {"type": "Stalled", "status": "True", "reason": "Capacity"},
            {"type": "LaunchesProtected", "status": "False", "reason": "CopyDeleted"},
        ],
    });
    let mut values = MetricValues { synced: true, ..MetricValues::default() };
    values.rollouts.statuses.insert("r".to_owned(), serde_json::from_value(status).unwrap());
    values.rollouts.orphans.insert("batch".to_owned(), "old".to_owned());
    let state = ServerState::default();
    *state.metrics.values() = values;
    render(&state, Silences::default(), Timestamp::from_second(90).unwrap()).unwrap()
}

#[test]
fn a_rollouts_status_becomes_series() {
    let page = rollout_page();
    for line in [
        r#"phase{rollout="r",phase="Halted"} 1"#,
        r#"phase{rollout="r",phase="AwaitingApproval"} 0"#,
        r#"ready{rollout="r",reason="GateUntried"} 0"#,
        r#"stalled{rollout="r",reason="Capacity"} 1"#,
        r#"launches_unprotected{rollout="r",reason="CopyDeleted"} 1"#,
        r#"bad_nodes{rollout="r"} 1"#,
        r#"blocked_nodes{rollout="r"} 2"#,
        r#"step{rollout="r",pool="web"} 2"#,
        r#"nodes{rollout="r",pool="web",state="held"} 6"#,
        r#"nodes{rollout="r",pool="web",state="gone"} 3"#,
        r#"oldest_held_age_seconds{rollout="r",pool="web"} 90"#,
        r#"waiting_image_nodes{rollout="r",class="c",variant="amd64",image="ami-2"} 9"#,
        r#"waiting_image_due_timestamp_seconds{rollout="r",class="c",variant="amd64",image="ami-2"} 600"#,
        r#"orphaned_pool{rollout="old",pool="batch"} 1"#,
    ] {
        assert!(page.contains(&format!("\nnodeward_rollout_{line}\n")), "{line} is not in {page}");
    }
    assert!(!page.contains(r#"seconds{rollout="r",pool="idle"}"#), "{page}");
}

#[test]
fn the_alerts_the_dashboard_and_the_manual_name_the_series_of_rollouts() {
    fn names<'a>(text: &'a str, prefix: &str) -> std::collections::BTreeSet<&'a str> {
        let name = |rest: &'a str| rest.split(|c: char| !c.is_ascii_lowercase() && c != '_').next();
        text.split(prefix).skip(1).filter_map(name).collect()
    }
    let page = rollout_page();
    let served = names(&page, "nodeward_rollout_");
    for queries in [
        include_str!("../../../deploy/helm/nodeward/monitoring/alerts.yaml"),
        include_str!("../../../deploy/helm/nodeward/monitoring/dashboard.json"),
    ] {
        let queried = names(queries, "nodeward_rollout_");
        assert!(!queried.is_empty() && queried.is_subset(&served), "{queried:?}");
    }
    assert_eq!(names(include_str!("../../../docs/monitoring.md"), "`rollout_"), served);
}
