//! A model behind an endpoint: history in, reply out.

pub mod http;
mod openai;

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use reqwest::header::HeaderMap;
use reqwest::redirect::Policy;
use secrecy::{ExposeSecret, SecretString};
use turnproof_domain::{Ending, ModelSettings, Usage};
use turnproof_protocols::{Message, Role};

use crate::error::{clip, root_cause};
use crate::{Error, Result};
use openai::Answer;

const TRIES: u32 = 6;
const FIRST_WAIT: Duration = Duration::from_millis(250);
/// Asked to wait longer than this, a run pauses instead.
const LONGEST_WAIT: Duration = Duration::from_secs(120);
/// After this many calls in a row have been given up, the endpoint counts as down.
const FAILURES_IN_A_ROW: u32 = 5;
const MOST_ANSWER_BYTES: usize = 64 << 20;
const MOST_SERVED_NAMES: usize = 10;
/// A shorter key is a placeholder, and blanking it out would damage replies.
const SHORTEST_SECRET: usize = 12;

#[derive(Debug, Default)]
pub struct Reply {
    pub text: String,
    pub reasoning: Option<String>,
    pub ending: Option<Ending>,
    pub finish_reason: Option<String>,
    /// The server's words for a context overflow.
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
}

pub struct Model {
    client: reqwest::Client,
    key: Option<SecretString>,
    settings: Mutex<ModelSettings>,
    failures_in_a_row: AtomicU32,
}

impl Model {
    pub fn new(settings: ModelSettings) -> Result<Self> {
        let read_key = |variable: &String| match std::env::var(variable) {
            Ok(key) if !key.trim().is_empty() => Ok(SecretString::from(key.trim())),
            // The name is not repeated: it may be the key itself, given by mistake.
            _ => Err(Error::Input(
                "the environment variable that should hold the API key is not set".into(),
            )),
        };
        let key = settings.endpoint.key_env.as_ref().map(read_key).transpose()?;
        let client = (http::client(&settings.endpoint.base_url).map_err(Error::Input)?)
            .redirect(Policy::none())
            .timeout(Duration::from_secs(settings.timeout_seconds.into()))
            .build()
            .map_err(|error| Error::Remote(root_cause(&error)))?;
        Ok(Self {
            client,
            key,
            settings: Mutex::new(settings),
            failures_in_a_row: AtomicU32::new(0),
        })
    }

    /// The settings that are really sent, and the names that were really served.
    pub fn settings(&self) -> MutexGuard<'_, ModelSettings> {
        self.settings.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub async fn reply(&self, messages: &[Message]) -> std::result::Result<Reply, Fault> {
        match self.ask(messages, TRIES).await {
            Err(Fault::Passing(why))
                if self.failures_in_a_row.fetch_add(1, Ordering::Relaxed) + 1
                    >= FAILURES_IN_A_ROW =>
            {
                Err(Fault::Lasting(format!(
                    "{FAILURES_IN_A_ROW} calls in a row failed; the last: {why}"
                )))
            }
            other => other.inspect(|_| self.failures_in_a_row.store(0, Ordering::Relaxed)),
        }
    }

    /// Whether the last call was given up, and a trivial one fails too.
    pub async fn is_down(&self) -> bool {
        let settings = self.settings().clone();
        self.failures_in_a_row.load(Ordering::Relaxed) > 0
            && test_connection(&settings).await.is_err()
    }

    async fn ask(&self, messages: &[Message], tries: u32) -> std::result::Result<Reply, Fault> {
        let mut tried = 0;
        loop {
            let (sent, started) = (self.settings().clone(), Instant::now());
            let (answer, asked_wait) = self.call(&sent, messages).await.unwrap_or_else(|why| {
                (Answer::Retry(format!("no answer from {}: {why}", sent.endpoint.base_url)), None)
            });
            match answer {
                // With no earlier reply in it, the history's length is not the model's doing.
                Answer::Reply(Reply { error: Some(why), .. })
                    if messages.iter().all(|message| message.role != Role::Assistant) =>
                {
                    return Err(Fault::Passing(why));
                }
                Answer::Reply(reply) => {
                    self.note_served(reply.served.as_deref());
                    return Ok(Reply { latency: started.elapsed(), ..reply });
                }
                Answer::Adapt(adapted) => {
                    // Another call may have adapted them further in the meantime.
                    let mut settings = self.settings();
                    settings.temperature = settings.temperature.and(adapted.temperature);
                    settings.token_limit_field =
                        settings.token_limit_field.max(adapted.token_limit_field);
                }
                Answer::Blocked(why) => return Err(Fault::Lasting(why)),
                Answer::Rejected(why) => return Err(Fault::Passing(why)),
                Answer::Retry(why) => {
                    let wait = asked_wait.unwrap_or(FIRST_WAIT * 2_u32.pow(tried));
                    tried += 1;
                    if wait > LONGEST_WAIT {
                        return Err(Fault::Lasting(format!(
                            "{why} (asked to wait {} s)",
                            wait.as_secs()
                        )));
                    } else if tried >= tries {
                        return Err(Fault::Passing(why));
                    }
                    tokio::time::sleep(wait).await;
                }
            }
        }
    }

    async fn call(
        &self,
        settings: &ModelSettings,
        messages: &[Message],
    ) -> std::result::Result<(Answer, Option<Duration>), String> {
        let url = format!("{}/chat/completions", settings.endpoint.base_url);
        let mut request = self.client.post(url).json(&openai::request(settings, messages));
        let key = self.key.as_ref().map(ExposeSecret::expose_secret);
        if let Some(key) = key {
            request = request.bearer_auth(key);
        }
        let response = request.send().await.map_err(|error| root_cause(&error))?;
        let (status, wait) = (response.status().as_u16(), retry_after(response.headers()));
        let mut body =
            String::from_utf8_lossy(&http::body(response, MOST_ANSWER_BYTES).await?).into_owned();
        if let Some(key) = key.filter(|key| key.len() >= SHORTEST_SECRET) {
            body = body.replace(key, "[key]");
        }
        Ok((openai::read(status, &body, settings), wait))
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

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let number = |name| headers.get(name)?.to_str().ok()?.trim().parse::<f64>().ok();
    let seconds =
        number("retry-after-ms").map(|ms| ms / 1000.0).or_else(|| number("retry-after"))?;
    Duration::try_from_secs_f64(seconds).ok()
}

/// Makes one short call, and returns the name of the model that answered.
pub async fn test_connection(settings: &ModelSettings) -> Result<String> {
    let brief = ModelSettings {
        max_tokens: Some(16),
        timeout_seconds: settings.timeout_seconds.min(120),
        ..settings.clone()
    };
    match Model::new(brief)?.ask(&[Message::new(Role::User, "Say OK.")], 1).await {
        Ok(reply) => Ok(clip(reply.served.as_ref().unwrap_or(&settings.model), 200)),
        Err(Fault::Passing(why) | Fault::Lasting(why)) => Err(Error::Remote(why)),
    }
}
