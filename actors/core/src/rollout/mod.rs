//! Lets drift through in steps, and halts when a new node is bad.
//!
//! Karpenter replaces a claim only while its `Drifted` condition is True. The [`gate`] webhook turns that into Unknown
//! unless the claim has our release annotation. This module decides which claims get the annotation, and when.
//!
//! ```text
//! RolloutSet ─┬─ Group: a NodeRollout ── PoolRollout: one of its pools, with its record from the ledger
//!             └─ PoolRollout: a pool that stays held although its NodeRollout is gone
//! ```
//!
//! Nothing here does I/O. Each pass of the rollout job builds a [`RolloutSet`] from the ledger and calls, in this order:
//!
//! 1. `follow`, which takes in each pool's target, its claims' `Drifted` conditions, and approvals, pauses and resumes.
//! 2. `advance`, which judges the new nodes, halts, counts soak time, and works out how many nodes may be released.
//! 3. `choose`, which picks those nodes.
//!
//! Before each call the job makes the live reads that the pools ask for. It then saves the ledger, and only after that
//! writes to claims. So a crash at any point releases no node that the ledger does not list.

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
    events::{EventReason, RolloutEvent},
    group::Group,
    health::NodeReading,
    ignore::{Adopter, Adoption, policy_of},
    pool::{Memory, PoolRollout},
    releases::Write,
    set::RolloutSet,
    status::{Unready, troubled},
    target::{NoTarget, target},
    webhook_probe::WebhookProbe,
};
