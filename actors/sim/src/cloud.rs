//! The world as the AWS port.

use async_trait::async_trait;
use jiff::Timestamp;
use nodeward_core::{
    model::{Change, Identity, Inventory, Profile, ProfileName, Query},
    ports::{CALL_TIMEOUT, CallContext, Cloud, ErrorKind, PortResult, within},
};
use tokio::time::Instant;

use crate::{
    faults::About,
    transcript::Voice,
    world::{World, WorldState},
};

/// The largest page of instances, and of profiles.
const PAGE: usize = 1000;

#[async_trait(?Send)]
impl Cloud for World {
    async fn read(&self, query: &Query) -> PortResult<Inventory> {
        self.call(
            query.action(),
            About::Queries(std::slice::from_ref(query)),
            |state, now| Ok(state.answer(query, now)),
        )
        .await
    }

    /// A fault that is about one part strikes the whole.
    async fn read_merged(&self, _: CallContext<'_>, merged: &Query, parts: &[Query]) -> PortResult<Inventory> {
        let read = self.call(merged.action(), About::Queries(parts), |state, now| Ok(state.answer(merged, now)));
        within(CALL_TIMEOUT, merged.action(), read).await
    }

    async fn write(&self, change: &Change) -> PortResult<()> {
        self.state().writes += 1;
        self.call(change.action(), About::Change(change), |state, now| state.change(change, now)).await
    }

    async fn exists(&self, _: CallContext<'_>, identity: &Identity) -> PortResult<bool> {
        let call =
            self.call(identity.action(), About::Name(identity.name()), |state, _| Ok(state.has_identity(identity)));
        match within(CALL_TIMEOUT, identity.action(), call).await {
            Err(error) if error.kind == ErrorKind::NotFound => Ok(false),
            answer => answer,
        }
    }
}

impl WorldState {
    /// A recording holds only a part of the account, so there it takes a `notFound` fault for one to be missing.
    fn has_identity(&self, identity: &Identity) -> bool {
        let is_named = |name: &str| name.eq_ignore_ascii_case(identity.name());
        self.is_recorded
            || if identity.is_role() {
                self.roles.iter().any(|role| is_named(role))
            } else {
                self.cloud.profiles.values().any(|profile| is_named(profile.name.as_str()))
            }
    }

    fn answer(&mut self, query: &Query, now: Timestamp) -> Inventory {
        let mut answer = match query {
            Query::Profile(_) | Query::Profiles { .. } => self.iam_as_it_shows(query).select(query),
            _ => self.cloud.select(query),
        };
        if let Query::Images { include_deprecated: false, .. } = query {
            let is_shown = |image: &nodeward_core::model::Image| {
                !image.is_deprecated(now) || image.owners.iter().any(|owner| owner == "self")
            };
            answer.images = answer.images.into_values().filter(is_shown).collect();
        }
        let further_pages = (answer.instances.len() + answer.profiles.len()).saturating_sub(1) / PAGE;
        self.count(query.action(), further_pages as u64);
        answer
    }

    /// The profiles that a query may find, without the writes that IAM has yet to show.
    fn iam_as_it_shows(&mut self, query: &Query) -> Inventory {
        self.iam_past.retain(|(at, _, _)| at.elapsed() < self.store.lag.iam.0);
        let mut profiles = self.cloud.select(query).profiles;
        for (_, name, before) in self.iam_past.iter().rev() {
            profiles.remove(name.as_str());
            profiles.extend(before.clone());
        }
        Inventory { profiles, ..Inventory::default() }
    }

    fn change(&mut self, change: &Change, now: Timestamp) -> Result<(), ErrorKind> {
        let existing = |name: &ProfileName| self.cloud.profiles.get(name.as_str()).cloned().ok_or(ErrorKind::NotFound);
        let (name, after) = match change {
            Change::CreateProfile { name, .. } if existing(name).is_ok() => return Err(ErrorKind::AlreadyExists),
            Change::CreateProfile { name, path, tags } => {
                let (path, tags) = (path.clone(), tags.clone());
                (name, Some(with_arn(Profile { name: name.clone(), path, tags, created: now, ..Profile::default() })))
            }
            Change::AddRole { profile, role } => match existing(profile) {
                Err(_) => return Err(ErrorKind::Unavailable),
                Ok(found) if found.role.is_some() => return Err(ErrorKind::Conflict),
                Ok(_) if !self.roles.contains(role) => return Err(ErrorKind::NotFound),
                Ok(found) => (profile, Some(Profile { role: Some(role.clone()), ..found })),
            },
            Change::RemoveRole { profile, role } => match existing(profile)? {
                found if found.role.as_ref() == Some(role) => (profile, Some(Profile { role: None, ..found })),
                _ => return Err(ErrorKind::NotFound),
            },
            Change::DeleteProfile(name) if existing(name)?.role.is_some() => return Err(ErrorKind::Conflict),
            Change::DeleteProfile(name) => (name, None),
            Change::DeleteLaunchTemplate(id) => {
                self.cloud.launch_templates.remove(id).ok_or(ErrorKind::NotFound)?;
                self.took_effect(change, now);
                return Ok(());
            }
        };
        self.took_effect(change, now);
        self.iam_past.push((Instant::now(), name.clone(), self.cloud.profiles.remove(name.as_str())));
        self.cloud.profiles.extend(after);
        Ok(())
    }

    fn took_effect(&mut self, change: &Change, now: Timestamp) {
        self.log(now, Voice::Effect, change.to_string());
        self.consult(now, |invariants, state| invariants.judge_change(state, change));
    }
}

/// A scenario need not spell ARNs out.
pub fn with_arn(mut profile: Profile) -> Profile {
    if profile.arn.is_empty() {
        profile.arn = format!("arn:aws:iam::111122223333:instance-profile{}{}", profile.path, profile.name);
    }
    profile
}
