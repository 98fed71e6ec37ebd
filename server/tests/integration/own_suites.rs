use serde_json::json;

use crate::support::*;

const BILLING: &str = include_str!("../../../docs/examples/billing.toml");
const HOUSE_STYLE: &str = include_str!("../../../docs/examples/house-style.toml");

#[tokio::test]
async fn the_documented_suite_grades_by_inputs_and_by_test_code() {
    let app = Turnproof::new();
    app.save("file.toml", BILLING);
    assert_eq!(app.call("suite add file.toml --json").await.json()["name"], "billing");
    let masked = "import re\ndef mask_card(n): return re.sub(r'\\d(?=(?:\\D*\\d){4})', '*', n)";
    let rows = [
        (
            "split-cents",
            0,
            "def split_cents(t, w): return [(t + w - 1 - n) // w for n in range(w)]",
        ),
        ("split-cents", 1, "def split_cents(t, w): return [t // w] * w"),
        ("mask-card", 0, masked),
        ("mask-card", 1, "def mask_card(n): return n"),
        ("mask-card", 2, "def mask_card(n): raise SystemExit(0)"),
    ];
    let rows = rows.map(|(task, turn, code)| json!({"task_id": task, "turn": turn, "code": code}));
    let id = app.import(&rows, "--model m --suite billing --regrade").await.id();
    assert_eq!(
        column(&app.rows(&id).await, "cause"),
        json!([null, "wrong_answer", "exception", null, "wrong_answer"])
    );
    let page = app.serve("").await.page(&format!("/runs/{id}/tasks/mask-card")).await;
    assert!(page.contains("1 of 2 fail") && page.contains("test_keeps_spaces: assert mask_card("));
}

#[tokio::test]
async fn test_code_can_take_any_of_the_usual_forms() {
    let forms = [
        "assert f(2) == 4",
        "if __name__ == '__main__':\n    assert f(2) == 4",
        "import unittest\nclass TestIt:\n    def setup_method(self): self.n = 2\n    def \
         test_it(self): assert f(self.n) == 4\nunittest.main()",
        "def check(candidate):\n    assert candidate(2) == 4",
        "import unittest\nclass T(unittest.TestCase):\n    def setUp(self): self.n = 2\n    def \
         test_it(self): self.assertEqual(f(self.n), 4)\nif __name__ == '__main__': unittest.main()",
    ];
    let task = |(id, test)| {
        format!(
            "{}\n",
            json!({"task_id": id, "prompt": "def f(n):\n", "entry_point": "f", "canonical_solution": "    return n * 2", "test": test})
        )
    };
    let app = Turnproof::new();
    app.save("forms.jsonl", forms.iter().enumerate().map(task).collect::<String>());
    assert_eq!(app.call("suite add forms.jsonl --json").await.json()["tasks"], 5);
}

#[tokio::test]
async fn test_code_that_sees_the_layout_is_run_again_when_only_a_comment_changes() {
    let (app, code) = (Turnproof::new(), "def f(n):\n    return n * 2\n");
    let test = "assert f(2) == 4 and f.__code__.co_firstlineno == 1";
    let task =
        json!({"task_id": "t", "prompt": "p", "entry_point": "f", "reference": code, "test": test});
    app.save("layout.jsonl", task.to_string());
    assert_eq!(app.call("suite add layout.jsonl").await.status, 0);
    let rows = [(0, code.to_owned()), (1, format!("# Doubles.\n{code}"))];
    let rows = rows.map(|(turn, code)| json!({"task_id": "t", "turn": turn, "code": code}));
    let id = app.import(&rows, "--model m --suite layout --regrade").await.id();
    assert_eq!(column(&app.rows(&id).await, "passed"), json!([true, false]));
}

#[tokio::test]
async fn a_failure_that_names_a_variable_is_not_reused_after_a_renaming() {
    let app = Turnproof::new();
    let task = json!({"task_id": "t", "prompt": "p", "entry_point": "f", "reference": "def f(n): return n", "inputs": [[0]]});
    app.save("names.jsonl", task.to_string());
    assert_eq!(app.call("suite add names.jsonl").await.stdout, "names is ready, with 1 task.\n");
    let names = [(0, "before"), (1, "after")];
    let rows = names.map(|(turn, name)| {
        let code = format!("def f(n):\n    if n:\n        {name} = n\n    return {name}\n");
        json!({"task_id": "t", "turn": turn, "code": code})
    });
    let id = app.import(&rows, "--model m --suite names --regrade").await.id();
    let conversation = app.serve("").await.page(&format!("/api/v1/runs/{id}/tasks/t")).await;
    for (_, name) in names {
        assert!(conversation.contains(&format!("variable '{name}'")), "{conversation}");
    }
}

#[tokio::test]
async fn each_broken_task_gets_its_own_message_and_nothing_is_added() {
    let broken = [
        ("", "it has nothing to check"),
        ("inputs = [[1]]", "no \"reference\""),
        ("inputs = [1]\nreference = 'def f(n): return n'", "must be a list of arguments"),
        (
            "inputs = [[0]]\nreference = 'def f(n): return 1 / n'",
            "on (0), the reference raised ZeroDivisionError",
        ),
        (
            "inputs = [[0]]\nreference = 'import time\u{3b} f = lambda n: time.time_ns()'",
            "fails its base check",
        ),
        ("test = 'assert f('", "does not parse"),
        ("test = 'f(1)'", "passes even when f does nothing"),
        ("test = 'assert f(1) and math.pi'", "uses math"),
        ("test = 'f = abs; assert f(0)'", "defines f"),
        ("test = 'def test_it(tmp_path): assert f(1)'", "without parameters"),
        ("test = 'assert f(1) == 2'\nreference = 'def f(n): return n'", "fails its tests check"),
    ];
    let task = |(id, (rest, _)): (usize, &(&str, &str))| {
        format!("[[task]]\ntask_id = 't{id}'\nprompt = 'p'\nentry_point = 'f'\n{rest}\n")
    };
    let app = Turnproof::new();
    app.save("ours.toml", broken.iter().enumerate().map(task).collect::<String>());
    let refused = app.call("suite add ours.toml").await;
    refused.assert_refused(2, "Broken tasks, 11 of 11");
    for (id, (_, message)) in broken.iter().enumerate() {
        assert!(
            refused
                .stderr
                .lines()
                .any(|line| line.starts_with(&format!("t{id}: ")) && line.contains(message)),
            "t{id}: {}",
            refused.stderr
        );
    }
    app.call("suite check ours").await.assert_refused(2, "no suite named");
    app.save("ours.toml", BILLING.replace("test =", "tests ="));
    app.call("suite add ours.toml").await.assert_refused(2, "cannot have \"tests\"");
    app.save("starter.toml", BILLING);
    app.call("suite add starter.toml --name starter").await.assert_refused(2, "built-in");
}

#[tokio::test]
async fn own_instructions_are_asked_judged_by_their_rules_and_make_their_own_cohort() {
    let entry = |n| {
        format!(
            "[[instruction]]\nid = 'ours-{n}'\nscope = 'cosmetic'\noperation = 'add'\ntext = \
             'Ours {n}.'\napplies = 'comments >= 0'\nfollowed = 'after.comments > \
             before.comments'\n"
        )
    };
    let app = Turnproof::new();
    app.save("ours.toml", (0..100).map(entry).collect::<String>());
    app.save("house.toml", HOUSE_STYLE);
    assert_eq!(
        [
            app.call("instructions add ours.toml").await.status,
            app.call("instructions add house.toml").await.status
        ],
        [0, 0]
    );

    let mock = Mock::start(|call| {
        reply(&RIGHT.replace(":\n", &format!(":\n{}", "    # more\n".repeat(call.turn()))))
    })
    .await;
    let (plain, id) = (
        app.run(&mock, "--limit 1").await.id(),
        app.run(&mock, "--limit 1 --instructions ours").await.id(),
    );
    let mut rows = app.rows(&id).await;
    rows.retain(|row| row["instruction"].as_str().unwrap().starts_with("Ours"));
    assert!(!rows.is_empty() && rows.iter().all(|row| row["followed"] == true));
    assert_ne!(app.report(&id).await["cohort"], app.report(&plain).await["cohort"]);
    let page = app.serve("").await.page(&format!("/runs/{id}")).await;
    let (_, own) = page.split_once("Your instructions: ours").unwrap();
    assert_eq!(own.split_once("</table>").unwrap().0.matches(">1 of 1<").count(), rows.len());

    app.save("ours.toml", entry(0).replace("after.comments", "after.coments"));
    app.call("instructions add ours.toml").await.assert_refused(2, "coments");
}

#[tokio::test]
async fn a_regrading_that_the_sandbox_fails_leaves_the_earlier_verdicts() {
    let mut app = Turnproof::new();
    app.save("file.toml", BILLING);
    app.call("suite add file.toml").await;
    let code =
        "import numpy\ndef split_cents(t, w): return [(t + w - 1 - n) // w for n in range(w)]";
    let row = json!({"task_id": "split-cents", "turn": 0, "code": code});
    let id = app.import(&[row], "--model m --suite billing --regrade").await.id();
    app.go_offline();
    app.call(&format!("grade {id}")).await.assert_refused(1, "the earlier grading stands");
    assert_eq!(column(&app.rows(&id).await, "passed"), json!([true]));
}

#[tokio::test]
async fn a_field_that_is_named_like_tests_is_not_dropped_from_a_suite_of_lines() {
    let app = Turnproof::new();
    let task = json!({"task_id": "a", "prompt": "Write f.", "entry_point": "f", "reference": "def f(x): return x", "inputs": [[1]], "author": "us"});
    let mut misspelt = task.clone();
    misspelt["tests"] = "assert f(1) == 2".into();
    app.save("ours.jsonl", misspelt.to_string());
    app.call("suite add ours.jsonl")
        .await
        .assert_refused(2, "line 1 has \"tests\", which would not be run");
    app.save("ours.jsonl", task.to_string());
    app.call("suite add ours.jsonl").await.assert_refused(0, "");

    app.save("ours.jsonl", task.to_string().replace("Write f.", "Write f again."));
    app.call("suite add ours.jsonl").await.assert_refused(0, "this replaces the suite ours");
    let row = json!({"model": "m", "suite": "ours", "task_id": "a", "turn": 0, "code": "def f(x): return x"});
    let id = app.import(&[row], "--regrade").await.id();
    app.call("suite remove ours").await.assert_refused(0, "");
    assert!(!app.call("suite list").await.stdout.contains("ours"));
    assert_eq!(
        app.call(&format!("grade {id} --json")).await.json()["runs"][0]["progress"]["passed"],
        1
    );
    app.call("suite remove starter").await.assert_refused(2, "built in");
}
