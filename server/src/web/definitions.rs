//! The Suites page, where a team adds its own tasks and instructions.

use axum::extract::{Path, Request};
use axum::response::{Html, Redirect};
use turnproof_app::after_form::AfterForm;
use turnproof_app::format::counted;
use turnproof_app::pages::{SuiteChoice, SuitePage, SuitesPage};
use turnproof_engine::Replacing;
use turnproof_suites::{KnownSuite, MAX_DEFINITION_BYTES};

use super::spool::Spool;
use super::{App, Result};
use crate::v1::SuiteList;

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
    Ok(app.html(SuitesPage {
        suites: suite_choices(&app).await?,
        instruction_sets: app.engine.suites().instruction_sets().await?,
        built_in: KnownSuite::all().map(|known| known.name).collect(),
    }))
}

pub async fn suite(app: App, Path(name): Path<String>) -> Result<Html<String>> {
    Ok(app.html(SuitePage { suite: app.engine.suites().ready(&name).await? }))
}

pub async fn add(app: App, request: Request) -> Result<Redirect> {
    let spool =
        Spool::receive(app.engine.data_dir(), request, None, MAX_DEFINITION_BYTES as u64).await?;
    let (file, name) = (spool.only_file()?, spool.fields.text("name"));
    let replacing = if spool.fields.flag("replace")? { Replacing::Warn } else { Replacing::Refuse };
    let done = if spool.fields.text("kind").as_deref() == Some("instructions") {
        let (name, count) =
            app.engine.suites().add_instructions(&file, name.as_deref(), replacing).await?;
        format!("{name} is ready, with {}.", counted(count as u32, "instruction"))
    } else {
        let suite =
            app.engine.suites().add_own(&[file], name.as_deref(), replacing, &|_, _| ()).await?;
        format!("{} is ready: {} checked.", suite.name, counted(suite.tasks.len() as u32, "task"))
    };
    Ok(app.redirect("/suites", AfterForm::done(done)))
}

pub async fn remove_suite(app: App, Path(name): Path<String>) -> Result<Redirect> {
    app.engine.suites().remove(&name).await?;
    Ok(app.redirect("/suites", AfterForm::done(format!("{name} is removed."))))
}

pub async fn remove_instructions(app: App, Path(name): Path<String>) -> Result<Redirect> {
    app.engine.suites().remove_instructions(&name).await?;
    Ok(app.redirect("/suites", AfterForm::done(format!("{name} is removed."))))
}
