//! Faults of a file's columns, each said once and not again for every row.

use turnproof_domain::{Preview, Remark, Target};

use super::row::missing;
use super::{ImportOptions, mapping};

pub fn check_columns(preview: &mut Preview, options: &ImportOptions) {
    let Preview { columns, errors, .. } = preview;
    // A file that could not be read has no columns to judge.
    if columns.is_empty() && !errors.is_empty() {
        return;
    }
    let mapped = options.mapping.iter().filter(|(_, target)| **target != Target::Ignore);
    let mut faults: Vec<Remark> = mapped
        .filter(|(name, _)| !columns.iter().any(|known| mapping::same_name(&known.name, name)))
        .map(|(name, _)| Remark { place: None, text: format!("there is no column named {name:?}") })
        .collect();
    for field in ["task_id", "turn"] {
        let is_absent = columns.iter().all(|column| column.target != Target::Field(field));
        if is_absent && let Some(first) = errors.iter().find(|error| error.text == missing(field)) {
            let text =
                format!("no column is read as {field:?}; map one, as with --map 'COLUMN={field}'");
            faults.push(Remark { place: first.place.clone(), text });
            errors.clear();
        }
    }
    errors.splice(..0, faults);
}
