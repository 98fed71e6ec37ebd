//! Adding the results that others have published.

use turnproof_domain::{Error, OnProgress, PublicResults, Result, Run};
use turnproof_engine::Engine;
use turnproof_formats::import::{ImportOptions, Upload};
use turnproof_suites::{PUBLISHED_REPLIES, PublishedReplies};

const EVOCODE_VERDICTS: &[u8] = include_bytes!("../public_results/evocode-bench.csv");

/// Adds the runs that are missing, and returns all of them. `models` narrows a download to those.
pub async fn add(
    engine: &Engine,
    source: PublicResults,
    models: &[String],
    on_progress: OnProgress<'_>,
) -> Result<Vec<Run>> {
    match source {
        PublicResults::EvocodeBench if models.is_empty() => add_shipped(engine, false).await,
        PublicResults::EvocodeBench => {
            Err(Error::Input(format!("{source} needs no download, and is added whole")))
        }
        PublicResults::CodeifBench => add_replies(engine, models, on_progress).await,
    }
}

/// Adds EvoCode-Bench's verdicts. With `keeps_deletions`, a run that was deleted does not come back.
pub async fn add_shipped(engine: &Engine, keeps_deletions: bool) -> Result<Vec<Run>> {
    let options = ImportOptions {
        published: Some(PublicResults::EvocodeBench),
        keeps_deletions,
        ..ImportOptions::default()
    };
    let file = Upload::of_bytes("evocode-bench.csv", EVOCODE_VERDICTS);
    Ok(engine.imports().import(&[file], &options, &|_, _| ()).await?.runs)
}

/// Downloads and grades one model at a time, so that a failure keeps the models before it.
async fn add_replies(
    engine: &Engine,
    models: &[String],
    on_progress: OnProgress<'_>,
) -> Result<Vec<Run>> {
    let known = PUBLISHED_REPLIES.each_ref().map(|one| one.model);
    if let Some(unknown) = models.iter().find(|name| !known.contains(&name.as_str())) {
        return Err(Error::Input(format!(
            "there are no published replies of {unknown:?}; there are {}",
            known.join(", ")
        )));
    }
    let is_chosen =
        |one: &&PublishedReplies| models.is_empty() || models.iter().any(|name| name == one.model);
    let chosen: Vec<_> = PUBLISHED_REPLIES.iter().filter(is_chosen).collect();
    let published = Some(PublicResults::CodeifBench);
    let stored = engine.runs().list().await?;

    let mut runs = Vec::new();
    for replies in &chosen {
        on_progress(runs.len(), chosen.len());
        if let Some(run) = stored
            .iter()
            .find(|run| run.manifest.published == published && run.model == replies.model)
        {
            runs.push(run.clone());
            continue;
        }
        let options = ImportOptions {
            suite: Some(PublishedReplies::SUITE.into()),
            model: Some(replies.model.into()),
            regrade: true,
            published,
            ..ImportOptions::default()
        };
        let files = replies.fetch().await?;
        runs.extend(engine.imports().import(&files, &options, &|_, _| ()).await?.runs);
    }
    Ok(runs)
}
