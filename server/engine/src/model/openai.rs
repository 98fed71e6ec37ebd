//! The Chat Completions wire format, read leniently, since many servers speak it loosely.

use serde_json::{Value, json};
use turnproof_domain::{Ending, ModelSettings, TokenLimitField, Usage};
use turnproof_protocols::Message;

use super::Reply;
use crate::error::clip;

/// How servers word a history that no longer fits.
const OVERFLOW_PHRASES: [&str; 8] = [
    "context_length_exceeded",
    "context length",
    "context size",
    "context window",
    "exceed_context_size",
    "maximum model length",
    "prompt is too long",
    "input is too long",
];

pub enum Answer {
    Reply(Reply),
    /// The same request may work later.
    Retry(String),
    /// It would work with these settings.
    Adapt(Box<ModelSettings>),
    /// This request will never work.
    Rejected(String),
    /// No request will work until someone acts.
    Blocked(String),
}

pub fn request(settings: &ModelSettings, messages: &[Message]) -> Value {
    let mut body = json!({"model": settings.model, "messages": messages});
    if let Some(temperature) = settings.temperature {
        body["temperature"] = json!(temperature);
    }
    if let Some(most) = settings.max_tokens {
        body[settings.token_limit_field.to_string()] = json!(most);
    }
    body
}

pub fn read(status: u16, body: &str, sent: &ModelSettings) -> Answer {
    let json: Value = serde_json::from_str(body).unwrap_or_default();
    if status == 200
        && json["error"].is_null()
        && let Some(reply) = reply(&json)
    {
        return Answer::Reply(reply);
    }
    let said = [&json["error"]["message"], &json["error"], &json["message"]]
        .into_iter()
        .find_map(Value::as_str);
    let why = format!("status {status}: {}", clip(said.unwrap_or(body).trim(), 400));
    let lower = body.to_lowercase();
    let overflow = OVERFLOW_PHRASES.iter().any(|phrase| lower.contains(phrase));
    match status {
        300..=399 => Answer::Blocked(format!(
            "status {status}: a redirect, which is never followed; check the base URL"
        )),
        401 | 403 => Answer::Blocked(format!("{why} (check the API key)")),
        404 | 405 => Answer::Blocked(format!(
            "{why} (check the model's name, and that the base URL ends in /v1)"
        )),
        402 => Answer::Blocked(why),
        429 if lower.contains("insufficient_quota") => Answer::Blocked(why),
        408 | 409 | 429 => Answer::Retry(why),
        400..=499 if overflow && sent.max_tokens.is_some() && lower.contains("max_tokens") => {
            Answer::Blocked(format!(
                "{why} (the limit on a reply's tokens leaves the history no room)"
            ))
        }
        400..=499 if overflow => Answer::Reply(Reply {
            ending: Some(Ending::ContextOverflow),
            error: Some(why),
            ..Reply::default()
        }),
        400..=499 => adapted(sent, &lower)
            .map_or(Answer::Rejected(why), |settings| Answer::Adapt(settings.into())),
        _ => Answer::Retry(why),
    }
}

/// The settings without what the server complains of. Each change can happen only once.
fn adapted(sent: &ModelSettings, complaint: &str) -> Option<ModelSettings> {
    let sent_max_tokens =
        sent.max_tokens.is_some() && sent.token_limit_field == TokenLimitField::MaxTokens;
    if sent.temperature.is_some() && complaint.contains("temperature") {
        Some(ModelSettings { temperature: None, ..sent.clone() })
    } else if sent_max_tokens && complaint.contains("max_tokens") {
        Some(ModelSettings {
            token_limit_field: TokenLimitField::MaxCompletionTokens,
            ..sent.clone()
        })
    } else {
        None
    }
}

fn reply(json: &Value) -> Option<Reply> {
    let choice = &json["choices"][0];
    let message = choice.get("message").filter(|message| message.is_object())?;
    let string = |value: &Value| value.as_str().filter(|text| !text.is_empty()).map(str::to_owned);
    let (finish_reason, refusal) = (string(&choice["finish_reason"]), string(&message["refusal"]));
    let ending = match finish_reason.as_deref() {
        Some("error") => return None,
        Some("length") => Some(Ending::Truncated),
        Some("content_filter") => Some(Ending::Refusal),
        _ => refusal.is_some().then_some(Ending::Refusal),
    };
    let content = match &message["content"] {
        Value::Array(parts) => {
            Some(parts.iter().filter_map(|part| part["text"].as_str()).collect())
        }
        other => string(other),
    };
    Some(Reply {
        text: content.or(refusal).unwrap_or_default(),
        reasoning: string(&message["reasoning"]).or_else(|| string(&message["reasoning_content"])),
        ending,
        finish_reason,
        served: string(&json["model"]),
        usage: Usage {
            input_tokens: json["usage"]["prompt_tokens"].as_u64(),
            output_tokens: json["usage"]["completion_tokens"].as_u64(),
        },
        ..Reply::default()
    })
}
