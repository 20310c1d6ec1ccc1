//! nodeward's model, rules and actors, with no AWS SDK and no Kubernetes client.
//!
//! ```text
//! Cluster port ─▶ Watcher ─▶ Supervisor ─┬─▶ NodeClassResolver ── Protect ──┐
//!                                        ├─▶ ProfileCollector ─── Condemn ──┤
//!                                        ├─▶ ProfileGuard ◀─ via Supervisor ┘
//!                                        ├─▶ DriftChecker
//!                                        └─▶ ReservationReaper
//! ```
//!
//! An actor fetches facts through [`lookup`], has [`rules`] decide, and acts through [`ports`].

pub mod backoff;
pub mod board;
pub mod codec;
pub mod journal;
pub mod lookup;
pub mod manifest;
pub mod messages;
pub mod model;
pub mod ports;
pub mod record;
pub mod report;
pub mod rules;
pub mod settings;
pub mod sim;
pub mod text;
pub mod time;

mod collector;
mod controller;
mod drift_checker;
mod env;
mod guard;
mod reaper;
mod resolver;
mod supervisor;
mod watcher;
mod worker;

pub use controller::{Controller, GaveUp, Wiring};
