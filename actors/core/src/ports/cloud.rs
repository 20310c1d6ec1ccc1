//! The port through which AWS is read and changed.

use std::time::Duration;

use async_trait::async_trait;
use tokio::time::timeout;

use super::{ErrorKind, PortError, PortResult};
use crate::{
    model::{Change, Inventory, Query},
    settings::Job,
};

pub const CALL_TIMEOUT: Duration = Duration::from_secs(30);
/// For a read whose pages grow with the fleet.
pub const FLEET_TIMEOUT: Duration = Duration::from_mins(4);

/// Every call ends by itself. The implementation sets the time limits, because only it knows how long a request
/// waited in a queue and whether pages are still arriving.
#[async_trait(?Send)]
pub trait Cloud {
    /// A live read, which fills the one table that the query is about.
    async fn read(&self, context: CallContext<'_>, query: &Query) -> PortResult<Inventory>;

    /// Asks [`CallContext::may_write`] just before the request is sent, and ends within [`CALL_TIMEOUT`] of sending it.
    /// An error does not prove that the change did not happen.
    async fn write(&self, context: CallContext<'_>, change: &Change) -> PortResult<()>;
}

/// What the layers between a caller and AWS need to know about a call. Each layer passes it on.
#[derive(Clone, Copy)]
pub struct CallContext<'a> {
    /// The job in whose queue the call waits. `None` for a command.
    pub job: Option<Job>,
    /// Called whenever a request is sent or ends.
    pub on_progress: &'a dyn Fn(),
    /// Called after any wait in a queue, since the reason for a write can expire meanwhile.
    pub may_write: &'a dyn Fn() -> PortResult<()>,
    /// The queries that were merged into this read. Empty if the query is as its caller asked it.
    pub merged_from: &'a [Query],
}

impl Default for CallContext<'_> {
    fn default() -> Self {
        Self { job: None, on_progress: &|| (), may_write: &|| Ok(()), merged_from: &[] }
    }
}

pub async fn within<T>(limit: Duration, action: &str, call: impl Future<Output = PortResult<T>>) -> PortResult<T> {
    timeout(limit, call).await.unwrap_or_else(|_| Err(PortError::new(ErrorKind::Timeout, action, "")))
}
