//! The embedded API server's objects: versions, generations, finalizers and watches.

use std::{cell::Cell, collections::BTreeMap, rc::Rc};

use futures::{StreamExt, channel::mpsc, stream, stream::LocalBoxStream};
use jiff::Timestamp;
use nodeward_core::{
    codec,
    model::{Api, Key, Kind, Object, Resource, Role},
    ports::Observed,
    time::whole_seconds,
};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep_until};

use crate::scenario::{Lag, Served};

pub struct Store {
    /// As text, which takes a tenth of the memory of a tree, and decoded.
    objects: BTreeMap<Key, (Box<str>, Object)>,
    served: Vec<Resource>,
    version: u64,
    /// The purges, and the changes to what is not stored here.
    other_changes: u64,
    watches: Vec<(Role, mpsc::UnboundedSender<Pending>)>,
    /// Goes up with each relist. Events from before it are lost.
    epoch: Rc<Cell<u64>>,
    pub lag: Lag,
}

struct Pending {
    due: Instant,
    epoch: u64,
    observed: Observed,
}

impl Default for Store {
    fn default() -> Self {
        let served = Served::V1.resources().collect();
        Self {
            objects: BTreeMap::new(),
            served,
            version: 0,
            other_changes: 0,
            watches: Vec::new(),
            epoch: Rc::default(),
            lag: Lag::default(),
        }
    }
}

impl Store {
    pub fn get(&self, key: &Key) -> Option<&Object> {
        self.objects.get(key).map(|(_, object)| object)
    }

    pub fn json(&self, key: &Key) -> Option<Value> {
        serde_json::from_str(&self.objects.get(key)?.0).ok()
    }

    /// Goes up with each change to an object.
    pub fn changes(&self) -> u64 {
        self.version + self.other_changes
    }

    pub fn count_change(&mut self) {
        self.other_changes += 1;
    }

    pub fn objects(&self) -> impl Iterator<Item = &Object> {
        self.objects.values().map(|(_, object)| object)
    }

    /// Those of the v1 API, without a walk over the claims.
    pub fn pools_and_classes(&self) -> impl Iterator<Item = &Object> {
        let (classes, pools) = (self.objects.values(), self.objects.values().rev());
        let pools = pools.take_while(|(_, object)| object.meta().key.kind >= Kind::NodePool);
        let both = classes.take_while(|(_, object)| object.meta().key.kind == Kind::EC2NodeClass).chain(pools);
        both.map(|(_, object)| object).filter(|object| object.meta().api == Api::V1)
    }

    pub fn list(&self, role: Role) -> Vec<Object> {
        let is_listed =
            |object: &&Object| object.meta().key.kind.role() == role && self.served.contains(&object.meta().resource());
        self.objects().filter(is_listed).cloned().collect()
    }

    /// Creates or replaces an object, and fills in what the server would. `None` if it is not one of ours.
    pub fn save(&mut self, mut json: Value, now: Timestamp) -> Option<Object> {
        let resource = codec::resource_of(&json)?;
        let key = Key::new(resource.kind, json["metadata"]["name"].as_str()?);
        let old =
            self.json(&key).filter(|old| json["metadata"].get("uid").is_none_or(|uid| *uid == old["metadata"]["uid"]));
        if old.as_ref() == Some(&json) {
            return self.get(&key).cloned();
        }
        self.version += 1;

        let defaults =
            json!({"uid": format!("uid-{}", self.version), "creationTimestamp": whole_seconds(now), "generation": 1});
        let inherited = old.as_ref().map_or(&defaults, |old| &old["metadata"]);
        for field in ["uid", "creationTimestamp", "generation"] {
            if json["metadata"].get(field).is_none() {
                json["metadata"][field] = inherited[field].clone();
            }
        }
        if let Some(old) = &old {
            let parts =
                |object: &Value| ["/spec", "/metadata/deletionTimestamp"].map(|part| object.pointer(part).cloned());
            let generation = old["metadata"]["generation"].as_i64().unwrap_or_default();
            if parts(old) != parts(&json) && json["metadata"]["generation"] == generation {
                json["metadata"]["generation"] = generation.saturating_add(1).into();
            }
        }
        json["metadata"]["resourceVersion"] = self.version.to_string().into();

        let text = json.to_string();
        let object = codec::decode(resource, &text);
        self.objects.insert(key.clone(), (text.into(), object.clone()));
        if object.meta().deleting && json["metadata"]["finalizers"].as_array().is_none_or(Vec::is_empty) {
            self.purge(&key);
        } else if self.served.contains(&resource) {
            self.send(key.kind.role(), &Observed::Applied(object.clone()));
        }
        Some(object)
    }

    /// Whether there was such an object.
    pub fn merge(&mut self, key: &Key, patch: &Value, now: Timestamp) -> bool {
        let Some(mut json) = self.json(key) else { return false };
        json_patch::merge(&mut json, patch);
        self.save(json, now).is_some()
    }

    pub fn purge(&mut self, key: &Key) -> bool {
        let existed = self.objects.remove(key).is_some();
        if existed {
            self.count_change();
            self.send(key.kind.role(), &Observed::Deleted(key.clone()));
        }
        existed
    }

    /// Each kind once, in its newest version, as the real adapter has it.
    pub fn serve(&mut self, apis: &[Served]) {
        self.served = apis.iter().flat_map(|api| api.resources()).collect();
        self.served.sort();
        self.served.dedup_by_key(|resource| resource.kind);
        self.relist();
    }

    pub fn relist(&mut self) {
        self.epoch.set(self.epoch.get() + 1);
        // Announced on every watch, so that it comes before any list, whichever is the least delayed.
        for role in [Role::Class, Role::Claim, Role::Pool] {
            self.send(role, &Observed::Served(self.served.clone()));
            let listed = self.list(role);
            for resource in self.served.clone().into_iter().filter(|resource| resource.kind.role() == role) {
                let objects = listed.iter().filter(|object| object.meta().key.kind == resource.kind).cloned().collect();
                self.send(role, &Observed::Relisted(resource.kind, objects));
            }
        }
    }

    /// Each role has a watch of its own, in order within itself and not with the others.
    pub fn watch(&mut self) -> LocalBoxStream<'static, Observed> {
        let streams = [Role::Class, Role::Claim, Role::Pool].map(|role| {
            let (sender, receiver) = mpsc::unbounded::<Pending>();
            self.watches.push((role, sender));
            let epoch = self.epoch.clone();
            let deliver = move |pending: Pending| {
                let epoch = epoch.clone();
                async move {
                    if pending.epoch == epoch.get() && pending.due > Instant::now() {
                        sleep_until(pending.due).await;
                    }
                    (pending.epoch == epoch.get()).then_some(pending.observed)
                }
            };
            receiver.filter_map(deliver).boxed_local()
        });
        self.relist();
        stream::select_all(streams).boxed_local()
    }

    fn send(&mut self, role: Role, observed: &Observed) {
        let lag = match role {
            Role::Class => self.lag.classes,
            Role::Claim => self.lag.claims,
            Role::Pool => self.lag.pools,
        };
        let pending =
            || Pending { due: Instant::now() + lag.get(), epoch: self.epoch.get(), observed: observed.clone() };
        self.watches.retain(|(watched, sender)| *watched != role || sender.unbounded_send(pending()).is_ok());
    }
}
