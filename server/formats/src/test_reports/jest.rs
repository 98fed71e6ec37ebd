//! Parses Jest's JSON report, which Vitest writes too.

use serde::Deserialize;

use super::{ReportedTest, Status};

const SUITE_FAILED: &str = "Test suite failed to run";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Run {
    test_results: Vec<File>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct File {
    name: String,
    status: String,
    message: Option<String>,
    assertion_results: Vec<Test>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Test {
    ancestor_titles: Vec<String>,
    title: String,
    status: String,
    failure_messages: Option<Vec<String>>,
}

pub fn read(text: &str) -> Option<Vec<ReportedTest>> {
    let run: Run = serde_json::from_str(text).ok()?;
    Some(run.test_results.into_iter().flat_map(records).collect())
}

fn records(file: File) -> Vec<ReportedTest> {
    let record = |test: Test| {
        let status = match &*test.status {
            "passed" => Status::Passed,
            "pending" | "skipped" | "todo" | "disabled" => Status::Skipped,
            _ => Status::Failed,
        };
        let name =
            [vec![file.name.clone()], test.ancestor_titles, vec![test.title]].concat().join("::");
        let message = test.failure_messages.unwrap_or_default().concat();
        ReportedTest::test(name, status, message.split("\n    at ").next().unwrap_or_default())
    };
    let mut records: Vec<_> = file.assertion_results.into_iter().map(record).collect();
    let message = file.message.unwrap_or_default();
    let is_unexplained =
        file.status == "failed" && records.iter().all(|one| one.case.status != Status::Failed);
    // Jest's message also lists the failed tests, each after a bullet. Vitest's is the file's own
    // error.
    let is_vitest_error = file.status == "failed" && !message.is_empty() && !message.contains('●');
    match message.split_once(SUITE_FAILED) {
        Some((_, why)) => records.push(ReportedTest::error_outside(&file.name, why)),
        None if is_unexplained || is_vitest_error => {
            records.push(ReportedTest::error_outside(&file.name, &message))
        }
        None => {}
    }
    records
}
