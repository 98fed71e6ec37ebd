//! The wire format of Gemini's generateContent API.

use serde_json::{Value, json};
use turnproof_domain::{Ending, ModelSettings, Usage};
use turnproof_protocols::{Message, Role};

use super::{Reply, joined, lenient, non_empty, read};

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
        reasoning: text_of(true),
        ending,
        finish_reason: blocked.or(finish_reason),
        served: non_empty(model_version),
        usage: usage(answer),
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
