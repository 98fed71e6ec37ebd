use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use serde_json::{Value, json};

use super::wire::{Said, Wire};

const ANY_PORT: &str = "127.0.0.1:0";

#[derive(Clone, Debug)]
pub struct Call {
    pub wire: Wire,
    pub path: String,
    pub headers: HeaderMap,
    pub body: Value,
    /// How many calls came before it.
    pub number: usize,
    pub at: SystemTime,
}

impl Call {
    pub fn messages(&self, role: &str) -> Vec<&str> {
        self.wire.messages(&self.body, role)
    }

    pub fn turn(&self) -> usize {
        self.messages("assistant").len()
    }

    pub fn is_test(&self) -> bool {
        self.messages("user") == ["Say OK."]
    }

    pub fn is_about(&self, function: &str) -> bool {
        self.messages("user")[0].contains(function)
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(|value| value.to_str().unwrap())
    }

    /// A whole reply in the caller's own format.
    pub fn say(&self, text: &str) -> Response {
        self.wire.answer(Said::whole(text))
    }
}

/// A server for every format. It never answers a call for which its script gives nothing.
pub struct Mock {
    /// For the OpenAI format.
    pub url: String,
    calls: Arc<Mutex<Vec<Call>>>,
}

impl Mock {
    /// Answers the calls that test the connection itself, and leaves them out of its record.
    pub async fn start<R: Into<Option<Response>>>(
        script: impl Fn(&Call) -> R + Send + Sync + 'static,
    ) -> Self {
        Self::serve(ANY_PORT, false, script).await
    }

    /// Listens on a given loopback address, for a stored run that names one.
    pub async fn at<R: Into<Option<Response>>>(
        address: &str,
        script: impl Fn(&Call) -> R + Send + Sync + 'static,
    ) -> Self {
        Self::serve(address, false, script).await
    }

    pub async fn seeing_tests<R: Into<Option<Response>>>(
        script: impl Fn(&Call) -> R + Send + Sync + 'static,
    ) -> Self {
        Self::serve(ANY_PORT, true, script).await
    }

    async fn serve<R: Into<Option<Response>>>(
        address: &str,
        sees_tests: bool,
        script: impl Fn(&Call) -> R + Send + Sync + 'static,
    ) -> Self {
        let calls: Arc<Mutex<Vec<Call>>> = Arc::default();
        let (seen, script) = (calls.clone(), Arc::new(script));
        let answer = move |uri: Uri, headers: HeaderMap, Json(body): Json<Value>| async move {
            let response = {
                let mut seen = seen.lock().unwrap();
                let path = uri.to_string();
                let call = Call {
                    wire: Wire::at(&path),
                    path,
                    headers,
                    body,
                    number: seen.len(),
                    at: SystemTime::now(),
                };
                if call.is_test() && !sees_tests {
                    return call.say("OK");
                }
                seen.push(call.clone());
                script(&call).into()
            };
            match response {
                Some(response) => response,
                None => std::future::pending().await,
            }
        };
        let listener = tokio::net::TcpListener::bind(address).await.unwrap();
        let url = format!("http://{}/v1", listener.local_addr().unwrap());
        let router = Router::new()
            .fallback(axum::routing::post(answer))
            .layer(axum::extract::DefaultBodyLimit::disable());
        tokio::spawn(async { axum::serve(listener, router).await });
        Self { url, calls }
    }

    pub fn calls(&self) -> Vec<Call> {
        self.calls.lock().unwrap().clone()
    }

    pub fn run_arguments_for(&self, suite: &str) -> String {
        self.run_arguments().replace("starter", suite)
    }

    pub fn run_arguments(&self) -> String {
        format!("run --suite starter --model mock --base-url {} --json", self.url)
    }
}

pub fn reply(text: &str) -> Response {
    Wire::Openai.answer(Said::whole(text))
}

/// It asks for no wait, so that retries cost a test no time. Every format puts its message here.
pub fn error(status: u16, message: &str) -> Response {
    answer(status, &[("retry-after", "0")], json!({"error": {"message": message}}))
}

pub fn answer(status: u16, headers: &[(&'static str, &str)], body: Value) -> Response {
    let mut response = (StatusCode::from_u16(status).unwrap(), Json(body)).into_response();
    for (name, value) in headers {
        response.headers_mut().insert(*name, value.parse().unwrap());
    }
    response
}
