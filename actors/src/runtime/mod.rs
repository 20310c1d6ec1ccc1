//! What every job is given. Nothing here knows a job or the supervisor by its type.

mod dependencies;
pub mod env;
pub mod held_images;
pub mod journal;
pub mod messages;
pub mod metrics;
pub mod progress;
pub mod worker;

pub use dependencies::Dependencies;
