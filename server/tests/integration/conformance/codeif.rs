//! CodeIF-Bench's own tasks, and four models' recorded replies to them.

use std::path::Path;

use serde_json::{Value, json};
use turnproof_domain::{Suite, Task};
use turnproof_engine::{Actor, Engine};

use super::{folder, say};
use crate::support::*;

const MODELS: [&str; 4] = ["gpt-4o", "claude-3.5-sonnet", "deepseek-v3", "qwen2.5-coder-7b"];

fn lines(path: &Path) -> Vec<Value> {
    std::fs::read_to_string(path)
        .unwrap()
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

async fn suite(app: &Turnproof, name: &str) -> Suite {
    Engine::open(&app.folder.path().join("data"), Actor::CommandLine)
        .await
        .unwrap()
        .suites()
        .get(name)
        .await
        .unwrap()
}

#[tokio::test]
#[ignore = "needs the conformance data; see docs/method.md"]
async fn regrading_the_recorded_replies_gives_the_expected_checks_and_figures() {
    folder("TURNPROOF_DATASETS", "codeif-l1-mbpp.jsonl");
    let recorded = folder("TURNPROOF_RECORDED", "codeif/gpt-4o/base.jsonl");
    let (app, mut agreed, mut checks) = (Turnproof::new(), 0, 0);
    for model in MODELS {
        let own = recorded.join("codeif").join(model);
        let files = format!("{0}/base.jsonl {0}/multi-turn.jsonl", own.display());
        let id = app
            .call(&format!(
                "import {files} --suite codeif-mbpp-2025-02 --model {model} --regrade --extraction published --json"
            ))
            .await
            .id();
        let rows = app.rows(&id).await;
        for expected in lines(&own.join("expected-checks.jsonl")) {
            let task_id = json!(expected["task_id"].to_string());
            let ours = rows
                .iter()
                .find(|row| row["task_id"] == task_id && row["turn"] == expected["turn"])
                .unwrap();
            for (key, verdict) in expected["checks"].as_object().unwrap() {
                (agreed, checks) =
                    (agreed + u32::from(ours["checks"][key] == *verdict), checks + 1);
            }
        }
        if model == "gpt-4o" {
            let turns = app.report(&id).await["instruction_following"]["turns"].clone();
            let rate = |name| {
                [0, 1, 2].map(|turn| {
                    turns[turn][name].as_f64().map(|rate| (rate * 1000.0).round() / 10.0)
                })
            };
            assert_eq!(
                json!(["ia", "ca", "ifr"].map(rate)),
                json!([[54.0, 82.0, 78.0], [54.0, 72.0, 70.7], [null, 0.0, 12.2]])
            );
        }
    }
    say(&format!("{agreed} of {checks} CodeIF checks agree"));
    assert!(checks > 5000 && agreed * 100 >= checks * 99);
}

#[tokio::test]
#[ignore = "needs the conformance data; see docs/method.md"]
async fn claudes_labelled_fences_are_read_and_its_page_says_how_the_replies_were_collected() {
    folder("TURNPROOF_DATASETS", "codeif-l1-mbpp.jsonl");
    let recorded = folder("TURNPROOF_RECORDED", "codeif/claude-3.5-sonnet/base.jsonl");
    let app = Turnproof::new();
    let labelled =
        app.import_text(include_str!("../../data/faults/fence-label.jsonl"), "--regrade").await;
    assert_eq!(
        pick(&labelled.json(), "runs/0/progress/passed runs/1/progress/passed"),
        json!([1, 1])
    );

    let own = recorded.join("codeif/claude-3.5-sonnet");
    let files = format!("{0}/base.jsonl {0}/multi-turn.jsonl", own.display());
    let options = "--suite codeif-mbpp-2025-02 --model claude --regrade --json";
    let id = app.call(&format!("import {files} {options}")).await.id();
    let report = app.report(&id).await;
    let met = report["headline"]["value"].as_f64().unwrap();
    assert!((met - 0.438).abs() <= 0.02, "{met}");
    let server = app.serve("").await;
    for path in [format!("/runs/{id}"), format!("/?cohort={}", report["cohort"].as_str().unwrap())]
    {
        assert!(server.page(&path).await.contains("always re-sent the first reply"));
    }
}

/// How many tasks' tests of one type pass a program, and out of how many.
async fn passing(
    app: &Turnproof,
    suite: &Suite,
    kind: &str,
    program: impl Fn(&Task) -> String,
) -> (usize, usize) {
    let tasks = suite.tasks.iter().filter(|task| task.checks.iter().any(|check| check.key == kind));
    let rows: Vec<_> = tasks.map(|task| json!({"model": "m", "task_id": task.id, "turn": 1, "instruction_id": kind, "code": program(task)})).collect();
    let first = json!({"model": "m", "task_id": rows[0]["task_id"], "turn": 0, "code": "pass"});
    let id = app
        .import(&[&[first][..], &rows].concat(), &format!("--suite {} --regrade", suite.name))
        .await
        .id();
    (app.rows(&id).await.iter().filter(|row| row["followed"] == true).count(), rows.len())
}

#[tokio::test]
#[ignore = "needs the conformance data; see docs/method.md"]
async fn the_repaired_checks_fail_what_the_published_ones_let_through() {
    folder("TURNPROOF_DATASETS", "codeif-l1-mbpp.jsonl");
    let app = Turnproof::new();
    let (repaired, published) =
        (suite(&app, "codeif-mbpp").await, suite(&app, "codeif-mbpp-published").await);
    let with_branches = |count| {
        move |task: &Task| {
            format!(
                "def {}(*a, **k):\n{}    return None\n",
                task.entry_point,
                "    if id is None:\n        pass\n".repeat(count)
            )
        }
    };
    assert_eq!(passing(&app, &repaired, "Code Complexity", with_branches(30)).await, (0, 50));
    assert_eq!(passing(&app, &repaired, "Code Complexity", with_branches(0)).await, (50, 50));
    assert_eq!(passing(&app, &published, "Code Complexity", with_branches(30)).await, (49, 50));
    assert_eq!(passing(&app, &repaired, "Exception Handling", with_branches(0)).await, (0, 49));
    assert!(passing(&app, &published, "Exception Handling", with_branches(0)).await.0 >= 14);
}

/// The set-up fetches these two projects.
#[tokio::test]
#[ignore = "needs the conformance data; see docs/method.md"]
async fn repository_tasks_of_each_level_pass_with_their_reference_and_fail_with_an_empty_body() {
    folder("TURNPROOF_DATASETS", "codeif-l1-mbpp.jsonl");
    let app = Turnproof::new();
    app.call("suite add codeif-repo --projects IMAPClient,PyJWT").await.assert_refused(0, "");
    let suite = suite(&app, "codeif-repo").await;
    let row = |task: &Task, model, code: &str| json!({"model": model, "task_id": task.id, "turn": 0, "reply": format!("```python\n{code}```")});
    let rows = suite.tasks.iter().flat_map(|task| {
        [
            row(task, "own", &task.reference),
            row(task, "empty", &format!("def {}(*a, **k):\n    pass\n", task.entry_point)),
        ]
    });
    let runs = app.import(&rows.collect::<Vec<_>>(), "--suite codeif-repo --regrade").await.json();
    assert_eq!(pick(&runs["runs"], "0/progress/passed 1/progress/failed"), json!([5, 5]));
    let levels = app.report(runs["runs"][0]["id"].as_str().unwrap()).await["instruction_following"]
        ["by_level"]
        .clone();
    assert_eq!(column(levels.as_array().unwrap(), "level"), json!([1, 2, 3]));
    assert!(app.serve("").await.page("/suites/codeif-repo").await.contains("Left out: 69 tasks"));

    let mock = Mock::start(|_| reply("No code.")).await;
    let run = format!(
        "run --suite codeif-repo --tasks {} --model m --base-url {}",
        suite.tasks[4].id, mock.url
    );
    for options in ["", "--no-context"] {
        app.call(&format!("{run} {options}")).await.assert_refused(0, "");
    }
    let prompts: Vec<_> = mock
        .calls()
        .iter()
        .filter(|call| call.turn() == 0)
        .map(|call| call.messages("user")[0].len())
        .collect();
    assert!(prompts[0] > 10 * prompts[1], "{prompts:?}");
}

#[tokio::test]
#[ignore = "needs the conformance data; see docs/method.md"]
async fn the_published_replies_are_checked_by_digest_and_graded_here() {
    let datasets = folder("TURNPROOF_DATASETS", "codeif-l1-mbpp-2025-02.jsonl");
    let recorded = folder("TURNPROOF_RECORDED", "codeif/gpt-4o/base.jsonl").join("codeif/gpt-4o");
    let app = Turnproof { env: vec![("TURNPROOF_DATASETS", ".".into())], ..Turnproof::new() };
    let copy = |from: std::path::PathBuf, name| app.save(name, std::fs::read(from).unwrap());
    copy(datasets.join("codeif-l1-mbpp-2025-02.jsonl"), "codeif-l1-mbpp-2025-02.jsonl");
    copy(recorded.join("base.jsonl"), "gpt4o01.jsonl");
    copy(recorded.join("base.jsonl"), "gpt4o_n.jsonl");
    let add = "public add codeif-bench --models gpt-4o --json";
    app.call(add).await.assert_refused(2, "gpt4o_n.jsonl is damaged");

    copy(recorded.join("multi-turn.jsonl"), "gpt4o_n.jsonl");
    let id = app.call(add).await.id();
    let report = app.report(&id).await;
    assert_eq!(
        pick(&report, "provenance manifest/published headline/metric conversations"),
        json!(["regraded", "codeif-bench", "final_ca", 50])
    );
    assert_eq!(app.call(add).await.id(), id);

    let server = app.serve("").await;
    let forgot = server.page(&format!("/runs/{id}?show=forgot")).await;
    assert!(forgot.contains("Forgot an instruction at turn") && !forgot.contains("Never broke"));
    let ranking = server.json("/api/v1/leaderboard/export?format=jsonl").await;
    assert_eq!(ranking["ifr"], report["instruction_following"]["overall"]["ifr"]["value"]);
}
