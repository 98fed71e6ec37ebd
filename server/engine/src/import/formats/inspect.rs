//! Inspect AI's logs, as a `.eval` archive or as plain JSON.

use std::collections::BTreeSet;
use std::io;

use serde_json::{Value, json};
use zip::ZipArchive;

use super::{Format, Input, Reading, Shape, document, inspect_sample, items};
use crate::import::json;
use crate::import::upload::{MOST_PIECE_BYTES, whole};
use crate::table_row;

/// The second is all that an evaluation that was killed leaves.
const HEADERS: [&str; 2] = ["header.json", "_journal/start.json"];

pub struct Inspect;

impl Format for Inspect {
    fn name(&self) -> &'static str {
        "Inspect AI log"
    }

    fn recognises(&self, shape: &Shape) -> bool {
        HEADERS.iter().any(|name| shape.has_entry(name))
            || (shape.is_document_with("eval") && shape.has_key("plan"))
    }

    fn unit(&self) -> &'static str {
        "sample"
    }

    fn read(&self, input: &Input, reading: &mut Reading<'_>) -> io::Result<()> {
        if !input.start.starts_with(b"PK") {
            let log = document(input)?;
            return samples(&log, items(&log["samples"]).iter().cloned().map(Ok), reading);
        }
        let mut archive = ZipArchive::new(input.seekable()?)?;
        let mut names = Vec::new();
        for index in 0..archive.len() {
            names.push(String::from_utf8_lossy(archive.by_index(index)?.name_raw()).into_owned());
        }
        let mut entry = |index: usize| {
            let bytes = whole(archive.by_index(index)?, MOST_PIECE_BYTES)?;
            json::parse::<Value>(&bytes).map_err(|error| {
                io::Error::other(format!("{} in it is not JSON: {error}", names[index]))
            })
        };
        let header = entry(
            HEADERS
                .iter()
                .find_map(|wanted| names.iter().position(|name| name == wanted))
                .unwrap_or(0),
        )?;
        let is_sample = |index: &usize| {
            names[*index].starts_with("samples/") && names[*index].ends_with(".json")
        };
        samples(&header, (0..names.len()).filter(is_sample).map(entry), reading)
    }
}

fn samples(
    header: &Value,
    all: impl Iterator<Item = io::Result<Value>>,
    reading: &mut Reading<'_>,
) -> io::Result<()> {
    let model = &header["eval"]["model"];
    let mut present = BTreeSet::new();
    for (position, sample) in all.enumerate() {
        let sample = sample?;
        present.insert((sample["id"].to_string(), sample["epoch"].as_u64().unwrap_or(1)));
        inspect_sample::read(position + 1, model, &sample, reading)?;
    }
    if present.is_empty() {
        return Err(io::Error::other(
            "the log holds no samples; write it again without --no-log-samples",
        ));
    }
    // A log's status can be "success" with samples missing. They count as missing here too.
    let mut absent = 0;
    for id in items(&header["eval"]["dataset"]["sample_ids"]) {
        for epoch in 1..=header["eval"]["config"]["epochs"].as_u64().unwrap_or(1) {
            if !present.contains(&(id.to_string(), epoch)) {
                absent += 1;
                let row = json!({"model": model, "task_id": id, "sample": epoch - 1, "turn": 0, "error": "the log lacks this sample"});
                reading.record(0, table_row(row))?;
            }
        }
    }
    if absent > 0 {
        reading.warn(
            0,
            format!("{absent} of its planned samples are not in it, and count as missing"),
        );
    }
    Ok(())
}
