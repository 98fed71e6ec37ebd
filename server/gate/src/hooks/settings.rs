//! The agents whose hooks are entries in a JSON file.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{Host, MARK};
use crate::{Error, Result, read_text, write_file};

pub fn install(root: &Path, host: Host, command: &str, seconds: u64) -> Result<(PathBuf, bool)> {
    let after = |tools: &str, timeout: u64| json!({"matcher": tools, "hooks": [{"type": "command", "command": command, "timeout": timeout}]});
    let (file, keys, entry): (_, &[&str], _) = match host {
        Host::Claude => (
            ".claude/settings.json",
            &["hooks", "PostToolUse"],
            after("Edit|MultiEdit|Write|NotebookEdit|Bash", seconds),
        ),
        Host::Codex => {
            (".codex/hooks.json", &["hooks", "PostToolUse"], after("apply_patch|Bash", seconds))
        }
        Host::Gemini => (
            ".gemini/settings.json",
            &["hooks", "AfterTool"],
            after("write_file|replace|run_shell_command", seconds * 1000),
        ),
        // These two show the model nothing that a hook says after an edit.
        Host::Cursor => (
            ".cursor/hooks.json",
            &["hooks", "stop"],
            json!({"command": command, "timeout": seconds}),
        ),
        _ => (".openhands/hooks.json", &["stop"], after("*", seconds)),
    };
    let path = root.join(file);
    let unreadable = |why: String| {
        Error::Input(format!(
            "{file} was left as it is, since {why}. Add this to its {} by hand: {entry}",
            keys.join(".")
        ))
    };
    let text = read_text(&path)?;
    let mut settings: Value = match text.trim_start_matches('\u{feff}').trim() {
        "" if host == Host::Cursor => json!({"version": 1}),
        "" => json!({}),
        text => serde_json::from_str(text)
            .map_err(|error| unreadable(format!("it is not plain JSON ({error})")))?,
    };
    // OpenHands also reads Claude Code's layout, and takes no mixture of the two.
    let keys = if host == Host::Openhands && settings.get("hooks").is_some() {
        &["hooks", "Stop"]
    } else {
        keys
    };
    let mut place = &mut settings;
    for (depth, key) in (1..).zip(keys) {
        let fields = place
            .as_object_mut()
            .ok_or_else(|| unreadable(format!("it has no place for {key}")))?;
        place =
            fields.entry(*key).or_insert(if depth == keys.len() { json!([]) } else { json!({}) });
    }
    let entries =
        place.as_array_mut().ok_or_else(|| unreadable("its hooks are not a list".into()))?;
    if entries.iter().any(|entry| entry.to_string().contains(MARK)) {
        return Ok((path, false));
    }
    entries.push(entry.clone());
    write_file(&path, format!("{settings:#}\n").as_bytes())?;
    Ok((path, true))
}
