//! Rows of cells into records, for CSV and workbooks alike: finding the header under any title,
//! and passing over what is not data.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use serde_json::Value;
use turnproof_domain::Target;

use super::mapping::reading_of;
use super::reading::{MOST_COLUMNS, Reading, Record};

/// How far down a header is looked for, in rows that hold something.
pub const HEADER_DEPTH: usize = 30;
const SUMMARY_WORDS: [&str; 6] = ["total", "totals", "grand total", "sum", "average", "mean"];

/// An empty cell is null.
pub type Cells = Vec<Value>;

/// How much a row looks like the header: by the fields that it names, and then by its width.
pub fn header_score(cells: &[Value], chosen: &BTreeMap<String, Target>) -> (usize, usize) {
    let names = cells.iter().filter_map(Value::as_str).filter(|name| name.len() < 200);
    let fields: BTreeSet<_> = names
        .map(|name| reading_of(name, chosen).0)
        .filter(|target| *target != Target::Ignore)
        .collect();
    // One such word can as well be a title's or a value.
    (
        if fields.len() > 1 { fields.len() } else { 0 },
        cells.iter().filter(|cell| !cell.is_null()).count(),
    )
}

/// Whether a row names what a table of turns cannot do without.
pub fn heads_turns(cells: &[Value], chosen: &BTreeMap<String, Target>) -> bool {
    let targets: Vec<_> =
        cells.iter().filter_map(Value::as_str).map(|name| reading_of(name, chosen).0).collect();
    targets.contains(&Target::Field("task_id"))
        && targets
            .iter()
            .any(|target| matches!(target, Target::Field("turn") | Target::PassedAt(_)))
}

#[derive(Default)]
pub struct Table {
    /// The first rows, until the header has been chosen among them.
    waiting: Vec<(usize, Cells)>,
    header: Option<(Cells, Vec<String>)>,
}

impl Table {
    pub fn row(
        &mut self,
        number: usize,
        cells: Cells,
        reading: &mut Reading<'_>,
    ) -> io::Result<()> {
        if cells.len() > MOST_COLUMNS {
            return Err(io::Error::other(format!("row {number} has over {MOST_COLUMNS} columns")));
        }
        // A Markdown table has a rule under its header.
        let is_blank = |cell: &Value| {
            cell.is_null()
                || cell.as_str().is_some_and(|text| {
                    text.trim_matches([' ', '\u{a0}', '-', ':', '\u{1a}']).is_empty()
                })
        };
        if cells.iter().all(is_blank) {
            return Ok(());
        }
        self.waiting.push((number, cells));
        if self.header.is_some() || self.waiting.len() == HEADER_DEPTH {
            self.flush(reading)
        } else {
            Ok(())
        }
    }

    /// Must be called after the last row.
    pub fn flush(&mut self, reading: &mut Reading<'_>) -> io::Result<()> {
        let mut rows = std::mem::take(&mut self.waiting);
        let score = |at: &usize| header_score(&rows[*at].1, &reading.options.mapping);
        // Of equals the last is the greatest, so go upwards to get the first.
        if let Some(at) = (0..rows.len()).rev().max_by_key(score).filter(|_| self.header.is_none())
        {
            let (number, cells) = rows.drain(..=at).next_back().unwrap_or_default();
            if at > 0 {
                reading
                    .warn(number, "this is taken as the header, and the rows above it as a title");
            }
            self.header = Some((cells.clone(), column_names(&cells)));
        }
        let Some((header, names)) = &self.header else { return Ok(()) };
        rows.into_iter()
            .filter(|(_, cells)| cells != header)
            .try_for_each(|(number, cells)| data_row(names, number, cells, reading))
    }
}

fn column_names(header: &Cells) -> Vec<String> {
    let mut names: Vec<String> = Vec::new();
    for (position, cell) in header.iter().enumerate() {
        let mut name = match cell {
            Value::Null => format!("column {}", position + 1),
            Value::String(text) => text.trim().into(),
            other => other.to_string(),
        };
        // Both keep their meaning, so that a clash between them is found.
        while names.contains(&name) {
            name.push(' ');
        }
        names.push(name);
    }
    names
}

fn data_row(
    names: &[String],
    number: usize,
    mut cells: Cells,
    reading: &mut Reading<'_>,
) -> io::Result<()> {
    let filled: Vec<_> = cells.iter().filter(|cell| !cell.is_null()).collect();
    let words = || {
        filled
            .iter()
            .filter_map(|cell| cell.as_str())
            .map(|text| text.trim().trim_end_matches(':').to_lowercase())
    };
    let has_summary_word = words().any(|word| SUMMARY_WORDS.contains(&&*word));
    let column_of = |field| {
        names
            .iter()
            .position(|name| reading_of(name, &reading.options.mapping).0 == Target::Field(field))
    };
    let lacks = |field| column_of(field).is_some_and(|at| cells.get(at).is_none_or(Value::is_null));
    let is_prose = || filled.len() <= 2 && words().next().is_some_and(|text| text.contains(' '));
    // A real task can be called "sum", so where turns are numbered a note must also lack its number.
    let says_nothing = ["passed", "reply", "code"]
        .into_iter()
        .all(|field| column_of(field).is_none() || lacks(field));
    let is_aside = match column_of("turn") {
        // Such as a row of units under the header.
        Some(_) if lacks("turn") && lacks("task_id") && says_nothing => true,
        Some(_) => {
            (lacks("turn") || lacks("task_id"))
                && (has_summary_word || filled.len() == 1 || is_prose())
        }
        None => {
            column_of("task_id").is_some()
                && (has_summary_word || (filled.len() == 1 && is_prose()))
        }
    };
    if is_aside {
        reading.warn(number, "this looks like a note or a total, and was passed over");
        return Ok(());
    }
    if cells.iter().skip(names.len()).any(|cell| !cell.is_null()) {
        return reading.refuse(
            number,
            format!(
                "it has more cells than the header's {}; is a separator missing its quotes?",
                names.len()
            ),
        );
    }
    cells.resize(names.len(), Value::Null);
    // Our own CSV puts an apostrophe before text that a spreadsheet would take for a formula.
    if names.iter().any(|name| name == "rule_opinion") {
        for cell in &mut cells {
            if let Some(text) = cell.as_str().and_then(|text| text.strip_prefix('\'')) {
                *cell = text.into();
            }
        }
    }
    reading.record(number, names.iter().cloned().zip(cells).collect::<Record>())
}
