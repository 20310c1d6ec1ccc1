//! Makes a [`LaunchWrite`] through the cluster port, for the rollout job and for `rollout release-all`.

use serde_json::Value;

use super::{LaunchWrite, patch};
use crate::{
    model::{Claim, Object, wire::Node},
    ports::{Cluster, ClusterExt as _, ErrorKind, Patch, PortResult, unless},
    rollout::patch::images,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Written {
    Nothing,
    Changed,
    Deleted,
}

pub async fn send(cluster: &(impl Cluster + ?Sized), write: &LaunchWrite) -> PortResult<Written> {
    match write {
        LaunchWrite::CreateCopy(copy) => cluster.copy_class(copy).await?,
        LaunchWrite::RestoreImages(copy, entries) => drop(cluster.patch(&images(copy, entries)).await?),
        LaunchWrite::DeleteCopy(copy) => return cluster.delete(&copy.meta).await.map(|()| Written::Deleted),
        LaunchWrite::CreateCanary(claim) => cluster.create_claim(claim).await?,
        LaunchWrite::Cordon(claim) => {
            let node = node_of(cluster, claim).await?;
            let Some((node, patch)) = node.as_ref().and_then(|node| Some((node, patch::cordon(node)?))) else {
                return Ok(Written::Nothing);
            };
            cluster.patch_node(node.name(), &patch).await?;
        }
        LaunchWrite::Uncordon(claim) => patch_both(cluster, claim, patch::uncordon(claim)).await?,
        LaunchWrite::Unprotect(claim) => patch_both(cluster, claim, patch::unprotect(claim)).await?,
        LaunchWrite::DeleteCanary(claim) => {
            // A Node that has been uncordoned may run workloads, whatever its claim says.
            if node_of(cluster, claim).await?.is_some_and(|node| !patch::is_closed_to_pods(&node)) {
                patch_both(cluster, claim, patch::uncordon(claim)).await?;
            } else {
                return delete_if(cluster, claim, |live| live.is_canary).await;
            }
        }
        LaunchWrite::DeleteFailed(claim) => {
            let is_as_read =
                |live: &Claim| live.node.is_none() && live.launched == claim.launched && !live.do_not_disrupt;
            return delete_if(cluster, claim, is_as_read).await;
        }
        LaunchWrite::MarkForRollback(claim) => {
            let Some(patch) = patch::mark_for_rollback(claim) else { return Ok(Written::Nothing) };
            cluster.patch(&patch).await?;
        }
        LaunchWrite::RestoreHash(claim) => {
            let Some(patch) = patch::restore_hash(claim) else { return Ok(Written::Nothing) };
            cluster.restore(&patch).await?;
        }
    }
    Ok(Written::Changed)
}

async fn node_of(cluster: &(impl Cluster + ?Sized), claim: &Claim) -> PortResult<Option<Node>> {
    let Some(name) = claim.node.as_deref() else { return Ok(None) };
    cluster.node(name).await
}

/// The Node comes first, since only the claim shows that something is left to undo.
async fn patch_both(
    cluster: &(impl Cluster + ?Sized),
    claim: &Claim,
    (of_node, of_claim): (Value, Patch),
) -> PortResult<()> {
    if let Some(node) = claim.node.as_deref() {
        unless(ErrorKind::NotFound, cluster.patch_node(node, &of_node).await)?;
    }
    cluster.restore(&of_claim).await.map(drop)
}

/// The watch may lag, so the claim is read live.
async fn delete_if(
    cluster: &(impl Cluster + ?Sized),
    claim: &Claim,
    may_go: impl Fn(&Claim) -> bool,
) -> PortResult<Written> {
    match cluster.get(&claim.meta).await? {
        Some(Object::Claim(live)) if live.meta.uid == claim.meta.uid && !live.meta.deleting && may_go(&live) => {
            cluster.delete(&claim.meta).await.map(|()| Written::Deleted)
        }
        _ => Ok(Written::Nothing),
    }
}
