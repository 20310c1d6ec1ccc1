//! How far behind each job is, in a measure that means the same whatever its interval.

use std::{
    collections::BTreeMap,
    sync::{Arc, Weak},
    time::Duration,
};

use tokio::time::Instant;

use super::messages::ActorName;

/// It outlives an actor's restarts.
#[derive(Clone, Debug, Default)]
pub struct Progress(BTreeMap<ActorName, JobProgress>);

#[derive(Clone, Debug)]
struct JobProgress {
    /// When the next successful pass is due.
    due: Instant,
    /// When each piece of work began, oldest first. One that has ended no longer upgrades.
    work: Vec<Weak<Instant>>,
}

/// A piece of work counts as unfinished for as long as this lives.
pub struct ActiveWork {
    _began: Arc<Instant>,
}

impl Progress {
    /// A pass is due from when a job starts, and from its first failure since its last successful pass.
    pub fn mark_pass_due(&mut self, job: ActorName) {
        let now = Instant::now();
        let job_progress = self.0.entry(job).or_insert(JobProgress { due: now, work: Vec::new() });
        job_progress.due = job_progress.due.min(now);
    }

    pub fn pass_finished(&mut self, job: ActorName, ok: bool, interval: Duration) {
        if !ok {
            self.mark_pass_due(job);
        } else if let Some(job_progress) = self.0.get_mut(&job) {
            job_progress.due = Instant::now() + interval;
        }
    }

    pub fn begin_work(&mut self, job: ActorName) -> ActiveWork {
        let began = Arc::new(Instant::now());
        if let Some(JobProgress { work, .. }) = self.0.get_mut(&job) {
            work.retain(|earlier| earlier.strong_count() > 0);
            work.push(Arc::downgrade(&began));
        }
        ActiveWork { _began: began }
    }

    /// For each job that runs, how long a successful pass has been due, or the age of its oldest unfinished work if that is more.
    pub fn overdue(&self) -> BTreeMap<ActorName, Duration> {
        let since = |JobProgress { due, work }: &JobProgress| {
            work.iter().find_map(Weak::upgrade).map_or(*due, |oldest| (*oldest).min(*due))
        };
        self.0.iter().map(|(job, job_progress)| (*job, since(job_progress).elapsed())).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const JOB: ActorName = ActorName::Rollout;
    const INTERVAL: Duration = Duration::from_mins(30);

    fn after_a_good_pass() -> Progress {
        let mut progress = Progress::default();
        progress.mark_pass_due(JOB);
        progress.pass_finished(JOB, true, INTERVAL);
        progress
    }

    async fn minutes_overdue_after(minutes: u64, progress: &Progress) -> u64 {
        tokio::time::sleep(Duration::from_mins(minutes)).await;
        progress.overdue()[&JOB].as_secs() / 60
    }

    #[tokio::test(start_paused = true)]
    async fn a_job_that_starts_no_pass_is_overdue_from_the_end_of_its_interval() {
        let progress = after_a_good_pass();
        assert_eq!(minutes_overdue_after(30, &progress).await, 0);
        assert_eq!(minutes_overdue_after(7, &progress).await, 7);
    }

    #[tokio::test(start_paused = true)]
    async fn failures_and_restarts_count_from_the_first_until_a_good_pass() {
        let mut progress = after_a_good_pass();
        progress.pass_finished(JOB, false, INTERVAL);
        assert_eq!(minutes_overdue_after(3, &progress).await, 3);
        progress.pass_finished(JOB, false, INTERVAL);
        progress.mark_pass_due(JOB);
        assert_eq!(minutes_overdue_after(3, &progress).await, 6);
        progress.pass_finished(JOB, true, INTERVAL);
        assert_eq!(minutes_overdue_after(3, &progress).await, 0);
    }

    #[tokio::test(start_paused = true)]
    async fn work_that_never_ends_is_not_hidden_by_other_work_that_does() {
        let mut progress = after_a_good_pass();
        let endless = progress.begin_work(JOB);
        assert_eq!(minutes_overdue_after(4, &progress).await, 4);
        drop(progress.begin_work(JOB));
        progress.pass_finished(JOB, true, INTERVAL);
        assert_eq!(minutes_overdue_after(4, &progress).await, 8);
        drop(endless);
        assert_eq!(minutes_overdue_after(0, &progress).await, 0);
    }
}
