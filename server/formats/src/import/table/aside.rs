//! Tells titles, notes and totals from rows of turns. If a row could be either and holds a verdict,
//! the user is asked.

use serde_json::Value;

use super::header::{Header, filled};
use crate::import::fields::Cell;

#[rustfmt::skip]
const SUMMARY_WORDS: [&str; 10] = [
    "total", "totals", "grand total", "subtotal", "sum", "summe", "average", "avg", "mean", "pass rate",
];

/// A row that is not read as turns, with the reason.
pub enum Aside {
    Surely(&'static str),
    Perhaps(&'static str),
}

const TOTAL: Aside = Aside::Surely("it looks like a total");
const NOTE: Aside = Aside::Surely("it looks like a note");

pub fn above_the_header(header: &Header, cells: &[Value]) -> Aside {
    // A setting such as "Samples, 1" fills few of the columns.
    let is_full =
        filled(cells) > (header.names.len() / 2).max(2) || filled(cells) >= header.names.len();
    let is_a_turns = |one| one == Cell::VerdictWord || (one == Cell::VerdictNumber && is_full);
    if !header.is_chosen && header.verdicts(cells).any(is_a_turns) {
        Aside::Perhaps("it is above the header, and holds a verdict")
    } else {
        Aside::Surely("it is above the header")
    }
}

pub fn under_the_header(header: &Header, cells: &[Value], has_words_above: bool) -> Option<Aside> {
    let task = &cells[header.column("task_id")?];
    let first = cells.iter().find(|cell| !cell.is_null())?;
    let has = |kind: Cell| header.verdicts(cells).any(|one| one == kind);
    let is_empty = |field| header.column(field).is_none_or(|at| cells[at].is_null());
    // No total or note holds a word such as "fail" where verdicts go.
    if has(Cell::VerdictWord) {
        return None;
    }
    let has_verdict = has(Cell::VerdictNumber);
    let is_labelled = is_summary(task)
        || (task.is_null() && cells.iter().any(is_summary))
        || (is_summary(first) && !has_verdict);
    let is_prose = first.as_str().is_some_and(|text| text.trim().contains(' '));
    let Some(turn) = header.column("turn").map(|at| &cells[at]) else {
        return match (is_labelled, has(Cell::OtherNumber) || has(Cell::Text)) {
            // If the verdicts above are words, then zeros and ones here are totals.
            (true, false) if has_verdict && !task.is_null() && !has_words_above => {
                Some(Aside::Perhaps("it could be a task, or a total"))
            }
            (true, _) => Some(TOTAL),
            (false, false) if !has_verdict && header.overall_verdict(cells).is_verdict() => {
                Some(Aside::Perhaps("it has an overall verdict, and none for any turn"))
            }
            (false, _) => (filled(cells) == 1 && is_prose && !has_verdict).then_some(NOTE),
        };
    };
    let lacks_turn = Cell::of(turn) == Cell::Blank;
    if !lacks_turn && !task.is_null() {
        None
    } else if is_labelled && (lacks_turn || !has_verdict) {
        Some(TOTAL)
    } else if has_verdict && lacks_turn && task.is_null() {
        Some(Aside::Perhaps("it has a verdict or a total, and names no task or turn"))
    } else {
        // A row with no task and no turn is a note, such as a row of units under the header.
        let names_no_turn =
            !Cell::of(turn).is_number() && task.is_null() && is_empty("reply") && is_empty("code");
        let is_brief = filled(cells) == 1 || (filled(cells) == 2 && is_prose);
        (!has_verdict && (names_no_turn || is_brief)).then_some(NOTE)
    }
}

fn is_summary(cell: &Value) -> bool {
    let text = cell.as_str().unwrap_or_default().trim().trim_end_matches(':');
    SUMMARY_WORDS.iter().any(|word| text.eq_ignore_ascii_case(word))
}
