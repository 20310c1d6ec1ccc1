//! The parts of the file that describe the simulated Karpenter, its nodes and their pods.

use serde::{Deserialize, Serialize};

use super::{ScenarioPeriod, is_default};

part!(
    KarpenterModel {
        /// Karpenter leaves classes and their drift to nodeward, and holds no Lease.
        jobs_removed: bool,
        /// Absent, 1. The pods of a daemon take no room.
        pods_per_node: Option<usize>,
        /// From a change to a pool or class until the last claim has `Drifted`. Absent, 3 s.
        marks_within: Option<ScenarioPeriod>,
        /// From choosing a drifted node until it shows on the claim. Absent, 1 s.
        decides_in: Option<ScenarioPeriod>,
        /// From an instance's launch until its node registers. Absent, 20 s.
        boots_in: Option<ScenarioPeriod>,
    }
);

part!(
    /// How the nodes of an image behave.
    ImageBehavior {
        defect: Option<Defect>,
        /// How long a node stays healthy after it registers.
        after: ScenarioPeriod,
    }
);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Defect {
    NeverRegisters,
    NotReady,
    PodsCrashLoop,
    PodsUnready,
}

part!(
    /// A Deployment, or a `DaemonSet`.
    Workload {
        /// Absent, `default`.
        pool: Option<String>,
        replicas: usize,
        /// One pod on each of the pool's nodes.
        daemon: bool,
        /// It has a PDB that allows this many of its pods to be down.
        max_unavailable: Option<usize>,
        do_not_disrupt: bool,
        /// Its pods crash on every node.
        crash_loops: bool,
    }
);

impl Workload {
    pub(crate) const MAX_REPLICAS: usize = 1000;

    pub(crate) fn pool(&self) -> &str {
        self.pool.as_deref().unwrap_or("default")
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Age {
    Oldest,
    Newest,
}
