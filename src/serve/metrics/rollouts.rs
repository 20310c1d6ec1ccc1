//! The metrics of rollouts, which are read from the status of each NodeRollout.

use std::fmt;

use jiff::Timestamp;
use nodeward_actors::runtime::metrics::RolloutMetrics;
use nodeward_core::{
    api::{Phase, RolloutStatus},
    model::Truth,
    report::rollout::unprotected,
    time::between,
};
use strum::VariantArray as _;

use super::Page;

/// A rollout's label and its status.
type Labelled<'a> = ((&'a str, &'a str), &'a RolloutStatus);

pub fn encode(page: &mut Page<'_>, values: &RolloutMetrics, now: Timestamp) -> fmt::Result {
    let statuses: Vec<_> = values.statuses.iter().map(|(name, status)| (("rollout", name.as_str()), status)).collect();
    rollouts(page, &statuses)?;
    pools(page, &statuses, now)?;
    images(page, &statuses)?;
    let orphans = values.orphans.iter().map(|(pool, rollout)| ([("rollout", &**rollout), ("pool", &**pool)], 1));
    page.gauge("rollout_orphaned_pool", "1 for a pool that is held though its NodeRollout is gone.", orphans)
}

fn rollouts(page: &mut Page<'_>, statuses: &[Labelled<'_>]) -> fmt::Result {
    let phases = statuses.iter().flat_map(|&(rollout, status)| {
        Phase::VARIANTS.iter().map(move |&phase| ([rollout, ("phase", phase.name())], phase == status.phase))
    });
    page.gauge("rollout_phase", "1 for the phase that a rollout is in.", phases)?;
    let readiness = statuses.iter().map(|&(rollout, status)| match status.ready() {
        Some(ready) => ([rollout, ("reason", &ready.reason)], ready.status == Truth::True),
        None => ([rollout, ("reason", "")], false),
    });
    page.gauge("rollout_ready", "1 while a rollout's Ready condition is True.", readiness)?;
    let stalls =
        statuses.iter().filter_map(|&(rollout, status)| Some(([rollout, ("reason", &*status.stalled()?.reason)], 1)));
    page.gauge("rollout_stalled", "1 for a rollout that has made no progress for its progressDeadline.", stalls)?;
    let unprotected = statuses
        .iter()
        .filter_map(|&(rollout, status)| Some(([rollout, ("reason", &*unprotected(status)?.reason)], 1)));
    let help = "1 for a rollout with a pool whose launches cannot be kept on the last good class.";
    page.gauge("rollout_launches_unprotected", help, unprotected)?;
    let steps = statuses.iter().map(|&(rollout, status)| ([rollout], status.steps));
    page.gauge("rollout_steps", "Steps that each pool of a rollout has, the rest included.", steps)?;
    let bad = statuses.iter().map(|&(rollout, status)| ([rollout], status.bad_nodes.len()));
    page.gauge("rollout_bad_nodes", "Nodes that a rollout has found bad, and that still exist.", bad)?;
    let blocked = statuses.iter().map(|&(rollout, status)| ([rollout], status.blocked.len()));
    page.gauge("rollout_blocked_nodes", "Released nodes that Karpenter cannot replace.", blocked)
}

fn pools(page: &mut Page<'_>, statuses: &[Labelled<'_>], now: Timestamp) -> fmt::Result {
    let pools = statuses.iter().flat_map(|&(rollout, status)| {
        status.pools.iter().map(move |pool| ([rollout, ("pool", pool.name.as_str())], pool))
    });
    let steps = pools.clone().map(|(labels, pool)| (labels, pool.step));
    page.gauge("rollout_step", "The step that a pool is at, or 0 with nothing to roll.", steps)?;
    let nodes = pools.clone().flat_map(|([rollout, name], pool)| {
        let (counts, gone) = (pool.counts, pool.counts.total.saturating_sub(pool.counts.drifted));
        [("held", counts.held), ("released", counts.released), ("gone", gone), ("new", counts.new)]
            .map(|(state, count)| ([rollout, name, ("state", state)], count))
    });
    page.gauge("rollout_nodes", "A pool's nodes, by where they stand in its rollout.", nodes)?;
    let ages = pools.filter_map(|(labels, pool)| Some((labels, between(pool.held_since?, now).as_secs())));
    page.gauge("rollout_oldest_held_age_seconds", "How long ago a pool's longest-held node drifted.", ages)
}

fn images(page: &mut Page<'_>, statuses: &[Labelled<'_>]) -> fmt::Result {
    let waiting = statuses.iter().flat_map(|&(rollout, status)| {
        status.images.iter().filter_map(move |images| {
            let waiting = images.waiting.as_ref()?;
            let (class, variant) = (("class", images.class.as_str()), ("variant", images.variant.as_str()));
            Some(([rollout, class, variant, ("image", waiting.id.as_str())], waiting))
        })
    });
    let nodes = waiting.clone().map(|(labels, image)| (labels, image.nodes));
    page.gauge("rollout_waiting_image_nodes", "Nodes that an image will drift once it reaches minimumAge.", nodes)?;
    let due = waiting.map(|(labels, image)| (labels, image.due.as_second()));
    page.gauge("rollout_waiting_image_due_timestamp_seconds", "When a waiting image reaches minimumAge.", due)
}
