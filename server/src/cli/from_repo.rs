//! `suite from-repo`.

use std::io::IsTerminal;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Mutex;

use anyhow::Result;
use serde_json::json;
use turnproof_app::format::{counted, percent};
use turnproof_domain::{Repository, Suite};
use turnproof_engine::{Engine, Replacing, RepositorySource};
use turnproof_suites::repository::{DEFAULT_TASKS, RepositoryOptions};

use super::output::{Output, ProgressMeter, printable, table};

const NAMES_SHOWN: usize = 10;

#[derive(clap::Args)]
pub struct Args {
    /// The project's top folder, or a .zip or .tar.gz file of it
    #[arg(value_name = "DIR")]
    source: PathBuf,
    /// What to call the suite [default: the folder's name]
    #[arg(long)]
    name: Option<String>,
    /// How many functions to make tasks of
    #[arg(long, value_name = "N", default_value_t = DEFAULT_TASKS)]
    tasks: u32,
    /// Take functions only from these files and folders
    #[arg(long, num_args = 1.., value_name = "PATH")]
    only: Vec<PathBuf>,
    /// Pin these as tests, beside those that are found by their names
    #[arg(long, num_args = 1.., value_name = "PATH")]
    tests: Vec<PathBuf>,
    /// Let the tests read these in place: untracked files, large data, or folders outside the project
    #[arg(long, num_args = 1.., value_name = "PATH")]
    link: Vec<PathBuf>,
    /// The file, folder or pattern that the command writes its report to
    #[arg(long, value_name = "PATH")]
    report: Vec<PathBuf>,
    /// Set aside the tests that already fail, and go on
    #[arg(long)]
    allow_failing: bool,
    /// The test command, as for `gate pin` [default: recognised from the project's files]
    #[arg(last = true, value_name = "TEST COMMAND")]
    command: Vec<String>,
}

pub async fn execute(engine: &Engine, args: Args, output: Output) -> Result<ExitCode> {
    let Args { source, name, tasks, only, tests, link, report, allow_failing, command } = args;
    let own_name =
        || Some(source.canonicalize().ok()?.file_prefix()?.to_string_lossy().into_owned());
    let name = name.or_else(own_name).unwrap_or_else(|| "repository".into());
    let options = RepositoryOptions {
        name,
        tasks: Some(tasks),
        only,
        tests,
        links: link,
        reports: report,
        command,
        allow_failing,
    };
    let source = if source.is_file() {
        RepositorySource::Archive(source)
    } else {
        RepositorySource::Folder(source)
    };
    let meter = ProgressMeter::new("");
    let last_stage = Mutex::new("");
    let on_stage = |stage: &'static str, done, total| {
        meter.0.set_message(stage);
        meter.show(done, total);
        // A log gets no bar, and so a line for each stage.
        let is_new =
            last_stage.lock().is_ok_and(|mut last| std::mem::replace(&mut *last, stage) != stage);
        if is_new && !std::io::stderr().is_terminal() {
            eprintln!("{stage}…");
        }
    };
    let suite =
        engine.suites().add_repository(source, &options, Replacing::Warn, &on_stage).await?;
    drop(meter);
    let Some(repository) = suite.repository() else { return Ok(ExitCode::FAILURE) };
    eprint!("{}", printable(&notes(repository)));
    output.either(&as_json(&suite, repository), || as_text(&suite, repository))?;
    Ok(ExitCode::SUCCESS)
}

/// Lists the files and the tests that were left out.
fn notes(repository: &Repository) -> String {
    let withheld = repository.withheld.iter().map(|(path, why)| {
        format!("Left out {path}: {why}. If the tests need it, name it with --link.\n")
    });
    let set_aside = &repository.tests.set_aside;
    let tests = set_aside
        .iter()
        .take(NAMES_SHOWN)
        .map(|(name, why)| format!("Set aside the test {name}: {why}.\n"));
    let more = (set_aside.len() > NAMES_SHOWN)
        .then(|| format!("The suite's page lists all {} that were set aside.\n", set_aside.len()));
    withheld.chain(tests).chain(more).collect()
}

fn as_json(suite: &Suite, repository: &Repository) -> serde_json::Value {
    let tasks = suite.tasks.iter().filter_map(|task| {
        let target = task.extras.target.as_ref()?;
        Some(json!({"task_id": task.id, "path": target.path, "strength": target.strength(), "mutations": target.mutations, "caught": target.caught}))
    });
    let left_out =
        suite.left_out.iter().map(|one| json!({"task_id": one.task_id, "reason": one.reason}));
    json!({
        "suite": suite.name,
        "tasks": tasks.collect::<Vec<_>>(),
        "left_out": left_out.collect::<Vec<_>>(),
        "strength": suite.mean_strength(),
        "command": repository.tests.plain_command,
        "toolchain": repository.toolchain.identity,
        "tests": repository.tests.passing.len(),
        "tests_set_aside": repository.tests.set_aside,
        "files_left_out": repository.withheld,
        "survivors": repository.survivors,
    })
}

fn as_text(suite: &Suite, repository: &Repository) -> String {
    let rows = suite.tasks.iter().filter_map(|task| {
        let target = task.extras.target.as_ref()?;
        Some([
            task.id.clone(),
            percent(Some(target.strength())),
            format!("{} of {}", target.caught, target.mutations),
        ])
    });
    let left_out: String = suite
        .left_out
        .iter()
        .map(|one| format!("Left out {}: {}.\n", one.task_id, one.reason))
        .collect();
    format!(
        "{}\n\n{left_out}{} is ready, with {}. Its {} catch {} of small mutations in them; the suite's page lists any that survived.\nNext: turnproof run --suite {} --model MODEL@ENDPOINT",
        table(["Task", ">Strength", ">Caught"], rows),
        suite.name,
        counted(suite.tasks.len() as u32, "task"),
        counted(repository.tests.passing.len() as u32, "test"),
        percent(suite.mean_strength()),
        suite.name
    )
}
