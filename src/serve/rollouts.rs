//! The rollouts' figures as metrics.

use jiff::Timestamp;
use nodeward_actors::runtime::metrics::RolloutMetrics;
use nodeward_core::{
    api::{Phase, RolloutStatus},
    model::Truth,
    time::between,
};

use super::family::Family;

pub fn families(values: &RolloutMetrics, now: Timestamp) -> impl Iterator<Item = Family> + use<> {
    let statuses: Vec<_> = values.statuses.iter().map(|(name, status)| (("rollout", name.as_str()), status)).collect();
    let mut orphans =
        Family::gauge("rollout_orphaned_pool", "1 for a pool that is held though its NodeRollout is gone");
    for (pool, rollout) in &values.orphans {
        orphans.add([("rollout", rollout), ("pool", pool)], 1);
    }
    of_rollouts(&statuses).into_iter().chain(of_pools(&statuses, now)).chain(of_images(&statuses)).chain([orphans])
}

/// With its label.
type Labelled<'a> = ((&'a str, &'a str), &'a RolloutStatus);

fn of_rollouts(statuses: &[Labelled<'_>]) -> [Family; 5] {
    let mut phases = Family::gauge("rollout_phase", "1 for the phase that a rollout is in");
    let mut readiness = Family::gauge("rollout_ready", "1 while a rollout's gate is shown to be in force");
    let mut steps = Family::gauge("rollout_steps", "Steps that each pool of a rollout has, the rest included");
    let mut bad = Family::gauge("rollout_bad_nodes", "New nodes that a rollout has found bad");
    let mut blocked = Family::gauge("rollout_blocked_nodes", "Released nodes that Karpenter cannot replace");
    for &(rollout, status) in statuses {
        for phase in Phase::ALL {
            phases.add([rollout, ("phase", phase.name())], phase == status.phase);
        }
        let ready = status.ready();
        let reason = ready.map_or("", |ready| &ready.reason);
        readiness.add([rollout, ("reason", reason)], ready.is_some_and(|ready| ready.status == Truth::True));
        steps.add([rollout], status.steps);
        bad.add([rollout], status.bad_nodes.len());
        blocked.add([rollout], status.blocked.len());
    }
    [phases, readiness, steps, bad, blocked]
}

fn of_pools(statuses: &[Labelled<'_>], now: Timestamp) -> [Family; 3] {
    let mut steps = Family::gauge("rollout_step", "The step that a pool is at, or 0 with nothing to roll");
    let mut nodes = Family::gauge("rollout_nodes", "A pool's nodes, by where they stand in its rollout");
    let mut ages = Family::gauge("rollout_oldest_held_age_seconds", "How long ago a pool's longest-held node drifted");
    for &(rollout, status) in statuses {
        for pool in &status.pools {
            let (label, counts) = (("pool", pool.name.as_str()), pool.counts);
            steps.add([rollout, label], pool.step);
            let gone = counts.total.saturating_sub(counts.drifted);
            for (state, count) in
                [("held", counts.held), ("released", counts.released), ("gone", gone), ("new", counts.new)]
            {
                nodes.add([rollout, label, ("state", state)], count);
            }
            if let Some(since) = pool.held_since {
                ages.add([rollout, label], between(since, now).as_secs());
            }
        }
    }
    [steps, nodes, ages]
}

fn of_images(statuses: &[Labelled<'_>]) -> [Family; 2] {
    let mut nodes = Family::gauge("rollout_waiting_image_nodes", "Nodes that an image will drift once it is of age");
    let mut due = Family::gauge("rollout_waiting_image_due_timestamp_seconds", "When a waiting image comes of age");
    for &(rollout, status) in statuses {
        for (images, waiting) in status.images.iter().filter_map(|images| Some((images, images.waiting.as_ref()?))) {
            let labels = [
                rollout,
                ("class", images.class.as_str()),
                ("variant", images.variant.as_str()),
                ("image", waiting.id.as_str()),
            ];
            nodes.add(labels, waiting.nodes);
            due.add(labels, waiting.due.as_second());
        }
    }
    [nodes, due]
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::serve::family::encode;

    fn page() -> String {
        let pool = json!({
            "name": "web", "step": 2, "total": 10, "drifted": 7, "held": 6, "released": 1, "new": 4,
            "heldSince": "1970-01-01T00:00:00Z",
        });
        let waiting = json!({"id": "ami-2", "due": "1970-01-01T00:10:00Z", "nodes": 9});
        let status = json!({
            "images": [{"class": "c", "variant": "amd64", "waiting": waiting}, {"class": "c", "variant": "arm64"}],
            "phase": "Halted", "steps": 3, "badNodes": [{}], "blocked": [{}, {}], "pools": [pool, {"name": "idle"}],
            "conditions": [{"type": "Ready", "status": "False", "reason": "GateUntried"}],
        });
        let mut values = RolloutMetrics::default();
        values.statuses.insert("r".to_owned(), serde_json::from_value(status).unwrap());
        values.orphans.insert("batch".to_owned(), "old".to_owned());
        encode(families(&values, Timestamp::from_second(90).unwrap()).collect()).unwrap()
    }

    #[test]
    fn a_status_becomes_series() {
        let page = page();
        for line in [
            r#"phase{rollout="r",phase="Halted"} 1"#,
            r#"phase{rollout="r",phase="AwaitingApproval"} 0"#,
            r#"ready{rollout="r",reason="GateUntried"} 0"#,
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
    fn the_alerts_the_dashboard_and_the_manual_name_these_series() {
        fn names<'a>(text: &'a str, prefix: &str) -> std::collections::BTreeSet<&'a str> {
            let name = |rest: &'a str| rest.split(|c: char| !c.is_ascii_lowercase() && c != '_').next();
            text.split(prefix).skip(1).filter_map(name).collect()
        }
        let page = page();
        let served = names(&page, "nodeward_rollout_");
        for queries in [
            include_str!("../../deploy/helm/nodeward/monitoring/alerts.yaml"),
            include_str!("../../deploy/helm/nodeward/monitoring/dashboard.json"),
        ] {
            let queried = names(queries, "nodeward_rollout_");
            assert!(!queried.is_empty() && queried.is_subset(&served), "{queried:?}");
        }
        assert_eq!(names(include_str!("../../docs/monitoring.md"), "`rollout_"), served);
    }
}
