//! The pass over a class that is being deleted: wait for its claims, clear up, let it go.

use nodeward_core::{
    codec::patch,
    model::{Change, Failure, FailureReason, Filter, ProfileName, ProfileSource, Query, View},
    nodeclass::{
        collect::{References, Spared},
        lookup::{profiles, profiles::Inspection},
        profile,
    },
    ports::{CallContext, Cloud, ErrorKind, PortResult, unless},
};
use tokio::time::Instant;

use super::pass::Pass;
use crate::runtime::env::LogMessage;

/// With the backoff between them, about seven minutes.
const TRIES_FOR_AN_INSTANCE_TO_END: u32 = 15;

impl Pass {
    pub async fn finalize(&mut self) -> PortResult<()> {
        if !self.class.has_finalizer() || !self.env().manages() || self.waits_for_claims(&self.view.clone()) {
            return Ok(());
        }
        match self.clear_up().await {
            Ok(true) => {
                self.write(patch::finalizer(&self.class, false)).await?;
                self.env().log_about(&self.class.meta, LogMessage::info("Finalized", "nothing of it is left in use"));
            }
            // The view has not seen the claim yet, and might never if it is short-lived.
            Ok(false) => self.retry = true,
            Err(failure) => {
                self.retry = true;
                self.log_messages.insert(LogMessage::warning("FinalizerBlocked", failure.message).with_event());
            }
        }
        Ok(())
    }

    fn waits_for_claims(&mut self, view: &View) -> bool {
        let waits = view.claims_of(&self.class.meta.key).next().is_some();
        if waits {
            let log_message =
                LogMessage::info("WaitingOnNodeClaimTermination", "claims that were launched from it still exist");
            self.log_messages.insert(log_message.with_event());
        }
        waits
    }

    /// `false` if a live read finds that the class has claims after all, or is gone.
    async fn clear_up(&mut self) -> Result<bool, Failure> {
        let names =
            self.profile_names().await.or_else(|error| if self.needs_iam() { Err(error) } else { Ok(Vec::new()) })?;
        let live = self.env().live_classes_and_claims().await?;
        // Our view may lag, and a later class of this name has the same tags and may name the same profile.
        let is_still_there = live.get(&self.class.meta.key).is_some_and(|now| now.meta().uid == self.class.meta.uid);
        if !is_still_there || self.waits_for_claims(&live) {
            return Ok(false);
        }
        if let Some(object) = live.unreadable_user() {
            let message = format!("{} cannot be read, and may use this class or its profile", object.meta.key);
            return Err(Failure::new(FailureReason::Unreadable, message));
        }

        let references = References::of(&live, self.env().cluster_identity(), Some(&self.class.meta.key));
        if !names.is_empty() {
            self.shared.env.require_own_cluster(&live).await?;
        }
        let mut results = Vec::new();
        for name in &names {
            results.push(
                self.delete_own_profile(name, &references)
                    .await
                    .or_else(|error| if self.needs_iam() { Err(error) } else { Ok(()) }),
            );
        }
        results.push(self.delete_launch_templates(&live).await);
        results.into_iter().collect::<Result<(), _>>()?;
        Ok(true)
    }

    /// Whether the class is known to own a profile. If not, IAM is tried but cannot hold it up, and
    /// anything from an earlier role is left to the collector.
    fn needs_iam(&self) -> bool {
        match &self.class.selectors.profile {
            ProfileSource::Role(_) => true,
            ProfileSource::Named(named) => (self.class.status.instance_profile.as_ref())
                .is_some_and(|name| name != named && profile::looks_managed(self.env().cluster_identity(), name)),
            ProfileSource::None => false,
        }
    }

    async fn profile_names(&self) -> PortResult<Vec<ProfileName>> {
        let (env, class) = (self.env(), &self.class);
        if env.settings().isolated_vpc {
            return Ok(Vec::new());
        }
        let listing = profiles::list(env, "/").await?;
        Ok(listing
            .into_iter()
            .filter(|found| profile::is_placed_for(env.cluster_identity(), class, found))
            .map(|found| found.name)
            .collect())
    }

    async fn delete_own_profile(&self, name: &ProfileName, references: &References) -> Result<(), Failure> {
        let (env, class) = (self.env(), &self.class);
        let proof_began = Instant::now();
        let log_message = match profiles::inspect(env, name, references, env.cluster_identity()).await? {
            Inspection::Unused(found) if profile::belongs_to(env.cluster_identity(), class, &found) => {
                env.delete_profile(&found, proof_began).await?;
                LogMessage::info("ProfileDeleted", format!("deleted {name}"))
            }
            // The collector knows a legacy name only while its class exists, so this is the last chance.
            Inspection::Spared(why @ Spared::OnInstance(_))
                if *name == profile::legacy_name(env.cluster_identity(), class.meta.name())
                    && self.failures < TRIES_FOR_AN_INSTANCE_TO_END =>
            {
                return Err(Failure::new(FailureReason::Retrying, format!("{name} cannot be deleted yet: {why}")));
            }
            Inspection::Spared(why) => LogMessage::info("ProfileLeft", format!("{name} is left as it is: {why}")),
            Inspection::Unused(_) | Inspection::Gone => return Ok(()),
        };
        env.log_about(&class.meta, log_message);
        Ok(())
    }

    async fn delete_launch_templates(&self, live: &View) -> Result<(), Failure> {
        let (env, class) = (self.env(), &self.class);
        let tags = [
            (class.features.template_cluster_tag, env.cluster_identity().cluster.as_str()),
            (profile::CLASS_TAG, class.meta.name()),
        ];
        let filters = tags.iter().map(|(key, value)| Filter::new(format!("tag:{key}"), [*value])).collect();
        let templates = env.read(CallContext::default(), &Query::LaunchTemplates(filters)).await?.launch_templates;
        if !templates.is_empty() {
            self.shared.env.require_own_cluster(live).await?;
        }
        let mut results = Vec::new();
        for template in templates.into_values() {
            // A filter's value is a pattern, so the answer is checked.
            if tags.iter().all(|(key, value)| template.tags.get(*key).is_some_and(|tagged| tagged == value)) {
                results.push(unless(
                    ErrorKind::NotFound,
                    env.write(CallContext::default(), &Change::DeleteLaunchTemplate(template.id)).await,
                ));
            }
        }
        Ok(results.into_iter().collect::<PortResult<()>>()?)
    }
}
