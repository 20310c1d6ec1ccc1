//! Keeps this replica's certificate in step with the Secret. A reconcile that fails leaves the last one in service.

use std::{sync::Arc, time::Duration};

use anyhow::{Context as _, ensure};
use jiff::Timestamp;
use nodeward_core::{ports::ErrorKind, settings::AdmissionSettings};
use tokio::{sync::watch, time::sleep};

use super::{Status, certificates::Certificates, supervise::Reconciler, tls};
use crate::k8s::rollouts::{Configuration, Phase, RolloutObjects, Service, URL_ANNOTATION, host_of};

#[derive(Clone)]
pub struct CertificateRotator {
    pub objects: Arc<RolloutObjects>,
    /// The webhook configuration that shows which certificates the API server trusts.
    pub phase: Phase,
    /// That configuration at the last reconcile.
    pub earlier: Option<Configuration>,
    /// Whether the Secret existed then.
    pub had_secret: bool,
    pub settings: AdmissionSettings,
    pub interval: Duration,
    pub service: Service,
    pub status: Status,
    /// What the entries should trust.
    pub ca_bundle: watch::Sender<Option<String>>,
}

impl Reconciler for CertificateRotator {
    const NAME: &'static str = "certificate";
    const ON_FAILURE: &'static str = "cannot get the webhooks' certificate";

    async fn reconcile(&mut self) -> anyhow::Result<()> {
        let served = if self.settings.fixed { self.load().await } else { self.rotate().await };
        served.with_context(|| format!("for the Secret {}", self.settings.secret))
    }

    /// No event shortens the wait: it gives the API servers time to load a new CA bundle.
    async fn wait(&mut self) {
        sleep(self.interval).await;
    }
}

impl CertificateRotator {
    async fn load(&self) -> anyhow::Result<()> {
        let secret = self.objects.secret().await?;
        let part = |key| secret.get(key).with_context(|| format!("the Secret is missing, or has no {key}"));
        self.status.serve(tls::identity(part("tls.crt")?, part("tls.key")?)?, None);
        Ok(())
    }

    async fn rotate(&mut self) -> anyhow::Result<()> {
        let configuration = self.objects.configuration(self.phase).await?.unwrap_or_default();
        let host = configuration.url().map_or_else(|| Ok(self.service.host()), host_of);
        let host = host.map_err(|problem| anyhow::anyhow!("the annotation {URL_ANNOTATION} {problem}"))?;
        let now = Timestamp::now();
        let certificates = self.renewed(&host, now).await?;
        self.ca_bundle.send_replace(Some(certificates.ca_bundle()));

        // An API server learns of a new bundle a moment after it is stored, so it must be seen twice.
        let is_trusted = |pem: &str| configuration.trusts(pem) && self.earlier.as_ref().is_none_or(|it| it.trusts(pem));
        let best = certificates.best(&host, now, is_trusted).context("the Secret holds none")?;
        self.status.serve(tls::identity(best.certificate.as_bytes(), best.key.as_bytes())?, Some(best.expires));
        self.earlier = Some(configuration);
        Ok(())
    }

    async fn renewed(&mut self, host: &str, now: Timestamp) -> anyhow::Result<Certificates> {
        let mut secret = self.objects.secret().await?;
        let was_there = std::mem::replace(&mut self.had_secret, secret.exists());
        if !secret.exists() {
            // If the chart is removing it, our permission to create it is gone by the next try.
            ensure!(!was_there, "it has been deleted, and will be made again");
            self.objects.create_secret().await?;
            secret = self.objects.secret().await?;
            ensure!(secret.exists(), "it was deleted again");
        }
        let mut certificates = Certificates::read(secret.get(Certificates::KEY))?;
        if !certificates.renew(host, self.settings.certificate_lifetime.get(), now)? {
            return Ok(certificates);
        }
        match self.objects.save_secret(&secret, Certificates::KEY, serde_json::to_vec(&certificates)?).await {
            // Another replica was first.
            Err(error) if error.kind == ErrorKind::Conflict => {
                Certificates::read(self.objects.secret().await?.get(Certificates::KEY))
            }
            saved => {
                saved?;
                tracing::info!(host, "made a certificate for the webhooks");
                Ok(certificates)
            }
        }
    }
}
