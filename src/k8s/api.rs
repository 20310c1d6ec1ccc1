//! Gets, lists and writes on the connection's thread. A call stops there if its caller gives up.

use std::sync::Arc;

use kube::core::params::ListParams;
use nodeward_core::ports::fence::Fence;
use serde::de::DeserializeOwned;

use super::{
    client::Client,
    failure::ApiFailure,
    list,
    request::{Collection, HttpRequest},
};
use crate::worker::IoThread;

#[derive(Clone)]
pub struct Api {
    pub client: Client,
    pub worker: Arc<IoThread>,
    pub fence: Fence,
}

impl Api {
    pub async fn run<T, F>(&self, work: impl FnOnce(Client) -> F) -> Result<T, ApiFailure>
    where
        T: Send + 'static,
        F: Future<Output = Result<T, ApiFailure>> + Send + 'static,
    {
        self.worker.spawn(work(self.client.clone())).await
    }

    pub async fn get<T: DeserializeOwned + Send + 'static>(&self, request: HttpRequest) -> Result<T, ApiFailure> {
        self.run(|client| async move { client.read(&request).await?.json().await }).await
    }

    /// Fails unless every object is a `T`. With a limit in `params`, reads only the first page.
    pub async fn list<T: DeserializeOwned + Send + 'static>(
        &self,
        collection: Collection,
        params: ListParams,
    ) -> Result<Vec<T>, ApiFailure> {
        let malformed = ApiFailure::malformed(&collection.action("list"));
        let items = self.list_as(collection, params, |json| Some(serde_json::from_str(json).ok())).await?;
        items.into_iter().collect::<Option<_>>().ok_or(malformed)
    }

    /// Keeps only what `keep` makes of each object's JSON, so that a long list is never in memory.
    pub async fn list_as<T: Send + 'static>(
        &self,
        collection: Collection,
        params: ListParams,
        keep: impl Fn(&str) -> Option<T> + Send + Sync + 'static,
    ) -> Result<Vec<T>, ApiFailure> {
        self.run(|client| async move {
            let mut items = Vec::new();
            list::for_each(&client, &collection, params, |json| items.extend(keep(json))).await?;
            Ok(items)
        })
        .await
    }

    /// Sends the request once, and only while the fence is open. Returns the answer's body.
    pub async fn write(&self, request: HttpRequest) -> Result<Vec<u8>, ApiFailure> {
        let fence = self.fence.clone();
        self.run(|client| async move { client.write(&request, &fence).await }).await
    }
}
