//! Shares the request rate among jobs, so that a backlog delays only requests of the same job and action.
//!
//! ```text
//! a lock for each job and action ─▶ one lock for all jobs but the reaper ─▶ token bucket
//! ```
//!
//! Each lock is first come, first served. So the queues are served round-robin, and at most one request of another
//! job is ever ahead of the reaper's.

use std::{cell::RefCell, collections::BTreeMap, sync::Arc, time::Duration};

use leaky_bucket::RateLimiter;
use nodeward_core::settings::Job;
use tokio::{sync::Mutex, task::JoinSet};

/// How many seconds' worth of requests may go at once.
const BURST_SECONDS: usize = 5;
/// The bucket counts time in milliseconds, so it is refilled a whole number of those apart.
const MAX_REFILLS_A_SECOND: u32 = 20;

type FifoLock = Arc<Mutex<()>>;

pub struct Queue {
    by_job_and_action: RefCell<BTreeMap<(Option<Job>, &'static str), FifoLock>>,
    all_but_reaper: FifoLock,
    bucket: Arc<RateLimiter>,
}

impl Queue {
    pub fn new(per_second: u32) -> Self {
        let per_second = per_second.max(1);
        let refill = per_second.div_ceil(MAX_REFILLS_A_SECOND);
        let interval = Duration::from_millis((1000 * u64::from(refill)).div_ceil(per_second.into()));
        let burst = (per_second as usize).saturating_mul(BURST_SECONDS);
        let bucket =
            RateLimiter::builder().max(burst).initial(burst).refill(refill as usize).interval(interval).build();
        Self { by_job_and_action: RefCell::default(), all_but_reaper: FifoLock::default(), bucket: Arc::new(bucket) }
    }

    /// Returns when the request may be sent. A caller that is cancelled uses up no token.
    pub async fn wait(&self, job: Option<Job>, action: &'static str) {
        let own_queue = self.by_job_and_action.borrow_mut().entry((job, action)).or_default().clone();
        let all_but_reaper = (job != Some(Job::Reaper)).then(|| self.all_but_reaper.clone());
        let bucket = self.bucket.clone();
        // Wait in a task that is aborted on drop. Otherwise a caller that is no longer polled would keep the locks.
        let mut waiting = JoinSet::new();
        waiting.spawn(async move {
            let _own = own_queue.lock().await;
            let _shared = match &all_but_reaper {
                Some(all_but_reaper) => Some(all_but_reaper.lock().await),
                None => None,
            };
            bucket.acquire_one().await;
        });
        waiting.join_next().await;
    }
}

#[cfg(test)]
mod tests {
    use std::pin::pin;

    use futures::future::join_all;
    use tokio::time::{Instant, timeout};

    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    async fn time_to_send(queue: &Queue, job: Job, action: &'static str, count: usize) -> Duration {
        let started = Instant::now();
        join_all((0..count).map(|_| queue.wait(Some(job), action))).await;
        started.elapsed()
    }

    #[tokio::test(start_paused = true)]
    async fn a_burst_goes_at_once_and_the_rest_at_the_rate() {
        for rate in [1, 3, 10, 45, 2000] {
            let queue = Queue::new(rate);
            assert_eq!(time_to_send(&queue, Job::Resolver, "a", 5 * rate as usize).await, Duration::ZERO);
            let took = time_to_send(&queue, Job::Resolver, "a", 4 * rate as usize).await;
            assert!((4000..4200).contains(&took.as_millis()), "{took:?} at {rate} a second");
        }
    }

    #[tokio::test(start_paused = true)]
    async fn cancelled_callers_use_up_no_tokens() {
        let queue = Queue::new(1);
        join_all((0..800).map(|_| timeout(30 * SECOND, queue.wait(None, "a")))).await;
        assert!(time_to_send(&queue, Job::Resolver, "a", 1).await <= SECOND);
    }

    #[tokio::test(start_paused = true)]
    async fn a_backlog_holds_up_neither_the_reaper_nor_another_action() {
        let queue = Queue::new(1);
        let backlog = ["a", "b", "c", "d"].map(|action| time_to_send(&queue, Job::Resolver, action, 200));
        let mut backlog = pin!(join_all(backlog));
        assert!(timeout(10 * SECOND, &mut backlog).await.is_err());
        // From here on the backlog is not even polled, as in an actor that hangs.
        assert!(time_to_send(&queue, Job::Reaper, "a", 1).await <= 2 * SECOND);
        assert!(time_to_send(&queue, Job::Drift, "a", 1).await <= 5 * SECOND);
        assert!(time_to_send(&queue, Job::Resolver, "e", 1).await <= 5 * SECOND);
        assert!(time_to_send(&queue, Job::Resolver, "a", 1).await > 700 * SECOND);
    }
}
