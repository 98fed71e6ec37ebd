//! Exports runs and tables as JSON Lines or CSV.

mod tables;
mod turn_file;

use std::borrow::Cow;
use std::io::{self, Write};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

pub use tables::RunTable;
pub(crate) use turn_file::{FORMAT, Header, VERSION};
pub use turn_file::{Texts, TurnFileWriter};

pub type TableRow = Map<String, Value>;

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Serialize,
    Deserialize,
    ToSchema,
    strum::Display,
    strum::EnumString,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum ExportFormat {
    #[default]
    Jsonl,
    Csv,
}

impl ExportFormat {
    fn write_headings(self, out: &mut impl Write, row: &TableRow) -> io::Result<()> {
        match self {
            Self::Jsonl => Ok(()),
            Self::Csv => csv_line(out, row.keys().map(|name| as_text(name))),
        }
    }

    fn write_row(self, out: &mut impl Write, row: &TableRow) -> io::Result<()> {
        match self {
            Self::Jsonl => json_line(out, row),
            Self::Csv => csv_line(out, row.values().map(cell)),
        }
    }
}

/// Converts a JSON object to a row. Any other value gives an empty row.
pub fn table_row(object: Value) -> TableRow {
    if let Value::Object(row) = object { row } else { TableRow::new() }
}

/// Writes a table, whose rows must all have the same fields.
pub fn write_table(
    out: &mut impl Write,
    format: ExportFormat,
    rows: &[TableRow],
) -> io::Result<()> {
    rows.iter().take(1).try_for_each(|first| format.write_headings(out, first))?;
    rows.iter().try_for_each(|row| format.write_row(out, row))?;
    out.flush()
}

fn json_line(out: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer(&mut *out, value)?;
    out.write_all(b"\n")
}

fn csv_line<'a>(out: &mut impl Write, cells: impl Iterator<Item = Cow<'a, str>>) -> io::Result<()> {
    let mut line = csv::Writer::from_writer(Vec::new());
    line.write_record(cells.map(Cow::into_owned))?;
    out.write_all(&line.into_inner().map_err(|error| error.into_error())?)
}

fn cell(value: &Value) -> Cow<'_, str> {
    match value {
        Value::Null => "".into(),
        Value::String(text) => as_text(text),
        other => other.to_string().into(),
    }
}

/// Prefixes an apostrophe to text that a spreadsheet would take for a formula. Text that begins
/// with one gets another, so that importing can always remove the first.
fn as_text(text: &str) -> Cow<'_, str> {
    let risky =
        text.trim_start().starts_with(['=', '+', '-', '@']) || text.starts_with(['\t', '\r', '\'']);
    if risky { format!("'{text}").into() } else { text.into() }
}
