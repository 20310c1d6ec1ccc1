//! Whether IAM has the role or the instance profile that a class names. Karpenter does not check a named profile.

use crate::{
    model::{Class, Identity, ProfileSource, Query},
    nodeclass::profile,
    ports::{CallContext, Cloud, PortError},
    settings::Settings,
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Presence {
    Present,
    Missing,
    /// It changes no status and no exit code: an older policy does not allow the read.
    NotChecked(NotChecked),
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NotChecked {
    #[error("isolated_vpc says that IAM cannot be reached")]
    Isolated,
    /// AWS's message is left out: it names the session, and would differ on every pod.
    #[error("{} {}", .0.action, .0.kind)]
    Failed(PortError),
}

/// `None` too if the name is not one that IAM allows, which is a failure of its own.
pub fn named_by(class: &Class) -> Option<Identity> {
    match &class.selectors.profile {
        ProfileSource::Role(role) => profile::role_name(role).ok().map(|name| Identity::Role(name.to_owned())),
        ProfileSource::Named(name) => profile::named(name).ok().map(|name| Identity::InstanceProfile(name.to_string())),
        ProfileSource::None => None,
    }
}

pub async fn check(cloud: &dyn Cloud, identity: &Identity, settings: &Settings) -> Presence {
    if settings.isolated_vpc {
        return Presence::NotChecked(NotChecked::Isolated);
    }
    match cloud.read(CallContext::default(), &Query::Identity(identity.clone())).await {
        Ok(found) if found.has_identity(identity) => Presence::Present,
        Ok(_) => Presence::Missing,
        Err(error) => Presence::NotChecked(NotChecked::Failed(error)),
    }
}
