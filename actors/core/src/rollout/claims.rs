//! What a rollout reads from a claim.

use crate::model::{Api, Claim, Kind};

pub(super) fn pool_of(claim: &Claim) -> Option<&str> {
    let pool = claim.pool.as_ref().filter(|pool| pool.kind == Kind::NodePool && claim.meta.api == Api::V1)?;
    Some(&pool.name)
}

/// The name of its Node, or its own until it has one.
pub(super) fn node_name(claim: &Claim) -> &str {
    claim.node.as_deref().unwrap_or(claim.meta.name())
}

/// Karpenter has chosen the claim for disruption, and may have launched its replacement.
pub(super) fn has_begun(claim: &Claim) -> bool {
    claim.disruption.is_some()
}

/// The claim's `Drifted` condition is True, so Karpenter is free to replace it.
pub(super) fn is_not_held(claim: &Claim) -> bool {
    claim.mark.is_some() && !claim.held
}
