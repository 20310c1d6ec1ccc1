//! Merges the records of each node. Two versions of a page, or two leaders, may have recorded the same node.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use super::DeletedNode;
use crate::{
    model::{
        Key, Uid,
        history::{Check, DeletionCause, Departure, Edit, Ending, Page, Reason},
    },
    time::{before, between},
};

/// Karpenter sets `Drifted` on a node within this long of an edit that drifts it.
const MARKED_WITHIN: Duration = Duration::from_mins(15);
/// How many edits are shown for one node. The latest are kept.
const MAX_EDITS: usize = 5;

/// In the order of their deletion.
pub fn of(pages: &[Page]) -> Vec<DeletedNode> {
    let mut pages = Vec::from_iter(pages);
    pages.sort_by_key(|page| page.number);
    let mut told: BTreeMap<&Uid, (&Departure, &DeletionCause)> = BTreeMap::new();
    let mut endings: BTreeMap<&Uid, &Ending> = BTreeMap::new();
    let mut edits: BTreeMap<&Key, BTreeSet<&Edit>> = BTreeMap::new();
    for page in pages {
        for (departure, why) in page.departures.iter().filter_map(|(index, it)| Some((it, page.whys.get(*index)?))) {
            // The first record was made closest to the deletion, so its reason wins.
            let first = told.entry(&departure.uid).or_insert((departure, why));
            // A pool that the second record finds missing may have been deleted long after the claim.
            if first.1.reason == Reason::Unknown && !matches!(why.reason, Reason::Unknown | Reason::PoolDeleted) {
                *first = (departure, why);
            }
        }
        endings.extend(page.endings.iter().map(|ending| (&ending.uid, ending)));
        for edit in &page.edits {
            edits.entry(&edit.object).or_default().insert(edit);
        }
    }

    let record = |(departure, why): (&Departure, &DeletionCause)| {
        let ending = endings.get(&departure.uid);
        let drained = ending.and_then(|ending| ending.drained);
        let of_its_objects = departure.pool.iter().chain(&departure.class).filter_map(|key| edits.get(key)).flatten();
        let mut behind: Vec<&Edit> = of_its_objects.copied().filter(|edit| is_behind(edit, departure, why)).collect();
        behind.sort();
        let all = behind.clone();
        behind.retain(|edit| !all.iter().any(|later| overwrites(later, edit)));
        DeletedNode {
            departure: departure.clone(),
            gone: ending.map(|ending| ending.gone),
            drain_seconds: drained.map(|drained| between(departure.deleted, drained).as_secs()),
            why: why.clone(),
            edits: behind.drain(behind.len().saturating_sub(MAX_EDITS)..).cloned().collect(),
        }
    };
    let mut deleted_nodes: Vec<DeletedNode> = told.into_values().map(record).collect();
    deleted_nodes.sort_by_key(|record| (record.departure.deleted, record.departure.claim.clone()));
    deleted_nodes
}

/// The node was replaced for the later edit's values. A list of fields that was cut short does not end with a path.
fn overwrites(later: &Edit, edit: &Edit) -> bool {
    let is_set_again = |field: &String| field.starts_with("spec.") && later.fields.contains(field);
    later.at > edit.at && later.object == edit.object && edit.fields.iter().all(is_set_again)
}

/// What a selector finds also changes with no edit, so an edit after which the node stayed current is not the cause.
fn is_behind(edit: &Edit, departure: &Departure, why: &DeletionCause) -> bool {
    let was_outlived = departure.drifted.is_some_and(|drifted| edit.at < before(drifted, MARKED_WITHIN));
    let counts = |check: &Check| !was_outlived || matches!(check, Check::Hash | Check::PoolHash);
    (departure.came..=departure.deleted).contains(&edit.at) && edit.checks.intersection(&why.checks).any(counts)
}
