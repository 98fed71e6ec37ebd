//! Lists the rows of a table that are not read as turns, and applies the user's choices about them.

use std::io;

use serde_json::Value;
use turnproof_domain::text::clipped;
use turnproof_domain::{PassedOver, Preview, Remark, RowId};

use super::fields::{Cell, text_of};
use super::reading::Reading;

const MAX_LISTED: usize = 1000;
/// If more skipped rows than this could hold a verdict, the table is being misread.
const MAX_WITH_VERDICTS: usize = 20_000;
const CELLS_SHOWN: usize = 12;
const ROWS_IN_NOTICES: usize = 100;

#[derive(Clone, Copy, PartialEq)]
pub enum Choice {
    Keep,
    Skip,
}

impl Reading<'_> {
    /// Returns whether the user chose to keep or skip this row of the current table, if either.
    pub fn choice_for(&self, row: usize) -> Option<Choice> {
        let choices = &self.options.table;
        let names_it = |id: &RowId| {
            id.row as usize == row
                && id.part.as_ref().is_none_or(|name| self.part().is_called(name))
        };
        let skip = choices.skip_rows.iter().any(names_it).then_some(Choice::Skip);
        skip.or_else(|| choices.keep_rows.iter().any(names_it).then_some(Choice::Keep))
    }

    pub fn pass_over(&mut self, row: usize, cells: &[Value], why: &str) -> io::Result<()> {
        self.preview.passed_over_count += 1;
        let listed = self.preview.passed_over.len();
        if listed < MAX_LISTED || cells.iter().any(|cell| Cell::of(cell).is_verdict()) {
            self.list(row, cells, why, false);
        }
        if listed > MAX_WITH_VERDICTS {
            return Err(io::Error::other(format!(
                "over {MAX_WITH_VERDICTS} of its rows would be passed over; check its header row"
            )));
        }
        Ok(())
    }

    /// Stops the import at a row that may or may not be a turn, and asks the user to choose.
    pub fn ask_about(&mut self, row: usize, cells: &[Value], why: &str) -> io::Result<()> {
        self.preview.passed_over_count += 1;
        self.list(row, cells, why, true);
        let remark = Remark::new(Some(self.place(row)), format!("{why}; keep the row, or skip it"));
        self.refuse_with(remark.with_flag(format!("--keep-row {row} or --skip-row {row}")))
    }

    fn list(&mut self, row: usize, cells: &[Value], why: &str, needs_choice: bool) {
        let shown = cells.iter().filter_map(text_of).map(|text| clipped(text.trim(), 40));
        self.preview.passed_over.push(PassedOver {
            id: RowId { part: Some(self.part().label), row: row as u32 },
            place: self.place(row),
            cells: shown.take(CELLS_SHOWN).collect(),
            why: why.into(),
            needs_choice,
        });
    }
}

/// Describes the rows that were passed over, for an import that was not previewed.
pub fn notices(preview: &Preview) -> Vec<String> {
    let notice = |row: &PassedOver| {
        format!("{}: {}, and was passed over: {:?}", row.place, row.why, row.cells)
    };
    let mut notices: Vec<_> =
        preview.passed_over.iter().take(ROWS_IN_NOTICES).map(notice).collect();
    let more = preview.passed_over_count as usize - notices.len();
    notices.extend((more > 0).then(|| format!("and {more} more rows were passed over")));
    notices
}
