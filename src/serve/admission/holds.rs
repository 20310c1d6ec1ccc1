//! Keeps this replica's copy of the image holds in step with the ledger.

use std::time::Duration;

use nodeward_core::{api::Ledger, rollout::images::Holds, text::printable};
use tokio::time::{Instant, sleep};

use super::Status;
use crate::k8s::rollouts::LedgerReader;

/// After failed reads for this long the copy is dropped, since the leader could not tell us to let go.
const LIFETIME: Duration = Duration::from_mins(1);

pub async fn follow(reader: LedgerReader, status: Status, interval: Duration) {
    let mut failing_since = None;
    loop {
        match reader.read().await.map_err(|error| error.to_string()).and_then(|stored| Ledger::read(&stored)) {
            Ok(ledger) => {
                failing_since = None;
                status.hold(ledger.classes);
            }
            Err(error) => {
                if failing_since.is_none() {
                    tracing::warn!(error = printable(&error), "cannot read which images are held");
                }
                let is_stale = failing_since.get_or_insert(Instant::now()).elapsed() >= LIFETIME;
                if is_stale || status.holds().is_none() {
                    status.hold(Holds::new());
                }
            }
        }
        sleep(interval).await;
    }
}
