//! Reads a review within bounds of size, time and number.

use std::{sync::Arc, time::Duration};

use axum::body::{Body, Bytes, to_bytes};
use http::StatusCode;
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore},
    time::timeout,
};

/// A review has the object twice, and etcd stores at most 1.5 MiB of it.
pub const LARGEST_BODY: usize = 4 << 20;
/// The API server has given up by then.
const MAX_READ: Duration = Duration::from_secs(5);

/// The body, and one of the `turns` that bound how many are in memory.
pub async fn read(
    body: Body,
    turns: Arc<Semaphore>,
) -> Result<(Bytes, Option<OwnedSemaphorePermit>), (StatusCode, &'static str)> {
    let read = timeout(MAX_READ, async {
        let turn = turns.acquire_owned().await.ok();
        to_bytes(body, LARGEST_BODY).await.map(|body| (body, turn))
    });
    let read = read.await.map_err(|_| (StatusCode::REQUEST_TIMEOUT, "the body did not arrive in time"))?;
    read.map_err(|_| (StatusCode::PAYLOAD_TOO_LARGE, "the body is over 4 MiB, or cut short"))
}
