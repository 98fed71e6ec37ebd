//! The grader against the public suites and published verdicts. `docs/method.md` has the figures.
//!
//! These need data that is not in the repository, so they are ignored unless they are asked for.
//! `make test` asks for them when `TURNPROOF_DATASETS` and `TURNPROOF_RECORDED` are set.

mod codeif;
mod evocode;
mod recorded;
mod references;
mod secodeplt;

use std::io::Write;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::*;

/// Past the test harness's capture, so that it is seen in a passing run.
fn say(text: &str) {
    writeln!(std::io::stderr(), "\n{text}").unwrap();
}

/// Returns the folder that a setting names. No test downloads the data in its place.
fn folder(setting: &str, needed_file: &str) -> PathBuf {
    let folder =
        PathBuf::from(std::env::var_os(setting).unwrap_or_else(|| panic!("{setting} is not set")));
    assert!(folder.join(needed_file).exists(), "{setting} has no {needed_file}");
    folder.canonicalize().unwrap()
}

pub fn with_datasets() -> Turnproof {
    folder("TURNPROOF_DATASETS", "MbppPlus.jsonl.gz");
    let datasets = folder("TURNPROOF_DATASETS", "HumanEvalPlus.jsonl.gz");
    Turnproof {
        env: vec![("TURNPROOF_DATASETS", datasets.display().to_string())],
        ..Turnproof::new()
    }
}

#[tokio::test]
#[ignore = "needs the conformance data; see docs/method.md"]
async fn all_29_awkward_replies_get_the_right_verdict() {
    let app = with_datasets();
    let cases: Vec<Value> = include_str!("../../data/replies.jsonl")
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    let row = |case: &Value| json!({"task_id": case["task_id"], "variant": case["case"], "turn": 0, "reply": case["reply"]});
    let rows: Vec<_> = cases.iter().map(row).collect();
    let graded = app.rows(&app.import(&rows, "--model m --regrade").await.id()).await;
    assert_eq!(graded.len(), 29);
    for row in graded {
        let case = cases.iter().find(|case| case["case"] == row["variant"]).unwrap();
        assert_eq!(row["passed"], case["should_pass"], "{}", case["case"]);
    }
}
