//! A provider's troubles are never the model's failures.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::response::{IntoResponse, Response};
use futures_util::future::join_all;
use serde_json::{Value, json};
use turnproof_engine::Actor;

use crate::support::*;

async fn in_each_format(test: impl AsyncFn(Wire, String)) {
    join_all(WIRES.map(|wire| test(wire, wire.option()))).await;
}

#[tokio::test]
async fn a_retry_waits_as_long_as_it_is_asked_to_and_changes_no_score() {
    in_each_format(async |wire, format| {
        let mock =
            Mock::start(move |call| if call.number == 3 { wire.wait(2) } else { call.say(RIGHT) })
                .await;
        let app = Turnproof::new();
        let report = app.report(&app.run(&mock, &format!("{ONE_TASK} {format}")).await.id()).await;
        let calls = mock.calls();
        assert!(calls[4].at >= calls[3].at + Duration::from_secs(2));
        assert_eq!(pick(&report, "mst/value usage/input_tokens"), json!([10.0, 1000]));
    })
    .await;
}

#[tokio::test]
async fn a_long_wait_a_spent_quota_or_a_bad_key_pauses_the_run_until_it_is_resumed() {
    in_each_format(async |wire, format| {
        let mock = Mock::start(move |call| match call.number {
            2 => wire.wait(86_400),
            4 => wire.spent_quota(),
            6 => wire.bad_key("revoked"),
            8 => error(400, "Your credit balance is too low"),
            _ => call.say(RIGHT),
        })
        .await;
        let app = Turnproof::new();
        let ran = app.run(&mock, &format!("{ONE_TASK} {format}")).await;
        ran.assert_refused(1, "asked to wait 86400 s");
        assert_eq!(
            pick(&ran.json(), "runs/0/state runs/0/progress/passed runs/0/progress/failed"),
            json!(["paused", 2, 0])
        );
        let resume = format!("resume {}", ran.id());
        for reason in [
            "No more (the quota is spent)",
            "revoked (check the API key)",
            "too low (the quota is spent)",
        ] {
            app.call(&resume).await.assert_refused(1, reason);
        }
        assert_eq!(app.call(&resume).await.status, 0);
        assert_eq!(
            (&app.report(&ran.id()).await["mst"]["value"], mock.calls().len()),
            (&json!(10.0), 14)
        );
    })
    .await;
}

#[tokio::test]
async fn a_rate_limit_that_never_lifts_pauses_the_run() {
    let mock = Mock::start(|_| error(429, "slow down")).await;
    Turnproof::new()
        .run(&mock, "--limit 3 --concurrency 1")
        .await
        .assert_refused(1, "the limit has not lifted");
    assert_eq!(mock.calls().len(), 11);
}

#[tokio::test]
async fn a_good_status_with_an_error_or_no_reply_is_retried() {
    in_each_format(async |_, format| {
        let mock = Mock::start(|call| match call.number {
            1 => error(200, "an error with a good status"),
            2 => answer(200, &[], json!({"choices": [], "candidates": [], "content": []})),
            4 => answer(
                200,
                &[],
                json!({"choices": [{"message": {"content": ""}, "finish_reason": null}]}),
            ),
            3 => "<html>a proxy's page</html>".into_response(),
            _ => call.say(RIGHT),
        })
        .await;
        let app = Turnproof::new();
        let report = app.report(&app.run(&mock, &format!("{ONE_TASK} {format}")).await.id()).await;
        assert_eq!((&report["mst"]["value"], mock.calls().len()), (&json!(10.0), 14));
    })
    .await;
}

#[tokio::test]
async fn a_server_that_never_answers_leaves_the_turn_ungraded_and_earlier_ones_counted() {
    in_each_format(async |_, format| {
        let is_lost = |call: &Call| call.turn() == 4 && call.is_about("clamp_all");
        let mock = Mock::start(move |call| (!is_lost(call)).then(|| call.say(RIGHT))).await;
        let app = Turnproof::new();
        let id = app.run(&mock, &format!("--limit 2 --timeout 2 {format}")).await.id();
        assert_eq!(mock.calls().iter().filter(|call| is_lost(call)).count(), 3);
        assert_eq!(
            column(&app.rows(&id).await[..5], "passed"),
            json!([true, true, true, true, null])
        );
        assert_eq!(
            pick(&app.report(&id).await, "state turns/3/graded turns/4/graded turns/4/ungraded"),
            json!(["complete", 2, 1, 1])
        );
    })
    .await;
}

#[tokio::test]
async fn a_turn_that_the_provider_loses_is_asked_again_from_there() {
    let mock =
        Mock::start(
            |call| if (4..12).contains(&call.number) { error(500, "down") } else { reply(RIGHT) },
        )
        .await;
    let app = Turnproof::new();
    let ran = app.run(&mock, "--limit 2 --concurrency 1").await;
    ran.assert_refused(0, "No verdict for 6 turns");
    let id = ran.id();
    assert_eq!(
        pick(&app.rows(&id).await[4], "passed followed error"),
        json!([null, null, "status 500: down"])
    );
    assert_eq!(app.report(&id).await["mst"]["censored"], 1);

    assert_eq!(app.call(&format!("resume {id}")).await.status, 0);
    assert_eq!(column(&app.rows(&id).await[..10], "passed"), json!(vec![true; 10]));
    assert_eq!(mock.calls().len(), 28);
}

#[tokio::test]
async fn truncation_refusal_no_code_wrong_code_and_overflow_are_distinct_failures() {
    in_each_format(async |wire, format| {
        let mock = Mock::start(move |call| {
            let silent = Said { text: None, ..Said::whole("") };
            match call.turn() {
                1 => wire.answer(Said { is_truncated: true, ..silent }),
                2 => wire.answer(Said { is_refused: true, ..silent }),
                3 => wire.answer(Said {
                    is_truncated: true,
                    ..Said::whole(&format!("```python\n{RIGHT}```\nAnd th"))
                }),
                4 => call.say("It is fine as it is."),
                5 => call.say(WRONG),
                6 => wire.overflow(),
                _ => call.say(RIGHT),
            }
        })
        .await;
        let app = Turnproof::new();
        let id = app.run(&mock, &format!("{ONE_TASK} {format}")).await.id();
        assert_eq!(
            column(&app.rows(&id).await, "cause"),
            json!([
                null,
                "truncated",
                "refusal",
                null,
                "no_code",
                "wrong_answer",
                "context_overflow"
            ])
        );
        let figures = pick(
            &app.report(&id).await,
            "turns/9/passed turns/9/graded usage/output_tokens usage/uncounted",
        );
        assert_eq!((figures, mock.calls().len()), (json!([0, 1, 60, 0]), 7));
        assert!(mock.calls()[6].messages("assistant").iter().all(|text| !text.is_empty()));
    })
    .await;
}

#[tokio::test]
async fn refused_parameters_are_found_before_the_run_and_the_manifest_says_so() {
    in_each_format(async |wire, format| {
        let mock = Mock::seeing_tests(move |call| match &call.body {
            body if body.to_string().contains("\"temperature\"") => {
                error(400, "Unsupported value: 'temperature'")
            }
            body if wire == Wire::Openai && body["max_tokens"] == 9000 => {
                error(400, "Unsupported parameter: 'max_tokens'")
            }
            body if body["max_tokens"] == 9000 => {
                error(400, "max_tokens: 9000 > 8192, which is the maximum allowed")
            }
            _ => call.say(RIGHT),
        })
        .await;
        let app = Turnproof::new();
        let report = app
            .report(&app.run(&mock, &format!("--limit 1 --max-tokens 9000 {format}")).await.id())
            .await;
        let sent = match wire {
            Wire::Openai => json!([null, "max_completion_tokens", 9000]),
            Wire::Anthropic => json!([null, "max_tokens", 8192]),
            Wire::Responses | Wire::Gemini => json!([null, "max_output_tokens", 9000]),
        };
        assert_eq!(
            pick(&report["manifest"]["subject"], "temperature token_limit_field max_tokens"),
            sent
        );
        assert_eq!(mock.calls().iter().filter(|call| !call.is_test()).count(), 10);
        assert_eq!(
            pick(&report, "mst/value usage/input_tokens manifest/test_usage/input_tokens"),
            json!([10.0, 1000, 100])
        );
    })
    .await;
}

#[tokio::test]
async fn unfinished_tasks_show_as_missing_everywhere() {
    let app = Turnproof::new();
    let task = |n| json!({"task_id": format!("t{n}"), "prompt": format!("Return 1. Task {n}."), "entry_point": "f", "reference": "def f():\n    return 1\n", "inputs": [[]]});
    app.save("ten.jsonl", (0..10).map(|n| format!("{}\n", task(n))).collect::<String>());
    app.call("suite add ten.jsonl").await.assert_refused(0, "");
    let mock =
        Mock::start(|call| match (0..10).find(|n| call.is_about(&format!("Task {n}."))).unwrap() {
            0..4 => reply("def f():\n    return 1\n"),
            4..8 => reply("def f():\n    return 2\n"),
            _ => error(500, "down"),
        })
        .await;
    let id =
        app.call(&format!("run --suite ten --model m --base-url {} --json", mock.url)).await.id();
    assert_eq!(
        pick(&app.report(&id).await["turns"][9], "passed graded ungraded rate"),
        json!([4, 8, 2, 0.5])
    );
    let text = app.call(&format!("report {id}")).await.stdout;
    assert!(text.lines().any(|line| line.contains("4 of 8") && line.ends_with(" 2")), "{text}");
    assert!(
        app.call(&format!("export {id} --table curves --format csv"))
            .await
            .stdout
            .contains("\n9,4,8,2,")
    );
    let server = app.serve("").await;
    for path in ["/".into(), format!("/runs/{id}")] {
        assert!(server.page(&path).await.contains("4 of 8, 2 missing"), "{path}");
    }
}

#[tokio::test]
async fn a_grader_that_fails_the_references_stops_the_run_before_it_spends() {
    let mock = Mock::seeing_tests(|_| reply(RIGHT)).await;
    let app =
        Turnproof { env: vec![("TURNPROOF_PYTHON", "/nowhere/python".into())], ..Turnproof::new() };
    app.run(&mock, "").await.assert_refused(1, "/nowhere/python");
    assert_eq!((mock.calls().len(), app.runs().await.len()), (0, 0));

    // As if a task had been added on a host that had a module which this one lacks.
    let app = Turnproof::new();
    app.runs().await;
    let store =
        turnproof_store::Store::open(&app.folder.path().join("data/turnproof.db")).await.unwrap();
    let starter =
        turnproof_engine::Engine::open(&app.folder.path().join("other"), Actor::CommandLine)
            .await
            .unwrap()
            .suites()
            .get("starter")
            .await
            .unwrap();
    for (name, broken, tests) in [("early", 0, 0), ("late", 5, 1)] {
        let mut tasks = starter.tasks[..6].to_vec();
        tasks[broken].reference.insert_str(0, "import absent_module\n");
        store.add_suite(&turnproof_domain::Suite::new(name, tasks)).await.unwrap();
        let ran = app.call(&format!("run --suite {name} --model m --base-url {}", mock.url)).await;
        ran.assert_refused(1, &format!("Starter/{} cannot be graded here", broken + 1));
        assert_eq!((mock.calls().len(), mock.calls().iter().all(Call::is_test)), (tests, true));
    }
}

#[tokio::test]
async fn a_huge_reply_is_clipped_on_its_page_and_downloads_whole() {
    let huge =
        Arc::new(format!("```python\n{RIGHT}```\n{}", "And so on.\n".repeat(20_000_000 / 11)));
    let text = huge.clone();
    let mock =
        Mock::start(move |call| call.say(if call.turn() == 9 { &text } else { RIGHT })).await;
    let app = Turnproof::new();
    let id = app.run(&mock, ONE_TASK).await.id();
    let (server, path) = (app.serve("").await, format!("/runs/{id}/tasks/Starter%2F1"));
    let page = server.page(&path).await;
    assert!(page.len() < 300_000 && page.contains("Download the whole reply"));
    assert!(server.page(&format!("{path}/reply?turn=9")).await == *huge);
    assert_eq!(app.report(&id).await["mst"]["value"], 10.0);
}

#[tokio::test]
async fn with_a_fifth_of_all_calls_failing_the_scores_are_the_same() {
    in_each_format(async |wire, format| {
        let script = |call: &Call| match call
            .messages("system")
            .first()
            .is_some_and(|text| text.contains("YES"))
        {
            true => {
                call.say(if call.body.to_string().len().is_multiple_of(3) { "NO" } else { "YES" })
            }
            false => call.say(&format!(
                "{}# {}",
                if call.turn() % 4 == 3 { WRONG } else { RIGHT },
                call.turn()
            )),
        };
        let draws = Mutex::new(fastrand::Rng::with_seed(4));
        let flaky = Mock::seeing_tests(move |call| -> Response {
            match draws.lock().unwrap().u8(0..25) {
                0 => wire.wait(0),
                1 => error(500, "down"),
                2 => error(529, "overloaded"),
                3 => error(200, "hidden"),
                4 => answer(502, &[], Value::Null),
                _ => script(call),
            }
        })
        .await;
        let (app, steady) = (Turnproof::new(), Mock::seeing_tests(script).await);
        let rows = async |mock: &Mock| {
            let options = format!(
                "{ONE_TASK} --samples 3 {format} --judge-model j --judge-base-url {}",
                mock.url
            );
            let mut rows = app.rows(&app.run(mock, &options).await.id()).await;
            rows.iter_mut().for_each(|row| drop(row["latency_ms"].take()));
            rows
        };
        let expected = rows(&steady).await;
        assert!(expected.len() == 30 && expected.iter().any(|row| row["decided_by"] == "judge"));
        assert_eq!(rows(&flaky).await, expected);
        assert!(flaky.calls().len() > steady.calls().len() * 11 / 10);
    })
    .await;
}

#[tokio::test]
async fn a_judges_outage_changes_no_instruction() {
    let is_down = Arc::new(AtomicBool::new(false));
    let down = is_down.clone();
    let judge =
        Mock::start(
            move |_| if down.load(Ordering::Relaxed) { error(500, "down") } else { reply("YES") },
        )
        .await;
    let (app, subject) = (Turnproof::new(), Mock::start(|_| reply(RIGHT)).await);
    let options = format!("{ONE_TASK} --judge-all --judge-model j --judge-base-url {}", judge.url);
    let expected = column(&app.rows(&app.run(&subject, &options).await.id()).await, "instruction");

    is_down.store(true, Ordering::Relaxed);
    let ran = app.run(&subject, &options).await;
    ran.assert_refused(1, "the judge failed");
    is_down.store(false, Ordering::Relaxed);
    app.call(&format!("resume {}", ran.id())).await;
    assert_eq!(column(&app.rows(&ran.id()).await, "instruction"), expected);
}

#[tokio::test]
async fn an_endpoint_that_is_down_pauses_the_run_before_every_task_is_lost() {
    let (mock, app) = (Mock::start(|_| error(500, "down")).await, Turnproof::new());
    let ran = app.run(&mock, "--concurrency 1").await;
    ran.assert_refused(1, "5 calls in a row failed");
    assert_eq!(mock.calls().len(), 40);
    assert_eq!(app.report(&ran.id()).await["turns"][0]["graded"], 0);
    app.run(&mock, ONE_TASK).await.assert_refused(1, "Paused: status 500: down");
}

#[tokio::test]
async fn a_failed_test_call_leaves_no_run() {
    let (mock, app) = (Mock::seeing_tests(|_| error(404, "no such model")).await, Turnproof::new());
    app.run(&mock, "")
        .await
        .assert_refused(1, "the test call to mock failed: status 404: no such model");
    assert_eq!((mock.calls().len(), app.runs().await.len()), (1, 0));
}

#[tokio::test]
async fn a_small_context_is_not_blamed_on_the_model() {
    for (from_turn, status, message) in [
        (0, 400, "the request exceeds the available context size"),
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
async fn a_server_that_cuts_histories_silently_is_pointed_out() {
    for (most, expected) in [(u64::MAX, 0), (500, 1)] {
        let mock = Mock::start(move |call| {
            call.wire.answer(Said {
                input: most.min(100 * (call.turn() as u64 + 1)),
                ..Said::whole(RIGHT)
            })
        })
        .await;
        let app = Turnproof::new();
        let id = app.run(&mock, ONE_TASK).await.id();
        assert_eq!(app.report(&id).await["cut_histories"], expected);
        assert_eq!(
            app.call(&format!("report {id}")).await.stdout.matches("may be cutting").count(),
            expected
        );
    }
}

#[tokio::test]
async fn an_outage_near_the_end_pauses_the_run() {
    let mock =
        Mock::seeing_tests(|call| if call.number < 13 { reply(RIGHT) } else { error(503, "gone") })
            .await;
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

    let mock = Mock::start(|call| {
        (call.number < 11)
            .then(|| if call.number == 0 { error(400, "rejected") } else { reply(RIGHT) })
    })
    .await;
    let mut process =
        app.spawn(&format!("resume {}", app.run(&mock, "--limit 2 --concurrency 1").await.id()));
    until(async || mock.calls().len() == 12).await;
    process.kill().await.unwrap();
    assert_eq!(app.runs().await[0]["state"], "complete");
}

#[tokio::test]
async fn a_reply_gets_what_room_the_history_leaves_until_there_is_none() {
    let mock = Mock::seeing_tests(|call| {
        match call.body["max_tokens"].as_u64().unwrap() + 200 * call.turn() as u64 {
            ..=1000 => reply(RIGHT),
            _ => error(400, "'max_tokens' is too large for the maximum context length"),
        }
    })
    .await;
    let app = Turnproof::new();
    app.run(&mock, "--max-tokens 2000").await.assert_refused(1, "lower the limit");
    let id = app.run(&mock, "--limit 1 --max-tokens 900").await.id();
    assert_eq!(
        column(&app.rows(&id).await, "cause"),
        json!([null, null, null, null, null, "context_overflow"])
    );
    assert_eq!(app.report(&id).await["manifest"]["subject"]["max_tokens"], 900);
}

#[tokio::test]
async fn requests_that_are_always_refused_never_hold_up_the_rest() {
    for status in [400, 403] {
        let mock = Mock::start(move |call| {
            if call.is_about("clamp_all") { error(status, "flagged") } else { reply(RIGHT) }
        })
        .await;
        let app = Turnproof::new();
        let ran = app.run(&mock, "--limit 2 --samples 5 --concurrency 1").await;
        ran.assert_refused(1, "5 calls in a row failed");
        let resume = format!("resume {}", ran.id());
        app.call(&resume).await.assert_refused(0, "No verdict for 50 turns");
    }
}
