//! The history of each class and pool, stored as ControllerRevisions.

use k8s_openapi::api::apps::v1::ControllerRevision;
use kube::core::params::ListParams;
use nodeward_core::model::Revision;
use serde::Deserialize;
use serde_json::json;

use super::{
    client::Client,
    failure::ApiFailure,
    list,
    request::{Collection, Request},
};

/// Lets a command find history without knowing the controller's namespace.
const LABEL: &str = "nodeward.io/history";

#[derive(Deserialize)]
struct Stored {
    data: Revision,
}

/// With no namespace, reads them all.
pub async fn read(client: &Client, namespace: Option<&str>) -> Result<Vec<Revision>, ApiFailure> {
    let mut revisions = Vec::new();
    list::for_each(client, &stored_in(namespace), ListParams::default().labels(LABEL), |json| {
        let stored = serde_json::from_str::<Stored>(json).ok();
        revisions.extend(stored.map(|stored| stored.data).filter(Revision::is_readable));
    })
    .await?;
    Ok(revisions)
}

pub fn save(namespace: Option<&str>, revision: &Revision) -> Request {
    stored_in(namespace).create(&json!({
        "apiVersion": "apps/v1",
        "kind": "ControllerRevision",
        "metadata": {
            "name": revision.name(),
            "labels": {LABEL: revision.subject(), "app.kubernetes.io/managed-by": "nodeward"},
        },
        "revision": revision.generation,
        "data": revision,
    }))
}

pub fn delete(namespace: Option<&str>, revision: &Revision) -> Request {
    stored_in(namespace).delete(&revision.name(), None)
}

fn stored_in(namespace: Option<&str>) -> Collection {
    Collection::builtin::<ControllerRevision>(namespace)
}
