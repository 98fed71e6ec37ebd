//! One task of a team's own suite, as its file gives it.

use turnproof_domain::{Check, IoTest, Measure, ScriptTest, Task, Test, check_name};

use crate::fields::{Fields, check_entry_point};

pub const FIELDS: [&str; 11] = [
    "task_id",
    "prompt",
    "entry_point",
    "reference",
    "canonical_solution",
    "inputs",
    "base_input",
    "plus_input",
    "atol",
    "test",
    "turn",
];

type Result<T> = std::result::Result<T, String>;

fn raw<'a>(fields: &'a Fields, name: &str) -> Option<&'a String> {
    fields.get(name).filter(|json| *json != "null")
}

fn text(fields: &Fields, name: &str) -> Result<Option<String>> {
    let parsed = raw(fields, name).map(|json| {
        serde_json::from_str::<String>(json).map_err(|_| format!("{name:?} must be text"))
    });
    Ok(parsed.transpose()?.filter(|text| !text.trim().is_empty()))
}

fn needed(fields: &Fields, name: &str) -> Result<String> {
    text(fields, name)?.ok_or_else(|| format!("{name:?} is missing"))
}

/// Returns the id and the entry point, which every kind of task has.
pub fn names(fields: &Fields) -> Result<(String, String)> {
    let id = id(fields).ok_or("\"task_id\" is missing")?;
    check_name(&id).map_err(|why| format!("\"task_id\" {why}"))?;
    let entry_point = needed(fields, "entry_point")?;
    check_entry_point(&entry_point)?;
    Ok((id, entry_point))
}

/// Reads a task with inputs or test code. It takes HumanEval's and EvalPlus's names for the fields
/// too.
pub fn task(id: String, entry_point: String, fields: &Fields) -> Result<Task> {
    let prompt = needed(fields, "prompt")?;
    let reference = text(fields, "reference")?
        .or(text(fields, "canonical_solution")?.map(|body| format!("{prompt}{body}")));
    let atol = raw(fields, "atol").map_or(Some(0.0), |json| {
        json.parse().ok().filter(|atol: &f64| atol.is_finite() && *atol >= 0.0)
    });
    let atol = atol.ok_or("\"atol\" must be a number, 0 or more")?;

    let mut checks = Vec::new();
    let mut add = |key: &str, test| {
        checks.push(Check { key: key.into(), measure: Measure::Correctness, test })
    };
    for (key, given) in [
        ("base", raw(fields, "inputs").or(raw(fields, "base_input"))),
        ("plus", raw(fields, "plus_input")),
    ] {
        // Inputs may be a string of JSON, which is how TOML can give None or a huge integer.
        let Some(inputs) =
            given.map(|json| serde_json::from_str(json).unwrap_or_else(|_| json.clone()))
        else {
            continue;
        };
        if inputs.chars().filter(|c| !c.is_whitespace()).count() <= "[]".len() {
            continue;
        }
        if reference.is_none() {
            return Err("it has inputs, and no \"reference\" to give their expected values".into());
        }
        add(
            key,
            Test::Io(IoTest {
                inputs,
                conversion: None,
                oracle: None,
                atol,
                exhaustive: key == "base",
            }),
        );
    }
    if let Some(source) = text(fields, "test")? {
        add("tests", Test::Script(ScriptTest { source }));
    }
    if checks.is_empty() {
        return Err("it has nothing to check; give \"inputs\" with a \"reference\", or \"test\" \
                    code"
            .into());
    }
    Ok(Task {
        id,
        prompt,
        entry_point,
        reference: reference.unwrap_or_default(),
        checks,
        ..Task::default()
    })
}

/// Finds an unknown, non-empty field that is named like tests or inputs. Ignoring it would leave
/// the task less checked than its author thinks. Other unknown fields do no harm.
pub fn unread_tests(fields: &Fields) -> Option<&str> {
    let is_like_tests = |name: &str| {
        let name = name.to_lowercase();
        name.split(|c: char| !c.is_alphabetic()).any(|word| {
            ["test", "tests", "testcase", "testcases", "input", "inputs"].contains(&word)
        })
    };
    let is_like_turns = |name: &str| {
        ["\"request\"", "\"example\""].iter().all(|field| fields[name].contains(field))
            && fields[name].starts_with('[')
    };
    let is_unread = |name: &str| !FIELDS.contains(&name) && !fields.contains_key("testcases");
    let filled = fields.iter().filter(|(_, json)| !["null", "\"\"", "[]"].contains(&json.trim()));
    filled
        .map(|(name, _)| name.as_str())
        .filter(|name| is_unread(name) && (is_like_tests(name) || is_like_turns(name)))
        .min()
}

pub fn id(fields: &Fields) -> Option<String> {
    match serde_json::from_str(fields.get("task_id")?).ok()? {
        serde_json::Value::String(id) => Some(id.trim().into()),
        serde_json::Value::Number(id) => Some(id.to_string()),
        _ => None,
    }
}
