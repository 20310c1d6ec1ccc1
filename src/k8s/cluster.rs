//! The [`Cluster`] port on a real API server.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use futures::{StreamExt as _, stream, stream::LocalBoxStream};
use k8s_openapi::api::{coordination::v1 as coordination, core::v1::Node, policy::v1::PodDisruptionBudget};
use kube::core::params::ListParams;
use nodeward_core::{
    codec,
    model::{Api::V1, Kind, Meta, Object, Resource, Role},
    ports::{
        Cluster, ErrorKind, Event, Lease, Observed, Patch, PortError, PortResult, Request, Response, fence::Fence,
    },
    settings::AdmissionSettings,
};
use serde_json::{Value, value::RawValue};

use super::{
    Connection, Tap, WatchHealth,
    api::Api,
    client::found,
    discovery::Discovery,
    events::{self, Publisher},
    failure::ApiFailure,
    history, launches, list, pods,
    request::{Collection, HttpRequest, named},
    revisions,
    rollouts::{ManagedBy, RolloutObjects},
    watch::{ClassesAndPools, SharedWatch},
};

pub struct Options {
    /// Where nodeward keeps its own objects. `None` reads them from every namespace.
    pub namespace: Option<String>,
    pub fence: Fence,
    pub tap: Option<Tap>,
    pub health: WatchHealth,
    /// Names the webhook configurations and the Secret.
    pub admission: AdmissionSettings,
    /// Who writes the webhook entries.
    pub managed_by: ManagedBy,
    /// Whether NodeRollouts, the ledger, the Secret and the webhook configurations are watched once they are read.
    pub caches: bool,
}

impl Options {
    /// For a command that only reads.
    pub fn read_only() -> Self {
        Self {
            namespace: None,
            fence: Fence::closed(),
            tap: None,
            health: WatchHealth::default(),
            admission: AdmissionSettings::default(),
            managed_by: ManagedBy::Another,
            caches: false,
        }
    }

    /// For a command that writes. It holds no Lease.
    pub fn read_write() -> Self {
        Self { fence: Fence::open(), ..Self::read_only() }
    }
}

/// Clones share their watches, so a process opens each watch once.
#[derive(Clone)]
pub struct Kubernetes {
    api: Api,
    namespace: Option<String>,
    discovery: Discovery,
    watch: Arc<SharedWatch>,
    events: Arc<Publisher>,
    pub rollout_objects: Arc<RolloutObjects>,
}

impl Kubernetes {
    pub fn new(connection: &Connection, options: Options) -> Self {
        let api =
            Api { client: connection.client.clone(), worker: connection.worker.clone(), fence: options.fence.clone() };
        let discovery = connection.discovery.clone();
        let Options { namespace, tap, health, admission, managed_by, caches, .. } = options;
        Self {
            rollout_objects: Arc::new(RolloutObjects::new(&api, namespace.as_deref(), &admission, managed_by, caches)),
            events: Arc::new(Publisher::start(&api)),
            watch: Arc::new(SharedWatch::new(api.clone(), discovery.clone(), tap, health)),
            namespace,
            discovery,
            api,
        }
    }

    /// The events of [`Cluster::watch`], from the same watch.
    pub fn subscribe(&self) -> LocalBoxStream<'static, Observed> {
        let mut observed = self.watch.subscribe();
        stream::poll_fn(move |context| observed.poll_recv(context)).boxed_local()
    }

    /// Starts a watch that is apart from the shared one, and that ends when it is dropped.
    pub fn watch_classes_and_pools(&self) -> ClassesAndPools {
        ClassesAndPools::start(&self.api)
    }

    /// A live list that gives each object's whole JSON, userData included, on the caller's thread.
    pub async fn list_raw(&self, resource: Resource, each: impl FnMut(&str)) -> PortResult<()> {
        list::for_each(&self.api.client, &Collection::of(resource), ListParams::default(), each).await?;
        Ok(())
    }

    async fn list_role(&self, role: Role) -> Result<Vec<Object>, ApiFailure> {
        let (discovery, mut objects) = (self.discovery.clone(), Vec::new());
        let served = self.api.run(|_| async move { discovery.served().await }).await?;
        for resource in served.into_iter().filter(|resource| resource.kind.role() == role) {
            let decode = move |json: &str| Some(codec::decode(resource, json));
            objects.extend(self.api.list_as(Collection::of(resource), ListParams::default(), decode).await?);
        }
        Ok(objects)
    }

    async fn get_object(&self, object: &Meta) -> Result<Option<Object>, ApiFailure> {
        let json = self.api.get::<Box<RawValue>>(Collection::of(object.resource()).get(object.name())).await;
        Ok(found(json)?.map(|json| codec::decode(object.resource(), json.get())))
    }

    async fn patch_object(&self, patch: &Patch) -> PortResult<Object> {
        let body = self.send_patch(Collection::of(patch.resource).apply(patch), &patch.body).await?;
        Ok(decode(patch.resource, &body))
    }

    async fn send_patch(&self, request: HttpRequest, patch: &Value) -> PortResult<Vec<u8>> {
        match self.api.write(request).await {
            Ok(body) => Ok(body),
            // The server applies a JSON patch before it compares versions, so an index that another
            // writer has removed fails first.
            Err(failure) if patch.is_array() && failure.code == Some(422) && !failure.names_fields => {
                Err(PortError { kind: ErrorKind::Conflict, ..failure.error })
            }
            Err(failure) => Err(failure.into()),
        }
    }
}

#[async_trait(?Send)]
impl Cluster for Kubernetes {
    fn watch(&self) -> LocalBoxStream<'static, Observed> {
        // The actors start with this call. A new leader's caches may lag behind what the old leader read and wrote.
        self.rollout_objects.invalidate();
        self.subscribe()
    }

    fn watch_silence(&self) -> Duration {
        self.watch.health.silences().0.into_values().max().unwrap_or_default()
    }

    async fn send(&self, request: Request<'_>) -> PortResult<Response> {
        let (api, rollouts, namespace) = (&self.api, &self.rollout_objects, self.namespace.as_deref());
        let write = async |request| api.write(request).await.map(drop);
        Ok(match request {
            Request::List { role } => Response::List(self.list_role(role).await?),
            Request::Get { object } => Response::Get(self.get_object(object).await?),
            Request::Patch { patch } => Response::Patch(self.patch_object(patch).await?),
            Request::Restore { patch } => Response::Restore(self.patch_object(patch).await?),
            Request::TryPatch { patch } => {
                let body = api.write(Collection::of(patch.resource).dry_run().apply(patch)).await?;
                Response::TryPatch(decode(patch.resource, &body))
            }
            Request::Delete { object } => {
                let by_uid = Collection::of(object.resource()).delete(object.name(), Some(object.uid.as_str()));
                Response::Delete(write(by_uid).await?)
            }
            Request::Version {} => {
                let discovery = self.discovery.clone();
                Response::Version(api.run(|_| async move { discovery.version().await }).await?)
            }
            Request::Leases { name } => {
                let leases = api.list(Collection::builtin::<coordination::Lease>(None), named(name)).await?;
                Response::Leases(leases.into_iter().map(slim_lease).collect())
            }

            Request::Revisions {} => Response::Revisions(revisions::read(api, namespace).await?),
            Request::SaveRevision { revision } => {
                Response::SaveRevision(write(revisions::save(namespace, revision)).await?)
            }
            Request::DeleteRevision { revision } => {
                Response::DeleteRevision(write(revisions::delete(namespace, &revision.name())).await?)
            }
            Request::PageMetas {} => Response::PageMetas(history::page_metas(api, namespace).await?),
            Request::SavePage { page } => Response::SavePage(write(history::save(namespace, page)).await?),
            Request::DeletePage { page } => {
                Response::DeletePage(write(revisions::delete(namespace, &page.name())).await?)
            }
            Request::Warnings {} => Response::Warnings(history::warnings(api).await?),
            Request::Authors { object } => Response::Authors(history::authors(api, object).await?),

            Request::Rollouts {} => Response::Rollouts(rollouts.rollouts().await?),
            Request::LiveRollouts {} => Response::LiveRollouts(rollouts.live_rollouts().await?),
            Request::WriteStatus { rollout, status } => {
                Response::WriteStatus(rollouts.write_status(rollout, status).await?)
            }
            Request::Ledger {} => Response::Ledger(rollouts.ledger().await?),
            Request::SaveLedger { ledger } => Response::SaveLedger(rollouts.save_ledger(ledger).await?),
            Request::Gate {} => Response::Gate(rollouts.gate().await?),
            Request::SetGate { seen, entries } => Response::SetGate(rollouts.set_gate(seen, entries).await?),
            Request::Node { name } => {
                Response::Node(found(api.get(Collection::builtin::<Node>(None).get(name)).await)?)
            }
            Request::UnregisteredNodes {} => {
                let unregistered = ListParams::default().labels("!karpenter.sh/registered");
                Response::UnregisteredNodes(api.list(Collection::builtin::<Node>(None), unregistered).await?)
            }
            Request::Pods { of } => Response::Pods(pods::list(api, of).await?),
            Request::ClaimEvents { reason } => Response::ClaimEvents(events::of_claims(api, reason).await?),
            Request::Pdbs { namespace } => {
                let pdbs = Collection::builtin::<PodDisruptionBudget>(Some(namespace));
                Response::Pdbs(api.list(pdbs, ListParams::default()).await?)
            }

            Request::CopyClass { copy } => Response::CopyClass(launches::copy_class(api, copy).await?),
            Request::CreateClaim { claim } => {
                Response::CreateClaim(write(Collection::of(Resource::new(Kind::NodeClaim, V1)).create(claim)).await?)
            }
            Request::PatchNode { name, patch } => {
                let request = Collection::builtin::<Node>(None).patch(name, patch);
                Response::PatchNode(self.send_patch(request, patch).await.map(drop)?)
            }
            Request::ClassSelectors {} => Response::ClassSelectors(launches::class_selectors(api).await?),
        })
    }

    fn publish(&self, event: Event) {
        self.events.publish(event);
    }
}

fn decode(resource: Resource, body: &[u8]) -> Object {
    codec::decode(resource, &String::from_utf8_lossy(body))
}

fn slim_lease(lease: coordination::Lease) -> Lease {
    let spec = lease.spec.unwrap_or_default();
    Lease {
        namespace: lease.metadata.namespace.unwrap_or_default(),
        acquired: spec.acquire_time.as_ref().map(|time| time.0),
        renewed: spec.renew_time.or(spec.acquire_time).map(|time| time.0),
    }
}
