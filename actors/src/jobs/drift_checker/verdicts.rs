//! The last verdict on each claim, and the Event when a verdict changes.

mod tally;

use std::{collections::BTreeMap, rc::Rc, time::Duration};

use nodeward_core::{
    codec::reason_name,
    drift::class::{Gap, MarkChange, Outcome, Verdict},
    model::{Claim, HashAnnotation, Key, View, fnv},
};

use self::tally::{Counted, Tally};
use tokio::time::Instant;

use super::batch::{Handled, Written};
use crate::runtime::env::{Env, LogMessage};

/// How long the watch gets to bring a claim that met a conflict. A conflict does not prove that it changed.
const AWAIT_NEWER: Duration = Duration::from_mins(1);

pub struct VerdictCache {
    env: Rc<Env>,
    entries: BTreeMap<Key, Entry>,
    tally: Tally,
    /// The class hash that we last logged that the launcher disagrees with.
    disputes: BTreeMap<Key, Option<HashAnnotation>>,
}

struct Entry {
    outcome: Outcome,
    counted: Counted,
    /// A digest of the causes last logged.
    logged: Option<u64>,
    /// A version of the claim that the server seemed to be past, and when.
    outdated: Option<(Box<str>, Instant)>,
}

/// What a batch needs to know of a claim's last judgement.
pub struct Prior {
    pub outcome: Option<Outcome>,
    pub outdated: bool,
}

impl VerdictCache {
    pub fn new(env: Rc<Env>) -> Self {
        let (entries, disputes) = (BTreeMap::new(), BTreeMap::new());
        Self { env, entries, tally: Tally::default(), disputes }
    }

    pub fn prior(&self, claim: &Claim) -> Prior {
        let entry = self.entries.get(&claim.meta.key);
        let outdated = (entry.and_then(|entry| entry.outdated.as_ref()))
            .is_some_and(|(version, at)| *version == claim.meta.resource_version && at.elapsed() < AWAIT_NEWER);
        Prior { outcome: entry.map(|entry| entry.outcome), outdated }
    }

    pub fn has_gaps(&self) -> bool {
        self.tally.has_gaps()
    }

    pub fn has_gap(&self, claim: &Claim) -> bool {
        self.entries.get(&claim.meta.key).is_some_and(|entry| entry.counted.has_gap)
    }

    pub fn remove(&mut self, key: &Key) {
        if let Some(entry) = self.entries.remove(key) {
            self.tally.remove(&entry.counted);
        }
    }

    pub fn record(&mut self, Handled { claim, verdict, launcher_disagrees, written }: &Handled, view: &View) {
        let key = &claim.meta.key;
        let awaited = self.entries.get(key).filter(|_| self.prior(claim).outdated);
        let outdated_at = awaited.and_then(|entry| entry.outdated.as_ref()).map(|(_, at)| *at);
        let earlier = self.entries.get(key);
        let (logged_before, drifted_since) =
            (earlier.and_then(|entry| entry.logged), earlier.and_then(|entry| entry.counted.since()));
        self.remove(key);
        let Some(verdict) = verdict else { return };

        let is_outdated = matches!(written, Written::Done(_) | Written::Outdated);
        let disagrees = !is_outdated && verdict.mark_change(claim).is_some();
        let entry = Entry {
            logged: self.log_about(claim, verdict, written, logged_before),
            outcome: verdict.outcome(),
            counted: Counted::new(claim, verdict, disagrees, view, drifted_since.unwrap_or_else(|| self.env.now())),
            outdated: is_outdated
                .then(|| (claim.meta.resource_version.clone(), outdated_at.unwrap_or_else(Instant::now))),
        };
        self.tally.add(&entry.counted);
        self.entries.insert(key.clone(), entry);
        if *launcher_disagrees {
            self.report_dispute(claim, view);
        }
    }

    /// The condition has room for one reason. The Event has every cause. Returns the digest of the causes that have been logged.
    fn log_about(&self, claim: &Claim, verdict: &Verdict, written: &Written, logged: Option<u64>) -> Option<u64> {
        let Outcome::Drifted(reason) = verdict.outcome() else {
            if matches!(written, Written::Done(MarkChange::Clear)) {
                self.env.log_about(
                    &claim.meta,
                    LogMessage::info("DriftCleared", "it matches its class again").with_event(),
                );
            }
            return logged.filter(|_| verdict.outcome() == Outcome::Unknown);
        };
        let causes = verdict.causes.iter().map(ToString::to_string).collect::<Vec<_>>().join("; ");
        let digest = Some(fnv(causes.as_bytes()));
        let is_news = match written {
            Written::Done(_) => true,
            // A cause that cannot be checked at the moment may still apply.
            Written::NotNeeded => digest != logged && (logged.is_none() || verdict.gaps.is_empty()),
            Written::Outdated | Written::Postponed | Written::Failed(_) => false,
        };
        if !is_news {
            return logged;
        }
        self.env.log_about(&claim.meta, LogMessage::info(reason_name(claim.meta.api, reason), causes).with_event());
        digest
    }

    fn report_dispute(&mut self, claim: &Claim, view: &View) {
        let Some(class) = view.class_for(claim) else { return };
        if self.disputes.insert(class.meta.key.clone(), class.stamp.clone()).as_ref() != Some(&class.stamp) {
            let message = format!(
                "{}, such as {}; these are not marked. Check cluster_ca_bundle and resolver.hash_version",
                Gap::LAUNCHER_DISAGREES,
                claim.meta.name()
            );
            self.env.log_about(&class.meta, LogMessage::warning("LauncherDisagrees", message).with_event());
        }
    }

    pub fn publish(&mut self) {
        self.tally.publish(self.env.metrics());
    }
}
