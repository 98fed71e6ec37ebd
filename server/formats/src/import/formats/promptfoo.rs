//! promptfoo's results. Only the fields named here are read, since its `config` can hold API keys.

use std::collections::{BTreeSet, HashMap};
use std::io;

use indexmap::IndexSet;
use serde_json::{Value, json};
use turnproof_domain::text::clipped;
use turnproof_domain::{Digest, Target};

use super::{Document, Format, Input, Reading, Shape};
use crate::export::table_row;
use crate::import::lazy_json::Lazy;
use crate::import::mapping::reading_of;
use crate::import::reading::{Part, RawRow};

/// The `failureReason` of a call that failed, as opposed to an assertion.
const ERROR: u64 = 2;
/// The fields that a test's variables may supply. `code` is not among them, since a variable of
/// that name is the model's input, and not its answer.
const FROM_VARIABLES: [&str; 6] = ["task_id", "turn", "suite", "instruction", "scope", "operation"];
const MAX_RESULTS: usize = 500_000;
#[rustfmt::skip]
const FIELDS: [&str; 13] = [
    "provider", "prompt", "promptId", "promptIdx", "testIdx", "testCase", "vars", "response",
    "success", "gradingResult", "failureReason", "error", "latencyMs",
];

pub struct Promptfoo;

impl Format for Promptfoo {
    fn name(&self) -> &'static str {
        "promptfoo results"
    }

    fn recognises(&self, shape: &Shape) -> bool {
        let has = |keys: &[&str]| keys.iter().all(|key| shape.has_key(key));
        let from_command = has(&["evalId"]) || has(&["shareableUrl"]);
        let from_library = has(&["stats", "table"]) || has(&["stats", "prompts", "version"]);
        let is_rows =
            ["vars", "provider", "prompt", "success"].iter().all(|key| shape.has_row_key(key));
        (shape.is_document_with("results") && (from_command || from_library))
            || (is_rows && !shape.has_row_key("task_id"))
    }

    fn unit(&self) -> &'static str {
        "result"
    }

    fn read(&self, input: &Input, reading: &mut Reading<'_>) -> io::Result<()> {
        let document = Document::of(input)?;
        let mut results = Vec::new();
        for value in document.values() {
            for result in results_in(value?)? {
                results.push((results.len() + 1, Cell::of(&needed(result)?), result));
                if results.len() > MAX_RESULTS {
                    return Err(io::Error::other(format!("it has over {MAX_RESULTS} results")));
                }
            }
        }
        results.sort_by_key(|(_, cell, _)| (cell.row, cell.test.0.clone(), cell.column));
        let cells = || results.iter().map(|(_, cell, _)| cell);
        let prompts: BTreeSet<_> = cells().filter_map(|cell| cell.prompt.as_ref()).collect();
        let tests: IndexSet<_> = cells().map(|cell| &cell.test.0).collect();
        let mut columns: HashMap<_, BTreeSet<Option<u64>>> = HashMap::new();
        for cell in cells() {
            columns.entry((&cell.provider, &cell.prompt)).or_default().insert(cell.column);
        }
        let (file, mut repeats) = (reading.part(), HashMap::<_, u32>::new());
        for (number, cell, result) in &results {
            let result = needed(*result)?;
            // Two providers can share a name, as one model at two temperatures does.
            let twins = &columns[&(&cell.provider, &cell.prompt)];
            let twin =
                twins.iter().position(|column| *column == cell.column).filter(|_| twins.len() > 1);
            let model = model(&result["provider"]).map(|name| {
                twin.map_or_else(|| name.to_owned(), |position| format!("{name} #{}", position + 1))
            });
            let prompt = prompts
                .iter()
                .position(|one| Some(*one) == cell.prompt.as_ref())
                .filter(|_| prompts.len() > 1);
            let mut row = table_row(
                json!({"model": model, "variant": prompt.map(|position| format!("prompt {}", position + 1)), "sample": 0}),
            );
            row.extend(outcome(&result));
            row.extend(variables(&result));
            let names = |field| {
                row.keys().any(|name| {
                    reading_of(name, &reading.options.mapping).0 == Target::Field(field)
                })
            };
            let (names_task, names_turn, names_instruction) =
                (names("task_id"), names("turn"), names("instruction"));
            let mut same_test = Digest::of_json(&result["vars"]);
            if !names_task && !names_turn {
                // A test's number is meaningful only within its set of tests, so each set is a
                // suite.
                if reading.part().suite.is_none() {
                    let suite = format!("promptfoo-{}", &Digest::of_json(&tests).0[..8]);
                    reading.begin_part(Part { suite: Some(suite), ..file.clone() });
                }
                let position = tests.get_index_of(&cell.test.0).unwrap_or_default();
                row.insert("task_id".into(), format!("test {}", position + 1).into());
                row.extend(
                    (!names_instruction)
                        .then(|| ("instruction".into(), result["prompt"]["raw"].as_str().into())),
                );
                same_test = cell.test.clone();
            }
            row.extend((!names_turn).then(|| ("turn".into(), 0.into())));
            let sample = repeats
                .entry((model, prompt, same_test.0))
                .and_modify(|sample| *sample += 1)
                .or_default();
            row.insert("sample".into(), (*sample).into());
            reading.record(*number, row)?;
        }
        Ok(())
    }
}

/// Where a result stands in promptfoo's table.
struct Cell {
    row: Option<u64>,
    column: Option<u64>,
    /// A digest that is the same for every repeat of a test.
    test: Digest,
    provider: String,
    prompt: Option<String>,
}

impl Cell {
    fn of(result: &Value) -> Self {
        let (case, provider, row) =
            (&result["testCase"], &result["provider"], result["testIdx"].as_u64());
        let has_variables = result["vars"].as_object().is_some_and(|all| !all.is_empty());
        let lone_row = row.filter(|_| !has_variables && case.is_null());
        // Before prompts had ids, a label began with the provider's name if there were several.
        let label = result["prompt"]["label"].as_str().or(result["prompt"]["display"].as_str());
        let prefix = format!("[{}] ", model(provider).unwrap_or_default());
        let label = label.map(|text| Digest::of(text.strip_prefix(&prefix).unwrap_or(text)).0);
        Self {
            row,
            column: result["promptIdx"].as_u64(),
            test: Digest::of_json(&(
                &result["vars"],
                &case["description"],
                &case["assert"],
                lone_row,
            )),
            provider: json!([provider["id"], provider["label"]]).to_string(),
            prompt: result["promptId"].as_str().map(str::to_owned).or(label),
        }
    }
}

/// Returns the results in a value. promptfoo's command nests the list under `results` twice, its
/// library once, and JSON Lines has one bare result on each line.
fn results_in(value: Lazy<'_>) -> io::Result<Vec<Lazy<'_>>> {
    let inner = value.object()?.get("results");
    let list = [value, inner, inner.object()?.get("results")].into_iter().find(|one| one.is_list());
    list.map_or(Ok(vec![value]), Lazy::items)
}

fn needed(result: Lazy<'_>) -> io::Result<Value> {
    result.object()?.only(&FIELDS)
}

fn model(provider: &Value) -> Option<&str> {
    let label = provider["label"].as_str().filter(|label| !label.is_empty());
    label.or(provider["id"].as_str()).or(provider.as_str())
}

fn outcome(result: &Value) -> RawRow {
    let (response, grading) = (&result["response"], &result["gradingResult"]);
    // Older versions give no reason, and set `error` for a failed assertion too.
    let failed_call = match &result["failureReason"] {
        Value::Null => {
            result["error"].is_string() && grading.is_null() && response["output"].is_null()
        }
        reason => *reason == ERROR,
    };
    // An error can go on to quote the provider's settings.
    let error = result["error"].as_str().and_then(|text| text.split(['{', '\n']).next());
    table_row(json!({
        "reply": match &response["output"] {
            structured @ (Value::Object(_) | Value::Array(_)) => structured.to_string().into(),
            text => text.clone(),
        },
        // With no assertion, promptfoo calls any answer a success.
        "passed": result["success"].as_bool().filter(|_| !failed_call && grading["reason"] != "No assertions"),
        "error": failed_call.then(|| clipped(error.filter(|text| !text.is_empty()).unwrap_or("the call failed"), 400)),
        "input_tokens": response["tokenUsage"]["prompt"],
        "output_tokens": response["tokenUsage"]["completion"],
        "latency_ms": result["latencyMs"],
    }))
}

fn variables(result: &Value) -> impl Iterator<Item = (String, Value)> {
    result["vars"].as_object().into_iter().flatten().map(|(name, value)| {
        let is_safe = match reading_of(name, &Default::default()).0 {
            Target::Field(field) => FROM_VARIABLES.contains(&field),
            other => other == Target::Ignore,
        };
        (if is_safe { name.clone() } else { format!("vars.{name}") }, value.clone())
    })
}
