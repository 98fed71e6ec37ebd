//! `runs`, `import`, `grade` and `export`.

use std::fs::File;
use std::io::{self, BufWriter, Read};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use turnproof_app::format;
use turnproof_domain::{Run, RunId};
use turnproof_engine::{Engine, Error, ExportFormat, ImportOptions, MOST_FILE_BYTES};

use super::output::{Meter, Output, table};
use crate::listing::{RunBrief, RunList};

#[derive(clap::Args)]
pub struct ImportArgs {
    /// JSON Lines files, with one row per turn
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The suite, for rows that name none
    #[arg(long, value_name = "NAME")]
    suite: Option<String>,
    /// The model, for rows that name none
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// Grade the replies here instead of trusting the file's verdicts
    #[arg(long)]
    regrade: bool,
}

pub async fn list(engine: &Engine, output: Output) -> Result<ExitCode> {
    show(engine, engine.runs().await?, Vec::new(), output).await
}

pub async fn import(engine: &Engine, args: ImportArgs, output: Output) -> Result<ExitCode> {
    let files: Vec<(String, Vec<u8>)> =
        args.files.iter().map(|path| read(path)).collect::<Result<_, _>>()?;
    let files: Vec<(&str, &[u8])> =
        files.iter().map(|(name, content)| (&**name, &**content)).collect();
    let options = ImportOptions {
        suite: args.suite,
        model: args.model,
        regrade: args.regrade,
        example: false,
    };
    let meter = Meter::new("conversations");
    let imported = engine.import(&files, &options, &|done, total| meter.show(done, total)).await?;
    drop(meter);
    show(engine, imported.runs, imported.notices, output).await
}

/// Reads one byte past the limit, which is enough for the importer to refuse the file.
fn read(path: &Path) -> Result<(String, Vec<u8>), Error> {
    let (name, mut content) = (path.display().to_string(), Vec::new());
    File::open(path)
        .and_then(|file| file.take(MOST_FILE_BYTES as u64 + 1).read_to_end(&mut content))
        .map_err(|error| Error::Input(format!("{name} could not be read: {error}")))?;
    Ok((name, content))
}

pub async fn grade(engine: &Engine, id: &RunId, output: Output) -> Result<ExitCode> {
    let meter = Meter::new("conversations");
    let run = engine.regrade(id, &|done, total| meter.show(done, total)).await?;
    drop(meter);
    show(engine, vec![run], Vec::new(), output).await
}

pub async fn export(engine: &Engine, id: &RunId, format: ExportFormat) -> Result<ExitCode> {
    engine.export(&engine.run(id).await?, format, &mut BufWriter::new(io::stdout())).await?;
    Ok(ExitCode::SUCCESS)
}

async fn show(
    engine: &Engine,
    runs: Vec<Run>,
    notices: Vec<String>,
    output: Output,
) -> Result<ExitCode> {
    for notice in &notices {
        eprintln!("note: {notice}");
    }
    let list = RunList::of(engine, runs, notices).await?;
    let row = |run: &RunBrief| {
        [
            run.id.to_string(),
            run.model.clone(),
            run.suites.join(","),
            run.state.to_string(),
            if run.example { "example".into() } else { run.provenance.to_string() },
            format!("{} of {}", run.progress.graded(), run.progress.planned),
            format::turns(run.mst),
        ]
    };
    output.either(&list, || {
        if list.runs.is_empty() {
            return "There are no runs yet. Start one with `turnproof run`.".into();
        }
        table(
            ["Run", "Model", "Suites", "State", "Provenance", ">Turns graded", ">MST"],
            list.runs.iter().map(row),
        )
    })?;
    Ok(ExitCode::SUCCESS)
}
