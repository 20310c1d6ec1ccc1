//! Whether Karpenter has updated a claim's `Drifted` condition since the last change to its pool or class.

use crate::{
    drift::{
        self, Verdicts,
        class::{Evidence, Expected},
        pool::{PoolExpected, PoolReason},
    },
    model::{Claim, Class, ClusterIdentity, DriftReason, Pool},
};

/// The drift that Karpenter is due to report, as far as that can be known without asking EC2.
pub(super) struct ExpectedDrift {
    pool: PoolExpected,
    class: Expected,
}

impl ExpectedDrift {
    pub fn of(pool: &Pool, class: &Class, cluster_identity: &ClusterIdentity) -> Self {
        Self { pool: PoolExpected::planned(pool, None), class: Expected::of(class, None, cluster_identity) }
    }

    fn judge(&self, claim: &Claim) -> Verdicts {
        drift::judge(claim, Some(&self.pool), Some(&self.class), &Evidence::unread())
    }

    pub fn finds_more_than_hashes(&self, claim: &Claim) -> bool {
        let Verdicts { pool, class } = self.judge(claim);
        pool.causes.iter().any(|cause| cause.reason() != PoolReason::Hash)
            || class.causes.iter().any(|cause| cause.reason() != DriftReason::Hash)
    }

    /// Whether the claim lacks a `Drifted` condition that is due, or has one that is due to be cleared.
    pub fn finds_mark_late(&self, claim: &Claim) -> bool {
        let Verdicts { pool, class } = self.judge(claim);
        if !pool.causes.is_empty() || !class.causes.is_empty() {
            return claim.launched.is_some() && claim.mark.is_none();
        }
        claim.marked_for().is_some_and(|reason| !class.has_gap_in(reason))
            || PoolReason::marked_on(claim).is_some_and(|reason| pool.disproves(reason))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::{
        model::{Key, Kind, Meta, labels::CAPACITY_TYPE},
        samples::{claim, class, cluster_identity},
    };

    fn is_late(wanted: &str, labels: &Value, is_marked: bool) -> bool {
        let class = class(&json!({}));
        let requirements = json!([{"key": "team", "operator": "In", "values": [wanted]}]);
        let meta = Meta { key: Key::new(Kind::NodePool, "default"), ..class.meta.clone() };
        let pool = Pool::new(meta, None, json!({"template": {"spec": {"requirements": requirements}}}));
        let mut conditions = vec![json!({"type": "Launched", "status": "True"})];
        conditions
            .extend(is_marked.then(|| json!({"type": "Drifted", "status": "True", "reason": "RequirementsDrifted"})));
        let claim = claim(&json!({"metadata": {"labels": labels}, "status": {"conditions": conditions}}));
        ExpectedDrift::of(&pool, &class, &cluster_identity()).finds_mark_late(&claim)
    }

    #[test]
    fn a_requirement_on_any_label_is_due_to_set_or_clear_the_condition() {
        let labels = json!({"team": "a", CAPACITY_TYPE: "spot"});
        assert!(is_late("b", &labels, false));
        assert!(!is_late("b", &labels, true));
        assert!(is_late("a", &labels, true));
        assert!(!is_late("a", &labels, false));
    }

    #[test]
    fn a_missing_label_counts_only_where_all_labels_are_known() {
        assert!(is_late("a", &json!({CAPACITY_TYPE: "spot"}), false));
        assert!(!is_late("a", &json!({}), false));
        assert!(!is_late("a", &json!({}), true));
    }
}
