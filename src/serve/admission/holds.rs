//! Keeps this replica's image holds and redirects in step with the ledger.

use std::time::Duration;

use nodeward_actors::runtime::held_images::LedgerRead;
use nodeward_core::{api::Ledger, rollout::launches::holds_in};
use tokio::sync::watch;

use super::{
    Status,
    supervise::{Reconciler, next_change},
};
use crate::k8s::Kubernetes;

#[derive(Clone)]
pub struct LedgerSync {
    pub kubernetes: Kubernetes,
    pub changes: watch::Receiver<()>,
    pub status: Status,
    pub interval: Duration,
}

impl Reconciler for LedgerSync {
    const NAME: &'static str = "image-holds";
    const ON_FAILURE: &'static str = "cannot read which images are held, and which launches are redirected";

    async fn reconcile(&mut self) -> anyhow::Result<()> {
        let fetched = self.kubernetes.rollout_objects.ledger().await;
        let parsed = Ledger::read(&fetched.inspect_err(|_| self.status.update_holds(LedgerRead::NotFetched))?);
        let ledger = parsed.inspect_err(|_| self.status.update_holds(LedgerRead::Unparsable));
        let (ledger, redirects) = (ledger.map_err(anyhow::Error::msg)?, self.status.redirects());

        redirects.follow(&ledger, || self.kubernetes.watch_classes_and_pools());
        // The first holds make the replica ready. Later nothing is awaited here, so no review sees only half a ledger.
        if self.status.holds().is_none() {
            redirects.wait_for_view().await;
        }
        self.status.update_holds(LedgerRead::Parsed(holds_in(&ledger)));
        Ok(())
    }

    async fn wait(&mut self) {
        next_change(&mut self.changes, self.interval).await;
    }
}
