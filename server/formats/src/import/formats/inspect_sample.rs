//! One sample of an Inspect AI log: its messages as turns, and its scores as columns.

use std::io;

use serde_json::{Value, json};
use turnproof_domain::Target;

use super::{Reading, items};
use crate::export::table_row;
use crate::import::json::MAX_LINE_BYTES;
use crate::import::mapping::reading_of;
use crate::import::reading::RawRow;
use crate::import::row::MAX_TURNS;
use crate::import::upload::too_large;

const MAX_USER_MESSAGES: usize = 5000;

pub fn read(
    number: usize,
    model: &Value,
    sample: &Value,
    reading: &mut Reading<'_>,
) -> io::Result<()> {
    let messages = items(&sample["messages"]);
    if messages.iter().filter(|message| message["role"] == "user").count() > MAX_USER_MESSAGES {
        return reading.refuse(number, format!("it has over {MAX_USER_MESSAGES} user messages"));
    }
    // Measure the messages with attachments resolved, since many can refer to the same one.
    let kinds = messages.iter().flat_map(|message| [(message, "text"), (message, "reasoning")]);
    let bytes: usize =
        kinds.flat_map(|(message, kind)| parts(sample, message, kind)).map(str::len).sum();
    if bytes > MAX_LINE_BYTES {
        return reading
            .refuse(number, too_large("its messages are", MAX_LINE_BYTES as u64).to_string());
    }
    let mut turns = turns(sample);
    if sample["error"].is_null() {
        add_scores(number, sample, &mut turns, reading);
    } else {
        // Prefer an event's error: the sample's own quotes the whole request, with the cause last.
        let brief = items(&sample["events"]).iter().rev().find_map(|event| event["error"].as_str());
        let why = brief
            .or_else(|| sample["error"]["message"].as_str()?.trim().lines().last())
            .unwrap_or("an error");
        reading.warn(number, "it ended in an error, so its turns have no verdict");
        turns.last_mut().into_iter().for_each(|last| drop(last.insert("error".into(), why.into())));
    }
    for (index, turn) in turns.into_iter().enumerate() {
        let epoch = sample["epoch"].as_u64().unwrap_or(1);
        let mut row = table_row(
            json!({"model": model, "task_id": sample["id"], "sample": epoch.saturating_sub(1), "turn": index}),
        );
        row.extend(turn);
        reading.record(number, row)?;
    }
    Ok(())
}

/// Splits a sample into at least one turn. A turn's reply is the assistant's last message before
/// the user speaks again, after any tool calls.
fn turns(sample: &Value) -> Vec<RawRow> {
    let mut exchanges: Vec<(Vec<String>, Vec<&Value>)> = vec![Default::default()];
    for message in items(&sample["messages"]) {
        let answered = exchanges.last().is_some_and(|(_, replies)| !replies.is_empty());
        if answered && message["role"] == "user" {
            exchanges.push(Default::default());
        }
        let Some((asked, replies)) = exchanges.last_mut() else { continue };
        match message["role"].as_str() {
            Some("user") => asked.extend(content(sample, message, "text")),
            // A worked example in the prompt is not one of the model's turns.
            Some("assistant") if message["source"] == "input" => asked.clear(),
            Some("assistant") => replies.push(message),
            _ => {}
        }
    }
    let turn = |(asked, replies): (Vec<String>, Vec<&Value>)| {
        // Matching by id leaves out the judges' calls.
        let outputs = items(&sample["events"])
            .iter()
            .filter(|event| event["event"] == "model")
            .map(|event| &event["output"]);
        let is_ours = |output: &&Value| {
            replies.iter().any(|reply| {
                !reply["id"].is_null() && reply["id"] == output["choices"][0]["message"]["id"]
            })
        };
        let calls: Vec<&Value> = outputs.filter(is_ours).collect();
        let total = |pointer| {
            calls.iter().filter_map(|output| output.pointer(pointer)?.as_f64()).reduce(|a, b| a + b)
        };
        let (read, written) =
            (total("/usage/input_tokens_cache_read"), total("/usage/input_tokens_cache_write"));
        // Some Inspect versions leave cached tokens out of the input count. The total shows which.
        let input = total("/usage/input_tokens").map(|input| {
            let whole = total("/usage/total_tokens")
                .zip(total("/usage/output_tokens"))
                .map(|(all, output)| all - output);
            (input + read.unwrap_or(0.0) + written.unwrap_or(0.0))
                .min(whole.unwrap_or(f64::MAX))
                .max(input)
        });
        table_row(json!({
            "instruction": asked.join("\n\n"),
            "reply": replies.last().map(|reply| content(sample, reply, "text").unwrap_or_default()),
            "reasoning": replies.last().and_then(|reply| content(sample, reply, "reasoning")),
            "input_tokens": input,
            "cached_tokens": read,
            "cache_write_tokens": written,
            "output_tokens": total("/usage/output_tokens"),
            "latency_ms": total("/time").map(|seconds| seconds * 1000.0),
        }))
    };
    exchanges.into_iter().map(turn).collect()
}

fn content(sample: &Value, message: &Value, kind: &str) -> Option<String> {
    let parts: Vec<_> = parts(sample, message, kind).collect();
    (!parts.is_empty()).then(|| parts.join("\n"))
}

/// Returns a message's parts of one kind. Content that is a plain string counts as text.
fn parts<'a>(
    sample: &'a Value,
    message: &'a Value,
    kind: &'a str,
) -> impl Iterator<Item = &'a str> {
    let resolved = |text: &'a str| {
        let attached =
            text.strip_prefix("attachment://").and_then(|key| sample["attachments"][key].as_str());
        attached.unwrap_or(text)
    };
    // A redacted block holds a signature or a cipher in place of its text, and perhaps a summary.
    let text = move |part: &'a Value| {
        part[if part["redacted"] == true { "summary" } else { kind }].as_str()
    };
    let parts =
        items(&message["content"]).iter().filter(move |part| part["type"] == kind).filter_map(text);
    let plain = message["content"].as_str().filter(|_| kind == "text");
    plain.into_iter().chain(parts).map(resolved)
}

/// A lone scorer's value is taken as the verdict: a list's by position, a map's by keys such as
/// `t0`, and a single one for the last turn. Other scores are columns for the user to map.
fn add_scores(number: usize, sample: &Value, turns: &mut Vec<RawRow>, reading: &mut Reading<'_>) {
    let mut scores: RawRow = (sample["scores"].as_object().into_iter().flatten())
        .map(|(scorer, score)| (scorer.clone(), score["value"].clone()))
        .collect();
    // Scorers that are named after turns, such as `t0`, are treated as one scorer's map.
    if !scores.is_empty()
        && scores
            .keys()
            .all(|scorer| matches!(reading_of(scorer, &Default::default()).0, Target::PassedAt(_)))
    {
        scores = table_row(json!({"by turn": scores}));
    }
    // A solver that keeps its turns out of the messages can still score each of them.
    let scored = scores.values().map(|value| items(value).len()).max().unwrap_or(0);
    turns.resize(turns.len().max(scored.min(MAX_TURNS as usize + 1)), RawRow::new());
    let last = turns.len() - 1;
    for (scorer, value) in &scores {
        let keys = value.as_object().into_iter().flatten();
        let numbered: Vec<(usize, &Value)> = (keys.clone())
            .filter_map(|(key, value)| match reading_of(key, &Default::default()).0 {
                Target::PassedAt(turn) => Some((turn as usize, value)),
                _ => None,
            })
            .collect();
        let from_one = usize::from(
            numbered.iter().all(|(turn, _)| *turn > 0)
                && numbered.iter().any(|(turn, _)| *turn == turns.len()),
        );
        if numbered.iter().any(|(turn, _)| *turn > last + from_one) {
            reading.warn(
                number,
                "it has scores for turns that are not in its messages, and they were left out",
            );
        }
        for (index, turn) in turns.iter_mut().enumerate() {
            let own = match value {
                Value::Object(_) => {
                    numbered.iter().find(|(at, _)| *at == index + from_one).map(|(_, value)| *value)
                }
                Value::Array(list) => list.get(index),
                single => (index == last).then_some(single),
            };
            if !value.is_object() || !numbered.is_empty() {
                let column =
                    if scores.len() == 1 { "verdict".into() } else { format!("score {scorer}") };
                turn.insert(
                    column,
                    own.map_or(Value::Null, |own| verdict(own, number, index, reading)),
                );
            }
            if numbered.is_empty() {
                turn.extend(
                    keys.clone()
                        .map(|(key, value)| (format!("score {scorer} {key}"), value.clone())),
                );
            }
        }
    }
}

fn verdict(value: &Value, number: usize, turn: usize, reading: &mut Reading<'_>) -> Value {
    let is_partial =
        value == "P" || value.as_f64().is_some_and(|score| score != 0.0 && score != 1.0);
    if is_partial || value.is_null() {
        reading
            .warn(number, format!("turn {turn} is unscored or partly right, so it has no verdict"));
        return Value::Null;
    }
    value.clone()
}
