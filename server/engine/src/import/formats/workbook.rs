//! The turn file as an Excel workbook. Every sheet that looks like one is read.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::ops::ControlFlow;

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx};
use serde_json::Value;

use super::{Format, Input, Reading, Shape};
use crate::import::reading::{MOST_COLUMNS, Part};
use crate::import::table::{Cells, HEADER_DEPTH, Table, header_score, heads_turns};
use crate::import::upload::Seekable;

type Book = Xlsx<Box<dyn Seekable>>;

pub struct Workbook;

impl Format for Workbook {
    fn name(&self) -> &'static str {
        "Excel workbook"
    }

    fn recognises(&self, shape: &Shape) -> bool {
        shape.has_entry("xl/workbook.xml")
    }

    fn read(&self, input: &Input, reading: &mut Reading<'_>) -> io::Result<()> {
        let mut book: Book = Xlsx::new(input.seekable()?).map_err(damaged)?;
        let mut sheets = Vec::new();
        for sheet in book
            .sheets_metadata()
            .to_vec()
            .into_iter()
            .filter(|sheet| sheet.typ == SheetType::WorkSheet)
        {
            let (mut scores, chosen) = (Vec::new(), &reading.options.mapping);
            each_row(&mut book, &sheet.name, |_, cells| {
                scores.push((heads_turns(&cells, chosen), header_score(&cells, chosen)));
                Ok(if scores.len() < HEADER_DEPTH {
                    ControlFlow::Continue(())
                } else {
                    ControlFlow::Break(())
                })
            })?;
            match scores.into_iter().max().filter(|(_, (_, width))| *width > 0) {
                Some(_) if sheet.visible != SheetVisible::Visible => {
                    reading.warn(0, format!("the hidden sheet {:?} was passed over", sheet.name))
                }
                score => sheets.extend(score.map(|score| (sheet.name, score))),
            }
        }
        // Where no sheet is plainly one of turns, the likeliest is read, for the user to map.
        let best = sheets.iter().map(|(_, score)| *score).max();
        let (chosen, others): (Vec<_>, Vec<_>) =
            sheets.into_iter().partition(|(_, score)| score.0 || Some(*score) == best);
        for (sheet, _) in others {
            reading.warn(
                0,
                format!(
                    "the sheet {sheet:?} was passed over, since it has no columns for tasks and \
                     turns"
                ),
            );
        }

        let file = reading.part();
        for (sheet, _) in &chosen {
            reading.detail(format!("sheet {sheet:?}"));
            if chosen.len() > 1 {
                let label = format!("{} sheet {sheet:?}", file.label);
                reading.begin_part(Part { label, model: Some(sheet.clone()), ..file.clone() });
            }
            let mut table = Table::default();
            each_row(&mut book, sheet, |number, cells| {
                table.row(number, cells, reading).map(ControlFlow::Continue)
            })?;
            table.flush(reading)?;
        }
        Ok(())
    }
}

/// Cell by cell, since a range would hold every empty cell up to the farthest one.
fn each_row(
    book: &mut Book,
    sheet: &str,
    mut take: impl FnMut(usize, Cells) -> io::Result<ControlFlow<()>>,
) -> io::Result<()> {
    let ranges = book.merge_cells_by_sheet_name(sheet).map_err(damaged)?;
    let last_rows: HashMap<_, _> = ranges.iter().map(|range| (range.start, range.end.0)).collect();
    let mut reader = book.worksheet_cells_reader(sheet).map_err(damaged)?;
    // By column: a value that is merged downwards, and the last row that it holds for.
    let mut merged: BTreeMap<usize, (Value, u32)> = BTreeMap::new();
    let (mut current, mut cells) = (0, Cells::new());
    let put = |cells: &mut Cells, column: usize, value| {
        cells.resize(cells.len().max(column + 1), Value::Null);
        cells[column] = value;
    };
    while let Some(cell) = reader.next_cell().map_err(damaged)? {
        let ((row, column), value) = (cell.get_position(), value(cell.get_value()));
        if value.is_null() {
            continue;
        }
        if row != current {
            if take(current as usize + 1, std::mem::take(&mut cells))?.is_break() {
                return Ok(());
            }
            current = row;
            merged.retain(|_, (_, last)| *last >= row);
            merged.iter().for_each(|(column, (value, _))| put(&mut cells, *column, value.clone()));
        }
        let at = MOST_COLUMNS.min(column as usize);
        merged.extend(last_rows.get(&(row, column)).map(|last| (at, (value.clone(), *last))));
        put(&mut cells, at, value);
    }
    take(current as usize + 1, cells).map(drop)
}

fn value(cell: &DataRef<'_>) -> Value {
    let text = |text: &str| if text.trim().is_empty() { Value::Null } else { text.into() };
    match cell {
        DataRef::Int(number) => (*number).into(),
        DataRef::Float(number) => (*number).into(),
        DataRef::Bool(flag) => (*flag).into(),
        DataRef::String(own) | DataRef::DateTimeIso(own) | DataRef::DurationIso(own) => text(own),
        DataRef::SharedString(shared) => text(shared),
        DataRef::DateTime(moment) => moment.as_f64().into(),
        DataRef::Error(error) => error.to_string().into(),
        DataRef::Empty => Value::Null,
    }
}

fn damaged(error: calamine::XlsxError) -> io::Error {
    io::Error::other(format!("the workbook is damaged: {error}"))
}
