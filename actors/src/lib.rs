//! nodeward's actors. The rules are in `nodeward_core`.
//!
//! ```text
//! Cluster port ─▶ Watcher ─▶ Supervisor ─┬─▶ NodeClassResolver ── Protect ──┐
//!                                        ├─▶ ProfileCollector ─── Condemn ──┤
//!                                        ├─▶ ProfileGuard ◀─ via Supervisor ┘
//!                                        ├─▶ DriftChecker
//!                                        ├─▶ ReservationReaper
//!                                        ├─▶ RolloutManager
//!                                        └─▶ HistoryRecorder
//! ```
//!
//! Imports run one way: `supervisor`, `jobs`, `runtime`.

mod jobs;
pub mod runtime;
mod supervisor;

pub use runtime::Dependencies;
pub use supervisor::{Controller, GaveUp};
