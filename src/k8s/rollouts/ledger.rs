//! The ledger, stored as one ConfigMap.

use k8s_openapi::api::core::v1::ConfigMap;
use nodeward_core::{
    api::StoredLedger,
    ports::{ErrorKind, PortResult},
};
use serde_json::json;
use tokio::sync::watch;

use super::RolloutObjects;
use crate::k8s::{
    client::found,
    failure::ApiFailure,
    request::{Collection, HttpRequest, named},
    watch::Cache,
};

pub const NAME: &str = "nodeward-rollouts";
const LABEL: &str = "nodeward.io/ledger";
const KEY: &str = "ledger.json";

impl RolloutObjects {
    pub async fn ledger(&self) -> PortResult<StoredLedger> {
        let (stored, namespace) = only(self.ledgers().await?)?;
        *self.ledger_namespace.lock() = namespace;
        Ok(stored)
    }

    pub fn ledger_changes(&self) -> Option<watch::Receiver<()>> {
        self.ledger.as_ref().map(Cache::changes)
    }

    pub async fn save_ledger(&self, ledger: &StoredLedger) -> PortResult<()> {
        if let Some(cache) = &self.ledger {
            cache.write(save(cache.collection(), ledger)).await?;
        } else {
            let maps = stored_in(self.ledger_namespace.lock().as_deref());
            self.api.write(save(&maps, ledger)).await?;
        }
        Ok(())
    }

    pub async fn delete_ledger(&self) -> PortResult<()> {
        for map in self.ledgers().await? {
            found(self.api.write(stored_in(map.metadata.namespace.as_deref()).delete(NAME, None)).await)?;
        }
        Ok(())
    }

    async fn ledgers(&self) -> Result<Vec<ConfigMap>, ApiFailure> {
        match &self.ledger {
            Some(cache) => cache.read().await,
            None => self.api.list(stored_in(None), named(NAME).labels(LABEL)).await,
        }
    }
}

/// The ledger, and the namespace that it is in.
fn only(mut ledgers: Vec<ConfigMap>) -> Result<(StoredLedger, Option<String>), ApiFailure> {
    if ledgers.len() > 1 {
        let namespaces: Vec<_> = ledgers.into_iter().filter_map(|map| map.metadata.namespace).collect();
        let problem = format!("{NAME} is in {}; delete those that no controller uses", namespaces.join(" and "));
        return Err(ApiFailure::new(ErrorKind::Conflict, &stored_in(None).action("list"), problem));
    }
    let Some(mut map) = ledgers.pop() else { return Ok((StoredLedger::default(), None)) };
    // One that has lost its key is unreadable, not new.
    let text = Some(map.data.as_mut().and_then(|data| data.remove(KEY)).unwrap_or_default());
    let stored = StoredLedger { resource_version: map.metadata.resource_version.take(), text, config_map: json!(map) };
    Ok((stored, map.metadata.namespace))
}

fn save(maps: &Collection, ledger: &StoredLedger) -> HttpRequest {
    let mut map = ledger.config_map.clone();
    (map["apiVersion"], map["kind"]) = (json!("v1"), json!("ConfigMap"));
    map["data"][KEY] = json!(ledger.text);
    let metadata = &mut map["metadata"];
    metadata["name"] = json!(NAME);
    metadata["resourceVersion"] = json!(ledger.resource_version);
    metadata["labels"][LABEL] = json!("rollouts");
    metadata["labels"]["app.kubernetes.io/managed-by"] = json!("nodeward");
    if ledger.resource_version.is_some() { maps.replace(NAME, &map) } else { maps.create(&map) }
}

fn stored_in(namespace: Option<&str>) -> Collection {
    Collection::builtin::<ConfigMap>(namespace)
}

#[cfg(test)]
mod tests {
    use nodeward_core::api::Ledger;

    use super::*;

    fn keyless(namespace: &str) -> ConfigMap {
        serde_json::from_value(json!({"metadata": {"namespace": namespace, "resourceVersion": "1"}})).unwrap()
    }

    #[test]
    fn only_a_missing_ledger_is_an_empty_one() {
        assert!(Ledger::read(&only(vec![]).unwrap().0).is_ok());
        assert!(Ledger::read(&only(vec![keyless("a")]).unwrap().0).is_err());
        assert!(only(vec![keyless("a"), keyless("b")]).unwrap_err().to_string().contains("in a and b"));
    }
}
