//! Errors, as JSON under `/api` and as a page anywhere else.

use axum::Json;
use axum::body::{Body, to_bytes};
use axum::extract::Request;
use axum::http::header::{CONTENT_LENGTH, CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{Html, IntoResponse, Response};
use serde::Serialize;
use turnproof_app::pages::{ProblemPage, render};
use turnproof_app::reader::Reader;
use turnproof_domain::Error;
use utoipa::ToSchema;

pub type Result<T> = std::result::Result<T, Problem>;

#[derive(Debug)]
pub struct Problem {
    pub status: StatusCode,
    pub message: String,
}

#[derive(Serialize, ToSchema)]
pub struct ErrorBody {
    error: ErrorDetail,
}

#[derive(Serialize, ToSchema)]
struct ErrorDetail {
    code: &'static str,
    message: String,
}

impl Problem {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self { status, message: message.into() }
    }

    pub fn not_found(message: impl Into<String>) -> Self {
        Self::new(StatusCode::NOT_FOUND, message)
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        let status = match error {
            Error::Input(_) => StatusCode::BAD_REQUEST,
            Error::Forbidden(_) => StatusCode::FORBIDDEN,
            Error::NotFound(_) => StatusCode::NOT_FOUND,
            Error::Conflict(_) | Error::Stopped => StatusCode::CONFLICT,
            Error::Remote(_) => StatusCode::BAD_GATEWAY,
            Error::DiskFull => {
                tracing::error!("{error}");
                StatusCode::INSUFFICIENT_STORAGE
            }
            Error::Sandbox(_) => StatusCode::SERVICE_UNAVAILABLE,
            Error::Database(_) | Error::Io { .. } => {
                tracing::error!("{error}");
                StatusCode::INTERNAL_SERVER_ERROR
            }
        };
        Self::new(status, error.to_string())
    }
}

impl From<tokio::task::JoinError> for Problem {
    fn from(error: tokio::task::JoinError) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, error.to_string())
    }
}

impl IntoResponse for Problem {
    /// Responds in plain text, as axum's own rejections do, so that `present` formats them alike.
    fn into_response(self) -> Response {
        (self.status, self.message).into_response()
    }
}

pub fn is_for_programs(path: &str) -> bool {
    path.starts_with("/api/") || path == "/metrics"
}

/// Says whether a response is an error still in plain text, which `present` has yet to format.
pub fn is_unpresented(response: &Response) -> bool {
    let kind = response.headers().get(CONTENT_TYPE);
    response.status().as_u16() >= 400
        && kind.is_none_or(|kind| kind.as_bytes().starts_with(b"text/plain"))
}

pub async fn message_of(status: StatusCode, body: Body) -> String {
    let said = to_bytes(body, 1 << 20).await.unwrap_or_default();
    let said = String::from_utf8_lossy(&said);
    // Reword axum's errors, such as "Failed to deserialize query string: page: invalid digit".
    match said
        .strip_prefix("Failed to deserialize query string: ")
        .map(|rest| rest.split_once(": ").ok_or(rest))
    {
        Some(Ok((name, why))) => {
            format!("the value of {name:?} in the address cannot be read ({why})")
        }
        Some(Err(why)) => format!("the address cannot be read ({why})"),
        None if said.is_empty() => status.to_string(),
        None => said.into_owned(),
    }
}

pub async fn present(request: Request, next: Next) -> Response {
    let wants_json = is_for_programs(request.uri().path());
    let response = next.run(request).await;
    let status = response.status();
    if !is_unpresented(&response) {
        return response;
    }
    let (code, title) = match status.as_u16() {
        401 => ("unauthorized", "Sign in first"),
        403 => ("forbidden", "Refused"),
        404 => ("not_found", "Not found"),
        405 => ("method_not_allowed", "Not possible here"),
        409 => ("conflict", "Not possible now"),
        413 => ("too_large", "Too large"),
        429 => ("too_many_requests", "Too many requests"),
        504 => ("timeout", "That took too long"),
        502 => ("remote", "Another server failed"),
        503 => ("sandbox", "Grading is not available"),
        507 => ("disk_full", "The disk is full"),
        500.. => ("internal", "Something went wrong"),
        _ => ("bad_input", "Not understood"),
    };
    let (mut parts, body) = response.into_parts();
    let message = message_of(status, body).await;
    let reader = parts.extensions.get().cloned().unwrap_or(Reader::Stranger);
    parts.headers.remove(CONTENT_TYPE);
    parts.headers.remove(CONTENT_LENGTH);
    parts.headers.extend(match status {
        StatusCode::UNAUTHORIZED => Some((WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"))),
        StatusCode::TOO_MANY_REQUESTS => Some((RETRY_AFTER, HeaderValue::from_static("60"))),
        _ => None,
    });
    match wants_json {
        true => (parts, Json(ErrorBody { error: ErrorDetail { code, message } })).into_response(),
        false => (
            parts,
            Html(render(ProblemPage { title, message }, super::visit(reader, Default::default()))),
        )
            .into_response(),
    }
}
