//! The turn file as a JSON array, bare or under a key, or as objects that span several lines.

use std::io;

use serde_json::Value;

use super::{Document, Format, Input, Reading, Shape, json_lines};
use crate::export::table_row;
use crate::import::lazy_json::Lazy;
use crate::import::reading::{IDENTITY, RawRow};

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
        each_row(input, reading, json_lines::row)
    }
}

pub fn each_row(
    input: &Input,
    reading: &mut Reading<'_>,
    mut take: impl FnMut(usize, RawRow, &mut Reading<'_>) -> io::Result<()>,
) -> io::Result<()> {
    let mut number = 0;
    for value in Document::of(input)?.values() {
        let (rows, shared) = rows(value?)?;
        for row in rows {
            number += 1;
            match row.value() {
                Ok(Value::Object(record)) => take(number, with_shared(record, &shared), reading)?,
                Ok(_) => reading.refuse(number, "it is not an object with named fields")?,
                Err(error) => reading.refuse(number, error.to_string())?,
            }
        }
    }
    Ok(())
}

/// Returns a value's rows, and the fields beside them that apply to every row, such as the model.
fn rows(value: Lazy<'_>) -> io::Result<(Vec<Lazy<'_>>, RawRow)> {
    if value.is_list() {
        return Ok((value.items()?, RawRow::new()));
    }
    let outer = value.object()?;
    Ok(match WRAPPERS.into_iter().find(|key| outer.get(key).is_list()) {
        Some(key) => (outer.get(key).items()?, table_row(outer.only(&IDENTITY)?)),
        None => (vec![value], RawRow::new()),
    })
}

pub fn with_shared(mut row: RawRow, shared: &RawRow) -> RawRow {
    for (name, value) in shared.iter().filter(|(name, _)| IDENTITY.contains(&name.as_str())) {
        row.entry(name).or_insert_with(|| value.clone());
    }
    row
}
