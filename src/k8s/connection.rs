//! A cluster that has answered, accepts our credentials and has Karpenter's CRDs.

use std::{sync::Arc, time::Duration};

use anyhow::{Context as _, anyhow, ensure};
use http::Uri;
use nodeward_core::model::{Resource, Role};
use tokio::time::timeout;

use super::{
    client::Client,
    discovery::Discovery,
    kubeconfig,
    kubeconfig::{Access, Target},
    plugin::Plugin,
};
use crate::worker::IoThread;

const FIRST_ANSWER: Duration = Duration::from_secs(20);

pub struct Connection {
    pub(super) access: Access,
    /// Does all the client's reading and decoding.
    pub(super) worker: Arc<IoThread>,
    pub(super) client: Client,
    pub(super) discovery: Discovery,
    served: Vec<Resource>,
}

impl Connection {
    /// Each error is one line that says what to do.
    pub async fn open(target: &Target) -> anyhow::Result<Self> {
        let mut access = kubeconfig::load(target)?;
        let plugin = Plugin::take_from(&mut access.config.auth_info).await;
        access.plugin = plugin.with_context(|| cannot_sign_in(&access.config))?;
        let worker = Arc::new(IoThread::start("kubernetes")?);
        let (client, discovery, served) = worker.spawn(connect(access.clone())).await?;
        Ok(Self { access, worker, client, discovery, served })
    }

    /// As it was when the connection was opened.
    pub fn served(&self) -> &[Resource] {
        &self.served
    }

    /// The pod's, or the context's.
    pub fn namespace(&self) -> &str {
        &self.access.config.default_namespace
    }

    /// Base64 of the CA that the client trusts, as Karpenter finds it. Empty if it was given none.
    pub fn ca_bundle(&self) -> &str {
        &self.access.ca_bundle
    }
}

/// Without a user's name or password.
fn address(url: &Uri) -> String {
    let host = url.host().unwrap_or_default();
    url.port().map_or_else(|| host.to_owned(), |port| format!("{host}:{port}"))
}

fn cannot_sign_in(config: &kube::Config) -> String {
    format!("cannot sign in to the cluster at {}", address(&config.cluster_url))
}

async fn connect(access: Access) -> anyhow::Result<(Client, Discovery, Vec<Resource>)> {
    let config = &access.config;
    let way =
        config.proxy_url.as_ref().map(|proxy| format!(" through the proxy {}", address(proxy))).unwrap_or_default();
    let address = address(&config.cluster_url);
    let client = Client::new(access.clone()).with_context(|| cannot_sign_in(config))?;
    let unreachable = format!("cannot reach the cluster at {address}{way}; check the kubeconfig and its context");
    let discovery = Discovery::new(client.clone());
    let answer = timeout(FIRST_ANSWER, discovery.served()).await;
    let served = answer.map_err(|_| anyhow!("{unreachable}: no answer"))?.map_err(|failure| match failure.code {
        Some(401 | 403) => {
            anyhow!("the cluster at {address} does not accept our credentials; renew them: {}", failure.error.message)
        }
        _ => anyhow!("{unreachable}: {}", failure.error.message),
    })?;
    ensure!(
        served.iter().any(|resource| resource.kind.role() == Role::Class),
        "the cluster at {address} has no EC2NodeClass or AWSNodeTemplate CRD: install Karpenter's CRDs, or choose \
         another cluster with --context"
    );
    Ok((client, discovery, served))
}
