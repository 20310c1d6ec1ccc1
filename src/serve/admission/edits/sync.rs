//! Keeps the limits, the index of claims and the webhook entry in step with the settings and the NodeRollouts, on
//! every replica. While nothing asks for a check there is no index and no entry, and a standby watches no claims.

use std::{sync::Arc, time::Duration};

use futures::{StreamExt as _, stream::LocalBoxStream};
use nodeward_core::{
    ports::{ErrorKind, Observed, PortResult},
    report::plan::review::{ClaimIndex, Limits},
    settings::{Mode, Settings},
};
use tokio::sync::watch;

use super::EditCheck;
use crate::{
    k8s::{Kubernetes, rollouts::RolloutObjects},
    serve::admission::supervise::{Reconciler, next_change},
};

#[derive(Clone)]
pub struct EditWebhookSync {
    check: EditCheck,
    mode: Mode,
    warns: bool,
    interval: Duration,
    objects: Arc<RolloutObjects>,
    changes: watch::Receiver<()>,
    is_wanted: watch::Sender<bool>,
}

/// A loop of its own, because the leader's actors share the watch and would wait while the other loop calls the server.
pub struct ClaimIndexer {
    check: EditCheck,
    kubernetes: Kubernetes,
    is_wanted: watch::Receiver<bool>,
    events: Option<LocalBoxStream<'static, Observed>>,
}

/// `ca_bundle` is the one that classes are hashed with.
pub fn loops(
    check: &EditCheck,
    settings: &Settings,
    kubernetes: &Kubernetes,
    ca_bundle: &str,
) -> (EditWebhookSync, ClaimIndexer) {
    let (mode, warns) = (settings.rollout.mode, settings.admission.warn_on_edits);
    let reviewer = &mut check.state().reviewer;
    (reviewer.warns, reviewer.refuses, reviewer.ca_bundle) = (warns, mode == Mode::Manage, ca_bundle.into());
    let (sender, receiver) = watch::channel(false);
    let sync = EditWebhookSync {
        check: check.clone(),
        mode,
        warns,
        interval: settings.rollout.interval.get(),
        objects: kubernetes.rollout_objects.clone(),
        changes: kubernetes.rollout_objects.rollout_changes(),
        is_wanted: sender,
    };
    (sync, ClaimIndexer { check: check.clone(), kubernetes: kubernetes.clone(), is_wanted: receiver, events: None })
}

impl Reconciler for EditWebhookSync {
    const NAME: &'static str = "edit-webhook";
    const ON_FAILURE: &'static str = "edits may go unchecked";

    async fn reconcile(&mut self) -> anyhow::Result<()> {
        let (limits, read) = match self.limits().await {
            Ok(limits) => (limits, Ok(())),
            // A limit that may have been lifted refuses nothing.
            Err(error) => (Limits::default(), Err(error)),
        };
        let is_wanted = self.warns || !limits.is_empty();
        self.check.state().reviewer.limits = limits.into();
        // A failed read is no reason to remove the entry.
        if is_wanted || read.is_ok() {
            self.is_wanted.send_if_modified(|was| std::mem::replace(was, is_wanted) != is_wanted);
            self.objects.register_edits(is_wanted).await?;
        }
        Ok(read?)
    }

    async fn wait(&mut self) {
        next_change(&mut self.changes, self.interval).await;
    }
}

impl EditWebhookSync {
    async fn limits(&self) -> PortResult<Limits> {
        if self.mode == Mode::Off {
            return Ok(Limits::default());
        }
        match self.objects.rollouts().await {
            Err(error) if error.kind == ErrorKind::NotFound => Ok(Limits::default()),
            rollouts => Ok(Limits::of(&rollouts?)),
        }
    }
}

/// A copy has no subscription, so a restarted loop begins with a fresh list.
impl Clone for ClaimIndexer {
    fn clone(&self) -> Self {
        Self {
            check: self.check.clone(),
            kubernetes: self.kubernetes.clone(),
            is_wanted: self.is_wanted.clone(),
            events: None,
        }
    }
}

impl Reconciler for ClaimIndexer {
    const NAME: &'static str = "edit-claims";
    const ON_FAILURE: &'static str = "edits may go unchecked";

    async fn reconcile(&mut self) -> anyhow::Result<()> {
        self.check.state().claim_index = ClaimIndex::default();
        self.events = self.is_wanted.borrow_and_update().then(|| self.kubernetes.subscribe());
        Ok(())
    }

    async fn wait(&mut self) {
        loop {
            tokio::select! {
                Some(observed) = async { self.events.as_mut()?.next().await } => self.check.state().claim_index.observe(observed),
                _ = self.is_wanted.changed() => return,
            }
        }
    }
}
