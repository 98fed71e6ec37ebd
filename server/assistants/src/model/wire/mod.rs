//! The wire formats. Each is parsed leniently, since many servers follow a format only loosely.

mod anthropic;
mod events;
mod gemini;
mod openai;
mod responses;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use turnproof_domain::{Ending, ModelSettings, Provider, ToolCall, Usage};
use turnproof_protocols::{Message, Role};

use super::Reply;
pub use anthropic::VERSION as ANTHROPIC_VERSION;
pub use events::json;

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

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    ChatCompletions,
    Responses,
    Anthropic,
    Gemini,
}

/// An answer as one JSON value, whether or not it was streamed.
#[derive(Default)]
pub struct Body {
    /// This is null if the answer is something else, such as a proxy's error page.
    pub json: Value,
    /// Whether it is a stream that stopped before its last event.
    pub is_cut: bool,
}

impl Format {
    pub fn of(settings: &ModelSettings) -> Self {
        match settings.endpoint.provider {
            Provider::Openai | Provider::Azure if !settings.needs_responses_api => {
                Self::ChatCompletions
            }
            Provider::Openai | Provider::Azure | Provider::OpenaiResponses => Self::Responses,
            Provider::Anthropic => Self::Anthropic,
            Provider::Gemini => Self::Gemini,
        }
    }

    /// Returns the address that generates a reply. Only Gemini has another one for a stream.
    pub fn address(self, settings: &ModelSettings, streams: bool) -> String {
        let route = match self {
            Self::ChatCompletions => "chat/completions".into(),
            Self::Responses => "responses".into(),
            Self::Anthropic => "messages".into(),
            Self::Gemini => gemini::route(&settings.model, streams),
        };
        format!("{}/{route}", settings.endpoint.base_url)
    }

    pub fn request(self, settings: &ModelSettings, messages: &[Message]) -> Value {
        let folded = settings.lacks_system_role.then(|| without_system_role(messages));
        let messages = folded.as_deref().unwrap_or(messages);
        let mut body = match self {
            Self::ChatCompletions => openai::request(settings, messages),
            Self::Responses => responses::request(settings, messages),
            Self::Anthropic => anthropic::request(settings, messages),
            Self::Gemini => gemini::request(settings, messages),
        };
        if settings.streams && self != Self::Gemini {
            body["stream"] = json!(true);
        }
        self.apply_settings(&mut body, settings);
        body
    }

    /// Adds to a request, ours or an agent's, what every call of a run must have.
    pub fn apply_settings(self, body: &mut Value, settings: &ModelSettings) {
        if self != Self::Gemini {
            body["model"] = json!(settings.model);
        }
        // Without this, a stream in this format has no token counts.
        if self == Self::ChatCompletions && body["stream"] == true {
            merge(body, &json!({"stream_options": {"include_usage": true}}));
        }
        merge(body, &Value::Object(settings.endpoint.parameters.clone()));
        let Some(effort) = settings.reasoning_effort else { return };
        let asked = match self {
            Self::ChatCompletions => json!({"reasoning_effort": effort}),
            Self::Responses => json!({"reasoning": {"effort": effort}}),
            Self::Anthropic => json!({"output_config": {"effort": effort}}),
            Self::Gemini => return gemini::set_effort(body, effort),
        };
        merge(body, &asked);
    }

    pub fn parse(self, text: &str) -> Body {
        if let Some(json) = json(text) {
            return Body { json, is_cut: false };
        }
        let data = events::event_data(text);
        let mut events: Vec<Value> =
            data.iter().filter_map(|data| json(data)).filter(Value::is_object).collect();
        if events.is_empty() {
            return Body::default();
        }
        let error = events.iter().position(is_error).map(|at| events.split_off(at).remove(0));
        let mut body = match self {
            Self::ChatCompletions => {
                openai::assemble(&events, data.iter().any(|data| data == "[DONE]"))
            }
            Self::Responses => responses::assemble(events),
            Self::Anthropic => anthropic::assemble(events),
            Self::Gemini => gemini::assemble(events),
        };
        if let Some(error) = error {
            body.json["error"] = error.get("error").unwrap_or(&error).clone();
            body.is_cut = true;
        }
        body
    }

    /// Reads the reply in an answer. Returns `None` if there is none, or a server fault broke it off.
    pub fn reply(self, body: &Body) -> Option<Reply> {
        if body.is_cut || !body.json["error"].is_null() {
            return None;
        }
        let reply = match self {
            Self::ChatCompletions => openai::reply(&body.json),
            Self::Responses => responses::reply(&body.json),
            Self::Anthropic => anthropic::reply(&body.json),
            Self::Gemini => gemini::reply(&body.json),
        };
        reply.filter(|reply| reply.ending != Some(Ending::ProviderError))
    }

    pub fn usage(self, answer: &Value) -> Usage {
        match self {
            Self::ChatCompletions | Self::Responses => openai::usage(answer),
            Self::Anthropic => anthropic::usage(answer),
            Self::Gemini => gemini::usage(answer),
        }
    }

    pub fn tool_calls(self, answer: &Value) -> Vec<ToolCall> {
        match self {
            Self::ChatCompletions => openai::tool_calls(answer),
            Self::Responses => responses::tool_calls(answer),
            Self::Anthropic => anthropic::tool_calls(answer),
            Self::Gemini => gemini::tool_calls(answer),
        }
    }
}

/// Moves the system message to the start of the first user message.
fn without_system_role(messages: &[Message]) -> Vec<Message> {
    let (system, mut turns): (Vec<_>, Vec<_>) =
        messages.iter().cloned().partition(|message| message.role == Role::System);
    if let Some(first) = turns.first_mut() {
        let opening: String =
            system.iter().map(|message| format!("{}\n\n", message.content)).collect();
        first.content.insert_str(0, &opening);
    }
    turns
}

/// Builds a tool call. Arguments that come as JSON in a string are parsed.
fn tool_call(name: &Value, input: &Value) -> Option<ToolCall> {
    let parsed = input.as_str().and_then(json).filter(Value::is_object);
    Some(ToolCall { name: name.as_str()?.into(), input: parsed.unwrap_or_else(|| input.clone()) })
}

/// Lists the items of a JSON array. Any other value has none.
pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn is_error(event: &Value) -> bool {
    !event["error"].is_null() || event["type"] == "error"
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
