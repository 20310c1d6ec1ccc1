//! Which proxy leads to the API server, chosen as kubectl chooses it.

use std::net::Ipv6Addr;

use anyhow::Context as _;
use http::Uri;
use hyper_util::{
    client::{
        legacy,
        legacy::connect::{HttpConnector, proxy::SocksV5},
        proxy::matcher::Matcher,
    },
    rt::{TokioExecutor, TokioTimer},
};
use kube::client::{Body, ConfigExt as _};
use proxyvars::NoProxy;
use tower::{BoxError, ServiceBuilder};

use nodeward_core::ports::{proxy_url, proxy_url::parse};

/// The kubeconfig's `proxy-url` is used whatever the environment says.
pub fn choose(
    server: &Uri,
    proxy_url: Option<&str>,
    environment: impl Fn(&str) -> Option<String>,
) -> anyhow::Result<Option<Uri>> {
    if let Some(url) = proxy_url.filter(|url| !url.is_empty()) {
        return parse(url).context("the kubeconfig's proxy-url").map(Some);
    }
    let variable = |name| proxy_url::variable(name, &environment);
    let name = if server.scheme_str() == Some("http") { "HTTP_PROXY" } else { "HTTPS_PROXY" };
    let url = variable(name).filter(|_| !is_exempt(server, &variable("NO_PROXY").unwrap_or_default()));
    url.map(|url| parse(&url).with_context(|| format!("the environment variable {name}"))).transpose()
}

/// The matcher follows Go's, given lower case, bracketed IPv6 addresses and the name for loopback.
fn is_exempt(server: &Uri, no_proxy: &str) -> bool {
    let entries = no_proxy.split(',').map(str::trim).chain(["localhost"]);
    let entries = entries.map(|entry| entry.parse::<Ipv6Addr>().map_or(entry.to_lowercase(), |ip| format!("[{ip}]")));
    NoProxy::from(entries.collect::<Vec<_>>().join(",")).matches(&server.to_string().to_lowercase())
}

/// kube's own client, unless the proxy is a SOCKS one with a password, which kube would not send.
pub fn client(config: kube::Config) -> kube::Result<kube::Client> {
    let proxy = config.proxy_url.as_ref().map(|url| Matcher::builder().all(url.to_string()).build());
    let proxy = proxy.and_then(|matcher| matcher.intercept(&config.cluster_url));
    let Some((proxy, (user, password))) = proxy.as_ref().and_then(|proxy| Some((proxy.uri(), proxy.raw_auth()?)))
    else {
        return kube::Client::try_from(config);
    };
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_connect_timeout(config.connect_timeout);
    let socks = SocksV5::new(proxy.clone(), tcp).with_auth(user.to_owned(), password.to_owned());
    let https = legacy::Client::builder(TokioExecutor::new())
        .pool_timer(TokioTimer::new())
        .build::<_, Body>(config.rustls_https_connector_with_connector(socks)?);
    let service = ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .option_layer(config.auth_layer()?)
        .layer(config.extra_headers_layer()?)
        .map_err(BoxError::from)
        .service(https);
    Ok(kube::Client::new(service, config.default_namespace))
}

#[cfg(test)]
mod tests {
    use super::*;

    const EKS: &str = "https://A1.gr7.eks.example";

    fn chosen(server: &str, proxy_url: Option<&str>, variables: &[(&str, &str)]) -> Result<Option<String>, String> {
        let lookup = |name: &str| variables.iter().find(|(known, _)| *known == name).map(|(_, value)| (*value).into());
        let proxy = choose(&server.parse().unwrap(), proxy_url, lookup).map_err(|error| format!("{error:#}"))?;
        Ok(proxy.map(|uri| uri.to_string()))
    }

    #[test]
    fn a_proxy_may_be_written_in_any_ordinary_form() {
        for (written, meant) in [
            ("p:3128", "http://p:3128/"),
            ("p", "http://p/"),
            ("HTTPS://p/ ", "https://p/"),
            ("me:a%2Fb@p:1", "http://me:a%2Fb@p:1/"),
            ("http://me@corp:a@b@p:1/", "http://me%40corp:a%40b@p:1/"),
            ("socks5://[fd00::1]", "socks5://[fd00::1]:1080/"),
            ("socks5h://p:9", "socks5h://p:9/"),
        ] {
            assert_eq!(chosen(EKS, None, &[("HTTPS_PROXY", written)]).unwrap().as_deref(), Some(meant));
        }
    }

    #[test]
    fn the_kubeconfig_beats_upper_case_which_beats_lower_case() {
        let host = |server, url, variables: &[_]| chosen(server, url, variables).unwrap().unwrap_or_default();
        let both = [("HTTPS_PROXY", "upper"), ("https_proxy", "lower"), ("http_proxy", "plain")];
        assert_eq!(host(EKS, Some("http://own"), &[both[0], ("NO_PROXY", "*")]), "http://own/");
        assert_eq!(host(EKS, Some(""), &both), "http://upper/");
        assert_eq!(host(EKS, None, &[("HTTPS_PROXY", ""), both[1]]), "http://lower/");
        assert_eq!(host("http://a.example", None, &both), "http://plain/");
        assert_eq!(host(EKS, None, &[("HTTPS_PROXY", ""), both[2]]), "");
    }

    #[test]
    fn no_proxy_exempts_what_it_does_for_kubectl() {
        for (server, no_proxy, is_direct) in [
            (EKS, "", false),
            (EKS, "*", true),
            (EKS, "other, eks.example,", true),
            (EKS, ",.EKS.example", true),
            (EKS, "*.eks.example", true),
            (EKS, "a1.gr7.eks.example:443", true),
            (EKS, "a1.gr7.eks.example:6443,ks.example,.a1.gr7.eks.example,<local>,10.*", false),
            ("https://10.2.3.4:6443", "a,*", true),
            ("https://10.2.3.4:6443", "10.0.0.0/8", true),
            ("https://10.2.3.4:6443", "10.2.3.4", true),
            ("https://10.2.3.4:6443", "10.3.0.0/16,10.2.3.40", false),
            ("https://[fd00::1]", "fd00::1", true),
            ("https://[fd00::1]", "fd00::/8", true),
            ("https://[fd00::1]", "fd00::2", false),
            ("https://127.0.0.1:6443", "", true),
            ("https://localhost:6443", "", true),
        ] {
            let proxy = chosen(server, None, &[("HTTPS_PROXY", "p"), ("no_proxy", no_proxy)]).unwrap();
            assert_eq!(proxy.is_none(), is_direct, "{server} with {no_proxy:?}");
        }
    }

    #[test]
    fn a_bad_proxy_is_named_and_not_quoted() {
        for written in ["ftp://me:hunter2@p", "http://me:hunter2@", "me:hunter2@p:port", "me:hunter2@a b"] {
            let error = chosen(EKS, None, &[("HTTPS_PROXY", written)]).unwrap_err();
            assert!(error.contains("HTTPS_PROXY") && !error.contains("hunter2"), "{error}");
        }
    }
}
