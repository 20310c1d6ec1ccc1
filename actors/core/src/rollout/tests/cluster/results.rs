//! What the passes have decided and written, for a test to check.

use super::*;

impl Cluster {
    pub fn status(&self) -> &RolloutStatus {
        &self.rollouts[0].status
    }

    pub fn phase(&self) -> Phase {
        self.status().phase
    }

    pub fn record(&self, pool: &str) -> &PoolRecord {
        &self.ledger.pools[pool]
    }

    /// The latest rollout of the pool `web`.
    pub fn latest_run(&self) -> &Run {
        self.record("web").run.as_ref().unwrap()
    }

    pub fn attempt(&self) -> &Attempt {
        &self.latest_run().attempt
    }

    /// The claims that are released and still there.
    pub fn released(&self) -> Vec<String> {
        let released = self.view.claims.values().filter(|claim| claim.release.is_some() && !claim.meta.deleting);
        released.map(|claim| claim.meta.name().to_owned()).collect()
    }

    pub fn written(&self, write: Write) -> Vec<&str> {
        self.writes.iter().filter(|(kind, _)| *kind == write).map(|(_, name)| name.as_str()).collect()
    }

    pub fn bad(&self) -> Vec<(&str, Signal)> {
        self.status().bad_nodes.iter().map(|bad| (bad.claim.as_str(), bad.signal)).collect()
    }

    /// How many Events have these words.
    pub fn said(&self, words: &str) -> usize {
        self.events.iter().filter(|event| event.contains(words)).count()
    }

    /// How many reads that start with these words are made in this much time.
    pub fn reads_in(&mut self, length: &str, words: &str) -> usize {
        self.reads.clear();
        self.run(length);
        self.reads.iter().filter(|read| read.starts_with(words)).count()
    }

    #[track_caller]
    pub fn assert_waits(&self, reason: WaitingReason, words: &str) {
        let status = self.status();
        assert!(status.waiting_reason == Some(reason) && status.waiting_for.contains(words), "{status:#?}");
    }

    #[track_caller]
    pub fn assert_at(&self, step: usize, released: &[&str]) {
        assert_eq!(
            (self.phase(), self.status().step, self.released()),
            (Phase::Progressing, step, parsed(json!(released))),
            "{:#?}",
            self.status()
        );
    }
}
