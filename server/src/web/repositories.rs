//! Adding a repository from the browser, which goes on in the background.

use std::path::PathBuf;

use axum::extract::{Path, Request};
use axum::response::{IntoResponse, Redirect, Response};
use turnproof_app::after_form::AfterForm;
use turnproof_app::links;
use turnproof_app::pages::{AddRepositoryPage, Adding, AddingRepositoryPage};
use turnproof_domain::Error;
use turnproof_engine::{Replacing, RepositorySource};
use turnproof_suites::own::check_suite_name;
use turnproof_suites::repository::{DEFAULT_TASKS, MAX_ARCHIVE_BYTES, RepositoryOptions};

use super::jobs::Jobs;
use super::parameters::Parameters;
use super::spool::Spool;
use super::{App, Result};

/// Each one runs the project's tests on every core.
const MAX_AT_ONCE: usize = 2;

/// The repositories that are being added or could not be, by the name of their suite.
pub type Additions = Jobs<String, Adding>;

fn is_under_way(state: &Adding) -> bool {
    matches!(state, Adding::UnderWay { .. })
}

pub async fn form(app: App) -> Result<Response> {
    let folders = app
        .engine
        .config()?
        .repository_folders
        .iter()
        .map(|path| path.display().to_string())
        .collect();
    let page = AddRepositoryPage {
        folders,
        default_tasks: DEFAULT_TASKS,
        max_bytes: MAX_ARCHIVE_BYTES,
        under_way: app.server.additions.keys_where(is_under_way),
    };
    Ok(app.html(page).into_response())
}

fn options(fields: &Parameters) -> Result<RepositoryOptions> {
    let words = |name: &str| {
        let text = fields.text(name).unwrap_or_default();
        shlex::split(&text)
            .ok_or_else(|| Error::Input(format!("{text:?} has a quote that is not closed")))
    };
    let paths = |name: &str| words(name).map(|all| all.into_iter().map(PathBuf::from).collect());
    let tasks = fields.text("tasks").map(|text| text.parse()).transpose();
    Ok(RepositoryOptions {
        name: fields.text("name").ok_or_else(|| Error::Input("give the suite a name".into()))?,
        tasks: tasks
            .map_err(|_| Error::Input("the number of tasks must be a whole number".into()))?,
        only: paths("only")?,
        tests: paths("tests")?,
        links: paths("link")?,
        reports: paths("report")?,
        command: words("command")?,
        allow_failing: fields.flag("allow_failing")?,
    })
}

pub async fn begin(app: App, request: Request) -> Result<Redirect> {
    let spool = Spool::receive(app.engine.data_dir(), request, None, MAX_ARCHIVE_BYTES).await?;
    let options = options(&spool.fields)?;
    check_suite_name(&options.name)?;
    let replacing = if spool.fields.flag("replace")? { Replacing::Warn } else { Replacing::Refuse };
    let source = match (spool.first_path(), spool.fields.text("folder")) {
        (Some(archive), None) => RepositorySource::Archive(archive),
        (None, Some(folder)) => RepositorySource::AllowedFolder(
            app.engine.config()?.allowed_repository(folder.as_ref())?,
        ),
        _ => return Err(Error::Input("give either an archive or a folder".into()).into()),
    };
    let name = options.name.clone();
    let progress = Redirect::to(&links::adding_repository(&name));
    let under_way = app.server.additions.keys_where(is_under_way);
    if under_way.len() >= MAX_AT_ONCE && !under_way.contains(&name) {
        return Err(Error::Conflict(format!(
            "{} are still being added; wait for one to end",
            under_way.join(" and ")
        ))
        .into());
    }
    let starting = Adding::UnderWay { stage: "Starting", done: 0, total: 0 };
    if !app.server.additions.begin(&name, starting, is_under_way) {
        return Ok(progress);
    }
    tokio::spawn(async move {
        let reach = |state| app.server.additions.set(&name, state);
        let on_stage = |stage, done, total| reach(Adding::UnderWay { stage, done, total });
        match app.engine.suites().add_repository(source, &options, replacing, &on_stage).await {
            Ok(_) => app.server.additions.remove(&name),
            Err(error) => reach(Adding::Failed(error.to_string())),
        }
        drop(spool);
    });
    Ok(progress)
}

pub async fn progress(app: App, Path(name): Path<String>) -> Result<Response> {
    if let Some(state) = app.server.additions.get(&name) {
        return Ok(app.html(AddingRepositoryPage { name, state }).into_response());
    }
    if app.engine.suites().list().await?.iter().all(|suite| suite.name != name) {
        return Err(Error::NotFound(format!("nothing named {name:?} is being added; if the server was restarted meanwhile, add it again")).into());
    }
    Ok(app
        .redirect(&links::suite(&name), AfterForm::done(format!("{name} is ready.")))
        .into_response())
}
