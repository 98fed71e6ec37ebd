//! Adding public results from the browser, which goes on in the background.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use axum::extract::Path;
use axum::response::{Html, Redirect};
use turnproof_app::links;
use turnproof_app::pages::{PublicPage, PublicState};
use turnproof_domain::PublicResults;

use super::{App, BRIEF, Result};
use crate::public_results;

/// For the results that are being added, the models that are done, or why that failed.
type Progress = HashMap<PublicResults, std::result::Result<usize, String>>;

#[derive(Clone, Default)]
pub struct Additions(Arc<Mutex<Progress>>);

impl Additions {
    fn all(&self) -> MutexGuard<'_, Progress> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub async fn show(app: App) -> Result<Html<String>> {
    let progress = app.server.public_additions.all().clone();
    let runs = app.engine.runs().list().await?;
    let state = |source| {
        let own = || runs.iter().filter(move |run| run.manifest.published == Some(source));
        let state = PublicState {
            models: own().count() as u32,
            cohort: own().find(|run| !run.archived).map(|run| run.cohort().id),
            under_way: progress.get(&source).and_then(|stage| stage.clone().ok()),
            failure: progress.get(&source).and_then(|stage| stage.clone().err()),
        };
        (source, state)
    };
    Ok(app.html(PublicPage { all: PublicResults::all().map(state).collect() }))
}

pub async fn add(app: App, Path(source): Path<PublicResults>) -> Result<Redirect> {
    let progress = Redirect::to("/public");
    {
        let mut all = app.server.public_additions.all();
        if matches!(all.get(&source), Some(Ok(_))) {
            return Ok(progress);
        }
        all.insert(source, Ok(0));
    }
    let work = tokio::spawn(async move {
        let reach = |stage| drop(app.server.public_additions.all().insert(source, stage));
        let added = public_results::add(&app.engine, source, &[], &|done, _| reach(Ok(done))).await;
        let runs = added.map_err(|error| reach(Err(error.to_string()))).ok()?;
        app.server.public_additions.all().remove(&source);
        Some(runs.first()?.cohort().id)
    });
    Ok(match tokio::time::timeout(BRIEF, work).await {
        Ok(Ok(Some(cohort))) => Redirect::to(&links::cohort(&cohort)),
        _ => progress,
    })
}
