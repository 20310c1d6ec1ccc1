//! Deletes the managed profiles that nothing uses.

use std::{collections::BTreeMap, rc::Rc, time::Duration};

use actix::prelude::*;
use nodeward_core::{
    backoff::Backoff,
    model::{Failure, FailureReason, Profile, ProfileName, View},
    nodeclass::{
        cluster_check, collect,
        collect::{References, Spared},
        lookup::{profiles, profiles::Inspection},
    },
    ports::PortResult,
};
use strum::VariantArray as _;
use tokio::time::Instant;

use crate::runtime::{
    env::{Env, LogMessage},
    messages::{ClusterChanged, Condemn, Refusal, Settled, Wake},
    metrics::ProfileState,
    worker::{Timer, Worker, supervised},
};

pub struct ProfileCollector {
    env: Rc<Env>,
    view: Option<View>,
    /// Those that failed go last, so that they cannot use up every sweep's deletions.
    failed_deletes: BTreeMap<ProfileName, u32>,
    cancelled_sweeps: u32,
    sweeping: bool,
    timer: Timer,
}

supervised!(ProfileCollector);

impl Actor for ProfileCollector {
    type Context = Context<Self>;
}

impl Handler<ClusterChanged> for ProfileCollector {
    type Result = ();

    fn handle(&mut self, ClusterChanged { view, .. }: ClusterChanged, ctx: &mut Context<Self>) {
        if self.view.replace(view).is_none() {
            self.start_sweep(ctx);
        }
    }
}

impl Handler<Wake> for ProfileCollector {
    type Result = ();

    fn handle(&mut self, _: Wake, ctx: &mut Context<Self>) {
        if self.view.is_some() {
            self.start_sweep(ctx);
        }
    }
}

impl ProfileCollector {
    pub fn new(env: Rc<Env>) -> Self {
        Self {
            env,
            view: None,
            failed_deletes: BTreeMap::new(),
            cancelled_sweeps: 0,
            sweeping: false,
            timer: Timer::default(),
        }
    }

    fn start_sweep(&mut self, ctx: &mut Context<Self>) {
        if std::mem::replace(&mut self.sweeping, true) {
            return;
        }
        let sweep = Sweep {
            env: self.env.clone(),
            states: BTreeMap::new(),
            failed_deletes: self.failed_deletes.clone(),
            ok: true,
        };
        self.start_task(ctx, sweep.run(self.view.clone().unwrap_or_default()), Self::finish_sweep);
    }

    fn finish_sweep(&mut self, outcome: Result<Sweep, Failure>, ctx: &mut Context<Self>) {
        self.sweeping = false;
        let mut wait = self.env.settings().collector.interval.get();
        let mut counts = BTreeMap::new();
        self.env.pass_finished(outcome.as_ref().is_ok_and(|sweep| sweep.ok));
        match outcome {
            Ok(mut sweep) => {
                counts.extend(ProfileState::VARIANTS.iter().copied().map(|state| (state, 0)));
                sweep.states.values().for_each(|state| *counts.entry(*state).or_default() += 1);
                sweep.failed_deletes.retain(|name, _| sweep.states.contains_key(name));
                (self.failed_deletes, self.cancelled_sweeps) = (sweep.failed_deletes, 0);
            }
            Err(failure) => {
                let log_message =
                    LogMessage::warning("CannotCollect", format!("cannot collect instance profiles: {failure}"));
                match self.view.as_ref().and_then(|view| view.classes.values().next()) {
                    Some(class) if failure.is_lasting() && self.cancelled_sweeps == 0 => {
                        self.env.log_about(&class.meta, log_message.with_event());
                    }
                    _ => self.env.log(log_message),
                }
                wait = Backoff { first: Duration::from_mins(1), longest: wait }.after(self.cancelled_sweeps);
                self.cancelled_sweeps = self.cancelled_sweeps.saturating_add(1);
            }
        }
        self.env.metrics().values().profiles = counts;
        self.timer.set(ctx, Instant::now() + wait, Self::start_sweep);
    }
}

struct Sweep {
    env: Rc<Env>,
    states: BTreeMap<ProfileName, ProfileState>,
    failed_deletes: BTreeMap<ProfileName, u32>,
    ok: bool,
}

impl Sweep {
    async fn run(mut self, view: View) -> Result<Self, Failure> {
        // The whole account in one listing, because legacy profiles are at the root.
        let listing = profiles::list(&*self.env, "/").await?;
        let mut orphans = self.find_orphans(&listing, &view).await?;
        if !orphans.is_empty() {
            self.env.require_own_cluster(&view).await?;
        }
        drop(view);
        if !self.env.manages() {
            for name in &orphans {
                self.env.log(LogMessage::info(
                    "OrphanedProfile",
                    format!("{name} is unused, and would be deleted if we managed"),
                ));
            }
        } else if !orphans.is_empty() {
            // The view only found suspects. The proof is read live, and after IAM: a profile made in
            // between is then missing from the listing, and not from its class's status.
            let live = references(&self.env.live_classes_and_claims().await?, &self.env)?;
            orphans.sort_by_key(|name| self.failed_deletes.get(name).copied());
            self.delete_all(orphans, &live).await;
        }
        Ok(self)
    }

    /// Gives each of the cluster's profiles a state, and returns the orphans.
    async fn find_orphans(&mut self, listing: &[Profile], view: &View) -> Result<Vec<ProfileName>, Failure> {
        let env = self.env.clone();
        let (references, mut mismatch) = (&references(view, &env)?, None);
        for profile in listing.iter().filter(|profile| references.could_own(env.cluster_identity(), profile)) {
            let inspection = match references.user_of(&profile.name) {
                Some(user) => Ok(Inspection::Spared(Spared::UsedBy(user.clone()))),
                None => self.inspect(&profile.name, references).await,
            };
            if let Ok(Inspection::Spared(Spared::OnInstance(instance))) = &inspection {
                mismatch = mismatch
                    .or_else(|| cluster_check::by_foreign_node(view, profile, instance, env.cluster_identity()));
            }
            self.record(&profile.name, &inspection);
        }
        let orphans = self.states.iter().filter(|(_, state)| **state == ProfileState::Orphaned);
        let orphans: Vec<ProfileName> = orphans.map(|(name, _)| name.clone()).collect();
        match mismatch.filter(|_| !orphans.is_empty()) {
            Some(why) => Err(Failure::new(FailureReason::WrongPlace, why.to_string())),
            None => Ok(orphans),
        }
    }

    async fn inspect(&self, name: &ProfileName, references: &References) -> PortResult<Inspection> {
        let protection = self.env.settings().guard.protection.get();
        Ok(match profiles::inspect(&*self.env, name, references, self.env.cluster_identity()).await? {
            Inspection::Unused(profile) if !collect::is_old_enough(&profile, protection, self.env.now()) => {
                Inspection::Spared(Spared::TooYoung)
            }
            inspection => inspection,
        })
    }

    fn record(&mut self, name: &ProfileName, inspection: &PortResult<Inspection>) {
        let state = match inspection {
            Ok(Inspection::Gone) => {
                self.states.remove(name);
                return;
            }
            Ok(Inspection::Unused(_)) => ProfileState::Orphaned,
            Ok(Inspection::Spared(Spared::NotOurs)) => ProfileState::Foreign,
            Ok(Inspection::Spared(Spared::TooYoung)) => ProfileState::Protected,
            Ok(Inspection::Spared(Spared::UsedBy(_) | Spared::OnInstance(_))) => ProfileState::InUse,
            Err(error) => {
                self.ok = false;
                self.env.log(LogMessage::warning(
                    "CannotCollect",
                    format!("cannot tell whether {name} is in use: {error}"),
                ));
                ProfileState::Unknown
            }
        };
        self.states.insert(name.clone(), state);
    }

    async fn delete_all(&mut self, orphans: Vec<ProfileName>, live: &References) {
        // Attempts count, not successes: a delete that fails may already have removed the role.
        let mut allowance = self.env.settings().collector.max_deletes;
        for name in orphans {
            if allowance == 0 {
                break;
            }
            let proof_began = Instant::now();
            let grant = self.env.to.condemn.send(Condemn(name.clone())).await.unwrap_or(Err(Refusal::Unavailable));
            if grant.is_err() {
                self.states.insert(name, ProfileState::Protected);
                continue;
            }

            let inspection = self.inspect(&name, live).await;
            self.record(&name, &inspection);
            if let Ok(Inspection::Unused(profile)) = inspection {
                allowance -= 1;
                if let Err(error) = self.env.delete_profile(&profile, proof_began).await {
                    self.ok = false;
                    self.env.log(LogMessage::warning("ProfileNotDeleted", format!("{name}: {error}")));
                    *self.failed_deletes.entry(name).or_default() += 1;
                    // It may land yet, so the guard's mark is left to expire.
                    continue;
                }
                self.states.remove(&name);
                self.env.log(LogMessage::info("ProfileCollected", format!("deleted {name}, which nothing uses")));
            }
            self.env.to.settled.do_send(Settled(name));
        }
    }
}

/// What uses which profile, unless an object that we cannot read might use any.
fn references(view: &View, env: &Env) -> Result<References, Failure> {
    match view.unreadable_user() {
        Some(object) => {
            Err(Failure::new(FailureReason::Unreadable, Refusal::Unreadable(object.meta.key.clone()).to_string()))
        }
        None => Ok(References::of(view, env.cluster_identity(), None)),
    }
}
