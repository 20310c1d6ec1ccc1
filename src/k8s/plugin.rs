//! A kubeconfig's credential plugin, run once and then only when its token expires.
//!
//! kube would run it three times for each client, and each run may ask for a second factor.

use std::{
    io,
    io::IsTerminal as _,
    process::{Command, Stdio},
    sync::Arc,
};

use anyhow::{Context as _, anyhow, ensure};
use base64::{Engine as _, prelude::BASE64_STANDARD};
use http::HeaderValue;
use jiff::{SignedDuration, Timestamp};
use kube::config::{AuthInfo, ExecConfig, ExecInteractiveMode};
use serde::Deserialize;
use serde_json::json;
use tokio::{sync::Mutex, task::spawn_blocking};

/// A token must outlast the request's way to the server.
const MARGIN: SignedDuration = SignedDuration::from_secs(10);

/// Clones share the token.
#[derive(Clone)]
pub struct Plugin {
    exec: Arc<ExecConfig>,
    latest: Arc<Mutex<Credential>>,
}

#[derive(Deserialize)]
struct Output {
    status: Credential,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Credential {
    token: Option<String>,
    client_certificate_data: Option<String>,
    client_key_data: Option<String>,
    expiration_timestamp: Option<Timestamp>,
}

impl Plugin {
    /// Takes the plugin out of `user` and runs it. A certificate goes in its place; a token stays with the result.
    pub async fn take_from(user: &mut AuthInfo) -> anyhow::Result<Option<Self>> {
        let has_other_means = user.token.is_some()
            || user.token_file.is_some()
            || user.password.is_some()
            || user.auth_provider.is_some();
        let Some(exec) = user.exec.take().filter(|_| !has_other_means).map(Arc::new) else { return Ok(None) };
        let (exec, first) = spawn_blocking(move || run(&exec).map(|first| (exec, first))).await??;
        if let Some((certificate, key)) = first.client_certificate_data.as_ref().zip(first.client_key_data.as_ref()) {
            user.client_certificate_data = Some(BASE64_STANDARD.encode(certificate));
            user.client_key_data = Some(BASE64_STANDARD.encode(key).into());
        }
        Ok(first.token.is_some().then(|| Self { exec, latest: Arc::new(Mutex::new(first)) }))
    }

    /// The value of the `Authorization` header.
    pub async fn bearer(&self) -> anyhow::Result<HeaderValue> {
        let mut latest = self.latest.clone().lock_owned().await;
        if latest.expiration_timestamp.is_some_and(|end| Timestamp::now().duration_until(end) < MARGIN) {
            let exec = self.exec.clone();
            // The lock goes with the run, so that its token is kept even if this caller gives up.
            let renew = move || {
                *latest = run(&exec)?;
                anyhow::Ok(latest)
            };
            latest = spawn_blocking(renew).await??;
        }
        let header = latest.token.as_ref().and_then(|token| HeaderValue::try_from(format!("Bearer {token}")).ok());
        let mut header = header.context("the kubeconfig's credential plugin gave no usable token")?;
        header.set_sensitive(true);
        Ok(header)
    }
}

/// No error quotes the plugin's standard output, where its token goes.
fn run(exec: &ExecConfig) -> anyhow::Result<Credential> {
    let may_prompt = exec.interactive_mode != Some(ExecInteractiveMode::Never);
    // A pipe on standard input holds the user's manifests.
    let interactive = may_prompt && io::stdin().is_terminal();
    let mut request =
        json!({"apiVersion": exec.api_version, "kind": "ExecCredential", "spec": {"interactive": interactive}});
    if let Some(cluster) = &exec.cluster {
        request["spec"]["cluster"] = serde_json::to_value(cluster)?;
    }
    let output = Command::new(exec.command.as_ref().context("the kubeconfig's credential plugin has no command")?)
        .args(exec.args.iter().flatten())
        .envs(exec.env.iter().flatten().filter_map(|entry| entry.get("name").zip(entry.get("value"))))
        .env("KUBERNETES_EXEC_INFO", request.to_string())
        .stdin(if interactive { Stdio::inherit() } else { Stdio::null() })
        .stderr(if may_prompt { Stdio::inherit() } else { Stdio::piped() })
        .output()
        .map_err(|cause| anyhow!("the kubeconfig's credential plugin cannot be started; is it on PATH? {cause}"))?;
    let failed = format!("({}) {}", output.status, String::from_utf8_lossy(&output.stderr).trim());
    ensure!(output.status.success(), "the kubeconfig's credential plugin failed {}", failed.trim_end());
    let printed = serde_saphyr::from_slice::<Output>(&output.stdout).ok().map(|output| output.status);
    printed
        .filter(|credential| credential.token.is_some() || credential.client_key_data.is_some())
        .context("the kubeconfig's credential plugin printed no ExecCredential with a token or a certificate")
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn plugin(script: &str) -> anyhow::Result<Option<Plugin>> {
        let exec = json!({"command": "/bin/sh", "args": ["-c", script], "interactiveMode": "Never"});
        Plugin::take_from(&mut serde_json::from_value(json!({"exec": exec})).unwrap()).await
    }

    #[tokio::test]
    async fn a_token_is_renewed_once_it_expires_and_not_before() {
        for (year, is_renewed) in [(2000, true), (2999, false)] {
            // The token is the shell's process id, which is new on each run.
            let status = format!(r#"{{"status":{{"token":"%s","expirationTimestamp":"{year}-01-01T00:00:00Z"}}}}"#);
            let plugin = plugin(&format!("printf '{status}' $$")).await.unwrap().unwrap();
            assert_eq!(plugin.bearer().await.unwrap() != plugin.clone().bearer().await.unwrap(), is_renewed);
        }
    }

    #[tokio::test]
    async fn a_failure_says_why_and_never_quotes_the_output() {
        for (script, cause) in [
            ("echo hunter2; echo expired >&2; exit 3", "failed (exit status: 3) expired"),
            ("echo 'status: [hunter2'", "printed no ExecCredential"),
            ("echo 'status: {other: hunter2}'", "printed no ExecCredential"),
        ] {
            let error = format!("{:#}", plugin(script).await.err().unwrap());
            assert!(error.contains(cause) && !error.contains("hunter2"), "{error}");
        }
    }
}
