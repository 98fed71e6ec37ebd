//! `/api/v1`: everything that the pages can do.

mod imports;
mod overview;
mod prices;
mod runs;
mod tables;

use axum::extract::DefaultBodyLimit;
use axum::routing::{get, post};
use axum::{Json, Router};
use turnproof_engine::{ExportFormat, RunTable};
use utoipa::OpenApi;

use super::App;
use super::problem::ErrorBody;

#[derive(OpenApi)]
#[openapi(
    info(title = "Turnproof", description = "Rates are fractions, and what is undefined is null. An error has the form of `ErrorBody`."),
    servers((url = "/api/v1")),
    components(schemas(ErrorBody, ExportFormat, RunTable)),
    paths(
        runs::list,
        runs::start,
        runs::check,
        imports::import,
        imports::preview,
        imports::add_suite,
        imports::add_instructions,
        runs::edit,
        runs::delete,
        runs::conversations,
        tables::runs,
        tables::run,
        tables::leaderboard,
        tables::task,
        overview::instructions,
        prices::list,
        prices::set,
        prices::remove,
        runs::cancel,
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
        // Spooling enforces the limit itself, so that it can name it.
        .route("/runs/import", post(imports::import).layer(DefaultBodyLimit::disable()))
        .route("/runs/import/preview", post(imports::preview).layer(DefaultBodyLimit::disable()))
        .route("/runs/export", get(tables::runs))
        .route("/runs/{id}/tasks", get(runs::conversations))
        .route("/runs/{id}/tables/{table}", get(tables::run))
        .route("/leaderboard/export", get(tables::leaderboard))
        .route("/tasks/{task}/export", get(tables::task))
        .route(
            "/instructions",
            get(overview::instructions)
                .post(imports::add_instructions)
                .layer(DefaultBodyLimit::disable()),
        )
        .route("/runs/{id}", get(runs::show).patch(runs::edit).delete(runs::delete))
        .route("/runs/{id}/report", get(runs::report))
        .route("/runs/{id}/export", get(runs::export))
        .route("/runs/{id}/tasks/{task}", get(runs::conversation))
        .route("/runs/{id}/pause", post(runs::pause))
        .route("/runs/{id}/resume", post(runs::resume))
        .route("/runs/{id}/cancel", post(runs::cancel))
        .route("/prices", get(prices::list).put(prices::set).delete(prices::remove))
        .route("/runs/{id}/grade", post(runs::grade))
        .route("/leaderboard", get(overview::leaderboard))
        .route("/tasks/{task}", get(overview::task))
        .route(
            "/suites",
            get(overview::suites).post(imports::add_suite).layer(DefaultBodyLimit::disable()),
        )
        .route("/endpoints", get(overview::endpoints))
}
