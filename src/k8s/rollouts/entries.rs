//! Reads and writes the entries of the two webhook configurations.

use k8s_openapi::api::admissionregistration::v1::MutatingWebhook;
use nodeward_core::{
    api::{Gate, WebhookScope},
    model::KubernetesVersion,
    ports::{ErrorKind, PortError, PortResult},
};
use serde_json::{Value, json};
use tokio::sync::watch;

use super::{Configuration, Phase, RELEASED_ALL_ANNOTATION, RolloutObjects, Service};
use crate::k8s::{discovery, failure::ApiFailure, watch::Cache};

pub const EDITS_PATH: &str = "/edits";
const EDITS_TEMPLATE: &str = include_str!("../../../deploy/helm/nodeward/rollout/edits.yaml");
/// An older server may silently drop `matchConditions`, and every launch would then depend on the webhooks.
const OLDEST_SERVER: KubernetesVersion = KubernetesVersion { major: 1, minor: 30 };

/// Who writes the entries of the webhook configurations.
#[derive(Clone)]
pub enum ManagedBy {
    /// This process. `ca_bundle` has the certificates that any replica may be serving, in PEM, once those are known.
    Us {
        service: Service,
        ca_bundle: watch::Receiver<Option<String>>,
    },
    Chart,
    /// This process is a command, or serves no webhooks.
    Another,
}

impl RolloutObjects {
    pub async fn configuration(&self, phase: Phase) -> PortResult<Option<Configuration>> {
        Ok(self.cache_of(phase).read().await?.pop())
    }

    pub async fn gate(&self) -> PortResult<Option<Gate>> {
        Ok(self.configuration(Phase::Mutating).await?.map(|configuration| {
            let entries = configuration.entries();
            Gate {
                resource_version: configuration.resource_version(),
                outdated: self.wanted(&configuration, &entries).is_ok_and(|wanted| wanted != configuration.stored()),
                entries,
                fixed: matches!(self.managed_by, ManagedBy::Chart) || configuration.is_strict(),
                released_all: configuration.annotation(RELEASED_ALL_ANNOTATION).is_some(),
            }
        }))
    }

    pub async fn set_gate(&self, seen: &Gate, entries: &WebhookScope) -> PortResult<()> {
        let wanted = self.wanted(&self.configuration(Phase::Mutating).await?.unwrap_or_default(), entries)?;
        self.replace_entries(Phase::Mutating, &seen.resource_version, &wanted).await
    }

    /// Writes, repairs or removes the entry that checks edits. Only the leader does, once it has a certificate.
    pub async fn register_edits(&self, is_wanted: bool) -> PortResult<()> {
        let ManagedBy::Us { service, ca_bundle } = &self.managed_by else { return Ok(()) };
        let Some(ca_bundle) = ca_bundle.borrow().clone().filter(|_| self.api.fence.is_open()) else {
            return Ok(());
        };
        let failed = |kind, message: &str| cannot_register(Phase::Validating, kind, message);
        let configuration = match self.configuration(Phase::Validating).await? {
            Some(configuration) if configuration.is_strict() => return Ok(()),
            Some(configuration) => configuration,
            None if is_wanted => return Err(failed(ErrorKind::NotFound, "see `nodeward rollout manifests`")),
            None => return Ok(()),
        };

        let mut entries: Vec<MutatingWebhook> = Vec::new();
        if is_wanted && configuration.annotation(RELEASED_ALL_ANNOTATION).is_none() {
            let template = serde_saphyr::from_str(EDITS_TEMPLATE)
                .map_err(|error| failed(ErrorKind::Invalid, &error.to_string()))?;
            let client_config = configuration.client_config(EDITS_PATH, service, &ca_bundle);
            entries.push(MutatingWebhook { client_config, ..template });
        }
        if entries == configuration.stored() {
            return Ok(());
        }
        self.replace_entries(Phase::Validating, &configuration.resource_version(), &entries).await
    }

    pub(super) async fn patch_configuration(&self, phase: Phase, patch: &Value) -> Result<(), ApiFailure> {
        self.cache_of(phase).write(phase.collection().patch(&self.configuration_name, patch)).await.map(drop)
    }

    async fn replace_entries(&self, phase: Phase, version: &str, entries: &[MutatingWebhook]) -> PortResult<()> {
        let server = self.api.run(|client| async move { discovery::version(&client).await });
        if !entries.is_empty() && server.await? < OLDEST_SERVER {
            return Err(cannot_register(
                phase,
                ErrorKind::Invalid,
                &format!("the webhook needs Kubernetes {OLDEST_SERVER}"),
            ));
        }
        let patch = json!({"metadata": {"resourceVersion": version}, "webhooks": entries});
        Ok(self.patch_configuration(phase, &patch).await?)
    }

    fn wanted(&self, configuration: &Configuration, entries: &WebhookScope) -> PortResult<Vec<MutatingWebhook>> {
        let failed = |kind, message: &str| cannot_register(Phase::Mutating, kind, message);
        let ManagedBy::Us { service, ca_bundle } = &self.managed_by else {
            return Err(failed(ErrorKind::Withheld, "the entries are not ours to write"));
        };
        if *entries == WebhookScope::default() {
            return Ok(Vec::new());
        }
        let ca_bundle = ca_bundle.borrow().clone();
        let ca_bundle =
            ca_bundle.ok_or_else(|| failed(ErrorKind::Unavailable, "there is no certificate yet; the log says why"))?;
        configuration
            .wanted(entries, service, &ca_bundle)
            .map_err(|error| failed(ErrorKind::Invalid, &error.to_string()))
    }

    fn cache_of(&self, phase: Phase) -> &Cache {
        match phase {
            Phase::Mutating => &self.mutating,
            Phase::Validating => &self.validating,
        }
    }
}

fn cannot_register(phase: Phase, kind: ErrorKind, message: &str) -> PortError {
    PortError::new(kind, phase.collection().action("patch"), message)
}
