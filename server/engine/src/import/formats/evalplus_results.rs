//! EvalPlus's results: code with verdicts, one file to a turn.

use std::io;

use serde_json::{Value, json};
use turnproof_domain::{Failure, Verdict};

use super::{Format, Input, Reading, Shape, document, items};
use crate::table_row;

/// How the MD5 digests of the task files that we grade with begin: HumanEval+ with either kind of
/// line end, and MBPP+.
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
        let results = document(input)?;
        if !OUR_TASK_FILES
            .iter()
            .any(|ours| results["hash"].as_str().is_some_and(|hash| hash.starts_with(ours)))
        {
            reading.warn(
                0,
                "it was graded on other data than HumanEval+ v0.1.10 or MBPP+ v0.2.0, so \
                 regrading may give other verdicts",
            );
        }
        let mut base_only = false;
        for (position, (task_id, samples)) in
            results["eval"].as_object().into_iter().flatten().enumerate()
        {
            if !samples.is_array() {
                return Err(io::Error::other(
                    "it is in the layout of an EvalPlus before 0.2.1; evaluate the samples again",
                ));
            }
            for (sample, result) in items(samples).iter().enumerate() {
                let [base, plus] = ["base_status", "plus_status"].map(|key| result[key].as_str());
                base_only |= plus.is_none();
                let verdict =
                    |status: Option<&str>| Verdict::from(status.map(|status| status == "pass"));
                let first_failure =
                    [base, plus].into_iter().flatten().find(|status| *status != "pass");
                let row = json!({
                    "task_id": task_id,
                    "turn": reading.turn_files,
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
