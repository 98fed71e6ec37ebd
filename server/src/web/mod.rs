//! The web app: pages, the API and the files that they need.

mod access;
mod accounts;
mod api;
mod assets;
mod background_runs;
mod compare;
mod definitions;
mod download;
mod forms;
mod jobs;
mod listener;
mod lookup;
mod monitoring;
mod new_run;
mod pages;
mod parameters;
mod prices;
mod problem;
mod public;
mod regrading;
mod repositories;
mod reviews;
mod routes;
mod rules;
mod run_form;
mod shares;
mod sign_in;
mod spool;
mod upload;

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use axum::Router;
use axum::extract::{DefaultBodyLimit, FromRequestParts};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::middleware::{from_fn, from_fn_with_state};
use axum::response::{Html, Redirect};
use tower_http::catch_panic::CatchPanicLayer;
use tower_http::compression::{CompressionLayer, CompressionLevel};
use tower_http::timeout::RequestBodyTimeoutLayer;
use turnproof_app::after_form::AfterForm;
use turnproof_app::pages::{Page, Visit, render};
use turnproof_app::reader::Reader;
use turnproof_assistants::Endpoints;
use turnproof_domain::{Extraction, Role, Run, RunId, User};
use turnproof_engine::{Actor, Engine, random_text};

use crate::v1::AgentList;
use access::{Limits, Visitor};
use problem::{Problem, Result};

pub use access::Policy;
pub use assets::has_islands;
pub use background_runs::BackgroundRuns;
pub use listener::serve;
pub use routes::rules;
pub use rules::Rule;

/// The largest body of a request that is not an upload.
const MAX_BODY_BYTES: usize = 1 << 20;
/// How long a handler waits for background work before it shows a progress page instead.
const BRIEF: Duration = Duration::from_secs(2);

/// The state that all requests share, for the life of the server.
#[derive(Clone)]
struct Server {
    engine: Engine,
    endpoints: Arc<Endpoints>,
    background_runs: BackgroundRuns,
    imports: upload::Imports,
    policy: Arc<Policy>,
    limits: Arc<Limits>,
    requests: monitoring::Requests,
    regradings: regrading::Regradings,
    additions: repositories::Additions,
    public_additions: public::Additions,
    repeats: forms::Repeats,
    notices: forms::Notices,
    /// The routes, for showing a refused form's page again.
    pages: Arc<OnceLock<Router>>,
    api_document: Arc<utoipa::openapi::OpenApi>,
}

/// The context of one request. Its engine acts on behalf of the visitor.
#[derive(Clone)]
struct App {
    engine: Engine,
    visitor: Visitor,
    server: Server,
    after_form: AfterForm,
}

fn visit(reader: Reader, after_form: AfterForm) -> Visit {
    Visit { reader, islands: has_islands(), once: random_text::<12>(), after_form }
}

impl FromRequestParts<Server> for App {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, server: &Server) -> Result<Self> {
        let visitor = Visitor::of(&parts.extensions)?.clone();
        let actor = match &visitor.reader {
            Reader::Local => Actor::ThisMachine,
            Reader::SignedIn(user) => Actor::Account(user.clone()),
            Reader::Stranger | Reader::OfRecord => Actor::Stranger,
        };
        let waiting = || {
            server
                .notices
                .take(visitor.user_name(), parts.uri.query().filter(|_| parts.method.is_safe())?)
        };
        let after_form = parts.extensions.get().cloned().or_else(waiting).unwrap_or_default();
        Ok(Self {
            engine: server.engine.acting_as(actor),
            visitor,
            server: server.clone(),
            after_form,
        })
    }
}

impl App {
    fn html(&self, page: impl Page) -> Html<String> {
        Html(render(page, visit(self.visitor.reader.clone(), self.after_form.clone())))
    }

    /// Redirects to a page, which shows the form's result once.
    fn redirect(&self, page: &str, after_form: AfterForm) -> Redirect {
        Redirect::to(&self.server.notices.leave(self.visitor.user_name(), page, after_form))
    }

    /// Renders a large page on a blocking thread, so that it does not hold up other requests.
    async fn large_html(self, page: impl Page + Send + 'static) -> Result<Html<String>> {
        Ok(tokio::task::spawn_blocking(move || self.html(page)).await?)
    }

    /// Returns the path of `turnproof.toml`, if the visitor is an admin.
    fn settings_file(&self) -> Option<String> {
        let path = std::path::absolute(self.engine.data_dir().join("turnproof.toml")).ok()?;
        (self.visitor.reader.role() == Some(Role::Admin)).then(|| path.display().to_string())
    }

    /// Lists the names of the agents that are installed.
    fn agents(&self) -> Result<Vec<String>> {
        let all = AgentList::of(&self.engine)?.agents.into_iter();
        Ok(all.filter(|agent| agent.installed).map(|agent| agent.name).collect())
    }

    fn user(&self) -> Result<&User> {
        match &self.visitor.reader {
            Reader::SignedIn(user) => Ok(user),
            _ => Err(Problem::not_found("this server has no accounts; add one on the People page")),
        }
    }

    async fn resume(&self, id: &RunId, asked: &parameters::Parameters) -> Result<Run> {
        Ok(self
            .server
            .background_runs
            .drive(self.engine.runs().resume(id, asked.new_budget()?).await?)
            .await?)
    }

    async fn regrade(&self, id: RunId, extraction: Option<Extraction>) -> Result<Run> {
        Ok(self.engine.runs().regrade(&id, extraction, &|_, _| ()).await?)
    }
}

pub fn router(
    engine: Engine,
    endpoints: Endpoints,
    background_runs: BackgroundRuns,
    policy: Policy,
) -> Router {
    let routes = routes::all();
    let server = Server {
        engine: engine.acting_as(Actor::Server),
        endpoints: endpoints.into(),
        background_runs,
        imports: Default::default(),
        policy: policy.into(),
        limits: Arc::default(),
        requests: Default::default(),
        regradings: Default::default(),
        additions: Default::default(),
        public_additions: Default::default(),
        repeats: Default::default(),
        notices: Default::default(),
        pages: Arc::default(),
        api_document: routes.api_document.clone().into(),
    };
    let routes = routes
        .into_router(&server)
        .fallback(async || Problem::new(StatusCode::NOT_FOUND, "there is nothing at this address"))
        .with_state(server.clone());
    server.pages.get_or_init(|| routes.clone());
    routes
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .layer(RequestBodyTimeoutLayer::new(listener::CLIENT_TIMEOUT))
        .layer(CatchPanicLayer::new())
        .layer(from_fn_with_state(server.clone(), access::identify))
        .layer(from_fn(problem::present))
        .layer(from_fn(access::restrict_the_browser))
        .layer(from_fn_with_state(server.requests, monitoring::observe))
        .layer(CompressionLayer::new().quality(CompressionLevel::Fastest))
}
