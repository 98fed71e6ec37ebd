//! Uploading in the browser: receive, preview, import.

use axum::Form;
use axum::extract::{Path, Query, Request};
use axum::response::{Html, IntoResponse, Redirect, Response};
use turnproof_app::after_form::AfterForm;
use turnproof_app::links;
use turnproof_app::pages::{ImportingPage, PreviewPage, Typed, UploadPage};
use turnproof_formats::import::{ACCEPTED, MAX_FILE_BYTES, Upload};

use super::jobs::Jobs;
use super::parameters::Parameters;
use super::spool::{self, Spool};
use super::{App, BRIEF, Result};

#[derive(Clone)]
pub enum Stage {
    Working {
        done: usize,
        total: usize,
    },
    /// The import has finished. The string is the URL of the page that shows its result.
    Done(String),
    Failed(Parameters, String),
}

/// The imports that this server has begun, by their uploads' tokens.
pub type Imports = Jobs<String, Stage>;

pub async fn start(app: App) -> Html<String> {
    app.html(UploadPage { max_bytes: MAX_FILE_BYTES, formats: ACCEPTED })
}

pub async fn receive(app: App, request: Request) -> Result<Redirect> {
    let token =
        Spool::receive(app.engine.data_dir(), request, None, MAX_FILE_BYTES).await?.keep()?;
    Ok(Redirect::to(&format!("/upload/{token}")))
}

/// Returns an upload's files, sorted by name. A browser sends files in no set order, and some
/// formats take the order of the files as the order of the turns.
fn files_by_name(app: &App, token: &str) -> Result<Vec<Upload>> {
    let mut files = spool::kept_files(app.engine.data_dir(), token)?;
    files.sort_by(|a, b| turnproof_domain::natural_order(&a.name, &b.name));
    Ok(files)
}

pub async fn show(
    app: App,
    Path(token): Path<String>,
    Query(asked): Query<Parameters>,
) -> Result<Response> {
    let refused = app.after_form.typed_for(&format!("/upload/{token}"));
    let asked = refused.map_or_else(|| asked.changed(), |typed| Parameters(typed.0));
    let (asked, failure) = match app.server.imports.get(&token) {
        Some(Stage::Working { done, total }) => {
            return Ok(app.html(ImportingPage { done, total }).into_response());
        }
        Some(Stage::Done(address)) => return Ok(Redirect::to(&address).into_response()),
        Some(Stage::Failed(earlier, why)) if asked.0.is_empty() => (earlier, Some(why)),
        Some(Stage::Failed(..)) | None => (asked, None),
    };
    let options = asked.import_options()?;
    let preview = app.engine.imports().preview(&files_by_name(&app, &token)?, &options).await?;
    let suites = super::definitions::suite_choices(&app)
        .await?
        .into_iter()
        .map(|suite| suite.name)
        .collect();
    let page = PreviewPage { token, preview, suites, asked: Typed(asked.0), failure };
    Ok(app.html(page).into_response())
}

pub async fn import(
    app: App,
    Path(token): Path<String>,
    Form(asked): Form<Parameters>,
) -> Result<Redirect> {
    let back = Redirect::to(&format!("/upload/{}", links::encode(&token)));
    let options = asked.import_options()?;
    let has_not_failed = |stage: &Stage| !matches!(stage, Stage::Failed(..));
    if !app.server.imports.begin(&token, Stage::Working { done: 0, total: 0 }, has_not_failed) {
        return Ok(back);
    }
    let files = files_by_name(&app, &token).inspect_err(|_| app.server.imports.remove(&token))?;
    let work = tokio::spawn(async move {
        let reach = |stage| app.server.imports.set(&token, stage);
        let imported = app
            .engine
            .imports()
            .import(&files, &options, &|done, total| reach(Stage::Working { done, total }))
            .await;
        reach(match imported {
            Ok(imported) => {
                drop(spool::discard(app.engine.data_dir(), &token));
                let page = if let [only] = &imported.runs[..] {
                    links::run(&only.id)
                } else {
                    "/runs".into()
                };
                let known = AfterForm::done(
                    "This upload had been imported before, so nothing new was stored.",
                );
                Stage::Done(if imported.was_known {
                    app.server.notices.leave(app.visitor.user_name(), &page, known)
                } else {
                    page
                })
            }
            Err(error) => Stage::Failed(asked, error.to_string()),
        });
    });
    drop(tokio::time::timeout(BRIEF, work).await);
    Ok(back)
}

pub async fn discard(app: App, Path(token): Path<String>) -> Result<Redirect> {
    spool::discard(app.engine.data_dir(), &token)?;
    Ok(Redirect::to("/upload"))
}
