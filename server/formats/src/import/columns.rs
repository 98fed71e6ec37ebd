//! Checks a file's columns and sheets. Each problem is reported once, and not for every row.

use turnproof_domain::{Preview, Remark, Target};

use super::row::missing;
use super::{ImportOptions, mapping};

pub fn check_columns(preview: &mut Preview, options: &ImportOptions) {
    let Preview { columns, errors, sheets, .. } = preview;
    // A file that could not be read has no columns to judge.
    if columns.is_empty() && !errors.is_empty() {
        return;
    }
    let mapped = options.mapping.iter().filter(|(_, target)| **target != Target::Ignore);
    let mut faults: Vec<Remark> = mapped
        .filter(|(name, _)| !columns.iter().any(|known| mapping::same_name(&known.name, name)))
        .map(|(name, _)| Remark::new(None, format!("there is no column named {name:?}")))
        .collect();
    for field in ["task_id", "turn"] {
        let is_absent = columns.iter().all(|column| column.target != Target::Field(field));
        if is_absent && let Some(first) = errors.iter().find(|error| error.text == missing(field)) {
            let text = format!("no column is read as {field:?}; map one");
            let remark = Remark::new(first.place.clone(), text);
            faults.push(remark.with_flag(format!("--map 'COLUMN={field}'")));
            errors.clear();
        }
    }
    let unknown =
        (options.table.sheets.iter()).filter(|name| sheets.iter().all(|one| one.name != **name));
    faults.extend(unknown.map(|name| {
        let names: Vec<_> = sheets.iter().map(|sheet| &sheet.name).collect();
        Remark::new(None, format!("there is no sheet named {name:?}, only {names:?}"))
    }));
    errors.splice(..0, faults);
}
