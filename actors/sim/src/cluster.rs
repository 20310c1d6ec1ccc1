//! The world as the Kubernetes port.

use std::{
    collections::{BTreeMap, btree_map::Entry},
    time::Duration,
};

use async_trait::async_trait;
use futures::stream::LocalBoxStream;
use jiff::Timestamp;
use nodeward_core::{
    codec,
    model::{Key, Meta, Object, UnhealthyPods, wire::PodsOf},
    ports::{Cluster, ErrorKind, Event, Lease, Observed, Patch, PortResult, Request, Response},
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::{
    effects,
    faults::About,
    rollouts::apply_patch,
    transcript::LineKind,
    world::{World, WorldState},
};

#[async_trait(?Send)]
impl Cluster for World {
    fn watch(&self) -> LocalBoxStream<'static, Observed> {
        self.state().store.watch()
    }

    fn watch_silence(&self) -> Duration {
        Duration::ZERO
    }

    async fn send(&self, request: Request<'_>) -> PortResult<Response> {
        let subject = subject_of(request);
        let about = match request {
            Request::Patch { patch } | Request::Restore { patch } | Request::TryPatch { patch } => About::Patch(patch),
            _ => subject.as_deref().map_or(About::Nothing, About::Name),
        };
        let creates = matches!(request, Request::CopyClass { .. } | Request::CreateClaim { .. });
        if creates || matches!(request, Request::Patch { .. } | Request::Restore { .. } | Request::Delete { .. }) {
            self.state().writes += 1;
        }
        self.call(&request.action(), about, |state, now| self.answer(state, request, now)).await
    }

    fn publish(&self, _event: Event) {
        self.state().count("create events", 1);
    }
}

/// The name that a fault's `about` picks a request by.
pub fn subject_of(request: Request<'_>) -> Option<String> {
    Some(match request {
        Request::Get { object } | Request::Delete { object } | Request::Authors { object } => object.name().to_owned(),
        Request::Patch { patch } | Request::Restore { patch } | Request::TryPatch { patch } => patch.name.clone(),
        Request::PageMetas {} => "chronicle".to_owned(),
        Request::SavePage { page } => page.page_meta().name(),
        Request::DeletePage { page } => page.name(),
        Request::WriteStatus { rollout, .. } => rollout.name().to_owned(),
        Request::CopyClass { copy } => copy.name.clone(),
        Request::Node { name } | Request::PatchNode { name, .. } | Request::Pdbs { namespace: name } => name.to_owned(),
        Request::Pods { of: PodsOf::Node(node) } => node.clone(),
        Request::Pods { of: PodsOf::Workload { namespace, key, value } } => format!("{namespace}/{key}={value}"),
        Request::Pods { of: PodsOf::Unhealthy } => "cluster/unhealthy".to_owned(),
        Request::ClaimEvents { reason } => reason.to_owned(),
        _ => return None,
    })
}

/// What a recording files an answer under, such as `list pods node-1`.
pub fn answer_key(request: Request<'_>) -> String {
    subject_of(request).map_or_else(|| request.action(), |subject| format!("{} {subject}", request.action()))
}

impl World {
    fn answer(&self, state: &mut WorldState, request: Request<'_>, now: Timestamp) -> Result<Response, ErrorKind> {
        Ok(match request {
            Request::List { role } => Response::List(state.store.list(role)),
            Request::Get { object } => Response::Get(state.store.get(&object.key).cloned()),
            Request::Patch { patch } => Response::Patch(state.patch(patch, now)?),
            Request::Restore { patch } => Response::Restore(state.patch(patch, now)?),
            Request::TryPatch { patch } => {
                Response::TryPatch(codec::decode(patch.resource, &state.patched(patch, now)?.1.to_string()))
            }
            Request::Delete { object } => Response::Delete(self.delete_by_uid(state, object, now)?),
            Request::Version {} => Response::Version(state.kubernetes),
            Request::Leases { .. } => {
                let lease = |at: Timestamp| Lease {
                    namespace: "kube-system".to_owned(),
                    renewed: Some(at.min(now)),
                    acquired: state.karpenter_started,
                };
                Response::Leases(Vec::from_iter(state.karpenter_renewed.map(lease)))
            }

            Request::Revisions {} => Response::Revisions(state.revisions.values().cloned().collect()),
            Request::SaveRevision { revision } => {
                Response::SaveRevision(create(&mut state.revisions, revision.name(), revision.clone())?)
            }
            Request::DeleteRevision { revision } => {
                Response::DeleteRevision(delete(&mut state.revisions, &revision.name())?)
            }
            Request::PageMetas {} => Response::PageMetas(state.archive.pages.values().map(|(meta, _)| *meta).collect()),
            Request::SavePage { page } => {
                let meta = page.page_meta();
                Response::SavePage(create(&mut state.archive.pages, meta.name(), (meta, page.clone()))?)
            }
            Request::DeletePage { page } => Response::DeletePage(delete(&mut state.archive.pages, &page.name())?),
            Request::Warnings {} => Response::Warnings(state.archive.warnings.clone()),
            Request::Authors { object } => Response::Authors(state.authors(&object.key)?),

            Request::Rollouts {} => Response::Rollouts(state.watched_rollouts(now)),
            Request::LiveRollouts {} => Response::LiveRollouts(state.live_rollouts()),
            Request::WriteStatus { rollout, status } => {
                Response::WriteStatus(state.write_status(rollout, status, now)?)
            }
            Request::Ledger {} => Response::Ledger(state.rollouts.ledger.clone()),
            Request::SaveLedger { ledger } => Response::SaveLedger(state.replace_ledger(ledger)?),
            Request::Gate {} => Response::Gate(state.rollouts.webhooks.configuration.clone()),
            Request::SetGate { seen, entries } => Response::SetGate(state.set_gate(seen, entries, now)?),
            Request::Node { name } => {
                state.with_rollout_invariants(now, |invariants, _| invariants.record_node_read(now));
                Response::Node(state.recorded_or(request, || state.fleet.show_node(name, now).into())?)
            }
            Request::Pods { of: PodsOf::Unhealthy } => {
                Response::Pods(state.recorded_or(request, || state.unhealthy_pods(now))?)
            }
            Request::ClaimEvents { reason } => {
                Response::ClaimEvents(state.recorded_or(request, || json!(state.fleet.show_events(reason, now)))?)
            }
            Request::UnregisteredNodes {} => {
                Response::UnregisteredNodes(state.recorded_or(request, || state.fleet.show_unregistered_nodes(now))?)
            }
            Request::Pods { of } => {
                Response::Pods(state.recorded_or(request, || state.fleet.show_pods(of, now).into())?)
            }
            Request::CopyClass { copy } => Response::CopyClass(state.copy_class(copy, now)?),
            Request::CreateClaim { claim } => Response::CreateClaim(state.create_claim(claim, now)?),
            Request::PatchNode { name, patch } => Response::PatchNode(state.patch_node(name, patch, now)?),
            Request::ClassSelectors {} => {
                Response::ClassSelectors(state.recorded_or(request, || json!(state.fleet.class_selectors()))?)
            }
            Request::Pdbs { namespace } => {
                Response::Pdbs(state.recorded_or(request, || state.fleet.show_pdbs(namespace, now).into())?)
            }
        })
    }

    fn delete_by_uid(&self, state: &mut WorldState, object: &Meta, now: Timestamp) -> Result<(), ErrorKind> {
        let key = &object.key;
        if state.store.get(key).ok_or(ErrorKind::NotFound)?.meta().uid != object.uid {
            return Err(ErrorKind::Conflict);
        }
        state.log(now, LineKind::Effect, effects::of_delete(key));
        state.with_invariants(now, |invariants, state| invariants.check_delete(state, key, now));
        state.with_rollout_invariants(now, |invariants, state| invariants.check_delete(state, key, now));
        self.request_deletion(state, key, now);
        Ok(())
    }
}

fn create<T>(objects: &mut BTreeMap<String, T>, name: String, object: T) -> Result<(), ErrorKind> {
    let Entry::Vacant(entry) = objects.entry(name) else { return Err(ErrorKind::AlreadyExists) };
    entry.insert(object);
    Ok(())
}

fn delete<T>(objects: &mut BTreeMap<String, T>, name: &str) -> Result<(), ErrorKind> {
    objects.remove(name).map(drop).ok_or(ErrorKind::NotFound)
}

impl WorldState {
    /// A replay fails a read that the recorded controller never made, because its answer is unknown and not empty.
    fn recorded_or<T: DeserializeOwned>(
        &self,
        request: Request<'_>,
        simulated: impl FnOnce() -> Value,
    ) -> Result<T, ErrorKind> {
        let answer = match self.rollouts.recorded.get(&answer_key(request)) {
            Some(recorded) => recorded.clone(),
            None if self.is_recorded => return Err(ErrorKind::Unavailable),
            None => simulated(),
        };
        serde_json::from_value(answer).map_err(|_| ErrorKind::Unavailable)
    }

    /// The pods that a scenario's `seen` puts on a node replace those that the fleet has there.
    fn unhealthy_pods(&self, now: Timestamp) -> Value {
        let prefix = answer_key(Request::Pods { of: &PodsOf::Node(String::new()) });
        let seen: BTreeMap<&str, &Value> = (self.rollouts.recorded.iter())
            .filter_map(|(key, pods)| Some((key.strip_prefix(&prefix).filter(|node| !node.contains('/'))?, pods)))
            .collect();
        let mut pods = self.fleet.show_pods(&PodsOf::Unhealthy, now);
        pods.retain(|pod| pod["spec"]["nodeName"].as_str().is_none_or(|node| !seen.contains_key(node)));
        for (node, listed) in seen {
            for mut pod in listed.as_array().cloned().unwrap_or_default() {
                json_patch::merge(&mut pod, &json!({"spec": {"nodeName": node}}));
                pods.push(pod);
            }
        }
        let mut unhealthy = UnhealthyPods::default();
        pods.into_iter().filter_map(|pod| serde_json::from_value(pod).ok()).for_each(|pod| unhealthy.add(pod));
        json!(unhealthy.finish())
    }

    /// The object before the patch and after it, with nothing stored.
    pub(super) fn patched(&mut self, patch: &Patch, now: Timestamp) -> Result<(Value, Value), ErrorKind> {
        let before = self.store.json(&Key::new(patch.resource.kind, &patch.name)).ok_or(ErrorKind::NotFound)?;
        let mut after = before.clone();
        apply_patch(&mut after, &patch.body)?;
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
        self.log(now, LineKind::Effect, effects::of_patch(patch));
        self.with_rollout_invariants(now, |invariants, state| invariants.check_patch(state, &key, &after, now));
        self.with_invariants(now, |invariants, state| invariants.check_patch(state, &key, &before, &after, now));
        self.store.save(after, now).ok_or(ErrorKind::Invalid)
    }
}
