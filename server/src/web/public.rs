//! Adding public results from the browser, which goes on in the background.

use axum::extract::Path;
use axum::response::{Html, Redirect};
use turnproof_app::links;
use turnproof_app::pages::{PublicPage, PublicState};
use turnproof_domain::PublicResults;

use super::jobs::Jobs;
use super::{App, BRIEF, Result};
use crate::public_results;

/// The number of models that have been added so far, or why the addition failed.
type Stage = std::result::Result<usize, String>;
pub type Additions = Jobs<PublicResults, Stage>;

pub async fn show(app: App) -> Result<Html<String>> {
    // The progress is read first, so that an addition that ends meanwhile shows all of its runs.
    let progress: Vec<_> = PublicResults::all()
        .map(|source| (source, app.server.public_additions.get(&source)))
        .collect();
    let runs = app.engine.runs().list().await?;
    let state = |(source, progress): (PublicResults, Option<Stage>)| {
        let own = || runs.iter().filter(move |run| run.manifest.published == Some(source));
        let state = PublicState {
            models: own().count() as u32,
            cohort: own().find(|run| !run.archived).map(|run| run.cohort().id),
            under_way: progress.clone().and_then(|stage| stage.ok()),
            failure: progress.and_then(|stage| stage.err()),
        };
        (source, state)
    };
    Ok(app.html(PublicPage { all: progress.into_iter().map(state).collect() }))
}

pub async fn add(app: App, Path(source): Path<PublicResults>) -> Result<Redirect> {
    let progress = Redirect::to("/public");
    if !app.server.public_additions.begin(&source, Ok(0), |stage| stage.is_ok()) {
        return Ok(progress);
    }
    let work = tokio::spawn(async move {
        let reach = |stage| app.server.public_additions.set(&source, stage);
        let added = public_results::add(&app.engine, source, &[], &|done, _| reach(Ok(done))).await;
        let runs = added.map_err(|error| reach(Err(error.to_string()))).ok()?;
        app.server.public_additions.remove(&source);
        Some(runs.first()?.cohort().id)
    });
    Ok(match tokio::time::timeout(BRIEF, work).await {
        Ok(Ok(Some(cohort))) => Redirect::to(&links::cohort(&cohort)),
        _ => progress,
    })
}
