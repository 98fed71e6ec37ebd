//! Suites that are made from a team's own repository.

mod bad_input;
mod hostile;
mod languages;
mod runs;

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::*;

pub const MONEY: &str = "\
def total(prices, member):
    result = 0
    for price in prices:
        result += price
    if member:
        result = result * 9 // 10
    return result


def label(count):
    word = 'item' if count == 1 else 'items'
    return f'{count} {word}'
";
pub const TESTS: &str = "\
from money import total


def test_sum():
    assert total([1, 2], False) == 3


def test_discount():
    assert total([60, 40], True) == 90
";
pub const TASK: &str = "money.py::total";

/// Writes a project into the folder `shop`, and returns that folder.
pub fn project(app: &Turnproof, files: &[(&str, &str)]) -> PathBuf {
    let root = app.folder.path().join("shop");
    for (path, text) in files {
        std::fs::create_dir_all(root.join(path).parent().unwrap()).unwrap();
        std::fs::write(root.join(path), text).unwrap();
    }
    root
}

/// Returns a Turnproof that finds pytest, and keeps its copies of projects to itself.
pub fn with_pytest() -> Turnproof {
    let mut app = Turnproof::new();
    let tools = std::env::var("TURNPROOF_TOOLS").expect("scripts/env.sh sets this");
    app.env.push(("PATH", format!("{tools}/python/bin:{}", std::env::var("PATH").unwrap())));
    app.env.push(("TURNPROOF_CACHE_DIR", app.folder.path().join("cache").display().to_string()));
    app
}

pub async fn from_repo(app: &Turnproof, options: &str) -> Outcome {
    app.call(&format!("suite from-repo shop --name shop --json {options}")).await
}

/// Returns a Turnproof with the suite `shop`, whose one task is [`TASK`].
pub async fn shop() -> Turnproof {
    let app = with_pytest();
    project(&app, &[("money.py", MONEY), ("tests/test_money.py", TESTS)]);
    from_repo(&app, "--tasks 1").await.assert_refused(0, "");
    app
}

/// Returns the turns of the one task's first conversation, with their tests, as the API gives them.
pub async fn graded_turns(server: &Server, id: &str, task: &str, sample: u64) -> Vec<Value> {
    let task = task.replace('/', "%2F");
    let conversation =
        server.json(&format!("/api/v1/runs/{id}/tasks/{task}?sample={sample}")).await;
    conversation["turns"].as_array().unwrap_or_else(|| panic!("{conversation}")).clone()
}

#[tokio::test]
async fn a_suite_has_the_strong_functions_says_what_it_left_out_and_changes_nothing() {
    let app = with_pytest();
    let flaky = "def test_coin():\n    assert open('money.py').read().endswith(\"'\\n\")\n";
    let root = project(
        &app,
        &[
            ("money.py", MONEY),
            ("tests/test_money.py", TESTS),
            ("tests/test_text.py", flaky),
            (".env", "KEY=hunter2"),
        ],
    );
    std::os::unix::fs::symlink("/etc/passwd", root.join("outside")).unwrap();
    let before = all_files(&root);
    let made = from_repo(&app, "").await;
    made.assert_refused(0, "Left out .env: its name is that of a file of secrets");
    made.assert_refused(0, "Left out outside: it is a link that leads out of the repository");
    made.assert_refused(0, "test_coin: it is flaky");
    let suite = made.json();
    assert_eq!(
        pick(&suite, "suite tasks/0/task_id tasks/0/path tasks/0/strength tests"),
        json!(["shop", TASK, "money.py", 1.0, 2])
    );
    assert_eq!(
        column(suite["left_out"].as_array().unwrap(), "task_id"),
        json!(["money.py::label"])
    );
    assert_eq!(all_files(&root), before);
    assert!(!all_files(&app.folder.path().join("data")).contains("hunter2"));

    let page = app.serve("").await.page("/suites/shop").await;
    assert!(answer_of(&page).contains("2 tests catch 100"), "{page}");
    assert!(page.contains("count != 1") && page.contains("may never run it"));
}
