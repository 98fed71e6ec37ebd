//! A task's fields, as a file gives them.

use std::collections::HashMap;

use serde_json::value::RawValue;

/// Each field's value, as JSON text that only Python needs to understand fully.
pub type Fields = HashMap<String, String>;

/// Returns each field's JSON text, untouched. Python writes non-finite floats as bare words, which
/// are not JSON, so the fields are found in a copy that has digits in their place.
pub fn raw_fields(line: &str) -> Option<HashMap<String, &str>> {
    let masked = line.replace("Infinity", "11111111").replace("NaN", "111");
    let fields: HashMap<String, &RawValue> = serde_json::from_str(&masked).ok()?;
    let original = |raw: &RawValue| {
        let start = raw.get().as_ptr().addr() - masked.as_ptr().addr();
        &line[start..start + raw.get().len()]
    };
    Some(fields.into_iter().map(|(name, raw)| (name, original(raw))).collect())
}

pub fn check_entry_point(name: &str) -> Result<(), String> {
    match name.starts_with(char::is_numeric)
        || !name.chars().all(|c| c.is_alphanumeric() || c == '_')
    {
        true => Err(format!("\"entry_point\" is {name:?}; give just the function's name")),
        false => Ok(()),
    }
}
