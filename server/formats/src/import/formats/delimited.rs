//! The turn file as CSV or TSV, with any of the usual separators.

use std::io::{self, BufRead, Read};

use csv_core::{ReadFieldResult, ReaderBuilder};
use serde_json::Value;

use super::{Format, Input, Reading, Shape};
use crate::import::json::MAX_LINE_BYTES;
use crate::import::reading::{MAX_COLUMNS, Part};
use crate::import::table::{Cells, HEADER_DEPTH, Table, header_score};
use crate::import::upload::too_large;

/// The separators to try. The likeliest comes last, since the last one wins a tie.
const SEPARATORS: [(u8, &str); 4] =
    [(b'|', "bars"), (b'\t', "tabs"), (b';', "semicolons"), (b',', "commas")];

pub struct Delimited;

impl Format for Delimited {
    fn name(&self) -> &'static str {
        "CSV"
    }

    fn recognises(&self, shape: &Shape) -> bool {
        matches!(shape, Shape::Text)
    }

    fn read(&self, input: &Input, reading: &mut Reading<'_>) -> io::Result<()> {
        let mut start = Vec::new();
        input.text()?.take(1 << 16).read_to_end(&mut start)?;
        let score = |(separator, _): &(u8, &str)| {
            let mut rows = Rows::new(*separator, &start[..]);
            let first = std::iter::from_fn(|| rows.next().ok()?).take(HEADER_DEPTH);
            first.map(|cells| header_score(&cells, &reading.options.mapping)).max()
        };
        let (separator, called) = SEPARATORS.into_iter().max_by_key(score).unwrap_or(SEPARATORS[3]);
        reading.detail(format!("separated by {called}"));
        reading.begin_part(Part { decimal_comma: separator == b';', ..reading.part() });

        let (mut rows, mut table) = (Rows::new(separator, input.text()?), Table::default());
        while let Some(cells) = rows.next()? {
            table.row(rows.number, cells, reading)?;
        }
        table.flush(reading)
    }
}

/// A CSV reader that reads a cell at a time, so that size limits apply before a row is in memory.
struct Rows<R> {
    text: R,
    parser: csv_core::Reader,
    /// The last row's number, as a spreadsheet shows it: blank lines count, and line breaks within
    /// a cell do not.
    number: usize,
}

impl<R: BufRead> Rows<R> {
    fn new(separator: u8, text: R) -> Self {
        Self { text, parser: ReaderBuilder::new().delimiter(separator).build(), number: 0 }
    }

    fn next(&mut self) -> io::Result<Option<Cells>> {
        let (mut cells, mut raw, mut cell, mut piece) =
            (Cells::new(), Vec::new(), Vec::new(), [0; 4096]);
        let (first_line, mut breaks_in_cells, mut bytes) = (self.parser.line(), 0, 0);
        loop {
            let input = self.text.fill_buf()?;
            let (result, read, written) = self.parser.read_field(input, &mut piece);
            raw.extend_from_slice(&input[..read]);
            cell.extend_from_slice(&piece[..written]);
            self.text.consume(read);
            bytes += read;
            if bytes > MAX_LINE_BYTES {
                let what = format!("the row at line {first_line} is");
                return Err(too_large(&what, MAX_LINE_BYTES as u64));
            }
            let record_end = match result {
                ReadFieldResult::InputEmpty | ReadFieldResult::OutputFull => continue,
                ReadFieldResult::End => return Ok(None),
                ReadFieldResult::Field { record_end } => record_end,
            };
            let text = String::from_utf8_lossy(&cell);
            // The parser forgives a stray quote, which would swallow the rows after it. A cell of
            // several lines is sound only if quoting it gives back what the file holds.
            let quoted = || format!("\"{}\"", text.replace('"', "\"\""));
            if text.contains(['\n', '\r'])
                && !raw.trim_ascii_start().starts_with(quoted().as_bytes())
            {
                let breaks = raw.trim_ascii_start().iter().filter(|byte| **byte == b'\n').count();
                let line = self.parser.line() - breaks as u64;
                return Err(io::Error::other(format!(
                    "line {line} opens a quote that is never closed"
                )));
            }
            breaks_in_cells += text.matches('\n').count();
            cells.push(if text.trim().is_empty() { Value::Null } else { text.into() });
            // The table refuses a row that is too wide, so the rest of it is not read.
            if record_end || cells.len() > MAX_COLUMNS {
                let lines = (self.parser.line() - first_line) as usize;
                self.number += lines.saturating_sub(breaks_in_cells).max(1);
                return Ok(Some(cells));
            }
            raw.clear();
            cell.clear();
        }
    }
}
