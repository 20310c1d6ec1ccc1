//! What a replica knows in order to point a new claim at the last good copy of its class.

use std::{collections::BTreeSet, fmt, sync::Arc, time::Duration};

use nodeward_core::{
    api::Ledger,
    rollout::launches::{Redirect, Redirector},
};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::time::{sleep, timeout};

use crate::k8s::ClassesAndPools;

/// How long a replica that is starting stays unready for its first list. The gate fails closed, so this has a limit.
const FIRST_LIST: Duration = Duration::from_secs(5);
/// Half of the entry's timeout.
const LEDGER_LAG: Duration = Duration::from_secs(1);
const POLL: Duration = Duration::from_millis(20);

/// Clones share it.
#[derive(Clone, Default)]
pub struct Redirects(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    /// It follows the last ledger that could be parsed.
    redirector: Redirector,
    /// The names of that ledger's copies.
    copies: BTreeSet<String>,
    /// Runs only while some pool launches from its last good class.
    watch: Option<ClassesAndPools>,
}

impl Redirects {
    pub fn follow(&self, ledger: &Ledger, start_watch: impl FnOnce() -> ClassesAndPools) {
        let state = &mut *self.0.lock();
        state.redirector.follow(ledger);
        state.copies = ledger.copies.keys().cloned().collect();
        let running = state.watch.take();
        state.watch = state.redirector.has_pools().then(|| running.unwrap_or_else(start_watch));
    }

    /// With no current view of the classes, the claim stays as it is.
    pub fn review(&self, claim: &Value, is_dry_run: bool) -> Option<Redirect> {
        let mut state = self.0.lock();
        let view = state.watch.as_ref()?.current()?;
        state.redirector.review(claim, &view, is_dry_run)
    }

    pub async fn wait_for_view(&self) {
        self.wait_until(FIRST_LIST, |state| state.watch.as_ref().is_none_or(|watch| watch.current().is_some())).await;
    }

    /// The leader saves the ledger before it creates a copy, but Karpenter's watch may be quicker than ours.
    pub async fn wait_for_copy(&self, name: &str) {
        self.wait_until(LEDGER_LAG, |state| state.copies.contains(name)).await;
    }

    async fn wait_until(&self, limit: Duration, is_reached: impl Fn(&State) -> bool) {
        let reached = async {
            while !is_reached(&self.0.lock()) {
                sleep(POLL).await;
            }
        };
        // The caller goes on with what is known.
        let _ = timeout(limit, reached).await;
    }
}

impl fmt::Debug for Redirects {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Redirects").finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use nodeward_core::api::CopyRecord;
    use tokio::time::Instant;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_new_copy_waits_for_the_ledger_but_not_for_long() {
        let (redirects, began) = (Redirects::default(), Instant::now());
        redirects.wait_for_copy("a").await;
        assert_eq!(began.elapsed(), LEDGER_LAG);

        let mut ledger = Ledger::default();
        ledger.copies.insert("a".to_owned(), CopyRecord::default());
        let arrives = async {
            sleep(POLL * 3).await;
            redirects.follow(&ledger, || unreachable!("no pool needs the watch"));
        };
        tokio::join!(arrives, redirects.wait_for_copy("a"));
        assert!((POLL * 3..=POLL * 4).contains(&began.elapsed().saturating_sub(LEDGER_LAG)));
    }
}
