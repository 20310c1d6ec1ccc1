//! The ledger, stored as one ConfigMap.

use k8s_openapi::api::core::v1::ConfigMap;
use kube::core::params::ListParams;
use nodeward_core::{
    api::StoredLedger,
    ports::{ErrorKind, PortResult},
};
use serde_json::json;

use super::within_limit;
use crate::k8s::{
    Connection,
    client::{Client, found},
    failure::ApiFailure,
    list,
    request::{Collection, Request},
};

const NAME: &str = "nodeward-rollouts";
const LABEL: &str = "nodeward.io/ledger";
const KEY: &str = "ledger.json";

/// For the webhooks, which run on another thread than the ports.
pub struct LedgerReader {
    client: Client,
    namespace: String,
}

impl LedgerReader {
    pub fn new(connection: &Connection, namespace: &str) -> Self {
        Self { client: connection.client.clone(), namespace: namespace.to_owned() }
    }

    pub async fn read(&self) -> PortResult<StoredLedger> {
        Ok(only(within_limit("get configmaps", find(&self.client, Some(&self.namespace))).await?)?.0)
    }
}

/// With no namespace, looks in all. RBAC can limit a list by name to that name.
pub async fn find(client: &Client, namespace: Option<&str>) -> Result<Vec<ConfigMap>, ApiFailure> {
    let maps = stored_in(namespace);
    if namespace.is_some() {
        let ledger = found(async { client.read(&maps.get(NAME)).await?.json().await }.await)?;
        return Ok(ledger.into_iter().collect());
    }
    let mut ledgers = Vec::new();
    let ours = ListParams::default().fields(&format!("metadata.name={NAME}")).labels(LABEL);
    list::for_each_as(client, &maps, ours, |map| ledgers.push(map)).await?;
    Ok(ledgers)
}

/// The ledger, and the namespace that it is in.
pub fn only(mut ledgers: Vec<ConfigMap>) -> Result<(StoredLedger, Option<String>), ApiFailure> {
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

pub fn save(namespace: Option<&str>, ledger: &StoredLedger) -> Request {
    let mut map = ledger.config_map.clone();
    (map["apiVersion"], map["kind"]) = (json!("v1"), json!("ConfigMap"));
    map["data"][KEY] = json!(ledger.text);
    let metadata = &mut map["metadata"];
    metadata["name"] = json!(NAME);
    metadata["resourceVersion"] = json!(ledger.resource_version);
    metadata["labels"][LABEL] = json!("rollouts");
    metadata["labels"]["app.kubernetes.io/managed-by"] = json!("nodeward");
    let maps = stored_in(namespace);
    if ledger.resource_version.is_some() { maps.replace(NAME, &map) } else { maps.create(&map) }
}

pub fn delete(ledger: &ConfigMap) -> Request {
    stored_in(ledger.metadata.namespace.as_deref()).delete(NAME, None)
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
