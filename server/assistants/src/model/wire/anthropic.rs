//! The wire format of Anthropic's Messages API.

use serde_json::{Value, json};
use turnproof_domain::{Ending, ModelSettings, ToolCall, Usage};
use turnproof_protocols::{Message, Role};

use super::events::append;
use super::{Body, Reply, items, joined, lenient, merge, non_empty, read, tool_call};
use std::collections::BTreeMap;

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
    if finish_reason.is_none() && text.is_none() && of_type("tool_use").next().is_none() {
        return None;
    }
    Some(Reply {
        text: text.unwrap_or_default(),
        reasoning: joined(of_type("thinking").filter_map(|block| block.thinking.as_deref())),
        ending: finish_reason.as_deref().and_then(Ending::of_finish_reason),
        finish_reason,
        served: non_empty(model),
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

pub fn tool_calls(answer: &Value) -> Vec<ToolCall> {
    let uses = items(&answer["content"]).iter().filter(|block| block["type"] == "tool_use");
    uses.filter_map(|block| {
        tool_call(
            &block["name"],
            block.get("partial_json").filter(|text| *text != "").unwrap_or(&block["input"]),
        )
    })
    .collect()
}

/// Returns the message that a stream of events spells out.
pub fn assemble(events: Vec<Value>) -> Body {
    let mut message = json!({});
    let mut text = json!({"type": "text"});
    let mut thinking = json!({"type": "thinking"});
    let mut tool_uses = BTreeMap::new();
    let mut is_cut = true;
    for mut event in events {
        let index = event["index"].as_u64();
        match event["type"].as_str() {
            Some("message_start") if event["message"].is_object() => {
                message = event["message"].take()
            }
            Some("content_block_start") if event["content_block"]["type"] == "tool_use" => {
                tool_uses.insert(index, event["content_block"].take());
            }
            Some("content_block_start") => {
                append(&mut text["text"], &event["content_block"]["text"])
            }
            Some("content_block_delta") => {
                append(&mut text["text"], &event["delta"]["text"]);
                append(&mut thinking["thinking"], &event["delta"]["thinking"]);
                if let Some(tool_use) = tool_uses.get_mut(&index) {
                    append(&mut tool_use["partial_json"], &event["delta"]["partial_json"]);
                }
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
            Some("message_stop") => is_cut = false,
            _ => {}
        }
    }
    message["content"] = [thinking, text].into_iter().chain(tool_uses.into_values()).collect();
    Body { json: message, is_cut }
}
