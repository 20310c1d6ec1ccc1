//! The proxy variables, in the forms that kubectl takes. The SDK alone knows no SOCKS, and misreads a `NO_PROXY`
//! entry that has a wildcard or a port.

use anyhow::Context;
use aws_smithy_http_client::{
    Builder, Connector,
    proxy::ProxyConfig,
    tls::{Provider, rustls_provider::CryptoMode},
};
use aws_smithy_runtime_api::client::{
    http::{HttpConnector, HttpConnectorFuture, SharedHttpClient, SharedHttpConnector, http_client_fn},
    orchestrator::{HttpRequest, HttpResponse},
    result::ConnectorError,
};
use aws_smithy_types::body::SdkBody;
use http::Uri;
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::{
    client::{
        legacy::{
            Client,
            connect::{HttpConnector as Tcp, proxy::SocksV5},
        },
        proxy::matcher::Matcher,
    },
    rt::TokioExecutor,
};
use rustls::crypto::aws_lc_rs;

use crate::limits::CONNECT_TIMEOUT;
use nodeward_core::ports::proxy_url;

/// The link-local addresses at which instances and pods get their credentials. A proxy cannot reach them.
const LINK_LOCAL: [&str; 2] = ["169.254.0.0/16", "fd00:ec2::/32"];

/// `None` if no proxy is set. Plain HTTP, which only a custom endpoint uses, uses the same proxy if it has one at all.
pub fn client(environment: impl Fn(&str) -> Option<String>) -> anyhow::Result<Option<SharedHttpClient>> {
    let read = |name| Some((name, proxy_url::variable(name, &environment)?));
    let [secure, plain] = ["HTTPS_PROXY", "HTTP_PROXY"].map(|name| read(name).or_else(|| read("ALL_PROXY")));
    let Some((name, url)) = secure.as_ref().or(plain.as_ref()) else { return Ok(None) };
    let url = proxy_url::parse(url).with_context(|| format!("the environment variable {name}"))?;
    let exempt = exemptions(&read("NO_PROXY").unwrap_or_default().1);

    if matches!(url.scheme_str(), Some("socks5" | "socks5h")) {
        let if_set = |variable: &Option<_>| variable.as_ref().map(|_| url.to_string()).unwrap_or_default();
        let matcher = Matcher::builder().https(if_set(&secure)).http(if_set(&plain)).no(exempt).build();
        let socks = SharedHttpConnector::new(Socks::new(&url, matcher)?);
        return Ok(Some(http_client_fn(move |_, _| socks.clone())));
    }
    let config = match (secure.is_some(), plain.is_some()) {
        (true, true) => ProxyConfig::all(url),
        (true, false) => ProxyConfig::https(url),
        (false, _) => ProxyConfig::http(url),
    };
    Ok(Some(through_http(config?.no_proxy(exempt))))
}

/// `NO_PROXY` as the SDK understands it: names, domains, addresses and ranges, between commas.
fn exemptions(no_proxy: &str) -> String {
    let entries = no_proxy.split([',', ' ']).filter(|entry| !entry.is_empty()).map(|entry| match entry {
        "*" => "*,0.0.0.0/0,::/0",
        _ if entry.starts_with('[') => entry.split(['[', ']']).nth(1).unwrap_or(entry),
        _ if entry.matches(':').count() > 1 => entry,
        _ => entry.split_once(':').map_or(entry, |(host, _)| host).trim_start_matches('*'),
    });
    entries.chain(LINK_LOCAL).collect::<Vec<_>>().join(",")
}

fn through_http(proxy: ProxyConfig) -> SharedHttpClient {
    Builder::new().build_with_connector_fn(move |settings, components| {
        let mut connector = Connector::builder().tls_provider(Provider::Rustls(CryptoMode::AwsLc));
        connector.set_connector_settings(settings.cloned());
        connector.set_sleep_impl(components.and_then(aws_sdk_ec2::config::RuntimeComponents::sleep_impl));
        connector.proxy_config(proxy.clone()).build()
    })
}

#[derive(Debug)]
struct Socks {
    matcher: Matcher,
    proxied: Client<HttpsConnector<SocksV5<Tcp>>, SdkBody>,
    direct: Client<HttpsConnector<Tcp>, SdkBody>,
}

impl Socks {
    fn new(url: &Uri, matcher: Matcher) -> anyhow::Result<Self> {
        let mut tcp = Tcp::new();
        tcp.enforce_http(false);
        tcp.set_connect_timeout(Some(CONNECT_TIMEOUT));
        // A matcher is what takes the user and the password out of the URL.
        let proxy = Matcher::builder().all(url.to_string()).build().intercept(&Uri::from_static("https://any"));
        let proxy = proxy.context("the SOCKS proxy has no host")?;
        let mut socks = SocksV5::new(proxy.uri().clone(), tcp.clone());
        if let Some((user, password)) = proxy.raw_auth() {
            socks = socks.with_auth(user.to_owned(), password.to_owned());
        }
        let tls = || {
            let roots = HttpsConnectorBuilder::new().with_provider_and_native_roots(aws_lc_rs::default_provider());
            roots.map(|tls| tls.https_or_http().enable_http1())
        };
        let clients = Client::builder(TokioExecutor::new());
        Ok(Self {
            matcher,
            proxied: clients.build(tls()?.wrap_connector(socks)),
            direct: clients.build(tls()?.wrap_connector(tcp)),
        })
    }
}

impl HttpConnector for Socks {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        let sent = request.try_into_http1x().map(|request| match self.matcher.intercept(request.uri()) {
            Some(_) => self.proxied.request(request),
            None => self.direct.request(request),
        });
        HttpConnectorFuture::new(async {
            let sent = sent.map_err(|error| ConnectorError::user(error.into()))?;
            let response = sent.await.map_err(|error| ConnectorError::io(error.into()))?;
            HttpResponse::try_from(response.map(SdkBody::from_body_1_x))
                .map_err(|error| ConnectorError::other(error.into(), None))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_proxied(no_proxy: &str, url: &'static str) -> bool {
        let matcher = Matcher::builder().all("http://proxy").no(exemptions(no_proxy)).build();
        matcher.intercept(&Uri::from_static(url)).is_some()
    }

    #[test]
    fn every_ordinary_form_of_an_exemption_is_honoured_and_no_more() {
        let ec2 = "https://ec2.us-west-2.example.com";
        for form in ["*", "*.example.com", ".example.com", "a, example.com", "a example.com", "example.com:443"] {
            assert!(!is_proxied(form, ec2), "{form}");
        }
        for form in ["", ",", "*.example.org", "ample.com", "10.0.0.0/8", "::1"] {
            assert!(is_proxied(form, ec2), "{form}");
        }
        for form in ["*", "::1", "[::1]", "[::1]:443"] {
            assert!(!is_proxied(form, "https://[::1]"), "{form}");
        }
    }
}
