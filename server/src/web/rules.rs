//! Registering routes and enforcing their access rules. Every route must say who may use it.

use std::time::Duration;

use axum::Router;
use axum::extract::{DefaultBodyLimit, Request, State};
use axum::handler::Handler;
use axum::http::{Method, StatusCode};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{MethodRouter, on};
use serde::Serialize;
use turnproof_app::links;
use turnproof_app::reader::Reader;
use turnproof_domain::Role;
use utoipa::openapi::OpenApi;
use utoipa_axum::router::UtoipaMethodRouter;

use super::access::Visitor;
use crate::web::problem::is_for_programs;
use crate::web::{Problem, Result, Server, forms};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Need {
    Nothing,
    /// No account is needed: the token in the URL grants access, and the handler checks it.
    Link,
    /// A viewer is needed, unless the leaderboard is public.
    Leaderboard,
    Viewer,
    /// Any signed-in user, but not an API token: a leaked token must not be able to make others.
    Person,
    Member,
    Admin,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pace {
    Quick,
    /// The route gets a long timeout, as it may wait for a model or the sandbox, or read whole
    /// runs.
    Slow,
    /// Like `Slow`, but rate-limited, and the handler sets its own limit on the body's size.
    Upload,
}

#[derive(Clone, Debug, Serialize)]
pub struct Rule {
    pub method: String,
    pub path: String,
    pub needs: Need,
    #[serde(skip)]
    pace: Pace,
}

impl Rule {
    /// If this route takes a form, returns how many segments of its path name the form's page,
    /// which is the nearest GET route above it. Signing in and out are excluded, since every
    /// password attempt must count towards the rate limit.
    fn form_depth(&self, pages: &[String]) -> Option<usize> {
        let is_form =
            self.method == "POST" && !is_for_programs(&self.path) && self.needs != Need::Nothing;
        let above =
            pages.iter().filter(|page| format!("{}/", self.path).starts_with(&format!("{page}/")));
        above.map(|page| page.matches('/').count()).max().filter(|_| is_form)
    }
}

pub struct Routes {
    all: Vec<(Rule, MethodRouter<Server>)>,
    api_prefix: &'static str,
    /// The OpenAPI document of the API routes that have been added.
    pub api_document: OpenApi,
}

impl Routes {
    pub fn new(api_prefix: &'static str, api_document: OpenApi) -> Self {
        Self { all: Vec::new(), api_prefix, api_document }
    }

    /// Adds one API route, whose method, path and documentation are in its handler's attribute.
    pub fn api(&mut self, route: UtoipaMethodRouter<Server>, needs: Need, pace: Pace) {
        let (schemas, paths, handler) = route;
        let (path, item) = paths.paths.first_key_value().expect("a route has a path");
        let operations = [
            ("GET", &item.get),
            ("POST", &item.post),
            ("PUT", &item.put),
            ("PATCH", &item.patch),
            ("DELETE", &item.delete),
        ];
        let (method, _) = operations
            .iter()
            .find(|(_, operation)| operation.is_some())
            .expect("a route has a method");
        let path = format!("{}{path}", self.api_prefix);
        self.all.push((Rule { method: method.to_string(), path, needs, pace }, handler));
        self.api_document.paths.merge(paths);
        self.api_document.components.get_or_insert_default().schemas.extend(schemas);
    }

    /// Adds a route that is not in the OpenAPI document. `route` is a method and a path, such as
    /// `GET /runs`.
    pub fn add<T: 'static>(
        &mut self,
        route: &'static str,
        needs: Need,
        pace: Pace,
        handler: impl Handler<T, Server>,
    ) {
        let (method, path) = route.split_once(' ').expect("a route has a method");
        let filter = method
            .parse::<Method>()
            .ok()
            .and_then(|method| method.try_into().ok())
            .expect("a known method");
        self.all.push((
            Rule { method: method.into(), path: path.into(), needs, pace },
            on(filter, handler),
        ));
    }

    pub fn into_rules(self) -> Vec<Rule> {
        self.all.into_iter().map(|(rule, _)| rule).collect()
    }

    pub fn into_router(self, server: &Server) -> Router<Server> {
        let pages: Vec<_> = self
            .all
            .iter()
            .filter(|(rule, _)| rule.method == "GET")
            .map(|(rule, _)| rule.path.clone())
            .collect();
        self.all.into_iter().fold(Router::new(), |router, (rule, mut handler)| {
            if rule.pace == Pace::Upload {
                handler = handler.route_layer(DefaultBodyLimit::disable());
            }
            let path = rule.path.clone();
            let form_depth = rule.form_depth(&pages);
            handler = handler.route_layer(from_fn_with_state((server.clone(), rule), enforce));
            if let Some(depth) = form_depth {
                handler =
                    handler.route_layer(from_fn_with_state((server.clone(), depth), forms::handle));
            }
            router.route(&path, handler)
        })
    }
}

async fn enforce(
    State((server, rule)): State<(Server, Rule)>,
    request: Request,
    next: Next,
) -> Result<Response> {
    let visitor = Visitor::of(request.extensions())?;
    let least = match rule.needs {
        Need::Nothing | Need::Link => None,
        Need::Leaderboard if server.policy.public_leaderboard => None,
        Need::Leaderboard | Need::Viewer | Need::Person => Some(Role::Viewer),
        Need::Member => Some(Role::Member),
        Need::Admin => Some(Role::Admin),
    };
    match (visitor.reader.role(), least) {
        (None, Some(_)) if request.method().is_safe() && !is_for_programs(&rule.path) => {
            let here = request.uri().path_and_query().map_or("/", |here| here.as_str());
            return Ok(
                Redirect::to(&format!("/login?next={}", links::encode(here))).into_response()
            );
        }
        (None, Some(_)) => {
            return Err(Problem::new(
                StatusCode::UNAUTHORIZED,
                "sign in, or send a valid API token as a bearer token",
            ));
        }
        (Some(role), Some(least)) if role < least => {
            return Err(Problem::new(
                StatusCode::FORBIDDEN,
                format!("this needs the role of {least}, and yours is {role}"),
            ));
        }
        _ if rule.needs == Need::Person && visitor.uses_token => {
            return Err(Problem::new(
                StatusCode::FORBIDDEN,
                "an API token cannot do this; sign in",
            ));
        }
        _ => {}
    }
    if let (Pace::Upload, Reader::SignedIn(user)) = (rule.pace, &visitor.reader) {
        server.limits.admit_upload(&user.name)?;
    }
    let limit = Duration::from_secs(if rule.pace == Pace::Quick { 120 } else { 3600 });
    let late = |_| {
        Problem::new(
            StatusCode::GATEWAY_TIMEOUT,
            format!("this took over {} s, though a change that it began goes on", limit.as_secs()),
        )
    };
    if request.method().is_safe() {
        return tokio::time::timeout(limit, next.run(request)).await.map_err(late);
    }
    // Run a write in its own task, so that a disconnect cannot leave it half done or unlogged.
    Ok(tokio::time::timeout(limit, tokio::spawn(next.run(request))).await.map_err(late)??)
}
