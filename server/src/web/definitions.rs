//! The Suites page, where a team adds its own tasks and instructions.

use axum::extract::{Path, Request};
use axum::http::StatusCode;
use axum::response::Html;
use turnproof_app::format::counted;
use turnproof_app::pages::{SuiteChoice, SuitePage, SuitesPage};
use turnproof_engine::MOST_DEFINITION_BYTES;

use super::spool::Spool;
use super::{App, Result};
use crate::listing::SuiteList;

pub async fn suite_choices(app: &App) -> Result<Vec<SuiteChoice>> {
    let suites = SuiteList::of(&app.engine).await?.suites.into_iter();
    Ok(suites
        .map(|suite| SuiteChoice {
            name: suite.name,
            description: suite.description,
            tasks: suite.tasks,
            is_ready: suite.ready,
        })
        .collect())
}

pub async fn show(app: App) -> Result<Html<String>> {
    page(&app, None).await
}

pub async fn suite(app: App, Path(name): Path<String>) -> Result<Html<String>> {
    Ok(app.html(SuitePage { suite: app.engine.ready_suite(&name).await? }))
}

pub async fn add(app: App, request: Request) -> Result<(StatusCode, Html<String>)> {
    let (status, outcome) = match try_to_add(&app, request).await {
        Ok(added) => (StatusCode::OK, Ok(added)),
        Err(problem) => (problem.status, Err(problem.message)),
    };
    Ok((status, page(&app, Some(outcome)).await?))
}

async fn try_to_add(app: &App, request: Request) -> Result<String> {
    let spool =
        Spool::receive(app.engine.data_dir(), request, None, MOST_DEFINITION_BYTES as u64).await?;
    let (file, name) = (spool.only_file()?, spool.fields.text("name"));
    if spool.fields.text("kind").as_deref() == Some("instructions") {
        let (name, count) = app.engine.add_own_instructions(&file, name.as_deref()).await?;
        return Ok(format!("{name} is ready, with {}.", counted(count as u32, "instruction")));
    }
    let suite = app.engine.add_own_suite(&[file], name.as_deref(), &|_, _| ()).await?;
    Ok(format!("{} is ready: {} checked.", suite.name, counted(suite.tasks.len() as u32, "task")))
}

async fn page(
    app: &App,
    outcome: Option<std::result::Result<String, String>>,
) -> Result<Html<String>> {
    let instruction_sets = app.engine.store().instruction_sets().await?;
    Ok(app.html(SuitesPage { suites: suite_choices(app).await?, instruction_sets, outcome }))
}
