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
    pub fn exists(&self) -> bool {
        self.resource_version.is_some()
    }

    pub fn get(&self, key: &str) -> Option<&[u8]> {
        self.data.get(key).map(|value| value.0.as_slice())
    }
}

impl RolloutObjects {
    pub async fn secret(&self) -> PortResult<Secret> {
        let core::Secret { metadata, data, .. } = self.secret.read().await?.pop().unwrap_or_default();
        Ok(Secret { resource_version: metadata.resource_version, data: data.unwrap_or_default() })
    }

    /// Creates the Secret with no data. One that another replica has just created and filled keeps what it has.
    pub async fn create_secret(&self) -> PortResult<()> {
        let empty = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": self.secret_name}});
        self.secret.write(self.secret.collection().server_side_apply(&self.secret_name, &empty)).await?;
        Ok(())
    }

    /// Sets one key, unless the Secret has changed since it was `seen`.
    pub async fn save_secret(&self, seen: &Secret, key: &str, value: Vec<u8>) -> PortResult<()> {
        let patch = json!({"metadata": {"resourceVersion": seen.resource_version}, "data": {key: ByteString(value)}});
        self.secret.write(self.secret.collection().patch(&self.secret_name, &patch)).await?;
        Ok(())
    }
}
