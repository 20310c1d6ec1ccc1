//! Keeps the past specs of each class and pool, so that `explain` can name the field behind a hash.

use std::collections::{BTreeMap, BTreeSet};

use nodeward_core::{
    drift::pool,
    model::{Class, Key, Revision, Role, View},
    nodeclass::{
        revisions::{SPARE_REVISIONS, surplus},
        stamp,
    },
    ports::{ClusterExt as _, ErrorKind, PortResult, unless},
};
use tokio::sync::Mutex;

use crate::runtime::env::{Env, LogMessage};

/// By class or pool, and then by name.
type Stored = BTreeMap<(Key, String), Revision>;

fn key_of(revision: &Revision) -> (Key, String) {
    (revision.class.clone(), revision.name())
}

/// What is stored, read once. A failure is kept until the next interval, so that a missing permission
/// costs one call and not one for each class.
#[derive(Default)]
pub struct History(Mutex<Option<PortResult<Stored>>>);

async fn load<'a>(state: &'a mut Option<PortResult<Stored>>, env: &Env) -> &'a mut PortResult<Stored> {
    let stored = match state.take() {
        Some(stored) => stored,
        None => {
            env.revisions().await.map(|all| all.into_iter().map(|revision| (key_of(&revision), revision)).collect())
        }
    };
    state.insert(stored)
}

impl History {
    /// Files the spec under our own hash of it. The annotation could be that of another generation.
    pub async fn remember(&self, env: &Env, class: &Class) -> PortResult<()> {
        let Ok(stamp) = stamp::computed(class, env.cluster_identity()) else { return Ok(()) };
        let revision = Revision {
            version: Revision::VERSION,
            class: class.meta.key.clone(),
            generation: class.meta.generation,
            hash: stamp.hash.to_string(),
            hash_version: stamp.version.to_string(),
            ca_bundle_digest: env.cluster_identity().ca_bundle_digest(),
            saved: nodeward_core::time::whole_seconds(env.now()),
            spec: class.spec.clone(),
        };

        let mut state = self.0.lock().await;
        let state = load(&mut state, env).await;
        if state.as_ref().is_ok_and(|stored| stored.contains_key(&key_of(&revision))) {
            return Ok(());
        }
        save(state, env, revision).await
    }

    /// Files the template of each pool that has changed.
    pub async fn remember_pools(&self, env: &Env, view: &View) {
        let mut state = self.0.lock().await;
        save_pools(load(&mut state, env).await, env, view).await;
    }

    pub async fn of(&self, env: &Env, class: &Key) -> PortResult<Vec<Revision>> {
        let mut state = self.0.lock().await;
        let stored = load(&mut state, env).await.as_ref().map_err(Clone::clone)?;
        Ok(revisions_of(stored, class).into_iter().cloned().collect())
    }

    pub async fn prune(&self, env: &Env, view: &View) {
        // Still busy from the last interval.
        let Ok(mut state) = self.0.try_lock() else { return };
        state.take_if(|state| state.is_err());
        let state = load(&mut state, env).await;
        save_pools(state, env, view).await;
        let Ok(stored) = state else { return };
        if view.unreadable_user().is_some() {
            return;
        }

        let owners: BTreeSet<&Key> = stored.values().map(|revision| &revision.class).collect();
        let unwanted: Vec<Revision> = owners.into_iter().flat_map(|owner| unwanted(stored, owner, view, env)).collect();
        for revision in unwanted {
            match unless(ErrorKind::NotFound, env.delete_revision(&revision).await) {
                Ok(()) => drop(stored.remove(&key_of(&revision))),
                Err(error) => return env.log(LogMessage::debug("HistoryNotPruned", error.to_string())),
            }
        }
    }
}

/// One that is stored already is replaced, since a ControllerRevision cannot be changed.
async fn save(state: &mut PortResult<Stored>, env: &Env, revision: Revision) -> PortResult<()> {
    let stored = state.as_mut().map_err(|error| error.clone())?;
    let mut saved = match stored.remove(&key_of(&revision)) {
        Some(old) => unless(ErrorKind::NotFound, env.delete_revision(&old).await),
        None => Ok(()),
    };
    if saved.is_ok() {
        saved = unless(ErrorKind::AlreadyExists, env.save_revision(&revision).await);
    }
    match &saved {
        Ok(()) => drop(stored.insert(key_of(&revision), revision)),
        // One spec that the server refuses must not cost the others their history.
        Err(error) if error.kind == ErrorKind::Invalid => {}
        Err(error) => *state = Err(error.clone()),
    }
    saved
}

async fn save_pools(state: &mut PortResult<Stored>, env: &Env, view: &View) {
    for (key, found) in &view.pools {
        let Ok(stored) = state else { return };
        if let Some(revision) = pool::history::due(found, &revisions_of(stored, key), env.now())
            && let Err(error) = save(state, env, revision).await
        {
            env.log(LogMessage::debug("HistoryNotKept", format!("{key}: {error}")));
        }
    }
}

fn revisions_of<'a>(stored: &'a Stored, key: &Key) -> Vec<&'a Revision> {
    stored
        .range((key.clone(), String::new())..)
        .map(|(_, revision)| revision)
        .take_while(|revision| revision.class == *key)
        .collect()
}

fn unwanted(stored: &Stored, key: &Key, view: &View, env: &Env) -> Vec<Revision> {
    let spare = if view.get(key).is_some() { SPARE_REVISIONS } else { 0 };
    let revisions = revisions_of(stored, key);
    if revisions.len() <= spare {
        return Vec::new();
    }
    if key.kind.role() == Role::Pool {
        let claims = view.claims.values().filter(|claim| claim.pool.as_ref() == Some(key));
        let oldest = claims.map(|claim| claim.meta.created).min();
        return pool::history::surplus(&revisions, oldest, spare).into_iter().cloned().collect();
    }
    let class = view.classes.get(key);
    let current = class.and_then(|class| stamp::computed(class, env.cluster_identity()).ok());
    // An adopted claim has the hash of a spec that it was not launched from.
    let launches: BTreeSet<&str> =
        view.claims_of(key).filter_map(|claim| claim.launch.as_ref()?.class_hash.as_deref()).collect();
    let revisions: Vec<&Revision> =
        revisions.into_iter().filter(|revision| !launches.contains(&*revision.hash)).collect();
    let mut carried: Vec<_> = view
        .claims_of(key)
        .filter_map(|claim| claim.stamp.as_ref())
        .chain(&current)
        .chain(class.and_then(|class| class.stamp.as_ref()))
        .collect();
    carried.dedup();
    surplus(&revisions, &carried, spare).into_iter().cloned().collect()
}
