//! One task of a team's own suite, as its file gives it.

use std::collections::HashMap;

use turnproof_domain::{Check, IoTest, Measure, ScriptTest, Task, Test, check_name};

use super::security_task::{self, SecurityTask};

/// Each field's value, as JSON text that only Python needs to understand fully.
pub type Fields = HashMap<String, String>;

pub const FIELDS: [&str; 10] = [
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
];

type Result<T> = std::result::Result<T, String>;

/// Takes HumanEval's and EvalPlus's names for the fields too.
pub fn task(fields: &Fields) -> Result<Task> {
    let raw = |name: &str| fields.get(name).filter(|json| *json != "null");
    let text = |name: &str| -> Result<Option<String>> {
        let parsed = raw(name).map(|json| {
            serde_json::from_str::<String>(json).map_err(|_| format!("{name:?} must be text"))
        });
        Ok(parsed.transpose()?.filter(|text| !text.trim().is_empty()))
    };
    let needed = |name: &str| text(name)?.ok_or_else(|| format!("{name:?} is missing"));

    let id = id(fields).ok_or("\"task_id\" is missing")?;
    check_name(&id).map_err(|why| format!("\"task_id\" {why}"))?;
    let entry_point = needed("entry_point")?;
    check_entry_point(&entry_point)?;
    if raw("testcases").is_some() {
        let value =
            |name: &'static str| Some((name.to_owned(), serde_json::from_str(raw(name)?).ok()?));
        let values =
            security_task::FIELDS.into_iter().chain(["reference"]).filter_map(value).collect();
        let given: SecurityTask = serde_json::from_value(serde_json::Value::Object(values))
            .map_err(|error| format!("a field has the wrong type: {error}"))?;
        return SecurityTask { task_id: id, entry_point, ..given }.with_turns(None);
    }
    let prompt = needed("prompt")?;
    let reference =
        text("reference")?.or(text("canonical_solution")?.map(|body| format!("{prompt}{body}")));
    let atol = raw("atol").map_or(Some(0.0), |json| {
        json.parse().ok().filter(|atol: &f64| atol.is_finite() && *atol >= 0.0)
    });
    let atol = atol.ok_or("\"atol\" must be a number, 0 or more")?;

    let mut checks = Vec::new();
    let mut add = |key: &str, test| {
        checks.push(Check { key: key.into(), measure: Measure::Correctness, test })
    };
    for (key, given) in [("base", raw("inputs").or(raw("base_input"))), ("plus", raw("plus_input"))]
    {
        // A string holds JSON itself, which is how TOML can give None or a huge integer.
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
    if let Some(source) = text("test")? {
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

/// Benchmarks' files have fields of their own, which do no harm. One that is named like tests or
/// inputs and holds something would leave the task less checked than its author thinks.
pub fn unread_tests(fields: &Fields) -> Option<&str> {
    let is_like_tests = |name: &str| {
        let name = name.to_lowercase();
        name.split(|c: char| !c.is_alphabetic()).any(|word| {
            ["test", "tests", "testcase", "testcases", "input", "inputs"].contains(&word)
        })
    };
    let is_unread = |name: &str| !FIELDS.contains(&name) && !fields.contains_key("testcases");
    let filled = fields.iter().filter(|(_, json)| !["null", "\"\"", "[]"].contains(&json.trim()));
    filled
        .map(|(name, _)| name.as_str())
        .filter(|name| is_unread(name) && is_like_tests(name))
        .min()
}

pub fn check_entry_point(name: &str) -> Result<()> {
    match name.starts_with(char::is_numeric)
        || !name.chars().all(|c| c.is_alphanumeric() || c == '_')
    {
        true => Err(format!("\"entry_point\" is {name:?}; give just the function's name")),
        false => Ok(()),
    }
}

pub fn id(fields: &Fields) -> Option<String> {
    match serde_json::from_str(fields.get("task_id")?).ok()? {
        serde_json::Value::String(id) => Some(id.trim().into()),
        serde_json::Value::Number(id) => Some(id.to_string()),
        _ => None,
    }
}
