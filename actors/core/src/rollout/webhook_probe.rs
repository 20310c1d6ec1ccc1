//! Whether the gate works for a pool. An entry in the webhook configuration does not prove that, so we set `Drifted` on
//! one claim in a dry run and check that the API server answers with Unknown.

use std::{sync::Arc, time::Duration};

use super::{Memory, PoolRollout};
use crate::{api::Gate, model::Claim, time::between};

pub(super) const PROBE_LIFETIME: Duration = Duration::from_mins(5);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum WebhookProbe {
    Shown,
    /// The pool has no claim to try it on.
    Untried,
    Failed(String),
}

impl PoolRollout {
    /// The claim to make the dry run on, unless a recent dry run against this configuration already gives the answer.
    pub fn dry_run_object(&mut self, gate: &Gate) -> Option<Arc<Claim>> {
        if !gate.entries.pools.contains(&self.name) {
            self.record_dry_run(gate, Err("the webhook configuration has no entry for it".to_owned()));
            return None;
        }
        let proven = self.memory.proven.as_ref();
        self.probe = if proven.is_some() { WebhookProbe::Shown } else { WebhookProbe::Untried };
        if proven.is_some_and(|(version, at)| {
            *version == gate.resource_version && between(*at, self.clock.now) < PROBE_LIFETIME
        }) {
            return None;
        }
        self.gated_claim().cloned()
    }

    fn gated_claim(&self) -> Option<&Arc<Claim>> {
        self.not_deleting()
            .find(|claim| claim.release.is_none() && !self.record.releases.contains_key(claim.meta.name()))
    }

    /// Once every claim is released, no dry run is possible, and the gate has nothing left to hold.
    pub(super) fn awaits_dry_run(&self) -> bool {
        match self.probe {
            WebhookProbe::Shown => false,
            WebhookProbe::Untried => self.gated_claim().is_some(),
            WebhookProbe::Failed(_) => true,
        }
    }

    pub fn record_dry_run(&mut self, gate: &Gate, outcome: Result<(), String>) {
        self.memory.proven = outcome.is_ok().then(|| (gate.resource_version.clone(), self.clock.now));
        self.probe = outcome.map_or_else(WebhookProbe::Failed, |()| WebhookProbe::Shown);
    }
}

impl Memory {
    /// A `Drifted` condition got through the gate as True, so the next pass makes the dry run again.
    pub fn forget_dry_run(&mut self) {
        self.proven = None;
    }
}
