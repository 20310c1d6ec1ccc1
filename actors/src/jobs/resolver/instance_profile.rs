//! The pass's step for the instance profile: protect, then create, then attach. Status comes last.

use nodeward_core::{
    model::{Change, Failure, FailureReason, Profile, ProfileName, ProfileSource, Query, Refresh},
    nodeclass::{lookup::profiles, profile, profile::ProfileStep, resolution::Found},
    ports::{CallContext, Cloud, ErrorKind, PortResult},
};

use super::pass::Pass;
use crate::runtime::{
    env::LogMessage,
    messages::{Protect, Protection},
};

impl Pass {
    /// The name that status should have.
    pub async fn keep_profile(&mut self, manages: bool) -> Found<Option<ProfileName>> {
        let class = self.class.clone();
        let name = match &class.selectors.profile {
            ProfileSource::None => return Ok(None),
            ProfileSource::Named(name) => profile::named(name)?,
            ProfileSource::Role(role) if manages => self.provide(profile::role_name(role)?).await?,
            ProfileSource::Role(role) => {
                if self.listed_with(profile::role_name(role)?).await?.is_none() {
                    let message = format!("we would give it an instance profile with the role {role}");
                    self.log_messages.insert(LogMessage::info("ProfileDiffers", message));
                }
                return Ok(class.status.instance_profile.clone());
            }
        };
        if manages && class.status.instance_profile.as_ref() != Some(&name) {
            self.protect(&name).await?;
        }
        Ok(Some(name))
    }

    /// The profile in status, if the listing that all classes share shows it in place with this role.
    async fn listed_with(&self, role: &str) -> PortResult<Option<Profile>> {
        let (cluster_identity, class) = (self.env().cluster_identity(), &self.class);
        let Some(name) = &class.status.instance_profile else { return Ok(None) };
        let is_legacy = *name == profile::legacy_name(cluster_identity, class.meta.name());
        let path_prefix = if is_legacy { "/".to_owned() } else { profile::cluster_path(cluster_identity) };
        let listing = self.shared.cache.ask(&Query::Profiles { path_prefix }, Refresh::EachInterval).await?;
        let found = listing.profiles.get(name.as_str());
        Ok(found
            .filter(|found| profile::is_placed_for(cluster_identity, class, found) && profile::has_role(found, role))
            .cloned())
    }

    async fn provide(&mut self, role: &str) -> Found<ProfileName> {
        let (shared, class) = (self.shared.clone(), self.class.clone());
        let (env, class) = (&*shared.env, &*class);
        match self.listed_with(role).await {
            Ok(Some(listed)) if self.is_proven(&listed) => return Ok(listed.name),
            // The listing only saves calls. If IAM is struggling, though, a call for each class won't help.
            Err(error) if error.kind != ErrorKind::Denied => return Err(error.into()),
            _ => {}
        }

        let names = profile::names_to_try(env.cluster_identity(), class, role);
        for name in &names {
            let found = profiles::get(env, name).await?;
            match profile::step(env.cluster_identity(), class, role, name, found.as_ref()) {
                ProfileStep::PassOver => continue,
                ProfileStep::Keep => {
                    self.shared.proven.borrow_mut().extend(found.map(|found| (class.meta.key.clone(), found)));
                }
                step @ (ProfileStep::Create | ProfileStep::Attach) => {
                    let is_rotation = class
                        .status
                        .instance_profile
                        .as_ref()
                        .is_some_and(|old| old != name && profile::looks_managed(env.cluster_identity(), old));
                    if is_rotation
                        && step == ProfileStep::Create
                        && let Some(earlier) = self.take_up_earlier(role).await?
                    {
                        return Ok(earlier);
                    }
                    self.require_own_cluster().await?;
                    self.make(name, role, step).await?;
                }
            }
            return Ok(name.clone());
        }
        let message = format!(
            "{} is taken by a profile that is not this class's, or has another role",
            nodeward_core::model::listed(names.last())
        );
        Err(Failure::new(FailureReason::InstanceProfileConflict, message))
    }

    /// Goes back to a profile that the class had for this role. Otherwise two pipelines that fight over
    /// the role would fill the account's quota.
    async fn take_up_earlier(&self, role: &str) -> Found<Option<ProfileName>> {
        let (env, class) = (self.env(), &self.class);
        let listing = match profiles::list(env, &profile::path(env.cluster_identity(), class)).await {
            Err(error) if error.kind == ErrorKind::Denied => return Ok(None),
            listing => listing?,
        };
        let Some(Profile { name, .. }) = profile::earlier(env.cluster_identity(), class, role, &listing) else {
            return Ok(None);
        };
        // Only once the guard holds it does a read show that the collector has left it alone.
        self.protect(name).await?;
        let found = profiles::get(env, name).await?;
        if profile::step(env.cluster_identity(), class, role, name, found.as_ref()) != ProfileStep::Keep {
            return Ok(None);
        }
        let message = format!("{name}, which it had before for the role {role}, is in use again");
        env.log_about(&class.meta, LogMessage::info("ProfileRotated", message).with_event());
        Ok(Some(name.clone()))
    }

    fn is_proven(&self, listed: &Profile) -> bool {
        let proven = self.shared.proven.borrow();
        proven
            .get(&self.class.meta.key)
            .is_some_and(|proven| proven.name == listed.name && proven.created == listed.created)
    }

    /// A failure leaves the profile half made, and the next pass finishes it.
    async fn make(&self, name: &ProfileName, role: &str, step: ProfileStep) -> Found<()> {
        let (env, class) = (self.env(), &self.class);
        self.protect(name).await?;
        if step == ProfileStep::Create {
            let (path, tags) =
                (profile::path(env.cluster_identity(), class), profile::tags(env.cluster_identity(), class));
            // "Already exists" is a failure too: until we can read it, nothing proves it ours.
            env.write(CallContext::default(), &Change::CreateProfile { name: name.clone(), path, tags }).await?;
        }
        env.write(CallContext::default(), &Change::AddRole { profile: name.clone(), role: role.to_owned() })
            .await
            .map_err(|error| match error.kind {
                ErrorKind::NotFound => {
                    Failure::new(FailureReason::RoleNotFound, format!("IAM has no role named {role}"))
                }
                _ => error.into(),
            })?;

        let log_message = match &class.status.instance_profile {
            None => LogMessage::info("ProfileCreated", format!("{name}, with the role {role}")),
            Some(old) if old == name => {
                LogMessage::warning("ProfileRepaired", format!("{name} has the role {role} again"))
            }
            Some(old) => LogMessage::info("ProfileRotated", format!("{name}, with the role {role}, replaces {old}")),
        };
        env.log_about(&class.meta, log_message.with_event());
        Ok(())
    }

    /// Has the guard hold the profile that we move to, and the one that we leave.
    async fn protect(&self, name: &ProfileName) -> Found<()> {
        let leaving = self.class.status.instance_profile.iter().filter(|old| *old != name);
        let names = [name].into_iter().chain(leaving).cloned().collect();
        match self.env().to.protect.send(Protect(names)).await.unwrap_or(Protection::Unavailable) {
            Protection::Done => Ok(()),
            Protection::Condemned(name) => {
                Err(Failure::new(FailureReason::Retrying, format!("{name} is being deleted")))
            }
            Protection::Unavailable => Err(Failure::new(FailureReason::Retrying, "the profile guard is restarting")),
        }
    }
}
