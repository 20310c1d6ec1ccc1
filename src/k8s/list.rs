//! Reads a collection, object by object.

use kube::core::params::{ListParams, VersionMatch};
use serde::{Deserialize, de::DeserializeOwned};

use super::{
    client::Client,
    failure::ApiFailure,
    request::{Collection, HttpRequest},
    split::Splitter,
};

const PAGE_SIZE: u32 = 500;

#[derive(Deserialize)]
struct Envelope {
    metadata: ListMeta,
    /// Required, so that no other document passes for an empty list. Its objects have been taken out.
    #[serde(rename = "items", deserialize_with = "Option::deserialize")]
    _items: Option<[(); 0]>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ListMeta {
    resource_version: String,
    r#continue: String,
}

/// A live read. Calls `each` with every object's JSON, and returns the list's `resourceVersion`.
/// With a limit of the caller's, only one page is read. After an error, what `each` has seen is only a part.
pub async fn for_each(
    client: &Client,
    collection: &Collection,
    selectors: ListParams,
    mut each: impl FnMut(&str),
) -> Result<String, ApiFailure> {
    let (is_sample, limit) = (selectors.limit.is_some(), selectors.limit.unwrap_or(PAGE_SIZE));
    let mut params = selectors.limit(limit);
    loop {
        let metadata = page(client, &collection.list(&params), &mut each).await?;
        if is_sample || metadata.r#continue.is_empty() {
            return Ok(metadata.resource_version);
        }
        params.continue_token = Some(metadata.r#continue);
    }
}

/// As [`for_each`], but fails unless every object is a `T`.
pub async fn for_each_as<T: DeserializeOwned>(
    client: &Client,
    collection: &Collection,
    selectors: ListParams,
    mut each: impl FnMut(T),
) -> Result<(), ApiFailure> {
    let mut all_decoded = true;
    let decode = |json: &str| all_decoded &= serde_json::from_str(json).map(&mut each).is_ok();
    for_each(client, collection, selectors, decode).await?;
    if all_decoded { Ok(()) } else { Err(ApiFailure::malformed(&collection.action("list"))) }
}

/// As [`for_each`], but from the server's cache, which is several times faster and may lag.
pub async fn for_each_cached(
    client: &Client,
    collection: &Collection,
    not_older_than: &str,
    mut each: impl FnMut(&str),
) -> Result<String, ApiFailure> {
    // Asking for pages would send most servers to etcd.
    let params = ListParams::default().matching(VersionMatch::NotOlderThan).at(not_older_than);
    Ok(page(client, &collection.list(&params), &mut each).await?.resource_version)
}

async fn page(client: &Client, request: &HttpRequest, each: &mut impl FnMut(&str)) -> Result<ListMeta, ApiFailure> {
    let mut response = client.read(request).await?;
    let mut splitter = Splitter::default();
    while let Some(chunk) = response.chunk().await? {
        splitter.feed(chunk.as_ref(), each);
        // Writes and the other watches share this thread.
        tokio::task::yield_now().await;
    }
    let envelope = serde_json::from_slice::<Envelope>(splitter.envelope());
    Ok(envelope.map_err(|_| ApiFailure::malformed(&request.action))?.metadata)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::k8s::{client::tests::scripted, discovery::tests::CLAIMS};

    async fn read(client: &Client, each: impl FnMut(&str)) -> Result<String, ApiFailure> {
        for_each(client, &Collection::of(CLAIMS), ListParams::default(), each).await
    }

    #[tokio::test]
    async fn every_page_is_read() {
        let (client, _) = scripted(|line, _| match line.split_once('&').unwrap().1 {
            "limit=500" => r#"{"items":[{"a":1}],"metadata":{"continue":"next"}}"#,
            "limit=500&continue=next" => r#"{"metadata":{"resourceVersion":"7"},"items":[{"b":2}]}"#,
            _ => "",
        });
        let mut seen = Vec::new();
        let version = read(&client, |json| seen.push(json.to_owned()));
        assert_eq!(version.await.unwrap(), "7");
        assert_eq!(seen, [r#"{"a":1}"#, r#"{"b":2}"#]);
    }

    #[tokio::test]
    async fn a_sample_is_one_page() {
        let (client, received) = scripted(|_, _| r#"{"items":[{}],"metadata":{"continue":"next"}}"#);
        for_each(&client, &Collection::of(CLAIMS), ListParams::default().limit(1), |_| {}).await.unwrap();
        assert_eq!(*received.lock().unwrap(), ["GET /apis/karpenter.sh/v1/nodeclaims?&limit=1"]);
    }

    #[tokio::test]
    async fn only_a_whole_list_is_a_list() {
        for body in
            ["", "<html>", r#"{"metadata":{}}"#, r#"{"metadata":{},"items":[{"a":1}"#, r#"{"metadata":{},"items":[1]}"#]
        {
            let (client, _) = scripted(move |_, _| body);
            assert!(read(&client, |_| {}).await.is_err(), "{body}");
        }
    }
}
