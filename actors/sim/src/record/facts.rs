//! AWS's answers as changes of facts.
//!
//! An answer shows only that something changed since it was last seen. If the query is a routine
//! one, the change is dated at the query, and the actor that asked is woken then: left to its own
//! timer it would be out of phase. Any other query follows an event, and the replayed actor, which
//! waits for no network, asks sooner. So that change is dated as early as all earlier answers allow.

use std::{
    collections::{BTreeMap, BTreeSet},
    hash::{DefaultHasher, Hasher},
    time::Duration,
};

use nodeward_core::{
    model::{Change, Image, Inventory, Profile, Query},
    ports::ErrorKind,
};

use super::dating::{Call, just_after, step_at};
use crate::scenario::Step;
use nodeward_actors::runtime::messages::ActorName;

/// Stands for a parameter's value that is of no use to the rules, and could be a secret.
const WITHHELD: &str = "not an image id";

pub struct FactRecorder {
    memory: Duration,
    forgotten_before: Duration,
    /// What the replayed account holds once it has had every step so far, and our writes.
    known: Inventory,
    /// By id, also for things that have gone lately.
    last_seen: BTreeMap<Box<str>, LastSeen>,
    /// When each recent query was last asked, and a digest of the answer.
    asked: BTreeMap<Query, (Duration, u64)>,
    /// Whether each role was there when we last tried to attach it, and when that was.
    roles: BTreeMap<String, (bool, Duration)>,
}

#[derive(Clone, Copy, Default)]
struct LastSeen {
    /// When its present form begins in the recording.
    dated: Duration,
    /// When it was last seen in that form.
    seen: Duration,
    /// A read that began before this may show an older form.
    settled: Duration,
    /// It left an answer. It may only have stopped fitting the query.
    missing: bool,
}

/// The actors that ask this by routine.
pub fn readers(query: &Query) -> &'static [ActorName] {
    match query {
        Query::Reservation(_) | Query::CapacityBlock(_) => &[ActorName::Reaper],
        Query::ClusterInstances(_) | Query::Instances(_) => &[ActorName::Drift],
        Query::Profile(_) | Query::InstancesWithProfile { .. } => &[ActorName::Collector],
        _ if opens_a_sweep(query) => &[ActorName::Collector],
        _ => &[ActorName::Resolver],
    }
}

fn opens_a_sweep(query: &Query) -> bool {
    matches!(query, Query::Profiles { path_prefix } if path_prefix == "/")
}

impl FactRecorder {
    pub fn new(memory: Duration) -> Self {
        let (forgotten_before, known, last_seen, asked, roles) = Default::default();
        Self { memory, forgotten_before, known, last_seen, asked, roles }
    }

    /// `batch_start` is the call's start, or that of a call which began with it.
    pub fn learn(&mut self, query: &Query, answer: &Inventory, call: Call, batch_start: Duration) -> Vec<Step> {
        self.forget_the_distant_past(call.began);
        let answer = fit_to_store(answer.clone());
        let digest = digest(&answer);
        let last_digest = self.asked.get(query).map(|(_, digest)| *digest);

        let shown: BTreeSet<Box<str>> = answer.ids().map(Into::into).collect();
        let gone: Vec<Box<str>> =
            self.known.select(query).ids().filter(|id| !shown.contains(*id)).map(Into::into).collect();
        let (answer, only_detailed) = self.completed(query, answer);
        let mut news = answer.news_to(&self.known);
        let last_asked = self.last_asked_for(&news);

        let mut steps = BTreeMap::<Duration, Step>::new();
        let changed: Vec<Box<str>> = news.ids().map(Into::into).chain(gone).collect();
        for id in changed {
            let (known_state, asked) = (self.last_seen.get(&id).copied(), last_asked.get(&id).copied());
            let date = match known_state {
                Some(known_state) if call.began < known_state.settled => continue,
                Some(known_state) if only_detailed.contains(&id) => known_state.dated,
                // It never was gone: no query that would find it as it is now has missed it.
                Some(known_state) if known_state.missing && asked.is_none_or(|asked| asked < known_state.dated) => {
                    known_state.dated
                }
                _ if last_digest.is_some() => batch_start,
                _ => self.earliest(known_state.map(|known_state| known_state.seen).max(asked), batch_start),
            };
            let dated = date.max(known_state.unwrap_or_default().dated);
            let (step, fact) = (steps.entry(dated).or_insert_with(|| step_at(dated)), news.take(&id));
            let missing = fact == Inventory::default();
            if missing {
                drop(self.known.take(&id));
                step.remove.push(id.to_string());
                // A step removes a role of the same name too.
                self.roles.entry(id.to_string()).and_modify(|role| *role = (false, dated));
            }
            self.known.merge(fact.clone());
            step.cloud.merge(fact);
            let settled = if missing { call.began } else { call.ended };
            self.last_seen.insert(id, LastSeen { dated, seen: call.began, settled, missing });
        }
        for id in &shown {
            if let Some(known_state) = self.last_seen.get_mut(id) {
                known_state.seen = known_state.seen.max(call.began);
            }
        }
        if !matches!(query, Query::Instances(_)) {
            self.asked.insert(query.clone(), (batch_start, digest));
        }

        // What a sweep may delete depends on the time, and its own length shifts the next one.
        let is_cue = last_digest.is_some_and(|last| last != digest || !steps.is_empty() || opens_a_sweep(query));
        let wake = is_cue.then(|| Step { wake: readers(query).to_vec(), ..step_at(batch_start) });
        steps.into_values().chain(wake).collect()
    }

    /// Until the write has ended, no answer about its target is believed: it could be the write's echo.
    pub fn expect(&mut self, change: &Change) {
        self.last_seen.entry(target(change).into()).or_default().settled = Duration::MAX;
    }

    /// Follows a write of ours, which the replayed actors will make by themselves.
    pub fn apply(&mut self, change: &Change, error: Option<ErrorKind>, call: Call) -> Option<Step> {
        let id = target(change);
        let known_state = self.last_seen.entry(id.into()).or_default();
        known_state.settled = call.ended;
        if error.is_none() {
            *known_state = LastSeen { dated: call.ended, seen: call.ended, settled: call.ended, missing: false };
            match (change, self.known.profiles.get_mut(id)) {
                (Change::CreateProfile { name, path, tags }, _) => {
                    let (name, path, tags) = (name.clone(), path.clone(), tags.clone());
                    self.known.profiles.put(Profile { name, path, tags, ..Profile::default() });
                }
                (Change::AddRole { role, .. }, Some(profile)) => profile.role = Some(role.clone()),
                (Change::RemoveRole { .. }, Some(profile)) => profile.role = None,
                _ => drop(self.known.take(id)),
            }
        }
        match (change, error) {
            (Change::AddRole { role, .. }, None | Some(ErrorKind::NotFound)) => {
                self.learn_role(role, error.is_none(), call)
            }
            _ => None,
        }
    }

    /// Roles are never read. Attaching one is all that shows whether it exists.
    fn learn_role(&mut self, role: &str, exists: bool, call: Call) -> Option<Step> {
        let (existed, tried) = self.roles.insert(role.to_owned(), (exists, call.began)).unzip();
        let (step, names) = (step_at(just_after(tried)), vec![role.to_owned()]);
        match (existed, exists) {
            (None, true) => Some(Step { roles: names, ..step }),
            (Some(false), true) => Some(Step { roles: names, wake: vec![ActorName::Resolver], ..step_at(call.began) }),
            (Some(true), false) => Some(Step { remove: names, ..step }),
            _ => None,
        }
    }

    /// Adds to an answer what only other queries show. Also names the things of which it merely tells more.
    fn completed(&mut self, query: &Query, mut answer: Inventory) -> (Inventory, BTreeSet<Box<str>>) {
        let mut only_detailed = BTreeSet::new();
        for mut image in std::mem::take(&mut answer.images).into_values() {
            if let Some(known) = self.known.images.get(image.id.as_str()) {
                let more = image.owners.iter().filter(|owner| !known.owners.contains(owner));
                image.owners = known.owners.iter().chain(more).cloned().collect();
                if image == (Image { owners: image.owners.clone(), ..known.clone() }) {
                    only_detailed.insert(image.id.as_str().into());
                }
            }
            answer.images.put(image);
        }
        for mut profile in std::mem::take(&mut answer.profiles).into_values() {
            if let Some(known) = self.known.profiles.get_mut(profile.name.as_str()) {
                // We made it, and only now hear what IAM chose.
                if known.arn.is_empty() {
                    (known.arn, known.created) = (profile.arn.clone(), profile.created);
                }
                if matches!(query, Query::Profiles { .. }) && known.created == profile.created {
                    profile.tags.clone_from(&known.tags);
                } else if known.tags.is_empty() && profile == (Profile { tags: profile.tags.clone(), ..known.clone() })
                {
                    only_detailed.insert(profile.name.as_str().into());
                }
            }
            answer.profiles.put(profile);
        }
        (answer, only_detailed)
    }

    /// For each of these facts, the last time that a query which finds it was answered without it.
    fn last_asked_for(&self, news: &Inventory) -> BTreeMap<Box<str>, Duration> {
        let mut last = BTreeMap::<Box<str>, Duration>::new();
        for (query, (at, _)) in &self.asked {
            for id in news.select(query).ids() {
                let last = last.entry(id.into()).or_default();
                *last = (*last).max(*at);
            }
        }
        last
    }

    fn earliest(&self, contrary: Option<Duration>, latest: Duration) -> Duration {
        just_after(contrary).max(self.forgotten_before).min(latest)
    }

    fn forget_the_distant_past(&mut self, now: Duration) {
        if now > self.forgotten_before + self.memory * 2 {
            let horizon = now.saturating_sub(self.memory);
            let present: BTreeSet<&str> = self.known.ids().collect();
            self.asked.retain(|_, (at, _)| *at >= horizon);
            self.last_seen.retain(|id, known_state| known_state.settled >= horizon || present.contains(&**id));
            self.forgotten_before = horizon;
        }
    }
}

fn target(change: &Change) -> &str {
    match change {
        Change::CreateProfile { name, .. } | Change::DeleteProfile(name) => name.as_str(),
        Change::AddRole { profile, .. } | Change::RemoveRole { profile, .. } => profile.as_str(),
        Change::DeleteLaunchTemplate(id) => id,
    }
}

fn fit_to_store(mut answer: Inventory) -> Inventory {
    // A scenario has no place for a reservation without an id.
    answer.reservations.remove("");
    for mut parameter in std::mem::take(&mut answer.parameters).into_values() {
        if !parameter.value.starts_with("ami-") {
            WITHHELD.clone_into(&mut parameter.value);
        }
        answer.parameters.put(parameter);
    }
    answer
}

fn digest(answer: &Inventory) -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write(&serde_json::to_vec(answer).unwrap_or_default());
    hasher.finish()
}
