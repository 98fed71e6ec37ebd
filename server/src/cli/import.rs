//! The `import` command.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use turnproof_domain::{Extraction, Preview, RowId, Target};
use turnproof_engine::Engine;
use turnproof_formats::import::{ImportOptions, TableChoices, Upload};

use super::output::{Output, ProgressMeter, table};
use super::{BAD_INPUT, runs};

#[derive(clap::Args)]
pub struct Args {
    /// Recognised by content; see docs/imports.md. EvalPlus files are successive turns, and a folder is a Harbor job
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The suite, for rows that name none
    #[arg(long, value_name = "NAME")]
    suite: Option<String>,
    /// The model, for rows that name none
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// Read a column as a field, as passed:N or as ignore; can be repeated
    #[arg(long, value_parser = mapping, value_name = "COLUMN=FIELD")]
    map: Vec<(String, Target)>,
    /// Read this sheet of a workbook, in place of those that look like turns; can be repeated
    #[arg(long, value_name = "NAME")]
    sheet: Vec<String>,
    /// The row that names a table's columns
    #[arg(long, value_name = "ROW")]
    header_row: Option<u32>,
    /// Read a row that would be passed over: ROW, FILE:ROW or SHEET:ROW; can be repeated
    #[arg(long, value_name = "ROW")]
    keep_row: Vec<RowId>,
    /// Pass over a row that would be read; can be repeated
    #[arg(long, value_name = "ROW")]
    skip_row: Vec<RowId>,
    /// The least of Harbor's rewards that is a pass [default: 1]
    #[arg(long, value_name = "NUMBER")]
    pass_reward: Option<f64>,
    /// Grade the replies here instead of trusting the file's verdicts
    #[arg(long)]
    regrade: bool,
    /// How the program is found in a reply: standard, or published for the benchmark authors' own rule
    #[arg(long, requires = "regrade", value_parser = super::run::extraction, value_name = "RULE")]
    extraction: Option<Extraction>,
    /// Show what is understood, and store nothing
    #[arg(long)]
    dry_run: bool,
}

fn mapping(text: &str) -> Result<(String, Target), String> {
    let (column, target) =
        text.rsplit_once('=').ok_or("use COLUMN=FIELD, such as Outcome=passed")?;
    if column.contains('=') && column.contains(',') {
        return Err("give --map once for each column".into());
    }
    Ok((column.into(), target.parse()?))
}

pub async fn execute(engine: &Engine, args: Args, output: Output) -> Result<ExitCode> {
    let files: Vec<_> = args
        .files
        .iter()
        .map(|path| Upload::of_file(&path.display().to_string(), path))
        .collect::<Result<_, _>>()?;
    let mapping = args.map.into_iter().collect();
    let options = ImportOptions {
        suite: args.suite,
        model: args.model,
        mapping,
        table: TableChoices {
            sheets: args.sheet.into_iter().collect(),
            header_row: args.header_row,
            keep_rows: args.keep_row.into_iter().collect(),
            skip_rows: args.skip_row.into_iter().collect(),
        },
        pass_reward: args.pass_reward,
        regrade: args.regrade,
        extraction: args.extraction,
        ..ImportOptions::default()
    };
    if args.dry_run {
        let preview = engine.imports().preview(&files, &options).await?;
        output.either(&preview, || text(&preview))?;
        return Ok(if preview.errors.is_empty() { ExitCode::SUCCESS } else { BAD_INPUT.into() });
    }
    let meter = ProgressMeter::new("");
    let imported =
        engine.imports().import(&files, &options, &|done, total| meter.show(done, total)).await?;
    drop(meter);
    runs::show(engine, imported.runs, imported.notices, output).await
}

fn text(preview: &Preview) -> String {
    let files = preview
        .files
        .iter()
        .map(|file| [file.name.clone(), file.format.clone(), file.details.join(", ")]);
    let columns = preview.columns.iter().map(|column| {
        [
            column.name.clone(),
            column.target.to_string(),
            column.examples.join(", ").replace('\n', " "),
        ]
    });
    let runs = preview.runs.iter().map(|run| {
        let [conversations, passed, failed, ungraded] =
            [run.conversations, run.passed, run.failed, run.ungraded].map(|n| n.to_string());
        [run.model.clone(), conversations, passed, failed, ungraded]
    });
    let warnings = preview.warnings.iter().map(|remark| format!("\nwarning: {remark}"));
    let remarks: String =
        warnings.chain(preview.errors.iter().map(|remark| format!("\nerror: {remark}"))).collect();
    let aside = preview
        .passed_over
        .iter()
        .map(|row| [row.place.clone(), row.why.clone(), format!("{:?}", row.cells)]);
    let aside = match preview.passed_over_count {
        0 => String::new(),
        count => format!(
            "\n\n{}\nRows passed over: {count}. Bring one back with --keep-row.",
            table(["Passed over", "Why", "Cells"], aside)
        ),
    };
    format!(
        "{}\n\n{}\n\n{}{aside}\n{remarks}",
        table(["File", "Format", ""], files),
        table(["Column", "Read as", "Examples"], columns),
        table(["Model", ">Conversations", ">Passed", ">Failed", ">No verdict"], runs),
    )
}
