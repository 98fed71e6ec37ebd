//! The client for a model behind an endpoint. It sends a history and returns the reply.

mod adaptation;
mod client_tools;
mod connection;
mod key;
mod proxy;
mod response;
mod retry_policy;
mod throttle;
mod wire;

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use reqwest::header::HeaderMap;
use turnproof_domain::text::clipped;
use turnproof_domain::{Ending, Error, ModelSettings, Result, Usage};
use turnproof_protocols::reply::split_reasoning;
use turnproof_protocols::{Message, Role};

use crate::{Answer, Fault, Meter, Origin, PaidCall};
use adaptation::Change;
use connection::{Connection, Outgoing, Received};
use response::{Cause, Response};
use retry_policy::{MAX_RETRY_AFTER, RetryPolicy};
use throttle::Throttle;
use wire::Format;

pub use connection::Listener;
pub use proxy::{ProxyRequest, RelayError};

/// After this many calls in a row have failed despite retries, the endpoint counts as down.
const FAILURES_IN_A_ROW: u32 = 5;
/// How many times a reply is asked to go on, where a server ends it at a limit for one request.
const MAX_CONTINUATIONS: u32 = 16;
const MAX_SERVED_NAMES: usize = 10;
/// The lowest limit on a reply's tokens that is worth trying. No program fits in less.
const MIN_REPLY_TOKENS: u32 = 32;
const MAX_TEST_SECONDS: u32 = 120;

#[derive(Debug, Default)]
pub struct Reply {
    pub text: String,
    pub reasoning: Option<String>,

    pub ending: Option<Ending>,
    pub finish_reason: Option<String>,
    /// The server's error message, if it rejected the request.
    pub error: Option<String>,
    pub served: Option<String>,
    /// The token with which the same request goes on from the end of this text.
    pub continuation: Option<String>,
    /// The calls that were answered on the way to this reply.
    pub calls: Vec<PaidCall>,
    pub latency: Duration,
}

impl Reply {
    /// Joins this to the part of the reply that came before it.
    fn after(self, earlier: Self) -> Self {
        Self {
            text: earlier.text + &self.text,
            reasoning: earlier.reasoning.into_iter().chain(self.reasoning).reduce(|a, b| a + &b),
            calls: [earlier.calls, self.calls].concat(),
            latency: earlier.latency + self.latency,
            ..self
        }
    }

    fn without_inline_reasoning(self) -> Self {
        let (thought, text) = split_reasoning(&self.text);
        let reasoning = self.reasoning.unwrap_or_default() + thought;
        Self {
            text: text.into(),
            reasoning: Some(reasoning).filter(|text| !text.is_empty()),
            ..self
        }
    }
}

pub struct Model {
    connection: Connection,
    settings: Mutex<ModelSettings>,
    pub meter: Meter,
    throttle: Throttle,
    /// Counts of consecutive failures: first for new requests, then for those that may have failed
    /// before.
    failures_in_a_row: [AtomicU32; 2],
    /// The turn that failed last. A call to see whether the server is down is charged to it.
    last_failed: Mutex<Origin>,
}

impl Model {
    pub fn new(settings: ModelSettings, meter: Meter) -> Result<Self> {
        Ok(Self {
            connection: Connection::new(&settings.endpoint)?,
            last_failed: Mutex::default(),
            settings: Mutex::new(settings),
            throttle: Throttle::new(meter.control.concurrency),
            meter,
            failures_in_a_row: Default::default(),
        })
    }

    /// Returns the settings that are really sent, and the model names that the server reported.
    pub fn settings(&self) -> MutexGuard<'_, ModelSettings> {
        self.settings.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits for one turn's answer, and notices when the endpoint is down.
    pub async fn watching_for_outage(
        &self,
        asking: impl Future<Output = Result<Answer, Fault>>,
        origin: &Origin,
        may_have_failed_before: bool,
    ) -> Result<Answer, Fault> {
        let reply = match asking.await {
            Err(Fault::Transient(why)) => {
                self.last_failed.lock().unwrap_or_else(PoisonError::into_inner).clone_from(origin);
                let failures = self.failures_in_a_row[usize::from(may_have_failed_before)]
                    .fetch_add(1, Ordering::Relaxed)
                    + 1;
                if failures >= FAILURES_IN_A_ROW
                    && (!may_have_failed_before || self.is_down().await)
                {
                    return Err(Fault::Fatal(format!(
                        "{FAILURES_IN_A_ROW} calls in a row failed; the last: {why}"
                    )));
                }
                return Err(Fault::Transient(why));
            }
            other => other?,
        };
        self.note_success();
        Ok(reply)
    }

    /// Makes one short call with the run's settings, and adapts any that the server refuses.
    pub async fn test(&self) -> Result<Usage> {
        let origin = self.last_failed.lock().unwrap_or_else(PoisonError::into_inner).clone();
        self.test_for(&origin).await
    }

    async fn test_for(&self, origin: &Origin) -> Result<Usage> {
        let messages = [
            Message::new(Role::System, "Answer in one word."),
            Message::new(Role::User, "Say OK."),
        ];
        match self.ask(&messages, origin, true).await {
            Ok(reply) => Ok(reply.calls.iter().map(|call| call.usage).sum()),
            Err(Fault::Transient(why) | Fault::Fatal(why)) => Err(Error::Remote(format!(
                "the test call to {} failed: {why}",
                self.settings().model
            ))),
            Err(Fault::Stopped) => Err(Error::Stopped),
        }
    }

    /// Says whether the last call failed after all its retries, and a trivial one fails too.
    pub async fn is_down(&self) -> bool {
        let is_down = self.failures_in_a_row.iter().any(|count| count.load(Ordering::Relaxed) > 0)
            && self.test().await.is_err();
        if !is_down {
            self.note_success();
        }
        is_down
    }

    fn note_success(&self) {
        self.failures_in_a_row.iter().for_each(|count| count.store(0, Ordering::Relaxed));
    }

    /// Asks for a reply, in as many parts as the server gives it in.
    pub async fn ask(
        &self,
        messages: &[Message],
        origin: &Origin,
        is_test: bool,
    ) -> Result<Reply, Fault> {
        let mut reply = self.ask_for_part(messages, None, origin, is_test).await?;
        for _ in 0..MAX_CONTINUATIONS {
            let Some(token) = reply.continuation.take() else { break };
            reply = self.ask_for_part(messages, Some(&token), origin, is_test).await?.after(reply);
        }
        Ok(reply.without_inline_reasoning())
    }

    /// Sends the messages, and tries again as the retry policy allows.
    async fn ask_for_part(
        &self,
        messages: &[Message],
        continuation: Option<&str>,
        origin: &Origin,
        is_test: bool,
    ) -> Result<Reply, Fault> {
        let mut retry_policy = RetryPolicy::new(is_test);
        let mut calls = Vec::new();
        // A lower token limit for this call alone, set when the run's limit no longer fits.
        let mut room: Option<u32> = None;
        loop {
            let slot = self.meter.wait(self.throttle.enter()).await?;
            let permit = self.meter.admit(self.meter.reserve().await?, origin).await?;
            let mut sent = self.settings().clone();
            sent.max_tokens = room.or(sent.max_tokens);
            let started = Instant::now();
            let received = self.call(&sent, messages, continuation, is_test).await;
            let latency = started.elapsed();
            calls.extend(permit.settle(received.bill()).await);
            let answer = match response::read(&received, &sent, &self.connection) {
                Response::NoRoom(why) if is_test => {
                    match Change::halving_default_limit(&self.settings()) {
                        Some(change) => Response::Adapt(change, why),
                        None => Response::Blocked(format!(
                            "{why} (lower the limit on a reply's tokens)"
                        )),
                    }
                }
                Response::NoRoom(why) => {
                    room = room.or(self.settings().max_tokens).map(|most| most / 4 * 3);
                    if room >= Some(MIN_REPLY_TOKENS) {
                        continue;
                    }
                    Response::Reply(Reply {
                        ending: Some(Ending::ContextOverflow),
                        error: Some(why),
                        ..Reply::default()
                    })
                }
                Response::Reply(reply @ Reply { ending: Some(Ending::Truncated), .. })
                    if room.is_some() =>
                {
                    Response::Reply(Reply { ending: Some(Ending::ContextOverflow), ..reply })
                }
                other => other,
            };
            match answer {
                // The history holds no earlier reply, so the overflow is not the model's fault.
                Response::Reply(Reply {
                    error: Some(why),
                    ending: Some(Ending::ContextOverflow),
                    ..
                }) if messages.iter().all(|message| message.role != Role::Assistant) => {
                    return Err(Fault::Transient(why));
                }
                Response::Reply(reply) => {
                    slot.succeeded();
                    self.note_served(reply.served.as_deref());
                    return Ok(Reply { latency, calls, ..reply });
                }
                Response::Adapt(change, _) => change.apply(&mut self.settings()),
                Response::Blocked(why) => return Err(Fault::Fatal(why)),
                Response::Rejected(why) | Response::NoRoom(why) => {
                    return Err(Fault::Transient(why));
                }
                Response::Forbidden(why) => {
                    drop(slot);
                    let is_this_request = !is_test && Box::pin(self.test_for(origin)).await.is_ok();
                    return Err(if is_this_request {
                        Fault::Transient(why)
                    } else {
                        Fault::Fatal(format!("{why} (check the API key)"))
                    });
                }
                Response::Retry { why, hint: Some(hint), .. } if hint > MAX_RETRY_AFTER => {
                    return Err(Fault::Fatal(format!(
                        "{why} (asked to wait {} s)",
                        hint.as_secs()
                    )));
                }
                Response::Retry { why, cause, hint } => {
                    match cause {
                        Cause::Throttled | Cause::Overloaded | Cause::Unavailable => {
                            slot.throttled(hint)
                        }
                        _ => drop(slot),
                    }
                    match retry_policy.after(cause, hint) {
                        Some(wait) => self.meter.wait(tokio::time::sleep(wait)).await?,
                        // A rate limit that outlasts every retry is treated as a spent quota.
                        None if cause == Cause::Throttled => {
                            return Err(Fault::Fatal(format!("{why} (the limit has not lifted)")));
                        }
                        None => return Err(Fault::Transient(why)),
                    }
                }
            }
        }
    }

    async fn call(
        &self,
        sent: &ModelSettings,
        messages: &[Message],
        continuation: Option<&str>,
        is_test: bool,
    ) -> Received {
        let format = Format::of(sent);
        let mut body = format.request(sent, messages);
        if let Some(token) = continuation {
            body["continuationToken"] = token.into();
        }
        let outgoing = Outgoing {
            format,
            address: format.address(sent, sent.streams),
            headers: HeaderMap::new(),
            body: &body,
            seconds: sent.timeout_seconds.min(if is_test { MAX_TEST_SECONDS } else { u32::MAX }),
        };
        self.connection.send(outgoing, &mut (), std::future::pending()).await
    }

    fn note_served(&self, name: Option<&str>) {
        let served = &mut self.settings().served;
        let name = name.map(|name| clipped(name, 200));
        if let Some(name) =
            name.filter(|name| !served.contains(name) && served.len() < MAX_SERVED_NAMES)
        {
            served.push(name);
        }
    }
}
