//! Claims whose write or confirmation failed. They come back one batch at a time and in turn, so they
//! neither hammer a failing server nor hold up the claims that can be written.

use std::collections::{BTreeSet, VecDeque};

use nodeward_core::{backoff::Backoff, model::Key};
use tokio::time::Instant;

#[derive(Default)]
pub struct Retries {
    order: VecDeque<Key>,
    waiting: BTreeSet<Key>,
    last_round: Option<Instant>,
    rounds: u32,
}

impl Retries {
    pub fn add(&mut self, claim: &Key) {
        if self.order.is_empty() {
            // After a long time without failures, the backoff starts again.
            if self.last_round.is_some_and(|at| at.elapsed() > Backoff::RETRY.longest) {
                self.rounds = 0;
            }
            self.last_round = Some(Instant::now());
        }
        if self.waiting.insert(claim.clone()) {
            self.order.push_back(claim.clone());
        }
    }

    /// Writes succeed again, so there is no more reason to wait long.
    pub fn hurry(&mut self) {
        self.rounds = 0;
    }

    pub fn next_round(&self) -> Option<Instant> {
        self.last_round.filter(|_| !self.order.is_empty()).map(|last| last + Backoff::RETRY.after(self.rounds))
    }

    pub fn take_due(&mut self, now: Instant, most: usize) -> Vec<Key> {
        if self.next_round().is_none_or(|at| at > now) {
            return Vec::new();
        }
        (self.last_round, self.rounds) = (Some(now), self.rounds.saturating_add(1));
        let due: Vec<Key> = self.order.drain(..most.min(self.order.len())).collect();
        for claim in &due {
            self.waiting.remove(claim);
        }
        due
    }
}
