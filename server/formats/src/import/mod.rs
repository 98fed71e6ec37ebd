//! Imports results from files. `docs/imports.md` describes the formats and the limits.
//!
//! Files are read twice and never held whole. The first reading finds every problem and is the
//! preview. The second stores the turns.

mod columns;
mod earlier;
mod fields;
mod formats;
mod json;
mod lazy_json;
mod mapping;
mod passed_over;
mod reading;
mod row;
mod second_reading;
mod survey;
mod table;
mod upload;

use std::collections::{BTreeMap, BTreeSet};
use turnproof_domain::PublicResults;
use turnproof_domain::TaskFacets;

use turnproof_domain::{Digest, Extraction, Preview, ProtocolId, RowId, Target};

pub use formats::ACCEPTED;
pub use json::without_remarks;
pub use passed_over::notices as passed_over_notices;
pub use reading::{Prompts, prompt_key};
pub use second_reading::{ImportedTurn, read_again};
pub use survey::Survey;
pub use upload::{MAX_FILE_BYTES, Upload};

#[derive(Clone, Debug, Default)]
pub struct ImportOptions {
    /// The suite for rows that do not name one.
    pub suite: Option<String>,
    /// The model for rows that do not name one.
    pub model: Option<String>,
    /// What to read columns as, where their names do not say.
    pub mapping: BTreeMap<String, Target>,
    pub table: TableChoices,
    /// The lowest Harbor reward that counts as a pass. The default is 1.
    pub pass_reward: Option<f64>,
    pub regrade: bool,
    /// How to extract code when regrading. An export keeps its own mode unless this is set.
    pub extraction: Option<Extraction>,
    /// Whether to mark the runs as the examples that ship with Turnproof.
    pub example: bool,
    /// The public results that the files are.
    pub published: Option<PublicResults>,
    /// Whether nothing is imported if a run from the same files has been deleted.
    pub keeps_deletions: bool,
    /// The suites that Turnproof knows by name. The engine fills this in.
    pub known_suites: Vec<SuiteHint>,
}

/// What an importer must know of a suite, without loading its tasks.
#[derive(Clone, Debug)]
pub struct SuiteHint {
    pub name: &'static str,
    /// The prefix of the suite's task ids, if it distinguishes them from other suites' ids.
    pub task_prefix: Option<&'static str>,
    /// Says whether an id is of one of the suite's tasks, where no prefix tells that.
    pub has_task: fn(&str) -> bool,
    pub protocol: ProtocolId,
    /// Whether the suite's authors publish replies in a format of their own.
    pub has_reply_files: bool,
    /// Looks up a task's CWE and family by its id.
    pub weakness: fn(&str) -> Option<TaskFacets>,
}

impl ImportOptions {
    /// Finds the known suite whose task ids look like this one.
    pub fn suite_of_task(&self, task_id: &str) -> Option<&'static str> {
        let fits = |hint: &&SuiteHint| {
            hint.task_prefix.is_some_and(|prefix| task_id.starts_with(prefix))
                || (hint.has_task)(task_id)
        };
        self.known_suites.iter().find(fits).map(|hint| hint.name)
    }

    fn known_suite(&self, name: &str) -> Option<&SuiteHint> {
        self.known_suites.iter().find(|hint| hint.name == name)
    }

    /// Says whether the suite that the user named has reply files of its own.
    fn expects_reply_files(&self) -> bool {
        self.suite
            .as_ref()
            .and_then(|name| self.known_suite(name))
            .is_some_and(|hint| hint.has_reply_files)
    }
}

/// The user's choices of sheets and rows, which override what the importer would detect.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TableChoices {
    pub sheets: BTreeSet<String>,
    pub header_row: Option<u32>,
    pub keep_rows: BTreeSet<RowId>,
    pub skip_rows: BTreeSet<RowId>,
}

/// Returns a digest that identifies an import by its content and options, and not by file names.
fn source(contents: &[&Digest], preview: &Preview, options: &ImportOptions) -> Digest {
    let columns: Vec<_> =
        preview.columns.iter().map(|column| (&column.name, column.target)).collect();
    let source = Digest::of_json(&(contents, columns, options.regrade, options.example));
    // Stored runs hold this digest, so an option that was added later changes it only when it is
    // used.
    let source = (options.extraction)
        .map_or(source.clone(), |extraction| Digest::of_json(&(source, extraction)));
    let source =
        options.published.map_or(source.clone(), |results| Digest::of_json(&(source, results)));
    if options.table == TableChoices::default() && options.pass_reward.is_none() {
        return source;
    }
    let sheets: Vec<_> = preview.sheets.iter().map(|sheet| sheet.is_read).collect();
    let rows: Vec<_> = preview.passed_over.iter().map(|row| row.id.row).collect();
    Digest::of_json(&(source, sheets, rows, options.pass_reward))
}
