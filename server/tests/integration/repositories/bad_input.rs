//! Repositories that make no suite, and what the user is told.

use super::*;

async fn refusal(files: &[(&str, &str)], options: &str) -> Outcome {
    let app = with_pytest();
    let root = project(&app, files);
    let before = all_files(&root);
    let outcome = from_repo(&app, options).await;
    assert_eq!(all_files(&root), before);
    outcome
}

fn assert_says(outcome: &Outcome, parts: &[&str]) {
    assert!(
        outcome.status != 0 && parts.iter().all(|part| outcome.stderr.contains(part)),
        "{}",
        outcome.stderr
    );
}

#[tokio::test]
async fn what_can_be_seen_without_running_anything_is_named() {
    assert_says(&refusal(&[("money.py", MONEY)], "").await, &["no tests were found", "after --"]);
    assert_says(
        &refusal(&[("a.rb", ""), ("spec/a_spec.rb", "")], "").await,
        &["language is not supported", ".rb", "gate pin"],
    );
    let vitest = [("package.json", r#"{"devDependencies": {"vitest": "3"}}"#), ("a.ts", "")];
    assert_says(&refusal(&vitest, "").await, &["node_modules/.bin/vitest", "npm install"]);
    let shop = [("money.py", MONEY), ("test_money.py", TESTS)];
    assert_says(&refusal(&shop, "--only absent").await, &["there is no absent"]);
    assert_says(&refusal(&shop, "--tests ../elsewhere").await, &["within the project"]);
    assert_says(&refusal(&shop, "--link ../data").await, &["cannot be linked"]);
}

#[tokio::test]
async fn a_repository_past_the_limit_is_told_to_link_its_large_folder() {
    let app = with_pytest();
    let root = project(&app, &[("money.py", MONEY), ("test_money.py", TESTS)]);
    std::fs::File::create(root.join("dump.bin")).unwrap().set_len(300 << 20).unwrap();
    assert_says(&from_repo(&app, "").await, &["256 MiB", "dump.bin", "--link"]);
}

#[tokio::test]
async fn a_test_that_fails_is_named_with_its_likely_cause() {
    let with = async |test: &str, options| {
        refusal(&[("money.py", MONEY), ("test_money.py", TESTS), ("test_more.py", test)], options)
            .await
    };
    let failing = "def test_old():\n    assert 1 == 2\n";
    assert_says(&with(failing, "").await, &["1 test fails", "test_old", "--allow-failing"]);
    with(failing, "--allow-failing --tasks 1")
        .await
        .assert_refused(0, "test_old: it fails on the unchanged code");
    assert_says(
        &with("import absent_package\ndef test_a(): pass\n", "").await,
        &["dependency is missing", "absent_package"],
    );
    let online = "def test_rates():\n    raise OSError(101, 'Network is unreachable')\n";
    assert_says(&with(online, "").await, &["needs the network", "test_rates"]);
}

#[tokio::test]
async fn tests_that_catch_nothing_make_no_suite() {
    let files = [("money.py", MONEY), ("test_money.py", "import money\ndef test_a(): pass\n")];
    assert_says(&refusal(&files, "").await, &["too weak", "money.py::total", "caught none"]);
}
