//! Prices, costs and budgets.

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::*;

/// Each call costs a cent at this price.
const A_CENT: &str = "price set mock --input 50 --output 500";

fn near(value: &Value, expected: f64) -> bool {
    (value.as_f64().unwrap() - expected).abs() < 1e-12
}

#[tokio::test]
async fn cached_input_is_priced_apart_in_every_format() {
    let mock = Mock::start(|call| {
        call.wire.answer(Said {
            input: 1000,
            cached: 800,
            output: 0,
            ..Said::whole(if call.turn() < 4 { RIGHT } else { WRONG })
        })
    })
    .await;
    let app = Turnproof::new();
    app.call("price set mock --input 2 --cached-input 0.5 --output 8").await;
    for wire in WIRES {
        let report =
            app.report(&app.run(&mock, &format!("{ONE_TASK} {}", wire.option())).await.id()).await;
        assert_eq!(report["usage_by_turn"][3]["cost"], 0.0008);
        assert!(
            near(&report["usage"]["cost"], 0.008)
                && near(&report["cost_per_sustained_turn"], 0.002)
        );
    }
    let server = app.serve("").await;
    // The mock follows no instruction, so it delivers its first draft alone.
    assert!(server.page("/").await.contains("$0.008<small>$0.008 in all"));
    assert!(server.page(&format!("/runs/{}", app.newest_run().await)).await.contains("$0.0008"));
}

#[tokio::test]
async fn a_cost_is_unknown_until_it_has_a_price_and_a_later_price_leaves_it_alone() {
    let (app, mock) = (Turnproof::new(), Mock::start(|_| reply(RIGHT)).await);
    let (id, server) = (app.run(&mock, ONE_TASK).await.id(), app.serve("").await);
    let cost = async || app.report(&id).await["usage"]["cost"].clone();
    assert_eq!(cost().await, json!(null));
    let page = server.page("/").await;
    assert!(page.contains("Unknown") && !page.contains("$0"));

    let price = json!({"model": "mock", "date": "2020-01-01", "input": 50, "output": 500});
    server.request(Method::PUT, "/api/v1/prices").json(&price).send().await.unwrap();
    app.call("price set mock --input 1 --output 1 --date 2999-01-01").await;
    assert_eq!(cost().await, 0.1);

    let elsewhere = Turnproof::new();
    let imported =
        elsewhere.import_text(&app.call(&format!("export {id}")).await.stdout, "").await.id();
    assert_eq!(elsewhere.report(&imported).await["usage"], app.report(&id).await["usage"]);

    app.call("price set mock --input=-1 --output 1").await.assert_refused(2, "must be from 0");
    for date in ["2020-01-01", "2999-01-01"] {
        app.call(&format!("price remove mock --date {date}")).await.assert_refused(0, "");
    }
    assert_eq!(cost().await, json!(null));
}

#[tokio::test]
async fn a_reply_without_counts_makes_the_cost_unknown_and_stops_a_budgeted_run() {
    let bare = || answer(200, &[], json!({"choices": [{"message": {"content": RIGHT}}]}));
    let (app, mock) = (
        Turnproof::new(),
        Mock::start(move |call| if call.turn() == 5 { bare() } else { reply(RIGHT) }).await,
    );
    app.call(A_CENT).await;
    let report = app.report(&app.run(&mock, ONE_TASK).await.id()).await;
    assert_eq!(
        pick(&report, "usage/cost usage/uncounted usage_by_turn/4/cost"),
        json!([null, 1, 0.01])
    );
    app.run(&mock, "--limit 1 --budget 5").await.assert_refused(1, "without token counts");
    app.run(&Mock::seeing_tests(move |_| bare()).await, "--budget 5")
        .await
        .assert_refused(2, "counts no tokens");
}

#[tokio::test]
async fn a_budget_pauses_the_run_within_it_at_any_concurrency_and_can_be_raised() {
    let (app, mock) = (Turnproof::new(), Mock::start(|_| reply(RIGHT)).await);
    app.run(&mock, "--budget 1").await.assert_refused(2, "needs a price for mock");
    app.call(A_CENT).await;
    app.run(&mock, "--budget 0").await.assert_refused(2, "above 0");
    let ran = app.run(&mock, "--limit 1 --samples 6 --concurrency 6 --budget 0.045").await;
    ran.assert_refused(1, "over its budget of $0.045");
    let resume = async |options| {
        let status = app.call(&format!("resume {} {options}", ran.id())).await.status;
        (status, mock.calls().len())
    };
    assert_eq!(
        [resume("").await, resume("--budget 0.3").await, resume("--budget 0.6").await],
        [(1, 4), (1, 30), (0, 60)]
    );
}

#[tokio::test]
async fn the_judges_cost_is_shown_apart_and_counts_against_the_budget() {
    let app = Turnproof::new();
    let mock =
        Mock::start(|call| reply(if call.body["model"] == "judge" { "YES" } else { RIGHT })).await;
    app.call(A_CENT).await;
    app.call("price set judge --input 100 --output 1000").await;
    let id = app.run(&mock, "--limit 1 --judge-model judge --judge-all --budget 0.1").await.id();
    let report = app.report(&id).await;
    assert_eq!(pick(&report, "state usage/cost judge_usage/cost"), json!(["paused", 0.04, 0.06]));
    assert!(near(&report["total_cost"], 0.1));
}

#[tokio::test]
async fn a_dry_run_makes_one_call_and_an_earlier_run_sharpens_the_estimate() {
    let (app, mock) = (Turnproof::new(), Mock::seeing_tests(|_| reply(RIGHT)).await);
    let forecast = app.run(&mock, "--dry-run --samples 2").await.json();
    assert_eq!(
        pick(&forecast, "models/0/calls models/0/tokens/output_tokens cost"),
        json!([400, 100_000, null])
    );
    assert_eq!((mock.calls().len(), app.runs().await.len()), (1, 0));

    app.call(A_CENT).await;
    let id = app.run(&mock, ONE_TASK).await.id();
    let forecast = app.run(&mock, "--dry-run").await.json();
    assert_eq!(
        pick(&forecast, "models/0/measured_on models/0/tokens/input_tokens cost"),
        json!([id, 20_000, 2.0])
    );
}

#[tokio::test]
async fn latency_percentiles_are_numpys() {
    let row = |(task, ms): (usize, u32)| json!({"model": "m", "task_id": task, "turn": 0, "passed": true, "latency_ms": ms});
    let app = Turnproof::new();
    let id = app
        .import(&[400, 100, 1000, 200].into_iter().enumerate().map(row).collect::<Vec<_>>(), "")
        .await
        .id();
    let latency = &app.report(&id).await["latency"];
    assert!(near(&latency["median_ms"], 300.0) && near(&latency["p95_ms"], 910.0));
}

#[tokio::test]
async fn a_dear_judge_keeps_within_the_budget_also_after_resuming() {
    let app = Turnproof::new();
    let mock =
        Mock::start(|call| reply(if call.body["model"] == "judge" { "YES" } else { RIGHT })).await;
    app.call(A_CENT).await;
    app.call("price set judge --input 5000 --output 50000").await;
    let id = app
        .run(
            &mock,
            "--limit 1 --samples 8 --concurrency 8 --judge-model judge --judge-all --budget 2.5",
        )
        .await
        .id();
    app.call(&format!("resume {id}")).await.assert_refused(1, "over its budget");
    assert_eq!(app.report(&id).await["judge_usage"]["cost"], 2.0);
}

#[tokio::test]
async fn an_estimate_prefers_a_run_on_the_same_tasks_to_a_newer_one() {
    let (app, mock) = (Turnproof::new(), Mock::start(|_| reply(RIGHT)).await);
    let same = app.run(&mock, ONE_TASK).await.id();
    app.run(&mock, "--tasks Starter/2").await;
    let forecast = app.call(&format!("repeat {same} --dry-run --json")).await.json();
    assert_eq!(forecast["models"][0]["measured_on"], same);
}

#[tokio::test]
async fn a_call_that_timed_out_makes_the_cost_a_lower_bound_everywhere() {
    let (app, mock) =
        (Turnproof::new(), Mock::start(|call| (call.number != 3).then(|| reply(RIGHT))).await);
    app.call(A_CENT).await;
    let id = app.run(&mock, "--limit 1 --timeout 2").await.id();
    assert_eq!(pick(&app.report(&id).await, "usage/cost usage/unconfirmed"), json!([0.1, 1]));
    let server = app.serve("").await;
    let texts = [
        server.page("/").await,
        server.page("/runs").await,
        server.page(&format!("/runs/{id}")).await,
        app.call("runs").await.stdout,
        app.call(&format!("report {id}")).await.stdout,
        app.record(&id).await,
    ];
    assert_eq!(texts.map(|text| text.contains("at least $0.10")), [true; 6]);
    app.assert_recomputes(&id).await;
}

#[tokio::test]
async fn answers_that_are_thrown_away_count_against_the_budget() {
    let usage = json!({"prompt_tokens": 100, "completion_tokens": 10});
    let mock = Mock::start(move |_| {
        answer(200, &[("retry-after", "0")], json!({"choices": [], "usage": usage}))
    })
    .await;
    let app = Turnproof::new();
    app.call(A_CENT).await;
    let ran = app.run(&mock, "--limit 1 --budget 0.05").await;
    ran.assert_refused(1, "over its budget");
    assert_eq!(
        (&app.report(&ran.id()).await["usage"]["cost"], mock.calls().len()),
        (&json!(0.05), 5)
    );
}

#[tokio::test]
async fn a_price_that_is_corrected_during_a_run_holds_it_to_its_budget() {
    let app = Turnproof::new();
    app.call("price set mock --input 5 --output 50").await;
    let correction = std::sync::Mutex::new(app.command(A_CENT).into_std());
    let mock = Mock::start(move |call| {
        if call.number == 2 {
            assert!(correction.lock().unwrap().output().unwrap().status.success());
        }
        reply(RIGHT)
    })
    .await;
    app.run(&mock, "--limit 1 --budget 0.05").await.assert_refused(1, "over its budget");
    assert_eq!(mock.calls().len(), 5);
}

#[tokio::test]
async fn changing_a_finished_runs_price_and_a_budget_below_the_estimate_each_give_a_warning() {
    let (app, mock) = (Turnproof::new(), Mock::start(|_| reply(RIGHT)).await);
    let id = app.run(&mock, ONE_TASK).await.id();
    for unchanging in [A_CENT, A_CENT, "price set mock --input 1 --output 1 --date 2999-01-01"] {
        assert_eq!(app.call(unchanging).await.stderr, "");
    }
    let warning = format!("changed the cost of 1 run that had already stopped: {id}");
    app.call("price set mock --input 100 --output 1000").await.assert_refused(0, &warning);

    let warnings = async |budget| {
        app.run(&mock, &format!("{ONE_TASK} --dry-run --budget {budget}")).await.json()["warnings"]
            .to_string()
    };
    assert!(warnings("0.1").await.contains("2.0 times its budget of $0.10,"));
    assert_eq!(warnings("0.25").await, "[]");
}

#[tokio::test]
async fn litellms_prices_are_loaded_with_their_tiers_and_only_long_calls_pay_those() {
    let mock = Mock::start(|call| {
        call.wire.answer(Said {
            input: if call.turn() < 9 { 150_000 } else { 250_000 },
            output: 0,
            ..Said::whole(RIGHT)
        })
    })
    .await;
    let app = Turnproof::new();
    let row = json!({
        "litellm_provider": "ours", "mode": "chat", "input_cost_per_token": 2e-6, "output_cost_per_token": 1e-5,
        "input_cost_per_token_above_200k_tokens": 4e-6, "input_cost_per_token_above_200k_tokens_batches": 1e-6,
    });
    app.save(
        "table.json",
        json!({"sample_spec": {"mode": "one of"}, "ours/mock": row}).to_string(),
    );
    app.call("price load table.json").await.assert_refused(2, "no price for a chat model");
    let host = mock.url.split('/').nth(2).unwrap();
    app.call(&format!("price load table.json --provider ours --host {host}"))
        .await
        .assert_refused(0, "");

    let id = app
        .call(&format!("{} {ONE_TASK}", mock.run_arguments().replace("mock", "mock-2026-05-01")))
        .await
        .id();
    // The second report is read from the stored summary.
    for report in [app.report(&id).await, app.report(&id).await] {
        assert!(near(&report["usage"]["cost"], 9.0 * 0.3 + 1.0), "{}", report["usage"]);
        assert!(near(&report["usage_by_turn"][9]["cost"], 1.0));
    }
    app.assert_recomputes(&id).await;
}
