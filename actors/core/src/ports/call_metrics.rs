//! Counts HTTP attempts by IAM action.

use std::{collections::BTreeMap, sync::Arc};

use parking_lot::{Mutex, MutexGuard};

use super::ErrorKind;

/// Clones share their counts.
#[derive(Clone, Debug, Default)]
pub struct CallMetrics(Arc<Mutex<BTreeMap<&'static str, Attempts>>>);

#[derive(Clone, Copy, Debug, Default)]
pub struct Attempts {
    pub calls: u64,
    pub errors: u64,
    pub throttles: u64,
}

impl CallMetrics {
    pub fn by_action(&self) -> MutexGuard<'_, BTreeMap<&'static str, Attempts>> {
        self.0.lock()
    }

    pub fn called(&self, action: &'static str) {
        self.by_action().entry(action).or_default().calls += 1;
    }

    pub fn failed(&self, action: &'static str, kind: ErrorKind) {
        let mut by_action = self.by_action();
        let attempts = by_action.entry(action).or_default();
        attempts.errors += 1;
        attempts.throttles += u64::from(kind == ErrorKind::Throttled);
    }
}
