//! Detects which common test runner a project uses, and makes it report on every test.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::runner::{REPORT_PLACEHOLDER, Runner};
use crate::tree::Tree;

const SUREFIRE_REPORTS: &str = "**/target/surefire-reports";

/// Returns the name and the plain command of each runner that the project seems to use, the
/// likeliest first.
pub fn detect_runners(root: &Path, tree: &Tree) -> Vec<(&'static str, Vec<String>)> {
    let has = |name: &str| root.join(name).exists();
    let words = |line: &str| line.split(' ').map(Into::into).collect();
    let is_python_test = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        name.ends_with("_test.py") || (name.starts_with("test") && name.ends_with(".py"))
    };
    let python = [".venv/bin/python", "venv/bin/python"].into_iter().find(|path| has(path));
    let pytest = python.map_or_else(|| "pytest".into(), |python| format!("{python} -m pytest"));
    let maven = if has("mvnw") { "./mvnw" } else { "mvn" };
    let others = [
        has("Cargo.toml").then(|| ("cargo", words("cargo test --workspace"))),
        has("go.mod").then(|| ("Go", words("go test ./..."))),
        has("pom.xml").then(|| ("Maven", words(&format!("{maven} -B test")))),
        tree.keys().any(is_python_test).then(|| ("pytest", words(&pytest))),
    ];
    [detect_javascript_runner(root)].into_iter().chain(others).flatten().collect()
}

/// Detects the JavaScript runner from `package.json`. The command calls the runner directly, since
/// a test script often lints first and stops there.
fn detect_javascript_runner(root: &Path) -> Option<(&'static str, Vec<String>)> {
    let package: Value =
        serde_json::from_slice(&std::fs::read(root.join("package.json")).ok()?).ok()?;
    let script =
        shlex::split(package["scripts"]["test"].as_str().unwrap_or_default()).unwrap_or_default();
    let runners = [("Vitest", "vitest"), ("Jest", "jest")];
    for step in script.split(|word| ["&&", "||", ";"].contains(&word.as_str())) {
        // Variables that the script sets, such as NODE_OPTIONS, are kept.
        let with_variables = |at: usize, program: String| {
            let variables: Vec<_> = step[..at]
                .iter()
                .filter(|word| word.contains('=') && !word.starts_with('-'))
                .cloned()
                .collect();
            let env = (!variables.is_empty()).then(|| "env".into());
            let rest = step[at + 1..]
                .iter()
                .filter(|word| !word.starts_with("--watch") && *word != "watch");
            env.into_iter().chain(variables).chain([program]).chain(rest.cloned()).collect()
        };
        let position = |program: &str| step.iter().position(|word| word == program);
        if let Some(((name, program), at)) =
            runners.iter().find_map(|runner| Some((runner, position(runner.1)?)))
        {
            return Some((name, with_variables(at, format!("node_modules/.bin/{program}"))));
        } else if let Some(at) = position("node").filter(|_| position("--test").is_some()) {
            return Some(("Node's runner", with_variables(at, "node".into())));
        }
    }
    let depends_on = |program: &str| {
        ["devDependencies", "dependencies"].iter().any(|list| package[list].get(program).is_some())
    };
    let (name, program) = runners.into_iter().find(|(_, program)| depends_on(program))?;
    Some((name, vec![format!("node_modules/.bin/{program}")]))
}

fn position(command: &[String], program: &str) -> Option<usize> {
    command.iter().position(|word| Path::new(word).ends_with(program))
}

/// Adds the options that make a known runner write a report and go on after a failure. Any other
/// command is left as it is.
pub fn add_report_options(runner: &mut Runner) {
    let command = &mut runner.command;
    let find = |program| position(command, program);
    let subcommand = |program| {
        find(program)
            .filter(|at| command.get(at + 1).is_some_and(|word| word == "test"))
            .map(|at| at + 2)
    };
    let end = command.len();
    let (at, options) = if find("pytest").is_some() {
        (end, "--maxfail=0 --continue-on-collection-errors --junitxml={junit}")
    } else if find("vitest").is_some() {
        (end, "--run --bail=0 --reporter=default --reporter=junit --outputFile.junit={junit}")
    } else if find("jest").is_some() {
        (end, "--ci --bail=0 --json --outputFile={junit}")
    } else if let Some(at) =
        find("node").and(find("--test")).filter(|_| !command.concat().contains("--test-reporter"))
    {
        (at + 1, "--test-reporter=tap --test-reporter-destination={junit}")
    } else if let Some(at) = subcommand("cargo") {
        (at, "--no-fail-fast")
    } else if let Some(at) = subcommand("go") {
        (at, "-json -count=1")
    } else if find("mvn").or(find("mvnw")).is_some() {
        runner.report = Some(SUREFIRE_REPORTS.into());
        (end, "--fail-at-end -Dmaven.test.failure.ignore=true")
    } else {
        return;
    };
    let missing: Vec<String> = options
        .split(' ')
        .filter(|option| command.iter().all(|word| word != option))
        .map(Into::into)
        .collect();
    command.splice(at..at, missing);
}

/// Adds a reporter, since the JUnit reports of Node and Vitest leave out some errors outside any
/// test. Node then writes those errors to `second_report`, and Vitest prints them.
pub fn with_second_reporter(command: &[String], second_report: &Path) -> Vec<String> {
    let has = |option: &str| command.join(" ").replace('=', " ").contains(option);
    let mut command = command.to_vec();
    if let Some(at) = position(&command, "--test")
        .filter(|_| has("--test-reporter junit") && has("--test-reporter-destination"))
    {
        let destination = format!("--test-reporter-destination={}", second_report.display());
        command.splice(at + 1..at + 1, ["--test-reporter=tap".into(), destination]);
    } else if position(&command, "vitest").is_some()
        && has("--reporter junit")
        && !has("--reporter default")
    {
        command.push("--reporter=default".into());
    }
    command
}

pub fn names_a_report(runner: &Runner) -> bool {
    runner.report.is_some() || runner.command.iter().any(|word| word.contains(REPORT_PLACEHOLDER))
}
