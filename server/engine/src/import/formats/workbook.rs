//! The turn file as an Excel workbook. Every sheet that looks like one is read.

use std::io;
use std::ops::ControlFlow;

use calamine::{DataRef, Reader, Xlsx};
use serde_json::Value;

use super::{Format, Input, Reading, Shape};
use crate::import::reading::{MOST_COLUMNS, Part};
use crate::import::table::{Cells, HEADER_DEPTH, Table, header_score};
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
        let mut scored = Vec::new();
        for sheet in book.sheet_names() {
            let mut scores = Vec::new();
            // A chart has a sheet too, which holds no cells.
            let _ = each_row(&mut book, &sheet, |_, cells| {
                scores.push(header_score(&cells, &reading.options.mapping));
                Ok(if scores.len() < HEADER_DEPTH {
                    ControlFlow::Continue(())
                } else {
                    ControlFlow::Break(())
                })
            });
            scored.push((sheet, scores.into_iter().max().unwrap_or_default()));
        }
        // A sheet that names fewer fields than the best is a summary or a note.
        let best = scored.iter().map(|(_, score)| *score).max().unwrap_or_default();
        let (chosen, others): (Vec<_>, Vec<_>) = scored
            .into_iter()
            .partition(|(_, score)| *score == best || (score.0 > 0 && score.0 == best.0));
        for (sheet, _) in others.iter().filter(|(_, score)| score.1 > 0) {
            reading.warn(0, format!("the sheet {sheet:?} was passed over, since its header names fewer of the turn file's fields"));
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
    let mut reader = book.worksheet_cells_reader(sheet).map_err(damaged)?;
    let (mut current, mut cells) = (0, Cells::new());
    while let Some(cell) = reader.next_cell().map_err(damaged)? {
        let ((row, column), value) = (cell.get_position(), value(cell.get_value()));
        if value.is_null() {
            continue;
        }
        if row != current
            && !cells.is_empty()
            && take(current as usize + 1, std::mem::take(&mut cells))?.is_break()
        {
            return Ok(());
        }
        current = row;
        let column = MOST_COLUMNS.min(column as usize);
        cells.resize(cells.len().max(column + 1), Value::Null);
        cells[column] = value;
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
