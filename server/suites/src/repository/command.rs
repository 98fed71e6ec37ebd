//! Settles a project's test command, and which of its files are tests.

use std::path::{Path, PathBuf};

use turnproof_domain::{Error, FileKind, Result, Snapshot, TestSuite};
use turnproof_gate::Recogniser;

use super::{RepositoryOptions, existing, inside};

pub fn recognise(
    folder: &Path,
    snapshot: &Snapshot,
    options: &RepositoryOptions,
) -> Result<TestSuite> {
    let plain_files = snapshot.0.iter().filter(|(_, file)| file.kind != FileKind::Link);
    let recogniser = Recogniser::new(folder, plain_files.map(|(path, _)| &**path));
    let text = |path: &PathBuf| path.to_string_lossy().into_owned();
    let mut pinned: Vec<String> = recogniser.tests().iter().map(text).collect();
    for path in &options.tests {
        pinned.push(existing(folder, path, "pin")?);
    }
    let mut plain_command = options.command.clone();
    if plain_command.is_empty() {
        plain_command = recogniser.command().ok_or_else(|| unrecognised(&pinned))?;
        // Examples in doc comments decide nothing, and are slow.
        plain_command.extend((plain_command[0] == "cargo").then(|| "--tests".into()));
    }
    let is_maven =
        |word: &String| ["mvn", "mvnw"].iter().any(|name| Path::new(word).ends_with(name));
    if let Some(at) = plain_command.iter().position(is_maven) {
        plain_command.insert(at + 1, "--offline".into());
    }
    // A script that the command names is as much a part of the tests as they are.
    let named = plain_command.iter().filter_map(|word| inside(folder, word.as_ref()).ok());
    pinned.extend(named.filter(|path| snapshot.0.contains_key(path)));
    pinned.sort();
    pinned.dedup_by(|inner, outer| Path::new(inner).starts_with(outer));

    let reports = options.reports.iter().map(|path| inside(folder, path).map(PathBuf::from));
    let (command, reports) = recogniser
        .reporting(&expanded(&plain_command, snapshot), &reports.collect::<Result<Vec<_>>>()?);
    Ok(TestSuite {
        plain_command,
        command,
        reports: reports.iter().map(text).collect(),
        pinned,
        ..TestSuite::default()
    })
}

fn unrecognised(tests: &[String]) -> Error {
    let found = if tests.is_empty() {
        "no tests were found, and only tests can tell whether a refactoring broke the code. Add some"
    } else {
        "there are tests, but no sign of pytest, Jest, Vitest, Node's runner, cargo, Go or Maven. Use one of those"
    };
    Error::Input(format!(
        "{found}, or give the test command after --, as in: -- npx tape 'test/*.js'"
    ))
}

/// Node 20 leaves the patterns of a test script to the shell.
fn expanded(command: &[String], snapshot: &Snapshot) -> Vec<String> {
    let options = glob::MatchOptions { require_literal_separator: true, ..Default::default() };
    let expand = |word: &String| {
        let is_pattern = word.contains('*') && command.iter().any(|one| one == "--test");
        let pattern = glob::Pattern::new(word.trim_start_matches("./")).ok().filter(|_| is_pattern);
        let matches =
            |path: &&String| pattern.as_ref().is_some_and(|one| one.matches_with(path, options));
        let found: Vec<_> = snapshot.0.keys().filter(matches).cloned().collect();
        if found.is_empty() { vec![word.clone()] } else { found }
    };
    command.iter().flat_map(expand).collect()
}

/// Returns the command that stops at the first failure, which is all that a mutation needs.
pub fn failing_fast(tests: &TestSuite) -> Vec<String> {
    // A failure that decides nothing must not keep the other tests from running.
    if !tests.set_aside.is_empty() {
        return tests.command.clone();
    }
    let faster = |word: &String| match &**word {
        "--maxfail=0" => Some("--maxfail=1".into()),
        "--bail=0" => Some("--bail=1".into()),
        "--no-fail-fast" => None,
        _ => Some(word.clone()),
    };
    tests.command.iter().filter_map(faster).collect()
}
