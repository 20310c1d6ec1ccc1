//! `/metrics`. The series are computed for each scrape, so one disappears when its class, pool or block does.

mod jobs;
mod page;
mod rollouts;

use std::fmt;

use jiff::Timestamp;
use nodeward_actors::runtime::{messages::ActorName, metrics::MetricValues};
use nodeward_core::ports::{Attempts, CallMetrics};
pub use prometheus_client::encoding::prometheus_text::CONTENT_TYPE;
use prometheus_client::{
    collector::Collector,
    encoding::{DescriptorEncoder, prometheus_text},
    registry::Registry,
};
use strum::VariantArray as _;

pub use self::page::Page;
use super::{Leadership, ServerState};
use crate::k8s::Silences;

pub fn render(state: &ServerState, watches: Silences, now: Timestamp) -> Result<String, fmt::Error> {
    let (mut registry, mut text) = (Registry::with_prefix("nodeward"), String::new());
    registry.register_collector(Box::new(Scrape { state: state.clone(), watches, now }));
    prometheus_text::encode(&mut text, &registry).map(|()| text)
}

#[derive(Debug)]
struct Scrape {
    state: ServerState,
    watches: Silences,
    now: Timestamp,
}

impl Collector for Scrape {
    fn encode(&self, encoder: DescriptorEncoder<'_>) -> fmt::Result {
        let Self { state, watches, now } = self;
        let (page, values) = (&mut Page(encoder), &state.metrics.values().clone());
        replica(page, state.leadership(), watches)?;
        actors(page, values)?;
        // A replica that has not listed the fleet must not report an empty one.
        if values.synced {
            jobs::encode(page, values, watches.is_stale(), *now)?;
            // Also while a watch is stale: a halt is still in force.
            rollouts::encode(page, &values.rollouts, *now)?;
        }
        aws_calls(page, &state.aws)?;
        state.admission.encode_metrics(page)
    }
}

fn replica(page: &mut Page<'_>, leadership: Leadership, watches: &Silences) -> fmt::Result {
    page.gauge("build_info", "The running release.", [([("version", env!("CARGO_PKG_VERSION"))], 1)])?;
    page.gauge("leader", "1 if this replica leads.", [([], matches!(leadership, Leadership::LeaderSince(_)))])?;
    let silences = watches.0.iter().map(|(kind, time)| ([("kind", kind.name())], time.as_secs()));
    page.gauge("watch_silence_seconds", "Time since the watch of a kind last showed that it works.", silences)
}

fn actors(page: &mut Page<'_>, values: &MetricValues) -> fmt::Result {
    let is_shown = |actor: &&ActorName| {
        values.actors.contains_key(actor) || !matches!(actor, ActorName::Rollout | ActorName::History)
    };
    let shown = ActorName::VARIANTS.iter().filter(is_shown);
    let actors = shown.map(|actor| (("actor", actor.name()), values.actors.get(actor).copied().unwrap_or_default()));

    let passes = actors.clone().flat_map(|(actor, own)| {
        [([actor, ("result", "ok")], own.passes_ok), ([actor, ("result", "failed")], own.passes_failed)]
    });
    page.counter("actor_passes_total", "Passes that an actor has finished.", passes)?;
    let restarts = actors.clone().map(|(actor, own)| ([actor], own.restarts));
    let restarts = restarts.chain(values.loop_restarts.iter().map(|(&name, &count)| ([("actor", name)], count)));
    page.counter("actor_restarts_total", "Times that an actor was rebuilt after a panic or a hang.", restarts)?;
    let times = actors.filter_map(|(actor, own)| Some(([actor], own.last_success?.as_second())));
    page.gauge("actor_last_success_timestamp_seconds", "When an actor last finished a pass with no error.", times)?;
    let overdue = values.progress.overdue().into_iter().map(|(job, time)| ([("actor", job.name())], time.as_secs()));
    page.gauge("actor_overdue_seconds", "How long a job has been late with a good pass, or busy with one.", overdue)
}

/// An action's errors are reported as 0 from its first call, because `increase()` ignores a series' first value.
fn aws_calls(page: &mut Page<'_>, aws: &CallMetrics) -> fmt::Result {
    let by_action = aws.by_action().clone();
    let each =
        |count: fn(&Attempts) -> u64| by_action.iter().map(move |(&action, it)| ([("action", action)], count(it)));
    page.counter("aws_calls_total", "Requests to AWS, each page and each retry included.", each(|it| it.calls))?;
    page.counter("aws_errors_total", "Requests to AWS that failed, throttled ones included.", each(|it| it.errors))?;
    page.counter("aws_throttles_total", "Requests that AWS throttled.", each(|it| it.throttles))
}

#[cfg(test)]
mod tests;
