//! Keeps the limits, the census and the entry in step with the settings and the NodeRollouts, on every replica.
//! While nothing asks for a check there is no watch, no census and no entry.

use std::time::Duration;

use futures::{StreamExt as _, stream::LocalBoxStream};
use nodeward_core::{
    ports::{Cluster as _, ErrorKind, Observed, PortResult, Rollouts as _},
    report::plan::review::{ClaimIndex, Limits},
    settings::{Mode, Settings},
    text::printable,
};
use tokio::{task::JoinHandle, time::sleep};

use super::EditCheck;
use crate::k8s::{Connection, Kubernetes, Options, RolloutApi};

pub struct EditWebhookSync {
    check: EditCheck,
    mode: Mode,
    warns: bool,
    interval: Duration,
    api: RolloutApi,
    cluster: Kubernetes,
    watch: Option<JoinHandle<()>>,
}

impl EditWebhookSync {
    /// `ca_bundle` is the one that classes are hashed with.
    pub fn new(
        check: EditCheck,
        settings: &Settings,
        connection: &Connection,
        api: RolloutApi,
        ca_bundle: &str,
    ) -> Self {
        let (mode, warns) = (settings.rollout.mode, settings.admission.warn_on_edits);
        {
            let reviewer = &mut check.state().reviewer;
            (reviewer.warns, reviewer.refuses, reviewer.ca_bundle) = (warns, mode == Mode::Manage, ca_bundle.into());
        }
        let cluster = Kubernetes::new(connection, Options { health: check.health.clone(), ..Options::read_only() });
        Self { check, mode, warns, interval: settings.rollout.interval.get(), api, cluster, watch: None }
    }

    /// Never ends.
    pub async fn run(mut self) {
        let mut last_problem = None;
        loop {
            let problem = self.look().await.err().map(|error| printable(&error.to_string()));
            if let Some(error) = problem.as_ref().filter(|_| problem != last_problem) {
                tracing::warn!(error, "edits may go unchecked");
            }
            last_problem = problem;
            sleep(self.interval).await;
        }
    }

    async fn look(&mut self) -> PortResult<()> {
        let (limits, read) = match self.limits().await {
            Ok(limits) => (limits, Ok(())),
            // A limit that may have been lifted refuses nothing.
            Err(error) => (Limits::default(), Err(error)),
        };
        let is_wanted = self.warns || !limits.is_empty();
        self.check.state().reviewer.limits = limits.into();
        if !is_wanted && read.is_err() {
            return read;
        }
        if is_wanted {
            self.watch.get_or_insert_with(|| actix::spawn(follow(self.check.clone(), self.cluster.watch())));
        } else if let Some(watch) = self.watch.take() {
            watch.abort();
            self.check.state().claim_index = ClaimIndex::default();
        }
        self.api.register_edits(is_wanted).await.and(read)
    }

    async fn limits(&self) -> PortResult<Limits> {
        if self.mode == Mode::Off {
            return Ok(Limits::default());
        }
        match self.api.rollouts().await {
            Err(error) if error.kind == ErrorKind::NotFound => Ok(Limits::default()),
            rollouts => Ok(Limits::of(&rollouts?)),
        }
    }
}

async fn follow(check: EditCheck, mut watch: LocalBoxStream<'static, Observed>) {
    while let Some(observed) = watch.next().await {
        check.state().claim_index.observe(observed);
    }
}
