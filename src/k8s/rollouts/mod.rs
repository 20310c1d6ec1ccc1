//! The [`Rollouts`] port on a real API server.

mod edits;
mod ledger;
mod removal;
mod secret;
mod webhooks;

use std::{cell::RefCell, sync::Arc, time::Duration};

use async_trait::async_trait;
use k8s_openapi::api::{
    admissionregistration::v1::MutatingWebhook,
    core::v1::{self, ConfigMap},
    policy::v1::PodDisruptionBudget,
};
use kube::core::params::ListParams;
use nodeward_core::{
    api,
    api::{Gate, NodeRollout, RolloutStatus, StoredLedger, WebhookScope},
    codec,
    model::{
        KubernetesVersion, Object,
        wire::{Node, Pdb, Pod, PodsOf},
    },
    ports::{ErrorKind, Patch, PortError, PortResult, Rollouts},
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::{sync::watch, time::timeout};

pub use self::{
    edits::EDITS_PATH,
    ledger::LedgerReader,
    secret::TlsStore,
    webhooks::{Configuration, Phase, RELEASED_ALL_ANNOTATION, Service, URL_ANNOTATION, Webhook, host_of},
};
use super::{
    Connection,
    client::{Client, found},
    discovery,
    events::{Notice, Publisher},
    failure::ApiFailure,
    list,
    request::{Collection, Request},
};
use crate::worker::IoThread;
use nodeward_core::ports::fence::Fence;

const MAX_CALL: Duration = Duration::from_secs(30);
/// An older server may drop `matchConditions` without a word, and launches would then depend on us.
const OLDEST_SERVER: KubernetesVersion = KubernetesVersion { major: 1, minor: 30 };

/// Who writes the entries of the webhook configuration.
#[derive(Clone)]
pub enum Author {
    /// With the certificates that every replica may be serving, in PEM, once those are known.
    Us {
        service: Service,
        ca_bundle: watch::Receiver<Option<String>>,
    },
    Chart,
    /// We are a command.
    Controller,
}

#[derive(Clone)]
pub struct RolloutOptions {
    /// Where the ledger is kept. `None` looks for it in every namespace.
    pub namespace: Option<String>,
    pub fence: Fence,
    pub configuration: String,
    pub author: Author,
}

pub struct RolloutApi {
    options: RolloutOptions,
    ledger_found_in: RefCell<Option<String>>,
    client: Client,
    events: Publisher,
    worker: Arc<IoThread>,
}

impl RolloutApi {
    pub fn new(connection: &Connection, options: RolloutOptions) -> Self {
        Self {
            events: Publisher::start(connection, options.fence.clone()),
            options,
            ledger_found_in: RefCell::default(),
            client: connection.client.clone(),
            worker: connection.worker.clone(),
        }
    }

    pub fn for_command(connection: &Connection) -> Self {
        Self::for_configuration(connection, nodeward_core::settings::DEFAULT_CONFIGURATION.to_owned())
    }

    pub fn for_configuration(connection: &Connection, configuration: String) -> Self {
        let options =
            RolloutOptions { namespace: None, fence: Fence::open(), configuration, author: Author::Controller };
        Self::new(connection, options)
    }

    /// Whether the CRD is served. Anyone may ask, whereas a list is denied before it is found to be missing.
    pub async fn is_installed(&self) -> PortResult<bool> {
        const ACTION: &str = "discover noderollouts";

        let request = Request::document(ACTION, &format!("/apis/{}", api::API_VERSION));
        match self.call(ACTION, |client| async move { client.read(&request).await.map(drop) }).await {
            Ok(()) => Ok(true),
            Err(failure) if failure.code == Some(404) => Ok(false),
            Err(failure) => Err(failure.into()),
        }
    }

    /// Merges these into a `NodeRollout`'s annotations. A null takes one off.
    pub async fn annotate(&self, name: &str, annotations: &Value) -> PortResult<()> {
        self.write(node_rollouts().patch(name, &json!({"metadata": {"annotations": annotations}}))).await?;
        Ok(())
    }

    /// Runs on the connection's thread, and stops there if the caller gives up.
    async fn call<T, F>(&self, action: &str, work: impl FnOnce(Client) -> F) -> Result<T, ApiFailure>
    where
        T: Send + 'static,
        F: Future<Output = Result<T, ApiFailure>> + Send + 'static,
    {
        within_limit(action, self.worker.spawn(work(self.client.clone()))).await
    }

    async fn write(&self, request: Request) -> Result<Vec<u8>, ApiFailure> {
        let (action, fence) = (request.action.clone(), self.options.fence.clone());
        self.call(&action, |client| async move { client.write(&request, &fence).await }).await
    }

    /// All of them, or with a limit only the first page.
    async fn list<T>(&self, collection: Collection, params: ListParams) -> Result<Vec<T>, ApiFailure>
    where
        T: DeserializeOwned + Send + 'static,
    {
        let action = collection.action("list");
        let list = self.call(&action, |client| async move {
            let mut items = Vec::new();
            list::for_each_as(&client, &collection, params, |item| items.push(item)).await?;
            Ok(items)
        });
        list.await
    }

    async fn ledgers(&self) -> Result<Vec<ConfigMap>, ApiFailure> {
        let namespace = self.options.namespace.clone();
        self.call("get configmaps", |client| async move { ledger::find(&client, namespace.as_deref()).await }).await
    }

    async fn configuration(&self) -> Result<Option<Configuration>, ApiFailure> {
        let (action, name) = (Phase::Mutating.collection().action("get"), self.options.configuration.clone());
        self.call(&action, |client| async move { Configuration::read(&client, Phase::Mutating, &name).await }).await
    }

    async fn patch_configuration(&self, patch: &Value) -> Result<Vec<u8>, ApiFailure> {
        self.write(Phase::Mutating.collection().patch(&self.options.configuration, patch)).await
    }

    fn wanted(&self, configuration: &Configuration, entries: &WebhookScope) -> PortResult<Vec<MutatingWebhook>> {
        let Author::Us { service, ca_bundle } = &self.options.author else {
            return Err(cannot_register(ErrorKind::Withheld, "the entries are not ours to write"));
        };
        if *entries == WebhookScope::default() {
            return Ok(Vec::new());
        }
        let ca_bundle = ca_bundle.borrow().clone();
        let ca_bundle = ca_bundle
            .ok_or_else(|| cannot_register(ErrorKind::Unavailable, "there is no certificate yet; the log says why"))?;
        let wanted = configuration.wanted(entries, service, &ca_bundle);
        wanted.map_err(|error| cannot_register(ErrorKind::Invalid, error.to_string()))
    }
}

#[async_trait(?Send)]
impl Rollouts for RolloutApi {
    async fn rollouts(&self) -> PortResult<Vec<NodeRollout>> {
        self.list(node_rollouts(), ListParams::default()).await.map_err(|failure| match failure.code {
            Some(404) => PortError::new(ErrorKind::NotFound, failure.error.action, "the CRD is not installed"),
            _ => failure.into(),
        })
    }

    async fn write_status(&self, rollout: &NodeRollout, status: &RolloutStatus) -> PortResult<()> {
        let patch = json!([
            {"op": "replace", "path": "/metadata/resourceVersion", "value": rollout.metadata.resource_version},
            {"op": "add", "path": "/status", "value": status},
        ]);
        self.write(node_rollouts().patch_status(rollout.name(), &patch)).await?;
        Ok(())
    }

    fn publish(&self, about: &NodeRollout, warning: bool, reason: &'static str, message: String) {
        let (name, uid) = (about.name(), &about.metadata.uid);
        let about = json!({"apiVersion": api::API_VERSION, "kind": api::KIND, "name": name, "uid": uid});
        self.events.publish(Notice { about, warning, reason, message });
    }

    async fn ledger(&self) -> PortResult<StoredLedger> {
        let (stored, namespace) = ledger::only(self.ledgers().await?)?;
        self.ledger_found_in.replace(namespace);
        Ok(stored)
    }

    async fn save_ledger(&self, ledger: &StoredLedger) -> PortResult<()> {
        let namespace = self.options.namespace.clone().or_else(|| self.ledger_found_in.borrow().clone());
        self.write(ledger::save(namespace.as_deref(), ledger)).await?;
        Ok(())
    }

    async fn gate(&self) -> PortResult<Option<Gate>> {
        let Some(configuration) = self.configuration().await? else { return Ok(None) };
        let mut gate = Gate::default();
        gate.resource_version = configuration.resource_version();
        gate.entries = configuration.entries();
        gate.outdated = self.wanted(&configuration, &gate.entries).is_ok_and(|wanted| wanted != configuration.stored());
        gate.fixed = matches!(self.options.author, Author::Chart);
        gate.let_go = configuration.annotation(RELEASED_ALL_ANNOTATION).is_some();
        Ok(Some(gate))
    }

    async fn set_gate(&self, seen: &Gate, entries: &WebhookScope) -> PortResult<()> {
        let webhooks = self.wanted(&self.configuration().await?.unwrap_or_default(), entries)?;
        let version = self.call("get version", |client| async move { discovery::version(&client).await });
        if !webhooks.is_empty() && version.await? < OLDEST_SERVER {
            return Err(cannot_register(ErrorKind::Invalid, format!("the gate needs Kubernetes {OLDEST_SERVER}")));
        }
        let patch = json!({"metadata": {"resourceVersion": seen.resource_version}, "webhooks": webhooks});
        self.patch_configuration(&patch).await?;
        Ok(())
    }

    async fn try_patch(&self, patch: &Patch) -> PortResult<Object> {
        let body = self.write(Collection::of(patch.resource).dry_run().apply(patch)).await?;
        Ok(codec::decode(patch.resource, &String::from_utf8_lossy(&body)))
    }

    async fn node(&self, name: &str) -> PortResult<Option<Node>> {
        let request = Collection::builtin::<v1::Node>(None).get(name);
        let action = request.action.clone();
        Ok(found(self.call(&action, |client| async move { client.read(&request).await?.json().await }).await)?)
    }

    async fn pods(&self, of: &PodsOf) -> PortResult<Vec<Pod>> {
        let (namespace, params) = match of {
            PodsOf::Node(node) => (None, ListParams::default().fields(&format!("spec.nodeName={node}"))),
            PodsOf::Workload { namespace, key, value } => {
                let sample = ListParams::default().labels(&format!("{key}={value}")).limit(PodsOf::SAMPLE);
                (Some(namespace.as_str()), sample)
            }
        };
        Ok(self.list(Collection::builtin::<v1::Pod>(namespace), params).await?)
    }

    async fn pdbs(&self, namespace: &str) -> PortResult<Vec<Pdb>> {
        Ok(self.list(Collection::builtin::<PodDisruptionBudget>(Some(namespace)), ListParams::default()).await?)
    }
}

fn node_rollouts() -> Collection {
    Collection::custom(api::API_VERSION, api::KIND, api::PLURAL)
}

fn cannot_register(kind: ErrorKind, message: impl Into<String>) -> PortError {
    PortError::new(kind, Phase::Mutating.collection().action("patch"), message)
}

async fn within_limit<T>(action: &str, call: impl Future<Output = Result<T, ApiFailure>>) -> Result<T, ApiFailure> {
    timeout(MAX_CALL, call).await.unwrap_or_else(|_| Err(ApiFailure::new(ErrorKind::Timeout, action, "")))
}
