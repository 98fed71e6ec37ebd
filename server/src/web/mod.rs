//! The web app: pages, the API and the files that they need.

mod api;
mod assets;
mod definitions;
mod download;
mod driver;
mod guard;
mod lookup;
mod new_run;
mod pages;
mod parameters;
mod prices;
mod problem;
mod run_form;
mod spool;
mod upload;

use std::sync::Arc;

use axum::Router;
use axum::http::StatusCode;
use axum::middleware::from_fn;
use axum::routing::get;
use tower_http::catch_panic::CatchPanicLayer;
use tower_http::compression::CompressionLayer;
use tower_http::trace::TraceLayer;
use turnproof_domain::{Run, RunId};
use turnproof_engine::{Endpoints, Engine};

pub use assets::has_islands;
pub use driver::Driver;
use problem::{Problem, Result};

#[derive(Clone)]
struct App {
    engine: Engine,
    endpoints: Arc<Endpoints>,
    driver: Driver,
    imports: upload::Imports,
}

impl App {
    /// Goes on if the reader stops waiting.
    async fn regrade(&self, id: RunId) -> Result<Run> {
        let engine = self.engine.clone();
        Ok(tokio::spawn(async move { engine.regrade(&id, &|_, _| ()).await }).await??)
    }
}

pub fn router(engine: Engine, endpoints: Endpoints, driver: Driver) -> Router {
    Router::new()
        .merge(pages::router())
        .merge(upload::router())
        .merge(definitions::router())
        .merge(prices::router())
        .nest("/api/v1", api::router())
        .route("/assets/{name}", get(assets::serve))
        .route("/healthz", get("ok"))
        .fallback(async || Problem::new(StatusCode::NOT_FOUND, "there is nothing at this address"))
        .with_state(App {
            engine,
            endpoints: endpoints.into(),
            driver,
            imports: Default::default(),
        })
        .layer(CatchPanicLayer::new())
        .layer(from_fn(guard::admit_local_requests))
        .layer(from_fn(problem::present))
        .layer(from_fn(guard::restrict_the_browser))
        .layer(CompressionLayer::new())
        .layer(TraceLayer::new_for_http())
}
