//! Keeps this replica's copy of the image holds in step with the ledger.

use std::{sync::Arc, time::Duration};

use nodeward_actors::runtime::held_images::LedgerRead;
use nodeward_core::api::Ledger;
use tokio::sync::watch;

use super::{
    Status,
    supervise::{Reconciler, next_change},
};
use crate::k8s::rollouts::RolloutObjects;

#[derive(Clone)]
pub struct ImageHoldSync {
    pub objects: Arc<RolloutObjects>,
    pub changes: watch::Receiver<()>,
    pub status: Status,
    pub interval: Duration,
}

impl Reconciler for ImageHoldSync {
    const NAME: &'static str = "image-holds";
    const ON_FAILURE: &'static str = "cannot read which images are held";

    async fn reconcile(&mut self) -> anyhow::Result<()> {
        let fetched = self.objects.ledger().await;
        let parsed = Ledger::read(&fetched.inspect_err(|_| self.status.update_holds(LedgerRead::NotFetched))?);
        let problem = parsed.as_ref().err().cloned();
        self.status.update_holds(parsed.into());
        problem.map_or(Ok(()), |problem| Err(anyhow::Error::msg(problem)))
    }

    async fn wait(&mut self) {
        next_change(&mut self.changes, self.interval).await;
    }
}
