//! The wire format of Anthropic's Messages API.

use serde_json::{Value, json};
use turnproof_domain::{Ending, ModelSettings, Usage};
use turnproof_protocols::{Message, Role};

use super::{Reply, joined, lenient, merge, non_empty, read};

/// The API version to send. The later one takes no temperature, and compatible servers know this.
pub const VERSION: &str = "2023-06-01";
/// Requests with a higher token limit are streamed, as in Anthropic's SDK, since a long reply may
/// outlast an idle connection.
const MAX_UNSTREAMED_TOKENS: u32 = 21_333;

pub fn request(settings: &ModelSettings, messages: &[Message]) -> Value {
    let (system, turns): (Vec<_>, Vec<_>) =
        messages.iter().partition(|message| message.role == Role::System);
    let max_tokens = settings.max_tokens.unwrap_or(ModelSettings::ANTHROPIC_MAX_TOKENS);
    let mut body = json!({"model": settings.model, "max_tokens": max_tokens, "messages": turns});
    if let Some(system) = joined(system.iter().map(|message| &*message.content)) {
        body["system"] = json!(system);
    }
    if let Some(temperature) = settings.temperature {
        body["temperature"] = json!(temperature);
    }
    if max_tokens > MAX_UNSTREAMED_TOKENS {
        body["stream"] = json!(true);
    }
    // Everything up to the cache marker is cached, and the next turn begins with that same prefix.
    if let Some(last) = turns.last().filter(|_| settings.asks_for_caching) {
        body["messages"][turns.len() - 1]["content"] =
            json!([{"type": "text", "text": last.content, "cache_control": {"type": "ephemeral"}}]);
    }
    body
}

lenient! {
    struct MessageBody {
        content: Option<Vec<Block>>,
        stop_reason: Option<String>,
        model: Option<String>,
    }

    struct Block {
        r#type: Option<String>,
        text: Option<String>,
        thinking: Option<String>,
    }

    struct Counts {
        /// This count leaves out what was read from the cache or written to it.
        input_tokens: Option<u64>,
        output_tokens: Option<u64>,
        cache_read_input_tokens: Option<u64>,
        cache_creation_input_tokens: Option<u64>,
        output_tokens_details: Option<OutputDetails>,
    }

    struct OutputDetails {
        thinking_tokens: Option<u64>,
    }
}

pub fn reply(answer: &Value) -> Option<Reply> {
    let MessageBody { content, stop_reason, model } = read(answer);
    let blocks = content?;
    let of_type =
        |wanted| blocks.iter().filter(move |block| block.r#type.as_deref() == Some(wanted));
    let text = joined(of_type("text").filter_map(|block| block.text.as_deref()));
    let finish_reason = non_empty(stop_reason);
    finish_reason.as_ref().or(text.as_ref())?;
    Some(Reply {
        text: text.unwrap_or_default(),
        reasoning: joined(of_type("thinking").filter_map(|block| block.thinking.as_deref())),
        ending: finish_reason.as_deref().and_then(Ending::of_finish_reason),
        finish_reason,
        served: non_empty(model),
        usage: usage(answer),
        ..Reply::default()
    })
}

pub fn usage(answer: &Value) -> Usage {
    let counts: Counts = read(&answer["usage"]);
    let cached_tokens = counts.cache_read_input_tokens;
    let cache_write_tokens = counts.cache_creation_input_tokens;
    Usage {
        input_tokens: counts
            .input_tokens
            .and_then(|fresh| Usage::total([Some(fresh), cached_tokens, cache_write_tokens])),
        output_tokens: counts.output_tokens,
        cached_tokens,
        cache_write_tokens,
        reasoning_tokens: counts.output_tokens_details.and_then(|details| details.thinking_tokens),
    }
}

/// Returns the message that a stream of events spells out, its error, or null if it broke off.
pub fn assemble(stream: &str) -> Value {
    let mut message = json!({});
    let mut text = String::new();
    let mut thinking = String::new();
    for mut event in super::events(stream) {
        match event["type"].as_str() {
            Some("error") => return event,
            Some("message_start") if event["message"].is_object() => {
                message = event["message"].take()
            }
            Some("content_block_delta") => {
                text.extend(event["delta"]["text"].as_str());
                thinking.extend(event["delta"]["thinking"].as_str());
            }
            Some("message_delta") => {
                // This event's token counts are running totals, and null where they have not
                // changed.
                let mut counts = event["usage"].as_object().cloned().unwrap_or_default();
                counts.retain(|_, count| !count.is_null());
                merge(
                    &mut message,
                    &json!({"stop_reason": event["delta"]["stop_reason"], "usage": counts}),
                );
            }
            Some("message_stop") => {
                message["content"] = json!([{"type": "thinking", "thinking": thinking}, {"type": "text", "text": text}]);
                return message;
            }
            _ => {}
        }
    }
    Value::Null
}
