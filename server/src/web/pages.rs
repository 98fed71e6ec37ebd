//! Supplies each page with its data.

use axum::extract::{Path, Query, State};
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use axum::{Form, Router};
use serde::Deserialize;
use turnproof_app::links;
use turnproof_app::pages::{
    ConversationPage, LeaderboardPage, LeaderboardQuery, Page, RunPage, RunQuery, RunsPage,
    TaskPage, render,
};
use turnproof_domain::RunId;
use turnproof_domain::metrics::Summary;
use turnproof_engine::{ASKED_FOR, Annotation};

use super::lookup::{self, Leaderboard, Which};
use super::parameters::Parameters;
use super::{App, Problem, Result, has_islands, run_form};

pub fn router() -> Router<App> {
    Router::new()
        .route("/", get(leaderboard))
        .route("/runs", get(runs))
        .route("/runs/new", get(run_form::show).post(run_form::submit))
        .route("/runs/{id}", get(run))
        .route("/runs/{id}/edit", post(edit))
        .route("/runs/{id}/delete", post(delete))
        .route("/runs/{id}/pause", post(pause))
        .route("/runs/{id}/resume", post(resume))
        .route("/runs/{id}/cancel", post(cancel))
        .route("/runs/{id}/grade", post(grade))
        .route("/runs/{id}/tasks/{task}", get(conversation))
        .route("/runs/{id}/tasks/{task}/reply", get(reply))
        .route("/tasks/{task}", get(task))
}

pub fn html(page: impl Page) -> Html<String> {
    Html(render(page, has_islands()))
}

async fn leaderboard(
    State(app): State<App>,
    Query(query): Query<LeaderboardQuery>,
) -> Result<Html<String>> {
    let Leaderboard { cohorts, ranking, unfinished } =
        lookup::leaderboard(&app.engine, query.cohort.as_deref()).await?;
    Ok(html(LeaderboardPage { query, cohorts, ranking, unfinished }))
}

async fn runs(State(app): State<App>, Query(asked): Query<Parameters>) -> Result<Html<String>> {
    let (filter, store) = (asked.run_filter()?, app.engine.store());
    let found = lookup::runs(&app.engine, &filter).await?;
    let (total, offset) = (found.len(), asked.parsed("offset")?.unwrap_or(0));
    let mut runs = Vec::new();
    for run in found.into_iter().skip(offset).take(RunsPage::SIZE) {
        let metrics = store.summary(&run).await?.metrics;
        runs.push((run, metrics));
    }
    let archived = store.runs().await?.iter().filter(|run| run.archived).count();
    Ok(html(RunsPage { filter, runs, offset, total, archived }))
}

async fn edit(
    State(app): State<App>,
    Path(id): Path<RunId>,
    Form(change): Form<Annotation>,
) -> Result<Redirect> {
    Ok(Redirect::to(&links::run(&app.engine.annotate(&id, change).await?.id)))
}

async fn delete(State(app): State<App>, Path(id): Path<RunId>) -> Result<Redirect> {
    app.engine.delete(&id).await?;
    Ok(Redirect::to("/runs"))
}

async fn run(
    State(app): State<App>,
    Path(id): Path<RunId>,
    Query(query): Query<RunQuery>,
) -> Result<Html<String>> {
    let (store, run) = (app.engine.store(), app.engine.run(&id).await?);
    let traces = store.traces(&run).await?;
    // From the very rows in the grid, so that the two agree while a run is under way.
    let metrics = Summary::of(&traces, run.manifest.turns).priced(run.price.as_ref()).metrics;
    let (judge_usage, has_replies) =
        (store.judge_usage(&run).await?, store.has_replies(&run).await?);
    Ok(html(RunPage { run, metrics, traces, judge_usage, has_replies, query }))
}

async fn pause(State(app): State<App>, Path(id): Path<RunId>) -> Result<Redirect> {
    Ok(Redirect::to(&links::run(&app.engine.pause(&id, ASKED_FOR).await?.id)))
}

async fn resume(
    State(app): State<App>,
    Path(id): Path<RunId>,
    Form(typed): Form<Parameters>,
) -> Result<Redirect> {
    Ok(Redirect::to(&links::run(&app.driver.resume(&id, typed.new_budget()?).await?.id)))
}

async fn cancel(State(app): State<App>, Path(id): Path<RunId>) -> Result<Redirect> {
    Ok(Redirect::to(&links::run(&app.engine.cancel(&id).await?.id)))
}

async fn grade(State(app): State<App>, Path(id): Path<RunId>) -> Result<Redirect> {
    Ok(Redirect::to(&links::run(&app.regrade(id).await?.id)))
}

#[derive(Deserialize)]
struct Focus {
    turn: Option<u32>,
}

async fn conversation(
    State(app): State<App>,
    Path((id, task_id)): Path<(RunId, String)>,
    Query(which): Query<Which>,
    Query(Focus { turn }): Query<Focus>,
) -> Result<Html<String>> {
    let (run, trace, conversation) =
        lookup::conversation(&app.engine, &id, &task_id, &which).await?;
    let page = ConversationPage { run, conversation, trace, turn };
    // Highlighting and diffing long programs would hold up other requests.
    Ok(tokio::task::spawn_blocking(|| html(page)).await?)
}

async fn reply(
    State(app): State<App>,
    Path((id, task_id)): Path<(RunId, String)>,
    Query(which): Query<Which>,
    Query(Focus { turn }): Query<Focus>,
) -> Result<Response> {
    let (_, _, conversation) = lookup::conversation(&app.engine, &id, &task_id, &which).await?;
    let index = turn.unwrap_or(0);
    let turn = conversation.turns.into_iter().map(|one| one.turn).find(|turn| turn.index == index);
    let text = turn
        .and_then(|turn| turn.reply.or(turn.code))
        .ok_or_else(|| Problem::not_found("that turn has no reply"))?;
    let name = format!("attachment; filename=\"reply-turn-{index}.txt\"");
    Ok(([(CONTENT_TYPE, "text/plain; charset=utf-8")], [(CONTENT_DISPOSITION, name)], text)
        .into_response())
}

async fn task(
    State(app): State<App>,
    Path(task_id): Path<String>,
    Query(which): Query<Which>,
) -> Result<Html<String>> {
    let (suite, conversations) = lookup::task(&app.engine, &task_id, which).await?;
    let prompt = app.engine.store().prompt(&suite, &task_id).await?;
    Ok(html(TaskPage { suite, task_id, prompt, conversations }))
}
