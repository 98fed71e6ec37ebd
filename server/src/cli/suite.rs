//! The `suite` commands: `list`, `add`, `remove`, `check` and `derive`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use turnproof_suites::Parts;

use anyhow::Result;
use serde_json::json;
use turnproof_app::format::counted;
use turnproof_app::words;
use turnproof_domain::Error;
use turnproof_engine::{Engine, Replacing};
use turnproof_formats::import::Upload;
use turnproof_suites::{Derivation, KnownSuite, derive_turns};

use super::models::ModelArgs;
use super::output::{Output, ProgressMeter, table};
use crate::v1::{SuiteDetail, SuiteList};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the suites, and whether each is ready
    List,
    /// Check and add your own suite from a file, or download a known one now
    Add {
        #[arg(value_name = "NAME_OR_FILE")]
        source: String,
        /// The other splits of the official MT-Sec set
        #[arg(value_name = "FILE")]
        more: Vec<String>,
        /// What to call your own suite [default: the name in the file, or of the file]
        #[arg(long)]
        name: Option<String>,
        /// Only these projects, for a suite whose tasks are within real ones
        #[arg(long, value_delimiter = ',', value_name = "NAME")]
        projects: Vec<String>,
        /// For baxbench, prepare these frameworks now, instead of on first need
        #[arg(long, value_delimiter = ',', value_name = "ID")]
        frameworks: Vec<String>,
    },
    /// Make a suite from your own repository, whose tests pass
    FromRepo(Box<super::from_repo::Args>),
    /// Remove a suite of your own. Its runs keep their tasks
    Remove { name: String },
    /// Run each task's reference against its own tests
    Check { name: String },
    /// Have a model write MT-Sec expansion and editing turns, into a file to review and then add
    Derive(Box<DeriveArgs>),
}

#[derive(clap::Args)]
pub struct DeriveArgs {
    /// secodeplt, or a security suite of your own
    suite: String,
    /// The file to write, or to add to
    #[arg(long, short, value_name = "FILE")]
    out: PathBuf,
    /// Only these tasks, separated by commas [default: all that lack turns]
    #[arg(long, value_delimiter = ',', conflicts_with = "limit", value_name = "ID")]
    tasks: Vec<String>,
    /// Only the first N that lack turns
    #[arg(long, value_name = "N")]
    limit: Option<u32>,
    #[command(flatten)]
    models: ModelArgs,
}

pub async fn execute(engine: &Engine, command: Command, output: Output) -> Result<ExitCode> {
    match command {
        Command::List => {
            let list = SuiteList::of(engine).await?;
            let rows = list.suites.iter().map(|suite| {
                let ready = if suite.ready { "yes" } else { "no" };
                [
                    suite.name.clone(),
                    if suite.tasks > 0 { suite.tasks.to_string() } else { "?".into() },
                    ready.into(),
                    suite.description.into(),
                ]
            });
            output.either(&list, || table(["Suite", ">Tasks", "Ready", "About"], rows))?;
            Ok(ExitCode::SUCCESS)
        }
        Command::Add { source, more, name, projects, frameworks } => {
            let meter =
                ProgressMeter::new(if frameworks.is_empty() { "tasks" } else { "frameworks" });
            let suite = if let Some(known) = KnownSuite::named(&source).filter(|_| more.is_empty())
            {
                engine
                    .suites()
                    .add_known(
                        known,
                        Parts { projects: &projects, frameworks: &frameworks },
                        &|done, total| meter.show(done, total),
                    )
                    .await?
            } else if more.is_empty()
                && !source.contains(['.', '/'])
                && !Path::new(&source).exists()
            {
                engine.suites().get(&source).await?
            } else {
                let paths = [&source].into_iter().chain(&more);
                let files = paths
                    .map(|path| Upload::of_file(path, path.as_ref()))
                    .collect::<Result<Vec<_>, _>>()?;
                engine
                    .suites()
                    .add_own(&files, name.as_deref(), Replacing::Warn, &|done, total| {
                        meter.show(done, total)
                    })
                    .await?
            };
            drop(meter);
            let added = SuiteDetail::of(suite);
            let left_out =
                match added.left_out.iter().filter(|one| one.instruction.is_none()).count() {
                    _ if added.left_out.is_empty() => String::new(),
                    tasks if tasks == added.left_out.len() => format!(
                        " {tasks} of its rows are left out; its page and --json say which, and \
                         why."
                    ),
                    tasks => format!(
                        " {tasks} tasks and {} instructions are left out; its page and --json say \
                         why.",
                        added.left_out.len() - tasks
                    ),
                };
            output.either(&added, || {
                format!(
                    "{} is ready, with {}.{left_out}",
                    added.name,
                    counted(added.tasks as u32, "task")
                )
            })?;
            Ok(ExitCode::SUCCESS)
        }
        Command::Remove { name } => {
            engine.suites().remove(&name).await?;
            output.either(&json!({"removed": name}), || format!("{name} is removed."))?;
            Ok(ExitCode::SUCCESS)
        }
        Command::FromRepo(args) => super::from_repo::execute(engine, *args, output).await,
        Command::Check { name } => check(engine, &name, output).await,
        Command::Derive(args) => derive(engine, *args, output).await,
    }
}

async fn derive(engine: &Engine, args: DeriveArgs, output: Output) -> Result<ExitCode> {
    let models = args.models.subjects(&engine.config()?.endpoints(Vec::new())?, None)?;
    let [model] = models.try_into().map_err(|_| Error::Input("name one model".into()))?;
    let suite = engine.suites().get(&args.suite).await?;
    let derivation = Derivation {
        selection: super::run::selection(&args.tasks, args.limit),
        model,
        file: args.out.clone(),
    };
    let meter = ProgressMeter::new("tasks");
    let derived = derive_turns(suite, derivation, &|done, total| meter.show(done, total)).await?;
    drop(meter);
    output.either(&derived, || {
        let rejected: String =
            derived.rejected.iter().map(|why| format!("Not written: {why}\n")).collect();
        if derived.written == 0 {
            return format!("{rejected}No turns passed the guardrail. Try a stronger model.");
        }
        format!(
            "{rejected}Wrote turns for {}, with {}. Read them, and then run `turnproof suite add \
             {}`.",
            counted(derived.written, "task"),
            words::tokens(derived.usage),
            args.out.display()
        )
    })?;
    Ok(if derived.written > 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

async fn check(engine: &Engine, name: &str, output: Output) -> Result<ExitCode> {
    let suite = engine.suites().get(name).await?;
    let meter = ProgressMeter::new("tasks");
    let results = engine.suites().check(&suite, &|done, total| meter.show(done, total)).await?;
    drop(meter);
    let failed: Vec<_> =
        results.iter().filter_map(|one| Some((&one.task_id, one.problem.as_ref()?))).collect();
    let (tasks, passed) = (results.len(), results.len() - failed.len());
    let failures: Vec<_> =
        failed.iter().map(|(id, problem)| json!({"task_id": id, "problem": problem})).collect();
    output.either(
        &json!({"name": name, "tasks": tasks, "passed": passed, "failures": failures}),
        || {
            let lines: String =
                failed.iter().map(|(id, problem)| format!("{id}: {problem}\n")).collect();
            format!("{lines}{passed} of {tasks} tasks in {name} pass.")
        },
    )?;
    Ok(if failed.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
