//! The history of each class and pool, stored as ControllerRevisions.

use k8s_openapi::api::apps::v1::ControllerRevision;
use kube::core::params::ListParams;
use nodeward_core::model::Revision;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::json;

use super::{
    api::Api,
    failure::ApiFailure,
    request::{Collection, HttpRequest},
};

/// Lets a command find history without knowing the controller's namespace.
const LABEL: &str = "nodeward.io/history";

/// With no namespace, reads them all.
pub async fn read(api: &Api, namespace: Option<&str>) -> Result<Vec<Revision>, ApiFailure> {
    api.list_as(stored_in(namespace), ListParams::default().labels(LABEL), |json| {
        data(json).filter(Revision::is_readable)
    })
    .await
}

pub fn save(namespace: Option<&str>, revision: &Revision) -> HttpRequest {
    create(namespace, &revision.name(), (LABEL, revision.subject()), revision.generation, revision)
}

pub fn create(
    namespace: Option<&str>,
    name: &str,
    (label, value): (&str, &str),
    number: impl Serialize,
    data: &impl Serialize,
) -> HttpRequest {
    stored_in(namespace).create(&json!({
        "apiVersion": "apps/v1",
        "kind": "ControllerRevision",
        "metadata": {"name": name, "labels": {label: value, "app.kubernetes.io/managed-by": "nodeward"}},
        "revision": number,
        "data": data,
    }))
}

pub fn delete(namespace: Option<&str>, name: &str) -> HttpRequest {
    stored_in(namespace).delete(name, None)
}

pub fn stored_in(namespace: Option<&str>) -> Collection {
    Collection::builtin::<ControllerRevision>(namespace)
}

/// The `data` of a ControllerRevision, if it is a `T`.
pub fn data<T: DeserializeOwned>(json: &str) -> Option<T> {
    #[derive(Deserialize)]
    struct Stored<T> {
        data: T,
    }
    serde_json::from_str::<Stored<T>>(json).ok().map(|stored| stored.data)
}
