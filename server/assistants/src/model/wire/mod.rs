//! The wire formats. Each is parsed leniently, since many servers follow a format only loosely.

mod anthropic;
pub mod gemini;
mod openai;

use eventsource_stream::Eventsource;
use futures_util::{FutureExt, StreamExt, stream};
use reqwest::{Client, RequestBuilder};
use serde::de::DeserializeOwned;
use serde_json::Value;
use std::convert::Infallible;
use turnproof_domain::{Ending, ModelSettings, Provider, Usage};
use turnproof_protocols::Message;
use turnproof_protocols::reply::split_reasoning;

use super::Reply;
use super::key::Key;

/// Declares the structs that an answer is read into. A field that is missing or has another type is
/// taken to be absent, and an item of another type is left out of its list.
macro_rules! lenient {
    ($(#[$meta:meta])* struct $name:ident $fields:tt $($rest:tt)*) => {
        #[serde_with::apply(
            Option => #[serde(with = "serde_with::As::<serde_with::DefaultOnError>")],
            Vec => #[serde(with = "serde_with::As::<serde_with::DefaultOnError<serde_with::VecSkipError<serde_with::Same>>>")],
        )]
        #[derive(Default, serde::Deserialize)]
        #[serde(default)]
        $(#[$meta])*
        struct $name $fields
        lenient! { $($rest)* }
    };
    () => {};
}
use lenient;

pub fn request(
    client: &Client,
    settings: &ModelSettings,
    key: Option<&Key>,
    messages: &[Message],
) -> RequestBuilder {
    let base = &settings.endpoint.base_url;
    let provider = settings.endpoint.provider;
    let (address, mut body) = match provider {
        Provider::Openai | Provider::Azure => {
            (format!("{base}/chat/completions"), openai::request(settings, messages))
        }
        Provider::Anthropic => (format!("{base}/messages"), anthropic::request(settings, messages)),
        Provider::Gemini => (gemini::url(settings), gemini::request(settings, messages)),
    };
    merge(&mut body, &Value::Object(settings.endpoint.parameters.clone()));
    authorised(client.post(address), provider, key).json(&body)
}

pub fn authorised(
    request: RequestBuilder,
    provider: Provider,
    key: Option<&Key>,
) -> RequestBuilder {
    let (request, header, prefix) = match provider {
        Provider::Openai => (request, "authorization", "Bearer "),
        Provider::Azure => (request, "api-key", ""),
        Provider::Anthropic => {
            (request.header("anthropic-version", anthropic::VERSION), "x-api-key", "")
        }
        Provider::Gemini => (request, "x-goog-api-key", ""),
    };
    match key {
        Some(key) => request.header(header, key.header(prefix)),
        None => request,
    }
}

/// Returns an answer's token usage and the model that gave it, whether or not it was streamed.
/// Returns `None` for an error.
pub fn account(provider: Provider, body: &str) -> Option<(Usage, Option<String>)> {
    let whole = Some(parse(provider, body)).filter(Value::is_object);
    let parts: Vec<Value> = whole.map_or_else(|| events(body).collect(), |whole| vec![whole]);
    if parts.is_empty() || parts.iter().any(is_error) {
        return None;
    }
    let usage = |part| match provider {
        Provider::Openai | Provider::Azure => openai::usage(part),
        Provider::Anthropic => anthropic::usage(part),
        Provider::Gemini => gemini::usage(part),
    };
    let served = parts.iter().find_map(|part| {
        joined(part["model"].as_str()).or_else(|| joined(part["modelVersion"].as_str()))
    });
    Some((parts.iter().map(usage).rfind(Usage::is_counted).unwrap_or_default(), served))
}

/// Returns an answer as JSON, or the error that ended a stream. The result is null if the body is
/// something else, such as a proxy's error page.
pub fn parse(provider: Provider, body: &str) -> Value {
    let streamed = || match provider {
        Provider::Anthropic => Some(anthropic::assemble(body)),
        _ => events(body).find(is_error),
    };
    serde_json::from_str(body).ok().or_else(streamed).unwrap_or_default()
}

/// Reads the reply in an answer. Returns `None` if there is none, or a server fault broke it off.
pub fn reply(provider: Provider, answer: &Value) -> Option<Reply> {
    let reply = match provider {
        Provider::Openai | Provider::Azure => openai::reply(answer),
        Provider::Anthropic => anthropic::reply(answer),
        Provider::Gemini => gemini::reply(answer),
    };
    reply.filter(|reply| reply.ending != Some(Ending::ProviderError)).map(without_inline_reasoning)
}

fn without_inline_reasoning(reply: Reply) -> Reply {
    let (thought, text) = split_reasoning(&reply.text);
    let reasoning = joined([reply.reasoning.as_deref().unwrap_or_default(), thought]);
    Reply { text: text.into(), reasoning, ..reply }
}

/// Reads the JSON of each server-sent event in a body that has arrived whole.
fn events(body: &str) -> impl Iterator<Item = Value> {
    // The added blank line ends a last event that the server left open.
    let chunks = stream::iter([body, "\n\n"].map(Ok::<_, Infallible>));
    let events = chunks.eventsource().collect::<Vec<_>>().now_or_never().unwrap_or_default();
    let events =
        events.into_iter().flatten().filter_map(|event| serde_json::from_str(&event.data).ok());
    // The Responses API wraps its answer in an event.
    events.map(|mut event: Value| event.get_mut("response").map(Value::take).unwrap_or(event))
}

fn is_error(part: &Value) -> bool {
    !part["error"].is_null() || part["type"] == "error"
}

fn merge(into: &mut Value, from: &Value) {
    match (into, from) {
        (Value::Object(into), Value::Object(from)) => {
            from.iter()
                .for_each(|(name, value)| merge(into.entry(name).or_insert(Value::Null), value));
        }
        (into, from) => *into = from.clone(),
    }
}

/// Reads an answer into the structs of its format. An answer of another shape gives the defaults.
fn read<T: DeserializeOwned + Default>(answer: &Value) -> T {
    T::deserialize(answer).unwrap_or_default()
}

fn non_empty(text: Option<String>) -> Option<String> {
    text.filter(|text| !text.is_empty())
}

/// Joins texts, and returns nothing if the result would be empty.
fn joined<'a>(texts: impl IntoIterator<Item = &'a str>) -> Option<String> {
    Some(texts.into_iter().collect::<String>()).filter(|text| !text.is_empty())
}
