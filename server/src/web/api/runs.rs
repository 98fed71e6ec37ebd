//! API routes that list, start, read and change runs.

use std::io::BufWriter;

use crate::v1::Annotation;
use axum::Json;
use axum::body::Body;
use axum::extract::{Path, Query};
use axum::http::StatusCode;
use axum::response::Response;
use serde::Serialize;
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;
use tokio::runtime::Handle;
use turnproof_domain::{Error, Extraction, Forecast, Provenance, Report, Run, RunId, RunState};
use utoipa::ToSchema;

use super::overview::Outcomes;
use crate::v1::Conversation;
use crate::v1::{RunBrief, RunList};
use crate::web::download::Download;
use crate::web::lookup::{self, Which};
use crate::web::new_run::{self, NewRun};
use crate::web::parameters::{Paging, Parameters};
use crate::web::{App, Result};

async fn brief(app: &App, run: Run) -> Result<Json<RunBrief>> {
    Ok(Json(RunBrief::of(&app.engine, run).await?))
}

/// A page of runs, newest first.
#[utoipa::path(
    get,
    path = "/runs",
    tag = "runs",
    params(
        ("search" = Option<String>, Query, description = "Words to find in the id, model, label, notes or suites"),
        ("state" = Option<RunState>, Query),
        ("provenance" = Option<Provenance>, Query),
        ("archived" = Option<bool>, Query, description = "List the archived runs instead"),
        Paging,
    ),
    responses((status = OK, body = RunList))
)]
pub async fn list(
    app: App,
    Query(asked): Query<Parameters>,
    Query(paging): Query<Paging>,
) -> Result<Json<RunList>> {
    let (total, runs) = paging.cut(lookup::runs(&app.engine, &asked.run_filter()?).await?)?;
    Ok(Json(RunList { total, ..RunList::of(&app.engine, runs, Vec::new()).await? }))
}

/// Labels, annotates or archives a run.
#[utoipa::path(patch, path = "/runs/{id}", tag = "runs", params(("id" = String, Path)), request_body = Annotation, responses((status = OK, body = RunBrief)))]
pub async fn edit(
    app: App,
    Path(id): Path<RunId>,
    Json(change): Json<Annotation>,
) -> Result<Json<RunBrief>> {
    brief(&app, app.engine.runs().annotate(&id, change.into()).await?).await
}

/// Deletes a run and its replies, for good.
#[utoipa::path(delete, path = "/runs/{id}", tag = "runs", params(("id" = String, Path)), responses((status = NO_CONTENT)))]
pub async fn delete(app: App, Path(id): Path<RunId>) -> Result<StatusCode> {
    app.engine.runs().delete(&id).await?;
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Serialize, ToSchema)]
pub struct ConversationList {
    conversations: Vec<Outcomes>,
    /// How many there are over all pages.
    total: usize,
}

/// A page of a run's conversations, with their outcomes and without their text.
#[utoipa::path(get, path = "/runs/{id}/tasks", tag = "runs", params(("id" = String, Path), Paging), responses((status = OK, body = ConversationList)))]
pub async fn conversations(
    app: App,
    Path(id): Path<RunId>,
    Query(paging): Query<Paging>,
) -> Result<Json<ConversationList>> {
    let run = app.engine.runs().get(&id).await?;
    let all = app.engine.runs().traces(&run).await?;
    let (total, traces) = paging.cut(all.iter().collect())?;
    Ok(Json(ConversationList {
        conversations: traces.into_iter().map(|trace| Outcomes::of(&run, trace.clone())).collect(),
        total,
    }))
}

/// Makes the checks, and starts one run for each model in the background.
#[utoipa::path(post, path = "/runs", tag = "runs", request_body = NewRun, responses((status = CREATED, body = RunList)))]
pub async fn start(app: App, Json(new): Json<NewRun>) -> Result<(StatusCode, Json<RunList>)> {
    let plan = app.engine.runs().plan(new.request(&app).await?).await?;
    let runs = new_run::start(&app, plan).await?;
    Ok((StatusCode::CREATED, Json(RunList::of(&app.engine, runs, Vec::new()).await?)))
}

/// Makes the checks and one short call to each model, gives the estimate, and starts nothing.
#[utoipa::path(post, path = "/runs/check", tag = "runs", request_body = NewRun, responses((status = OK, body = Forecast)))]
pub async fn check(app: App, Json(new): Json<NewRun>) -> Result<Json<Forecast>> {
    Ok(Json(app.engine.runs().plan(new.request(&app).await?).await?.forecast))
}

/// A run's state and progress.
#[utoipa::path(get, path = "/runs/{id}", tag = "runs", params(("id" = String, Path)), responses((status = OK, body = RunBrief)))]
pub async fn show(app: App, Path(id): Path<RunId>) -> Result<Json<RunBrief>> {
    brief(&app, app.engine.runs().get(&id).await?).await
}

/// Every figure of a run.
#[utoipa::path(get, path = "/runs/{id}/report", tag = "runs", params(("id" = String, Path)), responses((status = OK, body = Report)))]
pub async fn report(app: App, Path(id): Path<RunId>) -> Result<Json<Report>> {
    Ok(Json(app.engine.runs().report(app.engine.runs().get(&id).await?).await?))
}

/// A run as a turn file.
#[utoipa::path(
    get,
    path = "/runs/{id}/export",
    tag = "runs",
    params(("id" = String, Path), Download),
    responses((status = OK, content((String = "application/jsonl"), (String = "text/csv"))))
)]
pub async fn export(
    app: App,
    Path(id): Path<RunId>,
    Query(download): Query<Download>,
) -> Result<Response> {
    let run = app.engine.runs().get(&id).await?;
    // Stream through a pipe: a large run would not fit in memory, and the disk may be full.
    let unusable = |source| Error::io("a pipe", source);
    let (reader, writer) = std::io::pipe().map_err(unusable)?;
    let reader = pipe::Receiver::from_owned_fd(reader.into()).map_err(unusable)?;
    let (format, exported) = (download.format(), run.clone());
    let writing = tokio::task::spawn_blocking(move || {
        Handle::current().block_on(app.engine.runs().export(
            &exported,
            format,
            &mut BufWriter::new(writer),
        ))
    });
    let chunks =
        futures_util::stream::try_unfold((reader, writing), async |(mut reader, writing)| {
            let mut chunk = Vec::with_capacity(1 << 16);
            if reader.read_buf(&mut chunk).await? > 0 {
                return Ok(Some((chunk, (reader, writing))));
            }
            // An error breaks the connection off, so that half an export is not taken for a whole one.
            writing.await?.map(|()| None).map_err(std::io::Error::other)
        });
    Ok(download.file(&run.id.0, Body::from_stream(chunks)))
}

/// One conversation, with its replies and grades.
#[utoipa::path(
    get,
    path = "/runs/{id}/tasks/{task}",
    tag = "runs",
    params(("id" = String, Path), ("task" = String, Path), Which),
    responses((status = OK, body = Conversation))
)]
pub async fn conversation(
    app: App,
    Path((id, task)): Path<(RunId, String)>,
    Query(which): Query<Which>,
) -> Result<Json<Conversation>> {
    Ok(Json(lookup::conversation(&app.engine, &id, &task, &which).await?.2.into()))
}

/// Runs the cases that grading skips after a check's first failure, and answers with the conversation.
#[utoipa::path(
    post,
    path = "/runs/{id}/tasks/{task}/cases",
    tag = "runs",
    params(("id" = String, Path), ("task" = String, Path), Which),
    responses((status = OK, body = Conversation))
)]
pub async fn every_case(
    app: App,
    Path((id, task)): Path<(RunId, String)>,
    Query(which): Query<Which>,
) -> Result<Json<Conversation>> {
    let (_, trace, _) = lookup::conversation(&app.engine, &id, &task, &which).await?;
    app.engine.runs().run_every_case(&id, &trace.key).await?;
    conversation(app, Path((id, task)), Query(which)).await
}

/// Sends nothing more. Replies on their way are still stored.
#[utoipa::path(post, path = "/runs/{id}/pause", tag = "runs", params(("id" = String, Path)), responses((status = OK, body = RunBrief)))]
pub async fn pause(app: App, Path(id): Path<RunId>) -> Result<Json<RunBrief>> {
    brief(&app, app.engine.runs().pause(&id).await?).await
}

/// Goes on with a paused run, or asks again where the provider failed.
#[utoipa::path(
    post,
    path = "/runs/{id}/resume",
    tag = "runs",
    params(("id" = String, Path), ("budget" = Option<String>, Query, description = "A new budget for the whole run in US dollars, or `none`")),
    responses((status = OK, body = RunBrief))
)]
pub async fn resume(
    app: App,
    Path(id): Path<RunId>,
    Query(asked): Query<Parameters>,
) -> Result<Json<RunBrief>> {
    brief(&app, app.resume(&id, &asked).await?).await
}

/// Stops a run for good, and keeps what it has stored.
#[utoipa::path(post, path = "/runs/{id}/cancel", tag = "runs", params(("id" = String, Path)), responses((status = OK, body = RunBrief)))]
pub async fn cancel(app: App, Path(id): Path<RunId>) -> Result<Json<RunBrief>> {
    brief(&app, app.engine.runs().cancel(&id).await?).await
}

/// Grades the stored replies again, and answers when that is done.
#[utoipa::path(post, path = "/runs/{id}/grade", tag = "runs", params(("id" = String, Path), ("extraction" = Option<Extraction>, Query, description = "The run keeps its own if this is left out.")), responses((status = OK, body = RunBrief)))]
pub async fn grade(
    app: App,
    Path(id): Path<RunId>,
    Query(asked): Query<Parameters>,
) -> Result<Json<RunBrief>> {
    brief(&app, app.regrade(id, asked.parsed("extraction")?).await?).await
}
