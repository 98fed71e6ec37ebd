//! Middleware for every form. A form takes effect only once, its handler gets only the fields that
//! were changed, and after a failure its page is shown again with what was typed.

mod notices;
mod repeats;

use axum::body::{Body, to_bytes};
use axum::extract::{Request, State};
use axum::http::header::{CONTENT_LENGTH, CONTENT_TYPE};
use axum::http::{StatusCode, Uri};
use axum::middleware::Next;
use axum::response::{Html, IntoResponse, Response};
use tower::ServiceExt;
use turnproof_app::after_form::{AfterForm, ONCE};
use turnproof_app::pages::{SignInPage, Typed, render};
use turnproof_domain::Digest;
use url::form_urlencoded;

use super::access::Visitor;
use super::parameters::Parameters;
use super::problem::{is_unpresented, message_of};
use super::{MAX_BODY_BYTES, Problem, Result, Server, visit};
pub use notices::Notices;
pub use repeats::Repeats;

const PASSWORDS: [&str; 2] = ["password", "current"];

/// Handles a form submission, and shows the form's page again if it fails. `depth` is how many
/// segments of the form's path name that page.
pub async fn handle(
    State((server, depth)): State<(Server, usize)>,
    request: Request,
    next: Next,
) -> Result<Response> {
    let (visitor, uri) = (Visitor::of(request.extensions())?.clone(), request.uri().clone());
    let kind = request.headers().get(CONTENT_TYPE);
    // File uploads skip deduplication: they are too large to buffer, and a repeat does no harm.
    let (typed, response) =
        match kind.is_some_and(|kind| kind.as_bytes().starts_with(b"multipart/")) {
            true => (Parameters::default(), next.run(request).await),
            false => send_once(&server, request, next).await?,
        };
    if !is_unpresented(&response) {
        return Ok(response);
    }
    let (status, why) =
        (response.status(), message_of(response.status(), response.into_body()).await);
    let typed = typed.0.into_iter().filter(|(name, _)| !PASSWORDS.contains(&name.as_str()));
    let refused = Some((uri.path().to_owned(), Typed(typed.collect())));
    let page = page_of(&uri, depth);
    if status == StatusCode::UNAUTHORIZED {
        return Ok((status, sign_in_first(&server, &visitor, &page, refused)).into_response());
    }
    let mut again =
        Request::get(page).body(Body::empty()).map_err(|_| Problem::new(status, &why))?;
    again.extensions_mut().insert(visitor);
    again.extensions_mut().insert(AfterForm {
        outcome: Some(Err(why.clone())),
        warning: None,
        secret: None,
        refused,
    });
    match server.pages.get() {
        Some(pages) => match pages.clone().oneshot(again).await {
            Ok(shown) if shown.status() == StatusCode::OK => Ok((status, shown).into_response()),
            _ => Err(Problem::new(status, why)),
        },
        None => Err(Problem::new(status, why)),
    }
}

async fn send_once(
    server: &Server,
    request: Request,
    next: Next,
) -> Result<(Parameters, Response)> {
    let (mut parts, body) = request.into_parts();
    let body = to_bytes(body, MAX_BODY_BYTES).await.map_err(|_| {
        let why =
            format!("a form must arrive whole, and hold at most {} MiB", MAX_BODY_BYTES >> 20);
        Problem::new(StatusCode::PAYLOAD_TOO_LARGE, why)
    })?;
    let mut typed = Parameters(form_urlencoded::parse(&body).into_owned().collect()).changed();
    let is_from_a_page = typed.0.extract_if(.., |(name, _)| name == ONCE).count() > 0;
    // A form from a page has a one-time id, so leave the user out of its key: the first response
    // may have changed the cookie.
    let sender = Visitor::of(&parts.extensions)?.user_name().filter(|_| !is_from_a_page);
    let key = Digest::of_json(&(sender, parts.uri.to_string(), Digest::of(&body)));
    let body = form_urlencoded::Serializer::new(String::new()).extend_pairs(&typed.0).finish();
    parts.headers.remove(CONTENT_LENGTH);
    let work = next.run(Request::from_parts(parts, body.into()));
    Ok((typed, server.repeats.answer(key, is_from_a_page, work).await?))
}

fn page_of(form: &Uri, depth: usize) -> String {
    let path: Vec<_> = form.path().split('/').take(depth + 1).collect();
    let query = form.query().map(|query| format!("?{query}")).unwrap_or_default();
    format!("{}{query}", path.join("/"))
}

/// Renders the sign-in page, which then takes the user back to the form with what they had typed.
fn sign_in_first(
    server: &Server,
    visitor: &Visitor,
    page: &str,
    refused: Option<(String, Typed)>,
) -> Html<String> {
    let why = "you were signed out, so the form was not sent; check it, and send it again";
    let next = server.notices.leave(
        None,
        page,
        AfterForm { outcome: Some(Err(why.into())), warning: None, secret: None, refused },
    );
    let refusal = Some("you are signed out; sign in to go back to your form".into());
    let page = SignInPage { form: Typed(vec![("next".into(), next)]), refusal };
    Html(render(page, visit(visitor.reader.clone(), AfterForm::default())))
}
