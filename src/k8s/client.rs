//! Sends a request to the API server, within its time limits and its fence.

use std::{future::poll_fn, pin::pin, task::Poll, time::Duration};

use http::{HeaderValue, header};
use http_body_util::BodyExt as _;
use kube::client::{AuthError, Body};
use nodeward_core::{backoff::Backoff, ports::ErrorKind};
use serde::de::DeserializeOwned;
use tokio::time::{sleep, timeout};

use super::{
    failure::{ApiFailure, Status},
    kubeconfig::Access,
    plugin::Plugin,
    proxy,
    request::HttpRequest,
};
use crate::causes::causes;
use nodeward_core::ports::fence::Fence;

/// How long the server may send nothing. The server itself ends a request after a minute, and we
/// ask it to end a watch as soon.
const SILENCE: Duration = Duration::from_secs(75);
/// Also names us as the manager of the fields that we write.
const USER_AGENT: &str = concat!("nodeward/", env!("CARGO_PKG_VERSION"));

#[derive(Clone)]
pub struct Client {
    http: kube::Client,
    plugin: Option<Plugin>,
}

impl Client {
    /// Its connections are served by the runtime that this is called on.
    pub fn new(Access { mut config, plugin, .. }: Access) -> anyhow::Result<Self> {
        // kube would repeat any verb, and so write long after the fence was asked.
        config.default_retry = false;
        config.connect_timeout = Some(Duration::from_secs(10));
        let http = proxy::client(config).map_err(|error| anyhow::anyhow!(describe(&error)))?;
        Ok(Self { http, plugin })
    }

    /// Sends the request once.
    pub async fn send(&self, request: &HttpRequest) -> Result<HttpResponse, ApiFailure> {
        let action = &request.action;
        let mut http = request.to_http()?.map(Body::from);
        http.headers_mut().insert(header::ACCEPT, HeaderValue::from_static("application/json"));
        http.headers_mut().insert(header::USER_AGENT, HeaderValue::from_static(USER_AGENT));
        let sending = async {
            if let Some(plugin) = &self.plugin {
                let bearer = plugin.bearer().await.map_err(|error| kube::Error::Service(error.into()))?;
                http.headers_mut().insert(header::AUTHORIZATION, bearer);
            }
            self.http.send(http).await
        };
        let (head, body) = unless_silent(action, sending).await?.into_parts();
        let response = HttpResponse { action: action.clone(), body };
        if head.status.is_success() {
            return Ok(response);
        }
        let body = response.bytes().await.unwrap_or_default();
        Err(ApiFailure::refused(action, &Status::of_response(head.status, &body)))
    }

    /// Waits out brief throttling, such as the server's while it fills a cache.
    pub async fn read(&self, request: &HttpRequest) -> Result<HttpResponse, ApiFailure> {
        const RETRIES: u32 = 4;
        const WAIT: Backoff = Backoff { first: Duration::from_millis(250), longest: Duration::from_secs(2) };

        for earlier_failures in 0..RETRIES {
            match self.send(request).await {
                Err(failure) if failure.error.kind == ErrorKind::Throttled => sleep(WAIT.after(earlier_failures)).await,
                answer => return answer,
            }
        }
        self.send(request).await
    }

    /// Sends the request once, and only while the fence is open. Returns the answer's body.
    pub async fn write(&self, request: &HttpRequest, fence: &Fence) -> Result<Vec<u8>, ApiFailure> {
        let mut sending = pin!(self.send(request));
        let mut if_closed = ErrorKind::Withheld;
        // Asked at every step, because we may be frozen while a connection is still being made.
        let response = poll_fn(|context| {
            if !fence.is_open() {
                return Poll::Ready(Err(ApiFailure::new(if_closed, &request.action, "this process does not lead")));
            }
            // From here on the request may have left.
            if_closed = ErrorKind::Unavailable;
            sending.as_mut().poll(context)
        });
        response.await?.bytes().await
    }
}

pub struct HttpResponse {
    action: String,
    body: Body,
}

impl HttpResponse {
    /// The next piece of the body, or `None` at its end.
    pub async fn chunk(&mut self) -> Result<Option<impl AsRef<[u8]> + use<>>, ApiFailure> {
        let frame = unless_silent(&self.action, async { self.body.frame().await.transpose() }).await?;
        Ok(frame.map(|frame| frame.into_data().unwrap_or_default()))
    }

    pub async fn bytes(mut self) -> Result<Vec<u8>, ApiFailure> {
        let mut bytes = Vec::new();
        while let Some(chunk) = self.chunk().await? {
            bytes.extend_from_slice(chunk.as_ref());
        }
        Ok(bytes)
    }

    pub async fn json<T: DeserializeOwned>(self) -> Result<T, ApiFailure> {
        let malformed = ApiFailure::malformed(&self.action);
        serde_json::from_slice(&self.bytes().await?).map_err(|_| malformed)
    }
}

/// Turns "no such object" into `None`.
pub fn found<T>(answer: Result<T, ApiFailure>) -> Result<Option<T>, ApiFailure> {
    match answer {
        Err(failure) if failure.error.kind == ErrorKind::NotFound => Ok(None),
        answer => answer.map(Some),
    }
}

async fn unless_silent<T>(action: &str, step: impl Future<Output = kube::Result<T>>) -> Result<T, ApiFailure> {
    match timeout(SILENCE, step).await {
        Ok(answer) => answer.map_err(|error| ApiFailure::new(ErrorKind::Unavailable, action, describe(&error))),
        Err(_) => Err(ApiFailure::new(ErrorKind::Timeout, action, "the API server fell silent")),
    }
}

fn describe(error: &kube::Error) -> String {
    match error {
        // kube's words would include the command's standard output, where its token goes.
        kube::Error::Auth(AuthError::AuthExecRun { out, .. }) => {
            format!("the command of the kubeconfig's auth-provider failed ({})", out.status)
        }
        kube::Error::Service(inner) => causes(inner.as_ref()),
        _ => causes(error),
    }
}

#[cfg(test)]
pub mod tests {
    use std::sync::{Arc, Mutex};

    use axum::response::IntoResponse;

    use super::*;

    /// Each request that a scripted server received, as `METHOD uri`.
    pub type Received = Arc<Mutex<Vec<String>>>;

    /// A client of a server that is a function of the request line and the body.
    pub fn scripted<R: IntoResponse>(answer: impl FnMut(&str, &str) -> R + Send + 'static) -> (Client, Received) {
        let (answer, received) = (Arc::new(Mutex::new(answer)), Received::default());
        let log = received.clone();
        let handler = move |method: http::Method, uri: http::Uri, body: String| {
            let line = format!("{method} {uri}");
            let response = answer.lock().unwrap()(&line, &body).into_response();
            log.lock().unwrap().push(line);
            std::future::ready(response)
        };
        (Client { http: kube::Client::new(axum::Router::new().fallback(handler), "default"), plugin: None }, received)
    }

    pub fn status(code: u16, body: &str) -> (http::StatusCode, String) {
        (code.try_into().unwrap(), body.to_owned())
    }

    fn request() -> HttpRequest {
        HttpRequest::document("do things", "/things")
    }

    #[tokio::test(start_paused = true)]
    async fn a_throttled_read_is_repeated_and_a_write_is_not() {
        let (client, received) = scripted(|_, _| status(429, ""));
        let failure = client.write(&request(), &Fence::open()).await.unwrap_err();
        assert_eq!((failure.error.kind, received.lock().unwrap().len()), (ErrorKind::Throttled, 1));
        assert!(client.read(&request()).await.is_err());
        assert_eq!(received.lock().unwrap().len(), 6);
    }

    #[tokio::test]
    async fn a_closed_fence_lets_nothing_out() {
        let (client, received) = scripted(|_, _| "{}");
        let failure = client.write(&request(), &Fence::closed()).await.unwrap_err();
        assert_eq!(failure.error.kind, ErrorKind::Withheld);
        assert!(received.lock().unwrap().is_empty());
    }
}
