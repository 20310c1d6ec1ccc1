//! Whether a claim has drifted from its NodePool or its EC2NodeClass.
//!
//! ```text
//! Pool ──▶ PoolExpected ─┐
//! Class ─▶ Expected ─────┼─▶ judge ─▶ Verdicts
//! Claim, Evidence (EC2) ─┘
//! ```
//!
//! [`judge`] is the only way to a verdict. [`fleet`] calls it for many claims, and reads their instances from EC2.

pub mod class;
pub mod fleet;
pub mod nodes;
pub mod pool;

use self::{
    class::{Evidence, Expected, Verdict},
    pool::{PoolExpected, PoolVerdict},
};
use crate::model::Claim;

/// The two are kept apart because only the class's reasons are ours to write on a claim. The pool's are Karpenter's,
/// and come first.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Verdicts {
    pub pool: PoolVerdict,
    pub class: Verdict,
}

/// A pool or class that is `None` is not checked: its verdict has no cause and no gap.
pub fn judge(
    claim: &Claim,
    pool: Option<&PoolExpected>,
    class: Option<&Expected>,
    evidence: &Evidence<'_>,
) -> Verdicts {
    Verdicts {
        pool: pool.map(|expected| pool::judge(claim, expected)).unwrap_or_default(),
        class: class.map(|expected| class::judge(claim, expected, evidence)).unwrap_or_default(),
    }
}
