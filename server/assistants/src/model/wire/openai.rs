//! OpenAI's Chat Completions.

use serde_json::{Value, json};
use turnproof_domain::{Ending, ModelSettings, Usage};
use turnproof_protocols::Message;

use super::{Reply, items, joined, string};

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

pub fn reply(answer: &Value) -> Option<Reply> {
    let choice = &answer["choices"][0];
    let message =
        choice.get("message").filter(|message| message.is_object() && choice["error"].is_null())?;
    let (finish_reason, refusal) = (string(&choice["finish_reason"]), string(&message["refusal"]));
    let ending = (finish_reason.as_deref().and_then(Ending::of_finish_reason))
        .or(refusal.is_some().then_some(Ending::Refusal));
    let content = &message["content"];
    let text =
        string(content).or_else(|| joined(items(content).filter_map(|part| part["text"].as_str())));
    let thoughts = || {
        joined(
            items(content)
                .flat_map(|part| items(&part["thinking"]))
                .filter_map(|part| part["text"].as_str()),
        )
    };
    if [&text, &refusal, &finish_reason].iter().all(|part| part.is_none()) {
        return None;
    }
    // OpenRouter names the host that it chose.
    let host = string(&answer["provider"]).map(|host| format!(" at {host}")).unwrap_or_default();
    Some(Reply {
        text: text.or(refusal).unwrap_or_default(),
        reasoning: string(&message["reasoning"])
            .or_else(|| string(&message["reasoning_content"]))
            .or_else(thoughts),
        ending,
        finish_reason,
        served: string(&answer["model"]).map(|model| model + &host),
        usage: usage(answer),
        ..Reply::default()
    })
}

/// The Responses API has the same counts under other names.
pub fn usage(answer: &Value) -> Usage {
    let count = |pointer: &str| {
        let other = pointer.replace("prompt", "input").replace("completion", "output");
        answer["usage"].pointer(pointer).or(answer["usage"].pointer(&other)).and_then(Value::as_u64)
    };
    let input_tokens = count("/prompt_tokens");
    // Some servers, xAI's among them, count reasoning in the total alone.
    let rest = count("/total_tokens")
        .zip(input_tokens)
        .and_then(|(total, input)| total.checked_sub(input));
    Usage {
        input_tokens,
        output_tokens: count("/completion_tokens").max(rest),
        cached_tokens: count("/prompt_tokens_details/cached_tokens")
            .or_else(|| count("/prompt_cache_hit_tokens")),
        cache_write_tokens: count("/prompt_tokens_details/cache_write_tokens"),
        reasoning_tokens: count("/completion_tokens_details/reasoning_tokens"),
    }
}
