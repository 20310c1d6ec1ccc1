//! The whole of the file. The released parts can gain no key, so these wrap them.

use std::collections::BTreeMap;

use nodeward_core::{
    api::Requests,
    settings::{HistorySettings, RolloutSettings, Settings},
};
use serde_json::Value;

use super::{
    Expect, HistoryExpect, Scenario, Start, Step, is_default,
    karpenter::{Age, Quality, Stock, Workload},
    rollouts::{GateChange, LedgerChange, RolloutExpect, Seen},
    wider,
};
use nodeward_actors::runtime::messages::{ActorFault, Staff};

wider!(FullScenario: Scenario {
    "config" config: FullConfig,
    /// A stock Karpenter runs in the world.
    "stock" stock: Option<Stock>,
    "steps" steps: Vec<FullStep>,
});

wider!(FullConfig: Settings {
    "rollout" rollout: RolloutSettings,
    /// Absent, no history is kept.
    "history" history: Option<HistorySettings>,
});

wider!(
    /// What this adds to the world happens after the base's changes to classes, and before its launches.
    FullStep: Step {
        "expect" expect: Option<FullExpect>,
        /// How the nodes of each image turn out. An image that the account lacks is added to it.
        "images" images: BTreeMap<String, Quality>,
        /// By name, a merge patch for a pool's spec. A new pool has the class `default`.
        "pools" pools: BTreeMap<String, Value>,
        /// Each in full. `None` removes it.
        "workloads" workloads: BTreeMap<String, Option<Workload>>,
        /// Whether EC2 has instances to give from now on.
        "capacity" capacity: Option<bool>,
        /// By pool, the node that EC2 takes back.
        "interrupt" interrupt: BTreeMap<String, Age>,
        "gate" gate: Option<GateChange>,
        "ledger" ledger: Option<LedgerChange>,
        /// By name, a merge patch for a NodeRollout's spec. Null deletes it.
        "rollouts" rollouts: BTreeMap<String, Value>,
        /// As `kubectl replace --force` does: only the name and the spec are left.
        "replace" replace: Vec<String>,
        "rename" rename: BTreeMap<String, String>,
        /// All of a NodeRollout's annotations.
        "annotate" annotate: BTreeMap<String, Requests>,
        /// As the commands of these names do.
        "approve" approve: Vec<String>,
        "pause" pause: Vec<String>,
        "resume" resume: Vec<String>,
        "releaseAll" release_all: bool,
        "seen" seen: Option<Seen>,
        "wake" wake: Vec<Staff>,
        "sabotage" sabotage: BTreeMap<Staff, ActorFault>,
        /// Stops the process as SIGTERM does.
        "shutDown" shut_down: bool,
        "start" start: Option<FullStart>,
    }
);

wider!(FullStart: Start {
    "config" config: Option<FullConfig>,
});

wider!(FullExpect: Expect {
    "restarts" restarts: Option<BTreeMap<Staff, u64>>,
    "history" history: Option<HistoryExpect>,
    /// By name, what a NodeRollout's status shows.
    "rollouts" rollouts: BTreeMap<String, RolloutExpect>,
    /// By pool, exactly how many nodes that are not being deleted have each image.
    "nodes" nodes: BTreeMap<String, BTreeMap<String, usize>>,
    /// By pool, how many nodes Karpenter has launched in place of drifted ones.
    "newNodes" new_nodes: BTreeMap<String, usize>,
    /// By pool, how many claims have a mark that is held.
    "held" held: BTreeMap<String, usize>,
    /// Exactly the claims that have a release and are not being deleted.
    "released" released: Option<Vec<String>>,
    /// Exactly the pools that the gate is registered for.
    "gated" gated: Option<Vec<String>>,
    /// Exactly the pools that are held although their NodeRollout is gone.
    "orphans" orphans: Option<Vec<String>>,
    /// How many releases, held marks, webhook entries and ledger records there are.
    "traces" traces: Option<usize>,
    /// By the referee: every node is what its pool asks for, and no rollout has anything left to do.
    "rolled" rolled: bool,
});

impl From<Scenario> for FullScenario {
    fn from(mut base: Scenario) -> Self {
        let steps = std::mem::take(&mut base.steps).into_iter().map(Into::into).collect();
        Self { config: std::mem::take(&mut base.config).into(), steps, base, stock: None }
    }
}

impl From<Settings> for FullConfig {
    fn from(base: Settings) -> Self {
        Self { base, ..Self::default() }
    }
}

impl From<Step> for FullStep {
    fn from(mut base: Step) -> Self {
        let start = |Start { config }| FullStart { config: config.map(Into::into), ..FullStart::default() };
        Self {
            expect: base.expect.take().map(Into::into),
            wake: base.wake.drain(..).map(Into::into).collect(),
            sabotage: staffed(std::mem::take(&mut base.sabotage)),
            start: base.start.take().map(start),
            base,
            ..Self::default()
        }
    }
}

impl From<Expect> for FullExpect {
    fn from(mut base: Expect) -> Self {
        Self { restarts: base.restarts.take().map(staffed), base, ..Self::default() }
    }
}

fn staffed<T>(by_actor: BTreeMap<impl Into<Staff>, T>) -> BTreeMap<Staff, T> {
    by_actor.into_iter().map(|(actor, value)| (actor.into(), value)).collect()
}
