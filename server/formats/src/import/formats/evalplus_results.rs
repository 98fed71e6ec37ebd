//! EvalPlus's results: code with verdicts, one file to a turn.

use std::io;

use serde_json::{Value, json};
use turnproof_domain::text::clipped;
use turnproof_domain::{Failure, Verdict};

use super::{Document, Format, Input, Reading, Shape, items, turn_of_file};
use crate::export::table_row;
use crate::import::lazy_json::Lazy;

/// Prefixes of the MD5 digests of the task files that we grade with: HumanEval+ with either kind of
/// line ending, and MBPP+.
const OUR_TASK_FILES: [&str; 3] = ["fe585eb4", "916d9bfe", "ee43ecab"];

pub struct EvalPlusResults;

impl Format for EvalPlusResults {
    fn name(&self) -> &'static str {
        "EvalPlus results"
    }

    fn recognises(&self, shape: &Shape) -> bool {
        shape.is_document_with("eval")
    }

    fn unit(&self) -> &'static str {
        "task"
    }

    fn is_one_turn(&self) -> bool {
        true
    }

    fn read(&self, input: &Input, reading: &mut Reading<'_>) -> io::Result<()> {
        let document = Document::of(input)?;
        let results = document.root()?.object()?;
        let hash = results.get("hash").value()?;
        if !OUR_TASK_FILES
            .iter()
            .any(|ours| hash.as_str().is_some_and(|hash| hash.starts_with(ours)))
        {
            reading.warn(
                0,
                "it was graded on other data than HumanEval+ v0.1.10 or MBPP+ v0.2.0, so \
                 regrading may give other verdicts",
            );
        }
        let mut base_only = false;
        for (position, (task_id, samples)) in results.get("eval").object()?.fields().enumerate() {
            let samples = if samples.is_list() {
                as_they_are(samples)?
            } else {
                from_old_layout(&samples.object()?.only(&["base", "plus"])?)
            };
            for (sample, result) in samples.iter().enumerate() {
                let (base, plus) =
                    match ["base_status", "plus_status"].map(|key| status(&result[key])) {
                        [Ok(base), Ok(plus)] => (base, plus),
                        [Err(why), _] | [_, Err(why)] => return reading.refuse(position + 1, why),
                    };
                base_only |= plus.is_none();
                let verdict =
                    |status: Option<&str>| Verdict::from(status.map(|status| status == "pass"));
                let first_failure =
                    [base, plus].into_iter().flatten().find(|status| *status != "pass");
                let row = json!({
                    "task_id": task_id,
                    "turn": turn_of_file(task_id, reading),
                    "sample": sample,
                    "code": result["solution"],
                    "passed": base.map(|_| first_failure.is_none()),
                    "cause": if first_failure == Some("timeout") { json!(Failure::Timeout) } else { Value::Null },
                    "checks": {"base": verdict(base), "plus": verdict(plus)},
                });
                reading.record(position + 1, table_row(row))?;
            }
        }
        if base_only {
            reading.warn(
                0,
                "the plus tests were not run, so its verdicts rest on the base tests alone and \
                 are too kind",
            );
        }
        Ok(())
    }
}

/// Reads a task's samples in the current layout, skipping the failing inputs, which can be huge.
fn as_they_are(samples: Lazy<'_>) -> io::Result<Vec<Value>> {
    let sample = |one: Lazy<'_>| {
        let sample = one.object()?.only(&["solution", "base_status", "plus_status"])?;
        let is_flat = sample
            .as_object()
            .into_iter()
            .flatten()
            .all(|(_, value)| value.is_string() || value.is_null());
        is_flat
            .then_some(sample)
            .ok_or_else(|| io::Error::other("a solution or a status is not text"))
    };
    samples.items()?.into_iter().map(sample).collect()
}

/// Converts the layout of EvalPlus before 0.2.1, in which a task had a list of (status, details)
/// for each set of tests, and no code.
fn from_old_layout(task: &Value) -> Vec<Value> {
    let sample = |(at, base): (usize, &Value)| json!({"base_status": base[0], "plus_status": task["plus"][at][0]});
    items(&task["base"]).iter().enumerate().map(sample).collect()
}

/// Normalises a status to EvalPlus's current words. An unknown one is an error, and not a failure.
fn status(written: &Value) -> Result<Option<&'static str>, String> {
    let Some(text) = written.as_str() else { return Ok(None) };
    match text.trim().to_lowercase().as_str() {
        "pass" | "success" => Ok(Some("pass")),
        "fail" | "failed" => Ok(Some("fail")),
        "timeout" | "timed out" => Ok(Some("timeout")),
        _ => Err(format!("a status is {:?}; use pass, fail or timeout", clipped(text, 40))),
    }
}
