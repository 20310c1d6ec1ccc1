//! Keeps each class's status, hash annotations, instance profile and finalizer. This file decides
//! when a class gets a pass; [`pass`] is what one does.

mod finalizer;
mod hashing;
mod history;
mod identities;
mod instance_profile;
mod pass;
mod queue;

use std::{
    cell::{Cell, RefCell},
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
    sync::Arc,
};

use actix::prelude::*;
use nodeward_core::{
    backoff::{Backoff, RateLimit},
    model::{Changed, Class, Key, KubernetesVersion, Pool, Profile, View, changes},
    nodeclass::lookup::Cache,
    ports::{ClusterExt as _, PortResult},
};
use tokio::{sync::Mutex, time::Instant};

use self::{
    history::History,
    identities::IdentityWatch,
    pass::Pass,
    queue::{ClassQueue, Urgency},
};
use crate::runtime::{
    env::{Env, LogMessage},
    messages::{ClusterChanged, Wake},
    worker::{Timer, Worker, supervised},
};

const CLASSES_AT_ONCE: usize = 10;

pub struct NodeClassResolver {
    env: Rc<Env>,
    shared: Rc<Shared>,
    view: View,
    yielding: bool,
    slots: BTreeMap<Key, Slot>,
    queue: ClassQueue,
    /// Each class in a pass, and whether that is its finalizer.
    running: BTreeMap<Key, bool>,
    retries: RateLimit,
    identities: IdentityWatch,
    /// One for all classes, so that they ask their shared queries together.
    next_interval: Instant,
    timer: Timer,
}

/// What the passes share.
struct Shared {
    env: Rc<Env>,
    cache: Cache,
    history: History,
    /// The last version that we read, and when we last asked.
    kubernetes: Mutex<Option<(KubernetesVersion, Instant)>>,
    /// Each class's profile as it was when its tags were last checked. A listing has no tags.
    proven: RefCell<BTreeMap<Key, Profile>>,
    /// The account, region and name have been seen to be this cluster's.
    is_own_cluster: Cell<bool>,
}

#[derive(Default)]
struct Slot {
    failures: u32,
    /// Versions that our own writes have replaced, and the class that they led to. The view lags.
    superseded: Vec<Box<str>>,
    written: Option<Arc<Class>>,
    logged: BTreeSet<LogMessage>,
}

supervised!(NodeClassResolver);

impl Actor for NodeClassResolver {
    type Context = Context<Self>;

    fn started(&mut self, _: &mut Context<Self>) {
        self.env.metrics().values().classes.clear();
    }
}

impl Handler<ClusterChanged> for NodeClassResolver {
    type Result = ();

    fn handle(&mut self, ClusterChanged { view, yielding, .. }: ClusterChanged, ctx: &mut Context<Self>) {
        let old = std::mem::replace(&mut self.view, view.clone());
        self.identities.follow(&view);
        for change in changes(&old.classes, &view.classes) {
            let is_same_class = change.old.zip(change.new).is_some_and(|(old, new)| old.meta.uid == new.meta.uid);
            if !is_same_class {
                self.forget(change.key);
            }
            let Some(class) = change.new else { continue };
            let slot = self.slots.entry(change.key.clone()).or_default();
            let is_edit = !is_same_class || change.old.is_some_and(|old| old.meta.generation != class.meta.generation);
            if is_edit {
                slot.failures = 0;
            }
            // At a start every class is new to us, and a real edit must not queue behind them all.
            if is_edit && !old.classes.is_empty() {
                self.queue.add(change.key, Urgency::Edited, Instant::now());
            } else if !slot.is_own_write(class) {
                self.queue.add(change.key, Urgency::Routine, Instant::now());
            }
        }
        // A class that is being deleted waits for its claims.
        for gone in changes(&old.claims, &view.claims).filter(|change| change.new.is_none()) {
            let class =
                gone.old.and_then(|claim| view.classes.get(claim.class.as_ref()?)).filter(|class| class.meta.deleting);
            if let Some(class) = class {
                self.queue.add(&class.meta.key, Urgency::Routine, Instant::now());
            }
        }
        // Karpenter's status may be newer than our cached facts, so a takeover starts afresh.
        if std::mem::replace(&mut self.yielding, yielding) && !yielding {
            self.shared.cache.clear();
            self.next_interval = Instant::now();
        }
        self.advance(ctx);
        let is_edit =
            |change: Changed<'_, Pool>| change.new.is_some_and(|new| change.old.is_none_or(|old| old.spec != new.spec));
        if changes(&old.pools, &view.pools).any(is_edit) {
            let shared = self.shared.clone();
            self.start_task(ctx, async move { shared.history.remember_pools(&shared.env, &view).await }, |_, (), _| {});
        }
    }
}

impl Slot {
    fn is_own_write(&self, class: &Class) -> bool {
        let version = &class.meta.resource_version;
        self.superseded.contains(version)
            || self.written.as_ref().is_some_and(|ours| ours.meta.resource_version == *version)
    }

    /// The class as it is, as far as we know.
    fn latest(&mut self, in_view: &Arc<Class>) -> Arc<Class> {
        if !self.superseded.contains(&in_view.meta.resource_version) {
            (self.superseded, self.written) = (Vec::new(), None);
        }
        self.written.as_ref().unwrap_or(in_view).clone()
    }
}

impl Handler<Wake> for NodeClassResolver {
    type Result = ();

    fn handle(&mut self, _: Wake, ctx: &mut Context<Self>) {
        self.shared.cache.clear();
        self.next_interval = Instant::now();
        self.advance(ctx);
        // The next wake is due in one interval, and our own timer must not come before it.
        self.next_interval += self.env.settings().resolver.interval.get();
    }
}

impl NodeClassResolver {
    pub fn new(env: Rc<Env>) -> Self {
        let shared = Shared {
            env: env.clone(),
            cache: Cache::new(env.clone(), env.settings().resolver.alias_interval.get(), env.now()),
            history: History::default(),
            kubernetes: Mutex::default(),
            proven: RefCell::default(),
            is_own_cluster: Cell::new(false),
        };
        Self {
            identities: IdentityWatch::new(env.clone()),
            env,
            shared: Rc::new(shared),
            view: View::default(),
            yielding: false,
            slots: BTreeMap::new(),
            queue: ClassQueue::default(),
            running: BTreeMap::new(),
            retries: RateLimit::new(10, 100),
            next_interval: Instant::now(),
            timer: Timer::default(),
        }
    }

    fn forget(&mut self, key: &Key) {
        self.slots.remove(key);
        self.queue.remove(key);
        self.shared.proven.borrow_mut().remove(key);
        self.env.metrics().values().classes.remove(key);
    }

    fn advance(&mut self, ctx: &mut Context<Self>) {
        let now = Instant::now();
        if now >= self.next_interval {
            self.begin_interval(ctx);
        }

        while let Some(key) = self.next_class(now) {
            self.start_pass(key, ctx);
        }
        // With no room, the end of a pass brings us here again.
        let later = (self.running.len() < CLASSES_AT_ONCE).then(|| self.queue.next_after(now)).flatten();
        self.timer.set(ctx, later.map_or(self.next_interval, |at| at.min(self.next_interval)), Self::advance);
    }

    fn next_class(&self, now: Instant) -> Option<Key> {
        // A finalizer lists every claim, and several such lists at once would not fit in our memory.
        let is_finalizing = self.running.values().any(|finalizing| *finalizing);
        let must_wait =
            |key: &Key| is_finalizing && self.view.classes.get(key).is_some_and(|class| class.meta.deleting);
        let mut ready = self.queue.due(now).filter(|key| !self.running.contains_key(*key) && !must_wait(key));
        (self.running.len() < CLASSES_AT_ONCE).then(|| ready.next().cloned())?
    }

    fn begin_interval(&mut self, ctx: &mut Context<Self>) {
        let now = Instant::now();
        self.next_interval = now + self.env.settings().resolver.interval.get();
        self.shared.cache.expire(self.env.now());
        self.identities.refresh();
        for key in self.slots.keys() {
            self.queue.add(key, Urgency::Routine, now);
        }
        if self.slots.is_empty() {
            self.env.pass_finished(true);
        }
        let (shared, view) = (self.shared.clone(), self.view.clone());
        self.start_task(ctx, async move { shared.history.prune(&shared.env, &view).await }, |_, (), _| {});
    }

    fn start_pass(&mut self, key: Key, ctx: &mut Context<Self>) {
        self.queue.remove(&key);
        let (Some(slot), Some(class)) = (self.slots.get_mut(&key), self.view.classes.get(&key)) else { return };
        let pass = Pass::new(self.shared.clone(), slot.latest(class), self.view.clone(), slot.failures);
        self.running.insert(key, class.meta.deleting);
        self.start_task(ctx, Box::pin(pass.run()), |this, pass, ctx| {
            this.finish_pass(pass);
            this.advance(ctx);
        });
    }

    fn finish_pass(&mut self, pass: Pass) {
        let Pass { class, superseded, log_messages, values, retry, .. } = pass;
        let key = &class.meta.key;
        self.running.remove(key);
        self.env.pass_finished(!retry);
        let is_same_class = self.view.classes.get(key).is_some_and(|now| now.meta.uid == class.meta.uid);
        let Some(slot) = self.slots.get_mut(key).filter(|_| is_same_class) else { return };

        for log_message in log_messages.difference(&slot.logged) {
            self.env.log_about(&class.meta, log_message.clone());
        }
        slot.logged = log_messages;
        // A rollout reports on the copies that it keeps.
        if class.copy_of().is_none() {
            self.env.metrics().values().classes.insert(key.clone(), values);
        }

        if retry {
            let wait = Backoff::RETRY.after(slot.failures).max(self.retries.reserve());
            self.queue.add(key, Urgency::Routine, Instant::now() + wait);
        }
        slot.failures = if retry { slot.failures.saturating_add(1) } else { 0 };
        if !superseded.is_empty() {
            slot.superseded.extend(superseded);
            slot.written = Some(class);
        }
    }
}

impl Shared {
    /// Read once an interval. The last good value outlives errors.
    async fn kubernetes_version(&self) -> PortResult<KubernetesVersion> {
        let mut known = self.kubernetes.lock().await;
        let interval = self.env.settings().resolver.interval.get();
        if let Some((version, _)) = known.filter(|(_, asked)| asked.elapsed() < interval / 2) {
            return Ok(version);
        }
        let version = self.env.version().await.or_else(|error| known.map(|(version, _)| version).ok_or(error))?;
        *known = Some((version, Instant::now()));
        Ok(version)
    }
}
