//! What a pool's spec alone says about how fast its drifted nodes can be replaced.

use jiff::Timestamp;
use serde_json::Value;

use super::budget::{Budgets, Opening, RefusedSchedule, Unlimited, UnreadableBudgets};
use crate::{hash::size, model::Pool};

/// A pool with `replicas`. It launches a replacement before it terminates a node, so `limits.nodes` must be higher.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct StaticPool {
    pub replicas: usize,
    /// `limits.nodes`.
    pub limit: Option<usize>,
}

impl StaticPool {
    pub(crate) fn of(pool: &Pool) -> Option<Self> {
        let count = |value: &Value| match value {
            Value::String(text) => size::whole_units(text),
            Value::Number(number) => size::whole_units(&number.to_string()),
            _ => None,
        };
        Some(Self { replicas: count(&pool.spec["replicas"])?, limit: count(&pool.spec["limits"]["nodes"]) })
    }
}

/// Why a pool never replaces a drifted node, until it is edited.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PermanentBlocker {
    #[error("{0}")]
    RefusedSchedule(RefusedSchedule),
    #[error("a budget of 0 for drift is active at all times, now {budget}")]
    NoAllowance { budget: String },
    #[error("limits.nodes ({limit}) leaves no room above replicas ({replicas}) for a replacement")]
    NodeLimit { replicas: usize, limit: usize },
}

/// Empty if the pool can roll for drift at some time from `now` on.
pub fn permanent_blockers(pool: &Pool, now: Timestamp) -> Result<Vec<PermanentBlocker>, UnreadableBudgets> {
    let budgets = Budgets::of(pool)?;
    let mut found: Vec<_> =
        budgets.refused_schedules().iter().cloned().map(PermanentBlocker::RefusedSchedule).collect();
    if found.is_empty() && budgets.opening(now) == Opening::Never {
        found.extend(
            budgets.in_force(now, 1).map(|(budget, _)| PermanentBlocker::NoAllowance { budget: budget.to_string() }),
        );
    }
    // A pool that is scaled to nothing has nothing to replace.
    if let Some(StaticPool { replicas: replicas @ 1.., limit: Some(limit) }) = StaticPool::of(pool)
        && limit <= replicas
    {
        found.push(PermanentBlocker::NodeLimit { replicas, limit });
    }
    Ok(found)
}

/// `None` if a budget, or a static pool's node limit, always keeps some of its nodes from going with the rest.
pub fn unlimited(pool: &Pool, now: Timestamp) -> Result<Option<Unlimited>, UnreadableBudgets> {
    let is_limited_by_nodes =
        StaticPool::of(pool).is_some_and(|pool| pool.limit.is_some_and(|limit| limit / 2 < pool.replicas));
    Ok(Budgets::of(pool)?.unlimited(now).filter(|_| !is_limited_by_nodes))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::disruption::budget::tests::{january, pool};

    fn why_never(spec: Value) -> Vec<String> {
        permanent_blockers(&pool(spec), january(5, "12:00")).unwrap().iter().map(ToString::to_string).collect()
    }

    #[test]
    fn a_pool_that_can_never_roll_says_why() {
        let with = |budget| json!({"disruption": {"budgets": [budget]}});
        let during = |schedule| with(json!({"nodes": "0", "schedule": schedule, "duration": "8h"}));
        assert_eq!(
            why_never(with(json!({"nodes": "0%"}))),
            ["a budget of 0 for drift is active at all times, now budgets[0] (nodes: 0%)"]
        );
        assert_eq!(
            why_never(during("0 0 * * 7")),
            [r#"Karpenter refuses the schedule "0 0 * * 7" of budgets[0]: weekday 7 is outside 0-6"#]
        );
        assert_eq!(
            why_never(json!({"replicas": 1000, "limits": {"nodes": "1k"}})),
            ["limits.nodes (1000) leaves no room above replicas (1000) for a replacement"]
        );
        for rolls in
            [during("0 9 * * *"), json!({"replicas": 4, "limits": {"nodes": 5}}), json!({"limits": {"nodes": 0}})]
        {
            assert_eq!(why_never(rolls), [""; 0]);
        }
    }

    #[test]
    fn a_static_pools_node_limit_limits_its_pace() {
        let pace = |limit: u8| {
            let spec = json!({"replicas": 4, "limits": {"nodes": limit}, "disruption": {"budgets": []}});
            unlimited(&pool(spec), january(5, "12:00")).unwrap()
        };
        assert_eq!((pace(7), pace(8)), (None, Some(Unlimited::Always)));
    }
}
