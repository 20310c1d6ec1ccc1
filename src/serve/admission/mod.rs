//! The admission webhooks, which every replica serves on a thread of their own, whether or not it leads.
//!
//! ```text
//! Secret ──▶ CertificateRotator ──▶ Status ──▶ TlsListener ──▶ review ──▶ rules::rollout::gate
//!               └─ CA bundle ─▶ the leader, which writes it into the entries
//! ledger ──▶ holds ──▶ Status
//! ```

mod body;
mod certificates;
mod edits;
mod holds;
mod refresh;
mod review;
mod rotator;
mod status;
mod tls;

use std::time::Duration;

use futures::future::join_all;
use nodeward_core::{
    rollout::images::Holds,
    settings::{Mode, Settings},
};
use tokio::{
    sync::watch,
    time::{sleep, timeout},
};

pub use self::status::Status;
use self::{edits::EditWebhookSync, rotator::CertificateRotator, status::Stage, tls::TlsListener};
use super::listen::Addresses;
use crate::{
    k8s::{
        Connection, RolloutApi,
        rollouts::{Author, LedgerReader, Phase, Service, TlsStore},
    },
    worker::{IoThread, Task},
};

/// For the reviews that are under way when we stop listening.
const LAST_ANSWERS: Duration = Duration::from_secs(2);

/// Serves until it is dropped.
pub struct Admission {
    settings: Settings,
    status: Status,
    closing: watch::Sender<()>,
    servers: Vec<Task<()>>,
    rotator: Option<Task<()>>,
    holds: Option<Task<()>>,
    worker: IoThread,
}

impl Admission {
    /// The replica is not ready from now until [`Self::keep_certificate`] has found one.
    pub async fn listen(settings: Settings, status: Status) -> anyhow::Result<Self> {
        status.enter(Stage::On);
        let (worker, closing) = (IoThread::start("admission")?, watch::Sender::new(()));
        let acceptor = tls::acceptor(status.clone())?;
        let routes = review::routes(status.clone()).merge(edits::routes(status.edits()));
        let listeners =
            worker.spawn(Addresses::new(settings.bind_address).listen(settings.admission.port, "admission.port"));
        let mut servers = Vec::new();
        for listener in listeners.await? {
            let mut closed = closing.subscribe();
            let server = axum::serve(TlsListener::new(listener, acceptor.clone()), routes.clone())
                .with_graceful_shutdown(async move { drop(closed.changed().await) });
            servers.push(worker.spawn(async { drop(server.await) }));
        }
        Ok(Self { settings, status, closing, servers, rotator: None, holds: None, worker })
    }

    /// Returns who writes the entries, with what that needs if it is we.
    pub fn keep_certificate(&mut self, connection: &Connection, namespace: &str) -> Author {
        let settings = &self.settings.admission;
        let service = Service { namespace: namespace.to_owned(), name: settings.service.clone() };
        let (publisher, ca_bundle) = watch::channel(None);
        // The leader gives both configurations a new bundle within one interval, so either shows what is trusted.
        let phase = if self.settings.rollout.mode == Mode::Off { Phase::Validating } else { Phase::Mutating };
        let rotator = CertificateRotator {
            store: TlsStore::new(connection, namespace, settings.secret.clone(), phase, settings.configuration.clone()),
            settings: settings.clone(),
            service: service.clone(),
            status: self.status.clone(),
            ca_bundle: publisher,
        };
        self.rotator = Some(self.worker.spawn(rotator.run(self.settings.rollout.interval.get())));
        if settings.fixed { Author::Chart } else { Author::Us { service, ca_bundle } }
    }

    /// Only a manager that manages holds images.
    pub fn follow_holds(&mut self, connection: &Connection, namespace: &str) {
        let rollout = &self.settings.rollout;
        if rollout.mode != Mode::Manage {
            return self.status.hold(Holds::new());
        }
        let reader = LedgerReader::new(connection, namespace);
        self.holds = Some(self.worker.spawn(holds::follow(reader, self.status.clone(), rollout.interval.get())));
    }

    /// For as long as the process runs, on the caller's thread. `ca_bundle` is the one that classes are hashed with.
    pub fn check_edits(&self, connection: &Connection, api: RolloutApi, ca_bundle: &str) {
        actix::spawn(EditWebhookSync::new(self.status.edits(), &self.settings, connection, api, ca_bundle).run());
    }

    /// Goes on serving for a while, because a Service sends calls to a pod for some seconds after it is told to stop.
    pub async fn leave(self) {
        drop(self.rotator);
        let was_serving = self.status.readiness().is_ok();
        self.status.enter(Stage::Leaving);
        if was_serving {
            sleep(self.settings.admission.linger.get()).await;
        }
        self.closing.send_replace(());
        let _ = timeout(LAST_ANSWERS, join_all(self.servers)).await;
        drop(self.holds);
    }
}
