//! Regrading from a run's page, which goes on in the background.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use axum::extract::Path;
use axum::response::Redirect;
use turnproof_app::links;
use turnproof_app::pages::Regrading;
use turnproof_domain::{Provenance, Run, RunId};
use turnproof_suites::KnownSuite;

use super::{App, BRIEF, Result};

/// The regradings that are in progress or have failed, by run id.
#[derive(Clone, Default)]
pub struct Regradings(Arc<Mutex<HashMap<String, Regrading>>>);

impl Regradings {
    fn all(&self) -> MutexGuard<'_, HashMap<String, Regrading>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub async fn of(app: &App, run: &Run) -> Result<Regrading> {
    if let Some(known) = app.server.regradings.all().get(&run.id.0) {
        return Ok(known.clone());
    }
    if !app.engine.runs().has_replies(run).await? {
        return Ok(Regrading::Impossible);
    }
    let added = app.engine.suites().list().await?;
    // Only a self-reported run can lack its suite. One graded here still has it stored, even if the
    // suite has been removed from the list.
    let lacking = run.manifest.suites.iter().find(|used| {
        run.provenance == Provenance::SelfReported
            && KnownSuite::named(&used.name).is_none()
            && added.iter().all(|one| one.name != used.name)
    });
    Ok(lacking.map_or(Regrading::Possible, |used| Regrading::LacksSuite(used.name.clone())))
}

pub async fn begin(app: App, Path(id): Path<RunId>) -> Result<Redirect> {
    let back = Redirect::to(&links::run(&app.engine.runs().get(&id).await?.id));
    {
        let mut all = app.server.regradings.all();
        if matches!(all.get(&id.0), Some(Regrading::UnderWay { .. })) {
            return Ok(back);
        }
        all.insert(id.0.clone(), Regrading::UnderWay { done: 0, total: 0 });
    }
    let work = tokio::spawn(async move {
        let reach = |stage| drop(app.server.regradings.all().insert(id.0.clone(), stage));
        let on_progress = |done, total| reach(Regrading::UnderWay { done, total });
        match app.engine.runs().regrade(&id, None, &on_progress).await {
            Ok(_) => drop(app.server.regradings.all().remove(&id.0)),
            Err(error) => reach(Regrading::Failed(error.to_string())),
        }
    });
    drop(tokio::time::timeout(BRIEF, work).await);
    Ok(back)
}
