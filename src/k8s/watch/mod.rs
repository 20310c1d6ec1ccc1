//! Watches. [`follow`] lists and watches one collection, for the two kinds of consumer: [`SharedWatch`] streams
//! Karpenter's kinds, and a [`Cache`] answers reads of a few small objects.

mod cache;
mod follow;
mod health;
mod karpenter;

pub use self::{
    cache::Cache,
    health::{Silences, WatchHealth},
    karpenter::{Seen, SharedWatch, Tap},
};

#[cfg(test)]
mod tests;
