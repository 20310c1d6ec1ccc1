//! The steps that a NodeRollout puts between drifted nodes and their replacement.

use nodeward_core::{
    api::Phase,
    report::{
        counted,
        rollout::{PoolSteps, RemainingStep, RemainingSteps},
    },
};

use super::{
    document::{Document, cell},
    waiting::age,
};

pub fn lay_out(rollouts: &[RemainingSteps], document: &mut Document) {
    let rows = rollouts.iter().flat_map(|rollout| {
        rollout
            .pools
            .iter()
            .map(|pool| vec![cell(&rollout.name), cell(&pool.name), pool.steps.iter().map(step).collect()])
    });
    document.table(&["ROLLOUT", "POOL", "STEPS AHEAD"], rows);
    for rollout in rollouts {
        document.list_with_end(&format!("NodeRollout {}", rollout.name), &[], &notes(rollout));
    }
}

fn step(RemainingStep { step, nodes, soak_seconds, .. }: &RemainingStep) -> String {
    format!("step {step}: up to {}, then a soak of {}", counted(*nodes, "node"), age(*soak_seconds))
}

fn notes(rollout: &RemainingSteps) -> Vec<String> {
    let unready = rollout.not_ready.iter().map(|why| format!("it is not ready: {why}"));
    let paused = (rollout.phase == Phase::Paused).then(|| "it is paused, and must be resumed".to_owned());
    let approval = rollout.approval.iter().map(|approval| {
        format!(
            "it needs approval, since {} is more than {}",
            counted(approval.drifted, "drifted node"),
            approval.above
        )
    });
    let ignored = (rollout.ignored > 0).then(|| {
        format!("it ignores all the drift of {}, which it does not replace", counted(rollout.ignored, "node"))
    });
    let restart =
        |pool: &PoolSteps| format!("pool {} gets a new target, and starts again at the first step", pool.name);
    unready
        .chain(paused)
        .chain(approval)
        .chain(ignored)
        .chain(rollout.pools.iter().filter(|pool| pool.restarts).map(restart))
        .collect()
}
