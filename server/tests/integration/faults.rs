//! A provider's troubles are never the model's failures.

use axum::Json;
use axum::response::IntoResponse;
use serde_json::json;

use crate::support::*;

const ONE_TASK: &str = "--tasks Starter/1";

#[tokio::test]
async fn passing_errors_are_retried_and_change_no_score() {
    let mock = Mock::start(|call| match call.number % 4 {
        0 => error(429, "slow down"),
        1 => error(503, "busy"),
        2 => error(200, "an error with a good status"),
        _ => reply(RIGHT),
    })
    .await;
    let app = Turnproof::new();
    assert_eq!(app.report(&app.run(&mock, ONE_TASK).await.id()).await["mst"]["value"], 10.0);
}

#[tokio::test]
async fn a_turn_that_the_provider_loses_is_ungraded_until_it_is_asked_again() {
    let mock =
        Mock::start(
            |call| if (4..10).contains(&call.number) { error(500, "down") } else { reply(RIGHT) },
        )
        .await;
    let app = Turnproof::new();
    let ran = app.run(&mock, "--limit 2 --concurrency 1").await;
    ran.assert_refused(0, "6 turns have no verdict");
    let (id, lost) = (ran.id(), &app.rows(&ran.id()).await[4]);
    assert_eq!(
        [&lost["passed"], &lost["followed"], &lost["error"]],
        [&json!(null), &json!(null), &json!("status 500: down")]
    );
    let report = app.report(&id).await;
    assert_eq!(
        [
            &report["turns"][4]["graded"],
            &report["turns"][4]["ungraded"],
            &report["mst"]["censored"]
        ],
        [1; 3]
    );

    assert_eq!(app.call(&format!("resume {id}")).await.status, 0);
    assert_eq!(column(&app.rows(&id).await[..10], "passed"), json!(vec![true; 10]));
    assert_eq!(mock.calls().len(), 26);
}

#[tokio::test]
async fn an_endpoint_that_is_down_pauses_the_run_before_every_task_is_lost() {
    let (mock, app) = (Mock::start(|_| error(500, "down")).await, Turnproof::new());
    let ran = app.run(&mock, "--concurrency 1").await;
    ran.assert_refused(1, "5 calls in a row failed");
    assert_eq!(mock.calls().len(), 30);
    assert_eq!(app.report(&ran.id()).await["turns"][0]["graded"], 0);
    app.run(&mock, ONE_TASK).await.assert_refused(1, "Paused: status 500: down");
}

#[tokio::test]
async fn a_refused_key_pauses_the_run_and_is_kept_nowhere() {
    const KEY: &str = "sk-planted-0123456789";
    let mock = Mock::start(|call| error(401, &format!("bad key {:?}", call.authorization))).await;
    let app = Turnproof { env: vec![("MY_KEY", KEY.into())], ..Turnproof::new() };
    let ran = app.run(&mock, "--limit 3 --concurrency 1 --api-key-env MY_KEY").await;
    ran.assert_refused(1, "check the API key");
    assert_eq!(
        mock.calls().iter().map(|call| call.authorization.clone()).collect::<Vec<_>>(),
        [Some(format!("Bearer {KEY}"))]
    );
    let files = std::fs::read_dir(app.folder.path().join("data")).unwrap();
    let stored: Vec<u8> =
        files.filter_map(|file| std::fs::read(file.unwrap().path()).ok()).flatten().collect();
    let everything = format!("{}{}{}", ran.stdout, ran.stderr, String::from_utf8_lossy(&stored));
    assert!(everything.contains("MY_KEY") && !everything.contains(KEY));
}

#[tokio::test]
async fn refused_parameters_are_adapted_and_the_manifest_says_so() {
    let mock = Mock::start(|call| {
        match ["max_tokens", "temperature"].into_iter().find(|name| !call.body[name].is_null()) {
            Some(name) => error(400, &format!("Unsupported parameter: '{name}'")),
            None => reply(RIGHT),
        }
    })
    .await;
    let app = Turnproof::new();
    let report = app.report(&app.run(&mock, "--limit 1 --max-tokens 99").await.id()).await;
    let sent = &report["manifest"]["subject"];
    assert_eq!(
        [&sent["temperature"], &sent["token_limit_field"]],
        [&json!(null), &json!("max_completion_tokens")]
    );
    assert_eq!((&report["mst"]["value"], mock.calls().len()), (&json!(10.0), 12));
}

#[tokio::test]
async fn truncation_refusal_and_overflow_are_failures_with_their_own_causes() {
    let ended = |message, finish: &str| {
        Json(json!({"choices": [{"message": message, "finish_reason": finish}]})).into_response()
    };
    let mock = Mock::start(move |call| match call.turn() {
        1 => ended(json!({"content": null}), "length"),
        2 => ended(json!({"content": null, "refusal": "No."}), "stop"),
        3 => ended(json!({"content": format!("```python\n{RIGHT}```\nAnd th")}), "length"),
        4 => error(400, "the request exceeds the available context size"),
        _ => reply(RIGHT),
    })
    .await;
    let app = Turnproof::new();
    let id = app.run(&mock, ONE_TASK).await.id();
    assert_eq!(
        column(&app.rows(&id).await, "cause"),
        json!([null, "truncated", "refusal", null, "context_overflow"])
    );
    let last = &app.report(&id).await["turns"][9];
    assert_eq!(
        ([&last["passed"], &last["graded"]], mock.calls().len()),
        ([&json!(0), &json!(1)], 5)
    );
}

#[tokio::test]
async fn a_small_context_or_a_large_token_limit_is_not_blamed_on_the_model() {
    for (from_turn, status, message) in [
        (0, 400, "the request exceeds the available context size"),
        (1, 400, "'max_tokens' is too large for the maximum context length"),
        (1, 500, "Context size has been exceeded"),
    ] {
        let mock = Mock::start(move |call| {
            if call.turn() < from_turn { reply(RIGHT) } else { error(status, message) }
        })
        .await;
        let app = Turnproof::new();
        let ran = app.run(&mock, "--limit 1 --max-tokens 8192").await;
        ran.assert_refused(1, message);
        assert_eq!(ran.json()["runs"][0]["progress"]["failed"], 0);
    }
}

#[tokio::test]
async fn an_outage_near_the_end_pauses_the_run() {
    let mock =
        Mock::start(|call| if call.number < 12 { reply(RIGHT) } else { error(503, "gone") }).await;
    Turnproof::new()
        .run(&mock, "--limit 2 --concurrency 1")
        .await
        .assert_refused(1, "Paused: status 503");
}

#[tokio::test]
async fn a_complete_run_stays_complete_when_asking_again_fails() {
    let mock = Mock::start(|call| match call.number {
        0 => error(400, "rejected"),
        1..=10 => reply(RIGHT),
        _ => error(401, "revoked"),
    })
    .await;
    let app = Turnproof::new();
    let id = app.run(&mock, "--limit 2 --concurrency 1").await.id();
    app.call(&format!("resume {id}")).await.assert_refused(1, "revoked");
    assert_eq!(app.runs().await[0]["state"], "complete");
}
