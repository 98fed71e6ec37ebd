//! The turn file as an Excel workbook. Every sheet that looks like one is read.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::ops::ControlFlow;

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx};
use serde_json::Value;
use turnproof_domain::SheetPreview;

use super::{Format, Input, Reading, Shape};
use crate::import::json::MAX_LINE_BYTES;
use crate::import::reading::{MAX_COLUMNS, Part};
use crate::import::table::{Cells, HEADER_DEPTH, Table, header_score, heads_turns};
use crate::import::upload::{Seekable, too_large};

/// The limit on the total text of all cells. Many cells can refer to one stored string, so the
/// file's size says little about that total.
const MAX_TEXT_BYTES: usize = 1 << 30;

struct Book {
    file: Xlsx<Box<dyn Seekable>>,
    /// The total size of the text in all cells read so far.
    text_bytes: usize,
}

pub struct Workbook;

impl Format for Workbook {
    fn name(&self) -> &'static str {
        "Excel workbook"
    }

    fn recognises(&self, shape: &Shape) -> bool {
        shape.has_entry("xl/workbook.xml")
    }

    fn read(&self, input: &Input, reading: &mut Reading<'_>) -> io::Result<()> {
        let mut book = Book { file: Xlsx::new(input.seekable()?).map_err(damaged)?, text_bytes: 0 };
        let mut sheets = Vec::new();
        for sheet in book
            .file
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
            let best = scores.into_iter().max().filter(|(_, (_, width))| *width > 0);
            sheets.extend(
                best.map(|score| (sheet.name, sheet.visible == SheetVisible::Visible, score)),
            );
        }
        // If no sheet is clearly a table of turns, the likeliest is read, for the user to map.
        let visible = || sheets.iter().filter(|(_, is_visible, _)| *is_visible);
        let best = visible().map(|(.., score)| *score).max();
        let by_user = &reading.options.table.sheets;
        let mut chosen = Vec::new();
        for (name, is_visible, score) in &sheets {
            let is_likely = *is_visible && (score.0 || Some(*score) == best);
            let is_read = if by_user.is_empty() { is_likely } else { by_user.contains(name) };
            reading.preview.sheets.push(SheetPreview { name: name.clone(), is_read });
            if is_read {
                chosen.push(name);
            } else if by_user.is_empty() {
                let why = if *is_visible {
                    "it has no columns for tasks and turns"
                } else {
                    "it is hidden"
                };
                reading.warn(0, format!("the sheet {name:?} was passed over, since {why}"));
            }
        }

        let file = reading.part();
        let is_one_of_several =
            chosen.len() > 1 || visible().filter(|(.., score)| score.0).count() > 1;
        for sheet in chosen {
            reading.detail(format!("sheet {sheet:?}"));
            let part = Part { sheet: Some(sheet.clone()), ..file.clone() };
            reading.begin_part(if is_one_of_several {
                Part {
                    label: format!("{} sheet {sheet:?}", file.label),
                    model: Some(sheet.clone()),
                    ..part
                }
            } else {
                part
            });
            let mut table = Table::default();
            each_row(&mut book, sheet, |number, cells| {
                table.row(number, cells, reading).map(ControlFlow::Continue)
            })?;
            table.flush(reading)?;
        }
        Ok(())
    }
}

/// Calls `take` for each row of a sheet. It reads cell by cell, since loading a range would
/// allocate every empty cell up to the farthest one.
fn each_row(
    book: &mut Book,
    sheet: &str,
    mut take: impl FnMut(usize, Cells) -> io::Result<ControlFlow<()>>,
) -> io::Result<()> {
    let ranges = book.file.merge_cells_by_sheet_name(sheet).map_err(damaged)?;
    let last_rows: HashMap<_, _> = ranges.iter().map(|range| (range.start, range.end.0)).collect();
    let mut reader = book.file.worksheet_cells_reader(sheet).map_err(damaged)?;
    // For each column, this holds a value that is merged downwards and the last row that it covers.
    let mut merged: BTreeMap<usize, (Value, u32)> = BTreeMap::new();
    let (mut current, mut cells, mut row_bytes) = (0, Cells::new(), (0, 0));
    let mut put = |cells: &mut Cells, row: u32, column: usize, value: Value| {
        let bytes = value.as_str().map_or(0, str::len);
        row_bytes = (row, bytes + if row_bytes.0 == row { row_bytes.1 } else { 0 });
        book.text_bytes += bytes;
        if row_bytes.1 > MAX_LINE_BYTES {
            return Err(too_large(
                &format!("row {} is", u64::from(row) + 1),
                MAX_LINE_BYTES as u64,
            ));
        } else if book.text_bytes > MAX_TEXT_BYTES {
            return Err(too_large("the text of its cells is", MAX_TEXT_BYTES as u64));
        }
        cells.resize(cells.len().max(column + 1), Value::Null);
        cells[column] = value;
        Ok(())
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
            merged.iter().try_for_each(|(column, (value, _))| {
                put(&mut cells, row, *column, value.clone())
            })?;
        }
        let at = MAX_COLUMNS.min(column as usize);
        merged.extend(last_rows.get(&(row, column)).map(|last| (at, (value.clone(), *last))));
        put(&mut cells, row, at, value)?;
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
