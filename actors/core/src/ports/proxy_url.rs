//! A proxy's address as people write it, for both clients.

use anyhow::{Context as _, ensure};
use http::Uri;

/// Upper case first. An empty one counts as unset.
pub fn variable(name: &str, environment: impl Fn(&str) -> Option<String>) -> Option<String> {
    [name, &name.to_lowercase()].into_iter().find_map(|name| environment(name).filter(|value| !value.is_empty()))
}

/// No error quotes the text, which may hold a password.
pub fn parse(text: &str) -> anyhow::Result<Uri> {
    let (scheme, rest) = text.trim().split_once("://").unwrap_or(("http", text.trim()));
    let scheme = scheme.to_lowercase();
    ensure!(["http", "https", "socks5", "socks5h"].contains(&&*scheme), "only http, https and socks5 proxies work");
    let (user, address) = match rest.rsplit_once('@') {
        Some((user, address)) => (format!("{}@", user.replace('@', "%40")), address),
        None => (String::new(), rest),
    };
    let address = address.split('/').next().unwrap_or_default();
    let has_port = address.rsplit(']').next().is_some_and(|end| end.contains(':'));
    let port = if scheme.starts_with("socks5") && !has_port { ":1080" } else { "" };
    let uri = format!("{scheme}://{user}{address}{port}").parse::<Uri>().ok();
    uri.filter(|uri| uri.host().is_some_and(|host| !host.is_empty()) && (!has_port || uri.port().is_some()))
        .context("not a proxy's address, such as http://proxy.example:3128")
}
