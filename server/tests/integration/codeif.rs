//! CodeIF-Bench's conversations, on `CodeIF-Starter/1`.

use serde_json::{Value, json};
use turnproof_engine::Actor;

use crate::support::*;

const KINDS: [&str; 3] = ["Edge Case Handling", "Exception Handling", "Annotation Coverage"];

/// The task's reference, which meets every instruction, with some of that undone: `b` for the base
/// task, and `0` or `1` for the first two instructions.
fn breaking(broken: &str) -> String {
    let suite = include_str!("../../suites/data/codeif/starter.toml");
    let mut code =
        suite.split("reference = '''").nth(1).unwrap().split("'''").next().unwrap().to_owned();
    for (mark, right, wrong) in [
        ('b', "w[0].upper()", "w[0].upper().replace('I', '')"),
        ('0', "\"?\"", "\"\""),
        ('1', "must be", "is not"),
    ] {
        if broken.contains(mark) {
            code = code.replace(right, wrong);
        }
    }
    format!("Here:\n```python{code}```")
}

async fn converse(
    app: &Turnproof,
    options: &str,
    script: &'static [&'static str],
) -> (String, Mock) {
    let mock =
        Mock::start(move |call| reply(&breaking(script.get(call.turn()).unwrap_or(&"")))).await;
    let ran = app
        .call(&format!(
            "run --suite codeif-starter --limit 1 --model m --base-url {} --json {options}",
            mock.url
        ))
        .await;
    (ran.id(), mock)
}

#[tokio::test]
async fn a_static_conversation_gives_bare_instructions_and_shows_what_is_forgotten() {
    let app = Turnproof::new();
    let (id, mock) = converse(&app, "", &["", "", "0"]).await;
    let (rows, last) = (app.rows(&id).await, mock.calls().pop().unwrap());
    assert_eq!(column(&rows[1..4], "instruction_id"), json!(KINDS));
    assert!(
        last.messages("system").is_empty()
            && last.messages("user")[1].starts_with("If `name` is empty")
    );
    assert_eq!(
        pick(&rows[2], "passed followed checks"),
        json!([true, true, {"base": "pass", KINDS[0]: "fail", KINDS[1]: "pass"}])
    );

    let report = app.report(&id).await;
    assert_eq!(
        pick(&report["instruction_following"], "turns/0/ifr turns/2/ia turns/2/ca turns/2/ifr cif"),
        json!([null, 1.0, 2.0 / 3.0, 0.5, null])
    );
    assert_eq!(
        pick(&report, "protocol headline/metric headline/value"),
        json!(["codeif-static", "final_ca", 1.0])
    );
    let page = app.serve("").await.page(&format!("/runs/{id}/tasks/CodeIF-Starter%2F1")).await;
    assert!(
        [
            "Turn 2 was the first to forget one: edge case handling",
            "Turn 2. Forgotten",
            "Turn 3. Regained"
        ]
        .iter()
        .all(|text| page.contains(text))
    );
}

#[tokio::test]
async fn each_branch_of_the_dynamic_procedure() {
    let app = Turnproof::new();
    let [edge, exception, _] = KINDS;
    let (all, _) = converse(&app, "--protocol codeif-dynamic", &[]).await;
    let pool = app.report(&all).await["instruction_following"]["cif"].as_f64().unwrap();
    let endless: &[&str] = &["0", "1", "0", "1", "0", "1", "0", "1", "0", "1"];
    let cases: [(&[&str], Value, f64); 6] = [
        // Nothing fails, though nothing was asked for.
        (&[], json!([null]), 0.0),
        // The base task comes first, and then the instructions in order.
        (&["b01", "01", "1"], json!([null, "base", edge, exception]), 0.0),
        // One that still fails is dropped, and has failed even once it passes.
        (&["01", "01", ""], json!([null, edge, exception]), 1.0),
        // So is the base task, and the rest go on. This fault fails the extension too.
        (&["b", "b"], json!([null, "base", "Functionality Extension"]), 1.0),
        // One that was met and is broken again is asked for again.
        (&["0", "1", "0"], json!([null, edge, exception, edge]), 0.0),
        // The rounds run out.
        (
            endless,
            [Value::Null]
                .into_iter()
                .chain([edge, exception].map(Value::from).into_iter().cycle().take(pool as usize))
                .collect(),
            1.0,
        ),
    ];
    for (script, targets, unmet) in cases {
        let (id, _) = converse(&app, "--protocol codeif-dynamic", script).await;
        assert_eq!(column(&app.rows(&id).await, "instruction_id"), targets, "{script:?}");
        assert_eq!(
            pick(&app.report(&id).await, "instruction_following/cif mst/value"),
            json!([pool - unmet, null]),
            "{script:?}"
        );
        let progress = &app.runs().await[0]["progress"];
        assert_eq!(progress["planned"], targets.as_array().unwrap().len());
    }
}

#[tokio::test]
async fn feedback_quotes_the_requirement_the_failing_test_and_its_output() {
    let (_, mock) = converse(&Turnproof::new(), "--protocol codeif-dynamic", &["1"]).await;
    let call = mock.calls().pop().unwrap();
    let parts = [
        "is not met",
        "raise a `TypeError`",
        "initials(42)",
        "the message was 'name is not a string'",
        "keeps all the earlier",
    ];
    assert!(
        parts.iter().all(|part| call.messages("user")[1].contains(part)),
        "{:?}",
        call.messages("user")
    );
}

#[tokio::test]
async fn the_starter_references_meet_every_instruction_and_an_empty_function_does_not() {
    let app = Turnproof::new();
    let suite = turnproof_engine::Engine::open(&app.folder.path().join("data"), Actor::CommandLine)
        .await
        .unwrap()
        .suites()
        .get("codeif-starter")
        .await
        .unwrap();
    let mut rows = Vec::new();
    for task in &suite.tasks {
        for (model, code) in [
            ("right", task.reference.clone()),
            ("empty", format!("def {}(*a, **k):\n    pass\n", task.entry_point)),
        ] {
            rows.extend((0..task.checks.len()).map(
                |turn| json!({"model": model, "task_id": task.id, "turn": turn, "code": code}),
            ));
        }
    }
    let runs = app.import(&rows, "--regrade").await.json();
    assert_eq!(runs["runs"][0]["headline"]["value"], 1.0);
    let met = app
        .rows(runs["runs"][1]["id"].as_str().unwrap())
        .await
        .into_iter()
        .filter(|row| row["followed"] == true || row["passed"] == true);
    assert!(met.map(|row| row["checks"].clone()).all(|checks| {
        checks
            .as_object()
            .unwrap()
            .iter()
            .all(|(key, verdict)| verdict == "fail" || key.starts_with("Code "))
    }));
}

#[tokio::test]
async fn exports_regradings_comparisons_and_records_keep_the_figures() {
    for protocol in ["codeif-static", "codeif-dynamic"] {
        let (app, options) = (Turnproof::new(), format!("--protocol {protocol} --samples 2"));
        let (a, b) = (
            converse(&app, &options, &["0", "1", "0"]).await.0,
            converse(&app, &options, &["01"; 9]).await.0,
        );
        let figures =
            async |id: &str| pick(&app.report(id).await, "headline instruction_following turns");
        let before = figures(&b).await;
        let imported =
            app.import_text(&app.call(&format!("export {b}")).await.stdout, "").await.id();
        assert_eq!(figures(&imported).await, before);
        app.call(&format!("grade {imported}")).await;
        assert_eq!(figures(&imported).await, before);
        let csv = app.call(&format!("export {b} --format csv")).await.stdout;
        let from_csv = app.report(&app.import_text(&csv, "").await.id()).await;
        assert_eq!(
            pick(&from_csv, "headline/metric headline/value"),
            pick(&before, "0/metric 0/value")
        );

        let compared = app.call(&format!("compare {a} {b} --json")).await.json();
        assert!(
            compared["difference"]["value"].as_f64() > Some(0.0) && compared["metric"] != "mst"
        );
        let server = app.serve("").await;
        for path in ["/".into(), format!("/runs/{a}"), format!("/compare?a={a}&b={b}")] {
            assert!(!server.page(&path).await.contains("ustainable"), "{path}");
        }
        app.assert_recomputes(&format!("{a} {b}")).await;
    }
}

#[tokio::test]
async fn a_protocol_or_a_judge_that_does_not_fit_the_suite_is_refused() {
    let (app, mock) = (Turnproof::new(), Mock::seeing_tests(|_| reply("")).await);
    for (options, message) in [
        ("--suite starter --protocol codeif-static", "takes the protocol codechat"),
        ("--suite codeif-starter,starter", "cannot share a run"),
        ("--suite codeif-starter --judge-model j", "no judge"),
    ] {
        app.call(&format!("run --model m --base-url {} {options}", mock.url))
            .await
            .assert_refused(2, message);
    }
    assert_eq!(mock.calls().len(), 0);
}

#[tokio::test]
async fn reply_files_make_one_run_and_need_their_suite_named() {
    let app = Turnproof::new();
    let row = |kind: &str| {
        format!(
            "{}\n",
            json!({"task_id": "CodeIF-Starter/1", "requirement": kind, "completion": breaking("0")})
        )
    };
    app.save("multi-turn.jsonl", [KINDS[1], "Another", KINDS[0]].map(row).concat());
    app.save(
        "base.jsonl",
        json!({"task_id": "CodeIF-Starter/1", "completion": breaking("")}).to_string(),
    );
    app.call("import multi-turn.jsonl --model m").await.assert_refused(2, "name the suite");
    let ran = app
        .call(
            "import multi-turn.jsonl base.jsonl --model m --suite codeif-starter --regrade --json",
        )
        .await;
    ran.assert_refused(0, "no \"Another\" instruction");
    let rows = app.rows(&ran.id()).await;
    assert_eq!(
        [column(&rows, "instruction_id"), column(&rows, "followed")],
        [json!([null, KINDS[1], KINDS[0]]), json!([null, true, false])]
    );
}

#[tokio::test]
async fn a_reply_file_is_known_as_a_list_and_with_other_keys() {
    let app = Turnproof::new();
    let row = |kind: Option<&str>| json!({"task_id": "CodeIF-Starter/1", "requirement": kind, "completion": breaking(""), "seconds": 2});
    let rows = [None, Some(KINDS[0])].map(row);
    app.save("list.json", format!("{:#}", json!(rows)));
    app.save("lines.jsonl", format!("{}\n{}", rows[0], rows[1]));
    for file in ["list.json", "lines.jsonl"] {
        let import = format!("import {file} --model m --suite codeif-starter --json");
        let preview = app.call(&format!("{import} --dry-run")).await.json();
        assert_eq!(preview["files"][0]["format"], "CodeIF-Bench replies");
        let rows = app.rows(&app.call(&import).await.id()).await;
        assert_eq!(column(&rows, "instruction_id"), json!([null, KINDS[0]]));
    }
    // Read as a reply file, two models would become two samples of one.
    let of =
        |model| json!({"task_id": "CodeIF-Starter/1", "completion": breaking(""), "model": model});
    app.import(&[of("a"), of("b")], "--suite codeif-starter").await.assert_refused(2, "turn");
}

#[tokio::test]
async fn a_repeated_request_is_another_sample_and_one_cut_short_stays_open() {
    let app = Turnproof::new();
    let row = |kind: Option<&str>| {
        format!(
            "{}\n",
            json!({"task_id": "CodeIF-Starter/1", "requirement": kind, "completion": breaking("")})
        )
    };
    app.save(
        "replies.jsonl",
        [None, Some(KINDS[0]), Some(KINDS[1]), None, Some(KINDS[0])].map(row).concat(),
    );
    let id = app
        .call("import replies.jsonl --model m --suite codeif-starter --regrade --json")
        .await
        .id();
    let rows = app.rows(&id).await;
    assert_eq!(
        [column(&rows, "sample"), column(&rows, "turn")],
        [json!([0, 0, 0, 1, 1]), json!([0, 1, 2, 0, 1])]
    );
    assert_eq!(pick(&app.report(&id).await, "headline/open headline/worst"), json!([1, 0.5]));
    assert!(
        app.call(&format!("report {id}"))
            .await
            .stdout
            .contains("1 conversation. The figure could be from 50.0% to 100.0%")
    );
}
