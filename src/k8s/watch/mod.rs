//! Watches. [`follow`] lists and watches one collection, for three kinds of consumer: [`SharedWatch`] streams
//! Karpenter's kinds, a [`Cache`] answers reads of a few small objects, and [`ClassesAndPools`] serves the redirect.

mod cache;
mod classes_and_pools;
mod follow;
mod health;
mod karpenter;

pub use self::{
    cache::Cache,
    classes_and_pools::ClassesAndPools,
    health::{Silences, WatchHealth},
    karpenter::{Seen, SharedWatch, Tap},
};

#[cfg(test)]
mod tests;
