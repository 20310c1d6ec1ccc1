//! Finds the region and the credentials, through the SDK's own chain.

use std::time::Duration;

use anyhow::{Context, bail};
use aws_config::{AppName, BehaviorVersion, SdkConfig, retry::RetryConfig, timeout::TimeoutConfig};
use aws_credential_types::provider::{ProvideCredentials, error::CredentialsError};

use super::{caller::Patience, errors};

const CONNECT: Duration = Duration::from_secs(3);
/// A credential helper may be waiting for a person.
const FIRST_CREDENTIALS: Duration = Duration::from_mins(1);

const NO_REGION: &str = "no AWS region is set: set AWS_REGION, or AWS_PROFILE to a profile that has a region";
const NO_CREDENTIALS: &str = "no AWS credentials were found: set AWS_PROFILE, or AWS_ACCESS_KEY_ID and \
    AWS_SECRET_ACCESS_KEY; in a pod, give its service account a role through IRSA or Pod Identity";
const BAD_CREDENTIALS: &str = "check the role or profile, or sign in again";

/// The clients' configuration, and its region.
pub async fn load() -> anyhow::Result<(SdkConfig, String)> {
    let loader = aws_config::defaults(BehaviorVersion::latest()).app_name(AppName::new("nodeward")?);
    let config = loader.load().await;
    let region = config.region().map(ToString::to_string).filter(|region| !region.is_empty()).context(NO_REGION)?;
    if !region.chars().all(|c| c.is_ascii_alphanumeric() || c == '-') {
        bail!("{region:?} is not an AWS region: set AWS_REGION to a name such as us-east-1");
    }

    let provider = config.credentials_provider().context(NO_CREDENTIALS)?;
    let credentials = tokio::time::timeout(FIRST_CREDENTIALS, provider.provide_credentials()).await;
    match credentials.unwrap_or_else(|_| Err(CredentialsError::provider_timed_out(FIRST_CREDENTIALS))) {
        Ok(_) => Ok((for_clients(config), region)),
        Err(CredentialsError::CredentialsNotLoaded(_)) => bail!(NO_CREDENTIALS),
        Err(error) => bail!("AWS credentials could not be loaded ({}): {BAD_CREDENTIALS}", errors::root_cause(&error)),
    }
}

/// The SDK's retries would pass by the rate cap and the metrics, so [`super::caller`] makes its own.
pub fn for_clients(config: SdkConfig) -> SdkConfig {
    let timeouts = TimeoutConfig::builder().connect_timeout(CONNECT).read_timeout(Patience::LISTING.attempt).build();
    config.into_builder().retry_config(RetryConfig::disabled()).timeout_config(timeouts).build()
}
