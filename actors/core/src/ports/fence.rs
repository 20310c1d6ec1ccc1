//! Permission to write, which runs out by itself.
//!
//! A leader that was frozen cannot be told that it lost its Lease before it wakes and writes. So
//! each adapter asks the fence just before each attempt, and the fence asks only the clock.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::time::Instant;

#[derive(Clone, Debug)]
pub struct Fence(Arc<Mutex<State>>);

#[derive(Clone, Copy, Debug)]
enum State {
    Closed,
    OpenUntil(Instant),
    Open,
}

impl Fence {
    /// For a process that holds no election.
    pub fn open() -> Self {
        Self(Arc::new(Mutex::new(State::Open)))
    }

    /// For a candidate, and for a command that only reads.
    pub fn closed() -> Self {
        Self(Arc::new(Mutex::new(State::Closed)))
    }

    pub fn is_open(&self) -> bool {
        match *self.0.lock() {
            State::Closed => false,
            State::OpenUntil(deadline) => Instant::now() < deadline,
            State::Open => true,
        }
    }

    pub fn open_until(&self, deadline: Instant) {
        *self.0.lock() = State::OpenUntil(deadline);
    }

    pub fn close(&self) {
        *self.0.lock() = State::Closed;
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_fence_closes_at_its_deadline_for_every_clone() {
        let fence = Fence::closed();
        let clone = fence.clone();
        assert!(!clone.is_open());
        fence.open_until(Instant::now() + Duration::from_hours(1));
        assert!(clone.is_open());
        fence.open_until(Instant::now());
        assert!(!clone.is_open());
    }

    #[test]
    fn an_open_fence_stays_open_until_it_is_closed() {
        let fence = Fence::open();
        assert!(fence.is_open());
        fence.close();
        assert!(!fence.is_open());
    }
}
