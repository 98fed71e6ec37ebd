//! The recorded runs of small models that ship with Turnproof.

use include_dir::{Dir, include_dir};
use turnproof_domain::{Error, OnProgress, Provenance, Result, Run};
use turnproof_engine::Engine;
use turnproof_formats::import::{ImportOptions, Upload};

static EXPORTS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/example_runs");

/// Imports the example runs that are missing, and grades any that the current rules have not
/// graded. On a host that cannot grade, they keep their recorded verdicts and show as
/// self-reported.
pub async fn add(engine: &Engine, on_progress: OnProgress<'_>) -> Result<()> {
    let options =
        ImportOptions { example: true, keeps_deletions: true, ..ImportOptions::default() };
    let mut exports: Vec<_> =
        EXPORTS.files().filter(|file| file.path().extension() == Some("jsonl".as_ref())).collect();
    exports.sort_by_key(|file| file.path());
    for file in exports {
        let imported = engine
            .imports()
            .import(&[Upload::of_bytes("an example", file.contents())], &options, on_progress)
            .await?;
        let is_due =
            |run: &&Run| run.provenance == Provenance::SelfReported || run.needs_regrading();
        for run in imported.runs.iter().filter(is_due) {
            tracing::info!("grading the example run of {}", run.model);
            match engine.runs().regrade(&run.id, None, on_progress).await {
                Err(Error::Sandbox(error)) => {
                    tracing::warn!("it keeps its recorded verdicts: {error}")
                }
                graded => drop(graded?),
            }
        }
    }
    Ok(())
}
