//! Runs the loops behind the webhooks, and restarts one that panics or stalls. Unlike the actors, they run on every replica.
//!
//! A loop that keeps failing never ends the process or makes it unready: the gate fails closed, so the webhooks must
//! go on answering from what they last knew.

use std::{panic::AssertUnwindSafe, time::Duration};

use futures::FutureExt as _;
use nodeward_actors::runtime::metrics::Metrics;
use nodeward_core::{backoff::Backoff, text::printable};
use tokio::{
    sync::watch,
    time::{Instant, sleep, timeout},
};

use crate::causes::causes;

/// Longer than the timeouts of all the calls in one reconcile together.
const STALL_LIMIT: Duration = Duration::from_mins(3);
const RESTART: Backoff = Backoff { first: Duration::from_millis(100), longest: Duration::from_secs(30) };

pub trait Reconciler: Clone {
    /// Its `actor` label in the metrics.
    const NAME: &'static str;
    /// Logged when a reconcile fails in a new way.
    const ON_FAILURE: &'static str;

    async fn reconcile(&mut self) -> anyhow::Result<()>;

    /// Returns when the next reconcile is due.
    async fn wait(&mut self);
}

/// Never ends. Each restart begins from a copy of `initial`.
pub async fn supervise<R: Reconciler>(initial: R, metrics: Metrics) {
    metrics.values().loop_restarts.entry(R::NAME).or_default();
    let mut failures = 0;
    loop {
        let started = Instant::now();
        let ended = AssertUnwindSafe(run_until_stalled(initial.clone())).catch_unwind().await;
        failures = if ended.is_err() && started.elapsed() < STALL_LIMIT { failures + 1 } else { 0 };
        let how = if ended.is_ok() { "stalled" } else { "panicked" };
        tracing::warn!(actor = R::NAME, reason = "ActorFailed", "the {} loop {how}; restarting it", R::NAME);
        *metrics.values().loop_restarts.entry(R::NAME).or_default() += 1;
        sleep(RESTART.after(failures)).await;
    }
}

async fn run_until_stalled<R: Reconciler>(mut reconciler: R) {
    let mut last_problem = None;
    while let Ok(outcome) = timeout(STALL_LIMIT, reconciler.reconcile()).await {
        let problem = outcome.err().map(|error| printable(&causes(error.as_ref())));
        if let Some(error) = problem.as_ref().filter(|_| problem != last_problem) {
            tracing::warn!(actor = R::NAME, error, "{}", R::ON_FAILURE);
        }
        last_problem = problem;
        reconciler.wait().await;
    }
}

/// Returns at the next event of a watch, or after `interval` in case the watch is not working.
pub async fn next_change(changes: &mut watch::Receiver<()>, interval: Duration) {
    tokio::select! {
        Ok(()) = changes.changed() => {}
        () = sleep(interval) => {}
    }
}

#[cfg(test)]
mod tests {
    use std::sync::{
        Arc,
        atomic::{AtomicU32, Ordering},
    };

    use super::*;

    /// Its first reconciles panic, stall and fail, in that order. The later ones succeed.
    #[derive(Clone, Default)]
    struct Unlucky(Arc<AtomicU32>);

    impl Reconciler for Unlucky {
        const NAME: &'static str = "unlucky";
        const ON_FAILURE: &'static str = "";

        async fn reconcile(&mut self) -> anyhow::Result<()> {
            match self.0.fetch_add(1, Ordering::Relaxed) {
                0 => std::panic::resume_unwind(Box::new("injected")),
                1 => std::future::pending().await,
                2 => anyhow::bail!("denied"),
                _ => Ok(()),
            }
        }

        async fn wait(&mut self) {
            sleep(Duration::from_mins(10)).await;
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_panic_and_a_stall_each_cost_one_restart_and_a_failure_or_a_long_wait_none() {
        let (unlucky, metrics) = (Unlucky::default(), Metrics::default());
        assert!(timeout(Duration::from_mins(25), supervise(unlucky.clone(), metrics.clone())).await.is_err());
        assert_eq!((unlucky.0.load(Ordering::Relaxed), metrics.values().loop_restarts["unlucky"]), (5, 2));
    }
}
