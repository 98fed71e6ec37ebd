//! The formats, recognised by content. Each turns its file into records with the turn file's
//! fields.

mod codeif_replies;
mod delimited;
mod evalplus_results;
mod evalplus_samples;
mod harbor;
mod harbor_trial;
mod inspect;
mod inspect_sample;
mod json_document;
mod json_lines;
mod promptfoo;
mod shape;
mod transcripts;
mod workbook;

use std::io;

use encoding_rs::UTF_8;
use serde_json::Value;
use turnproof_domain::FilePreview;

use super::ImportOptions;
use super::lazy_json::Document;
use super::reading::Reading;
use super::upload::{Input, Upload};
use shape::Shape;

pub trait Format: Sync {
    fn name(&self) -> &'static str;

    fn recognises(&self, shape: &Shape) -> bool;

    fn read(&self, input: &Input, reading: &mut Reading<'_>) -> io::Result<()>;

    /// Returns what a record of this format is called in messages.
    fn unit(&self) -> &'static str {
        "row"
    }

    /// Says whether a file holds one turn of every conversation, so that several make successive
    /// turns.
    fn is_one_turn(&self) -> bool {
        false
    }
}

/// The first format that recognises a file reads it, so specific ones come before general ones.
static FORMATS: [&dyn Format; 11] = [
    &workbook::Workbook,
    &inspect::Inspect,
    &harbor::Harbor,
    &evalplus_results::EvalPlusResults,
    &promptfoo::Promptfoo,
    &transcripts::Transcripts,
    &codeif_replies::CodeifReplies,
    &evalplus_samples::EvalPlusSamples,
    &json_lines::JsonLines,
    &json_document::JsonDocument,
    &delimited::Delimited,
];

/// The formats as the upload page lists them, each with a line for the user.
pub const ACCEPTED: &[(&str, &str)] = &[
    (
        "A table of turns",
        "CSV, TSV, Excel, JSON or JSON Lines, gzipped or not. One row per turn, or one column per \
         turn.",
    ),
    ("Turnproof", "An export from any Turnproof, with its manifest."),
    ("EvalPlus", "Samples or results. Several files, in order of name, are successive turns."),
    ("CodeIF-Bench", "Its reply files. Name the model, and the suite that they answer."),
    ("Inspect AI", "A .eval or JSON log."),
    (
        "promptfoo",
        "JSON results. Each test is a task, unless its variables name a task and a turn.",
    ),
    ("Harbor", "A job's folder as a ZIP file, or its trials' result.json files."),
    ("Chat transcripts", "OpenAI messages or ShareGPT, as JSON or JSON Lines."),
];

/// Returns the turn that the current file stands for. Each benchmark's files are counted
/// separately.
fn turn_of_file(task_id: &str, reading: &mut Reading<'_>) -> u32 {
    let benchmark = task_id.split_once('/').map_or("", |(prefix, _)| prefix).to_lowercase();
    let file = reading.preview.files.len();
    let (count, last) = reading.earlier.turn_files.entry(benchmark).or_default();
    let is_first_row = std::mem::replace(last, file) != file;
    *count += u32::from(is_first_row);
    let (turn, detail) = (*count - 1, format!("turn {}", *count - 1));
    if is_first_row && !reading.preview.files[file - 1].details.contains(&detail) {
        reading.detail(detail);
    }
    turn
}

pub struct Recognised {
    pub input: Input,
    pub format: &'static dyn Format,
    is_text: bool,
}

impl Recognised {
    pub fn of(upload: &Upload, options: &ImportOptions) -> io::Result<Self> {
        let input = Input::inspect(upload)?;
        let shape = Shape::of(&input, options)?;
        let format = *FORMATS.iter().find(|format| format.recognises(&shape)).ok_or_else(|| {
            io::Error::other(
                "its format is not one that Turnproof reads; save it as CSV, xlsx or JSON Lines, \
                 and unpack it if it is an archive",
            )
        })?;
        Ok(Self { input, format, is_text: !matches!(shape, Shape::Archive(_)) })
    }

    pub fn read(&self, reading: &mut Reading<'_>) -> io::Result<()> {
        let (input, format) = (&self.input, self.format);
        let details = [
            input.gzipped.then(|| "gzipped".to_owned()),
            (self.is_text && input.encoding != UTF_8).then(|| input.encoding.name().to_owned()),
        ];
        let details = details.into_iter().flatten().collect();
        reading.begin_file(
            FilePreview {
                name: input.upload.name.clone(),
                format: format.name().into(),
                details,
                header_row: None,
            },
            format.unit(),
        );
        format.read(input, reading)
    }
}

/// Returns a JSON list's items, or an empty slice for any other value.
fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}
