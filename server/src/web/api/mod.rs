//! `/api/v1`: what the pages can do, but for signing a review.

pub mod accounts;
pub mod imports;
pub mod overview;
pub mod prices;
pub mod reviews;
pub mod runs;
pub mod shares;
pub mod tables;

use axum::Json;
use axum::response::{IntoResponse, Response};
use turnproof_formats::export::{ExportFormat, RunTable};
use utoipa::OpenApi;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};

use super::App;
use super::problem::ErrorBody;

#[derive(OpenApi)]
#[openapi(
    info(title = "Turnproof", description = "Rates are fractions, and what is undefined is null. An error has the form of `ErrorBody`."),
    servers((url = "/api/v1")),
    security((), ("token" = [])),
    components(schemas(ErrorBody, ExportFormat, RunTable))
)]
struct Document;

/// The prefix of every route here, which the document gives as its server.
pub const PREFIX: &str = "/api/v1";

/// Returns the document without its routes, which are added as they are registered.
pub fn empty_document() -> utoipa::openapi::OpenApi {
    let mut document = Document::openapi();
    document
        .components
        .get_or_insert_default()
        .add_security_scheme("token", SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer)));
    document
}

pub async fn document(app: App) -> Response {
    Json(&*app.server.api_document).into_response()
}
