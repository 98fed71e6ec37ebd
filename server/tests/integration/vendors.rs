//! The ways in which vendors' servers and gateways differ from the plain case.

use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use crate::support::*;

fn events(events: &[Value]) -> Response {
    events.iter().map(|event| format!("data: {event}\n\n")).collect::<String>().into_response()
}

async fn first_rows(mock: &Mock, options: &str) -> (Vec<Value>, Value) {
    let app = Turnproof::new();
    let id = app.run(mock, &format!("{ONE_TASK} {options}")).await.id();
    (app.rows(&id).await, app.report(&id).await)
}

#[tokio::test]
async fn a_server_that_streams_unasked_is_read_and_a_stream_that_breaks_off_is_asked_again() {
    let mock = Mock::start(|call| {
        let (start, end) = RIGHT.split_at(20);
        let chunks = [
            json!({"choices": [{"delta": {"content": start}}]}),
            json!({"choices": [{"delta": {"content": end}, "finish_reason": "stop"}]}),
            json!({"choices": [], "usage": {"prompt_tokens": 5, "completion_tokens": 2}}),
        ];
        events(&chunks[..if call.number == 0 { 1 } else { 3 }])
    })
    .await;
    let (rows, report) = first_rows(&mock, "").await;
    assert_eq!(pick(&rows[0], "reply passed input_tokens"), json!([RIGHT, true, 5]));
    assert_eq!(pick(&report, "usage/calls usage/unconfirmed"), json!([10, 1]));
}

#[tokio::test]
async fn a_request_is_reshaped_for_a_model_that_needs_streams_no_system_role_or_the_responses_api()
{
    let mock = Mock::seeing_tests(|call| match call.wire {
        Wire::Openai => error(
            404,
            "This model is only supported in v1/responses and not in v1/chat/completions.",
        ),
        _ if call.body["stream"] != true => error(400, "Stream must be set to true"),
        _ if !call.messages("system").is_empty() => {
            answer(400, &[], json!({"object": "error", "message": "System role not supported"}))
        }
        _ => call.say(RIGHT),
    })
    .await;
    let (rows, report) = first_rows(&mock, "--max-tokens 900").await;
    assert_eq!(column(&rows, "passed"), json!(vec![true; 10]));
    let settings = &report["manifest"]["subject"];
    assert_eq!(
        pick(settings, "streams lacks_system_role needs_responses_api"),
        json!([true, true, true])
    );
    let calls = mock.calls();
    assert_eq!(calls[3].messages("user"), ["Answer in one word.\n\nSay OK."]);
    assert_eq!(
        (calls.len(), pick(&calls[4].body, "max_output_tokens store")),
        (14, json!([900, false]))
    );
}

#[tokio::test]
async fn an_overflow_in_a_responses_stream_is_the_models_failure() {
    let mock = Mock::start(|call| {
        let error = json!({"code": "context_length_exceeded", "message": "Your input is too long."});
        let failed = json!({"type": "response.failed", "response": {"status": "failed", "output": [], "error": error}});
        if call.turn() == 1 { events(&[failed]) } else { call.say(RIGHT) }
    })
    .await;
    assert_eq!(
        first_rows(&mock, "--provider openai-responses").await.0[1]["cause"],
        "context_overflow"
    );
}

#[tokio::test]
async fn gemini_is_asked_to_go_on_and_its_empty_answers_are_paid_for() {
    let mock = Mock::start(|call| {
        let (start, end) = RIGHT.split_at(20);
        let part = |text, reason| json!({"content": {"parts": [{"text": text}]}, "finishReason": reason, "continuationToken": "more"});
        let candidate = match (call.number, &call.body["continuationToken"]) {
            (0, _) => json!({"finishReason": "MALFORMED_RESPONSE"}),
            (_, Value::Null) => part(start, "CONTINUATION"),
            _ => part(end, "STOP"),
        };
        let usage = json!({"promptTokenCount": 100, "candidatesTokenCount": 10});
        answer(200, &[("retry-after", "0")], json!({"candidates": [candidate], "usageMetadata": usage}))
    })
    .await;
    let (rows, report) = first_rows(&mock, "--provider gemini").await;
    assert_eq!(pick(&rows[0], "reply passed input_tokens"), json!([RIGHT, true, 300]));
    assert_eq!((&report["usage"]["calls"], mock.calls().len()), (&json!(21), 21));
    assert_eq!(mock.calls()[2].body["contents"], mock.calls()[1].body["contents"]);
}

#[tokio::test]
async fn a_lone_surrogate_and_a_long_overload_lose_no_turn() {
    let mock = Mock::start(|call| match call.number {
        ..20 => error(529, "Overloaded"),
        _ => json!({"choices": [{"message": {"content": block(RIGHT) + "\nHALF"}}]})
            .to_string()
            .replace("HALF", r"\ud83d")
            .into_response(),
    })
    .await;
    let (rows, _) = first_rows(&mock, "").await;
    assert_eq!(pick(&rows[0], "passed reply"), json!([true, block(RIGHT) + "\n\u{fffd}"]));
}

#[tokio::test]
async fn a_gateway_gets_its_headers_and_its_query_and_no_secret_is_stored() {
    const SECRET: &str = "a-gateways-own-secret";
    let mock = Mock::start(|_| reply(&format!("{}\n{SECRET}", block(RIGHT)))).await;
    let app = Turnproof { env: vec![("GATEWAY", format!("Bearer {SECRET}"))], ..Turnproof::new() };
    let start = format!(
        "run --suite starter {ONE_TASK} --model mock --json --base-url {}?api-version=1",
        mock.url
    );
    let ran = app
        .call(&format!(
            "{start} --query team=a&b --header x-team=ours --header-env x-gateway-auth=GATEWAY"
        ))
        .await;
    let call = &mock.calls()[0];
    assert_eq!(
        (&*call.path, call.header("x-team"), call.header("x-gateway-auth")),
        (
            "/v1/chat/completions?api-version=1&team=a%26b",
            Some("ours"),
            Some(&*format!("Bearer {SECRET}"))
        )
    );
    assert!(!app.record(&ran.id()).await.contains("ours\""));
    assert!(!all_files(app.folder.path()).contains(SECRET));
    for option in ["--header x-api-key=abc", "--query key=abc"] {
        app.call(&format!("{start} {option}")).await.assert_refused(2, "looks like a secret");
    }
}

#[tokio::test]
async fn an_effort_is_sent_in_each_formats_own_words_and_makes_a_twin() {
    let (app, mock) = (Turnproof::new(), Mock::start(|call| call.say(RIGHT)).await);
    let paths = [
        "reasoning_effort",
        "reasoning/effort",
        "output_config/effort",
        "generationConfig/thinkingConfig/thinkingLevel",
    ];
    for (wire, path) in WIRES.into_iter().zip(paths) {
        app.run(&mock, &format!("{ONE_TASK} {} --reasoning-effort high", wire.option())).await;
        let sent = pick(&mock.calls().pop().unwrap().body, path);
        assert_eq!(sent[0].as_str().unwrap().to_lowercase(), "high");
    }
    let high = app.newest_run().await;
    let low = app.call(&format!("repeat {high} --reasoning-effort low --json")).await.id();
    let both = app.call(&format!("compare {low} {high} --json")).await.json();
    assert_eq!(pick(&both, "remedy/run remedy/changes"), json!([high, ["effort high"]]));
}
