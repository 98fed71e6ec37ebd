//! promptfoo's results. Only the fields named here are read, since its `config` can hold keys.

use std::collections::{BTreeSet, HashMap};
use std::io;

use serde_json::{Value, json};
use turnproof_domain::Target;

use super::{Format, Input, Reading, Shape, document, items};
use crate::import::mapping::reading_of;
use crate::table_row;

/// The `failureReason` of a call that failed, as opposed to an assertion.
const ERROR: u64 = 2;
/// What a test's variables may say. One called `code` is the model's input, and not its answer.
const FROM_VARIABLES: [&str; 6] = ["task_id", "turn", "suite", "instruction", "scope", "operation"];

pub struct Promptfoo;

impl Format for Promptfoo {
    fn name(&self) -> &'static str {
        "promptfoo results"
    }

    fn recognises(&self, shape: &Shape) -> bool {
        shape.is_document_with("results")
            && (shape.has_key("evalId") || shape.has_key("shareableUrl"))
    }

    fn unit(&self) -> &'static str {
        "result"
    }

    fn read(&self, input: &Input, reading: &mut Reading<'_>) -> io::Result<()> {
        let file = document(input)?;
        let results = items(&file["results"]["results"]);
        let prompts: BTreeSet<_> =
            results.iter().filter_map(|result| result["promptId"].as_str()).collect();
        let column_key = |result: &Value| {
            json!([result["provider"]["id"], result["provider"]["label"], result["promptId"]])
                .to_string()
        };
        let mut columns: HashMap<String, BTreeSet<Option<u64>>> = HashMap::new();
        for result in results {
            columns.entry(column_key(result)).or_default().insert(result["promptIdx"].as_u64());
        }
        let mut repeats: HashMap<String, u32> = HashMap::new();
        let mut ordered: Vec<_> = results.iter().enumerate().collect();
        ordered
            .sort_by_key(|(_, result)| (result["testIdx"].as_u64(), result["promptIdx"].as_u64()));
        for (position, result) in ordered {
            let (provider, response) = (&result["provider"], &result["response"]);
            let model = provider["label"]
                .as_str()
                .filter(|label| !label.is_empty())
                .or(provider["id"].as_str());
            // Two providers can share a name, as one model at two temperatures does.
            let twins = &columns[&column_key(result)];
            let twin = twins
                .iter()
                .position(|column| *column == result["promptIdx"].as_u64())
                .filter(|_| twins.len() > 1);
            let model = model.map(|name| {
                twin.map_or_else(|| name.to_owned(), |position| format!("{name} #{}", position + 1))
            });
            let prompt = prompts
                .iter()
                .position(|id| result["promptId"] == *id)
                .filter(|_| prompts.len() > 1);
            let same_test = json!([model, prompt, result["vars"]]).to_string();
            let failed_call = result["failureReason"] == ERROR;
            let mut row = table_row(json!({
                "model": model,
                "variant": prompt.map(|position| format!("prompt {}", position + 1)),
                "sample": repeats.entry(same_test).and_modify(|sample| *sample += 1).or_default(),
                "reply": match &response["output"] {
                    structured @ (Value::Object(_) | Value::Array(_)) => structured.to_string().into(),
                    text => text.clone(),
                },
                // With no assertion, promptfoo calls any answer a success.
                "passed": result["success"].as_bool().filter(|_| !failed_call && result["gradingResult"]["reason"] != "No assertions"),
                "error": result["error"].as_str().or(Some("the call failed")).filter(|_| failed_call),
                "input_tokens": response["tokenUsage"]["prompt"],
                "output_tokens": response["tokenUsage"]["completion"],
                "latency_ms": result["latencyMs"],
            }));
            for (name, value) in result["vars"].as_object().into_iter().flatten() {
                let is_safe = match reading_of(name, &Default::default()).0 {
                    Target::Field(field) => FROM_VARIABLES.contains(&field),
                    other => other == Target::Ignore,
                };
                row.insert(
                    if is_safe { name.clone() } else { format!("vars.{name}") },
                    value.clone(),
                );
            }
            if !row
                .keys()
                .any(|name| reading_of(name, &reading.options.mapping).0 == Target::Field("turn"))
            {
                row.insert("turn".into(), 0.into());
            }
            reading.record(position + 1, row)?;
        }
        Ok(())
    }
}
