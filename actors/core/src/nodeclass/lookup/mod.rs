//! Fetches the facts that the rules need. Nothing here writes, so the actors and the reports share it.

pub mod blocks;
mod cache;
pub mod class;
pub mod cluster_check;
pub mod identity;
pub mod images;
pub mod profiles;
mod reservations;

pub use cache::Cache;
