//! Plain chat transcripts, as OpenAI's messages or ShareGPT's conversations: one to a row.

use std::collections::HashMap;
use std::io;

use serde_json::{Value, json};
use turnproof_domain::text::clipped;
use turnproof_domain::{Digest, Target};

use super::{Format, Input, Reading, Shape, items, json_lines};
use crate::export::table_row;
use crate::import::mapping::reading_of;
use crate::import::reading::{IDENTITY, RawRow};
use crate::import::row::MAX_TURNS;

const LISTS: [&str; 3] = ["messages", "conversations", "conversation"];
const USERS: [&str; 2] = ["user", "human"];
const ASSISTANTS: [&str; 8] = ["assistant", "gpt", "chatgpt", "model", "ai", "bot", "bing", "bard"];
const OTHERS: [&str; 7] = [
    "system",
    "developer",
    "tool",
    "function",
    "function_call",
    "function_response",
    "observation",
];

pub struct Transcripts;

impl Format for Transcripts {
    fn name(&self) -> &'static str {
        "chat transcripts"
    }

    /// A row that names its turn belongs to a turn file, even if it also has a list of messages.
    fn recognises(&self, shape: &Shape) -> bool {
        let Shape::Json { targets, .. } = shape else { return false };
        let is_a_turns = |target: &Target| {
            matches!(target, Target::Field("turn" | "code") | Target::PassedAt(_))
        };
        LISTS.iter().any(|key| shape.has_row_key(key))
            && !targets.iter().any(is_a_turns)
            && !shape.has_row_key("completion")
    }

    fn read(&self, input: &Input, reading: &mut Reading<'_>) -> io::Result<()> {
        let mut samples: HashMap<String, u32> = HashMap::new();
        json_lines::each_record(input, reading, |number, mut chat, reading| {
            let list = LISTS.iter().find_map(|key| chat.shift_remove(*key).filter(Value::is_array));
            let turns = match turns(items(&list.unwrap_or_default())) {
                Ok(turns) => turns,
                Err(why) => return reading.refuse(number, why),
            };
            let target = |name: &String| reading_of(name, &reading.options.mapping).0;
            let (mut identity, rest): (RawRow, RawRow) = chat.into_iter().partition(|(name, _)| {
                matches!(target(name), Target::Field(field) if IDENTITY.contains(&field))
            });
            let names = |field| {
                identity
                    .iter()
                    .any(|(name, value)| target(name) == Target::Field(field) && !value.is_null())
            };
            let (names_task, names_sample) = (names("task_id"), names("sample"));
            if !names_task {
                // Without an id, chats that open with the same request are about the same task.
                let by_request = || {
                    format!("chat {}", &Digest::of_json(&turns[0]["instruction"]).0[..10]).into()
                };
                let id =
                    rest.get("id").filter(|id| !id.is_null()).cloned().unwrap_or_else(by_request);
                identity.insert("task_id".into(), id);
            }
            if !names_sample {
                let sample = samples
                    .entry(Digest::of_json(&identity).0)
                    .and_modify(|last| *last += 1)
                    .or_default();
                identity.insert("sample".into(), (*sample).into());
            }
            let is_by_turn = |name: &String, value: &Value| {
                value.is_array() && matches!(target(name), Target::Field(_))
            };
            if let Some((name, list)) = rest
                .iter()
                .find(|(name, value)| is_by_turn(name, value) && items(value).len() != turns.len())
            {
                let (given, wanted) = (items(list).len(), turns.len());
                return reading.refuse(
                    number,
                    format!("{:?} has {given} values for {wanted} turns", clipped(name, 60)),
                );
            }
            let (by_turn, mut overall): (RawRow, RawRow) =
                rest.into_iter().partition(|(name, value)| is_by_turn(name, value));
            let last = turns.len() - 1;
            for (index, turn) in turns.into_iter().enumerate() {
                let mut row = identity.clone();
                row.insert("turn".into(), index.into());
                row.extend(by_turn.iter().map(|(name, list)| (name.clone(), list[index].clone())));
                // A field about the whole chat, such as a verdict, goes to its last turn.
                row.extend(if index == last {
                    std::mem::take(&mut overall)
                } else {
                    RawRow::new()
                });
                row.extend(turn);
                reading.record(number, row)?;
            }
            Ok(())
        })
    }
}

/// Splits messages into at least one turn. A turn's reply is the assistant's last text before the
/// user speaks again, after any tool calls.
fn turns(messages: &[Value]) -> Result<Vec<RawRow>, String> {
    let mut exchanges: Vec<(Vec<String>, Option<RawRow>)> = Vec::new();
    for message in messages {
        let role = message["role"]
            .as_str()
            .or(message["from"].as_str())
            .unwrap_or_default()
            .trim()
            .to_lowercase();
        let text =
            text(message.get("content").or(message.get("value")).unwrap_or(&message["text"]));
        // Anthropic's format sends a tool's result with the user's role.
        let is_tool_result = text.is_none()
            && items(&message["content"]).iter().any(|part| part["type"] == "tool_result");
        if OTHERS.contains(&&*role) || is_tool_result {
            continue;
        }
        let is_users = USERS.contains(&&*role);
        if !is_users && !ASSISTANTS.contains(&&*role) {
            return Err(format!(
                "a message's role is {:?}; use user, assistant, system or tool",
                clipped(&role, 40)
            ));
        }
        if exchanges.last().is_none_or(|(_, reply)| is_users && reply.is_some()) {
            if exchanges.len() == MAX_TURNS as usize {
                return Err(format!("it has over {MAX_TURNS} turns"));
            }
            exchanges.push(Default::default());
        }
        let Some((asked, reply)) = exchanges.last_mut() else { continue };
        if is_users {
            asked.extend(text);
            continue;
        }
        let reply = reply.get_or_insert_with(|| table_row(json!({"reply": ""})));
        reply.extend(text.map(|text| ("reply".into(), text.into())));
        let verdicts = ["passed", "followed", "secure"].into_iter();
        reply.extend(verdicts.filter_map(|name| Some((name.into(), message.get(name)?.clone()))));
    }
    let turn =
        |(asked, reply): (Vec<String>, Option<RawRow>)| {
            let mut turn = table_row(json!({"instruction": asked.join("\n\n")}));
            turn.extend(reply.unwrap_or_else(|| {
                table_row(json!({"error": "the transcript has no reply to it"}))
            }));
            turn
        };
    if exchanges.is_empty() {
        return Err("it has no list of messages from a user or an assistant".into());
    }
    Ok(exchanges.into_iter().map(turn).collect())
}

/// Returns a message's text, whether its content is a plain string or a list of parts.
pub fn text(content: &Value) -> Option<String> {
    let parts = items(content).iter().filter_map(|part| part["text"].as_str().or(part.as_str()));
    let parts: Vec<_> =
        content.as_str().into_iter().chain(parts).filter(|text| !text.is_empty()).collect();
    (!parts.is_empty()).then(|| parts.join("\n"))
}
