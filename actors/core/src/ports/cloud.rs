//! AWS.

use std::time::Duration;

use async_trait::async_trait;
use tokio::time::timeout;

use super::{ErrorKind, PortError, PortResult};
use crate::{
    model::{Change, Identity, Inventory, Query},
    settings::Job,
};

pub const CALL_TIMEOUT: Duration = Duration::from_secs(30);
/// For a read whose pages grow with the fleet.
pub const FLEET_TIMEOUT: Duration = Duration::from_mins(4);

#[async_trait(?Send)]
pub trait Cloud {
    /// A live read, which fills the one table that the query is about.
    async fn read(&self, query: &Query) -> PortResult<Inventory>;

    /// An error does not prove that the change did not happen.
    async fn write(&self, change: &Change) -> PortResult<()>;

    /// A read that is sure to end. A port that queues or pages replaces this, and times each request instead.
    async fn read_for(&self, _: CallContext<'_>, query: &Query) -> PortResult<Inventory> {
        let limit = if matches!(query, Query::ClusterInstances(_)) { FLEET_TIMEOUT } else { CALL_TIMEOUT };
        within(limit, query.action(), self.read(query)).await
    }

    /// Reads `merged` on behalf of its `parts`, for a port that must know what was really asked.
    async fn read_merged(&self, context: CallContext<'_>, merged: &Query, _parts: &[Query]) -> PortResult<Inventory> {
        self.read_for(context, merged).await
    }

    /// A write that ends within [`CALL_TIMEOUT`] of leaving, and does not leave if the errand objects by then.
    async fn write_for(&self, context: CallContext<'_>, change: &Change) -> PortResult<()> {
        (context.may_write)()?;
        within(CALL_TIMEOUT, change.action(), self.write(change)).await
    }

    /// Whether IAM has it. Like [`Cloud::read_for`], it is sure to end.
    async fn exists(&self, _: CallContext<'_>, identity: &Identity) -> PortResult<bool> {
        Err(PortError::new(ErrorKind::Unavailable, identity.action(), "this source of facts cannot ask"))
    }
}

/// Whom a call is made for.
#[derive(Clone, Copy)]
pub struct CallContext<'a> {
    /// `None` for a command.
    pub job: Option<Job>,
    /// Told of each request that leaves or ends.
    pub on_progress: &'a dyn Fn(),
    /// Asked after any wait in a queue, since the reason for a write can pass.
    pub may_write: &'a dyn Fn() -> PortResult<()>,
}

impl<'a> CallContext<'a> {
    pub fn new(job: Option<Job>, on_progress: &'a dyn Fn()) -> Self {
        Self { job, on_progress, may_write: &|| Ok(()) }
    }
}

impl Default for CallContext<'_> {
    fn default() -> Self {
        Self::new(None, &|| ())
    }
}

pub async fn within<T>(limit: Duration, action: &str, call: impl Future<Output = PortResult<T>>) -> PortResult<T> {
    timeout(limit, call).await.unwrap_or_else(|_| Err(PortError::new(ErrorKind::Timeout, action, "")))
}
