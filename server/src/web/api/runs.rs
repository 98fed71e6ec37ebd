//! Runs, one at a time.

use axum::Json;
use axum::body::Bytes;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use serde::{Deserialize, Serialize};
use turnproof_domain::{Conversation, Report, Run, RunId};
use turnproof_engine::{ExportFormat, ImportOptions};
use utoipa::{IntoParams, ToSchema};

use crate::listing::{RunBrief, RunList};
use crate::web::lookup::{self, Which};
use crate::web::new_run::NewRun;
use crate::web::{App, Result};

async fn brief(app: &App, run: Run) -> Result<Json<RunBrief>> {
    Ok(Json(RunBrief::of(&app.engine, run).await?))
}

/// All runs, newest first.
#[utoipa::path(get, path = "/runs", responses((status = OK, body = RunList)))]
pub async fn list(State(app): State<App>) -> Result<Json<RunList>> {
    Ok(Json(RunList::of(&app.engine, app.engine.runs().await?, Vec::new()).await?))
}

/// Tests the connection, and starts a run in the background.
#[utoipa::path(post, path = "/runs", request_body = NewRun, responses((status = CREATED, body = RunList)))]
pub async fn start(
    State(app): State<App>,
    Json(new): Json<NewRun>,
) -> Result<(StatusCode, Json<RunList>)> {
    let run = new.start(&app).await?;
    Ok((StatusCode::CREATED, Json(RunList::of(&app.engine, vec![run], Vec::new()).await?)))
}

#[derive(Serialize, ToSchema)]
pub struct Connection {
    /// The name of the model that answered.
    served: String,
}

/// Tests the connection with one short call, and starts nothing.
#[utoipa::path(post, path = "/runs/check", request_body = NewRun, responses((status = OK, body = Connection)))]
pub async fn check(State(app): State<App>, Json(new): Json<NewRun>) -> Result<Json<Connection>> {
    Ok(Json(Connection { served: new.check(&app).await?.1 }))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Upload {
    /// For messages about its rows.
    filename: Option<String>,
    /// For rows that name none.
    model: Option<String>,
    /// For rows that name none.
    suite: Option<String>,
    /// Whether to grade the replies here.
    regrade: Option<bool>,
}

/// Imports a turn file, as one run per model.
#[utoipa::path(
    post,
    path = "/runs/import",
    params(Upload),
    request_body(content = String, content_type = "application/jsonl"),
    responses((status = OK, body = RunList))
)]
pub async fn import(
    State(app): State<App>,
    Query(upload): Query<Upload>,
    body: Bytes,
) -> Result<Json<RunList>> {
    let given = |text: Option<String>| text.filter(|text| !text.is_empty());
    let (suite, model, regrade) =
        (given(upload.suite), given(upload.model), upload.regrade.unwrap_or(false));
    let options = ImportOptions { suite, model, regrade, example: false };
    let name = given(upload.filename).unwrap_or_else(|| "the upload".into());
    let imported = app.engine.import(&[(&name, &body)], &options, &|_, _| ()).await?;
    Ok(Json(RunList::of(&app.engine, imported.runs, imported.notices).await?))
}

/// A run's state and progress.
#[utoipa::path(get, path = "/runs/{id}", params(("id" = String, Path)), responses((status = OK, body = RunBrief)))]
pub async fn show(State(app): State<App>, Path(id): Path<RunId>) -> Result<Json<RunBrief>> {
    brief(&app, app.engine.run(&id).await?).await
}

/// Every figure of a run.
#[utoipa::path(get, path = "/runs/{id}/report", params(("id" = String, Path)), responses((status = OK, body = Report)))]
pub async fn report(State(app): State<App>, Path(id): Path<RunId>) -> Result<Json<Report>> {
    Ok(Json(app.engine.report(app.engine.run(&id).await?).await?))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Download {
    format: Option<ExportFormat>,
}

/// A run as a turn file.
#[utoipa::path(
    get,
    path = "/runs/{id}/export",
    params(("id" = String, Path), Download),
    responses((status = OK, content((String = "application/jsonl"), (String = "text/csv"))))
)]
pub async fn export(
    State(app): State<App>,
    Path(id): Path<RunId>,
    Query(download): Query<Download>,
) -> Result<Response> {
    let (run, format, mut file) =
        (app.engine.run(&id).await?, download.format.unwrap_or_default(), Vec::new());
    app.engine.export(&run, format, &mut file).await?;
    let kind = match format {
        ExportFormat::Jsonl => "application/jsonl",
        ExportFormat::Csv => "text/csv; charset=utf-8",
    };
    let name = format!("attachment; filename=\"turnproof-{}.{format}\"", run.id);
    Ok(([(CONTENT_TYPE, kind)], [(CONTENT_DISPOSITION, name)], file).into_response())
}

/// One conversation, with its replies and grades.
#[utoipa::path(
    get,
    path = "/runs/{id}/tasks/{task}",
    params(("id" = String, Path), ("task" = String, Path), Which),
    responses((status = OK, body = Conversation))
)]
pub async fn conversation(
    State(app): State<App>,
    Path((id, task)): Path<(RunId, String)>,
    Query(which): Query<Which>,
) -> Result<Json<Conversation>> {
    Ok(Json(lookup::conversation(&app.engine, &id, &task, &which).await?.2))
}

/// Sends nothing more. Replies on their way are still stored.
#[utoipa::path(post, path = "/runs/{id}/pause", params(("id" = String, Path)), responses((status = OK, body = RunBrief)))]
pub async fn pause(State(app): State<App>, Path(id): Path<RunId>) -> Result<Json<RunBrief>> {
    brief(&app, app.pause(&id).await?).await
}

/// Goes on with a paused run, or asks again where the provider failed.
#[utoipa::path(post, path = "/runs/{id}/resume", params(("id" = String, Path)), responses((status = OK, body = RunBrief)))]
pub async fn resume(State(app): State<App>, Path(id): Path<RunId>) -> Result<Json<RunBrief>> {
    brief(&app, app.drive(app.engine.resume(&id).await?)).await
}

/// Grades the stored replies again, and answers when that is done.
#[utoipa::path(post, path = "/runs/{id}/grade", params(("id" = String, Path)), responses((status = OK, body = RunBrief)))]
pub async fn grade(State(app): State<App>, Path(id): Path<RunId>) -> Result<Json<RunBrief>> {
    brief(&app, app.regrade(id).await?).await
}
