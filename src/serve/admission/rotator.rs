//! Keeps this replica's certificate in step with the Secret. A look that fails leaves the last one in service.

use std::time::Duration;

use anyhow::Context as _;
use jiff::Timestamp;
use nodeward_core::{ports::ErrorKind, settings::AdmissionSettings, text::printable};
use tokio::{sync::watch, time::sleep};

use super::{Status, certificates::Certificates, tls};
use crate::{
    causes::causes,
    k8s::rollouts::{Configuration, Service, TlsStore, URL_ANNOTATION, host_of},
};

pub struct CertificateRotator {
    pub store: TlsStore,
    pub settings: AdmissionSettings,
    pub service: Service,
    pub status: Status,
    /// What the entries should trust.
    pub ca_bundle: watch::Sender<Option<String>>,
}

impl CertificateRotator {
    pub async fn run(self, interval: Duration) {
        let (mut earlier, mut last_problem) = (None, None);
        loop {
            let look = if self.settings.fixed { self.load().await } else { self.look(&mut earlier).await };
            let problem = look.err().map(|error| printable(&causes(error.as_ref())));
            if let Some(error) = problem.as_ref().filter(|_| problem != last_problem) {
                tracing::warn!(secret = self.settings.secret, error, "cannot get the webhooks' certificate");
            }
            last_problem = problem;
            sleep(interval).await;
        }
    }

    async fn load(&self) -> anyhow::Result<()> {
        let secret = self.store.secret().await?;
        let part = |key| secret.get(key).with_context(|| format!("the Secret is missing, or has no {key}"));
        self.status.serve(tls::identity(part("tls.crt")?, part("tls.key")?)?, None);
        Ok(())
    }

    /// `earlier` is the configuration at the last look.
    async fn look(&self, earlier: &mut Option<Configuration>) -> anyhow::Result<()> {
        let configuration = self.store.configuration().await?.unwrap_or_default();
        let host = configuration.url().map_or_else(|| Ok(self.service.host()), host_of);
        let host = host.map_err(|problem| anyhow::anyhow!("the annotation {URL_ANNOTATION} {problem}"))?;
        let now = Timestamp::now();
        let certificates = self.renewed(&host, now).await?;
        self.ca_bundle.send_replace(Some(certificates.ca_bundle()));

        // An API server learns of a new bundle a moment after it is stored, so one look is not enough.
        let is_trusted = |pem: &str| configuration.trusts(pem) && earlier.as_ref().is_none_or(|it| it.trusts(pem));
        let best = certificates.best(&host, now, is_trusted).context("the Secret holds none")?;
        self.status.serve(tls::identity(best.certificate.as_bytes(), best.key.as_bytes())?, Some(best.expires));
        *earlier = Some(configuration);
        Ok(())
    }

    async fn renewed(&self, host: &str, now: Timestamp) -> anyhow::Result<Certificates> {
        let secret = self.store.secret().await?;
        let mut certificates = Certificates::read(secret.get(Certificates::KEY))?;
        if !certificates.renew(host, self.settings.certificate_lifetime.get(), now)? {
            return Ok(certificates);
        }
        match self.store.save(&secret, Certificates::KEY, serde_json::to_vec(&certificates)?).await {
            // Another replica was first.
            Err(error) if matches!(error.kind, ErrorKind::Conflict | ErrorKind::AlreadyExists) => {
                Certificates::read(self.store.secret().await?.get(Certificates::KEY))
            }
            saved => {
                saved?;
                tracing::info!(host, "made a certificate for the webhooks");
                Ok(certificates)
            }
        }
    }
}
