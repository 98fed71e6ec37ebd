//! Parses the events of `go test -json`.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{ReportedTest, Status};

const MAX_OUTPUT_BYTES: usize = 4096;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Event {
    action: String,
    package: Option<String>,
    import_path: Option<String>,
    failed_build: Option<String>,
    test: Option<String>,
    output: Option<String>,
}

/// The state so far of a test, or of a package as a whole.
#[derive(Default)]
struct Progress {
    /// The result, or `None` until the test or package ends.
    status: Option<Status>,
    output: String,
}

pub fn read(text: &str) -> Option<Vec<ReportedTest>> {
    let mut all: BTreeMap<(String, Option<String>), Progress> = BTreeMap::new();
    let mut builds: BTreeMap<String, String> = BTreeMap::new();
    for event in text.lines().filter_map(|line| serde_json::from_str::<Event>(line).ok()) {
        let output = event.output.unwrap_or_default();
        let Some(package) = event.package else {
            *builds.entry(event.import_path.unwrap_or_default()).or_default() += &output;
            continue;
        };
        let progress = all.entry((package, event.test)).or_default();
        let is_frame = ["=== ", "--- ", "FAIL", "PASS"]
            .iter()
            .any(|start| output.trim_start().starts_with(start));
        if !is_frame && progress.output.len() < MAX_OUTPUT_BYTES {
            progress.output += &output;
        }
        progress.output +=
            event.failed_build.and_then(|build| builds.get(&build)).map_or("", String::as_str);
        // With `-count`, a test has failed if any of its repeats did.
        progress.status = match (&*event.action, progress.status) {
            ("fail", _) | (_, Some(Status::Failed)) => Some(Status::Failed),
            ("pass" | "bench", _) => Some(Status::Passed),
            ("skip", _) => Some(Status::Skipped),
            (_, so_far) => so_far,
        };
    }
    let has_failed =
        |progress: &Progress| progress.status.is_none_or(|status| status == Status::Failed);
    let record = |((package, test), progress): (&(String, Option<String>), &Progress)| match test {
        Some(test) if progress.status.is_none() && test.starts_with("Benchmark") => None,
        Some(test) => Some(match progress.status {
            Some(status) => {
                ReportedTest::test(format!("{package}::{test}"), status, &progress.output)
            }
            None => ReportedTest::test(
                format!("{package}::{test}"),
                Status::Failed,
                "it did not finish",
            ),
        }),
        None => {
            let mut tests = all
                .range((package.clone(), Some(String::new()))..)
                .take_while(|((own, _), _)| own == package);
            let is_explained =
                tests.any(|(_, test)| has_failed(test)) && !progress.output.contains("panic: ");
            (has_failed(progress) && !is_explained)
                .then(|| ReportedTest::error_outside(package, &progress.output))
        }
    };
    (!all.is_empty()).then(|| all.iter().filter_map(record).collect())
}
