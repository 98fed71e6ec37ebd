//! One story for each runner.

use super::*;

/// Each test reads one value in the code. `flaky` passes every second time, and so does `late` once its value is gone.
async fn tell(
    repo: Repo,
    options: &str,
    command: &[&str],
    (code, tests): (&str, &str),
    weakened: (&str, &str),
) {
    let names = |found: &Value, list: &str| -> Vec<String> {
        found[list]
            .as_array()
            .unwrap()
            .iter()
            .map(|name| name.as_str().unwrap().rsplit([':', '_']).next().unwrap().into())
            .collect()
    };
    let pinned = repo.pin(options, command).await.json();
    assert_eq!(
        [names(&pinned, "failing"), names(&pinned, "flaky")],
        [vec!["old", "repaired"], vec!["flaky"]]
    );
    let unchanged = repo.gate("check --json").await;
    assert_eq!(
        (unchanged.status, names(&unchanged.json(), "still_failing")),
        (0, vec!["old".into(), "repaired".into()])
    );

    for (old, new) in
        [("101", "0"), ("102", "0"), ("103", "0"), ("104", "0"), ("205", "105"), ("106", "0")]
    {
        repo.edit(code, old, new);
    }
    repo.edit(tests, weakened.0, weakened.1);
    let deleted = walkdir::WalkDir::new(repo.path(""))
        .into_iter()
        .flatten()
        .find(|file| file.file_name().to_string_lossy().contains("gone"))
        .unwrap();
    std::fs::remove_file(deleted.path()).unwrap();
    let checked = repo.gate("check --json").await;
    let found = checked.json();
    assert_eq!(checked.status, 3, "{found}");
    let mut failing = names(&found, "newly_failing");
    failing.sort();
    assert_eq!(failing, ["deleted", "new", "weakened"], "{found}");
    let others =
        ["missing", "newly_passing", "still_failing", "flaky"].map(|list| names(&found, list));
    assert_eq!(
        others,
        [vec!["skipped"], vec!["repaired"], vec!["old"], vec!["flaky", "late"]],
        "{found}"
    );
    assert!(found["messages"].to_string().contains("101"), "{found}");
}

fn with_counters(files: &[(&str, &str)]) -> Repo {
    let mut repo = Repo::with(files);
    repo.0.env.push(("COUNTERS", repo.0.folder.path().display().to_string()));
    repo
}

#[tokio::test]
async fn pytest() {
    let tests = "import os, pytest\nfrom lib import V\ndef second_time(name):\n    with \
                 open(os.environ['COUNTERS'] + name, 'a') as file:\n        return \
                 file.write('x') and file.tell() % 2 == 0\ndef test_old(): assert False\ndef \
                 test_new(): assert V[0] == 101\ndef test_weakened(): assert V[1] == \
                 102\n@pytest.mark.skipif(not V[3], reason='off')\ndef test_skipped(): pass\ndef \
                 test_repaired(): assert V[4] == 105\ndef test_flaky(): assert \
                 second_time('/flaky')\ndef test_late(): assert V[5] or second_time('/late')\n";
    let gone = "from lib import V\ndef test_deleted(): assert V[2] == 103\n";
    let repo = with_counters(&[
        ("lib.py", "V = [101, 102, 103, 104, 205, 106]"),
        ("tests/test_all.py", tests),
        ("tests/test_gone.py", gone),
    ]);
    tell(repo, "--tests tests", PYTEST, ("lib.py", "tests/test_all.py"), ("V[1] == 102", "True"))
        .await;
}

#[tokio::test]
async fn nodes_test_runner() {
    let head = "const { test, describe } = require('node:test'), is = \
                require('node:assert').equal, fs = require('node:fs'), V = require('../lib.js');\n";
    let tests = format!(
        "{head}const secondTime = (name) => {{ const file = process.env.COUNTERS + name; \
         fs.appendFileSync(file, 'x'); return fs.statSync(file).size % 2 == 0; \
         }};\ndescribe('all', () => {{\ntest('old', () => is(1, 2));\ntest('new', () => is(V[0], \
         101));\ntest('weakened', () => is(V[1], 102));\ntest('skipped', {{ skip: !V[3] }}, () => \
         {{}});\ntest('repaired', () => is(V[4], 105));\ntest('flaky', () => \
         is(secondTime('/flaky'), true));\ntest('late', () => is(V[5] > 0 || secondTime('/late'), \
         true));\n}});\n"
    );
    let gone = format!("{head}test('deleted', () => is(V[2], 103));\n");
    let repo = with_counters(&[
        ("lib.js", "module.exports = [101, 102, 103, 104, 205, 106];"),
        ("test/all.test.js", &tests),
        ("test/gone.test.js", &gone),
    ]);
    let command =
        ["node", "--test", "--test-reporter=junit", "--test-reporter-destination={junit}"];
    tell(repo, "", &command, ("lib.js", "test/all.test.js"), ("is(V[1], 102)", "{}")).await;
}

#[tokio::test]
async fn cargo_nextest() {
    let tests = "use sums::V;\nfn second_time(name: &str) -> bool {\n    let file = \
                 std::env::var(\"COUNTERS\").unwrap() + name;\n    let runs = \
                 std::fs::read_to_string(&file).unwrap_or_default() + \"x\";\n    \
                 std::fs::write(file, &runs).unwrap();\n    runs.len() % 2 == 0\n}\n#[test] fn \
                 old() { panic!() }\n#[test] fn new() { assert_eq!(V[0], 101) }\n#[test] fn \
                 weakened() { assert_eq!(V[1], 102) }\n#[test] fn repaired() { assert_eq!(V[4], \
                 105) }\n#[test] fn flaky() { assert!(second_time(\"/flaky\")) }\n#[test] fn \
                 late() { assert!(V[5] > 0 || second_time(\"/late\")) }\n";
    let code = "pub const V: [u32; 6] = [101, 102, 103, 0, 205, 106];\nmacro_rules! test {\n    \
                (0) => { #[test] #[ignore] fn skipped() {} };\n    ($n:tt) => { #[test] fn \
                skipped() {} };\n}\ntest!(104);\n";
    let repo = with_counters(&[
        ("Cargo.toml", "[package]\nname = 'sums'\nedition = '2021'\n[workspace]\n"),
        (".config/nextest.toml", "[profile.default.junit]\npath = 'junit.xml'\n"),
        ("src/lib.rs", code),
        ("tests/all.rs", tests),
        ("tests/gone.rs", "#[test] fn deleted() { assert_eq!(sums::V[2], 103) }\n"),
    ]);
    let command = ["cargo", "nextest", "run", "--no-fail-fast", "--offline"];
    tell(
        repo,
        "--report target/nextest/default/junit.xml",
        &command,
        ("src/lib.rs", "tests/all.rs"),
        ("assert_eq!(V[1], 102)", ""),
    )
    .await;
}
