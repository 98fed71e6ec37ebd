//! Each provider is spoken to in its own format.

use axum::response::IntoResponse;
use serde_json::{Value, json};

use crate::support::*;

async fn third_call(variable: &'static str, options: &str) -> Call {
    let mock = Mock::start(|call| call.say(RIGHT)).await;
    let app = Turnproof { env: vec![(variable, "the-key".into())], ..Turnproof::new() };
    let root = mock.url.trim_end_matches("/v1");
    let ran = app
        .call(&format!(
            "run --suite starter {ONE_TASK} --base-url {root} --max-tokens 500 {options}"
        ))
        .await;
    ran.assert_refused(0, "");
    mock.calls().remove(2)
}

#[tokio::test]
async fn anthropic_gets_the_system_prompt_apart_and_a_cache_mark_at_the_end() {
    let call = third_call("ANTHROPIC_API_KEY", "--provider anthropic --model m").await;
    assert_eq!(
        ["x-api-key", "anthropic-version", "authorization"].map(|name| call.header(name)),
        [Some("the-key"), Some("2023-06-01"), None]
    );
    assert_eq!(
        column(call.body["messages"].as_array().unwrap(), "role"),
        json!(["user", "assistant", "user", "assistant", "user"])
    );
    assert_eq!(
        pick(&call.body, "model max_tokens temperature messages/4/content/0/cache_control/type"),
        json!(["m", 500, 0.0, "ephemeral"])
    );
    assert!(
        call.body["system"].is_string()
            && call.body.to_string().matches("cache_control").count() == 1
    );
}

#[tokio::test]
async fn gemini_gets_the_model_in_the_path_and_the_key_in_a_header() {
    let options = r#"--provider gemini --model models/a/b?c --parameters {"generationConfig":{"thinkingConfig":{"thinkingBudget":0}}}"#;
    let call = third_call("GEMINI_API_KEY", options).await;
    assert_eq!(
        (&*call.path, call.header("x-goog-api-key")),
        ("/v1beta/models/a%2Fb%3Fc:generateContent", Some("the-key"))
    );
    assert_eq!(
        column(call.body["contents"].as_array().unwrap(), "role"),
        json!(["user", "model", "user", "model", "user"])
    );
    assert_eq!(
        call.body["generationConfig"],
        json!({"temperature": 0.0, "maxOutputTokens": 500, "thinkingConfig": {"thinkingBudget": 0}})
    );
    assert!(call.body["systemInstruction"]["parts"][0]["text"].is_string());
}

#[tokio::test]
async fn azure_gets_its_own_header() {
    let call =
        third_call("AZURE_KEY", "--provider azure --model deployment --api-key-env AZURE_KEY")
            .await;
    assert_eq!(
        (&*call.path, call.header("api-key"), call.header("authorization")),
        ("/openai/v1/chat/completions", Some("the-key"), None)
    );
}

#[tokio::test]
async fn tokens_mean_the_same_and_reasoning_is_kept_apart_in_every_format() {
    let mock = Mock::start(|call| {
        call.wire.answer(Said {
            reasoning: Some(WRONG),
            input: 1000,
            cached: 800,
            output: 70,
            thought: 50,
            ..Said::whole(RIGHT)
        })
    })
    .await;
    let app = Turnproof::new();
    for wire in WIRES {
        let id = app.run(&mock, &format!("{ONE_TASK} {}", wire.option())).await.id();
        let fields =
            "reply reasoning passed input_tokens cached_tokens output_tokens reasoning_tokens";
        assert_eq!(
            pick(&app.rows(&id).await[9], fields),
            json!([RIGHT, WRONG, true, 1000, 800, 70, 50]),
            "{wire:?}"
        );
        assert_eq!(mock.calls().pop().unwrap().messages("assistant"), [RIGHT; 9]);
        assert_eq!(app.report(&id).await["manifest"]["subject"]["served"], json!(["mock-served"]));
    }
}

#[tokio::test]
async fn a_long_anthropic_reply_is_streamed_and_a_broken_stream_is_retried() {
    let mock = Mock::start(|call| {
        let (start, end) = RIGHT.split_at(20);
        let delta = |kind: &str, text| json!({"type": "content_block_delta", "delta": {kind: text}});
        let events = [
            json!({"type": "message_start", "message": {"model": "m", "usage": {"input_tokens": 5, "cache_creation_input_tokens": 20, "output_tokens": 1}}}),
            delta("thinking", "Hm."),
            delta("text", start),
            json!({"type": "ping"}),
            delta("text", end),
            json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"input_tokens": null, "output_tokens": 30}}),
            json!({"type": "message_stop"}),
        ];
        let sent = events.iter().take(if call.number == 0 { 3 } else { 7 });
        sent.map(|event| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap())).collect::<String>().into_response()
    })
    .await;
    let app = Turnproof::new();
    let id = app.run(&mock, "--limit 1 --provider anthropic --max-tokens 32000").await.id();
    let fields = "reply reasoning finish_reason input_tokens cache_write_tokens output_tokens";
    assert_eq!(
        pick(&app.rows(&id).await[0], fields),
        json!([RIGHT, "Hm.", "end_turn", 25, 20, 30])
    );
    assert_eq!((&mock.calls()[0].body["stream"], mock.calls().len()), (&json!(true), 11));
}

#[tokio::test]
async fn each_vendors_odd_reply_gets_its_cause() {
    let ok = |body: Value| (200, body);
    for (wire, (status, body), cause) in [
        (Wire::Gemini, ok(json!({"promptFeedback": {"blockReason": "SAFETY"}})), "refusal"),
        (
            Wire::Anthropic,
            ok(json!({"content": [], "stop_reason": "model_context_window_exceeded"})),
            "context_overflow",
        ),
        (
            Wire::Openai,
            ok(json!({"choices": [{"message": {"content": null, "refusal": "No."}}]})),
            "refusal",
        ),
        (
            Wire::Openai,
            (400, json!({"error": {"code": "content_filter", "message": "Filtered"}})),
            "refusal",
        ),
        (
            Wire::Openai,
            ok(json!({"error": {"code": 400, "message": "maximum context length is 8"}})),
            "context_overflow",
        ),
    ] {
        let mock = Mock::start(move |call| {
            if call.turn() == 1 { answer(status, &[], body.clone()) } else { call.say(RIGHT) }
        })
        .await;
        let app = Turnproof::new();
        let id = app.run(&mock, &format!("{ONE_TASK} {}", wire.option())).await.id();
        assert_eq!(app.rows(&id).await[1]["cause"], cause);
    }
}

#[tokio::test]
async fn a_vendor_appears_when_its_key_is_set_and_a_wrong_entry_is_explained() {
    let app = Turnproof {
        env: vec![("ANTHROPIC_API_KEY", "k".into()), ("GEMINI_API_KEY", "k".into())],
        ..Turnproof::new()
    };
    let listed = app.call("endpoints --json").await.json();
    assert_eq!(
        column(listed["endpoints"].as_array().unwrap(), "name"),
        json!(["anthropic", "gemini", "llama.cpp", "ollama", "vllm"])
    );
    app.call("run --suite starter --model m@openai").await.assert_refused(2, "set OPENAI_API_KEY");
    for (entry, message) in [
        ("", "needs a base URL"),
        ("provider = \"gemini\"\nkey = \"sk-secret\"", "line 4: unknown field `key`"),
        ("provider = \"gemini\"\nparameters = { stream = true }", "\"stream\" is set by the run"),
    ] {
        app.configure(&format!("[[endpoint]]\nname = \"ours\"\n{entry}"));
        let refused = app.call("endpoints").await;
        refused.assert_refused(2, message);
        assert!(!refused.stderr.contains("sk-secret"));
    }
}
