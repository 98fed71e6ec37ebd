//! The client for a model behind an endpoint. It sends a history and returns the reply.

mod key;
mod proxy;
mod response;
mod retry_policy;
mod throttle;
mod wire;

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use reqwest::redirect::Policy;
use turnproof_domain::text::clipped;
use turnproof_domain::{Ending, Error, ModelSettings, Result, Usage};
use turnproof_protocols::{Message, Role};

use crate::http::root_cause;
use crate::{Answer, Fault, Meter, http};
use key::Key;
use response::{Cause, Change, Response};
use retry_policy::{MAX_RETRY_AFTER, RetryPolicy};
use throttle::Throttle;

pub use proxy::RelayError;

/// After this many calls in a row have failed despite retries, the endpoint counts as down.
const FAILURES_IN_A_ROW: u32 = 5;
const MAX_ANSWER_BYTES: usize = 64 << 20;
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
    pub usage: Usage,
    pub latency: Duration,
}

pub struct Model {
    client: reqwest::Client,
    key: Option<Key>,
    settings: Mutex<ModelSettings>,
    pub meter: Meter,
    throttle: Throttle,
    /// Counts of consecutive failures: first for new requests, then for those that may have failed
    /// before.
    failures_in_a_row: [AtomicU32; 2],
}

impl Model {
    pub fn new(settings: ModelSettings, meter: Meter) -> Result<Self> {
        let client = (http::client(&settings.endpoint.base_url).map_err(Error::Input)?)
            .redirect(Policy::none())
            .build()
            .map_err(|error| Error::Remote(root_cause(&error)))?;
        Ok(Self {
            client,
            key: Key::of(&settings.endpoint)?,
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

    /// Holds one turn's calls to the budget, and notices when the endpoint is down.
    pub async fn metered(
        &self,
        asking: impl Future<Output = Result<Answer, Fault>>,
        may_have_failed_before: bool,
    ) -> Result<Answer, Fault> {
        let reservation = self.meter.reserve().await?;
        let reply = match asking.await {
            Err(Fault::Transient(why)) => {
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
        if let Some(reservation) =
            reservation.filter(|_| reply.error.is_none() || reply.usage.is_counted())
        {
            reservation.settle(reply.usage);
        }
        Ok(reply)
    }

    /// Makes one short call with the run's settings, and adapts any that the server refuses.
    pub async fn test(&self) -> Result<Usage> {
        let messages = [
            Message::new(Role::System, "Answer in one word."),
            Message::new(Role::User, "Say OK."),
        ];
        match self.ask(&messages, true).await {
            Ok(reply) => Ok(reply.usage),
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

    /// Sends the messages, and tries again as the retry policy allows.
    pub async fn ask(&self, messages: &[Message], is_test: bool) -> Result<Reply, Fault> {
        let mut retry_policy = RetryPolicy::new(is_test);
        // A lower token limit for this call alone, set when the run's limit no longer fits.
        let mut room: Option<u32> = None;
        loop {
            let slot = self.meter.wait(self.throttle.enter()).await?;
            let started = Instant::now();
            let answer = match self.call(messages, room, is_test).await {
                Response::NoRoom(why) if is_test => {
                    match Change::halving_default_limit(&self.settings()) {
                        Some(change) => Response::Adapt(change),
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
                    return Ok(Reply { latency: started.elapsed(), ..reply });
                }
                Response::Adapt(change) => change.apply(&mut self.settings()),
                Response::Blocked(why) => return Err(Fault::Fatal(why)),
                Response::Rejected(why) | Response::NoRoom(why) => {
                    return Err(Fault::Transient(why));
                }
                Response::Forbidden(why) => {
                    drop(slot);
                    let is_this_request = !is_test && Box::pin(self.test()).await.is_ok();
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
                        Cause::Throttled | Cause::Overloaded => slot.throttled(hint),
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

    async fn call(&self, messages: &[Message], room: Option<u32>, is_test: bool) -> Response {
        let (mut sent, key) = (self.settings().clone(), self.key.as_ref());
        sent.max_tokens = room.or(sent.max_tokens);
        let seconds = sent.timeout_seconds.min(if is_test { MAX_TEST_SECONDS } else { u32::MAX });
        let unanswered = |cause, why: String| Response::Retry {
            why: format!("no answer from {}: {why}", sent.endpoint.base_url),
            cause,
            hint: None,
        };
        let exchange = async {
            let response = match wire::request(&self.client, &sent, key, messages).send().await {
                Ok(response) => response,
                Err(error) if error.is_connect() => {
                    return unanswered(Cause::Unreachable, root_cause(&error));
                }
                Err(error) => return unanswered(Cause::Failed, root_cause(&error)),
            };
            let (status, headers) = (response.status().as_u16(), response.headers().clone());
            match http::body(response, MAX_ANSWER_BYTES).await {
                Ok(body) => {
                    response::read(status, &headers, &String::from_utf8_lossy(&body), &sent, key)
                }
                Err(why) => unanswered(Cause::Failed, why),
            }
        };
        let answer = tokio::time::timeout(Duration::from_secs(seconds.into()), exchange).await;
        answer
            .unwrap_or_else(|_| unanswered(Cause::TimedOut, format!("timed out after {seconds} s")))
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
