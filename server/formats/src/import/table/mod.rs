//! Converts rows of cells into records, for CSV and workbooks alike. Every row is read as turns, is
//! listed as passed over, or stops the import.

mod aside;
mod header;

use std::io;

use serde_json::Value;
use turnproof_domain::Target;

use super::fields::{Cell, Fields};
use super::passed_over::Choice;
use super::reading::{IDENTITY, MAX_COLUMNS, RawRow, Reading};
use super::row::MAX_TURNS;
use aside::Aside;
use header::Header;
pub use header::{header_score, heads_turns};

/// How many non-empty rows are searched for the header.
pub const HEADER_DEPTH: usize = 30;
/// The search for a header ends sooner if the rows that wait for it hold this much text.
const MAX_WAITING_BYTES: usize = 16 << 20;

/// The cells of one row. An empty cell is null.
pub type Cells = Vec<Value>;

#[derive(Default)]
pub struct Table {
    /// The first rows, until the header has been chosen among them.
    waiting: Vec<(usize, Cells)>,
    header: Option<Header>,
    /// The last row that was read as turns, with nothing but its identity and its turn.
    above: Cells,
    /// Whether any verdict so far was a word. `has_numbers` says the same of 0 and 1.
    has_words: bool,
    has_numbers: bool,
    has_carried: bool,
}

impl Table {
    pub fn row(
        &mut self,
        number: usize,
        cells: Cells,
        reading: &mut Reading<'_>,
    ) -> io::Result<()> {
        if cells.len() > MAX_COLUMNS {
            return Err(io::Error::other(format!("row {number} has over {MAX_COLUMNS} columns")));
        }
        // A Markdown table has a rule under its header, and perhaps a fence around it.
        let is_blank = |cell: &Value| {
            cell.is_null()
                || cell.as_str().is_some_and(|text| {
                    text.trim_matches([' ', '\u{a0}', '-', ':', '`', '\u{1a}']).is_empty()
                })
        };
        if cells.iter().all(is_blank) {
            return Ok(());
        }
        self.waiting.push((number, cells));
        let bytes: usize = self.waiting.iter().map(|(_, cells)| text_bytes(cells)).sum();
        let has_seen_enough = match reading.options.table.header_row {
            Some(chosen) => number >= chosen as usize,
            None => self.waiting.len() == HEADER_DEPTH,
        };
        if self.header.is_some() || has_seen_enough || bytes > MAX_WAITING_BYTES {
            self.flush(reading)?;
        }
        Ok(())
    }

    /// Reads the rows that are still waiting. It must be called after the last row.
    pub fn flush(&mut self, reading: &mut Reading<'_>) -> io::Result<()> {
        let rows = std::mem::take(&mut self.waiting);
        let header = match self.header.take() {
            Some(header) => header,
            None if rows.is_empty() => return Ok(()),
            None => Header::among(&rows, reading)?,
        };
        for (number, cells) in rows {
            if cells == header.cells {
                self.above.clear();
            } else {
                self.sort(&header, number, cells, reading)?;
            }
        }
        self.header = Some(header);
        Ok(())
    }

    fn sort(
        &mut self,
        header: &Header,
        number: usize,
        mut cells: Cells,
        reading: &mut Reading<'_>,
    ) -> io::Result<()> {
        cells.resize(cells.len().max(header.names.len()), Value::Null);
        let continues = self.continues(header, &cells);
        let aside = match reading.choice_for(number) {
            Some(Choice::Skip) => Some(Aside::Surely("it is skipped by choice")),
            Some(Choice::Keep) => None,
            None if number < header.number => Some(aside::above_the_header(header, &cells)),
            None if continues => None,
            None => aside::under_the_header(header, &cells, self.has_words && !self.has_numbers),
        };
        // A row that is set aside may be the heading of another model's rows, so carry nothing past
        // it.
        if aside.is_some() {
            self.above.clear();
        }
        match aside {
            Some(Aside::Surely(why)) => return reading.pass_over(number, &cells, why),
            Some(Aside::Perhaps(why)) => return reading.ask_about(number, &cells, why),
            None => {}
        }
        self.carry_down(header, number, &mut cells, continues, reading);
        if header.column("turn").is_none() && !header.verdicts(&cells).any(Cell::is_verdict) {
            self.above.clear();
        }
        for verdict in header.verdicts(&cells) {
            self.has_words |= verdict == Cell::VerdictWord;
            self.has_numbers |= verdict == Cell::VerdictNumber;
        }
        record(header, number, cells, reading)
    }

    /// Says whether the row names no conversation, and has a later turn than the row above.
    fn continues(&self, header: &Header, cells: &[Value]) -> bool {
        let turn = |cells: &[Value]| {
            let mut alone = Fields::default();
            alone
                .values
                .insert("turn", (String::new(), cells.get(header.column("turn")?)?.clone()));
            alone.count("turn", MAX_TURNS.into()).ok()?
        };
        let mut identity = IDENTITY.into_iter().filter_map(|field| header.column(field));
        header.column("task_id").is_some()
            && identity.all(|at| cells[at].is_null())
            && turn(&self.above).zip(turn(cells)).is_some_and(|(above, own)| own > above)
    }

    /// Fills empty identity cells from the row above. People write a task once for all its turns,
    /// and a model once for all its tasks.
    fn carry_down(
        &mut self,
        header: &Header,
        number: usize,
        cells: &mut Cells,
        continues: bool,
        reading: &mut Reading<'_>,
    ) {
        self.above.resize(header.names.len(), Value::Null);
        for (at, target) in header.targets.iter().enumerate() {
            let Target::Field(field) = *target else { continue };
            if field != "turn" && !IDENTITY.contains(&field) {
                continue;
            }
            let may_carry = continues || (field == "model" && reading.options.model.is_none());
            if may_carry && cells[at].is_null() && !self.above[at].is_null() {
                cells[at] = self.above[at].clone();
                if !std::mem::replace(&mut self.has_carried, true) {
                    reading.warn(number, "where the model or the task is left empty, as here, it is taken from the row above");
                }
            }
            self.above[at] = cells[at].clone();
        }
    }
}

fn text_bytes(cells: &[Value]) -> usize {
    cells.iter().filter_map(Value::as_str).map(str::len).sum::<usize>() + size_of_val(cells)
}

fn record(
    header: &Header,
    number: usize,
    mut cells: Cells,
    reading: &mut Reading<'_>,
) -> io::Result<()> {
    let names = &header.names;
    if cells.iter().skip(names.len()).any(|cell| !cell.is_null()) {
        let why = format!(
            "it has more cells than the header's {}; is a separator missing its quotes?",
            names.len()
        );
        return reading.refuse(number, why);
    }
    // Our own CSV puts an apostrophe before text that a spreadsheet would take for a formula.
    if names.iter().any(|name| name == "rule_opinion") {
        for cell in &mut cells {
            if let Some(text) = cell.as_str().and_then(|text| text.strip_prefix('\'')) {
                *cell = text.into();
            }
        }
    }
    reading.record(number, names.iter().cloned().zip(cells).collect::<RawRow>())
}
