//! Regrading from a run's page, which goes on in the background.

use axum::extract::Path;
use axum::response::Redirect;
use turnproof_app::links;
use turnproof_app::pages::Regrading;
use turnproof_domain::{Provenance, Run, RunId};
use turnproof_suites::KnownSuite;

use super::jobs::Jobs;
use super::{App, BRIEF, Result};

/// The regradings that are in progress or have failed, by run id.
pub type Regradings = Jobs<String, Regrading>;

pub async fn of(app: &App, run: &Run) -> Result<Regrading> {
    if let Some(known) = app.server.regradings.get(&run.id.0) {
        return Ok(known);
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

pub async fn begin(app: App, Path(name): Path<RunId>) -> Result<Redirect> {
    let id = app.engine.runs().get(&name).await?.id;
    let back = Redirect::to(&links::run(&id));
    let is_under_way = |state: &Regrading| matches!(state, Regrading::UnderWay { .. });
    if !app.server.regradings.begin(&id.0, Regrading::UnderWay { done: 0, total: 0 }, is_under_way)
    {
        return Ok(back);
    }
    let work = tokio::spawn(async move {
        let reach = |stage| app.server.regradings.set(&id.0, stage);
        let on_progress = |done, total| reach(Regrading::UnderWay { done, total });
        match app.engine.runs().regrade(&id, None, &on_progress).await {
            Ok(_) => app.server.regradings.remove(&id.0),
            Err(error) => reach(Regrading::Failed(error.to_string())),
        }
    });
    drop(tokio::time::timeout(BRIEF, work).await);
    Ok(back)
}
