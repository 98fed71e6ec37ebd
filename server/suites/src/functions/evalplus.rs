//! EvalPlus's task files, and what its harness knows about single tasks that the files leave out.

use std::collections::HashMap;

use serde::de::DeserializeOwned;
use turnproof_domain::{Error, IoTest, Result, Task};

use crate::fields::raw_fields;

/// The MBPP tasks whose arguments have types that JSON cannot express.
#[rustfmt::skip]
const CONVERSIONS: [(&str, &[u32]); 11] = [
    ("all_tuples", &[2, 116, 132, 222, 261, 273, 394, 421, 424, 429, 470, 560, 579, 596, 616, 630, 726, 740, 744, 809]),
    ("all_lists_of_tuples", &[63, 64, 70, 94, 120, 237, 272, 299, 409, 473, 614, 780]),
    ("first_list_of_tuples", &[75, 413, 753]),
    ("second_tuple", &[106, 750]),
    ("first_tuple", &[250, 405, 446, 720, 763, 808]),
    ("all_tuples_of_tuples", &[259, 445]),
    ("only_first_mixed_tuple", &[278]),
    ("first_dict_of_tuples", &[722]),
    ("float_and_complex", &[124]),
    ("only_first_complex", &[252]),
    ("all_deep_tuples", &[580, 615, 791]),
];

/// The tasks that have right answers other than the reference's.
#[rustfmt::skip]
const ORACLES: [(&str, &[&str]); 5] = [
    ("same_set", &["Mbpp/2", "Mbpp/7", "Mbpp/111", "Mbpp/140", "Mbpp/232", "Mbpp/579", "Mbpp/769"]),
    ("found", &["Mbpp/737", "Mbpp/787", "Mbpp/794"]),
    ("pyramid_by_height", &["Mbpp/581"]),
    ("padded_digit_distance", &["Mbpp/558"]),
    ("polynomial_root", &["HumanEval/32"]),
];

pub fn tasks(text: &str) -> Result<Vec<Task>> {
    let lines = text.lines().enumerate().filter(|(_, line)| !line.trim().is_empty());
    let unreadable =
        |index: usize| Error::Input(format!("line {} of the task file is no task", index + 1));
    lines.map(|(index, line)| task(line).ok_or_else(|| unreadable(index))).collect()
}

fn task(line: &str) -> Option<Task> {
    let fields = raw_fields(line)?;
    let id: String = parsed(&fields, "task_id")?;
    let prompt: String = parsed(&fields, "prompt")?;
    let mbpp: Option<u32> = id.strip_prefix("Mbpp/").and_then(|number| number.parse().ok());
    let conversion = CONVERSIONS.iter().find(|(_, tasks)| mbpp.is_some_and(|n| tasks.contains(&n)));
    let oracle = ORACLES.iter().find(|(_, tasks)| tasks.contains(&id.as_str()));
    let base = IoTest {
        inputs: (*fields.get("base_input")?).into(),
        conversion: conversion.map(|(name, _)| (*name).into()),
        oracle: oracle.map(|(name, _)| (*name).into()),
        atol: parsed(&fields, "atol")?,
        exhaustive: true,
    };
    Some(Task {
        id,
        reference: format!("{prompt}{}", parsed::<String>(&fields, "canonical_solution")?),
        prompt,
        entry_point: parsed(&fields, "entry_point")?,
        checks: super::base_and_plus(base, (*fields.get("plus_input")?).into()),
        ..Task::default()
    })
}

fn parsed<T: DeserializeOwned>(fields: &HashMap<String, &str>, name: &str) -> Option<T> {
    serde_json::from_str(fields.get(name)?).ok()
}

#[cfg(test)]
mod tests {
    use turnproof_domain::Test;

    #[test]
    fn inputs_reach_python_exactly_as_they_were_written() {
        let inputs = "[[-Infinity, NaN, 1.0, 123456789012345678901234567890, \"NaN\"]]";
        let line = format!(
            r#"{{"task_id": "Mbpp/2", "prompt": "NaN\n", "entry_point": "f", "atol": 0,
                "canonical_solution": "x", "base_input": {inputs}, "plus_input": {{}}}}"#
        );
        let task = super::task(&line).unwrap();
        let Test::Io(base) = &task.checks[0].test else { panic!() };
        assert_eq!((&*task.reference, &*base.inputs), ("NaN\nx", inputs));
        assert_eq!(
            (base.conversion.as_deref(), base.oracle.as_deref()),
            (Some("all_tuples"), Some("same_set"))
        );
    }
}
