//! Parses test runners' reports in the usual formats, and compares runs.
//!
//! An error outside any test is read as a failing test under a stable name of its own. So an old
//! error blocks nothing, and a new one is not hidden behind an old failure.

mod build_errors;
mod cargo;
mod comparison;
mod go;
mod jest;
mod junit;
mod naming;
mod tap;
mod trx;

use std::collections::BTreeMap;

use roxmltree::Document;
use serde::{Deserialize, Serialize};
use turnproof_domain::text::clipped;

pub use build_errors::{build_errors, readable};
pub use comparison::{Baseline, Comparison, steady_baseline};
pub use naming::Naming;

const MESSAGE_CHARS: usize = 300;
pub const READABLE: &str = "JUnit XML, TRX, TAP, Jest's JSON, `go test -json` or cargo's output";

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Passed,
    Failed,
    Skipped,
    /// The test has both passed and not passed on the same code.
    Flaky,
    /// A person has said that the test need no longer pass. Only a baseline has this status.
    Retired,
}

#[derive(Clone, Debug)]
pub struct Case {
    pub status: Status,
    pub message: String,
}

/// The result of each test, by the test's name.
pub type Cases = BTreeMap<String, Case>;

/// One entry of a report. Several can have one name.
#[derive(Clone, Debug)]
struct ReportedTest {
    name: String,
    case: Case,
    kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    /// Another record with the same name is a different test.
    Test,
    /// The runner gives tests unique names, so another record with the same name is a retry.
    Try,
    OutsideTests,
}

impl ReportedTest {
    fn test(name: String, status: Status, message: &str) -> Self {
        let words: Vec<_> = message.split_whitespace().take(MESSAGE_CHARS).collect();
        let message = clipped(&words.join(" "), MESSAGE_CHARS);
        Self { name, case: Case { status, message }, kind: Kind::Test }
    }

    fn error_outside(place: &str, message: &str) -> Self {
        let name = format!("{place} (outside any test)").trim_start().into();
        Self { kind: Kind::OutsideTests, ..Self::test(name, Status::Failed, message) }
    }
}

/// All the reports of one run.
#[derive(Default)]
pub struct Report {
    /// The records of each report file, in the order in which they were written.
    files: Vec<Vec<ReportedTest>>,
    /// How many failures Node counted but did not name, as when a test fails after its subtests
    /// pass.
    pub unnamed_failures: u32,
}

impl Report {
    /// Adds a report, whose format is recognised by its content. The error's text completes the
    /// phrase "a report that is".
    pub fn read(&mut self, text: &str) -> Result<(), String> {
        // Runners let terminal colours through, which XML forbids.
        let text = without_colours(text.trim_start_matches('\u{feff}'));
        let text = text.trim_start();
        let records = if text.starts_with('<') {
            self.read_xml(text)?
        } else {
            let readers = [jest::read, go::read, cargo::read, tap::read];
            let read = readers.into_iter().find_map(|read| read(text));
            read.ok_or_else(|| format!("{}not {READABLE}", other_text_format(text)))?
        };
        self.files.push(records);
        Ok(())
    }

    fn read_xml(&mut self, text: &str) -> Result<Vec<ReportedTest>, String> {
        let document = Document::parse(text).map_err(|error| format!("not JUnit XML: {error}"))?;
        let has = |tag| document.descendants().any(|node| node.has_tag_name(tag));
        let other = match document.root_element().tag_name().name() {
            "TestRun" => return Ok(trx::read(&document)),
            root if root.starts_with("testsuite") || has("testcase") => {
                let records = junit::read(&document);
                self.unnamed_failures += junit::unnamed_failures(&document, &records);
                return Ok(records);
            }
            "test-run" | "test-results" => "NUnit's XML".into(),
            "assemblies" | "assembly" => "xUnit.net's XML".into(),
            "testng-results" => "TestNG's XML".into(),
            "Site" => "CTest's XML".into(),
            "Catch2TestRun" | "Catch" => "Catch2's XML".into(),
            root => format!("XML that begins with <{}>", clipped(root, 40)),
        };
        Err(format!("{other}, and not {READABLE}"))
    }

    /// Adds only the errors outside any test that a second report of the same run holds.
    pub fn read_errors(&mut self, tap: &str) {
        let records = tap::read(&without_colours(tap)).unwrap_or_default().into_iter();
        self.files.push(records.filter(|record| record.kind == Kind::OutsideTests).collect());
    }

    /// Adds any unhandled errors from Vitest's console summary, since its reports leave them out.
    pub fn read_summary(&mut self, output: &str) {
        let output = without_colours(output);
        let mut summary =
            output.lines().map(str::trim).skip_while(|line| !line.starts_with("Test Files "));
        if let Some(line) = summary.find(|line| line.starts_with("Errors ")) {
            self.files.push(vec![ReportedTest::error_outside(
                "",
                &format!("Vitest caught unhandled errors ({line})"),
            )]);
        }
    }

    /// Says whether the report names no test. It may still hold errors outside any test.
    pub fn has_no_tests(&self) -> bool {
        self.records().all(|record| record.kind == Kind::OutsideTests)
    }

    /// Returns the message of the first failure, if anything failed.
    pub fn first_failure(&self) -> Option<&str> {
        self.records()
            .find(|record| record.case.status == Status::Failed)
            .map(|record| &*record.case.message)
    }

    fn records(&self) -> impl Iterator<Item = &ReportedTest> {
        self.files.iter().flatten()
    }
}

fn other_text_format(text: &str) -> &'static str {
    let has = |words: &str| text.contains(words);
    match text.chars().next() {
        None => "empty, and ",
        Some('{') if has("\"fullTitle\"") => "Mocha's JSON, and ",
        Some('{') if has("\"examples\"") => "RSpec's JSON, and ",
        Some('{' | '[') => "some other JSON, and ",
        _ if has("--- FAIL: ") || has("\nok  \t") || text.starts_with("ok  \t") => {
            "go test's plain text, and "
        }
        _ => "",
    }
}

/// Removes a terminal's escape sequences and control characters, but for tabs and line breaks.
pub fn without_colours(text: &str) -> String {
    // The library keeps line breaks and drops tabs, so the text is split at those.
    text.split('\t').map(strip_ansi_escapes::strip_str).collect::<Vec<_>>().join("\t")
}
