//! The annotation in which the Lease carries the time since the last history page in which nothing happened.

use k8s_openapi::api::coordination::v1::Lease;
use nodeward_core::model::history::Span;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::LEASE_NAME;
use crate::k8s::{
    client::Client,
    failure::ApiFailure,
    list,
    request::{Collection, named},
};

const ANNOTATION: &str = "nodeward.io/quiet";
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Quiet {
    version: u32,
    #[serde(flatten)]
    span: Span,
}

pub(super) fn read(lease: &Lease) -> Option<Span> {
    let quiet: Quiet = serde_json::from_str(lease.metadata.annotations.as_ref()?.get(ANNOTATION)?).ok()?;
    (quiet.version == VERSION).then_some(quiet.span)
}

pub(super) fn write(lease: &mut Lease, span: Span) {
    let text = json!(Quiet { version: VERSION, span }).to_string();
    lease.metadata.annotations.get_or_insert_default().insert(ANNOTATION.to_owned(), text);
}

/// With no namespace, those of every install.
pub async fn quiet_times(client: &Client, namespace: Option<&str>) -> Result<Vec<Span>, ApiFailure> {
    let mut spans = Vec::new();
    list::for_each_as(client, &Collection::builtin::<Lease>(namespace), named(LEASE_NAME), |lease| {
        spans.extend(read(&lease));
    })
    .await?;
    Ok(spans)
}
