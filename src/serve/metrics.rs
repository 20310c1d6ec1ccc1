//! The board's figures as Prometheus metrics. They are built for each scrape, so a series goes when
//! its class or block does.

use std::collections::BTreeSet;

use jiff::Timestamp;
use nodeward_actors::runtime::{
    messages::ActorName,
    metrics::{DriftMetrics, MetricValues, ProfileState},
};
use nodeward_core::{model::history::Reason, nodeclass::lookup::identity::Presence, settings::Mode, time::between};
use strum::VariantArray as _;

use super::{Leadership, ServerState, family, family::Family, rollouts};
use crate::k8s::Silences;
use nodeward_core::ports::CallMetrics;

pub const CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

pub fn render(server_state: &ServerState, watches: &Silences, now: Timestamp) -> prometheus::Result<String> {
    let values = &server_state.metrics.values().clone();
    let mut page = Vec::from(replica(server_state.leadership()));
    page.extend(actors(values));
    page.extend(progress(values, watches));
    // A replica that has not seen the fleet must not report an empty one.
    if values.synced {
        page.extend(modes(values));
        let DriftMetrics { current, unknown, drifted, .. } = &values.drift;
        let drifted = drifted.values().sum();
        if watches.is_stale() {
            page.push(claims(0, 0, current + drifted + unknown));
        } else {
            page.push(claims(*current, drifted, *unknown));
            page.extend(drift(values, now));
            page.extend(classes(values));
        }
        page.push(profiles(values));
        page.push(replaced(values));
        // Also from a stale view: a block ends whether or not we can see its claims.
        page.extend(blocks(values, now));
        // And a halt stands.
        page.extend(rollouts::families(&values.rollouts, now));
    }
    page.extend(aws_calls(&server_state.aws));
    page.extend(server_state.admission.families());
    family::encode(page)
}

fn replica(leadership: Leadership) -> [Family; 2] {
    let mut build = Family::gauge("build_info", "The running release");
    build.add([("version", env!("CARGO_PKG_VERSION"))], 1);
    [build, Family::single("leader", "1 if this replica leads", matches!(leadership, Leadership::LeaderSince(_)))]
}

fn actors(values: &MetricValues) -> [Family; 3] {
    let mut passes = Family::counter("actor_passes_total", "Passes that an actor has finished");
    let mut restarts =
        Family::counter("actor_restarts_total", "Times that an actor was rebuilt after a panic or a hang");
    let mut successes =
        Family::gauge("actor_last_success_timestamp_seconds", "When an actor last finished a pass with no error");
    let is_shown = |actor: &&ActorName| {
        values.actors.contains_key(actor) || !matches!(actor, ActorName::Rollout | ActorName::History)
    };
    for actor in ActorName::VARIANTS.iter().filter(is_shown) {
        let (own, label) = (values.actors.get(actor).copied().unwrap_or_default(), ("actor", actor.name()));
        passes.add([label, ("result", "ok")], own.passes_ok);
        passes.add([label, ("result", "failed")], own.passes_failed);
        restarts.add([label], own.restarts);
        if let Some(time) = own.last_success {
            successes.add([label], time.as_second());
        }
    }
    for (name, count) in &values.loop_restarts {
        restarts.add([("actor", name)], *count);
    }
    [passes, restarts, successes]
}

fn progress(values: &MetricValues, watches: &Silences) -> [Family; 2] {
    let mut overdue =
        Family::gauge("actor_overdue_seconds", "How long a job has owed a good pass, or been at one piece of work");
    for (job, time) in values.progress.overdue() {
        overdue.add([("actor", job.name())], time.as_secs());
    }
    let mut silence =
        Family::gauge("watch_silence_seconds", "Time since the watch of a kind last showed that it works");
    for (kind, time) in &watches.0 {
        silence.add([("kind", kind.name())], time.as_secs());
    }
    [overdue, silence]
}

fn modes(values: &MetricValues) -> [Family; 2] {
    let mut modes = Family::gauge("mode", "1 for the mode that a job is in now");
    for (job, effective) in &values.modes {
        for mode in Mode::VARIANTS {
            modes.add([("actor", job.name()), ("mode", mode.name())], mode == effective);
        }
    }
    [modes, Family::single("yielding", "1 while a job that is set to manage yields to Karpenter", values.yielding)]
}

fn classes(values: &MetricValues) -> [Family; 3] {
    let doubts = &values.identities;
    let is_missing = |key| matches!(doubts.get(key), Some((_, Presence::Missing)));
    let ready = values.classes.iter().filter(|(key, class)| class.ready && !is_missing(*key)).count();
    let mut classes = Family::gauge("classes", "Node classes, by what the last pass found");
    classes.add([("state", "ready")], ready);
    classes.add([("state", "not_ready")], values.classes.len() - ready);
    let mut mismatches = Family::gauge("hash_mismatch", "1 for a class whose hash is not the one that we compute");
    // A template and a class may share a name.
    let names = values.classes.iter().filter(|(_, class)| class.hash_mismatch).map(|(key, _)| &*key.name);
    for name in names.collect::<BTreeSet<_>>() {
        mismatches.add([("class", name)], 1);
    }
    let mut identities = Family::gauge("class_identity", "1 for a class whose role or profile is not known to exist");
    let states = doubts.keys().map(|key| (&*key.name, if is_missing(key) { "missing" } else { "not_checked" }));
    for (name, state) in states.collect::<BTreeSet<_>>() {
        identities.add([("class", name), ("state", state)], 1);
    }
    [classes, mismatches, identities]
}

fn claims(current: u64, drifted: u64, unknown: u64) -> Family {
    let mut claims = Family::gauge("claims", "Claims, by our verdict or a mark of Karpenter's own");
    for (verdict, count) in [("current", current), ("drifted", drifted), ("unknown", unknown)] {
        claims.add([("verdict", verdict)], count);
    }
    claims
}

fn drift(MetricValues { drift, oldest_drift, .. }: &MetricValues, now: Timestamp) -> [Family; 3] {
    let mut drifted = Family::gauge("drifted_claims", "Claims that have drifted, by their first reason");
    for (group, count) in &drift.drifted {
        drifted.add([("class", &group.class), ("pool", &group.pool), ("reason", group.reason)], *count);
    }
    let mut ages =
        Family::gauge("oldest_drift_age_seconds", "How long a pool's longest-drifted claim has been drifted");
    for (pool, since) in oldest_drift {
        ages.add([("pool", pool)], between(*since, now).as_secs());
    }
    let help = "Claims whose Drifted condition is not what our verdict calls for";
    [drifted, ages, Family::single("drift_disagreements", help, drift.disagreements)]
}

/// Every reason shows from a pool's first day, or `increase()` would miss the first nodes to go for it.
fn replaced(values: &MetricValues) -> Family {
    let mut counter = Family::counter("replaced_nodes_total", "Nodes that have gone, by why they went");
    for (pool, counts) in &values.history.ended {
        for &reason in Reason::VARIANTS {
            counter.add([("pool", pool), ("reason", reason.name())], counts.get(&reason).copied().unwrap_or_default());
        }
    }
    counter
}

fn profiles(MetricValues { profiles, .. }: &MetricValues) -> Family {
    let mut gauge = Family::gauge("instance_profiles", "Instance profiles, by what the last sweep found");
    if !profiles.is_empty() {
        for &state in ProfileState::VARIANTS {
            gauge.add([("state", state.into())], profiles.get(&state).copied().unwrap_or_default());
        }
    }
    gauge
}

fn blocks(values: &MetricValues, now: Timestamp) -> [Family; 2] {
    let mut ends = Family::gauge("capacity_block_end_seconds", "Time left until a capacity block ends");
    let mut claims =
        Family::gauge("capacity_block_claims", "Claims in a capacity block that are not yet being deleted");
    for (id, block) in &values.blocks {
        ends.add([("reservation", id.as_str())], between(now, block.end).as_secs());
        claims.add([("reservation", id.as_str())], block.claims);
    }
    [ends, claims]
}

/// An action's errors show from its first call: Prometheus's `increase()` misses the first count of a
/// series that is born at 1.
fn aws_calls(aws: &CallMetrics) -> [Family; 3] {
    let mut calls = Family::counter("aws_calls_total", "Requests to AWS, each page and each retry included");
    let mut errors = Family::counter("aws_errors_total", "Requests to AWS that failed, throttled ones included");
    let mut throttles = Family::counter("aws_throttles_total", "Requests that AWS throttled");
    for (&action, attempts) in aws.by_action().iter() {
        calls.add([("action", action)], attempts.calls);
        errors.add([("action", action)], attempts.errors);
        throttles.add([("action", action)], attempts.throttles);
    }
    [calls, errors, throttles]
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use nodeward_actors::runtime::metrics::{BlockMetrics, DriftGroup};
    use nodeward_core::{model::Kind, settings::Job};
    use tokio::time::Instant;

    use super::*;

    fn page(leadership: Leadership, values: &MetricValues) -> String {
        page_with(leadership, values, &Silences::default())
    }

    fn page_with(leadership: Leadership, values: &MetricValues, watches: &Silences) -> String {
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
            page_with(Leadership::LeaderSince(Instant::now()), &values, &watches)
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
        let page = || render(&server_state, &Silences::default(), Timestamp::UNIX_EPOCH).unwrap();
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
    fn a_leader_reports_the_board_with_its_labels_escaped() {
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
}
