//! The `runs`, `edit`, `delete`, `pause`, `cancel`, `grade` and `export` commands.

use std::io::{self, BufWriter};
use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;
use turnproof_app::format;
use turnproof_app::headline::Wording;
use turnproof_domain::{Extraction, Provenance, Run, RunFilter, RunId, RunState};
use turnproof_engine::{Annotation, Engine};
use turnproof_formats::export::{ExportFormat, RunTable, write_table};

use super::output::{Output, ProgressMeter, printable, table};
use crate::v1::{RunBrief, RunList};

#[derive(clap::Args)]
pub struct ListArgs {
    /// Words to find in a run's id, model, label, notes or suites
    #[arg(long, value_name = "TEXT")]
    search: Option<String>,
    /// running, paused, complete or cancelled
    #[arg(long)]
    state: Option<RunState>,
    /// executed, regraded or self-reported
    #[arg(long)]
    provenance: Option<Provenance>,
    /// List the archived runs instead
    #[arg(long)]
    archived: bool,
}

#[derive(clap::Args)]
pub struct EditArgs {
    run: String,
    /// Tells it from other runs of its model; "" removes it
    #[arg(long, value_name = "TEXT")]
    label: Option<String>,
    /// Shown on its page; "" removes them
    #[arg(long, value_name = "TEXT")]
    notes: Option<String>,
    /// Leave it out of lists and rankings
    #[arg(long, conflicts_with = "restore")]
    archive: bool,
    /// Bring it back from the archive
    #[arg(long)]
    restore: bool,
}

pub async fn list(engine: &Engine, args: ListArgs, output: Output) -> Result<ExitCode> {
    let ListArgs { search, state, provenance, archived } = args;
    let (filter, mut runs) = (
        RunFilter { search, state, provenance, archived, ids: Vec::new() },
        engine.runs().list().await?,
    );
    runs.retain(|run| filter.admits(run));
    show(engine, runs, Vec::new(), output).await
}

pub async fn edit(engine: &Engine, args: EditArgs, output: Output) -> Result<ExitCode> {
    let change = Annotation {
        label: args.label,
        notes: args.notes,
        archived: (args.archive || args.restore).then_some(args.archive),
    };
    show(engine, vec![engine.runs().annotate(&RunId(args.run), change).await?], Vec::new(), output)
        .await
}

pub async fn delete(engine: &Engine, id: &RunId, output: Output) -> Result<ExitCode> {
    engine.runs().delete(id).await?;
    output.either(&json!({"deleted": id}), || format!("Run {id} is deleted."))?;
    Ok(ExitCode::SUCCESS)
}

pub async fn pause(engine: &Engine, id: &RunId, output: Output) -> Result<ExitCode> {
    show(engine, vec![engine.runs().pause(id).await?], Vec::new(), output).await
}

pub async fn cancel(engine: &Engine, id: &RunId, output: Output) -> Result<ExitCode> {
    show(engine, vec![engine.runs().cancel(id).await?], Vec::new(), output).await
}

pub async fn grade(
    engine: &Engine,
    id: &RunId,
    extraction: Option<Extraction>,
    output: Output,
) -> Result<ExitCode> {
    let meter = ProgressMeter::new("conversations");
    let run = engine.runs().regrade(id, extraction, &|done, total| meter.show(done, total)).await?;
    drop(meter);
    show(engine, vec![run], Vec::new(), output).await
}

pub async fn export(
    engine: &Engine,
    id: &RunId,
    format: ExportFormat,
    table: Option<RunTable>,
) -> Result<ExitCode> {
    let (run, mut out) = (engine.runs().get(id).await?, BufWriter::new(io::stdout()));
    match table {
        Some(table) => write_table(&mut out, format, &engine.runs().table(&run, table).await?)?,
        None => engine.runs().export(&run, format, &mut out).await?,
    }
    Ok(ExitCode::SUCCESS)
}

pub async fn show(
    engine: &Engine,
    runs: Vec<Run>,
    mut notices: Vec<String>,
    output: Output,
) -> Result<ExitCode> {
    notices.extend(runs.iter().filter_map(Run::advice_to_regrade));
    for notice in &notices {
        eprintln!("note: {}", printable(notice));
    }
    let names: Vec<_> = runs.iter().map(Run::name).collect();
    let list = RunList::of(engine, runs, notices).await?;
    let row = |(run, name): (&RunBrief, String)| {
        [
            run.id.to_string(),
            name,
            run.suites.join(",") + if run.partial { " (partial)" } else { "" },
            run.state.to_string(),
            if run.example {
                "example".into()
            } else if run.published.is_some() {
                "published".into()
            } else {
                run.provenance.to_string()
            },
            format!("{} of {}", run.progress.graded(), run.progress.planned),
            (Wording::of(run.headline.metric).value)(run.headline.value),
            format::dollars_at_least(run.cost, run.cost_is_lower_bound),
        ]
    };
    output.either(&list, || {
        if list.runs.is_empty() {
            return format!(
                "No runs were found in {}. Start one with `turnproof run`.",
                engine.data_dir().display()
            );
        }
        table(
            [
                "Run",
                "Model",
                "Suites",
                "State",
                "Provenance",
                ">Turns graded",
                ">Headline",
                ">Cost",
            ],
            list.runs.iter().zip(names).map(row),
        )
    })?;
    Ok(ExitCode::SUCCESS)
}
