//! The wire format of OpenAI's Responses API.

use serde_json::{Value, json};
use turnproof_domain::{Ending, ModelSettings, ToolCall};
use turnproof_protocols::Message;

use super::{Body, Reply, items, joined, lenient, non_empty, read, tool_call};

pub fn request(settings: &ModelSettings, messages: &[Message]) -> Value {
    // By default the vendor would store every reply, and with it a team's code.
    let mut body = json!({"model": settings.model, "input": messages, "store": false});
    if let Some(temperature) = settings.temperature {
        body["temperature"] = json!(temperature);
    }
    if let Some(max_tokens) = settings.max_tokens {
        body["max_output_tokens"] = json!(max_tokens);
    }
    body
}

lenient! {
    struct ResponseBody {
        output: Vec<Item>,
        status: Option<String>,
        incomplete_details: Option<IncompleteDetails>,
        model: Option<String>,
    }

    struct IncompleteDetails {
        reason: Option<String>,
    }

    struct Item {
        r#type: Option<String>,
        content: Vec<Part>,
        summary: Vec<Part>,
    }

    struct Part {
        text: Option<String>,
        refusal: Option<String>,
    }
}

pub fn reply(answer: &Value) -> Option<Reply> {
    let ResponseBody { output, status, incomplete_details, model } = read(answer);
    let parts = |wanted| {
        let chosen = output.iter().filter(move |item| item.r#type.as_deref() == Some(wanted));
        chosen.flat_map(|item| item.content.iter().chain(&item.summary))
    };
    let text = joined(parts("message").filter_map(|part| part.text.as_deref()));
    let refusal = joined(parts("message").filter_map(|part| part.refusal.as_deref()));
    let ending = match status.as_deref() {
        Some("queued" | "in_progress") => return None,
        None if output.is_empty() => return None,
        Some("incomplete") => Some(Ending::Truncated),
        _ => refusal.as_ref().map(|_| Ending::Refusal),
    };
    let finish_reason = non_empty(incomplete_details.and_then(|details| details.reason)).or(status);
    Some(Reply {
        text: text.or(refusal).unwrap_or_default(),
        reasoning: joined(parts("reasoning").filter_map(|part| part.text.as_deref())),
        ending: finish_reason.as_deref().and_then(Ending::of_finish_reason).or(ending),
        finish_reason,
        served: non_empty(model),
        ..Reply::default()
    })
}

pub fn tool_calls(answer: &Value) -> Vec<ToolCall> {
    let read = |item: &Value| {
        // A built-in tool, such as `shell`, is named only by the type of its call.
        let built_in = json!(item["type"].as_str()?.strip_suffix("_call")?);
        let input =
            ["arguments", "input", "action", "operation"].iter().find_map(|name| item.get(name));
        tool_call(item.get("name").unwrap_or(&built_in), input.unwrap_or(&Value::Null))
    };
    items(&answer["output"]).iter().filter_map(read).collect()
}

/// Returns the response that a stream ends with. A client can ask for its output to be left out of
/// that event, and the items that came before it are then used.
pub fn assemble(events: Vec<Value>) -> Body {
    let mut output = Vec::new();
    for mut event in events {
        match event["type"].as_str() {
            Some("response.output_item.done") => output.push(event["item"].take()),
            Some("response.completed" | "response.incomplete" | "response.failed")
                if event["response"].is_object() =>
            {
                let mut json = event["response"].take();
                if items(&json["output"]).is_empty() {
                    json["output"] = output.into();
                }
                return Body { json, is_cut: false };
            }
            _ => {}
        }
    }
    Body { json: json!({"output": output}), is_cut: true }
}
