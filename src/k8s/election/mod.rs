//! Leader election on a Lease.
//!
//! No clock is compared with another machine's. A standby takes over once it has itself seen the
//! Lease unchanged for 15 s, and a leader may write for 10 s from when it began its last renewal.

mod quiet;

use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::{
    api::coordination::v1::{Lease, LeaseSpec},
    apimachinery::pkg::apis::meta::v1::MicroTime,
};
use nodeward_actors::runtime::metrics::Metrics;
use nodeward_core::ports::ErrorKind;
use tokio::time::{Instant, sleep, sleep_until, timeout, timeout_at};

pub use self::quiet::quiet_times;
use super::{
    Connection,
    client::{Client, found},
    failure::ApiFailure,
    request::Collection,
};
use crate::worker::IoThread;
use nodeward_core::ports::fence::Fence;

pub const LEASE_NAME: &str = "nodeward-leader-election";
const LEASE_SECONDS: u16 = 15;
const RENEW_DEADLINE: Duration = Duration::from_secs(10);
const RENEW_INTERVAL: Duration = Duration::from_secs(2);
/// Short enough for a second try before the deadline, should a connection die silently.
const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(4);
/// Between a standby's reads of the Lease, and after a failure.
const RETRY_INTERVAL: Duration = Duration::from_secs(1);
const RELEASE_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Lost {
    #[error("lost the Lease {LEASE_NAME} to {0}")]
    To(String),
    #[error("lost the Lease {LEASE_NAME}: it could not be renewed in time")]
    Expired,
}

pub struct Election {
    client: Client,
    namespace: String,
    identity: String,
    fence: Fence,
    metrics: Metrics,
    /// The Lease as we last wrote it, which saves a read before each renewal.
    written: Option<Lease>,
    other_holder: Option<OtherHolder>,
}

/// Another process's Lease, as we last saw it.
struct OtherHolder {
    spec: LeaseSpec,
    ends: Instant,
}

impl OtherHolder {
    fn identity(&self) -> String {
        self.spec.holder_identity.clone().unwrap_or_default()
    }
}

/// The time until which a leader may write.
#[derive(Clone, Copy, Debug)]
pub struct Term(Instant);

impl Election {
    /// Makes a client of its own on `worker`, so that no list or burst of patches delays a renewal.
    pub async fn new(
        connection: &Connection,
        worker: &IoThread,
        namespace: String,
        fence: Fence,
        metrics: Metrics,
    ) -> anyhow::Result<Self> {
        let access = connection.access.clone();
        let client = worker.spawn(async { Client::new(access) }).await?;
        // A restarted container has the same host name and process id, and must not inherit a term.
        let host = std::env::var("HOSTNAME").unwrap_or_else(|_| "nodeward".to_owned());
        let identity = format!("{host}_{}-{:x}", std::process::id(), Timestamp::now().as_nanosecond());
        Ok(Self { client, namespace, identity, fence, metrics, written: None, other_holder: None })
    }

    /// Waits to become the leader, and opens the fence. Calls `standing_by` on finding a new one.
    pub async fn win(&mut self, standing_by: impl Fn(&str)) -> Term {
        let (mut leader, mut problem) = (None, None);
        loop {
            let term = Term(Instant::now() + RENEW_DEADLINE);
            let mut next_attempt = Instant::now() + RETRY_INTERVAL;
            match self.attempt(false).await {
                Ok(None) => {
                    self.fence.open_until(term.0);
                    return term;
                }
                Ok(Some((identity, ends))) => {
                    if leader.replace(identity.clone()).is_none_or(|last| last != identity) {
                        standing_by(&identity);
                    }
                    (problem, next_attempt) = (None, next_attempt.min(ends));
                }
                // Another candidate was quicker.
                Err(failure) if failure.code == Some(409) => {}
                Err(failure) => {
                    if problem.replace(failure.error.clone()).is_none_or(|last| last != failure.error) {
                        tracing::warn!(error = %failure, namespace = self.namespace, "cannot stand for election; trying again");
                    }
                }
            }
            sleep_until(next_attempt).await;
        }
    }

    /// Renews the Lease, and the fence with it, until that fails.
    pub async fn hold(&mut self, Term(mut deadline): Term) -> Lost {
        let mut pause = RENEW_INTERVAL;
        let lost = loop {
            sleep(pause).await;
            let started = Instant::now();
            // After a freeze the actors' plans are stale, even if nobody took the Lease meanwhile.
            if started >= deadline {
                break Lost::Expired;
            }
            match timeout_at(deadline, self.attempt(true)).await {
                Ok(Ok(None)) if Instant::now() < deadline => {
                    (deadline, pause) = (started + RENEW_DEADLINE, RENEW_INTERVAL);
                    self.fence.open_until(deadline);
                }
                Ok(Ok(Some((identity, _)))) => break Lost::To(identity),
                Ok(Err(error)) => {
                    tracing::warn!(%error, "cannot renew the Lease; trying again");
                    pause = RETRY_INTERVAL;
                }
                Ok(Ok(None)) | Err(_) => break Lost::Expired,
            }
        };
        self.fence.close();
        lost
    }

    /// Closes the fence and, if the Lease is ours, lets a standby have it at once.
    pub async fn resign(&mut self) {
        self.fence.close();
        let release = async {
            loop {
                match self.release().await {
                    // A renewal that we had abandoned landed in between.
                    Err(failure) if failure.code == Some(409) => {}
                    outcome => return outcome,
                }
            }
        };
        if let Err(error) = timeout(RELEASE_TIMEOUT, release).await.unwrap_or_else(|_| Err(timed_out())) {
            tracing::warn!(%error, "cannot release the Lease; it will expire");
        }
    }

    async fn release(&self) -> Result<(), ApiFailure> {
        if let Some(mut lease) = self.read().await?
            && let Some(spec) = lease.spec.as_mut().filter(|spec| self.holds(spec))
        {
            spec.holder_identity = None;
            self.store(&lease).await?;
        }
        Ok(())
    }

    /// Takes or renews the Lease, or else says who has it and until when.
    async fn attempt(&mut self, is_leader: bool) -> Result<Option<(String, Instant)>, ApiFailure> {
        let attempt = async {
            let lease = match self.written.take() {
                Some(lease) => Some(lease),
                None => self.read().await?,
            };
            // The holder of a deleted Lease may go on writing until its term ends.
            if let Some(lease) = &lease {
                self.note_holder(lease.spec.clone().unwrap_or_default());
            }
            if let Some(other_holder) =
                self.other_holder.as_ref().filter(|other_holder| is_leader || Instant::now() < other_holder.ends)
            {
                return Ok(Some((other_holder.identity(), other_holder.ends)));
            }
            self.written = Some(self.store(&self.claimed(lease.unwrap_or_default())).await?);
            self.other_holder = None;
            Ok(None)
        };
        timeout(ATTEMPT_TIMEOUT, attempt).await.unwrap_or_else(|_| Err(timed_out()))
    }

    fn note_holder(&mut self, spec: LeaseSpec) {
        if self.holds(&spec) || spec.holder_identity.as_ref().is_none_or(String::is_empty) {
            self.other_holder = None;
        } else if self.other_holder.as_ref().is_none_or(|other_holder| other_holder.spec != spec) {
            let seconds = spec.lease_duration_seconds.and_then(|seconds| u64::try_from(seconds).ok());
            let ends = Instant::now() + Duration::from_secs(seconds.unwrap_or(LEASE_SECONDS.into()));
            self.other_holder = Some(OtherHolder { spec, ends });
        }
    }

    fn holds(&self, spec: &LeaseSpec) -> bool {
        spec.holder_identity.as_ref() == Some(&self.identity)
    }

    fn claimed(&self, mut lease: Lease) -> Lease {
        let now = MicroTime(Timestamp::now());
        lease.metadata.name = Some(LEASE_NAME.to_owned());
        if !lease.spec.as_ref().is_some_and(|spec| self.holds(spec)) {
            self.metrics.values().history.quiet = quiet::read(&lease);
        } else if let Some(span) = self.metrics.values().history.quiet {
            quiet::write(&mut lease, span);
        }
        let spec = lease.spec.get_or_insert_default();
        if !self.holds(spec) {
            spec.holder_identity = Some(self.identity.clone());
            spec.acquire_time = Some(now.clone());
            spec.lease_transitions = Some(spec.lease_transitions.map_or(0, |count| count.saturating_add(1)));
        }
        spec.lease_duration_seconds = Some(LEASE_SECONDS.into());
        spec.renew_time = Some(now);
        lease
    }

    async fn read(&self) -> Result<Option<Lease>, ApiFailure> {
        found(async { self.client.send(&self.leases().get(LEASE_NAME)).await?.json().await }.await)
    }

    /// Fails if anyone has written since the Lease was read.
    async fn store(&self, lease: &Lease) -> Result<Lease, ApiFailure> {
        let request = match lease.metadata.resource_version {
            Some(_) => self.leases().replace(LEASE_NAME, lease),
            None => self.leases().create(lease),
        };
        self.client.send(&request).await?.json().await
    }

    fn leases(&self) -> Collection {
        Collection::builtin::<Lease>(Some(&self.namespace))
    }
}

fn timed_out() -> ApiFailure {
    ApiFailure::new(ErrorKind::Timeout, "a request for the Lease", "")
}

#[cfg(test)]
mod tests;
