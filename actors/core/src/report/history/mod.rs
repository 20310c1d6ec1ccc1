//! Which nodes went and why, from what the controller has stored.

mod answer;
mod coverage;
mod nodes;

use std::{collections::BTreeMap, time::Duration};

use jiff::Timestamp;

pub use self::answer::{DeletedNode, Group, History, Timeline};
use self::coverage::Coverage;
use super::{FORMAT_VERSION, counted};
use crate::{
    history::KEPT_FOR,
    model::{
        Key,
        history::{Edit, Milestone, Reason, Span},
    },
    ports::Records,
    text::nearest_node,
    time::{before, between, spoken},
};

const SLOTS: usize = 48;

#[derive(Clone, Debug, Default)]
pub struct Question {
    /// The default is one day, or with a `name` all that is kept.
    pub since: Option<Duration>,
    pub pool: Option<String>,
    /// A claim's, a node's or an instance's.
    pub name: Option<String>,
}

pub fn history(records: &Records, question: &Question, now: Timestamp) -> History {
    let since = question.since.unwrap_or(if question.name.is_some() { KEPT_FOR } else { Duration::from_hours(24) });
    let window = Span::new(before(now, since.min(KEPT_FOR)), now);
    let is_of_pool = |pool: Option<&str>| question.pool.as_deref().is_none_or(|wanted| pool == Some(wanted));

    let mut nodes = nodes::of(&records.pages);
    let knows_pool = nodes.iter().any(|record| is_of_pool(record.pool_name()));
    nodes.retain(|record| {
        record.gone.unwrap_or(record.departure.deleted) >= window.from
            && is_of_pool(record.pool_name())
            && question.name.as_deref().is_none_or(|name| record.names().any(|known| known == bare(name)))
    });
    let mut rollouts: Vec<Milestone> = Vec::new();
    if question.name.is_none() {
        let all = || records.pages.iter().flat_map(|page| &page.milestones);
        let has_pool = |name: &str| all().any(|other| other.rollout == name && is_of_pool(other.pool.as_deref()));
        let is_wanted = |turn: &&Milestone| match &turn.pool {
            Some(pool) => is_of_pool(Some(pool)),
            None => has_pool(&turn.rollout),
        };
        rollouts.extend(all().filter(|turn| turn.at >= window.from).filter(is_wanted).cloned());
        rollouts.sort();
        rollouts.dedup();
    }

    let Coverage { gaps, until } = Coverage::of(records, window);
    let mut incomplete = Vec::new();
    if records.unreadable > 0 {
        incomplete.push(format!("{} cannot be read by this nodeward", counted(records.unreadable, "stored page")));
    }
    if let Some(error) = records.quiet.as_ref().err().filter(|_| until.is_none()) {
        incomplete.push(format!("cannot tell whether nodeward is still watching: {} {}", error.action, error.kind));
    }
    let possible_notes = [
        records.pages.is_empty().then(|| "nothing is stored: `nodeward run` keeps history while it runs".to_owned()),
        (since > KEPT_FOR).then(|| format!("history is kept for {}", spoken(KEPT_FOR))),
        question
            .pool
            .as_ref()
            .filter(|_| !knows_pool)
            .map(|pool| format!("no node of a pool called {pool} is on record")),
    ];
    History {
        version: FORMAT_VERSION,
        name: question.name.clone(),
        pool: question.pool.clone(),
        from: window.from,
        to: until.unwrap_or(now),
        groups: groups(&nodes),
        timeline: timeline(&nodes, &gaps, window),
        nodes,
        rollouts,
        gaps,
        notes: possible_notes.into_iter().flatten().collect(),
        incomplete,
    }
}

/// The name that `written` is most likely a typo for, among the nodes that went and a `live` one that is near it.
pub fn meant_by(written: &str, records: &Records, live: Option<&str>) -> Option<String> {
    let (name, deleted_nodes) = (bare(written), nodes::of(&records.pages));
    nearest_node(name, deleted_nodes.iter().flat_map(DeletedNode::names).chain(live))
        .filter(|meant| *meant != name)
        .map(str::to_owned)
}

/// Takes `nodeclaim/NAME` and a provider id as well as the bare name.
fn bare(written: &str) -> &str {
    written.rsplit('/').next().unwrap_or(written)
}

/// The largest first. `nodes` are in the order of their deletion.
fn groups(nodes: &[DeletedNode]) -> Vec<Group> {
    let mut groups: BTreeMap<(_, &Option<Key>, &Vec<Edit>), Group> = BTreeMap::new();
    for DeletedNode { departure, why, edits, .. } in nodes {
        let group = groups.entry((why, &departure.pool, edits)).or_insert_with(|| Group {
            why: why.clone(),
            pool: departure.pool.clone(),
            edits: edits.clone(),
            nodes: 0,
            first: departure.deleted,
            last: departure.deleted,
        });
        (group.nodes, group.last) = (group.nodes + 1, departure.deleted);
    }
    let mut groups = groups.into_values().collect::<Vec<_>>();
    groups.sort_by_key(|group| (std::cmp::Reverse(group.nodes), group.first));
    groups
}

fn timeline(nodes: &[DeletedNode], gaps: &[Span], window: Span) -> Timeline {
    let length = between(window.from, window.to).as_millis().max(1);
    let slot = |time: Timestamp| {
        let slot = between(window.from, time).as_millis() * SLOTS as u128 / length;
        usize::try_from(slot).unwrap_or(SLOTS).min(SLOTS - 1)
    };
    let mut counts: BTreeMap<Reason, Vec<usize>> = BTreeMap::new();
    for record in nodes {
        counts.entry(record.why.reason).or_insert_with(|| vec![0; SLOTS])[slot(record.departure.deleted)] += 1;
    }
    let has_gap = |index| gaps.iter().any(|gap| (slot(gap.from)..=slot(gap.to)).contains(&index));
    Timeline { nodes: counts, has_gap: (0..SLOTS).map(has_gap).collect() }
}
