use std::sync::{Arc, Mutex};

use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use serde_json::{Value, json};

#[derive(Clone, Debug)]
pub struct Call {
    pub body: Value,
    pub authorization: Option<String>,
    /// How many calls came before it.
    pub number: usize,
}

impl Call {
    pub fn messages(&self, role: &str) -> Vec<&str> {
        let all = self.body["messages"].as_array().unwrap().iter();
        all.filter(|message| message["role"] == role)
            .map(|message| message["content"].as_str().unwrap())
            .collect()
    }

    pub fn turn(&self) -> usize {
        self.messages("assistant").len()
    }
}

/// An OpenAI-compatible server. It never answers a call for which its script gives nothing.
pub struct Mock {
    pub url: String,
    calls: Arc<Mutex<Vec<Call>>>,
}

impl Mock {
    pub async fn start<R: Into<Option<Response>>>(
        script: impl Fn(&Call) -> R + Send + Sync + 'static,
    ) -> Self {
        let calls: Arc<Mutex<Vec<Call>>> = Arc::default();
        let (seen, script) = (calls.clone(), Arc::new(script));
        let answer = move |headers: HeaderMap, Json(body): Json<Value>| async move {
            let response = {
                let mut seen = seen.lock().unwrap();
                let authorization =
                    headers.get("authorization").map(|value| value.to_str().unwrap().into());
                let call = Call { body, authorization, number: seen.len() };
                seen.push(call.clone());
                script(&call).into()
            };
            match response {
                Some(response) => response,
                None => std::future::pending().await,
            }
        };
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/v1", listener.local_addr().unwrap());
        let router = Router::new().route("/v1/chat/completions", axum::routing::post(answer));
        tokio::spawn(async { axum::serve(listener, router).await });
        Self { url, calls }
    }

    pub fn calls(&self) -> Vec<Call> {
        self.calls.lock().unwrap().clone()
    }

    pub fn run_arguments(&self) -> String {
        format!("run --suite starter --model mock --base-url {} --json", self.url)
    }
}

pub fn reply(text: &str) -> Response {
    Json(json!({
        "model": "mock-served",
        "choices": [{"message": {"content": text}, "finish_reason": "stop"}],
        "usage": {"prompt_tokens": 100, "completion_tokens": 10},
    }))
    .into_response()
}

/// It asks for no wait, so that retries cost a test no time.
pub fn error(status: u16, message: &str) -> Response {
    let body = Json(json!({"error": {"message": message}}));
    (StatusCode::from_u16(status).unwrap(), [("retry-after", "0")], body).into_response()
}
