//! The [`Cluster`] port on a real API server.

use std::sync::Arc;

use async_trait::async_trait;
use futures::{StreamExt as _, stream, stream::LocalBoxStream};
use k8s_openapi::api::coordination::v1 as coordination;
use kube::core::params::ListParams;
use nodeward_core::{
    codec,
    model::{KubernetesVersion, Meta, Object, Resource, Revision, Role},
    ports::{Cluster, ErrorKind, Event, Lease, Observed, Patch, PortError, PortResult},
};
use tokio::sync::mpsc;

use super::{
    Connection, Tap, WatchHealth,
    client::{Client, found},
    discovery,
    discovery::Discovery,
    events::Publisher,
    failure::ApiFailure,
    list,
    request::{Collection, Request},
    revisions,
    watch::Watch,
};
use crate::worker::IoThread;
use nodeward_core::ports::fence::Fence;

/// How many decoded events may wait for the watcher.
const WATCH_BACKLOG: usize = 256;

pub struct Options {
    /// Where history is kept. `None` reads it from every namespace.
    pub namespace: Option<String>,
    pub fence: Fence,
    pub tap: Option<Tap>,
    pub health: WatchHealth,
}

impl Options {
    pub fn read_only() -> Self {
        Self { namespace: None, fence: Fence::closed(), tap: None, health: WatchHealth::default() }
    }
}

pub struct Kubernetes {
    options: Options,
    client: Client,
    discovery: Discovery,
    events: Publisher,
    worker: Arc<IoThread>,
}

impl Kubernetes {
    pub fn new(connection: &Connection, options: Options) -> Self {
        let (client, worker) = (connection.client.clone(), connection.worker.clone());
        Self {
            events: Publisher::start(connection, options.fence.clone()),
            discovery: connection.discovery.clone(),
            options,
            client,
            worker,
        }
    }

    /// A live list that gives each object's whole JSON, userData included, on the caller's thread.
    pub async fn list_raw(&self, resource: Resource, each: impl FnMut(&str)) -> PortResult<()> {
        list::for_each(&self.client, &Collection::of(resource), ListParams::default(), each).await?;
        Ok(())
    }

    /// Runs on the connection's thread, and stops there if the caller gives up.
    async fn call<T, F>(&self, work: impl FnOnce(Client) -> F) -> Result<T, ApiFailure>
    where
        T: Send + 'static,
        F: Future<Output = Result<T, ApiFailure>> + Send + 'static,
    {
        self.worker.spawn(work(self.client.clone())).await
    }

    async fn write(&self, request: Request) -> Result<Vec<u8>, ApiFailure> {
        let fence = self.options.fence.clone();
        self.call(|client| async move { client.write(&request, &fence).await }).await
    }
}

#[async_trait(?Send)]
impl Cluster for Kubernetes {
    fn watch(&self) -> LocalBoxStream<'static, Observed> {
        let (listener, mut observed) = mpsc::channel(WATCH_BACKLOG);
        let Options { tap, health, .. } = &self.options;
        let watch = Watch::new(self.client.clone(), self.discovery.clone(), listener, tap.clone(), health.clone());
        let task = self.worker.spawn(watch.run());
        stream::poll_fn(move |context| {
            let _runs_while_the_stream_lives = &task;
            observed.poll_recv(context)
        })
        .boxed_local()
    }

    async fn list(&self, role: Role) -> PortResult<Vec<Object>> {
        let discovery = self.discovery.clone();
        let objects = self.call(|client| async move {
            let mut objects = Vec::new();
            for resource in discovery.served().await?.into_iter().filter(|resource| resource.kind.role() == role) {
                let keep = |json: &str| objects.push(codec::decode(resource, json));
                list::for_each(&client, &Collection::of(resource), ListParams::default(), keep).await?;
            }
            Ok(objects)
        });
        Ok(objects.await?)
    }

    async fn get(&self, resource: Resource, name: &str) -> PortResult<Option<Object>> {
        let request = Collection::of(resource).get(name);
        let body = self.call(|client| async move { client.read(&request).await?.bytes().await });
        Ok(found(body.await)?.map(|body| decode(resource, &body)))
    }

    async fn patch(&self, patch: &Patch) -> PortResult<Object> {
        match self.write(Collection::of(patch.resource).apply(patch)).await {
            Ok(body) => Ok(decode(patch.resource, &body)),
            // The server applies a JSON patch before it compares versions, so an index that another
            // writer has removed fails first.
            Err(failure) if patch.body.is_array() && failure.code == Some(422) && !failure.names_fields => {
                Err(PortError { kind: ErrorKind::Conflict, ..failure.error })
            }
            Err(failure) => Err(failure.into()),
        }
    }

    async fn delete(&self, object: &Meta) -> PortResult<()> {
        self.write(Collection::of(object.resource()).delete(object.name(), Some(object.uid.as_str()))).await?;
        Ok(())
    }

    async fn version(&self) -> PortResult<KubernetesVersion> {
        Ok(self.call(|client| async move { discovery::version(&client).await }).await?)
    }

    async fn leases(&self, name: &str) -> PortResult<Vec<Lease>> {
        let named = ListParams::default().fields(&format!("metadata.name={name}"));
        let leases = self.call(|client| async move {
            let mut leases = Vec::new();
            let all = Collection::builtin::<coordination::Lease>(None);
            list::for_each_as(&client, &all, named, |lease| leases.push(slim_lease(lease))).await?;
            Ok(leases)
        });
        Ok(leases.await?)
    }

    async fn revisions(&self) -> PortResult<Vec<Revision>> {
        let namespace = self.options.namespace.clone();
        Ok(self.call(|client| async move { revisions::read(&client, namespace.as_deref()).await }).await?)
    }

    async fn save_revision(&self, revision: &Revision) -> PortResult<()> {
        self.write(revisions::save(self.options.namespace.as_deref(), revision)).await?;
        Ok(())
    }

    async fn delete_revision(&self, revision: &Revision) -> PortResult<()> {
        self.write(revisions::delete(self.options.namespace.as_deref(), revision)).await?;
        Ok(())
    }

    fn publish(&self, event: Event) {
        self.events.publish(event.into());
    }
}

fn decode(resource: Resource, body: &[u8]) -> Object {
    codec::decode(resource, &String::from_utf8_lossy(body))
}

fn slim_lease(lease: coordination::Lease) -> Lease {
    let spec = lease.spec.unwrap_or_default();
    Lease {
        namespace: lease.metadata.namespace.unwrap_or_default(),
        renewed: spec.renew_time.or(spec.acquire_time).map(|time| time.0),
    }
}
