//! The Secret that holds the webhooks' certificates.

use std::collections::BTreeMap;

use k8s_openapi::{ByteString, api::core::v1 as core};
use nodeward_core::ports::PortResult;
use serde_json::json;

use super::RolloutObjects;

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

impl RolloutObjects {
    pub async fn secret(&self) -> PortResult<Secret> {
        let core::Secret { metadata, data, .. } = self.secret.read().await?.pop().unwrap_or_default();
        Ok(Secret { resource_version: metadata.resource_version, data: data.unwrap_or_default() })
    }

    /// Sets one key, unless the Secret has changed since it was `seen`.
    pub async fn save_secret(&self, seen: &Secret, key: &str, value: Vec<u8>) -> PortResult<()> {
        let secret = json!({
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": {"name": self.secret_name, "resourceVersion": seen.resource_version},
            "data": {key: ByteString(value)},
        });
        let request = match seen.resource_version {
            Some(_) => self.secret.collection().patch(&self.secret_name, &secret),
            None => self.secret.collection().create(&secret),
        };
        self.secret.write(request).await?;
        Ok(())
    }
}
