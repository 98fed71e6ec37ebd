//! `suite list`, `suite add` and `suite check`.

use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;
use turnproof_engine::Engine;

use super::output::{Meter, Output, table};
use crate::listing::SuiteList;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the suites, and whether each is ready
    List,
    /// Download and verify a suite now, instead of on first use
    Add { name: String },
    /// Run each task's reference against its own tests
    Check { name: String },
}

pub async fn execute(engine: &Engine, command: Command, output: Output) -> Result<ExitCode> {
    match command {
        Command::List => {
            let list = SuiteList::of(engine).await?;
            let rows = list.suites.iter().map(|suite| {
                let ready = if suite.ready { "yes" } else { "no" };
                [suite.name.into(), suite.tasks.to_string(), ready.into(), suite.description.into()]
            });
            output.either(&list, || table(["Suite", ">Tasks", "Ready", "About"], rows))?;
            Ok(ExitCode::SUCCESS)
        }
        Command::Add { name } => {
            let suite = engine.suite(&name).await?;
            let added = json!({"name": name, "tasks": suite.tasks.len(), "digest": suite.digest});
            output
                .either(&added, || format!("{name} is ready, with {} tasks.", suite.tasks.len()))?;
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
            format!("{lines}{passed} of {tasks} references in {name} pass.")
        },
    )?;
    Ok(if failed.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
