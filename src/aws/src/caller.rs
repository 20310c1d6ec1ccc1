//! Sends every request: it waits in the queue, gets a timeout and is counted. Reads are retried. Writes are sent
//! only while this replica holds the Lease.

use std::{error::Error, time::Duration};

use aws_sdk_ec2::{
    config::{ConfigBag, Intercept, RuntimeComponents, interceptors::BeforeTransmitInterceptorContextRef},
    error::{BoxError, ProvideErrorMetadata, SdkError},
};
use futures::future::LocalBoxFuture;
use nodeward_core::{
    backoff::Backoff,
    ports::{CallContext, ErrorKind, PortError, PortResult, fence::Fence},
};
use tokio::time::{Instant, sleep, timeout};

use crate::{CallMetrics, Options, errors, errors::Fenced, limits, limits::ReadLimits, queue::Queue};

const READ_RETRIES: u32 = 2;
const BACKOFF: Backoff = Backoff { first: Duration::from_millis(200), longest: Duration::from_secs(1) };

pub struct Caller {
    queue: Queue,
    fence: Fence,
    metrics: CallMetrics,
}

impl Caller {
    pub fn new(Options { requests_per_second, fence, metrics }: Options) -> Self {
        Self { queue: Queue::new(requests_per_second), fence, metrics }
    }

    pub fn reading<'a>(&'a self, context: CallContext<'a>, action: &'static str, limits: &'a ReadLimits) -> Read<'a> {
        Read { caller: self, context, action, limits, absent: &[] }
    }

    pub fn writing<'a>(&'a self, context: CallContext<'a>, action: &'static str) -> Write<'a> {
        Write { caller: self, context, action }
    }

    async fn attempt<T>(
        &self,
        context: CallContext<'_>,
        action: &'static str,
        limit: Duration,
        request: LocalBoxFuture<'_, PortResult<T>>,
    ) -> PortResult<T> {
        self.metrics.called(action);
        (context.on_progress)();
        let result = timeout(limit, request).await;
        (context.on_progress)();
        let late = |_| Err(PortError::new(ErrorKind::Timeout, action, format!("no answer in {} s", limit.as_secs())));
        result.unwrap_or_else(late).inspect_err(|error| {
            // Status conditions omit AWS's error message, so this log line is where an operator finds it.
            tracing::debug!(%error, "an AWS request failed");
            self.metrics.failed(action, error.kind);
        })
    }
}

#[derive(Clone, Copy)]
pub struct Read<'a> {
    caller: &'a Caller,
    context: CallContext<'a>,
    action: &'static str,
    limits: &'a ReadLimits,
    absent: &'static [&'static str],
}

impl Read<'_> {
    /// Names the error codes that mean "there is no such thing". No other error is ever taken for that.
    pub fn absent_on(self, codes: &'static [&'static str]) -> Self {
        Self { absent: codes, ..self }
    }

    /// `None` if the thing does not exist.
    pub async fn send<T, E, F>(self, request: impl Fn() -> F) -> PortResult<Option<T>>
    where
        F: Future<Output = Result<T, SdkError<E>>>,
        E: Error + ProvideErrorMetadata + 'static,
    {
        let limit_exceeded = |why: limits::LimitExceeded| {
            tracing::warn!(action = self.action, %why, "a read of AWS was given up");
            self.error(ErrorKind::Timeout, why.to_string())
        };
        let mut retries = 0;
        loop {
            self.limits.allows_more().map_err(limit_exceeded)?;
            self.caller.queue.wait(self.context.job, self.action).await;
            // The SDK's futures are tens of kilobytes each.
            let answer = Box::pin(async {
                match request().await {
                    Ok(answer) => Ok(Some(answer)),
                    Err(error) if errors::code(&error).is_some_and(|code| self.absent.contains(&code)) => Ok(None),
                    Err(error) => Err(errors::from_sdk(self.action, &error)),
                }
            });
            let sent = Instant::now();
            let result = self.caller.attempt(self.context, self.action, self.limits.per_request, answer).await;
            self.limits.count(sent, result.is_ok()).map_err(limit_exceeded)?;
            if retries == READ_RETRIES || !result.as_ref().is_err_and(is_transient) {
                return result;
            }
            sleep(BACKOFF.after(retries).mul_f64(0.5 + fastrand::f64())).await;
            retries += 1;
        }
    }

    /// The error for an answer that we cannot trust.
    pub fn malformed(self, why: impl std::fmt::Display) -> PortError {
        self.error(ErrorKind::Unavailable, format!("the answer is malformed: {why}"))
    }

    pub fn error(self, kind: ErrorKind, message: impl Into<String>) -> PortError {
        PortError::new(kind, self.action, message)
    }
}

fn is_transient(error: &PortError) -> bool {
    matches!(error.kind, ErrorKind::Throttled | ErrorKind::Timeout | ErrorKind::Unavailable)
}

#[derive(Clone, Copy)]
pub struct Write<'a> {
    caller: &'a Caller,
    context: CallContext<'a>,
    pub action: &'static str,
}

impl Write<'_> {
    /// A write is not retried here, because only the calling actor knows whether it is still wanted.
    pub async fn send<T, E, F>(self, request: impl FnOnce(FenceCheck) -> F) -> PortResult<()>
    where
        F: Future<Output = Result<T, SdkError<E>>>,
        E: Error + ProvideErrorMetadata + 'static,
    {
        self.caller.queue.wait(self.context.job, self.action).await;
        (self.context.may_write)()?;
        if !self.caller.fence.is_open() {
            return Err(Fenced.to_port_error(self.action));
        }
        let answer = Box::pin(async {
            let result = request(FenceCheck(self.caller.fence.clone())).await;
            result.map(drop).map_err(|error| errors::from_sdk(self.action, &error))
        });
        self.caller.attempt(self.context, self.action, limits::REQUEST_TIMEOUT, answer).await
    }
}

/// Checks the fence again just before the request is sent, because the SDK may first wait for credentials.
#[derive(Debug)]
pub struct FenceCheck(Fence);

impl Intercept for FenceCheck {
    fn name(&self) -> &'static str {
        "FenceCheck"
    }

    fn read_before_transmit(
        &self,
        _: &BeforeTransmitInterceptorContextRef<'_>,
        _: &RuntimeComponents,
        _: &mut ConfigBag,
    ) -> Result<(), BoxError> {
        if self.0.is_open() { Ok(()) } else { Err(Box::new(Fenced)) }
    }
}
