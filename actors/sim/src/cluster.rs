//! The world as the Kubernetes port.

use async_trait::async_trait;
use futures::stream::LocalBoxStream;
use jiff::Timestamp;
use nodeward_core::{
    model::{Key, KubernetesVersion, Meta, Object, Resource, Revision, Role},
    ports::{Cluster, ErrorKind, Event, Lease, Observed, Patch, PortResult},
};
use serde_json::Value;

use crate::{
    effects,
    faults::About,
    transcript::Voice,
    world::{World, WorldState},
};

#[async_trait(?Send)]
impl Cluster for World {
    fn watch(&self) -> LocalBoxStream<'static, Observed> {
        self.state().store.watch()
    }

    async fn list(&self, role: Role) -> PortResult<Vec<Object>> {
        let action = match role {
            Role::Class => "list ec2nodeclasses",
            Role::Claim => "list nodeclaims",
            Role::Pool => "list nodepools",
        };
        self.call(action, About::Nothing, |state, _| Ok(state.store.list(role))).await
    }

    async fn get(&self, resource: Resource, name: &str) -> PortResult<Option<Object>> {
        let (action, key) = (format!("get {}", resource.kind.plural()), Key::new(resource.kind, name));
        self.call(&action, About::Name(name), |state, _| Ok(state.store.get(&key).cloned())).await
    }

    async fn patch(&self, patch: &Patch) -> PortResult<Object> {
        self.state().writes += 1;
        let action = format!("patch {}", patch.resource.kind.plural());
        self.call(&action, About::Patch(patch), |state, now| state.patch(patch, now)).await
    }

    async fn delete(&self, object: &Meta) -> PortResult<()> {
        self.state().writes += 1;
        let (action, key) = (format!("delete {}", object.key.kind.plural()), &object.key);
        let delete = |state: &mut WorldState, now| {
            if state.store.get(key).ok_or(ErrorKind::NotFound)?.meta().uid != object.uid {
                return Err(ErrorKind::Conflict);
            }
            state.log(now, Voice::Effect, effects::of_delete(key));
            state.consult(now, |invariants, state| invariants.judge_delete(state, key, now));
            self.request_deletion(state, key, now);
            Ok(())
        };
        self.call(&action, About::Name(object.name()), delete).await
    }

    async fn version(&self) -> PortResult<KubernetesVersion> {
        self.call("get version", About::Nothing, |state, _| Ok(state.kubernetes)).await
    }

    async fn leases(&self, _name: &str) -> PortResult<Vec<Lease>> {
        let lease =
            |renewed: Timestamp, now| Lease { namespace: "kube-system".to_owned(), renewed: Some(renewed.min(now)) };
        self.call("list leases", About::Nothing, |state, now| {
            Ok(Vec::from_iter(state.karpenter_renewed.map(|at| lease(at, now))))
        })
        .await
    }

    async fn revisions(&self) -> PortResult<Vec<Revision>> {
        self.call("list controllerrevisions", About::Nothing, |state, _| {
            Ok(state.revisions.values().cloned().collect())
        })
        .await
    }

    async fn save_revision(&self, revision: &Revision) -> PortResult<()> {
        let save = |state: &mut WorldState, _| {
            if state.revisions.contains_key(&revision.name()) {
                return Err(ErrorKind::AlreadyExists);
            }
            state.revisions.insert(revision.name(), revision.clone());
            Ok(())
        };
        self.call("create controllerrevisions", About::Nothing, save).await
    }

    async fn delete_revision(&self, revision: &Revision) -> PortResult<()> {
        let delete =
            |state: &mut WorldState, _| state.revisions.remove(&revision.name()).map(drop).ok_or(ErrorKind::NotFound);
        self.call("delete controllerrevisions", About::Nothing, delete).await
    }

    fn publish(&self, _event: Event) {
        self.state().count("create events", 1);
    }
}

impl WorldState {
    /// The object before the patch and after it, with nothing stored.
    pub(super) fn patched(&mut self, patch: &Patch, now: Timestamp) -> Result<(Value, Value), ErrorKind> {
        let before = self.store.json(&Key::new(patch.resource.kind, &patch.name)).ok_or(ErrorKind::NotFound)?;
        let mut after = before.clone();
        if patch.body.is_array() {
            let operations: json_patch::Patch =
                serde_json::from_value(patch.body.clone()).map_err(|_| ErrorKind::Invalid)?;
            json_patch::patch(&mut after, &operations).map_err(|_| ErrorKind::Invalid)?;
        } else {
            json_patch::merge(&mut after, &patch.body);
        }
        if after["metadata"]["resourceVersion"] != before["metadata"]["resourceVersion"] {
            return Err(ErrorKind::Conflict);
        }
        if patch.status {
            self.admit(&before, &mut after, now)?;
        }
        Ok((before, after))
    }

    fn patch(&mut self, patch: &Patch, now: Timestamp) -> Result<Object, ErrorKind> {
        let (key, (before, after)) = (Key::new(patch.resource.kind, &patch.name), self.patched(patch, now)?);
        self.log(now, Voice::Effect, effects::of_patch(patch));
        self.watch_rollouts(now, |invariants, state| invariants.judge_patch(state, &key, &after, now));
        self.consult(now, |invariants, state| invariants.judge_patch(state, &key, &before, &after, now));
        self.store.save(after, now).ok_or(ErrorKind::Invalid)
    }
}
