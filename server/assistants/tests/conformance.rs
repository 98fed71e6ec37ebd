//! The contract of [`Assistant`], checked against every implementation. To add one, give it a line
//! at the end of this file.
#![cfg(test)]

use std::sync::{Arc, Mutex};

use axum::http::StatusCode;
use axum::routing::post;
use axum::{Json, Router};
use serde_json::{Value, json};
use tempfile::TempDir;
use turnproof_assistants::*;
use turnproof_domain::{Ending, ModelSettings, Price, RunId, Usage};
use turnproof_protocols::{Message, Role};

const CODE: &str = "def f(): return 1\n";

#[derive(Clone, Copy)]
enum Kind {
    Chat,
    Agent,
}

/// An assistant on a loopback model, which answers as the last message tells it to.
struct Fixture {
    assistant: Box<dyn Assistant>,
    control: RunControl,
    /// The last message of each call that reached the model.
    received: Arc<Mutex<Vec<String>>>,
    _folder: TempDir,
}

fn respond(message: &str) -> (StatusCode, Json<Value>) {
    let error = |status, code| (status, Json(json!({"error": {"code": code, "message": code}})));
    match message {
        "refuse" => error(StatusCode::BAD_REQUEST, "content_policy_violation"),
        "bad key" => error(StatusCode::UNAUTHORIZED, "invalid_api_key"),
        "spent quota" => error(StatusCode::TOO_MANY_REQUESTS, "insufficient_quota"),
        _ => (
            StatusCode::OK,
            Json(json!({
                "model": "served-name",
                "choices": [{"message": {"content": CODE}, "finish_reason": "stop"}],
                "usage": {"prompt_tokens": 7, "completion_tokens": 3},
            })),
        ),
    }
}

impl Fixture {
    /// Each call costs ten dollars.
    async fn new(kind: Kind, budget: Option<f64>) -> Self {
        let received = Arc::<Mutex<Vec<String>>>::default();
        let log = received.clone();
        let handler = async move |Json(body): Json<Value>| {
            let last = body["messages"].as_array().unwrap().last().unwrap();
            let message = last["content"].as_str().unwrap();
            log.lock().unwrap().push(message.into());
            respond(message)
        };
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let base_url = Some(format!("http://{}/v1", listener.local_addr().unwrap()));
        let router = Router::new().route("/v1/chat/completions", post(handler));
        tokio::spawn(axum::serve(listener, router).into_future());

        let endpoint = EndpointSpec { base_url, ..EndpointSpec::default() }.checked().unwrap();
        let price = json!({"model": "m", "date": "2026-01-01", "input": 1e6, "output": 1e6});
        let price: Price = serde_json::from_value(price).unwrap();
        let budget = budget.map(|cap| Budget::new(cap).share(price, std::iter::empty()));
        let control = RunControl::new(1);
        let folder = TempDir::new().unwrap();
        let run = RunId("run".into());
        let kind = match kind {
            Kind::Chat => AssistantKind::Chat,
            Kind::Agent => AssistantKind::Agent {
                spec: agent().await.into(),
                data_dir: folder.path(),
                run: &run,
            },
        };
        let meter = Meter { control: control.clone(), budget, ledger: None };
        let assistant =
            connect(kind, ModelSettings::new(endpoint, "m".into()), meter).await.unwrap();
        Self { assistant, control, received, _folder: folder }
    }

    async fn ask(&self, text: &str) -> Result<Answer, Fault> {
        let messages = vec![Message::new(Role::User, text)];
        self.assistant
            .answer(Request {
                messages,
                latest: text.into(),
                main_file: turnproof_domain::SOLUTION,
                ..Request::default()
            })
            .await
    }

    fn received(&self) -> Vec<String> {
        self.received.lock().unwrap().clone()
    }
}

async fn agent() -> AgentSpec {
    let python = turnproof_sandbox::Python::find().await.unwrap().executable;
    let spec = json!({
        "name": "stand-in",
        "program": python,
        "args": ["-c", include_str!("stand_in_agent.py"), "{base_url}"],
        "version_args": ["--version"],
    });
    serde_json::from_value(spec).unwrap()
}

async fn an_answer_holds_the_code_and_what_it_used(kind: Kind) {
    let fixture = Fixture::new(kind, None).await;
    let answer = fixture.ask("write f").await.unwrap();
    assert_eq!(answer.workspace.solution().or(answer.text.as_deref()), Some(CODE));
    assert_eq!((answer.ending, answer.usage()), (None, Usage::of(7, 3)), "{:?}", answer.error);
    assert_eq!(fixture.received(), ["write f"]);
    assert_eq!(fixture.assistant.identity().model.served, ["served-name"]);
}

async fn its_checks_pass_and_agree_with_its_identity(kind: Kind) {
    let Fixture { assistant, .. } = &Fixture::new(kind, None).await;
    let installed = assistant.check_installation().await.unwrap();
    assert_eq!(installed.map(|agent| agent.digest), assistant.identity().agent_digest);
    assert_eq!(assistant.test_connection().await.unwrap(), Usage::of(7, 3));
    assert!(!assistant.is_down().await);
}

async fn a_refusal_is_an_answer_and_no_fault(kind: Kind) {
    let answer = Fixture::new(kind, None).await.ask("refuse").await.unwrap();
    assert_eq!(answer.ending, Some(Ending::Refusal));
}

async fn a_bad_key_or_a_spent_quota_is_a_fatal_fault(kind: Kind) {
    let fixture = Fixture::new(kind, None).await;
    for (text, cause) in [("bad key", "check the API key"), ("spent quota", "quota is spent")] {
        let fault = fixture.ask(text).await.unwrap_err();
        assert!(matches!(&fault, Fault::Fatal(why) if why.contains(cause)), "{fault:?}");
    }
}

async fn nothing_is_sent_once_the_run_is_stopped(kind: Kind) {
    let fixture = Fixture::new(kind, None).await;
    fixture.control.stop.send_replace(true);
    assert!(matches!(fixture.ask("write f").await, Err(Fault::Stopped)));
    assert_eq!(fixture.received(), [""; 0]);
}

async fn no_turn_starts_that_could_pass_the_budget(kind: Kind) {
    let fixture = Fixture::new(kind, Some(15.0)).await;
    fixture.ask("first").await.unwrap();
    let fault = fixture.ask("second").await.unwrap_err();
    assert!(matches!(&fault, Fault::Fatal(why) if why.contains("budget")), "{fault:?}");
    assert_eq!(fixture.received(), ["first"]);
}

async fn conforms(kind: Kind) {
    an_answer_holds_the_code_and_what_it_used(kind).await;
    its_checks_pass_and_agree_with_its_identity(kind).await;
    a_refusal_is_an_answer_and_no_fault(kind).await;
    a_bad_key_or_a_spent_quota_is_a_fatal_fault(kind).await;
    nothing_is_sent_once_the_run_is_stopped(kind).await;
    no_turn_starts_that_could_pass_the_budget(kind).await;
}

#[tokio::test]
async fn a_chat_model_conforms() {
    conforms(Kind::Chat).await;
}

#[tokio::test]
async fn an_agent_conforms() {
    conforms(Kind::Agent).await;
}
