//! One pass over one class: finalizer, hash, selectors, profile, status, history.

use std::{collections::BTreeSet, rc::Rc, sync::Arc};

use nodeward_core::{
    api::Ledger,
    codec::patch,
    model::{Class, ClassStatus, Failure, FailureReason, Object, READY, View, listed},
    nodeclass::{
        lookup::{class, class::Context, cluster_check},
        resolution::Resolution,
        status,
        status::Assessment,
    },
    ports::{ClusterExt as _, ErrorKind, Patch, PortError, PortResult},
    rollout::{images::KnownHolds, launches::holds_in},
    time::between,
};

use super::Shared;
use crate::runtime::{
    env::{Env, LogMessage},
    messages::Resolved,
    metrics::ClassMetrics,
};

pub struct Pass {
    pub shared: Rc<Shared>,
    /// Follows our own writes.
    pub class: Arc<Class>,
    pub view: View,
    /// The resource versions that those writes replaced.
    pub superseded: Vec<Box<str>>,
    /// The messages that apply to the class now. Each is logged once, when it first applies.
    pub log_messages: BTreeSet<LogMessage>,
    pub values: ClassMetrics,
    pub retry: bool,
    is_misplaced: bool,
    /// How many passes in a row have failed before this one.
    pub failures: u32,
}

impl Pass {
    pub fn new(shared: Rc<Shared>, class: Arc<Class>, view: View, failures: u32) -> Self {
        let (superseded, log_messages, values) = (Vec::new(), BTreeSet::new(), ClassMetrics::default());
        Self { shared, class, view, superseded, log_messages, values, retry: false, is_misplaced: false, failures }
    }

    pub fn env(&self) -> &Env {
        &self.shared.env
    }

    pub async fn run(mut self) -> Self {
        let result = if self.class.meta.deleting { self.finalize().await } else { self.reconcile().await };
        self.values.ready &= !self.is_misplaced;
        if let Err(error) = result {
            self.retry = true;
            // These only mean that the class or our mode has changed under us.
            if ![ErrorKind::Conflict, ErrorKind::NotFound, ErrorKind::Withheld].contains(&error.kind) {
                self.log_messages.insert(LogMessage::warning("WriteFailed", error.to_string()).with_event());
            }
        }
        if let Err(error) = self.shared.history.remember(self.env(), &self.class).await {
            self.log_messages.insert(LogMessage::warning("HistoryNotKept", error.to_string()));
        }
        self
    }

    /// A failed write ends the pass: status must never report on a generation whose hash is unwritten.
    async fn reconcile(&mut self) -> PortResult<()> {
        // Read once, so that no pass does half its steps in each mode.
        let manages = self.env().manages();
        if manages && self.class.features.finalizer {
            self.write(patch::finalizer(&self.class, true)).await?;
        }
        self.keep_hash(manages).await?;

        let (shared, class) = (self.shared.clone(), self.class.clone());
        let env = &shared.env;
        let kubernetes = shared.kubernetes_version().await;
        let context =
            Context { cache: &shared.cache, kubernetes: &kubernetes, reaper: &env.settings().reaper, now: env.now() };
        let (mut resolution, mut profile) =
            futures::join!(class::resolve(&class, &context), self.keep_profile(manages));
        // Slow selectors can outlast the guard's hold on a profile that status does not name yet.
        let is_new = profile.as_ref().is_ok_and(|name| *name != class.status.instance_profile);
        if manages && is_new && between(context.now, env.now()) > env.settings().guard.protection.get() / 2 {
            profile = self.keep_profile(manages).await;
        }

        self.respect_hold(&mut resolution).await;
        let Assessment { status, failures } = status::assess(&class, &resolution, &profile, env.now());
        // An empty selection is no reason to hurry: it would be answered from the cache.
        self.retry |= resolution.failures().next().is_some() || profile.is_err();
        self.values.ready = status.condition(READY).is_some_and(|ready| ready.holds_for(class.meta.generation));
        self.log_messages.extend(failures.iter().map(LogMessage::from));
        self.log_messages
            .extend(resolution.warnings.iter().map(|why| LogMessage::warning("ReservationSkipped", why).with_event()));
        if withdraws_any(&class.status, &status) && self.require_own_cluster().await.is_err() {
            return Ok(());
        }
        if !class.features.dated_status || class.selectors.placement_group.is_some() {
            env.to.resolved.do_send(Resolved(class.meta.key.clone(), Arc::new(resolution)));
        }

        let news = differences(&class.status, &status);
        if !manages {
            self.log_messages
                .extend(news.map(|news| LogMessage::info("StatusDiffers", format!("we would publish {news}"))));
            return Ok(());
        }
        self.write(patch::status(&class, status)).await?;
        if let Some(news) = news {
            env.log_about(&class.meta, LogMessage::info("Resolved", news));
        }
        let is_ready = |class: &Class| {
            class.status.condition(READY).is_some_and(|ready| ready.status == nodeward_core::model::Truth::True)
        };
        if is_ready(&self.class) && !is_ready(&class) {
            env.log_about(&class.meta, LogMessage::info("Ready", "nodes can be launched from it"));
        }
        Ok(())
    }

    /// Leaves out the images that a NodeRollout keeps from the class. The ledger comes from the replica's watch. If it
    /// cannot be fetched, that is left to the webhook, since a class that is in no NodeRollout must not wait for it.
    async fn respect_hold(&self, resolution: &mut Resolution) {
        let (env, class) = (self.env(), &self.class);
        let Ok(found) = &mut resolution.images else { return };
        if env.rollouts_manage()
            && *found != class.status.amis
            && let Ok(stored) = env.ledger().await
        {
            let known = if let Ok(ledger) = Ledger::read(&stored) {
                KnownHolds { holds: holds_in(&ledger), is_frozen: false }
            } else {
                let gate = env.gate().await.ok().flatten();
                let has_entry = gate.is_some_and(|gate| gate.entries.holds_images_of(class));
                KnownHolds { is_frozen: has_entry, ..KnownHolds::default() }
            };
            *found = known.admit(class, found);
        }
    }

    /// What another account or region offers must not replace what the class has. The failure is a
    /// passing one, so that the conditions stay and launches go on.
    pub async fn require_own_cluster(&mut self) -> Result<(), Failure> {
        let Shared { env, cache, is_own_cluster, .. } = &*self.shared;
        if is_own_cluster.get() {
            return Ok(());
        }
        match cluster_check::require(&self.view, env.cluster_identity(), env.settings(), cache).await {
            Ok(is_confirmed) => {
                is_own_cluster.set(is_confirmed);
                Ok(())
            }
            Err(failure) => {
                (self.retry, self.is_misplaced) = (true, failure.is_lasting());
                self.log_messages.insert(LogMessage::from(&failure));
                Err(Failure::new(FailureReason::Retrying, "the account, region and cluster name are not confirmed"))
            }
        }
    }

    /// Patches the class, and goes on with it as the server now has it.
    pub async fn write(&mut self, patch: Option<Patch>) -> PortResult<()> {
        let Some(patch) = patch else { return Ok(()) };
        let Object::Class(written) = self.env().patch(&patch).await? else {
            return Err(PortError::new(ErrorKind::Unavailable, "patch", "the answer cannot be read"));
        };
        let old = std::mem::replace(&mut self.class, written);
        self.superseded.push(old.meta.resource_version.clone());
        Ok(())
    }
}

fn ids(status: &ClassStatus) -> [(&'static str, BTreeSet<&str>); 4] {
    [
        ("subnets", status.subnets.iter().map(|entry| entry.id.as_str()).collect()),
        ("groups", status.security_groups.iter().map(|entry| entry.id.as_str()).collect()),
        ("images", status.amis.iter().map(|entry| entry.id.as_str()).collect()),
        ("reservations", status.capacity_reservations.iter().map(|entry| entry.id.as_str()).collect()),
    ]
}

fn withdraws_any(old: &ClassStatus, new: &ClassStatus) -> bool {
    ids(old).iter().zip(ids(new)).any(|((_, old), (_, new))| !old.is_subset(&new))
}

/// The lists whose ids differ, in a few words each.
fn differences(old: &ClassStatus, new: &ClassStatus) -> Option<String> {
    let changed = ids(old).into_iter().zip(ids(new)).filter(|(old, new)| old != new);
    let news: Vec<String> = changed.map(|(_, (what, ids))| format!("{what} {}", listed(ids))).collect();
    (!news.is_empty()).then(|| news.join("; "))
}
