//! Which class gets the next pass. Nothing here walks all the classes.

use std::collections::{BTreeMap, BTreeSet};

use nodeward_core::model::Key;
use tokio::time::Instant;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Urgency {
    /// Someone is waiting for this.
    Edited,
    Routine,
}

#[derive(Default)]
pub struct ClassQueue {
    entries: BTreeMap<Key, (Urgency, Instant)>,
    order: BTreeSet<(Urgency, Instant, Key)>,
}

impl ClassQueue {
    /// A class that is here already keeps the higher urgency and the earlier time.
    pub fn add(&mut self, class: &Key, urgency: Urgency, at: Instant) {
        let (urgency, at) = self.remove(class).map_or((urgency, at), |(old, then)| (old.min(urgency), then.min(at)));
        self.entries.insert(class.clone(), (urgency, at));
        self.order.insert((urgency, at, class.clone()));
    }

    pub fn remove(&mut self, class: &Key) -> Option<(Urgency, Instant)> {
        let (urgency, at) = self.entries.remove(class)?;
        self.order.remove(&(urgency, at, class.clone()));
        Some((urgency, at))
    }

    /// In the order in which they get a pass. An edit is due from the moment it is added.
    pub fn due(&self, now: Instant) -> impl Iterator<Item = &Key> {
        self.order.iter().take_while(move |(_, at, _)| *at <= now).map(|(_, _, class)| class)
    }

    pub fn next_after(&self, now: Instant) -> Option<Instant> {
        self.order.iter().map(|(_, at, _)| *at).find(|at| *at > now)
    }
}
