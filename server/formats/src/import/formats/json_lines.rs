//! The turn file as JSON Lines, which is also the format of Turnproof's own exports.

use std::io;

use serde_json::Value;

use super::json_document::with_shared;
use super::{Format, Input, Reading, Shape};
use crate::export::table_row;
use crate::export::{FORMAT, VERSION};
use crate::import::json::{self, Lines, MAX_LINE_BYTES};
use crate::import::reading::RawRow;

pub struct JsonLines;

impl Format for JsonLines {
    fn name(&self) -> &'static str {
        "JSON Lines"
    }

    fn recognises(&self, shape: &Shape) -> bool {
        let wraps_rows =
            super::json_document::WRAPPERS.iter().any(|key| shape.is_document_with(key));
        matches!(shape, Shape::Json { on_one_line: true, .. }) && !wraps_rows
    }

    fn read(&self, input: &Input, reading: &mut Reading<'_>) -> io::Result<()> {
        each_line(input, reading, |number, mut record, reading| {
            if !record.get("turns").is_some_and(|turns| turns[0].is_object()) {
                return row(number, record, reading);
            }
            // This line holds a whole conversation, with its turns in a list.
            let Some(Value::Array(turns)) = record.remove("turns") else { return Ok(()) };
            turns
                .into_iter()
                .try_for_each(|turn| row(number, with_shared(table_row(turn), &record), reading))
        })
    }
}

pub fn each_line(
    input: &Input,
    reading: &mut Reading<'_>,
    mut take: impl FnMut(usize, RawRow, &mut Reading<'_>) -> io::Result<()>,
) -> io::Result<()> {
    let mut lines = Lines::new(input.text()?, MAX_LINE_BYTES);
    while let Some((number, line)) = lines.next()? {
        let line = line.trim_ascii();
        match json::parse(line.strip_suffix(b",").unwrap_or(line)) {
            Ok(record) => take(number, record, reading)?,
            // An error at line 0 means that a size limit was reached before parsing began.
            Err(error) if error.line() == 0 => reading.refuse(number, error.to_string())?,
            Err(error) => {
                let why = error.to_string().replace(" at line 1 ", " at ");
                reading.refuse(number, format!("{why}; JSON Lines has one object on each line"))?;
            }
        }
    }
    Ok(())
}

/// Calls `take` for each record of a file that is either JSON Lines or a JSON list.
pub fn each_record(
    input: &Input,
    reading: &mut Reading<'_>,
    take: impl FnMut(usize, RawRow, &mut Reading<'_>) -> io::Result<()>,
) -> io::Result<()> {
    match Shape::of(input, reading.options)? {
        Shape::Json { on_one_line: true, .. } => each_line(input, reading, take),
        _ => super::json_document::each_row(input, reading, take),
    }
}

/// Reads one record, which is either a turn or the header that begins an export.
pub fn row(number: usize, record: RawRow, reading: &mut Reading<'_>) -> io::Result<()> {
    if record.get("format").is_none_or(|format| format != FORMAT) {
        return reading.record(number, record);
    }
    if record.get("version").is_none_or(|version| version != VERSION) {
        return Err(io::Error::other(format!(
            "this Turnproof reads version {VERSION} exports; upgrade it"
        )));
    }
    let header = serde_json::from_value(record.into())
        .map_err(|error| io::Error::other(format!("its header is damaged: {error}")))?;
    reading.detail("a Turnproof export");
    reading.begin_export(header)
}
