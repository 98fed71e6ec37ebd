//! Anthropic's Messages.

use serde_json::{Value, json};
use turnproof_domain::{Ending, ModelSettings, Usage};
use turnproof_protocols::{Message, Role};

use super::{Reply, items, joined, merge, string};

/// The later version takes no temperature, and compatible servers know this one.
pub const VERSION: &str = "2023-06-01";
/// Anthropic's SDK streams above this, since a longer reply may outlast an idle connection.
const MAX_UNSTREAMED_TOKENS: u32 = 21_333;

pub fn request(settings: &ModelSettings, messages: &[Message]) -> Value {
    let (system, turns): (Vec<_>, Vec<_>) =
        messages.iter().partition(|message| message.role == Role::System);
    let most = settings.max_tokens.unwrap_or(ModelSettings::ANTHROPIC_MAX_TOKENS);
    let mut body = json!({"model": settings.model, "max_tokens": most, "messages": turns});
    if let Some(system) = joined(system.iter().map(|message| &*message.content)) {
        body["system"] = json!(system);
    }
    if let Some(temperature) = settings.temperature {
        body["temperature"] = json!(temperature);
    }
    if most > MAX_UNSTREAMED_TOKENS {
        body["stream"] = json!(true);
    }
    // All up to the mark is cached, and the next turn begins with just that.
    if let Some(last) = turns.last().filter(|_| settings.asks_for_caching) {
        body["messages"][turns.len() - 1]["content"] =
            json!([{"type": "text", "text": last.content, "cache_control": {"type": "ephemeral"}}]);
    }
    body
}

pub fn reply(answer: &Value) -> Option<Reply> {
    let blocks = answer.get("content").filter(|content| content.is_array())?;
    let of_kind = |kind: &str| {
        joined(
            items(blocks)
                .filter(|block| block["type"] == kind)
                .filter_map(|block| block[kind].as_str()),
        )
    };
    let (text, finish_reason) = (of_kind("text"), string(&answer["stop_reason"]));
    finish_reason.as_ref().or(text.as_ref())?;
    let ending = finish_reason.as_deref().and_then(Ending::of_finish_reason);
    Some(Reply {
        text: text.unwrap_or_default(),
        reasoning: of_kind("thinking"),
        ending,
        finish_reason,
        served: string(&answer["model"]),
        usage: usage(answer),
        ..Reply::default()
    })
}

pub fn usage(answer: &Value) -> Usage {
    let count = |pointer| answer["usage"].pointer(pointer).and_then(Value::as_u64);
    let (read, written) =
        (count("/cache_read_input_tokens"), count("/cache_creation_input_tokens"));
    Usage {
        // Anthropic's own count leaves out the cache.
        input_tokens: count("/input_tokens")
            .and_then(|fresh| Usage::total([Some(fresh), read, written])),
        output_tokens: count("/output_tokens"),
        cached_tokens: read,
        cache_write_tokens: written,
        reasoning_tokens: count("/output_tokens_details/thinking_tokens"),
    }
}

/// The message that a stream of events spells out, its error, or null if it broke off.
pub fn assemble(stream: &str) -> Value {
    let (mut message, mut text, mut thinking) = (json!({}), String::new(), String::new());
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
                // Its counts are totals so far, and null where they have not changed.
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
