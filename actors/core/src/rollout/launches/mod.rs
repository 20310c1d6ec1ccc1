//! `launches: LastGood`: until a change has proved itself, new nodes come from a copy of the class as it last ran well.
//!
//! ```text
//! class ─ at rest ─▶ copies ─▶ ledger ─▶ redirect, in every replica's webhook ─▶ a new claim names the copy
//!   └─ a change ─▶ boot_check ─▶ allowance: the claims that a step needs ─▶ the change's copy becomes the good one
//!                      └──────────────┴─ a halt or an abort ─▶ rollback
//! ```

mod abort;
mod allowance;
mod boot_check;
mod canary;
mod change;
mod cleanup;
mod copies;
mod copy;
mod fit;
pub(super) mod patch;
mod redirect;
mod redirected;
mod rollback;
mod send;
mod state;
mod status;
#[cfg(test)]
mod tests;

pub(super) use self::{
    cleanup::clean_up,
    state::{LaunchMemory, Launches, Unusable},
};
pub use self::{
    cleanup::leftover,
    copy::holds_in,
    redirect::{Redirect, Redirector},
    send::{Written, send},
    state::LaunchWrite,
};
