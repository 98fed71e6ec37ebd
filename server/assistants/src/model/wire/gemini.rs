//! Gemini's generateContent.

use serde_json::{Value, json};
use turnproof_domain::{Ending, ModelSettings, Usage};
use turnproof_protocols::{Message, Role};

use super::{Reply, items, joined, string};

pub fn url(settings: &ModelSettings) -> String {
    let name = settings.model.trim_start_matches("models/");
    let name: String = url::form_urlencoded::byte_serialize(name.as_bytes()).collect();
    format!("{}/models/{name}:generateContent", settings.endpoint.base_url)
}

pub fn request(settings: &ModelSettings, messages: &[Message]) -> Value {
    let (system, turns): (Vec<_>, Vec<_>) =
        messages.iter().partition(|message| message.role == Role::System);
    let content = |message: &Message| {
        let role = if message.role == Role::Assistant { "model" } else { "user" };
        json!({"role": role, "parts": [{"text": message.content}]})
    };
    let mut body = json!({"contents": turns.into_iter().map(content).collect::<Value>()});
    if let Some(system) = joined(system.iter().map(|message| &*message.content)) {
        body["systemInstruction"] = json!({"parts": [{"text": system}]});
    }
    if let Some(temperature) = settings.temperature {
        body["generationConfig"]["temperature"] = json!(temperature);
    }
    if let Some(most) = settings.max_tokens {
        body["generationConfig"]["maxOutputTokens"] = json!(most);
    }
    body
}

pub fn reply(answer: &Value) -> Option<Reply> {
    let candidate = &answer["candidates"][0];
    let parts = |thought: bool| {
        let parts = items(&candidate["content"]["parts"])
            .filter(|part| (part["thought"] == true) == thought);
        joined(parts.filter_map(|part| part["text"].as_str()))
    };
    // A prompt that was filtered has no candidates at all.
    let blocked = string(&answer["promptFeedback"]["blockReason"]);
    let (text, finish_reason) = (parts(false), string(&candidate["finishReason"]));
    let ending = match finish_reason.as_deref() {
        _ if blocked.is_some() => Some(Ending::Refusal),
        Some(reason) if let Some(ending) = Ending::of_finish_reason(reason) => Some(ending),
        // No tools are offered, so trying to call one is the model's own mistake.
        Some(
            "STOP" | "MALFORMED_FUNCTION_CALL" | "UNEXPECTED_TOOL_CALL" | "TOO_MANY_TOOL_CALLS",
        ) => None,
        _ if text.is_none() => return None,
        _ => None,
    };
    Some(Reply {
        text: text.unwrap_or_default(),
        reasoning: parts(true),
        ending,
        finish_reason: blocked.or(finish_reason),
        served: string(&answer["modelVersion"]),
        usage: usage(answer),
        ..Reply::default()
    })
}

pub fn usage(answer: &Value) -> Usage {
    let count = |name: &str| answer["usageMetadata"][name].as_u64();
    let (input_tokens, thoughts) = (count("promptTokenCount"), count("thoughtsTokenCount"));
    Usage {
        input_tokens,
        // Gemini's own count leaves out the thoughts, and a count of zero is not sent.
        output_tokens: Usage::total([
            count("candidatesTokenCount"),
            thoughts,
            input_tokens.map(|_| 0),
        ]),
        cached_tokens: count("cachedContentTokenCount"),
        cache_write_tokens: None,
        reasoning_tokens: thoughts,
    }
}
