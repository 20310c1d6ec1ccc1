//! All that a report is made from.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Deref,
    rc::Rc,
};

use futures::future::{LocalBoxFuture, Shared};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    api::{NodeRollout, owner_of},
    disruption::blockers::{Blocker, pods},
    model::{Claim, Details, DetailsByKey, Key, KubernetesVersion, NodePods, Revision, View, wire::Node},
    ports::{Cloud, PortError, PortResult, Records},
    rollout::{Unready, troubled},
};

#[derive(Clone)]
pub struct Facts {
    pub cluster: ClusterFacts,
    pub view: View,
    /// Read only if awaited: a cluster's pods are many, and matter only once something drifts.
    pub nodes: Shared<LocalBoxFuture<'static, Rc<Nodes>>>,
    pub cloud: Rc<dyn Cloud>,
}

/// The facts, with those that a snapshot may be too old to hold.
#[derive(Clone)]
pub struct FullFacts {
    pub base: Facts,
    /// `None` if they were not saved.
    pub details: Option<Rc<DetailsByKey>>,
    /// The same, and read only if awaited.
    pub node_details: Option<Shared<LocalBoxFuture<'static, Rc<NodeDetails>>>>,
    /// `None` if they were not saved. A cluster without the CRD has none.
    pub rollouts: Option<PortResult<Vec<NodeRollout>>>,
    /// Those of them that are as a plan's input has them.
    pub(super) planned_rollouts: BTreeSet<String>,
    /// The record of the nodes that went. `None` if it was not saved, and read only if awaited.
    pub history: Option<Shared<LocalBoxFuture<'static, PortResult<Rc<Records>>>>>,
}

impl FullFacts {
    pub fn details_of(&self, key: &Key) -> Option<&Details> {
        self.details.as_ref()?.get(key)
    }

    /// The facts as they would be with these NodeRollouts applied.
    #[must_use]
    pub fn with_rollouts<'a>(&self, manifests: impl Iterator<Item = &'a NodeRollout>) -> Self {
        let (mut facts, mut rollouts) = (self.clone(), self.known_rollouts().to_vec());
        for manifest in manifests {
            facts.planned_rollouts.insert(manifest.name().to_owned());
            if let Some(live) = rollouts.iter_mut().find(|live| live.name() == manifest.name()) {
                live.spec = manifest.spec.clone();
            } else {
                let mut new = manifest.clone();
                new.metadata.creation_timestamp = Some(self.cluster.taken);
                new.status = troubled(&new, &Unready::NotApplied, self.cluster.taken);
                rollouts.push(new);
            }
        }
        if !facts.planned_rollouts.is_empty() {
            facts.rollouts = Some(Ok(rollouts));
        }
        facts
    }

    pub(super) fn known_rollouts(&self) -> &[NodeRollout] {
        self.rollouts.as_ref().and_then(|read| read.as_deref().ok()).unwrap_or_default()
    }

    pub(super) fn rollout_of(&self, pool: &str) -> Option<&NodeRollout> {
        owner_of(pool, self.known_rollouts())
    }

    /// Why the NodeRollouts are not known, if they are not.
    pub(super) fn unread_rollouts(&self) -> Option<String> {
        match &self.rollouts {
            None => Some("the snapshot is from before nodeward kept NodeRollouts".to_owned()),
            Some(read) => read.as_ref().err().map(|error| format!("{} {}", error.action, error.kind)),
        }
    }

    /// What a report that gives a pace or a drain cannot tell from these facts.
    pub(super) fn unsaved_blockers(&self) -> Option<String> {
        let what = "PDBs, which pods hold a node, claims' grace periods and pools' readiness";
        self.node_details.is_none().then(|| format!("{what}: the snapshot is from before nodeward kept them"))
    }

    /// The one that the claim's pool gives to new claims.
    pub(super) fn pool_grace_period(&self, claim: &Claim) -> Option<&str> {
        self.view.pools.get(claim.pool.as_ref()?)?.spec["template"]["spec"]["terminationGracePeriod"].as_str()
    }
}

impl From<Facts> for FullFacts {
    fn from(base: Facts) -> Self {
        Self {
            base,
            details: None,
            node_details: None,
            rollouts: None,
            planned_rollouts: BTreeSet::new(),
            history: None,
        }
    }
}

impl Deref for FullFacts {
    type Target = Facts;

    fn deref(&self) -> &Facts {
        &self.base
    }
}

/// A read that failed is kept as its error, for the report that needs it to say.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ClusterFacts {
    /// The time that reports call now.
    pub taken: Timestamp,
    /// Empty if it was neither given nor found.
    pub name: String,
    pub region: String,
    pub kubernetes: PortResult<KubernetesVersion>,
    /// The bundles that Karpenter may be hashing with, likeliest first.
    pub ca_bundles: Vec<CaBundle>,
    pub revisions: PortResult<Vec<Revision>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CaBundle {
    /// Where it was looked for.
    pub source: String,
    pub base64: PortResult<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Nodes {
    /// By node name.
    pub states: PortResult<BTreeMap<String, NodeState>>,
    /// The nodes that run a pod marked do-not-disrupt.
    pub held_by_pods: PortResult<BTreeSet<String>>,
}

impl Nodes {
    pub(super) fn failures<'a>(&'a self, details: Option<&'a NodeDetails>) -> impl Iterator<Item = &'a PortError> {
        let pdbs = details.and_then(|details| details.pdbs.as_ref().err());
        [self.states.as_ref().err(), self.held_by_pods.as_ref().err(), pdbs].into_iter().flatten()
    }
}

/// What the blockers' rules read of Karpenter's nodes, beyond [`Nodes`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct NodeDetails {
    /// The nodes that lack the label `karpenter.sh/initialized`.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub uninitialized: BTreeSet<String>,
    /// By node name.
    pub pods: PortResult<BTreeMap<String, NodePods>>,
    /// Whether they could be read. Each pod holds its own.
    pub pdbs: PortResult<()>,
}

impl NodeDetails {
    pub fn new(pods: PortResult<BTreeMap<String, NodePods>>, pdbs: PortResult<()>) -> Self {
        Self { uninitialized: BTreeSet::new(), pods, pdbs }
    }

    /// For [`Nodes::held_by_pods`].
    pub fn held_by_pods(&self, now: Timestamp) -> PortResult<BTreeSet<String>> {
        let pods = self.pods.as_ref().map_err(Clone::clone)?;
        let held =
            pods.iter().filter(|(_, pods)| pods::blockers(&pods.notable, now).iter().any(Blocker::is_do_not_disrupt));
        Ok(held.map(|(node, _)| node.clone()).collect())
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct NodeState {
    pub ready: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub deleting: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub do_not_disrupt: bool,
}

impl From<&Node> for NodeState {
    fn from(Node { metadata, status }: &Node) -> Self {
        Self {
            ready: status.conditions.iter().any(|found| found.r#type == "Ready" && found.status == "True"),
            deleting: metadata.deletion_timestamp.is_some(),
            do_not_disrupt: metadata.annotations.do_not_disrupt.as_deref() == Some("true"),
        }
    }
}
