//! All that has been seen and is not yet in the book.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use imbl::OrdMap;
use jiff::Timestamp;

use super::{
    causes::Causes,
    clipped,
    deletion::{Case, End},
    edit::UnattributedEdit,
    reason,
    reason::{Ruling, Warnings},
};
use crate::{
    model::{
        Changed, Claim, ClusterIdentity, Instance, Key, Meta, Object, Revision, Uid, View, changes,
        history::{Authors, Entry, Milestone, Reason, Span, Turn},
    },
    nodeclass::resolution::Resolution,
    ports::{ErrorKind, PortResult},
    rollout::{EventReason, Notice},
    time::{before, between, whole_seconds},
};

/// An Event, a pool's deletion and the word of our own jobs can each come this long after the claim's deletion.
const SETTLE: Duration = Duration::from_secs(4);
/// How long a provisional reason waits for more evidence.
const PATIENCE: Duration = Duration::from_mins(2);
/// A sound watch gives a sign of life every minute.
const MAX_SILENCE: Duration = Duration::from_secs(90);

/// What other actors know, and a view does not show.
#[derive(Clone, Debug)]
pub enum HistoryEvent {
    /// The last state of each claim that the next view has lost. A view may skip states, and whole claims.
    Gone(Vec<Arc<Claim>>),
    /// The claims were listed afresh, so events were lost.
    Relisted,
    /// One of our jobs has deleted this claim.
    Deleted(Uid, Reason),
    /// A drifted claim's instance, as it was before it began to shut down.
    Instance(Uid, Box<Instance>),
    Rollout(String, Notice),
}

#[derive(Default)]
pub struct PendingRecords {
    view: View,
    /// The time that has been watched, and is not in the book. `None` until the first view.
    watching: Option<Span>,
    /// When the watch last gave a sign of life.
    heard: Timestamp,
    was_silent: bool,
    /// Whether an earlier leader's rollouts may have deleted claims.
    is_beside_rollouts: bool,
    /// The last readable state of claims that are still there.
    unreadable: Vec<Arc<Claim>>,
    cases: BTreeMap<Uid, Case>,
    last_states: BTreeMap<Uid, Arc<Claim>>,
    deleters: BTreeMap<Uid, (Reason, Timestamp)>,
    edits: Vec<UnattributedEdit>,
    /// Those that need no evidence.
    ready: Vec<Entry>,
}

/// What to read before the docket is closed.
pub struct Inquiry {
    pub needs_warnings: bool,
    pub needs_revisions: bool,
    /// The cases that were opened by then are decided.
    ripe_by: Timestamp,
    is_last: bool,
    edits: Vec<UnattributedEdit>,
}

impl Inquiry {
    pub fn edited(&self) -> Vec<Meta> {
        let distinct: BTreeMap<_, _> = self.edits.iter().map(|edit| (&edit.object.key, &edit.object)).collect();
        distinct.into_values().cloned().collect()
    }
}

pub struct Findings {
    pub warnings: Warnings,
    pub revisions: PortResult<Vec<Revision>>,
    pub authors: BTreeMap<Key, Authors>,
}

impl Default for Findings {
    fn default() -> Self {
        Self { warnings: Ok([].into()), revisions: Ok(Vec::new()), authors: BTreeMap::new() }
    }
}

pub struct Closed {
    pub entries: Vec<Entry>,
    /// The pool of each node that has ended, and why it went.
    pub ended: Vec<(Option<Key>, Reason)>,
}

impl PendingRecords {
    /// `quiet` is what the historian before this one left unwritten.
    pub fn after(quiet: Option<Span>) -> Self {
        Self { ready: Vec::from_iter(quiet.map(Entry::Watched)), ..Self::default() }
    }

    #[must_use]
    pub fn beside_rollouts(self, is_beside_rollouts: bool) -> Self {
        Self { is_beside_rollouts, ..self }
    }

    pub fn view(&self) -> &View {
        &self.view
    }

    pub fn follow(&mut self, view: &View, resolutions: &OrdMap<Key, Arc<Resolution>>, now: Timestamp) {
        let old = std::mem::replace(&mut self.view, view.clone());
        let is_first = self.watching.is_none();
        if is_first {
            self.begin_watching(now);
        }
        for Changed { old, new, .. } in changes(&old.classes, &view.classes) {
            self.edits.extend(old.zip(new).and_then(|(old, new)| UnattributedEdit::of_class(old, new, now)));
        }
        for Changed { old, new, .. } in changes(&old.pools, &view.pools) {
            self.edits.extend(old.zip(new).and_then(|(old, new)| UnattributedEdit::of_pool(old, new, now)));
            if old.is_some_and(|old| new.is_none_or(|new| new.meta.deleting || new.meta.uid != old.meta.uid)) {
                for case in self.cases.values_mut() {
                    if between(case.opened, now) <= SETTLE {
                        case.look_for_pool(view);
                    } else if case.is_orphan_in(view) {
                        // The watch of the pools may lag.
                        case.suspicion = Some("it was deleted, or went with its pool, which was seen to go soon after");
                    }
                }
            }
        }
        self.follow_claims(&old, resolutions, now);
        if is_first && self.is_beside_rollouts {
            let suspicion = Some("it was deleted before this leader began, by someone else or by a rollout");
            self.cases.values_mut().for_each(|case| case.suspicion = suspicion);
        }
    }

    fn follow_claims(&mut self, old: &View, resolutions: &OrdMap<Key, Arc<Resolution>>, now: Timestamp) {
        let (view, mut earlier) = (self.view.clone(), std::mem::take(&mut self.unreadable));
        for Changed { old, new, .. } in changes(&old.claims, &view.claims) {
            earlier.extend(old.cloned());
            if let Some(new) = new.filter(|new| new.meta.deleting) {
                self.see(new, None, resolutions, now);
            }
        }
        for claim in earlier {
            match view.get(&claim.meta.key).filter(|new| new.meta().uid == claim.meta.uid) {
                Some(Object::Unreadable(_)) => self.unreadable.push(claim),
                None if !self.last_states.contains_key(&claim.meta.uid) => {
                    self.see(&claim, Some(End { at: now, was_seen: false }), resolutions, now);
                }
                _ => {}
            }
        }
        for last in std::mem::take(&mut self.last_states).values() {
            self.see(last, Some(End { at: now, was_seen: true }), resolutions, now);
        }
    }

    fn see(
        &mut self,
        claim: &Arc<Claim>,
        end: Option<End>,
        resolutions: &OrdMap<Key, Arc<Resolution>>,
        now: Timestamp,
    ) {
        // Without an instance there never was a node, and a shortage of capacity makes such claims by the hundred.
        if claim.instance.is_none() || claim.class.is_none() {
            return;
        }
        let case = self.cases.entry(claim.meta.uid.clone()).or_insert_with(|| {
            let case = Case::open(claim.clone(), &self.view, now);
            let resolution = case.class.as_ref().and_then(|class| resolutions.get(&class.meta.key)).cloned();
            Case { resolution, ..case }
        });
        (case.claim, case.end) = (claim.clone(), end);
    }

    pub fn hear(&mut self, testimony: HistoryEvent, now: Timestamp) {
        match testimony {
            HistoryEvent::Gone(claims) => {
                self.last_states.extend(claims.into_iter().map(|claim| (claim.meta.uid.clone(), claim)));
            }
            HistoryEvent::Relisted => {
                if let Some(Span { from, .. }) = self.watching {
                    self.ready.push(Entry::Watched(Span::new(from, self.watched_until().min(self.heard))));
                    self.begin_watching(now);
                }
            }
            HistoryEvent::Deleted(claim, reason) => drop(self.deleters.insert(claim, (reason, now))),
            HistoryEvent::Instance(claim, instance) => {
                if let Some(case) = self.cases.get_mut(&claim) {
                    case.instance = Some(instance);
                }
            }
            HistoryEvent::Rollout(rollout, Notice { occasion, message, pool }) => {
                let (at, message) = (whole_seconds(now), clipped(message));
                let milestone = turn(occasion).map(|turn| Milestone { at, rollout, pool, turn, message });
                self.ready.extend(milestone.map(Entry::Milestone));
            }
        }
    }

    /// The empty span is news, so that a store that cannot be written shows at once.
    fn begin_watching(&mut self, now: Timestamp) {
        (self.watching, self.heard) = (Some(Span::new(now, now)), now);
        self.ready.push(Entry::Watched(Span::new(now, now)));
    }

    /// A watch that comes back without a list has lost nothing, so its silence is counted then.
    pub fn keep_watch(&mut self, silence: Duration, now: Timestamp) {
        let is_silent = silence > MAX_SILENCE;
        // The sign of life may be a list of which word has yet to come.
        if std::mem::replace(&mut self.was_silent, is_silent) && !is_silent {
            return;
        }
        self.heard = before(now, silence);
        if let Some(watching) = self.watching.as_mut().filter(|_| !is_silent) {
            watching.to = watching.to.max(now);
        }
    }

    /// The end of the watched time of which nothing is left here.
    fn watched_until(&self) -> Timestamp {
        let untold = self.cases.values().filter_map(Case::untold_since).chain(self.edits.iter().map(|edit| edit.seen));
        untold.fold(self.watching.map_or(Timestamp::MIN, |watching| watching.to), Timestamp::min)
    }

    pub fn has_news(&self) -> bool {
        !self.ready.is_empty()
            || !self.edits.is_empty()
            || self.cases.values().any(|case| case.untold_since().is_some())
    }

    /// Whether an inquiry would have anything to decide.
    pub fn is_ripe(&self, now: Timestamp) -> bool {
        let is_ripe = |case: &Case| case.untold_since().is_some() && case.opened <= before(now, SETTLE);
        !self.ready.is_empty() || !self.edits.is_empty() || self.cases.values().any(is_ripe)
    }

    /// The time since the last entry, if nothing has happened in it.
    pub fn quiet(&self) -> Option<Span> {
        self.watching.filter(|_| !self.has_news())
    }

    /// The last inquiry of a process waits for nothing.
    pub fn inquire(&mut self, is_last: bool, now: Timestamp) -> Inquiry {
        let ripe_by = if is_last { Timestamp::MAX } else { before(now, SETTLE) };
        let ripe = || self.cases.values().filter(|case| case.reason.is_none() && case.opened <= ripe_by);
        Inquiry {
            needs_warnings: ripe().next().is_some(),
            needs_revisions: ripe().any(|case| case.claim.mark.is_some()),
            ripe_by,
            is_last,
            edits: std::mem::take(&mut self.edits),
        }
    }

    pub fn close(
        &mut self,
        inquiry: Inquiry,
        findings: &Findings,
        site: &ClusterIdentity,
        ignored_groups: &[String],
        now: Timestamp,
    ) -> Closed {
        let (mut entries, mut ended) = (std::mem::take(&mut self.ready), Vec::new());
        entries.extend(inquiry.edits.into_iter().map(|edit| {
            let authors = findings.authors.get(&edit.object.key);
            Entry::Edit(edit.signed(authors))
        }));
        let mut causes = Causes::new(site, ignored_groups, &findings.revisions);
        self.cases.retain(|uid, case| {
            if case.reason.is_none() && case.opened <= inquiry.ripe_by {
                let deleter = self.deleters.get(uid).map(|(reason, _)| *reason);
                let Ruling { why, is_provisional } = reason::rule(case, deleter, &findings.warnings, now);
                let awaits_revisions = why.reason == Reason::Drift
                    && findings.revisions.as_ref().is_err_and(|error| error.kind != ErrorKind::Denied);
                if !(is_provisional || awaits_revisions) || inquiry.is_last || between(case.opened, now) >= PATIENCE {
                    case.reason = Some(why.reason);
                    let why = if why.reason == Reason::Drift { causes.of(case) } else { why };
                    entries.push(Entry::Departure(case.departure(), why));
                }
            }
            let Some((reason, ending)) = case.reason.zip(case.ending()) else { return true };
            entries.push(Entry::Ending(ending));
            ended.push((case.claim.pool.clone(), reason));
            false
        });
        self.deleters.retain(|uid, (_, at)| self.cases.contains_key(uid) || between(*at, now) < PATIENCE);

        if let Some(Span { from, to }) = self.watching.filter(|_| inquiry.is_last || !entries.is_empty()) {
            let watched = Span::new(from, self.watched_until());
            self.watching = Some(Span::new(watched.to, to));
            entries.push(Entry::Watched(watched));
        }
        // A page vouches for those after it, never for one before, which may be dropped first.
        entries.sort_by_key(|entry| !matches!(entry, Entry::Watched(_)));
        Closed { entries, ended }
    }
}

fn turn(occasion: EventReason) -> Option<Turn> {
    match occasion {
        EventReason::Started => Some(Turn::Started),
        EventReason::Approved => Some(Turn::Approved),
        EventReason::Halted => Some(Turn::Halted),
        EventReason::HaltLifted => Some(Turn::HaltLifted),
        EventReason::Paused => Some(Turn::Paused),
        EventReason::Resumed => Some(Turn::Resumed),
        EventReason::Finished => Some(Turn::Finished),
        _ => None,
    }
}
