//! What each replica needs in order to serve TLS: the Secret, and what the API server trusts.

use std::collections::BTreeMap;

use k8s_openapi::{ByteString, api::core::v1 as core};
use nodeward_core::ports::PortResult;
use serde_json::json;

use super::{Configuration, Phase, within_limit};
use crate::k8s::{
    Connection,
    client::{Client, found},
    request::Collection,
};
use nodeward_core::ports::fence::Fence;

/// Empty, with no version, if it does not exist.
#[derive(Default)]
pub struct Secret {
    resource_version: Option<String>,
    data: BTreeMap<String, ByteString>,
}

impl Secret {
    pub fn get(&self, key: &str) -> Option<&[u8]> {
        self.data.get(key).map(|value| value.0.as_slice())
    }
}

pub struct TlsStore {
    client: Client,
    secrets: Collection,
    secret: String,
    phase: Phase,
    configuration: String,
}

impl TlsStore {
    pub fn new(connection: &Connection, namespace: &str, secret: String, phase: Phase, configuration: String) -> Self {
        let secrets = Collection::builtin::<core::Secret>(Some(namespace));
        Self { client: connection.client.clone(), secrets, secret, phase, configuration }
    }

    pub async fn configuration(&self) -> PortResult<Option<Configuration>> {
        let action = self.phase.collection().action("get");
        Ok(within_limit(&action, Configuration::read(&self.client, self.phase, &self.configuration)).await?)
    }

    pub async fn secret(&self) -> PortResult<Secret> {
        let request = self.secrets.get(&self.secret);
        let read = within_limit(&request.action, async { self.client.read(&request).await?.json().await });
        let core::Secret { metadata, data, .. } = found(read.await)?.unwrap_or_default();
        Ok(Secret { resource_version: metadata.resource_version, data: data.unwrap_or_default() })
    }

    /// Sets one key, unless the Secret has changed since it was `seen`. That is why a standby may do it too.
    pub async fn save(&self, seen: &Secret, key: &str, value: Vec<u8>) -> PortResult<()> {
        let secret = json!({
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": {"name": self.secret, "resourceVersion": seen.resource_version},
            "data": {key: ByteString(value)},
        });
        let request = match seen.resource_version {
            Some(_) => self.secrets.patch(&self.secret, &secret),
            None => self.secrets.create(&secret),
        };
        within_limit(&request.action, self.client.write(&request, &Fence::open())).await?;
        Ok(())
    }
}
