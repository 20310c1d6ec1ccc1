//! Which of a pool's claims the manager can know of, when its watch lags.

use std::collections::BTreeMap;

use jiff::Timestamp;

use crate::fleet::Node;

#[derive(Default)]
pub struct WatchLag(BTreeMap<String, Shown>);

/// From when the watch must show a claim, and until when it may still show it.
struct Shown {
    from: Timestamp,
    until: Timestamp,
}

impl WatchLag {
    /// The watch will have shown `nodes` by `shown_by`.
    pub fn note<'a>(&mut self, nodes: impl Iterator<Item = &'a Node>, shown_by: Timestamp) {
        for node in nodes {
            self.0.entry(node.name().to_owned()).or_insert(Shown { from: shown_by, until: shown_by }).until = shown_by;
        }
    }

    pub fn must_show(&self, node: &Node, at: Timestamp) -> bool {
        self.0.get(node.name()).is_some_and(|shown| shown.from <= at)
    }

    /// The claims that the watch may show at this time, including deleted ones.
    pub fn may_show(&self, at: Timestamp) -> impl Iterator<Item = String> {
        self.0.iter().filter(move |(_, shown)| shown.until >= at).map(|(name, _)| name.clone())
    }
}
