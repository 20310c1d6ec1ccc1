//! The HTTP endpoints: `/healthz`, `/readyz`, `/metrics` and the admission webhooks.

mod admission;
mod listen;
mod metrics;
mod probes;
mod state;

use axum::{Router, extract::State, response::IntoResponse, routing::get};
use http::{StatusCode, header};
use jiff::Timestamp;
use nodeward_core::settings::Settings;
use tokio::time::Instant;

use self::listen::Addresses;
pub use self::{
    admission::Admission,
    state::{Leadership, ServerState},
};
use crate::worker::{IoThread, Task};

/// Serves on `worker` until the result is dropped.
pub async fn start(
    worker: &IoThread,
    settings: &Settings,
    server_state: &ServerState,
) -> anyhow::Result<Vec<Task<()>>> {
    let probes = Router::new().route("/healthz", get(healthz)).route("/readyz", get(readyz));
    let metrics = Router::new().route("/metrics", get(scrape));
    let mut servers = Vec::new();
    for (key, port, routes) in
        [("health_probe_port", settings.health_probe_port, probes), ("metrics_port", settings.metrics_port, metrics)]
    {
        let listeners = worker.spawn(Addresses::new(settings.bind_address).listen(port, key)).await;
        for listener in listeners? {
            let routes = routes.clone().with_state(server_state.clone());
            // axum retries a failed accept by itself, and never returns.
            servers.push(worker.spawn(async { drop(axum::serve(listener, routes).await) }));
        }
    }
    Ok(servers)
}

async fn healthz(State(server_state): State<ServerState>) -> (StatusCode, &'static str) {
    answer(probes::health(server_state.leadership(), &server_state.metrics.values(), Instant::now()))
}

async fn readyz(State(server_state): State<ServerState>) -> (StatusCode, &'static str) {
    let controller =
        probes::readiness(server_state.leadership(), &server_state.metrics.values(), &server_state.watches.silences());
    answer(controller.and(server_state.admission.readiness()))
}

fn answer(check: Result<(), &'static str>) -> (StatusCode, &'static str) {
    check.map_or_else(|problem| (StatusCode::SERVICE_UNAVAILABLE, problem), |()| (StatusCode::OK, "ok"))
}

async fn scrape(State(server_state): State<ServerState>) -> impl IntoResponse {
    let text = metrics::render(&server_state, server_state.watches.silences(), Timestamp::now());
    text.map(|text| ([(header::CONTENT_TYPE, metrics::CONTENT_TYPE)], text))
        .map_err(|error| (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()))
}
