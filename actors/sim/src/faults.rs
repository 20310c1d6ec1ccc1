//! Makes calls fail as a scenario says.

use std::collections::BTreeSet;

use nodeward_core::{
    model::{Change, Query},
    nodeclass::wildcard,
    ports::{ErrorKind, Patch},
};
use tokio::time::Instant;

use crate::{
    scenario::Fault,
    subject::{Subject, searchable},
};

/// A call's arguments.
#[derive(Clone, Copy)]
pub enum About<'a> {
    Nothing,
    Name(&'a str),
    Queries(&'a [Query]),
    Change(&'a Change),
    Patch(&'a Patch),
}

impl About<'_> {
    fn fits(self, about: &str) -> bool {
        match (Subject::from_about(about), self) {
            (_, Self::Nothing) => false,
            (Some(exact), Self::Name(name)) => exact == Subject::name(name),
            (Some(exact), Self::Queries(queries)) => queries.iter().any(|query| exact == query.into()),
            (Some(exact), Self::Change(change)) => exact == change.into(),
            (Some(exact), Self::Patch(patch)) => exact == Subject::name(&patch.name),
            (None, Self::Name(name)) => name.contains(about),
            (None, Self::Queries(queries)) => queries.iter().any(|query| searchable(query).contains(about)),
            (None, Self::Change(change)) => change.to_string().contains(about),
            (None, Self::Patch(patch)) => format!("{} {}", patch.name, patch.body).contains(about),
        }
    }
}

pub struct Faults {
    active: Vec<(Fault, Instant)>,
    dice: fastrand::Rng,
    /// Each `about` that some call has fitted.
    pub fitted: BTreeSet<String>,
    /// When a list of NodeClaims last began to hang. It has a longer time limit than other calls.
    pub claim_list_hung: Option<Instant>,
}

impl Default for Faults {
    fn default() -> Self {
        Self { active: Vec::new(), dice: fastrand::Rng::with_seed(0), fitted: BTreeSet::new(), claim_list_hung: None }
    }
}

impl Faults {
    pub fn add(&mut self, fault: Fault) {
        self.active.push((fault, Instant::now()));
    }

    pub fn heal(&mut self) {
        self.active.clear();
    }

    pub fn mend(&mut self, ended: &Fault) {
        self.active.retain(|(fault, _)| fault != ended);
    }

    pub fn are_active(&self) -> bool {
        self.active.iter().any(|(fault, since)| fault.lasts.is_none_or(|lasts| since.elapsed() < lasts.get()))
    }

    /// Whether a fault has exactly this action, with no wildcard.
    pub fn names(&self, action: &str) -> bool {
        let lasts = |fault: &Fault, since: &Instant| fault.lasts.is_none_or(|lasts| since.elapsed() < lasts.get());
        self.active.iter().any(|(fault, since)| fault.action == action && lasts(fault, since))
    }

    /// The fault that this call meets, if any.
    pub fn fault_for(&mut self, action: &str, about: About<'_>) -> Option<Fault> {
        self.active.retain(|(fault, since)| fault.lasts.is_none_or(|lasts| since.elapsed() < lasts.get()));
        for (fault, _) in &self.active {
            if wildcard::matches(&fault.action, action) && (fault.about.is_empty() || about.fits(&fault.about)) {
                self.fitted.insert(fault.about.clone());
                if fault.percent.is_none_or(|percent| self.dice.u8(..100) < percent) {
                    if action == "list nodeclaims" && fault.error == ErrorKind::Timeout {
                        self.claim_list_hung = Some(Instant::now());
                    }
                    return Some(fault.clone());
                }
            }
        }
        None
    }
}
