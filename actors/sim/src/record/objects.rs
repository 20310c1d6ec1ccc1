//! Watch events as steps: a new object whole, what others change as a patch, and our own writes not at all.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use nodeward_core::{
    codec,
    model::{Api, Key, Kind, Object, Resource},
    ports::Patch,
};
use serde_json::{Map, Value};

use super::dating::step_at;
use crate::scenario::{Served, Start, Step};

#[derive(Default)]
pub struct Objects {
    /// Each object as the watch last showed it. Text takes a tenth of the memory of a tree.
    known: BTreeMap<Key, Box<str>>,
    ours: BTreeMap<Key, OwnWrites>,
    /// The lists that are on their way.
    lists: BTreeMap<Kind, Vec<String>>,
    /// The kinds that the actors wait for before they start.
    unlisted: BTreeSet<Kind>,
    started: bool,
}

/// Our writes to one object whose watch events, their echoes, are still to come.
#[derive(Default)]
struct OwnWrites {
    in_flight: usize,
    /// An echo can overtake the write's answer, so events wait here for that. `None` is a deletion.
    held: Vec<(Option<Value>, Duration)>,
    versions: Vec<Box<str>>,
    asked_to_delete: bool,
    took_the_last_finalizer: bool,
}

impl Objects {
    pub fn served(&mut self, resources: &[Resource], at: Duration) -> Vec<Step> {
        let apis: BTreeSet<Api> = resources.iter().map(|resource| resource.api).collect();
        let served = apis.iter().map(|api| match api {
            Api::V1 => Served::V1,
            Api::V1Beta1 => Served::V1Beta1,
            Api::V1Alpha => Served::V1Alpha,
        });
        self.unlisted = resources.iter().map(|resource| resource.kind).collect();
        vec![Step { serve: Some(served.collect()), ..step_at(at) }]
    }

    pub fn list_begins(&mut self, resource: Resource) {
        self.lists.insert(resource.kind, Vec::new());
    }

    pub fn listed(&mut self, resource: Resource, json: &str) {
        self.lists.entry(resource.kind).or_default().push(codec::slim(resource, json).to_string());
    }

    /// Only what the list changes is kept.
    pub fn list_ends(&mut self, Resource { kind, .. }: Resource, at: Duration) -> Vec<Step> {
        let mut gone: BTreeSet<Key> = self.known.keys().filter(|key| key.kind == kind).cloned().collect();
        let mut steps = Vec::new();
        for json in self.lists.remove(&kind).unwrap_or_default() {
            let object = serde_json::from_str(&json).unwrap_or_default();
            let key = key_of(kind, &object);
            gone.remove(&key);
            steps.extend(self.see(key, Some(object), at));
        }
        steps.extend(gone.into_iter().filter_map(|key| self.see(key, None, at)));

        self.unlisted.remove(&kind);
        if self.unlisted.is_empty() && !std::mem::replace(&mut self.started, true) {
            steps.push(Step { start: Some(Start::default()), ..step_at(at) });
        }
        steps
    }

    pub fn applied(&mut self, resource: Resource, json: &str, at: Duration) -> Vec<Step> {
        let object = codec::slim(resource, json);
        self.see(key_of(resource.kind, &object), Some(object), at).into_iter().collect()
    }

    pub fn vanished(&mut self, resource: Resource, json: &str, at: Duration) -> Vec<Step> {
        self.see(key_of(resource.kind, &codec::slim(resource, json)), None, at).into_iter().collect()
    }

    pub fn will_write(&mut self, key: Key) {
        self.ours.entry(key).or_default().in_flight += 1;
    }

    pub(super) fn patched(&mut self, patch: &Patch, written: Option<&Object>) -> Vec<Step> {
        self.write_ended(&Key::new(patch.resource.kind, &patch.name), |ours| {
            let Some(meta) = written.map(Object::meta) else { return };
            let leaves_no_finalizer = patch.body["metadata"]["finalizers"].as_array().is_some_and(Vec::is_empty);
            ours.took_the_last_finalizer |= meta.deleting && leaves_no_finalizer;
            // A patch that changes nothing has no echo, and the version that it returns is another's.
            if patch.body["metadata"]["resourceVersion"] != *meta.resource_version {
                ours.versions.push(meta.resource_version.clone());
            }
        })
    }

    pub(super) fn deleted(&mut self, key: &Key, succeeded: bool) -> Vec<Step> {
        self.write_ended(key, |ours| ours.asked_to_delete |= succeeded)
    }

    fn write_ended(&mut self, key: &Key, note: impl FnOnce(&mut OwnWrites)) -> Vec<Step> {
        let Some(ours) = self.ours.get_mut(key) else { return Vec::new() };
        note(ours);
        ours.in_flight = ours.in_flight.saturating_sub(1);
        let held = std::mem::take(&mut ours.held);
        let steps = held.into_iter().filter_map(|(object, at)| self.see(key.clone(), object, at)).collect();
        self.forget_if_done(key);
        steps
    }

    fn see(&mut self, key: Key, object: Option<Value>, at: Duration) -> Option<Step> {
        if let Some(ours) = self.ours.get_mut(&key).filter(|ours| ours.in_flight > 0) {
            ours.held.push((object, at));
            return None;
        }
        let old: Option<Value> = self.known.remove(&key).and_then(|json| serde_json::from_str(&json).ok());
        let Some(mut new) = object else {
            let (ours, old) = (self.ours.remove(&key).unwrap_or_default(), old?);
            let is_echo =
                ours.took_the_last_finalizer || (ours.asked_to_delete && old["metadata"]["finalizers"].is_null());
            return (!is_echo).then(|| Step { purge: vec![key], ..step_at(at) });
        };
        // The replayed server numbers versions itself.
        let version =
            new["metadata"].as_object_mut().and_then(|meta| meta.remove("resourceVersion")).unwrap_or_default();
        self.known.insert(key.clone(), new.to_string().into());
        let Some(old) = old.filter(|old| old["metadata"]["uid"] == new["metadata"]["uid"]) else {
            self.ours.remove(&key);
            return Some(Step { apply: vec![new], ..step_at(at) });
        };

        let is_deleting = !new["metadata"]["deletionTimestamp"].is_null();
        let is_echo = self.ours.get_mut(&key).is_some_and(|ours| ours.claims_event(&version, is_deleting));
        self.forget_if_done(&key);
        (!is_echo && old != new).then(|| Step { patch: [(key, difference(&old, &new))].into(), ..step_at(at) })
    }

    fn forget_if_done(&mut self, key: &Key) {
        let is_done = |ours: &OwnWrites| {
            ours.in_flight == 0 && ours.versions.is_empty() && !ours.asked_to_delete && !ours.took_the_last_finalizer
        };
        if self.ours.get(key).is_some_and(is_done) {
            self.ours.remove(key);
        }
    }
}

impl OwnWrites {
    fn claims_event(&mut self, version: &Value, is_deleting: bool) -> bool {
        match self.versions.iter().position(|ours| *version == **ours) {
            // A relist may have skipped the echoes before it.
            Some(index) => self.versions.drain(..=index).count() > 0,
            None => is_deleting && std::mem::take(&mut self.asked_to_delete),
        }
    }
}

fn key_of(kind: Kind, object: &Value) -> Key {
    Key::new(kind, object["metadata"]["name"].as_str().unwrap_or_default())
}

/// The merge patch that turns `old` into `new`.
fn difference(old: &Value, new: &Value) -> Value {
    let (Some(old), Some(new)) = (old.as_object(), new.as_object()) else { return new.clone() };
    let removed = old.keys().filter(|key| !new.contains_key(*key)).map(|key| (key.clone(), Value::Null));
    let changed = new.iter().filter(|(key, value)| old.get(*key) != Some(value));
    let changed = changed.map(|(key, value)| (key.clone(), difference(old.get(key).unwrap_or(&Value::Null), value)));
    removed.chain(changed).collect::<Map<_, _>>().into()
}
