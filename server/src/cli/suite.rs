//! `suite list`, `suite add` and `suite check`.

use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;
use turnproof_engine::{Engine, KnownSuite, Upload};

use super::output::{Meter, Output, table};
use crate::listing::{SuiteDetail, SuiteList};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the suites, and whether each is ready
    List,
    /// Check and add your own suite from a file, or download a known one now
    Add {
        #[arg(value_name = "NAME_OR_FILE")]
        source: String,
        /// What to call your own suite [default: the name in the file, or of the file]
        #[arg(long)]
        name: Option<String>,
        /// For codeif-repo: only these projects
        #[arg(long, value_delimiter = ',', value_name = "NAME")]
        projects: Vec<String>,
    },
    /// Run each task's reference against its own tests
    Check { name: String },
}

pub async fn execute(engine: &Engine, command: Command, output: Output) -> Result<ExitCode> {
    match command {
        Command::List => {
            let list = SuiteList::of(engine).await?;
            let rows = list.suites.iter().map(|suite| {
                let ready = if suite.ready { "yes" } else { "no" };
                [
                    suite.name.clone(),
                    suite.tasks.to_string(),
                    ready.into(),
                    suite.description.into(),
                ]
            });
            output.either(&list, || table(["Suite", ">Tasks", "Ready", "About"], rows))?;
            Ok(ExitCode::SUCCESS)
        }
        Command::Add { source, name, projects } => {
            let meter = Meter::new("tasks");
            let suite = if let Some(known) = KnownSuite::named(&source) {
                engine
                    .add_known_suite(known, &projects, &|done, total| meter.show(done, total))
                    .await?
            } else if !source.contains(['.', '/']) && !Path::new(&source).exists() {
                engine.suite(&source).await?
            } else {
                let file = Upload::of_file(&source, source.as_ref())?;
                engine
                    .add_own_suite(&file, name.as_deref(), &|done, total| meter.show(done, total))
                    .await?
            };
            drop(meter);
            let added = SuiteDetail::of(suite);
            let left_out = match added
                .left_out
                .iter()
                .filter(|one| one.instruction.is_none())
                .count()
            {
                _ if added.left_out.is_empty() => String::new(),
                tasks => format!(
                    " {tasks} tasks and {} instructions are left out; its page and --json say why.",
                    added.left_out.len() - tasks
                ),
            };
            output.either(&added, || {
                format!("{} is ready, with {} tasks.{left_out}", added.name, added.tasks)
            })?;
            Ok(ExitCode::SUCCESS)
        }
        Command::Check { name } => check(engine, &name, output).await,
    }
}

async fn check(engine: &Engine, name: &str, output: Output) -> Result<ExitCode> {
    let suite = engine.suite(name).await?;
    let meter = Meter::new("tasks");
    let results = engine.check_suite(&suite, &|done, total| meter.show(done, total)).await?;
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
