//! Finding the row that names a table's columns.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io;

use serde_json::Value;
use turnproof_domain::text::clipped;
use turnproof_domain::{Remark, Target};

use super::Cells;
use crate::import::fields::{Cell, text_of};
use crate::import::mapping::{self, reading_of};
use crate::import::reading::Reading;

const MAX_NAME: usize = 1000;

type Chosen = BTreeMap<String, Target>;

pub struct Header {
    pub number: usize,
    pub cells: Cells,
    pub names: Vec<String>,
    pub targets: Vec<Target>,
    /// Whether the user said that this row is the header.
    pub is_chosen: bool,
}

impl Header {
    /// Finds the header among `rows`, which are the table's first rows with their numbers.
    pub fn among(rows: &[(usize, Cells)], reading: &mut Reading<'_>) -> io::Result<Self> {
        let (chosen, mapping) = (reading.options.table.header_row, &reading.options.mapping);
        let widest = rows.iter().map(|(_, cells)| filled(cells)).max().unwrap_or(0);
        let likeness = |(_, cells): &&(usize, Cells)| {
            let (fields, width) = header_score(cells, mapping);
            // A data frame leaves its first column unnamed.
            let is_all_names = !looks_like_data(cells) && width + 1 >= widest;
            (heads_turns(cells, mapping), fields, is_all_names, width)
        };
        let found = match chosen {
            Some(chosen) => rows.iter().find(|(number, _)| *number == chosen as usize),
            // `max_by_key` returns the last of equal rows, so search upwards to get the first.
            None => rows.iter().rev().max_by_key(likeness),
        };
        let (number, cells) = found.cloned().ok_or_else(|| {
            io::Error::other(format!("row {} is empty, so it is no header", chosen.unwrap_or(1)))
        })?;
        let names = column_names(&cells);
        let targets =
            mapping::resolve(names.iter(), mapping).into_iter().map(|one| one.0).collect();
        let header = Self { number, cells, names, targets, is_chosen: chosen.is_some() };
        if let Some(file) = reading.preview.files.last_mut() {
            file.header_row.get_or_insert(number as u32);
        }
        if header.is_a_turn() {
            let why = "it is read as the header, and holds a verdict; add a row that names the \
                       columns, or say which row does";
            let remark = Remark::new(Some(reading.place(number)), why);
            reading.refuse_with(remark.with_flag("--header-row"))?;
        } else if chosen.is_none() && number != rows[0].0 {
            reading.warn(number, "this is taken as the header, and the rows above it as a title");
        }
        Ok(header)
    }

    pub fn column(&self, field: &'static str) -> Option<usize> {
        self.targets.iter().position(|target| *target == Target::Field(field))
    }

    /// Returns what a row holds in each column of verdicts.
    pub fn verdicts<'a>(&'a self, cells: &'a [Value]) -> impl Iterator<Item = Cell> + 'a {
        let is_verdict = |target: &Target| {
            matches!(target, Target::PassedAt(_) | Target::Field("passed" | "followed" | "secure"))
        };
        let columns = self.targets.iter().zip(cells).filter(move |(target, _)| is_verdict(target));
        columns.map(|(_, cell)| Cell::of(cell))
    }

    /// Returns what a row holds in an overall verdict column, which per-turn columns override.
    pub fn overall_verdict(&self, cells: &[Value]) -> Cell {
        let is_overall =
            |name: &String| reading_of(name, &Chosen::new()).0 == Target::Field("passed");
        self.names.iter().position(is_overall).map_or(Cell::Blank, |at| Cell::of(&cells[at]))
    }

    /// Says whether the supposed header is really a turn, which would be lost if read as names.
    fn is_a_turn(&self) -> bool {
        let mut verdicts = self.verdicts(&self.cells);
        match self.column("turn") {
            Some(at) => Cell::of(&self.cells[at]).is_number() && verdicts.any(Cell::is_verdict),
            None => self.targets.iter().zip(&self.cells).any(|(target, cell)| {
                matches!(target, Target::PassedAt(_)) && Cell::of(cell) == Cell::VerdictWord
            }),
        }
    }
}

pub fn filled(cells: &[Value]) -> usize {
    cells.iter().filter(|cell| !cell.is_null()).count()
}

fn targets(cells: &[Value], chosen: &Chosen) -> BTreeSet<Target> {
    let names = cells.iter().filter_map(text_of).filter(|name| name.len() < MAX_NAME);
    names.map(|name| reading_of(&name, chosen).0).filter(|one| *one != Target::Ignore).collect()
}

/// Says whether a row holds numbers or verdicts. "Pass" and "Correct" can name a column, so they do
/// not count.
fn looks_like_data(cells: &[Value]) -> bool {
    let is_a_name = |cell: &Value| !targets(std::slice::from_ref(cell), &Chosen::new()).is_empty();
    cells.iter().any(|cell| match Cell::of(cell) {
        Cell::VerdictWord => !is_a_name(cell),
        other => other.is_number(),
    })
}

/// Scores how much a row looks like the header: by the fields that it names, then by its width.
pub fn header_score(cells: &[Value], chosen: &Chosen) -> (usize, usize) {
    let fields = targets(cells, chosen).len();
    // One field name could be part of a title. Even two, such as "T3" and "pass", could be data.
    let is_telling = fields > 1 && (heads_turns(cells, chosen) || !looks_like_data(cells));
    (if is_telling { fields } else { 0 }, filled(cells))
}

/// Says whether a row names the columns that a table of turns needs: a task and a turn.
pub fn heads_turns(cells: &[Value], chosen: &Chosen) -> bool {
    let targets = targets(cells, chosen);
    targets.contains(&Target::Field("task_id"))
        && targets.iter().any(|one| matches!(one, Target::Field("turn") | Target::PassedAt(_)))
}

fn column_names(header: &Cells) -> Vec<String> {
    let mut times_seen: HashMap<String, usize> = HashMap::new();
    let name = |(position, cell): (usize, &Value)| {
        let name = match cell {
            Value::Null => format!("column {}", position + 1),
            Value::String(text) => clipped(text.trim(), MAX_NAME),
            other => text_of(other).unwrap_or_default().into_owned(),
        };
        // Pad a duplicate name with spaces, so that it maps to the same field and a clash is found.
        let twins = times_seen.entry(name.clone()).and_modify(|times| *times += 1).or_default();
        name + &" ".repeat(*twins)
    };
    header.iter().enumerate().map(name).collect()
}
