//! Shares the request rate out, so that a backlog delays only its own kind.
//!
//! ```text
//! a lane for each job and action ─▶ one turn for all but the reaper ─▶ bucket
//! ```
//!
//! Each stage is first come, first served, and lets one caller on. So the lanes take turns, and at most one
//! request of another job is ever ahead of the reaper's.

use std::{cell::RefCell, collections::BTreeMap, sync::Arc, time::Duration};

use leaky_bucket::RateLimiter;
use nodeward_core::settings::Job;
use tokio::{sync::Mutex, task::JoinSet};

/// How many seconds' worth of requests may go at once.
const BURST_SECONDS: usize = 5;
/// The bucket counts time in milliseconds, so it is refilled a whole number of those apart.
const MAX_REFILLS_A_SECOND: u32 = 20;

type Turn = Arc<Mutex<()>>;

pub struct Queue {
    pool_rollouts: RefCell<BTreeMap<(Option<Job>, &'static str), Turn>>,
    routine: Turn,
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
        Self { pool_rollouts: RefCell::default(), routine: Turn::default(), bucket: Arc::new(bucket) }
    }

    /// A caller that gives up takes nothing from the others.
    pub async fn wait_for_turn(&self, job: Option<Job>, action: &'static str) {
        let pool_rollout = self.pool_rollouts.borrow_mut().entry((job, action)).or_default().clone();
        let routine = (job != Some(Job::Reaper)).then(|| self.routine.clone());
        let bucket = self.bucket.clone();
        // In a task that ends when we are dropped: a caller that is kept but not polled would block all behind it.
        let mut waiting = JoinSet::new();
        waiting.spawn(async move {
            let _lane = pool_rollout.lock().await;
            let _routine = match &routine {
                Some(routine) => Some(routine.lock().await),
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

    async fn turns(queue: &Queue, job: Job, action: &'static str, count: usize) -> Duration {
        let started = Instant::now();
        join_all((0..count).map(|_| queue.wait_for_turn(Some(job), action))).await;
        started.elapsed()
    }

    #[tokio::test(start_paused = true)]
    async fn a_burst_goes_at_once_and_the_rest_at_the_rate() {
        for rate in [1, 3, 10, 45, 2000] {
            let queue = Queue::new(rate);
            assert_eq!(turns(&queue, Job::Resolver, "a", 5 * rate as usize).await, Duration::ZERO);
            let took = turns(&queue, Job::Resolver, "a", 4 * rate as usize).await;
            assert!((4000..4200).contains(&took.as_millis()), "{took:?} at {rate} a second");
        }
    }

    #[tokio::test(start_paused = true)]
    async fn callers_that_give_up_one_by_one_leave_no_debt() {
        let queue = Queue::new(1);
        join_all((0..800).map(|_| timeout(30 * SECOND, queue.wait_for_turn(None, "a")))).await;
        assert!(turns(&queue, Job::Resolver, "a", 1).await <= SECOND);
    }

    #[tokio::test(start_paused = true)]
    async fn a_backlog_holds_up_neither_the_reaper_nor_another_action() {
        let queue = Queue::new(1);
        let backlog = ["a", "b", "c", "d"].map(|action| turns(&queue, Job::Resolver, action, 200));
        let mut backlog = pin!(join_all(backlog));
        assert!(timeout(10 * SECOND, &mut backlog).await.is_err());
        // From here on the backlog is not even polled, as in an actor that hangs.
        assert!(turns(&queue, Job::Reaper, "a", 1).await <= 2 * SECOND);
        assert!(turns(&queue, Job::Drift, "a", 1).await <= 5 * SECOND);
        assert!(turns(&queue, Job::Resolver, "e", 1).await <= 5 * SECOND);
        assert!(turns(&queue, Job::Resolver, "a", 1).await > 700 * SECOND);
    }
}
