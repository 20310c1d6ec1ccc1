//! The admission webhooks, which every replica serves on a thread of their own, whether or not it leads.
//!
//! ```text
//! Secret ──▶ CertificateRotator ──▶ Status ──▶ tls ──▶ review ──▶ rollout::gate
//!               └─ CA bundle ─▶ the leader, which writes it into the entries
//! ledger ──▶ LedgerSync ──▶ Status: the image holds, and the Redirects with their view of classes and pools
//! ```

mod body;
mod certificates;
mod edits;
mod holds;
mod redirects;
mod refresh;
mod review;
mod rotator;
mod status;
mod supervise;
mod tls;

use std::{net::SocketAddr, time::Duration};

use axum_server::Handle;
use futures::future::join_all;
use nodeward_actors::runtime::held_images::LedgerRead;
use nodeward_actors::runtime::metrics::Metrics;
use nodeward_core::{
    rollout::images::Holds,
    settings::{Mode, Settings},
};
use tokio::{
    sync::watch,
    time::{sleep, timeout},
};

pub use self::status::Status;
use self::{holds::LedgerSync, rotator::CertificateRotator, status::Stage, supervise::supervise};
use super::listen::Addresses;
use crate::{
    k8s::{
        Kubernetes, WatchHealth,
        rollouts::{ManagedBy, Phase, Service},
    },
    worker::{IoThread, Task},
};

/// For the reviews that are under way when we stop listening.
const LAST_ANSWERS: Duration = Duration::from_secs(2);

/// Serves until it is dropped.
pub struct Admission {
    settings: Settings,
    status: Status,
    closing: Handle<SocketAddr>,
    servers: Vec<Task<()>>,
    /// The certificates that the entries should trust.
    ca_bundle: watch::Sender<Option<String>>,
    rotator: Option<Task<()>>,
    holds: Option<Task<()>>,
    worker: IoThread,
}

impl Admission {
    /// The replica is not ready from now until [`Self::start_loops`] has found a certificate.
    pub async fn listen(settings: Settings, status: Status, health: WatchHealth) -> anyhow::Result<Self> {
        status.switch_on(health);
        let (worker, closing) = (IoThread::start("admission")?, Handle::new());
        let routes = review::routes(status.clone()).merge(edits::routes(status.edits()));
        let listeners =
            worker.spawn(Addresses::new(settings.bind_address).listen(settings.admission.port, "admission.port"));
        let mut servers = Vec::new();
        for listener in listeners.await? {
            let server = tls::server(listener, status.clone())?.handle(closing.clone());
            let server = server.serve(routes.clone().into_make_service());
            servers.push(worker.spawn(async { drop(server.await) }));
        }
        Ok(Self {
            settings,
            status,
            closing,
            servers,
            ca_bundle: watch::Sender::new(None),
            rotator: None,
            holds: None,
            worker,
        })
    }

    pub fn managed_by(&self, namespace: &str) -> ManagedBy {
        if self.settings.admission.fixed {
            return ManagedBy::Chart;
        }
        ManagedBy::Us { service: self.service(namespace), ca_bundle: self.ca_bundle.subscribe() }
    }

    /// `ca_bundle` is the one that classes are hashed with.
    pub fn start_loops(&mut self, kubernetes: &Kubernetes, namespace: &str, ca_bundle: &str, metrics: &Metrics) {
        let (objects, status) = (&kubernetes.rollout_objects, &self.status);
        let (mode, interval) = (self.settings.rollout.mode, self.settings.rollout.interval.get());
        let rotator = CertificateRotator {
            objects: objects.clone(),
            // The leader gives both configurations a new bundle within one interval, so either shows what is trusted.
            phase: if mode == Mode::Off { Phase::Validating } else { Phase::Mutating },
            earlier: None,
            had_secret: false,
            settings: self.settings.admission.clone(),
            interval,
            service: self.service(namespace),
            status: status.clone(),
            ca_bundle: self.ca_bundle.clone(),
        };
        self.rotator = Some(self.worker.spawn(supervise(rotator, metrics.clone())));

        if let Some(changes) = objects.ledger_changes().filter(|_| mode != Mode::Off) {
            let holds = LedgerSync { kubernetes: kubernetes.clone(), changes, status: status.clone(), interval };
            self.holds = Some(self.worker.spawn(supervise(holds, metrics.clone())));
        } else {
            status.update_holds(LedgerRead::Parsed(Holds::new()));
        }

        // On the caller's thread, so that indexing a fleet delays no answer of the gate.
        let (sync, indexer) = edits::loops(&status.edits(), &self.settings, kubernetes, ca_bundle);
        actix::spawn(supervise(sync, metrics.clone()));
        actix::spawn(supervise(indexer, metrics.clone()));
    }

    fn service(&self, namespace: &str) -> Service {
        Service { namespace: namespace.to_owned(), name: self.settings.admission.service.clone() }
    }

    /// Goes on serving for a while, because a Service sends calls to a pod for some seconds after it is told to stop.
    pub async fn leave(self) {
        drop(self.rotator);
        let was_serving = self.status.readiness().is_ok();
        self.status.enter(Stage::Leaving);
        if was_serving {
            sleep(self.settings.admission.linger.get()).await;
        }
        self.closing.graceful_shutdown(None);
        let _ = timeout(LAST_ANSWERS, join_all(self.servers)).await;
        drop(self.holds);
    }
}
