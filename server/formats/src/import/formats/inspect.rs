//! Inspect AI's logs, as a `.eval` archive or as plain JSON.

use std::collections::BTreeSet;
use std::io;

use serde_json::{Value, json};
use turnproof_domain::check_name;
use zip::ZipArchive;

use super::{Document, Format, Input, Reading, Shape, inspect_sample, items};
use crate::export::table_row;
use crate::import::json;
use crate::import::lazy_json::Lazy;
use crate::import::reading::Part;
use crate::import::upload::{MAX_PIECE_BYTES, whole};

/// The entries that can hold a log's header. An evaluation that was killed leaves only the second.
const HEADERS: [&str; 2] = ["header.json", "_journal/start.json"];
const MAX_ABSENT: u32 = 100_000;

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
            let document = Document::of(input)?;
            let log = document.root()?.object()?;
            let all = log.get("samples").items()?.into_iter().map(needed_of_sample);
            return samples(&log.only(&["eval"])?, all, reading);
        }
        let mut archive = ZipArchive::new(input.seekable()?)?;
        let mut names = Vec::new();
        for index in 0..archive.len() {
            names.push(String::from_utf8_lossy(archive.by_index(index)?.name_raw()).into_owned());
        }
        let mut entry = |index: usize, read: fn(Lazy<'_>) -> io::Result<Value>| {
            let document = Document::new(whole(archive.by_index(index)?, MAX_PIECE_BYTES)?);
            (document.and_then(|document| read(document.root()?)))
                .map_err(|error| io::Error::other(format!("in {}, {error}", names[index])))
        };
        let header = entry(
            HEADERS
                .iter()
                .find_map(|wanted| names.iter().position(|name| name == wanted))
                .unwrap_or(0),
            |header| header.object()?.only(&["eval"]),
        )?;
        let is_sample = |index: &usize| {
            names[*index].starts_with("samples/") && names[*index].ends_with(".json")
        };
        samples(
            &header,
            (0..names.len()).filter(is_sample).map(|index| entry(index, needed_of_sample)),
            reading,
        )
    }
}

/// Parses only the needed fields of a sample. Most of its size is in events, which are barely used.
fn needed_of_sample(sample: Lazy<'_>) -> io::Result<Value> {
    let sample = sample.object()?;
    let mut events = String::from("[null");
    for event in sample.get("events").items()? {
        events += ",";
        events += &event.object()?.text_of(&["event", "error", "output"])?;
    }
    let own = sample.text_of(&["id", "epoch", "messages", "scores", "error", "attachments"])?;
    let text = format!("[{own},{events}]]");
    let (mut own, events): (Value, Value) =
        json::parse(text.as_bytes()).map_err(io::Error::other)?;
    own["events"] = events;
    Ok(own)
}

fn samples(
    header: &Value,
    all: impl Iterator<Item = io::Result<Value>>,
    reading: &mut Reading<'_>,
) -> io::Result<()> {
    let model = &header["eval"]["model"];
    // Ids such as 1 and 2 mean something only within their task.
    let task = header["eval"]["task"].as_str().filter(|name| check_name(name).is_ok());
    reading.begin_part(Part { suite: task.map(str::to_owned), ..reading.part() });
    let mut present = BTreeSet::new();
    for (position, sample) in all.enumerate() {
        let sample = sample?;
        present.insert((id_text(&sample["id"]), sample["epoch"].as_u64().unwrap_or(1)));
        inspect_sample::read(position + 1, model, &sample, reading)?;
    }
    if present.is_empty() {
        return Err(io::Error::other(
            "the log holds no samples; write it again without --no-log-samples",
        ));
    }
    // A log's status can be "success" with samples missing. They count as missing here too.
    let planned = items(&header["eval"]["dataset"]["sample_ids"]);
    let epochs = header["eval"]["config"]["epochs"].as_u64().unwrap_or(1);
    let planned_ids: BTreeSet<_> = planned.iter().map(id_text).collect();
    // Some logs list planned samples by number but store them by name, so ids cannot be matched.
    if present.iter().any(|(id, _)| !planned_ids.contains(id)) {
        let expected = (planned.len() as u64).saturating_mul(epochs);
        if expected > present.len() as u64 {
            reading.warn(0, format!("it planned {expected} samples, and holds {}", present.len()));
        }
        return Ok(());
    }
    let mut absent = 0;
    for id in planned {
        for epoch in 1..=epochs {
            if absent > MAX_ABSENT {
                return Err(io::Error::other(format!(
                    "over {MAX_ABSENT} of its planned samples are not in it"
                )));
            } else if !present.contains(&(id_text(id), epoch)) {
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

fn id_text(id: &Value) -> String {
    id.as_str().map_or_else(|| id.to_string(), str::to_owned)
}
