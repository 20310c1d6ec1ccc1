//! Puts each node's story together from the pages. Two editions or two leaders may have told the same one.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use super::Fate;
use crate::{
    model::{
        Key, Uid,
        history::{Check, DeletionCause, Departure, Edit, Ending, Page, Reason},
    },
    time::{before, between},
};

/// Karpenter marks a node within this long of an edit that drifts it.
const MARKED_WITHIN: Duration = Duration::from_mins(15);
/// The latest are kept.
const MAX_EDITS: usize = 5;

/// In the order of their deletion.
pub fn of(pages: &[Page]) -> Vec<Fate> {
    let mut pages = Vec::from_iter(pages);
    pages.sort_by_key(|page| page.number);
    let mut told: BTreeMap<&Uid, (&Departure, &DeletionCause)> = BTreeMap::new();
    let mut endings: BTreeMap<&Uid, &Ending> = BTreeMap::new();
    let mut edits: BTreeMap<&Key, BTreeSet<&Edit>> = BTreeMap::new();
    for page in pages {
        for (departure, why) in page.departures.iter().filter_map(|(place, it)| Some((it, page.whys.get(*place)?))) {
            // Whoever saw it first had the fresher evidence.
            let first = told.entry(&departure.uid).or_insert((departure, why));
            // A pool that is missing by the second account may have gone long after the claim.
            if first.1.reason == Reason::Unknown && !matches!(why.reason, Reason::Unknown | Reason::PoolDeleted) {
                *first = (departure, why);
            }
        }
        endings.extend(page.endings.iter().map(|ending| (&ending.uid, ending)));
        for edit in &page.edits {
            edits.entry(&edit.object).or_default().insert(edit);
        }
    }

    let fate = |(departure, why): (&Departure, &DeletionCause)| {
        let ending = endings.get(&departure.uid);
        let drained = ending.and_then(|ending| ending.drained);
        let of_its_objects = departure.pool.iter().chain(&departure.class).filter_map(|key| edits.get(key)).flatten();
        let mut behind: Vec<&Edit> = of_its_objects.copied().filter(|edit| is_behind(edit, departure, why)).collect();
        behind.sort();
        Fate {
            departure: departure.clone(),
            gone: ending.map(|ending| ending.gone),
            drain_seconds: drained.map(|drained| between(departure.deleted, drained).as_secs()),
            why: why.clone(),
            edits: behind.drain(behind.len().saturating_sub(MAX_EDITS)..).cloned().collect(),
        }
    };
    let mut fates: Vec<Fate> = told.into_values().map(fate).collect();
    fates.sort_by_key(|fate| (fate.departure.deleted, fate.departure.claim.clone()));
    fates
}

/// What a selector finds also changes with no edit, so an edit that the node outlived unmarked is not to blame.
fn is_behind(edit: &Edit, departure: &Departure, why: &DeletionCause) -> bool {
    let was_outlived = departure.drifted.is_some_and(|drifted| edit.at < before(drifted, MARKED_WITHIN));
    let counts = |check: &Check| !was_outlived || matches!(check, Check::Hash | Check::PoolHash);
    (departure.came..=departure.deleted).contains(&edit.at) && edit.checks.intersection(&why.checks).any(counts)
}
