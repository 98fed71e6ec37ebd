//! Finds the tests that pass every time on the unchanged project.

use std::collections::BTreeMap;
use turnproof_runtimes::run_all;

use turnproof_domain::{Error, Repository, Result, TestSuite};
use turnproof_formats::test_reports::{Cases, Naming, Status, readable, steady_baseline};
use turnproof_runtimes::command::{Changes, TestRun, TestRunner, is_doc_test};
use turnproof_syntax::Language;

use super::OnStage;
use super::candidates::Candidate;

/// The unchanged tests are run as often as fits in this time, within these bounds, to find flaky ones.
const SECONDS_FOR_REPEATS: f64 = 8.0;
const MIN_REPEATS: usize = 2;
const MAX_REPEATS: usize = 8;
const MAX_SECONDS: f64 = 600.0;
const NAMES_SHOWN: usize = 8;
const STAGE: &str = "Running the tests";
const NETWORK_SIGNS: [&str; 11] = [
    "Network is unreachable",
    "network is unreachable",
    "name resolution",
    "Name or service not known",
    "ENOTFOUND",
    "EAI_AGAIN",
    "ENETUNREACH",
    "dial tcp",
    "UnknownHostException",
    "failed to lookup address",
    "fetch failed",
];
const DEPENDENCY_SIGNS: [&str; 13] = [
    "No module named",
    "Cannot find module",
    "Cannot find package",
    "Failed to load url",
    "ENOTCACHED",
    "GOPROXY=off",
    "no required module provides",
    "missing go.sum entry",
    "no matching package",
    "failed to download",
    "offline mode",
    "could not be started",
    "command not found",
];

pub async fn measure(
    repository: &Repository,
    runner: &TestRunner,
    candidates: &[Candidate],
    allow_failing: bool,
    on_stage: OnStage<'_>,
) -> Result<TestSuite> {
    on_stage(STAGE, 0, 0);
    if let Some(cold) = runner.warm_up(repository).await? {
        return Err(no_result(repository, &cold));
    }
    let run = async |changes: Changes| {
        let exit = runner.run(repository, &repository.tests.command, &changes, MAX_SECONDS).await?;
        let run = TestRun::of(repository, exit);
        let is_unexplained = run.exit.code != Some(0) && run.report.first_failure().is_none();
        if run.report.has_no_tests() || is_unexplained {
            Err(no_result(repository, &run))
        } else {
            Ok(run)
        }
    };
    let edited = run(commented(repository, candidates)).await?;
    let seconds = edited.exit.seconds;
    let repeats = ((SECONDS_FOR_REPEATS / seconds) as usize).clamp(MIN_REPEATS, MAX_REPEATS);
    let jobs: Vec<_> = (0..repeats).map(|_| run(Changes::default())).collect();
    let repeated = run_all(jobs, repeats, &|done, total| on_stage(STAGE, done, total)).await;
    let runs = repeated.into_iter().chain([Ok(edited)]).collect::<Result<Vec<_>>>()?;
    let mut naming = Naming::by_position();
    naming.learn(runs.iter().map(|run| &run.report));
    let cases: Vec<Cases> = runs.iter().map(|run| naming.cases(&run.report)).collect();
    let mut passing = Vec::new();
    let mut set_aside = BTreeMap::new();
    let mut failing = Vec::new();
    for (name, status) in steady_baseline(&cases) {
        let reason = match status {
            Status::Skipped | Status::Retired => continue,
            _ if is_doc_test(&name) => {
                "it is an example in the documentation, which a model may be asked to rewrite"
            }
            Status::Flaky => "it is flaky: it did not give the same result every time",
            Status::Failed => {
                failing.push(format!("{name}: {}", cases[0][&name].message));
                "it fails on the unchanged code"
            }
            Status::Passed => {
                passing.push(name);
                continue;
            }
        };
        set_aside.insert(name, reason.to_owned());
    }
    if !failing.is_empty() && (!allow_failing || passing.is_empty()) {
        return Err(failing_tests(repository, &failing, &runs[0]));
    } else if passing.is_empty() {
        return Err(Error::Input("no test passes every time, but for examples in documentation, so nothing could tell whether a refactoring broke the code; add tests".into()));
    }

    let naming = serde_json::json!(naming);
    Ok(TestSuite { passing, set_aside, naming, seconds, ..repository.tests.clone() })
}

/// Adds a comment to each file that could be a task's. That times the tests with a rebuild, and
/// shows any test that depends on the very text of the code.
fn commented(repository: &Repository, candidates: &[Candidate]) -> Changes {
    let comment = |candidate: &Candidate| {
        let path = &candidate.target.path;
        let text = repository.snapshot.text(path)?;
        let ending = if text.contains("\r\n") { "\r\n" } else { "\n" };
        let mark = Language::of_path(path)?.line_comment();
        Some((
            path.clone(),
            Some(format!("{}{ending}{ending}{mark} Reviewed.{ending}", text.trim_end())),
        ))
    };
    Changes(candidates.iter().filter_map(comment).collect())
}

/// Names the likely cause of a failure, and the way out, where some text shows one.
fn likely_cause(repository: &Repository, text: &str) -> Option<String> {
    let line_with =
        |signs: &[&str]| text.lines().find(|line| signs.iter().any(|sign| line.contains(sign)));
    let is_named = |path: &&String| {
        let name = path.rsplit('/').next().unwrap_or(path);
        text.contains(name)
            || (Language::of_path(path).is_some()
                && text.contains(name.split('.').next().unwrap_or(name)))
    };
    if let Some(path) = repository.withheld.keys().find(is_named) {
        Some(format!(
            "{path} was left out of the snapshot, since {}; if the tests need it, name it with --link",
            repository.withheld[path]
        ))
    } else if let Some(line) = line_with(&DEPENDENCY_SIGNS) {
        Some(format!(
            "a dependency is missing ({}). The tests run without a network, so install the project's dependencies and run its tests once yourself. Name any untracked file that they need with --link",
            turnproof_domain::text::clipped(line.trim(), 200)
        ))
    } else {
        line_with(&NETWORK_SIGNS).map(|_| "a test needs the network, which the sandbox does not have; leave that test out in the command after --".into())
    }
}

fn failing_tests(repository: &Repository, failing: &[String], run: &TestRun) -> Error {
    // A report says little of an error outside any test.
    let output = if failing.iter().any(|line| line.contains("(outside any test)")) {
        run.ending()
    } else {
        String::new()
    };
    let cause = likely_cause(repository, &(failing.join("\n") + &output));
    let cause = cause.unwrap_or_else(|| "a suite needs passing tests; mend them, or name any untracked file that they need with --link".into());
    let listed: String =
        failing.iter().take(NAMES_SHOWN).map(|line| format!("\n  {line}")).collect();
    let fail = if failing.len() == 1 {
        "1 test fails".into()
    } else {
        format!("{} tests fail", failing.len())
    };
    Error::Input(format!(
        "{fail} on the unchanged code: {cause}. To go on without the failing ones, add --allow-failing{listed}{output}"
    ))
}

fn no_result(repository: &Repository, run: &TestRun) -> Error {
    let said = format!(
        "{}\n{}",
        run.report.first_failure().unwrap_or_default(),
        readable(&run.exit.output)
    );
    let why = match (run.stopped(), likely_cause(repository, &said), &run.unreadable) {
        (Some((_, stopped)), ..) => format!("it passed a limit. {stopped}. Give a command that runs fewer tests after --"),
        (_, Some(cause), _) => cause,
        _ if !run.report.has_no_tests() => "it failed, though every test passed; give a command that only runs the tests after --".into(),
        (.., Some(what)) if run.exit.code == Some(0) => format!("what it wrote is {what}. Put {{junit}} where it takes a report's path, or name its report with --report"),
        _ => "it found no tests, or could not build them. Add tests, or give another command after --".into(),
    };
    let command = repository.tests.plain_command.join(" ");
    Error::Input(format!("`{command}` gave no usable result: {why}{}", run.ending()))
}
