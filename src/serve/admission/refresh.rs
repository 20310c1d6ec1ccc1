//! When the counters of a crowded pool or class may catch up.

use std::{collections::BTreeMap, time::Duration};

use tokio::time::Instant;

const PERIOD: Duration = Duration::from_mins(5);
/// The names come from outside.
const MAX_POOLS: usize = 1024;
const MAX_NAME_LENGTH: usize = 253;

/// Since when this replica has kept each pool's counters.
#[derive(Debug, Default)]
pub struct Refreshes(BTreeMap<String, Instant>);

impl Refreshes {
    /// Whether to let this change through. If so, the next waits for a whole period.
    pub fn take(&mut self, pool: &str, now: Instant) -> bool {
        let is_due = |since: &Instant| now.saturating_duration_since(*since) >= PERIOD;
        if let Some(since) = self.0.get_mut(pool) {
            let due = is_due(since);
            if due {
                *since = now;
            }
            return due;
        }
        if self.0.len() >= MAX_POOLS {
            self.0.retain(|_, since| !is_due(since));
        }
        let has_room = self.0.len() < MAX_POOLS && pool.len() <= MAX_NAME_LENGTH;
        if has_room {
            self.0.insert(pool.to_owned(), now);
        }
        !has_room
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_change_of_each_pool_passes_in_each_period() {
        let (mut refreshes, start) = (Refreshes::default(), Instant::now());
        let mut passes = |pool, minute| refreshes.take(pool, start + Duration::from_mins(minute));
        assert_eq!((0..12).filter(|minute| passes("a", *minute)).collect::<Vec<_>>(), [5, 10]);
        assert_eq!([passes("b", 15), passes("a", 15), passes("a", 15)], [false, true, false]);
    }

    #[test]
    fn a_pool_that_cannot_be_remembered_is_not_kept_for_ever() {
        let (mut refreshes, start) = (Refreshes::default(), Instant::now());
        let passed = (0..MAX_POOLS + 3).filter(|pool| refreshes.take(&pool.to_string(), start)).count();
        assert_eq!((passed, refreshes.0.len()), (3, MAX_POOLS));
        assert!(!refreshes.take("later", start + PERIOD));
    }
}
