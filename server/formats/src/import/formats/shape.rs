//! A first look at a file, by which formats are told apart.

use std::fmt;
use std::io::{self, Read};

use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use turnproof_domain::Target;
use zip::ZipArchive;

use crate::import::ImportOptions;
use crate::import::json::{self, Lines};
use crate::import::mapping::reading_of;
use crate::import::reading::MAX_COLUMNS;
use crate::import::upload::{Input, MAX_PIECE_BYTES, MAX_UNPACKED_BYTES, too_large, whole};

/// No real table or log compresses this well, so a large entry that does is taken for a ZIP bomb.
const MAX_PACKING_RATIO: u64 = 200;
const LARGE_PART_BYTES: u64 = 32 << 20;

pub enum Shape {
    /// The names of a ZIP file's entries.
    Archive(Vec<String>),
    Json {
        /// The keys of the file's first value, if that is an object.
        keys: Vec<String>,
        /// Whether that object has a line to itself.
        on_one_line: bool,
        /// Whether that line is the only one.
        alone: bool,
        /// The file's first kilobyte of text.
        opening: String,
        /// The keys of the file's first row, whether the rows are lines or a list's items.
        row_keys: Vec<String>,
        /// The field that each of `row_keys` is read as, given the user's mapping.
        targets: Vec<Target>,
        /// Whether the upload names a suite that has reply files of its own.
        expects_reply_files: bool,
    },
    Text,
    Binary,
}

impl Shape {
    pub fn of(input: &Input, options: &ImportOptions) -> io::Result<Self> {
        if input.start.starts_with(b"PK\x03\x04") {
            return archive(input);
        }
        let mut start = Vec::new();
        input.text()?.take(1024).read_to_end(&mut start)?;
        if start.contains(&0) {
            return Ok(Self::Binary);
        }
        let mut lines = Lines::new(input.text()?, MAX_PIECE_BYTES);
        let (_, first) = lines.next()?.ok_or_else(|| io::Error::other("it is empty"))?;
        let first_item = first_item(input);
        let json = |keys: Keys, on_one_line, alone| {
            let row_keys: Vec<_> = first_item.as_ref().unwrap_or(&keys).0.clone();
            Self::Json {
                targets: row_keys.iter().map(|key| reading_of(key, &options.mapping).0).collect(),
                row_keys,
                expects_reply_files: options.expects_reply_files(),
                keys: keys.0,
                on_one_line,
                alone,
                opening: String::from_utf8_lossy(&start).into_owned(),
            }
        };
        Ok(match (first.trim_ascii(), json::parse_unweighed(&first)) {
            (_, Ok(keys)) => json(keys, true, lines.next()?.is_none()),
            // Treat a broken first row as JSON Lines, whose reader will report the error.
            ([b'{', .., b'}'], _) => json(Keys::default(), true, false),
            ([b'{', ..], _) => json(
                json::parse_unweighed(&whole(input.text()?, MAX_PIECE_BYTES)?).unwrap_or_default(),
                false,
                false,
            ),
            // A table's title can begin with a bracket too, so look at what follows it.
            ([b'[', rest @ ..], _)
                if matches!(rest.trim_ascii_start(), [] | [b'{' | b'[' | b']', ..]) =>
            {
                json(Keys::default(), false, false)
            }
            _ => Self::Text,
        })
    }

    pub fn has_key(&self, wanted: &str) -> bool {
        matches!(self, Self::Json { keys, .. } if keys.iter().any(|key| key == wanted))
    }

    /// Says whether the file is one JSON object with this key, and not a row that happens to have
    /// it.
    pub fn is_document_with(&self, wanted: &str) -> bool {
        let is_single =
            matches!(self, Self::Json { on_one_line, alone, .. } if *alone || !on_one_line);
        is_single && self.has_key(wanted) && !self.has_key("task_id")
    }

    /// Says whether the file's first row has this key.
    pub fn has_row_key(&self, wanted: &str) -> bool {
        matches!(self, Self::Json { row_keys, .. } if row_keys.iter().any(|key| key == wanted))
    }

    pub fn has_entry(&self, wanted: &str) -> bool {
        matches!(self, Self::Archive(names) if names.iter().any(|name| name == wanted))
    }
}

/// An object's keys, up to as many as a row may have.
#[derive(Default)]
struct Keys(Vec<String>);

impl<'de> Deserialize<'de> for Keys {
    fn deserialize<D: Deserializer<'de>>(object: D) -> Result<Self, D::Error> {
        object.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Keys {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut fields: A) -> Result<Self, A::Error> {
        while let Some((key, IgnoredAny)) = fields.next_entry()? {
            self.0.extend((self.0.len() < MAX_COLUMNS).then_some(key));
        }
        Ok(self)
    }
}

/// Returns the keys of the first item, if the file begins as a JSON list of objects.
fn first_item(input: &Input) -> Option<Keys> {
    let mut bytes = input.text().ok()?.take(MAX_PIECE_BYTES as u64);
    let mut marks = bytes.by_ref().bytes().map_while(Result::ok);
    marks.find(|byte| !byte.is_ascii_whitespace()).filter(|byte| *byte == b'[')?;
    serde_json::Deserializer::from_reader(bytes).into_iter().next()?.ok()
}

/// Lists an archive's entries, and measures each by unpacking it, since stated sizes can be false.
fn archive(input: &Input) -> io::Result<Shape> {
    let (mut archive, mut names, mut total) = (ZipArchive::new(input.seekable()?)?, Vec::new(), 0);
    for index in 0..archive.len() {
        let mut entry = archive.by_index(index)?;
        names.push(String::from_utf8_lossy(entry.name_raw()).into_owned());
        let size = io::copy(&mut entry.by_ref().take(MAX_PIECE_BYTES as u64 + 1), &mut io::sink())?;
        total += size;
        if size > MAX_PIECE_BYTES as u64 {
            return Err(too_large("one of its parts unpacks to", MAX_PIECE_BYTES as u64));
        } else if size
            > LARGE_PART_BYTES.max(entry.compressed_size().saturating_mul(MAX_PACKING_RATIO))
        {
            return Err(io::Error::other(format!(
                "one of its parts unpacks to over {MAX_PACKING_RATIO} times its size"
            )));
        } else if total > MAX_UNPACKED_BYTES {
            return Err(too_large("it unpacks to", MAX_UNPACKED_BYTES));
        }
    }
    Ok(Shape::Archive(names))
}
