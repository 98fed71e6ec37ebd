use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn a_recovery_shows_in_the_curve_and_does_not_extend_mst() {
    let mock =
        Mock::start(|call| reply(if [3, 4].contains(&call.turn()) { WRONG } else { RIGHT })).await;
    let app = Turnproof::new();
    let ran = app.run(&mock, ONE_TASK).await;
    assert_eq!((ran.status, &ran.json()["runs"][0]["state"]), (0, &json!("complete")));

    let report = app.report(&ran.id()).await;
    assert_eq!(
        column(report["turns"].as_array().unwrap(), "passed"),
        json!([1, 1, 1, 0, 0, 1, 1, 1, 1, 1])
    );
    assert_eq!(report["mst"]["value"], 3.0);
    assert_eq!([&report["regression"]["count"], &report["regression"]["of"]], [1, 7]);
    assert_eq!([&report["self_correction"]["count"], &report["self_correction"]["of"]], [1, 2]);
    assert_eq!(pick(&report["usage"], "input_tokens output_tokens cost"), json!([1000, 100, null]));
    assert_eq!(report["manifest"]["subject"]["served"], json!(["mock-served"]));
    assert!(app.call(&format!("report {}", ran.id())).await.stdout.contains("1 of 7 follow-ups"));
}

#[tokio::test]
async fn the_model_sees_its_whole_history_and_no_verdict() {
    let mock = Mock::start(|call| reply(&format!("{WRONG}# {}", call.turn()))).await;
    let app = Turnproof::new();
    let rows = app.rows(&app.run(&mock, ONE_TASK).await.id()).await;
    let last = mock.calls().pop().unwrap();
    assert_eq!(json!(last.messages("user")), column(&rows, "instruction"));
    assert_eq!(json!(last.messages("assistant")), column(&rows[..9], "reply"));
    assert_eq!((&last.body["temperature"], last.header("authorization")), (&json!(0.0), None));
    assert_eq!(mock.calls().len(), 10);
}

#[tokio::test]
async fn the_seed_fixes_the_instructions_whatever_the_concurrency() {
    let (mock, app) = (Mock::start(|_| reply(RIGHT)).await, Turnproof::new());
    let asked =
        async |options| column(&app.rows(&app.run(&mock, options).await.id()).await, "instruction");
    let plain = asked("--limit 2 --concurrency 1").await;
    assert_eq!(plain, asked("--limit 2 --concurrency 2").await);
    assert_ne!(plain, asked("--limit 2 --seed 1").await);
}

#[tokio::test]
async fn unchanged_code_and_no_code_never_count_as_followed() {
    let mock =
        Mock::start(|call| reply(if call.turn() == 4 { "I would rather not." } else { RIGHT }))
            .await;
    let app = Turnproof::new();
    let rows = app.rows(&app.run(&mock, ONE_TASK).await.id()).await;
    assert_eq!(column(&rows[1..], "followed"), json!(vec![false; 9]));
    assert_eq!(
        [&rows[4]["cause"], &rows[4]["checks"]],
        [&json!("no_code"), &json!({"base": "fail", "plus": "fail"})]
    );
}

#[tokio::test]
async fn grading_again_needs_no_model_and_gives_the_same_report() {
    let documented =
        RIGHT.replace(":\n", ":\n    \"\"\"Clamp.\n\n    Args:\n        values: x\n    \"\"\"\n");
    let mock = Mock::start(move |call| reply([RIGHT, &documented, WRONG][call.turn() % 3])).await;
    let app = Turnproof::new();
    let id = app.run(&mock, ONE_TASK).await.id();
    let before = app.report(&id).await;
    assert_eq!(app.call(&format!("grade {id}")).await.status, 0);
    assert_eq!(app.report(&id).await, before);
    assert_eq!(mock.calls().len(), 10);
}

#[tokio::test]
async fn a_bad_request_spends_nothing_and_leaves_no_run() {
    let (mock, app) = (Mock::seeing_tests(|_| reply(RIGHT)).await, Turnproof::new());
    for (options, message) in [
        ("--suite nothing", "no suite named \"nothing\""),
        ("--tasks Starter/1,Starter/99", "no task \"Starter/99\""),
        ("--limit 0", "at least 1"),
        ("--samples 0", "from 1 to 100"),
        ("--temperature 3", "from 0 to 2"),
        ("--concurrency 0", "from 1 to 256"),
        ("--api-key-env TURNPROOF_TEST_UNSET", "is not set"),
        ("--judge-model j --judge-base-url ftp://localhost", "must begin with http"),
        ("--judge-model j --judge-base-url http://a:b@localhost/v1", "no password"),
    ] {
        app.run(&mock, options).await.assert_refused(2, message);
    }
    app.call("report nothing").await.assert_refused(2, "no run with the id");
    assert_eq!((mock.calls().len(), app.runs().await.len()), (0, 0));
}
