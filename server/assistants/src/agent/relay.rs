//! The relay, an agent's only way out of its sandbox. It forwards calls to the run's model, adds the
//! API key, and passes each answer back as it arrives.

use super::commands::missing_programs;
use std::convert::Infallible;
use std::io;
use std::pin::pin;
use std::time::Duration;

use futures_util::stream::FuturesUnordered;
use futures_util::{StreamExt, stream};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, Limited, StreamBody};
use hyper::body::{Bytes, Frame, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{HeaderMap, Method, Request, StatusCode};
use hyper_util::rt::TokioIo;
use tokio::net::UnixListener;
use tokio::sync::{mpsc, watch};

use super::activity::{Fingerprint, Step};
use crate::model::{Listener, Model, ProxyRequest, RelayError};
use crate::{Fault, Origin, PaidCall};

const MAX_REQUEST_BYTES: usize = 32 << 20;
const MAX_CONNECTIONS: usize = 16;
/// The limit on model calls in one turn, so that an agent in a loop cannot spend without end.
const MAX_CALLS: usize = 100;
/// How long an answer is read on after the agent has hung up, to learn what it cost.
const GRACE: Duration = Duration::from_secs(5);
/// The headers that are about our own connection to the vendor, and not about the answer.
const HEADERS_KEPT_BACK: [&str; 6] =
    ["connection", "keep-alive", "content-length", "transfer-encoding", "set-cookie", "location"];

type Response = hyper::Response<UnsyncBoxBody<Bytes, io::Error>>;

/// A record of the model calls that an agent made in one turn.
#[derive(Default)]
pub struct Calls {
    /// Whether the agent's launcher has reported that the agent started.
    pub has_started: bool,
    /// There is one step for each call, in the order in which they were made.
    pub steps: Vec<Step>,
    /// How many calls are waiting for the budget or for the model.
    pub waiting: u32,
    pub paid: Vec<PaidCall>,
    /// Whether the agent hung up on a call before its answer began.
    pub has_given_up: bool,
    /// The error of the most recent call, if it failed.
    pub relay_error: Option<RelayError>,
    /// Why no more calls can be made: the run is stopped, its budget is spent, or its key is bad.
    pub blocked: Option<Fault>,
}

pub struct Relay<'a> {
    pub model: &'a Model,
    pub origin: &'a Origin,
    /// Takes the state of the agent's files, which shows what each of its steps changed.
    pub fingerprint: &'a (dyn Fn() -> Fingerprint + Sync),
    pub calls: watch::Sender<Calls>,
}

enum Piece {
    Head(StatusCode, HeaderMap),
    Text(String),
    /// The connection to the vendor failed, so the agent's must fail too.
    Break,
}

/// A call that is to be forwarded. It outlives the agent's connection, so that its cost is stored.
struct Job {
    request: ProxyRequest,
    position: usize,
    answer: mpsc::UnboundedSender<Piece>,
}

struct Forwarder<'a> {
    answer: &'a mpsc::UnboundedSender<Piece>,
    has_begun: bool,
}

impl Listener for Forwarder<'_> {
    fn head(&mut self, status: StatusCode, headers: &HeaderMap) {
        let mut headers = headers.clone();
        HEADERS_KEPT_BACK.iter().for_each(|name| drop(headers.remove(*name)));
        drop(self.answer.send(Piece::Head(status, headers)));
    }

    fn lines(&mut self, text: String) {
        self.has_begun |= self.answer.send(Piece::Text(text)).is_ok();
    }
}

impl Relay<'_> {
    /// Serves the agent until `work` is done, and then waits for the calls that are in flight.
    pub async fn serve_during<T>(
        &self,
        listener: UnixListener,
        work: impl Future<Output = T>,
    ) -> T {
        let (queue, mut queued) = mpsc::unbounded_channel();
        let mut connections = FuturesUnordered::new();
        let mut jobs = FuturesUnordered::new();
        let mut work = pin!(work);
        let done = loop {
            tokio::select! {
                done = &mut work => break done,
                Ok((stream, _)) = listener.accept(), if connections.len() < MAX_CONNECTIONS => {
                    let service = service_fn(|request| async { Ok::<_, Infallible>(self.answer(request, &queue).await) });
                    connections.push(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
                }
                Some(job) = queued.recv() => jobs.push(self.forward(job)),
                Some(_) = connections.next() => {}
                Some(()) = jobs.next() => {}
            }
        };
        drop(connections);
        while jobs.next().await.is_some() {}
        done
    }

    async fn answer(
        &self,
        request: Request<Incoming>,
        queue: &mpsc::UnboundedSender<Job>,
    ) -> Response {
        let (head, body) = request.into_parts();
        if head.uri == "/started" {
            self.calls.send_modify(|calls| calls.has_started = true);
            return Response::default();
        }
        if head.method != Method::POST {
            return refusal(404, "only calls to the model are passed on");
        }
        let Ok(body) = Limited::new(body, MAX_REQUEST_BYTES).collect().await else {
            return refusal(400, "the request must be at most 32 MiB");
        };
        let body = body.to_bytes();
        let request = match self.model.check_request(&head.uri, &head.headers, &body) {
            Ok(request) => request,
            Err((status, why)) => return refusal(status, why),
        };
        let position = self.calls.borrow().steps.len();
        if position >= MAX_CALLS {
            let why = format!("it made over {MAX_CALLS} calls in one turn");
            self.calls
                .send_modify(|calls| calls.relay_error = Some(RelayError::BadRequest(why.clone())));
            return refusal(400, &why);
        }
        let step = Step {
            files_before: (self.fingerprint)(),
            tool_calls: Vec::new(),
            missing_programs: missing_programs(&String::from_utf8_lossy(&body)),
        };
        self.calls.send_modify(|calls| {
            calls.steps.push(step);
            calls.waiting += 1;
        });
        let (answer, mut pieces) = mpsc::unbounded_channel();
        drop(queue.send(Job { request, position, answer }));
        let Some(Piece::Head(status, headers)) = pieces.recv().await else {
            let is_blocked = self.calls.borrow().blocked.is_some();
            return if is_blocked {
                refusal(400, "the run has been stopped")
            } else {
                refusal(502, "the model did not answer")
            };
        };
        let frames =
            stream::poll_fn(move |context| pieces.poll_recv(context)).map(|piece| match piece {
                Piece::Text(text) => Ok(Frame::data(Bytes::from(text))),
                Piece::Head(..) | Piece::Break => Err(io::Error::other("the answer broke off")),
            });
        let mut response = Response::new(StreamBody::new(frames).boxed_unsync());
        *response.status_mut() = status;
        *response.headers_mut() = headers;
        response
    }

    async fn forward(&self, Job { request, position, answer }: Job) {
        let mut forwarder = Forwarder { answer: &answer, has_begun: false };
        let forwarded =
            self.model.forward(request, self.origin, &mut forwarder, answer.closed(), GRACE).await;
        self.calls.send_modify(|calls| {
            calls.waiting -= 1;
            calls.has_given_up |= answer.is_closed() && !forwarder.has_begun;
            let tool_calls = forwarded.map_err(RelayError::Fault).and_then(|forwarded| {
                calls.paid.extend(forwarded.paid);
                if forwarded.is_broken {
                    drop(answer.send(Piece::Break));
                }
                forwarded.tool_calls
            });
            match tool_calls {
                Ok(tool_calls) => {
                    calls.steps[position].tool_calls = tool_calls;
                    calls.relay_error = None;
                }
                Err(RelayError::Fault(fault @ (Fault::Fatal(_) | Fault::Stopped))) => {
                    calls.blocked.get_or_insert(fault);
                }
                // An agent that has finished may well leave a side call behind, such as for a title.
                Err(_) if answer.is_closed() => calls.has_given_up = true,
                Err(error) => calls.relay_error = Some(error),
            }
        });
    }
}

fn refusal(status: u16, why: &str) -> Response {
    let text = serde_json::json!({"error": {"message": why}}).to_string();
    let mut response =
        Response::new(Full::from(text).map_err(|never| match never {}).boxed_unsync());
    *response.status_mut() = StatusCode::from_u16(status).unwrap_or(StatusCode::BAD_REQUEST);
    response
}
