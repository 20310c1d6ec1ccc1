//! The totals of drift for the metrics, kept up claim by claim.

use std::{
    collections::{BTreeMap, btree_map::Entry},
    sync::Arc,
};

use jiff::Timestamp;
use nodeward_core::{
    codec::reason_name,
    drift::class::{Outcome, Verdict},
    model::{Claim, Key, View},
};

use crate::runtime::metrics::{DriftGroup, DriftMetrics, Metrics};

/// A condition's reason is free text, and a label needs few values. Any other counts as `Other`.
const KARPENTERS_REASONS: [&str; 4] =
    ["NodePoolDrifted", "RequirementsDrifted", "InstanceTypeNotFound", "ProvisionerDrifted"];

/// What one claim adds to the totals.
pub struct Counted {
    state: State,
    pub has_gap: bool,
    disagrees: bool,
}

enum State {
    Current,
    Unknown,
    /// Boxed, since most claims are not.
    Drifted(Box<(DriftGroup, Timestamp)>),
}

impl Counted {
    /// A drift dates from the claim's condition, or else from when it was `first_seen`.
    pub fn new(claim: &Claim, verdict: &Verdict, disagrees: bool, view: &View, first_seen: Timestamp) -> Self {
        let drifted = |reason| {
            let name_of = |key: Option<&Key>| key.map(|key| key.name.clone()).unwrap_or_default();
            let class = name_of(view.class_for(claim).map(|class| &class.meta.key));
            let since = claim.mark.as_ref().and_then(|mark| mark.since).unwrap_or(first_seen);
            State::Drifted(Box::new((DriftGroup { class, pool: name_of(claim.pool.as_ref()), reason }, since)))
        };
        // Karpenter's own reasons outrank ours.
        let state = match (claim.mark.as_ref().filter(|_| claim.has_foreign_mark()), verdict.outcome()) {
            (Some(mark), _) => {
                drifted(KARPENTERS_REASONS.into_iter().find(|known| **known == *mark.reason).unwrap_or("Other"))
            }
            (None, Outcome::Drifted(reason)) => drifted(reason_name(claim.meta.api, reason)),
            (None, Outcome::Current) => State::Current,
            (None, Outcome::Unknown) => State::Unknown,
        };
        Self { state, has_gap: !verdict.gaps.is_empty(), disagrees }
    }

    pub fn since(&self) -> Option<Timestamp> {
        if let State::Drifted(drift) = &self.state { Some(drift.1) } else { None }
    }
}

#[derive(Default)]
pub struct Tally {
    values: DriftMetrics,
    /// By pool, how many claims drifted at each time.
    onsets: BTreeMap<Arc<str>, BTreeMap<Timestamp, u64>>,
    with_gaps: u64,
    is_published: bool,
}

impl Tally {
    pub fn add(&mut self, claim: &Counted) {
        self.count(claim, 1);
    }

    pub fn remove(&mut self, claim: &Counted) {
        self.count(claim, -1);
    }

    pub fn has_gaps(&self) -> bool {
        self.with_gaps > 0
    }

    pub fn publish(&mut self, metrics: &Metrics) {
        if !std::mem::replace(&mut self.is_published, true) {
            metrics.values().drift.clone_from(&self.values);
            let oldest = self.onsets.iter().filter_map(|(pool, onsets)| Some((pool.clone(), *onsets.keys().next()?)));
            metrics.values().oldest_drift = oldest.collect();
        }
    }

    fn count(&mut self, claim: &Counted, step: i64) {
        let add = |count: &mut u64, applies: bool| *count = count.saturating_add_signed(step * i64::from(applies));
        add(&mut self.values.current, matches!(claim.state, State::Current));
        add(&mut self.values.unknown, matches!(claim.state, State::Unknown));
        add(&mut self.values.disagreements, claim.disagrees);
        add(&mut self.with_gaps, claim.has_gap);
        if let State::Drifted(drift) = &claim.state {
            let (group, since) = &**drift;
            count_in(&mut self.values.drifted, group.clone(), step);
            let onsets = self.onsets.entry(group.pool.clone()).or_default();
            count_in(onsets, *since, step);
            if onsets.is_empty() {
                self.onsets.remove(&group.pool);
            }
        }
        self.is_published = false;
    }
}

/// Keeps no count of zero.
fn count_in<K: Ord>(counts: &mut BTreeMap<K, u64>, key: K, step: i64) {
    let mut entry = match counts.entry(key) {
        Entry::Occupied(entry) => entry,
        Entry::Vacant(entry) => entry.insert_entry(0),
    };
    *entry.get_mut() = entry.get().saturating_add_signed(step);
    if *entry.get() == 0 {
        entry.remove();
    }
}
