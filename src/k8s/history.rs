//! The history of nodes, whose pages are ControllerRevisions, and the evidence that is read for it.

use kube::core::params::ListParams;
use nodeward_core::{
    model::{
        Kind, Meta, Uid,
        history::{Authors, Page, PageMeta, Warning},
    },
    ports::{PortResult, Records},
};
use serde::Deserialize;

use super::{
    Connection,
    api::Api,
    election, events,
    failure::ApiFailure,
    list,
    request::{Collection, HttpRequest},
    revisions::{create, data, stored_in},
};

/// It differs from the label of past specs, whose readers would otherwise fetch every page.
const LABEL: &str = "nodeward.io/chronicle";

pub(super) async fn page_metas(api: &Api, namespace: Option<&str>) -> Result<Vec<PageMeta>, ApiFailure> {
    let page_meta = |json: &str| Some(PageMeta { bytes: json.len(), ..data(json)? });
    api.list_as(stored_in(namespace), ListParams::default().labels(LABEL), page_meta).await
}

pub(super) fn save(namespace: Option<&str>, page: &Page) -> HttpRequest {
    create(namespace, &page.page_meta().name(), (LABEL, "page"), page.edition, page)
}

pub(super) async fn warnings(api: &Api) -> Result<Vec<Warning>, ApiFailure> {
    let on_claims = format!("involvedObject.kind={},type=Warning", Kind::NodeClaim);
    api.list_as(events::collection(), ListParams::default().fields(&on_claims), warning).await
}

pub(super) async fn authors(api: &Api, object: &Meta) -> Result<Authors, ApiFailure> {
    #[derive(Deserialize)]
    struct Object {
        metadata: Authors,
    }
    Ok(api.get::<Object>(Collection::of(object.resource()).get(object.name())).await?.metadata)
}

/// For a command. With no namespace, looks in them all.
pub async fn read(connection: &Connection, namespace: Option<&str>) -> PortResult<Records> {
    // The Lease first: a page that is written in between covers the quiet time that it replaces.
    let mut records = Records::new(election::quiet_times(&connection.client, namespace).await.map_err(Into::into));
    let pages = stored_in(namespace);
    list::for_each(&connection.client, &pages, ListParams::default().labels(LABEL), |json| records.add(data(json)))
        .await?;
    Ok(records)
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
