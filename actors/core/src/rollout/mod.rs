//! Lets drift through in stages.
//!
//! ```text
//! RolloutSet ─┬─ Group: a NodeRollout ── PoolRollout: one of its pools, with its record from the ledger
//!          └─ PoolRollout: a pool that stays held although its NodeRollout is gone
//! ```
//!
//! A pass builds a [`RolloutSet`] and takes it through `follow`, `advance` and `choose`. Between those it reads whatever
//! the lanes ask for. What comes out is a ledger to save, writes to claims, statuses and notices.

mod attempt;
mod choice;
mod clearing;
mod displaced;
mod events;
mod exclude_ignored;
mod failing_before;
pub mod gate;
mod group;
mod health;
mod ignore;
pub mod images;
mod judge;
mod marks;
pub mod patch;
mod pool;
mod releases;
mod set;
mod status;
mod steps;
mod target;
mod webhook_probe;

pub(crate) use self::target::digest;
pub use self::{
    events::{EventReason, Notice},
    group::Group,
    health::Seen,
    ignore::{Adopter, Adoption, policy_of},
    pool::{Memory, PoolRollout},
    releases::Write,
    set::RolloutSet,
    status::{Unready, troubled},
    target::{NoTarget, target},
    webhook_probe::WebhookProbe,
};
