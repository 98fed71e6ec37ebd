//! Supplies each page with its data.

use axum::Form;
use axum::extract::{Path, Query};
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::{Html, IntoResponse, Redirect, Response};
use serde::Deserialize;
use turnproof_app::links;
use turnproof_app::pages::{
    ConversationPage, LeaderboardPage, ModelPage, RunPage, RunQuery, RunsPage, TaskPage,
    WorkersPage,
};
use turnproof_domain::{RunId, RunState, Summary};
use turnproof_engine::Annotation;

use super::lookup::{self, Which};
use super::parameters::Parameters;
use super::{App, Problem, Result};

pub async fn leaderboard(app: App, Query(asked): Query<Parameters>) -> Result<Html<String>> {
    let choice = asked.board_choice()?;
    // An empty `show` draws no curve, and an absent one draws the first few.
    let show = asked.0.iter().find(|(name, _)| name == "show").map(|(_, ids)| ids.clone());
    Ok(app.html(LeaderboardPage {
        board: app.engine.boards().leaderboard(&choice).await?,
        choice,
        show,
        sort: asked.text("sort"),
        page: Some(asked.parsed("page")?.unwrap_or(1)),
    }))
}

pub async fn runs(app: App, Query(asked): Query<Parameters>) -> Result<Html<String>> {
    let filter = asked.run_filter()?;
    let found = lookup::runs(&app.engine, &filter).await?;
    let (total, offset) = (found.len(), asked.parsed("offset")?.unwrap_or(0));
    let mut runs = Vec::new();
    for run in found.into_iter().skip(offset).take(RunsPage::SIZE) {
        let metrics = app.engine.runs().metrics(&run).await?;
        runs.push((run, metrics));
    }
    let archived = app.engine.runs().list().await?.iter().filter(|run| run.archived).count();
    Ok(app.html(RunsPage { filter, runs, offset, total, archived }))
}

pub async fn edit(
    app: App,
    Path(id): Path<RunId>,
    Form(typed): Form<Parameters>,
) -> Result<Redirect> {
    let run = app.engine.runs().get(&id).await?;
    let change = Annotation {
        label: typed.replacement("label", run.label.as_deref().unwrap_or_default())?,
        notes: typed.replacement("notes", run.notes.as_deref().unwrap_or_default())?,
        archived: typed.parsed("archived")?,
    };
    Ok(Redirect::to(&links::run(&app.engine.runs().annotate(&id, change).await?.id)))
}

pub async fn delete(app: App, Path(id): Path<RunId>) -> Result<Redirect> {
    app.engine.runs().delete(&id).await?;
    Ok(Redirect::to("/runs"))
}

pub async fn run(
    app: App,
    Path(id): Path<RunId>,
    Query(query): Query<RunQuery>,
) -> Result<Html<String>> {
    let runs = app.engine.runs();
    let run = runs.get(&id).await?;
    let traces = runs.traces(&run).await?;
    // For a live run, compute the metrics from the grid's own rows, so that the two agree.
    let metrics = match run.state {
        RunState::Running => {
            Summary::of(&traces, run.manifest.protocol, run.manifest.turns).for_run(&run).metrics
        }
        _ => runs.metrics(&run).await?,
    };
    let judge_usage = runs.judge_usage(&run).await?;
    let regrading = super::regrading::of(&app, &run).await?;
    app.large_html(RunPage { run, metrics, traces, judge_usage, regrading, query }).await
}

pub async fn pause(app: App, Path(id): Path<RunId>) -> Result<Redirect> {
    Ok(Redirect::to(&links::run(&app.engine.runs().pause(&id).await?.id)))
}

pub async fn resume(
    app: App,
    Path(id): Path<RunId>,
    Form(typed): Form<Parameters>,
) -> Result<Redirect> {
    Ok(Redirect::to(&links::run(&app.resume(&id, &typed).await?.id)))
}

pub async fn cancel(app: App, Path(id): Path<RunId>) -> Result<Redirect> {
    Ok(Redirect::to(&links::run(&app.engine.runs().cancel(&id).await?.id)))
}

#[derive(Deserialize)]
pub struct Focus {
    pub turn: Option<u32>,
}

pub async fn conversation(
    app: App,
    Path((id, task_id)): Path<(RunId, String)>,
    Query(which): Query<Which>,
    Query(Focus { turn }): Query<Focus>,
) -> Result<Html<String>> {
    let (run, trace, conversation) =
        lookup::conversation(&app.engine, &id, &task_id, &which).await?;
    app.large_html(ConversationPage { run, conversation, trace, turn }).await
}

pub async fn every_case(
    app: App,
    Path((id, task_id)): Path<(RunId, String)>,
    Query(which): Query<Which>,
) -> Result<Redirect> {
    let (_, trace, _) = lookup::conversation(&app.engine, &id, &task_id, &which).await?;
    app.engine.runs().run_every_case(&id, &trace.key).await?;
    Ok(Redirect::to(&links::conversation(&id, &trace.key)))
}

pub async fn reply(
    app: App,
    Path((id, task_id)): Path<(RunId, String)>,
    Query(which): Query<Which>,
    Query(Focus { turn }): Query<Focus>,
) -> Result<Response> {
    let (_, _, conversation) = lookup::conversation(&app.engine, &id, &task_id, &which).await?;
    let index = turn.unwrap_or(0);
    let turn = conversation.turns.into_iter().map(|one| one.turn).find(|turn| turn.index == index);
    let text = turn
        .and_then(|turn| turn.reply.or(turn.workspace.solution().map(str::to_owned)))
        .ok_or_else(|| Problem::not_found("that turn has no reply"))?;
    let name = format!("attachment; filename=\"reply-turn-{index}.txt\"");
    Ok(([(CONTENT_TYPE, "text/plain; charset=utf-8")], [(CONTENT_DISPOSITION, name)], text)
        .into_response())
}

pub async fn task(
    app: App,
    Path(task_id): Path<String>,
    Query(which): Query<Which>,
) -> Result<Html<String>> {
    let (suite, conversations) = lookup::task(&app.engine, &task_id, which).await?;
    let prompt = app.engine.suites().prompt(&suite, &task_id).await?;
    Ok(app.html(TaskPage { suite, task_id, prompt, conversations }))
}

pub async fn workers(app: App) -> Result<Html<String>> {
    Ok(app.html(WorkersPage { workers: app.engine.workers().await? }))
}

pub async fn model(app: App, Path(name): Path<String>) -> Result<Html<String>> {
    Ok(app.html(ModelPage { history: app.engine.boards().model_history(&name).await? }))
}

pub async fn breakage(app: App) -> Result<Redirect> {
    let found = app.engine.boards().breakage().await?;
    let (run, key, turn) = found.ok_or_else(|| {
        Problem::not_found("no recent run that was graded here has broken working code")
    })?;
    Ok(Redirect::to(&links::turn(&run, &key, turn)))
}
