//! Keeps this replica's copy of the image holds in step with the ledger.

use std::{sync::Arc, time::Duration};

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
        let ledger = async { Ledger::read(&self.objects.ledger().await?).map_err(anyhow::Error::msg) }.await;
        self.status.update_holds(ledger.as_ref().ok().map(|ledger| ledger.classes.clone()));
        ledger.map(drop)
    }

    async fn wait(&mut self) {
        next_change(&mut self.changes, self.interval).await;
    }
}
