//! The history of a repository's checks, and its export as a turn file: a conversation for each
//! pin, with a turn for each state of the code that was checked.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::OpenOptions;
use std::io::Write;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use turnproof_domain::{Digest, Verdict};
use turnproof_formats::test_reports::Status;

use crate::mirror::{Edit, Update};
use crate::pin::Pin;
use crate::{Findings, Repository, Result, io_error, read_text};

const FILE: &str = "history.jsonl";
const MAX_EDITS: usize = 20;
/// The most turns that an import accepts in one conversation.
const MAX_TURNS: usize = 1000;
const MAX_TESTS_NAMED: usize = 50;

#[derive(Serialize, Deserialize)]
struct HistoryEntry {
    at: Timestamp,
    is_pin: bool,
    code: Digest,
    note: Option<String>,
    edits: Vec<Edit>,
    /// The check's findings, or `None` if the tests gave no verdict.
    findings: Option<Findings>,
    error: Option<String>,
}

impl Repository {
    pub(crate) fn record_pin(&self, pin: &Pin, code: Digest) -> Result<()> {
        let failing = pin.first.baseline.iter().filter(|(_, status)| **status == Status::Failed);
        let mut findings = Findings::default();
        findings.comparison.still_failing = failing.map(|(name, _)| name.clone()).collect();
        self.append(&HistoryEntry {
            at: pin.at,
            is_pin: true,
            code,
            note: None,
            edits: Vec::new(),
            findings: Some(findings),
            error: None,
        })
    }

    pub(crate) fn record_check(
        &self,
        Update { source, mut edits, .. }: Update,
        note: Option<&str>,
        outcome: &Result<Findings>,
    ) -> Result<()> {
        edits.truncate(MAX_EDITS);
        let findings = outcome.as_ref().ok().cloned();
        let error = outcome.as_ref().err().map(ToString::to_string);
        self.append(&HistoryEntry {
            at: Timestamp::now(),
            is_pin: false,
            code: source,
            note: note.map(Into::into),
            edits,
            findings,
            error,
        })
    }

    /// The line break comes first, so that a line which a crash cut short spoils no other.
    fn append(&self, record: &HistoryEntry) -> Result<()> {
        let path = self.state_path(FILE);
        let line = format!("\n{}", json!(record));
        OpenOptions::new()
            .create(true)
            .append(true)
            .open(&path)
            .and_then(|mut file| file.write_all(line.as_bytes()))
            .map_err(io_error(&path))
    }

    pub fn turns(&self, model: &str) -> Result<Vec<Value>> {
        let mut records: Vec<HistoryEntry> = Vec::new();
        for record in read_text(&self.state_path(FILE))?
            .lines()
            .filter_map(|line| serde_json::from_str::<HistoryEntry>(line).ok())
        {
            // Checking the same code again is no turn, and counting it would lengthen a streak.
            match records.last_mut().filter(|last| {
                !record.is_pin
                    && last.code == record.code
                    && last
                        .findings
                        .as_ref()
                        .zip(record.findings.as_ref())
                        .is_none_or(|(a, b)| a.passed() == b.passed())
            }) {
                Some(last) if last.findings.is_none() => {
                    (last.findings, last.error) = (record.findings, record.error)
                }
                Some(_) => {}
                None => records.push(record),
            }
        }
        let suite = self.root.file_name().unwrap_or_default().to_string_lossy();
        let pins = (1..).zip(records.chunk_by(|_, next| !next.is_pin));
        Ok(pins
            .flat_map(|(number, records)| {
                conversation(number, &records[..records.len().min(MAX_TURNS)], model, &suite)
            })
            .collect())
    }
}

fn conversation<'a>(
    number: u32,
    records: &'a [HistoryEntry],
    model: &str,
    repository: &str,
) -> Vec<Value> {
    let task_id = format!("Pin {number}, {}", records[0].at.strftime("%Y-%m-%d"));
    let changed_tests = records
        .iter()
        .flat_map(|record| &record.findings)
        .flat_map(|found| found.regressions().chain(&found.newly_passing));
    let named: Vec<&String> =
        changed_tests.collect::<BTreeSet<_>>().into_iter().take(MAX_TESTS_NAMED).collect();
    // Start with the original text of every file that will change.
    let mut files: BTreeMap<&str, &str> = records
        .iter()
        .flat_map(|record| &record.edits)
        .rev()
        .map(|edit| (&*edit.path, &*edit.before))
        .collect();
    let row = |(turn, record): (usize, &'a HistoryEntry)| {
        files.extend(record.edits.iter().map(|edit| (&*edit.path, &*edit.after)));
        let code: String =
            files.iter().map(|(path, text)| format!("# ==> {path}\n{text}\n")).collect();
        let paths: Vec<_> = record.edits.iter().map(|edit| &*edit.path).collect();
        let instruction = record.note.clone().unwrap_or_else(|| match (turn, paths.is_empty()) {
            (0, _) => "The code when its tests were pinned".into(),
            (_, true) => "A change outside the source files".into(),
            _ => format!("A change to {}", paths.join(", ")),
        });
        let found = record.findings.as_ref();
        let verdict = |name: &String| {
            Verdict::from(found.filter(|found| !found.flaky.contains(name)).map(|found| {
                !found.regressions().chain(&found.still_failing).any(|other| other == name)
            }))
        };
        json!({
            "model": model,
            "suite": format!("repository {repository}"),
            "task_id": task_id,
            "turn": turn,
            "planned_turns": records.len(),
            "instruction": instruction,
            "code": Some(code).filter(|code| !code.is_empty()),
            "passed": found.map(|found| found.passed()),
            "cause": found.is_none().then_some("not_reported"),
            "checks": named.iter().map(|name| (*name, verdict(name))).collect::<BTreeMap<_, _>>(),
            "error": record.error.clone().or(found.filter(|found| !found.passed()).map(ToString::to_string)),
        })
    };
    records.iter().enumerate().map(row).collect()
}
