//! Installs the gate as Aider's test command. Aider's config file is edited line by line, so that
//! its comments and layout stay.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::COMMAND_MARKER;
use crate::{Error, Result, read_text, write_file};

const FILE: &str = ".aider.conf.yml";

pub fn install(root: &Path, command: &str) -> Result<(PathBuf, bool)> {
    let path = root.join(FILE);
    let before = read_text(&path)?;
    let mut lines: Vec<String> = before.lines().map(Into::into).collect();
    let position = |lines: &[String], key: &str| {
        lines
            .iter()
            .position(|line| line.split_once(':').is_some_and(|(name, _)| name.trim_end() == key))
    };
    let manual_edit_error = || {
        Error::Input(format!(
            "{FILE} was left as it is, since it is not one setting to a line. Put `{command}` in \
             its test-cmd by hand, and set auto-test"
        ))
    };
    if before.trim_start().starts_with('{') {
        return Err(manual_edit_error());
    }
    match position(&lines, "test-cmd") {
        Some(at) if lines[at].contains(COMMAND_MARKER) => {}
        Some(at) => {
            let is_multiline = lines.get(at + 1).is_some_and(|next| {
                next.starts_with([' ', '-'])
                    && !next.trim().is_empty()
                    && !next.trim().starts_with('#')
            });
            let existing_command = lines[at]
                .split_once(':')
                .and_then(|(_, value)| parse_yaml_string(value.trim()))
                .filter(|_| !is_multiline)
                .ok_or_else(manual_edit_error)?;
            // The gate goes first, since a test that always fails would keep it from running.
            lines[at] =
                format!("test-cmd: {}", json!(format!("{command} && ({existing_command})")));
        }
        None => lines.push(format!("test-cmd: {}", json!(command))),
    }
    match position(&lines, "auto-test") {
        Some(at)
            if lines[at].split([':', '#']).nth(1).is_some_and(|value| value.trim() == "true") => {}
        Some(at) => lines[at] = "auto-test: true".into(),
        None => lines.push("auto-test: true".into()),
    }
    let added = !before.lines().eq(&lines);
    if added {
        write_file(&path, (lines.join("\n") + "\n").as_bytes())?;
    }
    Ok((path, added))
}

/// Parses a one-line YAML string, or returns nothing for any other value.
fn parse_yaml_string(value: &str) -> Option<String> {
    match value.chars().next()? {
        '"' => serde_json::Deserializer::from_str(value).into_iter().next()?.ok(),
        '\'' => Some(value.strip_prefix('\'')?.strip_suffix('\'')?.replace("''", "'")),
        '[' | '{' | '|' | '>' | '&' | '*' | '#' => None,
        _ => Some(value.split(" #").next()?.trim_end().into()),
    }
}
