//! The web app: pages, the API and the files that they need.

mod api;
mod assets;
mod definitions;
mod download;
mod guard;
mod lookup;
mod new_run;
mod pages;
mod parameters;
mod problem;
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
use turnproof_engine::{Engine, Lease, NamedEndpoint};

pub use assets::has_islands;
use problem::{Problem, Result};

#[derive(Clone)]
struct App {
    engine: Engine,
    endpoints: Arc<[NamedEndpoint]>,
    imports: upload::Imports,
}

impl App {
    /// Holds a run's conversations in the background.
    fn drive(&self, lease: Lease) -> Run {
        let run = lease.run().clone();
        tokio::spawn(async move {
            let id = lease.run().id.clone();
            if let Err(error) = lease.drive().await {
                tracing::error!("run {id} stopped: {error}");
            }
        });
        run
    }

    async fn pause(&self, id: &RunId) -> Result<Run> {
        Ok(self.engine.pause(id, "a user asked for it").await?)
    }

    /// Goes on if the reader stops waiting.
    async fn regrade(&self, id: RunId) -> Result<Run> {
        let engine = self.engine.clone();
        Ok(tokio::spawn(async move { engine.regrade(&id, &|_, _| ()).await }).await??)
    }
}

pub fn router(engine: Engine, endpoints: Vec<NamedEndpoint>) -> Router {
    Router::new()
        .merge(pages::router())
        .merge(upload::router())
        .merge(definitions::router())
        .nest("/api/v1", api::router())
        .route("/assets/{name}", get(assets::serve))
        .route("/healthz", get("ok"))
        .fallback(async || Problem::new(StatusCode::NOT_FOUND, "there is nothing at this address"))
        .with_state(App { engine, endpoints: endpoints.into(), imports: Default::default() })
        .layer(CatchPanicLayer::new())
        .layer(from_fn(guard::admit_local_requests))
        .layer(from_fn(problem::present))
        .layer(from_fn(guard::restrict_the_browser))
        .layer(CompressionLayer::new())
        .layer(TraceLayer::new_for_http())
}
