//! Makes a suite from a team's own repository: it takes a snapshot, runs the tests, and picks the
//! functions whose tests are strong enough to tell a right refactoring from a wrong one.

mod archive;
mod baseline;
mod candidates;
mod command;
mod secrets;
mod snapshot;
mod strength;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use turnproof_domain::protocols::TaskExtras;
use turnproof_domain::{
    Check, Digest, Error, LeftOut, Measure, Repository, Result, Suite, TargetFunction, Task,
    TaskKind, Test, TestSuite, Toolchain,
};
use turnproof_runtimes::command::{Discovery, Host, TestRunner, Trust, forget_caches};

pub use archive::{MAX_ARCHIVE_BYTES, unpack};
use candidates::Candidate;

pub const DEFAULT_TASKS: u32 = 20;
pub const MAX_TASKS: u32 = 500;

/// A callback that is told what is being done, how much of that is done, and out of how much.
pub type OnStage<'a> = &'a (dyn Fn(&'static str, usize, usize) + Sync);

#[derive(Clone, Debug, Default)]
pub struct RepositoryOptions {
    pub name: String,
    pub tasks: Option<u32>,
    /// The files and folders to take functions from. If there are none, all are looked at.
    pub only: Vec<PathBuf>,
    /// Tests to pin beside those that are found by their names.
    pub tests: Vec<PathBuf>,
    pub links: Vec<PathBuf>,
    pub reports: Vec<PathBuf>,
    /// The test command. If it is empty, it is recognised from the project's files.
    pub command: Vec<String>,
    /// Whether to set aside the tests that fail already, where otherwise they stop the suite.
    pub allow_failing: bool,
}

/// Nothing in `folder` is changed, and nothing of it runs outside the sandbox.
pub async fn make_suite(
    folder: &Path,
    trust: Trust,
    options: &RepositoryOptions,
    host: &Host,
    on_stage: OnStage<'_>,
) -> Result<Suite> {
    let wanted = options.tasks.unwrap_or(DEFAULT_TASKS);
    if !(1..=MAX_TASKS).contains(&wanted) {
        return Err(Error::Input(format!("the number of tasks must be from 1 to {MAX_TASKS}")));
    }
    let folder = folder
        .canonicalize()
        .ok()
        .filter(|path| path.is_dir())
        .ok_or_else(|| Error::Input(format!("there is no folder {}", folder.display())))?;
    on_stage("Reading the files", 0, 0);
    let reading = {
        let (options, hidden) = (options.clone(), host.hidden.clone());
        tokio::task::spawn_blocking(move || read(&folder, trust, &options, &hidden))
    };
    let (mut repository, candidates) =
        reading.await.map_err(|error| Error::io("the repository", error.into()))??;
    match try_out(&mut repository, candidates, wanted as usize, options, host, on_stage).await {
        Ok((targets, left_out)) => Ok(suite(&options.name, repository, targets, left_out)),
        Err(error) => {
            forget_caches(&repository);
            Err(error)
        }
    }
}

/// Finds out all that can be known without running anything.
fn read(
    folder: &Path,
    trust: Trust,
    options: &RepositoryOptions,
    hidden: &[PathBuf],
) -> Result<(Repository, Vec<Candidate>)> {
    let (snapshot, withheld) = snapshot::take(folder, trust, &options.links, hidden)?;
    let mut repository = Repository {
        digest: snapshot.digest(),
        snapshot,
        withheld,
        tests: TestSuite::default(),
        toolchain: Toolchain::default(),
        survivors: Vec::new(),
    };
    candidates::check_language(&repository)?;
    repository.tests = command::recognise(folder, &repository.snapshot, options)?;
    repository.toolchain =
        Discovery { repository: &repository, folder, links: &options.links, trust, hidden }
            .toolchain()?;
    let only = options.only.iter().map(|path| existing(folder, path, "take functions from"));
    let candidates = candidates::all(&repository, &only.collect::<Result<Vec<_>>>()?)?;
    Ok((repository, candidates))
}

/// Returns a path as it is spelled in the snapshot, or fails if it is not inside the project.
fn inside(folder: &Path, path: &Path) -> Result<String> {
    let relative: PathBuf = path
        .strip_prefix(folder)
        .unwrap_or(path)
        .components()
        .filter(|part| *part != std::path::Component::CurDir)
        .collect();
    let relative = relative.to_string_lossy().into_owned();
    if !relative.is_empty() && !turnproof_domain::is_plain_path(&relative) {
        return Err(Error::Input(format!("{} must be a path within the project", path.display())));
    }
    Ok(relative)
}

fn existing(folder: &Path, path: &Path, purpose: &str) -> Result<String> {
    let relative = inside(folder, path)?;
    if !folder.join(&relative).exists() {
        return Err(Error::Input(format!(
            "there is no {} in the project to {purpose}",
            path.display()
        )));
    }
    Ok(relative)
}

async fn try_out(
    repository: &mut Repository,
    candidates: Vec<Candidate>,
    wanted: usize,
    options: &RepositoryOptions,
    host: &Host,
    on_stage: OnStage<'_>,
) -> Result<(Vec<(String, TargetFunction)>, Vec<LeftOut>)> {
    let runner = TestRunner::start(repository, host)
        .await
        .map_err(|fault| Error::Input(fault.to_string()))?;
    repository.toolchain.identity.clone_from(&runner.identity);
    repository.tests =
        baseline::measure(repository, &runner, &candidates, options.allow_failing, on_stage)
            .await?;
    let mut targets = Vec::new();
    let mut left_out = Vec::new();
    let measured =
        strength::measure(repository, &runner, candidates, wanted, host.core_count, on_stage)
            .await?;
    for one in measured {
        let weakness = one.weakness();
        repository.survivors.extend(one.survivors);
        match weakness {
            Some(reason) => left_out.push(LeftOut { task_id: one.id, instruction: None, reason }),
            None => {
                let callers = candidates::callers(repository, &one.target);
                targets.push((one.id, TargetFunction { callers, ..one.target }));
            }
        }
    }
    if targets.is_empty() {
        let reasons: String = left_out
            .iter()
            .take(5)
            .map(|one| format!("\n  {}: {}", one.task_id, one.reason))
            .collect();
        return Err(Error::Input(format!(
            "the tests are too weak to tell a right refactoring from a wrong one in any function that was tried. Add tests, or name well-tested code with --only{reasons}"
        )));
    }
    Ok((targets, left_out))
}

fn suite(
    name: &str,
    mut repository: Repository,
    targets: Vec<(String, TargetFunction)>,
    left_out: Vec<LeftOut>,
) -> Suite {
    let TestSuite { command, reports, pinned, passing, .. } = &repository.tests;
    repository.digest = Digest::of_json(&(&repository.digest, command, reports, pinned, passing));
    let repository = Arc::new(repository);
    let task = |(id, target): (String, TargetFunction)| Task {
        id,
        prompt: format!("Refactor {} in {}, as a reviewer asks.", target.name, target.path),
        entry_point: target.name.clone(),
        reference: String::new(),
        checks: vec![Check {
            key: "project".into(),
            measure: Measure::Correctness,
            test: Test::Command { repository: repository.digest.clone() },
        }],
        extras: TaskExtras { target: Some(target), ..TaskExtras::default() },
        kind: TaskKind::Repository(repository.clone()),
    };
    Suite { left_out, ..Suite::new(name, targets.into_iter().map(task).collect()) }
}
