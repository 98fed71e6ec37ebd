//! The wire format of OpenAI's Chat Completions API.

use serde::Deserialize;
use serde_json::{Value, json};
use turnproof_domain::{Ending, ModelSettings, Usage};
use turnproof_protocols::Message;

use super::{Reply, joined, lenient, non_empty, read};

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
    if [&text, &refusal, &finish_reason].iter().all(|part| part.is_none()) {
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
        usage: usage(answer),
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
        assert_eq!((&*reply.text, reply.served, reply.usage), ("code", None, Usage::of(5, 2)));
    }
}
