//! One load of the credentials, shared by every request for as long as they last.
//!
//! A credential helper may prompt for MFA. The SDK's own cache gives it a few seconds, remembers no failure, and starts
//! it again for each request that is waiting.

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use aws_credential_types::{
    Credentials,
    provider::{ProvideCredentials, SharedCredentialsProvider, error::CredentialsError, future},
};
use futures::{
    FutureExt,
    future::{BoxFuture, Shared},
};
use parking_lot::Mutex;
use tokio::time::timeout;

/// A credential helper may be waiting for someone to type an MFA code.
const LOAD_TIMEOUT: Duration = Duration::from_mins(1);
const RENEW_BEFORE_EXPIRY: Duration = Duration::from_secs(30);
/// For credentials that have no expiry, since they may be rotated in a file.
const DEFAULT_TTL: Duration = Duration::from_mins(15);
/// For a failure, and for credentials that are about to expire when they arrive.
const MIN_TTL: Duration = Duration::from_secs(15);

type Loaded = Result<Credentials, Arc<CredentialsError>>;
/// The result and when to load again. That is wall-clock time, which also advances while a laptop sleeps.
type Load = Shared<BoxFuture<'static, (Loaded, SystemTime)>>;

#[derive(Debug)]
pub struct CredentialCache {
    source: SharedCredentialsProvider,
    /// Outlives a request that times out, so that the next one goes on waiting for the same helper.
    latest: Mutex<Load>,
}

impl CredentialCache {
    pub fn new(source: SharedCredentialsProvider) -> Self {
        Self { latest: Mutex::new(load(source.clone())), source }
    }

    pub async fn current(&self) -> Loaded {
        self.load_as_of(SystemTime::now()).await.0
    }

    fn load_as_of(&self, now: SystemTime) -> Load {
        let mut latest = self.latest.lock();
        if latest.peek().is_some_and(|(_, renew_at)| *renew_at <= now) {
            *latest = load(self.source.clone());
        }
        latest.clone()
    }
}

fn load(source: SharedCredentialsProvider) -> Load {
    let load = async move {
        let loaded = timeout(LOAD_TIMEOUT, source.provide_credentials()).await;
        let loaded = loaded.unwrap_or_else(|_| Err(CredentialsError::provider_timed_out(LOAD_TIMEOUT)));
        let now = SystemTime::now();
        let ttl = match loaded.as_ref().map(Credentials::expiry) {
            Ok(Some(expiry)) => expiry.duration_since(now).unwrap_or_default().saturating_sub(RENEW_BEFORE_EXPIRY),
            Ok(None) => DEFAULT_TTL,
            Err(_) => Duration::ZERO,
        };
        (loaded.map_err(Arc::new), now + ttl.max(MIN_TTL))
    };
    load.boxed().shared()
}

impl ProvideCredentials for CredentialCache {
    fn provide_credentials<'a>(&'a self) -> future::ProvideCredentials<'a>
    where
        Self: 'a,
    {
        future::ProvideCredentials::new(async { self.current().await.map_err(CredentialsError::provider_error) })
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

    use aws_credential_types::credential_fn::provide_credentials_fn;
    use futures::future::join_all;

    use super::*;

    /// A helper that takes 25 s, and how often it was started. Without a `ttl`, it fails.
    fn helper(ttl: Option<Duration>) -> (CredentialCache, Arc<AtomicU32>) {
        let runs = Arc::new(AtomicU32::new(0));
        let counted = runs.clone();
        let source = provide_credentials_fn(move || {
            counted.fetch_add(1, Relaxed);
            async move {
                tokio::time::sleep(Duration::from_secs(25)).await;
                let ttl = ttl.ok_or_else(|| CredentialsError::provider_error("refused"))?;
                Ok(Credentials::new("dummy", "dummy", None, Some(SystemTime::now() + ttl), "test"))
            }
        });
        (CredentialCache::new(SharedCredentialsProvider::new(source)), runs)
    }

    #[tokio::test(start_paused = true)]
    async fn a_helper_runs_once_however_it_ends_and_whoever_gives_up_and_again_when_due() {
        let hour = Duration::from_hours(1);
        for (ttl, due) in [(Some(hour), hour), (Some(Duration::ZERO), MIN_TTL), (None, MIN_TTL)] {
            let (credential_cache, runs) = helper(ttl);
            join_all((0..30).map(|_| timeout(Duration::from_secs(10), credential_cache.current()))).await;
            for _ in 0..30 {
                assert_eq!(credential_cache.provide_credentials().await.is_ok(), ttl.is_some());
            }
            drop(credential_cache.load_as_of(SystemTime::now() + due / 4).await);
            assert_eq!(runs.load(Relaxed), 1);
            drop(credential_cache.load_as_of(SystemTime::now() + due).await);
            assert_eq!(runs.load(Relaxed), 2);
        }
    }
}
