//! Everything that takes a file, and removing what a file defined.
//! The body is the file, or a multipart form of several.

use axum::Json;
use axum::extract::{Path, Query, Request};
use axum::http::StatusCode;
use turnproof_domain::{Extraction, Preview};
use turnproof_engine::Replacing;
use turnproof_formats::import::MAX_FILE_BYTES;
use turnproof_suites::MAX_DEFINITION_BYTES;
use utoipa::IntoParams;

use crate::v1::{AddedInstructions, RunList, SuiteDetail};
use crate::web::parameters::Parameters;
use crate::web::spool::Spool;
use crate::web::{App, Result};

/// The import options, declared only for the OpenAPI document. `Parameters` reads the real query,
/// because `map.COLUMN` has no fixed name.
#[derive(IntoParams)]
#[into_params(parameter_in = Query)]
#[expect(dead_code)]
struct Options {
    /// For messages about its rows.
    filename: Option<String>,
    /// For rows that name none.
    model: Option<String>,
    /// For rows that name none.
    suite: Option<String>,
    /// A sheet to read, in place of those that look like turns. It can be repeated.
    sheet: Option<String>,
    /// The row that names a table's columns.
    header_row: Option<u32>,
    /// A row to read that would be passed over, by its number or its `id` in the preview. It can be repeated.
    keep_row: Option<String>,
    /// A row to pass over. It can be repeated.
    skip_row: Option<String>,
    /// The least of Harbor's rewards that is a pass; 1 if left out.
    pass_reward: Option<f64>,
    /// Whether to grade the replies here.
    regrade: Option<bool>,
    /// How the program is found in a reply, when regrading.
    extraction: Option<Extraction>,
}

/// Receives an upload. Returns its files, and the query merged with the form's other fields.
async fn receive(
    app: &App,
    mut asked: Parameters,
    request: Request,
    max_bytes: u64,
) -> Result<(Spool, Parameters)> {
    let spool =
        Spool::receive(app.engine.data_dir(), request, asked.text("filename"), max_bytes).await?;
    asked.0.extend(spool.fields.0.clone());
    Ok((spool, asked))
}

/// Imports results, as one run per model.
///
/// Add `map.COLUMN=FIELD` to say what a column holds.
#[utoipa::path(
    post,
    path = "/runs/import",
    tag = "imports",
    params(Options),
    request_body(content(("application/octet-stream"), ("multipart/form-data"))),
    responses((status = OK, body = RunList))
)]
pub async fn import(
    app: App,
    Query(asked): Query<Parameters>,
    request: Request,
) -> Result<Json<RunList>> {
    let (spool, asked) = receive(&app, asked, request, MAX_FILE_BYTES).await?;
    let imported =
        app.engine.imports().import(&spool.files()?, &asked.import_options()?, &|_, _| ()).await?;
    Ok(Json(RunList::of(&app.engine, imported.runs, imported.notices).await?))
}

/// What importing would do. It stores nothing.
#[utoipa::path(
    post,
    path = "/runs/import/preview",
    tag = "imports",
    params(Options),
    request_body(content(("application/octet-stream"), ("multipart/form-data"))),
    responses((status = OK, body = Preview))
)]
pub async fn preview(
    app: App,
    Query(asked): Query<Parameters>,
    request: Request,
) -> Result<Json<Preview>> {
    let (spool, asked) = receive(&app, asked, request, MAX_FILE_BYTES).await?;
    Ok(Json(app.engine.imports().preview(&spool.files()?, &asked.import_options()?).await?))
}

/// Checks and adds a team's own suite. An error has a line for each broken task.
#[utoipa::path(
    post,
    path = "/suites",
    tag = "imports",
    params(("name" = Option<String>, Query, description = "In place of the name in the file")),
    request_body(content(("application/octet-stream"), ("multipart/form-data"))),
    responses((status = CREATED, body = SuiteDetail))
)]
pub async fn add_suite(
    app: App,
    Query(asked): Query<Parameters>,
    request: Request,
) -> Result<(StatusCode, Json<SuiteDetail>)> {
    let (spool, asked) = receive(&app, asked, request, MAX_DEFINITION_BYTES as u64).await?;
    let suite = app
        .engine
        .suites()
        .add_own(&spool.files()?, asked.text("name").as_deref(), Replacing::Warn, &|_, _| ())
        .await?;
    Ok((StatusCode::CREATED, Json(SuiteDetail::of(suite))))
}

/// Checks and adds a set of a team's own instructions.
#[utoipa::path(
    post,
    path = "/instructions",
    tag = "imports",
    params(("name" = Option<String>, Query, description = "In place of the name in the file")),
    request_body(content(("application/octet-stream"), ("multipart/form-data"))),
    responses((status = CREATED, body = AddedInstructions))
)]
pub async fn add_instructions(
    app: App,
    Query(asked): Query<Parameters>,
    request: Request,
) -> Result<(StatusCode, Json<AddedInstructions>)> {
    let (spool, asked) = receive(&app, asked, request, MAX_DEFINITION_BYTES as u64).await?;
    let (name, instructions) = app
        .engine
        .suites()
        .add_instructions(&spool.only_file()?, asked.text("name").as_deref(), Replacing::Warn)
        .await?;
    Ok((StatusCode::CREATED, Json(AddedInstructions { name, instructions })))
}

/// Removes a team's own suite from the list. Its runs keep their tasks.
#[utoipa::path(delete, path = "/suites/{name}", tag = "imports", params(("name" = String, Path)), responses((status = NO_CONTENT)))]
pub async fn remove_suite(app: App, Path(name): Path<String>) -> Result<StatusCode> {
    app.engine.suites().remove(&name).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Removes a set of instructions. Its runs keep their copies.
#[utoipa::path(delete, path = "/instructions/{name}", tag = "imports", params(("name" = String, Path)), responses((status = NO_CONTENT)))]
pub async fn remove_instructions(app: App, Path(name): Path<String>) -> Result<StatusCode> {
    app.engine.suites().remove_instructions(&name).await?;
    Ok(StatusCode::NO_CONTENT)
}
