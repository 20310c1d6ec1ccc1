//! One folder for each actor. Each reads as: on this message, fetch, decide, act. None imports another.

pub mod collector;
pub mod drift_checker;
pub mod guard;
pub mod history_recorder;
pub mod reaper;
pub mod resolver;
pub mod rollout_manager;
pub mod watcher;
