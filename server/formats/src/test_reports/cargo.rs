//! Parses what `cargo test` prints, with its standard output and error in one stream.

use std::collections::BTreeSet;

use super::{ReportedTest, Status};

pub fn read(text: &str) -> Option<Vec<ReportedTest>> {
    let mut targets: Vec<(String, Vec<&str>)> = Vec::new();
    for line in text.lines() {
        match target(line) {
            Some(name) => targets.push((name, Vec::new())),
            // A test program can be run without cargo.
            None if targets.is_empty() && planned_count(line).is_some() => {
                targets.push((String::new(), vec![line]))
            }
            None => {
                if let Some((_, lines)) = targets.last_mut() {
                    lines.push(line);
                }
            }
        }
    }
    let is_cargo_output = !targets.is_empty() || text.contains("error: could not compile");
    is_cargo_output.then(|| targets.iter().flat_map(|(name, lines)| records(name, lines)).collect())
}

/// Parses the target's name from a line such as "Running unittests src/lib.rs
/// (target/debug/deps/cart-c3ac8677)". The hash is left out, since it is not stable.
fn target(line: &str) -> Option<String> {
    if let Some(package) = line.strip_prefix("   Doc-tests ") {
        return Some(package.into());
    }
    let (source, program) =
        line.strip_prefix("     Running ")?.strip_suffix(')')?.rsplit_once(" (")?;
    let (stem, _) = program.rsplit('/').next()?.rsplit_once('-')?;
    Some(match source.strip_prefix("unittests ") {
        Some("src/lib.rs") => stem.into(),
        Some(source) => format!("{stem} {source}"),
        None => source.into(),
    })
}

fn planned_count(line: &str) -> Option<usize> {
    line.strip_prefix("running ")?.trim_end_matches('s').strip_suffix(" test")?.parse().ok()
}

fn records(target: &str, lines: &[&str]) -> Vec<ReportedTest> {
    // Doc tests can run in two batches.
    let starts: Vec<_> =
        (0..lines.len()).filter(|at| planned_count(lines[*at]).is_some()).collect();
    let ends = starts.iter().skip(1).copied().chain([lines.len()]);
    let mut tests = Vec::new();
    let mut is_complete = true;
    for (start, end) in starts.iter().zip(ends) {
        is_complete &= read_batch(&lines[*start..end], &mut tests);
    }
    // Tests end in any order, and doc tests of one item differ only in their line.
    tests.sort_by_key(|(name, ..)| split_line_number(name));
    let record = |(name, status, message): (&str, Status, String)| {
        let name = [target, &split_line_number(name).0].join("::");
        ReportedTest::test(name.trim_start_matches(':').into(), status, &message)
    };
    let mut records: Vec<_> = tests.into_iter().map(record).collect();
    let error_line = lines
        .iter()
        .position(|line| line.starts_with("error: ") && line.contains("failed, to rerun"));
    if !is_complete
        || (error_line.is_some() && records.iter().all(|one| one.case.status != Status::Failed))
    {
        let message = error_line
            .map_or("its output does not name every test".into(), |at| lines[at..].join(" "));
        records.push(ReportedTest::error_outside(target, &message));
    }
    records
}

/// Adds one batch's results to `tests`. Returns whether the batch ended, with every test that it
/// announced.
fn read_batch<'a>(lines: &[&'a str], tests: &mut Vec<(&'a str, Status, String)>) -> bool {
    let ends_results = |line: &&&str| {
        ["failures:", "successes:"].contains(*line) || line.starts_with("test result: ")
    };
    let results = lines
        .iter()
        .take_while(|line| !ends_results(line))
        .filter_map(|line| line.strip_prefix("test ")?.split_once(" ... "));
    let has_ended = lines.iter().any(|line| line.starts_with("test result: "));
    // A test's subprocess can write into its result line, so the final list of failures decides.
    let list =
        lines.iter().rposition(|line| *line == "failures:").map_or(&[][..], |at| &lines[at + 1..]);
    let failed: BTreeSet<_> = list.iter().map_while(|line| line.strip_prefix("    ")).collect();
    let before = tests.len();
    for (name, outcome) in results {
        let name = [" - should panic", " - compile fail", " - compile"]
            .iter()
            .find_map(|end| name.strip_suffix(end))
            .unwrap_or(name);
        let status = match outcome {
            _ if failed.contains(name) || outcome == "FAILED" => Status::Failed,
            _ if outcome.starts_with("ignored") => Status::Skipped,
            _ if outcome == "ok" || has_ended => Status::Passed,
            _ => Status::Failed,
        };
        tests.push((
            name,
            status,
            if status == Status::Failed { output_of(name, lines) } else { String::new() },
        ));
    }
    has_ended && planned_count(lines[0]) == Some(tests.len() - before)
}

/// Returns a failed test's captured output, from the panic's message on if there was a panic.
fn output_of(name: &str, lines: &[&str]) -> String {
    let heading = format!("---- {name} stdout ----");
    let after = lines.iter().skip_while(|line| **line != heading).skip(1);
    let ends = |line: &str| {
        ["---- ", "failures:", "note: run with", "stack backtrace:"]
            .iter()
            .any(|start| line.starts_with(start))
    };
    let own: Vec<_> = after.take_while(|line| !ends(line)).copied().collect();
    own[own.iter().position(|line| line.contains("panicked at")).map_or(0, |at| at + 1)..].join(" ")
}

/// Splits the line number off a doc test's name, since that number moves with every edit above the
/// test.
fn split_line_number(name: &str) -> (String, u32) {
    let split = name.strip_suffix(')').and_then(|rest| rest.rsplit_once("(line "));
    let split = split.and_then(|(item, line)| {
        Some((item.trim_end_matches([' ', '-']).into(), line.parse().ok()?))
    });
    split.unwrap_or_else(|| (name.into(), 0))
}
