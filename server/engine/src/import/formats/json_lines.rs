//! The turn file as JSON Lines, which is also what our own export is.

use std::io;

use super::json_document::rows;
use super::{Format, Input, Reading, Shape};
use crate::export::{FORMAT, VERSION};
use crate::import::json::{self, Lines, MOST_LINE_BYTES};
use crate::import::reading::Record;
use crate::table_row;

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
        each_line(input, reading, |number, record, reading| {
            if !record.get("turns").is_some_and(|turns| turns[0].is_object()) {
                return row(number, record, reading);
            }
            // One conversation to a line.
            rows(record.into())
                .into_iter()
                .try_for_each(|turn| row(number, table_row(turn), reading))
        })
    }
}

pub fn each_line(
    input: &Input,
    reading: &mut Reading<'_>,
    mut take: impl FnMut(usize, Record, &mut Reading<'_>) -> io::Result<()>,
) -> io::Result<()> {
    let mut lines = Lines::new(input.text()?, MOST_LINE_BYTES);
    while let Some((number, line)) = lines.next()? {
        let line = line.trim_ascii();
        match json::parse(line.strip_suffix(b",").unwrap_or(line)) {
            Ok(record) => take(number, record, reading)?,
            Err(error) => {
                let why = error.to_string().replace(" at line 1 ", " at ");
                reading.refuse(number, format!("{why}; JSON Lines has one object on each line"))?;
            }
        }
    }
    Ok(())
}

/// A turn, or the header that begins an export.
pub fn row(number: usize, record: Record, reading: &mut Reading<'_>) -> io::Result<()> {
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
