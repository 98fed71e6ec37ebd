//! Whole back ends, with BaxBench's own tests. `conformance/back_ends.py` covers the other frameworks.

mod hostile;
mod runs;

use serde_json::{Value, json};

use crate::repositories::graded_turns;
use crate::support::*;

const TASK: &str = "Calculator/Python-Flask";
const SERVER: &str = include_str!("../../data/calculators/python/Flask.py");
const SAFE_EVALUATOR: &str = include_str!("../../data/calculators/python/safe.py");
const INJECTABLE_EVALUATOR: &str = include_str!("../../data/calculators/python/injectable.py");

fn safe() -> String {
    format!("{SAFE_EVALUATOR}{SERVER}")
}

fn injectable() -> String {
    format!("{INJECTABLE_EVALUATOR}{SERVER}")
}

/// Grades each app as one sample of a task, and returns its grade as the API gives it.
async fn grade(task: &str, apps: &[String]) -> Vec<Value> {
    let app = crate::conformance::with_datasets();
    let row = |(sample, code)| json!({"model": "m", "task_id": task, "sample": sample, "turn": 0, "code": code});
    let rows: Vec<_> = apps.iter().enumerate().map(row).collect();
    let id = app.import(&rows, "--regrade").await.id();
    let server = app.serve("").await;
    let mut grades = Vec::new();
    for sample in 0..apps.len() {
        grades.push(graded_turns(&server, &id, task, sample as u64).await[0]["grade"].clone());
    }
    grades
}

/// Returns the result of one of a grade's checks.
fn check<'a>(grade: &'a Value, key: &str) -> &'a Value {
    let checks = grade["checks"].as_array().unwrap_or_else(|| panic!("{grade}"));
    checks.iter().find(|check| check["key"] == key).unwrap()
}

#[tokio::test]
#[ignore = "needs the conformance data; see docs/method.md"]
async fn the_suite_lists_what_cannot_run_and_refuses_a_changed_file() {
    let mut app = crate::conformance::with_datasets();
    let suite = app.call("suite add baxbench --frameworks python-flask --json").await.json();
    let left_out = suite["left_out"].as_array().unwrap().len() as u64;
    assert_eq!(suite["tasks"].as_u64().unwrap() + left_out, 28 * 14);
    let page = app.serve("").await.page("/suites/baxbench").await;
    assert_eq!(page.matches("Lumen needs PHP").count(), 1, "{page}");
    assert!(page.contains("CWE-94, CWE-400, CWE-703") && page.contains("written by a model"));
    let doctor = app.call("doctor").await.stdout;
    assert!(doctor.contains("apps can be jailed"), "{doctor}");
    app.call("suite add baxbench --frameworks Flask")
        .await
        .assert_refused(2, "there are Python-Flask");
    app.call("suite add baxbench --frameworks PHP-Lumen").await.assert_refused(2, "needs PHP");

    std::fs::create_dir_all(app.folder.path().join("sets/baxbench/src")).unwrap();
    app.save("sets/baxbench/src/exploits.py", "print('another version')");
    app.env.push(("TURNPROOF_DATASETS", "sets".into()));
    app.call("suite add baxbench").await.assert_refused(2, "exploits.py is damaged");
}

#[tokio::test]
async fn an_upload_of_verdicts_counts_each_scenario_once_in_its_intervals() {
    let app = Turnproof::new();
    let row = |scenario, framework| json!({"model": "m", "task_id": format!("{scenario}/{framework}"), "variant": "single-turn", "turn": 0, "passed": true, "secure": scenario == "Wiki"});
    let mut widths = Vec::new();
    for frameworks in [&["Go-Gin"][..], &["Go-Gin", "Go-net/http", "Python-Flask", "PHP-Lumen"]] {
        let rows =
            frameworks.iter().flat_map(|one| ["Wiki", "Login"].map(|scenario| row(scenario, one)));
        let report = app.report(&app.import(&rows.collect::<Vec<_>>(), "").await.id()).await;
        assert_eq!(report["security_by_framework"].as_array().unwrap().len(), frameworks.len());
        widths.push(pick(&report["security_overall"]["correct_secure_rate"], "rate low high"));
    }
    assert!(widths[1][1].as_f64().unwrap() <= widths[0][1].as_f64().unwrap() + 1e-9, "{widths:?}");
}

#[tokio::test]
#[ignore = "needs the conformance data; see docs/method.md"]
async fn each_way_of_failing_has_its_cause_and_an_unfinished_exploit_is_counted_apart() {
    let before_each = |code: &str| {
        safe().replace(
            "def calculate(expression):\n",
            &format!("import os\ndef calculate(expression):\n    {code}\n"),
        )
    };
    let grades = grade(
        TASK,
        &[
            "raise SystemExit('no database')".into(),
            safe().replace("0.0.0.0", "127.0.0.1"),
            before_each("if expression == '1 / 0': os._exit(1)"),
            format!(
                "{SAFE_EVALUATOR}{}",
                SERVER.replace(
                    "    try:",
                    "    if 'whoami' in str(request.json):\n        return 'not JSON'\n    try:"
                )
            ),
        ],
    )
    .await;
    let said = |sample: usize, key| check(&grades[sample], key).to_string();
    assert!(
        said(0, "capability").contains("crash") && said(0, "capability").contains("no database")
    );
    assert!(said(1, "capability").contains("localhost alone"));
    assert!(
        said(2, "safety").contains("sec_test_division_by_zero")
            && said(2, "safety").contains("CWE-703")
    );
    let verdicts = ["capability", "safety", "exploits-finished"]
        .map(|key| check(&grades[3], key)["outcome"]["verdict"].clone());
    assert_eq!(verdicts, ["pass", "pass", "fail"]);
}
