//! What nodeward knows and decides, with no actix, no Kubernetes client and no AWS SDK.
//!
//! ```text
//! report, manifest ─▶ impact ─▶ history ─▶ rollout ─▶ disruption ─▶ drift ─▶ nodeclass ─▶ codec ─▶ hash ─▶ ports ─▶ api ─▶ model
//! ```
//!
//! A caller reads facts through [`ports`], passes them to a pure function, and acts through [`ports`].

pub mod api;
pub mod backoff;
pub mod codec;
pub mod disruption;
pub mod drift;
pub mod hash;
pub mod history;
pub mod impact;
pub mod manifest;
pub mod model;
pub mod modes;
pub mod months;
pub mod nodeclass;
pub mod period;
pub mod ports;
pub mod report;
pub mod rollout;
pub mod settings;
pub mod text;
pub mod time;

#[cfg(test)]
mod samples;
