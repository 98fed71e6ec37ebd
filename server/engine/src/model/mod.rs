//! A model behind an endpoint: history in, reply out.

mod answer;
mod budget;
pub mod http;
mod key;
mod patience;
mod throttle;
mod wire;

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use reqwest::redirect::Policy;
use tokio::sync::watch;
use turnproof_domain::{Ending, ModelSettings, Price, Usage};
use turnproof_protocols::{Message, Role};

use crate::error::{clip, root_cause};
use crate::{Error, Result};
use answer::{Answer, Cause};
pub use budget::Budget;
use key::Key;
use patience::{LONGEST_HINT, Patience};
use throttle::Throttle;

/// After this many calls in a row have been given up, the endpoint counts as down.
const FAILURES_IN_A_ROW: u32 = 5;
const MOST_ANSWER_BYTES: usize = 64 << 20;
const MOST_SERVED_NAMES: usize = 10;
const LONGEST_TEST_SECONDS: u32 = 120;
/// Stands for an empty reply in a history, which Anthropic and Gemini would refuse.
const NO_REPLY: &str = "(no reply)";

#[derive(Debug, Default)]
pub struct Reply {
    pub text: String,
    pub reasoning: Option<String>,
    pub ending: Option<Ending>,
    pub finish_reason: Option<String>,
    /// The server's words, where it turned the request away.
    pub error: Option<String>,
    pub served: Option<String>,
    pub usage: Usage,
    pub latency: Duration,
}

/// Why there is no reply. Never the model's doing.
#[derive(Debug)]
pub enum Fault {
    /// Other calls may still work.
    Passing(String),
    /// No call will work until someone acts.
    Lasting(String),
    /// The run was paused or cancelled before the call was sent.
    Stopped,
}

/// What the models of one run share.
#[derive(Clone)]
pub struct Terms {
    pub concurrency: u32,
    pub budget: Option<Arc<Budget>>,
    /// Once true, nothing more is sent.
    pub stop: watch::Sender<bool>,
}

pub struct Model {
    client: reqwest::Client,
    key: Option<Key>,
    settings: Mutex<ModelSettings>,
    price: Option<Price>,
    terms: Terms,
    throttle: Throttle,
    failures_in_a_row: AtomicU32,
}

impl Terms {
    pub fn new(concurrency: u32, budget: Option<Budget>) -> Self {
        Self { concurrency, budget: budget.map(Arc::new), stop: watch::Sender::new(false) }
    }

    pub async fn unless_stopped<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        let mut stop = self.stop.subscribe();
        tokio::select! {
            biased;
            () = async { drop(stop.wait_for(|stopped| *stopped).await) } => None,
            done = work => Some(done),
        }
    }
}

impl Model {
    pub fn new(settings: ModelSettings, price: Option<Price>, terms: Terms) -> Result<Self> {
        let client = (http::client(&settings.endpoint.base_url).map_err(Error::Input)?)
            .redirect(Policy::none())
            .build()
            .map_err(|error| Error::Remote(root_cause(&error)))?;
        Ok(Self {
            client,
            key: Key::of(&settings.endpoint)?,
            settings: Mutex::new(settings),
            price,
            throttle: Throttle::new(terms.concurrency),
            terms,
            failures_in_a_row: AtomicU32::new(0),
        })
    }

    /// The settings that are really sent, and the names that were really served.
    pub fn settings(&self) -> MutexGuard<'_, ModelSettings> {
        self.settings.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub async fn reply(&self, mut messages: Vec<Message>) -> std::result::Result<Reply, Fault> {
        for message in messages.iter_mut().filter(|message| message.content.trim().is_empty()) {
            message.content = NO_REPLY.into();
        }
        let reservation = match &self.terms.budget {
            Some(budget) => Some(self.wait(budget.reserve()).await?.map_err(Fault::Lasting)?),
            None => None,
        };
        let reply = match self.ask(&messages, false).await {
            Err(Fault::Passing(why))
                if self.failures_in_a_row.fetch_add(1, Ordering::Relaxed) + 1
                    >= FAILURES_IN_A_ROW =>
            {
                return Err(Fault::Lasting(format!(
                    "{FAILURES_IN_A_ROW} calls in a row failed; the last: {why}"
                )));
            }
            other => other?,
        };
        self.failures_in_a_row.store(0, Ordering::Relaxed);
        if let Some(reservation) = reservation.filter(|_| reply.error.is_none()) {
            reservation.settle(self.price.as_ref().and_then(|price| price.cost(reply.usage)));
        }
        Ok(reply)
    }

    /// Makes one short call with the run's own settings, which it adapts where they are refused.
    pub async fn test(&self) -> Result<Usage> {
        let messages = [
            Message::new(Role::System, "Answer in one word."),
            Message::new(Role::User, "Say OK."),
        ];
        match self.ask(&messages, true).await {
            Ok(reply) => Ok(reply.usage),
            Err(Fault::Passing(why) | Fault::Lasting(why)) => Err(Error::Remote(format!(
                "the test call to {} failed: {why}",
                self.settings().model
            ))),
            Err(Fault::Stopped) => Err(Error::Stopped),
        }
    }

    /// Whether the last call was given up, and a trivial one fails too.
    pub async fn is_down(&self) -> bool {
        self.failures_in_a_row.load(Ordering::Relaxed) > 0 && self.test().await.is_err()
    }

    async fn wait<T>(&self, work: impl Future<Output = T>) -> std::result::Result<T, Fault> {
        self.terms.unless_stopped(work).await.ok_or(Fault::Stopped)
    }

    async fn ask(&self, messages: &[Message], is_test: bool) -> std::result::Result<Reply, Fault> {
        let mut patience = Patience::new(is_test);
        loop {
            let slot = self.wait(self.throttle.enter()).await?;
            let started = Instant::now();
            match self.call(messages, is_test).await {
                // With no earlier reply in it, the history's length is not the model's doing.
                Answer::Reply(Reply {
                    error: Some(why),
                    ending: Some(Ending::ContextOverflow),
                    ..
                }) if messages.iter().all(|message| message.role != Role::Assistant) => {
                    return Err(Fault::Passing(why));
                }
                Answer::Reply(reply) => {
                    slot.succeeded();
                    self.note_served(reply.served.as_deref());
                    return Ok(Reply { latency: started.elapsed(), ..reply });
                }
                Answer::Adapt(change) => change.apply(&mut self.settings()),
                Answer::Blocked(why) => return Err(Fault::Lasting(why)),
                Answer::Rejected(why) => return Err(Fault::Passing(why)),
                Answer::Retry { why, hint: Some(hint), .. } if hint > LONGEST_HINT => {
                    return Err(Fault::Lasting(format!(
                        "{why} (asked to wait {} s)",
                        hint.as_secs()
                    )));
                }
                Answer::Retry { why, cause, hint } => {
                    match cause {
                        Cause::Throttled | Cause::Overloaded => slot.throttled(hint),
                        _ => drop(slot),
                    }
                    match patience.after(cause, hint) {
                        Some(wait) => self.wait(tokio::time::sleep(wait)).await?,
                        // A limit that outlasts every try is a spent quota by another name.
                        None if cause == Cause::Throttled => {
                            return Err(Fault::Lasting(format!(
                                "{why} (the limit has not lifted)"
                            )));
                        }
                        None => return Err(Fault::Passing(why)),
                    }
                }
            }
        }
    }

    async fn call(&self, messages: &[Message], is_test: bool) -> Answer {
        let (sent, key) = (self.settings().clone(), self.key.as_ref());
        let seconds =
            sent.timeout_seconds.min(if is_test { LONGEST_TEST_SECONDS } else { u32::MAX });
        let unanswered = |cause, why: String| Answer::Retry {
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
            match http::body(response, MOST_ANSWER_BYTES).await {
                Ok(body) => {
                    answer::read(status, &headers, &String::from_utf8_lossy(&body), &sent, key)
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
        let name = name.map(|name| clip(name, 200));
        if let Some(name) =
            name.filter(|name| !served.contains(name) && served.len() < MOST_SERVED_NAMES)
        {
            served.push(name);
        }
    }
}
