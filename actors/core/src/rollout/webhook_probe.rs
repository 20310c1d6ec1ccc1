//! Whether the gate is in force for a pool. An entry proves nothing: the API server must be seen to hold a mark.

use std::{sync::Arc, time::Duration};

use super::PoolRollout;
use crate::{api::Gate, model::Claim, time::between};

pub(super) const PROOF_LIFETIME: Duration = Duration::from_mins(5);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum WebhookProbe {
    Shown,
    /// The pool has no claim to try it on.
    Untried,
    Failed(String),
}

impl PoolRollout {
    /// Settles the proof from what is remembered, or gives the claim to try a mark on.
    pub fn to_try(&mut self, gate: &Gate) -> Option<Arc<Claim>> {
        if !gate.entries.pools.contains(&self.name) {
            self.note_trial(gate, Err("the webhook configuration has no entry for it".to_owned()));
            return None;
        }
        let proven = self.memory.proven.as_ref();
        self.proof = if proven.is_some() { WebhookProbe::Shown } else { WebhookProbe::Untried };
        if proven
            .is_some_and(|(version, at)| *version == gate.resource_version && between(*at, self.now) < PROOF_LIFETIME)
        {
            return None;
        }
        let is_gated =
            |claim: &&Arc<Claim>| claim.release.is_none() && !self.record.releases.contains_key(claim.meta.name());
        self.staying().find(is_gated).cloned()
    }

    pub fn note_trial(&mut self, gate: &Gate, outcome: Result<(), String>) {
        self.memory.proven = outcome.is_ok().then(|| (gate.resource_version.clone(), self.now));
        self.proof = outcome.map_or_else(WebhookProbe::Failed, |()| WebhookProbe::Shown);
    }

    /// A mark has been seen to get through, so the next pass tries the gate again.
    pub fn doubt_proof(&mut self) {
        self.memory.proven = None;
    }
}
