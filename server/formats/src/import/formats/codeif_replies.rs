//! CodeIF-Bench's own reply files. A row without a type of instruction is turn 0, and a task's k-th
//! row with one is turn k. A second reply to the same request belongs to a second sample.

use std::collections::HashMap;
use std::io;

use serde_json::{Value, json};
use turnproof_domain::Target;

use super::{Format, Input, Reading, Shape, json_lines};
use crate::export::table_row;
use crate::import::reading::{RawRow, prompt_key};

const FIELDS: [&str; 3] = ["task_id", "completion", "requirement"];

pub struct CodeifReplies;

impl Format for CodeifReplies {
    fn name(&self) -> &'static str {
        "CodeIF-Bench replies"
    }

    /// EvalPlus's samples also have `task_id` and `completion`, but their ids are not numbers.
    fn recognises(&self, shape: &Shape) -> bool {
        let Shape::Json { row_keys, opening, expects_reply_files, targets, .. } = shape else {
            return false;
        };
        let has = |wanted: &str| row_keys.iter().any(|key| key == wanted);
        let opening: String = opening.split_whitespace().collect();
        let has_number = opening
            .split_once("\"task_id\":")
            .is_some_and(|(_, rest)| rest.starts_with(|c: char| c.is_ascii_digit()));
        let is_plain = row_keys.iter().all(|key| FIELDS.contains(&key.as_str()));
        let is_theirs = is_plain && (has_number || has("requirement"));
        // Rows with one of these fields belong to a turn file, and this format would drop the
        // field.
        let matters = |target: &Target| {
            matches!(
                target,
                Target::Field("turn" | "model" | "sample" | "passed") | Target::PassedAt(_)
            )
        };
        let is_named = *expects_reply_files && has("task_id") && !targets.iter().any(matters);
        (has("completion") && (is_theirs || is_named)) || opening.starts_with("[{\"namespace\":")
    }

    fn read(&self, input: &Input, reading: &mut Reading<'_>) -> io::Result<()> {
        if !reading.options.expects_reply_files() {
            return Err(io::Error::other(
                "name the suite that it answers, since the versions share their ids: \
                 codeif-mbpp-2025-02 for the authors' own replies, codeif-mbpp or codeif-repo",
            ));
        }
        let mut counts = Counts::default();
        json_lines::each_record(input, reading, |number, row, reading| {
            take(number, row, &mut counts, reading)
        })
    }
}

#[derive(Default)]
struct Counts {
    /// The last sample number that was given to each request.
    samples: HashMap<String, u32>,
    /// The last turn number that was given to each task and sample.
    turns: HashMap<(String, u32), u32>,
}

fn take(
    number: usize,
    row: RawRow,
    counts: &mut Counts,
    reading: &mut Reading<'_>,
) -> io::Result<()> {
    let Some(task_id) = row.get("task_id").or(row.get("namespace")).map(id_text) else {
        return reading.refuse(number, "it has neither \"task_id\" nor \"namespace\"");
    };
    let kind = row.get("requirement").and_then(Value::as_str).and_then(kind_text);
    let kind = kind.as_deref();
    if reading.prompts.is_empty() {
        reading.wants_prompts_of = Some(task_id);
        return Ok(());
    }
    let Some(asked) = reading.prompts.get(&prompt_key(&task_id, kind)).cloned() else {
        let what = kind.map_or_else(
            || "such task".into(),
            |kind| {
                format!("{:?} instruction for this task", turnproof_domain::text::clipped(kind, 60))
            },
        );
        reading.warn(
            number,
            format!("the suite has no {what}, or leaves it out, so the row was left out too"),
        );
        return Ok(());
    };
    let sample = *counts
        .samples
        .entry(prompt_key(&task_id, kind))
        .and_modify(|last| *last += 1)
        .or_default();
    let turn = kind.map_or(0, |_| {
        *counts.turns.entry((task_id.clone(), sample)).and_modify(|last| *last += 1).or_insert(1)
    });
    reading.record(number, table_row(json!({"task_id": task_id, "sample": sample, "turn": turn, "instruction_id": kind, "instruction": asked, "reply": row.get("completion")})))
}

/// Normalises the spaces in an instruction's type. Returns `None` if it is blank, as a spreadsheet
/// leaves it for the base task.
fn kind_text(text: &str) -> Option<String> {
    Some(text.split_whitespace().collect::<Vec<_>>().join(" ")).filter(|kind| !kind.is_empty())
}

/// Returns a task id as text. An id that has been through a data frame can be 11.0 for 11.
fn id_text(id: &Value) -> String {
    match (id.as_str(), id.as_f64()) {
        (Some(text), _) => text.trim().into(),
        (_, Some(number)) => number.to_string(),
        _ => id.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_type_is_the_same_however_it_is_spaced() {
        assert_eq!([" Edge\u{a0}Case ", " "].map(kind_text), [Some("Edge Case".into()), None]);
    }

    #[test]
    fn an_id_is_the_same_however_it_is_written() {
        assert_eq!([json!(11), json!(11.0), json!(" 11 ")].each_ref().map(id_text), ["11"; 3]);
    }
}
