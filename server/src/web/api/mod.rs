//! `/api/v1`: everything that the pages can do.

pub mod accounts;
pub mod imports;
pub mod overview;
pub mod prices;
pub mod runs;
pub mod shares;
pub mod tables;

use axum::Json;
use turnproof_formats::export::{ExportFormat, RunTable};
use utoipa::OpenApi;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};

use super::problem::ErrorBody;

#[derive(OpenApi)]
#[openapi(
    info(title = "Turnproof", description = "Rates are fractions, and what is undefined is null. An error has the form of `ErrorBody`."),
    servers((url = "/api/v1")),
    security((), ("token" = [])),
    components(schemas(ErrorBody, ExportFormat, RunTable)),
    paths(
        runs::list,
        runs::start,
        runs::check,
        imports::import,
        imports::preview,
        imports::add_suite,
        imports::add_instructions,
        imports::remove_suite,
        imports::remove_instructions,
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
        runs::every_case,
        runs::pause,
        runs::resume,
        runs::grade,
        overview::leaderboard,
        overview::task,
        overview::suites,
        overview::suite,
        overview::endpoints,
        overview::agents,
        overview::workers,
        overview::compare,
        shares::list,
        shares::create,
        shares::file,
        shares::revoke,
        shares::delete,
        accounts::users,
        accounts::add_user,
        accounts::change_user,
        accounts::remove_user,
        accounts::tokens,
        accounts::revoke_token,
        accounts::audit,
    )
)]
struct Document;

pub async fn document() -> Json<utoipa::openapi::OpenApi> {
    let mut document = Document::openapi();
    document
        .components
        .get_or_insert_default()
        .add_security_scheme("token", SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer)));
    Json(document)
}
