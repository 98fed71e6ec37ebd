//! The sheets and rows that an import would leave out, and the means to bring them back.

use leptos::prelude::*;
use turnproof_domain::{PassedOver, Preview, SheetPreview};

use crate::components::form::Typed;
use crate::components::layout::{Panel, Table, columns};
use crate::format::{count, counted};
use crate::words::{capitalised, clipped};

/// Renders the controls for choosing the sheets to read, and the row that names the columns.
pub fn layout(preview: &Preview, asked: &Typed) -> Option<AnyView> {
    let found = preview.files.iter().find_map(|file| file.header_row);
    let sheet = |sheet: &SheetPreview| {
        view! {
            <label class="tick">
                <input type="checkbox" name="sheet" value=sheet.name.clone() checked=sheet.is_read />
                {format!("Read the sheet “{}”", clipped(&sheet.name, 60))}
            </label>
        }
    };
    let sheets: Vec<_> =
        preview.sheets.iter().filter(|_| preview.sheets.len() > 1).map(sheet).collect();
    let is_table =
        found.is_some() || !preview.sheets.is_empty() || asked.get("header_row").is_some();
    let (chosen, found) = (
        asked.get("header_row").map(str::to_owned),
        found.map(|row| format!("Row {row}, as found")),
    );
    is_table.then(|| {
        view! {
            <Panel id="layout" title="The table" about="Change what is wrong, and update the preview.">
                <div class="fields single">
                    {sheets}
                    <div class="field">
                        <label for="header_row">"Header row"</label>
                        <input id="header_row" name="header_row" type="number" min="1" value=chosen placeholder=found />
                    </div>
                </div>
            </Panel>
        }
        .into_any()
    })
}

pub fn rows(preview: &Preview, asked: &Typed) -> AnyView {
    let is_skipped = |row: &PassedOver| asked.all("skip_row").any(|id| id == row.id.to_string());
    let row = |row: &PassedOver| {
        let tick = |name: &'static str, text: &'static str, checked: bool| {
            view! {
                <label class="tick">
                    <input type="checkbox" name=name value=row.id.to_string() checked=checked aria-label=format!("{text}: {}", row.place) />
                    {text}
                </label>
            }
        };
        let keep = (!is_skipped(row)).then(|| tick("keep_row", "Import it", false));
        let skip = (row.needs_choice || is_skipped(row))
            .then(|| tick("skip_row", "Skip it", is_skipped(row)));
        let cells =
            row.cells.iter().map(|text| view! { <code>{text.clone()}</code> }).collect_view();
        view! {
            <tr>
                <th scope="row">{clipped(&row.place, 80)}<small>{capitalised(&row.why)}</small></th>
                <td>{cells}</td>
                <td>{keep}{skip}</td>
            </tr>
        }
    };
    let kept = |id: &str| {
        view! {
            <label class="tick">
                <input type="checkbox" name="keep_row" value=id.to_owned() checked />
                {format!("Import {id}, which would be passed over")}
            </label>
        }
    };
    let (rows, kept): (Vec<_>, Vec<_>) =
        (preview.passed_over.iter().map(row).collect(), asked.all("keep_row").map(kept).collect());
    let unlisted = preview.passed_over_count as usize - rows.len();
    let mut about = format!("{} will not be imported.", counted(preview.passed_over_count, "row"));
    if unlisted > 0 {
        about += &format!(
            " Of those, {} hold nothing like a verdict and are not listed.",
            count(unlisted as u64)
        );
    }
    if rows.is_empty() && kept.is_empty() {
        return ().into_any();
    }
    let table = (!rows.is_empty()).then(|| {
        view! {
            <Table label="Rows passed over" head=columns(["Row", "Cells", "Choice"]) class="mapping">
                {rows}
            </Table>
        }
    });
    view! {
        <Panel id="passed-over" title="Rows passed over" about=about>
            {table}
            {kept}
        </Panel>
    }
    .into_any()
}
