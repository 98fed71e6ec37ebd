//! Reading JSON Lines: a plain turn file, an export, or several exports joined.

use serde_json::{Map, Value};

use super::assemble::{Assembly, Place};
use super::row::Row;
use super::{FORMAT, MOST_FILE_BYTES, VERSION};
use crate::{Error, Result};

pub fn read<'a>(file: &'a str, content: &[u8], assembly: &mut Assembly<'a>) -> Result<()> {
    if content.len() > MOST_FILE_BYTES {
        return Err(Error::Input(format!(
            "{file} is over {} MiB; split it by model",
            MOST_FILE_BYTES >> 20
        )));
    }
    let content = content.strip_prefix("\u{feff}".as_bytes()).unwrap_or(content);
    assembly.begin_file();
    let mut is_empty = true;
    for (index, line) in content.split(|byte| *byte == b'\n').enumerate() {
        let place = Place { file, row: index + 1 };
        let line = std::str::from_utf8(line)
            .map_err(|_| place.error("it is not UTF-8 text; save the file as UTF-8"))?;
        if line.trim().is_empty() {
            continue;
        }
        is_empty = false;
        let object: Map<String, Value> = serde_json::from_str(line).map_err(|error| {
            let why = error.to_string().replace(" at line 1 ", " at ");
            place.error(format!("{why}; a turn file has one JSON object on each line"))
        })?;
        if object.get("format").is_some_and(|format| format == FORMAT) {
            if object.get("version").is_none_or(|version| version != VERSION) {
                return Err(place
                    .error(format!("this Turnproof reads version {VERSION} exports; upgrade it")));
            }
            let header = serde_json::from_value(object.into());
            assembly.begin_export(
                header.map_err(|error| place.error(format!("a damaged header: {error}")))?,
                place,
            )?;
        } else {
            assembly.add(Row::parse(object).map_err(|why| place.error(why))?, place)?;
        }
    }
    if is_empty {
        return Err(Error::Input(format!("{file} is empty")));
    }
    Ok(())
}
