//! EvalPlus's samples: code without verdicts, one file to a turn.

use std::collections::HashMap;
use std::io;

use serde_json::json;
use turnproof_domain::Target;

use super::{Format, Input, Reading, Shape, json_lines, turn_of_file};
use crate::export::table_row;
use crate::import::mapping::reading_of;

pub struct EvalPlusSamples;

impl Format for EvalPlusSamples {
    fn name(&self) -> &'static str {
        "EvalPlus samples"
    }

    fn recognises(&self, shape: &Shape) -> bool {
        let Shape::Json { keys, expects_reply_files, on_one_line: true, .. } = shape else {
            return false;
        };
        // A row that names its turn belongs to a turn file.
        let names_a_turn = |key: &String| {
            matches!(
                reading_of(key, &Default::default()).0,
                Target::Field("turn") | Target::PassedAt(_)
            )
        };
        shape.has_key("task_id")
            && (shape.has_key("solution") || (shape.has_key("completion") && !expects_reply_files))
            && !keys.iter().any(names_a_turn)
    }

    fn is_one_turn(&self) -> bool {
        true
    }

    fn read(&self, input: &Input, reading: &mut Reading<'_>) -> io::Result<()> {
        let mut samples: HashMap<String, u32> = HashMap::new();
        json_lines::each_line(input, reading, |number, mut row, reading| {
            let task_id = row.remove("task_id").unwrap_or_default();
            let holds = |name: &String, field| {
                reading_of(name, &reading.options.mapping).0 == Target::Field(field)
            };
            let given = |field| {
                row.iter().find(|(name, _)| holds(name, field)).map(|(_, value)| value.clone())
            };
            let (turn, own_sample) = (given("turn"), given("sample"));
            let sample = samples
                .entry(json!([task_id, turn, given("model")]).to_string())
                .and_modify(|sample| *sample += 1)
                .or_default();
            let code = match (
                row.remove("solution"),
                row.get("completion").and_then(|text| text.as_str()),
            ) {
                (Some(solution), _) => solution,
                (None, Some(completion)) => {
                    match task_id.as_str().and_then(|id| reading.prompts.get(id)) {
                        Some(prompt) => format!("{prompt}{completion}").into(),
                        None => {
                            reading.wants_prompts_of = task_id.as_str().map(str::to_owned);
                            let why = "a completion continues its task's prompt, and no suite \
                                       here has this task; add the suite, and name it";
                            return reading.refuse(number, why);
                        }
                    }
                }
                (None, None) => {
                    return reading
                        .refuse(number, "it has neither \"solution\" nor \"completion\"");
                }
            };
            row.remove("completion");
            let mut record = table_row(json!({"task_id": task_id, "code": code}));
            if turn.is_none() {
                let turn = turn_of_file(task_id.as_str().unwrap_or_default(), reading);
                record.insert("turn".into(), turn.into());
            }
            record.extend(own_sample.is_none().then(|| ("sample".into(), (*sample).into())));
            record.extend(row);
            reading.record(number, record)
        })
    }
}
