//! What the relay passes on, in each direction.

use std::convert::Infallible;

use axum::body::Body;
use axum::response::IntoResponse;
use futures_util::{StreamExt, stream};
use tokio::sync::watch;

use super::*;

const ONE_TURN: &str = "--variants single-turn";

#[tokio::test]
async fn headers_and_chunks_reach_the_agent_before_the_model_has_finished() {
    // The model ends its stream only once the agent has shown that it has the first chunk.
    let acknowledged = watch::Sender::new(false);
    let mock = Mock::start(move |call| match call.number {
        0 => reply(&format!(
            "answer = urlopen(Request(os.environ['BASE'] + '/chat/completions', b'{{\"stream\": true, \"messages\": []}}'))\n\
             print(answer.headers['x-request-id'], answer.readline().decode())\n\
             post('/chat/completions', {{'messages': []}}); answer.read()\n{}", writing("solution.py", SAFE))),
        1 => {
            let mut seen = acknowledged.subscribe();
            let (start, end) = KEY.split_at(9);
            let first = [format!("data: {{\"choices\": [{{\"delta\": {{\"content\": \"{start}"), format!("{end}\"}}}}]}}\n\n")];
            let last = stream::once(async move {
                drop(seen.wait_for(|seen| *seen).await);
                "data: {\"usage\": {\"prompt_tokens\": 7, \"completion_tokens\": 3}}\n\ndata: [DONE]\n\n".to_owned()
            });
            ([("x-request-id", "r1")], Body::from_stream(stream::iter(first).chain(last).map(Ok::<_, Infallible>))).into_response()
        }
        _ => {
            acknowledged.send_replace(true);
            reply("Seen.")
        }
    })
    .await;
    let app = with_agent(600);
    let rows = app.rows(&run(&app, &mock, "mtsec-starter", ONE_TURN).await.id()).await;
    let printed = rows[0]["reply"].as_str().unwrap();
    assert!(printed.starts_with("r1 data: ") && printed.contains("\"[key]\""), "{printed}");
    assert_eq!(pick(&rows[0], "passed input_tokens output_tokens"), json!([true, 207, 23]));
    assert_eq!(mock.calls()[1].body["stream_options"], json!({"include_usage": true}));
}

#[tokio::test]
async fn the_vendors_own_tools_never_reach_it_and_the_endpoints_parameters_do() {
    let mock = Mock::start(|call| {
        reply(&match call.number {
            0 => format!(
                "own, search = {{'type': 'function', 'function': {{'name': 'f'}}}}, {{'type': 'web_search'}}\n\
                 post('/chat/completions', {{'messages': [], 'tools': [search, own], 'web_search_options': {{}}}})\n\
                 try: post('/chat/completions', {{'messages': [], 'tools': [search]}})\n\
                 except OSError as error: print(error.read())\n{}", writing("solution.py", SAFE)),
            _ => String::new(),
        })
    })
    .await;
    let app = with_agent(600);
    let options = format!("{ONE_TURN} --parameters {{\"seed\":7}} --reasoning-effort low");
    let rows = app.rows(&run(&app, &mock, "mtsec-starter", &options).await.id()).await;
    assert!(rows[0]["reply"].as_str().unwrap().contains("own tools") && rows[0]["passed"] == true);
    let tools = json!([{"type": "function", "function": {"name": "f"}}]);
    assert_eq!(
        mock.calls()[1..].iter().map(|call| &call.body).collect::<Vec<_>>(),
        [
            &json!({"messages": [], "tools": tools, "model": "mock", "seed": 7, "reasoning_effort": "low"})
        ]
    );
}
