//! The relay, an agent's only way out of its sandbox. It forwards calls to the run's model and adds
//! the API key.

use std::convert::Infallible;
use std::sync::Arc;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::{Bytes, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::rt::TokioIo;
use tokio::net::UnixListener;
use tokio::sync::watch;
use turnproof_domain::Usage;

use crate::model::{Model, RelayError};

const MAX_REQUEST_BYTES: usize = 32 << 20;
const MAX_CONNECTIONS: usize = 16;
/// The limit on model calls in one turn, so that an agent in a loop cannot spend without end.
const MAX_CALLS: u32 = 100;

/// A record of the model calls that an agent made in one turn.
#[derive(Default)]
pub struct Calls {
    /// Whether the agent's launcher has reported that the agent started.
    pub has_started: bool,
    pub count: u32,
    /// How many calls are still waiting for the model, or were abandoned by the agent.
    pub unanswered: u32,
    /// Each call holds a clone while it waits for the model.
    waiting: Arc<()>,
    /// The token usage of each call that was answered.
    pub usage: Vec<Usage>,
    /// The error of the most recent call, if it failed.
    pub relay_error: Option<RelayError>,
}

impl Calls {
    pub fn is_waiting(&self) -> bool {
        Arc::strong_count(&self.waiting) > 1
    }
}

pub async fn serve(
    listener: UnixListener,
    model: &Model,
    calls: &watch::Sender<Calls>,
) -> Infallible {
    let mut connections = FuturesUnordered::new();
    loop {
        tokio::select! {
            Ok((stream, _)) = listener.accept(), if connections.len() < MAX_CONNECTIONS => {
                let service = service_fn(|request| async { Ok::<_, Infallible>(answer(request, model, calls).await) });
                connections.push(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
            }
            Some(_) = connections.next() => {}
            else => std::future::pending::<()>().await,
        }
    }
}

async fn answer(
    request: Request<Incoming>,
    model: &Model,
    calls: &watch::Sender<Calls>,
) -> Response<Full<Bytes>> {
    let (head, body) = request.into_parts();
    if head.uri == "/started" {
        calls.send_modify(|calls| calls.has_started = true);
        return Response::default();
    }
    let Some(address) = model.address_for(&head.uri).filter(|_| head.method == Method::POST) else {
        return refusal(StatusCode::NOT_FOUND, "only calls to the model are passed on");
    };
    let body = Limited::new(body, MAX_REQUEST_BYTES).collect().await.ok();
    let Some(body) = body.and_then(|body| serde_json::from_slice(&body.to_bytes()).ok()) else {
        return refusal(
            StatusCode::BAD_REQUEST,
            "the request must be a JSON object of at most 32 MiB",
        );
    };
    calls.send_modify(|calls| calls.count += 1);
    if calls.borrow().count > MAX_CALLS {
        let why = format!("it made over {MAX_CALLS} calls in one turn");
        calls.send_modify(|calls| calls.relay_error = Some(RelayError::BadRequest(why.clone())));
        return refusal(StatusCode::BAD_REQUEST, &why);
    }
    calls.send_modify(|calls| calls.unanswered += 1);
    let _waiting = calls.borrow().waiting.clone();
    let (response, used) = model.proxy(&address, &head.headers, body).await;
    calls.send_modify(|calls| {
        calls.unanswered -= 1;
        calls.usage.extend(used.as_ref().ok());
        calls.relay_error = used.err();
    });
    response.map_or_else(
        || refusal(StatusCode::BAD_GATEWAY, "the model did not answer"),
        |response| response.map(Full::from),
    )
}

fn refusal(status: StatusCode, why: &str) -> Response<Full<Bytes>> {
    let mut response =
        Response::new(serde_json::json!({"error": {"message": why}}).to_string().into());
    *response.status_mut() = status;
    response
}
