//! The turn file as a JSON array, bare or under a key, or as objects that span several lines.

use std::io;

use serde_json::{Deserializer, Value};

use super::{Format, Input, Reading, Shape, json_lines};
use crate::import::json::repaired;
use crate::import::upload::{MOST_PIECE_BYTES, whole};

/// The keys under which an object may hold the rows.
pub const WRAPPERS: [&str; 6] = ["rows", "turns", "data", "records", "items", "results"];

pub struct JsonDocument;

impl Format for JsonDocument {
    fn name(&self) -> &'static str {
        "JSON"
    }

    fn recognises(&self, shape: &Shape) -> bool {
        matches!(shape, Shape::Json { .. })
    }

    fn read(&self, input: &Input, reading: &mut Reading<'_>) -> io::Result<()> {
        let text = repaired(&whole(input.text()?, MOST_PIECE_BYTES)?);
        let mut number = 0;
        for value in Deserializer::from_slice(&text).into_iter::<Value>() {
            let value =
                value.map_err(|error| io::Error::other(format!("it is not JSON: {error}")))?;
            for row in rows(value) {
                number += 1;
                match row {
                    Value::Object(record) => json_lines::row(number, record, reading)?,
                    _ => reading.refuse(number, "it is not an object with named fields")?,
                }
            }
        }
        Ok(())
    }
}

pub fn rows(value: Value) -> Vec<Value> {
    let wrapper = WRAPPERS.into_iter().find(|key| value[key].is_array());
    match (value, wrapper) {
        (Value::Array(rows), _) => rows,
        (Value::Object(mut outer), Some(key)) => {
            let mut rows = outer.remove(key).map(rows).unwrap_or_default();
            // What stands beside the rows, such as the model, holds for each of them.
            outer.retain(|name, _| {
                ["model", "suite", "task_id", "variant", "sample"].contains(&&**name)
            });
            for row in rows.iter_mut().filter_map(Value::as_object_mut) {
                for (name, value) in &outer {
                    row.entry(name).or_insert_with(|| value.clone());
                }
            }
            rows
        }
        (row, _) => vec![row],
    }
}
