//! What the commands that follow or steer a rollout share.

use std::time::Duration;

use anyhow::anyhow;
use nodeward_core::{
    api::{Ledger, NodeRollout, StoredLedger},
    ports::{ClusterExt as _, ErrorKind, PortError},
};

use crate::{
    commands::{cluster_args::ClusterArgs, reporting::with_progress},
    k8s::{Connection, Kubernetes, Options},
    render::Format,
};

/// The time between two reads of `status --watch` and `wait`.
pub const POLL: Duration = Duration::from_secs(2);

#[derive(Debug, clap::Args)]
pub struct OutputArgs {
    /// How to write the answer
    #[arg(short = 'o', long = "output", value_name = "FORMAT", default_value = "table")]
    pub format: Format,
}

pub fn connected<T>(
    cluster: &ClusterArgs,
    work: impl AsyncFnOnce(&Kubernetes) -> anyhow::Result<T>,
) -> anyhow::Result<T> {
    with_progress(async |_| {
        work(&Kubernetes::new(&Connection::open(&cluster.target()).await?, Options::read_write())).await
    })
}

pub async fn rollouts(api: &Kubernetes) -> anyhow::Result<Vec<NodeRollout>> {
    api.rollouts().await.map_err(|error| match error.kind {
        ErrorKind::NotFound => anyhow!(
            "the cluster has no NodeRollout CRD: set the chart's rollout.enabled, or apply `nodeward rollout manifests`"
        ),
        _ => error.into(),
    })
}

pub async fn ledger(api: &Kubernetes) -> anyhow::Result<(Ledger, StoredLedger)> {
    let stored = api.ledger().await?;
    Ok((Ledger::read(&stored).map_err(|why| anyhow!("the ledger cannot be read: {why}"))?, stored))
}

/// Whether the error may be transient.
pub fn may_pass(error: &anyhow::Error) -> bool {
    let kind = error.downcast_ref::<PortError>().map(|error| error.kind);
    matches!(kind, Some(ErrorKind::Unavailable | ErrorKind::Timeout | ErrorKind::Throttled))
}
