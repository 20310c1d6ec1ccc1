//! The [`HistoryStore`] port on a real API server. Each page is a `ControllerRevision`.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use k8s_openapi::api::{apps::v1::ControllerRevision, core::v1::Event};
use kube::core::params::ListParams;
use nodeward_core::{
    model::{
        Kind, Meta, Uid,
        history::{Authors, Page, PageMeta, Warning},
    },
    ports::{HistoryStore, PortResult, Records},
};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::json;

use super::{
    Connection, WatchHealth,
    client::Client,
    election,
    failure::ApiFailure,
    list,
    request::{Collection, Request},
};
use crate::worker::IoThread;
use nodeward_core::ports::fence::Fence;

/// Not that of the past specs, whose readers would otherwise fetch every page.
const LABEL: &str = "nodeward.io/chronicle";

pub struct HistoryApi {
    namespace: String,
    fence: Fence,
    health: WatchHealth,
    client: Client,
    worker: Arc<IoThread>,
}

impl HistoryApi {
    pub fn new(connection: &Connection, namespace: String, fence: Fence, health: WatchHealth) -> Self {
        Self { namespace, fence, health, client: connection.client.clone(), worker: connection.worker.clone() }
    }

    fn pages(&self) -> Collection {
        Collection::builtin::<ControllerRevision>(Some(&self.namespace))
    }

    async fn write(&self, request: Request) -> PortResult<()> {
        let (client, fence) = (self.client.clone(), self.fence.clone());
        self.worker.spawn(async move { client.write(&request, &fence).await.map(drop) }).await?;
        Ok(())
    }

    /// Keeps only what `slim` makes of each object, so a long list is never in memory.
    async fn list<T: Send + 'static>(
        &self,
        collection: Collection,
        params: ListParams,
        slim: fn(&str) -> Option<T>,
    ) -> PortResult<Vec<T>> {
        let client = self.client.clone();
        let list = self.worker.spawn(async move {
            let mut items = Vec::new();
            list::for_each(&client, &collection, params, |json| items.extend(slim(json))).await?;
            Ok::<_, ApiFailure>(items)
        });
        Ok(list.await?)
    }
}

#[async_trait(?Send)]
impl HistoryStore for HistoryApi {
    async fn page_metas(&self) -> PortResult<Vec<PageMeta>> {
        let page_meta = |json: &str| {
            let mut page_meta: PageMeta = data(json)?;
            page_meta.bytes = json.len();
            Some(page_meta)
        };
        self.list(self.pages(), ListParams::default().labels(LABEL), page_meta).await
    }

    async fn save_page(&self, page: &Page) -> PortResult<()> {
        self.write(self.pages().create(&json!({
            "apiVersion": "apps/v1",
            "kind": "ControllerRevision",
            "metadata": {
                "name": page.page_meta().name(),
                "labels": {LABEL: "page", "app.kubernetes.io/managed-by": "nodeward"},
            },
            "revision": page.edition,
            "data": page,
        })))
        .await
    }

    async fn delete_page(&self, page_meta: &PageMeta) -> PortResult<()> {
        self.write(self.pages().delete(&page_meta.name(), None)).await
    }

    async fn warnings(&self) -> PortResult<Vec<Warning>> {
        let on_claims = format!("involvedObject.kind={},type=Warning", Kind::NodeClaim);
        // The Events of cluster-scoped objects are in this namespace.
        self.list(Collection::builtin::<Event>(Some("default")), ListParams::default().fields(&on_claims), warning)
            .await
    }

    async fn authors(&self, object: &Meta) -> PortResult<Authors> {
        #[derive(Deserialize)]
        struct Object {
            metadata: Authors,
        }
        let (client, request) = (self.client.clone(), Collection::of(object.resource()).get(object.name()));
        let object = self.worker.spawn(async move { client.read(&request).await?.json::<Object>().await });
        Ok(object.await?.metadata)
    }

    fn silence(&self) -> Duration {
        self.health.silences().0.into_values().max().unwrap_or_default()
    }
}

/// For a command. With no namespace, looks in them all.
pub async fn read(connection: &Connection, namespace: Option<&str>) -> PortResult<Records> {
    // The Lease first: a page that is written in between covers the quiet time that it replaces.
    let mut records = Records::new(election::quiet_times(&connection.client, namespace).await.map_err(Into::into));
    let pages = Collection::builtin::<ControllerRevision>(namespace);
    list::for_each(&connection.client, &pages, ListParams::default().labels(LABEL), |json| records.add(data(json)))
        .await?;
    Ok(records)
}

fn data<T: DeserializeOwned>(json: &str) -> Option<T> {
    #[derive(Deserialize)]
    struct Stored<T> {
        data: T,
    }
    serde_json::from_str::<Stored<T>>(json).ok().map(|stored| stored.data)
}

fn warning(json: &str) -> Option<Warning> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Wire {
        involved_object: About,
        reason: String,
    }
    #[derive(Deserialize)]
    struct About {
        uid: Uid,
    }
    serde_json::from_str::<Wire>(json).ok().map(|event| Warning::new(event.involved_object.uid, event.reason))
}
