//! Reads the rows of the official MT-Sec set, from Parquet or JSON Lines.

use std::collections::BTreeMap;
use std::path::PathBuf;

use hyper::body::Bytes;
use parquet::file::reader::{FileReader, SerializedFileReader};
use serde_json::Value;
use turnproof_domain::{Error, Result};
use turnproof_formats::import::{Upload, without_remarks};

use crate::MAX_DEFINITION_BYTES;
use crate::download::download;

/// The URL that lists the set's Parquet files, by configuration and split.
const INDEX: &str = "https://huggingface.co/api/datasets/ai-sec-lab/mt-sec/parquet";
const MAX_ROWS: usize = 30_000;
const PARQUET: &[u8] = b"PAR1";

/// Reads the set's files from the folder `mt-sec` in `TURNPROOF_DATASETS`, or else downloads them.
/// They are not verified, since no digest of them is known.
pub async fn fetch() -> Result<Vec<Upload>> {
    let local =
        std::env::var_os("TURNPROOF_DATASETS").map(|folder| PathBuf::from(folder).join("mt-sec"));
    if let Some(folder) = local.filter(|folder| folder.is_dir()) {
        let within = |folder: PathBuf| {
            std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
        };
        let paths = within(folder.clone()).chain(within(folder.join("data")));
        let mut paths: Vec<_> = paths
            .filter(|path| path.extension().is_some_and(|end| end == "parquet" || end == "jsonl"))
            .collect();
        paths.sort();
        return paths
            .iter()
            .map(|path| {
                Upload::of_file(&path.file_name().unwrap_or_default().to_string_lossy(), path)
            })
            .collect();
    }
    let failed = |why: String| {
        Error::Remote(format!(
            "the official MT-Sec set could not be downloaded from {INDEX}: {why}. Get its files, \
             and add them with `turnproof suite add FILE…`"
        ))
    };
    tracing::info!("downloading the files listed at {INDEX}");
    let index: BTreeMap<String, BTreeMap<String, Vec<String>>> =
        serde_json::from_slice(&download(INDEX).await.map_err(failed)?)
            .map_err(|error| failed(error.to_string()))?;
    let mut files = Vec::new();
    for splits in index.into_values() {
        for (split, addresses) in splits {
            for address in &addresses {
                files.push(Upload::of_bytes(
                    &format!("{split}.parquet"),
                    &download(address).await.map_err(failed)?,
                ));
            }
        }
    }
    Ok(files)
}

pub fn is_official(file: &Upload) -> bool {
    let has_turns = |text: String| {
        matches!(without_remarks(text.as_bytes()).trim_ascii_start(), [b'{' | b'[', ..])
            && text.contains("\"generated_multi_turns\"")
    };
    file.whole_bytes(MAX_DEFINITION_BYTES).is_ok_and(|bytes| bytes.starts_with(PARQUET))
        || file.whole_text(MAX_DEFINITION_BYTES).is_ok_and(has_turns)
}

pub fn rows(file: &Upload) -> Result<Vec<Value>> {
    let bytes = file.whole_bytes(MAX_DEFINITION_BYTES)?;
    let rows = if bytes.starts_with(PARQUET) {
        // The Parquet reader panics on some damaged files.
        std::panic::catch_unwind(|| parquet_rows(bytes).map_err(|error| error.to_string()))
            .unwrap_or_else(|_| Err("it is damaged".into()))
    } else {
        let text = file.whole_text(MAX_DEFINITION_BYTES)?;
        let text = without_remarks(text.as_bytes());
        let values = serde_json::Deserializer::from_slice(&text)
            .into_iter()
            .collect::<serde_json::Result<Vec<Value>>>();
        let spread = |value| if let Value::Array(rows) = value { rows } else { vec![value] };
        values
            .map(|values| values.into_iter().flat_map(spread).collect())
            .map_err(|error| error.to_string())
    };
    let rows = rows.and_then(|rows| {
        if rows.len() > MAX_ROWS { Err(format!("it has over {MAX_ROWS} rows")) } else { Ok(rows) }
    });
    rows.map_err(|why| Error::Input(format!("{} could not be read: {why}", file.name)))
}

fn parquet_rows(bytes: Vec<u8>) -> parquet::errors::Result<Vec<Value>> {
    let reader = SerializedFileReader::new(Bytes::from(bytes))?;
    reader.get_row_iter(None)?.take(MAX_ROWS + 1).map(|row| Ok(row?.to_json_value())).collect()
}
