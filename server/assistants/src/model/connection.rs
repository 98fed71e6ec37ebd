//! Sending one request to an endpoint, with its credentials, and reading what comes back.

use std::time::Duration;

use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use reqwest::redirect::Policy;
use reqwest::{Client, StatusCode};
use serde_json::Value;
use turnproof_domain::{Endpoint, Error, Provider, Result, Usage};
use url::Url;

use super::key::Key;
use super::response::Cause;
use super::wire::{self, Body, Format};
use crate::Bill;
use crate::http::{self, root_cause};

const MAX_ANSWER_BYTES: usize = 64 << 20;
/// The statuses with which a gateway gives up on a model that may still be writing.
const GATEWAY_TIMEOUTS: [u16; 2] = [504, 524];

pub struct Connection {
    client: Client,
    endpoint: Endpoint,
    headers: HeaderMap,
    /// Everything that is redacted from what the server returns.
    secrets: Vec<Key>,
}

pub struct Outgoing<'a> {
    pub format: Format,
    pub address: String,
    pub headers: HeaderMap,
    pub body: &'a Value,
    pub seconds: u32,
}

/// Is shown an answer as it arrives, without any secret.
pub trait Listener: Send {
    fn head(&mut self, _status: StatusCode, _headers: &HeaderMap) {}
    /// Takes whole lines, and at the end whatever follows the last one.
    fn lines(&mut self, _text: String) {}
}

impl Listener for () {}

/// What came back for one request.
pub struct Received {
    pub format: Format,
    /// The status and the headers, unless none arrived.
    pub head: Option<(StatusCode, HeaderMap)>,
    pub text: String,
    pub body: Body,
    /// Why the answer did not arrive whole, if it did not.
    pub failure: Option<(Cause, String)>,
}

impl Connection {
    pub fn new(endpoint: &Endpoint) -> Result<Self> {
        let client =
            http::client(&endpoint.base_url).map_err(Error::Input)?.redirect(Policy::none());
        let client = client.build().map_err(|error| Error::Remote(root_cause(&error)))?;
        let (key_header, prefix) = match endpoint.provider {
            Provider::Openai | Provider::OpenaiResponses => ("authorization", "Bearer "),
            Provider::Azure => ("api-key", ""),
            Provider::Anthropic => ("x-api-key", ""),
            Provider::Gemini => ("x-goog-api-key", ""),
        };
        let invalid = |name: &str| {
            Error::Input(format!("the header {name:?} cannot be sent as it is written"))
        };
        let header_name = |name: &str| HeaderName::try_from(name).map_err(|_| invalid(name));
        let mut headers = HeaderMap::new();
        let mut secrets = Vec::new();
        if let Some(key) = Key::of(endpoint)? {
            headers.insert(key_header, key.header(prefix));
            secrets.push(key);
        }
        for (name, value) in &endpoint.headers {
            headers.insert(header_name(name)?, value.try_into().map_err(|_| invalid(name))?);
        }
        for (name, variable) in &endpoint.header_env {
            let secret = Key::of_header(name, variable)?;
            headers.insert(header_name(name)?, secret.header(""));
            secrets.push(secret);
        }
        Ok(Self { client, endpoint: endpoint.clone(), headers, secrets })
    }

    /// Redacts even a short secret, from a text where redacting too much does no harm.
    pub fn blank_error(&self, text: &str) -> String {
        self.secrets.iter().fold(text.into(), |text, secret| secret.blank_error(&text))
    }

    fn blanked(&self, bytes: &[u8]) -> String {
        let mut text = String::from_utf8_lossy(bytes).into_owned();
        self.secrets.iter().for_each(|secret| secret.blank_text(&mut text));
        text
    }

    /// Sends a request, and reads its answer until that ends, time runs out or `give_up` is ready.
    pub async fn send(
        &self,
        outgoing: Outgoing<'_>,
        listener: &mut dyn Listener,
        give_up: impl Future<Output = ()>,
    ) -> Received {
        let Outgoing { format, seconds, .. } = outgoing;
        let mut head = None;
        let mut bytes = Vec::new();
        let failure = tokio::select! {
            read = self.exchange(outgoing, listener, &mut head, &mut bytes) => read.err(),
            () = tokio::time::sleep(Duration::from_secs(seconds.into())) => Some((Cause::TimedOut, format!("timed out after {seconds} s"))),
            () = give_up => Some((Cause::TimedOut, "the agent gave up waiting for the model".into())),
        };
        let text = String::from_utf8_lossy(&bytes).into_owned();
        let mut body = format.parse(&text);
        self.secrets.iter().for_each(|secret| secret.blank_answer(&mut body.json));
        // A connection that fails after a stream's last event has lost nothing.
        let is_whole =
            body.json.is_object() && !body.is_cut && format.usage(&body.json).is_counted();
        let failure = failure.filter(|_| !is_whole).map(|(cause, why)| {
            (cause, format!("no answer from {}: {why}", self.endpoint.base_url))
        });
        Received { format, head, text, body, failure }
    }

    async fn exchange(
        &self,
        outgoing: Outgoing<'_>,
        listener: &mut dyn Listener,
        head: &mut Option<(StatusCode, HeaderMap)>,
        bytes: &mut Vec<u8>,
    ) -> Result<(), (Cause, String)> {
        let failed = |error: reqwest::Error| {
            let cause = if error.is_connect() { Cause::Unreachable } else { Cause::Failed };
            (cause, root_cause(&error))
        };
        let mut address = Url::parse(&outgoing.address)
            .map_err(|error| (Cause::Unreachable, error.to_string()))?;
        if !self.endpoint.query.is_empty() {
            address.query_pairs_mut().extend_pairs(&self.endpoint.query);
        }
        let mut headers = outgoing.headers;
        if outgoing.format == Format::Anthropic {
            headers
                .entry("anthropic-version")
                .or_insert(HeaderValue::from_static(wire::ANTHROPIC_VERSION));
        }
        let request = self
            .client
            .post(address)
            .json(outgoing.body)
            .headers(headers)
            .headers(self.headers.clone());
        let mut response = request.send().await.map_err(failed)?;
        let is_clean =
            |value: &HeaderValue| self.blanked(value.as_bytes()).as_bytes() == value.as_bytes();
        let clean = response.headers().iter().filter(|(_, value)| is_clean(value));
        let headers = clean.map(|(name, value)| (name.clone(), value.clone())).collect();
        listener.head(response.status(), &headers);
        *head = Some((response.status(), headers));
        // Only whole lines are passed on, so that a secret cannot slip through in two halves.
        let mut passed_on = 0;
        while let Some(chunk) = response.chunk().await.map_err(failed)? {
            if bytes.len() + chunk.len() > MAX_ANSWER_BYTES {
                return Err((
                    Cause::Failed,
                    format!("the answer is over {} MiB", MAX_ANSWER_BYTES >> 20),
                ));
            }
            let end = chunk.iter().rposition(|byte| *byte == b'\n').map(|at| bytes.len() + at + 1);
            bytes.extend_from_slice(&chunk);
            if let Some(end) = end {
                listener.lines(self.blanked(&bytes[passed_on..end]));
                passed_on = end;
            }
        }
        if passed_on < bytes.len() {
            listener.lines(self.blanked(&bytes[passed_on..]));
        }
        Ok(())
    }
}

impl Received {
    pub fn bill(&self) -> Bill {
        let usage = self.format.usage(&self.body.json);
        let so_far = usage
            .input_tokens
            .map_or_else(Usage::default, |_| [Usage::of(0, 0), usage].into_iter().sum());
        let Some((status, _)) = &self.head else {
            let has_left = !matches!(self.failure, Some((Cause::Unreachable, _)));
            return if has_left { Bill::Unconfirmed(so_far) } else { Bill::Nothing };
        };
        if self.body.is_cut || GATEWAY_TIMEOUTS.contains(&status.as_u16()) {
            Bill::Unconfirmed(so_far)
        } else if usage.is_counted() {
            Bill::Answered(usage)
        } else if !status.is_success() || !self.body.json["error"].is_null() {
            Bill::Nothing
        } else if self.failure.is_none() && self.format.reply(&self.body).is_some() {
            Bill::Answered(usage)
        } else {
            Bill::Unconfirmed(so_far)
        }
    }
}
