//! `/api/v1`: everything that the pages can do.

mod overview;
mod runs;

use axum::extract::DefaultBodyLimit;
use axum::routing::{get, post};
use axum::{Json, Router};
use turnproof_engine::{ExportFormat, MOST_FILE_BYTES};
use utoipa::OpenApi;

use super::App;
use super::problem::ErrorBody;

#[derive(OpenApi)]
#[openapi(
    info(title = "Turnproof", description = "Rates are fractions, and what is undefined is null. An error has the form of `ErrorBody`."),
    servers((url = "/api/v1")),
    components(schemas(ErrorBody, ExportFormat)),
    paths(
        runs::list,
        runs::start,
        runs::check,
        runs::import,
        runs::show,
        runs::report,
        runs::export,
        runs::conversation,
        runs::pause,
        runs::resume,
        runs::grade,
        overview::leaderboard,
        overview::task,
        overview::suites,
        overview::endpoints,
    )
)]
struct Document;

pub fn router() -> Router<App> {
    Router::new()
        .route("/openapi.json", get(async || Json(Document::openapi())))
        .route("/runs", get(runs::list).post(runs::start))
        .route("/runs/check", post(runs::check))
        .route("/runs/import", post(runs::import).layer(DefaultBodyLimit::max(MOST_FILE_BYTES)))
        .route("/runs/{id}", get(runs::show))
        .route("/runs/{id}/report", get(runs::report))
        .route("/runs/{id}/export", get(runs::export))
        .route("/runs/{id}/tasks/{task}", get(runs::conversation))
        .route("/runs/{id}/pause", post(runs::pause))
        .route("/runs/{id}/resume", post(runs::resume))
        .route("/runs/{id}/grade", post(runs::grade))
        .route("/leaderboard", get(overview::leaderboard))
        .route("/tasks/{task}", get(overview::task))
        .route("/suites", get(overview::suites))
        .route("/endpoints", get(overview::endpoints))
}
