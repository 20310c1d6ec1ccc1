//! The webhook configuration: what its entries say, and what they should.

use std::collections::{BTreeMap, BTreeSet};

use http::Uri;
use k8s_openapi::{
    ByteString,
    api::admissionregistration::v1::{
        MatchCondition, MutatingWebhook, MutatingWebhookConfiguration, ServiceReference,
        ValidatingWebhookConfiguration, WebhookClientConfig,
    },
    apimachinery::pkg::apis::meta::v1::{LabelSelector, LabelSelectorRequirement, ObjectMeta},
};
use nodeward_core::{api::WebhookScope, model::labels::NODE_POOL};
use serde::Deserialize;
use serde_json::json;
use strum::{EnumIter, IntoEnumIterator as _, IntoStaticStr};

use crate::k8s::request::Collection;

/// On the configuration: the entries lead to this URL, and not to the Service.
pub const URL_ANNOTATION: &str = "nodeward.io/url";
/// On the configuration: no entry may be written.
pub const RELEASED_ALL_ANNOTATION: &str = "nodeward.io/released-all";
/// On the configuration: the chart writes the entries. The pods from before a switch to the strict form go by this.
const STRICT_ANNOTATION: &str = "nodeward.io/strict";

const TEMPLATES: &str = include_str!("../../../deploy/helm/nodeward/rollout/webhooks.yaml");
/// Followed by a list in JSON, which is CEL too.
const NAMED: &str = "request.name in ";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, IntoStaticStr, EnumIter)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Webhook {
    Drift,
    Counters,
    Subnets,
    Images,
    Launches,
    Copies,
}

impl Webhook {
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn path(self) -> String {
        format!("/{}", self.name())
    }

    fn subjects(self, entries: &mut WebhookScope) -> &mut BTreeSet<String> {
        match self {
            Self::Drift => &mut entries.pools,
            Self::Counters => &mut entries.crowded_pools,
            Self::Subnets => &mut entries.crowded_classes,
            Self::Images => &mut entries.image_classes,
            Self::Launches | Self::Copies => &mut entries.redirected_pools,
        }
    }

    fn select(self, entry: &mut MutatingWebhook, names: &BTreeSet<String>) {
        match self {
            Self::Drift | Self::Launches => {
                let values = Some(names.iter().cloned().collect());
                let pools = LabelSelectorRequirement { key: NODE_POOL.to_owned(), operator: "In".to_owned(), values };
                entry.object_selector =
                    Some(LabelSelector { match_expressions: Some(vec![pools]), match_labels: None });
            }
            Self::Counters | Self::Subnets | Self::Images => {
                let expression = format!("{NAMED}{}", json!(names));
                entry.match_conditions = Some(vec![MatchCondition { name: "named".to_owned(), expression }]);
            }
            // Its template selects every copy, so that a new one is held from its first status.
            Self::Copies => {}
        }
    }

    fn selected(self, entry: &MutatingWebhook) -> Option<BTreeSet<String>> {
        match self {
            Self::Drift | Self::Launches => {
                let requirements = entry.object_selector.as_ref()?.match_expressions.as_ref()?;
                let pools = requirements.iter().find(|found| found.key == NODE_POOL && found.operator == "In")?;
                Some(pools.values.iter().flatten().cloned().collect())
            }
            Self::Counters | Self::Subnets | Self::Images => {
                serde_json::from_str(entry.match_conditions.as_ref()?.first()?.expression.strip_prefix(NAMED)?).ok()
            }
            Self::Copies => None,
        }
    }
}

/// Where the API server finds the webhooks of a nodeward in the cluster.
#[derive(Clone, Debug)]
pub struct Service {
    pub namespace: String,
    pub name: String,
}

impl Service {
    pub fn host(&self) -> String {
        format!("{}.{}.svc", self.name, self.namespace)
    }
}

/// The host that a certificate must name for this URL.
pub fn host_of(url: &str) -> Result<String, String> {
    let is_plain = |uri: &Uri| uri.scheme_str() == Some("https") && !url.contains(['?', '#', '@']);
    let uri = url.parse().ok().filter(is_plain);
    let host = uri.as_ref().and_then(Uri::host).map(|host| host.trim_matches(['[', ']']).to_owned());
    host.filter(|host| !host.is_empty())
        .ok_or_else(|| "must be like https://HOST:PORT, with no user, query or fragment".to_owned())
}

/// Which of our two configurations, which have the same name.
#[derive(Clone, Copy, Debug)]
pub enum Phase {
    Mutating,
    Validating,
}

impl Phase {
    pub(super) fn collection(self) -> Collection {
        match self {
            Self::Mutating => Collection::builtin::<MutatingWebhookConfiguration>(None),
            Self::Validating => Collection::builtin::<ValidatingWebhookConfiguration>(None),
        }
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
pub struct Configuration {
    metadata: ObjectMeta,
    /// A validating entry has the same fields, but for one that is optional.
    webhooks: Option<Vec<MutatingWebhook>>,
}

impl Configuration {
    pub fn url(&self) -> Option<&str> {
        self.annotation(URL_ANNOTATION)
    }

    /// Whether the API server would accept this self-signed certificate, in PEM, for every entry.
    pub fn trusts(&self, certificate: &str) -> bool {
        self.stored().iter().all(|entry| {
            let bundle = entry.client_config.ca_bundle.as_ref();
            bundle.is_some_and(|bundle| String::from_utf8_lossy(&bundle.0).contains(certificate))
        })
    }

    pub(super) fn is_strict(&self) -> bool {
        self.annotation(STRICT_ANNOTATION).is_some()
    }

    pub(super) fn annotation(&self, key: &str) -> Option<&str> {
        self.metadata.annotations.as_ref()?.get(key).map(String::as_str)
    }

    pub(super) fn resource_version(&self) -> String {
        self.metadata.resource_version.clone().unwrap_or_default()
    }

    pub(super) fn stored(&self) -> &[MutatingWebhook] {
        self.webhooks.as_deref().unwrap_or_default()
    }

    pub(super) fn entries(&self) -> WebhookScope {
        let mut entries = WebhookScope::default();
        for webhook in Webhook::iter() {
            let entry = self.stored().iter().find(|entry| entry.name == format!("{}.nodeward.io", webhook.name()));
            webhook.subjects(&mut entries).extend(entry.and_then(|entry| webhook.selected(entry)).unwrap_or_default());
        }
        entries
    }

    /// Exactly as the API server would store them.
    pub(super) fn wanted(
        &self,
        entries: &WebhookScope,
        service: &Service,
        ca_bundle: &str,
    ) -> Result<Vec<MutatingWebhook>, serde_saphyr::Error> {
        let templates: BTreeMap<Webhook, MutatingWebhook> = serde_saphyr::from_str(TEMPLATES)?;
        let (mut entries, mut wanted) = (entries.clone(), Vec::new());
        for (webhook, mut entry) in templates {
            let names = webhook.subjects(&mut entries);
            if names.is_empty() {
                continue;
            }
            webhook.select(&mut entry, names);
            entry.client_config = self.client_config(&webhook.path(), service, ca_bundle);
            wanted.push(entry);
        }
        Ok(wanted)
    }

    pub(super) fn client_config(&self, path: &str, service: &Service, ca_bundle: &str) -> WebhookClientConfig {
        WebhookClientConfig {
            ca_bundle: Some(ByteString(ca_bundle.into())),
            url: self.url().map(|url| url.trim_end_matches('/').to_owned() + path),
            service: self.url().is_none().then(|| ServiceReference {
                namespace: service.namespace.clone(),
                name: service.name.clone(),
                path: Some(path.to_owned()),
                port: Some(443),
            }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn written(entries: &WebhookScope, ca_bundle: &str) -> Configuration {
        let service = Service { namespace: "ours".to_owned(), name: "gate".to_owned() };
        let webhooks = Some(Configuration::default().wanted(entries, &service, ca_bundle).unwrap());
        Configuration { webhooks, ..Configuration::default() }
    }

    fn crowded() -> WebhookScope {
        let entries = json!({
            "pools": ["a", "b"], "crowdedPools": ["b"], "crowdedClasses": ["c"], "imageClasses": ["d"],
            "redirectedPools": ["a"],
        });
        serde_json::from_value(entries).unwrap()
    }

    #[test]
    fn entries_are_read_back_and_only_the_gate_fails_closed() {
        let configuration = written(&crowded(), "one");
        assert_eq!(configuration.entries(), crowded());
        let policies: Vec<_> = configuration.stored().iter().filter_map(|it| it.failure_policy.as_deref()).collect();
        assert_eq!(policies, ["Fail", "Ignore", "Ignore", "Ignore", "Ignore", "Ignore"]);
        assert_eq!(written(&WebhookScope::default(), "one").stored(), []);
    }

    #[test]
    fn a_certificate_is_trusted_once_the_bundle_has_it() {
        let configuration = written(&crowded(), "one two");
        assert_eq!(["two", "three"].map(|certificate| configuration.trusts(certificate)), [true, false]);
    }

    #[test]
    fn a_url_is_https_and_plain() {
        assert_eq!(host_of("https://[::1]:9443/").unwrap(), "::1");
        for url in ["", "http://a", "a:9443", "https://u:p@a", "https://a?b", "https://a#b", "https://:1"] {
            assert!(host_of(url).is_err(), "{url}");
        }
    }
}
