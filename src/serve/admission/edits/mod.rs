//! Warns of edits to classes and pools, and refuses those over a limit.
//!
//! ```text
//! NodeRollouts ──▶ EditWebhookSync ─┐
//! watch ─────────▶ ClaimIndexer ────┴─▶ EditCheck ──▶ route ──▶ report::plan::review
//! ```

mod route;
mod sync;

use std::{collections::BTreeMap, fmt, sync::Arc};

use nodeward_core::report::plan::review::{Answer, ClaimIndex, Review, Reviewer};
use parking_lot::{Mutex, MutexGuard};
use strum::{IntoStaticStr, VariantArray};

pub use self::{route::routes, sync::loops};
use crate::{k8s::WatchHealth, serve::metrics::Page};

/// All that a replica answers from. Clones share it.
#[derive(Clone, Debug, Default)]
pub struct EditCheck {
    state: Arc<Mutex<State>>,
    /// Of the replica's watch of Karpenter's kinds.
    health: WatchHealth,
}

#[derive(Debug, Default)]
struct State {
    reviewer: Reviewer,
    /// Empty unless edits are checked.
    claim_index: ClaimIndex,
    outcomes: BTreeMap<Outcome, u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "lowercase")]
enum Outcome {
    Passed,
    Warned,
    Refused,
    Unchecked,
}

impl EditCheck {
    pub fn new(health: WatchHealth) -> Self {
        Self { state: Arc::default(), health }
    }

    pub fn encode_metrics(&self, page: &mut Page<'_>) -> fmt::Result {
        let count = |outcome| self.state().outcomes.get(&outcome).copied().unwrap_or_default();
        let reviews = Outcome::VARIANTS.iter().map(|&outcome| ([("result", outcome.into())], count(outcome)));
        page.counter("edit_reviews_total", "Edits of classes and pools that this replica answered.", reviews)
    }

    fn answer(&self, review: Option<Review>) -> Answer {
        let Some(review) = review else {
            self.count(Outcome::Passed);
            return Answer::default();
        };
        let is_stale = self.health.silences().is_stale();
        let (reviewer, sample) = {
            let state = self.state();
            (state.reviewer.clone(), state.claim_index.sample(&review).filter(|_| !is_stale))
        };
        let is_checked = sample.is_some();
        let answer = reviewer.answer(&review, sample);
        self.count(match &answer {
            _ if !is_checked => Outcome::Unchecked,
            Answer { refusal: Some(_), .. } => Outcome::Refused,
            Answer { warnings, .. } if warnings.is_empty() => Outcome::Passed,
            _ => Outcome::Warned,
        });
        answer
    }

    fn count(&self, outcome: Outcome) {
        *self.state().outcomes.entry(outcome).or_default() += 1;
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }
}
