//! A log line and a Prometheus count for each request. Both name its route and never its URL, which
//! can hold a shared record's token.

use std::time::Instant;

use axum::extract::{MatchedPath, Request, State};
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::{ConstCounter, Counter};
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;
use turnproof_domain::RunState;

use super::{App, Problem, Result};

type Labels = Vec<(&'static str, String)>;

#[derive(Clone)]
pub struct Requests {
    answered: Family<Labels, Counter>,
    seconds: Family<Labels, Histogram, fn() -> Histogram>,
}

impl Default for Requests {
    fn default() -> Self {
        Self {
            answered: Family::default(),
            seconds: Family::new_with_constructor(|| {
                Histogram::new(exponential_buckets(0.005, 3.0, 9))
            }),
        }
    }
}

pub async fn observe(State(requests): State<Requests>, request: Request, next: Next) -> Response {
    let route =
        request.extensions().get::<MatchedPath>().map_or("none", MatchedPath::as_str).to_owned();
    let (method, started) = (request.method().clone(), Instant::now());
    let response = next.run(request).await;
    let (status, seconds) = (response.status().as_u16(), started.elapsed().as_secs_f64());
    tracing::info!(target: "request", %method, route, status, seconds);
    requests
        .answered
        .get_or_create(&vec![("route", route.clone()), ("status", status.to_string())])
        .inc();
    requests.seconds.get_or_create(&vec![("route", route)]).observe(seconds);
    response
}

/// Answers the health check. A full disk still gets a 200, since the server can still be read and
/// must not be taken out of service.
pub async fn health(app: App) -> Result<&'static str> {
    let unreadable = |error| Problem::new(StatusCode::SERVICE_UNAVAILABLE, format!("{error}"));
    app.engine.accounts().has_users().await.map_err(unreadable)?;
    Ok(if app.engine.is_disk_full() {
        "degraded: the disk is full, so nothing can be stored"
    } else {
        "ok"
    })
}

pub async fn metrics(app: App) -> Result<Response> {
    let (mut registry, requests) = (Registry::with_prefix("turnproof"), &app.server.requests);
    registry.register("http_requests", "Requests answered", requests.answered.clone());
    registry.register(
        "http_request_duration_seconds",
        "Time until the answer began",
        requests.seconds.clone(),
    );
    let (jobs, faults) = turnproof_sandbox::job_counts();
    registry.register(
        "sandbox_jobs",
        "Jobs that this server gave its sandbox or its workers",
        ConstCounter::new(jobs),
    );
    registry.register("sandbox_faults", "Those that the sandbox failed", ConstCounter::new(faults));

    let (all, runs) = (app.engine.runs().list().await?, Family::<Labels, Gauge>::default());
    for state in [RunState::Running, RunState::Paused, RunState::Complete, RunState::Cancelled] {
        runs.get_or_create(&vec![("state", state.to_string())])
            .set(all.iter().filter(|run| run.state == state).count() as i64);
    }
    registry.register("runs", "Runs by state", runs);
    let mut gauge = |name: &str, help: &str, value: u64| {
        registry.register(name, help, ConstGauge::new(value as i64))
    };
    if let Some(free) = app.engine.free_bytes() {
        gauge("disk_free_bytes", "Room on the data folder's disk", free);
    }
    // If the broker is down, report that and still serve the other metrics.
    if let Some(workers) = app.engine.workers().await.transpose() {
        gauge("broker_up", "Whether NATS answers", workers.is_ok().into());
        if let Ok(workers) = workers {
            gauge("workers_ready", "Workers that take jobs", workers.ready().count() as u64);
            gauge("jobs_queued", "Jobs waiting or running", workers.queued);
        }
    }
    let mut text = String::new();
    encode(&mut text, &registry)
        .map_err(|error| Problem::new(StatusCode::INTERNAL_SERVER_ERROR, error.to_string()))?;
    Ok(([(CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], text)
        .into_response())
}
