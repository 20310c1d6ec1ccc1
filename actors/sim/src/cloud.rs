//! The world as the AWS port.

use async_trait::async_trait;
use jiff::Timestamp;
use nodeward_core::{
    model::{Change, Identity, Inventory, Profile, ProfileName, Query},
    ports::{CALL_TIMEOUT, CallContext, Cloud, ErrorKind, FLEET_TIMEOUT, PortResult, within},
};
use tokio::time::Instant;

use crate::{
    faults::About,
    transcript::LineKind,
    world::{World, WorldState},
};

/// The largest page of instances, and of profiles.
const PAGE: usize = 1000;

#[async_trait(?Send)]
impl Cloud for World {
    async fn read(&self, context: CallContext<'_>, query: &Query) -> PortResult<Inventory> {
        let about = match query {
            Query::Identity(identity) => About::Name(identity.name()),
            _ if context.merged_from.is_empty() => About::Queries(std::slice::from_ref(query)),
            // A fault that is about one part fails the whole merged read.
            _ => About::Queries(context.merged_from),
        };
        let limit = if matches!(query, Query::ClusterInstances(_)) { FLEET_TIMEOUT } else { CALL_TIMEOUT };
        let read = self.call(query.action(), about, |state, now| Ok(state.answer(query, now)));
        match (query, within(limit, query.action(), read).await) {
            (Query::Identity(_), Err(error)) if error.kind == ErrorKind::NotFound => Ok(Inventory::default()),
            (_, answer) => answer,
        }
    }

    async fn write(&self, context: CallContext<'_>, change: &Change) -> PortResult<()> {
        (context.may_write)()?;
        self.state().writes += 1;
        let write = self.call(change.action(), About::Change(change), |state, now| state.change(change, now));
        within(CALL_TIMEOUT, change.action(), write).await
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
            Query::Identity(identity) => Inventory::of_identity(identity, self.has_identity(identity)),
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
        self.iam_past.retain(|(at, _, _)| at.elapsed() < self.store.lag.iam.get());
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
        self.log(now, LineKind::Effect, change.to_string());
        self.with_invariants(now, |invariants, state| invariants.check_change(state, change));
    }
}

/// A scenario need not spell ARNs out.
pub fn with_arn(mut profile: Profile) -> Profile {
    if profile.arn.is_empty() {
        profile.arn = format!("arn:aws:iam::111122223333:instance-profile{}{}", profile.path, profile.name);
    }
    profile
}
