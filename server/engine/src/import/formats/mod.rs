//! The formats, recognised by content. Each turns its file into records with the turn file's fields.

mod codeif_replies;
mod delimited;
mod evalplus_results;
mod evalplus_samples;
mod inspect;
mod inspect_sample;
mod json_document;
mod json_lines;
mod promptfoo;
mod workbook;

use std::collections::BTreeMap;
use std::io::{self, Read};

use encoding_rs::UTF_8;
use serde::de::IgnoredAny;
use serde_json::Value;
use turnproof_domain::{FilePreview, Target};
use zip::ZipArchive;

use super::ImportOptions;
use super::json::{self, Lines};
use super::mapping::reading_of;
use super::reading::Reading;
use super::upload::{Input, MOST_PIECE_BYTES, MOST_UNPACKED_BYTES, Upload, too_large, whole};
use crate::KnownSuite;

pub trait Format: Sync {
    fn name(&self) -> &'static str;

    fn recognises(&self, shape: &Shape) -> bool;

    fn read(&self, input: &Input, reading: &mut Reading<'_>) -> io::Result<()>;

    /// What a record is called in messages.
    fn unit(&self) -> &'static str {
        "row"
    }

    /// Whether a file is one turn of every conversation, so that several make successive turns.
    fn is_one_turn(&self) -> bool {
        false
    }
}

/// The first that recognises a file reads it, so the particular come before the general.
static FORMATS: [&dyn Format; 9] = [
    &workbook::Workbook,
    &inspect::Inspect,
    &evalplus_results::EvalPlusResults,
    &promptfoo::Promptfoo,
    &codeif_replies::CodeifReplies,
    &evalplus_samples::EvalPlusSamples,
    &json_lines::JsonLines,
    &json_document::JsonDocument,
    &delimited::Delimited,
];

/// What formats are told apart by.
pub enum Shape {
    /// The names of a ZIP file's entries.
    Archive(Vec<String>),
    Json {
        /// Those of the first value, if it is an object.
        keys: Vec<String>,
        /// Whether that object has a line to itself.
        on_one_line: bool,
        /// Whether that line is the only one.
        alone: bool,
        /// Its first few characters.
        opening: String,
        /// The keys of its first row, whether the rows are lines or a list's items.
        row_keys: Vec<String>,
        /// What those keys are read as, with the user's mapping.
        targets: Vec<Target>,
        /// Whether the upload names one of CodeIF-Bench's suites.
        is_for_codeif: bool,
    },
    Text,
    Binary,
}

impl Shape {
    fn of(input: &Input, options: &ImportOptions) -> io::Result<Self> {
        if input.start.starts_with(b"PK\x03\x04") {
            return archive(input);
        }
        let mut start = Vec::new();
        input.text()?.take(1024).read_to_end(&mut start)?;
        if start.contains(&0) {
            return Ok(Self::Binary);
        }
        let mut lines = Lines::new(input.text()?, MOST_PIECE_BYTES);
        let (_, first) = lines.next()?.ok_or_else(|| io::Error::other("it is empty"))?;
        let (suite, first_item) = (options.suite.as_deref(), first_item(input));
        let json = |keys: Keys, on_one_line, alone| {
            let row_keys: Vec<_> = first_item.as_ref().unwrap_or(&keys).keys().cloned().collect();
            Self::Json {
                targets: row_keys.iter().map(|key| reading_of(key, &options.mapping).0).collect(),
                row_keys,
                is_for_codeif: suite.is_some_and(is_codeif),
                keys: keys.into_keys().collect(),
                on_one_line,
                alone,
                opening: String::from_utf8_lossy(&start).into_owned(),
            }
        };
        Ok(match (first.trim_ascii(), json::parse(&first)) {
            (_, Ok(keys)) => json(keys, true, lines.next()?.is_none()),
            // A broken first row is JSON Lines' to report.
            ([b'{', .., b'}'], _) => json(Keys::new(), true, false),
            ([b'{', ..], _) => json(
                json::parse(&whole(input.text()?, MOST_PIECE_BYTES)?).unwrap_or_default(),
                false,
                false,
            ),
            // A title can be in brackets too.
            ([b'[', rest @ ..], _)
                if matches!(rest.trim_ascii_start(), [] | [b'{' | b'[' | b']', ..]) =>
            {
                json(Keys::new(), false, false)
            }
            _ => Self::Text,
        })
    }

    fn has_key(&self, wanted: &str) -> bool {
        matches!(self, Self::Json { keys, .. } if keys.iter().any(|key| key == wanted))
    }

    /// Whether the file is one JSON object with this key, and not a row that happens to have it.
    fn is_document_with(&self, wanted: &str) -> bool {
        let is_single =
            matches!(self, Self::Json { on_one_line, alone, .. } if *alone || !on_one_line);
        is_single && self.has_key(wanted) && !self.has_key("task_id")
    }

    fn has_entry(&self, wanted: &str) -> bool {
        matches!(self, Self::Archive(names) if names.iter().any(|name| name == wanted))
    }
}

type Keys = BTreeMap<String, IgnoredAny>;

/// Absent unless the file begins as a JSON list of objects.
fn first_item(input: &Input) -> Option<Keys> {
    let mut bytes = input.text().ok()?.take(MOST_PIECE_BYTES as u64);
    let mut marks = bytes.by_ref().bytes().map_while(Result::ok);
    marks.find(|byte| !byte.is_ascii_whitespace()).filter(|byte| *byte == b'[')?;
    serde_json::Deserializer::from_reader(bytes).into_iter().next()?.ok()
}

fn is_codeif(suite: &str) -> bool {
    KnownSuite::default_protocol(suite).is_codeif()
}

/// Unpacks every entry to nowhere, since the sizes that an archive states can be false.
fn archive(input: &Input) -> io::Result<Shape> {
    let (mut archive, mut names, mut total) = (ZipArchive::new(input.seekable()?)?, Vec::new(), 0);
    for index in 0..archive.len() {
        let mut entry = archive.by_index(index)?;
        names.push(String::from_utf8_lossy(entry.name_raw()).into_owned());
        let size =
            io::copy(&mut entry.by_ref().take(MOST_PIECE_BYTES as u64 + 1), &mut io::sink())?;
        total += size;
        if size > MOST_PIECE_BYTES as u64 {
            return Err(too_large("one of its parts unpacks to", MOST_PIECE_BYTES as u64));
        } else if total > MOST_UNPACKED_BYTES {
            return Err(too_large("it unpacks to", MOST_UNPACKED_BYTES));
        }
    }
    Ok(Shape::Archive(names))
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
            format.is_one_turn().then(|| format!("turn {}", reading.turn_files)),
        ];
        let details = details.into_iter().flatten().collect();
        reading.begin_file(
            FilePreview { name: input.upload.name.clone(), format: format.name().into(), details },
            format.unit(),
        );
        if self.is_text && input.damaged {
            reading.warn(0, "some of its bytes are not UTF-8, and are shown as \u{fffd}");
        }
        format.read(input, reading)?;
        reading.turn_files += u32::from(format.is_one_turn());
        Ok(())
    }
}

/// A file that is one JSON value.
fn document(input: &Input) -> io::Result<Value> {
    json::parse(&whole(input.text()?, MOST_PIECE_BYTES)?)
        .map_err(|error| io::Error::other(format!("it is not JSON: {error}")))
}

/// A list's items. Anything else has none.
fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}
