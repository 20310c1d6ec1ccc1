//! Live reads about instance profiles.

use crate::{
    model::{ClusterIdentity, Profile, ProfileName, Query},
    nodeclass::collect::{References, Spared},
    ports::{CallContext, Cloud, PortResult},
};

/// Reads one profile, with its tags.
pub async fn get(cloud: &dyn Cloud, name: &ProfileName) -> PortResult<Option<Profile>> {
    Ok(cloud.read(CallContext::default(), &Query::Profile(name.clone())).await?.profiles.into_values().next())
}

/// Lists profiles, without their tags. Callers check each path themselves.
pub async fn list(cloud: &dyn Cloud, path_prefix: &str) -> PortResult<Vec<Profile>> {
    Ok(cloud
        .read(CallContext::default(), &Query::Profiles { path_prefix: path_prefix.to_owned() })
        .await?
        .profiles
        .into_values()
        .collect())
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Inspection {
    Gone,
    Spared(Spared),
    /// Provably ours, and used by no class, claim or instance.
    Unused(Profile),
}

pub async fn inspect(
    cloud: &dyn Cloud,
    name: &ProfileName,
    references: &References,
    cluster_identity: &ClusterIdentity,
) -> PortResult<Inspection> {
    let Some(profile) = get(cloud, name).await? else { return Ok(Inspection::Gone) };
    if let Err(spared) = references.clear(cluster_identity, &profile) {
        return Ok(Inspection::Spared(spared));
    }
    let users = cloud.read(CallContext::default(), &Query::InstancesWithProfile { arn: profile.arn.clone() }).await?;
    Ok(match users.instances.into_values().next() {
        Some(instance) => Inspection::Spared(Spared::OnInstance(instance.id)),
        None => Inspection::Unused(profile),
    })
}
