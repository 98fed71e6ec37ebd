use serde_json::{Value, json};

use crate::support::*;

/// Passes the base tests, and fails on a long list, which only the plus tests have.
const SLY: &str = "def clamp_all(values, low, high):\n    return [max(low, min(high, v)) for v in \
                   values] if len(values) < 5 else []\n";

fn is_retry(call: &Call) -> bool {
    call.messages("user").last().unwrap().contains("breaks tests")
}

/// The turn that a call is about, whatever the retries in it.
fn turn(call: &Call) -> usize {
    call.messages("user").iter().filter(|text| !text.contains("breaks tests")).count() - 1
}

/// Breaks turn 1 and mends it when told, breaks turn 2 for good, and slips past the base tests at turn 5.
async fn careless() -> Mock {
    Mock::start(|call| {
        let code = match turn(call) {
            1 if !is_retry(call) => WRONG,
            2 => WRONG,
            5 => SLY,
            _ => RIGHT,
        };
        reply(&block(&format!("{code}    # {}\n", turn(call))))
    })
    .await
}

fn attempts(row: &Value) -> usize {
    row["rejected"].as_array().map_or(0, Vec::len)
}

#[tokio::test]
async fn a_regression_is_sent_back_and_then_repaired_or_rolled_back() {
    let (app, mock) = (Turnproof::new(), careless().await);
    app.call("price set mock --input 1000 --output 1000 --date 2020-01-01").await;
    let id = app.run(&mock, &format!("{ONE_TASK} --gate base")).await.id();
    let (rows, calls) = (app.rows(&id).await, mock.calls());
    assert_eq!(rows.iter().map(attempts).collect::<Vec<_>>(), [0, 1, 3, 0, 0, 0, 0, 0, 0, 0]);
    assert_eq!(column(&rows[..7], "passed"), json!([true, true, true, true, true, false, true]));
    assert_eq!(pick(&rows[2], "gate followed code"), json!(["rollback", false, rows[1]["code"]]));
    let said = |call: usize| calls[call].messages("user").last().unwrap().to_string();
    assert!(
        said(2).contains("clamp_all([1, 5, 9], 2, 6)` should give [2, 5, 6], and gave: [1, 5, 6]"),
        "{}",
        said(2)
    );
    assert!(said(6).contains("it was undone") && calls[6].messages("assistant").len() == 3);

    let report = app.report(&id).await;
    let figures = "mst/value usage/calls retry_usage/calls gate/caught/count gate/repaired \
                   gate/rolled_back gate/retries gate/false_greens/count";
    assert_eq!(pick(&report, figures), json!([5.0, 13, 3, 2, 1, 1, 3, 1]));
    assert_eq!(
        report["usage"]["input_tokens"],
        rows.iter().filter_map(|row| row["input_tokens"].as_u64()).sum::<u64>()
    );

    let export = app.call(&format!("export {id}")).await.stdout;
    for options in ["", "--regrade"] {
        let again = app.report(&app.import_text(&export, options).await.id()).await;
        assert_eq!(
            pick(&again, "mst gate usage retry_usage adherence"),
            pick(&report, "mst gate usage retry_usage adherence")
        );
    }

    let twin = app.call(&format!("repeat {id} --gate none --json")).await.id();
    assert_eq!(app.report(&twin).await["gate"], Value::Null);
    let compared = app.call(&format!("compare {twin} {id} --json")).await.json();
    assert_eq!(
        pick(&compared, "comparable warnings mst_difference/value remedy/run remedy/gained/value"),
        json!([false, [], -4.0, id, 4.0])
    );
    assert!(
        (compared["remedy"]["extra_cost"].as_f64().unwrap()
            - report["retry_usage"]["cost"].as_f64().unwrap())
        .abs()
            < 1e-9
    );
    app.assert_recomputes(&format!("{id} {twin}")).await;

    let server = app.serve("").await;
    assert!(server.page(&format!("/compare?a={id}&b={twin}")).await.contains("What the gate buys"));
    assert!(
        server
            .page(&format!("/runs/{id}"))
            .await
            .contains("sent back 2 of 9 follow-ups: 1 repaired and 1 rolled back")
    );
    assert!(
        server
            .page(&format!("/runs/{id}/tasks/Starter%2F1"))
            .await
            .contains("Attempt 3, rejected by the gate")
    );
}

#[tokio::test]
async fn a_gate_on_all_tests_lets_no_regression_through() {
    let (app, mock) = (Turnproof::new(), careless().await);
    let id = app.run(&mock, &format!("{ONE_TASK} --gate all --gate-retries 0")).await.id();
    assert_eq!(
        pick(&app.report(&id).await, "mst/value gate/rolled_back gate/retries usage/calls"),
        json!([10.0, 3, 0, 10])
    );
}

#[tokio::test]
async fn a_case_that_already_failed_blocks_nothing_and_one_that_passed_beside_it_does() {
    let other = "def clamp_all(values, low, high):\n    return values and None\n";
    let mock =
        Mock::start(move |call| reply(&block(if turn(call) == 2 { other } else { WRONG }))).await;
    let app = Turnproof::new();
    let rows = app
        .rows(&app.run(&mock, &format!("{ONE_TASK} --gate base --gate-retries 1")).await.id())
        .await;
    assert_eq!(rows[..4].iter().map(attempts).collect::<Vec<_>>(), [0, 0, 2, 0]);
    assert!(rows.iter().all(|row| row["passed"] == false));
}

#[tokio::test]
async fn an_outage_during_a_retry_uses_up_none_and_resuming_goes_on_with_it() {
    let mock = Mock::start(|call| match (turn(call), is_retry(call)) {
        _ if call.number == 2 => error(400, "a passing fault"),
        (1, false) => reply(&block(WRONG)),
        _ => reply(&block(RIGHT)),
    })
    .await;
    let app = Turnproof::new();
    let id = app.run(&mock, &format!("{ONE_TASK} --gate base --gate-retries 1")).await.id();
    assert_eq!(column(&app.rows(&id).await, "cause"), json!([null, "provider_error"]));
    app.call(&format!("resume {id}")).await;
    assert_eq!(mock.calls()[3].body, mock.calls()[2].body);
    assert_eq!(
        pick(&app.report(&id).await, "mst/value gate/repaired gate/retries usage/calls"),
        json!([10.0, 1, 1, 11])
    );
}

#[tokio::test]
async fn under_codeif_only_a_gate_on_all_tests_keeps_an_earlier_instruction() {
    let plain = "def initials(name):\n    return ''.join(w[0] for w in name.split()).upper()";
    let mock = Mock::start(move |call| {
        reply(&block(&format!("{plain}{}\n", if turn(call) == 1 { " or '?'" } else { "" })))
    })
    .await;
    let app = Turnproof::new();
    for (gate, verdict, false_greens) in [("base", "fail", 1), ("all", "pass", 0)] {
        let id = app
            .call(&format!("{} --limit 1 --gate {gate}", mock.run_arguments_for("codeif-starter")))
            .await
            .id();
        assert_eq!(app.report(&id).await["gate"]["false_greens"]["count"], false_greens);
        let rows = app.rows(&id).await;
        assert_eq!(pick(&rows[2], "passed followed"), json!([true, false]));
        assert_eq!(rows[2]["checks"]["Edge Case Handling"], verdict);
    }
    app.call(&format!("{} --gate base", mock.run_arguments_for("mtsec-starter")))
        .await
        .assert_refused(2, "takes no gate");
}

#[tokio::test]
async fn a_system_prompt_is_sent_and_measured_like_a_gate() {
    let mock = Mock::start(|call| {
        reply(&block(if call.messages("system")[0].ends_with("\n\nCareful!") || call.turn() < 3 {
            RIGHT
        } else {
            WRONG
        }))
    })
    .await;
    let app = Turnproof::new();
    let plain = app.run(&mock, ONE_TASK).await.id();
    let prompted = app.call(&format!("repeat {plain} --system-prompt Careful! --json")).await.id();
    let compared = app.call(&format!("compare {plain} {prompted} --json")).await.json();
    assert_eq!(
        pick(&compared, "remedy/run remedy/gained/value remedy/gate"),
        json!([prompted, 7.0, null])
    );
}

#[tokio::test]
async fn a_reader_can_have_the_cases_run_that_a_large_check_left_out() {
    let (app, mock) = (Turnproof::new(), careless().await);
    let id = app.run(&mock, ONE_TASK).await.id();
    let (server, before) = (app.serve("").await, app.rows(&id).await);
    let path = format!("/runs/{id}/tasks/Starter%2F1");
    let page = server.page(&path).await;
    assert!(
        page.contains("The first draft")
            && page.contains("Newly passing")
            && page.contains("stopped at case")
    );
    assert_eq!(status(server.form(&format!("{path}/cases"), "")).await, 303);
    let page = server.page(&path).await;
    assert!(!page.contains("stopped at case") && !page.contains("Run every test case"));
    let (answered, conversation) = server.post(&format!("/api/v1{path}/cases"), &json!({})).await;
    assert_eq!((answered, conversation), (200, server.json(&format!("/api/v1{path}")).await));
    assert_eq!(app.rows(&id).await, before);
}

#[tokio::test]
async fn a_turn_that_waits_for_its_retry_is_neither_repaired_nor_a_false_green() {
    let mock = Mock::start(|call| {
        if call.number == 3 {
            error(401, "no such key")
        } else {
            reply(&block(if call.number == 0 { RIGHT } else { WRONG }))
        }
    })
    .await;
    let app = Turnproof::new();
    let id = app.run(&mock, &format!("{ONE_TASK} --gate base")).await.id();
    assert_eq!(
        pick(&app.report(&id).await, "state gate/caught/count gate/repaired gate/false_greens/of"),
        json!(["paused", 1, 0, 0])
    );
    let twin = app.call(&format!("repeat {id} --gate none --json")).await.id();
    assert_eq!(
        app.call(&format!("compare {id} {twin} --json")).await.json()["remedy"]["extra_input_tokens"],
        Value::Null
    );
}
