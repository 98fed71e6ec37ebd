//! The wire format of Gemini's generateContent API.

use serde_json::{Value, json};
use turnproof_domain::{Effort, Ending, ModelSettings, ToolCall, Usage};
use turnproof_protocols::{Message, Role};

use super::{Body, Reply, items, joined, lenient, merge, non_empty, read, tool_call};

pub fn route(model: &str, streams: bool) -> String {
    let name = model.trim_start_matches("models/");
    let name: String = url::form_urlencoded::byte_serialize(name.as_bytes()).collect();
    let method = if streams { "streamGenerateContent?alt=sse" } else { "generateContent" };
    format!("models/{name}:{method}")
}

/// Sets the thinking level. The API refuses a request that has a thinking budget too.
pub fn set_effort(body: &mut Value, effort: Effort) {
    let (set, unset) = match effort {
        Effort::None => (json!({"thinkingBudget": 0}), "thinkingLevel"),
        level => (json!({"thinkingLevel": level.to_string().to_uppercase()}), "thinkingBudget"),
    };
    merge(body, &json!({"generationConfig": {"thinkingConfig": set}}));
    if let Some(config) = body["generationConfig"]["thinkingConfig"].as_object_mut() {
        config.shift_remove(unset);
    }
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
    if let Some(max_tokens) = settings.max_tokens {
        body["generationConfig"]["maxOutputTokens"] = json!(max_tokens);
    }
    body
}

lenient! {
    #[serde(rename_all = "camelCase")]
    struct Generation {
        candidates: Vec<Candidate>,
        prompt_feedback: Option<PromptFeedback>,
        model_version: Option<String>,
    }

    #[serde(rename_all = "camelCase")]
    struct Candidate {
        content: Option<Content>,
        finish_reason: Option<String>,
        continuation_token: Option<String>,
    }

    struct Content {
        parts: Vec<Part>,
    }

    struct Part {
        text: Option<String>,
        thought: Option<bool>,
    }

    #[serde(rename_all = "camelCase")]
    struct PromptFeedback {
        block_reason: Option<String>,
    }

    #[serde(rename_all = "camelCase")]
    struct Counts {
        prompt_token_count: Option<u64>,
        /// This count leaves out the thoughts, and is not sent when it is zero.
        candidates_token_count: Option<u64>,
        thoughts_token_count: Option<u64>,
        cached_content_token_count: Option<u64>,
    }
}

pub fn reply(answer: &Value) -> Option<Reply> {
    let Generation { candidates, prompt_feedback, model_version } = read(answer);
    // A prompt that was filtered has no candidates at all.
    let blocked = non_empty(prompt_feedback.and_then(|feedback| feedback.block_reason));
    let candidate = candidates.into_iter().next().unwrap_or_default();
    let parts = candidate.content.unwrap_or_default().parts;
    let text_of = |is_thought: bool| {
        let chosen = parts.iter().filter(|part| part.thought.unwrap_or_default() == is_thought);
        joined(chosen.filter_map(|part| part.text.as_deref()))
    };
    let text = text_of(false);
    let finish_reason = non_empty(candidate.finish_reason);
    let continuation =
        candidate.continuation_token.filter(|_| finish_reason.as_deref() == Some("CONTINUATION"));
    let ending = match finish_reason.as_deref() {
        _ if blocked.is_some() => Some(Ending::Refusal),
        Some(reason) if let Some(ending) = Ending::of_finish_reason(reason) => Some(ending),
        // No tools are offered, so trying to call one is the model's own mistake.
        Some(
            "STOP" | "MALFORMED_FUNCTION_CALL" | "UNEXPECTED_TOOL_CALL" | "TOO_MANY_TOOL_CALLS",
        ) => None,
        _ if text.is_none() && tool_calls(answer).is_empty() => return None,
        _ => None,
    };
    Some(Reply {
        text: text.unwrap_or_default(),
        reasoning: text_of(true),
        ending,
        finish_reason: blocked.or(finish_reason),
        served: non_empty(model_version),
        continuation,
        ..Reply::default()
    })
}

pub fn usage(answer: &Value) -> Usage {
    let counts: Counts = read(&answer["usageMetadata"]);
    let at_least_zero = counts.prompt_token_count.map(|_| 0);
    Usage {
        input_tokens: counts.prompt_token_count,
        output_tokens: Usage::total([
            counts.candidates_token_count,
            counts.thoughts_token_count,
            at_least_zero,
        ]),
        cached_tokens: counts.cached_content_token_count,
        cache_write_tokens: None,
        reasoning_tokens: counts.thoughts_token_count,
    }
}

pub fn tool_calls(answer: &Value) -> Vec<ToolCall> {
    let calls = items(&answer["candidates"][0]["content"]["parts"])
        .iter()
        .map(|part| &part["functionCall"]);
    calls.filter_map(|call| tool_call(&call["name"], &call["args"])).collect()
}

/// Joins a stream's chunks. Each has new parts, and the token counts so far.
pub fn assemble(chunks: Vec<Value>) -> Body {
    let mut answer = json!({});
    let mut candidate = json!({});
    let mut parts = Vec::new();
    for chunk in chunks {
        if let Some(first) = chunk["candidates"].get(0).filter(|first| first.is_object()) {
            parts.extend_from_slice(items(&first["content"]["parts"]));
            merge(&mut candidate, first);
        }
        merge(&mut answer, &chunk);
    }
    let is_cut =
        candidate["finishReason"].is_null() && answer["promptFeedback"]["blockReason"].is_null();
    candidate["content"] = json!({"parts": parts});
    answer["candidates"] = json!([candidate]);
    Body { json: answer, is_cut }
}
