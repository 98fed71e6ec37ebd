//! The turn file as CSV or TSV, with any of the usual separators.

use std::io::{self, Read};

use csv::{ReaderBuilder, StringRecord};
use serde_json::Value;

use super::{Format, Input, Reading, Shape};
use crate::import::quotes::Guarded;
use crate::import::reading::{MOST_COLUMNS, Part};
use crate::import::table::{Cells, HEADER_DEPTH, Table, header_score};

/// The likeliest comes last, since it then wins a tie.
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
            let rows = reader(*separator, &start[..])
                .into_records()
                .map_while(Result::ok)
                .take(HEADER_DEPTH);
            rows.map(|row| header_score(&cells(&row), &reading.options.mapping)).max()
        };
        let (separator, called) = SEPARATORS.into_iter().max_by_key(score).unwrap_or(SEPARATORS[3]);
        reading.detail(format!("separated by {called}"));
        reading.begin_part(Part { decimal_comma: separator == b';', ..reading.part() });

        let mut rows = reader(separator, Guarded::new(input.text()?, separator));
        let (mut table, mut row, mut number, mut last_line) =
            (Table::default(), StringRecord::new(), 0, 1);
        while rows.read_record(&mut row)? {
            // Rows are numbered as a spreadsheet shows them: blank lines count, and breaks in a cell do not.
            let lines =
                rows.position().line() - std::mem::replace(&mut last_line, rows.position().line());
            number += (lines as usize).saturating_sub(row.as_slice().matches('\n').count()).max(1);
            table.row(number, cells(&row), reading)?;
        }
        table.flush(reading)
    }
}

fn reader<R: Read>(separator: u8, text: R) -> csv::Reader<R> {
    ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text)
}

fn cells(row: &StringRecord) -> Cells {
    let cell = |text: &str| if text.trim().is_empty() { Value::Null } else { text.into() };
    row.iter().take(MOST_COLUMNS + 1).map(cell).collect()
}
