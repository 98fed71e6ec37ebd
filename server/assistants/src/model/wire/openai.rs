//! The wire format of OpenAI's Chat Completions API.

use serde::Deserialize;
use serde_json::{Value, json};
use turnproof_domain::{Ending, ModelSettings, ToolCall, Usage};
use turnproof_protocols::Message;

use super::events::append;
use super::{Body, Reply, items, joined, lenient, non_empty, read, tool_call};
use std::collections::BTreeMap;

pub fn request(settings: &ModelSettings, messages: &[Message]) -> Value {
    let mut body = json!({"model": settings.model, "messages": messages});
    if let Some(temperature) = settings.temperature {
        body["temperature"] = json!(temperature);
    }
    if let Some(max_tokens) = settings.max_tokens {
        body[settings.token_limit_field.to_string()] = json!(max_tokens);
    }
    body
}

lenient! {
    struct Completion {
        choices: Vec<Choice>,
        model: Option<String>,
        /// The host that OpenRouter chose.
        provider: Option<String>,
    }

    struct Choice {
        message: Option<ChoiceMessage>,
        finish_reason: Option<String>,
        error: Option<Value>,
    }

    struct ChoiceMessage {
        content: Option<Content>,
        refusal: Option<String>,
        reasoning: Option<String>,
        reasoning_content: Option<String>,
    }

    struct Part {
        text: Option<String>,
        thinking: Vec<Part>,
    }

    /// The Responses API has the same counts under other names, and some gateways send both.
    struct Counts {
        prompt_tokens: Option<u64>,
        input_tokens: Option<u64>,
        completion_tokens: Option<u64>,
        output_tokens: Option<u64>,
        total_tokens: Option<u64>,
        prompt_cache_hit_tokens: Option<u64>,
        prompt_tokens_details: Option<Details>,
        input_tokens_details: Option<Details>,
        completion_tokens_details: Option<Details>,
        output_tokens_details: Option<Details>,
    }

    struct Details {
        cached_tokens: Option<u64>,
        cache_write_tokens: Option<u64>,
        reasoning_tokens: Option<u64>,
    }
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Content {
    Text(String),
    Parts(Vec<Part>),
}

fn text_of<'a>(parts: impl IntoIterator<Item = &'a Part>) -> Option<String> {
    joined(parts.into_iter().filter_map(|part| part.text.as_deref()))
}

pub fn reply(answer: &Value) -> Option<Reply> {
    let Completion { choices, model, provider } = read(answer);
    let choice = choices.into_iter().next().filter(|choice| choice.error.is_none())?;
    let message = choice.message?;
    let finish_reason = non_empty(choice.finish_reason);
    let refusal = non_empty(message.refusal);
    let ending = (finish_reason.as_deref().and_then(Ending::of_finish_reason))
        .or(refusal.is_some().then_some(Ending::Refusal));
    let (text, thoughts) = match message.content {
        Some(Content::Text(text)) => (non_empty(Some(text)), None),
        Some(Content::Parts(parts)) => {
            (text_of(&parts), text_of(parts.iter().flat_map(|part| &part.thinking)))
        }
        None => (None, None),
    };
    if [&text, &refusal, &finish_reason].iter().all(|part| part.is_none())
        && tool_calls(answer).is_empty()
    {
        return None;
    }
    let host = non_empty(provider).map(|host| format!(" at {host}")).unwrap_or_default();
    Some(Reply {
        text: text.or(refusal).unwrap_or_default(),
        reasoning: non_empty(message.reasoning)
            .or(non_empty(message.reasoning_content))
            .or(thoughts),
        ending,
        finish_reason,
        served: non_empty(model).map(|model| model + &host),
        ..Reply::default()
    })
}

pub fn usage(answer: &Value) -> Usage {
    let counts: Counts = read(&answer["usage"]);
    let input = [counts.prompt_tokens_details, counts.input_tokens_details];
    let output = [counts.completion_tokens_details, counts.output_tokens_details];
    let input_tokens = counts.prompt_tokens.or(counts.input_tokens);
    // Some servers, xAI's among them, count reasoning in the total alone.
    let rest =
        counts.total_tokens.zip(input_tokens).and_then(|(total, input)| total.checked_sub(input));
    Usage {
        input_tokens,
        output_tokens: counts.completion_tokens.or(counts.output_tokens).max(rest),
        cached_tokens: input
            .iter()
            .flatten()
            .find_map(|details| details.cached_tokens)
            .or(counts.prompt_cache_hit_tokens),
        cache_write_tokens: input.iter().flatten().find_map(|details| details.cache_write_tokens),
        reasoning_tokens: output.iter().flatten().find_map(|details| details.reasoning_tokens),
    }
}

pub fn tool_calls(answer: &Value) -> Vec<ToolCall> {
    let calls = items(&answer["choices"][0]["message"]["tool_calls"]).iter();
    let read = |call: &Value| {
        tool_call(&call["function"]["name"], &call["function"]["arguments"])
            .or_else(|| tool_call(&call["custom"]["name"], &call["custom"]["input"]))
    };
    calls.filter_map(read).collect()
}

/// Joins a stream's chunks into the completion that they spell out. `is_done` says whether the
/// stream had its closing mark.
pub fn assemble(chunks: &[Value], is_done: bool) -> Body {
    let mut answer = json!({});
    let mut choice = json!({"message": {}});
    let mut functions = BTreeMap::<Option<u64>, Value>::new();
    let keep_latest = |into: &mut Value, from: &Value, names: &[&str]| {
        for name in names.iter().filter(|name| !from[name].is_null()) {
            into[name] = from[name].clone();
        }
    };
    for chunk in chunks {
        keep_latest(&mut answer, chunk, &["model", "provider", "usage"]);
        keep_latest(&mut choice, &chunk["choices"][0], &["finish_reason", "error"]);
        let delta = &chunk["choices"][0]["delta"];
        for name in ["content", "refusal", "reasoning", "reasoning_content"] {
            append(&mut choice["message"][name], &delta[name]);
        }
        for call in items(&delta["tool_calls"]) {
            let function = functions.entry(call["index"].as_u64()).or_default();
            keep_latest(function, &call["function"], &["name"]);
            append(&mut function["arguments"], &call["function"]["arguments"]);
        }
    }
    let is_cut = !is_done && choice["finish_reason"].is_null();
    choice["message"]["tool_calls"] =
        functions.into_values().map(|function| json!({"function": function})).collect();
    answer["choices"] = json!([choice]);
    Body { json: answer, is_cut }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_field_of_an_unexpected_type_loses_nothing_else() {
        let answer = json!({
            "model": 7,
            "choices": [{"message": {"content": "code", "reasoning": {"a": 1}}, "finish_reason": 0, "error": null}],
            "usage": {"prompt_tokens": 5, "completion_tokens": 2, "prompt_tokens_details": "none"},
        });
        let reply = reply(&answer).unwrap();
        assert_eq!((&*reply.text, reply.served, usage(&answer)), ("code", None, Usage::of(5, 2)));
    }
}
