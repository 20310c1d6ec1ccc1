//! The reasons why a drifted node has not been replaced yet.

use std::fmt;

use jiff::Timestamp;
use serde::Serialize;

use crate::{
    api::Phase,
    model::{Key, ReservationId, listed},
    time::whole_seconds,
};

/// The variants are in the order in which Karpenter checks them. Pods and PDBs are named with their namespace.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum Blocker {
    /// The gate holds the claim's `Drifted` condition for this NodeRollout.
    Rollout {
        rollout: String,
        phase: Phase,
        /// The pool whose step the rollout is at, if it is not this claim's pool.
        #[serde(skip_serializing_if = "Option::is_none")]
        pool: Option<String>,
        /// Counted from 1. It is 0 while no rollout is in progress.
        step: usize,
        steps: usize,
    },
    /// The gate holds the claim's `Drifted` condition, and no NodeRollout names its pool.
    RolloutGone,
    /// The gate holds the claim's `Drifted` condition, and the NodeRollouts could not be read.
    RolloutUnknown,
    NoNode,
    NotInitialized,
    /// Karpenter has chosen it already, and waits for its replacement.
    BeingReplaced {
        reason: String,
    },
    NodeDoNotDisrupt,
    PoolMissing,
    ClassMissing {
        class: Key,
    },
    PodDoNotDisrupt {
        pod: String,
        until: Option<Timestamp>,
    },
    Pdb {
        pdb: String,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pods: Vec<String>,
    },
    SeveralPdbs {
        pdbs: Vec<String>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pods: Vec<String>,
    },
    Budget {
        budget: String,
        allowance: usize,
        unavailable: usize,
        /// When the budgets' schedules next allow a disruption.
        opens: Option<Timestamp>,
    },
    AboveReplicas {
        replicas: usize,
        claims: usize,
    },
    NodeLimit {
        limit: usize,
        claims: usize,
    },
    ClassNotReady {
        class: Key,
        reason: String,
    },
    PoolNotReady {
        reason: String,
    },
    /// The pool can launch only into reservations. These are all that it could use.
    ReservationsFull {
        reservations: Vec<ReservationId>,
    },
}

impl Blocker {
    pub fn is_do_not_disrupt(&self) -> bool {
        matches!(self, Self::NodeDoNotDisrupt | Self::PodDoNotDisrupt { .. })
    }
}

impl fmt::Display for Blocker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let of = |pods: &[String]| if pods.is_empty() { String::new() } else { format!(" of {}", listed(pods)) };
        match self {
            Self::Rollout { rollout, phase: Phase::Idle, .. } => {
                write!(f, "NodeRollout {rollout} lets drift through in steps")
            }
            Self::Rollout { rollout, phase, pool, step, steps } => {
                write!(f, "NodeRollout {rollout} is {}", phase.name())?;
                if *step > 0 {
                    write!(f, " at step {step} of {steps}")?;
                }
                pool.as_ref().map_or(Ok(()), |pool| write!(f, " in pool {pool}"))
            }
            Self::RolloutGone => write!(f, "the rollout gate is shut, though no NodeRollout names the pool"),
            Self::RolloutUnknown => write!(f, "the rollout gate is shut"),
            Self::NoNode => write!(f, "the claim has no Node"),
            Self::NotInitialized => write!(f, "the node is not initialized"),
            Self::BeingReplaced { reason } => write!(f, "Karpenter has begun ({reason}), and waits for a replacement"),
            Self::NodeDoNotDisrupt => write!(f, "the node is marked do-not-disrupt"),
            Self::PoolMissing => write!(f, "its pool does not exist"),
            Self::ClassMissing { class } => write!(f, "{class} does not exist"),
            Self::PodDoNotDisrupt { pod, until: None } => write!(f, "pod {pod} is marked do-not-disrupt"),
            Self::PodDoNotDisrupt { pod, until: Some(until) } => {
                write!(f, "pod {pod} is marked do-not-disrupt until {}", whole_seconds(*until))
            }
            Self::Pdb { pdb, pods } => write!(f, "PDB {pdb} allows no eviction{}", of(pods)),
            Self::SeveralPdbs { pdbs, pods } => {
                write!(f, "PDBs {} overlap, which forbids any eviction{}", listed(pdbs), of(pods))
            }
            Self::Budget { budget, allowance, unavailable, opens } => {
                write!(f, "{budget} allows {allowance}")?;
                if *allowance > 0 {
                    write!(f, ", used up by {unavailable} not ready or going")?;
                }
                opens.map_or(Ok(()), |opens| write!(f, "; the next window opens at {opens}"))
            }
            Self::AboveReplicas { replicas, claims } => {
                write!(f, "the static pool is above its replicas ({claims} of {replicas})")
            }
            Self::NodeLimit { limit, claims } => {
                write!(f, "the static pool is at its limits.nodes ({claims} of {limit}), so no replacement can start")
            }
            Self::ClassNotReady { class, reason } => write!(f, "{class} is not ready ({reason})"),
            Self::PoolNotReady { reason } => write!(f, "the pool is not ready ({reason})"),
            Self::ReservationsFull { reservations } if reservations.is_empty() => {
                write!(f, "the pool launches only into reservations, and its class has none that it can use")
            }
            Self::ReservationsFull { reservations } => {
                write!(f, "the pool launches only into reservations, and no slot is free in {}", listed(reservations))
            }
        }
    }
}
