//! The nouns, free of any API version.
//!
//! ```text
//! Claim ── belongs to ──▶ Pool ── names ──▶ Class ── Selectors ── Query ──▶ Inventory
//!   └───────────────── runs as ──▶ Instance ◀───────────────────────────────┘
//! ```
//!
//! A [`View`] holds every class, claim and pool at one moment. An [`Inventory`] holds facts from AWS.

mod claim;
mod class;
mod cloud;
mod condition;
mod failure;
mod fnv;
mod hash_version;
pub mod history;
mod identity;
mod ids;
mod interned;
mod inventory;
pub mod labels;
mod launch;
mod object;
mod query;
mod resource;
mod revision;
mod selectors;
mod spec;
mod status;
mod unhealthy_pods;
mod unknown_fields;
mod view;
pub mod wire;
mod workloads;

pub use claim::*;
pub use class::*;
pub use cloud::*;
pub use condition::*;
pub use failure::*;
pub use fnv::fnv;
pub use hash_version::HashVersion;
pub use identity::Identity;
pub use ids::*;
pub use interned::interned;
pub use inventory::*;
pub use labels::Labels;
pub use launch::Launch;
pub use object::*;
pub use query::*;
pub use resource::*;
pub use revision::*;
pub use selectors::*;
pub use spec::Spec;
pub(crate) use spec::user_data_term;
pub use status::*;
pub use unhealthy_pods::UnhealthyPods;
pub use unknown_fields::{UnknownFields, Verbatim};
pub use view::*;
pub use workloads::*;
